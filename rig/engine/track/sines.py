"""An input that is a sum of sines, and the hand's gain and phase at each of its frequencies.

The settings `sines_x` and `sines_y` add sines to a tracking trial's input, each written like
`{frequency: 0.25 Hz, amplitude: 2 cm, phase: 0}`. This module reads and checks them, computes their
sum, and fits the hand's response to each (`FrequencyResponse`). The warm-up, at the beginning of a
trial, is left out of that fit.

In a column such as `gain_xy_2`, the first letter is the input's axis, the second is the hand's, and
the number is the sine's. `tau` is 2 pi.
"""

from cmath import exp, phase
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from math import ceil, cos, degrees, radians, sin, tau
from operator import mul
from typing import Any, NamedTuple

from rig import angles, units
from rig.engine.records import Row
from rig.paradigm import kinds
from rig.paradigm.settings import Column, Conflict, Settings
from rig.paradigm.values import Constant, ListValue, Value

MAX_SINES = 16  # on each axis
AXES = ("x", "y")


class Frequency(kinds.Number):
    """The kind of value that is a frequency, written like '0.25 Hz'."""

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "description", "frequency")  # the way to change a frozen dataclass

    def read(self, text: str) -> Any:
        """Read a number with its unit."""
        return units.quantity(text, "rate")

    def schema(self) -> kinds.Schema:
        """Describe the text of a frequency, as a JSON schema for editors."""
        return {"type": "string", "pattern": "^[-+0-9.eE]+ ?Hz$"}


SINE_FIELDS = {"frequency": Frequency(0.001, 20), "amplitude": kinds.length(), "phase": kinds.ANGLE}
# What `sines_x` and `sines_y` may hold: a list of sines, or `off`. Each has a kind of its own, so
# that a value's kind tells which axis it is for.
KINDS = {axis: kinds.Off(kinds.ListOf(kinds.Record(SINE_FIELDS), MAX_SINES), ()) for axis in AXES}


class Sine(NamedTuple):
    """One sine of the input: amplitude * sin(360 * frequency * t + phase). `number` is from 1."""

    axis: str
    number: int
    frequency: float
    amplitude: float
    phase_deg: float


def sines_of(settings: Settings) -> list[Sine]:
    """A trial's sines, those of x first."""
    return [
        Sine(axis, number, entry["frequency"], entry["amplitude"], entry.get("phase", 0.0))
        for axis in AXES
        for number, entry in enumerate(settings[f"sines_{axis}"], 1)
    ]


def sum_at(sines: Sequence[Sine], t: float, warm_up_s: float) -> tuple[float, float]:
    """The x and y of these sines at a time. They grow to their full size during the warm-up."""
    size = min(t / warm_up_s, 1.0) if warm_up_s else 1.0
    sums = dict.fromkeys(AXES, 0.0)
    for axis, _, frequency, amplitude, phase_deg in sines:
        sums[axis] += size * amplitude * sin(tau * frequency * t + radians(phase_deg))
    return sums["x"], sums["y"]


def columns(values: Iterable[Value]) -> list[Column]:
    """The columns of a paradigm that writes these values: enough for its longest lists of sines."""
    counts = dict.fromkeys(AXES, 0)
    for value in values:
        for axis, kind in KINDS.items():
            if value.kind is kind:
                counts[axis] = max(counts[axis], _most_sines(value))
    return [column for axis, count in counts.items() for column in _columns_of(axis, count)]


def _most_sines(value: Value) -> int:
    """The largest number of sines that a written value can give."""
    if isinstance(value, Constant):
        return len(value.value)
    if type(value) is ListValue:  # a list with something computed in it, and not a generator
        return len(value.items)
    # A generator's lists are its parts, which `columns` meets as values of their own. An expression
    # could give any number.
    return 0 if value.parts() else MAX_SINES


