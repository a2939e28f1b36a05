"""`Chart`, on which every figure of a report is drawn.

A chart is one pair of Matplotlib axes, with the report's fonts, colours and margins. The other
modules of the report make one, draw lines, dots and bands on it, and hand it to the page, which
embeds it as SVG (a vector image). A dry run's learning curve is saved as a PNG picture.
"""

import io
import math
import warnings
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from rig.analysis.align import Array
from rig.fonts import fonts_for
from rig.palette import GREY, GRID, INK, PAPER
from rig.report.trials import BlockSpan

Limits = tuple[float, float]  # the low and the high end of an axis

# Sizes are in points, each of which is one pixel on the page.
POINTS_PER_INCH = 72
PAGE_WIDTH = 960
FONT = 12.5  # the size of all text
LEFT_MARGIN, RIGHT_MARGIN, BOTTOM_MARGIN = 66, 14, 46  # around the axes
LINE_HEIGHT = 21  # of a line of text
LEGEND_SYMBOL_WIDTH = 4 * FONT  # with the room around it
PNG_DPI = 108
MAX_LETTERS = 200  # of a title or label

# Where no font here has a letter, a browser may still have one.
warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from", module=r"rig\.report\.figure")


def padded_limits(*values: ArrayLike, least: float = 0.0) -> Limits:
    """Axis limits that hold all these values with a little room, and span at least `least`.

    Values that start at zero get no room below it, unless `least` is given.
    """
    finite = np.concatenate([np.ravel(np.asarray(part, float)) for part in values])
    finite = finite[np.isfinite(finite)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
    room = max(0.06 * (high - low), (least - (high - low)) / 2)
    if not room:
        room = 0.1 * abs(high) or 1.0
    if low == 0 and not least:
        return 0.0, high + room
    return low - room, high + room


def staircase(x: Array, *values: Array) -> tuple[Array, ...]:
    """The points of a line that holds each trial's value from half a trial before to half after.

    `x` has the trial numbers. The result is the points' x, and then their y for each of `values`.
    """
    return np.column_stack([x - 0.5, x + 0.5]).ravel(), *(part.repeat(2) for part in values)


def _text_options(text: str) -> dict[str, Any]:
    """The options with which Matplotlib shows a user's text as it is, `$` and all."""
    return {"parse_math": False, "usetex": False, "fontfamily": fonts_for(text), "fontsize": FONT}


def _text_width(text: str) -> float:
    """The width of a text, in points."""
    font = FontProperties(family=fonts_for(text), size=FONT)
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])


def _cut_to_width(text: str, width: float) -> str:
    """The text on one line, cut to this width. Empty if too little of it would be left."""
    text = "".join(letter if letter.isprintable() else " " for letter in text[:MAX_LETTERS])
    if (needed := _text_width(text)) <= width:
        return text
    text = text[: max(int(len(text) * width / needed), 0)]
    while len(text) > 2 and _text_width(f"{text}…") > width:
        text = text[:-1]
    return f"{text}…" if len(text) > 2 else ""


