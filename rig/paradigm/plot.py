"""Draw rehearsed sessions: their blocks, trial types, manipulations and pauses.

`draw` makes a figure with a panel for each session, and the trials along its x axis. Rotations,
clamps and the like are curves, and other manipulations shade their trials. A paradigm that
manipulates no angle gets lanes instead of curves: strips that each show one column that varies.

A row is one rehearsed trial. A row with `withhold_s` is a no-go trial, and one with
`expected_curl_ns_m` is a channel trial. `parse_math=False` keeps Matplotlib from taking a '$' in a
name for the start of a formula.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from textwrap import shorten
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from rig import palette
from rig.paradigm.hands import hand_of
from rig.paradigm.history import Row
from rig.paradigm.rehearsal import Rehearsal

TYPE_COLORS = (*palette.COLORS, palette.YELLOW, palette.BLACK)
# The columns that are drawn as curves, each with its label and colour.
CURVES = {
    "rotation_deg": ("rotation", palette.BLACK),
    "clamp_deg": ("clamp", palette.RED),
    "target_jump_deg": ("target jump", palette.PURPLE),
    "noise_deg": ("noise", palette.SKY),
    "curl_ns_m": ("curl field (Ns/m)", palette.BLUE),
}
HAND_COLORS = {
    "left hand": palette.PURPLE,
    "right hand": palette.YELLOW,
    "shared cursor": palette.GREEN,
    "two cursors": palette.SKY,
}
WIDTH_IN = 11  # of the figure, in inches
LETTERS_ACROSS = 165  # how many letters of blocks' names fit across it
MAX_TYPES_IN_LEGEND = 16
MAX_LANES = 5
MAX_WORDS_IN_LANE = 8  # a column with more different words than this gets no lane
LABEL_LETTERS = 40  # the longest label of a lane
# Manipulations that are no angle shade their trials: each one's colour, and whether a row has it.
SHADED: dict[str, tuple[str, Callable[[Row], bool]]] = {
    "shift": (palette.SKY, lambda row: bool(row.get("shift_x_m") or row.get("shift_y_m"))),
    "mirror": (palette.PURPLE, lambda row: row.get("mirror_deg") is not None),
    "gain": (palette.YELLOW, lambda row: row.get("gain") not in (None, 1)),
    "delay": (palette.RED, lambda row: bool(row.get("delay_s"))),
}


class Lane(NamedTuple):
    """A strip of a panel that shows one column. `heights` puts each value between 0 and 1."""

    name: str
    label: str
    heights: dict[Any, float]


def draw(
    title: str,
    sessions: Sequence[tuple[str, Rehearsal]],
    marked: Mapping[str, str] | None = None,
    named: Sequence[str] = (),
) -> Figure:
    """Draw a panel for each labelled session.

    `marked` has a label for each column whose filled cells are to be marked, such as an event's.
    `named` lists the paradigm's named values. If no angle is manipulated, the panels show lanes for
    the first few that vary among those, the target and the shift.
    """
    figure = Figure((WIDTH_IN, 0.9 + 2.3 * len(sessions)), layout="constrained")
    figure.suptitle(title, parse_math=False)
    types = dict.fromkeys(
        row["type"] for _, session in sessions for row in session.rows if row["type"]
    )
    colors = {name: TYPE_COLORS[i % len(TYPE_COLORS)] for i, name in enumerate(types)}
    has_curl = any(row.get("curl_ns_m") for _, session in sessions for row in session.rows)
    unit = "degrees, or Ns/m" if has_curl else "degrees"
    legend: dict[str, Any] = {}
    panels = figure.subplots(len(sessions), squeeze=False, sharey=True)[:, 0]
    for axes, (label, session) in zip(panels, sessions, strict=True):
        axes.set_title(label, loc="left", fontsize=10, pad=16, parse_math=False)
        axes.set(xlim=(0.5, max(len(session.rows), 1) + 0.5), ylabel=unit)
        axes.spines[["top", "right"]].set_visible(False)
        _draw_manipulations(axes, session.rows)
        _draw_shading(axes, session.rows, colors)
        _draw_blocks(axes, session.rows)
        _draw_pauses(axes, session)
        _draw_marks(axes, session.rows, marked or {})
        handles, names = axes.get_legend_handles_labels()
        legend |= zip(names, handles, strict=True)
    # `dataLim` is the box around all that a panel has drawn.
    low = min(0, *(axes.dataLim.y0 for axes in panels)) - 1
    high = max(0, *(axes.dataLim.y1 for axes in panels)) + 1
    panels[0].set_ylim(low - 0.25 * (high - low), high + 0.08 * (high - low))
    panels[-1].set_xlabel("trial")
    has_angles = (low, high) != (-1, 1)  # with nothing drawn, only the margins of 1 are left
    if has_angles:
        for axes in panels:
            axes.axhline(0, color="#cccccc", linewidth=0.6, zorder=1)
    else:
        every_row = [row for _, session in sessions for row in session.rows]
        lanes = _lanes(every_row, [*named, "target_deg", "shift_x_m", "shift_y_m"])
        for axes, (_, session) in zip(panels, sessions, strict=True):
            _draw_lanes(axes, session.rows, lanes)
    legend |= {
        f"type {name}": Patch(color=color)
        for name, color in list(colors.items())[:MAX_TYPES_IN_LEGEND]
    }
    if legend:
        box = figure.legend(
            legend.values(), legend, loc="outside lower center", ncols=6, frameon=False
        )
        for text in box.get_texts():
            text.set_parse_math(False)
    return figure


def _lanes(rows: Sequence[Row], names: Sequence[str]) -> list[Lane]:
    """A lane for each of the first few of these columns that vary."""
    lanes = []
    for name in names:
        values = list(dict.fromkeys(row[name] for row in rows if row.get(name) is not None))
        if len(values) < 2:
            continue
        if all(isinstance(value, int | float) for value in values):
            low, high = min(values), max(values)
            heights = {value: (value - low) / (high - low) for value in values}
            lanes.append(Lane(name, f"{name}: {low:.3g} to {high:.3g}", heights))
        elif len(values) <= MAX_WORDS_IN_LANE:
            heights = {value: index / (len(values) - 1) for index, value in enumerate(values)}
            lanes.append(Lane(name, f"{name}: {', '.join(map(str, values))}", heights))
    return lanes[:MAX_LANES]


def _draw_lanes(axes: Axes, rows: Sequence[Row], lanes: Sequence[Lane]) -> None:
    """Stack the lanes from 1 down to -1, with a dot for each trial."""
    room = 2 / max(len(lanes), 1)
    middles = [1 - (index + 0.5) * room for index in range(len(lanes))]
    for lane, middle in zip(lanes, middles, strict=True):
        heights = np.array([lane.heights.get(row.get(lane.name), np.nan) for row in rows])
        y = middle + 0.6 * room * (heights - 0.5)
        axes.plot(range(1, len(rows) + 1), y, ".", color=palette.BLACK, markersize=3)
        axes.axhspan(middle - 0.4 * room, middle + 0.4 * room, color="#000000", alpha=0.04, lw=0)
    labels = [shorten(lane.label, LABEL_LETTERS, placeholder=" ...") for lane in lanes]
    axes.set_yticks(middles, labels, fontsize=8, parse_math=False)
    axes.set_ylabel("")


def _draw_marks(axes: Axes, rows: Sequence[Row], marked: Mapping[str, str]) -> None:
    """Draw a line of strokes for each event or question, on the trials that have it.

    Each gets a colour of the palette, and those for which none is left are not drawn.
    """
    for index, (name, label) in enumerate(list(marked.items())[: len(palette.COLORS)]):
        trials = [number for number, row in enumerate(rows, 1) if row.get(name) is not None]
        if trials:
            heights = [0.12 + 0.05 * index] * len(trials)
            style: dict[str, Any] = {"color": palette.COLORS[-1 - index], "label": label}
            axes.plot(trials, heights, "|", transform=axes.get_xaxis_transform(), **style)


def _stretches(rows: Sequence[Row], key: Callable[[Row], Any]) -> Iterator[tuple[Any, float, int]]:
    """Yield each stretch of trials with one value: that value, its left edge and its length."""
    left = 0.5
    for value, members in groupby(rows, key):
        count = len(list(members))
        yield value, left, count
        left += count


def _draw_manipulations(axes: Axes, rows: Sequence[Row]) -> None:
    """Draw the reward zone, the no-go and channel trials, and a curve for each angle or field."""

    def column(name: str) -> Any:
        """Return each cell twice, for its trial's left and right edge, so that curves are steps."""
        return np.repeat(np.array([row.get(name) for row in rows], float), 2)

    x = np.repeat(np.arange(len(rows) + 1) + 0.5, 2)[1:-1]
    low, high = column("reward_low_deg"), column("reward_high_deg")
    if np.isfinite(low).any():
        axes.fill_between(x, low, high, color=palette.GREEN, alpha=0.3, lw=0, label="reward zone")
    no_go = [number for number, row in enumerate(rows, 1) if row.get("withhold_s")]
    if no_go:
        axes.plot(no_go, [0] * len(no_go), "x", color=palette.RED, label="no-go", zorder=3)
    channels = [i + 1 for i, row in enumerate(rows) if row.get("expected_curl_ns_m") is not None]
    if channels:
        axes.plot(channels, [0] * len(channels), "|", color=palette.RED, label="channel", zorder=3)
    for name, (label, color) in CURVES.items():
        y = column(name)
        if np.nan_to_num(y).any() or (name == "clamp_deg" and np.isfinite(y).any()):
            width = {"clamp_deg": 3, "rotation_deg": 1.2, "curl_ns_m": 1.2}.get(name, 0.6)
            axes.plot(x, y, color=color, linewidth=width, label=label, solid_capstyle="butt")
        for side, dashes in (("left", "--"), ("right", ":")):
            side_y = column(f"{side}_{name}")
            side_y[side_y == y] = np.nan  # it is drawn already
            if np.nan_to_num(side_y).any():
                axes.plot(x, side_y, dashes, color=color, linewidth=1, label=f"{side} {label}")


