"""A simulated participant: it reads each scene, asks its learner where to aim, and moves.

A reach goes like this. `_look` takes in each new scene, and so finds the target. At the go cue,
`asked` gives the learner a `Cue`, gets a direction back, and plans the movement. `_watch` then
follows the cursor on each frame. When the feedback is over, `_learn` tells the learner what was
seen. Throughout, it obeys the scene's `ask`, whose `extent` says how far to move, in metres.

The details are left to other modules of this package: `manner` (timing and curved paths),
`steering` (reaches that are guided by sight into targets or along a corridor), `correcting`
(responses to jumps and tones), `choosing` (among several targets) and `remapping` (a mirrored or
turned cursor in tracking).

Points are often complex numbers here, x + yj, so that multiplying by `rect(1, angle)` turns a step.
"""

from cmath import rect
from collections.abc import Sequence
from copy import deepcopy
from itertools import pairwise
from math import acos, copysign, hypot, pi, radians
from random import Random

from msgspec.structs import replace

from rig import angles
from rig.engine.records import Event, Reading, Signal, Tick
from rig.engine.scene import Ask, Item, Scene
from rig.models.learner import Cue, Learner, Seen
from rig.simulation.body import Body, Stroke, eased
from rig.simulation.choosing import Chooser
from rig.simulation.correcting import DELAY_S, Corrections, with_items_in_place
from rig.simulation.manner import (
    CORRECTION_S,
    CORRECTS_AFTER_S,
    ERROR_NOTICED_AT,
    manner_of,
    turned,
)
from rig.simulation.remapping import Remapping
from rig.simulation.steering import (
    OVERSHOOT,
    Steering,
    has_targets_waiting,
    needs_steering,
    path_through,
    place_of,
    way_to,
)

# Where these fields are in a `tick`, the logged row of numbers of the tick that a frame shows.
_CURSOR_X, _CURSOR_Y, _VISIBLE, _INPUT_X, _INPUT_Y = map(
    Tick._fields.index, ("cursor_x_m", "cursor_y_m", "cursor_visible", "input_x_m", "input_y_m")
)
_HAND_X, _HAND_Y = map(Tick._fields.index, ("hand_x_m", "hand_y_m"))

ARM_M = 0.5  # the hand goes no further from the start, however large an error grows


