"""The engine: it takes each tick's inputs, and gives back the tick to be logged and drawn.

The loop in `rig.running` calls `Engine.step` once a tick. The engine puts the inputs on the
`Stage`: the readings of the hands, the flips of the screen, and signals. It then lets the
`Sequencer`, which leads the session through its trials and pauses, run for that one tick.

A dry run saves time by not stepping through ticks on which nothing would happen. It uses
`is_settled`, `skip` and `glide` for that.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import nan

from rig.engine.hands import XY, X, Y
from rig.engine.motors import ForceRows
from rig.engine.pair import TWO_HANDS
from rig.engine.progress import Progress
from rig.engine.records import Reading, Signal, Tick
from rig.engine.sequencer import Sequencer
from rig.engine.stage import ONE_HAND, Setup, Stage, Timing
from rig.engine.task import Abort

# The first hand is the one that tasks read, `stage.hand`. These are the readings of the others
# (left and right), by the hand's name.
OtherReadings = Mapping[str, Sequence[Reading]]


class Engine:
    """Runs a session one tick at a time. Call `step` with each tick's inputs.

    `status` is 'running' until the session ends as 'complete', 'stopped' or 'failed'. `wake` is the
    time at which the engine must be stepped again even if no input arrives, for example because a
    hold is over. `setup` says what the rig has, such as which hands and motors.

    `tick_fields` names the numbers that `step` returns: the fields of a `Tick`, then those of the
    anchors that tasks have added, then those of the other hands, then those of the motors.
    """

    def __init__(
        self, progress: Progress, timing: Timing, start_s: float = 0.0, setup: Setup = ONE_HAND
    ) -> None:
        tasks = progress.paradigm.tasks.values()
        # A dict serves here as a set that keeps its order.
        anchors = dict.fromkeys(name for task in tasks for name in task.anchors)
        if setup.hands == TWO_HANDS:  # ('hand', 'left', 'right'), of which tasks read the first
            anchors |= dict.fromkeys(f"{side}_cursor" for side in TWO_HANDS[1:])
        self.progress = progress
        self.stage = stage = Stage(timing, start_s, setup, anchors)
        self.status = "running"
        self.wake = 0.0
        self._sequencer = Sequencer(stage, progress, self._set_status)
        self._pacing = self._sequencer.pacing  # knows when a paced trial must be cut short
        self._session = self._sequencer.session()  # a generator: each next() runs one tick
        self._task_anchors = [stage.anchors[name] for name in anchors]
        self._other_hands = [stage.hands[name] for name in setup.hands[1:]]

        fields = list(Tick._fields)
        for name in anchors:
            fields += [f"{name}_x_m", f"{name}_y_m", f"{name}_visible"]
        for name in setup.hands[1:]:
            fields += [f"{name}_hand_x_m", f"{name}_hand_y_m", f"{name}_readings"]
        self._motors = list(stage.motors.values())
        for motors in self._motors:
            fields += [f"{motors.prefix}force_x_n", f"{motors.prefix}force_y_n", motors.stream]
        self.tick_fields = tuple(fields)
        self._has_more_fields = len(fields) > len(Tick._fields)

    def step(
        self,
        t: float,
        readings: Sequence[Reading],
        flips: Sequence[Sequence[float]],
        signals: Sequence[Signal],
        others: OtherReadings | None = None,
        forces: Mapping[str, ForceRows] | None = None,
    ) -> tuple[float, ...]:
        """Run the tick at time `t`, and return its fields. Events and scenes stay on the stage.

        `readings` are those of the first hand, and `others` those of any other hands. In a session
        with a left and a right hand, both are among `others`, and the first hand's readings are
        made from theirs (see `rig.engine.pair`).

        Each of `flips` has the fields of a `Flip`. `forces` holds the rows that each robot's force
        loop has logged since the last tick, by the name of their stream.
        """
        stage, hand, pacing = self.stage, self.stage.hand, self._pacing
        gap_s = t - stage.t
        stage.t = t
        stage.signals = signals
        if self._has_more_fields:
            for other in self._other_hands:
                other.take(others.get(other.name, ()) if others else ())
            for motors in self._motors:
                motors.take(forces.get(motors.stream, ()) if forces else ())
            if stage.pair:
                readings = stage.pair.readings(t)
        # This is hand.take(readings), written out because it runs on every tick.
        hand.previous, hand.readings = hand.newest, readings
        if readings:
            hand.newest = newest = readings[-1]
            hand.x, hand.y = newest[X], newest[Y]
        if flips:
            for flip in flips:
                stage.note_flip(flip[0], flip[1])
            if pacing.task_awaiting_onset:
                pacing.look_for_onset()

        abort_reason = None
        if signals:
            stage.note_sound_onset()
            abort_reason = self._sequencer.take(signals)
        # From the go cue to the movement's end, a stall interrupts the attempt. A stall is too long
        # a gap between two ticks, or between two flips.
        if stage.stall_interrupts:
            if gap_s > stage.tick_gap_s:
                stage.tick_gap_s = gap_s
            limit_s = stage.timing.max_gap_s
            if gap_s > limit_s or stage.frame_gap_s > limit_s or t - stage.last_flip_s > limit_s:
                stage.frame_gap_s = max(stage.frame_gap_s, t - stage.last_flip_s)
                abort_reason = "interrupted"
        if t >= pacing.cut_off_s:
            abort_reason = abort_reason or "cut"  # the trial's `period` has run out

        try:
            # throw() raises the exception inside the generator, at the `yield` where it waits.
            wake = self._session.throw(Abort(abort_reason)) if abort_reason else next(self._session)
            self.wake = wake if wake < pacing.cut_off_s else pacing.cut_off_s
        except Exception as error:  # a lab's task can raise anything, and the data must be kept
            self._session = self._sequencer.fail(error)
            self.wake = next(self._session)

        for motors in self._motors:
            motors.declare(t, stage.event)  # logs any change of forces, for the robot to carry out

        cursor, tracking_input = stage.cursor, stage.input
        tick = (
            t, hand.newest[0], stage.trial, stage.attempt, stage.phase, stage.scene.number,
            hand.x, hand.y, cursor.x, cursor.y, cursor.visible,
            tracking_input.x, tracking_input.y, len(readings), len(flips),
        )  # fmt: skip
        return (*tick, *self._more_fields()) if self._has_more_fields else tick

    def is_settled(self) -> bool:
        """Whether another tick like the last, with the hands where they are, would change nothing.

        That is not so after a tick that had a signal, several readings of one hand, or a switch
        from one hand to the other. Each of these can still have an effect on the next tick.
        """
        stage = self.stage
        if stage.signals or self.status != "running" or (stage.pair and stage.pair.has_switched):
            return False
        return all(len(hand.readings) <= 1 for hand in stage.hands.values())

    def skip(self, t: float, flip_s: float, with_readings: bool) -> None:
        """Jump to the time `t`, and leave the stage as the ticks in between would have left it.

        The caller must know that nothing would have happened on those ticks: `t` is before `wake`,
        ticks and flips came regularly, every scene had already been shown, and the hands were still
        or stayed where the phase does not react to them (see `rig.engine.stage.Leeway`).

        `flip_s` is the time of the last of those flips. `with_readings` says that each tick had a
        reading of each hand.
        """
        stage = self.stage
        stage.t = t
        if with_readings:
            for hand in stage.hands.values():
                hand.newest = (t, t, nan, hand.x, hand.y)  # the fields of records.READING_FIELDS
        if flip_s > stage.last_flip_s:
            if stage.stall_interrupts:
                stage.frame_gap_s = max(stage.frame_gap_s, stage.timing.frame_s)
            if stage.feedback_kind:  # set while a visible cursor counts as feedback
                stage.note_feedback()
        stage.last_flip_s = flip_s

    def glide(self, positions: Iterable[XY]) -> list[float]:
        """Move the hand and its cursor through these positions, one for each skipped tick.

        The positions must lie within the phase's `Leeway`, where moving the cursor is all that a
        tick does. Returns the fields of each Tick from `hand_x_m` to `cursor_visible`, all in one
        list.
        """
        hand, cursor, leeway = self.stage.hand, self.stage.cursor, self.stage.leeway
        place_cursor = leeway.place_cursor if leeway else None
        fields: list[float] = []
        for x, y in positions:
            hand.x, hand.y = x, y
            if place_cursor:
                place_cursor()
            fields += x, y, cursor.x, cursor.y, cursor.visible
        return fields

    def _more_fields(self) -> list[float]:
        """The fields that follow those of a `Tick`, in the order of `tick_fields`."""
        fields: list[float] = []
        for anchor in self._task_anchors:
            fields += [anchor.x, anchor.y, anchor.visible]
        for hand in self._other_hands:
            fields += [hand.x, hand.y, len(hand.readings)]
        for motors in self._motors:
            fields += [motors.force_x, motors.force_y, len(motors.rows)]
        return fields

    def _set_status(self, status: str) -> None:
        self.status = status
