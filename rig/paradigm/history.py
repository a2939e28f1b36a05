"""The results of earlier trials, which a paradigm's expressions read with past().

`past("score")` gives that column's cells on the counted trials so far. It can be limited to a block
or a trial type, or read an earlier session. A session has one `History`, which answers such calls.
"""

from bisect import insort
from typing import Any

from rig.errors import Assignment, InputError, Remedy

Row = dict[str, Any]  # one row of the trials table, by the names of its columns
# For each paradigm's name: this participant's complete sessions of it, oldest first, each as
# {"session": name, "day": N, "rows": its counted trials}.
EarlierSessions = dict[str, list[dict[str, Any]]]


class MissingSession(InputError):
    """past() asks for a session that this participant does not have, or has twice."""


class PastValues(list[Any]):
    """The list that past() gives: a column's cells on earlier trials.

    It keeps its sum and its order up to date as it grows, so that a mean or a median takes no
    longer late in a session.
    """

    def __init__(self) -> None:
        self.total: float | None = 0  # the sum of the cells, or None once one is text
        self.squares = 0.0  # the sum of squared distances from the mean
        self._ordered: list[Any] = []

    def add(self, cell: Any) -> None:
        """Append a cell."""
        if self.total is None or isinstance(cell, str):
            self.total = None
        else:
            if self:  # Welford's method, which needs no second look at the earlier cells
                self.squares += (cell - self.total / len(self)) ** 2 * len(self) / (len(self) + 1)
            self.total += cell
        self.append(cell)

    def ordered(self) -> list[Any]:
        """Return the cells from least to greatest. The caller must not change the list."""
        for cell in self[len(self._ordered) :]:  # those that are new since the last call
            insort(self._ordered, cell)
        return self._ordered


class History:
    """The counted trials of this session so far, and of the participant's earlier sessions."""

    def __init__(self, paradigm: str, day: int, earlier: EarlierSessions) -> None:
        self.paradigm, self.day, self.earlier = paradigm, day, earlier
        self.rows: list[Row] = []
        self._pause_rows: list[Row] = []  # the answers that were given on each pause
        self._asked_on_pauses: set[str] = set()
        # What each call of past() has found so far, and how many rows it has searched. A trial
        # then costs the same however long the session has run.
        self._found_so_far: dict[tuple[Any, ...], tuple[PastValues, int]] = {}

    def latest(self, column: str, default: Any) -> Any:
        """Return this column of the last counted trial, or `default` before the first."""
        return self.rows[-1][column] if self.rows else default

    def add_answers(self, answers: Row, block_path: str | None) -> None:
        """Note the answers that were given on a pause, by the names of their columns."""
        self._asked_on_pauses |= answers.keys()
        self._pause_rows.append(answers | {"type": None, "block_path": block_path})

    def newest_answers(self) -> Row:
        """Return the last answer to each question that has been asked on a pause."""
        this_session = {"block": None, "type": None, "day": None, "paradigm": None}
        answers = {name: self.past(name, this_session) for name in self._asked_on_pauses}
        return {name: cells[-1] for name, cells in answers.items() if cells}

    def past(self, column: str, where: dict[str, Any]) -> list[Any]:
        """Return the column's filled cells in the trials that match `where`, oldest first.

        The caller must not change the list, or keep it beyond this trial.

        `where` has the keys block, type, day and paradigm, each of which may be None.
        """
        rows = self._rows_of_session(where["paradigm"] or self.paradigm, where["day"])
        if column in self._asked_on_pauses and rows is self.rows:
            rows = self._pause_rows
        search = column, rows is self._pause_rows, *where.values()
        cells, rows_searched = self._found_so_far.get(search) or (PastValues(), 0)
        block, type_name = where["block"], where["type"]
        for row in rows[rows_searched:]:
            cell = row.get(column)
            if (
                cell is not None
                and (type_name is None or row["type"] == type_name)
                and (block is None or f"/{block}/" in f"/{row['block_path']}/")
            ):
                cells.add(cell)
        self._found_so_far[search] = cells, len(rows)
        return cells

    def _rows_of_session(self, paradigm: str, day: int | None) -> list[Row]:
        """Return the counted trials of this session, or of the earlier one that is meant."""
        if paradigm == self.paradigm and day in (None, self.day):
            return self.rows
        found = [
            session
            for session in self.earlier.get(paradigm, ())
            if day is None or session["day"] in (None, day)
        ]
        if len(found) == 1:
            rows: list[Row] = found[0]["rows"]
            return rows
        what = f"'{paradigm}'" if day is None else f"day {day:g} of '{paradigm}'"
        instead = Assignment("NAME", "VALUE")
        if found:
            names = ", ".join(session["session"] for session in found)
            problem = f"This participant has {len(found)} complete sessions of {what}: {names}."
            advice = "Void all but one"
        else:
            problem = f"This needs the participant's complete session of {what}, and there is none."
            advice = "Check the id and the data folder, run that first"
        sentence = advice + ", or give the named value that needs it with {}."
        raise MissingSession(problem, Remedy(sentence, instead))
