"""Import a class from a lab's own Python file, such as a task or a driver."""

import importlib.util
import sys
import traceback
from hashlib import sha256
from pathlib import Path
from typing import Any

from rig.errors import InputError, Place, suggest


def load_class(path: Path, name: str, place: Place) -> Any:
    """Return the class `name` from a Python file, which is run again only if it has changed.

    `place` is where the user named the file, for error messages.
    """
    # The module is named after a hash of the file's contents, so a changed file is a new module.
    module_name = f"reachrig_own_{sha256(path.read_bytes()).hexdigest()[:16]}"
    if module_name not in sys.modules:
        spec = importlib.util.spec_from_file_location(module_name, path)
        if spec is None or spec.loader is None:
            raise InputError(
                f"'{path.name}' is not a Python file.", "Write 'file.py:Class'.", place
            )
        module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
        try:
            # Run the file's code inside the new, empty module, as `import` would.
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
        except Exception as error:
            del sys.modules[module_name]
            problem = f"{type(error).__name__}: {error}."
            where = Place(path, _line_of(error, path))
            raise InputError(problem, "Correct this Python file.", where) from None
    members = vars(sys.modules[module_name])
    classes = {key: member for key, member in members.items() if isinstance(member, type)}
    if name not in classes:
        raise InputError(f"{path.name} has no class '{name}'.", suggest(name, classes), place)
    return classes[name]


def _line_of(error: Exception, path: Path) -> int | None:
    """Return the last line of the file that ran before an error, or that of a syntax error."""
    line: int | None = getattr(error, "lineno", None)
    for frame, number in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_filename == str(path):
            line = number
    return line
