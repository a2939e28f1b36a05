"""Read a table that a person saved: a trial table, recorded movements, an allocation.

`read_table` takes a text file with any common separator, or an Excel workbook, and returns a
`Table` of text cells. It puts up with what spreadsheets and statistics programs add, such as
titles, row numbers and decimal commas. It refuses what could be misread, such as a row of totals.

A table's *head* is its first rows. From those, `rig.files.layout` finds the separator and the
header. It does so with `KnownNames`, the column names that the caller expects. Its `of` turns a
header's cell into a column's name, and its `most` counts the expected names in the best row.
"""

import csv
import gc
import io
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise
from pathlib import Path

from rig.errors import InputError, Place, suggest
from rig.files.layout import MAX_COLUMNS, KnownNames, NumberedRow, choose_separator, find_header
from rig.files.layout import column_name as column_name
from rig.files.text import read_text

MAX_BYTES = 200_000_000
MAX_ROWS = 5_000_000
SHEET_ROWS = 2**20  # Excel may save all of a sheet's empty rows
HEADER_WITHIN = 30  # the header must be among this many rows, not counting empty ones
HEAD_CHARACTERS = 100_000  # this much of the text is read to choose the separator
SEPARATORS = ",;\t| "
TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")
Rows = Iterator[NumberedRow]  # each is its line in the file, and its cells

_END = "\uffff"  # marks the end of the text; Unicode has no such character, so no text holds it
_UNIT = r"(?:[eE][-+]?\d+)?(?: ?[^\W\d_]+| ?°)?"  # what may follow a number: an exponent, a unit
# For a comma and for a point, the pattern of a number that has it as its decimal mark.
_DECIMAL = {mark: re.compile(rf"[-+−]?\d+{re.escape(mark)}\d+{_UNIT}") for mark in ",."}
# A number such as 1,250 or 1.250, whose mark may separate either decimals or thousands.
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}(?: ?[^\W\d_]+| ?°)?")


@dataclass(frozen=True)
class Table:
    """A table's cells as stripped text, in which numbers have a decimal point.

    In a table with no header, the columns are called '1', '2' and so on.
    """

    path: Path
    header_line: int
    columns: list[str]
    lines: list[int]  # of each row in the file
    rows: list[list[str]]
    positions: list[int]  # of each column in the file, from 1
    empty_lines: list[int]  # of the rows below the header that have cells, all of them empty

    def find(self, column: str) -> str | None:
        """Return the name of a column that a person gives by its header or by its number."""
        if column.isdecimal() and column not in self.columns:
            return dict(zip(self.positions, self.columns, strict=True)).get(int(column))
        without_underscores = {name.replace("_", ""): name for name in self.columns}
        name = column_name(column)
        return name if name in self.columns else without_underscores.get(name.replace("_", ""))


def read_table(
    path: Path,
    expected: Collection[str],
    max_bytes: int = MAX_BYTES,
    max_rows: int = MAX_ROWS,
    *,
    sheet: str | None = None,
) -> Table:
    """Read a text table, or one sheet of an Excel workbook.

    `expected` holds the column names that the caller knows, which help to find the header. A
    table may lack a header only if `expected` holds a column's number, such as '3'. `sheet` is
    a sheet's name or number; without it, the one sheet that holds such a table is taken.
    """
    names = KnownNames(expected)
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return _read_workbook(path, names, max_bytes, max_rows, sheet)
    if path.suffix.lower() in (".xls", ".xlsb", ".ods", ".numbers"):
        problem = f"A {path.suffix} file cannot be read."
        raise InputError(problem, "Save it as .xlsx or as 'CSV UTF-8'.", Place(path))
    if sheet is not None:
        raise InputError("Only an Excel workbook has sheets.", "Leave out the sheet.", Place(path))
    text = read_text(path, max_bytes)
    if text.count("\n") > max_rows + SHEET_ROWS:
        raise _too_long(path, max_rows)
    # The head of the table, as each possible separator would split it.
    splits: dict[str, list[NumberedRow]] = {candidate: [] for candidate in SEPARATORS}
    for candidate, head in splits.items():
        with suppress(InputError):
            head.extend(islice(_split(path, text[:HEAD_CHARACTERS], candidate, {}), HEADER_WITHIN))
    separator = choose_separator(splits, names)
    empty: dict[int, int] = {}  # for the line of each empty row, its number of cells
    with _without_garbage_collection():
        table = _build_table(path, _split(path, text, separator, empty), names, max_rows, separator)
    # A spreadsheet writes its separators in an empty row too, unless there is only one column.
    least_cells = 2 if len(table.columns) > 1 else 0
    table.empty_lines.extend(
        line for line, cells in empty.items() if line > table.header_line and cells >= least_cells
    )
    return table


