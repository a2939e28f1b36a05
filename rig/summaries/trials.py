"""`Trials`: the counted trials of a table in order, among which it finds those of a window.

The table may come from stored sessions, or be another lab's file. Much of this module is for the
second case, in which rows may have been deleted, trial numbers may start again in each block, and
nothing says who stopped early.

A set of trials is passed around as a `Mask`, an array with True for each trial in the set. People,
sessions and groups are identified by *codes*: whole numbers from 0, by which NumPy can group. The
other modules of this package work in the same way, and collect their notes in `Remarks`.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rig.analysis.align import Array
from rig.errors import InputError, Option, Remedy
from rig.fit.coordinates import Mask
from rig.fit.ordering import in_run_order
from rig.fit.selecting import cell_text
from rig.fit.series import is_counted, numbers
from rig.paradigm.windows import Window

Codes = NDArray[np.intp]
_MAX_NAMED = 5  # in one sentence; the rest are only counted
# A session in a table is taken to have stopped early if it has less than this share of the median
# number of trials in its group.
_STOPPED_SHARE = 0.9


@dataclass
class Remarks:
    """The sentences that go with a summary, which each step adds to.

    `notes` say what was used and assumed, and `warnings` what the user should look into.
    """

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def first_few(names: Collection[Any]) -> str:
    """List the first few names and count the rest, as in 'P1, P2, P3, P4, P5 and 7 more'."""
    more = f" and {len(names) - _MAX_NAMED} more" if len(names) > _MAX_NAMED else ""
    return ", ".join(map(str, list(names)[:_MAX_NAMED])) + more


def codes_for(*columns: Any) -> Codes:
    """Number the distinct combinations of these columns from 0, in order of first appearance.

    For example, the columns [a, a, b, a] and [1, 2, 1, 1] give [0, 1, 2, 0].
    """
    combined = np.zeros(len(columns[0]), np.intp)
    for column in columns:
        column_codes, levels = pd.factorize(column, use_na_sentinel=False)
        combined = pd.factorize(combined * len(levels) + column_codes)[0]
    return combined


def varies_within(values: Any, groups: Codes) -> bool:
    """Whether the rows that share a code in `groups` ever differ in `values`."""
    return bool(codes_for(groups, values).max() > codes_for(groups).max())


def cell_texts(cells: "pd.Series[Any]") -> NDArray[np.object_]:
    """The cells as a user would type them: 2.0 is '2', and an empty cell is ''."""
    level_codes, levels = pd.factorize(cells, use_na_sentinel=False)
    return np.array([cell_text(level).strip() for level in levels], object)[level_codes]


class Trials:
    """The counted trials, sorted by person, day, session and the order in which they were run.

    `rows` is the sorted table. `person`, `session` and `group` have a code for each row, and `day`
    and `trial` its numbers. `by` names the columns that form the groups, and `levels` has each of
    those columns as text.

    `stopped_early` says of each stored session, by its participant and name, whether it stopped
    before its end. It is empty if the trials all come from plain tables.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        by: Sequence[str],
        remarks: Remarks,
        stopped_early: Mapping[tuple[str, str], bool],
    ) -> None:
        self.by, self._stopped_early = list(by), stopped_early
        rows = _counted_attempts(table, remarks)
        rows = _one_session_a_day(rows, self.by, remarks)
        person = _person_codes(rows, self.by, remarks)
        session = codes_for(person, rows["paradigm"], rows["day"], rows["session"])
        # Where the numbers start again in each block, they do not say what came first.
        repeats_number = pd.Series(codes_for(session, rows["trial"])).duplicated().to_numpy()
        run_order = numbers(rows, "trial")
        for code in np.unique(session[repeats_number]):
            of_session = np.flatnonzero(session == code)
            # Put them in the order in which they were run, as their times or their rows show it.
            in_order = in_run_order(
                rows.iloc[of_session].set_axis(of_session), ["block"] if "block" in rows else []
            )
            run_order[in_order.index] = np.arange(len(of_session))
        order = np.lexsort((run_order, session, rows["day"], person))  # by the last key first
        self.rows = rows.iloc[order].reset_index(drop=True)
        self.person, self.session = person[order], codes_for(session[order])
        self.day, self.trial = numbers(self.rows, "day"), numbers(self.rows, "trial")
        self.levels = {name: _filled_levels(self.rows[name], self.person) for name in by}
        if not stopped_early:  # a stored session's levels were not typed by hand
            self.levels = {
                name: _one_spelling(name, levels, remarks) for name, levels in self.levels.items()
            }
        # The zeros put everyone in one group if there is no column to form groups.
        self.group = codes_for(np.zeros(len(rows)), *self.levels.values())

    def __len__(self) -> int:
        return len(self.rows)

    def participant_ids(self, chosen: Mask | Codes) -> list[str]:
        """The distinct ids of the participants to whom the chosen rows belong."""
        return list(self.rows["participant"].iloc[chosen].unique())

    def each_person(self) -> list[slice]:
        """The rows of each person."""
        edges = [0, *(np.flatnonzero(np.diff(self.person)) + 1), len(self)]
        return [slice(*ends) for ends in pairwise(edges)]

    def block_paths(self) -> "pd.Series[Any]":
        """Each trial's block, after the names of any blocks around it, as in 'training/probe'."""
        name = next((name for name in ("block_path", "block") if name in self.rows), None)
        return self.rows[name] if name else pd.Series("", self.rows.index)

    def blocks(self) -> set[str]:
        """The names of all blocks."""
        return {
            name for path in set(cell_texts(self.block_paths())) for name in path.split("/") if name
        }

    def in_window(self, window: Window, count_occurrences_apart: bool = True) -> Mask:
        """Mark the trials of a window.

        A block may occur several times in a schedule. In a window such as 'first 8 of rotation',
        its trials are counted straight through all occurrences. With `count_occurrences_apart`, the
        count starts again for occurrences that are in different groups, as with `--by round`.
        """
        among = np.full(len(self), True) if window.day is None else self.day == window.day
        if window.block:
            path_codes, paths = pd.factorize(cell_texts(self.block_paths()))
            in_block = np.array([f"/{window.block}/" in f"/{path}/" for path in paths])
            among = among & in_block[path_codes]
        if window.last is None or not among.any():  # a window with no `last` takes them all
            return among
        if not (window.block and count_occurrences_apart):
            return self._range_within(among, window)
        occurrence_groups = self._occurrence_groups(among, window.block)
        inside = np.full(len(self), False)
        for code in np.unique(occurrence_groups[among]):
            inside |= self._range_within(among & (occurrence_groups == code), window)
        return inside

    def occurrence_numbers(self, in_block: Mask, block: str) -> Codes:
        """For each trial of a block, a number that is the same throughout one occurrence of it.

        `in_block` marks the block's trials. The numbers of other rows mean nothing.
        """
        continues_occurrence = self._follows_one_of(in_block)
        if "block" in self.rows:  # one occurrence may follow straight on from another
            restarts = np.diff(numbers(self.rows, "block_trial"), prepend=np.nan) < 0
            continues_occurrence &= ~(restarts & (cell_texts(self.rows["block"]) == block))
        return np.cumsum(in_block & ~continues_occurrence)

    def _follows_one_of(self, among: Mask) -> Mask:
        """For each row, whether the row before is marked in `among` and is of the same session."""
        follows: Mask = np.r_[False, among[:-1] & (np.diff(self.session) == 0)]
        return follows

    def _occurrence_groups(self, in_block: Mask, block: str) -> Codes:
        """A code for each trial, which is the same for occurrences that are to be counted as one.

        Occurrences of the block are told apart by any column of `by` that is constant during each
        of them, but changes within a session.
        """
        occurrence = self.occurrence_numbers(in_block, block)[in_block]
        telling_columns = []
        # If each occurrence is one trial, any column is constant during it, which tells nothing.
        if len(np.unique(occurrence)) < len(occurrence):
            for levels in self.levels.values():
                is_constant = not varies_within(levels[in_block], occurrence)
                if is_constant and varies_within(levels[in_block], self.session[in_block]):
                    telling_columns.append(levels)
        return codes_for(np.zeros(len(self)), *telling_columns)

    def _range_within(self, among: Mask, window: Window) -> Mask:
        """Of the trials marked in `among`, mark those in the window's range, such as the last 8."""
        assert window.last is not None
        number = self.trial
        if window.block or window.from_end:
            deleted_before, deleted_after = self._deleted_at_edges(among)
            number = self._count_within(among) + deleted_before
            if window.from_end:
                length = pd.Series(number).groupby(self.session).transform("max").to_numpy()
                among = among & ~self._cut_short(among, length)
                number = length + deleted_after - number + 1
        inside: Mask = among & (number >= window.first) & (number <= window.last)
        return inside

    def _count_within(self, among: Mask) -> Array:
        """Number each session's marked trials from 1. A trial whose row was deleted counts too.

        A deleted row shows as a gap in the trial numbers: trials 41, 42 and 45 become 1, 2 and 5.
        """
        follows = self._follows_one_of(among)
        steps = np.where(follows, np.diff(self.trial, prepend=0).clip(1), 1)
        counts = pd.Series(np.where(among, steps, 0)).groupby(self.session).cumsum()
        return np.asarray(counts, float)

    def _deleted_at_edges(self, among: Mask) -> tuple[Array, Array]:
        """How many rows were deleted from the start, and from the end, of the marked trials.

        Each of the two arrays gives, for every row, the number for that row's session. A gap in
        the trial numbers between two blocks may belong to either. So a session is compared with
        its peers, the sessions of the same group, day and paradigm: if their block commonly begins
        at trial 41, and this one goes from 40 to a block that begins at 43, it lacks two rows.
        """
        before, after = np.zeros((2, self.session.max() + 1))
        # From here on, each array has one element for each session that has marked trials.
        rows = pd.Series(np.flatnonzero(among)).groupby(self.session[among]).agg(["min", "max"])
        first_row, last_row = rows["min"].to_numpy(), rows["max"].to_numpy()
        first, last = self.trial[first_row], self.trial[last_row]
        # The trial numbers in the rows just outside the marked ones, or infinite if there are none.
        trials = pd.Series(self.trial).groupby(self.session)
        previous = trials.shift(1, fill_value=-np.inf).to_numpy()[first_row]
        previous[previous >= first] = -np.inf  # the numbers start again
        following = trials.shift(-1, fill_value=np.inf).to_numpy()[last_row]

        paradigm = self.rows["paradigm"].to_numpy()[last_row]
        peers = codes_for(self.group[last_row], self.day[last_row], paradigm)
        common_first = pd.Series(first).groupby(peers).transform(lambda each: each.mode().min())
        common_last = pd.Series(last).groupby(peers).transform(lambda each: each.mode().max())
        starts_in_gap = previous < common_first
        # Where no later row shows a gap, people may simply differ in their number of trials.
        most_agree = (common_last == last).groupby(peers).transform("mean") > 0.5
        ends_in_gap = (common_last < following) & (np.isfinite(following) | most_agree)
        if not self._stopped_early:  # only in plain tables: a stored session has all its rows
            before[rows.index] = np.where(starts_in_gap, first - common_first, 0).clip(0)
            after[rows.index] = np.where(ends_in_gap, common_last - last, 0).clip(0)
        return before[self.session], after[self.session]

    def _cut_short(self, among: Mask, length: Array) -> Mask:
        """Mark the rows of sessions that stopped during the marked trials, and lack the last ones.

        `length` gives, for each row, how many marked trials its session has.
        """
        last_rows = np.flatnonzero(np.diff(self.session, append=-1))
        keys = self.rows[["participant", "session"]].iloc[last_rows].itertuples(index=False)
        # A table does not say who stopped, so those who fall short of their group are taken to.
        peers = codes_for(self.group[last_rows], self.day[last_rows])
        median_length = pd.Series(length[last_rows]).groupby(peers).transform("median").to_numpy()
        stopped = length[last_rows] < _STOPPED_SHARE * median_length
        for index, (who, session) in enumerate(keys):
            plain_id = who.rpartition("/")[2]  # an id may have its data folder in front
            stopped[index] = self._stopped_early.get((plain_id, session), stopped[index])
        return np.isin(self.session, self.session[last_rows[among[last_rows] & stopped]])


