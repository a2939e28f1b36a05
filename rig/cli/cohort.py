"""The part of `dry-run` that simulates a cohort: its options, its files and its summary.

`reachrig dry-run --participants N` comes to `run_cohort`, which has `rig.fit.cohort` simulate the
people and fit each one. It then answers two questions about the design:

- Recovery: how well do the fits find the parameters that the simulated people were given?
- Power: how likely is the design to detect a contrast between two groups or conditions? The measure
  is the column or fitted parameter in which they are compared.

The names after the imports, such as `Spread`, declare the options, as in `rig.cli.options`.
"""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from rig.cli.printing import progress_printer
from rig.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from rig.fit.cohort import Cohort
    from rig.fit.curves import Split
    from rig.fit.power import Contrast
    from rig.study import Study

MAX_BLOCKS = 20  # whose means are printed
# The column with the name of each trial's curve. No paradigm's column can be named so.
_CURVE = "cohort curve"

Participants = Annotated[
    int | None, Option(min=1, metavar="N", help="Simulate a cohort of N, dealt over the factors.")
]
Spread = Annotated[
    float | None,
    Option(metavar="SD", help="Between people, of each parameter's log. By default 0.6."),
]
Versus = Annotated[
    str | None, Option(metavar="LEARNER", help="The learner of every second one of a cohort.")
]
LearnerFor = Annotated[
    list[str] | None,
    Option(metavar="FACTOR=LEVEL:LEARNER", help="The learner of one group of a cohort."),
]
Store = Annotated[
    Path | None, Option(metavar="FOLDER", help="Store a cohort's sessions in this new folder.")
]
ContrastText = Annotated[
    str | None, Option("--contrast", metavar="COLUMN[=A,B]", help="Give this contrast's power.")
]
Measure = Annotated[
    str | None, Option(metavar="NAME", help="The column or fitted parameter that is contrasted.")
]
Where = Annotated[
    list[str] | None, Option(metavar="COLUMN=VALUE", help="The trials that the contrast takes.")
]


@dataclass(frozen=True)
class CohortOptions:
    """The options of dry-run that are for a cohort. Their help texts above say what each means."""

    participants: int | None
    spread: float | None
    versus: str | None
    contrast: str | None
    measure: str | None
    where: list[str] | None
    jobs: int | None  # how many cores to use
    learner_for: list[str] | None = None
    store: Path | None = None

    def asked(self, **single: object) -> bool:
        """Whether a cohort is asked for. Refuses options that do not go together.

        `single` holds the options that are only for a single session, such as `watch`, by name.
        """
        if self.participants is None:
            if given := [name for name, value in vars(self).items() if value not in (None, [])]:
                option = given[0].replace("_", "-")
                raise InputError(f"--{option} is for a cohort.", "Add --participants N.")
            return False
        if given := [name for name, value in single.items() if value]:
            raise InputError(
                f"--{given[0]} is for one session.", "Leave it out, or --participants."
            )
        if self.where and not (self.contrast or self.versus):
            raise InputError("--where is for a contrast.", "Add --contrast COLUMN.")
        return True

    def group_learners(self) -> dict[str, str]:
        """The learner of each group that has its own, by FACTOR=LEVEL."""
        learners: dict[str, str] = {}
        for text in self.learner_for or ():
            group, _, learner = text.partition(":")
            if "=" not in group or not learner:
                hint = "Write it like --learner-for group=control:two-rate."
                raise InputError(f"'{text}' does not give a group and a learner.", hint)
            if group in learners:
                raise InputError(f"{group} has two learners.", "Keep one of them.")
            learners[group] = learner
        return learners


