"""Go through a paradigm's schedule, a trial or a pause at a time.

A session, live or rehearsed, has one `Schedule`, and calls its `advance` for each next thing to do.
Behind that is the walk: a set of Python generator functions that call each other as the steps are
nested. The walk stops at each `yield` of a trial or pause, and goes on at the next `advance`. In
these functions, `active` is the step that the walk is in, and `outer` is the group around it.

A named value under `let` is worked out once for each pass of its step, and one under `each` before
every trial. To move on one of the paradigm's generators, such as a cycle, is to make it give its
next item next time. Its turn is how often it has moved on. A due time is when a step is to begin,
if it is written like `at: 30 s` with `after: trigger` or the name of a block.
"""

from collections.abc import Callable, Generator
from typing import Any

from rig.errors import InputError
from rig.paradigm import draws
from rig.paradigm.model import ParadigmFile, Step
from rig.paradigm.scope import ActiveStep, Block, Conditions, ScheduleState, Scope
from rig.paradigm.settings import LOOKS
from rig.paradigm.trial import DueTime, Pause, Trial, TrialTemplate, reads_missing_answer_or_event
from rig.paradigm.two_hand_trial import TwoHandTrial
from rig.paradigm.value_reader import MAX_TRIALS
from rig.paradigm.values import Expression, Value

MAX_STEPS_AND_PASSES = 4 * MAX_TRIALS  # in one session, with or without a trial in them
MAX_TEMPLATES = 1000  # that are kept for reuse
Walk = Generator[Trial | Pause, None, None]


class _LeaveBlock(Exception):
    """The experimenter's skip or restart of a block. It is raised where the walk has stopped."""

    def __init__(self, restart: bool) -> None:
        self.restart = restart


