"""Go through the cases of computed values, to tell whether something can ever be true.

The checks of events and regions ask such things as whether `when: = trial > 500` is ever true. A
test is such a condition, as a Python function of a trial's settings. A case is one way in which all
that a test reads could turn out, such as one level of each factor on one day.

`usage.true_in_some_case` tries a test on each case. Its `WrittenCase` knows only values that are
written out. `ComputedCase` goes further, and works out expressions for each factor level, day and
trial number. Whatever depends on the participant, on chance or on the experimenter is unknown, and
a test that reads something unknown is taken to be true. So only what is certain is ever refused.

A value's `possible()` lists all that it can give, or is None if that is unknown. Likewise,
`Undecided(key, None)` says that what was read is unknown. A case is a dict of the choices so far.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from math import inf
from typing import Any, cast

from rig.errors import InputError
from rig.paradigm.model import ParadigmFile, Step, Values
from rig.paradigm.settings import TaskSpec
from rig.paradigm.usage import Undecided, WrittenCase
from rig.paradigm.values import Constant, Context, Cycle, Expression, ListValue, MappingValue, Value

MAX_CHOICES = 50_000  # for one paradigm, to bound the time; after that, the rest is unknown
# If one of the first settings is written, the task may derive the second ones from it.
_LAYOUT_SETTINGS = ("targets", "target_position", "start")
_SET_BY_LAYOUT = ("target", "distance", "start", "ends_by")


class NameRanges:
    """The values that a paradigm's named values and trial numbers can have on any of its trials."""

    def __init__(self, paradigm: ParadigmFile) -> None:
        self.paradigm = paradigm
        self.choices_left = MAX_CHOICES

    @cached_property
    def definitions(self) -> dict[str, list[Value]]:
        """Every value that is written for each named value.

        Left out are the names that `as` gives to a pass's number, and the constants of the top
        `let`, which the experimenter may replace.
        """
        root = self.paradigm.root
        found: dict[str, list[Value]] = {}
        left_out = {name for name, value in root.let.items() if isinstance(value, Constant)}
        for step in root.walk():
            left_out.add(step.pass_name or "")
            for name, value in (*step.let.items(), *step.each.items()):
                found.setdefault(name, []).append(value)
        return {name: values for name, values in found.items() if name not in left_out}

    @cached_property
    def _most_in_session(self) -> float:
        return _most_trials(self.paradigm.root)

    @cached_property
    def _most_in_block(self) -> dict[Step, float]:
        """For each step in a block, the most trials that its innermost block can have."""
        most: dict[Step, float] = {}
        for step in self.paradigm.root.walk():  # an inner block comes later, and so overrules
            if step.block:
                most |= dict.fromkeys(step.walk(), _most_trials(step))
        return most

    def numbers(self, name: str, step: Step) -> range | None:
        """What `trial` or `block_trial` can be in this step, or None if there is no telling."""
        most = self._most_in_session
        if name == "block_trial":
            most = self._most_in_block.get(step, most)
        return range(1, int(most) + 1) if most < inf else None


def _most_trials(step: Step) -> float:
    """The most trials that a step can give, which is inf if its counts cannot be listed."""
    if step.kind == "pause":
        return 0
    counts = step.count.possible() if step.count else [1]  # its `trials` or `repeat`
    each_pass = sum(map(_most_trials, step.children)) if step.children else 1
    return inf if counts is None or each_pass == inf else max(counts) * each_pass