def _columns_of(axis: str, count: int) -> list[Column]:
    columns = []
    for number in range(1, count + 1):
        sine = f"sine {number} of the input's {axis}"
        columns.append(Column(f"frequency_{axis}_{number}_hz", f"The frequency of {sine}."))
        for hand_axis in AXES:
            of_hand = f"of the hand's {hand_axis}"
            gain = f"The amplitude {of_hand} at that frequency, over that of {sine}."
            lead = f"The phase {of_hand}, less that of {sine}. A lag is negative."
            columns.append(Column(f"gain_{axis}{hand_axis}_{number}", gain))
            columns.append(Column(f"phase_{axis}{hand_axis}_{number}_deg", lead))
    return columns


def conflict(settings: Settings) -> Conflict | None:
    """Find sines that are incomplete, or that a trial of this length cannot tell apart.

    Returns the setting to blame, the problem and a hint, or None if all is well.
    """
    for axis in AXES:
        name = f"sines_{axis}"
        if any(not {"frequency", "amplitude"} <= entry.keys() for entry in settings[name]):
            hint = "Write each like {frequency: 0.25 Hz, amplitude: 2 cm, phase: 0}."
            return name, "A sine needs a frequency and an amplitude.", hint
    sines = sines_of(settings)
    measured_s = settings["duration"] - settings["warm_up"]
    if sines and measured_s <= 0:
        return "warm_up", "The warm-up takes the whole trial.", "Make 'duration' longer."
    # Two frequencies can be told apart if one gains a whole cycle on the other. The lowest must
    # also be told from a constant, whose frequency is 0.
    from_zero = [Sine("", 0, 0.0, 0.0, 0.0), *sorted(sines, key=lambda sine: sine.frequency)]
    for low, high in pairwise(from_zero):
        apart = high.frequency - low.frequency
        if apart == 0 and low.axis == high.axis:
            return f"sines_{high.axis}", f"Two sines have {high.frequency:g} Hz.", "Keep one."
        if 0 < round(apart * measured_s, 9) < 1:
            problem = (
                f"In {measured_s:g} s, {high.frequency:g} Hz cannot be told from "
                f"{low.frequency:g} Hz."
            )
            hint = f"Track for {ceil(round(1 / apart, 9))} s or more after the warm-up."
            return f"sines_{high.axis}", problem, hint
    return None


