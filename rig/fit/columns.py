"""Give another lab's table the standard column names and types, and refuse what would be misread.

The standard columns are those that reachrig knows by name, such as `hand_angle_deg`. A user says
which of the table's columns holds one with `--column hand_angle_deg=theta`. `rig.fit.inputs` takes
each table through `with_standard_names`, `require_columns` and `with_standard_types`.

A *flag* is a column of 0 and 1. A function's `place` is the file that an error names.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from rig.errors import InputError, Option, Place, Remedy, suggest
from rig.files.tables import column_name
from rig.fit.coordinates import Mask
from rig.fit.series import cursor_was_seen, numbers

NUMERIC_COLUMNS = (
    "trial", "attempt", "day", "counted", "missed", "simulated", "block_trial", "hand_angle_deg",
    "cursor_angle_deg", "task_error_deg", "target_deg", "rotation_deg", "clamp_deg", "clamped",
    "noise_deg", "baseline_deg", "analysis_flip", "reward_low_deg", "reward_high_deg", "rewarded",
    "score", "onset_s", "go_s", "feedback_s", "trigger_s", "endpoint_time_s", "feedback_time_s",
    "rms_error_m", "t_s", "cursor_x_m", "input_x_m", "curl_ns_m", "lateral_error_m",
    "expected_curl_ns_m", "distance_m", "report_deg", "no_aiming",
)  # fmt: skip
STANDARD_COLUMNS = (
    *NUMERIC_COLUMNS, "participant", "session", "paradigm", "feedback", "feedback_seen",
    "block", "cue", "target_color", "report",
)  # fmt: skip
_FLAGS = ("counted", "missed", "simulated", "rewarded", "clamped", "no_aiming")
_EMPTY_WORDS = ("", "na", "nan", "n/a", "#n/a", "null", "none", ".")
_TRUTH_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_CLAMP_WORDS = ("clamp", "clamped", "errorclamp")
# The words by which labs write each kind of feedback, with the standard word for each.
_FEEDBACK_WORDS = {
    **dict.fromkeys(("online", "1", "1.0", "true", "yes", "on"), "online"),
    **dict.fromkeys(("cursor", "continuous", "veridical", "visible", *_CLAMP_WORDS), "online"),
    **dict.fromkeys(("none", "0", "0.0", "false", "no", "off"), "none"),
    **dict.fromkeys(("nocursor", "nofeedback", "nofb", "hidden"), "none"),
    **dict.fromkeys(("endpoint", "terminal", "path"), "endpoint"),
}


def with_standard_names(
    frame: pd.DataFrame, columns: Mapping[str, str], place: Place
) -> pd.DataFrame:
    """Return the table with the standard names for its columns.

    `columns` gives the table's name for a standard column, or '' if the table has no such column. A
    name that differs from a standard one only in case or punctuation needs no entry. A column that
    is named in `columns` keeps its old name too, so that the user can still group by it, unless
    that name is itself a standard one.
    """
    standard_names = {name.replace("_", ""): name for name in STANDARD_COLUMNS}
    frame = frame.rename(columns=lambda name: standard_names.get(comparable_name(str(name)), name))
    for name in frame.columns[frame.columns.duplicated()]:
        if name in STANDARD_COLUMNS:
            raise InputError(f"The column '{name}' comes twice.", "Keep one of them.", place)
    frame = frame.loc[:, ~frame.columns.duplicated()]
    mapped = {}
    for name, users_name in columns.items():
        if name in (*_FLAGS, "feedback") and ("+" in users_name or users_name.startswith("-")):
            mapped[name] = _any_flag(frame, users_name, place)
        elif users_name:
            mapped[name] = _users_column(frame, users_name, place)
    # A column that has a standard name, but another meaning, must not keep that name.
    misnamed = [cells.name for name, cells in mapped.items() if cells.name in STANDARD_COLUMNS]
    return frame.drop(columns=[*columns, *misnamed], errors="ignore").assign(**mapped)


def comparable_name(name: str) -> str:
    """A column's name in lower case, without spaces or punctuation: 'Hand angle' is 'handangle'."""
    return column_name(name).replace("_", "")


