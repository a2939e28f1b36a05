"""The `Stage`: where a task reads this tick's inputs, and puts its scenes and events.

A session has one stage. On each tick the engine puts the time, the hands' readings and the signals
on it. The running phase reads these, moves anchors such as the cursor, and calls `show` and
`event`. The log then collects the new scenes and events.

The smaller classes here are what the stage is told of the rig (`Timing` and `Setup`), and what it
keeps for the task (`Showing`, `Backdrop` and `Leeway`).
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from math import inf
from typing import Any, NamedTuple

from msgspec import Struct

from rig.engine.hands import XY, Anchor, Point, TrackedHand
from rig.engine.motors import HandMotors
from rig.engine.pair import TWO_HANDS, HandPair
from rig.engine.records import Event, Signal
from rig.engine.scene import Ask, HandAsk, Item, Scene
from rig.engine.stimuli import PatternClock
from rig.paradigm.settings import Extent, Settings

LARGEST_SCREEN: Extent = (-1.0, -1.0, 1.0, 1.0)  # left, bottom, right and top, in metres
# The keys with which a participant goes on. The digits are what a button box sends.
CONFIRM_KEYS = frozenset(("space", "return", "1", "2", "3", "4"))


class Timing(NamedTuple):
    """The usual time between two ticks and between two frames, in seconds.

    A gap longer than `max_gap_s` in either is a stall, which interrupts a movement.
    """

    tick_s: float = 0.005
    frame_s: float = 1 / 60
    max_gap_s: float = 0.05


class Setup(Struct, frozen=True):
    """What an engine is told besides its timing. It is logged, so that a replay is told the same.

    hands          The hands' names. The first is the one that tasks read.
    visible_m      The screen's left, bottom, right and top, in metres from the start.
    planned_per_s  How many trials a second the engine goes through, when a repeat or a skip makes
                   it work the schedule out again. None does it all in one tick, which is needed
                   to replay sessions that the first release stored (session format 1).
    motors         The names of the hands that have motors.
    first_curls    For each of those hands, the strength of its first curl field. The force on a
                   channel's walls is measured as a share of what would cancel this field.
    asks_ready     Whether to wait for a key before the first trial, as after a resume.
    edge_m         For a pointer that the screen's edges stop, such as a mouse's: within this
                   distance of an edge, it counts as stopped. None for other devices.
    """

    hands: tuple[str, ...] = ("hand",)
    visible_m: Extent = LARGEST_SCREEN
    planned_per_s: int | None = 1000
    motors: tuple[str, ...] = ()
    first_curls: dict[str, float | None] = {}
    asks_ready: bool = False
    edge_m: float | None = None


ONE_HAND = Setup()


class Showing:
    """A scene that has been sent to the screen, and that will get there a little later.

    `number` is the scene's number. `at` is None until a flip has shown the scene, and is then that
    flip's time. If `event` is set, an event of that name is logged at that flip.
    """

    __slots__ = ("at", "event", "number")

    def __init__(self, number: int) -> None:
        self.number = number
        self.at: float | None = None
        self.event = ""


class Backdrop(NamedTuple):
    """What surrounds a trial's start, target and cursor, and stays up between trials."""

    settings: Settings  # the trial's settings, for the colours and the font
    scenery: Sequence[Item] = ()  # shapes behind the task that are only to be looked at
    captions: Sequence[Item] = ()  # lines of text in front of it, such as the total score
    # The phases in which an item of the scenery is shown, by its index. An item that is not here is
    # shown in every phase but 'ask', in which a question has the screen.
    during: Mapping[int, Sequence[str]] = {}

    def scenery_in(self, phase: str) -> Sequence[Item]:
        """The items of the scenery that are shown in this phase."""
        if not self.during:
            return () if phase == "ask" else self.scenery
        by_default = () if phase == "ask" else (phase,)
        numbered = enumerate(self.scenery)
        return [item for index, item in numbered if phase in self.during.get(index, by_default)]


class Leeway(NamedTuple):
    """The area in which the hand can move without changing anything but the cursor's place.

    A phase may declare this so that a dry run can skip its ticks. The phase promises that, until
    the time that it has yielded, a tick would only call `place_cursor` as long as the hand is at
    least `inner` and less than `outer` metres from `centre`. During the hold, for example, the area
    is the start circle.
    """

    place_cursor: Callable[[], object] | None = None
    centre: XY | None = None  # None: the hand can go anywhere
    inner: float = 0.0
    outer: float = inf


ANYWHERE = Leeway()


