"""Choose which rows of long tables `check` rehearses again, after it has rehearsed them all once.

A table is a file of trials, with a row for each. Rehearsing thousands of rows for every group, day
and made-up participant would keep a person waiting. So only some representative rows are rehearsed
each time. `rehearsal.TableSampler` counts any other row as a copy of the last rehearsed row with
the same trial type.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from rig.paradigm.model import ParadigmFile, Step
from rig.paradigm.values import Constant, Cycle, Expression, Value

LONG_TABLE = 500  # rows, in all tables together; with no more than this, none is left out
MAX_DIFFERENT = 60  # with no more different cells or rows than this, each one is rehearsed
EVENLY_SPACED_ROWS = 20  # rows are also taken evenly from all over the table


class SkippableRow(NamedTuple):
    """A row of a table that may be left out of a rehearsal.

    Rows with the same `type_key` have the same trial type. But if a cycle or shuffle gives the row
    its type, that is the `type_generator`, and the type has to be drawn from it.
    """

    type_key: Hashable
    type_generator: Value | None


def rows_to_leave_out(paradigm: ParadigmFile) -> dict[Step, SkippableRow]:
    """Return the rows that need no second rehearsal. Each row is a step of one trial."""
    tables = list(_tables(paradigm.root, paradigm.defaults.get("type")))
    if sum(len(_rows(table)) for table, _ in tables) <= LONG_TABLE:
        return {}
    has_timed_step = any(step.at for step in paradigm.root.walk())
    left_out: dict[Step, SkippableRow] = {}
    for table, inherited_type in tables:
        rows = _rows(table)
        deciding = _names_deciding_type(paradigm, rows, inherited_type)
        if deciding is None:
            continue
        chosen = _representatives(rows)
        if has_timed_step:  # a later step may count from the end of a block
            chosen |= {group.children[-1] for group in table.walk() if group.children}
        # A number for each set of cells that decide a type. It is quicker to look up than they are.
        type_numbers: dict[Hashable, int] = {}
        for row in rows:
            if row not in chosen:
                deciding_cells = tuple(_identity(_cells(row).get(name)) for name in deciding)
                written_type = row.settings.get("type", inherited_type)
                type_generator = written_type if isinstance(written_type, Cycle) else None
                number = type_numbers.setdefault(deciding_cells, len(type_numbers))
                left_out[row] = SkippableRow((table, number), type_generator)
    return left_out


def _tables(step: Step, type_around: Value | None) -> Iterator[tuple[Step, Value | None]]:
    """Yield each table, with the `type` that its rows inherit."""
    type_here = step.settings.get("type", type_around)
    if step.is_table:
        yield step, type_here
    else:
        for child in step.children:
            yield from _tables(child, type_here)


def _rows(table: Step) -> list[Step]:
    return [row for row in table.walk() if row.kind == "trials"]


def _names_deciding_type(
    paradigm: ParadigmFile, rows: list[Step], inherited: Value | None
) -> set[str] | None:
    """Return the names that decide a row's trial type.

    This is None if the type depends on more than the row's cells and what is fixed for the session.
    """
    deciding: set[str] = set()
    for value in {row.settings.get("type", inherited) for row in rows}:
        if isinstance(value, Expression) and not value.compiled.random_or_past_calls:
            deciding |= value.compiled.names
        elif value and not all(isinstance(part, Constant | Cycle) for part in value.walk()):
            return None
    in_rows = {name for row in rows for name in _cells(row)}
    changing = {name for step in paradigm.root.walk() for name in step.each}
    for_session = {"day", *paradigm.factors, *paradigm.root.let} - changing
    return deciding | {"type"} if deciding <= in_rows | for_session else None


def _cells(row: Step) -> dict[str, Value]:
    """Return the values in a table's row, by the names of their settings or named values."""
    return row.settings | row.let


def _identity(value: Value | None) -> Hashable:
    """Return something that is equal for two cells that are written alike."""
    return None if value is None else value.identity()


def _representatives(rows: list[Step]) -> set[Step]:
    """Return rows that show each column's different cells or, if it has many, its extremes."""
    cells = {row: _cells(row) for row in rows}
    names = list(dict.fromkeys(name for row_cells in cells.values() for name in row_cells))
    written = {
        row: [_identity(row_cells.get(name)) for name in names] for row, row_cells in cells.items()
    }
    different_rows = {tuple(identities): row for row, identities in written.items()}
    if len(different_rows) <= MAX_DIFFERENT:
        return set(different_rows.values())
    chosen = set(rows[:: max(len(rows) // EVENLY_SPACED_ROWS, 1)])
    for index, name in enumerate(names):
        # One row for each different cell in this column.
        examples = list({written[row][index]: row for row in rows}.values())
        numbers = {}
        for row in examples:
            cell = cells[row].get(name)
            if isinstance(cell, Constant) and isinstance(cell.value, int | float):
                numbers[row] = cell.value
        if len(numbers) > MAX_DIFFERENT:
            chosen |= {min(numbers, key=numbers.__getitem__), max(numbers, key=numbers.__getitem__)}
            examples = [row for row in examples if row not in numbers]
        chosen.update(examples[:: len(examples) // MAX_DIFFERENT + 1])
    return chosen
