"""Write files to start from: a paradigm, a rig file, a study or an example.

The command `new` and the launcher use these. Most files are copies of shipped ones, which come with
reachrig. If no paradigm is chosen, the copy is of a commented one that is called the starter. No
file of the user's is ever replaced.

A paradigm is written together with its schema: a JSON file that lets a text editor complete and
check its keys. The paradigm's first line, a comment, tells the editor where that file is.
"""

import os
import re
from pathlib import Path

from rig.api.inputs import AnyPath
from rig.engine.registry import open_paradigm
from rig.errors import InputError, Place, suggest
from rig.files import shipped
from rig.files.editing import scalar

SCHEMA = "paradigm.schema.json"
FileContents = dict[Path, bytes]  # the contents of each file that is to be written, by its path

_STUDY = """\
# A study: one paradigm, its data folder, and the rules by which participants go through it.
# Groups are assigned so that the levels of every factor stay balanced.
paradigm: {paradigm}
data: sessions          # beside this file; on a shared drive, every rig finds it there

# What is asked about each participant: a list of choices, a range, number or text.
fields:
  handedness: [right, left, both]
  age: {{min: 18, max: 99}}

# The time from the end of one day to the start of the next. An earlier start has to be overruled.
# between_days: [12 h, 48 h]

# Each session is copied here when it ends. Choose a folder on another drive.
# backup: E:/backup

# Keeps each participant's group from whoever runs the sessions.
# hide_groups: true
"""


def new_paradigm(name: AnyPath, source: str | None = None) -> list[Path]:
    """Write a commented paradigm, or a copy of a shipped one, and the schema for editors.

    Returns the files that were written, the paradigm first. `.yaml` is added to `name`.
    """
    return _write_with_schema(_paradigm_contents(_yaml_path(name), source))


def new_rig(name: AnyPath, source: str) -> list[Path]:
    """Write a copy of a shipped rig file, such as 'serial', and return it in a list."""
    path = _yaml_path(name)
    return _write({path: _without_name(_shipped("rig", source).read_bytes())})


def new_study(name: AnyPath, paradigm: AnyPath | None = None) -> list[Path]:
    """Write a study file, and return the files that were written, the study first.

    `paradigm` is a file of your own. A shipped name is copied to NAME-paradigm.yaml, and so is the
    starter if there is none, so that an upgrade cannot change the study.
    """
    path = _yaml_path(name)
    found = None if paradigm is None else shipped.find("paradigm", os.fspath(paradigm))
    if found and found not in shipped.shipped("paradigm").values():  # the user's own file
        return _write({path: _study_text(path, found)})
    copy = path.with_name(f"{path.stem}-paradigm.yaml")
    contents = _paradigm_contents(copy, None if paradigm is None else os.fspath(paradigm))
    return _write_with_schema({path: _study_text(path, copy), **contents})


def new_example(folder: AnyPath, example: str) -> list[Path]:
    """Copy the files of an example that ships into a folder, and return them."""
    known = shipped.examples()
    if (source := known.get(example.lower())) is None:
        raise InputError(f"No example ships as '{example}'.", suggest(example, known))
    sources = (path for path in sorted(source.rglob("*.*")) if "__pycache__" not in path.parts)
    return _write({Path(folder) / path.relative_to(source): path.read_bytes() for path in sources})


def _yaml_path(name: AnyPath) -> Path:
    text = os.fspath(name)
    if not Path(text).stem.strip(". "):
        raise InputError(f"'{text}' is not a file's name.", "Give a name such as 'my-study'.")
    return Path(text if text.lower().endswith((".yaml", ".yml")) else f"{text}.yaml")


def _shipped(kind: shipped.FileKind, name: str) -> Path:
    """The path of the paradigm or rig file that comes with reachrig under this name."""
    known = shipped.shipped(kind)
    if (path := known.get(name.lower().removesuffix(".yaml"))) is None:
        raise InputError(f"No {kind} ships as '{name}'.", suggest(name, known))
    return path


def _without_name(text: bytes) -> bytes:
    """Remove a shipped file's `name` and schema lines.

    Without the name, the sessions of a copy are not taken for those of the original.
    """
    return re.sub(rb"(?m)^(name:|# yaml-language-server).*\n", b"", text)


def _paradigm_contents(path: Path, source: str | None) -> FileContents:
    """Return a copy of a shipped paradigm or of the starter, with the files that it needs."""
    starter = _shipped("paradigm", "demo").with_name("_starter.yaml")
    original = starter if source is None else _shipped("paradigm", source)
    _, *needed = open_paradigm(original).files.values()  # the first is the paradigm itself
    if any(path.name.casefold() == other.name for other in needed):
        raise InputError(f"'{source}' needs a file named {path.name}.", "Choose another name.")
    first_line = f"# yaml-language-server: $schema={SCHEMA}\n".encode()
    contents = {path: first_line + _without_name(original.read_bytes())}
    for other in needed:
        copy = path.with_name(other.name)
        content = other.read_bytes()
        if not (copy.is_file() and copy.read_bytes() == content):  # another copy may share it
            contents[copy] = content
    return contents


def _study_text(study: Path, paradigm: Path) -> bytes:
    """The text of a new study file at the path `study`, which names this paradigm."""
    return _STUDY.format(paradigm=scalar(shipped.link_between(study, paradigm))).encode()


def _write_with_schema(contents: FileContents) -> list[Path]:
    """Write these files, and the schema beside the first. An older schema is replaced."""
    written = _write(contents)
    schema = _shipped("paradigm", "demo").with_name(SCHEMA)
    return written + _write({written[0].with_name(SCHEMA): schema.read_bytes()}, replace=True)


def _write(contents: FileContents, replace: bool = False) -> list[Path]:
    """Write these files, and return their paths. Unless `replace`, none may exist yet."""
    for path in contents:
        if path.exists() and not replace:
            hint = "Choose another name or folder."
            raise InputError("This file exists already.", hint, Place(path))
    for path, content in contents.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        except OSError as error:
            raise unwritable(path, error) from None
    return list(contents)


def unwritable(path: Path, error: OSError) -> InputError:
    """The error for a file that could not be written."""
    hint = "Close it if it is open, or use a folder that you can write to."
    return InputError(f"This cannot be written: {error.strerror}.", hint, Place(path))
