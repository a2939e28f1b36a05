"""Decide where the task lies in the window, and convert between metres and pixels.

The task is always drawn at true size: a centimetre in the task is a centimetre on the screen.
`lay_out` chooses the pixel of the start position so that the whole task is in view, and mirrors the
picture for a screen that the participant sees in a mirror. Its result is a `Layout`.
"""

from collections.abc import Sequence
from typing import NamedTuple

from rig.display.settings import DisplaySettings
from rig.errors import InputError

Pair = tuple[float, float]  # an x and a y
_ROUNDING_M = 1e-9  # a task that is too large by only a rounding error still fits
_BORDER_M = 0.01  # kept between the task and the edge, where there is room


class Layout(NamedTuple):
    """Where the task lies in the window. Pixels count from its bottom left, y upwards."""

    size_px: tuple[int, int]
    start_px: Pair
    px_per_m: Pair  # negative along a mirrored axis

    def to_px(self, x: float, y: float) -> Pair:
        """The pixel at which a point in metres from the start is drawn."""
        return self.start_px[0] + x * self.px_per_m[0], self.start_px[1] + y * self.px_per_m[1]

    def to_m(self, x: float, y: float) -> Pair:
        """The point, in metres from the start, that is drawn at a pixel."""
        return (x - self.start_px[0]) / self.px_per_m[0], (y - self.start_px[1]) / self.px_per_m[1]

    def visible_m(self) -> tuple[float, float, float, float]:
        """The left, bottom, right and top of the window, in metres from the start."""
        (x0, y0), (x1, y1) = self.to_m(0, 0), self.to_m(*self.size_px)
        return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)


def lay_out(
    settings: DisplaySettings,
    extent: tuple[float, float, float, float],
    size_px: tuple[int, int],
    px_per_m: Pair,
    places: Sequence[str] = (),
) -> Layout:
    """Place the start so that the task is in the window at true size, or refuse.

    `extent` is the rectangle that the task needs: left, bottom, right and top, in metres from the
    start. `places` is for error messages: for each of those four sides, it names the line of the
    paradigm that puts something that far out.
    """
    width, height = size_px[0] / px_per_m[0], size_px[1] / px_per_m[1]
    left, bottom, right, top = extent
    x, y = settings.start or (0.0, 0.0)  # the start, in metres from the window's centre
    beyond = [  # how far each side of the extent lies outside the picture
        -x - left - width / 2,
        -y - bottom - height / 2,
        x + right - width / 2,
        y + top - height / 2,
    ]
    place = places[beyond.index(max(beyond))] if places else ""
    cause = f" What lies farthest out is in {place}." if place else ""
    if right - left > width or top - bottom > height:
        hint = "Use a larger screen or shorter distances"
        if not settings.fullscreen:
            hint = "Set `fullscreen: true` or a larger `window` in the rig file"
        elif settings.size is None:
            hint += ", or give the screen's real `size` in the rig file: this one is an estimate"
        raise InputError(
            f"The task needs {100 * (right - left):.1f} by {100 * (top - bottom):.1f} cm, but "
            f"the picture is {100 * width:.1f} by {100 * height:.1f} cm.{cause}",
            f"{hint}.",
        )
    best_start = _most_central_start(left, right, width), _most_central_start(bottom, top, height)
    x, y = settings.start or best_start
    fits_across = max(-x - left, x + right) <= width / 2 + _ROUNDING_M
    fits_upwards = max(-y - bottom, y + top) <= height / 2 + _ROUNDING_M
    if not (fits_across and fits_upwards):
        raise InputError(
            f"A start at [{100 * x:g} cm, {100 * y:g} cm] puts part of the task off the screen."
            + cause,
            f"In the rig file, leave `start` out or set it to "
            f"[{100 * best_start[0]:.1f} cm, {100 * best_start[1]:.1f} cm].",
        )
    scale_x = -px_per_m[0] if settings.mirror in ("horizontal", "both") else px_per_m[0]
    scale_y = -px_per_m[1] if settings.mirror in ("vertical", "both") else px_per_m[1]
    start_px = size_px[0] / 2 + x * scale_x, size_px[1] / 2 + y * scale_y
    return Layout(size_px, start_px, (scale_x, scale_y))


def _most_central_start(low: float, high: float, room: float) -> float:
    """Along one axis, the start nearest to the window's centre that keeps the task in view.

    The task reaches from `low` to `high`, counted from the start, and the window is `room` long.
    The result counts from the window's centre. All are in metres.
    """
    border = min(_BORDER_M, (room - (high - low)) / 2)
    half = room / 2 - border
    lowest_start, highest_start = -half - low, half - high
    return min(max(0.0, lowest_start), highest_start)
