"""The sheets of an Excel workbook, as rows of text, for `rig.files.tables`.

A workbook is a zip archive with an XML file for each sheet. The library openpyxl reads the cells.
What it leaves out, merged cells and formulas that have no result, is found in the XML itself.
"""

import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils import range_boundaries

from rig.errors import InputError, Place
from rig.files.text import unreadable

UNPACKED_RATIO = 2  # a workbook's XML may be this many times as large as a text file
# In a sheet's XML, a cell that has a formula and no value. The groups are its column and its row.
_FORMULA_WITHOUT_VALUE = r'<c r="([A-Z]+)(\d+)"[^<>]*><f[ >][^<]*</f>(?:<v ?/>|<v></v>)?</c>'


@contextmanager
def open_sheets(path: Path, max_bytes: int) -> Iterator[dict[str, Iterator[tuple[int, list[str]]]]]:
    """Open a workbook for a `with` block, and give its visible sheets by their titles.

    Each sheet yields its rows that hold something, as the row's number and its cells.
    """
    try:
        with ExitStack() as stack, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of styles and extensions that openpyxl lacks
            with ZipFile(path) as archive:
                if (
                    sum(entry.file_size for entry in archive.infolist())
                    > UNPACKED_RATIO * max_bytes
                ):
                    problem = (
                        f"The workbook unpacks to over {UNPACKED_RATIO * max_bytes / 1e6:g} MB."
                    )
                    raise InputError(problem, "Save the table as 'CSV UTF-8'.", Place(path))
            file = stack.enter_context(path.open("rb"))
            # `data_only` gives a formula's stored result, in place of the formula.
            book = stack.enter_context(closing(load_workbook(file, read_only=True, data_only=True)))
            shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            yield {sheet.title: iter(_Sheet(path, sheet)) for sheet in shown}
    except InputError:
        raise
    except OSError as error:
        raise unreadable(path, error) from None
    except Exception:  # openpyxl lets out whatever its parsers raise
        hint = "Save it again as .xlsx, without a password, or as 'CSV UTF-8'."
        raise InputError("This is not a workbook that can be read.", hint, Place(path)) from None


class _Sheet:
    """One sheet. Iterating over it gives each filled row's number and cells."""

    def __init__(self, path: Path, sheet: Any) -> None:
        self.path, self.sheet = path, sheet
        sheet.reset_dimensions()  # some programs store a wrong number of rows and columns

    @cached_property
    def _xml(self) -> str:
        """The sheet's XML, which alone tells of merged cells and formulas.

        openpyxl leaves both out when it reads row by row, and has no public way to the XML.
        """
        with self.sheet._get_source() as source:
            return str(source.read().decode("utf-8", "replace"))

    def _merged_ranges(self) -> dict[int, list[tuple[int, int]]]:
        """The ranges of merged cells, by their top row.

        Each is given as its first column, counted from 0, and its bottom row.
        """
        merged: dict[int, list[tuple[int, int]]] = {}
        for reference in re.findall(r'mergeCell ref="([A-Z0-9:]+)"', self._xml):
            column, top, _, bottom = range_boundaries(reference)
            merged.setdefault(top, []).append((column - 1, bottom))
        return merged

    def _first_formula_without_value(self) -> tuple[str, int | None]:
        """The column and row of the first formula with no stored result, or else ('', None)."""
        for cell in re.finditer(_FORMULA_WITHOUT_VALUE, self._xml):
            if 't="str"' not in cell[0]:  # with this, the value is an empty text
                return cell[1], int(cell[2])
        return "", None

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        merged = self._merged_ranges()
        formula_column, formula_line = self._first_formula_without_value()
        # The cells of a range that is merged downwards all hold its first one's text.
        carried: dict[int, tuple[int, str]] = {}  # by column: the range's last row, and that text
        for line, values in enumerate(self.sheet.iter_rows(values_only=True), 1):
            if line == formula_line:
                problem = f"The formula in {formula_column}{line} has never been worked out."
                hint = "Open and save it in Excel, or begin an expression with an apostrophe."
                raise InputError(problem, hint, Place(self.path, line))
            cells = [_text(value) for value in values]
            for column, (bottom, text) in carried.items():
                if line <= bottom:
                    cells += [""] * (column + 1 - len(cells))
                    cells[column] = text
            for column, bottom in merged.get(line, ()):
                carried[column] = bottom, "".join(cells[column : column + 1])
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield line, cells


def _text(value: Any) -> str:
    """Write a cell's value as a person would have typed it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.15g}"  # the digits that Excel itself keeps
    return "" if value is None else str(value).strip()
