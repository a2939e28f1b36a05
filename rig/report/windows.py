"""The sections of a study's page that compare its groups in the paradigm's windows.

The numbers come from `rig.summaries`, as those of the `summarize` command do. This module charts
and tabulates them: each group's mean in each window, generalisation across targets, and the
contrasts, which are the differences between two groups in a window or between two windows in a
group.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from rig.errors import InputError, Place
from rig.fit.columns import with_standard_types
from rig.fit.inputs import with_default_columns
from rig.palette import COLORS
from rig.paradigm.hands import SIDES
from rig.report.figure import PAGE_WIDTH, Chart, padded_limits
from rig.report.page import Cell, Section
from rig.report.trials import BlockSpan
from rig.store.pool import joined
from rig.store.record import SessionRecord
from rig.summaries.job import Choices, field_measures, summary_of
from rig.summaries.results import WindowSummary
from rig.summaries.tables import FROM_TRAINED
from rig.summaries.values import Measure

_GROUP_COLUMN = "report group"  # holds each trial's group; no paradigm's column can be named so
MAX_CONTRASTS = 60  # on the page
# The intervals of so few people would dwarf the rest, so a chart's axis need not hold them.
_FEW_PEOPLE = 3


def window_sections(
    title_ending: str,
    trials: Sequence[pa.Table],
    records: Sequence[SessionRecord],
    labels: Sequence[str],
) -> list[Section]:
    """Summarise one paradigm's sessions, and return the sections that show the result.

    For each session, `trials` has its table of trials, `records` its session.json and `labels` the
    name of its group. `title_ending` is added to the sections' titles.
    """
    table = joined(trials).to_pandas().assign(paradigm=records[0].paradigm)
    table[_GROUP_COLUMN] = np.repeat(labels, [len(of_session) for of_session in trials])
    try:
        # Give the columns the types, and add the columns, that a summary expects of any table.
        table = with_default_columns(with_standard_types(table, Place()), "")
    except InputError as error:
        return [Section(f"Windows{title_ending}", text=error.problem)]
    sections = []
    for measure in _measures(table):
        if measure and measure.endswith("lateral_error_m"):  # in the unit of the page's curves
            table[f"{measure}m"] = 1000 * table[measure]
            measure = f"{measure}m"
        title = f" of {Measure(measure).label.lower()}" if measure else ""
        sections += _sections_of(measure, title + title_ending, table, records, labels)
    return sections


def _measures(table: pd.DataFrame) -> list[str | None]:
    """The columns that are summarised. None stands for the default measure of a summary.

    A force field has measures of its own, and so has each hand that had its own cursor.
    """
    is_separate = table.reindex(columns=["cursors"])["cursors"].isin(["separate"])
    measures: list[str | None] = []
    if not is_separate.all():
        measures += field_measures(table) or [None]
    if is_separate.any():
        for side in SIDES:
            measures += field_measures(table, f"{side}_") or [f"{side}_hand_angle_deg"]
    return measures


def _sections_of(
    measure: str | None,
    title_ending: str,
    table: pd.DataFrame,
    records: Sequence[SessionRecord],
    labels: Sequence[str],
) -> list[Section]:
    """The sections with one measure's means and contrasts. None stands for the default measure."""
    try:
        summary = summary_of(table, records, Choices(by=[_GROUP_COLUMN], measure=measure))
    except InputError as error:  # as when nobody has got as far as a window yet
        return [Section(f"Windows{title_ending}", text=error.problem)]
    # A group has the colour of its curve.
    colors = {label: COLORS[i % len(COLORS)] for i, label in enumerate(sorted(set(labels)))}
    colors = {
        label: color
        for label, color in colors.items()
        if label in set(summary.groups[_GROUP_COLUMN])
    }
    caption = " ".join(note for note in summary.notes if not note.startswith("Groups"))
    charts = [_means_chart(summary, colors), *_generalisation_charts(summary, colors)]
    warnings = " ".join(summary.warnings)
    sections = [Section(f"Windows{title_ending}", caption, charts, _means_table(summary), warnings)]
    if len(summary.contrasts):
        caption = "The effect size is Hedges' g; between windows, that of each person's difference."
        if len(summary.contrasts) > MAX_CONTRASTS:
            caption += f" These are the first {MAX_CONTRASTS}; the summarize command gives all."
        sections.append(
            Section(f"Contrasts{title_ending}", caption, table=_contrasts_table(summary))
        )
    return sections


