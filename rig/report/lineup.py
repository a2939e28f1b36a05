"""Put the trials of several sessions on one axis, so that a study's curves can average them.

Trial numbers will not do, because a block may differ in length between people: a paradigm's `until`
can end it once a condition is met, and the experimenter can skip the rest of it. So the axis is
divided into *slots*, one for each occurrence of a block in the schedule, and every session's trials
of that occurrence start at the slot's beginning. The module `groups` then averages along it.

A block is known by its path: its name after those of the blocks around it, as in 'training/probe'.
`MAX_SPANS` is the most blocks that a chart shades and names.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

import numpy as np

from rig.analysis.align import Array
from rig.engine.records import Row
from rig.report import trials
from rig.report.trials import MAX_SPANS, NO_BLOCK, BlockSpan


class CommonAxis(NamedTuple):
    """One axis for several sessions. `positions` and `bins` have an array for each session."""

    positions: list[Array]  # of each counted trial on the axis, from 1
    bins: list[Array]  # for each counted trial, the position at which its bin starts
    spans: list[BlockSpan]  # the blocks to shade and name on a chart
    size: int  # of a bin, in trials


class _Occurrence(NamedTuple):
    """An unbroken stretch of one session's trials in one block."""

    path: str
    number: int  # 1 for the session's first occurrence of this block, 2 for its second
    trials: int

    @property
    def key(self) -> tuple[str, int]:
        """What identifies the same occurrence in another session."""
        return self.path, self.number


@dataclass
class _Slot:
    """A stretch of the common axis, and the occurrence that each session has there."""

    key: tuple[str, int]  # that of the first occurrence that was put here
    occurrences: dict[int, _Occurrence] = field(default_factory=dict)  # by the session's index


def common_axis(sessions: Sequence[Sequence[Row]], bin_size: int | None = None) -> CommonAxis:
    """Give each occurrence of a block one slot, as long as the longest that anyone had.

    Each of `sessions` is a session's counted trials. No bin holds trials from two slots.
    """
    size = bin_size or trials.default_bin_size(max(map(len, sessions)))
    positions: list[list[int]] = [[] for _ in sessions]
    bins: list[list[int]] = [[] for _ in sessions]
    slot_extents = []
    first = 1  # the position at which the next slot begins
    for slot in _slots(_occurrences_of_all(sessions)):
        for session, occurrence in slot.occurrences.items():
            positions[session] += range(first, first + occurrence.trials)
            bins[session] += (first + offset - offset % size for offset in range(occurrence.trials))
        length = max(occurrence.trials for occurrence in slot.occurrences.values())
        slot_extents.append(
            (
                [occurrence.path for occurrence in slot.occurrences.values()],
                first,
                first + length - 1,
            )
        )
        first += length
    return CommonAxis(
        positions=[np.array(of_session, float) for of_session in positions],
        bins=[np.array(of_session, float) for of_session in bins],
        spans=_named_spans(slot_extents),
        size=size,
    )


def _occurrences_of_all(sessions: Sequence[Sequence[Row]]) -> list[list[_Occurrence]]:
    """Each session's occurrences of blocks, in order.

    The innermost blocks are used, unless those are many and interleaved in another order for each
    person. Then the blocks around them are tried, and at last the whole session is taken as one.
    """
    deepest = max(_path(row).count("/") for rows in sessions for row in rows) + 1
    for depth in range(deepest, 0, -1):
        by_session = [_occurrences(rows, depth) for rows in sessions]
        longest = [occurrence.key for occurrence in max(by_session, key=len)]
        if len(longest) <= MAX_SPANS or all(
            _in_order(occurrences, longest) for occurrences in by_session
        ):
            return by_session
    return [[_Occurrence(NO_BLOCK, 1, len(rows))] for rows in sessions]


def _in_order(occurrences: list[_Occurrence], keys: list[tuple[str, int]]) -> bool:
    """Whether these occurrences are among `keys`, in the same order."""
    remaining = iter(keys)  # each `in` goes on searching from where the last one stopped
    return all(occurrence.key in remaining for occurrence in occurrences)


def _path(row: Row) -> str:
    return row["block_path"] or NO_BLOCK


def _occurrences(rows: Sequence[Row], depth: int) -> list[_Occurrence]:
    """One session's occurrences of blocks, going by the outermost `depth` names of each path."""
    times_seen = Counter[str]()
    occurrences = []
    paths = ("/".join(_path(row).split("/")[:depth]) for row in rows)
    for path, same in groupby(paths):
        times_seen[path] += 1
        occurrences.append(_Occurrence(path, times_seen[path], len(list(same))))
    return occurrences


def _slots(by_session: list[list[_Occurrence]]) -> list[_Slot]:
    """Merge the sessions' occurrences into one order, starting from the session with the most."""
    slots: list[_Slot] = []
    indices = range(len(by_session))
    for session in sorted(indices, key=lambda index: -len(by_session[index])):
        occurrences = by_session[session]
        slot_keys = [slot.key for slot in slots]
        occurrence_keys = [occurrence.key for occurrence in occurrences]
        # Compare the two lists as one compares two versions of a text. Each pairing is a word such
        # as "equal" or "insert", a range of slots, and the range of occurrences that stands there.
        pairings: Sequence[tuple[str, int, int, int, int]]
        if sorted(slot_keys) == sorted(occurrence_keys):  # perhaps in a counterbalanced order
            pairings = [("equal", 0, len(slot_keys), 0, len(occurrence_keys))]
        else:
            pairings = SequenceMatcher(
                None, slot_keys, occurrence_keys, autojunk=False
            ).get_opcodes()
        merged: list[_Slot] = []
        for _, first_slot, end_slot, first_occurrence, end_occurrence in pairings:
            slots_here = slots[first_slot:end_slot]
            occurrences_here = occurrences[first_occurrence:end_occurrence]
            merged += slots_here
            # If there are as many, they are the same blocks, or two groups' counterparts.
            if len(slots_here) != len(occurrences_here):
                slots_here = [_Slot(occurrence.key) for occurrence in occurrences_here]
                merged += slots_here
            for slot, occurrence in zip(slots_here, occurrences_here, strict=True):
                slot.occurrences[session] = occurrence
        slots = merged
    return slots


def _named_spans(slots: list[tuple[list[str], int, int]]) -> list[BlockSpan]:
    """Name each slot by its blocks. Where the slots are too many, show the outermost blocks.

    A slot is given as the paths of its sessions' blocks, and its first and last position.
    """
    crowded = len(slots) > MAX_SPANS
    spans: list[BlockSpan] = []
    for paths, first, last in slots:
        names = {path.split("/")[0 if crowded else -1] for path in paths} - {NO_BLOCK}
        name = " or ".join(sorted(names))
        if crowded and spans and spans[-1].name == name:  # join it to the one before
            first = int(spans.pop().first)
        spans.append(BlockSpan(name, first, last))
    return spans if len(spans) <= MAX_SPANS else []
