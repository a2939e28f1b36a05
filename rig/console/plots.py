"""The console's plots: the workspace, the learning curve, and timing or tracking beneath it.

`rig.console.window` shows them during a session, and the launcher's designer uses the learning
curves for its preview. They are made with the library pyqtgraph. Each plot makes its lines and dots
once, and its `draw` gives them new data.

The plots over time draw from a `Feed`. It holds the session's newest `ticks`, as a NumPy array with
named columns, and in `paths` the ticks of each of the last few finished movements. The plots over
trials draw from rows of the trial table: `done` has those of the counted trials, and `ahead` those
of the trials that are still planned.
"""

from collections.abc import Sequence
from html import escape
from itertools import groupby
from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor

from rig.analysis.align import Array, wrapped
from rig.console.feed import KEPT_PATHS, Feed, Ticks
from rig.console.look import AMBER, BLUE, CARD, GREEN, INK, LINE, MUTED, ORANGE, Card, Label, row
from rig.console.outlines import outline
from rig.engine.records import Row
from rig.paradigm.hands import hand_of

CM_PER_M = 100
CM_PER_N = 0.5  # the length at which a force is drawn
HAND_ANGLE = "hand_angle_deg"
# pyqtgraph's names for the symbols that dots are drawn with.
CIRCLE, SQUARE, DIAMOND, CROSS = "o", "s", "d", "x"
TRIANGLE_UP, TRIANGLE_RIGHT, TRIANGLE_LEFT = "t1", "t2", "t3"
TRAIL_S = 1.0  # the workspace shows this much of a tracking trial
TRACE_S = 10.0  # and the tracking plot shows this much
MAX_POINTS = 400  # a line with more points is thinned
MAX_BLOCKS = 40  # with more blocks than this, none is marked
WIDEST_ZONE_DEG = 60  # a reward zone's edge widens the learning curve's axis at most this far
OUTLIER_CM = 50  # a hand that is this far from the start does not widen the workspace
AXIS_MARGIN_PX, LETTER_PX = 70, 8  # for a guess at how many letters fit along an axis
# The kinds of item in a scene that the workspace outlines. A preview is a target before the go cue,
# and a waiting one is a target whose turn it is not.
_SHOWN_ROLES = ("start", "target", "preview", "waiting", "reward", "region")


def _pen(color: str, width: float = 1.5, opacity: float = 1.0, *, dashed: bool = False) -> Any:
    """The colour, width in pixels and dashes with which pyqtgraph is to draw a line."""
    tinted = QColor(color)
    tinted.setAlphaF(opacity)
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    return pg.mkPen(tinted, width=width, style=style)


def _thinned(ticks: Ticks) -> Ticks:
    """At most MAX_POINTS evenly spaced ticks, among which is the newest."""
    step = 1 + len(ticks) // MAX_POINTS
    newest_first = ticks[::-1]
    return newest_first[::step][::-1]


def step_edges(trials: int) -> Array:
    """The x values for a line that stays level across each trial: 0.5, 1.5, 1.5, 2.5 and so on.

    Its y values are each trial's value twice.
    """
    edges: Array = np.repeat(np.arange(trials + 1) + 0.5, 2)[1:-1]
    return edges


def _column(rows: Sequence[Row], name: str, scale: float = 1.0) -> Array:
    """One column of the rows, times `scale`, with NaN where a row has no value."""
    cells: Array = scale * np.array([row.get(name) for row in rows], float)
    return cells


def _names_of(ticks: Ticks, what: str) -> list[str]:
    """How the ticks' columns for a 'hand' or a 'cursor' begin, such as 'left_hand'.

    A session with two hands has several such names.
    """
    if "left_hand_x_m" not in (ticks.dtype.names or ()):
        return [what]
    names = [f"left_{what}", f"right_{what}"]
    if what == "cursor":  # the hands may also share one
        names.append(what)
    return names


def _positions_cm(ticks: Ticks, what: str) -> tuple[Array, Array]:
    """The x and y in cm of each hand or cursor, one after another with NaN between them."""
    names = _names_of(ticks, what)
    x, y = (
        np.concatenate([np.append(ticks[f"{name}_{axis}_m"], np.nan) for name in names])
        for axis in "xy"
    )
    return CM_PER_M * x[:-1], CM_PER_M * y[:-1]


def _scatter(dots: Any, x: Array, y: Array, **style: Any) -> None:
    """Give a set of dots its places, leaving out those that are not known."""
    known = np.isfinite(x + y)
    dots.setData(x[known], y[known], **style)