def _filled_levels(cells: "pd.Series[Any]", person: Codes) -> NDArray[np.object_]:
    """Each trial's level in one of the columns that form the groups, as text.

    If the column differs only between people, a person's empty cells are filled with their level.
    """
    levels = cell_texts(cells)
    filled = pd.Series(levels).mask(levels == "")
    if filled.hasnans and filled.nunique() > 1 and filled.groupby(person).nunique().max() == 1:
        return cell_texts(filled.groupby(person).transform("first"))
    return levels


def _one_spelling(name: str, levels: NDArray[np.object_], remarks: Remarks) -> NDArray[np.object_]:
    """Give the levels in the column `name` one spelling each, and warn of any that was changed.

    Words that differ only in letter case, or by a closing full stop, all become the commonest of
    them.
    """
    commonest: dict[str, str] = {}
    spelling = {}
    for level in map(str, pd.Series(levels).value_counts().index):
        plain = normalize("NFKC", level).rstrip(".")  # NFKC unifies Unicode's variants of a letter
        # In a short code, such as Ab and aB, the case may be all that differs.
        spelling[level] = commonest.setdefault(plain.casefold() if len(plain) > 2 else plain, level)
    if changed := [f"'{old}' as '{new}'" for old, new in spelling.items() if old != new]:
        remarks.warnings.append(f"In {name}, read {first_few(changed)}.")
    return cell_texts(pd.Series(levels).map(spelling))


