"""Work out the statistical power of a contrast in a simulated cohort.

A contrast is a difference between two groups or conditions. Its power is the chance that a study of
this size would find it significant. `power` takes the effect size from the cohort, and gives the
power of a t test and the number of participants that a study would need.
"""

from collections.abc import Collection, Sequence
from math import sqrt
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import nctdtr, stdtrit

from rig.analysis.align import unwrapped, wrapped
from rig.analysis.perturbations import (
    direction_in,
    is_mirrored,
    perturbations,
    pushed_opposite_ways,
    turns_with,
)
from rig.errors import InputError, Option, Place, Remedy, suggest
from rig.fit.cohort import Cohort
from rig.fit.curves import is_angle, means_by
from rig.fit.intervals import Z_95
from rig.fit.selecting import cell_text, in_block
from rig.fit.series import numbers

ALPHA = 0.05  # the level of significance
WANTED_POWER = 0.8
MAX_NEEDED = 100_000  # participants in a group


class Contrast(NamedTuple):
    """The difference in `measure` between two levels of `column`, in trials that pass `where`."""

    column: str
    levels: tuple[str, ...]  # empty if the column has only two, which are then used
    measure: str
    where: tuple[tuple[str, str], ...] = ()  # pairs of a column and the values it must have

    @classmethod
    def read(cls, text: str, measure: str, where: Sequence[str] = ()) -> "Contrast":
        """Read COLUMN or COLUMN=A,B. Each of `where` is COLUMN=VALUE[,VALUE]."""
        column, _, levels_text = (part.strip() for part in text.partition("="))
        levels = tuple(level.strip() for level in levels_text.split(",")) if levels_text else ()
        if len(set(levels)) != len(levels) or len(levels) not in (0, 2):
            remedy = Remedy("Write {}.", Option("contrast", f"{column}=A,B"))
            raise InputError("A contrast has two levels.", remedy)
        tests = [tuple(part.strip() for part in test.partition("=")) for test in where]
        if wrong := [name for name, _, value in tests if not value]:
            remedy = Remedy("Write {}.", Option("where", f"{wrong[0]}=VALUE"))
            raise InputError("This gives no value.", remedy)
        return cls(column, levels, measure, tuple((name, value) for name, _, value in tests))

    def check(self, columns: Collection[str], parameters: Collection[str]) -> None:
        """Refuse a contrast that names a column or parameter that there will not be."""
        asked = [("contrast", self.column), *(("where", name) for name, _ in self.where)]
        for option, name in (*asked, ("measure", self.measure)):
            known = [*columns, *(parameters if option == "measure" else ())]
            if name not in known:
                problem = f"The trials have no column '{name}'."
                raise InputError(problem, suggest(name, known), Place(setting=str(Option(option))))


def _matches(trials: pd.DataFrame, column: str, value: str) -> "pd.Series[bool]":
    """Whether each trial has this value, or lies in a range of whole numbers as in 21-60."""
    first, _, last = value.partition("-")
    if column == "block":
        return in_block(trials, value)
    if first.isdecimal() and last.isdecimal() and pd.api.types.is_numeric_dtype(trials[column]):
        return trials[column].between(int(first), int(last))
    return trials[column].map(cell_text).str.casefold() == value.casefold().removeprefix("+")


def t_test_power(effect: float, size: float, paired: bool) -> float:
    """The power of a two-sided t test, for Cohen's d and `size` participants a group."""
    degrees_of_freedom = size - 1 if paired else 2 * size - 2
    noncentrality = min(abs(effect) * sqrt(size if paired else size / 2), 1e3)
    # stdtrit gives a quantile of Student's t.
    critical_t = stdtrit(degrees_of_freedom, 1 - ALPHA / 2)
    # nctdtr is the noncentral t's distribution function.
    # A tail too small for a float comes back as NaN.
    below_upper = np.nan_to_num(nctdtr(degrees_of_freedom, noncentrality, critical_t))
    below_lower = np.nan_to_num(nctdtr(degrees_of_freedom, noncentrality, -critical_t))
    return float(1 - below_upper + below_lower)


def participants_needed(effect: float, paired: bool) -> float:
    """The fewest participants a group for 80% power, or NaN if no study could have so many."""
    low, high = 1, MAX_NEEDED
    if t_test_power(effect, high, paired) < WANTED_POWER:
        return np.nan
    while high - low > 1:
        middle = (low + high) // 2
        enough = t_test_power(effect, middle, paired) >= WANTED_POWER
        low, high = (low, middle) if enough else (middle, high)
    return high


def _refuse_opposite(trials: pd.DataFrame, chosen: pd.DataFrame, measure: str) -> None:
    """Refuse a measure whose mean would cancel over the `chosen` ones of the cohort's `trials`."""
    if not is_mirrored(measure):
        return
    person = pd.factorize(trials["participant"])[0]
    pushes = perturbations(trials, measure, person, trust_flip=True)
    is_chosen, days = trials.index.isin(chosen.index), numbers(trials, "day", 1)
    directions: dict[float, set[int]] = {}  # those that people had on each day
    for rows in trials.groupby("participant").indices.values():
        for day in np.unique(days[rows][is_chosen[rows]]):
            of_day = is_chosen[rows] & (days[rows] == day)
            direction = direction_in(pushes[rows], of_day)
            if direction or pushes[rows][of_day].any():  # so 0 stands for both ways
                directions.setdefault(day, set()).add(direction)
    # If anyone was pushed both ways, the others' directions may be chance.
    found = set().union(*(of_day for of_day in directions.values() if 0 not in of_day))
    # The directions also cover trials without a perturbation, which show the after-effect of one.
    if {-1, 1} in directions.values() or pushed_opposite_ways(
        chosen, pushes[is_chosen], person[is_chosen]
    ):
        problem = f"People were pushed opposite ways, so their mean {measure} shows nothing."
        remedy = Remedy(
            "Keep to one direction with {}, or measure an aligned column whose 'analysis' flip "
            "follows this perturbation.",
            Option("where", "FACTOR=LEVEL"),
        )
        raise InputError(problem, remedy)
    # Trials may also be pushed both ways at random. That does no harm unless the measure follows.
    if {-1, 1} <= found or (
        not found and turns_with(numbers(trials, measure)[is_chosen], pushes[is_chosen])
    ):
        problem = f"Each person was pushed both ways, so their mean {measure} shows nothing."
        example = "day=1" if len(directions) > 1 else "COLUMN=VALUE"
        remedy = Remedy(
            "Keep to the trials of one direction, as with {}.", Option("where", example)
        )
        raise InputError(problem, remedy)


