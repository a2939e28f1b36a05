"""Write the editors' schema and the manual's reference pages from the code."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Iterable, Iterator
from math import inf
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from typer.main import get_command

import rig
from rig.analysis import align, kinematics
from rig.cli.main import app
from rig.engine.forces.spec import FORCE_COLUMNS, RETURNED_BY
from rig.engine.parts.cursor_looks import CLOUD_COLUMNS
from rig.engine.reach.layout import TARGETS_COLUMNS, VISIT_TIMES
from rig.engine.reach.optional import ENDED_ON, MOVED
from rig.engine.registry import TASKS
from rig.models.model import Parameter
from rig.models.registry import MODELS
from rig.paradigm import kinds
from rig.paradigm.columns import LEADING_COLUMNS, RESULT_COLUMNS, Column
from rig.paradigm.load import all_settings
from rig.paradigm.messages import MESSAGES
from rig.paradigm.schema import json_schema
from rig.paradigm.settings import SHAPES, Setting
from rig.store import dictionary

ROOT = Path(__file__).resolve().parents[1]
WHEN_COMPUTED = {
    "trial": "",
    "attempt": " Drawn again for each attempt.",
    "end": " Computed when the movement ends.",
    "tick": " Computed on every tick.",
}
SETTINGS_INTRO = """# Settings

Every setting of a trial. Each takes a constant, a generator or an expression: see
[the paradigm format](paradigms.md). Angles are degrees, counter-clockwise. A setting that varies
becomes a [column](columns.md) of the trials table.

`python scripts/reference.py` writes this page and the editors' schema from the code.
"""
COMMANDS_INTRO = """# Commands

Every command of `reachrig`, with what it takes. `reachrig COMMAND --help` shows the same.
A command exits with 0 when it is done, with 1 when the session or job did not finish, and with 2
on bad input.
"""
PYTHON_INTRO = """# Python reference

Everything that a script can call after `import rig`. [From Python](python.md) has examples.
"""
COLUMNS_INTRO = """# Data dictionary

These are the columns of the tables that you [load](data.md) or [export](export.md). The table
`trials` has a row for each attempt. Most analyses want the rows whose `counted` is 1.

Angles are degrees, counter-clockwise positive as seen from above. Positions are metres from the
start, with x to the right and y away from the body. Times are seconds from the session's start.
A column's name ends in its unit, and a cell that does not apply is empty.

Your factors and named values are columns of `trials` too. So are the [settings](settings.md) that
vary, and a few that are always there, such as `target_deg`, `distance_m`, `rotation_deg` and
`clamp_deg`. The table `dictionary` explains every column of your own data.
"""
PARAMETERS_INTRO = """# Model parameters

