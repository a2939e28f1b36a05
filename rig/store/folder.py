"""A stored session's folder: making it, finding it, and reading and changing its session.json.

Everything that reads or writes a session does so through a `Folder`. The folder holds:

- session.json, which says who did what and when, and how it ended. `Folder.info` gives it as a
  dict, and `Folder.record` as an object with a typed field for each key.
- paradigm.yaml, rig.yaml and files/, which are copies of the files that the session ran with.
- journal-001.arrows and so on: one journal for the start, and one more for each resume. If the
  recording process died, the data that it had not yet written lie in a second file beside that
  journal, which is called its tail (see `rig.store.rescue`).
- trials.csv, for people to read (see `rig.store.rows`).

If a folder is removed or changed while its session runs, the session goes on in a new folder whose
name ends in '_recovered' (see `rig.store.reserve`).
"""

import json
import os
import re
import shutil
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from rig.errors import Command, InputError, Option, Place, Remedy
from rig.files.saving import replace_text, sync_file
from rig.store.record import FORMAT_VERSION, SessionRecord

INFO = "session.json"  # the file that describes a session
RESTORE_REMEDY = "Restore it from a backup, or move this folder away."
MAX_ID_LENGTH = 64
EXCLUSIONS = ("voided", "pilot")  # session.json's flags that keep a session out of a study
DAMAGED = "damaged"
RECOVERED = "_recovered"  # ends the name of a folder that took the place of a changed one
UNREADABLE_INFO = f"This is not the record of a session: {INFO} is empty or damaged."
ANOTHER_FOLDER = Remedy("Choose another folder with {}.", Option("out"))
_JOURNAL_NAME = re.compile(r"journal-\d{3}(-tail-\d+)?\.arrows")
_SESSION_NAME = re.compile(r"\d{8}-\d{6}_")  # it begins with the date and the time
_MAX_NAME_LENGTH = 60  # of a file or folder that is named after a user's text
# Windows keeps these names for devices, and allows no file or folder to have one.
_WINDOWS_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def participant_folder(out: Path, participant: str) -> Path:
    """Return the folder of a participant's sessions, within the data folder `out`.

    Refuses an id that could lead out of the data folder, such as '../x', or that some file systems
    would take for another participant's, such as 'p07' beside 'P07'.
    """
    if not re.fullmatch(r"\w([\w .-]*\w)?", participant) or _WINDOWS_RESERVED.fullmatch(
        participant
    ):
        hint = "Use letters, digits, '-' and '_', as in 'P07'."
        raise InputError(f"'{participant}' cannot be a participant's id.", hint)
    if len(participant) > MAX_ID_LENGTH:
        raise InputError(f"The id has over {MAX_ID_LENGTH} characters.", "Use a short code.")
    # Unicode can spell an accented letter in two ways. The form NFC makes the two alike.
    caseless_id = unicodedata.normalize("NFC", participant).casefold()
    for other in out.iterdir() if out.is_dir() else ():
        name = unicodedata.normalize("NFC", other.name)
        if name.casefold() == caseless_id and name != unicodedata.normalize("NFC", participant):
            problem = f"'{participant}' differs from '{other.name}' in {out} by letter case only."
            raise InputError(
                problem,
                f"Write '{other.name}' if it is the same person, or else choose another id.",
            )
    return out / participant


def in_session(path: Path) -> bool:
    """Whether this path is a session's folder or lies in one, as written or by following links."""
    places = (*path.absolute().parents, path.resolve(), *path.resolve().parents)
    return any((place / INFO).exists() for place in places if ".." not in place.parts)


def check_outside_sessions(out: Path) -> None:
    """Refuse a folder for results that lies in a session's folder."""
    if in_session(out):
        problem = "This lies in a session's folder, which is never changed."
        raise InputError(problem, ANOTHER_FOLDER, Place(out))


def _safe_file_name(text: str) -> str:
    """Turn any text into a name that every file system takes."""
    return re.sub(r"[^\w.-]+", "-", text).strip(".-")[-_MAX_NAME_LENGTH:]


