"""Warn if a paradigm was edited during a study, and say what changed.

Each session stores a copy of its paradigm's files, and their checksum as `paradigm_hash`. Sessions
with the same paradigm name but different checksums ran different *versions*. The warnings are shown
before a session starts, in reports, and on exporting.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from rig.errors import InputError
from rig.files.nodes import read_yaml
from rig.paradigm.model import ParadigmFile
from rig.running.plan import fingerprint
from rig.store.folder import Folder

MAX_NAMED = 4  # participants or changes in one warning
MAX_QUOTED = 60  # an old and a new value are quoted if together they have fewer letters


def versions(folders: Iterable[Folder]) -> dict[str, list[list[Folder]]]:
    """For each paradigm's name, a list of sessions for each of its versions, the oldest first."""
    found: dict[str, dict[str, list[Folder]]] = {}
    for folder in sorted(folders, key=lambda folder: folder.record.started_utc):
        record = folder.record
        found.setdefault(record.paradigm, {}).setdefault(record.paradigm_hash, []).append(folder)
    return {name: list(by_hash.values()) for name, by_hash in found.items()}


def paradigm_changes(folders: Iterable[Folder], now: ParadigmFile | None = None) -> list[str]:
    """A warning for each change of version among these sessions.

    `now` is the paradigm that is about to be run. It gets a warning too if it is yet another
    version.
    """
    warnings = []
    for name, by_version in versions(folders).items():
        head = f"The paradigm '{name}' changed mid-study:"
        for before, after in pairwise(by_version):
            what = _difference(before[0].files, after[0].files)
            warnings.append(f"{head} {_who(after)} ran another version than {_who(before)}{what}.")
        if now and now.name == name:
            known = [sessions[0].record.paradigm_hash for sessions in by_version]
            if fingerprint(now) not in known:
                what = _difference(by_version[-1][0].files, now.files)
                warnings.append(f"{head} it is no longer what {_who(by_version[-1])} ran{what}.")
    return warnings


def _first_few(names: Iterable[str]) -> str:
    """List the first few of these names, and count the rest."""
    unique = list(dict.fromkeys(names))
    more = f" and {len(unique) - MAX_NAMED} more" if len(unique) > MAX_NAMED else ""
    return ", ".join(unique[:MAX_NAMED]) + more


def _who(folders: list[Folder]) -> str:
    """Name the first few participants of these sessions, with the day if the paradigm has days."""
    records = (folder.record for folder in folders)
    return _first_few(
        f"{record.participant} on day {record.day}" if record.days else record.participant
        for record in records
    )


def _difference(old: Mapping[str, Path], new: Mapping[str, Path]) -> str:
    """Say in brackets what differs in two versions, as in ' (changed: let/size from 30 to 45)'.

    Each version is given as its files by name. The paradigm's own file has the name '', and one
    that it builds on has a name that begins with 'extends '. Those are YAML, and are compared key
    by key.
    """
    found: list[str] = []
    try:
        for name in dict.fromkeys([*old, *new]):
            if name not in old or name not in new:
                found.append(name)
            elif name == "" or name.startswith("extends "):
                found += _changed(read_yaml(old[name]).plain(), read_yaml(new[name]).plain(), "")
            elif old[name].read_bytes().splitlines() != new[name].read_bytes().splitlines():
                found.append(name)
    except (InputError, OSError):
        return ""  # a copy is gone; the hashes still differ
    return f" (changed: {_first_few(found)})" if found else " (only in comments or layout)"


def _changed(old: Any, new: Any, path: str) -> Iterator[str]:
    """Describe each difference between two parts of YAML files, at a `path` such as 'let/size'."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old, 1)), dict(enumerate(new, 1))
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _changed(old.get(key), new.get(key), f"{path}/{key}".lstrip("/"))
        if list(old) != list(new) and old.keys() == new.keys():
            yield f"the order in {path or 'the file'}"
    elif old != new:
        can_quote = isinstance(old, str) and isinstance(new, str) and len(old + new) < MAX_QUOTED
        yield f"{path} from {old} to {new}" if can_quote else path