class Plot:
    """A panel (`card`) with a title, a legend, and axes (`view`) that the mouse cannot move."""

    def __init__(self, title: str, x_label: str, y_label: str) -> None:
        self.view = pg.PlotWidget(background=CARD, enableMenu=False)
        self.view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.view.setMouseEnabled(False, False)
        self.view.hideButtons()
        self.view.disableAutoRange()
        for side, label in (("bottom", x_label), ("left", y_label)):
            axis = self.view.getAxis(side)
            axis.enableAutoSIPrefix(False)
            axis.setPen(LINE)
            axis.setTextPen(MUTED)
            axis.setStyle(maxTickLevel=0, tickLength=4, hideOverlappingLabels=True)
            axis.setTickDensity(1.6 if side == "left" else 1.0)
            axis.setLabel(label)
        self.view.getAxis("left").setWidth(56)
        self._legend = row(spacing=12)
        # In a layout, None is empty space, and (widget, 1) lets that widget take the spare room.
        self.card = Card(row(Label(title, "heading"), None, self._legend), (self.view, 1))
        self.card.setMinimumSize(280, 115)  # the buttons must stay on a small screen

    def add_to_legend(self, text: str, color: str) -> Label:
        """Add an entry to the legend beside the title, and return it so that it can be hidden."""
        label = Label(text)
        # Orange is too pale for text, so a darker colour stands for it.
        label.setStyleSheet(f"color: {AMBER if color == ORANGE else color}")
        self._legend.addWidget(label)
        return label

    def line(self, pen: Any, *, smooth: bool = True) -> Any:
        """Add an empty line, to be given its data later."""
        self.view.addItem(item := pg.PlotCurveItem(pen=pen, connect="finite", antialias=smooth))
        return item

    def dots(self, color: str, symbol: str = CIRCLE, size: float = 6) -> Any:
        """Add an empty set of dots, to be given its data later."""
        self.view.addItem(
            item := pg.ScatterPlotItem(pen=None, brush=color, symbol=symbol, size=size)
        )
        return item

    def fit_y_axis(self, *values: Array, at_least: tuple[float, float]) -> None:
        """Set the vertical axis to hold these values, and the range `at_least`."""
        every = np.concatenate([*values, at_least])
        low, high = np.nanmin(every), np.nanmax(every)
        # With room at the top for the blocks' names.
        self.view.setYRange(low, high + 0.15 * (high - low), padding=0.06)


