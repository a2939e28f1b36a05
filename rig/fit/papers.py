"""The measures that each paper takes of one participant, for `reachrig analyze`.

There is a function for each paper, named after its first author, and `PAPERS` lists them. Each
takes a person's counted trials, in which `hand` is the hand angle without its baseline and its
outliers. It returns the measures by name, and the person's curve, whose index is its x axis.
Positive angles are against the rotation.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rig.analysis.align import wrapped
from rig.fit.meta_rates import group_rates
from rig.fit.selecting import in_block
from rig.fit.series import numbers
from rig.models.meta import MetaLearning

Measured = tuple[dict[str, float], "pd.Series[float]"]
EARLY_TRIALS = 10  # early learning is the mean of so many, after a rotation's first
LATE_TRIALS = 16  # late learning is the mean of so many, at the end of a block
PROBES_AVERAGED = 5  # at the start and at the end, for Herzfeld's error sensitivity


def _adaptation(trials: pd.DataFrame) -> "pd.Series[float]":
    """The hand angles, with the sign that makes them positive against the rotation."""
    return trials["hand"] * (1 if numbers(trials, "rotation_deg", 0).sum() < 0 else -1)


def _early(trials: pd.DataFrame, block: str) -> float:
    """The mean adaptation over a block's early trials. Its first trial shows no learning yet."""
    return _adaptation(trials)[in_block(trials, block)].iloc[1 : EARLY_TRIALS + 1].mean()


def _slope(means: "pd.Series[float]") -> float:
    """The slope of the straight line through these means, over their index."""
    means = means.dropna()
    return float(np.polyfit(means.index, means, 1)[0]) if len(means) > 1 else np.nan


def sugiyama(trials: pd.DataFrame) -> Measured:
    """The slopes over blocks of a cycle's first update, of its last update, and of the score.

    A cycle is a series of pairs of trials, which the column `pair` numbers from 1. Each pair is a
    rotated trial and then one of the type R, which shows only a score. The update is minus that
    trial's hand angle, which the paper calls the memory.
    """
    scored = trials[(trials["type"] == "R") & (trials["block"] == "training")]
    blocks = scored["block_number"]
    memory = -scored["hand"]
    first = memory[scored["pair"] == 1].groupby(blocks).mean()
    last = memory[scored["pair"] == scored["pair"].max()].groupby(blocks).mean()
    return {
        "first_update_a_block_deg": _slope(first),
        "last_update_a_block_deg": _slope(last),
        "score_a_block": _slope(scored["score"].groupby(blocks).mean()),
    }, first


def herzfeld(trials: pd.DataFrame) -> Measured:
    """The share of a probe's error that is corrected, from the trials on either side of it.

    A probe is a perturbed trial that is put in to measure this share, the error sensitivity.
    """
    hand = trials["hand"]
    retention = MetaLearning.parameter("retention").default
    # The hand before the probe, faded over two trials, less the hand after it.
    learned = retention**2 * hand.shift() - hand.shift(-1)
    sensitivity = (learned / (hand + trials["rotation_deg"]))[trials["type"] == "probe"]
    sensitivity.index = pd.RangeIndex(1, len(sensitivity) + 1)
    first = sensitivity.head(PROBES_AVERAGED).mean()
    last = sensitivity.iloc[PROBES_AVERAGED:].tail(PROBES_AVERAGED).mean()
    measures = {"first_sensitivity": first, "last_sensitivity": last, "change": last - first}
    return measures, sensitivity


def leow(trials: pd.DataFrame) -> Measured:
    """Early learning in training and in the test, and the savings between them."""
    training, test = _early(trials, "training"), _early(trials, "test")
    measures = {"training_deg": training, "test_deg": test, "savings_deg": test - training}
    return measures, _adaptation(trials).set_axis(trials["trial"])


