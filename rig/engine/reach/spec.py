"""What can be said of a reach without running it.

`check`, and the rehearsal before each session, go through the whole schedule with no hand and no
screen. For each reach they ask `ReachSpec` whether its settings go together, how long it will take,
and what must fit on the screen. They also ask it to make up a result, so that the paradigm's rules
can be tried out. The real reach, in `trial.py`, inherits from it.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from math import dist, log2
from typing import Any, ClassVar

from rig import angles
from rig.engine import looks
from rig.engine.forces import spec as forces
from rig.engine.parts import written_regions
from rig.engine.parts.marks import rehearsed_offsets
from rig.engine.parts.regions import box_around
from rig.engine.reach import layout, optional
from rig.engine.reach.conflicts import find_conflict
from rig.engine.reach.measures import HandAndCursor, angle_columns, cursor_map, end_columns
from rig.engine.reach.settings import COLUMNS, NO_MOVEMENT, NOT_WITHHELD, SETTINGS
from rig.engine.records import Row
from rig.paradigm.settings import (
    Column,
    Conflict,
    Earlier,
    Extent,
    Need,
    Settings,
    TaskSpec,
    switched_on,
)
from rig.paradigm.values import Value

# What an ordinary participant takes, in seconds.
USUAL_REACTION_S = 0.3
USUAL_MOVEMENT_S = 0.25
USUAL_RETURN_S = 0.4
USUAL_REPORT_S = 2.0
SHORTEST_MOVEMENT_S = 0.02
CLEAR_OF_LIMITS_S = 0.1  # how far inside a time's limits the participant aims
# Fitts's law: a movement into a target takes the intercept, plus a time for each bit of
# difficulty.
FITTS_INTERCEPT_S, FITTS_S_PER_BIT = 0.1, 0.08
# These two scale the times of a made-up reach: see `ReachSpec.rehearse`.
ERROR_THAT_DOUBLES_TIME_DEG = 15
PERFECT_SLOWNESS = 0.4


def usual_times(settings: Settings) -> tuple[float, float]:
    """The reaction time and the movement time of an ordinary participant, in seconds.

    They keep to the trial's limits on these times, if it has any.
    """
    reaction_s = _within_limits(USUAL_REACTION_S, settings["reaction_time"])
    movement_s = _within_limits(_usual_movement_s(settings), settings["movement_time"])
    return reaction_s, max(movement_s, SHORTEST_MOVEMENT_S)


def _within_limits(usual_s: float, limits: tuple[float, float] | None) -> float:
    """The time nearest to `usual_s` that keeps clear of both limits, or else their middle."""
    if not limits:
        return usual_s
    low, high = limits
    margin = min((high - low) / 2, CLEAR_OF_LIMITS_S)
    return min(max(usual_s, low + margin), high - margin)


def _usual_movement_s(settings: Settings) -> float:
    """The usual movement time. Into a target, it grows with the difficulty, by Fitts's law."""
    order = layout.visiting_order(settings)
    if not order and settings["ends_by"] != "target":
        return USUAL_MOVEMENT_S
    targets = layout.targets_of(settings)
    seconds = 0.0
    here = (0.0, 0.0)
    for index in order or [0]:
        target = targets[index]
        difficulty = log2(1 + dist(here, target.position) / min(target.width, target.height))
        seconds = seconds + FITTS_INTERCEPT_S + FITTS_S_PER_BIT * difficulty
        here = target.position
    return seconds