def run_cohort(
    study: "Study",
    options: CohortOptions,
    learner: str,
    assignments: Sequence[str],
    seed: int | None,
    allow_code: bool,
) -> None:
    """Simulate a cohort, save its tables and plots, and print a summary."""
    from rig.fit import output
    from rig.fit.cohort import SPREAD, simulate_cohort
    from rig.fit.curves import split_by_direction
    from rig.fit.power import power

    paradigm = study.paradigm
    default_measure = "hand_angle_aligned_deg" if paradigm.analysis else "hand_angle_deg"
    contrast = _checked_contrast(study, options, learner, default_measure)
    has_contrast = bool(options.contrast or options.versus)
    seed = secrets.randbelow(2**31) if seed is None else seed
    spread = SPREAD if options.spread is None else options.spread
    # `first` is the factor over whose levels the people are shared out most evenly.
    cohort = simulate_cohort(
        paradigm, options.participants or 1, learner, versus=options.versus, spread=spread,
        assignments=_with_fixed_levels(study, assignments), first=contrast.column, seed=seed,
        learner_for=options.group_learners(), store=options.store,
        allow_code=allow_code, jobs=options.jobs, progress=progress_printer("Simulated"),
    )  # fmt: skip
    trials, people, recovery = cohort.trials, cohort.participants, cohort.recovery()
    default_measures = _default_measures(trials, default_measure)
    contrast = contrast._replace(measure=options.measure or default_measures[0])
    is_column = options.measure in trials.select_dtypes("number")  # and not a fitted parameter
    plotted = [contrast.measure] if is_column else default_measures
    days_together = has_contrast and _changes_by_day(trials, contrast.column)
    # The column whose levels each get a curve. `varied` lists those in which the people differ.
    group = contrast.column if days_together else next(iter(cohort.varied), None)
    folder = _new_folder(study.data, paradigm.path.stem)
    shown = trials[trials["counted"] == 1]
    session = shown.groupby(["participant", "day"]).ngroup().to_numpy()
    shown = shown.assign(day=1) if days_together else shown
    split = split_by_direction(shown, session, plotted, group, cohort.varied)
    if split.factors:
        shown, group = shown.assign(**{_CURVE: split.names}), _CURVE
    _save(folder, cohort, shown, plotted, group)

    who = f"a: {learner}, b: {options.versus}" if options.versus else learner
    who += "".join(f", {own} for {group}" for group, own in options.group_learners().items())
    print(f"Cohort of {len(people)}: {paradigm.name}, {who}, spread {spread:g}, seed {seed}")
    for measure in plotted:
        _print_blocks(shown, measure, group)
    _print_split(split)
    _print_recovery(people, recovery)
    print(f"Data: {folder}")
    if options.store:
        print(f"Sessions: {options.store}")
    if has_contrast:
        import pandas as pd

        found = power(cohort, contrast)
        output.save(folder, {"power": pd.DataFrame([found])}, ())
        _print_power(found)


def _with_fixed_levels(study: "Study", assignments: Sequence[str]) -> list[str]:
    """Return each NAME=VALUE from --set, and before them the levels that the study file sets.

    Where both set a factor, only that from --set is kept.
    """
    from rig.paradigm.kinds import level_text

    given = {assignment.partition("=")[0].strip() for assignment in assignments}
    fixed = {name: level for name, level in study.fixed.items() if name not in given}
    return [*(f"{name}={level_text(level)}" for name, level in fixed.items()), *assignments]


def _default_measures(trials: "pd.DataFrame", hand_angle: str) -> list[str]:
    """The default measure or, if it is empty because each hand has a cursor, each hand's own."""
    from rig.paradigm.hands import SIDES, side_names

    measure = _default_measure_for(trials, hand_angle)
    names = side_names(list(trials.columns))
    if not names or trials[measure].count():
        return [measure]
    measures = []
    for side in SIDES:
        of_hand = trials[[f"{side}_{name}" for name in names]].set_axis(names, axis=1)
        measures.append(f"{side}_{_default_measure_for(of_hand, hand_angle)}")
    return measures


def _default_measure_for(trials: "pd.DataFrame", hand_angle: str) -> str:
    """The default measure for a force field or for tracking, or else the column `hand_angle`."""
    from rig.fit.force_fields import default_force_measure, has_field

    if has_field(trials):
        return default_force_measure(trials)
    if "rms_error_m" in trials and trials["rms_error_m"].count() > trials[hand_angle].count():
        return "rms_error_m"
    return hand_angle


def _checked_contrast(
    study: "Study", options: CohortOptions, learner: str, default_measure: str
) -> "Contrast":
    """Read the contrast, and refuse a wrong one before anyone is simulated."""
    from rig.fit.cohort import ARM
    from rig.fit.power import Contrast
    from rig.models.registry import read_spec

    paradigm, measure = study.paradigm, options.measure or default_measure
    columns = [column.name for column in paradigm.columns]
    if options.versus:
        columns.append(ARM)  # the column that tells the two learners apart, as arms of a study
    if paradigm.analysis:
        angles = [name.removesuffix("_deg") for name in columns if name.endswith("_deg")]
        columns += [f"{angle}_aligned_deg" for angle in angles]
    # With no contrast asked for, 'trial' is a placeholder, so that the measure is still checked.
    text = options.contrast or (ARM if options.versus else "trial")
    contrast = Contrast.read(text, measure, options.where or ())
    model, _ = read_spec(learner)
    contrast.check(
        columns, [parameter.name for parameter in model.parameters if parameter.is_fitted]
    )
    if any(column.name == measure and column.type == "text" for column in paradigm.columns):
        raise InputError(f"'{measure}' is text, and has no mean.", "Give --measure a number.")
    return contrast


def _save(
    folder: Path,
    cohort: "Cohort",
    shown: "pd.DataFrame",
    measures: Sequence[str],
    group: str | None,
) -> None:
    """Write the cohort's tables and figures, with curves of the `shown` trials for each `group`."""
    import pandas as pd

    from rig.fit import output, plots
    from rig.fit.curves import curves

    lines = pd.concat(curves(shown, measure, group) for measure in measures)
    trials, recovery = cohort.trials, cohort.recovery()
    tables = {"trials": trials, "participants": cohort.participants, "curves": lines}
    figures = [("curves", plots.of_curves(lines, None if group == _CURVE else group))]
    if len(recovery):
        tables["recovery"] = recovery
        figures.append(("recovery", plots.of_recovery(cohort.participants, recovery)))
    output.save(folder, tables, figures)


