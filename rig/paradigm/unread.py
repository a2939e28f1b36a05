"""Find the settings that a lab's task declares and that none of its code can read.

A task reads a setting by its name, as in `self.given["speed"]`. So this collects every text in the
code that the task's methods can reach, be it the lab's or the engine's. A setting whose name is
among them is taken to be read, and so is one whose name the code could put together. The module
`usage` refuses a paradigm that gives any other, since it would have no effect.

The search does not read source files, but looks into Python's own objects. Each function has a code
object, which lists its constants (`co_consts`), the global names and attributes that it uses
(`co_names`), and its local names (`co_varnames`). The module `dis` lists its instructions.
"""

import dis
import gc
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from operator import itemgetter
from types import CodeType, FunctionType, ModuleType
from typing import Any, cast

from rig.paradigm.settings import COMMON, Setting, TaskSpec

# These attributes and methods only describe a task to `check`, so they are not searched.
_DESCRIPTIONS = {*vars(TaskSpec), *TaskSpec.__annotations__}
_DESCRIPTIONS -= {"derive", "offers_reward", "reward_by_task_rule"}  # these act in a session too
# Nor is the base class of all tasks. It reads only these settings, and its other texts could be
# mistaken for the names of a lab's.
_BASE_MODULE = "rig.engine.task"
_READ_BY_THE_BASE = {"recentre", *(setting.name for setting in COMMON)}
# Code with one of these names, or with `**`, may turn the settings into arguments or attributes.
_UNPACKING_NAMES = frozenset(("setattr", "__dict__", "vars", "format_map"))


def may_read(task: type[TaskSpec], name: str) -> bool:
    """Whether a task's code may read its setting of this name."""
    is_declared = any(setting.name == name for setting in task.settings)
    if name in _READ_BY_THE_BASE or not is_declared:
        return True
    code = _code_of(cast(Any, task))  # mypy does not know that a class can be hashed
    return code.may_read(name)


@cache
def _code_of(task: type[TaskSpec]) -> "_ReachableCode":
    return _ReachableCode(task)


class _ReachableCode:
    """The texts and names in a task's methods, and in all the code that those refer to."""

    def __init__(self, task: type[TaskSpec]) -> None:
        # The packages in which the lab's classes are written.
        self._packages = {_package(base.__module__) for base in task.__mro__} - {"rig", "builtins"}
        self._texts: set[str] = set()
        self._lab_names: set[str] = set()  # the attributes and global names in the lab's functions
        self._parameters: set[str] = set()  # of the lab's functions
        self._unpacks_settings = False  # whether settings may become arguments or attributes
        self._may_read_any = False  # whether the search cannot tell what the code reads
        seen: dict[int, Any] = {}  # by id; the objects are kept so that no id is used again
        pending: list[Any] = [task]
        while pending:
            found = pending.pop()
            if id(found) not in seen:
                seen[id(found)] = found
                pending += self._follow(found)

    def may_read(self, name: str) -> bool:
        """Whether the code may read the setting of this name."""
        if name in self._texts or self._may_read_any:
            return True
        if self._unpacks_settings and name in self._lab_names | self._parameters:
            return True
        return any(_could_make_name(text, name) for text in self._texts)

    def _follow(self, found: Any) -> list[Any]:
        """Note this object if it is a text, and return the objects that it refers to."""
        if isinstance(found, str):
            self._texts.add(found)
        elif isinstance(found, Setting):
            return [found.name]
        elif isinstance(found, dict):
            return [*found, *found.values()]
        elif isinstance(found, list | tuple | set | frozenset):
            return list(found)
        elif isinstance(found, property):
            return [found.fget, found.fset]
        elif isinstance(found, cached_property):
            return [found.func]
        elif isinstance(found, partial | itemgetter):
            return gc.get_referents(found)  # all that it holds, such as its arguments
        elif isinstance(found, FunctionType):
            return self._follow_function(found)
        elif isinstance(found, type):
            return self._follow_class(found)
        elif hasattr(found, "__wrapped__"):  # a class method, or a cached function
            return [found.__wrapped__]
        elif self._is_followed(type(found).__module__):
            return [type(found), getattr(found, "__dict__", None)]
        return []

    def _follow_class(self, found: type) -> list[Any]:
        """Return a class's bases and members, unless it is a library's or the base of all tasks."""
        if found.__module__ == _BASE_MODULE or not self._is_followed(found.__module__):
            return []
        skipped = _DESCRIPTIONS if issubclass(found, TaskSpec) else ()
        members = [member for name, member in vars(found).items() if name not in skipped]
        return [*found.__bases__, *members]

    def _follow_function(self, function: FunctionType) -> list[Any]:
        """Return a function's defaults and constants, and the objects that it names."""
        reached: list[Any] = [function.__defaults__, function.__kwdefaults__, vars(function)]
        if not self._is_followed(function.__module__):
            return reached
        for cell in function.__closure__ or ():  # the variables of a function around it
            with suppress(ValueError):  # the name has no value yet
                reached.append(cell.cell_contents)
        for code in _with_inner_code(function.__code__):
            reached.append(code.co_consts)
            named = [function.__globals__.get(name) for name in code.co_names]
            imported = [sys.modules.get(name) for name in code.co_names]  # within the function
            for module in (*named, *imported):
                if isinstance(module, ModuleType):
                    reached += [vars(module).get(name) for name in code.co_names]
            reached += named
            if _package(function.__module__) != "rig":
                self._note_labs_code(code)
        return reached

    def _note_labs_code(self, code: CodeType) -> None:
        """Note the names in a lab's function, and signs that it reads settings indirectly."""
        parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        self._lab_names.update(code.co_names)
        self._parameters.update(parameters)
        instructions = list(dis.get_instructions(code))
        imports = {
            instruction.argval
            for instruction in instructions
            if instruction.opname == "IMPORT_NAME"
        }
        self._may_read_any |= not imports <= sys.modules.keys()  # code that is not loaded yet
        self._may_read_any |= "settings" in code.co_names  # it goes through the declarations
        # DICT_MERGE is the instruction for ** in a call.
        unpacks = any(instruction.opname == "DICT_MERGE" for instruction in instructions)
        self._unpacks_settings |= unpacks or not _UNPACKING_NAMES.isdisjoint(code.co_names)

    def _is_followed(self, module: str | None) -> bool:
        """Whether this is the engine's code or a lab's, and not a library's."""
        if module is None or _package(module) == "rig":
            return module is not None and module.startswith("rig.engine")
        file = getattr(sys.modules.get(module), "__file__", None) or sys.prefix
        is_library = file.startswith((sys.prefix, sys.base_prefix))
        return _package(module) in self._packages or not is_library


def _package(module: str) -> str:
    return module.partition(".")[0]


def _with_inner_code(code: CodeType) -> Iterator[CodeType]:
    """Yield a function's code, and that of the functions and comprehensions within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner_code(constant)


def _could_make_name(text: str, name: str) -> bool:
    """Whether a name could be made from this text, as in f"speed_{side}", or is a field in it."""
    if "{" + name in text:
        return True
    start = text.partition("{")[0].partition("%")[0]  # what comes before the first placeholder
    end = text.rpartition("}")[2]  # what comes after the last
    numbered = name.startswith(start) and name.removeprefix(start).isdigit()  # as in speed2
    begins = start.endswith("_") and name.startswith(start)  # as in speed_left
    ends = end.startswith("_") and name.endswith(end)  # as in left_speed
    return bool(start and (numbered or begins)) or ends
