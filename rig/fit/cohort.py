"""Send many simulated participants through the real engine, for `dry-run --participants N`.

`simulate_cohort` gives each member of the cohort their factors' levels and their own parameter
values, which are drawn about the learner's with an SD called the *spread*. `_take_part` then runs
one member, often in a worker process, and fits their trials. `Cohort.recovery` tells how well those
fits found the true values.

A learner is written as a *spec*: a model's name with any values, as in 'two-rate:noise=0'. With
`versus` there are two learners, and a member's *arm*, as in a clinical trial, says which is theirs.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import cycle, groupby, product
from math import exp, log
from operator import itemgetter
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from rig.analysis.sides import aligned_with_each_hand, has_baseline
from rig.engine.log import Batch
from rig.engine.records import Row
from rig.engine.registry import open_paradigm
from rig.errors import InputError, Option, Place, suggest
from rig.fit.columns import require_columns, with_standard_types
from rig.fit.families import fitter_of
from rig.fit.fitting import make_requests
from rig.fit.inputs import with_default_columns
from rig.fit.one_series import fit_dataset
from rig.fit.parallel import OnProgress, run_all
from rig.fit.sessions import with_traces
from rig.fit.splitting import split
from rig.models.model import LearningModel, Parameter
from rig.models.registry import DEFAULT_LEARNER, allowed, make_learner, read_spec, write_spec
from rig.paradigm.kinds import level_text
from rig.paradigm.model import ParadigmFile
from rig.paradigm.scope import Conditions
from rig.running.dry import simulate_days, simulate_missing
from rig.running.plan import fingerprint
from rig.running.prepare import read_assignments, read_level
from rig.running.stored_cohort import require_unused, store_session
from rig.store.journal import Header, decode_events
from rig.store.trials import ARRAY_MAKER_OF_TYPE

SPREAD = 0.6  # as between real people: see docs/cohorts.md
MAX_PARTICIPANTS = 2000
ARM = "arm"  # the column that tells two learners apart: a or b
ModelWithValues = tuple[type[LearningModel], dict[str, float]]  # as `read_spec` returns them


class Member(NamedTuple):
    """One simulated participant."""

    participant: str
    seed: int
    learner: str  # a spec with this member's own values
    factors: dict[str, Any]
    arm: str = ""  # 'a' or 'b' if there are two learners


class CohortSettings(NamedTuple):
    """What all members share, and a worker process needs to open the paradigm for itself."""

    path: Path
    version: str  # a hash of the paradigm's files
    allow_code: bool
    named_values: dict[str, Any]  # the values that the user has set, other than factors
    days: int
    store: Path | None  # the data folder for the sessions, if they are kept


@dataclass
class Cohort:
    """The trials of many simulated participants, and what is known of each."""

    trials: pd.DataFrame
    participants: pd.DataFrame  # each one's factors, true values and fit
    varied: list[str]  # the columns by which they are grouped, the most evenly assigned first

    def recovery(self) -> pd.DataFrame:
        """Tabulate, for each parameter, how near the fits came to the truth.

        `in_interval` is the share of people whose interval held their true value, and `identified`
        the share whose interval was narrow enough to be of use.
        """
        rows = []
        for model, people in self.participants.groupby("model", sort=False):
            model_class, _ = read_spec(str(model))
            for parameter in model_class.parameters:
                low = f"{parameter.name}_low"
                if low in people and people[low].notna().any():
                    with_interval = people.dropna(subset=low)
                    rows.append({"model": model} | _recovery(with_interval, parameter.name))
        return pd.DataFrame(rows)


def _recovery(people: pd.DataFrame, name: str) -> dict[str, Any]:
    """How near one parameter's fits came to these people's true values."""
    true, fitted = people[f"true_{name}"], people[name]
    inside = true.between(people[f"{name}_low"] - 1e-6, people[f"{name}_high"] + 1e-6)
    # A generalisation width is infinite where learning is the same at all targets.
    finite = np.isfinite(true) & np.isfinite(fitted)
    errors = fitted[finite] - true[finite]
    both_vary = finite.sum() > 2 and min(true[finite].std(), fitted[finite].std()) > 1e-12
    return {
        "parameter": name,
        "participants": len(people),
        "true_median": true.median(),
        "median_error": errors.median(),
        "rmse": np.sqrt((errors**2).mean()),
        "correlation": true[finite].corr(fitted[finite]) if both_vary else np.nan,
        "in_interval": inside.mean(),
        "identified": np.mean([name not in cell.split() for cell in people["not_identified"]]),
    }


def vary(
    model: type[LearningModel], values: dict[str, float], spread: float, random: Random
) -> str:
    """Draw one person's values about these, and return their spec.

    `spread` is the SD of a value's log, or of its log odds if the parameter runs from 0 to 1. The
    parameters that vary are those that are fitted, and any with a `spread_share`, which scales that
    SD for it.
    """
    values = model.complete(values)
    for parameter in model.parameters:
        value = values[parameter.name]
        # An optional parameter at its default is switched off. It stays so, and takes no draw.
        varies = value != parameter.default if parameter.is_optional else parameter.is_fitted
        if varies or parameter.spread_share:
            change = random.gauss(0, spread * (parameter.spread_share or 1))
            values[parameter.name] = _varied(parameter, value, change)
    if not spread:
        return write_spec(model, values)
    for parameter in model.parameters:
        # `below` names a parameter that this one must not exceed. If it does, as a slow state's
        # rate may exceed the fast one's, the two change places.
        if parameter.below and values[parameter.name] > values[parameter.below]:
            lower, upper = parameter.name, parameter.below
            values[lower], values[upper] = values[upper], values[lower]
    return write_spec(model, values)


def _varied(parameter: Parameter, value: float, change: float) -> float:
    """Add the change to the value's log, or to its log odds if the parameter runs from 0 to 1."""
    if (parameter.low, parameter.high) != (0, 1):
        return min(max(value * exp(change), parameter.low), parameter.high)
    if value in (0, 1):
        return value
    return 1 / (1 + exp(-log(value / (1 - value)) - change))


