"""The arithmetic of a calibration: where to put the hand, and which geometry fits the counts.

`marks_for` lists the marks, which are the known places at which the person holds the hand.
`rig.hardware.calibration` reads the device's counts at each. `fit_geometry` then finds the settings
with which the geometry turns those counts into those places, as nearly as it can.

In the helpers, `mark_points` and `mark_counts` are arrays with a row for each mark: its x and y in
metres, and the count of each channel there.
"""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from rig.errors import JobError
from rig.hardware.geometry import Arm, Cartesian, Geometry, Joystick, Knob, Point

Counts = Sequence[Sequence[float]]  # a row for each mark
# Counts that vary less than this along some direction, as a share of their range, did not follow
# the hand in that direction.
RANK_TOLERANCE = 0.02


class CalibrationMark(NamedTuple):
    """A place to put the hand, in metres from the start, and the words that ask for it."""

    point: Point
    instruction: str


class GeometryFit(NamedTuple):
    """The settings that fit the marks best, and how far they miss each mark."""

    settings: dict[str, Any]  # the geometry's settings that were fitted, like `scale` and `origin`
    misses: list[float]  # metres from each mark to where the fitted geometry puts the hand

    @property
    def residual(self) -> float:
        """The root mean square of the misses."""
        return math.hypot(*self.misses) / math.sqrt(len(self.misses))


def marks_for(geometry: Geometry, reach: float) -> list[CalibrationMark]:
    """The marks for a kind of geometry. The first is the start position.

    A knob is turned to four angles, and a joystick pushed four ways. For any other device the marks
    are a 3 by 3 grid, `reach` metres apart.
    """
    if isinstance(geometry, Knob):
        marks = [CalibrationMark((0.0, 0.0), "Turn the knob to its start position")]
        for angle in (45, 90, -45, -90):
            way = "clockwise" if angle > 0 else "counter-clockwise"
            instruction = f"Turn the knob {abs(angle)} degrees {way} from the start"
            marks.append(CalibrationMark((angle * geometry.per_degree, 0.0), instruction))
        return marks
    if isinstance(geometry, Joystick):
        radius = geometry.radius
        ways = {
            "right": (radius, 0.0),
            "left": (-radius, 0.0),
            "forward": (0.0, radius),
            "back": (0.0, -radius),
        }
        pushes = [
            CalibrationMark(point, f"Hold the stick fully {way}") for way, point in ways.items()
        ]
        return [CalibrationMark((0.0, 0.0), "Let go of the stick"), *pushes]
    grid_steps = ((1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1))
    marks = [CalibrationMark((0.0, 0.0), "Move to the start position")]
    for x, y in grid_steps:
        sideways = {1: "right", -1: "left"}.get(x)
        forwards = {1: "ahead", -1: "back"}.get(y)
        where = " and ".join(f"{reach * 100:g} cm {way}" for way in (sideways, forwards) if way)
        marks.append(CalibrationMark((x * reach, y * reach), f"From the start, move {where}"))
    return marks


