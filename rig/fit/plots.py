"""Draw the figures of fits, analyses and simulated cohorts, with Matplotlib. They need no screen.

`of_fits` draws each participant's fit, and `of_curves` and `of_recovery` the results of a simulated
cohort. `of_groups` draws the curves of `reachrig analyze`, which repeats a published paper's
analysis on a lab's data. All lay themselves out with `panels`, `label` and `legend`.

What `of_fits` draws depends on the kind of model. For adaptation it is the hand angles. For a
search, in which a hidden target is found from reward alone, it is the error of the predictions. For
tracking it is the gains of feedback and feedforward.
"""

from collections.abc import Iterator, Sequence
from itertools import cycle, product
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rig.analysis.align import wrapped
from rig.fit.coordinates import Array
from rig.fit.force_fields import YIELDING
from rig.fit.selecting import cell_text
from rig.fit.series import cut_at_widest_gap, numbers, running_median
from rig.fit.splitting import series_name
from rig.fonts import fonts_for
from rig.models.registry import MODELS
from rig.palette import COLORS

GREY = "#b0b0b0"
OUTLIER_COLOR = "#d55e00"
PANELS_PER_PAGE = 12
MAX_PAGES = 10
MAX_CUES = 30  # that get a line of their own. A cue, such as a target's colour, tells tasks apart.
_PANEL_WIDTH_IN = 4.6  # inches
_PANEL_HEIGHT_IN = 2.9
_LEGEND_HEIGHT_IN = 0.5
_LEGEND_LETTERS = 125  # that fit across a figure. An entry's line takes the room of 8.
# The gains of the tracking model, each with its axis's label.
_GAINS = {
    "position_feedback": "position (1/s²)",
    "velocity_feedback": "velocity (1/s)",
    "feedforward": "feedforward (share)",
}


def panels(count: int, across: int = 3) -> tuple[Figure, list[Axes]]:
    """Make a figure of panels. Its margins are fixed: measuring labels is slower than fitting."""
    across = min(across, count)
    down = ceil(count / across)
    zoom = 1.8 if count == 1 else 1.0
    width = _PANEL_WIDTH_IN * across * zoom
    height = _PANEL_HEIGHT_IN * down * zoom + _LEGEND_HEIGHT_IN
    figure = Figure((width, height), dpi=110)
    margins = {"left": 0.8 / width, "right": 1 - 0.2 / width, "bottom": 0.55 / height}
    grid = figure.add_gridspec(
        down,
        across,
        **margins,
        top=1 - (_LEGEND_HEIGHT_IN + 0.3) / height,
        wspace=0.22,
        hspace=0.45,
    )
    axes = [figure.add_subplot(grid[divmod(i, across)]) for i in range(count)]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize=8)
        panel.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        panel.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    return figure, axes


def label(axes: Axes, title: str, x: str, y: str) -> None:
    """Title a panel and its axes. Users' names are text, never a formula between dollar signs."""
    fonts = fonts_for(title)
    axes.set_title(title[:70], loc="left", y=1, fontsize=9.5, parse_math=False, family=fonts)
    axes.set_xlabel(x, fontsize=9, parse_math=False)
    axes.set_ylabel(y, fontsize=9, parse_math=False)


def legend(figure: Figure, axes: Sequence[Axes], across: int = 6) -> None:
    """Put one legend for all the panels at the top, with `across` entries in a row."""
    lines = {str(line.get_label()): line for panel in axes for line in panel.get_lines()}
    # Matplotlib calls a line without a label '_child' and a number.
    lines = {name: line for name, line in lines.items() if not name.startswith("_child")}
    options: dict[str, Any] = {"ncols": across, "frameon": False, "fontsize": 9, "markerscale": 1.5}
    if lines:
        drawn = figure.legend(list(lines.values()), list(lines), loc="upper center", **options)
        for text in drawn.get_texts():
            text.set_parse_math(False)
            text.set_fontfamily(fonts_for(text.get_text()))


def of_fits(
    fits: pd.DataFrame, states: pd.DataFrame, keys: list[str]
) -> Iterator[tuple[str, Figure]]:
    """Draw a panel for each fitted set of trials, and give each page's file name and figure.

    `fits` and `states` are the tables of `Results`, and `keys` names the columns that tell one set
    from another. A fit of tracking gets a panel for each gain. No more than MAX_PAGES are drawn.
    """
    state_groups = list(states.groupby(keys, sort=False, dropna=False))
    fit_groups = [group for _, group in fits.groupby(keys, sort=False, dropna=False)]
    gains = list(_GAINS) if "feedforward" in states else [""]
    x_label = "trial of a search" if "direction_deg" in states else "trial"
    contents = [
        (key_and_rows, fit_rows, gain)
        for key_and_rows, fit_rows in zip(state_groups, fit_groups, strict=True)
        for gain in gains
    ]
    for page in range(min(ceil(len(contents) / PANELS_PER_PAGE), MAX_PAGES)):
        on_page = contents[page * PANELS_PER_PAGE : (page + 1) * PANELS_PER_PAGE]
        figure, axes = panels(len(on_page))
        for panel, ((key, rows), fit_rows, gain) in zip(axes, on_page, strict=True):
            name = series_name(zip(keys, key, strict=True))
            model_prefix = fit_rows["model"] + " " if len(fit_rows) > 1 else ""
            problems = "\n".join((model_prefix + fit_rows["status"])[fit_rows["status"] != "ok"])
            y_label = _draw_gain(panel, rows, gain) if gain else _draw_reaches(panel, rows)
            label(panel, f"{name[:45]}\n{problems}" if problems else name, x_label, y_label)
        legend(figure, axes)
        yield f"fits-{page + 1}" if page else "fits", figure