def simulate_cohort(
    paradigm: ParadigmFile | str | Path,
    participants: int,
    learner: str = DEFAULT_LEARNER,
    *,
    versus: str | None = None,
    learner_for: Mapping[str, str] | None = None,
    store: str | Path | None = None,
    spread: float = SPREAD,
    assignments: Sequence[str] = (),
    first: str = "",
    seed: int = 0,
    refit: bool = True,
    allow_code: bool = False,
    jobs: int | None = None,
    progress: OnProgress = lambda results, total: None,
) -> Cohort:
    """Run simulated participants through a paradigm, and fit each unless `refit` is off.

    `assignments` are texts such as 'direction=-1'. The levels of the factors that they leave open
    are dealt out in turn, those of the factor named by `first` most evenly. `versus` is a second
    learner, and the two are dealt out like a factor's levels.
    `learner_for` gives groups their own learners, as in {"group=control": "person:rate=0.05"}.
    With `store`, a new or empty folder, everyone's sessions are stored there.
    """
    if not 1 <= participants <= MAX_PARTICIPANTS:
        raise InputError(f"A cohort has from 1 to {MAX_PARTICIPANTS} participants.")
    if not 0 <= spread <= 3:
        raise InputError("The spread must be from 0 to 3.", f"Real people have about {SPREAD}.")
    if not isinstance(paradigm, ParadigmFile):
        paradigm = open_paradigm(paradigm, allow_code=allow_code)
    fixed_levels, named_values, day = read_assignments(paradigm, assignments)
    # `allowed` lets a spec run the lab's Python file that it names, if the user has allowed code.
    arms = {"a": read_spec(allowed(learner, allow_code))}
    if versus:
        arms["b"] = read_spec(allowed(versus, allow_code))
        _check_versus(paradigm, stores_or_has_groups=bool(store or learner_for))
    factor, learner_of_level = _group_learners(
        paradigm, fixed_levels, learner_for or {}, allow_code
    )
    folder = Path(store).resolve() if store else None
    if folder:
        require_unused(folder)

    levels: dict[str, Sequence[Any]] = {ARM: list(arms)} if versus else {}
    for name, every_level in paradigm.factors.items():
        levels[name] = [fixed_levels[name]] if name in fixed_levels else every_level
    most_even_first = sorted(levels, key=lambda name: (name != first, name != factor))
    combinations = _level_combinations(levels, most_even_first)
    random = Random(seed)
    members = []
    for number in range(1, participants + 1):
        factors = next(combinations)
        arm = factors.pop(ARM) if versus else ""
        group_learner = learner_of_level.get(level_text(factors[factor])) if factor else None
        model, values = group_learner or arms[arm or "a"]
        spec = vary(model, values, spread, random)
        members.append(Member(f"sim{number:03}", random.randrange(2**31), spec, factors, arm))

    days = day or paradigm.days or 1
    settings = CohortSettings(
        paradigm.path.resolve(), fingerprint(paradigm), allow_code, named_values, days, folder
    )
    results = run_all(_take_part, [(settings, member, refit) for member in members], jobs, progress)
    return Cohort(
        trials=pd.concat([trials for trials, _ in results], ignore_index=True),
        participants=pd.DataFrame([row for _, row in results]),
        varied=[name for name in most_even_first if len(levels[name]) > 1],
    )


