"""Show a paradigm's text as a table of blocks and breaks, and turn edits of the table into text.

The launcher's paradigm editor offers this table to people who would rather not write YAML. The text
stays the only copy: `read_table` makes the table from it, and each `with_...` function returns the
text with one change. Values are handled as they are written, so a number is a string.

The table has its own, simpler words. A break is a pause of the schedule. A group is a level of the
factor called `group`. A step's `when`, the condition under which it runs, is shown as whom the step
is for: `= group == "abrupt"` appears as 'abrupt'.
"""

import re
from typing import Any, NamedTuple

from rig import units
from rig.errors import InputError
from rig.files.editing import KeyPath, one_line, plain, value_at, with_item, with_value

GROUP = "group"  # the factor that holds the table's groups
EVERYONE = "everyone"
MAX_DAYS = 30  # how many days are offered in the choice of whom a step is for
SETTINGS = ("target", "rotation", "clamp", "feedback")  # `defaults` can give these to every block
BLOCK_KEYS = ("block", "trials", *SETTINGS, "when")
NEW_BLOCK = {"block": "new", "trials": "20"}
NEW_BREAK = {"pause": "30 s", "text": "Take a short rest."}
# The paradigm with which the editor's table starts.
SIMPLE_TABLE = """\
# Angles are degrees, counter-clockwise: 0 is right and 90 straight ahead.

defaults:
  distance: 8 cm
  target: {shuffle: [45, 90, 135]}
  feedback: online
  movement_time: [50 ms, 400 ms]

schedule:
  - {pause: key, introduction: true, text: Slice through the target in one quick stroke.}
  - {block: baseline, trials: 24}
  - {block: adaptation, trials: 60, rotation: 30}
  - {block: washout, trials: 24}
  - {pause: experimenter, text: Thank you. Please wait for the experimenter.}
"""
# A `when` such as `= group == "abrupt"`. It captures the factor, and a text or else a number.
_LEVEL_TEST = re.compile(r'= *(\w+) *== *(?:"([^"]*)"|(-?[\d.]+))')
# Matches 45,90,135 but not 22,5,67,5, which may be two numbers with decimal commas.
_LIST_WITHOUT_SPACES = re.compile(r"-?[\d.]+(,-?(0|\d[\d.]+)){2,}")


class Line(NamedTuple):
    """A line of the table: the defaults, or one step of the schedule.

    `cells` holds what a person reads and types, for each key that the line can have.
    """

    path: KeyPath  # where it is in the YAML, such as ("schedule", 2)
    cells: dict[str, str]
    holds: str = ""  # for a step that is made of others, a summary such as '3 × 2 steps'

    @property
    def is_break(self) -> bool:
        """Whether it is a pause."""
        return "pause" in self.cells


def read_table(text: str) -> list[Line]:
    """The line of the defaults, and then one for each step. Raises InputError for invalid YAML."""
    data = plain(text)  # the YAML as dicts, lists and strings
    defaults = {key: _cell_text(key, value_at(data, ("defaults", key))) for key in SETTINGS}
    lines = [Line(("defaults",), defaults)]
    steps = value_at(data, ("schedule",))
    for number, step in enumerate(steps if isinstance(steps, list) else []):
        step = step if isinstance(step, dict) else {}
        holds = _what_step_holds(step)
        keys: tuple[str, ...] = BLOCK_KEYS
        if "pause" in step:
            keys = ("pause", "pages" if "pages" in step else "text", "when")
        # A step that is made of others has no number of trials of its own.
        cells = {
            key: _cell_text(key, step.get(key)) for key in keys if key != "trials" or not holds
        }
        lines.append(Line(("schedule", number), cells, holds))
    return lines


def with_cell(text: str, line: Line, key: str, typed: str) -> str:
    """Write what was typed in a cell. An empty cell takes its key out of the step."""
    if typed == line.cells[key]:
        return text
    if key == "pause" and not typed.strip():
        raise InputError("A break needs a length.", "Type a time, such as '30 s', or 'key'.")
    return with_value(text, (*line.path, key), _file_value(key, typed.strip()))


def with_step_twice(text: str, step: int) -> str:
    """Put a copy of a step below it."""
    return with_item(text, ("schedule",), step + 1, value_at(plain(text), ("schedule", step)))


def groups_of(text: str) -> list[str]:
    """The names of the table's groups."""
    levels = value_at(plain(text), ("factors", GROUP))
    return [str(level) for level in levels] if isinstance(levels, list) else []


