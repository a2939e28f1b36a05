"""Write a file so that a crash, a power cut or a full disk leaves it whole."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

_REPLACE_TRIES, _REPLACE_WAIT_S = 20, 0.05


def sync_file(descriptor: int) -> None:
    """Force what was written to a file onto the disk, so that it survives a power cut.

    `descriptor` is the system's number for an open file, which `file.fileno()` gives.
    """
    os.fsync(descriptor)
    if sys.platform == "darwin":  # on macOS, fsync leaves the data in the drive's own cache
        import fcntl

        with suppress(OSError):  # a network drive has no such call
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def replace_text(path: Path, text: str) -> None:
    """Replace a file in one step, so that a crash leaves the old or the new one."""
    temporary = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    try:
        with temporary.open("w", encoding="utf-8", newline="") as file:
            file.write(text)
            file.flush()
            sync_file(file.fileno())
        for tries_left in reversed(range(_REPLACE_TRIES)):
            try:
                temporary.replace(path)
                return
            except PermissionError:  # on Windows, while a virus scanner or a reader has it open
                if not tries_left:
                    raise
                time.sleep(_REPLACE_WAIT_S)
    finally:
        temporary.unlink(missing_ok=True)