def _draw_reaches(axes: Axes, rows: pd.DataFrame) -> str:
    """Draw one series' hand angles with each model's prediction. Returns the y axis's label."""
    if "direction_deg" in rows:
        return _draw_searches(axes, rows)
    models = list(rows.groupby("model", sort=False))
    _, first = models[0]  # every model's rows have the same hand angles and schedule
    x = np.arange(1, len(first) + 1)
    y = cut_at_widest_gap(numbers(first, "hand_deg"))  # so that 179 and -179 are neighbours
    outlier = numbers(first, "outlier") == 1
    cues = first.get("cue", first["model"]).map(cell_text)  # without cues, all trials are alike

    def line(values: Array, name: str, **style: Any) -> None:
        """Draw a line for each cue, so that tasks that take turns do not make a zigzag."""
        for cue in cues.unique()[:MAX_CUES]:
            has_cue = (cues == cue).to_numpy()
            gaps = np.flatnonzero(np.diff(x[has_cue]) > 4) + 1
            # A NaN breaks the line where several trials of other cues lie between.
            broken_x = np.insert(x[has_cue].astype(float), gaps, np.nan)
            broken_y = np.insert(values[has_cue].astype(float), gaps, np.nan)
            axes.plot(broken_x, broken_y, label=name, **style)

    axes.plot(x[~outlier], y[~outlier], ".", color=GREY, markersize=3.5, label="hand")
    rotation = numbers(first, "rotation_deg", 0)
    if rotation.any():
        line(
            _near_hand(-rotation, y),
            "minus the rotation",
            color="#444444",
            linewidth=0.7,
            drawstyle="steps-mid",
        )
    for part, dashes in (("slow", "--"), ("fast", ":"), ("implicit", "--"), ("explicit", ":")):
        if len(models) == 1 and f"{part}_deg" in first:
            line(
                numbers(first, f"{part}_deg"), part, color=COLORS[2], linewidth=1, linestyle=dashes
            )
    for i, (model, model_rows) in enumerate(models):
        line(
            _near_hand(numbers(model_rows, "predicted_deg"), y),
            str(model),
            color=COLORS[i % len(COLORS)],
            linewidth=1.3,
        )
    if outlier.any():
        limits = axes.set_ylim(axes.get_ylim())
        name = "outlier (at the edge if beyond it)"
        axes.plot(
            x[outlier],
            y[outlier].clip(*limits),
            "x",
            color=OUTLIER_COLOR,
            ms=4,
            clip_on=False,
            label=name,
        )
    # Only the fit of a force field has this column. What is drawn there is the field that the
    # person expects, as the angle by which it would send the hand aside if the robot did not push.
    return "state of the field, as a hand angle (deg)" if YIELDING in rows else "hand angle (deg)"


def _near_hand(angles: Array, hand: Array) -> Array:
    """Move angles by multiples of 360 degrees, so that they are drawn near the hand angles."""
    known = np.flatnonzero(~np.isnan(hand))
    if not len(known):
        return angles
    smooth_hand = np.interp(np.arange(len(hand)), known, running_median(hand[known], 3))
    # Half a turn either way is equally near at first, so the hand's overall side decides.
    smooth_hand = (smooth_hand + np.median(hand[known])) / 2
    moved: Array = smooth_hand + wrapped(angles - smooth_hand)
    return moved


def _draw_searches(axes: Axes, rows: pd.DataFrame) -> str:
    """Draw how far the moves lay from each model's prediction. Returns the y axis's label."""
    for i, (model, model_rows) in enumerate(rows.groupby("model", sort=False)):
        misses = model_rows["exploration_deg"].abs().groupby(model_rows["block_trial"]).mean()
        axes.plot(misses, "o-", color=COLORS[i % len(COLORS)], markersize=3, label=str(model))
    axes.set_ylim(bottom=0)
    return "mean error of the prediction (deg)"


def _draw_gain(axes: Axes, rows: pd.DataFrame, gain: str) -> str:
    """Draw one gain of tracking over the trials. Returns the y axis's label."""
    rows = rows[rows["model"] == rows["model"].iloc[0]]
    x = np.arange(1, len(rows) + 1)
    smooth = numbers(rows, f"{gain}_smoothed")
    axes.plot(x, numbers(rows, gain), ".", color=GREY, markersize=3.5, label="one trial")
    # Trials are smoothed apart by the side to which their input first moves.
    for side, name, color in ((-1, "leftward", COLORS[0]), (1, "rightward", COLORS[1])):
        on_side = (numbers(rows, "side") == side) & ~np.isnan(smooth)
        if on_side.any():
            axes.plot(x[on_side], smooth[on_side], color=color, label=f"smoothed, {name}")
    return _GAINS[gain]