def _counted_attempts(table: pd.DataFrame, remarks: Remarks) -> pd.DataFrame:
    """Keep one attempt at each trial: the counted one, or the last if several remain.

    Trials that have no number are numbered in the order of their rows.
    """
    rows: pd.DataFrame = table[is_counted(table)]
    if rows.empty:
        raise InputError("There is no counted trial here.", "Give sessions that have trials.")
    session_columns = [rows[name] for name in ("participant", "paradigm", "day", "session")]
    in_order = rows.groupby(codes_for(*session_columns)).cumcount() + 1.0
    rows = rows.assign(trial=rows["trial"].fillna(in_order) if "trial" in rows else in_order)
    if "attempt" in rows:
        block = [rows["block"]] if "block" in rows else []
        trial = codes_for(*session_columns, rows["trial"], *block)
        attempt = pd.Series(numbers(rows, "attempt", 1))
        rows = rows[(attempt == attempt.groupby(trial).transform("max")).to_numpy()]
    if left_out := len(table) - len(rows):
        remarks.notes.append(f"Attempts that were repeated or not counted: {left_out:,} left out.")
    return rows


def _one_session_a_day(rows: pd.DataFrame, by: list[str], remarks: Remarks) -> pd.DataFrame:
    """Of a day that was run twice, keep the session that has the most trials."""
    day = codes_for(rows["participant"], rows["paradigm"], rows["day"])
    session = codes_for(day, rows["session"])
    day_in_group = codes_for(day, *(rows[name] for name in by))
    if not varies_within(session, day_in_group):  # no group has two sessions of one day
        return rows
    if not pd.Series(codes_for(day, rows["trial"])).duplicated().any():
        return rows.assign(session="")  # the numbers run on, so these are parts of one session
    session_length = pd.Series(np.bincount(session)[session])
    longest_of_day = session[session_length.groupby(day).transform("idxmax").to_numpy()]
    kept = session == longest_of_day
    if "attempt" not in rows:  # another lab's table, whose sessions may well be different days
        problem = f"{rows['participant'][~kept].iloc[0]} has several sessions, and no days."
        options = Option("columns", "day=session"), Option("by", "session")
        raise InputError(problem, Remedy("Keep them apart with {} or {}.", *options))
    names = (rows["participant"][~kept] + " " + rows["session"][~kept]).unique()
    remarks.warnings.append(
        "Left out, as the same day has another session with as many trials or more: "
        f"{first_few(names)}. To choose yourself, void the other."
    )
    return rows.iloc[np.flatnonzero(kept)]


