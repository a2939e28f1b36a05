"""Draw the figure of a summary, sized for the full width of a page in a paper.

Panel A has each group's learning curve, and panel B its mean in each window. Any further panels
show generalisation in one window each: the mean at each target, against that target's angle from
the trained one. `WindowSummary.figure` and `WindowSummary.save` call this module.
"""

import textwrap
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, MultipleLocator

from rig.analysis.align import wrapped
from rig.fonts import fonts_for
from rig.palette import BLACK, COLORS, GREY, GRID, PAPER, WHITE
from rig.summaries.results import WindowSummary
from rig.summaries.tables import FROM_TRAINED, group_name

WIDTH_INCHES = 180 / 25.4  # 180 mm
ROW_HEIGHT_INCHES = 2.5  # of each row of panels
FONT = 8  # points
PNG_DPI = 300
MAX_LETTERS = 60  # a longer name of a group, window or measure is cut
MAX_GENERALISATION_PANELS = 6
MEANS_BESIDE_CURVES = 13  # the most means and gaps between windows that fit beside the curves
LETTERS_ACROSS = 110  # about how many fit across the whole figure
_MARKERS = "osD^vPX"  # Matplotlib's symbols, so that groups stay apart in black and white
_TICK_SPACINGS_DEG = (1, 5, 10, 15, 30, 45, 90)  # to choose from, for an axis of targets
_DASHES = ("-", "--", ":", "-.")


class _Group(NamedTuple):
    """One group, and how it is drawn."""

    levels: dict[str, str]  # its value in each column that forms the groups
    color: str
    marker: str
    dashes: Any

    def rows_of(self, table: pd.DataFrame) -> pd.DataFrame:
        """This group's rows of one of the summary's tables."""
        for name, level in self.levels.items():
            table = table[table[name] == level]
        return table


def draw(summary: WindowSummary) -> Figure:
    """Draw a summary. Bands and bars are 95% intervals, and each faint dot is a person."""
    groups = list(_styled_groups(summary))
    windows = list(summary.groups["window"].unique())
    generalisation = summary.generalisation
    generalisation_windows = []
    if generalisation is not None and FROM_TRAINED in generalisation:
        generalisation_windows = list(generalisation["window"].unique())[:MAX_GENERALISATION_PANELS]
    # Each row of the figure is a list of its panels' relative widths.
    means_need_own_row = len(windows) * (len(groups) + 1) > MEANS_BESIDE_CURVES or len(windows) > 4
    rows = [[3.0], [1.0]] if means_need_own_row else [[3.0, 2.0]]
    for first in range(0, len(generalisation_windows), 3):  # three panels to a row
        rows.append([1.0] * len(generalisation_windows[first : first + 3]))
    figure = Figure((WIDTH_INCHES, ROW_HEIGHT_INCHES * len(rows) + 0.2 * np.ceil(len(groups) / 3)))
    figure.set_layout_engine("constrained")
    grid = figure.add_gridspec(len(rows), 1)
    panels = []
    for number, widths in enumerate(rows):
        cells = grid[number].subgridspec(1, len(widths), width_ratios=widths)
        panels += [figure.add_subplot(cells[column]) for column in range(len(widths))]
    _draw_curves(panels[0], summary, groups)
    _draw_windows(panels[1], summary, groups, windows)
    for axes, window in zip(panels[2:], generalisation_windows, strict=True):
        assert generalisation is not None
        if axes is not panels[2]:
            axes.sharey(panels[2])
        _draw_generalisation(axes, generalisation[generalisation["window"] == window], groups)
        axes.set_xlabel(summary.target_label, fontsize=FONT)
        axes.set_title(**_text_options(window, "label"))
    for letter, axes in zip("ABCDEFGH", panels, strict=False):
        _style(axes, letter, summary.measure.label)
    _draw_legend(figure, summary, groups)
    return figure


