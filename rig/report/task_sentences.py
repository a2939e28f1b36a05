"""Sentences that say what a reach or a tracking trial was like, for the report's Methods draft.

They are written from `settings`, which knows the values that each setting had on the trials, and
gives them as a set in three ways:

- `settings.values_of("hold")` has them all, with None if the setting was ever off.
- `settings.when_on("hold")` leaves None out.
- `settings.if_always_on("hold")` is empty unless the setting was on in every trial.

All three are empty if the values cannot be known. `settings.by_session` has each session's paradigm
and rows. `values_text(values, " ms", 1000)` multiplies the values by 1000, and writes them in ms.
"""

from collections import Counter
from collections.abc import Iterator

from rig.engine.records import Row
from rig.paradigm.within_trial import event_lists
from rig.report.forces import force_sentences
from rig.report.hands import SECOND_CURSOR
from rig.report.layout import layout_sentences
from rig.report.phrases import join_words, values_text
from rig.report.settings_met import SettingsMet
from rig.report.trials import filled_cells
from rig.units import number_of

# The words for each value of the settings feedback, ends_by, feedback_from, report and report_by.
_FEEDBACK = {
    "online": "shown during the movement",
    "endpoint": "shown only at the movement's end",
    "path": "shown only afterwards, with its whole path",
    "none": "hidden",
}
_ENDS = {
    "distance": "when the hand passed the target's distance",
    "target": "when the cursor reached its target",
    "stop": "when the hand stopped",
    "reversal": "when the hand turned back",
    "time": "a set time after it began",
}
_DELAY_FROM = {
    "movement_end": "the movement's end",
    "movement_start": "the movement's start",
    "go": "the go cue",
}
_REPORTED = {
    "before": "where they would aim, before the reach",
    "after": "where their hand had gone, after the reach",
}
_REPORTED_BY = {
    "keys": "turning a marker with the arrow keys",
    "hand": "pointing with the hand",
    "pointer": "clicking or touching the screen",
}
_RADIUS_M_TO_WIDTH_MM = 2000
_MOST_TIME_LIMITS = 3  # with more different limits on a time, none is mentioned


def reach_sentences(settings: SettingsMet) -> Iterator[str]:
    """Describe the reaches, from their start to their feedback."""
    if not settings.rows:
        return
    yield _start_and_target(settings)
    yield from _beginning(settings)
    yield from layout_sentences(settings)
    yield from _ending(settings)
    # A trial with two cursors has a row for each hand, but is to be counted once.
    trials = [row for row in settings.rows if SECOND_CURSOR not in row]
    yield _cursor(settings, trials)
    yield from _what_was_shown_when(settings)
    yield from _reported_directions(settings)
    yield from _time_limits(settings)
    yield from force_sentences(trials)


def _start_and_target(settings: SettingsMet) -> str:
    """The sentence about where the start and the target were."""
    rows = settings.rows

    def width(name: str) -> str:
        """Words such as ' (6 mm wide)' for the 'start' or the 'target', or '' if unknown."""
        values = settings.if_always_on(f"{name}_shape") and settings.if_always_on(f"{name}_radius")
        if name == "target" and filled_cells(rows, "targets_m"):
            return ""  # each may have a size of its own
        return f" ({values_text(values, ' mm', _RADIUS_M_TO_WIDTH_MM)} wide)" if values else ""

    return (
        f"Reaches went from a start position{width('start')} to a target{width('target')} "
        f"{values_text(filled_cells(rows, 'distance_m'), ' cm', 100)} away, in a direction of "
        f"{values_text(filled_cells(rows, 'target_deg'), '°')} (0° is right, and angles are "
        "positive counter-clockwise)."
    )


def _beginning(settings: SettingsMet) -> Iterator[str]:
    """The sentences about the hold and the go cue."""
    # A trial with a `period` begins on time, and one with `recentre` wherever the hand is.
    is_self_paced = settings.values_of("period") == {None}
    waits_at_start = is_self_paced and not any(settings.values_of("recentre"))
    if waits_at_start and (hold := settings.if_always_on("hold")) and min(hold) > 0:
        how_long = values_text(hold, " ms", 1000)
        yield f"A trial began once the hand had been at the start for {how_long}."
    if (delay := settings.if_always_on("go_delay")) and min(delay) > 0:
        yield f"The go cue followed {values_text(delay, ' ms', 1000)} later."
    if "sound" in (cues := settings.values_of("go_cue")):
        some = "" if cues == {"sound"} else ", on some trials,"
        yield f"Reaction times ran{some} from the onset of a sound at the audio output."


