"""Draw one trial's course in time: its phases, cursor, events, sounds, markers and answers.

The upper panel has a line for each of these, and the lower one the hand's distance from the start.
It lets the author of a paradigm see that things happen when they should.
"""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rig import palette
from rig.errors import InputError
from rig.fonts import fonts_for
from rig.store.load import Sessions

LETTERS_ACROSS = 130  # how many letters fit side by side across the whole timeline
_LINE_INCHES = 0.36  # the height of one line of the upper panel


class TimelineEntry(NamedTuple):
    """Something on one line of the timeline. It lasts no time if it ends as it begins."""

    line: str  # the line's label, such as 'cursor'
    from_s: float
    to_s: float
    color: str
    text: str = ""


def draw_timeline(data: Sessions, trial: int, title: str) -> Figure:
    """Draw the counted attempt at this trial of one session.

    Times count from its go cue or, if it had none, from its start.
    """
    rows = data.trials[(data.trials["trial"] == trial) & (data.trials["counted"] == 1)]
    if rows.empty:
        last = int(data.trials["trial"].max())
        raise InputError(f"The session has no trial {trial}.", f"Choose one from 1 to {last}.")
    row = rows.iloc[-1]
    has_go = pd.notna(row["go_s"])
    zero_s = row["go_s"] if has_go else row["start_s"]

    def of_attempt(table: str) -> pd.DataFrame:
        """The attempt's rows of the table 'events' or 'samples', with times from `zero_s`."""
        part = data.read(table, trials=trial)
        part = part[(part["attempt"] == row["attempt"]) & (part["t_s"] <= row["end_s"])]
        from_zero: pd.DataFrame = part.assign(t_s=part["t_s"] - zero_s)
        return from_zero

    events, samples = of_attempt("events"), of_attempt("samples")
    end_s = row["end_s"] - zero_s
    entries = [*_phases(events, end_s), *_cursor(samples), *_events(events, end_s)]
    lines = list(dict.fromkeys(entry.line for entry in entries))
    figure = Figure((11, 2.8 + _LINE_INCHES * len(lines)), layout="constrained")
    figure.suptitle(title, parse_math=False, fontfamily=fonts_for(title))
    top, bottom = figure.subplots(
        2, sharex=True, height_ratios=(_LINE_INCHES * len(lines) + 0.2, 1.8)
    )
    _draw_entries(top, entries, lines, end_s - (row["start_s"] - zero_s))
    start = [row.get(f"start_{axis}_m", 0.0) for axis in "xy"]
    distance_m = np.hypot(samples["hand_x_m"] - start[0], samples["hand_y_m"] - start[1])
    bottom.plot(samples["t_s"], 100 * distance_m, color=palette.INK)
    bottom.set_ylabel("hand, from the start (cm)")
    bottom.set_xlabel("seconds from the " + ("go cue" if has_go else "attempt's start"))
    for axes in (top, bottom):
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="x", color=palette.GRID, linewidth=0.6)
        axes.set_axisbelow(True)
    return figure


def _phases(events: pd.DataFrame, end_s: float) -> Iterator[TimelineEntry]:
    """Give an entry for each phase but `intertrial` that took any time, in alternating colours."""
    phases = events[(events["name"] == "phase") & (events["value"] != "intertrial")]
    spans = zip(phases["value"], phases["t_s"], [*phases["t_s"][1:], end_s], strict=True)
    lasting = [(name, from_s, to_s) for name, from_s, to_s in spans if to_s > from_s]
    for index, (name, from_s, to_s) in enumerate(lasting):
        color = palette.PAPER if index % 2 else palette.GRID
        yield TimelineEntry("phase", from_s, to_s, color, name)


def _cursor(samples: pd.DataFrame) -> Iterator[TimelineEntry]:
    """Give an entry for each stretch of time in which the cursor was shown."""
    times = samples["t_s"].to_numpy()
    seen = np.concatenate([[0], samples["cursor_visible"].to_numpy(int), [0]])
    # With a 0 at each end, the changes come in pairs: the cursor appears, and it disappears.
    for first, end in np.flatnonzero(np.diff(seen)).reshape(-1, 2):
        yield TimelineEntry("cursor", times[first], times[min(end, len(times) - 1)], palette.SKY)


def _events(events: pd.DataFrame, end_s: float) -> Iterator[TimelineEntry]:
    """Give an entry for each of the trial's events, sounds, markers and answers."""
    endings = events[events["name"] == "trial_event_over"]
    ended_s = dict(zip(endings["value"], endings["t_s"], strict=True))  # by the event's label
    for name, value, t_s in zip(events["name"], events["value"], events["t_s"], strict=True):
        if name == "trial_event":
            to_s = min(ended_s.get(value, t_s), end_s)
            yield TimelineEntry(f"event {value}", t_s, to_s, palette.ORANGE)
        elif name == "sound_onset":
            yield TimelineEntry("sound", t_s, t_s, palette.PURPLE, json.loads(value)["sound"])
        elif name == "send_marker":
            codes = json.loads(value)["codes"].items()
            text = ", ".join(f"{output} {code}".strip() for output, code in codes)
            yield TimelineEntry("marker", t_s, t_s, palette.RED, text)
        elif name == "answer":
            answer = json.loads(value)
            line = f"question {answer['name']}"
            yield TimelineEntry(
                line, t_s - answer["time_s"], t_s, palette.GREEN, str(answer["answer"])
            )


def _draw_entries(
    axes: Axes, entries: list[TimelineEntry], lines: list[str], span_s: float
) -> None:
    """Draw each entry on its line: as a bar if it lasts, and else as a short upright stroke.

    `span_s` is the length of the whole timeline.
    """
    for line, from_s, to_s, color, text in entries:
        y = lines.index(line)
        style: dict[str, Any] = {"va": "center", "fontsize": 8, "parse_math": False}
        style["fontfamily"] = fonts_for(text)
        if to_s > from_s:
            axes.barh(y, to_s - from_s, 0.7, from_s, color=color)
            if len(text) < LETTERS_ACROSS * (to_s - from_s) / span_s:
                axes.text((from_s + to_s) / 2, y, text, ha="center", **style)
        else:
            axes.vlines(from_s, y - 0.35, y + 0.35, color=color, linewidth=2)
            axes.text(from_s + span_s / 200, y, text, **style)
    axes.set_yticks(range(len(lines)), lines, fontfamily=fonts_for("".join(lines)))
    axes.set_ylim(len(lines) - 0.5, -0.5)
