"""The sentence that gives a day's blocks and what each held, for the report's draft of the Methods.

An example: "A session had, in this order: 30 “baseline” trials; 90 “rotation” trials (cursor
rotated by 30°); 30 “washout” trials (no cursor)." It is made from the trials that were really run.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from rig.engine.records import Row
from rig.paradigm.hands import SIDES
from rig.paradigm.model import ParadigmFile
from rig.report.forces import force_phrases, force_settings
from rig.report.phrases import MAX_LISTED, join_words, range_text, values_text
from rig.report.results import SessionResults
from rig.report.settings_met import ParadigmAndRows, SettingsMet
from rig.report.trials import NO_BLOCK, filled_cells

# A session's own copy of its paradigm, or None if that cannot be read, and the session.
ParadigmAndSession = tuple[ParadigmFile | None, SessionResults]
Phrases = dict[str, bool]  # phrases about a block, each with whether it held on every trial

# A column, its value when it is off, and the phrase and unit for its other values.
_FROM_COLUMNS = (
    ("rotation_deg", 0, "cursor rotated by {}", "°"),
    ("clamp_deg", None, "cursor clamped at {} from the target", "°"),
    ("curl_ns_m", 0, "a curl field of {}", " N·s/m"),
)
# The same for settings that may have no column, and last the factor that converts to the unit.
_FROM_SETTINGS = (
    ("mirror", None, "cursor mirrored about the {} axis", "°", 1),
    ("target_jump", None, "target jump of {}", "°", 1),
    ("gain", 1, "cursor gain of {}", "", 1),
    ("delay", 0, "cursor delayed by {}", " ms", 1000),
    ("task_error_clamp", None, "target moved into the cursor's direction at {}", " cm", 100),
)


def schedule_sentence(today: Sequence[ParadigmAndSession]) -> str:
    """Describe one day's sessions by their outermost blocks. If any finished, only those count."""
    finished = [
        (paradigm, session) for paradigm, session in today if session.record.status == "complete"
    ]
    described = finished or today
    blocks: dict[str, list[ParadigmAndRows]] = {}
    orders = set()  # the distinct orders in which the sessions had their blocks
    for paradigm, session in described:
        rows_by_block: dict[str, list[Row]] = {}
        names = [(row["block_path"] or NO_BLOCK).split("/")[0] for row in session.rows]
        for name, row in zip(names, session.rows, strict=True):
            rows_by_block.setdefault(name, []).append(row)
        orders.add(tuple(name for name, _ in groupby(names)))
        for name, rows in rows_by_block.items():
            blocks.setdefault(name, []).append((paradigm, rows))
    _, first_session = today[0]
    record = first_session.record
    subject = f"Day {record.day}" if record.days else "A session"
    subject += "" if finished else ", which stopped early,"
    if len(blocks) > 2 * MAX_LISTED:  # too many to describe one by one
        merged = [(paradigm, session.rows) for paradigm, session in described]
        return f"{subject} had {_block_text(merged, len(merged))}, in {len(blocks)} blocks."
    texts = [
        _block_text(by_session, len(described), "" if name == NO_BLOCK else name)
        for name, by_session in blocks.items()
    ]
    ordered = len(blocks) > 1 and orders == {tuple(blocks)}
    how = ""
    if len(blocks) > 1:
        how = ", in this order:" if ordered else ", in all:"
    return f"{subject} had{how} {'; '.join(texts)}."


def _block_text(by_session: list[ParadigmAndRows], session_count: int, name: str = "") -> str:
    """Describe a block, as in '90 “rotation” trials (cursor rotated by 30°)'.

    `by_session` has the block's trials in each session that had it, out of `session_count`
    sessions.
    """
    settings = SettingsMet(by_session)  # the values that the settings had on these trials
    phrases = (
        _perturbation_phrases(settings)
        | _other_force_phrases(settings)
        | _feedback_phrases(settings.rows)
    )
    sometimes = [text for text, always in phrases.items() if not always]
    not_in_all = len(by_session) < session_count
    clauses = [
        ", ".join(text for text, always in phrases.items() if always),
        f"on some trials, {join_words(sometimes, 'or')}" if sometimes else "",
        f"in {len(by_session)} of {session_count} sessions" if not_in_all else "",
    ]
    number = range_text((len(rows) for _, rows in by_session), unit="", decimals=0)
    noun = "trial" if number == "1" else "trials"
    text = f"{number} “{name}” {noun}" if name else f"{number} {noun}"
    return f"{text} ({'; '.join(filter(None, clauses))})" if any(clauses) else text


def _perturbation_phrases(settings: SettingsMet) -> Phrases:
    """The phrases about how the cursor, the target or the hand was perturbed."""
    rows = settings.rows
    phrases = {}
    for column, off, text, unit in _FROM_COLUMNS:
        if chosen := [row for row in rows if row.get(column) not in (None, off)]:
            words = text.format(values_text(filled_cells(chosen, column), unit))
            phrases[words] = len(chosen) == len(rows)
        for side in SIDES:  # with two hands, one may have had a value of its own
            hand_column = f"{side}_{column}"
            chosen = [
                row for row in rows if row.get(hand_column) not in (None, off, row.get(column))
            ]
            if chosen:
                words = text.format(values_text(filled_cells(chosen, hand_column), unit))
                phrases[f"{words} for the {side} hand"] = len(chosen) == len(rows)
    for setting, off, text, unit, scale in _FROM_SETTINGS:
        values = settings.values_of(setting)
        if values_on := values - {None, off}:
            phrases[text.format(values_text(values_on, unit, scale))] = values_on == values
    return phrases


def _other_force_phrases(settings: SettingsMet) -> Phrases:
    """The phrases about forces other than a curl field."""
    forces = [
        force for paradigm, rows in settings.by_session for force in force_settings(paradigm, rows)
    ]
    counts = Counter(phrase for force in forces for phrase in force_phrases(force))
    return {phrase: count == len(settings.rows) for phrase, count in counts.most_common(MAX_LISTED)}


def _feedback_phrases(rows: list[Row]) -> Phrases:
    """The phrases about noise, a hidden cursor, reported directions and reward zones."""
    noises = ("noise_deg", "noise_x_m", "noise_y_m")
    trials_with = {
        "Gaussian noise added to the cursor": [row for row in rows if any(map(row.get, noises))],
        "no cursor": [row for row in rows if row.get("feedback") == "none"],
        "a reported direction": [row for row in rows if row.get("report_deg") is not None],
    }
    zoned = [row for row in rows if row.get("reward_low_deg") is not None]
    zones = {(row["reward_low_deg"], row["reward_high_deg"]) for row in zoned}
    if len(zones) == 1:
        low, high = zones.pop()
        trials_with[f"a reward zone of {values_text([low])} to {values_text([high])}°"] = zoned
    else:
        trials_with["a varying reward zone"] = zoned
    return {phrase: len(some) == len(rows) for phrase, some in trials_with.items() if some}