class Chart:
    """One chart. `x` and `y` are each an axis's label and limits, and `size` is in points.

    `spans` are the blocks to shade and name. With `square`, the height follows from the width, so
    that both axes have one scale. Whatever is drawn with a `legend_label` goes into the legend. For
    anything but lines, dots and bands, draw on `axes`, which is Matplotlib's own.
    """

    def __init__(
        self,
        x: tuple[str, Limits],
        y: tuple[str, Limits],
        size: tuple[int, int] = (PAGE_WIDTH, 340),
        *,
        title: str = "",
        spans: Sequence[BlockSpan] = (),
        square: bool = False,
    ) -> None:
        x_label, self.x_limits = x
        y_label, self.y_limits = y
        self.description = f"{title} {y_label} against {x_label}".strip()
        self.width, height = size
        # The inner width and height are those of the axes, without the margins.
        self._inner_width = self.width - LEFT_MARGIN - RIGHT_MARGIN
        title_pad = 6 + (LINE_HEIGHT if any(span.name for span in spans) else 0)
        self._top_margin = title_pad + 2 + (LINE_HEIGHT if title else 0)
        self._inner_height: float = height - self._top_margin - BOTTOM_MARGIN
        if square:
            self._inner_height = self._inner_width * float(
                np.ptp(self.y_limits) / np.ptp(self.x_limits)
            )
        self._legend_entries: dict[str, Artist] = {}
        self.figure = Figure(dpi=POINTS_PER_INCH)
        self.figure.set_layout_engine("none")
        self.axes = axes = self.figure.add_axes(
            (0, 0, 1, 1), xlim=self.x_limits, ylim=self.y_limits
        )
        title = _cut_to_width(title, self._inner_width)
        y_label = _cut_to_width(y_label, height - BOTTOM_MARGIN)
        axes.set_title(title, loc="left", y=1, pad=title_pad, color=INK, **_text_options(title))
        axes.set_xlabel(x_label, color=INK, **_text_options(x_label))
        axes.set_ylabel(y_label, color=INK, **_text_options(y_label))
        self._style_axes()
        self._shade_blocks(spans)

    def _style_axes(self) -> None:
        """Place the labels and ticks, and keep only the bottom line and a light grid."""
        axes = self.axes
        # The labels lie 26 and 49 points from the axes, and ticks get about 64 and 32 each.
        axes.xaxis.set_label_coords(0.5, -26 / self._inner_height)
        axes.yaxis.set_label_coords(-49 / self._inner_width, 0.5)
        for axis, max_ticks in (
            (axes.xaxis, self._inner_width / 64),
            (axes.yaxis, self._inner_height / 32),
        ):
            axis.set_major_locator(MaxNLocator(max(int(max_ticks), 3), steps=[1, 2, 5, 10]))
        axes.spines[["left", "top", "right"]].set_visible(False)
        axes.spines["bottom"].set_color(GREY)
        axes.tick_params(colors=GREY, labelsize=FONT, left=False)
        axes.grid(axis="y", color=GRID)
        axes.set_axisbelow(True)
        if self.y_limits[0] < 0 < self.y_limits[1]:
            axes.axhline(0, color=GREY, linewidth=0.6, zorder=0.6)

    def _shade_blocks(self, spans: Sequence[BlockSpan]) -> None:
        """Shade every second block, and name each above the axes if there is room."""
        points_per_trial = self._inner_width / (self.x_limits[1] - self.x_limits[0])
        for index, (name, first, last) in enumerate(spans):
            if index % 2:
                self.axes.axvspan(first - 0.5, last + 0.5, color=PAPER, linewidth=0, zorder=0)
            room = (last - first + 1) * points_per_trial - 4
            if room > FONT and (text := _cut_to_width(name, room)):
                self.axes.text(
                    (first + last) / 2, 1 + 6 / self._inner_height, text, color=GREY, ha="center",
                    transform=self.axes.get_xaxis_transform(), **_text_options(text),
                )  # fmt: skip

    def line(
        self, x: ArrayLike, y: ArrayLike, color: str, legend_label: str = "", width: float = 2.0,
        opacity: float = 1.0,
    ) -> None:  # fmt: skip
        """Draw a line that breaks where a value is missing. A value with no neighbour is a dot."""
        x, y = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
        known = np.pad(np.isfinite(x + y), 1)  # with False added at each end
        if not known.any():
            return
        (line,) = self.axes.plot(x, y, color=color, linewidth=width, alpha=opacity)
        self._legend_entries.setdefault(legend_label, line)
        alone = known[1:-1] & ~known[:-2] & ~known[2:]  # neither the one before nor the one after
        self.dots(x[alone], y[alone], color, size=2.5 * width, opacity=opacity)

    def dots(
        self, x: ArrayLike, y: ArrayLike, color: str, legend_label: str = "", size: float = 5.0,
        opacity: float = 0.75,
    ) -> None:  # fmt: skip
        """Draw dots. One that lies beyond the axis is drawn on its edge."""
        if np.isfinite(y).any():
            (dots,) = self.axes.plot(
                x, np.clip(y, *self.y_limits), "o", color=color, alpha=opacity, markersize=size,
                markeredgewidth=0, clip_on=False,
            )  # fmt: skip
            self._legend_entries.setdefault(legend_label, dots)

    def band(
        self, x: ArrayLike, low: ArrayLike, high: ArrayLike, color: str, legend_label: str = ""
    ) -> None:
        """Shade the area between two curves."""
        if np.isfinite(np.add(low, high)).any():
            area = self.axes.fill_between(x, low, high, color=color, alpha=0.18, linewidth=0)
            self._legend_entries.setdefault(legend_label, area)

    def svg(self) -> str:
        """The chart as an element for a page. Its text stays text, which a browser can search."""
        self._finish()
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        text = io.StringIO()
        with rc_context({"svg.fonttype": "none", "savefig.bbox": None}):
            self.figure.savefig(text, format="svg", metadata=no_metadata)
        # Matplotlib's header and opening tag give way to a tag that suits the page.
        body = text.getvalue().partition("<svg")[2].partition(">")[2]
        height = self.figure.get_figheight() * POINTS_PER_INCH
        return (
            f'<svg viewBox="0 0 {self.width} {height:.0f}" width="{self.width}" role="img" '
            f'aria-label="{escape(self.description)}">{body}'
        )

    def save_png(self, path: Path) -> None:
        """Write the chart as a picture."""
        self._finish()
        self.figure.savefig(path, format="png", dpi=PNG_DPI, pil_kwargs={"compress_level": 3})

    def _finish(self) -> None:
        """Put the legend below the axes, and make the figure just tall enough for it."""
        bottom = BOTTOM_MARGIN + self._draw_legend() * LINE_HEIGHT
        height = round(bottom + self._inner_height + self._top_margin)
        self.figure.set_size_inches(self.width / POINTS_PER_INCH, height / POINTS_PER_INCH)
        corner = LEFT_MARGIN / self.width, bottom / height
        size = self._inner_width / self.width, self._inner_height / height
        self.axes.set_position((*corner, *size))

    def _draw_legend(self) -> int:
        """Draw the legend in as many columns as fit. Returns its number of lines."""
        entries = {label: drawn for label, drawn in self._legend_entries.items() if label}
        if not entries:
            return 0
        labels = [
            _cut_to_width(label, self._inner_width - LEGEND_SYMBOL_WIDTH) for label in entries
        ]
        widths = [_text_width(label) + LEGEND_SYMBOL_WIDTH for label in labels]
        columns = len(entries)
        if sum(widths) > self._inner_width:
            columns = max(int(self._inner_width / max(widths)), 1)
        legend = self.axes.legend(
            list(entries.values()), ["key"] * len(entries), ncols=columns, frameon=False,
            loc="upper left", bbox_to_anchor=(0, -BOTTOM_MARGIN / self._inner_height),
            fontsize=FONT, borderaxespad=0, borderpad=0, handlelength=1.5, handletextpad=0.5,
            columnspacing=1.5,
        )  # fmt: skip
        # Set afterwards, because Matplotlib leaves out a label that starts with an underscore.
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(text=label, color=INK, **_text_options(label))
        return math.ceil(len(entries) / columns)
