"""Read a table of trials, a CSV or Excel file, into a step for each row.

`steps` calls `TableReader.read` for a step that has `table`. That first decides what each column
means: a setting (as the header `rotation` or `distance_cm` does), the block, a named value, or
nothing. It then refuses the slips that are common in spreadsheets, and last reads each cell as a
value. A blank cell gives nothing, so that its trial inherits the setting.
"""

import itertools
from collections.abc import Collection
from dataclasses import replace
from difflib import get_close_matches
from typing import Literal, NamedTuple

from rig import units
from rig.errors import InputError, Place, suggest
from rig.files.layout import column_name
from rig.files.nodes import Node, parse_yaml
from rig.files.tables import Table, read_table
from rig.paradigm import kinds
from rig.paradigm.model import Step
from rig.paradigm.settings import Setting
from rig.paradigm.value_reader import MAX_TRIALS, ValueReader
from rig.paradigm.values import Constant, DrawnNoise, Expression, Value

MAX_BYTES = 20_000_000
IGNORED_HEADERS = ("trial", "note", "notes", "comment", "comments", "remarks")  # columns not read
# What Excel leaves of a cell that it took for a formula of its own.
EXCEL_ERRORS = ("#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#N/A", "#NUM!", "#NULL!")
# For each unit that settings are held in, the units that may end a header, as in distance_cm.
HEADER_UNITS = {"m": ("m", "cm", "mm"), "s": ("s", "ms"), "deg": ("deg",)}
IDENTIFYING = ("target", "type", "task")  # the settings that say which trial a row is
LONGEST_CODE = 2  # letters; block names as short as 'A' and 'a' may be meant to differ
MISSPELT_FROM = 0.88  # a new name that is this like a setting's, from 0 to 1, is taken for a slip


class ColumnMeaning(NamedTuple):
    """What a table's column holds. `unit` is that of its plain numbers, from its header."""

    role: Literal["setting", "named value", "block", "ignored"]
    name: str = ""
    unit: str = ""


IGNORED = ColumnMeaning("ignored")