def _changes_by_day(trials: "pd.DataFrame", column: str) -> bool:
    """Whether a column is a condition that differs between a person's days, but not within one.

    That is so in a crossover design, whose days are drawn together.
    """
    if column in ("participant", "day"):
        return False
    levels_in_a_day = trials.groupby(["participant", "day"])[column].nunique().max()
    if levels_in_a_day != 1:
        return False
    return bool(trials.groupby("participant")[column].nunique().max() > 1)


def _new_folder(out: Path, name: str) -> Path:
    """Return a folder name for this cohort that is not yet in use."""
    stem = f"cohort_{datetime.now():%Y%m%d-%H%M%S}_{name}"
    paths = (out / (f"{stem}_{number}" if number > 1 else stem) for number in count(1))
    return next(path for path in paths if not path.exists())


def _print_blocks(counted: "pd.DataFrame", measure: str, group: str | None) -> None:
    """Print the mean of `measure` by level of `group`, in the first MAX_BLOCKS outermost blocks."""
    from rig.fit.curves import means_by
    from rig.fit.selecting import cell_text

    blocks = counted["block_path"].fillna("(no block)").str.split("/").str[0]
    if counted["day"].nunique() > 1:  # a block may be reversed from one day to the next
        blocks = "day " + counted["day"].map(cell_text) + ", " + blocks
    # With no group, every row gets the label 'all', since `simulated` is 1 throughout.
    groups = counted[group].map(cell_text) if group else counted["simulated"].map({1: "all"})
    means = means_by(counted[measure].astype(float), [blocks, groups], measure)
    means = means.round(6) + 0.0  # adding zero turns -0.0 into 0.0
    table = means.unstack().reindex(blocks.unique()[:MAX_BLOCKS])
    table = table.rename_axis(index=None, columns=None if group == _CURVE else group)
    print(f"Mean {measure} by block")
    print(_indented(table.to_string(float_format="{:.3g}".format, na_rep="")))


def _print_split(split: "Split") -> None:
    """Say which factors keep opposite directions apart, and warn where none does."""
    if split.factors:
        factors = " and ".join(split.factors)
        print(
            f"  People were pushed opposite ways, so the means and curves are split by {factors}."
        )
    for name in split.cancelling:
        print(
            f"Warning: in the group '{name}', people were pushed opposite ways, so its means and "
            "curves hide their learning. Make the direction a factor, or measure an aligned column "
            "whose 'analysis' flip follows this perturbation."
        )


def _print_recovery(people: "pd.DataFrame", recovery: "pd.DataFrame") -> None:
    """Print how well fits of the simulated people found the parameters that they were given."""
    if not len(recovery):
        print(f"No parameter can be recovered from this design. {people['note'].iloc[0]}")
        return
    print("Recovery of the parameters")
    table = recovery.drop(columns="participants")
    if table["model"].nunique() == 1:
        table = table.drop(columns="model")
    # The shares of people whose interval held their true value, and whose was usefully narrow.
    shares: Any = dict.fromkeys(("in_interval", "identified"), "{:.0%}".format)
    text = table.to_string(index=False, float_format="{:.3g}".format, formatters=shares, na_rep="")
    print(_indented(text))
    if unconverged := int((people["status"] == "not converged").sum()):
        print(f"  {unconverged} of the fits did not converge.")


def _print_power(found: dict[str, Any]) -> None:
    """Print a contrast's size, its power, and how many people it needs, from `power`'s result."""

    def people(name: str) -> str:
        """Write a number of people that are needed, which may be unknown."""
        return "no practical number" if isnan(found[name]) else f"{found[name]:.0f}"

    paired = found["test"] == "paired"
    and_b = "" if paired else f" and {found['participants_b']}"  # the second group's size
    print(f"Contrast {found['contrast']}, in {found['measure']} {found['where']}".rstrip())
    print(
        f"  Difference:    {found['difference']:.4g} ({found['mean_a']:.4g} - "
        f"{found['mean_b']:.4g}), effect size {found['effect_size']:.2f}\n"
        f"  Power:         {found['power']:.0%} ({found['power_low']:.0%} to "
        f"{found['power_high']:.0%}) with {found['participants_a']}{and_b} participants, "
        f"by a two-sided {'paired ' if paired else ''}t test at 0.05\n"
        f"  For 80% power: {people('needed')} ({people('needed_low')} to {people('needed_high')})"
        f"{'' if paired else ' a group'}\n"
        "  The ranges are 95% intervals. A larger cohort narrows them."
    )


def _indented(text: str) -> str:
    return "\n".join(f"  {line}" for line in text.splitlines())