class Schedule:
    """Hands out a session's trials and pauses in order.

    A trial must have its counted row recorded before the schedule is advanced.
    """

    def __init__(self, paradigm: ParadigmFile, conditions: Conditions) -> None:
        self.paradigm = paradigm
        self.state = ScheduleState(paradigm, conditions)
        self._templates: dict[Any, TrialTemplate] = paradigm.templates
        self._block_ends: dict[str, float] = {}  # when each block ended, in seconds, by its name
        self._triggered = False  # whether a `pause: trigger` has come
        self._due: DueTime | None = None
        self._steps_and_passes = 0
        # `check` sets this to save time on long tables. It is called before each step in a group,
        # and returns True if it has put a copied row in that step's place.
        self.copy_row: Callable[[Step, ActiveStep], bool] | None = None
        self._last_trial: Trial | None = None
        no_block = Block(name=None, path=None, first_trial=1, score_before=0)
        outside = ActiveStep(paradigm.root, around=None, settings={}, block=no_block, first_trial=1)
        self._walk = self._run_step(paradigm.root, outside)

    def advance(self, command: str | None = None) -> Trial | Pause | None:
        """Return the next thing to do, or None at the end.

        `command` is the experimenter's skip_block or restart_block, if there is one.
        """
        try:
            if command:
                return self._walk.throw(_LeaveBlock(command == "restart_block"))
            return next(self._walk)
        except StopIteration:
            return None

    def _work_out(self, value: Value, active: ActiveStep) -> Any:
        """Work out a value outside any trial, and move its generators on."""
        scope = Scope(self.state, active)
        result = value.get(scope)
        scope.move_on()
        return result

    def _run_step(self, step: Step, outer: ActiveStep) -> Walk:
        """Walk one step if its `when` is true, and again each time that its block is restarted."""
        self._count_step_or_pass(step)
        if step.when and not self._work_out(step.when, outer):
            return
        restarted = False
        while True:
            settings = outer.settings | step.settings
            active = ActiveStep(step, outer.chain, settings, outer.block, self.state.trial)
            try:
                yield from self._enter(active, outer, restarted=restarted)
            except _LeaveBlock as leave:
                # Outside every block, a step of the top level stands in for one.
                is_top_level = len(active.chain) == 2  # the whole schedule, and this step
                if not step.block and not is_top_level:
                    raise
                if leave.restart:
                    restarted = True
                    continue
            self._close_block(active)
            return

    def _count_step_or_pass(self, step: Step) -> None:
        """Count a step or a pass, and refuse a session that has too many of them or of trials."""
        self._steps_and_passes += 1
        if self._steps_and_passes > MAX_STEPS_AND_PASSES or self.state.trial > MAX_TRIALS + 1:
            raise _too_long(step)

    def _enter(self, active: ActiveStep, outer: ActiveStep, *, restarted: bool) -> Walk:
        """Work out a step's count, named values and due time, and yield its trials and pauses."""
        step = active.step
        # A ramp under `let` needs the count first, and a count may need a name under `let`.
        count_reads_let = (
            isinstance(step.count, Expression) and step.let.keys() & step.count.compiled.names
        )
        if step.count and not count_reads_let:
            active.count = self._work_out(step.count, active)
        self.state.enter(active, restarted=restarted)
        if not active.count:
            return
        self._begin_pass(active, outer)
        if step.count and count_reads_let:
            active.count = self._work_out(step.count, active)
        if step.at and step.after:
            self._due = self._due_time(self._work_out(step.at, active), step.after, active)
        if step.kind == "pause":
            yield self._make_pause(active)
        elif step.kind == "trials":
            yield from self._run_trials(active)
        else:
            yield from self._run_passes(active, outer)

    def _begin_pass(self, active: ActiveStep, outer: ActiveStep) -> None:
        """Work out a step's `let` for its next pass, and begin a new block if it names one."""
        step, state = active.step, self.state
        active.passes += 1
        if step.pass_name:  # with `as: lap`, expressions read the pass's number as `lap`
            active.names[step.pass_name] = active.passes
        for name, value in step.let.items():
            if name in state.conditions.given:  # by the experimenter
                active.names[name] = state.conditions.given[name]
            else:
                active.names[name] = _copy_if_list(self._work_out(value, active))
        if step.block:
            name = self._work_out(step.block, active)
            if active.passes == 1 or name != active.block.name:
                if active.passes > 1:
                    self._close_block(active)
                path = f"{outer.block.path}/{name}" if outer.block.path else name
                score = state.history.latest("total_score", None) or 0
                active.block = Block(name, path, state.trial, score)

    def _close_block(self, active: ActiveStep) -> None:
        """Note when a step's block ended, since a later step's `at` may count from there."""
        if active.step.block and active.block.name:
            self._block_ends[active.block.name] = self.state.history.latest("end_s", 0.0)

    def _due_time(self, seconds: float, after: Value, active: ActiveStep) -> DueTime:
        """Return the time that lies `seconds` after the block or trigger that `after` names."""
        name = self._work_out(after, active)
        if name == "trigger" and self._triggered:
            return DueTime(seconds, from_trigger=True)
        if name not in self._block_ends:
            what = "No 'pause: trigger' comes" if name == "trigger" else f"'{name}' has not ended"
            raise InputError(f"{what} before this step.", "Name an earlier one.", after.place)
        return DueTime(self._block_ends[name] + seconds, from_trigger=False)

    def _take_due(self) -> DueTime | None:
        """Return the due time that is waiting, which holds only for the next trial or pause."""
        due, self._due = self._due, None
        return due

    def _run_passes(self, active: ActiveStep, outer: ActiveStep) -> Walk:
        """Walk a group's steps, once for each of its passes."""
        step = active.step
        for number in range(active.count):
            if number:
                self._count_step_or_pass(step)
                self._begin_pass(active, outer)
            for child in self._in_order(active):
                if not (self.copy_row and self.copy_row(child, active)):
                    yield from self._run_step(child, active)
            if self._until_is_met(active):
                return

    def _in_order(self, active: ActiveStep) -> list[Step]:
        """Return a group's steps in the order of the pass that begins now."""
        step = active.step
        if not step.shuffled:
            return step.children
        scope = Scope(self.state, active)
        if step.run_limit:  # its `max_run`: how many alike may come in a row
            key = f"{step.key}/order"
            order = self.state.limited_order(key, step.run_limit, scope.turn(key))
            scope.move_on()
        else:
            order = draws.order(scope.draw_key(step.key), len(step.children))
        return [step.children[index] for index in order]

    def _run_trials(self, active: ActiveStep) -> Walk:
        """Yield the trials of a step, working out every `each` around it before each trial."""
        for _ in range(active.count):
            if self.state.trial > MAX_TRIALS:
                raise _too_long(active.step)
            scope = Scope(self.state, active, of_trial=True)
            for defining_step in active.chain:  # from the whole schedule down to this step
                for name, value in defining_step.step.each.items():
                    # If a step around it has this name under `let`, the value is kept there, so
                    # that it carries over from one step to the next.
                    holding_step = next(
                        (outer for outer in reversed(active.chain) if name in outer.names),
                        defining_step,
                    )
                    scope[name] = holding_step.names[name] = _copy_if_list(value.get(scope))
                    scope.forget_settings()
            try:
                if self.paradigm.two_hands:
                    self._last_trial = TwoHandTrial(scope, self._template, self._take_due())
                else:
                    self._last_trial = Trial(scope, self._template(scope), self._take_due())
                yield self._last_trial
            finally:
                if self.state.trial > scope.trial:  # it was done, and not skipped
                    scope.move_on()
            if self._until_is_met(active):
                return

    def _template(self, scope: Scope) -> TrialTemplate:
        """Return what this trial shares with the others of its step, type and hand."""
        written = scope.written
        key = scope.active_step.step, scope["type"], scope.side()
        if key not in self._templates:
            if len(self._templates) >= MAX_TEMPLATES:  # each row of a table is a step of its own
                oldest = next(iter(self._templates))
                del self._templates[oldest]
            self._templates[key] = TrialTemplate(self.paradigm, written)
        return self._templates[key]

    def _until_is_met(self, active: ActiveStep) -> bool:
        """Whether a step's `until` is true. It reads the number and row of the last trial."""
        if not active.step.until or not self.state.history.rows or not self._last_trial:
            return False
        scope = Scope(self.state, active)
        row = self.state.history.rows[-1]
        scope.update({**self._last_trial.settings, "reward": row.get("rewarded"), **row, **scope})
        scope.update(self.state.history.newest_answers())
        scope["trial"] -= 1  # a new scope has the numbers of the next trial
        scope["block_trial"] -= 1
        try:
            return bool(active.step.until.get(scope))
        except InputError:
            if row["missed"] or reads_missing_answer_or_event(active.step.until, scope):
                return False  # it needs a result that the last trial does not have
            raise

    def _make_pause(self, active: ActiveStep) -> Pause:
        """Work out a pause's length and content, and the colours and font of its screen."""
        step = active.step
        assert step.wait is not None
        scope = Scope(self.state, active)
        settings = {name: value.get(scope) for name, value in step.pause_content.items()}
        for setting in LOOKS:  # the settings of the background, the text and the scenery
            # A pause inherits these settings, except scenery and any that needs a trial to compute.
            set_by_pause = setting.name in step.settings
            is_trials_scenery = setting.name == "scenery" and not set_by_pause
            try:
                settings[setting.name] = () if is_trials_scenery else scope[setting.name]
            except InputError:
                if set_by_pause:
                    raise
                settings[setting.name] = setting.default
        wait = step.wait.get(scope)
        pause_values = [*step.values_outside_trials(), *step.settings.values()]
        pause_keys = {part.key for value in pause_values for part in value.walk()}
        # A generator that the pause only inherits is left for the trials.
        scope.turns_used = {
            key: turn for key, turn in scope.turns_used.items() if key in pause_keys
        }
        scope.move_on()
        self._triggered |= wait == "trigger"
        return Pause(wait, settings, active.block.name, self._take_due(), scope)


def _too_long(step: Step) -> InputError:
    problem = f"The session has over {MAX_TRIALS:,} trials or {MAX_STEPS_AND_PASSES:,} steps."
    return InputError(problem, "Check each 'repeat', or split it into days.", step.place)


def _copy_if_list(value: Any) -> Any:
    """Copy a list that a name is to keep, because one from past() goes on growing."""
    return list(value) if isinstance(value, list) else value