class TableReader:
    """Reads the table of one step.

    Under the step's `columns`, a name among `unmarked_settings` means that setting. Any other
    setting has to be marked there as {setting: NAME}, because a name by itself makes a named value.
    So a paradigm keeps its meaning when reachrig gains a setting of that name. The unmarked ones
    are the settings that the first release had, and those of the lab's own tasks.
    """

    def __init__(
        self, reader: ValueReader, settings: dict[str, Setting], unmarked_settings: Collection[str]
    ) -> None:
        self.reader, self.settings = reader, settings
        self.headers = _headers(settings)
        self.unmarked_headers = _headers(
            {name: setting for name, setting in settings.items() if name in unmarked_settings}
        )
        self._read_before: dict[tuple[ColumnMeaning, str], Value] = {}  # most cells repeat

    def read(self, fields: dict[str, Node]) -> list[Step]:
        """Return the steps that the rows make. `fields` are the table step's keys."""
        source = fields["table"]
        path = self.reader.sources.locate(source.text(), source.place)
        column_nodes = fields["columns"].fields() if "columns" in fields else {}
        sheet = fields["sheet"].text() if "sheet" in fields else None
        expected = {*self.headers, *IGNORED_HEADERS, *map(column_name, column_nodes)}
        table = read_table(path, expected, MAX_BYTES, MAX_TRIALS, sheet=sheet)
        if not table.rows:
            header = Place(path, table.header_line)
            raise InputError("The table has no rows.", "Add one for each trial.", header)
        meanings = self._meanings(table, column_nodes)
        _refuse_unclear_empty_rows(table, meanings, fields.keys())
        for index, meaning in enumerate(meanings):
            if meaning.role == "setting" and not meaning.unit:
                self._refuse_switch_as_angle(table, index, meanings)
        _refuse_zero_as_no_clamp(table, meanings)
        _refuse_block_in_two_spellings(table, meanings)
        rows = []
        for number, (line, cells) in enumerate(zip(table.lines, table.rows, strict=True)):
            key = f"{source.place.path}/{number}"
            row = Step("trials", Place(path, line), self.reader.prefix + key)
            for column, meaning, text in zip(table.columns, meanings, cells, strict=True):
                if text and meaning is not IGNORED:
                    place = Place(path, line, column, f"{key}/{meaning.name}")
                    _put_in_row(row, meaning, self._value(text, meaning, place, source.place.path))
            rows.append(row)
        return _in_blocks(rows)

    def _meanings(self, table: Table, column_nodes: dict[str, Node]) -> list[ColumnMeaning]:
        """Decide what each column holds, from its header or from the step's `columns`."""
        explained: dict[str, ColumnMeaning] = {}
        for name, node in column_nodes.items():
            column = table.find(name)
            if column is None:
                problem = f"{table.path.name} has no column '{name}'."
                raise node.error(problem, suggest(name, table.columns))
            if column in explained:
                raise node.error(f"The column '{column}' is given twice.", "Keep one of them.")
            explained[column] = self._read_meaning(node)
        if "trial" in table.columns and "trial" not in explained:
            _refuse_unnumbered(table)
        known = dict.fromkeys(IGNORED_HEADERS, IGNORED) | self.headers | explained
        header = Place(table.path, table.header_line)
        meanings: list[ColumnMeaning] = []
        for column in table.columns:
            if column not in known:
                hint = f"{suggest(column, known)} Or say what it is under the step's 'columns'."
                raise InputError(f"The column '{column}' is not a setting.", hint, header)
            meaning = known[column]
            if meaning is not IGNORED and meaning.name in (other.name for other in meanings):
                raise InputError(f"Two columns set '{meaning.name}'.", "Keep one of them.", header)
            meanings.append(meaning)
        return meanings

    def _read_meaning(self, node: Node) -> ColumnMeaning:
        """Read one entry of `columns`."""
        if isinstance(node.value, dict):
            fields = node.fields(("setting",))
            name = fields["setting"].text() if fields else ""
            if name not in self.headers:
                raise node.error(f"'{name}' is not a setting.", suggest(name, self.headers))
            return self.headers[name]
        name = node.text()
        if name in ("trial", "ignore"):
            return IGNORED
        if name in self.unmarked_headers:
            return self.unmarked_headers[name]
        if not name.isidentifier():
            hint = "Give a setting, `ignore`, or a new name that the step's settings can use."
            raise node.error(f"'{name}' cannot be a name.", hint)
        # A misspelt setting would pass for a new name, and the column would do nothing.
        words = {*self.unmarked_headers, "ignore"}
        if near := get_close_matches(name.casefold(), words, n=1, cutoff=MISSPELT_FROM):
            hint = f"Did you mean '{near[0]}'? A new name must be less like it."
            raise node.error(f"'{name}' is not a setting.", hint)
        return ColumnMeaning("named value", name)

    def _value(self, text: str, meaning: ColumnMeaning, place: Place, table_key: str) -> Value:
        """Read one cell. A text that was read before is reused, unless it draws or looks back."""
        value = self._read_before.get((meaning, text))
        if isinstance(value, Expression):
            return replace(value, place=place)
        if value is not None:
            return value
        kind = kinds.TEXT if meaning.role == "block" else kinds.ANY
        if meaning.role == "setting":
            kind = self.settings[meaning.name].kind
        value = self.reader.read(_cell_as_node(text, meaning.unit, place), kind)
        # A cell of noise such as {angle: 5, seed: 1} names a fixed sequence of draws. With one key
        # for the whole column, each row takes the next draw, and does not begin again.
        if isinstance(value, DrawnNoise):
            value = replace(value, key=f"{self.reader.prefix}{table_key}/{meaning.name}")
        is_plain_expression = (
            isinstance(value, Expression) and not value.compiled.random_or_past_calls
        )
        if isinstance(value, Constant) or is_plain_expression:
            self._read_before[meaning, text] = value
        return value

    def _refuse_switch_as_angle(
        self, table: Table, index: int, meanings: list[ColumnMeaning]
    ) -> None:
        """Refuse a column that switches a clamp or mirror with 0 and 1, which here are degrees."""
        name = meanings[index].name
        if getattr(kinds.without_off(self.settings[name].kind), "dimension", None) != "angle":
            return
        cells = {_plain_number(row[index]) for row in table.rows}
        looks_like_switch = cells - {""} == {0, 1}
        if name == "clamp" and cells - {""} <= {0, 1} and not looks_like_switch:
            # A column of only 0s, or of 1s and blanks, is a switch too if it would hide a rotation.
            rotation_columns = [
                i for i, meaning in enumerate(meanings) if meaning.name == "rotation"
            ]
            hides = any(
                row[index] and _plain_number(row[i]) for row in table.rows for i in rotation_columns
            )
            looks_like_switch = hides and cells != {0, ""}
        if looks_like_switch:
            column = table.columns[index]
            problem = f"This column looks like a 0/1 switch, but '{name}' is an angle, even at 0."
            hint = (
                f"For a switch, give the step 'columns: {{{column}: is_on}}' and "
                f"'{name}: = ANGLE if is_on else off'. For degrees, call the column {name}_deg."
            )
            raise InputError(problem, hint, Place(table.path, table.header_line, column))


def _refuse_zero_as_no_clamp(table: Table, meanings: list[ColumnMeaning]) -> None:
    """Refuse a column of clamps whose 0 on a rotated row is surely meant as 'no clamp'."""
    clamp = ColumnMeaning("setting", "clamp")
    rotations = [index for index, meaning in enumerate(meanings) if meaning.name == "rotation"]
    if clamp not in meanings or not rotations:
        return
    index = meanings.index(clamp)
    clamps = [_plain_number(row[index]) for row in table.rows]
    if any(isinstance(cell, str) for cell in clamps):  # a blank, `off` or an expression
        return
    for line, row, angle in zip(table.lines, table.rows, clamps, strict=True):
        if angle == 0 and _plain_number(row[rotations[0]]):
            problem = "A clamp of 0 goes straight to the target, and hides this row's rotation."
            hint = "For no clamp, leave the cell blank. If you mean it, call the column clamp_deg."
            raise InputError(problem, hint, Place(table.path, line, table.columns[index]))


