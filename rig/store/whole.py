"""Decide whether a stored session is damaged. Everything that reads a session asks here.

A session is damaged if its session.json cannot be read, if its journals hold less than session.json
or trials.csv shows that they once did, or if one of the journals is another session's. So is a
folder that was changed while the session ran, which then went on in a new one. A crash alone does
not damage a session: the journal ends early, but no other file has anything that it lacks.

`damage` makes these comparisons. They need the journals' ticks and attempts to be counted, which
means reading the journals through, so the counts are cached (see `rig.store.cache`).
"""

from collections.abc import Iterator

import msgspec

from rig.errors import Command, InputError, Place, Remedy
from rig.store.cache import cached
from rig.store.folder import INFO, Folder
from rig.store.journal import has_end_mark
from rig.store.record import SessionRecord
from rig.store.rows import TRIALS_CSV, attempts_in_csv
from rig.store.segments import JournalPiece, read_pieces
from rig.units import number_of

_encode = msgspec.msgpack.encode
_PIECE_BYTES = 2**20  # how much of a journal is read at a time; small pieces are quicker to read
_CACHE_NAME = "contents"  # the name of the counts in the cache
_CACHE_VERSION = b"2"  # raise it when `JournalCounts` changes, so that old counts are not used


class JournalCounts(msgspec.Struct):
    """How much can be read from a session's journals."""

    ticks: dict[str, int] = {}  # how many ticks each journal holds, by its file name
    began: dict[str, str] = {}  # the UTC time in each journal's header, by its file name
    attempts: set[tuple[int, int]] = set()  # (trial, attempt) of each attempt that ended

    def read_and_count(
        self, folder: Folder, piece_bytes: float | None = _PIECE_BYTES
    ) -> Iterator[JournalPiece]:
        """Yield a session's journals a piece at a time, and add each piece to the counts.

        A caller that has to read the journals anyway thus gets the counts from the same reading.
        """
        self.ticks = {path.name: 0 for path in folder.journals()}
        for piece in read_pieces(folder, piece_bytes):
            journal = piece.header.journal
            self.ticks[journal] = self.ticks.get(journal, 0) + len(piece.ticks)
            if piece.header.utc:
                self.began[journal] = piece.header.utc
            for event in piece.events:
                if event.name == "trial_end":
                    self.attempts.add((event.value["trial"], event.value["attempt"]))
            yield piece

    def shortfall(self, record: SessionRecord, in_csv: set[tuple[int, int]]) -> str:
        """Say what the journals lack, or return '' if nothing.

        They are held against session.json, and against `in_csv`, which `attempts_to_expect` gives.
        """
        for segment in record.segments:
            if segment.journal and segment.journal not in self.ticks:
                return f"{segment.journal} is missing."
            if (ticks := self.ticks.get(segment.journal, 0)) < segment.ticks:
                return (
                    f"Its journal is damaged: {segment.journal} holds {ticks:,} of the "
                    f"{segment.ticks:,} samples that {INFO} counts."
                )
            # A different time alone proves nothing: someone may have corrected it in session.json.
            began = self.began.get(segment.journal, segment.utc)
            if segment.ticks and ticks != segment.ticks and began != segment.utc:
                return f"{segment.journal} belongs to another session: its time and length differ."
        if lost := in_csv - self.attempts:
            count = number_of(len(lost), "attempt")
            return f"Its journal is damaged: it lacks {count} that {TRIALS_CSV} has."
        return ""


def attempts_to_expect(folder: Folder) -> set[tuple[int, int]]:
    """The attempts in trials.csv, unless session.json is enough to show any loss.

    It is not enough if a segment was killed, since a segment's samples are counted only at its end.
    Call this before reading the journals. In a running session they are always ahead of trials.csv,
    so in this order a new row cannot be mistaken for one that they have lost.
    """
    record = folder.record
    if record.status == "complete" and all(segment.ticks for segment in record.segments):
        return set()
    return attempts_in_csv(folder)


def damage(folder: Folder, recount: bool = False) -> str:
    """Say how a stored session is damaged, or return '' if it is not.

    With `recount`, the journals are read even if they seem unchanged since they were last counted.
    """
    try:
        record = folder.record
    except InputError as error:
        return error.problem
    if recovered := folder.recovered_as():
        return f"Its folder was changed while it ran, so the whole session is in {recovered}."
    try:
        in_csv = attempts_to_expect(folder)
        counts = _count(folder) if recount else _cached_counts(folder)
    except OSError as error:
        return f"{error.filename or 'A file'} cannot be read: {error.strerror or error}."
    return counts.shortfall(record, in_csv)


def seems_undamaged(folder: Folder) -> bool:
    """Whether a session is complete and each journal was closed properly. No journal is counted."""
    record = folder.record
    journals = (folder.path / segment.journal for segment in record.segments)
    return record.status == "complete" and all(map(has_end_mark, journals))


def require_undamaged(folder: Folder, recount: bool = False) -> None:
    """Raise InputError if a session is damaged. `recount` is as for `damage`."""
    if problem := damage(folder, recount):
        remedy = Remedy(
            "Nothing was changed. If the folder is still being copied, wait for that. Otherwise "
            "restore it from a backup, or set it aside: move it away, or use {}.",
            Command("void"),
        )
        raise InputError(problem, remedy, Place(folder.path))


def _cached_counts(folder: Folder) -> JournalCounts:
    """Count what the journals hold, or take the counts from the cache."""
    counted = cached(folder, _CACHE_NAME, _CACHE_VERSION, lambda: _encode(_count(folder)))
    return msgspec.msgpack.decode(counted, type=JournalCounts)


def cache_counts_in_session(folder: Folder, counts: JournalCounts) -> None:
    """Store the counts of all of a session's journals in the cache within its own folder."""
    cached(folder, _CACHE_NAME, _CACHE_VERSION, lambda: _encode(counts), in_session=True)


def _count(folder: Folder) -> JournalCounts:
    """Read the journals through, and count their ticks and attempts."""
    counts = JournalCounts()
    for _ in counts.read_and_count(folder):
        pass  # the counting happens as the pieces are read
    return counts
