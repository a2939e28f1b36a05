"""Reserve a participant's place in a group, so that rigs that share a data folder stay balanced.

The stored sessions are the only lasting record of who is in which group. If two rigs started at the
same moment, neither would yet see the other's session, and both would fill the same group. So a rig
first reserves the place, with a small JSON file in the data folder's `.places`.

Beside that file is a lock file, which only one process can hold, and which the operating system
frees when that process ends. A place counts only while its lock is held. So a start that fails or
is killed leaves no group one short, and the next rig that looks removes its file.

(The imported `Place` is unrelated: it is the file or folder to which an error points.)
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from rig.errors import InputError, Place
from rig.files.saving import replace_text
from rig.study.allocation import Levels

WAIT_S = 30.0  # the longest to wait for another rig to finish assigning a group


class GroupPlaces:
    """The places in groups that are reserved in one data folder.

    Only sessions of the same kind see each other's: those with the same paradigm that are alike in
    being simulated or not, and in being pilots or not.
    """

    def __init__(self, data: Path, paradigm: str, simulated: bool, pilot: bool) -> None:
        self.folder = data / ".places"
        self._kind = [paradigm, simulated, pilot]
        self._suffix = f".{'simulated' if simulated else 'real'}.json"

    @contextmanager
    def exclusive_access(self) -> Iterator[None]:
        """Keep every other rig from reading or taking a place, during the `with` block."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / "assigning.lock", timeout=WAIT_S):
                yield
        except Timeout:
            problem = f"Another rig has been assigning a group for over {WAIT_S:g} s."
            raise InputError(problem, "Stop it there.", Place(self.folder.parent)) from None
        except OSError as error:
            problem = f"The data folder cannot be written: {error.strerror}."
            hint = "Check its connection and your rights."
            raise InputError(problem, hint, Place(self.folder.parent)) from None

    def held(self) -> dict[str, Levels]:
        """The group of each participant who holds a place. Call it within `exclusive_access`."""
        found = {}
        for path in self.folder.glob(f"*{self._suffix}"):
            try:
                with _lock(path):
                    pass
            except Timeout:  # another process has the lock, so the place is still held
                reservation = json.loads(path.read_text(encoding="utf-8"))
                if reservation["kind"] == self._kind:
                    found[reservation["participant"]] = reservation["factors"]
            else:  # its process has ended
                for stale in (path, path.with_suffix(".lock")):
                    with suppress(OSError):
                        stale.unlink()
        return found

    @contextmanager
    def holding(self, participant: str, factors: Levels) -> Iterator[None]:
        """Hold a participant's place during the `with` block. Enter within `exclusive_access`."""
        path = self.folder / f"{participant.casefold()}{self._suffix}"
        try:
            lock = _lock(path).acquire()
        except Timeout:
            raise on_another_rig(participant) from None
        with lock:
            reservation = {"participant": participant, "kind": self._kind, "factors": factors}
            replace_text(path, json.dumps(reservation))
            yield


def on_another_rig(participant: str) -> InputError:
    """Make the error for a participant whose place is held already."""
    return InputError(f"{participant} is in a session on another rig right now.", "Check the id.")


def _lock(path: Path) -> FileLock:
    """Make the lock of a place's file. Taking it raises Timeout at once if another holds it."""
    return FileLock(path.with_suffix(".lock"), timeout=0)