def _check_versus(paradigm: ParadigmFile, stores_or_has_groups: bool) -> None:
    """Refuse a second learner where its arms would clash with the paradigm or the other options."""
    if stores_or_has_groups:
        problem = f"{Option('versus')} makes groups that are no factor of the paradigm."
        other = Option("learner_for")
        raise InputError(problem, f"To store sessions or have more groups, use only {other}.")
    if any(column.name == ARM for column in paradigm.columns):
        raise InputError(f"{Option('versus')} adds a column '{ARM}'.", "Rename the paradigm's own.")


def _level_combinations(
    levels: Mapping[str, Sequence[Any]], most_even_first: list[str]
) -> Iterator[dict[str, Any]]:
    """Give every combination of the factors' levels in turn, over and over."""
    names = most_even_first[::-1]  # in a product, it is the last that changes most often
    for combination in cycle(product(*(levels[name] for name in names))):
        yield dict(zip(names, combination, strict=True))


def _group_learners(
    paradigm: ParadigmFile,
    fixed_levels: Mapping[str, Any],
    specs: Mapping[str, str],
    allow_code: bool,
) -> tuple[str, dict[str, ModelWithValues]]:
    """Read the option `learner_for`, such as {"group=control": "person:rate=0.05"}.

    Returns the factor's name, and the learner of each level that has one.
    """
    place = Place(setting=str(Option("learner_for")))
    factor = ""
    learners: dict[str, ModelWithValues] = {}
    for group, spec in specs.items():
        name, _, text = (part.strip() for part in group.partition("="))
        if name not in paradigm.factors:
            raise InputError(f"'{name}' is not a factor.", suggest(name, paradigm.factors), place)
        if factor not in ("", name):
            problem = f"A participant has a level of both '{factor}' and '{name}'."
            raise InputError(problem, "Give learners for the levels of one factor.", place)
        factor = name
        level = level_text(read_level(paradigm.factors[name], text))
        if level in learners:
            raise InputError(f"{name}={level} has two learners.", "Keep one of them.", place)
        if name in fixed_levels and level_text(fixed_levels[name]) != level:
            problem = f"Nobody has {name}={level}, since '{name}' is set to another level."
            raise InputError(problem, "Leave out one of the two.", place)
        learners[level] = read_spec(allowed(spec, allow_code))
    return factor, learners


@lru_cache(maxsize=1)
def _opened(path: Path, version: str, allow_code: bool) -> ParadigmFile:
    """Open the paradigm once in each worker process.

    A worker may go on to serve another cohort. So `version` is an argument, which makes the cache
    open the file again if it has changed.
    """
    return open_paradigm(path, allow_code=allow_code)


class TrackingSamples:
    """Collects the samples that a fit of tracking needs, from all of one member's days."""

    names = ("t_s", "trial", "attempt", "cursor_x_m", "input_x_m")

    def __init__(self) -> None:
        self._parts: list[pd.DataFrame] = []
        self._day = 1
        self._last_s = 0.0
        self._header: Header | None = None  # names the fields of the ticks

    def add(self, batch: Batch) -> None:
        """Take a batch of what the engine logged, and keep the ticks that showed the cursor."""
        self._header = Header.among(decode_events(batch.events)) or self._header
        assert self._header is not None, "a session's first batch has its header"
        ticks = pd.DataFrame(self._header.rows(batch, "ticks"))
        if len(ticks):
            if ticks["t_s"].iloc[0] < self._last_s:  # each day's clock starts again
                self._day += 1
            self._last_s = ticks["t_s"].iloc[-1]
            shown = ticks.loc[ticks["cursor_visible"] == 1, list(self.names)]
            self._parts.append(shown.assign(day=self._day))

    def frame(self) -> pd.DataFrame:
        """All the ticks that were kept."""
        return pd.concat(self._parts, ignore_index=True)


