"""A reach in which each hand has its own cursor and target.

Each hand does an ordinary `Reach`, so every setting and feature of a reach works for either. That
reach is a `_OneHand`, and has its own settings (a `SideTrial`), its own row and its own view of the
stage (a `HandStage`). `SeparateCursors` is the task that the engine runs. On each tick it runs both
reaches, and merges what they show and log.

The two keep in step at three points: they wait in their starts together, they are judged together,
and they see the feedback together. A hand that finishes only leaves its `result` in its
`SideTrial`: its faults, whether it missed, and whether the trial must be done `again` after a
resume. Once both have, the trial is judged on the two.
"""

from collections.abc import Callable, Collection, Generator, Mapping
from math import inf
from typing import Any, cast

from rig.engine.hands import XY
from rig.engine.reach.hand_stage import HandStage, SharedScreen
from rig.engine.reach.spec import ReachSpec
from rig.engine.reach.trial import Reach
from rig.engine.records import Row
from rig.engine.stage import Stage
from rig.engine.task import Abort, Missed, Phase, Task
from rig.paradigm.settings import Conflict, Extent, Settings
from rig.paradigm.trial import Trial
from rig.paradigm.two_hand_trial import SIDE_TRIALS, SideTrial, TwoHandTrial

# A generator that runs once a tick and yields when it must run again, as a phase does. It returns
# the `Abort` that cut it short, or None.
Abortable = Generator[float, None, Abort | None]
_AFTER_MOVING = ("wait", "feedback")  # the phases that follow 'move'
_TIMES_OF_BOTH = ("onset_s", "go_s", "feedback_s")  # the columns that are the same for both hands


def _results_of_both(rows: Mapping[str, Row]) -> Row:
    """The measures of the two hands together, from each hand's row.

    The movement lasts from the earlier start to the later end. It is on target, or in the reward
    zone, only if each hand is. Measures that cannot be combined, such as angles, are None.
    """
    cells: Row = dict.fromkeys(column.name for column in Reach.columns)

    def combine(name: str, choose: Callable[[list[Any]], Any]) -> None:
        both = [row.get(name) for row in rows.values()]
        cells[name] = None if None in both else choose(both)

    for name in ("reaction_time_s", "movement_start_s", "on_target"):
        combine(name, min)
    combine("movement_end_s", max)
    if cells["movement_end_s"] is not None and cells["reaction_time_s"] is not None:
        cells["movement_time_s"] = round(cells["movement_end_s"] - cells["movement_start_s"], 9)
    in_zones = [row["in_zone"] for row in rows.values() if row.get("in_zone") is not None]
    cells["in_zone"] = min(in_zones, default=None)
    return cells


class _OneHand(Reach):
    """One hand's reach, which waits for the other's."""

    def __init__(self, both: "SeparateCursors", trial: SideTrial, due_s: float | None) -> None:
        self._both, self.side_trial = both, trial
        # These include the faults with which the paradigm's events end an attempt. `all_faults`
        # belongs to the class, so vars() is used to set it for this one object.
        vars(self)["all_faults"] = both.all_faults
        self.hand_stage = HandStage(trial.side, both.screen)
        trial.result = None
        trial.row.update((name, both.row[name]) for name in ("start_s", "due_s", "trigger_s"))
        super().__init__(trial, trial.row, cast(Stage, self.hand_stage), due_s)

    def is_in_start(self) -> bool:
        """Whether this hand is in its start, and the robot is no longer carrying it."""
        return super()._at_home() and not self.carried

    def _at_home(self) -> bool:
        """Whether both hands are in their starts. Neither reach goes on until they are."""
        return self._both.are_in_starts

    def show_end(self) -> None:
        """Show nothing new until both hands have finished. A cursor that is being seen stays."""
        given = self.given
        stays = given["feedback"] == "online" and given["endpoint_time"] != 0
        self.stage.cursor.visible = stays and not given["feedback_delay"]

    def feedback(self) -> Phase:
        """Wait until the other hand has finished too, and then show the outcome."""
        while not self._both.feedback_may_begin:
            yield self.targets.blink()  # which hides the targets once their `target_time` is up
        if self.end is not None:
            super().show_end()
        return (yield from super().feedback())

    def score_position(self) -> XY:
        """Where the points are shown: once, midway between the two hands' own places."""
        left, right = self._both.hands
        left_x, left_y = Reach.score_position(left)
        right_x, right_y = Reach.score_position(right)
        return (left_x + right_x) / 2, (left_y + right_y) / 2


def _all_wait_for_feedback(running: Collection[_OneHand]) -> bool:
    """Whether any reach is still running, and all that are have come to their feedback."""
    return bool(running) and all(hand.phase_name == "feedback" for hand in running)