def _read_workbook(
    path: Path, names: KnownNames, max_bytes: int, max_rows: int, sheet: str | None
) -> Table:
    """Read a table from a workbook's sheet. The arguments are those of `read_table`."""
    from rig.files.workbook import open_sheets  # openpyxl is slow to import

    with open_sheets(path, max_bytes) as sheets:
        if sheet is None:
            rows = _best_sheet(path, sheets, names)
        else:
            rows = _named_sheet(path, sheets, sheet)
        table = _build_table(path, rows, names, max_rows, "")
    for above, below in pairwise([table.header_line, *table.lines]):
        table.empty_lines.extend(range(above + 1, below))
    return table


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Pause Python's search for unused memory, which over a million rows outlasts the reading."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _split(path: Path, text: str, separator: str, empty: dict[int, int]) -> Rows:
    """Split the text into rows of cells, and yield those that hold something.

    The line of each empty row is added to `empty`, with its number of cells.
    """
    # A last line is added. A quotation mark that is never closed swallows it, and so shows itself.
    lines = chain(io.StringIO(text), ["\n", _END])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    strip = str.strip  # looked up once, for speed
    with suppress(csv.Error):
        for row in reader:
            if row and row[-1].endswith(_END):
                if row == [_END]:
                    empty.pop(line - 1, None)  # the line break that was added above
                    return
                break
            cells = list(map(strip, row))
            if any(cells):
                yield line, cells
            else:
                empty[line] = len(cells)
            line = reader.line_num + 1
    hint = "Look for a quotation mark that is not closed."
    raise InputError("A cell here has no end.", hint, Place(path, line))


def _best_sheet(path: Path, sheets: dict[str, Rows], names: KnownNames) -> Rows:
    """Return the rows of the sheet whose header has the most expected names. Refuse a tie."""
    heads = {title: list(islice(rows, HEADER_WITHIN)) for title, rows in sheets.items()}
    counts = {title: names.most(head) for title, head in heads.items() if head}
    best = [title for title, count in counts.items() if count == max(counts.values())]
    if len(best) > 1 and counts[best[0]]:
        problem = f"The sheets '{best[0]}' and '{best[1]}' both hold such a table."
        raise InputError(problem, "Name the sheet that you mean, or hide the others.", Place(path))
    return chain(heads[best[0]], sheets[best[0]]) if best else iter(())


def _named_sheet(path: Path, sheets: dict[str, Rows], wanted: str) -> Rows:
    """Return the rows of the sheet that has this name or number."""
    titles = {str(number): title for number, title in enumerate(sheets, 1)}
    titles |= {title.strip().casefold(): title for title in sheets}
    title = titles.get(wanted.strip().casefold())
    if title is None:
        raise InputError(f"There is no sheet '{wanted}'.", suggest(wanted, sheets), Place(path))
    return sheets[title]


def _header(
    path: Path, head: list[NumberedRow], names: KnownNames, separator: str
) -> tuple[NumberedRow, int]:
    """Return the header's line and cells, and the index in `head` of the first row of data."""
    if not head:
        raise InputError("The table is empty.", "Give it a header and rows.", Place(path))
    top, is_header = find_header(head, names)
    line, header = top
    first = head.index(top)
    if is_header:
        first += 1
        # R's write.table leaves the row numbers' column out of the header.
        row_labels = [
            cells[0] if len(cells) == len(header) + 1 else None for _, cells in head[first:]
        ]
        if separator in (" ", "\t") and row_labels[:2] == ["1", "2"]:
            header = ["", *header]
    elif names.has_numbers:
        width = max(len(cells) for _, cells in head[first:])
        header = _numbers_as_header(head, min(width, MAX_COLUMNS + 1), names)
    else:
        hint = "Add a row of column names, or say by their numbers what the columns are."
        raise InputError("The table has no header.", hint, Place(path, line))
    if len(header) > MAX_COLUMNS:
        problem = f"The table has over {MAX_COLUMNS:,} columns."
        raise InputError(problem, "Give it a row for each entry.", Place(path, line))
    return (line, header), first


def _numbers_as_header(head: list[NumberedRow], width: int, names: KnownNames) -> list[str]:
    """Name each column by its number. One that is empty and not expected gets no name."""
    header = []
    for index in range(width):
        name = str(index + 1)
        is_filled = any(index < len(cells) and cells[index] for _, cells in head)
        header.append(name if is_filled or name in names.expected else "")
    return header