def power(cohort: Cohort, contrast: Contrast) -> dict[str, Any]:
    """Work out the power of a t test: paired if people have both levels, else between groups."""
    column, _, measure, where = contrast
    levels, a, b = _means_at_two_levels(cohort, contrast)
    paired = len(a.index.intersection(b.index)) > 1
    if paired:
        changes = (a - b).dropna()
        difference, sd = changes.mean(), changes.std()
        size = float(len(changes))
        degrees_of_freedom = size - 1
        sampling_variance = 1 / size
    else:
        difference = a.mean() - b.mean()
        degrees_of_freedom = len(a) + len(b) - 2
        sampling_variance = 1 / len(a) + 1 / len(b)
        squares = (len(a) - 1) * a.var() + (len(b) - 1) * b.var()
        sd = sqrt(squares / degrees_of_freedom)
        size = 2 / sampling_variance  # the harmonic mean of the two groups' sizes
    # Hedges' correction: a small cohort overstates its effect.
    effect = float(difference / max(sd, 1e-9) * (1 - 3 / (4 * max(degrees_of_freedom, 2) - 1)))
    # The 95% interval of the effect size gives the low and the high figures.
    margin = Z_95 * sqrt(sampling_variance + effect**2 / (2 * degrees_of_freedom))
    least, most = max(abs(effect) - margin, 0.0), abs(effect) + margin
    means = np.array([a.mean(), b.mean()])
    means = wrapped(means) if is_angle(measure) else means
    return {
        "contrast": f"{column}: {levels[0]} - {levels[1]}",
        "measure": measure,
        "where": " ".join(f"{name}={value}" for name, value in where),
        "test": "paired" if paired else "two groups",
        "participants_a": len(a),
        "participants_b": len(b),
        "mean_a": means[0],
        "mean_b": means[1],
        "difference": difference,
        "effect_size": effect,
        "power": t_test_power(effect, size, paired),
        "power_low": t_test_power(least, size, paired),
        "power_high": t_test_power(most, size, paired),
        "needed": participants_needed(effect, paired),
        "needed_low": participants_needed(most, paired),
        "needed_high": participants_needed(least, paired),
    }


def _means_at_two_levels(
    cohort: Cohort, contrast: Contrast
) -> tuple[tuple[str, ...], "pd.Series[float]", "pd.Series[float]"]:
    """The two levels, and each participant's mean at the first and at the second."""
    column, levels, measure, _ = contrast
    trials = _chosen_trials(cohort, contrast)
    present = [cell_text(level) for level in trials[column].dropna().unique()]
    if not levels and len(present) != 2:
        option = Option("contrast", f"{column}=A,B")
        remedy = Remedy("Write {} with two of: {}.", option, ", ".join(present[:20]))
        raise InputError(f"'{column}' has {len(present)} levels here.", remedy)
    levels = levels or tuple(present)
    means_by_level = []
    for level in levels:
        at_level = trials[_matches(trials, column, level)]
        _refuse_opposite(cohort.trials, at_level, measure)
        cells = pd.to_numeric(at_level[measure], errors="coerce").astype(float)
        means_by_level.append(means_by(cells, [at_level["participant"]], measure).dropna())
        if len(means_by_level[-1]) < 2:
            hint = (
                "Add participants, or change the measure."
                if len(at_level)
                else suggest(level, present)
            )
            raise InputError(f"Under 2 participants have any {measure} at {column}={level}.", hint)
    a, b = means_by_level
    if is_angle(measure):  # so that 179 and -179 lie side by side
        together = unwrapped(np.r_[a, b])
        a, b = pd.Series(together[: len(a)], a.index), pd.Series(together[len(a) :], b.index)
    return levels, a, b


def _chosen_trials(cohort: Cohort, contrast: Contrast) -> pd.DataFrame:
    """The counted trials that pass the contrast's `where`, with the measure as a column.

    A measure that is a fitted parameter is copied to each of the person's trials.
    """
    column, _, measure, where = contrast
    trials = cohort.trials[cohort.trials["counted"] == 1]
    if measure not in trials:
        for name in (column, *(name for name, _ in where)):
            if trials.groupby("participant")[name].nunique().max() > 1:
                problem = f"'{measure}' is fitted once a person, not for each {name}."
                raise InputError(problem, "Measure a column of the trials, or contrast groups.")
        people = cohort.participants.set_index("participant").reindex(columns=[measure])
        trials = trials.assign(**{measure: trials["participant"].map(people[measure])})
    for name, values in where:
        tests = [_matches(trials, name, value.strip()) for value in values.split(",")]
        chosen = np.any(tests, axis=0)
        if not chosen.any():
            known = trials[name].dropna().map(cell_text).unique()
            raise InputError(f"No trial has {name}={values}.", suggest(values, known))
        trials = trials[chosen]
    return trials