class Folder:
    """A stored session: its session.json, its copies of the paradigm and rig, and its journals."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __fspath__(self) -> str:
        """Let the session stand wherever a path is asked for, as in `rig.load(folder)`."""
        return str(self.path)

    @classmethod
    def create(
        cls, out: Path, info: dict[str, Any], files: Mapping[str, Path], rig: Path | None
    ) -> "Folder":
        """Make a new session's folder within the data folder `out`.

        `info` is what its session.json is to say. `files` gives the path of each file that the
        paradigm uses, by the name that the paradigm calls it; the paradigm's own file has the name
        ''. These are copied into the folder, and so is the rig file `rig`.
        """
        name = f"{datetime.now():%Y%m%d-%H%M%S}_{_safe_file_name(info['paradigm'])}"
        if info["days"]:
            name += f"_day{info['day']}"
        if info["simulated"]:
            name += "_simulated"
        parent = participant_folder(out, info["participant"])
        try:
            folder = cls(_new_directory(parent, name))
            copies = {}
            for key, path in files.items():
                copy_name = folder._unused_copy_name(path) if key else "paradigm.yaml"
                copies[key] = folder._copy(path, copy_name)
            if rig:
                folder._copy(rig, "rig.yaml")
            folder.info = {
                "format_version": FORMAT_VERSION,
                "status": "running",
                "session": folder.path.name,
                **info,
            }
            folder.update(files=copies, segments=[])
        except OSError as error:
            problem = f"The session cannot be stored: {error.strerror}."
            raise InputError(problem, ANOTHER_FOLDER, Place(out)) from None
        return folder

    def _unused_copy_name(self, source: Path) -> str:
        """Find an unused name for a file's copy. Two of a paradigm's files may share a name."""
        name, number = f"files/{_safe_file_name(source.name)}", 0
        while (self.path / name).exists():
            number += 1
            name = f"files/{number}_{_safe_file_name(source.name)}"
        return name

    def _copy(self, source: Path, name: str) -> str:
        """Copy a file into the folder as `name`, force it onto the disk, and return `name`."""
        (self.path / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(source, self.path / name)
        with (self.path / name).open("ab") as copy:
            sync_file(copy.fileno())
        return name

    @cached_property
    def info(self) -> dict[str, Any]:
        """All of session.json, as a dict. To read one of the known keys, use `record`."""
        place = Place(self.path / INFO)
        try:
            info: dict[str, Any] = json.loads((self.path / INFO).read_text(encoding="utf-8-sig"))
            version = int(info["format_version"])
        except FileNotFoundError:
            raise InputError(f"The session's {INFO} is missing.", RESTORE_REMEDY, place) from None
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(UNREADABLE_INFO, RESTORE_REMEDY, place) from None
        if version > FORMAT_VERSION:
            problem = (
                f"This session has format {version}; this release reads up to {FORMAT_VERSION}."
            )
            raise InputError(problem, "Upgrade reachrig.", place)
        return info

    @cached_property
    def record(self) -> SessionRecord:
        """What session.json says, with a typed field for each key, as in `record.participant`."""
        try:
            return msgspec.convert(self.info, SessionRecord)
        except msgspec.ValidationError as error:
            raise InputError(
                f"{UNREADABLE_INFO} {error}.", RESTORE_REMEDY, Place(self.path / INFO)
            ) from None

    def update(self, **changes: Any) -> None:
        """Change these keys of session.json, and keep all others."""
        self.info.update(changes)
        vars(self).pop("record", None)  # forget the cached property, so that it is made again
        replace_text(self.path / INFO, json.dumps(self.info, indent=1, ensure_ascii=False) + "\n")

    def refresh(self) -> None:
        """Forget what was read of session.json, which another process may have changed."""
        for name in ("info", "record"):
            vars(self).pop(name, None)

    @property
    def damage(self) -> str:
        """A sentence that says how the stored session is damaged, or '' if it is not."""
        from rig.store.whole import damage  # imported late: Arrow and NumPy are slow to load

        return damage(self)

    @property
    def done(self) -> bool:
        """Whether it is complete, or stopped early but the experimenter has counted it as done."""
        return self.record.status == "complete" or self.record.counted_as_done

    @property
    def exclusions(self) -> list[str]:
        """Why it is no part of its study, if it is not: 'voided', 'pilot' or both."""
        return [flag for flag in EXCLUSIONS if getattr(self.record, flag)]

    @property
    def state(self) -> str:
        """Its status and flags, for people: 'complete', or 'stopped, counted as done, pilot'.

        A session whose status is 'running', though no process is writing it, is 'interrupted'.
        """
        return self._state(damaged=bool(self.damage))

    @property
    def quick_state(self) -> str:
        """Like `state`, but it trusts a complete session whose journals were closed properly.

        That saves reading the journals, which matters in a long list of sessions.
        """
        from rig.store.whole import seems_undamaged

        return self._state(damaged=not seems_undamaged(self) and bool(self.damage))

    def _state(self, damaged: bool) -> str:
        words = [self.record.status]
        if words == ["running"] and not self._is_being_written():
            words = ["interrupted"]
        if damaged:
            words.append(DAMAGED)
        for flag in ("counted_as_done", *EXCLUSIONS, "simulated"):
            if getattr(self.record, flag):
                words.append(flag.replace("_", " "))
        return ", ".join(words)

    @property
    def files(self) -> dict[str, Path]:
        """The paths of the copies of the paradigm's files, by the names that the paradigm uses.

        The paradigm's own file has the name ''.
        """
        for name in self.record.files.values():
            if Path(name).anchor or ".." in Path(name).parts:
                problem = f"This names '{name}', which is not in the session's folder."
                raise InputError(problem, RESTORE_REMEDY, Place(self.path / INFO))
        return {key: self.path / name for key, name in self.record.files.items()}

    def journal_files(self) -> list[Path]:
        """The journals, and any tail files that continue them, in the order of their names."""
        try:
            names = os.listdir(self.path)  # noqa: PTH208 - much faster than a glob
        except FileNotFoundError:
            return []
        return [self.path / name for name in sorted(names) if _JOURNAL_NAME.fullmatch(name)]

    def journals(self) -> list[Path]:
        """One journal for each segment: the start, and each resume."""
        return [path for path in self.journal_files() if "-tail-" not in path.name]

    def next_journal(self) -> Path:
        """Where the next segment's journal goes."""
        return self.path / f"journal-{len(self.journals()) + 1:03}.arrows"

    def recovered_as(self) -> Path | None:
        """The folder in which the session went on, if this one was changed while it ran."""
        path = Path(f"{self.path.absolute()}{RECOVERED}")
        return path if (path / INFO).exists() else None

    @cached_property
    def _lock(self) -> FileLock:
        return FileLock(self.path / ".lock", timeout=0.2, thread_local=False)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes from writing the session during a `with` block. These may be nested.

        The operating system releases the lock if the process that holds it dies.
        """
        try:
            self._lock.acquire()
        except Timeout:
            problem = "Another run is writing this session."
            hint = "Let it finish, or stop it first."
            raise InputError(problem, hint, Place(self.path)) from None
        try:
            yield
        finally:
            self._lock.release()

    def _is_being_written(self) -> bool:
        """Whether some process holds the folder's lock."""
        if not (self.path / ".lock").exists():
            return False
        try:
            with FileLock(self.path / ".lock", timeout=0):
                return False
        except OSError:  # it is locked, or the folder is read-only and so there is no telling
            return True


