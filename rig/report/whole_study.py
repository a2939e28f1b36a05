"""Put together the report's page for several sessions, such as a whole study.

For each paradigm the page has the groups' learning curves, and their means in the paradigm's
windows if it has any. A table of participants follows, then the sessions that have flags, and a
draft of the Methods.

A session's `attempts` has a row for every attempt, and its `rows` only the counted ones.
"""

from collections.abc import Callable, Collection, Iterator, Sequence

import pyarrow as pa

from rig.errors import InputError, Option, suggest
from rig.report import groups, trials
from rig.report.figure import Chart
from rig.report.flags import study_flags
from rig.report.page import (
    Cell,
    Page,
    Section,
    group_text,
    methods_section,
    money_text,
    stored_paradigms,
)
from rig.report.phrases import join_words
from rig.report.results import SessionResults, cached_results
from rig.store.pool import Pool
from rig.store.record import SessionRecord
from rig.study.spacing import rigs_of
from rig.units import number_of


def study_page(
    pool: Pool,
    by: Collection[str] = (),
    on_progress: Callable[[int, int], object] = lambda done, total: None,
) -> Page:
    """Make the page of the sessions in `pool`. `by` names the factors that form its groups.

    `on_progress` is called with the number of sessions that have been read, and their total.
    """
    known = {name for folder in pool.folders for name in folder.record.factors}
    if unknown := [name for name in by if name not in known]:
        problem = f"{Option('by', unknown[0])}: there is no such factor."
        raise InputError(problem, suggest(unknown[0], known))
    sessions = []
    by_paradigm: dict[str, list[SessionResults]] = {}
    stored_trials: dict[str, list[pa.Table]] = {}  # by paradigm, for those that have windows
    all_records = [folder.record for folder in pool.folders]
    with_windows = {one.paradigm for one in all_records if one.analysis and one.analysis.windows}
    for tables in pool:
        session = cached_results(tables)
        sessions.append(session)
        if session.record.paradigm in with_windows:
            stored_trials.setdefault(session.record.paradigm, []).append(tables.trials)
        by_paradigm.setdefault(session.record.paradigm, []).append(session)
        on_progress(len(sessions), len(pool.folders))
    flagged: list[list[Cell]] = [
        [session.record.participant, session.record.session, flags]
        for session, flags in zip(sessions, study_flags(sessions), strict=True)
        if flags
    ]
    page = _empty_page([session.record for session in sessions])
    page.tiles["Trials"] = f"{sum(len(session.rows) for session in sessions):,}"
    page.tiles["Flagged sessions"] = str(len(flagged))
    several_paradigms = len(by_paradigm) > 1
    for name, of_paradigm in by_paradigm.items():
        title_ending = f": {name}" if several_paradigms else ""
        (first_paradigm,) = stored_paradigms(of_paradigm[:1])
        grouping = groups.Grouping(first_paradigm, by, of_paradigm)  # which sessions share a curve
        _add_curves(page, f"Group curves{title_ending}", of_paradigm, grouping)
        if name in with_windows:
            from rig.report.windows import window_sections  # only these need pandas

            records = [session.record for session in of_paradigm]
            labels = [grouping.label(session) for session in of_paradigm]
            page.sections += window_sections(title_ending, stored_trials[name], records, labels)
    page.sections.append(
        Section("Participants", table=_participant_table(sessions, several_paradigms))
    )
    if flagged:
        table: list[list[Cell]] = [["Participant", "Session", "Why"], *flagged]
        page.sections.append(Section("Flagged sessions", table=table))
    else:
        page.sections.append(Section("Flagged sessions", text="None."))
    for name, of_paradigm in by_paradigm.items():
        page.sections.append(
            methods_section(f"Methods: {name}" if several_paradigms else "Methods", of_paradigm)
        )
    return page


def _empty_page(records: Sequence[SessionRecord]) -> Page:
    """A page that has only its title, its dates and its first tiles, the headline numbers."""
    names = dict.fromkeys(record.study or record.paradigm for record in records)
    paradigms = {record.paradigm for record in records}
    dates = sorted(f"{record.started:%Y-%m-%d}" for record in records)
    people = {record.participant for record in records}
    return Page(
        title=join_words(names) if len(names) <= 2 else number_of(len(paradigms), "paradigm"),
        subtitle=dates[0] if dates[0] == dates[-1] else f"{dates[0]} to {dates[-1]}",
        description=records[0].description if len(paradigms) == 1 else "",
        simulated=records[0].simulated,
        tiles={"Participants": str(len(people)), "Sessions": str(len(records))},
        warnings=[],
        sessions=len(records),
    )


