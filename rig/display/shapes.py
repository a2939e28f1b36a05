"""Cut shapes into triangles, which are what a graphics card draws.

`rig.display.painter` calls `build` or `build_on_points` once for each shape, and gets a `Mesh`. The
helpers fill an outline (`_fill`), or draw a line along a path (`_stroke`). Each edge fades to
nothing over one pixel, so that it looks smooth on any graphics card.

All lengths are in metres: `line` is the thickness of a line, and `pixel` the size of one pixel.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]


class Mesh(NamedTuple):
    """A shape as triangles, with an opacity at each vertex (a corner of a triangle).

    A vertex lies at `points + offsets`: `points` are on the shape's outline, and `offsets` lead
    sideways from there, to give a line its thickness. So to resize a shape but not its lines, scale
    `points`. `triangles` is a flat list of indices of vertices, three for each triangle.
    """

    points: Points
    offsets: Points
    opacity: Points
    triangles: NDArray[np.uint32]


def build(shape: str, width: float, height: float, line: float, pixel: float) -> Mesh:
    """Build a shape about (0, 0). An outline's line is centred on its `width` and `height`."""
    half_size = np.array([max(width, 1e-9), max(height, 1e-9)]) / 2
    # A circle is a polygon, with enough sides to stay within a twentieth of a pixel of the curve.
    sides = 4 * int(np.clip(2.5 * np.sqrt(half_size.max() / pixel), 4, 64))
    circle = _arc(0, 360, sides)[:-1] * half_size
    corners = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) * half_size
    match shape:
        case "circle":
            return _fill(circle, pixel)
        case "rect":
            return _fill(corners, pixel)
        case "burst":
            spikes = np.resize([1.0, 0.55], 16)[:, None]  # eight points, and a notch after each
            return _fill(_arc(90, 450, 16)[:-1] * spikes * half_size, pixel)
        case "ring":
            return _stroke(circle, line, pixel, closed=True)
        case "box":
            return _stroke(corners, line, pixel, closed=True)
        case "arc":
            return _stroke(_arc(0, 180, sides // 2) * half_size, line, pixel)
        case "cross":
            bars = np.array([[[-1, 0], [1, 0]], [[0, -1], [0, 1]]]) * half_size
            return _join([_stroke(bar, line, pixel) for bar in bars])
        case "smile" | "frown":
            # The mouth's and the eyes' sizes and places are shares of the face's radius.
            if shape == "smile":
                mouth = _arc(205, 335, 16) * 0.58
            else:
                mouth = _arc(35, 145, 16) * 0.55 - [0, 0.8]
            eye = _fill(_arc(0, 360, 24)[:-1] * 0.11 * half_size, pixel)
            eyes = [eye._replace(points=eye.points + half_size * [x, 0.28]) for x in (-0.35, 0.35)]
            outline = _stroke(circle, line, pixel, closed=True)
            return _join([outline, _stroke(mouth * half_size, line, pixel), *eyes])
    raise ValueError(f"'{shape}' is not a shape")


def build_on_points(
    shape: str, points: Sequence[tuple[float, float]], size: float, line: float, pixel: float
) -> Mesh:
    """Build a line through points, the polygon within them, or dots of a `size` on them."""
    if shape == "dots":
        dot = build("circle", size, size, line, pixel)
        return _join([dot._replace(points=dot.points + point) for point in points or [(0, 0)]])
    # Leave out a point that repeats the one before it, since a line between them has no direction.
    later_points = (point for before, point in pairwise(points) if before != point)
    path = np.array([*points[:1], *later_points], float)
    if len(path) < 2:
        return build("circle", line, line, line, pixel)
    if shape == "line":
        return _stroke(path, line, pixel)
    path = path[:-1] if (path[0] == path[-1]).all() else path
    return _join([_fill_polygon(path), _stroke(path, pixel, pixel, closed=True)])


def _fill_polygon(corners: Points) -> Mesh:
    """Fill a polygon of any form, even one with dents.

    It is cut into horizontal strips, at the height of each corner. Within a strip, the inside lies
    between the first and second edge that cross it, between the third and fourth, and so on. Each
    such area is a trapezium.
    """
    edges = list(zip(corners, np.roll(corners, -1, axis=0), strict=True))
    trapezia = []
    for low, high in pairwise(np.unique(corners[:, 1])):
        sides = []  # for each edge that crosses the strip: its (x, y) at the bottom and at the top
        for (x1, y1), (x2, y2) in edges:
            if min(y1, y2) <= low and high <= max(y1, y2):
                sides.append([(x1 + (y - y1) * (x2 - x1) / (y2 - y1), y) for y in (low, high)])
        sides.sort(key=lambda side: side[0][0] + side[1][0])  # from left to right
        trapezia += [left + right for left, right in zip(sides[::2], sides[1::2], strict=True)]
    points = np.array(trapezia, float).reshape(-1, 2)
    # Each trapezium has four corners, and is two triangles.
    triangles = (4 * np.arange(len(trapezia))[:, None] + [0, 1, 2, 1, 3, 2]).ravel()
    return Mesh(points, np.zeros_like(points), np.ones(len(points)), triangles.astype(np.uint32))


def _arc(first_deg: float, last_deg: float, sides: int) -> Points:
    """Points on the unit circle from one angle to another, with `sides` steps between them."""
    angles = np.radians(np.linspace(first_deg, last_deg, sides + 1))
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _sideways_steps(path: Points, closed: bool) -> Points:
    """For each point, the step that moves both of its edges one unit to the path's right."""
    edges = np.roll(path, -1, axis=0) - path
    # The unit vectors at right angles to the edge after each point, and to the edge before it.
    after = edges[:, ::-1] * [1, -1] / np.hypot(*edges.T)[:, None]
    before = np.roll(after, 1, axis=0)
    if not closed:
        before[0], after[-1] = after[0], before[-1]
    # At a corner the two are merged into a mitre, as in a picture frame. The 0.1 keeps a sharp
    # corner's spike short.
    mitres: Points = (before + after) / np.maximum(1 + (before * after).sum(axis=1), 0.1)[:, None]
    return mitres


def _bands(path: Points, distances: list[float], opacity: list[float], closed: bool) -> Mesh:
    """Copies of a path, each moved to its right by a distance, with the gaps between them filled.

    `opacity` has a value for each copy. Across a gap, the graphics card blends one into the next.
    """
    count, sideways = len(path), _sideways_steps(path, closed)
    here = np.arange(count if closed else count - 1)
    ahead = (here + 1) % count
    # Two triangles for each edge. A point's twin in the next copy comes `count` vertices later.
    band = np.column_stack([here, ahead, here + count, ahead, ahead + count, here + count]).ravel()
    return Mesh(
        np.tile(path, (len(distances), 1)),
        np.concatenate([sideways * distance for distance in distances]),
        np.repeat(opacity, count),
        np.concatenate([band + count * index for index in range(len(distances) - 1)]).astype(
            np.uint32
        ),
    )


def _stroke(path: Points, line: float, pixel: float, closed: bool = False) -> Mesh:
    """A line of this thickness along a path."""
    inner = max(line - pixel, 0) / 2  # from the middle of the line to where its fading begins
    strength = min(line / pixel, 1)  # a line thinner than a pixel is fainter instead
    distances = [-inner - pixel, -inner, inner, inner + pixel]
    return _bands(path, distances, [0, strength, strength, 0], closed)


def _fill(path: Points, pixel: float) -> Mesh:
    """Fill a counter-clockwise outline, all of which can be seen from (0, 0)."""
    edge = _bands(path, [-pixel / 2, pixel / 2], [1, 0], closed=True)  # the rim, which fades out
    here = np.arange(len(path))
    # A fan of triangles from each edge to the centre, which is added as the last vertex.
    fan = np.column_stack([here, np.roll(here, -1), np.full_like(here, len(edge.points))]).ravel()
    centre = np.zeros((1, 2))
    with_centre = _join([edge, Mesh(centre, centre, np.ones(1), edge.triangles[:0])])
    return with_centre._replace(triangles=np.concatenate([edge.triangles, fan]).astype(np.uint32))


def _join(meshes: list[Mesh]) -> Mesh:
    """Make one mesh of several."""
    first_vertices = np.cumsum([0] + [len(mesh.points) for mesh in meshes[:-1]])
    triangles = [mesh.triangles + first for mesh, first in zip(meshes, first_vertices, strict=True)]
    return Mesh(
        np.concatenate([mesh.points for mesh in meshes]),
        np.concatenate([mesh.offsets for mesh in meshes]),
        np.concatenate([mesh.opacity for mesh in meshes]),
        np.concatenate(triangles).astype(np.uint32),
    )
