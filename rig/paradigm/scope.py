"""Where a session is in its schedule, and the names that an expression can read there.

`schedule` keeps three levels of state. `ScheduleState` lasts for the session. An `ActiveStep` lasts
for as long as one step is under way. A `Scope` lasts for one trial, pause or computed value: it is
the dict in which expressions look up their names, and it tells generators which value to give.

A generator's turn is how many values it has given since it started. To move it on is to add one to
its turn. Generators are told apart by their keys. A ramp, such as `{ramp: [0, 30]}`, is a generator
that goes evenly from one value to the other over its step, and so must know that step's length.
"""

import weakref
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rig.errors import InputError
from rig.paradigm import draws
from rig.paradigm.hands import SIDES, as_one_hand_sees
from rig.paradigm.history import EarlierSessions, History
from rig.paradigm.model import GeneratorRule, ParadigmFile, Step, Values
from rig.paradigm.orders import LimitedShuffler, RunLimit
from rig.paradigm.values import Expression


@dataclass(frozen=True)
class Conditions:
    """What decides a session, together with the paradigm and the participant's movements."""

    seed: int
    factors: dict[str, Any] = field(default_factory=dict)  # the level of each factor
    day: int = 1
    # The values that the experimenter has given in place of those under `let`.
    given: dict[str, Any] = field(default_factory=dict)
    earlier: EarlierSessions = field(default_factory=dict)  # for past() to read


class Block(NamedTuple):
    """The block that is under way. `path` has the names of the blocks around it too."""

    name: str | None
    path: str | None
    first_trial: int
    score_before: float  # the session's total score when the block began


@dataclass(eq=False)
class ActiveStep:
    """A step that is under way, with what has been worked out for it."""

    step: Step
    # The active groups that it lies in, from the outermost. This is None only for the placeholder
    # that stands outside the whole schedule.
    around: list["ActiveStep"] | None
    settings: Values  # of this step and the groups around it
    block: Block
    first_trial: int
    names: dict[str, Any] = field(default_factory=dict)  # its named values, as they are now
    count: int = 1  # of its trials or passes
    passes: int = 0  # how many have begun
    trial_count: int | None = None  # of all the trials within it, once a ramp has needed that

    @property
    def chain(self) -> list["ActiveStep"]:
        """The active steps from the whole schedule down to this one."""
        return [] if self.around is None else [*self.around, self]


class ScheduleState:
    """All that changes as a session goes through its schedule."""

    def __init__(self, paradigm: ParadigmFile, conditions: Conditions) -> None:
        self.paradigm, self.conditions = paradigm, conditions
        self.history = History(paradigm.name, conditions.day, conditions.earlier)
        # These three are by the key of each generator.
        self.turns: dict[str, int] = {}  # how far it has moved on
        self.started_at_trial: dict[str, int] = {}  # when it last started again
        self.turns_at_entry: dict[str, int] = {}  # its turn when its step last began
        # For each shuffle: the key of the draw for its current pass, and the order that was drawn.
        self.orders: dict[str, tuple[str, list[int]]] = {}
        self._shufflers: dict[str, LimitedShuffler] = {}

    @property
    def trial(self) -> int:
        """The number of the trial that comes next, from 1."""
        return len(self.history.rows) + 1

    def enter(self, active: ActiveStep, *, restarted: bool) -> None:
        """Start a step's generators again, unless they would then never give all their values.

        `restarted` says that the experimenter has restarted the block, which starts them all again.
        """
        for key, generator in active.step.generators.items():
            turns = self.turns.get(key, 0)
            moved = turns - self.turns_at_entry.get(key, 0)
            if restarted or not turns or not self._continues(generator, moved, active):
                self.turns[key] = 0
                self.started_at_trial[key] = self.trial
            self.turns_at_entry[key] = self.turns[key]

    def _continues(self, generator: GeneratorRule, moved: int, active: ActiveStep) -> bool:
        """Whether a generator that gave `moved` values when its step last ran goes on from there.

        It does if it never restarts, if that was a single value, or if the step was too short then,
        and is too short now, to use all of the generator's items.
        """
        if not generator.restarts or moved <= 1:
            return True
        if moved >= generator.length:
            return False
        if generator.moved_by == "pass":
            return active.count < generator.length
        try:
            return Scope(self, active).count_trials() < generator.length
        except InputError:  # the number is not known ahead, so the last time has to decide
            return True

    def limited_order(self, key: str, run_limit: RunLimit, pass_index: int) -> list[int]:
        """Return the order of this pass of a shuffle that has a `max_run`."""
        draw_key = f"{self.conditions.seed}|{key}|{self.started_at_trial.get(key, 0)}"
        if key not in self._shufflers or self._shufflers[key].key != draw_key:
            self._shufflers[key] = LimitedShuffler(run_limit, draw_key)
        return self._shufflers[key].order(pass_index)


