"""The phases that lead up to a movement, for tasks that begin in a start circle.

home     The hand is guided back to the start.
hold     It waits there until it is time for the target.
preview  Only with `go_delay`: the target is shown, but the hand must still wait.
react    The go cue is given, and the phase lasts until the hand leaves the start.

A subclass of `TaskWithStart`, such as `Reach`, takes over from there with its phase `move`.

Each phase is a generator that runs once a tick, yields the time at which it must run again even if
the hand stays still, and returns the next phase. The base class in `rig.engine.task` explains this
and the attributes that are used here. These come most often:

draw(ask, sound)  Sends a new scene, with any sound that the paradigm gives under that name. It
                  returns a `Showing`, whose `at` is None until a flip has shown the scene, and is
                  then that flip's time. `onset` and `cue` are those of the target and the go cue.
say(name)         Adds a built-in message to the scenes that follow. With no name, it removes it.
earliest_s        The earliest time to draw the target. If `forced`, it must be drawn then.
stage.ready       Whether the hand's device is working and the screen is flipping.

Most phases also declare a `Leeway`: an area in which a movement of the hand only moves the cursor.
This has no effect on a live session, but lets a dry run skip ticks.
"""

from collections.abc import Callable, Collection, Iterable
from math import hypot, inf
from typing import Any, ClassVar

from msgspec.structs import replace

from rig.engine import looks
from rig.engine.hands import XY, Point
from rig.engine.parts import marks
from rig.engine.parts.cursor import CursorPipeline, Map, hand_to_cursor
from rig.engine.parts.start_settings import RIG_START
from rig.engine.records import Row
from rig.engine.scene import Ask, Item
from rig.engine.stage import Leeway, Showing, Stage
from rig.engine.task import Abort, Phase, Task
from rig.paradigm.trial import Trial

HOME = Ask("home")  # tells a simulated participant to go to the start and stay there
SETTLE_S = 0.2  # a hand that has stayed in a place this long is not just passing through
SOUND_TIMEOUT_S = 1.0  # a go cue's sound that has not begun after this long will never come


