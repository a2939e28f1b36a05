"""Charts that need a session's samples: hand paths, tracking traces and timing histograms.

They are for the page of one session. Paths and traces get a small chart, or panel, for each block,
up to `MAX_PANELS`. Positions are drawn *in the rig's frame*: measured from the rig's start
position, also where a trial has a start of its own.
"""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import EngFormatter, LogLocator, NullLocator

from rig import angles
from rig.analysis.align import Array
from rig.engine.records import Row
from rig.palette import BLUE, INK, ORANGE, WHITE
from rig.paradigm.hands import rows_of_each_hand
from rig.report.figure import Chart, Limits, padded_limits
from rig.report.layout import target_positions
from rig.report.results import intervals, joined_column, tracking_end_times
from rig.report.trials import by_block
from rig.store.tables import Tables

MAX_PANELS = 12
MAX_PATHS = 40  # in one panel
MAX_POINTS = 300  # of one tracking trace, or of a path through several targets
# The width and height of charts that go three, or two, to a row.
THIRD_OF_PAGE = (320, 230)
HALF_OF_PAGE = (480, 250)
EARLY_TO_LATE = LinearSegmentedColormap.from_list("early to late", [ORANGE, BLUE])
_POINTS_PER_REACH = 30


def spread_indices(count: int, most: int) -> list[int]:
    """The indices of at most `most` of `count` items, spread evenly from the first to the last."""
    return [int(i) for i in np.linspace(0, count - 1, min(count, most)).round()]


def panels_by_block(rows: list[Row]) -> dict[str, list[Row]]:
    """The rows of each block that gets a panel, by the panel's name."""
    blocks = list(by_block(rows).items())
    panels = dict(blocks[i] for i in spread_indices(len(blocks), MAX_PANELS))
    # Leave out the names of the blocks around each, unless two panels would then be named alike.
    by_short_name = {name.split("/")[-1]: of_block for name, of_block in panels.items()}
    return by_short_name if len(by_short_name) == len(panels) else panels


def path_charts(tables: Tables, rows: list[Row]) -> list[Chart]:
    """Up to `MAX_PATHS` of a block's reaches, from orange when early to blue when late."""
    hands = rows_of_each_hand(rows)
    if not hands:
        return _paths_of_hand(tables, rows, "readings", "")
    return [
        chart
        for side, of_hand in hands.items()
        for chart in _paths_of_hand(
            tables, of_hand, f"{side}_readings", f"{side.capitalize()} hand: "
        )
    ]


def _paths_of_hand(tables: Tables, rows: list[Row], stream: str, heading: str) -> list[Chart]:
    """Chart one hand's paths from its stream of readings. `heading` begins each panel's title."""
    t, x, y = (
        joined_column(tables.journals_for_report, stream, name)
        for name in ("taken_s", "hand_x_m", "hand_y_m")
    )

    def path(row: Row) -> Array:
        """One reach's points, in centimetres in the rig's frame."""
        first, end = np.searchsorted(t, (row["movement_start_s"], row["movement_end_s"]))
        has_several_targets = row.get("visit_times_s")
        most = MAX_POINTS if has_several_targets else _POINTS_PER_REACH
        first = max(first - 1, 0)  # from the last reading before the movement
        drawn = first + np.array(spread_indices(end - first, most), int)
        # With the setting `recentre`, the trial counted from `origin`, where the hand then was.
        which = "start" if row.get("origin_x_m") is None else "origin"
        origin = row.get(f"{which}_x_m") or 0, row.get(f"{which}_y_m") or 0
        points = np.column_stack([x[drawn], y[drawn]]) - origin
        path_m: Array = np.vstack([points, (row["end_x_m"], row["end_y_m"])]) + _start_m(row)
        return 100 * path_m

    panels = panels_by_block([row for row in rows if row.get("end_x_m") is not None])
    if not panels:
        return []
    lines = {
        name: [path(of_block[i]) for i in spread_indices(len(of_block), MAX_PATHS)]
        for name, of_block in panels.items()
    }
    targets = {name: _targets_cm(of_block) for name, of_block in panels.items()}
    all_points = np.vstack(
        [(0, 0), *targets.values(), *(line for of_block in lines.values() for line in of_block)]
    )
    x_limits = padded_limits(all_points[:, 0], least=1)
    y_limits = padded_limits(all_points[:, 1], least=1)
    # Both axes have one scale, so keep a panel from being very tall or very flat.
    width_cm, height_cm = x_limits[1] - x_limits[0], y_limits[1] - y_limits[0]
    x_limits, y_limits = _widened(x_limits, height_cm), _widened(y_limits, 0.6 * width_cm)
    charts = []
    for name, of_block in lines.items():
        shown = f"{len(of_block)} of " if len(of_block) < len(panels[name]) else ""
        title = f"{heading}{name} ({shown}{len(panels[name])})"
        chart = Chart(
            ("x (cm)", x_limits), ("y (cm)", y_limits), THIRD_OF_PAGE, title=title, square=True
        )
        colors = EARLY_TO_LATE(np.linspace(0, 1, len(of_block)))
        chart.axes.add_collection(
            LineCollection(of_block, colors=colors, linewidths=1.2, alpha=0.8)
        )
        chart.axes.plot(*targets[name].T, "o", color=INK, markerfacecolor=WHITE, markersize=8)
        charts.append(chart)
    return charts