def fit_geometry(geometry: Geometry, points: Sequence[Point], counts: Counts) -> GeometryFit:
    """Fit the geometry, by least squares, to the counts that were seen at the points."""
    mark_counts = np.array(counts, float)
    mark_points = np.array(points, float)
    spread = np.ptp(mark_counts, axis=0)  # each channel's range
    axes_followed = 0
    if spread.all():
        # The rank is the number of independent directions in which the counts have varied.
        axes_followed = np.linalg.matrix_rank(
            (mark_counts - mark_counts[0]) / spread, RANK_TOLERANCE
        )
    if axes_followed < geometry.axes:
        raise JobError(
            "The counts did not follow the hand along every axis. "
            "Check the wiring and the geometry's 'channels', and move to each mark."
        )
    if isinstance(geometry, Cartesian):
        # Regress the points on the counts, and then solve for the counts that give (0, 0).
        centred_counts = mark_counts - mark_counts.mean(axis=0)
        matrix = np.linalg.lstsq(centred_counts, mark_points, rcond=None)[0].T
        origin = mark_counts.mean(axis=0) - np.linalg.solve(matrix, mark_points.mean(axis=0))
        settings = {"scale": matrix.tolist(), "origin": origin.tolist()}
    elif isinstance(geometry, Arm):
        settings = _fit_arm(geometry, mark_points, mark_counts)
    elif isinstance(geometry, Knob):
        counts_per_metre, origin = np.polyfit(mark_points[:, 0], mark_counts[:, 0], 1).tolist()
        settings = {
            "origin": [origin],
            "counts_per_turn": counts_per_metre * geometry.per_degree * 360,
        }
    else:
        assert isinstance(geometry, Joystick)
        settings = _fit_joystick(geometry, mark_points, mark_counts)
    misses = np.linalg.norm(_errors(geometry, settings, mark_points, mark_counts), axis=1)
    return GeometryFit(settings, misses.tolist())


def _fit_joystick(stick: Joystick, mark_points: Any, mark_counts: Any) -> dict[str, Any]:
    """Fit a stick's `travel`: the counts from its centre to a full push.

    Its start is where it springs back to, even if that is off centre.
    """
    travel = []
    for axis in range(2):
        counts_per_metre = float(np.polyfit(mark_points[:, axis], mark_counts[:, axis], 1)[0])
        # The geometry divides by the travel, so it must not be 0.
        travel.append(counts_per_metre * stick.radius or 1e-9)
    return {"origin": mark_counts[0].tolist(), "travel": travel}


def _errors(
    geometry: Geometry, settings: dict[str, Any], mark_points: Any, mark_counts: Any
) -> Any:
    """The x and y from each mark to where the geometry, with these settings, puts the hand."""
    to_metres = geometry.model_copy(update=settings).mapping()
    return np.array([to_metres(*row) for row in mark_counts.tolist()]) - mark_points


def _fit_arm(arm: Arm, mark_points: Any, mark_counts: Any) -> dict[str, Any]:
    """Fit an arm's counts and angles at the start, and the direction of each encoder.

    The lengths of its links are not fitted. The optimiser varies a `guess` of four numbers, all in
    degrees: the two joints' angles at the start position, and how far each joint was from there at
    the first mark.
    """
    from scipy.optimize import least_squares

    def settings(guess: Any, counts_per_turn: list[float]) -> dict[str, Any]:
        first, second, first_shift, second_shift = map(float, guess)
        origin = [
            mark_counts[0, 0] + first_shift * counts_per_turn[0] / 360,
            mark_counts[0, 1] + second_shift * counts_per_turn[1] / 360,
        ]
        angles = [math.remainder(first, 360), math.remainder(second, 360)]  # from -180 to 180
        return {
            "angles": angles,
            "counts_per_turn": counts_per_turn,
            "origin": list(map(float, origin)),
        }

    def errors(guess: Any, counts_per_turn: list[float]) -> Any:
        return _errors(arm, settings(guess, counts_per_turn), mark_points, mark_counts).ravel()

    # The optimiser can settle on a poor fit near where it starts (a local minimum). So it starts
    # from several postures, with each encoder counting either way, and the best fit is kept.
    encoder_signs = product((1, -1), repeat=2)
    first_angles, second_angles = (45, -135), (100, -100)
    results = []
    for signs, first, second in product(encoder_signs, first_angles, second_angles):
        counts_per_turn = [
            sign * counts for sign, counts in zip(signs, arm.counts_per_turn, strict=True)
        ]
        result = least_squares(errors, [first, second, 0, 0], args=(counts_per_turn,), max_nfev=40)
        results.append((result.cost, settings(result.x, counts_per_turn)))
    _, best_settings = min(results, key=lambda result: result[0])
    return best_settings
