"""A safety copy of a running session, in case its folder is removed or changed.

A cloud-storage program, a tidy colleague or an unplugged drive can take a folder away in
mid-session. The recorder then makes a new folder from this copy, and goes on there. The copy lies
in temporary files that have no name, which only this process can reach and which vanish with it.
"""

import shutil
import tarfile
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from rig.store.folder import RECOVERED, Folder

RECOVERY_FOLDER_IN_HOME = "reachrig-recovered"  # used if the data folder cannot be written


class SafetyCopy:
    """Copies of the files that a session had when this segment began, and of the new journal.

    The former are packed into one tar archive. `journal` is an open file, to which the
    `JournalWriter` writes everything a second time.
    """

    def __init__(self, folder: Folder) -> None:
        self.journal, self._archive = TemporaryFile(), TemporaryFile()  # noqa: SIM115
        paths = [*folder.files.values(), folder.path / "rig.yaml", *folder.journal_files()]
        self._sizes: dict[str, int] = {}  # of each file in bytes, by its path within the folder
        with tarfile.open(fileobj=self._archive, mode="w", dereference=True) as archive:
            for path in paths:
                if path.is_file():
                    name = path.relative_to(folder.path)
                    archive.add(path, name.as_posix())
                    self._sizes[name.as_posix()] = path.stat().st_size

    def matches(self, folder: Folder) -> bool:
        """Whether the folder still has every file, and its earlier journals at their full size."""
        for name, size in self._sizes.items():
            path = folder.path / name
            is_journal = path.suffix == ".arrows"
            if not path.is_file() or (is_journal and path.stat().st_size != size):
                return False
        return True

    def restore(self, lost: Folder) -> Folder:
        """Make a new folder with the session's files, all but the journal that is being written.

        It lies beside the lost one or, if nothing can be written there, in the user's home folder.
        """
        name = lost.path.name + RECOVERED
        try:
            path = self._unpack(lost.path.with_name(name))
        except OSError:
            path = self._unpack(
                Path.home() / RECOVERY_FOLDER_IN_HOME / lost.record.participant / name
            )
        folder = Folder(path)
        folder.info = dict(lost.info)  # the content of session.json, which the archive lacks
        return folder

    def close(self) -> None:
        """Delete the copy."""
        for file in (self.journal, self._archive):
            with suppress(OSError):  # a full disk refuses the last bytes again
                file.close()

    def _unpack(self, path: Path) -> Path:
        """Put the copied files in a new folder at this path, or beside it if the path is taken."""
        while path.exists():
            path = path.with_name(path.name + RECOVERED)
        path.mkdir(parents=True)
        self._archive.seek(0)
        with tarfile.open(fileobj=self._archive) as archive:
            for name in self._sizes:
                source = archive.extractfile(name)
                assert source is not None, "only files were added"
                (path / name).parent.mkdir(parents=True, exist_ok=True)
                with (path / name).open("xb") as target:
                    shutil.copyfileobj(source, target)
        return path