def _start_m(row: Row) -> Array:
    """A trial's start position, in metres in the rig's frame."""
    return np.array([row.get("start_x_m") or 0.0, row.get("start_y_m") or 0.0])


def _targets_cm(rows: list[Row]) -> Array:
    """Each position at which these trials had a target, in centimetres in the rig's frame."""
    positions = []
    for row in rows:
        of_trial = target_positions(row)
        if not of_trial and None not in (row.get("target_deg"), row.get("distance_m")):
            of_trial = [list(angles.point(row["target_deg"], row["distance_m"]))]
        positions += [100 * (_start_m(row) + position) for position in of_trial]
    distinct: Array = np.unique(np.array(positions).reshape(-1, 2).round(1), axis=0)
    return distinct


def _widened(limits: Limits, width: float) -> Limits:
    """Widen an axis's limits evenly, until they are at least this far apart."""
    room = max(width - (limits[1] - limits[0]), 0) / 2
    return limits[0] - room, limits[1] + room


def tracking_charts(tables: Tables, rows: list[Row]) -> list[Chart]:
    """Chart the input and the cursor over time, in each block's first and last tracking trial."""
    panels = panels_by_block([row for row in rows if row.get("rms_error_m") is not None])
    chosen = [
        (name, of_block[i])
        for name, of_block in panels.items()
        for i in spread_indices(len(of_block), 2)
    ]
    if not chosen:
        return []
    names = ("t_s", "input_x_m", "cursor_x_m", "input_y_m", "cursor_y_m")
    t, input_x, cursor_x, input_y, cursor_y = (
        joined_column(tables.journals_for_report, "ticks", name) for name in names
    )
    ticks_by_trial = []  # the ticks that are drawn of each chosen trial
    chosen_rows = [row for _, row in chosen]
    for row, end_s in zip(chosen_rows, tracking_end_times(tables, chosen_rows), strict=True):
        first, end = np.searchsorted(t, (row["go_s"], end_s))
        ticks_by_trial.append(first + np.array(spread_indices(end - first, MAX_POINTS), int))
    all_ticks = np.concatenate(ticks_by_trial)
    charts = []
    for axis, tracked_input, cursor in (("x", input_x, cursor_x), ("y", input_y, cursor_y)):
        if axis == "y" and not np.any(np.abs(tracked_input[all_ticks]) > 0):
            continue
        y = (
            f"{axis} (cm)",
            padded_limits(100 * tracked_input[all_ticks], 100 * cursor[all_ticks], 0, least=1),
        )
        for (name, row), ticks in zip(chosen, ticks_by_trial, strict=True):
            seconds = t[ticks] - row["go_s"]
            x = "Time from the go cue (s)", (0.0, round(seconds.max(initial=0.1), 1))
            chart = Chart(x, y, HALF_OF_PAGE, title=f"{name}, trial {row['trial']}")
            chart.line(seconds, 100 * tracked_input[ticks], ORANGE, "Input")
            chart.line(seconds, 100 * cursor[ticks], BLUE, "Cursor")
            charts.append(chart)
    return charts


def interval_histograms(tables: Tables) -> list[Chart]:
    """Chart the intervals between ticks and between frames.

    Counts are on a log scale, so that a single late tick among a million shows.
    """
    charts = []
    for stream, what, period_name in (("ticks", "ticks", "tick_s"), ("flips", "frames", "frame_s")):
        intervals_ms = 1000 * intervals(tables.journals_for_report, stream)
        if not len(intervals_ms):
            continue
        period_ms = 1000 * getattr(tables.journals_for_report[0].header, period_name)
        # There are 20 bars to a period, up to four periods, and one is centred on the period.
        # That makes 81 bars with 82 edges. Longer intervals are counted in the last.
        edges = (np.arange(82) - 0.5) * period_ms / 20
        counts, _ = np.histogram(np.minimum(intervals_ms, 4 * period_ms), edges)
        x = f"Interval between {what} (ms)", (0, edges[-1])
        chart = Chart(x, ("Count", (0.5, 2 * counts.max())), HALF_OF_PAGE)
        chart.axes.set_yscale("log")
        chart.axes.yaxis.set_major_locator(LogLocator(numticks=8))
        chart.axes.yaxis.set_minor_locator(NullLocator())
        chart.axes.yaxis.set_major_formatter(EngFormatter(sep=""))
        chart.axes.stairs(np.maximum(counts, 0.5), edges, baseline=0.5, fill=True, color=BLUE)
        charts.append(chart)
    return charts
