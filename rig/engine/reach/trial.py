"""`Reach` runs one attempt at a reach: its movement, its measures and its feedback.

Its base class `TaskWithStart` has the phases until the hand leaves the start. This module adds:

move      Follow the hand until the movement ends, and measure its angles.
wait      Wait for any `feedback_delay`, and for a delayed cursor to catch up.
feedback  Show the outcome.
report    Ask for a direction: the aim before the reach, or where the hand went after it.

Each phase is a generator that runs once a tick, yields the time at which it must run again even if
the hand stays still, and returns the next phase (see `rig.engine.task`). `scheduled` holds the
settings with which the trial began, before any event or jump changed `given`.

From the base classes come `start` and `end`, which say where and when the movement began and ended,
`origin_x` and `origin_y`, the hand's position that counts as the start, and `screen`, the name of
what is being shown, such as 'preview' or 'feedback'.

A reach may have several targets. Either the participant chooses one, or they must be reached in
turn. Those before the last are then via points, and the movement to each target is one leg.
`targets.order` lists their indices in turn, and is None if any one will do. `targets.blink()` hides
them once their `target_time` is up, and returns when that will be.
"""

from collections.abc import Callable, Collection
from math import inf
from typing import cast

from rig import angles
from rig.engine import looks
from rig.engine.forces.usage import force_pieces
from rig.engine.hands import XY, Point
from rig.engine.parts.cursor import Map
from rig.engine.parts.cursor_looks import Cloud, CursorPath
from rig.engine.parts.start import TaskWithStart
from rig.engine.parts.written_regions import add_regions
from rig.engine.reach import aim_report
from rig.engine.reach.endings import ENDINGS, Ending
from rig.engine.reach.layout import Target, nearest_in_direction
from rig.engine.reach.measures import HandAndCursor, angle_columns, cursor_map, end_columns
from rig.engine.reach.optional import position_cells
from rig.engine.reach.spec import ReachSpec, usual_times
from rig.engine.reach.target import Targets
from rig.engine.reach.visits import Visits
from rig.engine.records import Row
from rig.engine.scene import Action, Ask, Item
from rig.engine.stage import Leeway, Stage
from rig.engine.task import WATCH, Missed, Phase
from rig.paradigm.trial import Trial

# What a simulated participant is asked to do, for each `ends_by`. For any other it is 'reach'.
_ACTIONS: dict[str, Action] = {
    "stop": "reach_stop",
    "reversal": "reach_back",
    "target": "reach_target",
}
# The settings that give a distance of the hand from the start, at which angles are taken.
_MEASURING_RADII = ("measure_at", "measure_also_at")
_SAME_TIME_S = 1e-9  # times that differ by less than this differ only by rounding
_POINTS_AT = 0.7  # the fraction of the way to the target at which the trial's points are shown
_FAULTS_OF_TIMING = {"too_late", "timeout", "too_fast", "too_slow"}