class FrequencyResponse:
    """Fits a constant, and a sine of each frequency, to the hand by least squares.

    The fitted functions, or *waves*, are 1 and the sin and cos of each frequency. The integral of
    the hand's position times each wave is gathered tick by tick. Multiplying those integrals by a
    matrix that is known beforehand then gives each wave's weight.

    The fit is exact for a trial of any length, so the sines need not complete whole cycles. Time
    counts from the go cue, and the warm-up is left out.
    """

    def __init__(self, settings: Settings) -> None:
        self._sines = sines_of(settings)
        self._frequencies = tuple(sorted({sine.frequency for sine in self._sines}))
        self._from_s = settings["warm_up"]
        self._fit_matrix = _fit_matrix(self._frequencies, self._from_s, settings["duration"])
        # For each axis of the hand, the integral of its position times each wave.
        self._sums = {axis: [0.0] * len(self._fit_matrix) for axis in AXES}
        self._last: tuple[float, float, float] | None = None  # the last time, x and y

    def add(self, t: float, x: float, y: float) -> None:
        """Take in the hand's position at a time. Between two, it moved in a straight line."""
        last_s, last_x, last_y = self._last or (t, x, y)
        self._last = (t, x, y)
        seconds = t - max(last_s, self._from_s)
        if seconds <= 0:
            return
        # The hand and the waves are taken at the middle of these seconds. That lies this share of
        # the way back to the last position.
        back = seconds / 2 / (t - last_s)
        waves = _waves(self._frequencies, t - seconds / 2)
        middles = (x + back * (last_x - x), y + back * (last_y - y))
        for axis, middle in zip(AXES, middles, strict=True):
            area = middle * seconds
            pairs = zip(self._sums[axis], waves, strict=True)
            self._sums[axis] = [total + area * wave for total, wave in pairs]

    def cells(self, hand_axes: Sequence[str]) -> Row:
        """The trial's frequency, gain and phase for each sine, by the names of their columns.

        If the input has one frequency on both axes, the two responses cannot be told apart. Each of
        those sines is then compared only with the hand on its own axis.
        """
        row: Row = {}
        fits = {  # a matrix times a vector, for each axis
            axis: [sum(map(mul, line, self._sums[axis])) for line in self._fit_matrix]
            for axis in hand_axes
        }
        for axis, number, frequency, amplitude, phase_deg in self._sines:
            row[f"frequency_{axis}_{number}_hz"] = frequency
            shared = sum(sine.frequency == frequency for sine in self._sines) > 1
            # A fit holds the constant, and then the sin's and the cos's weight at each frequency.
            sin_index = 1 + 2 * self._frequencies.index(frequency)
            for hand_axis in (axis,) if shared else hand_axes:
                # A complex number whose size is the gain, and whose angle is the hand's phase.
                fit = fits[hand_axis]
                response = complex(fit[sin_index], fit[sin_index + 1]) / amplitude
                response *= exp(-1j * radians(phase_deg))
                row[f"gain_{axis}{hand_axis}_{number}"] = gain = round(abs(response), 9)
                lead_deg = angles.wrap(degrees(phase(response))) if gain else None
                row[f"phase_{axis}{hand_axis}_{number}_deg"] = lead_deg
        return row


def _waves(frequencies: Sequence[float], t: float) -> list[float]:
    """The functions that are fitted, at a time: 1, and the sin and cos of each frequency."""
    waves = [1.0]
    for frequency in frequencies:
        waves += sin(tau * frequency * t), cos(tau * frequency * t)
    return waves


@lru_cache(maxsize=64)  # filled by the rehearsal before the session, so that no trial has to wait
def _fit_matrix(frequencies: tuple[float, ...], from_s: float, to_s: float) -> list[list[float]]:
    """The matrix that turns the integrals of the hand times each wave into the waves' weights.

    As in any least-squares fit, it is the inverse of the matrix that holds the integral of each
    product of two of `_waves`.
    """
    # Each wave as (rate, offset) in cos(rate * t + offset). A sine is a cosine a quarter turn late.
    waves = [(0.0, 0.0), *((tau * f, offset) for f in frequencies for offset in (-tau / 4, 0.0))]

    def integral(rate: float, offset: float) -> float:
        if rate == 0:
            return cos(offset) * (to_s - from_s)
        return (sin(rate * to_s + offset) - sin(rate * from_s + offset)) / rate

    def of_product(one: tuple[float, float], other: tuple[float, float]) -> float:
        """The integral of two waves' product, by cos A cos B = (cos(A - B) + cos(A + B)) / 2."""
        (rate, offset), (other_rate, other_offset) = one, other
        of_difference = integral(rate - other_rate, offset - other_offset)
        return (of_difference + integral(rate + other_rate, offset + other_offset)) / 2

    return _inverse([[of_product(one, other) for other in waves] for one in waves])


def _inverse(matrix: list[list[float]]) -> list[list[float]]:
    """Invert a positive definite matrix by Gauss-Jordan elimination.

    It is written out because `reachrig check` runs this, and must not import NumPy.
    """
    size = len(matrix)
    rows = [[*row, *(float(i == j) for j in range(size))] for i, row in enumerate(matrix)]
    for i in range(size):
        pivot = rows[i] = [value / rows[i][i] for value in rows[i]]
        for j, row in enumerate(rows):
            if j != i:
                rows[j] = [value - row[i] * step for value, step in zip(row, pivot, strict=True)]
    return [row[size:] for row in rows]