def _axis_name(column: str) -> str:
    """Turn a column's name into an axis's label, as 'hand_angle_deg' into 'hand angle (deg)'."""
    for ending, unit in (
        ("_ns_m", "Ns/m"), ("_m_s2", "m/s²"), ("_deg", "deg"), ("_s", "s"), ("_m", "m"),
    ):  # fmt: skip
        if column.endswith(ending):
            return f"{column.removesuffix(ending).replace('_', ' ')} ({unit})"
    return {"rewarded": "rewarded (share)", "score": "score (points)"}.get(column, column)


def of_curves(curves: pd.DataFrame, group: str | None) -> Figure:
    """Draw a cohort's mean curves, with a panel for each measure.

    `group` is the column whose levels name the curves, or None if their names need no more words.
    """
    measures = list(curves.groupby("measure", sort=False))
    figure, axes = panels(len(measures))
    for panel, (_, of_measure) in zip(axes, measures, strict=True):
        _draw_curves(panel, of_measure, group)
    longest_name = curves["group"].str.len().max() + len(group or "")
    legend(figure, axes, across=int(np.clip(_LEGEND_LETTERS // (longest_name + 8), 1, 6)))
    return figure


def _draw_curves(axes: Axes, curves: pd.DataFrame, group: str | None) -> None:
    """Draw one measure's mean curves, day after day."""
    lengths = curves.groupby("day")["trial"].max()
    trials_before = lengths.cumsum() - lengths
    looks = dict(zip(curves["group"].unique(), cycle(product(("-", "--", ":"), COLORS))))
    for (name, day), curve in curves.groupby(["group", "day"], sort=False):
        x, (dashes, color) = curve["trial"] + trials_before.to_dict()[day], looks[name]
        if curve["participants"].max() > 2:
            axes.fill_between(x, curve["low"], curve["high"], color=color, alpha=0.18, linewidth=0)
        title = f"{group} {name}" if group else "mean" if name == "all" else str(name)
        width = 1.2 if len(x) < 300 else 0.7
        axes.plot(x, curve["mean"], color=color, linestyle=dashes, linewidth=width, label=title)
    for start in trials_before.iloc[1:]:
        axes.axvline(start + 0.5, color=GREY, linewidth=0.7)
    x_name = "trial, day after day" if len(trials_before) > 1 else "trial"
    title = "Simulated means, with 95% intervals" if axes.collections else "Simulated means"
    label(axes, title, x_name, _axis_name(curves["measure"].iloc[0]))


def of_groups(curves: pd.DataFrame, x: str, y: str) -> Figure:
    """Draw each group's mean curve, with a panel for each paradigm."""
    paradigms = list(curves.groupby("paradigm"))
    figure, axes = panels(len(paradigms))
    colors = dict(zip(curves["group"].unique(), cycle(COLORS)))
    for panel, (paradigm, rows) in zip(axes, paradigms, strict=True):
        for group, curve in rows.groupby("group"):
            color = colors[group]
            marker = "o" if len(curve) <= 30 else ""
            panel.fill_between(
                curve["x"], curve["low"], curve["high"], color=color, alpha=0.18, lw=0
            )
            panel.plot(
                curve["x"], curve["mean"], color=color, marker=marker, ms=4, lw=1.2, label=group
            )
        panel.axhline(0, color=GREY, linewidth=0.7)
        label(panel, f"{paradigm}\nMeans, with 95% intervals".strip(), x, y)
    legend(figure, axes)
    return figure


def of_recovery(participants: pd.DataFrame, recovery: pd.DataFrame) -> Figure:
    """Draw fitted against true values, for the parameters in which a cohort's people differ."""
    varied = [participants[f"true_{name}"].nunique() > 1 for name in recovery["parameter"]]
    recovery = recovery[varied] if any(varied) else recovery
    figure, axes = panels(len(recovery), 2 if len(recovery) in (2, 4) else 3)
    for panel, (model, name) in zip(axes, recovery[["model", "parameter"]].to_numpy(), strict=True):
        people = participants[participants["model"] == model]
        parameter = MODELS[model].parameter(name)
        true, fitted = people[f"true_{name}"].replace(np.inf, np.nan), people[name]
        panel.plot(true, fitted, "o", color=COLORS[0], markersize=3.5, label="a participant")
        ends = [true.min(), true.max()]
        panel.plot(ends, ends, color="#444444", linewidth=0.8, label="fitted = true")
        if parameter.scale == "log":
            panel.set_yscale("log")
        panel.set_ylim(panel.get_ylim())
        panel.vlines(
            true, people[f"{name}_low"], people[f"{name}_high"], color=COLORS[0], alpha=0.25
        )
        unit = f" ({parameter.unit})" if parameter.unit else " (no unit)"
        label(panel, f"{model}: {name}", f"true{unit}", f"fitted{unit}, 95% interval")
    legend(figure, axes)
    return figure