class Workspace(Plot):
    """The hand and the cursor from above, with the targets and the last movements.

    `extent` is the area that the task uses: left, bottom, right and top, in metres from the start.
    """

    def __init__(self, extent: tuple[float, float, float, float]) -> None:
        super().__init__("Hand and cursor", "x, to the right (cm)", "y, forward (cm)")
        self.add_to_legend("● hand", BLUE)
        self.add_to_legend("◆ cursor", ORANGE)
        self.add_to_legend("◇ hidden", ORANGE)
        self.view.setAspectLocked(True)
        self._extent = [CM_PER_M * edge for edge in extent]
        self._show_extent()
        self._outlines = self.line(_pen(MUTED))
        fades = np.linspace(0.9, 0.25, KEPT_PATHS)
        # Each movement has two lines: the hand's and the cursor's.
        self._past_lines = [
            (self.line(_pen(BLUE, 1, fade)), self.line(_pen(ORANGE, 1, fade))) for fade in fades
        ]
        self._current_lines = self.line(_pen(BLUE, 2)), self.line(_pen(ORANGE, 2))
        self._cursor, self._hand = self.dots(ORANGE, DIAMOND, 19), self.dots(BLUE, size=8)
        self._force = self.line(_pen(GREEN, 3))
        self.force_entry = self.add_to_legend("— force", GREEN)
        self.force_entry.hide()
        # Whether the trial was tracking, and how many movements had ended, when the past ones were
        # last drawn. They are drawn again only when this changes.
        self._past_drawn_for: tuple[bool, int] | None = None

    def _show_extent(self) -> None:
        left, bottom, right, top = self._extent
        self.view.setRange(xRange=(left, right), yRange=(bottom, top), padding=0.08)

    def _widen(self, path: Ticks) -> None:
        """Widen the view to hold a path, since a rotation takes the hand where no target is."""
        x, y = _positions_cm(path, "hand")
        x, y = x[np.isfinite(x + y)], y[np.isfinite(x + y)]
        left, bottom, right, top = self._extent
        if len(x) and np.hypot(x, y).max() < OUTLIER_CM:
            self._extent = [min(left, *x), min(bottom, *y), max(right, *x), max(top, *y)]
            self._show_extent()

    def draw(self, feed: Feed, tracking: bool) -> None:
        """Draw the newest positions. A tracking trial shows only its last second."""
        path, newest = feed.movement(), feed.ticks[-1:]
        shown_path = path[path["t_s"] > feed.t - TRAIL_S] if tracking else path
        self._draw_path(self._current_lines, shown_path)
        if (latest := (tracking, feed.movements)) != self._past_drawn_for:
            self._past_drawn_for = latest
            past_paths = [] if tracking else list(reversed(feed.paths))
            for age, lines in enumerate(self._past_lines):
                self._draw_path(lines, past_paths[age] if age < len(past_paths) else path[:0])
            if feed.paths:
                self._widen(feed.paths[-1])
        _scatter(self._hand, *_positions_cm(newest, "hand"))
        is_visible = any(newest[f"{name}_visible"].any() for name in _names_of(newest, "cursor"))
        _scatter(
            self._cursor,
            *_positions_cm(newest, "cursor"),
            pen=_pen(ORANGE),
            brush=ORANGE if is_visible else None,
        )
        self._draw_force(newest)
        self._draw_outlines(feed, newest)

    def _draw_outlines(self, feed: Feed, newest: Ticks) -> None:
        """Draw the outlines of the scene's start, targets and regions. A point is x + iy."""
        outlines = [np.empty(0, complex)]
        for item in feed.scene.items:
            if item.role in _SHOWN_ROLES and len(newest):
                # In a tracking trial, the target may follow the input.
                input_place = newest["input_x_m"][0] + 1j * newest["input_y_m"][0]
                centre = input_place if item.follows == "input" else item.x + 1j * item.y
                outlines.append(centre + outline(item))
        points_cm = CM_PER_M * np.concatenate(outlines)
        self._outlines.setData(points_cm.real, points_cm.imag)

    def _draw_force(self, newest: Ticks) -> None:
        """Draw the force on the hand as a line from it, if the rig has motors."""
        if not len(newest) or "force_x_n" not in (newest.dtype.names or ()):
            return
        hand = CM_PER_M * (newest["hand_x_m"][0] + 1j * newest["hand_y_m"][0])
        force = newest["force_x_n"][0] + 1j * newest["force_y_n"][0]
        ends = np.array([hand, hand + CM_PER_N * force])
        self._force.setData(ends.real, ends.imag)
        self.force_entry.show()

    @staticmethod
    def _draw_path(lines: tuple[Any, Any], path: Ticks) -> None:
        """Give the hand's line and the cursor's line the positions of these ticks."""
        path = _thinned(path)
        for line, name in zip(lines, ("hand", "cursor"), strict=True):
            line.setData(*_positions_cm(path, name))


class ByTrialPlot(Plot):
    """A plot over the whole session: the trials that have counted, then those that are planned."""

    def __init__(self, title: str, y_label: str) -> None:
        super().__init__(title, "Trial (number)", y_label)
        self._block_edges: list[Any] = []
        # What was last drawn: each block's name and number of trials, and the room in letters.
        self._laid_out: tuple[list[tuple[str | None, int]], int] = ([], 0)

    def mark_blocks(self, rows: Sequence[Row], *, named: bool) -> None:
        """Fit the x axis to these rows, and mark where blocks begin, with names if `named`."""
        spans = [(name, len(list(same))) for name, same in groupby(row["block"] for row in rows)]
        letters = max(self.view.width() - AXIS_MARGIN_PX, 200) // LETTER_PX
        if (spans, letters) == self._laid_out:
            return
        self._laid_out = spans, letters
        self.view.setXRange(0.5, len(rows) + 0.5, padding=0.01)
        while self._block_edges:
            self.view.removeItem(self._block_edges.pop())
        if len(spans) > MAX_BLOCKS:
            return
        left_edge = 0.5
        for name, count in spans:
            self._block_edges.append(edge := pg.InfiniteLine(left_edge, pen=_pen(LINE, 1)))
            room = int(letters * count / len(rows))  # for this block's name, in letters
            if named and name and room >= min(len(name), 4):
                label = pg.InfLineLabel(edge, position=1, anchors=[(0, 0)] * 2, color=MUTED)
                shortened = name if len(name) <= room else f"{name[: room - 1]}…"
                label.setFormat(shortened.replace("{", "{{").replace("}", "}}"))
            edge.setZValue(-1)  # behind the data
            self.view.addItem(edge)
            left_edge += count


