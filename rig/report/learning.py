"""Charts of one session that have the trial number on their horizontal axis.

These are the learning curves, the reaction and movement times, and the rewards on a session's page,
and the picture that a dry run saves. Throughout, `rows` are the session's counted trials in order.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rig.analysis.align import Array, wrapped
from rig.engine.records import Row
from rig.palette import BLUE, GREEN, INK, ORANGE, PURPLE, RED, SKY
from rig.paradigm.hands import rows_of_each_hand
from rig.report import trials
from rig.report.figure import PAGE_WIDTH, Chart, Limits, padded_limits, staircase
from rig.report.trials import HAND_ANGLE, MAX_SPANS, BlockSpan, PlottedColumn, column, filled_cells
from rig.store.record import ColumnRecord, SessionRecord

PICTURE = "learning-curve.png"
MAX_JOINED_STEPS = 60  # with more steps, the lines that join them would hide the reaches
SHORT_CHART = (PAGE_WIDTH, 230)  # the width and height of a chart of less importance
PERCENT_LIMITS = (0, 104)  # with room for a line at 100


def trial_chart(
    x: Limits, y: tuple[str, Limits], size: tuple[int, int], title: str, spans: Sequence[BlockSpan]
) -> Chart:
    """An empty chart whose horizontal axis counts trials. `spans` are the blocks to mark on it."""
    chart = Chart(
        ("Trial", x), y, size, title=title, spans=spans if len(spans) <= MAX_SPANS else ()
    )
    chart.axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    return chart


def chart_over_rows(
    rows: Sequence[Row],
    y: tuple[str, Limits],
    size: tuple[int, int] = (PAGE_WIDTH, 340),
    title: str = "",
) -> Chart:
    """An empty chart over these rows' trials, with their blocks marked."""
    x = rows[0]["trial"] - 0.5, rows[-1]["trial"] + 0.5
    return trial_chart(x, y, size, title, trials.block_spans(rows))


def learning_curve(rows: Sequence[Row], measure: PlottedColumn, title: str = "") -> Chart:
    """Chart one measure over a session's counted trials. Angles are as recorded, not aligned."""
    x = column(rows, "trial")
    y = trials.plotted_values(rows, measure.column) * measure.scale
    if measure == trials.COMPENSATION:
        return _compensation_chart(rows, x, y, title)
    if measure == HAND_ANGLE:
        return _hand_angle_chart(rows, x, y, title)
    chart = chart_over_rows(rows, (measure.label, padded_limits(y, 0)), title=title)
    _draw_trials_and_means(chart, rows, y, np.ones(len(y), bool), "One trial", measure.is_angle)
    return chart


def _hand_angle_chart(rows: Sequence[Row], x: Array, y: Array, title: str) -> Chart:
    """Chart the hand angles `y` on the trials `x`, with the perturbation and any reported aim."""
    rotation, clamp = (wrapped(column(rows, name)) for name in ("rotation_deg", "clamp_deg"))
    can_cancel = can_cancel_rotation(rows)
    cancelling = np.where(can_cancel, -rotation, np.nan)  # the hand angle that would hit the target
    zone = [cancelling + column(rows, f"reward_{end}_deg") for end in ("low", "high")]
    reported = column(rows, "report_deg")
    limits = padded_limits(
        _without_extremes(y), _without_extremes(reported), cancelling, -clamp, *zone, 0, least=10
    )
    chart = chart_over_rows(rows, (HAND_ANGLE.label, limits), title=title)
    edges, low, high = staircase(x, *zone)
    chart.band(edges, low, high, GREEN, "Reward zone, for the hand")
    if np.any(rotation[can_cancel] != 0):
        _draw_schedule(chart, x, cancelling, INK, "Cancels the rotation")
    _draw_schedule(chart, x, -clamp, RED, "Opposite of the clamp")
    cursor_shown = np.array([row["feedback"] != "none" for row in rows])
    legend_label = "One reach" if cursor_shown.all() else "Cursor shown"
    _draw_trials_and_means(chart, rows, y, cursor_shown, legend_label, circular=True)
    chart.dots(x, reported, PURPLE, "Reported direction", _dot_size(rows))
    return chart


