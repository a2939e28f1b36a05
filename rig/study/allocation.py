"""Choose a new participant's group, in one of two ways.

A study may have an allocation table, in which the lab has decided the groups beforehand. For any
factor that is still undecided, `balance` chooses the level that keeps the groups equal in size.
"""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from rig.errors import InputError, Place, suggest
from rig.files.tables import column_name, read_table
from rig.paradigm.model import ParadigmFile
from rig.running.prepare import read_level

Levels = dict[str, Any]  # a group: the level of each factor, by the factor's name
MAX_GROUPS = 100_000
MAX_BYTES = 5_000_000  # of an allocation table's file
_ID_COLUMNS = ("participant", "participant_id", "subject", "subject_id", "id")
_NOTE_COLUMNS = ("note", "notes", "comment", "comments", "remark", "remarks")


@dataclass(frozen=True)
class Allocation:
    """An allocation table, with the levels in each row.

    `ids` has the participant of each row. It is empty if the table names no participants, and the
    rows are then given out in the order in which people arrive.
    """

    path: Path
    rows: list[Levels]
    ids: list[str]

    def row_with_id(self, participant: str) -> Levels | None:
        """The levels in a participant's own row, if they have one."""
        folded = [name.casefold() for name in self.ids]
        wanted = participant.casefold()
        return self.rows[folded.index(wanted)] if wanted in folded else None

    def row_for(self, participant: str, others_groups: Sequence[Levels]) -> Levels:
        """The levels for a new participant. `others_groups` has the group of everyone else."""
        if self.ids:
            if (row := self.row_with_id(participant)) is None:
                hint = f"{suggest(participant, self.ids)} Or add a row, or run a pilot."
                raise InputError(f"'{participant}' has no row here.", hint, Place(self.path))
            return row
        # Rows are matched by their levels, so a voided participant's row is free again.
        names = list(self.rows[0])
        without_row = Counter(tuple(levels.get(name) for name in names) for levels in others_groups)
        for row in self.rows:
            group = tuple(row.values())
            if without_row[group] == 0:
                return row
            without_row[group] -= 1  # this row is taken by one of that group's members
        raise InputError(f"All {len(self.rows)} rows are taken.", "Add rows.", Place(self.path))


def read_allocation(path: Path, paradigm: ParadigmFile) -> Allocation:
    """Read an allocation table, and check its levels against the paradigm's factors."""
    factors = {column_name(name): name for name in paradigm.factors}  # by their column's name
    known = [*factors, *_ID_COLUMNS, *_NOTE_COLUMNS]
    table = read_table(path, known, MAX_BYTES)
    header = Place(path, table.header_line)
    id_column = next(
        (column for column in _ID_COLUMNS if column in table.columns and column not in factors),
        None,
    )
    # If a column is missing, an unknown one may be its misspelling. Ignoring that would put people
    # in the wrong groups.
    lacks_a_column = not id_column or not factors.keys() <= set(table.columns)
    unknown = [column for column in table.columns if column not in known]
    if unknown and lacks_a_column:
        hint = suggest(unknown[0], [*factors, "participant", "notes"])
        raise InputError(f"The column '{unknown[0]}' is not a factor.", hint, header)
    if not table.rows or not (id_column or factors.keys() & set(table.columns)):
        raise InputError("The table allocates nobody.", "Add a row for each participant.", header)
    rows: list[Levels] = []
    ids: list[str] = []
    first_lines: dict[str, int] = {}  # the line on which each id first stands
    for line, row in zip(table.lines, table.rows, strict=True):
        levels: Levels = {}
        for column, cell in itertools.zip_longest(table.columns, row, fillvalue=""):
            place = Place(path, line, column)
            if not cell and (column == id_column or column in factors):
                raise InputError("This cell is empty.", "Fill it in, or remove the row.", place)
            if column == id_column:
                first = first_lines.setdefault(cell.casefold(), line)
                if first != line:
                    problem = f"'{cell}' stands twice, first on line {first}."
                    raise InputError(problem, "Keep one of them.", place)
                ids.append(cell)
            elif name := factors.get(column):
                try:
                    levels[name] = read_level(paradigm.factors[name], cell)
                except InputError as error:
                    raise error.at(place) from None
        rows.append(levels)
    return Allocation(path, rows, ids)


def balance(
    factors: dict[str, list[Any]], decided: Levels, others_groups: Sequence[Levels], seed: str
) -> Levels:
    """Choose the group with the fewest members, among those that have the `decided` levels.

    `factors` has each factor's levels, and `others_groups` the group of everyone else. Of equally
    small groups, the one whose levels have been used least is chosen. Any tie that remains is
    drawn, but the same way on every rig, so that the group that is shown before a session is the
    one that it gets.
    """
    choices = [[decided[name]] if name in decided else levels for name, levels in factors.items()]
    if math.prod(map(len, choices)) > MAX_GROUPS:
        problem = f"The factors make over {MAX_GROUPS:,} groups, too many to balance."
        raise InputError(problem, "Give an allocation table.")
    members = [tuple(levels.get(name) for name in factors) for levels in others_groups]
    in_group = Counter(members)
    at_level = Counter(pair for group in members for pair in zip(factors, group, strict=True))

    def fullness(group: tuple[Any, ...]) -> tuple[int, int]:
        return in_group[group], sum(at_level[pair] for pair in zip(factors, group, strict=True))

    groups = list(itertools.product(*choices))
    Random(f"{seed} {len(others_groups)}").shuffle(groups)
    return dict(zip(factors, min(groups, key=fullness), strict=True))
