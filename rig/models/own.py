"""Load a model from a lab's own Python file.

A user names such a model by a *spec*, a text such as `mine.py:Mine:rate=0.2`: the file, the class,
and any values of its parameters. `rig.models.registry` reads the spec, and calls `load_model` to
run the file and check its class. See docs/own-model.md.
"""

import re
import sys
from pathlib import Path

from rig.errors import InputError, Place
from rig.files.code import load_class
from rig.models.linear import Linear, Process
from rig.models.model import Filtered, LearningModel

# FILE.py:Class[:key=value,...]. On Windows the path holds a colon of its own.
OWN_SPEC = re.compile(r"\s*(?P<file>.+?\.py)(?::\s*(?P<name>\w*)\s*(?::(?P<given>.*))?)?", re.I)


class AllowedSpec(str):
    """A spec whose Python file the user has allowed to run.

    It is an ordinary string in all but its type. The permission is marked by the type so that it
    travels with the text, even to another process that does part of a fit or a simulation.
    """


def load_model(path: Path, class_name: str) -> type[LearningModel]:
    """Run the file, and return its model."""
    place = Place(path)
    if not path.is_file():
        raise InputError("There is no such file.", "Check the name.", place)
    if not class_name:
        raise InputError("No class is named.", f"Write {path.name}:Class.", place)
    model = load_class(path, class_name, place)
    check_model(model, place)
    model.file = path
    # Other processes cannot import the file's module by name, so they are sent the class itself.
    # cloudpickle is the library that turns objects into bytes for sending.
    import cloudpickle

    cloudpickle.register_pickle_by_value(sys.modules[model.__module__])
    checked: type[LearningModel] = model  # for the type checker
    return checked


def check_model(model: type, place: Place) -> None:
    """Refuse a class that lacks something that a learner or a fit will ask for."""
    name = model.__name__
    if not issubclass(model, LearningModel):
        hint = "Derive it from Taught, Linear or Filtered, which rig.models.base has."
        raise InputError(f"'{name}' is not a model.", hint, place)
    # The class attributes that `LearningModel`, `Filtered` and `Taught` leave to a subclass.
    # `needs` and `states` name the columns that a fit reads and writes, and `family` how it fits.
    wanted = ["name", "parameters", "needs", "family"]
    if issubclass(model, Filtered):
        wanted.append("states")
    if getattr(model, "family", "").startswith("taught"):
        wanted.append("teacher")
    lacking = [member for member in wanted if not hasattr(model, member)]
    lacking += sorted(model.__abstractmethods__)  # required methods that it has not written
    if lacking:
        raise InputError(f"'{name}' has no {lacking[0]}.", "Add it to the class.", place)
    if not re.fullmatch(r"[a-z][a-z0-9-]*", model.name):
        hint = "Write it in small letters, digits and hyphens."
        raise InputError(f"'{model.name}' cannot be a model's name.", hint, place)
    try:  # use the default values once, to see whether a parameter is missing
        values = model.complete({})
        if issubclass(model, Linear):
            for process in _checked_processes(model, values, place):
                model.kept_overnight(values, process, 0.0)
            for needed in ("noise", "planning_noise", "width"):
                values[needed]  # raises KeyError if the model lacks it
    except KeyError as error:
        hint = "Add it to `parameters`. COMMON has those that most models share."
        raise InputError(f"'{name}' has no parameter {error}.", hint, place) from None


def _checked_processes(
    model: type[Linear], values: dict[str, float], place: Place
) -> list[Process]:
    """Return a model's processes, and refuse one that is not made of the right four things."""
    hint = (
        "Write Process(name, keep, rate, cue_transfer). The last is values['cue_transfer'], or 0 "
        "for a state for each cue, or 1 for one that all cues share."
    )
    try:
        processes = model.processes(values)
    except TypeError as error:
        raise InputError(f"{model.__name__}.processes fails: {error}.", hint, place) from None
    # True would count as 1, which is the opposite of "this process depends on the cue".
    if any(isinstance(process.cue_transfer, bool) for process in processes):
        raise InputError("A process's cue_transfer is a share, and not True or False.", hint, place)
    return processes
