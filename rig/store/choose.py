"""Find the sessions below some folders, choose which to take, and warn of those left out.

Loading, exporting, resuming and replaying all find their sessions with `find_sessions`. It never
mixes real and simulated sessions. It leaves out pilots, voided and damaged sessions unless they are
asked for, and always leaves out a backup that was made before a correction.
"""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from os import PathLike
from pathlib import Path

from rig.errors import InputError, Option, Place, Remedy, suggest
from rig.store.folder import DAMAGED, EXCLUSIONS, INFO, Folder, folders_below
from rig.units import number_of

_INCLUDABLE = (*EXCLUSIONS, DAMAGED)  # reasons to leave a session out, which `include` can overrule
_log = logging.getLogger("reachrig")


def find_sessions(
    paths: Iterable[str | PathLike[str]],
    simulated: bool | None = None,
    include: Collection[str] = (),
    damaged: dict[Path, str] | None = None,
) -> list[Folder]:
    """Find the sessions in or below `paths`.

    `simulated` chooses simulated or real sessions; None takes the real ones unless there are none.
    A pilot, voided or damaged session is taken only if its own folder is one of `paths`, or if
    `include` holds 'pilot', 'voided' or 'damaged'. One whose session.json cannot be read is never
    taken. What is left out is logged as a warning, which Python prints unless told otherwise.

    If a dict is given as `damaged`, it is filled with what is wrong with each damaged session.
    """
    include = [include] if isinstance(include, str) else include
    damaged = {} if damaged is None else damaged
    for reason in include:
        if reason not in _INCLUDABLE:
            raise InputError(f"'{reason}' cannot be included.", suggest(reason, _INCLUDABLE))
    found, named = _readable_below(map(Path, paths), damaged)
    if simulated is None:
        simulated = all(folder.record.simulated for folder in found)
    chosen: list[Folder] = []
    left_out: Counter[str] = Counter()
    for folder in _without_outdated_copies(found):
        exclusions = [reason for reason in folder.exclusions if reason not in include]
        if folder.record.simulated != simulated:
            left_out["real" if simulated else "simulated"] += 1
            continue
        if exclusions and folder not in named:
            left_out[exclusions[0]] += 1
            continue
        if exclusions:
            _log.warning("Taken because it was named, though %s: %s", exclusions[0], folder.path)
        if problem := folder.damage:
            damaged[folder.path] = problem
            if DAMAGED not in include and folder not in named:
                _log.warning("Left out: %s: %s", folder.path, problem)
                left_out[DAMAGED] += 1
                continue
        chosen.append(folder)
    _tell_left_out(left_out, chosen, simulated)
    return chosen


def _readable_below(
    paths: Iterable[Path], damaged: dict[Path, str]
) -> tuple[list[Folder], set[Folder]]:
    """Return the sessions whose session.json can be read, and those that `paths` names directly.

    The sessions that cannot be read are entered in `damaged`.
    """
    found: dict[Path, Folder] = {}  # by absolute path, so that none is found twice
    named = set()
    for path in paths:
        top = path.parent if path.is_file() else path
        below = list(folders_below(top))
        if not below:
            problem = "There is no session in this folder."
            hint = f"Give a folder that holds a {INFO}, or one above it."
            raise InputError(
                problem if path.exists() else "There is no such folder.", hint, Place(path)
            )
        resolved = top.resolve()
        for folder in below:
            first = found.setdefault(resolved / folder.path.relative_to(top), folder)
            if folder.path == top:
                named.add(first)
    readable, errors = [], []
    for folder in found.values():
        try:
            _ = folder.record  # reading it is what shows whether it is damaged
        except InputError as error:
            errors.append(error)
            damaged[folder.path] = error.problem
        else:
            readable.append(folder)
    if errors and not readable:
        raise errors[0]
    for failure in errors:
        _log.warning("Left out: %s", failure)
    return readable, named


def _without_outdated_copies(found: list[Folder]) -> Iterator[Folder]:
    """Leave out each copy of a session that has fewer corrections than another copy.

    A correction is a later change to session.json, such as voiding the session or giving it another
    participant's id. A backup from before that must not bring the old state back. Copies are
    recognised by their `identity`, which no correction changes.
    """
    most_corrections: Counter[tuple[str, str, str]] = Counter()
    for folder in found:
        identity, count = folder.record.identity, len(folder.record.corrections)
        most_corrections[identity] = max(most_corrections[identity], count)
    for folder in found:
        if len(folder.record.corrections) == most_corrections[folder.record.identity]:
            yield folder
        else:
            _log.warning("Left out, as a copy from before a correction: %s", folder.path)


def _tell_left_out(left_out: Counter[str], chosen: list[Folder], simulated: bool) -> None:
    """Warn of the sessions that were left out, or raise InputError if none was chosen."""
    counts = ", ".join(number_of(n, f"{kind} session") for kind, n in left_out.items())
    options = [Option("include", reason) for reason in _INCLUDABLE if left_out[reason]]
    placeholders = " and ".join("{}" for _ in options)
    remedy = Remedy(f"To take them, name their own folders or ask with {placeholders}.", *options)
    if not chosen:
        problem = f"There is no {'simulated' if simulated else 'real'} session to take here"
        raise InputError(f"{problem}, only {counts}.", remedy if options else "Check the folder.")
    if counts:
        _log.warning("%s", f"Left out: {counts}. {remedy if options else ''}".rstrip())
