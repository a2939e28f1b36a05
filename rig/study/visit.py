"""Decide a participant's group and day when they come in, and what to warn the experimenter of.

A `Visit` is what the experimenter has entered. `preview` changes nothing, and returns a `Preview`
of what would happen, for the launcher or the command to show. When the session is to start,
`admitted` works out the same again while other rigs wait, reserves the participant's place in their
group, and plans the session.

Two kinds of asking are involved. *Fields* are asked of the participant, such as their age.
*Questions* are put to the experimenter, such as whether to start although it is too early. To agree
is to *overrule* the question. Only a `strict` question stops the session if it is not overruled.

`study.path` is the study file. It is None for a paradigm that is run by itself, for which no groups
are assigned and no places reserved.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

from rig.errors import InputError, Option, Place, Remedy
from rig.paradigm.kinds import level_text
from rig.running import prepare
from rig.running.plan import Plan
from rig.store.folder import Folder
from rig.study.allocation import Levels, balance
from rig.study.changes import paradigm_changes
from rig.study.fields import Answer, Field, read_answers
from rig.study.file import Study, link_from_session
from rig.study.hiding import HIDDEN_GROUP_MESSAGE, reveals_group, without_group
from rig.study.places import GroupPlaces, on_another_rig
from rig.study.slips import Question, day_questions, study_questions


@dataclass(frozen=True)
class Visit:
    """What the experimenter has entered about the session that is to start."""

    participant: str
    simulated: bool = False  # whether the rig is the mock encoder
    pilot: bool = False
    assignments: Sequence[str] = ()  # NAME=VALUE, as for --set
    answers: Mapping[str, str] = field(default_factory=dict)  # by field, as typed
    regroup: bool = False  # whether `assignments` may change the participant's group
    rig: str = ""  # the rig's name; a dry run has none
    overruled: Collection[str] = ()  # the kinds of question to which the experimenter said yes


@dataclass
class Preview:
    """What would happen if a participant's session started now."""

    new: bool  # the id has no session here, so it should be confirmed
    unfinished: Folder | None  # the session to offer to resume
    answers: dict[str, Answer]  # to the study's fields, from today or an earlier session
    ask: list[Field]  # the fields that have no answer yet
    warnings: list[str]
    factors: Levels = field(default_factory=dict)  # the group: its level of each factor
    day: int | None = None
    again: bool = False  # this day has been done before
    refusal: InputError | None = None  # why no new session can start; a resume still may
    questions: list[Question] = field(default_factory=list)  # to ask before the start


def preview(study: Study, visit: Visit) -> Preview:
    """What would happen if the session started now. Raises for a bad id, --set or answer."""
    places = _places(study, visit)
    if not (study.path and places.folder.is_dir()):
        return _make_preview(study, visit, {})
    with places.exclusive_access():
        return _make_preview(study, visit, places.held())


@contextmanager
def admitted(study: Study, visit: Visit, **options: Any) -> Iterator[Plan]:
    """Assign the participant's group, and give the session's plan, for use in a `with` statement.

    Run the plan inside the `with` block, during which other rigs see the place in the group as
    taken. `options` are passed on to `rig.running.prepare.prepare`.
    """
    places = _places(study, visit)
    # Other rigs wait only while the group is chosen. The place stays held until `stack` closes.
    with ExitStack() as stack:
        with places.exclusive_access() if study.path else nullcontext():
            previewed = _make_preview(study, visit, places.held() if study.path else {})
            if previewed.refusal:
                raise previewed.refusal
            _refuse_unless_overruled(previewed.questions, visit)
            if study.path:
                stack.enter_context(places.holding(visit.participant, previewed.factors))
        try:
            plan = prepare.prepare(
                study.paradigm, visit.participant, study.data, assignments=visit.assignments,
                simulated=visit.simulated, pilot=visit.pilot, group=previewed.factors, **options,
            )  # fmt: skip
        except InputError as error:
            if visit.pilot or not reveals_group(study, error):
                raise
            raise without_group(study, error) from None
        _fill_in_earlier_answers(study, visit, previewed.answers)
        yield plan.recording(_study_record(study, previewed))


