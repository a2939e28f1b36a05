"""Notice a column that seems to be a standard one under another name, such as 'subj' or 'rot'.

The standard columns are those that reachrig knows by name. Most have a default: a table without
`participant`, for example, is taken for one person's. That would give wrong results if the table
had the column under another name. So `refuse_lookalikes` stops, and tells the user which `--column`
option to add.

A *flag* is a column of 0 and 1. Names are compared in lower case, without spaces or punctuation.
"""

import re
from collections.abc import Collection
from difflib import get_close_matches

import pandas as pd

from rig.errors import InputError, Option, Place, Remedy
from rig.files.tables import column_name
from rig.fit.columns import STANDARD_COLUMNS, as_text, comparable_name

# For each standard column that is looked for, the words by which other labs know it.
_WORDS = {
    "participant": "participant participants subject subjects subj sub sbj sn sid pid id ppid pp "
    "vp vpn proband person patient animal monkey worker",
    "trial": "trial trials tn",
    "day": "day days",
    "rotation_deg": "rotation rot ri perturbation pert perturb",
    "clamp_deg": "clamp clamped clampi ec",
    "feedback": "feedback fb fbi cursor vision visible visibility nocursor nofeedback catch",
    "target_deg": "target tgt targ ti",
    "hand_angle_deg": "hand reach deviation",
}
# Words that say nothing of what a column holds, as in 'subject_number' and 'target_angle'.
_FILLERS = (
    "id no nr num number index idx code name label count deg degs degree degrees angle ang theta "
    "dir direction loc location pos position is has was show shown on off flag type mode trial "
    "cursor visual error online endpoint end point applied"
)
# A column with such a name divides one person's trials, and so is no id.
_BLOCK_WORDS = re.compile("block|phase|epoch|stage|cycle|run|bin|part$|section|period|type|set$")
_LEAST_TRIALS = 8  # of one person
_MEANS_NO_CURSOR = re.compile("nocursor|nofeedback|catch")
# A name at least so like a standard one, on a scale from 0 to 1, is taken for a misspelling.
_MISSPELLING_SIMILARITY = 0.88


def refuse_lookalikes(
    frame: pd.DataFrame,
    not_to_look_for: Collection[str],
    accounted_for: Collection[str],
    place: Place,
) -> None:
    """Refuse a table that lacks a standard column but seems to hold it under another name.

    `not_to_look_for` names standard columns that need no search, as when the user has said which
    they are. `accounted_for` names the table's columns that already have a use, where 'A+B' stands
    for two flags that the user has joined.
    """
    names_in_use = {
        comparable_name(part)
        for name in (*STANDARD_COLUMNS, *accounted_for)
        for part in name.split("+")
    }
    unused = [name for name in frame.columns if comparable_name(str(name)) not in names_in_use]
    _refuse_second_feedback(frame, unused, place)
    absent = [
        standard for standard in _WORDS if standard not in frame and standard not in not_to_look_for
    ]
    suspects = {}  # for each standard column, the table's column that may be it
    for standard in absent:
        users_name = next((name for name in unused if _looks_like(str(name), standard)), None)
        if users_name:
            # A flag gives no angle, so it can only be `clamped`. A minus reverses a flag.
            is_flag = standard == "clamp_deg" and _is_flag(frame[users_name])
            is_opposite = False
            if standard == "feedback":
                is_opposite = bool(_MEANS_NO_CURSOR.search(comparable_name(users_name)))
            column = "clamped" if is_flag else standard
            suspects[column] = f"-{users_name}" if is_opposite else users_name
    may_hide_people = "participant" in absent or "trial" not in frame
    if may_hide_people and "participant" not in (*suspects, *not_to_look_for):
        rest = [name for name in unused if name not in suspects.values()]
        users_name = next((name for name in rest if _separates_people(frame, name)), None)
        if users_name:
            suspects["participant"] = users_name
    if suspects:
        suspects_text = ", ".join(
            f"'{users_name}' may be {standard}" for standard, users_name in suspects.items()
        )
        options = [
            Option("columns", f"{standard}={users_name}")
            for standard, users_name in suspects.items()
        ]
        remedy = Remedy(
            f"If so, add {' '.join('{}' for _ in options)}. If there is no such column, add {{}}.",
            *options,
            Option("columns", f"{next(iter(suspects))}="),
        )
        raise InputError(
            f"A column would be ignored under this name: {suspects_text}.", remedy, place
        )


