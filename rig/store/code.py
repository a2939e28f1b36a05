"""Keep Python files that come with a stored session from running unasked.

A rig file can name a driver in a Python file, as in `driver: my_device.py:MyDevice`, and opening
the rig then runs that file. That is fine for the lab's own rig file. But a session's folder may
come from anyone, so its copy of the rig file is checked here first.
"""

from collections.abc import Iterator
from pathlib import Path

from rig.errors import InputError, Option, Remedy
from rig.files.nodes import Node
from rig.store.folder import in_session


def refuse_stored_code(rig_file: Path, root: Node) -> None:
    """Refuse a Python driver if it, or the rig file that names it, lies in a session's folder.

    `root` is the rig file's parsed YAML.
    """
    for node in _possible_drivers(root):
        file = node.text().rpartition(":")[0]
        if not file.endswith(".py"):
            continue
        if in_session(rig_file) or in_session(rig_file.resolve().parent / file):
            problem = f"This would run the Python file '{file}' for a stored session."
            remedy = Remedy(
                "Name the lab's own rig file with {}. Or read '{}', which can do anything, and "
                "if you trust it, resume with {}.",
                Option("rig", "FILE"),
                file,
                Option("allow_code", True),
            )
            raise InputError(problem, remedy, node.place)


def _possible_drivers(node: Node) -> Iterator[Node]:
    """Yield every text in the YAML, at any depth, that could name a driver.

    Devices, markers and triggers all have drivers, so only names and descriptions are passed over.
    """
    if isinstance(node.value, str):
        yield node
    elif isinstance(node.value, list):
        for child in node.value:
            yield from _possible_drivers(child)
    else:
        for key, child in node.value.items():
            if key not in ("name", "description") or not isinstance(child.value, str):
                yield from _possible_drivers(child)