class ReachCurve(ByTrialPlot):
    """The hand's angle on each counted reach.

    The rotation and the clamp are drawn with their signs reversed, so that a hand that adapts moves
    towards their line. With two hands, each hand also has dots of its own.
    """

    def __init__(self) -> None:
        super().__init__("Learning curve", "Hand angle (°)")
        self.add_to_legend("● hand", BLUE)
        self._schedule_entries = (
            self.add_to_legend("— minus rotation", INK),
            self.add_to_legend("- - minus clamp", MUTED),
        )
        self._zone_entry = self.add_to_legend("— reward zone", GREEN)
        # Level and upright lines need no smoothing, which is slow for a long schedule.
        self._zone = [self.line(_pen(GREEN, 1), smooth=False) for _ in ("low", "high")]
        pens = _pen(INK, 2), _pen(MUTED, 2, dashed=True)
        self._schedule = [self.line(pen, smooth=False) for pen in pens]
        self.hand = self.dots(BLUE)
        self._sides = {
            "left": (self.dots(ORANGE, TRIANGLE_LEFT, 8), self.add_to_legend("◀ left", ORANGE)),
            "right": (self.dots(BLUE, TRIANGLE_RIGHT, 8), self.add_to_legend("▶ right", BLUE)),
        }

    def draw(self, done: Sequence[Row], ahead: Sequence[Row]) -> None:
        """Draw the counted trials, and the schedule of the whole session."""
        rows = [*done, *ahead]
        self.mark_blocks(rows, named=True)
        edges = step_edges(len(rows))
        clamp = wrapped(_column(rows, "clamp_deg", -1))
        rotation = np.where(np.isnan(clamp), wrapped(_column(rows, "rotation_deg", -1)), np.nan)
        # The two edges of the reward zone, as the angles that the hand needs under the rotation.
        zone = [_column(rows, f"reward_{end}_deg") + rotation for end in ("low", "high")]
        for line, entry, values in zip(
            (*self._schedule, *self._zone),
            (*self._schedule_entries, self._zone_entry, self._zone_entry),
            (rotation, clamp, *zone),
            strict=True,
        ):
            line.setData(edges, np.repeat(values, 2))
            entry.setVisible(bool(np.isfinite(values).any()))
        angles = _column(done, HAND_ANGLE)
        _scatter(self.hand, _column(done, "trial"), angles)
        each_side = [_column(done, f"{side}_{HAND_ANGLE}") for side in self._sides]
        for (dots, entry), side_values in zip(self._sides.values(), each_side, strict=True):
            _scatter(dots, _column(done, "trial"), side_values)
            entry.setVisible(bool(np.isfinite(side_values).any()))
        zone_in_view = np.clip(zone, -WIDEST_ZONE_DEG, WIDEST_ZONE_DEG)
        self.fit_y_axis(angles, *each_side, rotation, clamp, *zone_in_view, at_least=(-10, 10))


class ForceCurve(ByTrialPlot):
    """Learning in a force field: each reach's lateral error, and compensation in channel trials.

    Compensation is the force against the channel's wall, as a share of the force that would cancel
    the field. A cross, 'force cut', marks a trial on which the guard limited the force.
    """

    def __init__(self) -> None:
        super().__init__("Learning curve", "mm, or %")
        self.add_to_legend("● lateral error (mm)", BLUE)
        self.add_to_legend("■ compensation (%)", GREEN)
        self._field_entry = self.add_to_legend("— field", INK)
        self._limited_entry = self.add_to_legend("✕ force cut", ORANGE)
        self._field = self.line(_pen(INK, 1), smooth=False)
        self.errors, self.compensation = self.dots(BLUE), self.dots(GREEN, SQUARE, 7)
        self._sides = {
            "left": self.dots(BLUE, TRIANGLE_LEFT, 8),
            "right": self.dots(BLUE, TRIANGLE_RIGHT, 8),
        }
        self._limited = self.dots(ORANGE, CROSS, 12)

    def draw(self, done: Sequence[Row], ahead: Sequence[Row]) -> None:
        """Draw the counted trials, and the curl field as a percentage of that hand's first."""
        rows = [*done, *ahead]
        self.mark_blocks(rows, named=True)
        curls = np.nan_to_num(_column(rows, "curl_ns_m"))
        hands = [hand_of(row) for row in rows]
        first_curls: dict[str | None, float] = {}
        for hand, curl in zip(hands, curls, strict=True):
            if curl:
                first_curls.setdefault(hand, curl)
        field_percent = 100 * curls / [first_curls.get(hand, np.nan) for hand in hands]
        # Only channel trials have this column. They are left out of the field's line.
        field_percent[np.isfinite(_column(rows, "expected_curl_ns_m"))] = np.nan
        self._field.setData(step_edges(len(rows)), np.repeat(field_percent, 2))
        self._field_entry.setVisible(bool(curls.any()))
        trials = _column(done, "trial")
        compensation_percent = _column(done, "force_compensation", 100)
        in_channel = np.isfinite(_column(done, "expected_curl_ns_m"))
        errors = np.where(in_channel, np.nan, _column(done, "lateral_error_m", 1000))
        each_side = [_column(done, f"{side}_lateral_error_m", 1000) for side in self._sides]
        for dots, side_values in zip(self._sides.values(), each_side, strict=True):
            _scatter(dots, trials, side_values)
        was_limited = _column(done, "force_limited") == 1
        _scatter(self.errors, trials, errors)
        _scatter(self.compensation, trials, compensation_percent)
        dot_heights = np.nan_to_num(np.where(in_channel, compensation_percent, errors))
        _scatter(self._limited, trials[was_limited], dot_heights[was_limited])
        self._limited_entry.setVisible(bool(was_limited.any()))
        self.fit_y_axis(errors, *each_side, compensation_percent, field_percent, at_least=(-10, 10))