def _refuse_second_feedback(frame: pd.DataFrame, others: list[str], place: Place) -> None:
    """Refuse a flag that shows a cursor on trials on which the `feedback` flag shows none."""
    if "feedback" not in frame or not _is_flag(frame["feedback"]):
        return
    for name in others:
        names_a_cursor = re.search("endpoint|online", comparable_name(str(name)))
        is_second = names_a_cursor and _is_flag(frame[name])
        if is_second and (_is_set(frame[name]) & ~_is_set(frame["feedback"])).any():
            remedy = Remedy(
                "Name both flags, with {}.", Option("columns", f"feedback=THEIRS+{name}")
            )
            raise InputError(f"'{name}' shows a cursor where feedback shows none.", remedy, place)


def _is_set(cells: "pd.Series[str]") -> "pd.Series[bool]":
    """Whether a flag is on, in each row."""
    return as_text(cells).str.casefold().isin(("1", "1.0", "true", "yes"))


def _looks_like(name: str, standard: str) -> bool:
    """Whether the name is a word for this standard column, with only fillers around it.

    A slight misspelling of the standard name counts too.
    """
    words, fillers = "|".join(_WORDS[standard].split()), "|".join(_FILLERS.split())
    plain = comparable_name(name)
    if standard == "participant" and plain in ("name", "code", "initials"):
        return True
    if standard == "trial" and re.search("type|mode|error|end|angle|dir", plain):
        return False
    if standard == "feedback" and re.search("ang|deg|theta|dir|pos|loc|error", plain):
        return False
    if standard == "participant" and re.search("trial|cursor", plain):
        return False
    if re.fullmatch(f"({fillers}){{0,3}}({words})({fillers}){{0,3}}", plain):
        return True
    close = get_close_matches(plain, [comparable_name(standard)], cutoff=_MISSPELLING_SIMILARITY)
    return bool(close)


def _is_flag(cells: "pd.Series[str]") -> bool:
    """Whether the column holds nothing but ways to write 0 and 1."""
    values = set(as_text(cells).str.casefold().str.removesuffix(".0"))
    return values <= {"0", "1", "true", "false", "yes", "no"}


def _separates_people(frame: pd.DataFrame, name: str) -> bool:
    """Whether this column seems to tell people apart, in rows that are taken for one person's.

    It does if each of its values has one unbroken run of rows that looks like a whole experiment.
    It also does if its values look like ids, such as 'P07', and take turns row by row.
    """
    if _BLOCK_WORDS.search(column_name(str(name))):
        return False
    keys = [key for key in ("participant", "session", "day") if key in frame]
    schedule = [key for key in ("rotation_deg", "clamp_deg", "feedback") if key in frame]
    for _, rows in frame.groupby(keys, dropna=False) if keys else [("", frame)]:
        value_count = rows[name].nunique()
        if not 1 < value_count <= len(rows) / _LEAST_TRIALS:
            continue
        by_value = rows.groupby(name, sort=False)
        comes_in_runs = (rows[name] != rows[name].shift()).sum() == value_count
        takes_turns = (rows[name] == rows[name].shift(value_count)).sum() == len(rows) - value_count
        if takes_turns:  # sorted by trial: each trial's schedule comes once for every person
            rounds = (
                rows[schedule].reset_index(drop=True).groupby(lambda row, n=value_count: row // n)
            )
            is_id = as_text(rows[name]).str.fullmatch(r"\D{1,8}\d+").all()
            return bool(is_id and (rounds.nunique(dropna=False) <= 1).all(axis=None))
        schedule_changes = (by_value[schedule].nunique(dropna=False) > 1).any(axis=1)
        never_changes = (rows[schedule].nunique(dropna=False) <= 1).all()
        if comes_in_runs and (schedule_changes.sum() > 1 or never_changes):
            return True
    return False
