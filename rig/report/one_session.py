"""Put together the report's page for a single session.

The page has a few headline numbers, any warnings, the charts and tables of the trials, the measured
timing, the experimenter's notes, and a draft of the Methods. This module chooses the sections and
their captions, and the modules that it imports draw the charts.
"""

from collections import Counter

from rig.errors import InputError
from rig.report import forces, frequencies, learning, movements, trials, within_trial
from rig.report.flags import session_flags
from rig.report.page import (
    Cell,
    Page,
    Section,
    group_text,
    methods_section,
    money_text,
    pairs_text,
    time_text,
)
from rig.report.phrases import ceiling_ms, join_words
from rig.report.results import SessionResults, read_results
from rig.store.folder import Folder
from rig.store.tables import Tables
from rig.study.corrections import siblings
from rig.units import clock_time


def session_page(tables: Tables) -> Page:
    """Make the page of one session."""
    session = read_results(tables)
    record = session.record
    about = [f"Day {record.day} of {record.days}"] if record.days else []
    about += filter(None, [group_text(record), pairs_text(record.participant_fields)])
    about += [time_text(record.started_utc), f"seed {record.seed}"]
    sections = [
        *_trial_sections(session, tables),
        Section("Outcomes", "Every attempt, repeats included.", table=_outcome_table(session)),
        _timing_section(session, tables),
        _notes_section(session),
        methods_section("Methods", [session]),
    ]
    return Page(
        title=f"{record.participant}: {record.paradigm}",
        subtitle=" · ".join(about),
        description=record.description,
        simulated=record.simulated,
        tiles=_tiles(session),
        warnings=session_flags(session, _other_sessions(session.folder)),
        sections=[one for one in sections if one.charts or one.table or one.text],
    )


def _trial_sections(session: SessionResults, tables: Tables) -> list[Section]:
    """The sections about the counted trials. One that does not suit the paradigm is empty."""
    rows = session.rows
    curves = learning.learning_curves(rows, session.record.columns)
    reaching = bool(
        trials.filled_cells(rows, "hand_angle_deg")
        or trials.filled_cells(rows, "left_hand_angle_deg")
    )
    return [
        Section(
            "Learning curve",
            "Counted trials. Angles and errors are from the target, counter-clockwise positive."
            if reaching
            else "Counted trials.",
            curves,
        ),
        Section(
            "Paths by block",
            "The hand's paths: orange early in the block, blue late in it. Rings are targets.",
            movements.path_charts(tables, rows),
        ),
        Section(
            "Channel trials by block",
            "The wall's force, counter-clockwise positive: orange early in the block, blue late in "
            "it. The black line is complete compensation, at the last trial's speed.",
            forces.wall_forces(tables, rows),
        ),
        Section(
            "Tracking by block",
            "The first and last trial of each block. In pursuit the input is the target; in "
            "compensatory tracking it pushes the cursor off a target at 0.",
            movements.tracking_charts(tables, rows),
        ),
        Section(
            "Gain and phase",
            "The hand's response to each sine of the input, averaged over a block's trials.",
            frequencies.responses(rows),
        ),
        Section(
            "Reaction and movement times" if reaching else "Time on target and effort",
            charts=learning.time_charts(rows),
        ),
        Section(
            "Events",
            "Counted trials. Times count from the go cue.",
            table=within_trial.event_table(rows, tables.journal_events),
        ),
        Section(
            "Answers",
            charts=within_trial.answer_charts(rows, tables.journal_events),
            table=within_trial.answer_table(rows, tables.journal_events),
        ),
        Section("Reward", charts=learning.reward_charts(rows)),
    ]


def _tiles(session: SessionResults) -> dict[str, str]:
    """The label and the text of each box at the top of the page."""
    rows = session.rows
    tiles = {"Status": session.folder.state.partition(",")[0], "Trials": f"{len(rows):,}"}
    tiles["Length"] = clock_time(session.quality.seconds)
    if rewards := trials.filled_cells(rows, "rewarded"):
        tiles["Rewarded"] = f"{sum(rewards) / len(rewards):.0%}"
    if rows and rows[-1]["total_score"] is not None:
        tiles["Score"] = f"{rows[-1]['total_score']:,.10g}"
    if rows and rows[-1]["payment"] is not None:
        tiles["Payment"] = money_text(rows[-1]["payment"], session.record)
    return tiles


def _other_sessions(folder: Folder) -> list[Folder]:
    """The same participant's other sessions of this paradigm."""
    try:
        return siblings(folder)
    except InputError:  # another session's damage is no reason to withhold this one's page
        return []


def _outcome_table(session: SessionResults) -> list[list[Cell]]:
    """The table that counts each block's attempts by how they ended."""
    attempts = session.attempts
    kinds = ["ok", *sorted({row["outcome"] for row in attempts} - {"ok"})]
    blocks = list(trials.by_block(attempts).items())
    table: list[list[Cell]] = [
        ["Block", "Counted", *(kind.replace("_", " ").capitalize() for kind in kinds)]
    ]
    # With one block, or too many to list, the row 'All' is enough.
    shown = blocks if 1 < len(blocks) <= trials.MAX_SPANS else []
    for name, rows in [*shown, ("All", attempts)]:
        tally = Counter(row["outcome"] for row in rows)
        table.append([name, len(trials.counted_rows(rows)), *(tally[kind] for kind in kinds)])
    return table if attempts else []


def _timing_section(session: SessionResults, tables: Tables) -> Section:
    """The section on how evenly the loop and the screen ran."""
    title = "Timing quality"
    quality = session.quality
    totals = quality.totals
    if session.is_dry_run or not quality.achieved_hz:
        why = (
            "This was a dry run on a virtual clock" if session.is_dry_run else "Nothing was sampled"
        )
        return Section(title, text=f"{why}, so there is no timing to judge.")
    segments = session.record.segments
    rigs = (f"{segment.rig}, {segment.priority or 'normal'} priority" for segment in segments)
    table: list[list[Cell]] = [
        ["Measure", "Value"],
        ["Rig", join_words(rigs)],
        ["Loop rate", f"{quality.achieved_hz:.2f} Hz"],
        ["Interval error, 99th percentile", ceiling_ms(quality.tick_error_s or 0)],
        ["Longest interval", ceiling_ms(quality.longest_tick_s or 0)],
        ["Late ticks", f"{totals['late_ticks']:,} of {totals['ticks']:,}"],
        ["Dropped frames", f"{totals['dropped_frames']:,}, with {totals['frames']:,} shown"],
    ]
    if quality.reading_hz is not None:
        table.append(["Device readings during movements", f"{quality.reading_hz:.0f} Hz"])
    if quality.age_s is not None:
        table.append(["Median age of the shown reading", f"{1000 * quality.age_s:.1f} ms"])
    caption = "Counts are on a log scale. An interval of over four periods is drawn at four."
    return Section(title, caption, movements.interval_histograms(tables), table)


def _notes_section(session: SessionResults) -> Section:
    """The section that lists the experimenter's notes and commands."""
    table: list[list[Cell]] = [["Time", "After trial", "Kind", "Text"]]
    for event in session.notes:
        last_trial = max(
            (row["trial"] for row in session.attempts if row["end_s"] <= event.t_s), default=0
        )
        text = str(event.value) if event.name == "note" else str(event.value).replace("_", " ")
        table.append([clock_time(event.t_s), last_trial, event.name, text])
    for note in session.record.notes:
        table.append([time_text(note["utc"]), len(session.rows), "added later", note["text"]])
    return Section("Notes", table=table) if len(table) > 1 else Section("Notes", text="None.")