class Reach(TaskWithStart, ReachSpec):
    """One attempt at a reach, with a report of a direction before or after it if one is asked."""

    def __init__(self, trial: Trial, row: Row, stage: Stage, due_s: float | None) -> None:
        super().__init__(trial, row, stage, due_s)
        self.targets = Targets(self)
        # Notes when the cursor reaches each target. Only with `targets` or `ends_by: target`.
        self.visits: Visits | None = None
        self._cloud = Cloud(self)
        self._pending_report: str | None = self.given["report"]  # 'before', 'after' or None
        # For each of _MEASURING_RADII: when it was passed, and where the hand and cursor were.
        self._measured: dict[str, tuple[float, HandAndCursor]] = {}
        if self.given["feedback"] == "path":
            self.pieces.append(CursorPath(self))
        # An optional column is one that a paradigm has only if it uses some feature. A paradigm
        # without any has no regions or forces.
        if trial.paradigm.optional_columns:
            add_regions(self)
            self.pieces += force_pieces(self)

    def after_home(self) -> Callable[[], Phase]:
        """Go on to the report if it comes now, and otherwise to the hold.

        An attempt that is `judged` has come home again only for the report.
        """
        return self.report if self.judged or self._pending_report == "before" else self.hold

    def cursor_map(self) -> Map:
        """The manipulations, with a clamp that counts from the target."""
        return cursor_map(self.given, self.scheduled)

    def on_change(self, names: Collection[str]) -> None:
        """Apply a change of settings in mid-trial to the targets and the cursor."""
        self.targets.update_from_settings()
        self.cursor_range = self.given["cursor_range"]
        super().on_change(names)

    def on_onset(self) -> None:
        """Make the targets visible. One that lies off the screen ends the attempt."""
        for target in self.targets.current:
            if target.shape and not self.stage.on_screen(*self.to_screen(*target.position)):
                raise Missed("off_screen")
        self.targets.visible = True
        self.cursor_range = self.given["cursor_range"]

    def go_ask(self) -> Ask:
        """Ask for a movement to the target's distance, which ends as `ends_by` says.

        The movement times in the `Ask` are for one leg.
        """
        action = _ACTIONS.get(self.given["ends_by"], "reach")
        reaction_s, movement_s = usual_times(self.given)
        legs = self.targets.legs
        about = "withhold" if self.given["withhold"] else ""
        limits = self.given["movement_time"]
        return Ask(
            action,
            extent=self.given["distance"],
            reaction_s=reaction_s,
            movement_s=movement_s / legs,
            about=about,
            reaction_limits=self.given["reaction_time"],
            movement_limits=(limits[0] / legs, limits[1] / legs) if limits else None,
            # A paradigm may define this column, for trials on which people are told not to aim.
            no_aiming=self.row.get("no_aiming") in (1, "yes", "true"),
        )

    def withhold_s(self) -> float:
        """On a no-go trial, how long after the go cue the hand must stay put. Otherwise inf."""
        return self.given["withhold"] or inf

    def cursor_item(self, color: str | None) -> Item:
        """The cursor, or the cloud of dots that stands for it."""
        return self._cloud.in_place_of(super().cursor_item(color))

    def animate(self) -> float:
        """Hide a target that is shown only for `target_time`, once that time is up."""
        return inf if self.given["target_time"] is None else self.targets.blink()

    def move(self) -> Phase:
        """Follow the hand until the movement ends, and measure it."""
        stage, hand, targets = self.stage, self.hand, self.targets
        find_end = self._make_end_finder()
        # The distances from the start at which angles are taken, or the target jumps or flashes.
        radii = {name: self.given[name] for name in _MEASURING_RADII} | targets.radii()
        # Each radius that the hand has yet to pass, with its setting's name. The nearest is last.
        radii_ahead = [(radius, name) for name, radius in radii.items() if radius]
        radii_ahead.sort(reverse=True)
        deadline_s = self.deadline_s()
        blinks = self.given["target_time"] is not None
        wake = deadline_s if self._can_skip_to_next_radius(radii_ahead) else 0.0
        while True:
            end = find_end()
            while radii_ahead:  # one tick may pass several
                radius, name = radii_ahead[-1]
                point = hand.crossing(radius, self.origin_x, self.origin_y)
                if point is None:
                    break
                radii_ahead.pop()
                if name in _MEASURING_RADII:
                    self._measured[name] = point.t, self._hand_and_cursor(point)
                elif end is None or point.t <= end.t + _SAME_TIME_S:
                    targets.on_radius_passed(name, point)
                wake = deadline_s if self._can_skip_to_next_radius(radii_ahead) else 0.0
            if end and end.t <= deadline_s:
                return self._measure(end)
            if stage.t > deadline_s:
                return self.miss("timeout")
            yield wake
            self.follow_hand()
            if blinks:
                targets.blink()

    def _can_skip_to_next_radius(self, radii_ahead: list[tuple[float, str]]) -> bool:
        """Whether only the cursor changes until the hand passes the next radius or the target.

        If so, this also tells a dry run that it may skip the ticks until then.
        """
        given = self.given
        if given["ends_by"] != "distance" or given["targets"] or given["target_time"] is not None:
            return False
        radii = [radius for radius, _ in radii_ahead]
        target = self.targets.current[self.targets.current_index]
        return self.declare_leeway_within(min([target.distance, *radii]))

    def _make_end_finder(self) -> Ending:
        """Make the function that returns the movement's last point, or None while it goes on.

        Unless the movement ends by time, it can end only after it has passed any via points.
        """
        ends_by = self.given["ends_by"]
        if not self.given["targets"] and ends_by != "target":
            return ENDINGS[ends_by](self, self.start)
        visits = self.visits = Visits(self)
        last_leg_ending: Ending | None = None

        def find_end() -> Point | None:
            nonlocal last_leg_ending
            visits.follow()
            if last_leg_ending is None and (visits.has_passed_via_points or ends_by == "time"):
                via_points = visits.arrivals[: self.targets.legs - 1]
                leg_start = via_points[-1].hand if via_points else self.start
                last_leg_ending = ENDINGS[ends_by](self, leg_start)
            return last_leg_ending() if last_leg_ending else None

        return find_end

    def _measure(self, end: Point) -> Callable[[], Phase]:
        """Fill in the row of a movement that has ended. Returns the next phase."""
        given, row = self.given, self.row
        movement_s = round(end.t - self.start.t, 9)
        if movement_s <= 0:
            return self.miss("no_movement")
        if self.stage.stopped_by_edge(self.origin_x + end.x, self.origin_y + end.y):
            return self.miss("off_screen")  # the hand went on past the edge, to an unknown place
        self.end = end
        self._fill_in_angles(end)
        row["movement_end_s"], row["movement_time_s"] = end.t, movement_s
        self.log_moment("movement_end", end.t)
        shortest_s, longest_s = given["movement_time"] or (0.0, inf)
        if movement_s < shortest_s:
            self.faults.add("too_fast")
        elif movement_s > longest_s:
            self.faults.add("too_slow")
        self.finish()
        return self.wait

    def carried_to(self, end: Point) -> Callable[[], Phase]:
        """Fill in the row of a movement that the robot has made. Returns the next phase."""
        self.end = end
        self._fill_in_angles(end)
        self.row["movement_start_s"], self.row["movement_end_s"] = self.start.t, end.t
        self.log_moment("movement_end", end.t)
        self.finish()
        return self.wait

    def start_to_target(self) -> tuple[XY, XY]:
        """The straight line along which forces are laid out, such as a channel.

        Returns its two ends, from the rig's start position: the hand's start, and where the hand
        would meet the first target as it was scheduled.
        """
        x, y = self.targets.scheduled[self.targets.first_index].position
        return (self.origin_x, self.origin_y), (self.origin_x + x, self.origin_y + y)

    def measured_target(self) -> XY:
        """The target from which the angles count, measured from the start."""
        targets = self.targets
        index = targets.first_index if targets.order else targets.current_index
        return targets.scheduled[index].position

    def _fill_in_angles(self, end: Point) -> None:
        """Fill in the angles and errors of a movement that ended here.

        They count from the chosen target, or from the first of those that are reached in turn.
        """
        given, row, targets = self.given, self.row, self.targets
        at_end = self._hand_and_cursor(end)
        # Without a measuring radius, angles are taken at the first via point, or else at the end.
        first_leg_end = end
        if self.visits and self.visits.arrivals and targets.legs > 1:
            first_leg_end = self.visits.arrivals[0].hand
        at_radius = self._hand_and_cursor_at("measure_at", end, first_leg_end)
        at_radius_2 = None
        if given["measure_also_at"]:
            at_radius_2 = self._hand_and_cursor_at("measure_also_at", end, first_leg_end)
        index = targets.first_index
        if given["targets"] and not targets.order:  # the participant chose among the targets
            index = targets.current_index = self._chosen(at_end)
            row["chosen"] = targets.current[index].name
            measured_early = at_radius != at_end
            first_chosen = nearest_in_direction(targets.current, at_radius.cursor)
            row["first_chosen"] = targets.current[first_chosen if measured_early else index].name
        scheduled, shown = targets.scheduled[index], targets.current[index]
        if given["targets"]:
            # An aim was reported before the choice was known, so measure it anew from this target.
            if row["report_deg"] is not None:
                reported = row["report_deg"] + self.scheduled["target"]
                row["report_deg"] = angles.wrap(reported - scheduled.direction)
            row["target_deg"], row["distance_m"] = scheduled.direction, scheduled.distance
        row.update(
            angle_columns(given, at_radius, at_radius_2, scheduled.direction, shown.direction)
        )
        row.update(end_columns(given, at_end, targets.current[targets.current_index]))

    def _chosen(self, end: HandAndCursor) -> int:
        """The index of the chosen target: the one reached, or else the nearest in direction."""
        if self.given["ends_by"] == "target" and self.visits and self.visits.final_arrival:
            return self.visits.final_arrival.index_of_target
        return nearest_in_direction(self.targets.current, end.cursor)

    def _hand_and_cursor(self, hand: Point) -> HandAndCursor:
        """A position of the hand, with the position that it gives the cursor now."""
        return HandAndCursor((hand.x, hand.y), self.cursor.to_cursor(hand.x, hand.y))

    def _hand_and_cursor_at(self, radius_name: str, end: Point, otherwise: Point) -> HandAndCursor:
        """The hand and the cursor at the measuring radius with this name.

        If the hand had not passed that radius by the movement's `end`, they are taken at
        `otherwise`.
        """
        at_s, positions = self._measured.get(radius_name, (inf, None))
        if positions and at_s <= end.t + _SAME_TIME_S:
            return positions
        return self._hand_and_cursor(otherwise)

    def finish(self, *, missed: bool = False) -> None:
        """Fill in any optional columns, and then work out the outcome, reward and score."""
        if self.trial.paradigm.optional_columns and not self.judged:
            moved = self.row["movement_start_s"] is not None
            if moved and self.given["withhold"]:  # on a no-go trial, the fault is to move at all
                self.faults -= _FAULTS_OF_TIMING
                self.faults.add("not_withheld")
            cells = position_cells(self.scheduled, self.targets.scheduled, self._ended_on())
            self.fill_in_optional(cells | {"moved": int(moved or "too_early" in self.faults)})
        super().finish(missed=missed)

    def _ended_on(self) -> Target | None:
        """The target at which a next trial with `start: previous` begins.

        It is None if no movement was finished on a no-go trial, or on one with a choice of targets.
        """
        targets = self.targets
        is_choice = not targets.order and len(targets.current) > 1
        if self.end is None and (is_choice or self.given["withhold"]):
            return None
        return targets.current[targets.order[-1] if targets.order else targets.current_index]

    def wait(self) -> Phase:
        """Wait out any `feedback_delay`, and until a delayed cursor has caught up with the hand."""
        stage, given = self.stage, self.given
        assert self.end is not None
        feedback_s = -inf
        if given["feedback_delay"]:
            counted_from_s = self.row[f"{given['feedback_from']}_s"]
            # A scene is drawn `lead_s` early, so that it is seen on time.
            feedback_s = counted_from_s + given["feedback_delay"] - stage.lead_s
        caught_up_s = self.end.t + self.cursor.delay_s
        if stage.t < max(feedback_s, caught_up_s) or "movement_end" in given["sounds"]:
            self.draw(WATCH, "movement_end")  # a scene that asks only to watch, with that sound
        stage.feedback_kind = "online"  # what a visible cursor counts as in `feedback_seen`
        while stage.t < caught_up_s:
            yield 0.0
            self.follow_hand()
            self.targets.blink()
        stage.feedback_kind = "endpoint"
        self.place_cursor(*self.cursor.to_cursor(self.end.x, self.end.y), visible=False)
        while stage.t < feedback_s:
            yield min(feedback_s, self.targets.blink())
        self.show_end()
        return self.feedback

    def show_end(self) -> None:
        """Show where the movement has ended, if the trial gives that feedback."""
        given = self.given
        self.screen = "feedback"
        self.stage.cursor.visible = given["feedback"] != "none" and given["endpoint_time"] != 0

    def feedback(self) -> Phase:
        """Show the outcome. Where the hand goes no longer matters, except to the cursor."""
        if self.end is not None and not (self.cursor_range or self.cursor.delay_s):
            self.declare_leeway(Leeway(self.update))  # so a dry run may skip these ticks
        return super().feedback()

    def update(self) -> float:
        """On each tick of the feedback, move or hide the cursor. Returns when to run again."""
        stage, given, anchor = self.stage, self.given, self.stage.cursor
        wake = inf if given["target_time"] is None else self.targets.blink()
        if anchor.visible and given["feedback"] == "online" and given["follow_through"]:
            wake = min(wake, self.follow_hand())
        shown_s = self.row["feedback_s"]
        if shown_s is None:
            return 0.0
        if anchor.visible and given["endpoint_time"]:
            end_s: float = shown_s + given["endpoint_time"] - stage.lead_s
            anchor.visible = stage.t < end_s
            return min(wake, end_s)
        return wake

    def awaits_answer(self) -> bool:
        """Whether the report after the reach is still to be given."""
        return (
            self._pending_report == "after" and self.end is not None and bool(self.row["counted"])
        )

    def after_feedback(self) -> Callable[[], Phase] | None:
        """Go home for the report, if one is to follow."""
        return self.home if self.awaits_answer() else None

    def report(self) -> Phase:
        """Ask for a direction: the aim before the reach, or the hand after it."""
        stage, given = self.stage, self.given
        about = str(self._pending_report)
        action = cast(Action, f"report_{given['report_by']}")
        self.screen = "report"
        self.targets.visible = about == "before"
        self.reveal()  # this trial's scenery and text take the place of the last trial's
        self.say(f"report_{about}", action)  # the names of two built-in messages
        showing = self.draw(Ask(action, given["distance"], about=about))
        answers = aim_report.REPORT_METHODS[given["report_by"]](self)
        direction = next(answers)  # None until the participant has answered
        # On a paced trial, for one, the target's onset cannot wait for the answer.
        while direction is None and stage.t < self.forced_onset_s():
            yield self.forced_onset_s()
            direction = next(answers)
        if direction is not None:
            self.row["report_deg"] = angles.wrap(direction - self.row["target_deg"])
            self.row["report_time_s"] = None if showing.at is None else stage.t - showing.at
        self._pending_report = None
        self.targets.visible = False
        self.say()
        return None if self.judged else self.home

    def score_position(self) -> XY:
        """Where the points are shown, which is a little short of the target."""
        target = self.targets.scheduled[self.targets.current_index]
        return self.to_screen(*angles.point(target.direction, _POINTS_AT * target.distance))

    def items(self) -> list[Item]:
        """The screen of the report, or else the start, the target and the cursor."""
        if self.screen == "report":
            items = [*self.targets.items("preview"), *aim_report.items(self)]
            return looks.moved(items, *self.start_at)
        return super().items()

    def target_items(self) -> list[Item]:
        """The target, as this part of the attempt shows it."""
        if self.screen == "feedback":
            return self.targets.feedback_items()
        return self.targets.items("preview" if self.screen == "preview" else "target")
