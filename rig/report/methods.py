"""Write a report's methods paragraph, which is a draft for the Methods section of a paper.

The paragraph says who took part, what the trials were like, what each day's schedule was, how the
attempts ended, and what timing was measured. It describes the trials as they were really run, and
leaves out what it cannot know. This module writes the first and last sentences, and gathers the
rest from the modules whose names end in `_sentences`.

A session's `attempts` are all its rows of results, and its `rows` are only the counted ones.
`sentences_by_group` has the sentences written for each group, and merges those that are the same.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import mean, stdev
from typing import Any

from rig.paradigm.kinds import level_text
from rig.paradigm.model import ParadigmFile
from rig.report.by_group import sentences_by_group
from rig.report.event_sentences import within_trial_sentences
from rig.report.hands import hands_sentences, rows_for_each_cursor
from rig.report.phrases import join_words, values_text
from rig.report.results import SessionResults
from rig.report.schedule_sentences import ParadigmAndSession, schedule_sentence
from rig.report.settings_met import SettingsMet
from rig.report.task_sentences import reach_sentences, tracking_sentences
from rig.report.timing_sentences import timing_sentences
from rig.report.trials import filled_cells
from rig.units import number_of

_FAULTS = {
    "too_early": "began too early",
    "too_late": "began too late",
    "timeout": "timed out",
    "too_fast": "were too fast",
    "too_slow": "were too slow",
    "not_withheld": "were not withheld",
    "resisted": "resisted the robot",
    "interrupted": "were interrupted by the rig",
}
_MAX_ANSWERS_LISTED = 4  # a question about the participants with more different answers is left out


def methods(sessions: Sequence[SessionResults], paradigms: Sequence[ParadigmFile | None]) -> str:
    """Write the paragraph for one paradigm's sessions.

    `paradigms` has each session's own copy of the paradigm, or None where that cannot be read.
    """
    pairs = [
        (paradigm, session)
        for paradigm, session in zip(paradigms, sessions, strict=True)
        if session.rows
    ]
    sentences = list(_participant_sentences(sessions))
    sentences += sentences_by_group(pairs, _factors_of, _task_sentences)
    for day in sorted({session.record.day for _, session in pairs}):
        today = [(paradigm, session) for paradigm, session in pairs if session.record.day == day]
        sentences += sentences_by_group(
            today, _factors_of, lambda group: [schedule_sentence(group)]
        )
    sentences += _outcome_sentences(sessions)
    sentences += timing_sentences(sessions)
    sentences.append(_software_sentence(sessions))
    return " ".join(sentences)


def _factors_of(pair: ParadigmAndSession) -> dict[str, Any]:
    _, session = pair
    return session.record.factors


def _task_sentences(pairs: list[ParadigmAndSession]) -> list[str]:
    """The sentences that say what the trials of these sessions were like."""

    def settings_in(task: str) -> SettingsMet:
        """The values that the settings had on the trials of one task."""
        return SettingsMet(
            [
                (paradigm, [row for row in session.rows if row["task"] == task])
                for paradigm, session in pairs
            ]
        )

    all_rows = [row for _, session in pairs for row in session.rows]
    # A trial with two cursors counts as two reaches, one for each hand.
    reaches = SettingsMet(
        [
            (paradigm, rows_for_each_cursor(rows))
            for paradigm, rows in settings_in("reach").by_session
        ]
    )
    events_and_questions = within_trial_sentences(
        [(paradigm, session.rows) for paradigm, session in pairs]
    )
    return [
        *hands_sentences(all_rows),
        *reach_sentences(reaches),
        *tracking_sentences(settings_in("track")),
        *events_and_questions,
    ]


def _participant_sentences(sessions: Sequence[SessionResults]) -> Iterator[str]:
    """The sentences that say who took part, and in which groups."""
    people = {session.record.participant: session.record for session in sessions}
    record = sessions[0].record
    who = number_of(len(people), "simulated participant" if record.simulated else "participant")
    demographics = list(_demographics([person.participant_fields for person in people.values()]))
    about = f" ({'; '.join(demographics)})" if demographics else ""
    count = number_of(len(sessions), "session")
    yield f"The paradigm “{record.paradigm}” was run in {count} with {who}{about}."
    groups = []
    for name in record.factors:
        members = {
            (level_text(session.record.factors[name]), session.record.participant)
            for session in sessions
            if name in session.record.factors
        }
        sizes = Counter(level for level, _ in sorted(members))
        texts = (f"{level} (n = {n})" if len(people) > 1 else level for level, n in sizes.items())
        groups.append(f"“{name}” was {join_words(texts, 'or')}")
    if groups:
        yield f"The factor {', and '.join(groups)}."
    if (versions := len({session.record.paradigm_hash for session in sessions})) > 1:
        yield f"The paradigm's files changed during the study: {versions} versions were run."


def _demographics(answers: list[dict[str, Any]]) -> Iterator[str]:
    """Sum up each thing that the study asked about its participants, such as their age.

    `answers` has each person's answers by name. Those of a single person are not reported.
    """
    if len(answers) < 2:
        return
    for name in dict.fromkeys(name for of_person in answers for name in of_person):
        values = filled_cells(answers, name)
        tally = Counter(values)
        if len(values) > 1 and not any(isinstance(answer, str) for answer in values):
            of_some = f", n = {len(values)}" if len(values) < len(answers) else ""
            yield f"{name} {mean(values):.1f} ± {stdev(values):.1f}, mean ± SD{of_some}"
        elif 0 < len(tally) <= _MAX_ANSWERS_LISTED:
            counts = (f"{count} {answer}" for answer, count in tally.most_common())
            yield f"{name}: {', '.join(counts)}"


def _outcome_sentences(sessions: Sequence[SessionResults]) -> Iterator[str]:
    """The sentences about rewards, points, faults and unfinished sessions."""
    attempts = [row for session in sessions for row in session.attempts]
    faults = Counter(row["outcome"] for row in attempts if row["outcome"] != "ok")
    repeated = sum(not row["counted"] for row in attempts)
    rows = [row for session in sessions for row in session.rows]
    if rewards := filled_cells(rows, "rewarded"):
        offered = number_of(len(rewards), "trial")
        yield f"Reward could be earned on {offered}, and was on {sum(rewards):,}."
    if scores := filled_cells(rows, "score"):
        yield f"Points ({values_text(scores)}) were scored on {number_of(len(scores), 'trial')}."
    if faults:
        phrases = []
        for fault, count in faults.most_common():
            words = _FAULTS.get(fault, f"ended as “{fault.replace('_', ' ')}”")
            phrases.append(f"{count:,} {words.replace('were ', 'was ') if count == 1 else words}")
        yield f"Of {number_of(len(attempts), 'attempt')}, {join_words(phrases)}."
    if repeated:
        yield f"In all, {number_of(repeated, 'attempt')} did not count as a trial."
    if unfinished := sum(session.record.status != "complete" for session in sessions):
        yield f"The schedule was not finished in {number_of(unfinished, 'session')}."


def _software_sentence(sessions: Sequence[SessionResults]) -> str:
    versions = join_words(session.record.versions.get("reachrig", "") for session in sessions)
    psychopy_versions = filled_cells(
        (session.record.versions for session in sessions if not session.is_dry_run), "psychopy-lib"
    )
    psychopy = f" and PsychoPy {join_words(psychopy_versions)}" if psychopy_versions else ""
    return f"The experiment was run with reachrig {versions}{psychopy}."
