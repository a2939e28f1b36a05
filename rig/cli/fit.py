"""The `fit` command, and the summary that it prints.

`rig.fit` does the fitting, and returns `Results`, whose tables the functions here print. Each fit
explains one series of trials, which is usually one person's. There are two methods. A fit by
likelihood predicts each trial from the errors that the person really saw, and a fit as a curve runs
the model on the schedule alone.

In the options, a parameter is held if it stays at a given value and is not fitted, and `tr` is an
fMRI scanner's repetition time. In the summary, a parameter is not identified if the data do not pin
it down, and `mse` is the mean squared error.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from rig.cli.options import (
    AllowCode,
    Columns,
    Include,
    Jobs,
    ResultsFolder,
    Sheet,
    TrialSources,
    read_columns,
)
from rig.cli.printing import print_written, progress_printer

if TYPE_CHECKING:
    import pandas as pd

    from rig.fit import Results

_MODEL_HELP = (
    "state-space, two-rate and so on. Values that it gives are held. Several are compared."
)
# The most participants in a line of the summary, or notes above it. Each table read has a note.
_MAX_LISTED = 5


def fit(
    inputs: TrialSources,
    model: Annotated[list[str], Option(metavar="NAME[:KEY=VALUE,...]", help=_MODEL_HELP)],
    out: ResultsFolder = Path("fits"),
    column: Columns = None,
    sheet: Sheet = None,
    mean: Annotated[bool, Option("--mean", help="Fit the mean over participants.")] = False,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Fit each level of this on its own.")
    ] = None,
    baseline: Annotated[
        str | None,
        Option(metavar="WINDOW|none", help="Subtract these trials' mean angle."),
    ] = None,
    cue: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="What tells interleaved perturbations apart. By default the target's colour.",
        ),
    ] = None,
    method: Annotated[
        str | None,
        Option(metavar="curve|likelihood", help="By default likelihood; for a mean, curve."),
    ] = None,
    keep_outliers: Annotated[bool, Option("--keep-outliers", help="Fit the outliers too.")] = False,
    hierarchical: Annotated[
        bool, Option("--hierarchical", help="Also fit all participants together, as a population.")
    ] = False,
    cross_validate: Annotated[
        int | None, Option(metavar="FOLDS", help="Compare the models on held-out trials too.")
    ] = None,
    bootstrap: Annotated[
        int | None, Option(metavar="N", help="With --mean: fit N resamples of the people.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="For --bootstrap. By default 0.")] = None,
    tr: Annotated[
        float | None, Option("--tr", metavar="SECONDS", help="Write the states at every scan.")
    ] = None,
    allow_code: AllowCode = False,
    include: Include = None,
    jobs: Jobs = None,
) -> None:
    """Fit models of learning to each participant's trials."""
    from rig.models.registry import allowed, read_spec

    for spec in model:
        read_spec(allowed(spec, allow_code))  # refuse a wrong model before the slow imports

    from rig.fit import fit as fit_models
    from rig.fit.fitting import FIT_FILES

    FIT_FILES.check(out, inputs)  # refuse an unsuitable folder now, and not after a long fit
    results = fit_models(
        inputs, model, columns=read_columns(column or []), sheet=sheet, mean=mean, by=by or (),
        baseline=baseline, cue=cue, method=method, keep_outliers=keep_outliers,
        hierarchical=hierarchical, cross_validate=cross_validate, bootstrap=bootstrap, seed=seed,
        tr=tr, allow_code=allow_code, include=include or (), jobs=jobs,
        progress=progress_printer("Fitted"),
    )  # fmt: skip
    written = results.save(out)
    for note in results.notes[:_MAX_LISTED]:
        print(note)
    if len(results.notes) > _MAX_LISTED:
        print(f"And {len(results.notes) - _MAX_LISTED} more tables.")
    for label, rows in results.fits.groupby("model", sort=False):
        _print_model(str(label), rows, results.keys)
    _print_groups(results)
    _print_comparison(results)
    _print_held_out_and_resampled(results)
    print_written(written, out)
    all_failed = results.fits["status"].isin(["not fitted", "not converged"]).all()
    raise typer.Exit(1 if all_failed else 0)


