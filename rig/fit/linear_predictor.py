"""Predict a series of hand angles by a linear model, for many sets of parameter values at once.

A linear model has one or more *processes*, such as a slow and a fast one. After each trial, a state
of a process becomes

    state = retention * state - rate * error

A *context* is a target direction together with a cue, which is by default the target's colour. Each
process has a state for each context that it tells apart. The predicted hand is the sum of the
states of the trial's context, plus the hand's constant bias at that target.

`LinearPredictor._predict` does this in three steps. `_rules` turns the values into each trial's
retention, rate and error, and `_run` works out the states from those. `_follow_drift` then adds the
drift: the sum of past planning noise, which stays in the state, unlike motor noise.

Each candidate has its own row in the arrays.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from rig.fit.coordinates import Array, Values
from rig.fit.design import NEIGHBOUR_SHARE, Design
from rig.fit.drift import PLANNING_SHARED
from rig.fit.recurrences import kalman, kalman_by_group, solve_banded
from rig.fit.results import NotFitted
from rig.fit.series import Series
from rig.models.linear import Process, cut_off
from rig.models.model import LEAST_VARIANCE

_MOST_BANDED_STATES = 17  # with more, a loop over the trials is quicker than `_run_banded`
_MOST_BANDED_CELLS = 20_000_000  # a larger system would take too much memory
MAX_STATES = 5000
# How often a context comes is counted over the trials on each side of a trial: this many for each
# context that there is, up to a limit.
_NEIGHBOURS_PER_CONTEXT = 4
_MOST_NEIGHBOURS = 200


class Rules(NamedTuple):
    """How the states change. The first axis of each array is the candidate."""

    retention: Array  # by trial and process: the share of a state that is left for the next trial
    rate: Array  # by context and state: the share of an error in that context that the state learns
    error: Array  # by trial: the error, or the part of it that does not come from the states
    # By trial and process: the share of the trial's own learning that is left for the next trial.
    # It is 1 except before a night.
    learning_retention: Array
    first_states: Array  # by state: its value before the first trial


class LinearPredictor:
    """Predicts the hand angles of one series by a linear model.

    `design` says what this fit includes: the model, the names of its `biases`, and whether it tells
    targets (`by_target`) and cues (`by_cue`) apart. If `design.curve` is set, the model runs on the
    schedule alone, and learns from its own errors. Otherwise it learns from the errors that the
    participant saw, and follows the drift.
    """

    linear_in_error = True  # whether learning is in proportion to the error

    def __init__(self, design: Design, series: Series) -> None:
        self.design = design
        self.model = design.model
        self.series = series
        self.trial_count = len(series.hand)
        # On a closed-loop trial the cursor followed the hand, so the error depends on the hand.
        # This is 1 where the model's hand stands in for the real one in that error: throughout a
        # curve, and otherwise where the real one is not known.
        stands_in = series.closed_loop if design.curve else series.closed_loop & ~series.has_hand
        self.uses_model_hand = stands_in.astype(float)
        # The share of a trial's motor noise that is in its error, but is not in the data.
        self.noise_in_error = self.uses_model_hand
        # Where the model's hand is used, this is only the perturbation, to which the hand is added.
        self.error = series.imposed if design.curve else series.error
        self.known_trials = (
            slice(None) if series.has_hand.all() else np.flatnonzero(series.has_hand)
        )
        self.seconds_to_next = np.maximum(series.t_s[1:] - series.t_s[:-1], 0)
        self.seconds_to_next = np.concatenate([self.seconds_to_next, [0.0]])
        self.last_before_night = np.flatnonzero(series.new_day) - 1  # the indices of those trials
        self.bias_weights = design.bias_weights(series)
        self._lay_out_states()

    def _lay_out_states(self) -> None:
        """Number the contexts and the states, and work out which states each context uses."""
        design, series = self.design, self.series
        cue = series.cue if design.by_cue else np.zeros(len(series.cue))
        self.context = np.zeros(len(cue), np.intp)  # the number of each trial's context
        if design.by_cue or design.by_target:
            self.context = pd.factorize(cue * 360 + (series.target if design.by_target else 0))[0]
        first_trials = np.unique(self.context, return_index=True)[1]
        contexts = [design.context(series, trial) for trial in first_trials]
        # Each state's key is its process, its cue (-1 if it serves all) and its direction. Its
        # value is a context in which it is used. A process's `cue_transfer` is the share of its
        # learning that passes to other cues.
        states = {}
        for index, process in enumerate(design.processes):
            for context_cue, direction in contexts:
                key = index, context_cue if process.cue_transfer != 1 else -1, direction
                states[key] = context_cue, direction
        if len(states) > MAX_STATES:
            raise NotFitted(f"Its {len(contexts)} pairs of a cue and a target are too many.")
        self.state_contexts = list(states.values())
        process_of, state_cues, state_directions = np.array(list(states)).T
        self.process_of_state = process_of.astype(np.intp)
        cues, directions = np.array(contexts).T
        # These two are by context and state. A distance is the square of the angle between two
        # directions, in units of the angle between the nearest targets.
        self.same_cue = (cues[:, None] == state_cues) | (state_cues == -1)
        self.distances = design.distances(directions, state_directions)
        # By context and state: 1 where the state is part of the hand.
        self.is_in_hand = (self.same_cue & (self.distances == 0)).astype(float)
        self.context_count = len(contexts)

    @cached_property
    def _minus_in_hand(self) -> Array:
        """By state and trial: -1 where the state is part of the hand."""
        signs: Array = -self.is_in_hand.T[:, self.context]
        return signs

    @cached_property
    def _context_frequency(self) -> Array:
        """For each trial: the share of the trials around it that are in its context."""
        each_side = min(_NEIGHBOURS_PER_CONTEXT * self.context_count, _MOST_NEIGHBOURS)
        around = sliding_window_view(np.pad(self.context, each_side, "reflect"), 2 * each_side + 1)
        shares: Array = (around == self.context[:, None]).mean(1)
        return shares

    def residuals(self, values: Values) -> tuple[Array, Array]:
        """The residuals of the trials that have a hand angle, and their variances."""
        mean, variance, _ = self._predict(values)
        return (self.series.hand - mean)[:, self.known_trials], variance

    def describe(self, values: dict[str, float]) -> dict[str, Array]:
        """For each trial: the prediction, and the parts that make it up."""
        batch = as_one_candidate(values)
        mean, _, states = self._predict(batch)
        bias = np.broadcast_to(self._bias(batch, 1), mean.shape)[0]
        parts = {"bias_deg": bias} if self.design.biases else {}
        if states is None:
            return {"predicted_deg": mean[0], "state_deg": mean[0] - bias, **parts}
        states_in_hand = states * self.is_in_hand[self.context]
        for index, process in enumerate(self.design.processes):
            parts[f"{process.name}_deg"] = states_in_hand[:, self.process_of_state == index].sum(1)
        if not self.design.curve:
            parts["drift_deg"] = mean[0] - bias - states_in_hand.sum(1)
        return {"predicted_deg": mean[0], **parts}

    def state_changes(self, values: dict[str, float]) -> tuple[Array, Array, Array]:
        """Return the states before each trial, what it adds to them, and their retentions.

        A retention is over one trial, or over one second in a model that forgets with time.
        """
        batch = as_one_candidate(values)
        bias = self._bias(batch, 1)
        rules = self._rules(batch, 1, bias)
        mean, states = self._run(rules, batch, bias, 0.0)
        errors = rules.error[0] + self.uses_model_hand * mean[0]
        retention = np.array([process.keep for process in self.model.processes(values)])
        learned = -rules.rate[0, self.context] * errors[:, None]
        return states, learned, retention[self.process_of_state]

    def _predict(self, values: Values) -> tuple[Array, Array, Array | None]:
        """Return the predicted hand angles, their variances, and the first candidate's states.

        The states are None if a Kalman filter followed the only one, which is then the prediction
        less the bias.
        """
        candidate_count = count_candidates(values)
        bias = self._bias(values, candidate_count)
        rules = self._rules(values, candidate_count, bias)
        noise_variance = np.zeros((candidate_count, 1)) + (values["noise"] ** 2 + LEAST_VARIANCE)
        planning_variance = values["planning_noise"] ** 2
        series = self.series
        state_count = len(self.process_of_state)
        if state_count == 1 and self.linear_in_error and not self.design.curve:
            # One Kalman filter can follow a single state and its drift together. On a trial without
            # a hand angle, the unknown motor noise passes through the error into the state.
            rate = rules.rate[:, 0] * rules.learning_retention[..., 0]
            retention = rules.retention[..., 0] - rate * self.uses_model_hand
            drift_variance = planning_variance + rate * rate * noise_variance * self.uses_model_hand
            mean, variance = kalman(
                series.hand - bias,
                series.has_hand,
                retention,
                -rate * rules.error,
                drift_variance,
                noise_variance,
                rules.first_states,
            )
            return mean + bias, variance, None
        mean, states = self._run(rules, values, bias, 0.0)
        if self.design.curve:
            return mean + bias, noise_variance, states
        estimated_drift, variance = self._follow_drift(
            series.hand - mean - bias, values, rules, noise_variance
        )
        if self.noise_in_error.any():
            # On a trial without a hand angle, the drift was part of the error too. There is an
            # estimate of it only after the first run, so the model is run again.
            mean, states = self._run(rules, values, bias, estimated_drift)
            estimated_drift, variance = self._follow_drift(
                series.hand - mean - bias, values, rules, noise_variance
            )
        return mean + bias + estimated_drift, variance, states

    def _run(
        self, rules: Rules, values: Values, bias: Any, estimated_drift: Any
    ) -> tuple[Array, Array]:
        """Return the sum of the states in the hand on each trial, and the first candidate's states.

        `estimated_drift` is by candidate and trial, or is 0.0 if there is no estimate yet.
        """
        errors = rules.error
        if type(estimated_drift) is np.ndarray:
            errors = errors + self.uses_model_hand * estimated_drift
        candidate_count, state_count = rules.first_states.shape
        cells = candidate_count * self.trial_count * state_count**2
        if state_count <= _MOST_BANDED_STATES and cells < _MOST_BANDED_CELLS:
            return self._run_banded(rules, errors)

        def error(trial: int, total: Array) -> Array:
            if self.uses_model_hand[trial]:
                return (errors[:, trial] + total)[:, None]
            return errors[:, trial, None]

        return self._run_trial_by_trial(rules, error)

    def _bias(self, values: Values, candidate_count: int) -> Any:
        """The bias of each candidate on each trial, or 0 if no bias is fitted."""
        if not self.design.biases:
            return 0.0
        biases = stack_columns([values[name] for name in self.design.biases], candidate_count)
        return biases @ self.bias_weights

    def _rules(self, values: Values, candidate_count: int, bias: Any) -> Rules:
        """Turn the candidates' values into the rules by which the states change."""
        processes = self.model.processes(values)
        retention, learning_retention = self._forgetting(values, processes, candidate_count)
        rate_of_process = stack_columns([p.rate for p in processes], candidate_count)
        rate = rate_of_process[:, None].take(self.process_of_state, axis=2)
        if self.context_count > 1:
            # Only a share of learning passes to the states of other cues and other directions.
            transfer = stack_columns([p.cue_transfer for p in processes], candidate_count)
            rate = rate * np.where(self.same_cue, 1.0, transfer[:, None, self.process_of_state])
            # The share that reaches the nearest other target is either fitted, or follows from
            # `width`, the SD in degrees of the Gaussian by which learning generalises.
            share = values.get(NEIGHBOUR_SHARE)
            if share is None:
                share = self.design.share_at(values["width"])
            rate = rate * np.reshape(share, (-1, 1, 1)) ** self.distances
        error = self.error + self.uses_model_hand * bias if self.design.biases else self.error
        if self.design.biases and self.design.baseline_lost:
            # The first day is absent, so the mean bias stands in for the baseline, which is taken
            # off the errors too.
            mean_bias = bias.mean(axis=-1, keepdims=True)
            error = error - self.series.closed_loop * mean_bias
        limit = self.model.largest_clamped_error(values)
        if limit is not None:
            # A learner notices a clamp when the cursor comes back to the same place. Its error is
            # then clipped to plus or minus `limit`.
            clamps = pd.Series(np.where(self.series.seen, self.series.clamp, np.nan))
            noticed = (clamps.duplicated() & clamps.notna()).to_numpy()
            error = np.where(noticed, cut_off(error, limit), error)
        return Rules(
            retention,
            rate,
            error.reshape(-1, self.trial_count),
            learning_retention,
            self._first_states(values, candidate_count),
        )

    def _forgetting(
        self, values: Values, processes: list[Process], candidate_count: int
    ) -> tuple[Array, Array]:
        """Return the `retention` and the `learning_retention` of `Rules`.

        A process's `keep` is its retention over one trial, or over one second in a `timed` model.
        """
        of_process = stack_columns([p.keep for p in processes], candidate_count)[:, None]
        if self.model.timed:
            retention = of_process ** self.seconds_to_next[:, None]
        else:
            retention = of_process.repeat(self.trial_count, 1)
        has_nights = len(self.last_before_night) > 0
        learning_retention = np.ones(retention.shape if has_nights else of_process.shape)
        for trial in self.last_before_night:
            seconds = self.seconds_to_next[trial]
            kept = [self.model.kept_overnight(values, p, seconds) for p in processes]
            if self.model.timed:
                retention[:, trial] = stack_columns(kept, candidate_count)
            else:
                learning_retention[:, trial] = stack_columns(kept, candidate_count)
                retention[:, trial] *= learning_retention[:, trial]
        return retention, learning_retention

    def _first_states(self, values: Values, candidate_count: int) -> Array:
        """Each candidate's states before the first trial: 0, unless the person had earlier ones."""
        first = np.zeros((candidate_count, len(self.process_of_state)))
        if self.design.has_earlier_trials:
            names = [self.model.first_state_of(process) for process in self.design.processes]
            for state, context in enumerate(self.state_contexts):
                # The parameter that holds the first state, and this process's share of it.
                name, share = names[self.process_of_state[state]]
                value = values.get(self.design.first_state_name(name, context), values.get(name, 0))
                first[:, state : state + 1] = share * value
        return first

    def _run_banded(self, rules: Rules, errors: Array) -> tuple[Array, Array]:
        """Work out the states of all trials at once, as one system of linear equations.

        A trial's unknowns are its states, and then their sum in the hand. Each depends only on a
        few unknowns just before it, which makes the system *banded* and quick to solve. `bands` and
        `right` are the two sides of the equations, as `solve_banded` takes them.
        """
        candidate_count, state_count = rules.first_states.shape
        trials = self.trial_count
        bands = np.zeros((candidate_count, trials, state_count + 1, state_count + 2))
        right = np.zeros((candidate_count, trials, state_count + 1))
        right[:, 0, :state_count] = rules.first_states
        minus_errors = -errors[:, :-1]
        for state, process in enumerate(self.process_of_state.tolist()):
            rate = rules.rate[:, :, state]
            if self.context_count > 1:
                rate = rate[:, self.context[:-1]]
            if len(self.last_before_night):
                rate = rate * rules.learning_retention[:, :-1, process]
            # In order: the state carries over to the next trial, the state is part of the sum, the
            # sum is part of the error that is learned from, and so is the rest of that error.
            np.negative(rules.retention[:, :-1, process], out=bands[:, :-1, state, state_count + 1])
            bands[:, :, state, state_count - state] = self._minus_in_hand[state]
            np.multiply(rate, self.uses_model_hand[:-1], out=bands[:, :-1, state_count, state + 1])
            np.multiply(rate, minus_errors, out=right[:, 1:, state])
        solved = solve_banded(bands, right)
        return solved[..., state_count], solved[0, :, :state_count]

    def _run_trial_by_trial(
        self, rules: Rules, error: Callable[[int, Array], Any]
    ) -> tuple[Array, Array]:
        """Step through the trials, which is the quicker way for many states.

        `error` gives the column of a trial's errors, from its number and the sum of its states.
        """
        current = rules.first_states.copy()
        mean = np.empty((len(current), self.trial_count))
        states = np.empty((self.trial_count, current.shape[1]))
        before_nights = set(self.last_before_night.tolist())
        for trial, context in enumerate(self.context.tolist()):
            states[trial] = current[0]
            mean[:, trial] = total = current.dot(self.is_in_hand[context])
            learned = rules.rate[:, context] * error(trial, total)
            if trial in before_nights:
                learned *= rules.learning_retention[:, trial, self.process_of_state]
            current *= rules.retention[:, trial].take(self.process_of_state, axis=1)
            current -= learned
        return mean, states

    def _follow_drift(
        self, unexplained: Array, values: Values, rules: Rules, noise_variance: Array
    ) -> tuple[Array, Array]:
        """Predict the drift on each trial, from what the states left `unexplained` before it.

        Returns that prediction, and the variance of what still remains. A Kalman filter makes it: a
        running estimate that each trial corrects, by more if drift is large beside motor noise.

        Where there are several contexts, each has a drift of its own and all share another. One
        filter follows the former, and a second follows the latter in what is left.
        """
        # The drift fades as the first process does, which is the slowest.
        known, retention = self.series.has_hand, rules.retention[..., 0]
        # On a trial without a hand angle, the slowest process learns from unknown motor noise too.
        rate_of_noise = (
            rules.rate[:, :1, 0] * rules.learning_retention[..., 0] * self.noise_in_error
        )
        drift_variance = values["planning_noise"] ** 2 + rate_of_noise**2 * noise_variance
        if PLANNING_SHARED not in values:
            return kalman(unexplained, known, retention, 0, drift_variance, noise_variance)
        shared = values[PLANNING_SHARED]
        of_context, variance = kalman_by_group(
            unexplained,
            known,
            retention,
            drift_variance * (1 - shared),
            noise_variance,
            self.context,
        )
        # The first filter takes up some of the shared drift too, so the rest fades faster.
        shared_retention = retention.copy()
        shared_retention[:, self.known_trials] *= (
            1 - (1 - noise_variance / variance) * self._context_frequency[self.known_trials]
        )
        common, variance = kalman(
            unexplained - of_context, known, shared_retention, 0, drift_variance * shared, variance
        )
        return of_context + common, variance


def count_candidates(values: Values) -> int:
    """How many sets of parameters these values hold."""
    return max([len(value) for value in values.values() if type(value) is np.ndarray])


def as_one_candidate(values: dict[str, float]) -> Values:
    """Turn plain values into a batch of one candidate.

    It is enough to make one of them an array, since `count_candidates` looks only at arrays.
    """
    batch: Values = values | {"noise": np.array([[values["noise"]]])}
    return batch


def stack_columns(columns: list[Any], candidate_count: int) -> Array:
    """Make a table with a row for each candidate, from columns of candidates or from numbers."""
    table = np.empty((candidate_count, len(columns)))
    for index, column in enumerate(columns):
        table[:, index : index + 1] = column
    return table
