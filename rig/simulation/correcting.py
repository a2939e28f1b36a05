"""How a simulated participant changes a reach in response to events within the trial.

It corrects for a target that jumps or moves, and for a cursor that jumps. It also shifts the start
of a reach to keep time with a series of tones. `rig.simulation.participant` makes a `Corrections`
for each reach that may need this, and shows it every frame.

Points are complex numbers here, x + yj, so that one multiplication turns and scales a step. A
`tick` is the logged row of numbers of the tick that a frame shows.
"""

from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace

from rig.engine.records import Tick
from rig.engine.scene import Ask, Scene
from rig.simulation.body import Body, Trajectory, eased
from rig.simulation.steering import LEAST_STEP_M

DELAY_S = 0.12  # from a change on the screen to the first change in the hand's path
CORRECTION_S = 0.15  # from there until the hand heads for its new goal
LEAST_JUMP_M = 0.003  # a smaller jump of the cursor is not noticed
BEAT_SPREAD_S = 0.04  # tones whose intervals differ by less than this are a beat
# Where these fields are in a tick. Each y comes straight after its x.
_HAND, _CURSOR, _VISIBLE = map(Tick._fields.index, ("hand_x_m", "cursor_x_m", "cursor_visible"))


def with_items_in_place(scene: Scene, tick: Sequence[float] | None) -> Scene:
    """The scene as it was drawn, with each item that follows an anchor moved to that anchor."""
    if tick is None or not any(item.follows in scene.anchors for item in scene.items):
        return scene
    items = list(scene.items)
    for index, item in enumerate(items):
        if item.follows in scene.anchors:
            # After its own fields, a tick has three for each anchor: x, y and visible.
            first = len(Tick._fields) + 3 * scene.anchors.index(item.follows)
            if first + 2 < len(tick) and tick[first + 2]:
                items[index] = replace(item, x=tick[first], y=tick[first + 1])
    return replace(scene, items=tuple(items))


class Corrections:
    """Bends one planned reach towards a target that has moved, and against a cursor that has.

    `ask` holds this reach's reaction time and movement time, and `go_s` is the time of the go cue.
    `plan` is when the reach begins, how many seconds it lasts, and its path: a function from the
    share of that time, from 0 to 1, to the hand's position. `goal` is the position of the target
    with `target_id` or, if no target was seen, the point at which the reach aims.
    """

    def __init__(
        self,
        body: Body,
        ask: Ask,
        plan: tuple[float, float, Trajectory],
        go_s: float,
        goal: complex,
        target_id: str,
    ) -> None:
        self._body, self._goal, self._target_id = body, goal, target_id
        self._from_s, self._seconds, self._planned_path = plan
        self._leaves_s = go_s + ask.reaction_s  # when the hand is to leave the start
        self._arrives_s = self._leaves_s + ask.movement_s
        self._start = complex(*self._planned_path(0.0))
        # Each change of the hand's goal: when it begins, and by how much the goal moves.
        self._changes: list[tuple[float, complex]] = []
        self._target_moved = 0j  # from `goal` to where the target will be on arrival
        self._cursor_jumped = 0j  # the sum of the cursor's jumps
        self._corrected = 0j  # the sum of the changes
        self._cursor_per_hand = 1 + 0j  # the cursor's step for a step of the hand
        self._target_seen: tuple[float, complex] | None = None  # when, and where
        self._cursor_seen: tuple[complex, complex] | None = None  # the hand, and the cursor
        self._scene_number = body.scene.number
        self._tones: list[float] = []  # when each was heard
        body.move(self._from_s, self._seconds, self._path)

    @property
    def has_corrected(self) -> bool:
        """Whether it has seen cause to change the reach."""
        return bool(self._changes)

    def see(self, scene: Scene, tick: Sequence[float], t: float) -> None:
        """Look at a frame shown at `t`. Pass its scene as `with_items_in_place` gives it."""
        is_new = scene.number != self._scene_number
        self._scene_number = scene.number
        if scene.ask.on_beat and scene.sounds and (is_new or not self._tones):
            self._hear(t)
        if not scene.ask.corrects:
            return
        self._watch_target(scene, t)
        self._watch_cursor(scene, tick, is_new)
        wanted = (self._target_moved - self._cursor_jumped) / self._cursor_per_hand
        if abs(wanted - self._corrected) > 1e-6:
            self._changes.append((t + DELAY_S, wanted - self._corrected))
            self._corrected = wanted

    def _hear(self, t: float) -> None:
        """Take in a tone. If the tones keep a beat, the reach is to start on the nearest one."""
        tones = self._tones
        tones.append(t)
        intervals = [later - earlier for earlier, later in pairwise(tones)]
        if not intervals or max(intervals) - min(intervals) > BEAT_SPREAD_S:
            return
        beat_s = sum(intervals) / len(intervals)
        if beat_s < DELAY_S or t >= self._from_s:
            return
        ahead_s = self._leaves_s - t
        beats = round(ahead_s / beat_s)
        if beats >= 1:
            # This is negative if the reach is brought forward, but it cannot begin before now.
            shift_s = max(beats * beat_s - ahead_s, t - self._from_s)
            self._from_s += shift_s
            self._leaves_s += shift_s
            self._arrives_s += shift_s
            self._body.move(self._from_s, self._seconds, self._path)

    def _watch_target(self, scene: Scene, t: float) -> None:
        """Note where the target will be on arrival. One that jumps is taken to stay there."""
        for item in scene.items:
            if item.role == "target" and item.id == self._target_id:
                place, velocity = complex(item.x, item.y), 0j
                if item.follows and self._target_seen and t > self._target_seen[0]:
                    velocity = (place - self._target_seen[1]) / (t - self._target_seen[0])
                self._target_seen = (t, place) if item.follows else None
                self._target_moved = place + velocity * max(self._arrives_s - t, 0.0) - self._goal

    def _watch_cursor(self, scene: Scene, tick: Sequence[float], is_new_scene: bool) -> None:
        """Note any jump of the cursor, which is a step that the hand's own does not explain."""
        if not tick[_VISIBLE] or not any(item.role == "cursor" for item in scene.items):
            self._cursor_seen = None
            return
        hand, cursor = complex(*tick[_HAND : _HAND + 2]), complex(*tick[_CURSOR : _CURSOR + 2])
        before = self._cursor_seen
        self._cursor_seen = hand, cursor
        if before is None:
            if is_new_scene:  # a hidden cursor has appeared: compare it with the felt hand
                self._cursor_jumped = cursor - hand
            return
        hand_before, cursor_before = before
        hand_step, cursor_step = hand - hand_before, cursor - cursor_before
        jump = cursor_step - self._cursor_per_hand * hand_step
        if is_new_scene and abs(jump) > LEAST_JUMP_M:
            self._cursor_jumped += jump
        elif min(abs(hand_step), abs(cursor_step)) > LEAST_STEP_M:
            self._cursor_per_hand = cursor_step / hand_step

    def _path(self, share: float) -> tuple[float, float]:
        """The planned path, with the changes that have begun by this share of its time."""
        t = self._from_s + share * self._seconds
        planned = complex(*self._planned_path(share))
        # Each change sets in gradually: `eased` rises smoothly from 0 to 1.
        change = sum(
            step * eased(min((t - begins_s) / CORRECTION_S, 1.0))
            for begins_s, step in self._changes
            if begins_s < t
        )
        # The further out the hand is, the more of the change it has made.
        point = planned + change * abs(planned - self._start) / (abs(self._goal - self._start) or 1)
        return point.real, point.imag
