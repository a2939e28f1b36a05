"""What a name or an expression may hold, as far as can be told before a session.

While a session runs, values are plain floats in metres, seconds and degrees, which keeps
expressions fast. Their units are followed instead once, when the paradigm is read, so that a
mistake such as adding a length to a time is refused then.

A `Unit` is the unit of a number. A `Possible` describes a name or an expression by the units and
the values that it may have. The functions here make and combine such descriptions, for the modules
`meanings` and `inference`.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from rig import units
from rig.errors import InputError
from rig.files.nodes import Node
from rig.paradigm import kinds
from rig.paradigm.kinds import Kind


@dataclass(frozen=True, order=True)
class Unit:
    """The unit of a number, as powers of metres, seconds and newtons: a speed has 1, -1 and 0.

    If all three powers are 0, `sort` says which of these the number is:

      unitless   a count or a ratio, which leaves the unit of what it multiplies as it is
      not given  a name that was given no unit. It may stand for metres, seconds or a rate, so
                 the unit of its products is not known.
      angle      an angle in degrees
    """

    length: float = 0
    time: float = 0
    sort: Literal["unitless", "not given", "angle"] = "unitless"
    force: float = 0

    @property
    def has_powers(self) -> bool:
        """Whether it involves metres, seconds or newtons."""
        return bool(self.length or self.time or self.force)

    @property
    def is_plain(self) -> bool:
        """Whether it is a plain number, which may be used as any quantity."""
        return not self.has_powers and self.sort != "angle"

    def times(self, other: "Unit") -> "Unit":
        """Return the unit of a product."""
        if "not given" in (self.sort, other.sort):
            return UNIT_NOT_GIVEN
        if self.has_powers or other.has_powers:
            force = self.force + other.force
            return Unit(self.length + other.length, self.time + other.time, force=force)
        # A multiple of an angle is often a conversion, as in 0.001 * hand_angle_deg metres.
        return UNITLESS

    def power(self, exponent: float) -> "Unit":
        """Return the unit of a power."""
        if self.has_powers:
            return Unit(self.length * exponent, self.time * exponent, force=self.force * exponent)
        return UNIT_NOT_GIVEN if self == UNIT_NOT_GIVEN else UNITLESS

    def __str__(self) -> str:
        names = {LENGTH: "a length", TIME: "a time", ANGLE: "an angle", SPEED: "a speed"}
        if self.is_plain:
            return "a plain number"
        names |= {FORCE: "a force", STIFFNESS: "a stiffness", VISCOSITY: "a viscosity"}
        bases = ("N", self.force), ("m", self.length), ("s", self.time)
        powers = [f"{base}^{power:g}" for base, power in bases if power]
        return names.get(self, f"a quantity in {' '.join(powers)}")


UNITLESS = Unit()
UNIT_NOT_GIVEN = Unit(sort="not given")
ANGLE = Unit(sort="angle")
LENGTH, TIME = Unit(length=1), Unit(time=1)
SPEED, ACCELERATION = Unit(length=1, time=-1), Unit(length=1, time=-2)
FORCE, STIFFNESS = Unit(force=1), Unit(force=1, length=-1)
VISCOSITY = Unit(force=1, time=1, length=-1)
UNIT_OF_DIMENSION = {"length": LENGTH, "time": TIME, "angle": ANGLE, "rate": Unit(time=-1)}
UNIT_OF_DIMENSION |= {"force": FORCE, "stiffness": STIFFNESS, "viscosity": VISCOSITY}
# The unit of a column, by how its name ends. A longer ending comes before one that it contains.
_UNIT_OF_SUFFIX = {"_ns_m": VISCOSITY, "_x_n": FORCE, "_y_n": FORCE, "_m_s2": ACCELERATION}
_UNIT_OF_SUFFIX |= {"_m_s": SPEED, "_m": LENGTH, "_s": TIME, "_deg": ANGLE}


@dataclass(frozen=True)
class Possible:
    """All that a name or an expression may hold. The default is that nothing is known.

    A factor with the levels [1 cm, 2 cm] has the unit LENGTH and the values 0.01 and 0.02, and is
    complete. A measured distance has the same unit, but no values, and is not complete.
    """

    units: frozenset[Unit] = frozenset()  # of its numbers; empty if unknown, or if it is 0
    values: frozenset[Any] = frozenset()  # the numbers, texts, truth values and `off` it may be
    is_complete: bool = False  # whether it can be nothing but those values
    items: dict[Any, "Possible"] = field(default_factory=dict)  # of a list or mapping, by key
    is_direction: bool = False  # whether it is an angle for which -90 and 270 are the same

    def item(self, key: Any = None) -> "Possible":
        """Return what an item may hold: the one with this key if there is one, or else any."""
        if key in self.items:
            # It may also be a list of unknown length, as in `past("score") or [0]`.
            return either(self.items[each] for each in (key, ANY_ITEM) if each in self.items)
        return either(self.items.values()) if self.items else UNKNOWN


UNKNOWN = Possible()
TRUE_OR_FALSE = Possible(frozenset({UNITLESS}), frozenset({True, False}), is_complete=True)
ANY_ITEM = object()  # the key of the items of a list whose length is not known


def number(*of_units: Unit) -> Possible:
    """Describe any number in one of these units."""
    return Possible(frozenset(of_units))


def one_of(values: Iterable[Any]) -> Possible:
    """Describe something that is one of these words."""
    return Possible(values=frozenset(values), is_complete=True)


def constant(value: Any, unit: Unit = UNITLESS) -> Possible:
    """Describe one value. A plain 0 fits every unit."""
    has_unit = isinstance(value, int | float) and (value != 0 or not unit.is_plain)
    return Possible(frozenset([unit] if has_unit else []), frozenset([value]), is_complete=True)


def either(alternatives: Iterable[Possible]) -> Possible:
    """Describe something that may be any of these."""
    options = list(alternatives)
    if len(options) == 1:
        return options[0]
    by_key: dict[Any, list[Possible]] = {}
    for option in options:
        for key, item in option.items.items():
            by_key.setdefault(key, []).append(item)
    return Possible(
        frozenset().union(*(option.units for option in options)),
        frozenset().union(*(option.values for option in options)),
        bool(options) and all(option.is_complete for option in options),
        {key: either(items) for key, items in by_key.items()},
        any(option.is_direction for option in options),
    )


def common_units(parts: Iterable[Possible], verb: str) -> frozenset[Unit]:
    """Return the unit of things that are added or compared, or refuse them if theirs differ.

    `verb` is for the message, as in "This compares a length and a time."
    """
    units_of_parts = [part.units for part in parts]
    found = frozenset().union(*units_of_parts)
    not_plain = sorted(unit for unit in found if not unit.is_plain)
    if len(not_plain) > 1:
        hint = "Check the names, or divide one by its unit, as in 'x / cm'."
        raise InputError(f"This {verb} {not_plain[0]} and {not_plain[1]}.", hint)
    if not_plain:
        return frozenset(not_plain)
    return frozenset([UNIT_NOT_GIVEN]) if UNIT_NOT_GIVEN in found else found


def of_node(node: Node) -> Possible:
    """Describe a factor's level or a named value, from the YAML in which it is written out."""
    if isinstance(node.value, list):
        return Possible(items={index: of_node(item) for index, item in enumerate(node.value)})
    if isinstance(node.value, dict):
        return Possible(
            items={
                kinds.as_level(kinds.ANY.read(key)): of_node(child)
                for key, child in node.value.items()
            }
        )
    value = node.value if node.quoted else kinds.ANY.read(node.value)
    _, unit_name = units.split(node.value) or (None, "")
    if unit_name and not isinstance(value, str):
        dimension = units.dimension_of(unit_name) or ""
        return constant(value, UNIT_OF_DIMENSION.get(dimension, UNIT_NOT_GIVEN))
    is_sign = value in (1, -1)  # and so not a quantity whose unit was left out
    return constant(value, UNITLESS if is_sign else UNIT_NOT_GIVEN)