def _build_table(path: Path, rows: Rows, names: KnownNames, max_rows: int, separator: str) -> Table:
    """Make a table from the rows that hold something. A workbook has the `separator` ''."""
    head = list(islice(rows, HEADER_WITHIN))
    (header_line, header), first = _header(path, head, names, separator)
    # A header that was made up of numbers has the same line as the first row of data.
    has_header = first == len(head) or head[first][0] != header_line
    width = len(header)
    # Tables that were joined repeat their header. A lone cell may just happen to match it.
    repeated_header = header if has_header and width > 1 else None
    lines: list[int] = []
    body: list[list[str]] = []
    for line, cells in chain(head[first:], rows):
        if len(cells) != width:
            if any(cells[width:]) and not _is_comment(cells):
                hint = "Write decimals with a point, and put text with a comma in quotes."
                problem = f"This row has {len(cells)} cells, and the header has {width}."
                hint = hint if separator == "," else "Name every column in the header."
                raise InputError(problem, hint, Place(path, line))
            cells = cells[:width] + [""] * (width - len(cells))
        if cells == repeated_header or _is_comment(cells):
            continue
        if len(body) == max_rows:
            raise _too_long(path, max_rows)
        lines.append(line)
        body.append(cells)
    columns = [names.of(cell) for cell in header]
    positions = list(range(1, width + 1))
    table = _without_unnamed_columns(Table(path, header_line, columns, lines, body, positions, []))
    _refuse_footer(table)
    _refuse_totals(table)
    _use_decimal_points(table, names.expected, separator)
    return table


def _too_long(path: Path, max_rows: int) -> InputError:
    return InputError(f"The table has over {max_rows:,} rows.", "Split it.", Place(path))


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith(("# ", "```"))


def _without_unnamed_columns(table: Table) -> Table:
    """Leave out empty columns, and the row numbers that R and pandas put first."""
    for index, name in enumerate(table.columns):
        if name and name in table.columns[:index]:
            place = Place(table.path, table.header_line)
            raise InputError(f"Two columns are called '{name}'.", "Keep one of them.", place)
        if name:
            continue
        filled = [number for number, row in enumerate(table.rows) if row[index]]
        is_row_numbers = index == 0 and all(row[0].isdigit() for row in table.rows)
        if filled and not is_row_numbers:
            problem = f"Column {index + 1} holds '{table.rows[filled[0]][index]}' but has no name."
            place = Place(table.path, table.lines[filled[0]])
            raise InputError(problem, "Name it in the header, or empty it.", place)
    if all(table.columns):
        return table
    kept = [index for index, name in enumerate(table.columns) if name]
    columns, *rows = ([row[index] for index in kept] for row in (table.columns, *table.rows))
    return replace(table, columns=columns, rows=rows, positions=[index + 1 for index in kept])


def _refuse_footer(table: Table) -> None:
    """Refuse a lone text below a gap: it may be a note, or a row that is otherwise blank."""
    if len(table.rows) < 2 or len(table.columns) < 2:
        return
    first, *rest = table.rows[-1]
    line = table.lines[-1]
    if line > table.lines[-2] + 1 and not any(rest) and first != table.rows[-2][0]:
        problem = f"'{first}' stands alone below the table, like a note."
        hint = "Remove it, or remove the empty row above it."
        raise InputError(problem, hint, Place(table.path, line))


def _refuse_totals(table: Table) -> None:
    """Refuse a last row that sums up the others, and would pass for one of them."""
    if len(table.rows) < 3:
        return
    label = next((cell for cell in table.rows[-1] if cell), "")
    if label.casefold().rstrip(":") in TOTALS and label not in table.rows[-2]:
        problem = f"This row is called '{label}', like a summary of the rows above it."
        hint = "Remove it, or give it another name."
        raise InputError(problem, hint, Place(table.path, table.lines[-1]))


def _use_decimal_points(table: Table, expected: set[str], separator: str) -> None:
    """Turn decimal commas into points.

    In 1,250 or 1.250, the mark is taken for a decimal one if the file's other numbers use it so.
    Otherwise such a cell is refused, if it is in one of the `expected` columns.
    """
    if separator != ";" and not any("," in "".join(row) for row in table.rows):
        return
    # Spreadsheets separate cells by semicolons in countries that write decimal commas.
    commas = _marks_decimals(table, ",") or (separator == ";" and not _marks_decimals(table, "."))
    decimal_mark = "," if commas else "."
    other = "." if decimal_mark == "," else ","
    for index, name in enumerate(table.columns):
        for line, row in zip(table.lines, table.rows, strict=True):
            cell = row[index]
            if other in cell and _THOUSANDS.fullmatch(cell):
                if name in expected or str(table.positions[index]) in expected:
                    problem = f"In '{cell}', the '{other}' may mark decimals or thousands."
                    hint = (
                        f"Write {cell.replace(other, '')} or {cell.replace(other, decimal_mark)}."
                    )
                    raise InputError(problem, hint, Place(table.path, line, name))
            elif "," in cell and _DECIMAL[","].fullmatch(cell):
                row[index] = cell.replace(",", ".")


def _marks_decimals(table: Table, mark: str) -> bool:
    """Whether some number shows for certain that this mark is the decimal one."""
    cells = (cell for row in table.rows for cell in row if mark in cell)
    return any(_DECIMAL[mark].fullmatch(cell) and not _THOUSANDS.fullmatch(cell) for cell in cells)
