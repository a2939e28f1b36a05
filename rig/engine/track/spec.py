"""What the paradigm format knows of tracking: its settings, its columns and its limits.

`check` uses `TrackSpec` to examine a tracking trial without running it. `rig.engine.track.trial`
runs one. In pursuit the input moves the target, and in compensatory tracking it pushes the cursor.
A setting whose kind is `Off(kind, value)` may also be `off`, which stands for that value or None.

Some methods are handed a function `ask`. `ask("input_x", t=2.0)` works out that setting's value 2 s
into the trial.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar

from rig.engine import looks
from rig.engine.parts.cursor import MANIPULATIONS
from rig.engine.parts.marks import FEEDBACK, MARKS, OFFSET_COLUMNS, rehearsed_offsets
from rig.engine.track import sines
from rig.engine.track.acceleration import CUTOFF_HZ
from rig.paradigm.kinds import Choice, Off, duration, length
from rig.paradigm.settings import Column, Conflict, Extent, Need, Setting, Settings, TaskSpec
from rig.paradigm.values import Value

_INPUT = length(-2, 2)  # what an input may be, in metres
# To find how far a pursued target goes, its position is worked out at this many times. They are
# scattered by the golden ratio, since evenly spaced times could all fall on a sine's zeros.
_TIMES_TRIED = 64
_GOLDEN_RATIO = 0.618034
_LEAST_ROOM_M = 0.05  # the screen must show this much around the middle
# A `Need` is a condition without which a setting has no effect. This one is never met in tracking.
_A_REACH = Need("'task: reach'", lambda trial: False)
# The moments of a trial at which only a reach can play a sound.
_MOMENTS_OF_A_REACH = (
    *("hold", "preview", "movement_end"),
    *("too_early", "too_late", "too_fast", "too_slow", "no_movement"),
)


SINE_SETTINGS = (
    *(
        Setting(
            f"sines_{axis}",
            sines.KINDS[axis],
            (),
            f"Sines that are added to the input's {axis}, each with a `frequency`, `amplitude` and "
            "`phase`. Each gives columns of the hand's gain and phase.",
        )
        for axis in sines.AXES
    ),
    Setting(
        "warm_up",
        Off(duration(0, 3600), 0.0),
        0.0,
        "The sines grow from nothing over this time, which gains and phases leave out.",
        needs=Need("'sines_x' or 'sines_y'", lambda trial: trial["sines_x"] or trial["sines_y"]),
    ),
)


class TrackSpec(TaskSpec):
    """What `check` can tell of a tracking trial without running it."""

    settings = (
        Setting("duration", duration(0.1, 3600), 10.0, "How long the tracking lasts."),
        Setting(
            "tracking",
            Choice(("compensatory", "pursuit")),
            "compensatory",
            "The input pushes the cursor off a fixed target, or it moves the target.",
        ),
        Setting(
            "input_x",
            Off(_INPUT, 0.0),
            0.0,
            "The input's x: an expression of `t`, the seconds since the go cue.",
            "tick",  # it is worked out anew on every tick
        ),
        Setting(
            "input_y",
            Off(_INPUT),
            None,
            "The input's y. Off, with no `sines_y`: the cursor keeps to the x axis, and the "
            "hand's y is ignored.",
            "tick",
        ),
        *SINE_SETTINGS,
        Setting(
            "control",
            Choice(("position", "rate")),
            "position",
            "The hand's position sets the cursor's position, or its velocity.",
        ),
        FEEDBACK,
        *MANIPULATIONS,
        *MARKS,
    )
    columns = (
        Column(
            "rms_error_m",
            "The root mean square of the cursor's distance from the target.",
            main=True,
        ),
        Column("mean_error_m", "The mean of that distance."),
        Column("time_on_target_s", "How long the cursor's centre was within the target."),
        Column(
            "mean_acceleration_m_s2",
            f"The mean size of the hand's acceleration, filtered at {CUTOFF_HZ:g} Hz.",
        ),
        *OFFSET_COLUMNS,  # the cursor's noise, and where `recentre` put the start
    )
    # The settings that an event may change within a trial.
    changeable: ClassVar[tuple[str, ...]] = (
        *("mirror", "rotation", "gain", "shift", "feedback"),
        *("cursor_shape", "cursor_radius", "cursor_color"),
        *("target_shape", "target_radius", "target_color"),
    )
    moments: ClassVar[tuple[str, ...]] = ("hold", "movement_end")  # that an event can wait for
    logged_if_written = ("feedback",)  # its column stays empty unless the paradigm sets it
    # What it takes for each fault, or moment with a sound, to be able to occur.
    moment_needs: ClassVar[Mapping[str, Need]] = {
        **TaskSpec.moment_needs,
        **dict.fromkeys(_MOMENTS_OF_A_REACH, _A_REACH),
    }

    @classmethod
    def optional_columns(cls, values: Iterable[Value]) -> list[Column]:
        """The gain and phase at each sine, in a paradigm that has any."""
        return sines.columns(values)

    @classmethod
    def validate(cls, settings: Settings) -> Conflict | None:
        """Find `feedback: path`, or sines whose gains and phases could not be measured.

        Returns the setting to blame, the problem and a hint, or None if all is well.
        """
        if settings["feedback"] == "path":
            return "feedback", "Only a reach can show its path.", "Use online, endpoint or none."
        return sines.conflict(settings)

    @classmethod
    def expected_s(cls, settings: Settings) -> float:
        """Add up the hold, the tracking and the feedback."""
        return float(settings["hold"] + settings["duration"] + settings["feedback_time"])

    @classmethod
    def extent(cls, settings: Settings, ask: Callable[..., Any]) -> Extent:
        """The box that the screen must show: its left, bottom, right and top, in metres.

        It holds the middle of the screen, the lines of text, and the path of a pursued target.
        """
        xs, ys = [-_LEAST_ROOM_M, _LEAST_ROOM_M], [looks.text_bottom(settings), _LEAST_ROOM_M]
        if settings["tracking"] == "pursuit":
            radius = settings["target_radius"]
            # With some phases, all of the sines peak at once.
            swing_x, swing_y = (
                sum(sine["amplitude"] for sine in settings[f"sines_{axis}"]) for axis in sines.AXES
            )
            for step in range(_TIMES_TRIED):
                t = settings["duration"] * (step * _GOLDEN_RATIO % 1)
                x, y = ask("input_x", t=t), ask("input_y", t=t) or 0.0
                xs += x - radius - swing_x, x + radius + swing_x
                ys += y - radius - swing_y, y + radius + swing_y
        return min(xs), min(ys), max(xs), max(ys)

    @classmethod
    def rehearse(cls, settings: Settings, error: float, ask: Callable[..., Any]) -> dict[str, Any]:
        """Make up a trial's results for `check`, with errors of `error` millimetres.

        The input is worked out at 21 times first, so that a mistake in its expression shows.
        """
        for step in range(21):
            for name in ("input_x", "input_y"):
                ask(name, t=settings["duration"] * step / 20)
        measured = [column.name for column in cls.columns if column not in OFFSET_COLUMNS]
        row = dict.fromkeys(measured, abs(error) / 1000) | rehearsed_offsets(settings)
        has_y = settings["sines_y"] or ask("input_y", t=0.0) is not None
        response = sines.FrequencyResponse(settings).cells(sines.AXES if has_y else "x")
        # With no hand to fit, the gains are 0 and the phases None. Any likely number will do.
        return row | {name: cell or 0.5 for name, cell in response.items()}
