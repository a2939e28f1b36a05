"""Read a file of recorded movements, with the columns trial, t_s, x_m and y_m.

A file for two hands has left_x_m, left_y_m, right_x_m and right_y_m in place of the last two.
`rig.simulation.playback` plays the movements in a person's place.

Such files can be large, so a plain CSV file is read by NumPy, which is quick. Any other file, and
any file with a mistake in it, goes through `rig.files.tables`, which can say where the mistake is.
"""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from math import ceil, nan
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rig import units
from rig.engine.hands import REST_S
from rig.errors import InputError, Place, suggest
from rig.files.tables import MAX_BYTES, MAX_ROWS, Table, read_table

COLUMNS = ("trial", "t_s", "x_m", "y_m")
MAX_REACH_M = 2.0  # a larger x or y cannot be in metres
SLOWEST_REACTION_S = 3.0  # a trial's first row is expected within this time of its go cue
LONG_TRIAL_S = 60.0  # few trials last longer
NOT_SECONDS_STEP = 0.5  # rows that are all this far apart in time are probably in milliseconds
FIRST_STEP_M = 0.02  # a hand that sets off from rest goes less far than this in one reading
FILLED_STEP_S = 0.01  # between the rows with which a gap is filled
OUTSIDE_START_M = 0.015  # a hand this far from (0, 0) is not in the start
AT_REST_M, AT_REST_S = 0.002, 0.1  # a hand at rest goes less far than this in this time
# For each trial's number, its rows of time, x and y.
Movements = dict[int, list[tuple[float, float, float]]]


def has_two_hands(path: Path) -> bool:
    """Whether the file has columns for a left and a right hand."""
    header = _plain_header(path)
    if not {"trial", "t_s"} <= set(header):
        header = read_table(
            path, (*_column_names(""), *_column_names("left"), *_column_names("right"))
        ).columns
    return any(name in header for name in ("left_x_m", "left_y_m", "right_x_m", "right_y_m"))


def _column_names(side: str) -> tuple[str, ...]:
    return ("trial", "t_s", f"{side}_x_m", f"{side}_y_m") if side else COLUMNS


def _plain_header(path: Path) -> Sequence[str]:
    """The names in the first line, if they are plain lower-case names between commas."""
    with suppress(OSError, ValueError), path.open(encoding="utf-8-sig") as file:
        names = file.readline(1000).rstrip().split(",")
        return names if all(name.islower() and name.isidentifier() for name in names) else ()
    return ()


def read_movements(path: Path, side: str = "") -> Movements:
    """Each trial's rows as (t_s, x_m, y_m), with the time counted from that trial's go cue.

    For a file with two hands, `side` is 'left' or 'right'.
    """
    columns = _read_plain_csv(path, _column_names(side))
    if columns is None or _unplayable_row(*columns):
        columns = _read_any_table(path, _column_names(side))
    trial, t, x, y = columns
    order, firsts = _by_trial(trial)
    trials = np.split(order, firsts[1:])  # the row numbers of each
    times = _from_go_cue([t[rows] for rows in trials], path)
    _refuse_another_origin([np.column_stack([t[rows], x[rows], y[rows]]) for rows in trials], path)
    return {
        int(trial[rows[0]]): _with_gaps_filled(np.column_stack([trial_t, x[rows], y[rows]]))
        for rows, trial_t in zip(trials, times, strict=True)
    }


def _refuse_another_origin(trials: list[NDArray[np.float64]], path: Path) -> None:
    """Refuse positions that are not measured from the start, but from, say, a tablet's corner.

    Each trial is an array whose rows are time, x and y.
    """
    elsewhere = [rows[0] for rows in trials if _sets_off_elsewhere(rows)]
    if len(elsewhere) > len(trials) / 2:
        _, x, y = np.median(elsewhere, axis=0)
        problem = f"The hand rests at ({x:.3f}, {y:.3f}) before it moves, and not at the start."
        hint = "Subtract the start's position, so that the start is (0, 0)."
        raise InputError(problem, hint, Place(path))


def _sets_off_elsewhere(rows: NDArray[np.float64]) -> bool:
    """Whether the hand first rests outside the start, and then moves."""
    elapsed_s, x, y = (rows - rows[0]).T
    distance = np.hypot(x, y)  # from where the hand was at first
    begins_outside = np.hypot(*rows[0, 1:]) > OUTSIDE_START_M
    rests = distance[: np.searchsorted(elapsed_s, AT_REST_S) + 1].max() < AT_REST_M
    return bool(begins_outside and rests and distance.max() > FIRST_STEP_M)


def _with_gaps_filled(rows: NDArray[np.float64]) -> list[tuple[float, float, float]]:
    """A trial's rows, with a straight path wherever the hand went far between two sparse rows.

    When no reading comes for `REST_S`, the engine takes the hand to be at rest, as a mouse would
    be. Without the added rows, it would then see the hand jump.
    """
    steps = np.diff(rows, axis=0)
    far = np.hypot(steps[:, 1], steps[:, 2]) > FIRST_STEP_M
    # From the last gap backwards, so that new rows do not shift the gaps that are still to fill.
    for before in np.flatnonzero(far & (steps[:, 0] > REST_S))[::-1]:
        count = ceil(min(steps[before, 0], LONG_TRIAL_S) / FILLED_STEP_S)
        between = np.linspace(rows[before], rows[before + 1], count + 1)[1:-1]
        rows = np.insert(rows, before + 1, between, axis=0)
    return list(zip(*rows.T.tolist(), strict=True))