def _compensation_chart(rows: Sequence[Row], x: Array, y: Array, title: str) -> Chart:
    """Chart `y`, the percentage of the field that the hand pushed against on each channel trial.

    On the other trials, a line shows the field's strength as a percentage of the first field's.
    """
    curls = column(rows, "curl_ns_m")
    first_curl = next(iter(curls[curls != 0]), np.nan)
    field = np.where(np.isfinite(y), np.nan, 100 * curls / first_curl)
    chart = chart_over_rows(
        rows, (trials.COMPENSATION.label, padded_limits(y, field, 0, 100)), title=title
    )
    _draw_schedule(chart, x, field, INK, "The field, as a share of the first")
    chart.dots(x, y, BLUE, "One channel trial", _dot_size(rows))
    return chart


def learning_curves(rows: Sequence[Row], columns: Sequence[ColumnRecord]) -> list[Chart]:
    """Chart each measure that shows learning. With two hands, each has charts of its own."""
    hands = rows_of_each_hand(rows)
    if hands:
        rows_by_title = {f"{side.capitalize()} hand": of_hand for side, of_hand in hands.items()}
        if shared := [row for row in rows if row["cursors"] == "shared"]:
            rows_by_title["Both hands with a shared cursor"] = shared
    else:
        rows_by_title = {"": list(rows)}
    return [
        learning_curve(chart_rows, measure, title)
        for title, chart_rows in rows_by_title.items()
        for measure in trials.learning_measures(chart_rows, columns)
        if measure not in trials.ANGLE_OF_EACH_HAND  # each hand's own chart shows its angle
    ]


def _draw_schedule(chart: Chart, x: Array, y: Array, color: str, legend_label: str) -> None:
    """Draw a value that the schedule sets, as a step for each trial."""
    edges, held = staircase(x, y)
    # A trial has two points, so these are the first points of the trials whose value is new.
    changes = 2 * np.flatnonzero(np.abs(np.diff(y)) > 0) + 2
    if len(changes) > MAX_JOINED_STEPS:  # break the line at each change
        edges, held = (np.insert(part, changes, np.nan) for part in (edges, held))
    chart.line(edges, held, color, legend_label, 1.5)


def can_cancel_rotation(rows: Sequence[Row]) -> NDArray[np.bool_]:
    """Mark the trials on which a hand that turns against the rotation would cancel it.

    Under a clamp or a mirror it would not. A mirror that never changes has no column, so it is told
    by a cursor angle that the hand, the rotation and the noise do not explain. No trial is then
    marked.
    """
    hand, cursor, rotation, noise, noise_x = (
        column(rows, name)
        for name in ("hand_angle_deg", "cursor_angle_deg", "rotation_deg", "noise_deg", "noise_x_m")
    )
    shifted = np.nan_to_num(np.hypot(noise_x, column(rows, "noise_y_m"))) > 0
    unexplained = np.abs(wrapped(cursor - hand - rotation - np.nan_to_num(noise))) > 1e-3
    clamped = np.isfinite(column(rows, "clamp_deg"))
    mirrored = np.isfinite(column(rows, "mirror_deg"))
    clamped_or_mirrored = clamped | mirrored
    if (unexplained & ~clamped_or_mirrored & ~shifted).any():
        return np.zeros(len(rows), bool)
    return ~clamped_or_mirrored


def _draw_trials_and_means(
    chart: Chart,
    rows: Sequence[Row],
    y: Array,
    cursor_shown: NDArray[np.bool_],
    legend_label: str,
    circular: bool = False,
) -> None:
    """Draw a dot for each trial's value in `y`, and a line through the means of bins of trials.

    Trials that are not marked in `cursor_shown` get another colour. `circular` says that `y` are
    angles.
    """
    x = column(rows, "trial")
    bin_size = trials.default_bin_size(len(rows))
    dot_size = _dot_size(rows)
    beyond = (y < chart.y_limits[0]) | (y > chart.y_limits[1])
    shown, hidden = cursor_shown & ~beyond, ~cursor_shown & ~beyond
    chart.dots(x[shown], y[shown], SKY if bin_size > 2 else BLUE, legend_label, dot_size)
    chart.dots(x[hidden], y[hidden], ORANGE, "Cursor hidden", dot_size)
    chart.dots(x[beyond], y[beyond], INK, "Beyond the axis", dot_size)
    starts = trials.bin_starts(rows, bin_size)
    # Where blocks are shorter than a bin, the line would only join the dots.
    if bin_size > 2 and len(np.unique(starts)) < len(rows) / 3:
        _, middles = trials.means_by_key(starts, x)
        _, mean = trials.means_by_key(starts, y, circular)
        chart.line(middles, mean, BLUE, f"Mean of up to {bin_size} trials")


