"""The coordinates in which a fit searches for the best values of the parameters.

A search works best on numbers that act smoothly and have simple bounds. So values are converted in
two stages, and `ParameterSpace` converts between them:

- In *scaled* coordinates, a time constant is replaced by its log, and an SD by its variance.
- *Search* coordinates are the same, but for a parameter that must stay below another, as a slow
  rate must stay below the fast one. That is replaced by its share of the way from its lower bound
  up to the other, so it runs from 0 to 1.

A *point* is an array with one such coordinate for each parameter that is fitted. The module also
names the types of array that the whole package uses.
"""

from collections.abc import Mapping, Sequence
from itertools import product
from math import inf, log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rig.models.model import Parameter

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
# Parameters' values by name, for trying many sets of values (candidates) at once. A parameter that
# is held has a number. One that is fitted has an array of one column, with a row for each
# candidate.
Values = dict[str, Any]


def scaled(parameter: Parameter, value: float) -> float:
    """A parameter's value in its scaled coordinate."""
    if parameter.scale == "log":
        return log(value)
    return value**2 if parameter.scale == "sd" else value


def unscaled(parameter: Parameter, value: Any) -> Any:
    """The parameter's value at a scaled coordinate, or at an array of them."""
    if parameter.scale == "log":
        return np.exp(value)
    return np.sqrt(value) if parameter.scale == "sd" else value


class ParameterSpace:
    """The parameters that are fitted (`free`) and their bounds, with the values of those `held`.

    `low` and `high` are the bounds in search coordinates, and `scaled_low` and `scaled_high` are
    those in scaled coordinates. In an array of several points, the last axis is the parameter.
    """

    def __init__(self, parameters: Sequence[Parameter], held: Mapping[str, float]) -> None:
        self.free = [p for p in parameters if p.name not in held]
        self.held = dict(held)
        # A parameter's `below` names the one that it must stay below, if there is one.
        # A parameter that is held limits the one that must stay above it.
        lower_limits = {p.below: held[p.name] for p in parameters if p.name in held}
        self.scaled_low = np.array(
            [scaled(p, lower_limits.get(p.name, p.low)) for p in self.free], float
        )
        self.scaled_high = np.array(
            [scaled(p, min(p.high, held.get(p.below, inf))) for p in self.free], float
        )
        names = [p.name for p in self.free]
        # Pairs of indices: a parameter that must stay below another, and that other.
        self.ordered_pairs = [
            (i, names.index(p.below)) for i, p in enumerate(self.free) if p.below in names
        ]
        self.low, self.high = self.scaled_low.copy(), self.scaled_high.copy()
        for lower, _ in self.ordered_pairs:
            self.low[lower], self.high[lower] = 0, 1
        self.is_sd = np.array([p.scale == "sd" for p in self.free])
        # A long step in a log can land where the likelihood is flat, and no slope leads back. So
        # one step of the search may change such a coordinate by this much at most.
        self.longest_step = np.array([2.0 if p.scale == "log" else inf for p in self.free])
        self._nudges = np.vstack([np.zeros(len(names)), np.eye(len(names))])

    def to_scaled(self, points: Array) -> Array:
        """Convert points from search coordinates to scaled ones."""
        points = points.copy() if self.ordered_pairs else points
        for lower, upper in self.ordered_pairs:
            floor = self.scaled_low[lower]
            points[..., lower] = floor + points[..., lower] * (points[..., upper] - floor)
        return points

    def values(self, points: Array) -> Values:
        """The parameters' values at these scaled points, as a model takes them."""
        columns = {p.name: unscaled(p, points[:, i : i + 1]) for i, p in enumerate(self.free)}
        return self.held | columns

    def starts(self) -> Array:
        """Every combination of the parameters' starting values, as points in search coordinates.

        A parameter that must stay below another starts at most 0.9 of the way up to it.
        """
        choices = [[scaled(p, start) for start in p.starts] for p in self.free]
        return self._to_search(np.array(list(product(*choices)), float), largest_share=0.9)

    def point_of(self, values: Mapping[str, float]) -> Array:
        """The point of these values, in search coordinates."""
        return self._to_search(np.array([scaled(p, values[p.name]) for p in self.free], float), 1.0)

    def _to_search(self, points: Array, largest_share: float) -> Array:
        """Convert scaled points to search coordinates, with no share above `largest_share`."""
        points = points.clip(self.scaled_low, self.scaled_high)
        for lower, upper in self.ordered_pairs:
            floor = self.scaled_low[lower]
            share = (points[..., lower] - floor) / (points[..., upper] - floor + 1e-300)
            points[..., lower] = np.minimum(share, largest_share)
        return points

    def around(self, point: Array, high: Array) -> tuple[Array, Array]:
        """Return the points from which derivatives are taken, and the steps that lead to them.

        The first row is `point` itself. Each further row has one parameter moved by a tiny step,
        which goes downwards if it would otherwise pass the upper bound `high`.
        """
        # A variance's step is in proportion to the sum of all the variances.
        steps = np.where(self.is_sd, 1e-7 * point.dot(self.is_sd) + 1e-16, 1e-8)
        steps = np.copysign(steps, high - steps - point)
        return point + self._nudges * steps, steps