def galea(trials: pd.DataFrame) -> Measured:
    """Early learning, what is retained without vision, and early relearning."""
    adaptation = _adaptation(trials)
    return {
        "learning_deg": _early(trials, "adaptation"),
        "adapted_deg": adaptation[in_block(trials, "adaptation")].tail(LATE_TRIALS).mean(),
        "retained_deg": adaptation[in_block(trials, "no_vision")].mean(),
        "relearning_deg": _early(trials, "readaptation"),
    }, adaptation.set_axis(trials["trial"])


def izawa(trials: pd.DataFrame) -> Measured:
    """The illusion index, and the change of the reach at each target with its index.

    The illusion is how much the gap between the reported and the true hand changed. The
    generalisation index is the mean change at the other targets over that at the trained one.
    """

    def change(cells: "pd.Series[float]", test: str, by: Any) -> "pd.Series[float]":
        """The mean in a test's block after training less that before, for each value of `by`."""
        before, after = (
            cells[in_block(trials, f"{test}_{when}")].groupby(by).mean() for when in ("pre", "post")
        )
        return after - before

    rotation_sign = 1 if numbers(trials, "rotation_deg", 0).sum() >= 0 else -1
    # The illusion is towards the cursor. An outlier's report is left out with it.
    report_error = wrapped(numbers(trials, "report_deg") - numbers(trials, "hand_angle_deg"))
    felt = rotation_sign * pd.Series(report_error, trials.index).where(trials["hand"].notna())
    illusion = change(felt, "localization", trials["participant"]).mean()
    from_trained = wrapped(numbers(trials, "target_deg") - trials["target_deg"].mode().iloc[0])
    curve = change(_adaptation(trials), "generalization", pd.Series(from_trained, trials.index))
    index = curve.drop(0.0).mean() / curve[0.0] if 0.0 in curve.index else np.nan
    return {"illusion_deg": illusion, "generalisation_index": index}, curve


def _izawa_correlation(trials: pd.DataFrame, people: pd.DataFrame) -> list[dict[str, Any]]:
    """How the two indices go together within each group that has both."""
    from scipy.stats import pearsonr  # slow to import

    rows = []
    with_both = people.dropna(subset=["illusion_deg", "generalisation_index"])
    for group, members in with_both.groupby("group"):
        if len(members) > 3:
            correlation = pearsonr(members["illusion_deg"], members["generalisation_index"])
            low, high = correlation.confidence_interval()
            name = f"correlation_of_indices_{group}"
            cells = {"value": correlation.statistic, "low": low, "high": high}
            rows.append({"estimate": name, "n": len(members)} | cells)
    return rows


class Paper(NamedTuple):
    """How the data of one published experiment, such as Leow et al. 2020, are analysed."""

    measure: Callable[[pd.DataFrame], Measured]
    needs: tuple[str, ...]  # columns, besides the hand angle, the rotation and the block
    x: str  # the labels of its curve's axes
    y: str
    group: str = "group"  # the column that holds each person's group
    # What is estimated from everyone together, from the trials and each person's measures.
    of_everyone: Callable[[pd.DataFrame, pd.DataFrame], list[dict[str, Any]]] | None = None


PAPERS = {
    "sugiyama-2023": Paper(
        sugiyama,
        ("type", "block_number", "pair", "score"),
        "block",
        "first update (deg)",
        of_everyone=lambda trials, people: group_rates(trials),
    ),
    # Herzfeld's groups differ in `persistence`: the chance that the perturbation keeps its sign.
    "herzfeld-2014": Paper(herzfeld, ("type",), "probe", "error sensitivity", "persistence"),
    "leow-2020": Paper(leow, (), "trial", "adaptation (deg)"),
    "galea-2015": Paper(galea, (), "trial", "adaptation (deg)"),
    "izawa-2011": Paper(
        izawa,
        ("target_deg",),
        "target, from the trained one (deg)",
        "change of the reach (deg)",
        of_everyone=_izawa_correlation,
    ),
}
