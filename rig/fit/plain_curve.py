"""A quicker predictor for the commonest curve: one target, one cue, one day, no earlier learning.

Each process of the model, such as the slow or the fast one, then has one state, and every trial
changes it by the same retention (`keep`) and `rate`. Written out for all trials, that is one system
of linear equations, with an unknown and an equation for each state on each trial. `solve_banded`
solves it from its coefficients (`bands`) and its right-hand side (`right`). `bands[..., d]` is an
unknown's coefficient in the equation that comes d places after its own.
"""

import numpy as np

from rig.fit.coordinates import Array, Values
from rig.fit.design import Design
from rig.fit.linear_predictor import LinearPredictor, count_candidates, stack_columns
from rig.fit.recurrences import solve_banded
from rig.fit.series import Series
from rig.models.model import LEAST_VARIANCE

_MOST_PROCESSES = 4  # the arrays that are laid out grow with the cube of their number


class PlainCurvePredictor(LinearPredictor):
    """Gives the same residuals as `LinearPredictor`, in about half the time.

    Each coefficient of the equations is a process's `keep` or its `rate`, times a number that the
    schedule fixes. So those numbers are laid out once, and one matrix product makes the whole
    system for every candidate.
    """

    @staticmethod
    def suits(design: Design, series: Series) -> bool:
        """Whether every trial changes the same few states by the same rule."""
        # It varies if each cue or target has states of its own, or if forgetting goes by the time.
        rule_varies = (
            design.by_cue or design.by_target or design.model.timed or series.new_day.any()
        )
        is_few = len(design.processes) <= _MOST_PROCESSES
        return (
            design.curve
            and is_few
            and not (rule_varies or design.has_earlier_trials or design.biases)
        )

    def __init__(self, design: Design, series: Series) -> None:
        super().__init__(design, series)
        process_count = len(design.processes)
        trials = self.trial_count
        # The first axis has each process's `keep`, and then each one's `rate`. The next two are
        # the trial and the state.
        bands = np.zeros((2 * process_count, trials, process_count, 2 * process_count))
        right = np.zeros((2 * process_count, trials, process_count))
        for state in range(process_count):
            # A state carries over to the next trial. It also learns from the error, which is the
            # sum of all the states where the cursor follows the hand (`uses_model_hand` is 1), plus
            # the perturbation (`self.error`).
            bands[state, :-1, state, process_count] = -1
            for source in range(process_count):
                bands[process_count + state, :-1, source, process_count + state - source] = (
                    self.uses_model_hand[:-1]
                )
            right[process_count + state, 1:, state] = -self.error[:-1]
        self._bands = bands.reshape(2 * process_count, -1)
        self._right = right.reshape(2 * process_count, -1)
        self._ones = np.ones(process_count)

    def residuals(self, values: Values) -> tuple[Array, Array]:
        """The residuals of the trials that have a hand angle, and their variance."""
        # A model that cuts a clamp's error off needs the general method.
        if self.model.largest_clamped_error(values) is not None:
            return super().residuals(values)
        processes = self.model.processes(values)
        candidate_count = count_candidates(values)
        factors = stack_columns(
            [p.keep for p in processes] + [p.rate for p in processes], candidate_count
        )
        process_count = len(processes)
        bands = factors.dot(self._bands).reshape(-1, 2 * process_count)
        states = solve_banded(bands, factors.dot(self._right).reshape(-1, process_count))
        hands = states.dot(self._ones).reshape(candidate_count, -1)
        variance = np.zeros((candidate_count, 1)) + (values["noise"] ** 2 + LEAST_VARIANCE)
        return (self.series.hand - hands)[:, self.known_trials], variance