def _person_codes(rows: pd.DataFrame, by: list[str], remarks: Remarks) -> Codes:
    """Give each row the code of its person.

    That is usually one code for each id. But some tables number the people of each group from 1,
    which shows as the same id and trial in several groups. Those are taken to be different people.
    """
    person = codes_for(rows["participant"])
    names = [name for name in ("paradigm", "day", "session", "block", "trial") if name in rows]
    trial = codes_for(person, *(rows[name] for name in names))
    if not pd.Series(trial).duplicated().any():
        return person
    groups = [rows[name] for name in by]
    twice = rows[pd.Series(codes_for(trial, *groups)).duplicated().to_numpy()]
    if len(twice):
        who, number = twice[["participant", "trial"]].iloc[0]
        options = Option("columns", "participant=THEIRS"), Option("by", "COLUMN")
        remedy = Remedy("Say what tells the rows apart, as with {} or {}.", *options)
        raise InputError(f"{who} has trial {number:g} more than once.", remedy)
    for column in sorted(groups, key=lambda column: column.nunique()):
        if varies_within(column, trial):
            trial, person = codes_for(trial, column), codes_for(person, column)
            remarks.warnings.append(
                f"The same id and trial come at several levels of {column.name}, so these were "
                "taken to be different people. If they are one person's sessions, add "
                f"{Option('columns', f'session={column.name}')}."
            )
    return person