def of_kind(kind: Kind) -> Possible:
    """Describe all that a setting of this kind may hold."""
    if isinstance(kind, kinds.Off):  # it is its inner `kind`, or else off, and then holds `value`
        off = kind.value if isinstance(kind.value, str) else None
        return either([of_kind(kind.kind), constant(off)])
    if isinstance(kind, kinds.Number):
        if kind.is_direction:
            return Possible(frozenset([ANGLE]), is_direction=True)
        if kind.dimension:
            return number(UNIT_OF_DIMENSION.get(kind.dimension, UNIT_NOT_GIVEN))
        return number(UNITLESS if kind.whole else UNIT_NOT_GIVEN)
    if isinstance(kind, kinds.Choice):
        return one_of(kind.words)
    if isinstance(kind, kinds.ListOf):
        return Possible(items={ANY_ITEM: of_kind(kind.item)})
    return TRUE_OR_FALSE if isinstance(kind, kinds.Flag) else UNKNOWN


def of_column(name: str) -> Possible:
    """Describe a column of numbers, whose name ends in its unit."""
    for suffix, unit in _UNIT_OF_SUFFIX.items():
        if name.endswith(suffix):
            return number(unit)
    return number(UNIT_NOT_GIVEN)


def refuse_wrong_unit(found: Possible, kind: Kind, source: str) -> None:
    """Refuse the result of the expression `source`, if its unit does not fit this kind."""
    # A kind that takes a number or something else, as a pause's length does, has a `number`.
    # One that also takes the word `off` wraps the plain kind, which `without_off` gives.
    kind = getattr(kind, "number", kinds.without_off(kind))
    if isinstance(kind, kinds.ListOf):
        for item in found.items.values():
            refuse_wrong_unit(item, kind.item, source)
    elif isinstance(kind, kinds.Record):
        for name in kind.fields.keys() & found.items.keys():
            refuse_wrong_unit(found.items[name], kind.fields[name], source)
    elif isinstance(kind, kinds.Number):
        needed = UNIT_OF_DIMENSION.get(kind.dimension) if kind.dimension else UNITLESS
        for unit in sorted(found.units):
            if needed == UNITLESS:
                fits = unit not in (LENGTH, TIME)
            else:
                fits = needed is None or unit == needed
            if not (fits or unit.is_plain):
                problem = f"'{source}' has the wrong unit: it is {unit}, and {needed} is needed."
                hint = "Check the names. To convert, divide by one unit and multiply by the other."
                raise InputError(problem, hint)