def _hands_used(row: Row) -> str:
    """Return the key of HAND_COLORS for a trial, or '' if its paradigm is for one hand."""
    if (hand := hand_of(row)) == "both":
        return "shared cursor" if row["cursors"] == "shared" else "two cursors"
    return f"{hand} hand" if hand else ""


def _draw_shading(axes: Axes, rows: Sequence[Row], colors: dict[str, str]) -> None:
    """Shade the trials that have no cursor or are in SHADED, and add strips of hands and types."""
    trials_by_height = axes.get_xaxis_transform()  # x is in trials, and y from 0 to 1 of the panel

    def bars(key: Callable[[Row], Any], wanted: Any, height: float, **style: Any) -> None:
        """Shade the trials whose `key` is `wanted`, up to this share of the panel's height."""
        spans = [(left, count) for value, left, count in _stretches(rows, key) if value == wanted]
        if spans:
            axes.broken_barh(spans, (0, height), transform=trials_by_height, linewidth=0, **style)

    bars(lambda row: row["feedback"], "none", 1, color="#ececec", zorder=0, label="no cursor")
    for label, (color, applies) in SHADED.items():
        bars(applies, True, 1, color=color, alpha=0.25, zorder=0, label=label)
    for hand, color in HAND_COLORS.items():
        stretches = _stretches(rows, _hands_used)
        spans = [(left, count) for used, left, count in stretches if used == hand]
        if spans:
            style: dict[str, Any] = {"color": color, "label": hand, "linewidth": 0}
            axes.broken_barh(spans, (0.09, 0.04), transform=trials_by_height, **style)
    for name, color in colors.items():
        bars(lambda row: row["type"], name, 0.08, color=color)