class Participant(Body):
    """A stand-in that reaches and tracks as its learner says.

    `day_s` is the time at which this session began on the learner's own clock, which runs on from
    one day to the next.
    """

    def __init__(self, learner: Learner, day_s: float = 0.0) -> None:
        super().__init__()
        self.learner, self.day_s = learner, day_s
        self.manner = manner_of(learner)
        self._chooser = Chooser(getattr(learner, "random", None) or Random(0))

        # What it has seen of the trial.
        self._target: Item | None = None  # the one that it has chosen, or must reach first
        self._first_target_deg: float | None = None  # the target's direction when first seen
        self._last_target_deg: float | None = None  # and when last seen, after any jump
        self._color = ""  # the contextual cue that the learner is told, usually the target's colour
        self._start_radius = 0.005
        self._cursor: tuple[float, float] | None = None  # as last seen, from the start
        self._cursor_is_final = False  # from then on, the cursor says no more about the aim
        self._cloud_offset = 0j  # from a cursor that is drawn as scattered dots to their middle
        self._hand_seen = 0j  # from the start, on the last frame of a steered reach
        self._feedback: tuple[Item, ...] = ()
        self._to_report = False  # a direction is to be reported on the next frame

        # The newest reach.
        self._reaching = False  # from the go cue until the feedback is over
        self._cue = Cue(0.0, None, "")
        self._hand_deg: float | None = None  # the direction in which it set off
        self._leaves_s = 0.0  # when it is to leave the start
        # Three ways in which it may change under way: by steering into targets, by correcting for
        # events, or else by putting right this share of the cursor's error.
        self._steering: Steering | None = None
        self._event_corrections: Corrections | None = None
        self._share_to_correct = 0.0

        # Tracking.
        self._tracking_from_s: float | None = None  # when it began, or None while it does not track
        self._tracking_error_m = 0.0, 0.0  # along x and y
        self._remapping = Remapping()
        self._second_axis = _PlainTracker()  # moves the hand along y: a learner tracks along x only

    def left_hand(self) -> Body:
        """A participant like this one, with the learner's other hand."""
        # The second argument tells `deepcopy` what to put in the learner's place.
        return deepcopy(self, {id(self.learner): self.learner.left_hand()})

    def see(self, scene: Scene, tick: Sequence[float] | None, t: float) -> None:
        """Look at a frame: at its targets and feedback, and at where the cursor is."""
        if scene is not self.scene:
            self._look(scene)
            super().see(scene, tick, t)
        if tick is None:
            return
        if self._to_report:
            self._to_report = False
            about = scene.ask.about  # 'before' a reach or 'after' it
            cue = self._cue if about == "after" else self._cue_at(t)
            hand = self._hand_deg if about == "after" else None
            self.point(self.learner.report(about, cue, hand), (tick[_CURSOR_X], tick[_CURSOR_Y]), t)
        elif self._reaching:
            if self._event_corrections:
                scene = with_items_in_place(scene, tick)
                self._event_corrections.see(scene, tick, t)
            self._watch(scene, tick, t)
        elif self._tracking_from_s is not None:
            self._tracking_error_m = _tracking_error(scene, tick)
            # In pursuit it is the target that follows the paradigm's input, and so moves.
            in_pursuit = any(item.follows == "input" for item in scene.items)
            if in_pursuit and scene.ask.about == "position" and tick[_VISIBLE]:
                self._remapping.watch((self.x, self.y), (tick[_CURSOR_X], tick[_CURSOR_Y]))
                self._tracking_error_m = self._remapping.for_hand(self._tracking_error_m)

    def _watch(self, scene: Scene, tick: Sequence[float], t: float) -> None:
        """Follow the cursor on one frame of a reach, or of its feedback (the action 'watch').

        The error that is kept for the learner is that of the first movement, before any correction.
        """
        steering = self._steering
        cursor = None
        if tick[_VISIBLE]:
            cursor = complex(tick[_CURSOR_X], tick[_CURSOR_Y]) + self._cloud_offset
        if steering and scene.ask.action != "watch":
            self._hand_seen = complex(tick[_HAND_X], tick[_HAND_Y]) - complex(*self.home)
            steering.see(scene, cursor, t)
        # The feedback of a steered reach shows where it was steered to, and not how it was aimed.
        tells_of_aim = steering is None or scene.ask.action != "watch" or not self._cursor
        if cursor is not None and tells_of_aim:
            self._note_cursor(cursor)
            if self._share_to_correct:
                self._correct(scene.ask.extent, t)

    def _correct(self, extent: float, t: float) -> None:
        """Once the cursor has come far enough to judge its direction, turn the rest of the path."""
        error = self._seen_error(self._first_target_deg)
        if error is None or not self._path or self._cursor is None:
            return
        if hypot(*self._cursor) < ERROR_NOTICED_AT * extent:
            return
        seconds = self._until_s - self._from_s
        from_share = (t + CORRECTS_AFTER_S - self._from_s) / seconds
        turn_deg = -self._share_to_correct * error
        self._path = turned(self._path, turn_deg, from_share, CORRECTION_S / seconds)
        self._share_to_correct = 0.0
        self._cursor_is_final = True

    def _note_cursor(self, place: complex) -> None:
        """Remember where the cursor was seen, as long as that tells how the reach was aimed."""
        if self._cursor_is_final:
            return
        cursor, steering = place - complex(*self.home), self._steering
        if steering is None or steering.on_first_movement:
            cursor = steering.aiming_cursor(cursor, self._hand_seen) if steering else cursor
            self._cursor = cursor.real, cursor.imag

    def notify(self, events: Sequence[Event]) -> None:
        """Learn from the session's last reach, after which no frame is shown."""
        for event in events:
            if event.name == "session_end" and self._reaching:
                self._learn()

    def _look(self, scene: Scene) -> None:
        """Take in a new scene: the target, the cue's colour and the feedback."""
        action = scene.ask.action
        if self._reaching and action != "watch" and not action.startswith("reach"):
            self._learn()
        if action == "watch":
            self._feedback = scene.items
        elif not self._reaching and self.scene.ask.action != "home":
            self._first_target_deg = self._last_target_deg = self._target = None
        self._look_at_targets(scene)
        for item in scene.items:
            if item.role == "cursor":
                self._look_at_cursor(item)
            elif item.role == "start":
                self._start_radius = item.width / 2
                if self._first_target_deg is None and not self._reaching:
                    # With no target, the cue may be the start's colour before the go cue or at it.
                    is_go = action.startswith("reach")
                    changed_at_go = is_go and self._color not in ("", item.color)
                    self._color = f"{self._color} {item.color}" if changed_at_go else item.color

    def _look_at_targets(self, scene: Scene) -> None:
        """Choose a target when they first appear, and from then on keep an eye on that one."""
        start = complex(*self.start_in(scene))
        shown = [
            item
            for item in scene.items
            if item.role in ("target", "preview") and place_of(item) != start
        ]
        if self._target is not None:
            shown = [item for item in shown if item.id == self._target.id]
        if not shown:
            return
        # Targets with no `id` come from a lab's own task, and the first is the one to aim at.
        is_new = self._target is None
        self._target = self._chooser.choose(shown) if is_new and shown[0].id else shown[0]
        self._last_target_deg = _direction_of(place_of(self._target) - start)
        if is_new:
            self._first_target_deg, self._color = self._last_target_deg, self._target.color
            # Where the movement will go on to is part of its context, as a colour is.
            for item in scene.items:
                if item.role == "waiting":  # a target whose turn is still to come
                    self._color += f" then {round(_direction_of(place_of(item) - start)) % 360}"

    def _look_at_cursor(self, item: Item) -> None:
        """Take in how the cursor is drawn.

        A cursor that moves and has `points` is a cloud of dots, and is seen at their mean. One that
        stands still and has `points` is a drawing of the path, and is seen at its end.
        """
        if item.follows and item.points:
            middle = sum(complex(*point) for point in item.points) / len(item.points)
            self._cloud_offset = complex(round(middle.real, 6), round(middle.imag, 6))
        elif item.follows:
            self._cloud_offset = 0j
        elif item.points:
            self._note_cursor(place_of(item) + complex(*item.points[-1]))

    def learner_time_s(self, t: float) -> float:
        """The time that the learner is told when the session's clock shows `t`."""
        return t + self.day_s

    def _cue_at(self, t: float) -> Cue:
        target = None if self._first_target_deg is None else round(self._first_target_deg % 360, 9)
        return Cue(self.learner_time_s(t), target, self._color)

    def asked(self, scene: Scene, t: float) -> None:
        """Begin the reach, the report or the tracking that the screen asks for."""
        super().asked(scene, t)
        action = scene.ask.action
        self._tracking_from_s = None
        if action.startswith("reach") and scene.ask.about != "withhold":  # not a no-go trial
            # With `no_aiming`, the instruction is to go straight for the target.
            self._cue = self._cue_at(t)._replace(no_aiming=scene.ask.no_aiming)
            self._cursor, self._feedback = None, ()
            self._hand_deg = self.learner.aim(self._cue)
            self._reaching = True
            stray_deg = self.manner.stray_direction()  # None, unless it slips to a random direction
            ask = self.manner.timed(scene.ask)
            self._cursor_is_final = stray_deg is not None  # nobody learns from a slip
            if stray_deg is not None:
                self._hand_deg = stray_deg
            self._reach(replace(scene, ask=ask), self._hand_deg, t)
            self._event_corrections = self._ready_to_correct(ask, self._hand_deg, t)
            is_plain = not (self._steering or self._event_corrections)
            self._share_to_correct = self.manner.correction(scene.ask) if is_plain else 0.0
            self._leaves_s = t + ask.reaction_s
        elif action.startswith("reach") and t + DELAY_S < self._leaves_s:
            # The signal to withhold the reach has come in time, though reacting takes `DELAY_S`.
            self._reaching = False
            self.go_home(t + DELAY_S)
        elif action.startswith("report"):
            self._to_report = True
        elif action == "track":
            self.learner.start_tracking(self.learner_time_s(t), scene.ask.about)
            self._remapping = Remapping()
            self._second_axis.start_tracking(t, scene.ask.about)
            self._tracking_from_s = t
            self._tracking_error_m = 0.0, 0.0
            self._path = None

    def _reach(self, scene: Scene, direction: float, t: float) -> None:
        """Plan a reach that leaves the start, and ends, at the times that are asked for."""
        ask, target = scene.ask, self._target
        x0, y0 = self.home
        self._steering = None
        if target and self._first_target_deg is not None and needs_steering(scene):
            self._steer(scene, target, rect(1, radians(direction - self._first_target_deg)), t)
            return
        extent = abs(place_of(target) - complex(x0, y0)) if target and target.id else ask.extent
        # A plain 'reach' shoots through the target, and 'reach_back' goes out and returns.
        length = extent * (OVERSHOOT if ask.action == "reach" else 1)
        from_s, seconds = self._timing(ask, length, extent, t)
        x, y = angles.point(direction, length)
        legs = 2 if ask.action == "reach_back" else 1

        def path(share: float) -> tuple[float, float]:
            out = eased(share * legs)
            return x0 + x * out, y0 + y * out

        centre = self.home if legs == 1 else None
        self.move(from_s, seconds * legs, self.manner.curved(path, direction, extent), centre)

    def _ready_to_correct(self, ask: Ask, direction: float, t: float) -> Corrections | None:
        """Prepare to correct the reach that was just planned, if events may call for it."""
        # With `corrects` the target or the cursor may move. With `on_beat` tones may lead in.
        if not (self._path and (ask.corrects or ask.on_beat)):
            return None
        target = self._target
        if target and (self._steering or target.id):
            goal = place_of(target)
        else:
            towards = direction if self._first_target_deg is None else self._first_target_deg
            goal = complex(*self.home) + rect(ask.extent, radians(towards))
        plan = self._from_s, self._until_s - self._from_s, self._path
        return Corrections(self, ask, plan, t, goal, target.id if target else "")

    def _steer(self, scene: Scene, target: Item, turn: complex, t: float) -> None:
        """Plan the first movement of a steered reach, which heads for the target's middle.

        Multiplying by `turn` turns it by the angle from the target at which the learner aims.
        """
        start = complex(*self.home)
        way = [start + (point - start) * turn for point in way_to(scene, start, place_of(target))]
        curved = len(way) > 2  # it follows a corridor
        length = sum(abs(b - a) for a, b in pairwise(way))
        # How far along the way the movement time ends: at the target's edge or, for a reach that
        # shoots through the target, at its middle.
        timed_length = max(length - min(target.width, target.height) / 2, length / 2)
        if scene.ask.action == "reach" and not has_targets_waiting(scene):
            way.append(way[-1] + (OVERSHOOT - 1) * (way[-1] - start))
            length, timed_length = length + abs(way[-1] - way[-2]), length
        path, step = path_through(way), place_of(target) - start
        if not curved:
            path = self.manner.curved(path, _direction_of(step), abs(step))
        self.move(*self._timing(scene.ask, length, timed_length, t), path)
        self._steering = Steering(self, target, turn, scene.ask.movement_s, curved)

    def _timing(self, ask: Ask, length: float, ends_at: float, t: float) -> tuple[float, float]:
        """When to begin a movement of this `length`, and how many seconds to take over it.

        The reaction time is measured until the hand leaves the start, and the movement time from
        there until it has gone `ends_at` metres. Both are to come out as `ask` says.
        """
        leaves = _share_of_time(self._start_radius / length)
        ends = _share_of_time(ends_at / length)
        seconds = ask.movement_s / max(ends - leaves, 0.1)
        return t + max(ask.reaction_s - leaves * seconds, 0.0), seconds

    def _learn(self) -> None:
        """Tell the learner what was seen of the reach that has just ended."""
        self._reaching = False
        if self._hand_deg is None or (self._path and (self.x, self.y) == self.home):
            return  # the trial was over before the hand had moved
        if self._event_corrections and self._event_corrections.has_corrected:
            self._cursor = None  # where it went says nothing of the aim
        outcomes = {item.role: item.value for item in self._feedback if item.value is not None}
        seen = Seen(
            cue=self._cue,
            hand_deg=self._hand_deg,
            error_deg=self._seen_error(self._first_target_deg),
            task_error_deg=self._seen_error(self._last_target_deg),
            rewarded=bool(outcomes["reward"]) if "reward" in outcomes else None,
            score=outcomes.get("score"),
            feedback=self._feedback,
        )
        self.learner.learn(seen)
        self._chooser.learn(seen.rewarded, seen.score)

    def _seen_error(self, target_deg: float | None) -> float | None:
        """The angle from this target to the last cursor seen, if both had a direction."""
        if target_deg is None or self._cursor is None or hypot(*self._cursor) <= 1e-9:
            return None
        return angles.wrap(angles.direction(*self._cursor) - target_deg)

    def still_until(self) -> float:
        """The time until which it does nothing. While it tracks, it is never still."""
        return 0.0 if self._tracking_from_s is not None else super().still_until()

    def stroke(self) -> Stroke | None:
        """The planned movement, for a dry run to skip over, unless what is seen may change it."""
        reacts = self._steering or self._event_corrections or self._share_to_correct
        if not (self._path and self._centre) or self._to_report or (self._reaching and reacts):
            return None
        return Stroke(self._from_s, self._until_s, self._path, self._centre)

    def poll(self, t_s: float) -> tuple[Sequence[Reading], Sequence[Signal]]:
        """The hand's position at this time, and the signals, such as keys, whose time has come."""
        if self._tracking_from_s is not None:
            since = t_s - self._tracking_from_s
            self.x = _within_reach(self.learner.steer(since, self._tracking_error_m[0]))
            if self._tracking_error_m[1]:
                self.y = _within_reach(self._second_axis.steer(since, self._tracking_error_m[1]))
        return super().poll(t_s)


class _PlainTracker(Learner):
    """A learner that only tracks, in the way that every learner can, and learns nothing."""

    def aim(self, cue: Cue) -> float:
        raise NotImplementedError

    def learn(self, seen: Seen) -> None:
        raise NotImplementedError


def _direction_of(step: complex) -> float:
    return angles.direction(step.real, step.imag)


def _share_of_time(share_of_length: float) -> float:
    """The share of its time in which a movement covers this share of its length: see `eased`."""
    return acos(1 - 2 * min(share_of_length, 1)) / pi


def _tracking_error(scene: Scene, tick: Sequence[float]) -> tuple[float, float]:
    """How far the cursor is seen to be from the target. A hidden cursor shows no error."""
    if not tick[_VISIBLE]:
        return 0.0, 0.0
    if any(item.follows == "input" for item in scene.items):
        return tick[_CURSOR_X] - tick[_INPUT_X], tick[_CURSOR_Y] - tick[_INPUT_Y]
    return tick[_CURSOR_X], tick[_CURSOR_Y]


def _within_reach(position_m: float) -> float:
    return position_m if -ARM_M < position_m < ARM_M else copysign(ARM_M, position_m)
