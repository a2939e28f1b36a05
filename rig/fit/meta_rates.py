"""Estimate a group's meta-learning rates (Sugiyama et al. 2023, equations 12, 13 and 21).

In that experiment, training alternates with *probes*: short blocks of rotated trials without a
score, which show how fast someone learns. In training, a trial of type E gives an error, and the
next one scores what was learned from it. In the group 'promote', learning more raises the score,
and in the group 'suppress' it lowers it. The *meta rates* say how far that score moves a person's
retention and learning rate.

The paper's *blocks* are rounds of training that each end with a probe. The column `block_number`
counts them from 1. The first round's training has no scores, so it changes nothing.

One person's data cannot show this. So `group_rates` fits a state-space model to everyone's probes
together, with a retention and a rate for each group that change from block to block.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rig.errors import InputError
from rig.fit.coordinates import Array, Values
from rig.fit.intervals import OtherUncertainty, PersonContribution
from rig.fit.maximise import maximise
from rig.fit.recurrences import kalman
from rig.fit.series import numbers
from rig.models.meta import MetaLearning
from rig.models.model import LEAST_VARIANCE, Parameter

SCORE_SLOPES = {"promote": 1, "suppress": -1}  # whether learning raises a group's score
# The parameters that make the retention and the rate change. Each has the name of what it moves,
# 'retention' or 'rate', and the number by which it is multiplied on each trial of the probes.
Changes = Mapping[str, tuple[str, Array]]


def group_rates(trials: pd.DataFrame) -> list[dict[str, Any]]:
    """Estimate the meta rates, and how far the groups' retention and rate diverge in each block.

    The trials are in order, and `hand` is the hand angle without its baseline and its outliers.
    Returns a row for each estimate.
    """
    group_sizes = trials.groupby("group")["participant"].nunique()
    if set(group_sizes.index) != set(SCORE_SLOPES) or group_sizes.min() < 2:
        problem = "The meta rates need two or more people in each of promote and suppress."
        raise InputError(problem, "Give the sessions of both groups.")
    in_probe = trials["block"] == "probe"
    begins_probe = in_probe & ~in_probe.shift(fill_value=False)
    # The column `first` marks each probe's first trial.
    probes = trials[in_probe].assign(first=begins_probe[in_probe])
    blocks_before = numbers(probes, "block_number") - 1
    promote = probes["group"] == "promote"
    # A second fit lets each change by a fixed amount a block. Its estimates are that amount in the
    # group 'suppress', and how much greater it is in 'promote'.
    linear_changes = {}
    for name in ("retention", "rate"):
        linear_changes[f"{name}_a_block_suppress"] = name, blocks_before
        linear_changes[f"{name}_a_block_difference"] = name, blocks_before * promote.to_numpy()
    return _estimate(probes, _by_reward(trials, probes)) + _estimate(probes, linear_changes)


def _by_reward(trials: pd.DataFrame, probes: pd.DataFrame) -> Changes:
    """What the scored training so far has added to the retention and rate, at meta rates of 1."""
    followed_by_score = trials["score"].shift(-1).notna() & (trials["type"] == "E")
    updates = trials[followed_by_score & (trials["block"] == "training")]
    if updates.empty:
        raise InputError("No training trial was scored.", "Give whole sessions.")
    # A pair is a trial of type E and the scored trial after it. `updates` has the first of each.
    pair_number = updates.groupby(["participant", "block_number"]).cumcount()
    # The paper's memory is minus the hand angle, and its error is the rotation less the memory.
    terms = pd.DataFrame(
        {"retention": -updates["hand"], "rate": updates["rotation_deg"] + updates["hand"]}
    )
    of_each_pair = terms.groupby([updates["group"], updates["block_number"], pair_number]).mean()
    of_each_block = of_each_pair.groupby(level=[0, 1]).sum()
    added = np.zeros((len(probes), 2))
    for (group, block), sums in zip(of_each_block.index, of_each_block.to_numpy(), strict=True):
        since = (probes["group"] == group) & (probes["block_number"] >= block)
        added[since.to_numpy()] += SCORE_SLOPES[group] * sums
    return {"meta_retention": ("retention", added[:, 0]), "meta_rate": ("rate", added[:, 1])}


def _estimate(probes: pd.DataFrame, changes: Changes) -> list[dict[str, Any]]:
    """Fit the probes by maximum likelihood, with intervals from the differences between people."""
    hand, rotation = numbers(probes, "hand"), numbers(probes, "rotation_deg", 0)
    has_hand = ~np.isnan(hand)
    unclamped = np.isnan(numbers(probes, "clamp_deg"))
    ends_probe = np.roll(probes["first"].to_numpy(bool), -1)
    promote = (probes["group"] == "promote").to_numpy()

    def residuals(values: Values, span: slice = slice(None)) -> tuple[Array, Array]:
        current: dict[str, Any] = {
            name: np.where(promote, values[f"{name}_promote"], values[f"{name}_suppress"])
            for name in ("retention", "rate")
        }
        for parameter, (name, size) in changes.items():
            current[name] = current[name] + values[parameter] * size
        # The state follows x' = keep * x + push, with a random step whose variance is `drift`.
        keep = current["retention"] - current["rate"] * unclamped
        # Unrotated trials come before each probe, and leave the state scattered about 0. So after a
        # probe's last trial the state is forgotten, and the step has the variance of that scatter.
        # The floor keeps it finite where the state would never settle.
        scatter = 1 / np.maximum(1 - np.roll(keep, -1, axis=1) ** 2, 0.05)
        drift = values["planning_noise"] ** 2 * np.where(ends_probe, scatter, 1.0)
        push = np.where(ends_probe, 0.0, -current["rate"] * rotation * unclamped)
        noise = values["noise"] ** 2 + LEAST_VARIANCE
        mean, variance = kalman(hand, has_hand, np.where(ends_probe, 0.0, keep), push, drift, noise)
        return (hand - mean)[:, has_hand][:, span], variance[:, span]

    parameters = [
        MetaLearning.parameter(name)._replace(name=f"{name}_{group}", starts=(start,))
        for name, start in (("retention", 0.9), ("rate", 0.3))
        for group in SCORE_SLOPES
    ]
    parameters += [MetaLearning.parameter(name) for name in ("planning_noise", "noise")]
    # Each of these starts at 0, and may lie from -1 to 1.
    parameters += [Parameter(name, 0, -1, 1, "", (0,)) for name in changes]
    ends = probes[has_hand].groupby("participant", sort=False).size().cumsum().tolist()
    spans = [slice(first, end) for first, end in zip([0, *ends], ends, strict=False)]
    # The trials are not averaged over people, so each person has a span of residuals to themselves.
    people = [PersonContribution(span, 1.0, partial(residuals, span=span)) for span in spans]
    optimum = maximise(residuals, parameters, {}, uncertainty=OtherUncertainty(people=people))
    return [
        {"estimate": name, "n": len(people)}
        | dict(zip(("value", "low", "high"), optimum.estimates[name], strict=False))
        for name in changes
    ]
