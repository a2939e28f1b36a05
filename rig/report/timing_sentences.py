"""Sentences about the timing that was measured, for the report's draft of the Methods.

They cover how evenly the hand was sampled, how the display ran, and the delays of the screen.
Throughout, `live` holds the sessions that ran in real time, since a dry run has no timing.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from rig.display.settings import FLIP_TIMINGS
from rig.report.phrases import ceiling_ms, range_text, values_text
from rig.report.results import SessionResults
from rig.report.trials import filled_cells
from rig.units import number_of


def timing_sentences(sessions: Sequence[SessionResults]) -> Iterator[str]:
    """Say what was measured of the loop and the screen, in the sessions that ran live."""
    live = [
        session for session in sessions if not session.is_dry_run and session.quality.achieved_hz
    ]
    if dry_runs := sum(session.is_dry_run for session in sessions):
        which = f"{number_of(dry_runs, 'session')} ran" if live else "The data were made"
        yield f"{which} on a virtual clock, with no timing to measure."
    if not live:
        return
    yield from _sampling(live)
    yield from _display(live)
    yield _delays(live)
    if any(estimated for session in live for estimated in session.screen_values("size_estimated")):
        yield "The screen's size was estimated rather than measured, so lengths are approximate."


def _totals(live: Sequence[SessionResults]) -> Counter[str]:
    """The counts of ticks and frames, added up over the sessions."""
    return sum((Counter(session.quality.totals) for session in live), Counter[str]())


def _measured(live: Sequence[SessionResults], name: str) -> list[float]:
    """One field of `TimingQuality`, such as 'achieved_hz', from each session that has it."""
    return filled_cells((vars(session.quality) for session in live), name)


def _sampling(live: Sequence[SessionResults]) -> Iterator[str]:
    """The sentences about how often, and how evenly, the hand was sampled."""
    totals = _totals(live)
    tick_rates = [
        1 / segment.tick_s
        for session in live
        for segment in session.record.segments
        if segment.tick_s
    ]
    yield (
        f"Hand position was sampled at {values_text(tick_rates, ' Hz')} "
        f"({range_text(_measured(live, 'achieved_hz'), ' Hz', 2)} achieved; "
        f"{'in every session, ' if len(live) > 1 else ''}99% of intervals were within "
        f"{ceiling_ms(max(_measured(live, 'tick_error_s')))} of the period; "
        f"{totals['late_ticks']:,} of "
        f"{totals['ticks']:,} samples were late by over half a period)."
    )
    if rates := _measured(live, "reading_hz"):
        yield f"During movements the device delivered {range_text(rates, '', 0)} readings a second."


def _display(live: Sequence[SessionResults]) -> Iterator[str]:
    """The sentences about the screen's rate, its dropped frames and the age of what it showed."""
    totals = _totals(live)
    frame_rates = [
        1 / segment.frame_s
        for session in live
        for segment in session.record.segments
        if segment.frame_s
    ]
    # With vertical sync, each new frame waits for the screen's refresh.
    synced = all(sync for session in live for sync in session.screen_values("vsync"))
    unsynced = " (not always with vertical sync)" if len(live) > 1 else " without vertical sync"
    yield (
        f"The display ran at {range_text(frame_rates, ' Hz', 1)}"
        f"{'' if synced else unsynced}, and dropped {totals['dropped_frames']:,} of "
        f"{totals['frames'] + totals['dropped_frames']:,} frames."
    )
    # FLIP_TIMINGS has the words for each way in which the time of a flip can be found.
    ways = {way for session in live for way in session.screen_values("flip_timing") or ["unknown"]}
    for way in sorted(ways):
        which = "In some sessions, flip" if len(ways) > 1 else "Flip"
        yield f"{which} times {FLIP_TIMINGS.get(way, FLIP_TIMINGS['unknown'])}."
    if ages := _measured(live, "age_s"):
        yield (
            f"The reading that a frame showed during a movement had arrived a median of "
            f"{range_text(ages, ' ms', 1, 1000)} before its flip."
        )


def _delays(live: Sequence[SessionResults]) -> str:
    """The sentence about the delays that a photodiode, a light sensor on the screen, measured.

    They are measured on the rig beforehand, and each session keeps a copy. The delay from hand to
    light runs from the reading that a frame shows until the sensor sees that frame.
    """
    by_session = [
        [segment.latency for segment in session.record.segments if segment.latency]
        for session in live
    ]
    if not (latencies := [latency for of_session in by_session for latency in of_session]):
        return "The delays of the device and the screen themselves were not measured."
    flip, hand = (
        range_text(filled_cells(latencies, name), " ms", 1, 1000)
        for name in ("flip_to_light_s", "hand_to_light_s")
    )
    missing = by_session.count([])
    exception = f" (not measured for {number_of(missing, 'session')})" if missing else ""
    return (
        f"Measured with a photodiode, the screen lit {flip} after a flip, and the delay from hand "
        f"to light was {hand}{exception}."
    )