def _refuse_unless_overruled(questions: Sequence[Question], visit: Visit) -> None:
    for question in questions:
        if question.strict and question.kind not in visit.overruled:
            advice = "Wait until it is due" if question.kind == "early" else "Run the study instead"
            raise InputError(
                question.text,
                Remedy("{}. To start anyway, use {}.", advice, Option("overrule", True)),
            )


def _study_record(study: Study, previewed: Preview) -> dict[str, Any]:
    """The keys that the study adds to the new session's session.json."""
    record: dict[str, Any] = {}
    if any(question.kind == "outside_study" for question in previewed.questions):
        # Slips are departures from the study's rules.
        record["slips"] = ["It was run without the study file that lies beside its paradigm."]
    if study.path:
        record["study"] = study.name
        record["study_file"] = link_from_session(study.path, study.data)
        record["participant_fields"] = previewed.answers
    if study.between_days:
        record["between_days_s"] = list(study.between_days)
    if study.hide_groups:
        record["hide_groups"] = True
    if study.backup:
        record["backup"] = study.backup.name
    return record


def _fill_in_earlier_answers(study: Study, visit: Visit, answers: dict[str, Answer]) -> None:
    """Give today's answers to earlier sessions that lack them, as after a corrected id."""
    if not answers:
        return
    for folder in _sessions_of_participant(study, visit):
        known = folder.record.participant_fields
        if answers.keys() - known.keys():
            with suppress(InputError, OSError), folder.locked():  # today's session matters more
                folder.update(participant_fields=answers | known)


def _sessions_of_participant(study: Study, visit: Visit, voided: bool = False) -> list[Folder]:
    """The participant's sessions of this paradigm that count or, with `voided`, the voided ones."""
    found = prepare.sessions_of(study.data, visit.participant, visit.simulated, visit.pilot, voided)
    return [folder for folder in found if folder.record.paradigm == study.paradigm.name]


def _places(study: Study, visit: Visit) -> GroupPlaces:
    """The places in the groups that are reserved by the rigs which share this data folder."""
    return GroupPlaces(study.data, study.paradigm.name, visit.simulated, visit.pilot)


def _make_preview(study: Study, visit: Visit, held: dict[str, Levels]) -> Preview:
    """Work out the preview. `held` has the group of each participant who is in a session now."""
    paradigm, who = study.paradigm, visit.participant
    set_levels, _, day = prepare.read_assignments(paradigm, visit.assignments)  # from --set
    own_sessions = _sessions_of_participant(study, visit)
    voided = _sessions_of_participant(study, visit, voided=True)
    warnings: list[str] = []
    # Everyone's sessions that are not voided, and are simulated or pilots only if this one is.
    study_sessions = [
        folder
        for folder in study.sessions(lambda why: warnings.append(f"Passed over: {why}"))
        if prepare.is_kind(folder, visit.simulated, visit.pilot)
    ]
    answers = _answers(study, visit, own_sessions)
    ask = [field for field in study.fields if field.name not in answers]
    is_new = not own_sessions and not voided
    previewed = Preview(is_new, prepare.unfinished(own_sessions), answers, ask, warnings)
    groups = {folder.record.participant: folder.record.factors for folder in study_sessions} | held
    if not visit.pilot:
        warnings += paradigm_changes(study_sessions, paradigm)
    if previewed.new:
        alike = [
            other
            for other in groups
            if other != who and _simplified_id(other) == _simplified_id(who)
        ]
        warnings += [f"{who} is a new id, but looks like {other}." for other in alike]

    try:
        if study.path:  # a study file assigns the groups; without one, the experimenter does
            _refuse_renamed(study, study_sessions)
            others = [levels for other, levels in groups.items() if other != who]
            previewed.factors = _assign_group(
                study, visit, set_levels, own_sessions, voided, others, warnings
            )
            previewed.day = day or prepare.next_day(paradigm, who, own_sessions)
        else:
            previewed.day = day or prepare.next_day(paradigm, who, own_sessions)
            before = prepare.other_days(paradigm, own_sessions, previewed.day)
            previewed.factors = prepare.keep_group(paradigm, set_levels, before, visit.regroup)
            prepare.refuse_open_factors(paradigm, previewed.factors)
        if who in held:
            raise on_another_rig(who)
    except InputError as error:
        previewed.refusal = error

    if visit.pilot:
        return previewed
    done = [folder for folder in own_sessions if folder.done and folder.record.day == previewed.day]
    if done:
        what = f"day {previewed.day}" if paradigm.days else f"'{paradigm.name}'"
        previewed.again = True
        warnings.append(f"{who} has already done {what}, in {done[-1].record.session}.")
    previewed.questions = list(_questions(study, visit, previewed, own_sessions))
    previewed.warnings = [
        HIDDEN_GROUP_MESSAGE if reveals_group(study, text) else text for text in warnings
    ]
    if previewed.refusal:
        previewed.refusal = without_group(study, previewed.refusal)
    return previewed


