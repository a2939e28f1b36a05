"""The settings that a reach takes, the columns that it fills in, and the faults that it adds.

These are only declarations, from which the checks of a paradigm and docs/settings.md are made. A
`Setting` has a name, the kind of value that it takes, a default (in metres, seconds and degrees),
and its help for users. It may also have:

needs       What other settings must be, for this one to have any effect.
logged      "always" gives it columns in the table of trials even if it never varies.
stem        The beginning of those columns' names, if that is not its own name.
falls_back  The setting that an expression reads in its place while it is off.
computed    "end" works it out after the movement, so that it can read the results.

In the help, a "hand radius" is the hand's distance from the start, and the "scheduled target" is
the target before any jump. An "online" cursor is shown during the movement. The setting `withhold`
makes a no-go trial.
"""

from rig.engine.forces import spec as forces
from rig.engine.parts import written_regions
from rig.engine.parts.cursor import MANIPULATIONS
from rig.engine.parts.cursor_looks import CURSOR_CLOUD
from rig.engine.parts.marks import FEEDBACK, MARKS, OFFSET_COLUMNS
from rig.engine.parts.start_settings import MOVEMENT_START, REACTION_TIME, START_SETTINGS, WITHHOLD
from rig.engine.reach import layout
from rig.paradigm.kinds import (
    ANGLE,
    COLOR,
    DIRECTION,
    FLAG,
    NAME,
    Choice,
    Off,
    Pair,
    duration,
    length,
)
from rig.paradigm.settings import (
    FEEDBACK_SHOWN,
    REWARD_OFFERED,
    Column,
    Fault,
    Need,
    Setting,
    all_of,
    one_of,
    switched_on,
)

# `Off(kind)` allows that kind of value, or the word `off`, which the code sees as None.
_RADIUS = Off(length())
_TIME = Off(duration())
_TIME_OR_ZERO = Off(duration(), 0.0)  # `off` reads as 0 s
# A `Need` has words for an error message, and a test of a trial's settings.
_TARGET_JUMPS = Need("'target_jump'", lambda trial: trial["target_jump"] is not None)
_REWARD_SHOWN = all_of(REWARD_OFFERED, FEEDBACK_SHOWN, switched_on("reward_look"))
_CURSOR_IN_FEEDBACK = all_of(one_of("feedback", "online", "endpoint", "path"), FEEDBACK_SHOWN)