class Scope(dict[str, Any]):
    """The names at one point of the schedule. A setting is worked out when it is first read.

    `active_step` is the innermost step that is under way. In a trial for two hands, each hand has a
    scope of its own, which `of_side` gives. `of_trial` says that the scope is a trial's, and not
    that of a pause or of a step's own value.
    """

    def __init__(self, state: ScheduleState, active: ActiveStep, *, of_trial: bool = False) -> None:
        super().__init__(state.conditions.factors)
        self.state = state
        self.active_step = active
        self.trial = state.trial
        for outer in active.chain:
            self.update(outer.names)
        total = state.history.latest("total_score", None) or 0
        self["trial"], self["day"] = self.trial, state.conditions.day
        self["block"] = active.block.name
        self["block_trial"] = self.trial - active.block.first_trial + 1
        self["total_score"], self["block_score"] = total, total - active.block.score_before
        self["payment"] = state.history.latest("payment", None) or 0
        # This is added to the key of each draw, so that passes with no trial draw differently.
        self.draw_suffix = "" if of_trial else ",".join(str(outer.passes) for outer in active.chain)
        self.turns_used: dict[str, int] = {}  # the turn of each generator that was used here
        self._written: Values | None = None
        self._in_progress: list[str] = []  # the settings being worked out, to find a circle
        self._side: str | None = None  # of a hand's scope: 'left' or 'right'
        self._sides: dict[str, Scope] = {}  # of a trial's scope: those of its hands
        self._trial_scope: Scope | None = None  # of a hand's scope: that of its trial

    @property
    def written(self) -> Values:
        """The settings that the paradigm gives here, as they are written.

        Those of the steps overrule those of the trial type, which overrule the defaults.
        """
        if self._written is None:
            paradigm = self.state.paradigm
            self._written = paradigm.defaults | self.active_step.settings
            # The type is itself a setting, so it is worked out from the settings so far.
            type_name = self["type"] if self.active_step.step.kind == "trials" else None
            if type_name is not None:
                of_type = paradigm.trial_types[type_name]
                self._written = paradigm.defaults | of_type | self.active_step.settings
            if paradigm.two_hands and (side := self.side()) in SIDES:
                self._written = as_one_hand_sees(self._written, side, paradigm.side_settings)
        return self._written

    def side(self) -> str | None:
        """The hand that this scope is for, or else the trial's `hand`, if that is written."""
        is_written = self.active_step.step.kind == "trials" and "hand" in self.written
        return self._side or (self["hand"] if is_written else None)

    def of_side(self, side: str) -> "Scope":
        """Return the scope of this trial for one hand, whose settings overrule the trial's."""
        if side == self.side():
            return self
        trial_scope = self if self._trial_scope is None else self._trial_scope
        return trial_scope._scope_of(side)

    def _scope_of(self, side: str) -> "Scope":
        """Return one hand's scope, which is made when it is first needed."""
        if side not in self._sides:
            hand_scope = Scope(self.state, self.active_step, of_trial=True)
            hand_scope._side = side
            hand_scope.turns_used = self.turns_used  # shared, so that the trial moves them all on
            # A weak reference does not keep its object in memory, so both can be freed.
            hand_scope._trial_scope = weakref.proxy(self)
            self._sides[side] = hand_scope
        return self._sides[side]

    def __missing__(self, name: str) -> Any:
        """Work out a setting. A dict calls this when it is asked for a name that it lacks."""
        setting = self.state.paradigm.settings.get(name)
        if setting is None or name in self.state.paradigm.factor_and_value_names:
            hint = "Give it a value with 'let', on this step or a group around it."
            raise InputError(f"'{name}' has no value here.", hint)
        value = self.written.get(name)
        if name in self:  # finding the type has worked it out
            return self[name]
        if name in self._in_progress:
            circle = " needs ".join([*self._in_progress[self._in_progress.index(name) :], name])
            raise InputError(f"These go in a circle: {circle}.", "Name a value with 'let' instead.")
        self._in_progress.append(name)
        try:
            if plain_name := self.state.paradigm.side_settings.get(name):
                side = name.partition("_")[0]  # 'left_target' is the left hand's 'target'
                result = self.of_side(side)[plain_name]
            elif value is not None:
                result = value.get(self)
            else:
                result = setting.default
            self[name] = result
        finally:
            self._in_progress.pop()
        return result

    def forget_settings(self) -> None:
        """Drop the settings worked out so far, since a named value has changed."""
        if self._written is not None:
            self._written = None
            self._sides.clear()
            paradigm = self.state.paradigm
            # `payment` is a setting too, but here that name holds the total so far.
            for name in paradigm.settings.keys() & self.keys():
                if name != "payment" and name not in paradigm.factor_and_value_names:
                    del self[name]

    def move_on(self) -> None:
        """Move on each generator that was used here."""
        for key, turn in self.turns_used.items():
            self.state.turns[key] = turn + 1

    def draw_key(self, place: str) -> str:
        """Return the text that decides a random draw made now.

        `place` tells this draw from the trial's others. It is usually the key of a value or a step.
        """
        return f"{self.state.conditions.seed}|{place}|{self.trial}|{self.draw_suffix}"

    def past(self, column: str, where: dict[str, Any]) -> list[Any]:
        """Return a column's filled cells over the counted trials that match `where`."""
        return self.state.history.past(column, where)

    def turn(self, key: str) -> int:
        """Return how far a generator has moved on, and note that it was used here."""
        return self.turns_used.setdefault(key, self.state.turns.get(key, 0))

    def shuffled_index(self, key: str, count: int, run_limit: RunLimit | None) -> int:
        """Return the index that a shuffle of `count` values gives now."""
        state = self.state
        passes, index = divmod(self.turn(key), count)
        if run_limit:
            return state.limited_order(key, run_limit, passes)[index]
        draw_key = f"{state.conditions.seed}|{key}|{state.started_at_trial.get(key, 0)}|{passes}"
        drawn_with, order = state.orders.get(key) or ("", [])
        if drawn_with != draw_key:
            order = draws.order(draw_key, count)
            state.orders[key] = draw_key, order
        return order[index]

    def ramp_fraction(self, key: str) -> float:
        """Return how far along a ramp is, from 0 to 1."""
        chain = self.active_step.chain
        # A ramp in the defaults or a trial type belongs to no step. It spans the step that is
        # running, or the table of which that is a row.
        owner = next(
            (active for active in chain if key in active.step.generators), self.active_step
        )
        generator = owner.step.generators.get(key)
        if generator is None:
            owner = next((active for active in chain if active.step.is_table), owner)
        if generator is None or generator.moved_by == "trial":
            total = self._total(owner)
            if total > 1:
                return min((self.trial - owner.first_trial) / (total - 1), 1.0)
        # It moves with passes, or its step has a single trial and so must leave the moving to them.
        for active in reversed(owner.chain):
            if active.step.kind == "group" and active.count > 1:
                return (active.passes - 1) / (active.count - 1)
        return 0.0

    def _total(self, active: ActiveStep) -> int:
        """Count the trials of a step that has been entered, and remember the count."""
        if active.trial_count is None:
            active.trial_count = Scope(self.state, active).count_trials()
        return active.trial_count

    def count_trials(self) -> int:
        """Count the trials of this scope's own step, or refuse if their number varies."""
        active = self.active_step
        each_pass = sum(self._trials_in(child) for child in active.step.children)
        return active.count * (each_pass if active.step.children else 1)

    def _trials_in(self, step: Step) -> int:
        """Count the trials of a step that lies ahead, or refuse if their number varies."""
        fixed_names = {"day", *self.state.conditions.factors}
        for active in self.active_step.chain:
            if active is not self.active_step or active.count == 1:
                fixed_names |= active.names.keys()
        for value in filter(None, (step.when, step.count)):
            compiled = value.compiled if isinstance(value, Expression) else None
            expression_varies = compiled and (
                compiled.random_or_past_calls or not compiled.names <= fixed_names
            )
            if value.parts() or expression_varies:  # a value with parts is a generator
                problem = "A ramp needs to know how many trials its group has, and that varies."
                raise InputError(problem, "Put the ramp on a step of trials, or use an expression.")
        if step.kind == "pause" or (step.when and not step.when.get(self)):
            return 0
        count: int = step.count.get(self) if step.count else 1
        return count * sum(map(self._trials_in, step.children)) if step.children else count