class TaskWithStart(Task):
    """A task whose movement begins in a start circle: home, hold, preview and react.

    A subclass defines `move`, the phase that follows once the hand has left the start, and `go_ask`
    and `target_items`. Its settings must include MANIPULATIONS (from `cursor`), MARKS and FEEDBACK
    (from `marks`) and START_SETTINGS (from `start_settings`), and its columns START_COLUMNS.

    `screen` says what is drawn: home, hold, preview, movement or feedback.

    Three points stand for the start, each in metres from the rig's start position:

    start_at            Where the start circle is drawn.
    home_x, home_y      Where the hand must wait.
    origin_x, origin_y  The hand position from which the movement is measured.

    They are the same point, except with the setting `recentre`, under which wherever the hand rests
    counts as the start. Targets, the cursor's manipulations and all measures count from the start.
    `to_screen` and `place_cursor` convert from there to the screen.
    """

    # What a paradigm's events can wait for, and the settings that they can change in mid-trial.
    # Both are added to those of the base classes.
    moments: ClassVar[tuple[str, ...]] = ("hold", "movement_start")
    changeable: ClassVar[tuple[str, ...]] = (
        "mirror", "rotation", "gain", "shift", "feedback", "start_color", "go_color",
        "cursor_shape", "cursor_radius", "cursor_color",
        "target_shape", "target_radius", "target_color",
    )  # fmt: skip

    cursor: CursorPipeline  # from the onset on
    start: Point  # where and when the hand left the start circle
    end: Point | None = None  # where and when the movement ended, if the task notes that
    carried = False  # while the robot is carrying the hand home
    # If set, the cursor is seen during the movement only while the hand's distance from the start
    # lies between these two.
    cursor_range: XY | None = None

    def __init__(self, trial: Trial, row: Row, stage: Stage, due_s: float | None) -> None:
        self.start_at: XY = trial.settings["start"]
        super().__init__(trial, row, stage, due_s)
        self.screen = "home"
        self.home_x, self.home_y = self.start_at
        self.origin_x, self.origin_y = self.start_at
        # Once the hold's sound has been played: the time of the onset that it announced.
        self._announced_onset_s: float | None = None

    # What a subclass defines.

    def move(self) -> Phase:
        """The phase of the movement itself."""
        raise NotImplementedError("The task has no move()")

    def go_ask(self) -> Ask:
        """What the go cue asks the participant to do."""
        raise NotImplementedError("The task has no go_ask()")

    def target_items(self) -> list[Item]:
        """The targets, measured from the start. They are drawn over it, and under the cursor."""
        return []

    def cursor_item(self, color: str | None) -> Item:
        """The manipulated cursor as an item of the scene. A `color` replaces `cursor_color`."""
        return marks.cursor_item("cursor", self.given, color)

    def cursor_map(self) -> Map:
        """The function that turns the hand's (x, y) into the cursor's, both from the start."""
        return hand_to_cursor(self.given)

    def after_home(self) -> Callable[[], Phase]:
        """The phase that follows once the hand is in the start."""
        return self.hold

    def withhold_s(self) -> float:
        """On a no-go trial, how long after the go cue the hand must stay put. Otherwise inf."""
        return inf

    def on_onset(self) -> None:
        """Prepare for the first scene that shows the target."""

    def animate(self) -> float:
        """Run on each tick from the onset on. Returns when it must run again."""
        return inf

    # The phases.

    def first(self) -> Callable[[], Phase]:
        """Start by guiding the hand home."""
        return self.home

    def home(self) -> Phase:
        """Guide the hand back. The cursor here is the true hand, with no manipulation."""
        stage = self.stage
        self.screen = "home"
        if self._starts_anywhere():
            yield from self._come_to_rest()
            return self.after_home()
        # The cursor is seen only within this distance of the start.
        seen_within = inf if self.given["return_guide"] == "cursor" else self.given["return_radius"]
        forced_s = self.forced_onset_s()
        hand, cursor = self.hand, stage.cursor
        start_x, start_y = self.start_at
        drawn_status = None  # the device's status when the screen was last drawn

        def show_hand() -> None:
            x, y = hand.x - self.home_x, hand.y - self.home_y
            cursor.x, cursor.y = x + start_x, y + start_y
            cursor.visible = drawn_status == "ok" and hypot(x, y) <= seen_within

        home = self.home_x, self.home_y
        self.declare_leeway(Leeway(show_hand, home, inner=self.given["start_radius"]))
        while (self.carried or not (self._at_home() and stage.ready)) and stage.t < forced_s:
            if drawn_status != stage.device:
                drawn_status = self._draw_home()
            show_hand()
            yield forced_s
        self.say()  # takes away any message about the device
        return self.after_home()

    def hold(self) -> Phase:
        """Wait in the start until it is time for the target. A hand that leaves is guided home."""
        stage, hand, cursor = self.stage, self.hand, self.stage.cursor
        self.screen = "hold"
        self.reveal()  # this trial's colours, scenery and text replace the last trial's
        self.tell_pieces("hold")
        self.draw(HOME)
        sound_s, onset_s = self._plan_hold()
        cursor.visible = self.given["hold_cursor"]
        forced_s = self.forced_onset_s()

        def show_hand() -> None:
            cursor.x, cursor.y = self.to_screen(hand.x - self.home_x, hand.y - self.home_y)

        home = self.home_x, self.home_y
        self.declare_leeway(Leeway(show_hand, home, outer=self.given["start_radius"]))
        while True:
            show_hand()
            if stage.t >= forced_s:
                break
            if not (self._at_home() and stage.ready):
                return self.home
            if stage.t >= sound_s:
                sound_s = inf
                self._announced_onset_s = onset_s
                self.draw(HOME, "hold")  # with the sound that the paradigm gives for 'hold'
            if stage.t >= onset_s:
                break
            yield sound_s if sound_s < onset_s else onset_s
        return self._show_target()

    def preview(self) -> Phase:
        """Show the target for `go_delay`, while the hand must stay in the start."""
        stage, hand, cursor = self.stage, self.hand, self.stage.cursor
        self.screen = "preview"
        self.onset = self.draw(None, "preview")
        while stage.t < (end_s := stage.ends(self.onset, self.given["go_delay"])):
            yield min(end_s, self.animate())
            cursor.x, cursor.y = self.to_screen(hand.x - self.origin_x, hand.y - self.origin_y)
            if self.crossing(self.given["start_radius"]):
                return self.miss("too_early")
        return self.react

    def react(self) -> Phase:
        """Give the go cue, and wait for the hand to leave the start."""
        stage, given = self.stage, self.given
        self.screen = "movement"
        cue = self.go(self.go_ask())
        stage.feedback_kind = ""  # a cursor that rests in the start does not count as feedback
        _, longest_s = given["reaction_time"] or (0.0, inf)
        deadline_s = None
        # `wake` is when this must next run if the hand stays still: the earliest of several times.
        # It is lowered with `if`, because on every tick that is quicker than min().
        wake = self.follow_hand()
        sound_timeout_s = stage.t + SOUND_TIMEOUT_S
        self.declare_leeway_within(given["start_radius"])
        while True:
            yield wake
            wake = self.follow_hand()
            animation_s = self.animate()
            if wake > animation_s:
                wake = animation_s
            # Where and when the hand left the start circle, or None if it is still inside.
            leaving = self.hand.crossing(given["start_radius"], self.origin_x, self.origin_y)
            withhold_until_s = inf if cue.at is None else cue.at + self.withhold_s()
            stayed_until_s = leaving.t if leaving else stage.t
            if stayed_until_s >= withhold_until_s:
                return self._end_withheld()
            if leaving:
                return self._left_start(leaving)
            if withhold_until_s < inf:  # a no-go trial cannot be too late
                wake = min(wake, withhold_until_s)
                continue
            if cue.at is None:  # the go cue has not yet been seen or heard
                if cue is stage.awaited_sound and stage.t > sound_timeout_s:
                    raise Abort("interrupted")
                continue
            if stage.t > cue.at + longest_s and "too_late" not in self.faults:
                if "too_late" in given["abort_on"]:
                    return self.miss("too_late")
                self.faults.add("too_late")
                self.draw()
            deadline_s = deadline_s or self.deadline_s()
            if stage.t > deadline_s:
                return self.miss("timeout")
            if wake > deadline_s:
                wake = deadline_s
            if wake > cue.at + longest_s and "too_late" not in self.faults:
                wake = cue.at + longest_s

    # What a subclass's phases call.

    def go(self, ask: Ask) -> Showing:
        """Give the go cue. With `go_cue: sound`, its time is that of its sound's onset."""
        self.cue = super().go(ask)
        if self.given["go_cue"] == "sound":
            self.cue = self.stage.await_sound(self.cue)
        return self.cue

    def declare_leeway(self, leeway: Leeway) -> bool:
        """Let a dry run skip ticks while the hand is in this area. Returns whether it may.

        It may not if the task has pieces, such as regions, or is a lab's own, since their code
        could react to the hand anywhere.
        """
        if self.pieces or self.is_lab_code:
            return False
        self.stage.leeway = leeway
        return True

    def declare_leeway_within(self, radius: float) -> bool:
        """Like `declare_leeway`, for a phase that only moves the cursor within this radius."""
        if self.cursor_range or self.cursor.delay_s:
            return False
        return self.declare_leeway(
            Leeway(self.follow_hand, (self.origin_x, self.origin_y), 0.0, radius)
        )

    def fill_in_optional(self, cells: Row) -> None:
        """Write these values into the row, leaving out the columns that this paradigm lacks.

        An optional column exists only if the paradigm uses its setting, such as `targets`.
        """
        columns = self.trial.paradigm.optional_columns
        self.trial.fill_in(self.row, {name: cells[name] for name in cells if name in columns})

    def to_screen(self, x: float, y: float) -> XY:
        """Where a point that is measured from the start is drawn."""
        return x + self.start_at[0], y + self.start_at[1]

    def place_cursor(self, x: float, y: float, visible: bool = True) -> None:
        """Put the cursor at a point that is measured from the start."""
        self.stage.cursor.place(*self.to_screen(x, y), visible)

    def shape_items(self, written: Iterable[dict[str, Any]]) -> list[Item]:
        """Turn shapes, as a paradigm writes them under `scenery`, into items on the screen.

        The setting `frame` says whether they are placed from this trial's start or from the rig's.
        """
        items = super().shape_items(written)
        return looks.moved(items, *self.start_at) if self.given["frame"] == "start" else items

    def on_change(self, names: Collection[str]) -> None:
        """Apply an event's change of settings, such as a new rotation, to the cursor at once."""
        super().on_change(names)
        if hasattr(self, "cursor") and not self.judged:  # from the onset until the outcome is known
            self.cursor.to_cursor = self.cursor_map()
            if self.screen == "movement":
                self._show_cursor(*self.cursor.to_cursor(self.cursor.hand_x, self.cursor.hand_y))

    def crossing(self, radius: float) -> Point | None:
        """Where and when the hand passed this distance from the start on this tick, if it did."""
        return self.hand.crossing(radius, self.origin_x, self.origin_y)

    def follow_hand(self) -> float:
        """Move the cursor. Returns when that must be done again, should the hand stay still."""
        self._show_cursor(*self.cursor.step(self.stage.t))
        return 0.0 if self.cursor.delay_s else inf

    def _show_cursor(self, x: float, y: float) -> None:
        """Put the cursor at this point from the start, and show it if the feedback is online."""
        anchor, cursor = self.stage.cursor, self.cursor
        anchor.x, anchor.y = x + self.start_at[0], y + self.start_at[1]
        anchor.visible = self.given["feedback"] == "online"
        if anchor.visible and self.cursor_range:
            nearest, farthest = self.cursor_range
            anchor.visible = nearest <= hypot(cursor.hand_x, cursor.hand_y) <= farthest

    def deadline_s(self) -> float:
        """When the movement must have ended, by the setting `timeout`. It is inf until the cue."""
        if self.cue is None or self.cue.at is None or self.given["timeout"] is None:
            return inf
        return float(self.cue.at + self.given["timeout"])

    def forced_onset_s(self) -> float:
        """When the target must appear whatever the participant is doing, or inf if it can wait.

        It cannot wait on a trial with a `period`, or once the hold's sound has announced it.
        """
        if self.judged:
            return inf
        if self.forced:
            return self.earliest_s
        if self._announced_onset_s is not None:
            return self._announced_onset_s
        return inf

    def miss(self, fault: str) -> Callable[[], Phase]:
        """End the attempt with a fault, and change to the screen of the feedback."""
        self.screen = "feedback"
        return super().miss(fault)

    # What is drawn.

    def items(self) -> list[Item]:
        """The start circle, then the guide home or the targets, then the cursor."""
        if self.screen == "home":
            return self._home_items()
        color = self.given["start_color"]
        if self.screen == "movement" and not self.judged:
            color = self._go_color()
        items = [*self._start_items(color), *looks.moved(self.target_items(), *self.start_at)]
        if self.screen not in ("movement", "feedback"):
            items.append(marks.cursor_item("hand", self.given))
        elif self.given["feedback"] != "none":
            late_color = self.given["late_color"] if "too_late" in self.faults else None
            items.append(self.cursor_item(late_color))
        return items

    def between(self) -> list[Item]:
        """The start circle, which stays on the screen between trials.

        With `start: previous`, each reach starts at the target of the one before, so the circle
        moves to this trial's target at once.
        """
        items = self._start_items(self.given["start_color"])
        written_start = self.trial.scope.written.get("start")  # as the paradigm's file has it
        always_previous = written_start and written_start.possible() == ["previous"]
        if always_previous and self.row.get("target_x_m") is not None:
            x, y = self.row["target_x_m"], self.row["target_y_m"]
            return looks.moved(items, x - self.start_at[0], y - self.start_at[1])
        return items

    def _home_items(self) -> list[Item]:
        """The start circle, the ring that shrinks as the hand nears it, and the true cursor."""
        # The last trial's colours stay until the hold, since the new ones may tell what is coming.
        settings = self.backdrop.settings
        color = settings["start_color"]
        items = self._start_items(color)
        if not self._starts_anywhere() and self.given["return_guide"] == "ring":
            x, y = self.start_at
            items.append(Item("guide", "ring", x, y, color=color, follows="radius", line=0.0006))
        return [*items, marks.cursor_item("hand", settings)]

    def _start_items(self, color: str) -> list[Item]:
        shape = self.backdrop.settings["start_shape"]
        if not shape and self.start_at == RIG_START:
            return []
        radius = self.given["start_radius"]
        item = looks.mark("start", shape or "ring", radius, color, *self.start_at)
        # A hidden start stays in the scene, unseen, so that the console and a stand-in can find it.
        return [item if shape else replace(item, opacity=0.0)]

    def _go_color(self) -> str:
        """The start's colour from the go cue on.

        If the target is hidden, the start takes the target's colour, so that there is a cue to see.
        """
        given = self.given
        default = given["start_color"] if given["target_shape"] else given["target_color"]
        color: str = given["go_color"] or default
        return color

    def _draw_home(self) -> str:
        """Draw the way home, with a message if the device is in trouble. Returns its status."""
        status = self.stage.device
        if status == "ok":
            self.say()
        else:
            self.say(status)
        self.draw(HOME)
        return status

    # Helpers of the phases.

    def _starts_anywhere(self) -> bool:
        """Whether to wait for the hand to rest anywhere: with `recentre`, and no `period`."""
        return not self.trial.is_paced and self.given["recentre"]

    def _come_to_rest(self) -> Phase:
        """Wait until the hand has stayed in one place for `SETTLE_S`, and make that its home."""
        stage, hand = self.stage, self.hand
        stage.cursor.visible = False
        drawn_status = None  # the device's status when the screen was last drawn
        rested_s = inf  # when the hand will have rested long enough, if it stays where it is
        while stage.t < self.forced_onset_s():
            if drawn_status != stage.device:
                drawn_status = self._draw_home()
            if rested_s == inf or not (self._at_home() and stage.ready):
                self.home_x, self.home_y = hand.x, hand.y
                rested_s = stage.t + SETTLE_S
            elif stage.t >= rested_s:
                break
            yield min(rested_s, self.forced_onset_s())
        self.say()
        return None

    def _at_home(self) -> bool:
        """Whether the hand is in the start, and none of this tick's readings was outside it."""
        hand, radius = self.hand, self.given["start_radius"]
        if hypot(hand.x - self.home_x, hand.y - self.home_y) < radius:
            return len(hand.readings) < 2 or not hand.crossing(radius, self.home_x, self.home_y)
        return False

    def _plan_hold(self) -> tuple[float, float]:
        """Return when to play the hold's sound (inf for never), and when to show the target.

        The sound announces the target, so it is played once, the time `hold` ahead of it. From then
        on the onset's time is fixed, even if the hand slips out of the start and back.
        """
        now = self.stage.t
        if self._announced_onset_s is not None:
            return inf, self._announced_onset_s
        has_sound = bool(self.given["sounds"].get("hold"))
        if self.forced:
            onset_s = self.earliest_s
        else:
            settling_s = SETTLE_S if has_sound else 0.0
            onset_s = max(now + settling_s + self.given["hold"], self.earliest_s)
        sound_s = onset_s - self.given["hold"] if has_sound else inf
        return sound_s, onset_s

    def _show_target(self) -> Callable[[], Phase]:
        """Begin the attempt at the end of the hold. Returns the next phase."""
        given = self.given
        self.begin()  # from here on, the attempt leaves a row
        if not given["recentre"] and not self._at_home():
            return self.miss("too_early")
        origin = self.origin_x, self.origin_y
        self.cursor = CursorPipeline(self.hand, origin, self.cursor_map(), given["delay"])
        self.on_onset()
        return self.preview if given["go_delay"] else self.react

    def _end_withheld(self) -> Callable[[], Phase]:
        """End a no-go trial on which the hand has stayed in the start. Returns the next phase."""
        self.screen = "feedback"
        self.faults.discard("too_late")
        self.log_moment("withheld")
        self.finish()
        self.stage.cursor.visible = False
        return self.feedback

    def _left_start(self, start: Point) -> Callable[[], Phase]:
        """Log and check the reaction time of a hand that has left. Returns the next phase."""
        given, row = self.given, self.row
        if self.cue is None or self.cue.at is None or start.t < self.cue.at:
            return self.miss("too_early")
        self.start = start
        row["movement_start_s"] = start.t
        row["reaction_time_s"] = reaction_s = round(start.t - self.cue.at, 9)
        self.stage.feedback_kind = "online"  # a cursor that is seen from now on counts as feedback
        self.log_moment("movement_start", start.t)
        # The reading may have come late, and show that the hand had left in time after all.
        self.faults.discard("too_late")
        shortest_s, longest_s = given["reaction_time"] or (0.0, inf)
        if not shortest_s <= reaction_s <= longest_s:
            fault = "too_early" if reaction_s < shortest_s else "too_late"
            if fault in given["abort_on"]:
                return self.miss(fault)
            self.faults.add(fault)
        return self.move
