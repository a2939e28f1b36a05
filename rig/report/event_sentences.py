"""Sentences about events within trials and about questions, for the report's draft of the Methods.

An example is "At 200 ms after the go cue, the event “beep” played a sound." What an event does is
read from the paradigm, and how often it happened from the trials: a named event has a column
`NAME_s`, which holds its time on the trials where it happened.

A `TrialEvent` keeps the keys that the paradigm wrote for it in two dictionaries. `words` has those
whose value is a plain name, such as `after: go`. `values` has those that may be computed, such as
`wait: 200 ms`.
"""

from collections.abc import Iterator, Sequence

from rig.engine.records import Row
from rig.paradigm.events import TrialEvent
from rig.paradigm.model import ParadigmFile
from rig.paradigm.questions import ParticipantQuestion
from rig.paradigm.values import Constant
from rig.paradigm.within_trial import event_lists, pause_questions, trial_questions
from rig.report.phrases import join_words
from rig.report.trials import filled_cells, fired_by_type
from rig.units import number_of

_MOMENTS = {
    "hold": "the start of the hold",
    "target_on": "the target's onset",
    "go": "the go cue",
    "movement_start": "the movement's start",
    "movement_end": "the movement's end",
    "feedback": "the feedback's onset",
}
_ACTIONS = {"show": "showed a shape", "sound": "played a sound", "marker": "sent a marker"}


def within_trial_sentences(
    sessions: Sequence[tuple[ParadigmFile | None, list[Row]]],
) -> Iterator[str]:
    """Describe the events and questions of these sessions, each sentence only once.

    Each session is given as its paradigm, or None if that cannot be read, and its counted trials.
    """
    rows = [row for _, of_session in sessions for row in of_session]
    sentences = []
    for paradigm, _ in sessions:
        if paradigm:
            sentences += [*_event_sentences(paradigm, rows), *_question_sentences(paradigm, rows)]
    yield from dict.fromkeys(sentences)


def _event_sentences(paradigm: ParadigmFile, rows: Sequence[Row]) -> Iterator[str]:
    """Say what each event did, and then how often each name came, as events may share a name."""
    names = []
    for events in event_lists(paradigm):
        for event in events:
            if event.name and not filled_cells(rows, f"{event.name}_s"):
                continue  # it never happened
            actions = _actions_text(event)
            if not actions:
                continue
            if event.name:
                names.append(event.name)
                yield f"{_when_text(event)}, the event “{event.name}” {actions}."
            else:
                some = " on some trials" if "when" in event.values else ""
                yield f"{_when_text(event)}, an event {actions}{some}."
    for name in names:
        yield from _how_often(name, rows)


def _how_often(name: str, rows: Sequence[Row]) -> Iterator[str]:
    """Say on how many trials an event came, unless it came on all."""
    counts = {trial_type: len(fired) for trial_type, fired in fired_by_type(rows, name).items()}
    if (total := sum(counts.values())) == len(rows):
        return
    each = [f"{count} of the type “{kind}”" for kind, count in counts.items() if kind]
    types = f", {join_words(each)}" if len(each) > 1 else ""
    yield f"The event “{name}” came on {number_of(total, 'trial')}{types}."


def _with_a_key(question: ParticipantQuestion) -> str:
    """The words 'with a key', followed by what is stored for each key if that is not its name."""
    codes = [f"{answer} for “{key}”" for key, answer in question.keys.items() if str(answer) != key]
    return f"with a key (stored as {join_words(codes)})" if codes else "with a key"


def _question_sentences(paradigm: ParadigmFile, rows: Sequence[Row]) -> Iterator[str]:
    """Say of each question that was answered on these trials how, and how often."""
    for question in (*trial_questions(paradigm), *pause_questions(paradigm)):
        if answers := filled_cells(rows, question.name):
            text = question.values["text"]
            words = text.value.strip() if isinstance(text, Constant) else question.name
            low, high = question.limits
            how = {
                "keys": _with_a_key(question),
                "scale": f"on a scale from {low:g} to {high:g}",
                "number": "with a number",
            }
            times = number_of(len(answers), "time")
            yield f"The question “{words}” was answered {how[question.form]}, {times}."


def _amount_text(event: TrialEvent, key: str, unit: str, scale: float) -> str | None:
    """One of an event's values, as in '200 ms', or None unless it is a fixed number other than 0.

    `scale` converts it from seconds or metres to `unit`.
    """
    value = event.values.get(key)
    if isinstance(value, Constant) and value.value:
        return f"{value.value * scale:g} {unit}"
    return None


def _when_text(event: TrialEvent) -> str:
    """The words that say when an event came, as in 'At 200 ms after the go cue'."""
    words = event.words
    if "after" in words:
        moment = _MOMENTS.get(words["after"], f"“{words['after']}”")
    elif "at_radius" in event.values:
        radius = _amount_text(event, "at_radius", "cm", 100) or "a set distance"
        moment = f"the hand's passing {radius}"
    else:
        verb, name = str(event.cause).split()  # entering, leaving or reaching something
        moment = f"the cursor's {verb} “{name}”"
    if "wait" not in event.values:
        return f"On {moment}" if "after" not in words else f"At {moment}"
    wait = _amount_text(event, "wait", "ms", 1000)
    return f"At {wait} after {moment}" if wait else f"At a set time after {moment}"


def _actions_text(event: TrialEvent) -> str:
    """The words that say what an event did, as in 'played a sound'."""
    actions = []
    if event.paths:  # the settings that it changes, each as its name and any keys within it
        names = ", ".join(f"“{'.'.join(path)}”" for path in event.paths.values())
        verb = "continuously changed" if event.moving else "changed"
        actions.append(f"{verb} {names}")
    actions += [words for key, words in _ACTIONS.items() if key in event.values]
    if "end" in event.words:
        actions.append("ended the attempt")
    lasting = _amount_text(event, "for", "ms", 1000)
    return " and ".join(actions) + (f" for {lasting}" if lasting and len(actions) == 1 else "")