class Stage:
    """The meeting place of the engine and a task: inputs to read, and outputs to set."""

    def __init__(self, timing: Timing, t: float, setup: Setup, anchors: Iterable[str]) -> None:
        self.timing, self.setup = timing, setup
        # A scene is sent this long before it should be seen, so that the nearest flip shows it.
        self.lead_s = timing.frame_s / 2 + timing.tick_s
        # True on a regular tick, and False on the extra one that is made just before each frame.
        self.is_regular_tick = True

        # Inputs, which the engine sets on each tick.
        self.t = t
        self.hands = {name: TrackedHand(name) for name in setup.hands}
        self.hand = self.hands[setup.hands[0]]  # the one that tasks read
        self.motors: dict[str, HandMotors] = {}
        for name in setup.motors:
            motors = HandMotors("" if name == self.hand.name else name)
            self.motors[name] = self.hands[name].motors = motors
        # With two hands, this makes the readings of `hand` from those of the left and the right.
        self.pair = HandPair(self.hands) if setup.hands == TWO_HANDS else None
        self.signals: Sequence[Signal] = ()
        self.device = "ok"  # or the trouble with a hand in use: lost, unhomed, motors_off ...
        self.last_flip_s = -inf
        self._hands_in_use = list(self.hands.values())  # those whose devices must be working

        # Outputs, which are logged.
        self.cursor = Anchor()
        self.input = Anchor()  # the motion that a tracking trial makes
        self.task_anchors = tuple(anchors)  # the names of any further anchors
        self.anchors = {"cursor": self.cursor, "input": self.input}
        self.anchors.update((name, Anchor()) for name in self.task_anchors)
        self.trial = self.attempt = self.phase = 0
        self.scene = Scene(0)
        self.hand_asks: tuple[HandAsk, ...] = ()  # what the next scenes ask of each of two hands
        self.events: list[Event] = []
        self.new_scenes: list[Scene] = []
        self.scenes_awaiting_flip: list[Showing] = []
        self.awaited_sound: Showing | None = None  # a scene whose sound has not yet begun
        self._pattern_clock = PatternClock()  # notes when each grating or dot pattern appeared
        self._phase_numbers: dict[str, int] = {}

        self.leeway: Leeway | None = None  # of the phase under way, if it has any

        # The last trial's backdrop, which stays up until the hand is back in the start.
        self.backdrop: Backdrop | None = None

        # From the go cue to the movement's end, the longest gaps between ticks and between flips
        # are kept. Too long a gap is a stall, which then interrupts the attempt.
        self.stall_interrupts = False
        self.tick_gap_s = self.frame_gap_s = 0.0
        # What a visible cursor would count as now: 'online' feedback, 'endpoint' feedback, or ''
        # for neither. `feedback_seen` holds the kinds that this attempt has really shown.
        self.feedback_kind = ""
        self.feedback_seen: set[str] = set()

    @property
    def ready(self) -> bool:
        """Whether the devices of the hands in use are working, and the screen is flipping."""
        return self.device == "ok" and self.t - self.last_flip_s <= self.timing.max_gap_s

    def use_hands(self, names: Iterable[str]) -> None:
        """From now on, only these hands' devices must be working for the stage to be `ready`."""
        self._hands_in_use = [self.hands[name] for name in names]
        if self.pair and self.hand in self._hands_in_use:
            self._hands_in_use += [self.hands[side] for side in self.pair.sides]
        self._update_device_status()

    def set_status(self, hand: str, status: str) -> None:
        """Note the status that a hand's device has reported, such as 'ok' or 'lost'."""
        self.hands[hand].status = status
        self._update_device_status()

    def set_motor_state(self, hand: str, state: str) -> None:
        """Note the state that a hand's motors have reported, such as 'on'."""
        self.motors[hand].state = state
        self._update_device_status()

    def ease_off(self) -> None:
        """Ramp down the forces on every hand."""
        for motors in self.motors.values():
            motors.ease_off()

    def _update_device_status(self) -> None:
        """Set `device` from the hands that are in use, and from their motors."""
        troubles = [hand.status for hand in self._hands_in_use if hand.status != "ok"]
        for hand in self._hands_in_use:
            if hand.motors and hand.motors.required and hand.motors.state != "on":
                troubles.append("motors_off")
        if "unhomed" in troubles:  # it comes first: homing can be done while another hand is lost
            self.device = "unhomed"
        else:
            self.device = troubles[0] if troubles else "ok"

    def on_screen(self, x: float, y: float) -> bool:
        """Whether the screen shows this point."""
        left, bottom, right, top = self.setup.visible_m
        return left <= x <= right and bottom <= y <= top

    def stopped_by_edge(self, x: float, y: float) -> bool:
        """Whether the hand is a pointer, like a mouse's, that the screen's edge stops here."""
        if self.setup.edge_m is None:
            return False
        left, bottom, right, top = self.setup.visible_m
        return min(map(abs, (x - left, x - right, y - bottom, y - top))) <= self.setup.edge_m

    def event(self, name: str, value: Any = None, at_s: float | None = None) -> Event:
        """Log an event. `at_s` is when it happened, if that is known more exactly than the tick."""
        event = Event(self.t, self.trial, name, value, False, at_s)
        self.events.append(event)
        return event

    def enter(self, phase: str) -> None:
        """Log the start of a phase. Each gets a number when it first occurs, which ticks log."""
        self.phase = self._phase_numbers.setdefault(phase, len(self._phase_numbers))
        self.leeway = None
        self.event("phase", phase)

    def show(
        self, items: Sequence[Item], ask: Ask, settings: Settings, sounds: Sequence[str] = ()
    ) -> Showing:
        """Send a new scene to the screen, and play these sounds with it.

        `ask` says what the participant is to do now, and `settings` gives the background and font.
        """
        number = self.scene.number + 1
        self.scene = Scene(
            number,
            items=tuple(self._pattern_clock.stamp(items, self.t)),
            ask=ask,
            sounds=tuple(sounds),
            background=settings["background"],
            font=settings["font"],
            cue=self.stall_interrupts,  # lights the patch at which a photodiode times the screen
            anchors=self.task_anchors,
            hands=self.hand_asks,
        )
        self.new_scenes.append(self.scene)
        showing = Showing(number)
        self.scenes_awaiting_flip.append(showing)
        return showing

    def note_flip(self, flip_s: float, number: float) -> None:
        """Note that a frame with the scene of this number has reached the screen."""
        if self.stall_interrupts and flip_s - self.last_flip_s > self.frame_gap_s:
            self.frame_gap_s = flip_s - self.last_flip_s
        self.last_flip_s = flip_s
        while self.scenes_awaiting_flip and self.scenes_awaiting_flip[0].number <= number:
            showing = self.scenes_awaiting_flip.pop(0)
            showing.at = flip_s
            if showing.event:
                self.event(showing.event, at_s=flip_s)
        if self.feedback_kind and self.feedback_kind not in self.feedback_seen:
            self.note_feedback()

    def await_sound(self, showing: Showing) -> Showing:
        """A second `Showing` of this scene, whose `at` becomes the time when its sound began."""
        self.awaited_sound = Showing(showing.number)
        return self.awaited_sound

    def note_sound_onset(self) -> None:
        """Look among this tick's signals for the onset of the sound that is awaited."""
        for name, value, at_s in self.signals:
            awaited = self.awaited_sound
            if name == "sound_onset" and awaited and value["scene"] == awaited.number:
                awaited.at = at_s
                self.awaited_sound = None

    def note_feedback(self) -> None:
        """If the frame that was just shown had a visible cursor, add to `feedback_seen`."""
        if self.scenes_awaiting_flip:  # the frame showed an older scene than `self.scene`
            return
        for item in self.scene.items:
            if item.role == "cursor":
                anchor = self.anchors.get(item.follows)
                if anchor is None or (anchor.visible and self.on_screen(anchor.x, anchor.y)):
                    self.feedback_seen.add(self.feedback_kind)

    def ends(self, showing: Showing, seconds: float) -> float:
        """When to take a scene away, for it to have been seen for `seconds`.

        This is inf until the scene has reached the screen.
        """
        return inf if showing.at is None else showing.at + seconds - self.lead_s

    def pressed(self) -> list[str]:
        """The keys that were pressed since the last tick, with the repeats of a held arrow."""
        return [signal.value for signal in self.signals if signal.name in ("key", "key_held")]

    # Shortcuts for a lab's own task with one hand, one cursor and one moving target.

    def crossing(self, radius: float, x0: float = 0.0, y0: float = 0.0) -> Point | None:
        """Where and when the hand left a circle around (x0, y0) on this tick, if it did."""
        return self.hand.crossing(radius, x0, y0)

    @property
    def hand_x(self) -> float:
        """The x of the hand that tasks read."""
        return self.hand.x

    @property
    def hand_y(self) -> float:
        """The y of the hand that tasks read."""
        return self.hand.y

    @property
    def cursor_x(self) -> float:
        """The cursor's x."""
        return self.cursor.x

    @cursor_x.setter
    def cursor_x(self, value: float) -> None:
        self.cursor.x = value

    @property
    def cursor_y(self) -> float:
        """The cursor's y."""
        return self.cursor.y

    @cursor_y.setter
    def cursor_y(self, value: float) -> None:
        self.cursor.y = value

    @property
    def cursor_visible(self) -> bool:
        """Whether items that follow the cursor are drawn."""
        return self.cursor.visible

    @cursor_visible.setter
    def cursor_visible(self, value: bool) -> None:
        self.cursor.visible = value

    @property
    def input_x(self) -> float:
        """The x of the anchor 'input'."""
        return self.input.x

    @input_x.setter
    def input_x(self, value: float) -> None:
        self.input.x = value

    @property
    def input_y(self) -> float:
        """The y of the anchor 'input'."""
        return self.input.y

    @input_y.setter
    def input_y(self, value: float) -> None:
        self.input.y = value
