"""Copy a study's sessions to its backup folder, and verify each copy.

`back_up` runs after every session or correction, and compares only file sizes and session.json to
see what needs copying. `back_up_study` is the `backup` command, and compares every byte.

A backup never changes the sessions. Nor does it keep a list of what is still to be copied: each
time it compares every session with its copy, so that one whose copying failed is tried again.
"""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from rig.errors import Command, InputError, Remedy
from rig.files.saving import sync_file
from rig.store.folder import INFO, AnySession, Folder, folders_below, one_session
from rig.study.file import Study, backup_folder, study_file_of

Progress = Callable[[int, int], object]  # takes the number of sessions done, and their total
_TRIED_AGAIN = Remedy(
    "It is tried again when the next session ends, or with {}.", Command("backup STUDY")
)


def back_up(folder: AnySession) -> list[str]:
    """Back up a session that has ended, and any other of its study whose copy is not up to date.

    Returns what went wrong, in sentences, and raises nothing. A session whose study has no
    `backup` is left alone.
    """
    try:
        folder = one_session(folder)
        if not folder.record.backup:
            return []
        study_file = study_file_of(folder)
        if study_file is None:
            return [f"No backup was made, because the study file has moved. {_TRIED_AGAIN}"]
        target = backup_folder(study_file)
        if target is None or folder.path.resolve().is_relative_to(target.resolve()):
            return []
        data = folder.path.resolve().parent.parent  # a session lies in DATA/PARTICIPANT/SESSION
        sessions = [other for other in folders_below(data) if _same_study(other, folder)]
    except (InputError, OSError) as error:
        return [f"No backup was made: {error} {_TRIED_AGAIN}"]
    return _copy_all(sessions, target, thorough=False)


def back_up_study(study: Study, progress: Progress = lambda done, total: None) -> list[str]:
    """Bring every session's copy up to date, comparing every byte. Returns what went wrong.

    `progress` is called with the number of sessions that are done, and their total.
    """
    if study.backup is None:
        raise InputError("The study names no backup folder.", "Add 'backup: DIR' to its file.")
    problems: list[str] = []
    sessions = study.sessions(problems.append)
    return problems + _copy_all(
        _reporting_progress(sessions, progress), study.backup, thorough=True
    )


def _reporting_progress(sessions: list[Folder], progress: Progress) -> Iterator[Folder]:
    """Give the sessions one by one, and call `progress` after each has been dealt with."""
    for done, folder in enumerate(sessions, start=1):
        yield folder
        progress(done, len(sessions))


def _same_study(other: Folder, folder: Folder) -> bool:
    """Whether two sessions ran the same paradigm, which is taken to mean the same study."""
    try:
        return bool(other.record.paradigm == folder.record.paradigm)
    except InputError:  # a damaged session.json must not replace its good copy
        return False


def _copy_all(sessions: Iterable[Folder], target: Path, thorough: bool) -> list[str]:
    """Copy the sessions whose copies look out of date or, if `thorough`, compare every byte.

    Returns a sentence about each thing that went wrong.
    """
    try:
        # Its parents are not made: where a drive is not connected, they would be made on this one.
        target.mkdir(exist_ok=True)
    except OSError as error:
        return [f"No backup was made in {target}: {error.strerror}. {_TRIED_AGAIN}"]
    problems = []
    for folder in sessions:
        copy = target / folder.path.parent.name / folder.path.name
        try:
            _follow_relabel(folder, copy)
            if thorough or _looks_outdated(folder, copy):
                _copy_session(folder, copy)
        except OSError as error:
            why = error.strerror or error
            problems.append(f"{folder.path} was not backed up: {why}. {_TRIED_AGAIN}")
    return problems


def _follow_relabel(folder: Folder, copy: Path) -> None:
    """Move the copy of a session whose participant's id was corrected, so it is not there twice."""
    for correction in folder.record.corrections:
        if correction.what != "participant" or copy.exists():
            continue
        old = copy.parent.parent / Path(correction.was).name / copy.name
        try:
            same = Folder(old).record.started_utc == folder.record.started_utc
        except InputError:
            continue
        if same:
            copy.parent.mkdir(exist_ok=True)
            old.rename(copy)


def _files(folder: Folder) -> list[Path]:
    """List a session's files, but for hidden and temporary ones.

    session.json comes last, so that a copy that was interrupted looks out of date.
    """
    names = [path.relative_to(folder.path) for path in folder.path.rglob("*") if path.is_file()]
    kept = [name for name in names if not name.parts[0].startswith(".") and name.suffix != ".tmp"]
    return sorted(kept, key=lambda name: (name == Path(INFO), name))


def _looks_outdated(folder: Folder, copy: Path) -> bool:
    """Whether a copy differs from its session in a file's size, or in session.json's text."""
    for name in _files(folder):
        if not (copy / name).is_file():
            return True
        if (copy / name).stat().st_size != (folder.path / name).stat().st_size:
            return True
    return (copy / INFO).read_bytes() != (folder.path / INFO).read_bytes()


def _copy_session(folder: Folder, copy: Path) -> None:
    try:
        with folder.locked():
            _refuse_to_lose_data(folder, copy)
            for name in _files(folder):
                _copy_verified(folder.path / name, copy / name)
    except InputError:
        pass  # it is running on another rig, which copies it when it ends


def _refuse_to_lose_data(folder: Folder, copy: Path) -> None:
    """Raise OSError if the session looks damaged, since its copy may then be the better one.

    A journal only grows, so it is damaged if it is shorter than its copy, or as long as its copy
    but different.
    """
    if (copy / INFO).exists() and (damage := folder.damage):
        raise OSError(f"it is damaged, so its copy is kept ({damage.rstrip('.')})")
    for copied in Folder(copy).journals():
        original, size = folder.path / copied.name, copied.stat().st_size
        if not original.exists() or original.stat().st_size < size:
            raise OSError(f"its copy holds more of {copied.name} than it does, so the copy is kept")
        if original.stat().st_size == size and _checksum(original) != _checksum(copied):
            raise OSError(f"{copied.name} differs from its copy, so one is damaged; both are kept")


def _copy_verified(source: Path, copy: Path) -> None:
    """Copy one file. The old copy is replaced only once the new one has been read back."""
    wanted = _checksum(source)
    if copy.is_file() and _checksum(copy) == wanted:
        return
    copy.parent.mkdir(parents=True, exist_ok=True)
    temporary = copy.with_name(f"{copy.name}.{os.getpid()}.tmp")
    try:
        shutil.copyfile(source, temporary)
        with temporary.open("ab") as file:
            sync_file(file.fileno())
        if _checksum(temporary) != wanted:
            raise OSError(f"the copy of {source.name} differs from it")
        temporary.replace(copy)
    finally:
        temporary.unlink(missing_ok=True)


def _checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