def _ending(settings: SettingsMet) -> Iterator[str]:
    """The sentences about what ended a movement, and where its angle was measured."""
    if ends := settings.if_always_on("ends_by"):
        yield f"A movement ended {join_words((_ENDS[end] for end in sorted(ends)), 'or')}."
    radii = settings.values_of("measure_at")
    if not radii:
        return
    where = []
    if radii - {None}:
        where.append(f"at {values_text(radii - {None}, ' cm', 100)} from the start")
    if None in radii:
        visited_in_turn = filled_cells(settings.rows, "visit_times_s")
        where.append(
            "where the first target was reached" if visited_in_turn else "at the movement's end"
        )
    elif not ends <= {"distance", "target"}:  # a movement could end before it got that far
        where.append("at the end of a shorter movement")
    yield f"Hand angle was measured {join_words(where, 'or')}, relative to the target."


def _cursor(settings: SettingsMet, trials: list[Row]) -> str:
    """The sentence about when the cursor was shown."""
    words = dict(_FEEDBACK)
    if ranges := settings.when_on("cursor_range"):
        part = "part" if ranges == settings.values_of("cursor_range") else "all or part"
        words["online"] = f"shown during {part} of the movement"
    counts = Counter(row["feedback"] for row in trials)
    phrases = []
    for feedback, count in counts.most_common():
        phrase = words.get(feedback, feedback)
        if len(counts) > 1 and len(settings.by_session) == 1:
            phrase += f" on {number_of(count, 'trial')}"
        elif len(counts) > 1:
            phrase += f" on {count / len(trials):.0%} of trials"
        phrases.append(phrase)
    exception = ", unless an event changed that" if _event_sets_feedback(settings) else ""
    return f"The cursor was {join_words(phrases)}{exception}."


def _event_sets_feedback(settings: SettingsMet) -> bool:
    """Whether an event within a trial can change the setting `feedback`."""
    paradigms = [paradigm for paradigm, _ in settings.by_session if paradigm]
    events = [
        event for paradigm in paradigms for in_list in event_lists(paradigm) for event in in_list
    ]
    return any("feedback" in event.settings_set for event in events)


def _what_was_shown_when(settings: SettingsMet) -> Iterator[str]:
    """The sentences about a target that was shown only briefly, and about delayed feedback."""
    if blinks := settings.when_on("target_time"):
        some = " on some trials" if None in settings.values_of("target_time") else ""
        yield f"The target was shown for only {values_text(blinks, ' ms', 1000)} at a time{some}."
    if delays := settings.when_on("feedback_delay") - {0}:
        some = " on some trials" if delays != settings.values_of("feedback_delay") else ""
        moments = [_DELAY_FROM[moment] for moment in sorted(settings.when_on("feedback_from"))]
        after = f" after {join_words(moments, 'or')}" if moments else ""
        yield f"Feedback was delayed until {values_text(delays, ' ms', 1000)}{after}{some}."


def _reported_directions(settings: SettingsMet) -> Iterator[str]:
    """The sentence about the directions that participants reported, if they did."""
    reported = SettingsMet(
        [
            (paradigm, [row for row in rows if row.get("report_deg") is not None])
            for paradigm, rows in settings.by_session
        ]
    )
    if not reported.rows:
        return
    when = "On every trial" if len(reported.rows) == len(settings.rows) else "On some trials"
    what = [_REPORTED[report] for report in sorted(reported.when_on("report"), reverse=True)]
    methods = [_REPORTED_BY[method] for method in sorted(reported.when_on("report_by"))]
    how = f", by {join_words(methods, 'or')}" if methods else ""
    yield f"{when}, participants reported {', or '.join(what) or 'a direction'}{how}."


def _time_limits(settings: SettingsMet) -> Iterator[str]:
    """The sentences about the allowed reaction and movement times, unless there were many."""
    for name in ("reaction_time", "movement_time"):
        if 0 < len(limits := settings.when_on(name)) <= _MOST_TIME_LIMITS:
            allowed = (f"{1000 * low:g} to {1000 * high:g} ms" for low, high in sorted(limits))
            some = " on some trials" if None in settings.values_of(name) else ""
            yield f"The allowed {name.replace('_', ' ')} was {join_words(allowed, 'or')}{some}."


def tracking_sentences(settings: SettingsMet) -> Iterator[str]:
    """Describe the tracking trials."""
    if not settings.rows:
        return
    durations_s = settings.if_always_on("duration")
    lasting = f" of {values_text(durations_s, ' s')}" if durations_s else ""
    kinds = settings.if_always_on("tracking")
    kind = f"{join_words(sorted(kinds), 'or')} " if kinds else ""
    yield f"In {kind}tracking trials{lasting}, the task was to keep a cursor on a target."
    if control := settings.if_always_on("control"):
        what = join_words(("velocity" if way == "rate" else way for way in sorted(control)), "or")
        yield f"The hand's position set the cursor's {what}."
    for axis in "xy":
        names = [name for name in settings.rows[0] if name.startswith(f"frequency_{axis}_")]
        frequencies = sorted({hz for name in names for hz in filled_cells(settings.rows, name)})
        if frequencies:
            yield f"The input's {axis} had sines of {join_words(f'{f:g}' for f in frequencies)} Hz."
    yield "Tracking error was the root mean square of the cursor's distance from the target."
