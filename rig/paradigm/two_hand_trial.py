"""A trial of a paradigm for two hands. If both move, each has a trial of its own within it.

The schedule hands out a `TwoHandTrial` in place of a `Trial`. If both hands move, it holds a
`SideTrial` for each, with that hand's settings and row. The outcome, reward and score belong to the
whole trial.

`cursors` is 'separate' if each hand has a cursor, and 'shared' if both move one. A column such as
`hand_angle_deg` has a copy for each hand, with 'left_' or 'right_' in front. The one without that
prefix is called the plain column, and a paradigm's `side_columns` lists those that have copies.
"""

import weakref
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from rig.errors import InputError
from rig.paradigm.columns import RESULT_COLUMNS
from rig.paradigm.hands import CURSORS, HAND, SIDES, values_of_side
from rig.paradigm.history import Row
from rig.paradigm.model import Values
from rig.paradigm.scope import Scope
from rig.paradigm.settings import TaskSpec
from rig.paradigm.trial import DueTime, Trial, TrialTemplate

# The key under which a trial's settings hold the `SideTrial` of each hand. It cannot collide with a
# real setting, because no paradigm can write a name with a space.
SIDE_TRIALS = "trial of each hand"
_SHARED_COLUMNS = (*(column.name for column in RESULT_COLUMNS), "outcome", "counted")
_MANIPULATIONS = ("mirror", "rotation", "gain")
# The settings that can differ between the hands while they share a cursor.
_PER_HAND_WITH_SHARED_CURSOR = ("start", *_MANIPULATIONS, "force")


def _is_never_both(step_settings: Values) -> bool:
    """Whether one step writes `cursors`, and also a `hand` that is always left or right."""
    if HAND.name not in step_settings or CURSORS.name not in step_settings:
        return False
    hands = step_settings[HAND.name].possible()
    return hands is not None and set(hands) <= set(SIDES)


class TwoHandTrial(Trial):
    """A trial whose `hand` is left, right or both. With both, `sides` has each one's own trial.

    `template_of` gives what a scope's trial shares with the others of its step and trial type, such
    as its constant settings. `due` is when the trial should begin, if the paradigm says so.
    """

    def __init__(
        self, scope: Scope, template_of: Callable[[Scope], TrialTemplate], due: DueTime | None
    ) -> None:
        written, names = scope.written, scope.state.paradigm.side_settings
        self._values_of_side = {side: values_of_side(written, side, names) for side in SIDES}
        has_side_settings = any(self._values_of_side.values())
        self.cursors: str | None = scope[CURSORS.name] if CURSORS.name in written else None
        default_hand = "both" if has_side_settings or self.cursors else "right"
        self.hand: str = scope.side() or default_hand
        self.sides: dict[str, SideTrial] = {}
        if self.hand == "both":
            self.cursors = self.cursors or ("separate" if has_side_settings else "shared")
            for side in SIDES:
                side_scope = scope.of_side(side)
                self.sides[side] = SideTrial(side, self, side_scope, template_of(side_scope))
        elif self.cursors and _is_never_both(scope.active_step.step.settings):
            problem = f"'cursors' needs both hands, and this is for the {self.hand} one alone."
            raise InputError(problem, "Remove it, or write 'hand: both'.", written["cursors"].place)
        else:
            self.cursors = None
        super().__init__(scope, template_of(scope), due)
        # An expression must not read the default of a setting that the task then works out from
        # others. Each hand is checked again, since by now the other may have read its settings.
        for trial in self.sides.values():
            trial._refuse_early_reading()

    def _earlier(self, column: str) -> Any:
        """Return a column of the last counted trial, as `start: previous` needs.

        After a trial with two cursors, a trial for one hand gets that hand's cell, and a trial for
        both gets the mean of the two.
        """
        rows = self.scope.state.history.rows
        cell_of_side = {side: self._cell_of(rows[-1], f"{side}_{column}") for side in SIDES if rows}
        if not cell_of_side or None in cell_of_side.values():
            return super()._earlier(column)
        return cell_of_side[self.hand] if self.hand in SIDES else sum(cell_of_side.values()) / 2

    def _choose_task(self) -> type[TaskSpec]:
        """Put the hand and the cursors among the settings, check them, and return the task."""
        settings = self.settings
        settings.update({HAND.name: self.hand, CURSORS.name: self.cursors, SIDE_TRIALS: self.sides})
        if self.cursors == "shared":
            self._refuse_settings_of_one_hand(settings["task"] == "reach")
        elif self.cursors == "separate" and settings["task"] != "reach":
            values = [
                *self._values_of_side["left"].values(),
                *self._values_of_side["right"].values(),
            ]
            place = (self.scope.written.get(CURSORS.name) or values[0]).place
            problem = f"The task '{settings['task']}' cannot give each hand a cursor."
            raise InputError(problem, "Give it 'hand: both', with no 'left' or 'right'.", place)
        return self.paradigm.task_of(settings)

    def _refuse_settings_of_one_hand(self, is_reach: bool) -> None:
        """Refuse a setting under `left` or `right` that a shared cursor does not allow."""
        for side, side_values in self._values_of_side.items():
            for name, value in side_values.items():
                if not is_reach or name not in _PER_HAND_WITH_SHARED_CURSOR:
                    problem = f"With a shared cursor, the {side} hand has no '{name}' of its own."
                    hint = f"In a reach it can have: {', '.join(_PER_HAND_WITH_SHARED_CURSOR)}."
                    raise InputError(problem, hint, value.place)

    def begin(self, attempt: int) -> Row:
        """The row of a new attempt. Each of the `sides` gets a new `row` too."""
        row = super().begin(attempt)
        self.fill_in(row, {HAND.name: self.hand, CURSORS.name: self.cursors})
        for trial in self.sides.values():
            trial.attempts = self.attempts
            trial.row = trial.begin(attempt)
        rows = {side: trial.row for side, trial in self.sides.items()}
        if self.cursors == "separate":
            row.update(self.joined(rows))
        elif rows:  # the plain columns are those of the shared cursor
            for side, side_row in rows.items():
                self._clear_shared_manipulations(side, side_row)
            plain = {name: row[name] for name in self.paradigm.side_columns}
            row.update(self.joined(rows) | plain)
        return row

    def _clear_shared_manipulations(self, side: str, side_row: Row) -> None:
        """Reset the manipulations in a hand's row that act on the shared cursor, not on it."""
        for setting in self.paradigm.logged:
            if setting.name in _MANIPULATIONS and setting.name not in self._values_of_side[side]:
                side_row[setting.columns[0].name] = setting.default

    def joined(self, rows: Mapping[str, Row]) -> Row:
        """Merge the rows of the two hands, into cells with the prefixes 'left_' and 'right_'.

        The plain column gets their value where the two agree, and is otherwise empty.
        """
        cells = {}
        left_row, right_row = rows["left"], rows["right"]
        for name, left_name, right_name in self.paradigm.prefixed_columns:
            left = cells[left_name] = left_row.get(name)
            right = cells[right_name] = right_row.get(name)
            cells[name] = left if left == right else None
        return cells

    def judge(
        self, row: Row, faults: Collection[str], *, missed: bool, again: bool = False
    ) -> None:
        """Fill in the outcome, reward and score, which both hands have in common."""
        if self.hand in SIDES:  # so that one column follows a hand through all of its trials
            row.update(
                (f"{self.hand}_{name}", row.get(name)) for name in self.paradigm.side_columns
            )
        super().judge(row, faults, missed=missed, again=again)
        for trial in self.sides.values():
            trial.take_result(row)