SETTINGS = (
    Setting(
        "target",
        DIRECTION,
        90.0,
        "The target's direction.",
        logged="always",
        needs=layout.BY_DIRECTION,
    ),
    Setting(
        "distance",
        length(),
        0.1,
        "The target's distance from the start.",
        logged="always",
        needs=layout.BY_DISTANCE,
    ),
    *layout.LAYOUT_SETTINGS,
    Setting(
        "measure_at",
        _RADIUS,
        None,
        "The hand radius at which angles are taken. Off, or not reached: where the movement ends.",
        falls_back="distance",
    ),
    Setting("measure_also_at", _RADIUS, None, "A second such radius."),
    FEEDBACK,
    *MANIPULATIONS,
    Setting(
        "clamp",
        Off(ANGLE),
        None,
        "Error clamp: the cursor keeps its radius and moves this far off the target.",
        logged="always",
    ),
    Setting(
        "clamp_target",
        Off(NAME),
        None,
        "The name of the one of `targets` that `clamp` counts from. Off: the first.",
        needs=all_of(
            layout.SEVERAL_TARGETS, Need("'clamp'", lambda trial: trial["clamp"] is not None)
        ),
    ),
    Setting(
        "task_error_clamp",
        _RADIUS,
        None,
        "The hand radius at which the target jumps into the cursor's direction.",
    ),
    Setting(
        "target_jump",
        Off(ANGLE),
        None,
        "How far the target jumps; with `task_error_clamp`, from the cursor's direction.",
    ),
    Setting(
        "jump_at",
        _RADIUS,
        None,
        "The hand radius of `target_jump`. Off: as the hand leaves the start.",
        needs=_TARGET_JUMPS,
    ),
    Setting(
        "reward_zone",
        Off(Pair(ANGLE)),
        None,
        "Rewards a cursor angle within these, ends included.",
        logged="always",
        stem="reward",
    ),
    *START_SETTINGS,
    WITHHOLD,
    written_regions.REGIONS,
    *forces.FORCE_SETTINGS,
    Setting(
        "movement_time",
        Off(Pair(duration())),
        None,
        "Limits on the time from leaving the start to the movement's end.",
    ),
    Setting(
        "ends_by",
        Choice(("distance", "target", "stop", "reversal", "time")),
        "distance",
        "The hand passes `distance`, the cursor reaches a target (usual with `targets`), or the "
        "hand stops, turns back or has moved for `end_time`.",
    ),
    Setting(
        "end_radius",
        length(1e-4, 0.1),
        0.002,
        "A stop stays within this; a reversal comes back by this.",
        needs=one_of("ends_by", "stop", "reversal"),
    ),
    Setting(
        "end_time",
        duration(0.01),
        0.15,
        "How long a stop lasts, or a movement that ends by time.",
        needs=one_of("ends_by", "stop", "time"),
    ),
    Setting(
        "feedback_delay",
        _TIME_OR_ZERO,
        0.0,
        "The feedback waits until this long after `feedback_from`.",
    ),
    Setting(
        "feedback_from",
        Choice(("movement_end", "movement_start", "go")),
        "movement_end",
        "Where `feedback_delay` counts from.",
        needs=switched_on("feedback_delay"),
    ),
    Setting(
        "report",
        Off(Choice(("before", "after"))),
        None,
        "Ask for a direction before the reach (the aim) or after it (the hand).",
    ),
    Setting(
        "report_by",
        Choice(("keys", "hand", "pointer")),
        "keys",
        "Arrow keys turn a marker; the hand points; or a click or touch on the screen.",
        needs=switched_on("report"),
    ),
    *MARKS,  # the target's and the cursor's shape, size and colour, and `recentre`
    CURSOR_CLOUD,
    Setting(
        "target_time",
        _TIME,
        None,
        "The target blinks for this long at its onset and at each jump or flash. Off: it stays.",
        needs=switched_on("target_shape"),
    ),
    Setting(
        "flash_at",
        _RADIUS,
        None,
        "The hand radius at which a blinking target is shown again.",
        needs=switched_on("target_time"),
    ),
    Setting(
        "cursor_range",
        Off(Pair(length(0))),
        None,
        "The hand radii between which an online cursor is seen as it moves. To hide it at the end "
        "too, set `endpoint_time` to 0 s.",
        needs=one_of("feedback", "online"),
    ),
    Setting(
        "endpoint_time",
        _TIME,
        None,
        "How long the cursor stays in the feedback. Off: all of it.",
        needs=_CURSOR_IN_FEEDBACK,
    ),
    Setting(
        "follow_through",
        FLAG,
        False,
        "Whether an online cursor moves on past the movement's end, for `endpoint_time`.",
        needs=all_of(one_of("feedback", "online"), FEEDBACK_SHOWN),
    ),
    Setting(
        "reward_look",
        Off(Choice(("burst", "color", "face"))),
        "burst",
        "The target bursts or changes colour, or a face is shown. Off: nothing is.",
        needs=_REWARD_SHOWN,
    ),
    Setting("reward_color", COLOR, "#2ecc8f", "The colour of a reward.", needs=_REWARD_SHOWN),
    Setting(
        "miss_color",
        Off(COLOR),
        "#5c5c5c",
        "The colour of a missed reward. Off: the target's.",
        needs=_REWARD_SHOWN,
    ),
    Setting(
        "feedback_color",
        Off(COLOR),
        None,
        "The target's colour in the feedback. It overrules `reward_color` and `miss_color`.",
        computed="end",
        needs=FEEDBACK_SHOWN,
    ),
)

COLUMNS = (
    Column(
        "hand_angle_deg",
        "The hand's direction at `measure_at`, from the scheduled target.",
        main=True,  # learning curves show this column
    ),
    Column(
        "cursor_angle_deg", "The cursor's direction there, seen or not, from the scheduled target."
    ),
    Column("task_error_deg", "The cursor's direction there, from the target as last shown."),
    Column("hand_angle_2_deg", "The hand's direction at `measure_also_at`."),
    Column("cursor_angle_2_deg", "The cursor's direction at `measure_also_at`."),
    Column("in_zone", "1 if cursor_angle_deg is within the reward zone.", "int"),
    Column("on_target", "1 if the cursor's centre ended within the target.", "int"),
    Column("end_x_m", "The hand's x at the movement's end."),
    Column("end_y_m", "The hand's y at the movement's end."),
    Column("end_error_m", "From the cursor at the movement's end to the target as last shown."),
    Column("report_deg", "The reported direction, from the scheduled target."),
    Column("report_time_s", "How long the report took."),
    REACTION_TIME,
    Column("movement_time_s", "From leaving the start circle to the movement's end."),
    MOVEMENT_START,
    Column("movement_end_s", "When the movement ended."),
    *OFFSET_COLUMNS,  # the cursor's noise, and where `recentre` put the start
)

# A `Fault` has its name, the message that the participant sees, and the help for its column.
NO_MOVEMENT = Fault(
    "no_movement",
    "Make one whole movement",
    "1 if the movement ended as it began, so that it took no time.",
    repeats=True,  # the trial is tried again, unless the paradigm writes its own `repeat_on`
)


NOT_WITHHELD = Fault(
    "not_withheld", "Do not move", "1 if the hand left the start on a trial with `withhold`."
)