def _without_extremes(values: Array) -> Array:
    """The values without a few far outliers, which would flatten the rest of a chart."""
    values = values[np.isfinite(values)]
    if len(values) < 20:
        return values
    # Keep what lies beyond these percentiles by no more than the distance between them, plus 10 of
    # the chart's units.
    low, high = np.percentile(values, (2, 98), method="nearest")
    return values.compress((values >= 2 * low - high - 10) & (values <= 2 * high - low + 10))


def _dot_size(rows: Sequence[Row]) -> float:
    return 6.0 if len(rows) <= 150 else 4.0


def time_charts(rows: Sequence[Row]) -> list[Chart]:
    """Chart reaction and movement times, or a tracking task's time on target and effort."""
    charts = []
    for measure in (
        PlottedColumn("reaction_time_s", "Reaction time (ms)", 1000),
        PlottedColumn("movement_time_s", "Movement time (ms)", 1000),
        PlottedColumn("time_on_target_s", "Time on target (s)"),
        PlottedColumn("mean_acceleration_m_s2", "Acceleration (cm/s²)", 100),
    ):
        if filled_cells(rows, measure.column):
            y = column(rows, measure.column) * measure.scale
            limits = padded_limits(_without_extremes(y), 0)
            chart = chart_over_rows(rows, (measure.label, limits), SHORT_CHART)
            charts.append(chart)
            _draw_trials_and_means(chart, rows, y, np.ones(len(y), bool), "")
    return charts


def reward_charts(rows: Sequence[Row]) -> list[Chart]:
    """Chart the share of rewarded trials and the total score, where there are any."""
    charts = []
    x = column(rows, "trial")
    if filled_cells(rows, "rewarded"):
        bin_size = max(trials.default_bin_size(len(rows)), 10 if len(rows) > 100 else 5)
        starts = trials.bin_starts(rows, bin_size)
        if len(np.unique(starts)) > 2 + 2 * len(rows) / bin_size:  # blocks are shorter than a bin
            starts = (x - 1) // bin_size
        distinct_starts, share = trials.means_by_key(starts, 100 * column(rows, "rewarded"))
        chart = chart_over_rows(rows, ("Rewarded (%)", PERCENT_LIMITS), SHORT_CHART)
        charts.append(chart)
        edges, held = staircase(x, share[np.searchsorted(distinct_starts, starts)])
        chart.band(edges, 0, held, GREEN)
        chart.line(edges, held, GREEN, f"Over up to {bin_size} trials")
    if filled_cells(rows, "total_score"):
        total = column(rows, "total_score")
        chart = chart_over_rows(
            rows, ("Total score (points)", padded_limits(total, 0)), SHORT_CHART
        )
        charts.append(chart)
        chart.line(x, total, BLUE)
    return charts


def save_picture(folder: Path, record: SessionRecord, rows: Sequence[Row]) -> Path | None:
    """Save a dry run's learning curve in its folder. Returns the file, or None if it has none.

    Here `rows` are all its attempts. Of several measures, the one with the most values is drawn.
    """
    rows = trials.counted_rows(rows)
    if not (measures := trials.learning_measures(rows, record.columns)):
        return None
    about = [record.paradigm, *([f"day {record.day}"] if record.days else [])]
    about += [f"{name}={level}" for name, level in record.factors.items()]
    title = f"{', '.join(about)}, with a simulated participant"
    measure = max(measures, key=lambda measure: len(filled_cells(rows, measure.column)))
    learning_curve(rows, measure, title).save_png(folder / PICTURE)
    return folder / PICTURE