def _new_directory(parent: Path, name: str) -> Path:
    """Make a folder of this name. If the name is taken, a number is added to it."""
    parent.mkdir(parents=True, exist_ok=True)
    path, number = parent / name, 1
    while True:
        try:
            path.mkdir()
        except FileExistsError:
            number += 1
            path = parent / f"{name}_{number}"
        else:
            return path


AnySession = str | os.PathLike[str]  # a session's path, or its `Folder`


def folders_below(path: Path) -> Iterator[Folder]:
    """Find every session's folder in or below `path`, even one that has lost its session.json.

    A folder whose session went on in a recovered one beside it is passed over.
    """
    for root, folders, files in os.walk(path):
        if INFO in files or _looks_like_session(Path(root).name, files):
            folders.clear()  # os.walk goes on only into the folders that are left in this list
            yield Folder(Path(root))
        else:
            replaced = {
                name.removesuffix(RECOVERED)
                for name in folders
                if name.endswith(RECOVERED) and Path(root, name, INFO).exists()
            }
            folders[:] = sorted(f for f in folders if not f.startswith(".") and f not in replaced)


def one_session(session: AnySession) -> Folder:
    """Return the session in or below a path, and refuse a path with none or several."""
    if isinstance(session, Folder):
        return session
    found = list(folders_below(Path(session)))
    if len(found) == 1:
        return found[0]
    names = "".join(f"\n  {folder.path}" for folder in found)
    hint = f"Name one:{names}" if found else Remedy("{} lists them.", Command("sessions"))
    raise InputError(f"There are {len(found) or 'no'} sessions here.", hint, Place(Path(session)))


def _looks_like_session(name: str, files: Collection[str]) -> bool:
    """Whether a folder with this name and these files is a session's that lacks session.json."""
    if _SESSION_NAME.match(name) and "trials.csv" in files:
        return True
    return any(_JOURNAL_NAME.fullmatch(file) for file in files)