class MeasureCurve(ByTrialPlot):
    """The learning curve of any task but reaching: its main measure on each counted trial."""

    def __init__(self) -> None:
        super().__init__("Learning curve", "")
        self.measures = self.dots(BLUE, size=8)

    def draw(self, done: Sequence[Row], ahead: Sequence[Row], column: str) -> None:
        """Draw one column of the counted trials, with room for those ahead."""
        self.mark_blocks([*done, *ahead], named=True)
        label, scale = ("RMS error (cm)", CM_PER_M) if column == "rms_error_m" else (column, 1)
        self.view.getAxis("left").setLabel(escape(label))
        values = _column(done, column, scale)
        _scatter(self.measures, _column(done, "trial"), values)
        self.fit_y_axis(values, at_least=(0, 0.5))


class TimesPlot(ByTrialPlot):
    """The reaction and movement time of each counted reach."""

    def __init__(self) -> None:
        super().__init__("Timing", "Time (ms)")
        self.add_to_legend("▲ reaction", GREEN)
        self.add_to_legend("■ movement", MUTED)
        self._dots = {
            "reaction": self.dots(GREEN, TRIANGLE_UP, 7),
            "movement": self.dots(MUTED, SQUARE, 5),
        }

    def draw(self, done: Sequence[Row], ahead: Sequence[Row]) -> None:
        """Draw the counted trials, with room for those ahead."""
        self.mark_blocks([*done, *ahead], named=False)
        times = [_column(done, f"{name}_time_s", 1000) for name in self._dots]
        for dots, values in zip(self._dots.values(), times, strict=True):
            _scatter(dots, _column(done, "trial"), values)
        self.fit_y_axis(*times, at_least=(0, 500))


class TrackingPlot(Plot):
    """The last seconds of tracking: the input, the hand and the cursor."""

    def __init__(self) -> None:
        super().__init__("Tracking", "Time from now (s)", "x (cm)")
        self._lines = {}
        for name, color in (("input", MUTED), ("hand", BLUE), ("cursor", ORANGE)):
            self.add_to_legend(f"{'- -' if name == 'input' else '—'} {name}", color)
            self._lines[name] = self.line(_pen(color, 1, dashed=name == "input"))
        self.view.setXRange(-TRACE_S, 0, padding=0.02)
        self._limit_cm = 0.0

    def draw(self, feed: Feed) -> None:
        """Draw the newest ticks."""
        ticks = _thinned(feed.ticks)
        # Outside a tracking trial there is no input, and nothing is drawn.
        scale = np.where(np.isnan(ticks["input_x_m"]), np.nan, CM_PER_M)
        limit_cm = max(self._limit_cm, 1.0)
        for name, line in self._lines.items():
            x = ticks[f"{name}_x_m"] * scale
            line.setData(ticks["t_s"] - feed.t, x)
            limit_cm = np.nanmax(np.abs(x), initial=limit_cm)
        if limit_cm > self._limit_cm:  # it only grows: an axis that keeps moving cannot be read
            self._limit_cm = float(np.ceil(limit_cm))
            self.view.setYRange(-self._limit_cm, self._limit_cm)