def _users_column(frame: pd.DataFrame, users_name: str, place: Place) -> "pd.Series[Any]":
    """The column with this name or number. A minus before the name reverses its sign."""
    names = {comparable_name(str(name)): name for name in frame.columns}
    unsigned = users_name.removeprefix("-")
    if comparable_name(unsigned) in names:
        name = names[comparable_name(unsigned)]
    elif unsigned.isdecimal() and 1 <= int(unsigned) <= len(frame.columns):
        name = frame.columns[int(unsigned) - 1]
    else:
        raise InputError(
            f"There is no column '{unsigned}'.", suggest(unsigned, map(str, frame)), place
        )
    return frame[name] if unsigned == users_name else -as_numbers(frame[name], place)


def _any_flag(frame: pd.DataFrame, users_name: str, place: Place) -> "pd.Series[Any]":
    """1 where any of the flags in 'A+B' is set. A minus before a flag stands for its opposite."""
    flags = []
    for part in map(str.strip, users_name.split("+")):
        cells = _users_column(frame, part.removeprefix("-"), place)
        kinds = _words(cells).map(_FEEDBACK_WORDS)
        _refuse_bad_cells(cells, kinds.isna(), "not 0 or 1", "Write 0 or 1.", place)
        flags.append(kinds == "none" if part.startswith("-") else kinds != "none")
    return pd.Series(np.any(flags, axis=0).astype(int), frame.index)


def _words(cells: "pd.Series[Any]") -> "pd.Series[str]":
    """The cells in small letters, with 'no cursor', 'no_cursor' and 'no-cursor' as one word."""
    return as_text(cells).str.casefold().str.replace(r"(?<=[a-z])[ _-]", "", regex=True)


def with_standard_types(frame: pd.DataFrame, place: Place) -> pd.DataFrame:
    """Convert the cells of the standard columns to numbers or tidy text, and refuse bad cells.

    The index of a table that was read from a file holds its line numbers, for the messages.
    """
    frame = frame.assign(
        **{name: as_numbers(frame[name], place) for name in NUMERIC_COLUMNS if name in frame}
    )
    if "trial" in frame and "t_s" not in frame:  # with `t_s`, the rows are samples of tracking
        trial = frame["trial"]
        _refuse_bad_cells(
            trial, trial.isna() | (trial % 1 != 0), "no trial's number", "Number each row.", place
        )
    if "hand_angle_deg" in frame:
        hand = frame["hand_angle_deg"]
        _refuse_bad_cells(
            hand, hand.abs() > 360, "not an angle", "Leave a missing trial's cell empty.", place
        )
        if "feedback" in frame:
            frame = _with_feedback(frame, place)
    # The column is called 'rig_feedback_seen' if a paradigm or a task has taken its name.
    seen = frame.get("rig_feedback_seen", frame.get("feedback_seen"))
    if seen is not None:
        words = as_text(seen).str.casefold()
        frame = frame.assign(feedback_seen=words.map(_FEEDBACK_WORDS))
    names = [name for name in ("participant", "session", "paradigm") if name in frame]
    frame = frame.assign(**{name: as_text(frame[name]) for name in names})
    if "participant" in frame:
        who = frame["participant"]
        _refuse_bad_cells(who, who == "", "no id", "Fill it in on every row.", place)
    return _with_clamps(frame, place)


def _with_feedback(frame: pd.DataFrame, place: Place) -> pd.DataFrame:
    """Put the standard words in the column `feedback`. A word like 'clamp' sets `clamped` too."""
    words = _words(frame["feedback"])
    is_missing = (words == "") & frame["hand_angle_deg"].isna()
    kinds = words.map(_FEEDBACK_WORDS).mask(is_missing, "none")
    hint = "Write online, endpoint or none."
    _refuse_bad_cells(frame["feedback"], kinds.isna(), "no kind of feedback", hint, place)
    frame = frame.assign(feedback=kinds)
    if "clamped" not in frame and words.isin(_CLAMP_WORDS).any():
        frame = frame.assign(clamped=words.isin(_CLAMP_WORDS).astype(float))
    return frame


def as_text(cells: "pd.Series[Any]") -> "pd.Series[str]":
    """The cells as stripped text, with '' for an empty one."""
    return cells.astype(object).where(cells.notna(), "").astype(str).str.strip()