def _from_go_cue(times: list[NDArray[np.float64]], path: Path) -> list[NDArray[np.float64]]:
    """Each trial's times, counted from its go cue.

    If the file's clock runs on through the session, each trial's first row is taken as its go cue.
    """
    starts = np.array([trial_t[0] for trial_t in times])
    ends = np.array([trial_t[-1] for trial_t in times])
    steps = np.concatenate([np.diff(trial_t) for trial_t in times])
    steps = steps[steps > 0]
    if len(steps) and steps.min() >= NOT_SECONDS_STEP and np.median(ends - starts) > LONG_TRIAL_S:
        problem = f"The rows are {np.median(steps):g} apart in 't_s', which cannot be seconds."
        raise InputError(problem, "If they are milliseconds, divide them by 1000.", Place(path))
    if _on_session_clock(starts, ends):
        return [trial_t - trial_t[0] for trial_t in times]
    return times


def _on_session_clock(starts: NDArray[np.float64], ends: NDArray[np.float64]) -> bool:
    """Whether the clock runs on from trial to trial, if only within each block."""
    if np.median(starts) > LONG_TRIAL_S:
        return True
    follows = starts[1:] >= ends[:-1]  # whether each trial begins after the last one has ended
    if not len(follows) or follows.mean() <= 0.5:
        return False
    # A few short trials may follow one another by chance, if each begins at its reaction time.
    return bool(starts.max() > SLOWEST_REACTION_S or (starts[0] == 0 and follows.all()))


def _read_plain_csv(path: Path, names: Sequence[str]) -> list[NDArray[np.float64]] | None:
    """Read the columns quickly, if the file has exact names and only numbers between commas."""
    with suppress(OSError, ValueError), path.open(encoding="utf-8-sig") as file:
        header = file.readline(1000).rstrip().split(",")
        if all(header.count(name) == 1 for name in names) and path.stat().st_size <= MAX_BYTES:
            with warnings.catch_warnings(action="ignore"):  # of a file with no rows
                rows = np.loadtxt(file, delimiter=",", comments=None, ndmin=2)
            if rows.shape[1] == len(header) and len(rows) <= MAX_ROWS and np.isfinite(rows).all():
                return [rows[:, header.index(name)] for name in names]
    return None


def _read_any_table(path: Path, names: Sequence[str]) -> list[NDArray[np.float64]]:
    """Read the columns of any table. This is slower, but can say what is wrong with it."""
    table = read_table(path, names)
    others = [name for name in table.columns if name not in names]
    for name in names:
        if name not in table.columns:
            hint = f"It needs {', '.join(names)}. {suggest(name, others) if others else ''}"
            raise InputError(f"There is no column '{name}'.", hint, Place(path, table.header_line))
    if not table.rows:
        raise InputError("There is no movement in it.", "Add rows below the header.", Place(path))
    columns = [_numbers(table, name) for name in names]
    if mistake := _unplayable_row(*columns):
        row, problem, hint = mistake
        raise InputError(problem, hint, Place(path, table.lines[row]))
    return columns


def _by_trial(trial: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The row numbers sorted by trial, and where in that order each trial begins."""
    order = trial.argsort(kind="stable")
    return order, np.flatnonzero(np.diff(trial[order], prepend=nan))


def _unplayable_row(*columns: NDArray[np.float64]) -> tuple[int, str, str] | None:
    """The number of a row that cannot be played, with the problem and a hint."""
    trial, t, x, y = columns
    order, firsts = _by_trial(trial)
    before = np.empty(len(t))  # for each row, the time of the row before it in its trial
    before[order] = np.roll(t[order], 1)
    before[order[firsts]] = 0
    far = np.maximum(abs(x), abs(y)) > MAX_REACH_M
    for wrong, problem, hint in (
        ((trial < 1) | (trial % 1 > 0), "There is no trial {0:g}.", "Number the trials from 1."),
        (t < before, "The time goes back.", "Give each trial's rows in order, from 0 on."),
        (far, "({1:g}, {2:g}) is out of any arm's reach.", "Give metres."),
    ):
        row = int(wrong.argmax())  # the first that is wrong, or 0 if none is
        if wrong[row]:
            return row, problem.format(trial[row], x[row], y[row]), hint
    return None


def _numbers(table: Table, name: str) -> NDArray[np.float64]:
    """One column as numbers."""
    cells = list(map(itemgetter(table.columns.index(name)), table.rows))
    with suppress(ValueError):
        if np.isfinite(values := np.fromiter(map(float, cells), np.float64, len(cells))).all():
            return values
    # Cell by cell is slower, but accepts units, such as '8 cm', and can say which cell is wrong.
    values = np.empty(len(cells))
    for row, cell in enumerate(cells):
        try:
            if not cell:
                raise InputError("This cell is empty.", "Fill it, or remove the row.")
            has_unit = name != "trial" and cell[-1].isalpha()
            dimension: units.Dimension = "time" if name == "t_s" else "length"
            values[row] = units.quantity(cell, dimension) if has_unit else units.number(cell)
        except InputError as error:
            raise error.at(Place(table.path, table.lines[row], name)) from None
    return values