def _questions(
    study: Study, visit: Visit, previewed: Preview, own_sessions: list[Folder]
) -> Iterator[Question]:
    """What the experimenter should agree to before this session starts."""
    who = visit.participant
    if study.path and previewed.new:
        yield Question("new", f"{who} has no session yet, and would be a new participant.")
    if study.path and previewed.again:
        yield Question("again", f"{who} would do this session a second time.")
    if visit.simulated and not visit.rig:
        return  # a dry run has its own clock, and no rig
    yield from study_questions(study, who, visit.simulated)
    if previewed.day:
        yield from day_questions(study, own_sessions, previewed.day, visit.rig)


def _assign_group(
    study: Study,
    visit: Visit,
    set_levels: Levels,
    own_sessions: list[Folder],
    voided: list[Folder],
    others_groups: list[Levels],
    warnings: list[str],
) -> Levels:
    """Return the participant's group, and add to `warnings` what is odd about it.

    The levels come first from their earlier sessions and from `set_levels`, which were given with
    --set. Next come the study's allocation table, and the levels that the study file's `set` gives
    to everyone (`study.fixed`). Any factor that is still undecided is balanced against
    `others_groups`, the groups of everyone else.
    """
    paradigm = study.paradigm
    who = visit.participant
    table = study.allocation
    decided = prepare.keep_group(paradigm, set_levels, own_sessions, visit.regroup)
    from_table = (table and table.row_with_id(who)) or {}
    if voided and not own_sessions and not from_table:
        # They have met that group's conditions, whatever became of the data.
        decided = prepare.keep_group(paradigm, set_levels, voided, regroup=True)
        warnings.append(f"{who} has only voided sessions, and starts again from their group.")
    elif table and not own_sessions and not visit.pilot:
        from_table = table.row_for(who, others_groups)
    for name, level in (study.fixed | from_table).items():
        decided.setdefault(name, level)
        if decided[name] == level or visit.pilot:
            continue
        problem = f"The study gives {who} {name}={level_text(level)}"
        if name in set_levels and not own_sessions and not visit.regroup:
            raise InputError(f"{problem}.", prepare.regroup_remedy(), Place(study.path))
        warnings.append(f"{problem}, but they have {level_text(decided[name])}.")
    return balance(paradigm.factors, decided, others_groups, study.name)


def _answers(study: Study, visit: Visit, own_sessions: list[Folder]) -> dict[str, Answer]:
    """Return the participant's answers to the study's fields, today's over earlier ones."""
    answers: dict[str, Answer] = {}
    for folder in own_sessions:
        answers |= folder.record.participant_fields
    return answers | read_answers(study.fields, visit.answers)


def _refuse_renamed(study: Study, study_sessions: list[Folder]) -> None:
    """Refuse a paradigm that has been renamed, under which everyone would count as new."""
    for folder in study_sessions:
        if (old := folder.record.paradigm) != study.paradigm.name:
            problem = f"The paradigm changed mid-study, from '{old}' to '{study.paradigm.name}'."
            hint = f"To go on, write 'name: {old}' in it. For a new study, change the study's name."
            raise InputError(problem, hint, Place(study.paradigm.path))


def _simplified_id(participant: str) -> str:
    """Return an id in a form that is the same for P07, p7, P-07 and PO7."""
    text = re.sub(r"[\W_]", "", participant.casefold())  # only letters and digits
    return re.sub(r"(?<!\d)[0o]+(?=\d)", "", text)  # no zeros, or letters O, that lead a number
