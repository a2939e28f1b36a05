"""Find out how a window's flips behave, by flipping it for a second or two before the session.

Some graphics drivers return from a swap at the refresh that shows the frame. Others queue it and
return at once, and wait only when their queue is full. Taking that return for the flip would make
every time a whole frame early.

`rig.display.process` therefore calls `survey`, which swaps blank frames to measure, in this order:

- the period, which is the time between the screen's refreshes;
- the grid, which is the evenly spaced times of those refreshes. It is taken from the system's own
  record of when each frame was presented (shown), or failing that from the swaps' returns;
- how many frames the driver queues, and whether the screen has a variable refresh, which means that
  it has no fixed times but waits for each frame;
- the lead.

The result is a `FlipBehaviour`, with which `rig.display.pacer` then times the session's frames.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median, median_low
from time import perf_counter
from typing import Protocol

from rig.display.refresh import RefreshGrid
from rig.ipc.timing import wait_until

MOST_QUEUED = 3  # the most frames that a driver is expected to queue
_LEAST_TOLERANCE_S = 0.001  # a refresh that is seen this late always still fits the grid
_LEAD_STEP_S = 0.00025  # how finely the lead is measured
_SHORTEST_PERIOD_S = 0.00095  # no screen refreshes more than about 1000 times a second
_DOUBTFUL_PERIOD_S = 0.004  # a shorter one is measured twice
_AGREEMENT = 0.02  # the share by which those two measurements may differ
_TIMED_FRAMES = 32  # from which the times of the refreshes are learnt


class SwapChain(Protocol):
    """What is needed of a window to time its frames. All times are seconds on perf_counter.

    A swap chain is the graphics driver's route from a drawn frame to the screen. In a session this
    is a `ParticipantWindow`, and in tests a simulation of one.
    """

    def finish(self) -> float:
        """Wait until the graphics card has drawn the frame. Returns when that was."""

    def swap(self) -> float:
        """Hand the frame to the driver, and clear the next one. Returns when the driver let go."""

    def presented(self) -> float | None:
        """Wait until the last frame is shown, and return the system's time for it, if any."""

    def refresh_before(self, time_s: float, period_s: float) -> float | None:
        """The system's time for the last refresh up to `time_s`, if it has one at this rate."""


@dataclass
class FlipBehaviour:
    """How a window's flips behave. The pacer keeps this up to date during the session."""

    grid: RefreshGrid
    method: str  # how a flip's time is found: a key of `rig.display.settings.FLIP_TIMINGS`
    queued_frames: int = 0  # how many frames the driver takes without making a swap wait
    system_refreshes: bool = False  # whether the system's refresh times fit this screen
    lead_s: float = 0.0  # how long before a refresh a frame has to be swapped, to be shown at it

    def refresh_at(self, chain: SwapChain, returned_s: float) -> float:
        """The time of the refresh that a swap waited for, given when that swap returned."""
        if not self.system_refreshes:
            return returned_s
        return chain.refresh_before(returned_s, self.grid.period_s) or returned_s


def survey(chain: SwapChain, clock_hz: float, patience_s: float) -> FlipBehaviour:
    """Measure how a window's flips behave.

    If no regular refresh shows within `patience_s`, a clock is to pace the frames, at `clock_hz`.
    """
    deadline = perf_counter() + patience_s
    while (period_s := measure_period(chain.swap)) is None:
        if perf_counter() >= deadline:
            return FlipBehaviour(RefreshGrid(perf_counter(), 1 / clock_hz, 0.0), "clock")
    behaviour = _by_presentation(chain, period_s) or _by_swaps(chain, period_s)
    grid = behaviour.grid
    probes = [_swap_after_idling(chain, grid) for _ in range(3)]
    grid.variable = sum(variable for _, variable in probes) >= 2  # most of the three
    behaviour.queued_frames = median_low(queued for queued, _ in probes)
    if behaviour.queued_frames and behaviour.method == "swap":
        behaviour.method = "predicted"  # a flip is taken to be at the refresh that was aimed for
    # A variable screen waits for a late frame, so there is no deadline to find.
    behaviour.lead_s = grid.tolerance_s if grid.variable else _measure_lead(chain, behaviour)
    _show_blank(chain, behaviour)
    return behaviour


def measure_period(swap: Callable[[], float]) -> float | None:
    """The time between refreshes, or None if `swap` does not wait for them regularly.

    On a busy computer, quick swaps that wait for nothing can pass for a fast screen by chance.
    """
    period_s = _measure_period_once(swap)
    if period_s is None or period_s >= _DOUBTFUL_PERIOD_S:
        return period_s
    again_s = _measure_period_once(swap)
    return period_s if again_s and abs(again_s / period_s - 1) < _AGREEMENT else None


def _measure_period_once(swap: Callable[[], float]) -> float | None:
    """Time some swaps, and return their period if they wait for refreshes.

    Swaps that are merely slow can look regular too. So every second swap is made a little late: one
    that waits for a refresh still returns at the same time, and a slow one returns later.
    """
    _intervals(swap, [0.0] * 5)  # fills any queue, and lets a new window settle
    rough_period = median(_intervals(swap, [0.0] * 7))
    delay = 0.3 * rough_period
    intervals = _intervals(swap, [0.0, delay] * 12)
    undelayed, delayed = median(intervals[::2]), median(intervals[1::2])
    # The shares below allow for jitter. Most intervals must be near the usual one, and most of the
    # delay must have vanished in the wait for the refresh.
    regular = [interval for interval in intervals if abs(interval - undelayed) < 0.25 * undelayed]
    absorbs_delay = abs(delayed - undelayed) <= 0.3 * delay
    is_mostly_regular = len(regular) >= 0.7 * len(intervals)
    if undelayed < _SHORTEST_PERIOD_S or not (absorbs_delay and is_mostly_regular):
        return None
    return fmean(regular)


