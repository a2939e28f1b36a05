"""Reading only some fields of a session's journals."""

import numpy as np

from rig.store.journal import Header
from rig.store.segments import JournalPiece, join_keeping_fields


def piece(journal, times, event):
    ticks = np.array([(t, -t) for t in times], [("t_s", float), ("hand_x_m", float)])
    return JournalPiece(
        Header({}, journal=journal), {"ticks": ticks, "flips": ticks}, [event], b"scenes"
    )


def test_pieces_are_joined_within_each_journal_and_keep_only_the_named_fields():
    pieces = piece("a", [1, 2], "x"), piece("a", [3], "y"), piece("b", [], "z")
    first, second = join_keeping_fields(pieces, {"ticks": ["hand_x_m"], "forces": ["t_s"]})
    assert list(first.streams) == ["ticks"] and first.ticks.dtype.names == ("hand_x_m",)
    assert (first.ticks["hand_x_m"].tolist(), first.events) == ([-1, -2, -3], ["x", "y"])
    assert (len(second.ticks), second.events) == (0, ["z"])