class HandResult(NamedTuple):
    """How one hand's reach ended."""

    faults: frozenset[str]
    missed: bool  # it finished no movement
    again: bool  # the attempt must not count, so that a resume does the trial again


class SideTrial(Trial):
    """One hand's part of a trial in which both move. `whole` is the trial of both.

    It has no outcome by itself. Its `judge` only keeps how this hand did in `result`, from which
    the task then judges the whole trial.
    """

    def __init__(
        self, side: str, whole: TwoHandTrial, scope: Scope, template: TrialTemplate
    ) -> None:
        self.side = side
        # A weak reference does not keep its object in memory. Without it, the two trials would hold
        # each other and never be freed, since a live session collects no garbage.
        self.whole: TwoHandTrial = weakref.proxy(whole)
        self.row: Row = {}
        self.result: HandResult | None = None
        super().__init__(scope, template, None)
        self.questions = ()  # the whole trial asks them

    def _earlier(self, column: str) -> Any:
        """A coordinate of this hand's last target, on the last trial in which it moved."""
        start_column = column.replace("target", "start")
        for row in reversed(self.scope.state.history.rows):
            side_cell = self._cell_of(row, f"{self.side}_{column}")
            plain_cell = self._cell_of(row, column)
            if side_cell is not None or plain_cell is None:
                return side_cell
            side_start = self._cell_of(row, f"{self.side}_{start_column}")
            if side_start is not None:  # it shared the cursor, and went as far as that did
                return round(side_start + plain_cell - self._cell_of(row, start_column), 12)
        return None

    def judge(
        self, row: Row, faults: Collection[str], *, missed: bool, again: bool = False
    ) -> None:
        """Note how this hand did."""
        self.result = HandResult(frozenset(faults), missed, again)
        row["missed"] = int(missed)

    def take_result(self, whole_row: Row) -> None:
        """Take over the outcome, reward and score of the whole trial."""
        self.row.update((name, whole_row[name]) for name in _SHARED_COLUMNS)
        self.scope.update(self.whole.scope)
        # In this hand's expressions, a name such as `hand_angle_deg` means this hand's.
        names = self.paradigm.side_names
        of_this_hand = self.settings | self.row
        self.scope.update(zip(names, map(of_this_hand.get, names), strict=True))

    def compute_setting(self, name: str, t: float | None = None) -> Any:
        """Work out a setting that is computed during or after the movement.

        One that can differ between the hands reads this hand's results, and any other those of the
        whole trial.
        """
        if f"{self.side}_{name}" in self.paradigm.side_settings:
            return super().compute_setting(name, t)
        return self.whole.compute_setting(name, t)

    def totals(self) -> Row:
        """The running totals of the whole trial."""
        return self.whole.totals()
