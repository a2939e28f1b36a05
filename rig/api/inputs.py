"""Turn what a caller gives (names, paths, dicts) into the library's objects, or refuse it.

Scripts and the command line both use these, so that a paradigm, a rig or a learner can be given in
the same ways everywhere. A shipped name, such as 'mouse', means a file that comes with reachrig.
`allow_code` lets the files run Python code of the lab's own.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from rig.engine.registry import Paradigm
from rig.errors import InputError, Option, Remedy
from rig.files import shipped
from rig.files.nodes import read_yaml
from rig.paradigm import model
from rig.paradigm.kinds import level_text

if TYPE_CHECKING:
    from rig.hardware.config import Rig
    from rig.models.learner import Learner
    from rig.simulation.stand_in import StandIn
    from rig.study import Study

DEFAULT_DATA_FOLDER = Path("sessions")
AnyPath: TypeAlias = str | PathLike[str]
# Every way to give a paradigm: already opened, through its study, as a dict, or by path or name.
AnyParadigm: TypeAlias = "model.ParadigmFile | Study | Mapping[str, Any] | AnyPath"


def is_study_file(path: Path) -> bool:
    """Whether this YAML file is a study, which names a paradigm, and not a paradigm itself."""
    keys = read_yaml(path).fields()
    return "paradigm" in keys and "schedule" not in keys


def open_any_paradigm(source: AnyParadigm, allow_code: bool = False) -> model.ParadigmFile:
    """Open a paradigm, however it is given. Of a study, this returns the paradigm that it runs."""
    opened = _open(source, None, allow_code)
    return opened if isinstance(opened, model.ParadigmFile) else opened.paradigm


def open_study(source: AnyParadigm, out: AnyPath | None, allow_code: bool = False) -> Study:
    """Open a study. A paradigm on its own becomes a study with no rules.

    `out`, if it is given, replaces the study's own data folder.
    """
    from rig.study import Study

    data = None if out is None else Path(out)
    opened = _open(source, data, allow_code)
    if isinstance(opened, model.ParadigmFile):
        return Study(opened, data or DEFAULT_DATA_FOLDER)
    return replace(opened, data=data) if data else opened


def without_backup(study: Study) -> Study:
    """The same study, for a session of which nothing is to be kept."""
    return replace(study, backup=None)


def _open(source: AnyParadigm, data: Path | None, allow_code: bool) -> model.ParadigmFile | Study:
    """Open whatever `source` is, as a paradigm or as a study with the data folder `data`."""
    if isinstance(source, model.ParadigmFile):
        return source
    if isinstance(source, Mapping):
        return Paradigm.from_dict(source, allow_code)
    if isinstance(source, str | PathLike):
        path = shipped.find("paradigm", fspath(source))
        if not is_study_file(path):
            return Paradigm.from_file(path, allow_code)
    from rig.study import Study, load_study  # imported late: NumPy and Arrow are slow to load

    if isinstance(source, Study):
        return source
    if isinstance(source, str | PathLike):
        return load_study(path, data, allow_code)
    hint = "Give a path, a shipped name, a dict, a rig.Paradigm or a study."
    raise InputError(f"A paradigm cannot be of the type {type(source).__name__}.", hint)


def open_rig(name: AnyPath, allow_code: bool = False) -> Rig:
    """Read a rig file by its path or its shipped name."""
    from rig.hardware.config import load_rig

    if not isinstance(name, str | PathLike):
        problem = f"A rig cannot be of the type {type(name).__name__}."
        raise InputError(problem, "Give a rig file's path, or a shipped name such as 'mouse'.")
    return load_rig(fspath(name), allow_code)


def checked_id(participant: object) -> str:
    """A participant's id. A number is refused, because 7 could stand for '7', '07' or 'P07'."""
    if not isinstance(participant, str):
        raise InputError(f"The id {participant!r} is not text.", "Put it in quotes, as in 'P07'.")
    return participant


def assignments_of(factors: Mapping[str, Any] | None, day: int | None) -> list[str]:
    """Write the arguments `factors` and `day` as NAME=VALUE texts, such as 'direction=-1'.

    That is how they are typed after --set, and how a `Visit` holds them.
    """
    if not isinstance(factors, Mapping | None):
        raise InputError("The factors must be a dict.", "Write it like {'direction': -1}.")
    pairs = list((factors or {}).items())
    if day is not None:
        pairs.append(("day", day))
    return [f"{name}={_as_typed(value)}" for name, value in pairs]


def answers_of(fields: Mapping[str, Any] | None) -> dict[str, str]:
    """The answers to a study's questions about a participant, as a person would have typed them."""
    return {name: "" if value is None else str(value) for name, value in (fields or {}).items()}


def _as_typed(value: Any) -> str:
    """Write a Python value as it would be typed after --set NAME=."""
    if hasattr(value, "tolist"):  # a NumPy number or array
        value = value.tolist()
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return level_text(value)


def stand_in_of(
    learner: str | Learner | None, hand: AnyPath | None, allow_code: bool = False
) -> StandIn:
    """Return what moves a simulated hand: this learner, this file, or the default learner.

    `hand` is the path of a file of recorded movements, as after --hand.
    """
    from rig.models.learner import Learner
    from rig.models.registry import allowed
    from rig.simulation.stand_in import StandIn

    if learner is None:
        return StandIn(file=None if hand is None else Path(hand))
    if hand is not None:
        problem = f"{Option('learner')} and {Option('hand')} cannot go together."
        raise InputError(problem, "Keep one of them.")
    if not isinstance(learner, str | Learner):
        hint = "Give a name such as 'two-rate', or an object of a class derived from rig.Learner."
        raise InputError(f"{learner!r} is not a learner.", hint)
    # `allowed` marks a learner in a Python file as one that may run, if code is allowed.
    return StandIn(allowed(learner, allow_code) if isinstance(learner, str) else learner)


def stand_in_for_rig(
    rig: Rig, learner: str | Learner | None, hand: AnyPath | None, allow_code: bool = False
) -> StandIn | None:
    """The stand-in of a live session. A real rig has none, and refuses one."""
    if rig.simulated:
        return stand_in_of(learner, hand, allow_code)
    if learner is not None or hand is not None:
        problem = f"{Option('learner')} and {Option('hand')} are for the mock encoder."
        raise InputError(problem, Remedy("Add {}.", Option("rig", "mock")))
    return None