These are the parameters of each [model](models.md). Set them after its name, as in
`two-rate:rate_fast=0.3,noise=2`. A fit holds any parameter that you set.
"""
FURTHER_NAMES = ("rig.fit.cohort.simulate_cohort", "rig.fit.power.power")


def written(kind: kinds.Kind, value: Any) -> str:
    """A default, as a paradigm would give it."""
    if isinstance(value, tuple) and value:
        return f"[{', '.join(written(kind.part(0), item) for item in value)}]"
    if value in (None, "", (), {}) or (value == 0 and isinstance(kind, kinds.Off)):
        return "off" if value != {} else "{}"
    if kind.unit == "m":
        return f"{value * 1000:g} mm" if 0 <= value < 0.01 else f"{value * 100:g} cm"
    if kind.unit == "s":
        return f"{value * 1000:g} ms" if 0 < value < 1 else f"{value:g} s"
    return f"{value:g}" if isinstance(value, float) else kinds.level_text(value)


def table(header: str, rows: Iterable[Iterable[str]]) -> str:
    """A Markdown table."""
    lines = [header, " | ".join("---" for _ in header.split("|")), *map(" | ".join, rows)]
    return "".join(f"| {line} |\n" for line in lines)


def settings_table(settings: Iterable[Setting]) -> str:
    """A table with a row for each setting."""

    def row(setting: Setting) -> tuple[str, ...]:
        kind = setting.kind
        special = {"type": "a trial type", "messages": "see [Messages](#messages)"}
        takes = special.get(setting.name, kind.description)
        if "{shape," in takes:
            takes = "list of [shapes](#shapes)"
        takes += "; or off" if isinstance(kind, kinds.Off) else ""
        doc = setting.doc + WHEN_COMPUTED[setting.computed]
        return f"`{setting.name}`", takes, f"`{written(kind, setting.default)}`", doc

    return table("Setting | Takes | Default | Meaning", map(row, settings))


def settings_page() -> str:
    """The page of all settings."""
    own = {setting.name for task in TASKS.values() for setting in task.settings}
    common = [setting for name, setting in all_settings(TASKS, []).items() if name not in own]
    parts = [SETTINGS_INTRO, "## Every task\n", settings_table(common)]
    for name, task in TASKS.items():
        parts += [f"## `task: {name}`\n", settings_table(task.settings)]
    of_tasks = {fault.name: fault.message for task in TASKS.values() for fault in task.own_faults}
    messages = MESSAGES | of_tasks
    words = ((f"`{name}`", " ".join(text.split()) or "(none)") for name, text in messages.items())
    parts += ["## Messages\n", "`messages: {too_slow: Zu langsam}` replaces one of these.\n"]
    parts += [table("Name | Built-in words", words)]
    shapes = ", ".join(f"`{shape}`" for shape in SHAPES)
    parts += ["## Shapes\n", f"The shapes are {shapes}. [Scenery](scenery.md) says how"]
    parts += ["to place them.\n"]
    return "\n".join(parts)


def columns_page() -> str:
    """The data dictionary: a table for each group of columns."""
    of_session = (dictionary.PARADIGM, dictionary.SIMULATED, dictionary.RIG)
    of_targets = (*TARGETS_COLUMNS, VISIT_TIMES, *ENDED_ON, MOVED)
    groups: dict[str, Iterable[Column]] = {
        "Every trial": (*LEADING_COLUMNS, *of_session, *RESULT_COLUMNS),
        **{f"Trials with `task: {name}`": task.columns for name, task in TASKS.items()},
        "Other starts, targets and cursors": (*of_targets, *CLOUD_COLUMNS),
        "Forces": (*FORCE_COLUMNS, RETURNED_BY),
        "Kinematics": kinematics.columns(),
        "Aligned columns": align.COLUMNS,
        **{f"The table `{name}`": columns for name, columns in dictionary.STANDARD_COLUMNS.items()},
    }
    parts = [COLUMNS_INTRO]
    for title, columns in groups.items():
        rows = ((f"`{column.name}`", column.doc) for column in columns)
        parts += [f"## {title}\n", table("Column | Meaning", rows)]
    return "\n".join(parts)


def parameters_page() -> str:
    """A table of parameters for each model."""

    def row(parameter: Parameter) -> tuple[str, ...]:
        default = f"{parameter.default:g} {parameter.unit}".strip()
        if parameter.default == inf:
            default = "off"
        fitted = "yes" if parameter.starts else "no"
        if parameter.starts and parameter.needs_several:
            fitted = f"with several {parameter.needs_several}"
        return f"`{parameter.name}`", default, fitted, parameter.doc

    parts = [PARAMETERS_INTRO]
    for name, model in MODELS.items():
        rows = map(row, model.parameters)
        parts += [f"## {name}\n", table("Parameter | Default | Fitted | Meaning", rows)]
    return "\n".join(parts)


def commands_page() -> str:
    """A section for each command, with a table of what it takes."""
    parts = [COMMANDS_INTRO]
    for name, command in sorted(vars(get_command(app))["commands"].items()):
        parts += [f"## {name}\n", f"{_one_line(command.help)}\n"]
        if rows := [_parameter_row(parameter) for parameter in command.params]:
            parts.append("\n".join(["| It takes | Meaning |", "| --- | --- |", *rows, ""]))
    return "\n".join(parts)


def _parameter_row(parameter: Any) -> str:
    words = [parameter.metavar or ""]
    if parameter.param_type_name == "option":
        words.insert(0, parameter.opts[0])
    written = " ".join(words).strip() or parameter.name.upper()
    # A bar would end the table's cell, and an escaped one is shown with its backslash.
    return f"| `{written.replace('|', ' or ')}` | {_one_line(parameter.help or '')} |"


def _one_line(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def python_page() -> str:
    """A section for each public function and class, with its signature and its docstring."""
    parts = [PYTHON_INTRO]
    for name in (*_public_names(rig, "rig"), *FURTHER_NAMES):
        thing = resolve_name(name)
        parts.append(f"## {name}\n")
        if inspect.isfunction(thing):
            parts.append(f"```text\n{name}{_signature(thing)}\n```\n")
        if doc := inspect.getdoc(thing) if callable(thing) else "":
            parts.append(f"{_as_markdown(doc)}\n")
        if inspect.isclass(thing) and (members := list(_members(thing))):
            parts.append("\n".join([*members, ""]))
    return "\n".join(parts)


def _public_names(package: Any, prefix: str) -> Iterator[str]:
    for name in sorted(package.__all__, key=str.lower):
        thing = getattr(package, name)
        if inspect.ismodule(thing):
            yield from _public_names(thing, f"{prefix}.{name}")
        elif callable(thing):
            yield f"{prefix}.{name}"


def _members(kind: type) -> Iterator[str]:
    """A list item for each public method and property of a class."""
    for name, member in vars(kind).items():
        member = getattr(member, "__func__", member)
        is_property = isinstance(member, property) or hasattr(member, "attrname")  # if cached
        if not name.startswith("_") and (is_property or inspect.isfunction(member)):
            written = name if is_property else f"{name}{_signature(member)}"
            summary = (inspect.getdoc(member) or "").partition("\n\n")[0]
            yield f"- `{written}`: {_one_line(summary)}"


def _signature(function: Any) -> str:
    """The names and the defaults, without the types, whose spelling differs between systems."""
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        default = parameter.default
        if default is not parameter.empty and not isinstance(default, str | int | float | None):
            default = ...
        if parameter.name not in ("self", "cls"):
            parameters.append(parameter.replace(annotation=parameter.empty, default=default))
    return str(inspect.Signature(parameters)).replace("Ellipsis", "...")


def _as_markdown(doc: str) -> str:
    """Turn a docstring's section of parameters into a list."""
    text, _, parameters = doc.partition("Parameters\n----------\n")
    listed = re.sub(r"(?m)^([\w, ]+): ", r"- `\1`: ", parameters)
    return (text + listed).strip()


def generated() -> dict[Path, str]:
    """Each generated file's path and text."""
    return {
        ROOT / "paradigms/paradigm.schema.json": json.dumps(json_schema(TASKS), indent=1) + "\n",
        ROOT / "docs/settings.md": settings_page(),
        ROOT / "docs/columns.md": columns_page(),
        ROOT / "docs/parameters.md": parameters_page(),
        ROOT / "docs/commands.md": commands_page(),
        ROOT / "docs/python-reference.md": python_page(),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_bytes(text.encode())
        print(f"Wrote {path}")
