"""Store the data that a dead recorder process had not yet written.

The control process sends its log to the recorder in batches, and keeps the last few seconds of
them. If the recorder dies, control ends its loop and calls `rescue`. The missing batches go into a
second file beside the journal, called its tail, which readers take as the journal's continuation.
"""

from collections.abc import Sequence
from pathlib import Path

from rig.engine.log import Batch
from rig.store.folder import Folder
from rig.store.journal import JournalWriter, read_journal, tail_of
from rig.store.rows import TrialsFile


def rescue(journal: Path, recent: Sequence[Batch], sent_bytes: int) -> None:
    """Write the batches that the journal lacks to its tail, and mark the session as failed.

    `recent` holds control's last batches. A place in the log is measured in bytes of the stream
    'ticks', of which control has sent `sent_bytes` in all.
    """
    folder = Folder(journal.parent)
    with folder.locked():
        if folder.journals()[-1] != journal:  # it has been resumed already
            return
        stored_bytes = sum(len(batch.ticks) for batch in read_journal(journal))
        # Go back through the batches to the one that begins where the journal ends.
        begins_at = sent_bytes
        for first in reversed(range(len(recent))):
            begins_at -= len(recent[first].ticks)
            if begins_at == stored_bytes:
                writer = JournalWriter(tail_of(journal, stored_bytes))
                writer.write(Batch.join(recent[first:]))
                writer.close()
                break
        TrialsFile(folder).catch_up()  # adds to trials.csv the rows that it lacks
        folder.update(status="failed")
