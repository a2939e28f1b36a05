"""Keep what was worked out from a session's journals, so that they need not be read again.

When a session ends, its recorder puts these results in the session's own `cache` folder. A reader
never writes there: what it has to work out again goes to the user's private cache folder. An entry
counts only while the journals are those from which it was made, so any of it may be deleted.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from zlib import crc32

import msgspec

from rig.store.folder import Folder
from rig.store.journal import files_checksum

CACHE_VARIABLE = "REACHRIG_CACHE"  # an environment variable that moves the user's cache
IN_SESSION = "cache"  # the name of the cache's folder within a session's folder
_SESSION_PATH_FILE = "session-path.txt"  # says which session a folder of the user's cache is for


class _Entry(msgspec.Struct, array_like=True):
    """One file of the cache: a result, and what is needed to tell whether it is still right."""

    key: bytes  # stands for all that the result depends on, besides the journals
    sizes: dict[str, int]  # of the journals in bytes, by their names
    changed_ns: list[int]  # when each journal was last written, in nanoseconds
    journals_crc32: int  # a checksum of the journals' contents
    result: bytes
    result_crc32: int  # a checksum of `result`, which shows if this file is damaged


# An entry is stored as MessagePack, a compact binary form of JSON.
_decode = msgspec.msgpack.Decoder(_Entry).decode


def cached(
    folder: Folder, name: str, key: bytes, work_out: Callable[[], bytes], in_session: bool = False
) -> bytes:
    """Return the result called `name` from the cache, or else call `work_out` and cache its result.

    A cached result is used only if the journals are unchanged and it was stored with the same
    `key`, which stands for everything else that it depends on.

    With `in_session`, the result is always worked out, and is stored in the session's own folder.
    """
    files = folder.journal_files()
    stats = [path.stat() for path in files]
    sizes = {path.name: stat.st_size for path, stat in zip(files, stats, strict=True)}
    changed_ns = [stat.st_mtime_ns for stat in stats]
    # Equal sizes and times are enough. If only the times differ, the journals may merely have been
    # copied, and their checksum decides.
    same_size = []
    existing = () if in_session else _entries(folder, name)
    for entry in existing:
        if entry.key == key and entry.sizes == sizes:
            if entry.changed_ns == changed_ns:
                return entry.result
            same_size.append(entry)
    checksum = files_checksum(files)
    result = next((entry.result for entry in same_size if entry.journals_crc32 == checksum), None)
    if result is None:
        result = work_out()
    entry = _Entry(key, sizes, changed_ns, checksum, result, crc32(result))
    with suppress(OSError):  # with nowhere to write, the next reader works it out again
        place = folder.path / IN_SESSION if in_session else _make_private_folder(folder)
        _write(place / name, msgspec.msgpack.encode(entry))
    return result


def user_cache() -> Path:
    """The folder on this machine in which this user's readers keep their results."""
    if chosen := os.environ.get(CACHE_VARIABLE):
        return Path(chosen, "reachrig-sessions")
    from platformdirs import user_cache_path  # most loads find all that they need in the sessions

    return user_cache_path("reachrig", appauthor=False) / "sessions"


def _entries(folder: Folder, name: str) -> Iterator[_Entry]:
    """The session's own entry and then the user's, as far as they can be read."""
    if entry := _read(folder.path / IN_SESSION / name):
        yield entry
    if entry := _read(_private_folder(folder) / name):
        yield entry


def _read(path: Path) -> _Entry | None:
    """Read an entry. One that is missing or damaged gives None."""
    try:
        entry = _decode(path.read_bytes())
    except (OSError, ValueError, msgspec.DecodeError):
        return None
    return entry if crc32(entry.result) == entry.result_crc32 else None


def _write(path: Path, content: bytes) -> None:
    """Write a file in one step, so that another reader never sees a part of it."""
    path.parent.mkdir(exist_ok=True)
    unfinished = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    try:
        unfinished.write_bytes(content)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def _private_folder(folder: Folder) -> Path:
    """The folder in the user's cache that holds this session's entries."""
    return user_cache() / sha256(os.fsencode(folder.path.absolute())).hexdigest()[:32]


def _make_private_folder(folder: Folder) -> Path:
    """Create this session's folder in the user's cache, and return it."""
    place = _private_folder(folder)
    _prepare(place.parent)
    place.mkdir(mode=0o700, exist_ok=True)
    (place / _SESSION_PATH_FILE).write_bytes(os.fsencode(folder.path.absolute()))
    return place


@cache
def _prepare(root: Path) -> None:
    """Once in a process: close the cache to other users, and forget the sessions that are gone."""
    root.mkdir(mode=0o700, parents=True, exist_ok=True)  # 0o700: only its owner may open it
    for path_file in root.glob(f"*/{_SESSION_PATH_FILE}"):
        with suppress(OSError):
            if not Path(os.fsdecode(path_file.read_bytes())).exists():
                shutil.rmtree(path_file.parent)
