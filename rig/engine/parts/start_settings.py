"""The settings and columns of the phases that lead up to a movement, which are in `start.py`.

A `Setting` has a name, the kind of value that it takes, a default (in metres and seconds), and its
help for users. Among the kinds, `Off(kind, value)` also allows the word `off`, which stands for
that value or else for None. `OrWord(kind, words, value)` allows those words as well, and a `Pair`
is a low and a high end. `logged="if written"` gives a setting columns in the table of trials only
if the paradigm uses it.

A `Need` says what other settings must be, for this one to have any effect. It holds the words for
an error message, and a function that tests a trial's settings.

In the help, the "true cursor" is one that is drawn where the hand is, with no manipulation.
"""

from rig.engine.forces.spec import RETURN_GUIDES
from rig.engine.hands import XY
from rig.engine.parts import marks
from rig.paradigm.kinds import (
    COLOR,
    FLAG,
    POINT,
    Choice,
    ListOf,
    Off,
    OrWord,
    Pair,
    duration,
    length,
)
from rig.paradigm.settings import SHAPES, Column, Need, Setting, Settings, switched_on

_GOES_ON_WHEN_LATE = Need(
    "'reaction_time', and no too_late under 'abort_on'",
    lambda trial: trial["reaction_time"] and "too_late" not in trial["abort_on"],
)
_CURSOR_HIDDEN_ON_RETURN = Need(
    "a 'return_guide' other than cursor", lambda trial: trial["return_guide"] != "cursor"
)
RIG_START = (0.0, 0.0)  # the rig's start position, from which a trial's own `start` counts
START = Setting(
    "start",
    OrWord(POINT, ("previous",), RIG_START),
    RIG_START,
    "Where the trial starts, from the rig's start position. `previous`: at the last target.",
    logged="if written",
)
WITHHOLD = Setting(
    "withhold",
    Off(duration(0.01)),
    None,
    "A no-go trial: the hand is to stay in the start for this long after the go cue.",
    logged="if written",
)
START_SETTINGS = (
    START,
    Setting(
        "frame",
        Choice(("start", "rig")),
        "start",
        "Whether targets, regions and scenery are placed from the trial's start or from the rig's.",
        needs=Need("'start'", lambda trial: trial["start"] != RIG_START),
    ),
    Setting("start_radius", length(1e-4, 0.5), 0.005, "The start circle."),
    Setting(
        "go_delay",
        Off(duration(), 0.0),
        0.0,
        "From the target's onset to the go cue. Until then the target is an outline.",
        computed="attempt",  # a random delay is drawn again for each attempt
    ),
    Setting(
        "go_cue",
        Choice(("picture", "sound")),
        "picture",
        "What times count from: the flip that shows the go cue, or the onset of its `go` sound.",
    ),
    Setting("timeout", Off(duration()), 5.0, "The movement must end this soon after the go cue."),
    Setting(
        "reaction_time",
        Off(Pair(duration())),
        None,
        "Limits on the time from the go cue to leaving the start.",
    ),
    Setting(
        "abort_on",
        Off(ListOf(Choice(("too_early", "too_late"), "fault of reaction time")), ()),
        (),
        "The faults of reaction time that end the attempt at once.",
        needs=switched_on("reaction_time"),
    ),
    Setting(
        "late_color",
        Off(COLOR),
        None,
        "The cursor's colour once the trial is too late.",
        needs=_GOES_ON_WHEN_LATE,
    ),
    Setting("start_shape", Off(Choice(SHAPES, "shape")), "ring", "The start's shape. Off: hidden."),
    Setting("start_color", COLOR, "#9a9a9a", "The start's colour."),
    Setting(
        "go_color",
        Off(COLOR),
        None,
        "The start's colour from the go cue. Off: the same, or the target's if that is hidden.",
        needs=switched_on("start_shape"),
    ),
    Setting(
        "return_guide",
        RETURN_GUIDES,
        "ring",
        "What leads the hand home. A ring shows its distance but not its direction. "
        "`robot_or_ring` carries it home where the rig has motors.",
    ),
    Setting(
        "return_radius",
        Off(length(0), 0.0),
        0.02,
        "On the way home, the true cursor is seen within this radius.",
        needs=_CURSOR_HIDDEN_ON_RETURN,
    ),
    Setting(
        "hold_cursor",
        FLAG,
        True,
        "Whether the true cursor is seen while the hand waits in the start.",
    ),
)
REACTION_TIME = Column(
    "reaction_time_s",
    "From the go cue to leaving the start circle. Empty if a robot pushed the waiting hand.",
)
MOVEMENT_START = Column("movement_start_s", "When the hand left the start circle.")
START_COLUMNS = (REACTION_TIME, MOVEMENT_START, *marks.OFFSET_COLUMNS)


def from_start(position: XY, settings: Settings) -> XY:
    """Convert a position that a paradigm has written into one from the trial's start.

    With `frame: rig` it was written from the rig's start position. Otherwise it needs no change.
    """
    if settings["frame"] == "start":
        return position
    return position[0] - settings["start"][0], position[1] - settings["start"][1]
