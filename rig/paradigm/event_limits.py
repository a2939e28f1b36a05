"""Work out how soon the events that end an attempt are certain to do so.

If one event always ends the attempt at 4 cm, another at 6 cm can never fire. `event_checks` uses
this module to find such cases, whatever the participant does.

An event's cause is the moment or the other event that sets it off. It is None if the hand's
distance from the start, `at_radius`, does that. An event's chain is the events that lead to it by
`after`, from the first to itself. Its `words` holds the keys that only name something, such as
`end` and `until`, and its `values` those that may have to be computed.
"""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from rig.paradigm.entries import names_read
from rig.paradigm.events import MOMENTS, TrialEvent, chain_to
from rig.paradigm.values import Cycle, Ramp, Uniform, Value

END_DELAY_S = 0.1  # allowed for an end that waits for a flip or for the hand's next reading
# For each moment, the later moments that cannot come once the attempt has been ended at it.
_CUT_OFF_AT = {
    "hold": ("movement_start", "movement_end"),
    "target_on": ("movement_start", "movement_end"),
    "go": ("movement_start", "movement_end"),
    "movement_start": ("movement_end",),
}


class CertainEnd(NamedTuple):
    """An event with `end` that nothing can keep from firing once its chain has begun.

    Only an earlier end of the attempt can forestall it.
    """

    event: TrialEvent
    first: TrialEvent  # the first event of its chain
    wait_s: float  # the longest that the waits in its chain can add up to

    def comes_before(self, other: TrialEvent, start_radius: float) -> bool:
        """Whether the attempt is always ended before the cause of the event `other`.

        `start_radius` is that of the start circle, which the hand leaves as the movement starts.
        """
        if self.wait_s:
            return False  # a quick hand may get anywhere in the meantime
        end_cause = self.first.cause
        if other.cause is not None:
            return other.cause in _CUT_OFF_AT.get(end_cause or "", ())
        if end_cause is None:  # both are set off by a radius
            return smallest(other, "at_radius") > largest(self.first, "at_radius")
        return end_cause in _CUT_OFF_AT and smallest(other, "at_radius") > start_radius

    def latest_after(self, other: TrialEvent) -> float:
        """The most seconds from the cause of the event `other` to this end. It may be inf."""
        end_cause = self.first.cause
        has_begun = other is self.first  # whether this end's chain has begun by then
        # A hold can be broken off, and its wait then begins anew.
        if end_cause in MOMENTS and end_cause != "hold" and other.cause in MOMENTS:
            has_begun = MOMENTS.index(end_cause) <= MOMENTS.index(other.cause)
        return self.wait_s + END_DELAY_S if has_begun else inf


def certain_ends(events: Sequence[TrialEvent]) -> list[CertainEnd]:
    """Return the certain ends among the events of one trial."""
    chains = [chain_to(event, events) for event in events if "end" in event.words]
    return [
        CertainEnd(
            event=chain[-1], first=chain[0], wait_s=sum(largest(link, "wait") for link in chain)
        )
        for chain in chains
        if all(map(_always_fires, chain))
    ]


def _always_fires(event: TrialEvent) -> bool:
    """Whether it has no condition, and reads no name: a missing result would skip the event."""
    has_condition = "when" in event.values or "until" in event.words
    return not has_condition and not any(map(names_read, event.values.values()))


def smallest(event: TrialEvent, key: str) -> float:
    """The least that an event's `wait` or `at_radius` can be, which is 0 if it has none."""
    if key not in event.values:
        return 0.0
    low, _ = _bounds(event.values[key])
    return low


def largest(event: TrialEvent, key: str) -> float:
    """The most that an event's `wait` or `at_radius` can be, which is 0 if it has none."""
    if key not in event.values:
        return 0.0
    _, high = _bounds(event.values[key])
    return high


def _bounds(value: Value) -> tuple[float, float]:
    """The least and the most that a time or a length can be."""
    if isinstance(value, Cycle | Uniform | Ramp):  # generators, which stay within their parts
        numbers = [bound for part in value.parts() for bound in _bounds(part)]
    else:
        numbers = value.possible() or [0.0, inf]  # anything, if its values cannot be listed
    return min(numbers), max(numbers)
