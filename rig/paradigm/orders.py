"""Shuffled orders in which no value comes more than `max_run` times in a row.

A run is a stretch of equal values. `RunLimit` holds the limit on runs, and `LimitedShuffler` draws
an order for each pass through the items. It first finds some order that keeps the limit
(`_arrange`), and then makes it more random by swapping items (`_mix`).

The values themselves do not matter here, so each different one is replaced by a number, its label.
A run may go on from one pass into the next, so the last labels of a pass are kept as the `tail`.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from rig.errors import InputError, Place
from rig.paradigm import draws

SWAPS_PER_ITEM = 8  # how many swaps `_mix` tries for each item


@dataclass(frozen=True, eq=False)
class RunLimit:
    """A `max_run` on a list of items. Items with the same label count as the same value."""

    longest: int  # the longest run that is allowed
    labels: tuple[int, ...]  # one for each item
    place: Place
    repeatable: bool  # whether it can be kept for pass after pass

    @classmethod
    def of(cls, longest: int, values: Sequence[Hashable], place: Place) -> "RunLimit":
        """Make the limit for items with these values, or refuse one that no order can keep."""
        label_of: dict[Hashable, int] = {}
        labels = tuple(label_of.setdefault(value, len(label_of)) for value in values)
        commonest_count = max(Counter(labels).values())
        other_count = len(labels) - commonest_count
        # The other items can break the commonest value into one more run than there are of them.
        if commonest_count > longest * (other_count + 1):
            problem = (
                f"No order keeps this: one value fills {commonest_count} of {len(labels)} places."
            )
            raise InputError(problem, "Raise 'max_run', or add more of the other values.", place)
        return cls(longest, labels, place, commonest_count <= longest * other_count)


class LimitedShuffler:
    """Draws the orders of one shuffle that has a `max_run`, each to fit on to the one before."""

    def __init__(self, run_limit: RunLimit, key: str) -> None:
        self.run_limit, self.key = run_limit, key  # the key is a text that serves as the seed
        self._passes_drawn = 0
        self._order: list[int] = []
        self._tail: list[int] = []  # the last labels of the pass before

    def order(self, pass_index: int) -> list[int]:
        """Return the items' indices for this pass, from 0. Passes are asked for in turn."""
        run_limit = self.run_limit
        if pass_index and not run_limit.repeatable:
            problem = "This limit can be kept for one pass, but not from one pass to the next."
            hint = "Raise 'max_run', or add more of the rarer values."
            raise InputError(problem, hint, run_limit.place)
        while self._passes_drawn <= pass_index:
            # Each call of `draw` gives another random number from 0 up to 1.
            draw = draws.stream(f"{self.key}|{self._passes_drawn}")
            self._order = _arrange(run_limit, self._tail, draw)
            _mix(self._order, run_limit, self._tail, draw)
            self._tail = (self._tail + [run_limit.labels[i] for i in self._order])[
                -run_limit.longest :
            ]
            self._passes_drawn += 1
        return self._order


def _arrange(run_limit: RunLimit, tail: list[int], draw: Callable[[], float]) -> list[int]:
    """Find one order that keeps the limit, drawing an item at a time."""
    labels, longest = run_limit.labels, run_limit.longest
    undrawn = list(range(len(labels)))  # the indices of the items that are still to come
    remaining = Counter(labels)
    # A heap is a list that keeps its least entry first. With negated counts, that is the commonest.
    heap = [(-count, label) for label, count in remaining.items()]
    heapq.heapify(heap)
    sequence = list(tail)  # the labels so far
    order = []
    while undrawn:
        negated_count, commonest = heap[0]
        if -negated_count != remaining[commonest]:  # this entry is out of date
            heapq.heappop(heap)
            continue
        # If this value does not come now, too few others will be left to break up its runs.
        must_come = remaining[commonest] > longest * (len(undrawn) - remaining[commonest])
        fits = False
        while not fits:
            position = int(draw() * len(undrawn))
            drawn = labels[undrawn[position]]
            if must_come:
                fits = drawn == commonest
            else:
                fits = _run_ending_at(sequence, len(sequence), drawn) < longest
        undrawn[position], undrawn[-1] = undrawn[-1], undrawn[position]
        order.append(undrawn.pop())
        sequence.append(drawn)
        remaining[drawn] -= 1
        heapq.heappush(heap, (-remaining[drawn], drawn))
    return order


def _mix(order: list[int], run_limit: RunLimit, tail: list[int], draw: Callable[[], float]) -> None:
    """Swap items at random where the limit allows it.

    Drawing an item at a time leaves the commonest value to the end of a pass. This spreads it.
    """
    sequence = tail + [run_limit.labels[index] for index in order]
    for _ in range(SWAPS_PER_ITEM * len(order)):
        first, second = int(draw() * len(order)), int(draw() * len(order))
        a, b = len(tail) + first, len(tail) + second
        sequence[a], sequence[b] = sequence[b], sequence[a]
        if (
            _run_through(sequence, a) > run_limit.longest
            or _run_through(sequence, b) > run_limit.longest
        ):
            sequence[a], sequence[b] = sequence[b], sequence[a]
        else:
            order[first], order[second] = order[second], order[first]


def _run_ending_at(labels: list[int], end: int, label: int) -> int:
    """Count how many times in a row `label` comes just before the index `end`."""
    start = end
    while start and labels[start - 1] == label:
        start -= 1
    return end - start


def _run_through(labels: list[int], index: int) -> int:
    """Return the length of the run that `index` is part of."""
    end = index + 1
    while end < len(labels) and labels[end] == labels[index]:
        end += 1
    return _run_ending_at(labels, end, labels[index])