def _add_curves(
    page: Page, title: str, sessions: Sequence[SessionResults], grouping: groups.Grouping
) -> None:
    """Add the group curves of one paradigm's sessions, day by day."""
    first = sessions[0].record
    labels = sorted({grouping.label(session) for session in sessions})
    charts: list[Chart] = []
    for day in sorted({session.record.day for session in sessions if session.rows}):
        today = [session for session in sessions if session.record.day == day and session.rows]
        charts += groups.group_charts(today, grouping, labels, f"day {day}" if first.days else "")
    if charts:
        caption = " ".join(_caption(first, charts, grouping.pooled))
        page.sections.append(Section(title, caption, charts))
    remedy = "Make the direction a factor"
    if grouping.pooled:
        remedy = f"Keep the directions apart with {Option('by', 'FACTOR')}"
    for label, columns in groups.groups_that_cancel(sessions, grouping).items():
        page.warnings.append(
            f"In the group '{label}' of '{first.paradigm}', people were pushed opposite ways, so "
            f"its curve of {join_words(columns)} hides their learning. {remedy}, or give the "
            "paradigm a flip under 'analysis' that follows this perturbation."
        )


def _caption(record: SessionRecord, charts: Sequence[Chart], pooled: list[str]) -> Iterator[str]:
    """The sentences that say what the group curves show. `record` is that of any of the sessions.

    `pooled` names the factors of which several levels share a curve.
    """

    def is_drawn(measure: trials.PlottedColumn) -> bool:
        return any(measure.label in chart.description for chart in charts)

    steps = []  # what was done to an angle to align it
    yield "Means over participants of their counted trials, with 95% confidence intervals."
    if record.analysis and record.analysis.baseline:
        steps.append(f"less their mean in “{record.analysis.baseline}”")
        if record.analysis.baseline_by:
            steps[-1] += f" at the same {join_words(record.analysis.baseline_by)}"
    has_flip = any(column.name == "analysis_flip" for column in record.columns)
    if has_flip:
        steps.append("times the paradigm's flip")
    if steps and any(map(is_drawn, trials.ALIGNED_ANGLES.values())):
        yield f"An aligned angle is a participant's angle {', '.join(steps)}."
    if has_flip and is_drawn(trials.ALIGNED_LATERAL_ERROR):
        yield "An aligned lateral error is a participant's error times the paradigm's flip."
    if pooled:
        yield f"Groups are pooled over {join_words(pooled)}."


def _participant_table(
    sessions: Sequence[SessionResults], name_paradigms: bool
) -> list[list[Cell]]:
    """A row for each participant and paradigm. A column that nobody fills is left out."""
    people: dict[tuple[str, str], list[SessionResults]] = {}
    for session in sessions:
        people.setdefault((session.record.participant, session.record.paradigm), []).append(session)
    fields = list(
        dict.fromkeys(name for session in sessions for name in session.record.participant_fields)
    )
    head: list[Cell] = ["Participant", "Paradigm", "Group", *fields]
    table = [[*head, "Rig", "Sessions", "Trials", "Ok", "Rewarded", "Paid"]]
    for (participant, paradigm), of_person in people.items():
        record = of_person[-1].record
        answers = (record.participant_fields.get(name) for name in fields)
        row: list[Cell] = [participant, paradigm if name_paradigms else "", group_text(record)]
        row += ("" if answer is None else str(answer) for answer in answers)
        table.append([*row, *_totals(of_person)])
    columns = zip(*table, strict=True)
    used = [any(cell != "" for cell in cells) for _heading, *cells in columns]
    return [[cell for cell, keep in zip(row, used, strict=True) if keep] for row in table]


def _totals(sessions: Sequence[SessionResults]) -> list[Cell]:
    """One participant's rigs, sessions, trials, share of ok attempts, share of rewards, and pay."""
    record = sessions[-1].record
    rigs = dict.fromkeys(rig for session in sessions for rig in rigs_of(session.folder))
    rows = [row for session in sessions for row in session.rows]
    went_well = [row["outcome"] == "ok" for session in sessions for row in session.attempts]
    days_done = len({session.record.day for session in sessions if session.folder.done})
    paid = trials.filled_cells(
        (session.rows[-1] for session in sessions if session.rows), "payment"
    )
    session_count: Cell = len(sessions)
    if record.days:
        session_count = f"{len(sessions)} ({days_done} of {record.days} days done)"
    return [
        ", ".join(rigs),
        session_count,
        len(rows),
        _percentage(went_well),
        _percentage(trials.filled_cells(rows, "rewarded")),
        money_text(sum(paid), record) if paid else "",
    ]


def _percentage(ones_and_zeros: Sequence[int]) -> str:
    return f"{sum(ones_and_zeros) / len(ones_and_zeros):.0%}" if ones_and_zeros else ""