def as_numbers(cells: "pd.Series[Any]", place: Place) -> "pd.Series[float]":
    """The cells as numbers. One that is neither a number nor empty is refused."""
    values = cells
    if not pd.api.types.is_numeric_dtype(cells) and cells.isna().all():
        return pd.Series(np.nan, cells.index, name=cells.name)
    if not pd.api.types.is_numeric_dtype(cells):
        text = as_text(cells).str.casefold().str.replace("−", "-")
        text = text.replace(_TRUTH_WORDS) if cells.name in _FLAGS else text
        values = pd.to_numeric(text, errors="coerce")
        hint = "Write a plain number, or leave the cell empty."
        _refuse_bad_cells(
            cells, values.isna() & ~text.isin(_EMPTY_WORDS), "not a number", hint, place
        )
    values = values.astype(float)
    array = values.to_numpy()  # pandas takes far longer over a small table
    _refuse_bad_cells(cells, abs(array) > 1e12, "too large", "Leave a missing value empty.", place)
    if cells.name in _FLAGS:
        is_not_a_flag = ~np.isnan(array) & (array != 0) & (array != 1)
        _refuse_bad_cells(cells, is_not_a_flag, "not 0 or 1", "Write 0 or 1.", place)
    return values


def _refuse_bad_cells(
    cells: "pd.Series[Any]", bad: "pd.Series[bool] | Mask", what: str, hint: str, place: Place
) -> None:
    """If any cell is `bad`, raise an error that names the first and its line.

    `what` ends the message, as in "'abc' is not a number."
    """
    if bad.any():
        first = int(np.asarray(bad).argmax())
        line = int(cells.index[first]) if place.line else None
        problem = f"'{str(cells.iloc[first])[:40]}' is {what}."
        raise InputError(problem, hint, Place(place.file, line, str(cells.name)))


def _with_clamps(frame: pd.DataFrame, place: Place) -> pd.DataFrame:
    """Fill in `clamp_deg` where a table flags a clamp, and has its angle as the rotation.

    A `clamp_deg` that seems to be a flag itself is refused.
    """
    rotation, clamp = numbers(frame, "rotation_deg", 0), numbers(frame, "clamp_deg")
    if "clamped" in frame:
        angle = np.where(np.isnan(clamp), rotation, clamp)
        return frame.assign(clamp_deg=np.where(frame["clamped"] == 1, angle, np.nan))
    # A table with the column `task` is taken to be reachrig's own, which needs no check.
    if "task" not in frame and not np.isnan(clamp).any() and rotation[np.isin(clamp, (0, 1))].any():
        remedy = Remedy(
            "Leave it empty where the cursor followed the hand. If it is a flag, add {}.",
            Option("columns", "clamped=THEIRS"),
        )
        raise InputError("clamp_deg clamps every trial, and hides the rotation.", remedy, place)
    return frame


def refuse_unclear_rotations(frame: pd.DataFrame, place: Place) -> None:
    """Refuse an empty rotation beside rotations of 0: it means something else, often a clamp."""
    # A table with the column `task` is reachrig's own, and one with `curl_ns_m` is of forces.
    if "rotation_deg" not in frame or "task" in frame or "curl_ns_m" in frame:
        return
    rotation = frame["rotation_deg"]
    person = frame["participant"] if "participant" in frame else np.zeros(len(frame))
    person_has_zeros = (rotation == 0).groupby(np.asarray(person)).transform("any")
    rotation_matters = cursor_was_seen(frame) & np.isnan(numbers(frame, "clamp_deg"))
    rotation_matters &= ~np.isnan(numbers(frame, "hand_angle_deg"))
    hint = (
        "Write 0 for no rotation. For a clamp, give its angle in a column clamp_deg; "
        "for no cursor, write none in a column feedback."
    )
    unclear = rotation.isna() & person_has_zeros & rotation_matters
    _refuse_bad_cells(as_text(rotation), unclear, "unclear where other rows have 0", hint, place)


def require_columns(
    frame: pd.DataFrame, needs: Mapping[str, Collection[str]], place: Place
) -> None:
    """Refuse a table that lacks a column. `needs` holds the columns of each model or measure."""
    have = {*frame.columns, *(["rotation_deg"] if "clamp_deg" in frame else [])}
    if {"curl_ns_m", "lateral_error_m"} <= have:  # rig.fit.force_fields makes angles of these
        have |= {"hand_angle_deg", "rotation_deg"}
    for needed_by, columns in needs.items():
        for missing in (column for column in columns if column not in have):
            remedy = Remedy(
                "Say which it is with {}. The table has: {}.",
                Option("columns", f"{missing}=THEIRS"),
                ", ".join(map(str, frame.columns[:30])),
            )
            raise InputError(f"There is no column '{missing}' for {needed_by}.", remedy, place)