class ReachSpec(TaskSpec):
    """What `check` knows of a reach. The base class `TaskSpec` explains each member."""

    settings = SETTINGS
    columns = COLUMNS
    own_faults = (NO_MOVEMENT, NOT_WITHHELD, forces.RESISTED)
    # The settings that a paradigm's event may change in mid-trial, besides the base classes'.
    changeable: ClassVar[tuple[str, ...]] = (
        "force",
        "cursor_cloud",
        "withhold",
        "target",
        "distance",
        "target_position",
        "targets",
        "clamp",
        "cursor_range",
    )
    moments: ClassVar[tuple[str, ...]] = ("movement_end",)  # events may wait for this too
    # The columns of the last trial that `start: previous` needs.
    remembers = ("target_x_m", "target_y_m", "start_x_m", "start_y_m")
    # The setting without which each of these faults or sounds can never occur.
    moment_needs: ClassVar[Mapping[str, Need]] = {
        **TaskSpec.moment_needs,
        "not_withheld": switched_on("withhold"),
        "preview": switched_on("go_delay"),
        "too_late": switched_on("reaction_time"),
        "too_fast": switched_on("movement_time"),
        "too_slow": switched_on("movement_time"),
    }

    @classmethod
    def derive(
        cls, settings: Settings, written: Collection[str], earlier: Earlier
    ) -> dict[str, Any]:
        """Work out where the start and the targets are: see `layout.derived_settings`."""
        return layout.derived_settings(settings, written, earlier)

    @classmethod
    def optional_columns(cls, values: Iterable[Value]) -> list[Column]:
        """The columns that exist only if the paradigm uses settings like `targets` or `force`.

        `values` are the values that the paradigm's file has.
        """
        values = list(values)
        return [*optional.optional_columns(values), *forces.force_columns(values)]

    @classmethod
    def rehearse_optional(cls, settings: Settings, error: float) -> dict[str, Any]:
        """Make up the values of the optional columns, as `rehearse` does for the others."""
        return optional.rehearsed_cells(settings, error) | forces.rehearsed_forces(settings, error)

    @classmethod
    def validate(cls, settings: Settings) -> Conflict | None:
        """Find radii and times that no movement could meet, and settings that contradict."""
        return find_conflict(settings) or forces.force_conflict(settings)

    @classmethod
    def offers_reward(cls, settings: Settings) -> bool:
        """Whether the trial has a reward zone."""
        return bool(settings["reward_zone"])

    @classmethod
    def reward_by_task_rule(cls, row: Row) -> int | None:
        """The reward if no rule is written: 1 if the cursor was in the reward zone, else 0.

        It is None on a trial without a zone.
        """
        in_zone: int | None = row["in_zone"]
        return in_zone

    @classmethod
    def expected_s(cls, settings: Settings) -> float:
        """How long an ordinary participant takes over this trial: the sum of its phases."""
        reaction_s, movement_s = usual_times(settings)
        if settings["withhold"]:  # a no-go trial, on which the hand stays put for that long
            reaction_s, movement_s = settings["withhold"], 0.0
        # The time from the movement's end to the feedback.
        ending_s = settings["delay"] + settings["dwell"]  # `dwell` is the stay inside a target
        if settings["ends_by"] == "stop":
            ending_s += settings["end_time"]
        # How much of `feedback_delay` is over by the movement's end, for each `feedback_from`.
        passed_s = {"go": reaction_s + movement_s, "movement_start": movement_s, "movement_end": 0}
        ending_s = max(ending_s, settings["feedback_delay"] - passed_s[settings["feedback_from"]])
        # The hand starts to go home during the intertrial, which is not counted here.
        going_home_s = max(USUAL_RETURN_S - settings["intertrial"], 0)
        if settings["return_guide"] in forces.ROBOT_RETURNS:
            going_home_s = settings["return_time"]
        # With a `guide`, the robot carries the hand out from the start.
        if settings["force"] and (guide := settings["force"].get("guide")) is not None:
            carrying_s = guide.get("time", forces.USUAL_GUIDE_S)
            if forces.guide_phase(settings["force"]) == "react":  # in place of the movement
                reaction_s, movement_s = 0.0, carrying_s
            else:
                reaction_s += 2 * carrying_s  # out and back, before the participant's own reach
        reporting_s = USUAL_REPORT_S if settings["report"] else 0.0
        waits_s = settings["hold"] + settings["go_delay"] + settings["feedback_time"] + ending_s
        total_s: float = going_home_s + reporting_s + waits_s + reaction_s + movement_s
        return total_s

    @classmethod
    def extent(cls, settings: Settings, ask: Callable[..., Any]) -> Extent:
        """The left, bottom, right and top of all that must fit on the screen.

        That is the start, the targets before and after any jump, the visible regions and the text.
        """
        targets = layout.targets_of(settings)
        start_x, start_y = settings["start"]
        if settings["target_jump"]:
            jumped = {**settings, "target": settings["target"] + settings["target_jump"]}
            targets += layout.targets_of(settings, jumped)
        corners = [(0.0, 0.0)]  # measured from the start
        for target in targets:
            x, y = target.position
            half_width = target.width / 2
            # Only the targets that are listed under `targets` have names.
            half_height = target.height / 2 if target.name else target.radius
            corners += [(x - half_width, y - half_height), (x + half_width, y + half_height)]
        for region in written_regions.active_regions(settings):
            if written_regions.items_of(region, settings):
                left, bottom, right, top = written_regions.area_of(region, settings).bounds
                corners += [(left, bottom), (right, top)]
        if start_x or start_y:
            radius = settings["start_radius"]
            corners += [(-radius, -radius), (radius, radius)]
        left, bottom, right, top = box_around(corners)
        text_y = looks.text_bottom(settings)  # the text is not placed from the start
        bottom, top = min(start_y + bottom, text_y), max(start_y + top, text_y)
        return start_x + left, bottom, start_x + right, top

    @classmethod
    def rehearse(cls, settings: Settings, error: float, ask: Callable[..., Any]) -> dict[str, Any]:
        """Make up the row of a straight reach whose cursor is about `error` degrees off target.

        `ask` computes a setting that depends on the time, which only a lab's subclass may have.
        `rehearsed_offsets` gives the columns of the settings `noise` and `recentre`, and
        `rehearsed_choice` the index of the target that the reach is taken to aim at.
        """
        lab_cells = cls._rehearse_lab_columns(settings, error, ask) if cls.is_lab_code else {}
        if settings["withhold"]:  # a no-go trial has no movement to measure
            return lab_cells | rehearsed_offsets(settings)
        target = layout.targets_of(settings)[optional.rehearsed_choice(settings, error)]
        hand = angles.point(target.direction + error - settings["rotation"], target.distance)
        end = HandAndCursor(hand, cursor_map(settings)(*hand))
        second = end if settings["measure_also_at"] else None
        row = angle_columns(settings, end, second, target.direction, target.direction)
        row |= end_columns(settings, end, target)
        # A reach that is far off is also made slow, and a perfect one quick, so that a paradigm's
        # rules are tried on both slow and quick reaches.
        slowness = 1 + abs(error) / ERROR_THAT_DOUBLES_TIME_DEG if error else PERFECT_SLOWNESS
        reaction_s, movement_s = usual_times(settings)
        row["reaction_time_s"] = slowness * reaction_s
        row["movement_time_s"] = slowness * movement_s
        row["movement_start_s"] = row["movement_end_s"] = 0.0
        if settings["report"]:
            row["report_deg"], row["report_time_s"] = error, 1.0
        return lab_cells | row | rehearsed_offsets(settings)

    @classmethod
    def _rehearse_lab_columns(
        cls, settings: Settings, error: float, ask: Callable[..., Any]
    ) -> Row:
        """Make up the columns that a lab's task adds to those of a reach."""
        built_in = {column._replace(main=False) for column in ReachSpec.columns}
        own = {column.name for column in cls.columns if column._replace(main=False) not in built_in}
        made_up = super().rehearse(settings, error, ask)
        return {name: cell for name, cell in made_up.items() if name in own}
