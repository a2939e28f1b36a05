"""Check a YAML file against a pydantic model, and report a failure by file, line and setting.

pydantic is a library that fills a class from plain data, and checks each value against the type of
its field. It calls such a class a *model*, which has nothing to do with models of learning. Each
section of a rig file, for example, is a subclass of `Model`, and `validate` reads it.
"""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from rig import units
from rig.errors import InputError, suggest
from rig.files.nodes import Node


def _quantity(dimension: units.Dimension, value: Any) -> Any:
    """Read a text such as '10 cm' for pydantic, which expects a ValueError if it is wrong."""
    try:
        return units.quantity(value, dimension) if isinstance(value, str) else value
    except InputError as error:
        raise ValueError(error) from None


# Types for a model's fields. Each is a float, in SI units or degrees, that is written with a unit.
Length = Annotated[float, BeforeValidator(partial(_quantity, "length"))]
Time = Annotated[float, BeforeValidator(partial(_quantity, "time"))]
Rate = Annotated[float, BeforeValidator(partial(_quantity, "rate"))]
Angle = Annotated[float, BeforeValidator(partial(_quantity, "angle"))]
Speed = Annotated[float, BeforeValidator(partial(_quantity, "speed"))]
Force = Annotated[float, BeforeValidator(partial(_quantity, "force"))]
Stiffness = Annotated[float, BeforeValidator(partial(_quantity, "stiffness"))]
Viscosity = Annotated[float, BeforeValidator(partial(_quantity, "viscosity"))]


class Model(BaseModel):
    """A section of a file. A validator raises ValueError with the problem and a hint."""

    # It cannot be changed once read, and refuses unknown keys, infinity and NaN. `defer_build` puts
    # off pydantic's slow preparation until the model is first used.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        """Refuse an unknown key before pydantic does, so that the right one can be suggested."""
        if isinstance(data, dict) and cls.model_config.get("extra") == "forbid":
            for key in data:
                if key not in cls.model_fields:
                    raise _UnknownKey(key, suggest(key, cls.model_fields))
        return data


class _UnknownKey(ValueError):
    """A key that a section does not have. Its arguments are that key and a hint."""


M = TypeVar("M", bound=BaseModel)


def validate(model: type[M], node: Node, folder: Path | None = None) -> M:
    """Read the YAML in `node` as a `model`, or raise an InputError for its first mistake.

    `folder` is that of the file. A validator that must find another file gets it from its context.
    """
    try:
        return model.model_validate(node.plain(), context={"folder": folder})
    except ValidationError as failure:
        error = failure.errors()[0]
    cause = error.get("ctx", {}).get("error")  # what one of our own validators raised, if any did
    keys = list(error["loc"])  # the keys and list positions that lead to the mistake
    if isinstance(cause, _UnknownKey):
        keys.append(cause.args[0])
    for key in keys:  # go down to the node that is at fault, for its line
        inner: Any = dict(enumerate(node.value)) if isinstance(node.value, list) else node.value
        node = inner.get(key, node) if isinstance(inner, dict) else node
    if isinstance(cause, _UnknownKey):
        unknown, hint = cause.args
        raise node.error(f"'{unknown}' is not known here.", hint)
    if cause is not None:
        raise node.error(str(cause))
    if error["type"] == "missing":
        what = f"'{keys[-1]}'" if isinstance(keys[-1], str) else "A value"
        raise node.error(f"{what} is missing.", "Add it.")
    written = node.value if isinstance(node.value, str) else error["input"]
    is_out_of_range = error["type"].startswith(("less_", "greater_"))
    unit = _limit_unit(str(written)) if is_out_of_range else ""
    raise node.error(f"'{written}' cannot be used.", f"{error['msg']}{unit}.")


def _limit_unit(written: str) -> str:
    """The unit in which pydantic's message states a limit, after a space: ' m' for '10 cm'."""
    _, unit = units.split(written) or (0, "")
    dimension = units.dimension_of(unit)
    sizes = units.UNITS[dimension] if dimension else {}
    return next((f" {name}" for name, size in sizes.items() if size == 1), "")
