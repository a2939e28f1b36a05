"""Predict hand angles by a `Taught` model, whose state learns from something other than the error.

Such a model has a *teacher*: a rule that turns a reach's hand angle and error into a *signal*, from
which the state learns in place of the error. All else is as in `LinearPredictor`, from which these
attributes come:

- `design.curve` says that the fit is as a curve.
- `uses_model_hand` is 1 on the trials where the cursor followed the hand, and the model's hand
  stands in for the real one. It is 0 on the others.
- `error` is each trial's error. Where the model's hand stands in, it is only the perturbation, to
  which that hand must be added.
"""

from copy import deepcopy
from typing import Any

import numpy as np

from rig.fit.coordinates import Array, Values
from rig.fit.design import Design
from rig.fit.linear_predictor import LinearPredictor, Rules
from rig.fit.series import Series
from rig.models.teaching import Taught


class TaughtPredictor(LinearPredictor):
    """A `Taught` model on one series. The signal is not linear, so the trials go one by one."""

    linear_in_error = False

    def __init__(self, design: Design, series: Series) -> None:
        super().__init__(design, series)
        # Only while `describe` runs: the teacher's states after each trial.
        self._teachers_states: list[dict[str, Any]] | None = None

    def describe(self, values: dict[str, float]) -> dict[str, Array]:
        """For each trial: the prediction, its parts, and the teacher's own states."""
        self._teachers_states = []
        described = super().describe(values)
        rows = self._teachers_states[-self.trial_count :]  # the model may have been run twice
        self._teachers_states = None
        for name in rows[0]:
            described[name] = np.array([np.asarray(row[name], float).item() for row in rows])
        return described

    def _run(
        self, rules: Rules, values: Values, bias: Any, estimated_drift: Any
    ) -> tuple[Array, Array]:
        """Step through the trials, with the teacher's signal in place of each error.

        `bias` is the hand's constant error at each trial's target. `estimated_drift` is how far
        planning noise is thought to have moved the state. This also sets `noise_in_error`, the
        share of motor noise that gets into the signal of a trial without a hand angle.

        Returns each candidate's sum of states on each trial, and the first candidate's states.
        """
        assert issubclass(self.model, Taught)
        teacher = self.model.teacher(values)
        series = self.series
        shape = len(rules.first_states), self.trial_count
        bias = np.broadcast_to(bias, shape)
        estimated_drift = np.broadcast_to(estimated_drift, shape)
        self.noise_in_error = np.zeros(shape)
        # People do not feel their own bias at a target, or they would correct it.
        hands = (series.hand - bias).T[..., None]
        uses_real_hand = (series.has_hand & (not self.design.curve)).tolist()
        seen, errors = series.seen.tolist(), self.error.tolist()

        def signal(trial: int, total: Array) -> Any:
            """One trial's signal: from the measured hand if it is used, and else the model's.

            `total` is each candidate's sum of states on that trial.
            """
            error = errors[trial] if seen[trial] else None
            if uses_real_hand[trial]:
                trial_signal = teacher.signal(hands[trial], error)
            else:
                hand = (total + estimated_drift[:, trial])[:, None]
                if self.uses_model_hand[trial]:
                    error = errors[trial] + hand + bias[:, trial, None]
                teacher_copy = None
                if not self.design.curve:
                    # A teacher may remember each call, so the second call below is made on a copy.
                    # The second argument lets the copy share `values`.
                    teacher_copy = deepcopy(teacher, {id(values): values})
                trial_signal = teacher.expected_signal(hand, error)
                if teacher_copy:
                    # A hand one degree further shows how much of the noise gets through.
                    further_error = error if error is None else error + self.uses_model_hand[trial]
                    further_signal = teacher_copy.expected_signal(hand + 1, further_error)
                    self.noise_in_error[:, trial, None] = further_signal - trial_signal
            if self._teachers_states is not None:
                self._teachers_states.append(teacher.states())
            return trial_signal

        return self._run_trial_by_trial(rules, signal)