def _intervals(swap: Callable[[], float], delays: list[float]) -> list[float]:
    """The times between swaps, each of which is made after its delay from the one before."""
    intervals, last = [], swap()
    for delay in delays:
        wait_until(last + delay)
        now = swap()
        intervals.append(now - last)
        last = now
    return intervals


def _by_presentation(chain: SwapChain, period_s: float) -> FlipBehaviour | None:
    """Time flips by the system's record of when each frame was presented.

    Returns None if it has no such record, or if waiting for the record lowers the frame rate.
    """
    times = []
    for _ in range(_TIMED_FRAMES):
        swapped_s = perf_counter()
        chain.swap()
        shown_s = chain.presented()
        if shown_s is None or not is_plausible(shown_s, swapped_s):
            return None
        times.append(shown_s)
    interval_s = median(later - earlier for earlier, later in pairwise(times))
    if abs(interval_s / period_s - 1) > 0.1:
        return None
    return FlipBehaviour(_fit_grid(times, period_s), "presentation")


def is_plausible(shown_s: float, swapped_s: float) -> bool:
    """Whether a presentation time is on our clock: after its swap, and not in the future.

    The system's time is that of the picture's first line, which may be just ahead.
    """
    return swapped_s - 0.001 < shown_s < perf_counter() + 0.002


def _by_swaps(chain: SwapChain, period_s: float) -> FlipBehaviour:
    """Time flips by when swaps return, made exact by the system's refresh times if those agree."""
    for _ in range(MOST_QUEUED):  # fill any queue, so that each further swap waits for a refresh
        chain.swap()
    returns, refreshes, lags = [], [], []
    for _ in range(_TIMED_FRAMES):
        returns.append(returned_s := chain.swap())
        if refresh_s := chain.refresh_before(returned_s, period_s):
            refreshes.append(refresh_s)
            lags.append(returned_s - refresh_s)
    if len(refreshes) == len(returns) and median(lags) < period_s / 4:
        grid = _fit_grid(refreshes, period_s)
        grid.tolerance_s = max(grid.tolerance_s, 2 * median(lags))
        return FlipBehaviour(grid, "swap", system_refreshes=True)
    return FlipBehaviour(_fit_grid(returns, period_s), "swap")


def _fit_grid(times: list[float], period_s: float) -> RefreshGrid:
    """A grid through the times of successive refreshes, as tolerant as their jitter needs."""
    jitter = median(abs(later - earlier - period_s) for earlier, later in pairwise(times))
    tolerance_s = min(max(_LEAST_TOLERANCE_S, 5 * jitter), period_s / 2)
    grid = RefreshGrid(times[0], period_s, tolerance_s)
    for time_s in times[1:]:
        grid.observe(time_s)
    return grid


def _swap_after_idling(chain: SwapChain, grid: RefreshGrid) -> tuple[int, bool]:
    """Let the queue empty, then swap until the driver waits.

    Returns how many frames the driver queued, and whether the refresh is variable.
    """
    period_s = grid.period_s
    began_s = wait_until(grid.after(perf_counter() + MOST_QUEUED * period_s) + 0.4 * period_s)
    quick_swaps = 0
    while (returned_s := chain.swap()) < began_s + 0.5 * period_s and quick_swaps <= MOST_QUEUED:
        quick_swaps += 1
    # The first swap was 0.4 periods after a refresh, so a fixed screen next refreshes 0.6 periods
    # after it. A variable one shows that frame at once, and the next a whole period later.
    if 0.9 < (returned_s - began_s) / period_s < 1.4 and quick_swaps:
        return quick_swaps - 1, True
    return min(quick_swaps, MOST_QUEUED), False


def _show_blank(chain: SwapChain, behaviour: FlipBehaviour) -> float:
    """Swap a frame, and wait until the queue is empty. Returns when that frame was shown."""
    shown_s = chain.swap()
    if behaviour.method == "presentation":
        shown_s = chain.presented() or shown_s
    else:
        for _ in range(behaviour.queued_frames):  # the last of these waits for the first frame
            shown_s = chain.swap()
        shown_s = behaviour.refresh_at(chain, shown_s)
        wait_until(shown_s + behaviour.queued_frames * behaviour.grid.period_s)
    behaviour.grid.observe(shown_s)
    return shown_s


def _measure_lead(chain: SwapChain, behaviour: FlipBehaviour) -> float:
    """The least time before a refresh at which a swap is still shown at that refresh."""
    grid = behaviour.grid

    def is_enough(lead_s: float) -> bool:
        """Whether a frame that is swapped this long before a refresh is shown at it."""
        # After waking late, aim at a later refresh: a busy computer is not the screen's fault.
        for _ in range(5):
            aimed_at_s = grid.after(perf_counter() + lead_s)
            if wait_until(aimed_at_s - lead_s) < aimed_at_s - lead_s + _LEAD_STEP_S:
                break
        return _show_blank(chain, behaviour) < aimed_at_s + grid.period_s / 2

    wait_until(perf_counter() + MOST_QUEUED * grid.period_s)
    # Halve the range in which the lead must lie, until it is narrow enough.
    too_little, enough = 0.0, grid.period_s
    while enough - too_little > _LEAD_STEP_S:
        middle = (too_little + enough) / 2
        if is_enough(middle) or is_enough(middle):  # one miss may be a stall of this process
            enough = middle
        else:
            too_little = middle
    # The deadline itself varies, so the lead has to hold several times in a row.
    while enough < grid.period_s and not all(is_enough(enough) for _ in range(8)):
        enough += _LEAD_STEP_S
    return min(enough + _LEAD_STEP_S, grid.period_s)