def audiences(text: str) -> list[str]:
    """What can be chosen as the people whom a step is for: everyone, a level or a day."""
    factors = value_at(plain(text), ("factors",))
    days = value_at(plain(text), ("days",))
    choices = [EVERYONE]
    for name, levels in factors.items() if isinstance(factors, dict) else ():
        if isinstance(levels, list):
            choices += [str(level) if name == GROUP else f"{name} is {level}" for level in levels]
    if isinstance(days, str) and days.isdecimal():
        choices += [f"day is {day}" for day in range(1, min(int(days), MAX_DAYS) + 1)]
    return choices


def with_groups(text: str, typed: str) -> str:
    """Name the groups, with commas between them. A group that is renamed keeps its blocks."""
    old = groups_of(text)
    new = [name.strip() for name in re.split("[,;]", typed) if name.strip()]
    for name in new:
        if not re.fullmatch(r"\w[\w-]*", name) or name.casefold() == EVERYONE:
            hint = "Use one word for each group, with commas between them: abrupt, gradual."
            raise InputError(f"'{name}' cannot name a group.", hint)
    removed = [name for name in old if name not in new]
    added = [name for name in new if name not in old]
    renamed = dict(zip(removed, added, strict=True)) if len(removed) == len(added) else {}
    for line in read_table(text):
        if line.cells.get("when") in renamed:
            text = with_cell(text, line, "when", renamed[line.cells["when"]])
    return with_value(text, ("factors", GROUP), new or None)


def _what_step_holds(step: dict[str, Any]) -> str:
    """Say what a step is made of, as in '3 × 2 steps', or return '' for a simple step."""
    times = f"{_cell_text('repeat', step['repeat'])} × " if "repeat" in step else ""
    if "schedule" in step:
        return times + units.number_of(len(step["schedule"]), "step")
    for key in ("table", "use"):  # these name a file of trials, or one of the `parts`
        if key in step:
            return times + _cell_text(key, step[key])
    return ""


def _cell_text(key: str, value: Any) -> str:
    """Turn what the file has under a key into the text of a cell."""
    if value is None:
        return EVERYONE if key == "when" else ""
    if isinstance(value, str):
        if key == "when" and (test := _LEVEL_TEST.fullmatch(value)):
            factor, word, number = test.groups()
            level = word or number
            return level if factor == GROUP else f"{factor} is {level}"
        return value.strip()
    # {shuffle: [45, 90]} is shown as '45, 90', and {ramp: [0, 30]} as '0 to 30'.
    shuffled, ramp = value_at(value, ("shuffle",)), value_at(value, ("ramp",))
    if len(value) == 1 and _are_numbers(shuffled) and len(shuffled) > 1:
        return ", ".join(shuffled)
    if len(value) == 1 and _are_numbers(ramp) and len(ramp) == 2:
        return " to ".join(ramp)
    return one_line(value)


def _file_value(key: str, typed: str) -> Any:
    """Turn what was typed in a cell into the value for the file. None takes the key out."""
    if not typed or (key == "when" and typed == EVERYONE):
        return None
    if key == "text" or typed.startswith("="):
        return typed
    if typed.startswith(("{", "[")):
        return plain(typed)
    if key == "when":
        name, _, level = typed.rpartition(" is ")  # 'day is 2', or only a group's name
        literal = level if _are_numbers([level]) else f'"{level}"'
        return f"= {name or GROUP} == {literal}"
    return _read_angles(typed) if key in ("target", "rotation", "clamp") else typed


def _read_angles(typed: str) -> Any:
    """One angle, several to shuffle ('45, 90'), or a ramp ('0 to 30')."""
    typed = typed.replace("°", "").replace("−", "-").strip()
    if len(ends := typed.split(" to ")) == 2:
        return {"ramp": [end.strip() for end in ends]}
    if re.search(r"\d,\d", typed) and not _LIST_WITHOUT_SPACES.fullmatch(typed):
        # It may hold a decimal comma. Left as typed, it is a mistake until it is put right.
        return typed
    angles = re.split(r"[,; ]+", typed.strip(",; "))
    return {"shuffle": angles} if len(angles) > 1 and _are_numbers(angles) else typed


def _are_numbers(values: Any) -> bool:
    """Whether this is a list of strings that are all plain numbers."""
    return isinstance(values, list) and all(
        isinstance(value, str) and re.fullmatch(r"[-+]?\d+(\.\d+)?", value) for value in values
    )
