"""Settings: how a task declares them, and the ones that every task has.

A `Setting` is something that a paradigm can give to a trial, such as `rotation`. It may have a
`Need`, without which it has no effect. `TaskSpec` is the base class in which a task declares its
settings, columns and faults, and `COMMON` holds the settings of every task. `Column` and `Fault`
can be imported from here too, since a task declares them beside its settings.

Of the kinds that are used here, a `Record` is a mapping with the given keys. `Off(kind, value)`
also allows the word `off`, which then stands for `value`, or else for None.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from rig.paradigm import kinds
from rig.paradigm.columns import COMMON_FAULTS, FAULTS
from rig.paradigm.columns import Column as Column
from rig.paradigm.columns import Fault as Fault
from rig.paradigm.kinds import ANGLE, COLOR, FLAG, NUMBER, POINT, SCREEN_TEXT, Choice, Off, Record
from rig.paradigm.messages import MESSAGES
from rig.paradigm.stimuli import PATTERN_FIELDS, PATTERNS, ShapeRecord

if TYPE_CHECKING:
    from rig.paradigm.values import Value


Settings = Mapping[str, Any]  # one trial's settings, worked out, by name
# A function that gives a column's cell on the last counted trial, or None before the first.
Earlier = Callable[[str], Any]


class Need(NamedTuple):
    """What a setting needs of a trial's other settings in order to have an effect.

    `what` completes the sentence "It needs ...". `holds` is given the trial's settings, in which
    'task' is the task's class. A paradigm is refused if no trial meets the need.
    """

    what: str
    holds: Callable[[Settings], object]


def switched_on(name: str) -> Need:
    """The need for another setting to be given, and not to be off."""
    return Need(f"'{name}'", lambda trial: trial[name] not in (None, 0))


def one_of(name: str, *choices: str) -> Need:
    """The need for another setting to have one of these values."""
    what = " or ".join(f"'{name}: {choice}'" for choice in choices)
    return Need(what, lambda trial: trial[name] in choices)


def all_of(*needs: Need) -> Need:
    """The need for all of these."""
    what = ", and ".join(need.what for need in needs)
    return Need(what, lambda trial: all(need.holds(trial) for need in needs))


UNPACED = Need("a trial without 'period'", lambda trial: trial["period"] is None)
SCORED = Need(
    "'score'", lambda trial: trial["score"] is not None or trial["missed_score"] is not None
)
REWARD_OFFERED = Need(
    "'reward_zone' or 'reward'",
    lambda trial: trial["reward"] is not None or trial["task"].offers_reward(trial),
)
FEEDBACK_SHOWN = Need("a 'feedback_time' above 0 s", lambda trial: trial["feedback_time"])
_REPEATED = Need("a fault under 'repeat_on'", lambda trial: trial["repeat_on"])


@dataclass(frozen=True)
class Setting:
    """A setting that a paradigm can give to a trial. `computed` says when it is worked out:

    trial    once, before the trial
    attempt  again for each attempt, as a random wait is
    end      when the movement ends, so that it can read this trial's columns
    tick     on every tick, so that it can read the time `t`

    `logged` says when the table of trials gets columns for it: always, if the paradigm's file
    gives it any value ('if written'), if its value differs between trials, or never.
    """

    name: str
    kind: kinds.Kind
    default: Any
    doc: str
    computed: Literal["trial", "attempt", "end", "tick"] = "trial"
    logged: Literal["always", "if written", "if it varies", "never"] = "if it varies"
    stem: str = ""  # how the names of its columns begin, if not with its own name
    falls_back: str = ""  # the setting that an expression reads while this one is not given
    needs: Need | None = None
    names_moments: bool = False  # whether it names faults or moments, which must be able to occur

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """The columns that log it: none, one, or one for each half of a pair, such as x and y."""
        if self.logged == "never" or self.computed in ("end", "tick"):
            return ()
        kind = kinds.without_off(self.kind)  # the kind within any `Off`
        ends = kind.ends if isinstance(kind, kinds.Pair) else ("",)
        names = ["_".join(filter(None, (self.stem or self.name, end, kind.unit))) for end in ends]
        return tuple(Column(name, self.doc, kind.column_type) for name in names)


# A rectangle that must fit on the screen: left, bottom, right and top, in metres.
Extent = tuple[float, float, float, float]
Conflict = tuple[str, str, str]  # the setting to blame, the problem, and a hint


class TaskSpec:
    """What reading and checking a paradigm need to know of a task.

    `rig.engine.task.Task` builds on this, and adds what the task does. A task declares these:

      settings           its settings, besides the common ones
      columns            the columns that it fills in
      own_faults         its faults, besides the common ones
      anchors            the anchors that it moves, besides 'cursor' and 'input'
      logged_if_written  settings whose columns stay empty unless the paradigm gives them
      changeable         settings that an event may set in mid-trial, besides its base classes'
      moments            the moments that events may wait for, besides its base classes'
      remembers          the columns of the last trial that `derive` reads
      moment_needs       what it takes for a fault, or a moment that can have a sound, to
                         occur. One that is not listed always can.
    """

    settings: ClassVar[tuple[Setting, ...]] = ()
    columns: ClassVar[tuple[Column, ...]] = ()
    own_faults: ClassVar[tuple[Fault, ...]] = ()
    anchors: ClassVar[tuple[str, ...]] = ()
    logged_if_written: ClassVar[tuple[str, ...]] = ()
    changeable: ClassVar[tuple[str, ...]] = ("text", "background", "text_color", "scenery")
    moments: ClassVar[tuple[str, ...]] = ("target_on", "go", "feedback")
    remembers: ClassVar[tuple[str, ...]] = ()
    moment_needs: ClassVar[Mapping[str, Need]] = {"reward": REWARD_OFFERED, "miss": REWARD_OFFERED}

    # These follow from the declarations.
    all_faults: ClassVar[dict[str, Fault]]
    is_lab_code: ClassVar[bool]  # a lab's, and not built in
    _setting_names: ClassVar[frozenset[str]]

    def __init_subclass__(cls) -> None:
        """Complete a task's declarations. Python calls this when the task's class is defined."""
        super().__init_subclass__()
        cls.all_faults = {fault.name: fault for fault in (*COMMON_FAULTS, *cls.own_faults)}
        cls.is_lab_code = not cls.__module__.startswith("rig.")
        cls._setting_names = frozenset(setting.name for setting in (*cls.settings, *COMMON))
        cls._setting_names |= {"events", "ask"}
        columns = _complete_columns(cls.columns, cls.own_faults)
        if columns != cls.columns:  # else an empty tuple would hide those of a later base class
            cls.columns = columns
        for name in cls.anchors:
            if not str(name).isidentifier() or name in ("cursor", "input", "hand", "radius"):
                raise ValueError(f"'{name}' cannot be the name of a task's own anchor")

    @classmethod
    def takes(cls, name: str) -> bool:
        """Whether this task has a setting of this name."""
        return name in cls._setting_names

    @classmethod
    def all_moments(cls) -> list[str]:
        """The moments of an attempt that an event may wait for."""
        # `__mro__` holds the class and all its base classes.
        return [name for base in cls.__mro__ for name in vars(base).get("moments", ())]

    @classmethod
    def can_change(cls, name: str) -> bool:
        """Whether an event may set this setting in the middle of a trial."""
        named = any(name in vars(base).get("changeable", ()) for base in cls.__mro__)
        return named and cls.takes(name)

    @classmethod
    def derive(
        cls, settings: Settings, written: Collection[str], earlier: Earlier
    ) -> dict[str, Any]:
        """The settings of a trial that follow from its others, and that replace what it had.

        `written` names the settings that the paradigm gives to this trial.
        """
        return {}

    @classmethod
    def optional_columns(cls, values: "Iterable[Value]") -> list[Column]:
        """The columns that the task has only because the paradigm writes some of these values."""
        return []

    @classmethod
    def rehearse_optional(cls, settings: Settings, error: float) -> dict[str, Any]:
        """Make up the optional columns for `check`, as `rehearse` does the others."""
        return {}

    @classmethod
    def validate(cls, settings: Settings) -> Conflict | None:
        """Find settings that cannot go together, and say which to blame, why, and what to do."""
        return None

    @classmethod
    def offers_reward(cls, settings: Settings) -> bool:
        """Whether the task can reward this trial by a rule of its own, with no `reward` written."""
        return False

    @classmethod
    def reward_by_task_rule(cls, row: dict[str, Any]) -> int | None:
        """Apply that rule to a finished movement: 1, 0, or None if no reward was on offer."""
        return None

    @classmethod
    def expected_s(cls, settings: Settings) -> float:
        """How long an ordinary trial takes, before its intertrial."""
        return 3.0

    @classmethod
    def extent(cls, settings: Settings, ask: Callable[..., Any]) -> Extent:
        """What must fit on the screen. `ask` is as in `rehearse`."""
        return 0.0, 0.0, 0.0, 0.0

    @classmethod
    def rehearse(cls, settings: Settings, error: float, ask: Callable[..., Any]) -> dict[str, Any]:
        """Make up a trial's results for `check`.

        `error` is in degrees, from 0 for a perfect trial to about 50 either way. `ask(name, t=...)`
        computes a setting that is worked out on every tick.
        """
        return {column.name: "" if column.type == "text" else abs(error) for column in cls.columns}


def _complete_columns(declared: Iterable[Column], faults: Iterable[Fault]) -> tuple[Column, ...]:
    """A task's columns with one main measure among them, and those of its own faults.

    The main one is what a learning curve shows. It is the last that is marked `main`, or else the
    first that holds a number.
    """
    fault_columns = [fault.column for fault in faults]
    columns = [column for column in declared if column not in fault_columns]
    marked = [column for column in columns if column.main]
    numbers = [column for column in columns if column.type in ("float", "int")]
    main = marked[-1] if marked else next(iter(numbers), None)
    return (*(column._replace(main=column is main) for column in columns), *fault_columns)


SHAPES = ("circle", "ring", "arc", "rect", "box", "cross", "burst", "smile", "frown")
_SIZE = kinds.length(0, 2)
# The kind of one shape, text or picture. A pattern is a shape such as a grating.
SHAPE = ShapeRecord(
    {
        "shape": Choice((*SHAPES, *PATTERNS), "shape"),
        "text": SCREEN_TEXT,
        "picture": kinds.Picture(),
        "position": POINT,
        "direction": ANGLE,
        "distance": _SIZE,
        "radius": _SIZE,
        "width": _SIZE,
        "height": _SIZE,
        "line": _SIZE,
        "angle": ANGLE,
        "color": COLOR,
        "when": FLAG,
        "copies": kinds.Number(1, 72, whole=True),
        "spacing": ANGLE,
        "numbered_from": kinds.Number(-1000, 1000, whole=True),
        **PATTERN_FIELDS,
    }
)
SHAPE_LIST = Off(kinds.ListOf(SHAPE), ())
# What can be given a sound. The first fault, `interrupted`, is the rig's and has none.
SOUND_EVENTS = ("hold", "preview", "go", "movement_end", "reward", "miss", *FAULTS[1:])


def _kinds_that_name_faults(faults: Iterable[str]) -> dict[str, kinds.Kind]:
    """The kinds of the settings whose choices include these faults."""
    faults = tuple(faults)
    messages = Record(dict.fromkeys((*MESSAGES, *faults), Off(SCREEN_TEXT, "")))
    # The first fault is again `interrupted`.
    sounds = Record(dict.fromkeys((*SOUND_EVENTS, *faults[1:]), Off(kinds.Sound())))
    return {
        "messages": Off(messages, dict.fromkeys(faults, "")),
        "repeat_on": Off(kinds.ListOf(Choice(faults, "fault")), ()),
        "sounds": Off(sounds, {}),
    }


_KINDS_WITH_COMMON_FAULTS = _kinds_that_name_faults(FAULTS)

# The settings that say how the screen looks. A pause takes these too.
LOOKS = (
    Setting("background", COLOR, "#000000", "The screen's colour."),
    Setting("text_color", COLOR, "#e6e6e6", "The colour of all text."),
    Setting("text_height", kinds.length(0.001, 0.2), 0.007, "The height of all text."),
    Setting("font", Off(kinds.Font(), ""), "", "Off: a font that has the text's letters."),
    Setting(
        "messages",
        _KINDS_WITH_COMMON_FAULTS["messages"],
        {},
        "Your own words for built-in messages. `off` hides one, or all those of faults.",
        logged="never",
    ),
    Setting(
        "scenery",
        Off(kinds.ListOf(ShapeRecord({**SHAPE.fields, "during": kinds.ListOf(kinds.NAME)})), ()),
        (),
        "Shapes, texts and pictures behind all else. One with `during` keeps to those phases.",
        logged="never",
    ),
)
COMMON = (
    Setting("text", Off(SCREEN_TEXT), None, "A line that is shown during the trial."),
    Setting("text_position", POINT, (0.0, -0.022), "Where a trial's lines of text begin."),
    Setting(
        "intertrial",
        Off(kinds.duration(), 0.0),
        0.0,
        "The wait after the feedback.",
        computed="attempt",
        needs=UNPACED,
    ),
    Setting(
        "period",
        Off(kinds.duration(0.1)),
        None,
        "From this trial's onset to the next one's. The clock then paces the trial: it neither "
        "waits nor repeats.",
    ),
    Setting(
        "repeat_on",
        _KINDS_WITH_COMMON_FAULTS["repeat_on"],
        ("too_early", "timeout"),
        "The faults that repeat a trial.",
        needs=UNPACED,
        names_moments=True,
    ),
    Setting(
        "max_attempts",
        kinds.Number(1, 1000, whole=True),
        10,
        "The most attempts at one trial, interrupted ones aside.",
        needs=all_of(UNPACED, _REPEATED),
    ),
    Setting(
        "hold",
        Off(kinds.duration(), 0.0),
        0.5,
        "The wait, in the start circle for a reach, before the target appears.",
        computed="attempt",
    ),
    Setting("feedback_time", Off(kinds.duration(), 0.0), 0.5, "How long the feedback is shown."),
    Setting(
        "reward", Off(FLAG), None, "Whether to reward. Overrules the reward zone.", computed="end"
    ),
    Setting("score", Off(NUMBER), None, "The trial's points.", computed="end"),
    Setting(
        "missed_score",
        Off(NUMBER),
        None,
        "The points for a counted trial with no finished movement.",
        computed="end",
    ),
    Setting(
        "payment",
        Off(NUMBER),
        None,
        "What has been earned so far, this trial included.",
        computed="end",
    ),
    Setting(
        "show_score", FLAG, True, "Whether the participant sees the trial's points and any total."
    ),
    Setting("show_points", FLAG, True, "False: the total is shown, but not each trial's points."),
    Setting(
        "show_total",
        Off(Choice(("session", "block", "payment"))),
        "session",
        "The running total that is shown on trials that have a score.",
        needs=all_of(SCORED, switched_on("show_score")),
    ),
    Setting(
        "feedback_text",
        Off(SCREEN_TEXT),
        None,
        "Shown with the feedback.",
        computed="end",
        needs=FEEDBACK_SHOWN,
    ),
    Setting(
        "feedback_shapes",
        SHAPE_LIST,
        (),
        "Shapes that are shown with the feedback.",
        computed="end",
        needs=FEEDBACK_SHOWN,
    ),
    Setting(
        "sounds",
        _KINDS_WITH_COMMON_FAULTS["sounds"],
        {},
        "A sound for each of these events.",
        logged="never",
        names_moments=True,
    ),
    *LOOKS,
)


def fault_names(tasks: Iterable[type[TaskSpec]]) -> tuple[str, ...]:
    """The common faults, and those that these tasks declare."""
    declared = [fault.name for task in tasks for fault in task.own_faults]
    return tuple(dict.fromkeys((*FAULTS, *declared)))


def common_settings(tasks: Iterable[type[TaskSpec]]) -> list[Setting]:
    """COMMON, with these tasks' faults as choices of `repeat_on`, `messages` and `sounds`."""
    widened = _kinds_that_name_faults(fault_names(tasks))
    return [
        replace(setting, kind=widened[setting.name]) if setting.name in widened else setting
        for setting in COMMON
    ]