def _take_part(
    settings: CohortSettings, member: Member, refit: bool
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Run one member through all the days. Returns their trials, and their row of results."""
    paradigm = _opened(settings.path, settings.version, settings.allow_code)
    learner = make_learner(member.learner, member.seed)
    conditions = Conditions(member.seed, member.factors, day=1, given=settings.named_values)
    fits_samples = refit and fitter_of(type(learner)).needs_samples
    samples = TrackingSamples()
    keep_samples = samples.add if fits_samples else None
    simulate_missing(paradigm, conditions, learner)  # any paradigms that must come before this one
    days = range(1, settings.days + 1)
    store = None
    if settings.store:
        store = partial(
            store_session,
            folder=settings.store,
            participant=member.participant,
            learner=member.learner,
        )
    rows = simulate_days(paradigm, conditions, learner, days, on_batch=keep_samples, store=store)
    labels = {"participant": member.participant, **({ARM: member.arm} if member.arm else {})}
    trials = _aligned(rows, paradigm)
    trials = pd.concat([pd.DataFrame(labels | {"simulated": 1}, trials.index), trials], axis=1)
    row: dict[str, Any] = labels | {
        name: level_text(level) for name, level in member.factors.items()
    }
    row |= {"model": learner.name, "seed": member.seed, "true_learner": member.learner}
    row |= {f"true_{name}": value for name, value in learner.values.items()}
    if refit:
        # A fit of tracking finds each trial's samples in a column `trace`.
        row |= _refit(learner, with_traces(trials, samples.frame()) if fits_samples else trials)
    return trials, row


def _aligned(rows: list[Row], paradigm: ParadigmFile) -> pd.DataFrame:
    """The rows as a table, with the columns that the paradigm's `analysis` adds."""
    trials = pd.DataFrame(rows)
    analysis = paradigm.analysis
    if not analysis:
        return trials
    info = {"analysis": analysis.stored()}
    wanted = ("trial", "counted", "block_path", "analysis_flip", *analysis.baseline_by)
    column_types = {
        c.name: c.type for c in paradigm.columns if c.name in wanted or c.type == "float"
    }
    # `aligned` takes each day as a table of the Arrow library.
    days = []
    for _, same_day in groupby(rows, itemgetter("day")):
        day_rows = list(same_day)
        cells = {name: [row.get(name) for row in day_rows] for name in column_types}
        days.append(
            pa.table(
                {
                    name: ARRAY_MAKER_OF_TYPE[column_types[name]](cells[name])
                    for name in column_types
                }
            )
        )
    baseline_day = None  # the first day with reaches in the baseline block; later days use it too
    tables = []
    for day in days:
        tables.append(aligned_with_each_hand(day, info, baseline_day))
        if baseline_day is None and has_baseline(day, analysis.baseline or ""):
            baseline_day = day
    added = pd.concat(
        [t.drop_columns(list(column_types)).to_pandas() for t in tables], ignore_index=True
    )
    return pd.concat([trials, added], axis=1)


def _refit(learner: LearningModel, trials: pd.DataFrame) -> dict[str, Any]:
    """Fit a member as `fit` would, and return their row of fits.csv.

    The fit is told the true values only of the parameters that it never fits.
    """
    model = type(learner)
    held = {p.name: learner.values[p.name] for p in model.parameters if not p.is_fitted}
    (request,) = make_requests([write_spec(model, held)])
    try:
        require_columns(trials, {} if "trace" in trials else {model.name: model.needs}, Place())
        (dataset,) = split(with_default_columns(with_standard_types(trials, Place()), "simulated"))
    except InputError as error:
        return {"status": "not fitted", "note": error.problem}
    return fit_dataset(dataset, [request._replace(label=model.name)]).fits[0]
