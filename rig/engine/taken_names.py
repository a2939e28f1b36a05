"""Refuse a lab's task that uses, for something of its own, a name that its base class needs.

Python lets a subclass replace any member. A task that stores a list in `self.hand`, or has a phase
called `miss`, would break the engine in the middle of a session, or quietly change what it does.
So the source of the lab's classes is searched for such names when the paradigm is read.

Every member of a built-in base class is protected, unless it is listed here or is a public method
that a class such as `Reach` adds. A method that calls the one that it replaces is always allowed.

The columns that log a task's settings are protected too, so that no scheduled value is overwritten.
"""

import ast
import inspect
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from textwrap import dedent

from rig.engine.scene import Stimulus
from rig.engine.task import Task
from rig.errors import InputError, Place
from rig.paradigm.settings import Column, Fault, Need, Setting, TaskSpec

# The attributes that a task may set too, as in `self.cue = self.go(ask)`. A value of another sort
# raises an error, and so cannot spoil a result unseen.
_SETTABLE = ("ask", "cue", "faults", "onset", "origin_x", "origin_y")
# The methods of `Task` that are there to be replaced.
_HOOKS = """
    after_feedback awaits_answer between derive expected_s extent first hands_used items
    offers_reward on_change optional_columns rehearse rehearse_optional reward_by_task_rule
    score_position update validate
"""
# What a task declares in its class, with the type of each entry. They are read from the class, so
# an attribute of the same name on `self` does no harm.
_DECLARATIONS: dict[str, type] = {
    "settings": Setting,
    "columns": Column,
    "own_faults": Fault,
    "stimuli": Stimulus,
    "moment_needs": Need,
    **dict.fromkeys(("anchors", "changeable", "logged_if_written", "moments", "remembers"), str),
}

# Where a class gives a name a meaning: `def NAME`, `NAME = ...` or `self.NAME = ...`.
Definition = ast.FunctionDef | ast.Name | ast.Attribute


def refuse_taken_names(task: type[Task]) -> None:
    """Refuse a task whose own classes take a name from its built-in base classes."""
    built_in = [base for base in task.__mro__ if base.__module__.startswith("rig.")]
    members = {name for base in built_in for name in (*vars(base), *dict(_definitions(base)))}
    taken = {name for name in members if not name.startswith("__")}
    for own_class in task.__mro__:
        if own_class in built_in:
            continue
        for name, node in _definitions(own_class):
            if name in taken and not _is_meant(own_class, name, node, built_in):
                raise InputError(
                    f"reachrig's {built_in[0].__name__} needs the name '{name}' for itself.",
                    f"Rename yours wherever {own_class.__name__} uses it, as 'my_{name}'.",
                    Place(Path(inspect.getfile(own_class)), node.lineno),
                )
        _refuse_overwriting_settings(task, own_class)


def _refuse_overwriting_settings(task: type[Task], own_class: type) -> None:
    """Refuse `row["NAME"] = ...` in a class, if that column logs one of the task's settings."""
    setting_of = {column.name: s.name for s in task.settings for column in s.columns}
    declared = {column.name for column in task.columns}  # `lab_columns` sees to these
    for node in ast.walk(_syntax_tree(own_class)):
        match node:
            case ast.Subscript(
                ast.Name("row") | ast.Attribute(attr="row"), ast.Constant(str(name)), ast.Store()
            ) if name in setting_of and name not in declared:
                raise InputError(
                    f"The column '{name}' logs the setting '{setting_of[name]}', so "
                    f"{own_class.__name__} would overwrite what the paradigm schedules.",
                    f"Log yours in a Column of its own, such as 'my_{name}'.",
                    Place(Path(inspect.getfile(own_class)), node.lineno),
                )


def _is_meant(own_class: type, name: str, node: Definition, built_in: list[type]) -> bool:
    """Whether this definition uses a base class's name in the way that the base class means it."""
    if isinstance(node, ast.Attribute):
        return name in _DECLARATIONS or name in _SETTABLE
    own = vars(own_class).get(name)
    inherited = next((vars(base)[name] for base in built_in if name in vars(base)), None)
    if name in _DECLARATIONS:
        if isinstance(inherited, Mapping):
            own = list(own.values()) if isinstance(own, Mapping) else None
        if not isinstance(own, tuple | list | set | frozenset):
            return False
        return all(isinstance(entry, _DECLARATIONS[name]) for entry in own)
    if _sort_of_method(own) is None or _sort_of_method(own) != _sort_of_method(inherited):
        return False
    is_protected = name.startswith("_") or name in vars(Task) or name in vars(TaskSpec)
    return not is_protected or name in _HOOKS.split() or _calls_inherited(node, name)


def _sort_of_method(member: object) -> str | None:
    """Whether a member is a method of the class or of its instances. None if it is neither."""
    if isinstance(member, classmethod | staticmethod):
        return "class"
    return "instance" if callable(member) else None


def _calls_inherited(method: ast.AST, name: str) -> bool:
    """Whether a method has `super().NAME` or `Base.NAME` in it."""
    owners = [
        ast.unparse(node.value)
        for node in ast.walk(method)
        if isinstance(node, ast.Attribute) and node.attr == name
    ]
    return any(owner.startswith("super(") or owner[0].isupper() for owner in owners)


def _syntax_tree(cls: type) -> ast.AST:
    """A class's source as a syntax tree, with its file's line numbers."""
    try:
        lines, first_line = inspect.getsourcelines(cls)
        tree = ast.parse(dedent("".join(lines)))
    except (OSError, TypeError, SyntaxError):  # it has no source of its own, as `object` has none
        return ast.Pass()
    return ast.increment_lineno(tree, first_line - 1).body[0]


@cache
def _definitions(cls: type) -> list[tuple[str, Definition]]:
    """The names that a class's source defines, each with its node in the syntax tree."""
    found: list[tuple[str, Definition]] = []
    for statement in ast.iter_child_nodes(_syntax_tree(cls)):
        if isinstance(statement, ast.FunctionDef):
            found.append((statement.name, statement))
            found += [(node.attr, node) for node in _set_on_self(statement)]
        elif isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            names = (node for target in targets for node in ast.walk(target))
            found += [(node.id, node) for node in names if isinstance(node, ast.Name)]
    return found


def _set_on_self(node: ast.AST) -> Iterator[ast.Attribute]:
    """Yield each `self.NAME` that this code assigns to."""
    if isinstance(node, ast.Attribute):
        if isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self":
            yield node
    # `+=` adds to what is there, and an inner class has another `self`.
    elif not isinstance(node, ast.AugAssign | ast.ClassDef):
        for child in ast.iter_child_nodes(node):
            yield from _set_on_self(child)