class ComputedCase(WrittenCase):
    """One case of one trial of a step. A test reads its settings by name, computed ones too.

    Whenever a value could go several ways, this raises `Undecided`, and `usage.true_in_some_case`
    tries each of them.
    """

    def __init__(
        self, ranges: NameRanges, step: Step, task: type[TaskSpec], values: Values
    ) -> None:
        super().__init__(ranges.paradigm, task, values)
        self._ranges, self._step = ranges, step
        self._being_computed: set[Value] = set()

    def __missing__(self, name: str) -> Any:
        """Look a setting up, and compute it if its values could not simply be listed."""
        try:
            return super().__missing__(name)
        except Undecided as choice:
            if (
                choice.possible is not None
                or name not in self.written
                or not self.is_fixed_in_trial(name)
            ):
                raise
        return self.value_of(self.written[name])

    def value_of(self, value: Value, *, of_this_trial: bool = True) -> Any:
        """Work a value out in this case.

        `of_this_trial` is false for a named value, which may have been computed on an earlier
        trial. Of what that reads, only the factors and the day are known.
        """
        if isinstance(value, Constant):
            return value.value
        if isinstance(value, Cycle):  # `cycle` or `shuffle`, which gives one of its parts
            return self.value_of(self._choose(value, value.parts()), of_this_trial=of_this_trial)
        if isinstance(value, Expression):
            return self._compute(value, _CaseScope(self, of_this_trial))
        if type(value) is ListValue and of_this_trial:
            return [self.value_of(item) for item in value.items]
        if isinstance(value, MappingValue) and of_this_trial:
            return _LazyFields(self, value)
        raise Undecided(value, None)

    def _compute(self, value: Expression, names: "_CaseScope") -> Any:
        """Work an expression out, unless it draws, reads earlier trials or reads itself."""
        if value.compiled.random_or_past_calls or value in self._being_computed:
            return self._choose(value, value.possible())
        self._being_computed.add(value)
        try:
            return value.get(cast(Context, names))  # it needs only names of its scope
        except InputError:
            raise Undecided(value, None) from None  # the rehearsal will report this error better
        finally:
            self._being_computed.remove(value)

    def _choose(self, key: Any, possible: Sequence[Any] | None) -> Any:
        """Return which of the `possible` values was chosen for `key`, or raise `Undecided`."""
        self._ranges.choices_left -= 1
        if self._ranges.choices_left < 0:
            raise Undecided(key, None)
        if key not in self:
            raise Undecided(key, possible)
        return self[key]

    def meaning_of(self, name: str, of_this_trial: bool) -> Any:
        """What an expression gets when it reads this name."""
        paradigm = self.paradigm
        key = ("name", name)  # so that it is not taken for the setting of this name
        if name in paradigm.factors:
            return self._choose(key, paradigm.factors[name])
        if name == "day" and paradigm.days:
            return self._choose(key, range(1, paradigm.days + 1))
        if not of_this_trial:
            raise Undecided(key, None)
        if name in paradigm.factor_and_value_names:  # a named value, since it is no factor
            definition = self._choose(key, self._ranges.definitions.get(name))
            return self.value_of(definition, of_this_trial=False)
        if name in ("trial", "block_trial"):
            return self._choose(key, self._ranges.numbers(name, self._step))
        if self._reads_as_written(name) and not isinstance(self[name], list | _LazyFields):
            return self[name]
        raise Undecided(key, None)

    def _reads_as_written(self, name: str) -> bool:
        """Whether this is a setting that an expression is sure to read as it is written."""
        paradigm = self.paradigm
        setting = paradigm.settings.get(name)
        # The other settings are computed only at the attempt's end, or on every tick.
        if setting is None or setting.computed not in ("trial", "attempt") or name == "task":
            return False
        is_result = name in paradigm.declared_columns or name in self.task.all_faults
        is_derived = name in _SET_BY_LAYOUT and any(
            layout in self.written for layout in _LAYOUT_SETTINGS
        )
        return not (is_result or is_derived or paradigm.two_hands or self.task.is_lab_code)


class _CaseScope:
    """The scope in which a case's expressions are computed."""

    def __init__(self, case: ComputedCase, of_this_trial: bool) -> None:
        self._case, self._of_this_trial = case, of_this_trial

    def __getitem__(self, name: str) -> Any:
        return self._case.meaning_of(name, self._of_this_trial)


class _LazyFields(Mapping[str, Any]):
    """A mapping whose fields are worked out as they are read, so that the others do not matter."""

    def __init__(self, case: ComputedCase, value: MappingValue) -> None:
        self._case, self._fields = case, value.fields

    def __getitem__(self, name: str) -> Any:
        return self._case.value_of(self._fields[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)