def _means_chart(summary: WindowSummary, colors: dict[str, str]) -> Chart:
    """Chart each group's mean and interval in each window, beside a dot for each person."""
    windows, groups = list(summary.groups["window"].unique()), summary.groups
    interval_ends = groups.loc[groups["n"] > _FEW_PEOPLE, ["low", "high"]]
    limits = padded_limits(summary.participants[windows].to_numpy(), interval_ends.to_numpy(), 0)
    # Each window is labelled on the chart as a block of one trial would be.
    spans = [BlockSpan(name, position, position) for position, name in enumerate(windows)]
    x = "", (-0.5, len(windows) - 0.5)
    chart = Chart(x, (summary.measure.label, limits), (PAGE_WIDTH, 300), spans=spans)
    chart.axes.set_xticks([])
    group_width = 0.7 / len(colors)
    for number, (label, color) in enumerate(colors.items()):
        positions = np.arange(len(windows)) + (number - (len(colors) - 1) / 2) * group_width
        people = summary.participants.loc[summary.participants[_GROUP_COLUMN] == label, windows]
        beside = np.tile(positions - min(0.2 * group_width, 0.05), len(people))
        chart.dots(beside, people.to_numpy().ravel(), color, opacity=0.4)
        of_group = groups[groups[_GROUP_COLUMN] == label]
        chart.axes.vlines(positions, of_group["low"], of_group["high"], color=color, linewidth=2)
        chart.dots(positions, of_group["mean"].to_numpy(), color, label, size=9, opacity=1)
    return chart


def _generalisation_charts(summary: WindowSummary, colors: dict[str, str]) -> Iterator[Chart]:
    """For each window, chart the groups' means against each target's angle from the trained one."""
    table = summary.generalisation
    if table is None or FROM_TRAINED not in table:
        return
    interval_ends = table.loc[table["n"] > _FEW_PEOPLE, ["low", "high"]]
    x = summary.target_label.replace("\n", " "), padded_limits(table[FROM_TRAINED])
    y = summary.measure.label, padded_limits(table["mean"], interval_ends.to_numpy(), 0)
    for window, rows in table.groupby("window", sort=False):
        chart = Chart(x, y, (PAGE_WIDTH // 2, 300), title=f"Generalisation: {window}")
        for label, color in colors.items():
            of_group = rows[rows[_GROUP_COLUMN] == label]
            chart.band(of_group[FROM_TRAINED], of_group["low"], of_group["high"], color)
            chart.line(of_group[FROM_TRAINED], of_group["mean"], color, label)
        yield chart


def _means_table(summary: WindowSummary) -> list[list[Cell]]:
    rows: list[list[Cell]] = [["Group", "Window", "People", "Mean", "SEM", "95% interval"]]
    for _, row in summary.groups.iterrows():
        numbers = _number(row["mean"]), _number(row["sem"]), _interval(row)
        rows.append([row[_GROUP_COLUMN], row["window"], int(row["n"]), *numbers])
    return rows


def _contrasts_table(summary: WindowSummary) -> list[list[Cell]]:
    rows: list[list[Cell]] = [["Contrast", "In", "Difference", "95% interval", "Effect size"]]
    for _, row in summary.contrasts.head(MAX_CONTRASTS).iterrows():
        numbers = _number(row["difference"]), _interval(row), _number(row["effect_size"])
        rows.append([f"{row['first']} − {row['second']}", row["within"], *numbers])
    return rows


def _interval(row: "pd.Series[float]") -> str:
    return "" if pd.isna(row["low"]) else f"{_number(row['low'])} to {_number(row['high'])}"


def _number(value: float) -> str:
    """Write a number with two decimals, or with two digits if it is small."""
    if pd.isna(value):
        return ""
    return f"{value:.2f}" if abs(value) >= 0.1 else f"{value:.2g}"