def save_figure(figure: Figure, path: Path) -> None:
    """Save a figure with text that can still be edited, and without the date.

    Font type 42 (TrueType) and "none" keep the text as text. The fixed salt makes the ids within an
    SVG file the same every time.
    """
    undated = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}.get(path.suffix)
    settings: Any = {"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "reachrig"}
    with rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from")
        figure.savefig(path, dpi=PNG_DPI, metadata=undated, facecolor=WHITE)
    figure.set_layout_engine("none")  # the first layout serves every format


def _styled_groups(summary: WindowSummary) -> Iterator[_Group]:
    """Give each group its colour and marker. Once the colours run out, the dashes change."""
    table = summary.groups
    one_row_per_group = table[table["window"] == table["window"].iloc[0]]
    for number, (_, row) in enumerate(one_row_per_group.iterrows()):
        color = COLORS[number % len(COLORS)]
        marker = _MARKERS[number % len(_MARKERS)]
        times_colors_ran_out = number // len(COLORS)
        dashes = _DASHES[times_colors_ran_out % len(_DASHES)]
        yield _Group({name: row[name] for name in summary.by}, color, marker, dashes)


def _text_options(text: str, argument: str = "text", width: int = MAX_LETTERS) -> dict[str, Any]:
    """Keyword arguments with which Matplotlib shows a user's text as it is, `$` and all.

    The text itself is passed as `argument`, since each Matplotlib function has its own name for it.
    It is cut to `width` letters.
    It is wrapped into lines of `width` letters.
    """
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    text = text if len(text) <= MAX_LETTERS else text[: MAX_LETTERS - 1] + "…"
    text = textwrap.fill(text, width)
    return {argument: text, "parse_math": False, "fontfamily": fonts_for(text), "fontsize": FONT}


def _style(axes: Axes, letter: str, label: str) -> None:
    """Give a panel its letter, the label of its y axis, and the look that all panels share."""
    axes.annotate(
        letter, (0, 1), xycoords="axes fraction", xytext=(-30, 6), textcoords="offset points",
        fontweight="bold", fontsize=FONT + 2,
    )  # fmt: skip
    axes.set_ylabel(**_text_options(label, "ylabel", 35))
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_linewidth(0.6)
    axes.tick_params(labelsize=FONT, width=0.6, length=3)
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    low, high = axes.get_ylim()
    if low < 0 < high:
        axes.axhline(0, color=GREY, linewidth=0.5, zorder=0.5)


def _draw_curves(axes: Axes, summary: WindowSummary, groups: list[_Group]) -> None:
    """Draw each group's learning curve with its band, and shade the windows."""
    for group in groups:
        curve = group.rows_of(summary.curves)
        # A group that lacks a stretch of trials gets no line across it.
        follows_gap = curve["trial"].diff() > 3 * curve["trial"].diff().median()
        for _, stretch in curve.groupby(follows_gap.cumsum()):
            has_band = stretch["n"] > 2  # the interval of two people would flatten every curve
            axes.fill_between(
                stretch["trial"], stretch["low"].where(has_band), stretch["high"].where(has_band),
                color=group.color, alpha=0.2, linewidth=0,
            )  # fmt: skip
            axes.plot(
                stretch["trial"], stretch["mean"], color=group.color, linestyle=group.dashes,
                linewidth=1.1, marker="." if len(stretch) == 1 else "",
            )  # fmt: skip
    axes.margins(x=0.01)
    axes.set_xlabel("Trial", fontsize=FONT)
    _shade_windows(axes, summary.spans)


def _shade_windows(axes: Axes, spans: dict[str, tuple[float, float]]) -> None:
    """Shade each window from its first to its last trial, and write its name above the panel.

    There are two lines for names. Each name goes on the lower line that has room, or is left out.
    """
    # About 150 letters fit across the whole figure.
    letter_width = np.ptp(axes.get_xlim()) / (150 * axes.get_position().width)  # in trials
    free_from = [-np.inf, -np.inf]  # for each line, the trial at which its last name ends
    for name, (first, last) in sorted(spans.items(), key=lambda item: item[1]):
        axes.axvspan(first - 0.5, last + 0.5, facecolor=PAPER, edgecolor=GRID, lw=0.4, zorder=0)
        middle = (first + last) / 2
        half_width = (len(name) + 1) * letter_width / 2
        free_lines = [line for line, free in enumerate(free_from) if middle - half_width >= free]
        if free_lines:
            options = _text_options(name, "s")
            options.update(fontsize=FONT - 1, color=GREY, ha="center")
            height = 1.015 + 0.06 * free_lines[0]
            axes.text(middle, height, transform=axes.get_xaxis_transform(), **options)
            free_from[free_lines[0]] = middle + half_width


def _draw_windows(
    axes: Axes, summary: WindowSummary, groups: list[_Group], windows: list[str]
) -> None:
    """Draw each group's mean in each window, with a dot for each person beside it."""
    group_width = 0.8 / len(groups)  # the windows stand at x = 0, 1, 2 and so on
    for number, group in enumerate(groups):
        positions = np.arange(len(windows)) + (number - (len(groups) - 1) / 2) * group_width
        means, people = group.rows_of(summary.groups), group.rows_of(summary.participants)
        jitter = group_width * (np.linspace(0, 0.25, len(people)) - 0.35)
        for position, window, mean in zip(positions, windows, means["mean"], strict=True):
            values = people[window].to_numpy()
            if summary.measure.is_angle:  # draw each angle within half a turn of the mean
                values = mean + wrapped(values - mean)
            axes.plot(position + jitter, values, "o", color=group.color, alpha=0.4, ms=2.4, mew=0)
        _draw_means(axes, positions + 0.1 * group_width, means, group, joined=False)
    if summary.measure.is_angle:
        axes.update_datalim([(0, 0)])  # keep 0° in view
    axes.set_xticks(range(len(windows)), [""] * len(windows))
    axes.set_xlim(-0.55, len(windows) - 0.45)
    letters_that_fit = int(LETTERS_ACROSS * axes.get_position().width / len(windows))
    slanted: dict[str, Any] = (
        {"rotation": 35, "ha": "right"} if max(map(len, windows)) > letters_that_fit else {}
    )
    axes.set_xticklabels(
        [_text_options(window)["text"] for window in windows], parse_math=False,
        fontfamily=fonts_for("".join(windows)), **slanted,
    )  # fmt: skip


def _draw_generalisation(axes: Axes, table: pd.DataFrame, groups: list[_Group]) -> None:
    """Draw each group's mean at each target, from one window's rows of the generalisation table."""
    for group in groups:
        rows = group.rows_of(table)
        _draw_means(axes, rows[FROM_TRAINED].to_numpy(), rows, group, joined=True)
    range_deg = np.ptp(table[FROM_TRAINED].to_numpy())
    spacing_deg = next(spacing for spacing in _TICK_SPACINGS_DEG if range_deg <= 6 * spacing)
    axes.xaxis.set_major_locator(MultipleLocator(spacing_deg))


def _draw_means(axes: Axes, x: Any, rows: pd.DataFrame, group: _Group, joined: bool) -> None:
    """Draw each row's mean with a bar for its interval. If `joined`, a line connects the means."""
    axes.vlines(x, rows["low"], rows["high"], color=group.color, linewidth=1.1)
    axes.plot(
        x, rows["mean"], color=group.color, linestyle=group.dashes if joined else "", linewidth=1.1,
        marker=group.marker, markersize=4.2, markeredgecolor=BLACK, markeredgewidth=0.4,
    )  # fmt: skip


def _draw_legend(figure: Figure, summary: WindowSummary, groups: list[_Group]) -> None:
    """Put the groups' names and sizes below the panels, in as many columns as fit."""
    names = [_text_options(group_name(group.levels))["text"] for group in groups]
    sizes = [group.rows_of(summary.groups)["n"].max() for group in groups]
    labels = [f"{name} (n = {size})" for name, size in zip(names, sizes, strict=True)]
    handles = [
        Line2D([], [], color=g.color, marker=g.marker, linestyle=g.dashes, markersize=4.2, lw=1.1)
        for g in groups
    ]
    # About 105 letters fit across the figure, and an entry's symbol takes the room of 9.
    columns_that_fit = 105 // (max(map(len, labels)) + 9)
    columns = max(min(len(groups), columns_that_fit), 1)
    legend = figure.legend(
        handles, ["group"] * len(groups), loc="outside lower center", ncols=columns,
        frameon=False, fontsize=FONT,
    )  # fmt: skip
    # Set afterwards, because Matplotlib leaves out a label that starts with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False, fontfamily=fonts_for(label))
    if len(summary.by) == 1 and summary.by != ["group"]:
        legend.set_title("title")
        legend.get_title().set(**_text_options(summary.by[0]))