class SeparateCursors(Task, ReachSpec):
    """One attempt by both hands. It has the faults of both, and one outcome, reward and score."""

    def __init__(self, trial: Trial, row: Row, stage: Stage, due_s: float | None) -> None:
        super().__init__(trial, row, stage, due_s)
        self._trial = cast(TwoHandTrial, trial)
        self.screen = SharedScreen(stage)
        self.are_in_starts = self.feedback_may_begin = False
        self.hands = [
            _OneHand(self, side_trial, due_s) for side_trial in self._trial.sides.values()
        ]
        self._logged_phase = ""
        self._results: list[Any] = []  # as they were when the trial was last judged

    def run(self) -> Generator[float, None, None]:
        """Run both hands' reaches, and ask the trial's questions around them."""
        stage = self.stage
        stage.feedback_seen.clear()
        stage.use_hands(self.hands_used())
        abort = yield from self._ask_before(self.hands[0].first())
        if not abort:
            abort = yield from self._both_reaches()
        if not abort:
            yield from self._ask_before(None)
        stage.feedback_kind = ""
        stage.use_hands(stage.hands)

    def _ask_before(self, following: Callable[[], Phase] | None) -> Abortable:
        """Ask the questions that come before this phase, or with None after the last phase."""
        # This is the phase that asks them, or `following` itself if no question belongs here.
        asking = self._questions.before(following) if self._questions else following
        if asking is None or asking == following:
            return None
        self.stage.enter("ask")
        self._logged_phase = self.phase_name = "ask"
        try:
            yield from asking()
        except Abort as abort:
            self._aborted(abort.reason)
            return abort
        return None

    def _both_reaches(self) -> Abortable:
        """Run both hands' reaches on each tick, until both have ended."""
        running = {hand: hand.run() for hand in self.hands}  # each unfinished reach's generator
        left, right = self.hands
        abort = None
        while True:
            was_judged = self.judged
            self.are_in_starts = left.is_in_start() and right.is_in_start()
            wake_times = [self._run_one_tick(hand, running, abort) for hand in list(running)]
            if left.judged or right.judged:
                wake_times += self._keep_in_step(running)
            if self.judged and not was_judged:
                wake_times.append(0.0)  # the feedback waits a tick, so that no tick takes long
            elif self.judged and not self.feedback_may_begin and _all_wait_for_feedback(running):
                # Both have finished, so a stall no longer spoils them.
                self.stage.stall_interrupts = False
                abort = yield from self._ask_before(self.feedback)
                self.feedback_may_begin = True
                wake_times += [self._run_one_tick(hand, running, abort) for hand in list(running)]
            self._update_real_stage()
            if not running:
                self._fill_in_row()
                if abort and abort.reason == "stopped" and self._has_unasked_questions():
                    self._aborted(abort.reason)
                return abort
            try:
                yield min(wake_times)
            except Abort as thrown:
                abort = thrown  # the next turn of the loop passes it on to both reaches

    def _has_unasked_questions(self) -> bool:
        return self.judged and self._questions is not None and self._questions.are_outstanding

    def _run_one_tick(
        self, hand: _OneHand, running: dict[_OneHand, Any], thrown: Exception | None = None
    ) -> float:
        """Run one hand's reach for this tick. Returns when it must run again.

        An exception that is given as `thrown` is raised inside the reach, where it last yielded.
        """
        try:
            wake: float = running[hand].throw(thrown) if thrown else next(running[hand])
        except StopIteration:
            del running[hand]
            return inf
        return wake

    def _keep_in_step(self, running: dict[_OneHand, Any]) -> list[float]:
        """Stop a hand whose partner has missed, and judge the trial once both have finished.

        Returns when any stopped hand must run again.
        """
        wake_times = []
        results = [hand.side_trial.result for hand in self.hands]
        faults_of_misses = [result.faults for result in results if result and result.missed]
        for hand in self.hands:
            if faults_of_misses and hand in running and not hand.judged:
                # It gets the partner's fault that comes first in the list of all faults.
                fault = min(faults_of_misses[0], key=list(self.all_faults).index, default="ok")
                wake_times.append(self._run_one_tick(hand, running, Missed(fault)))
        self._judge()
        return wake_times

    def _judge(self) -> None:
        """Judge the trial once both hands have been, and again if an abort has changed that."""
        results = [hand.side_trial.result for hand in self.hands]
        if None in results or results == self._results:
            return
        stage = self.stage
        self._results = results
        faults, missed, again = zip(*self._results, strict=True)
        self.faults = set().union(*faults)
        self._fill_in_row()
        if stage.stall_interrupts:
            self.row["max_tick_gap_s"] = stage.tick_gap_s
            self.row["max_frame_gap_s"] = stage.frame_gap_s
        self.row["lateness_s"] = self.hands[0].row["lateness_s"]
        self.judged = True
        self.trial.judge(self.row, self.faults, missed=any(missed), again=any(again))

    def _fill_in_row(self) -> None:
        """Fill in the trial's row from the two hands' rows. Its own flags of faults are kept."""
        rows = {hand.side_trial.side: hand.row for hand in self.hands}
        fault_flags = {name: self.row[name] for name in self.all_faults}
        self.row.update(self._trial.joined(rows) | _results_of_both(rows) | fault_flags)
        # Each named event has a column of its time. The trial takes that of the earlier hand.
        named = {event.name for hand in self.hands for event in hand.trial.events if event.name}
        for name in (f"{event}_s" for event in named):
            times = [row[name] for row in rows.values() if row[name] is not None]
            self.row[name] = min(times, default=None)
        self.row.update((name, self.hands[0].row[name]) for name in _TIMES_OF_BOTH)

    def _update_real_stage(self) -> None:
        """Set on the real stage what the two reaches have set on their own, and show the scene."""
        stage, (left, right) = self.stage, self.hands
        left_stage, right_stage = left.hand_stage, right.hand_stage
        self.begun = left.begun or right.begun
        self.onset, self.cue = left.onset, left.cue
        # While either hand is between its go cue and its end, a stall spoils the attempt.
        stall_interrupts = left_stage.stall_interrupts or right_stage.stall_interrupts
        if stall_interrupts and not stage.stall_interrupts:
            stage.tick_gap_s = stage.frame_gap_s = 0.0
        stage.stall_interrupts = stall_interrupts
        # The feedback counts as online while either cursor is still moving.
        kinds = left_stage.feedback_kind, right_stage.feedback_kind
        if "online" in kinds:
            stage.feedback_kind = "online"
        elif "endpoint" in kinds and not stall_interrupts:
            stage.feedback_kind = "endpoint"
        else:
            stage.feedback_kind = ""
        # Only one phase is logged, even while the hands are in different ones.
        phases = left_stage.phase_name, right_stage.phase_name
        if phases[0] == phases[1]:
            phase = phases[0]
        elif self.judged:
            phase = "wait"
        elif {"move", *_AFTER_MOVING} & set(phases):  # either hand has left its start
            phase = "move"
        else:
            phase = self._logged_phase
        if phase != self._logged_phase:
            self._logged_phase = phase
            stage.enter(phase)
        self.screen.flush()

    def rest(self) -> None:
        """Show both hands' screens between trials."""
        for hand in self.hands:
            hand.rest()
        self.screen.flush()
        # Keep both hands' scenery in the backdrop, which stays up while they return to the start.
        # `during` gives the phases of items by their index, so scenery with it cannot be merged.
        left, right = (hand.backdrop for hand in self.hands)
        scenery = [*left.scenery, *(item for item in right.scenery if item not in left.scenery)]
        self.stage.backdrop = right if right.during else right._replace(scenery=scenery)

    def free_memory(self) -> None:
        """Free the memory of the finished attempt, and of both hands' reaches."""
        for hand in self.hands:
            hand.free_memory()
        super().free_memory()

    # What `check` asks of a task: see `TaskSpec`. Each hand's settings were already checked when
    # its `SideTrial` was made. `settings[SIDE_TRIALS]` holds the two, by side. `error` is
    # the made-up error in degrees, and `ask` computes a setting that changes with time.

    @classmethod
    def derive(cls, *_: Any) -> dict[str, Any]:
        """Derive nothing: the targets belong to the hands."""
        return {}

    @classmethod
    def validate(cls, settings: Settings) -> Conflict | None:
        """Refuse what needs a single hand."""
        if settings["report"]:
            problem = "A direction cannot be reported while each hand has its own cursor."
            return "report", problem, "Ask for it on trials with one hand, or a shared cursor."
        return None

    @classmethod
    def offers_reward(cls, settings: Settings) -> bool:
        """Whether either hand has a reward zone."""
        return any(
            Reach.offers_reward(side_trial.settings)
            for side_trial in settings[SIDE_TRIALS].values()
        )

    @classmethod
    def expected_s(cls, settings: Settings) -> float:
        """The slower hand's time."""
        return max(
            Reach.expected_s(side_trial.settings) for side_trial in settings[SIDE_TRIALS].values()
        )

    @classmethod
    def extent(cls, settings: Settings, ask: Callable[..., Any]) -> Extent:
        """The box around what both hands are shown."""
        boxes = [
            Reach.extent(side_trial.settings, side_trial.compute_setting)
            for side_trial in settings[SIDE_TRIALS].values()
        ]
        lefts, bottoms, rights, tops = zip(*boxes, strict=True)
        return min(lefts), min(bottoms), max(rights), max(tops)

    @classmethod
    def rehearse_optional(cls, settings: Settings, error: float) -> dict[str, Any]:
        """Make up nothing more: `rehearse` has done so for each hand."""
        return {}

    @classmethod
    def rehearse(cls, settings: Settings, error: float, ask: Callable[..., Any]) -> dict[str, Any]:
        """Make up a reach for each hand."""
        sides: dict[str, SideTrial] = settings[SIDE_TRIALS]
        for side_trial in sides.values():
            side_trial.row.update(
                Reach.rehearse(side_trial.settings, error, side_trial.compute_setting)
            )
            made_up = Reach.rehearse_optional(side_trial.settings, error)
            side_trial.row.update((name, made_up[name]) for name in made_up.keys() & side_trial.row)
        rows = {side: side_trial.row for side, side_trial in sides.items()}
        # `whole` is the trial of both hands. `joined` gives their columns a 'left_' or 'right_'.
        return sides["left"].whole.joined(rows) | _results_of_both(rows)
