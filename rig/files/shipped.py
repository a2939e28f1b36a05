"""The paradigms, rig files and examples that ship with reachrig, and how a named file is found.

A user may name a file by its path or, if it is a shipped one, by a name such as 'rotation'.
"""

import os
from importlib.resources import files
from pathlib import Path
from typing import Literal

import yaml

from rig.errors import InputError, suggest

FileKind = Literal["paradigm", "rig"]
# The names under which the folders paradigms/ and config/ are installed.
_PACKAGES = {"paradigm": "rig_paradigms", "rig": "rig_config"}


def shipped(kind: FileKind) -> dict[str, Path]:
    """Return the shipped files by name, except those that start with '_'."""
    root = Path(str(files(_PACKAGES[kind])))
    paths = sorted(root.rglob("[!_]*.yaml"), key=lambda path: (len(path.parts), path))
    return {path.relative_to(root).with_suffix("").as_posix(): path for path in paths}


def examples() -> dict[str, Path]:
    """The folders of the examples that ship, by name. 'arduino' is a board's program."""
    root = Path(str(files("rig_examples")))
    found = {path.name: path for path in sorted(root.glob("[!_]*")) if path.is_dir()}
    return found | {"arduino": Path(str(files("rig_drivers"))) / "serial" / "arduino"}


def description(path: Path) -> str:
    """A shipped file's description. Reading stops there, so that listing all the files is quick."""
    # The parser reports the file bit by bit, as 'events'. A scalar is a key or a plain value.
    events = yaml.parse(path.read_bytes(), Loader=yaml.CBaseLoader)
    scalars = (event for event in events if isinstance(event, yaml.ScalarEvent))
    for scalar in scalars:
        if scalar.value == "description":
            return str(next(scalars).value).strip()
    return ""


def find(kind: FileKind, name: str | Path, beside: Path = Path()) -> Path:
    """Return the path of a named file: the user's, from the folder `beside`, or a shipped one.

    If there are both, the user's wins.
    """
    portable = str(name).replace("\\", "/")  # a file written on Windows works everywhere
    for path in (beside / portable, beside / f"{portable}.yaml"):
        if path.is_file():
            return path
    known = shipped(kind)
    if found := known.get(portable.removesuffix(".yaml").lower()):
        return found
    problem = f"There is no {kind} file '{name}', and none ships under that name."
    raise InputError(problem, suggest(str(name), known))


def link_between(file: Path, other: Path) -> str:
    """Return the path by which `file` names another file or folder: a relative one, if possible."""
    try:
        return Path(os.path.relpath(other, file.parent)).as_posix()
    except ValueError:  # on Windows, they lie on different drives
        return other.resolve().as_posix()
