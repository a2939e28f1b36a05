"""The outlines by which the console shows a scene's targets and regions.

A point is a complex number, x + iy, so that multiplying by exp(i * angle) turns it.
"""

import numpy as np
from numpy.typing import NDArray

from rig.engine.scene import Item

_UNIT_CIRCLE = np.exp(1j * np.linspace(0, 2 * np.pi, 33))
_CORNERS = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j, 1 + 1j])


def outline(item: Item) -> NDArray[np.complex128]:
    """The closed outline of an item about its centre, as x + iy, and a NaN that ends the line.

    Any shape but a line, a rectangle or a polygon is outlined as a circle.
    """
    points = np.array([complex(*point) for point in item.points])
    if item.shape == "line" and len(points) > 1:
        # Go along one edge of the line, whose thickness is `item.line`, and back along the other.
        sideways = 1j * item.line / 2 * np.exp(1j * np.angle(np.gradient(points)))
        points = np.concatenate([points + sideways, (points - sideways)[::-1]])
    elif item.shape in ("rect", "box"):
        points = (_CORNERS.real * item.width + 1j * _CORNERS.imag * item.height) / 2
    elif item.shape != "polygon":
        points = _UNIT_CIRCLE * item.width / 2
    turned = points * np.exp(1j * np.radians(item.angle))
    return np.concatenate([turned, turned[:1], [np.nan]])