def _print_model(label: str, rows: "pd.DataFrame", keys: list[str]) -> None:
    """Print one model's estimates. `rows` are its fits, and the columns `keys` say whose."""
    from rig.fit.splitting import series_name
    from rig.models.registry import read_spec

    def whose(some: "pd.DataFrame") -> str:
        """Name the first few of these fits' series, and count the rest."""
        cells = some[keys].head(_MAX_LISTED).itertuples(index=False)
        listed = "; ".join(series_name(zip(keys, key, strict=True)) for key in cells)
        if len(some) > _MAX_LISTED:
            listed += f"; and {len(some) - _MAX_LISTED} more"
        return listed

    fitted = rows[rows["status"] != "not fitted"]
    how = f", by {fitted['method'].iloc[0]}" if len(fitted) else ""
    spread = "median (range)" if len(fitted) > 1 else "estimate (95% interval)"
    print(f"{label}: {len(fitted)} of {len(rows)} fitted{how}; {spread}")
    model, _ = read_spec(label)
    for name in (parameter.name for parameter in model.parameters):
        if f"{name}_low" not in fitted or fitted[f"{name}_low"].isna().all():
            continue  # it has no interval, so it was not fitted
        text = _estimate_text(fitted, name)
        unidentified = fitted[[name in cell.split() for cell in fitted["not_identified"]]]
        if len(unidentified):
            text += f"  not identified: {whose(unidentified)}"
        print(f"  {name:<24}{text}")
    if len(fitted):
        print(f"  {'mse':<24}{fitted['mse'].median():.6g}")
        if len(unconverged := fitted[fitted["converged"] == 0]):
            print(f"  Did not converge: {whose(unconverged)}")
        print(f"  {'outliers':<24}{fitted['outliers'].sum():.0f}")
    for note, some in rows[rows["note"] != ""].groupby("note", sort=False):
        print(f"  {note} ({whose(some)})")


def _estimate_text(fits: "pd.DataFrame", parameter: str) -> str:
    """Write a parameter's median and range over these fits, or one fit's estimate and interval."""
    estimates = fits[parameter].dropna()
    if not len(estimates):
        return "unknown"
    if len(fits) > 1:
        low, high = estimates.min(), estimates.max()
    else:
        low, high = fits[f"{parameter}_low"].iloc[0], fits[f"{parameter}_high"].iloc[0]
    return f"{estimates.median():<9.5g} ({low:.4g} to {high:.4g})"


def _print_comparison(results: "Results") -> None:
    """Print each model's AIC and BIC, summed over the fits, if there are several models.

    These information criteria weigh how well a model fits against its number of parameters. Less is
    better, and each is printed as its difference from the least.
    """
    if (table := results.comparison) is None:
        return
    refitted = (table["method"] != "curve").all() and (results.fits["method"] == "curve").any()
    print("Comparison, with the curves refitted by likelihood" if refitted else "Comparison")
    if "reports" in results.fits and results.fits["reports"].sum():  # aims that people reported
        print("  It is of the hand alone, without the reports.")
    sums = table.groupby("model", sort=False)[["aic", "bic", "best"]].sum()
    width = max(map(len, sums.index)) + 2
    print(f"  {'':<{width}}{'AIC - least':>12}{'BIC - least':>13}  best by BIC for")
    for label, (aic, bic, best) in sums.sort_values("bic").iterrows():
        gaps = f"{aic - sums['aic'].min():>12.1f}{bic - sums['bic'].min():>13.1f}"
        print(f"  {label:<{width}}{gaps}  {best:.0f} of {len(table) // len(sums)}")


def _print_held_out_and_resampled(results: "Results") -> None:
    """Print how the models did in cross-validation and in the bootstrap, if those were asked for.

    Held-out trials are those that a fit did not see, on which it is then tested. A resample is a
    set of the participants that is drawn with replacement.
    """
    from rig.fit.splitting import series_name

    if (table := results.comparison) is None:
        return
    if "delta_cv" in table:  # 'cv' stands for cross-validation
        print("Cross-validation: held-out log likelihood a series, below the best model's (± SE)")
        models = table.groupby("model", sort=False)
        scores = {str(label): rows["cv_log_likelihood"].to_numpy() for label, rows in models}
        best = max(scores.values(), key=lambda score: float(score.sum()))
        width = max(map(len, scores)) + 2
        for label, rows in models:
            gaps = best - scores[str(label)]
            standard_error = ""
            if len(gaps) > 1:
                standard_error = f" ± {gaps.std(ddof=1) / len(gaps) ** 0.5:.2f}"
            wins = f"best for {rows['best_by_cv'].sum()} of {len(rows)}"
            print(f"  {label:<{width}}{gaps.mean():>8.2f}{standard_error}  {wins}")
    if "best_in_resamples" in table:
        print("Resamples in which the curve has the least BIC")
        for _, row in table.iterrows():
            name = series_name((key, row[key]) for key in results.keys)
            print(f"  {name}, {row['model']}: {row['best_in_resamples']:.1%}")


def _print_groups(results: "Results") -> None:
    """Print the estimates for the population, if the fit was hierarchical."""
    from rig.fit.splitting import series_name

    if (table := results.group) is None:
        return
    keys = ["model", *(key for key in results.keys if key in table)]
    for key, rows in table.groupby(keys, sort=False, dropna=False):
        name = series_name(zip(keys, key, strict=True)).removeprefix("model ")
        people = rows["participants"].iloc[0]
        print(f"{name}: {people} people together; typical value (95% interval), SD over people")
        for _, row in rows.iterrows():
            typical = f"{row['typical']:<9.4g} ({row['low']:.4g} to {row['high']:.4g})"
            # The SD is of the value itself, its log or its log odds, as `spread_scale` says.
            spread = f"{row['spread']:.2g} ({row['spread_scale']})"
            print(f"  {row['parameter']:<24}{typical:<34}{spread}")
        if not rows["converged"].all():
            print("  Did not converge.")