def _refuse_block_in_two_spellings(table: Table, meanings: list[ColumnMeaning]) -> None:
    """Refuse 'Baseline' among rows of 'baseline', which would be taken for another block."""
    columns = [index for index, meaning in enumerate(meanings) if meaning.role == "block"]
    first_spelling: dict[str, str] = {}
    for index in columns:
        for line, row in zip(table.lines, table.rows, strict=True):
            name = row[index]
            first = first_spelling.setdefault(name.casefold(), name)
            if first != name and len(name) > LONGEST_CODE and not name.startswith(("=", "'=")):
                problem = f"The blocks '{first}' and '{name}' differ only in their capitals."
                hint = "Write them alike, or give them different names."
                raise InputError(problem, hint, Place(table.path, line, table.columns[index]))


def _plain_number(cell: str) -> float | str:
    """Return the number in a cell, or the cell's text if it holds anything else."""
    parts = units.split(cell)
    if not parts:
        return cell
    number, unit = parts
    return cell if unit else number


def _headers(settings: dict[str, Setting]) -> dict[str, ColumnMeaning]:
    """Return the meaning of each header that needs no explaining."""
    headers = {"block": ColumnMeaning("block", "block")}
    for name, setting in settings.items():
        headers[name] = ColumnMeaning("setting", name)
        kind = kinds.without_off(setting.kind)
        if isinstance(kind, kinds.Number):
            for unit in HEADER_UNITS.get(kind.unit, ()):
                headers[f"{name}_{unit}"] = ColumnMeaning("setting", name, unit)
    return headers


def _put_in_row(row: Step, meaning: ColumnMeaning, value: Value) -> None:
    if meaning.role == "block":
        row.block = value
    elif meaning.role == "setting":
        row.settings[meaning.name] = value
    else:
        row.let[meaning.name] = value


def _refuse_unnumbered(table: Table) -> None:
    """Refuse a row such as 'Total' in the column 'trial', which would otherwise run as a trial."""
    index = table.columns.index("trial")
    for line, row in zip(table.lines, table.rows, strict=True):
        if row[index] and not units.split(row[index]):
            hint = "Remove this row, or write 'trial: ignore' under the step's 'columns'."
            problem = f"'{row[index]}' is not a trial's number."
            raise InputError(problem, hint, Place(table.path, line))


def _refuse_unclear_empty_rows(
    table: Table, meanings: list[ColumnMeaning], step_keys: Collection[str]
) -> None:
    """Refuse an empty row that may be a gap, or a trial that inherits every setting.

    It is surely a gap if a table of several columns has no other blank cell, or if all other rows
    say which trial they are, in a column such as `trial`, `target` or `type`.
    """
    if not table.empty_lines:
        return
    filled = [all(row[index] for row in table.rows) for index in range(len(meanings))]
    if len(filled) > 1 and all(filled):
        return
    for meaning, is_filled in zip(meanings, filled, strict=True):
        identifies = meaning.role != "setting" or meaning.name in IDENTIFYING
        if is_filled and identifies and meaning.name not in step_keys:
            return
    problem = "This row is empty: it may be a gap, or a trial that inherits every setting."
    hint = "Remove the gaps, and add a column 'trial' that numbers every trial."
    raise InputError(problem, hint, Place(table.path, table.empty_lines[0]))


def _cell_as_node(text: str, unit: str, place: Place) -> Node:
    """Turn a cell's text into a YAML node, and give a plain number its column's `unit`."""
    if text in EXCEL_ERRORS:
        hint = "In Excel, type an apostrophe before an expression's '='."
        raise InputError(f"This cell holds the spreadsheet's error {text}.", hint, place)
    if text.startswith("'="):  # the apostrophe kept Excel from computing it
        text = text[1:]
    if text[0] in "[{":
        try:
            return parse_yaml(text, place)
        except InputError as error:
            raise InputError(error.problem, error.remedy, place) from None
    if unit and text[-1].isdigit() and text[0] != "=":
        text = f"{text} {unit}"
    return Node(text, place)


def _in_blocks(rows: list[Step]) -> list[Step]:
    """Group the rows that follow each other with the same `block` into one step."""
    steps = []
    for block, members in itertools.groupby(rows, key=lambda row: row.block):
        group = list(members)
        if block is None:
            steps += group
            continue
        for row in group:
            row.block = None
        steps.append(Step("group", group[0].place, group[0].key, block=block, children=group))
    return steps
