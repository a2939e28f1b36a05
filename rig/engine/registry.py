"""The tasks that a paradigm can name, and the way to open a paradigm with them.

`rig.paradigm` reads a paradigm's file, but knows no task. This module hands it the built-in tasks,
and any that the file lists under `tasks`. A lab's own task comes from a Python file
("detour.py:Detour"), or from an entry point, which is a name under which an installed Python
package offers it.
"""

import weakref
from collections.abc import Mapping
from functools import partial
from importlib.metadata import entry_points
from os import PathLike, fspath
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from typing import Any

from rig.engine.reach import Reach
from rig.engine.reach.separate_cursors import SeparateCursors
from rig.engine.reach.shared_cursor import SharedCursor
from rig.engine.taken_names import refuse_taken_names
from rig.engine.task import Task
from rig.engine.track import Track
from rig.errors import DICT_FOLDER_PREFIX, InputError, Option, Place, Remedy, suggest
from rig.files import shipped
from rig.files.code import load_class
from rig.files.nodes import Node, to_yaml
from rig.paradigm.load import load
from rig.paradigm.model import ParadigmFile
from rig.paradigm.settings import Settings, TaskSpec
from rig.paradigm.sources import Sources
from rig.paradigm.within_trial import extend

TASKS: dict[str, type[TaskSpec]] = {"reach": Reach, "track": Track}
# The class that runs a reach with both hands, for each value of the setting `cursors`.
_WITH_BOTH_HANDS: dict[str, type[TaskSpec]] = {"shared": SharedCursor, "separate": SeparateCursors}
ENTRY_POINTS = "reachrig.tasks"  # the group of entry points in which packages offer tasks


class Paradigm(ParadigmFile):
    """A paradigm that has been read, with the tasks that it names. This is `rig.Paradigm`."""

    def task_of(self, settings: Settings) -> type[TaskSpec]:
        """The task that runs a trial. A reach with both hands has tasks of its own."""
        task = super().task_of(settings)
        two_hand_task = _WITH_BOTH_HANDS.get(settings["cursors"])
        # For a paradigm's events, `extend` makes a subclass of a task that declares more, such as
        # the faults with which they end an attempt. Its `extended_from` is the original class.
        if two_hand_task is None or getattr(task, "extended_from", task) is not Reach:
            return task
        if task is Reach:
            return two_hand_task
        return extend(two_hand_task, own_faults=task.own_faults)

    @classmethod
    def from_file(cls, name: str | PathLike[str], allow_code: bool = False) -> "Paradigm":
        """Read a paradigm by its path or its shipped name.

        A paradigm that names a Python file of its own is refused without `allow_code`.
        """
        return open_paradigm(fspath(name), allow_code=allow_code)

    @classmethod
    def from_dict(
        cls, sections: Mapping[str, Any], allow_code: bool = False, folder: str | PathLike[str] = ""
    ) -> "Paradigm":
        """Make a paradigm from a dict that has the sections of a paradigm file.

        Quantities are text, such as "10 cm", and None is `off`. Tables and other files are looked
        for in `folder`, by default the current one. The dict is written to a temporary YAML file,
        which lasts as long as the paradigm does, and of which a session stores a copy.
        """
        text = to_yaml(sections)
        temporary = Path(mkdtemp(prefix=DICT_FOLDER_PREFIX))
        path = temporary / "paradigm.yaml"
        try:
            path.write_text(text, encoding="utf-8")
            paradigm = _open(path, allow_code, Sources(folder=Path(folder).absolute()))
        except BaseException as error:
            rmtree(temporary, ignore_errors=True)
            if isinstance(error, InputError) and error.place.file == path:
                # The file is gone, so the message gives the chain of keys instead.
                error.place = Place(setting=error.place.path.strip("/") or error.place.setting)
            raise
        # Delete the temporary folder once the paradigm is no longer in use.
        weakref.finalize(paradigm, rmtree, temporary, ignore_errors=True)
        return paradigm


def open_paradigm(
    name: str | Path, *, allow_code: bool = False, stored: Mapping[str, Path] | None = None
) -> Paradigm:
    """Read a paradigm by its path, or by the name of one that comes with reachrig.

    `stored` gives the copies of its files in a session's folder, to be read in their place.
    """
    return _open(shipped.find("paradigm", name), allow_code, Sources(stored))


def _open(path: Path, allow_code: bool, sources: Sources) -> Paradigm:
    paradigm = load(Paradigm, path, partial(_find_tasks, allow_code), sources)
    paradigm.allow_code = allow_code
    return paradigm


def _find_tasks(
    allow_code: bool, lab_tasks: dict[str, Node], sources: Sources
) -> dict[str, type[TaskSpec]]:
    """Return the built-in tasks and the lab's own, by name.

    `lab_tasks` is the paradigm's section `tasks`. Each `Node` is a YAML value that knows its place
    in the file. `sources` finds the files that the paradigm names.
    """
    tasks = dict(TASKS)
    for name, node in lab_tasks.items():
        if name in TASKS:
            raise node.error(f"'{name}' is a built-in task.", "Choose another name.")
        file, _, class_name = node.text().rpartition(":")
        if file:
            path = sources.locate(file, node.place)
            if not allow_code:
                problem = f"This paradigm runs the Python file '{file}', which can do anything."
                remedy = Remedy("Read it, and if you trust it use {}.", Option("allow_code", True))
                raise InputError(problem, remedy, node.place)
            task = load_class(path, class_name, node.place)
        else:
            # Whoever installed a package has already trusted it.
            installed = entry_points(group=ENTRY_POINTS)
            if class_name not in installed.names:
                hint = f"{suggest(class_name, installed.names)} Or write 'file.py:Class'."
                raise node.error(f"No installed package has the task '{class_name}'.", hint)
            task = installed[class_name].load()
        if not (isinstance(task, type) and issubclass(task, Task)):
            raise node.error(
                f"'{class_name}' is not a task.", "Derive it from rig.engine.task.Task."
            )
        refuse_taken_names(task)
        tasks[name] = task
    return tasks