def _draw_blocks(axes: Axes, rows: Sequence[Row]) -> None:
    """Draw a line between blocks, and above each block as much of its name as fits."""
    trials_by_height = axes.get_xaxis_transform()
    blocks = list(_stretches(rows, lambda row: row["block_path"]))
    edges = [left for _, left, _ in blocks[1:]]
    axes.vlines(edges, 0, 1, transform=trials_by_height, color="#bbbbbb", linewidth=0.6)
    for path, left, count in blocks:
        room = LETTERS_ACROSS * count / len(rows)
        names = (path, path.rpartition("/")[2]) if path else ()  # the path, or the innermost block
        if name := next((name for name in names if len(name) <= room), ""):
            style: dict[str, Any] = {"ha": "center", "fontsize": 8, "parse_math": False}
            axes.text(left + count / 2, 1.04, name, transform=trials_by_height, **style)


def _draw_pauses(axes: Axes, session: Rehearsal) -> None:
    """Draw a triangle between the two trials that each pause parts."""
    trials_by_height = axes.get_xaxis_transform()
    starts = [row["start_s"] for row in session.rows]
    # The session's starts that are not those of trials are those of its pauses.
    pauses = [bisect_right(starts, t) + 0.5 for t in Counter(session.starts) - Counter(starts)]
    if pauses:
        top = [0.97] * len(pauses)
        axes.plot(
            pauses,
            top,
            "v",
            color="#555555",
            transform=trials_by_height,
            clip_on=False,
            label="pause",
        )
