"""Charts of the hand's gain and phase at each frequency of a tracking trial's input.

The input is a sum of sines, and the trials have a gain and a phase for each sine and each pair of
axes. The column `gain_xy_2`, for example, is the gain of the hand's y at the second sine of the
input's x. The page of one session shows these charts.
"""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from rig.analysis.align import Array
from rig.engine.records import Row
from rig.palette import COLORS
from rig.report.figure import Chart, padded_limits
from rig.report.movements import HALF_OF_PAGE, panels_by_block
from rig.report.trials import column, filled_cells

MAX_BLOCKS = 6
MIN_GAIN = 0.05  # below this, a phase is only noise


def responses(rows: list[Row]) -> list[Chart]:
    """For each axis of input and hand, the mean gain and phase in up to `MAX_BLOCKS` blocks."""
    charts = []
    for input_axis, hand_axis in (("x", "x"), ("y", "y"), ("x", "y"), ("y", "x")):
        measured = [row for row in rows if row.get(f"gain_{input_axis}{hand_axis}_1") is not None]
        blocks = list(panels_by_block(measured).items())[:MAX_BLOCKS]
        means = {name: _mean_response(of_block, input_axis, hand_axis) for name, of_block in blocks}
        if not means:
            continue
        title = f"The hand's {hand_axis}, at the input's sines in {input_axis}"
        x = "Frequency (Hz)", padded_limits(*(hertz for hertz, _ in means.values()), 0)
        gain_limits = padded_limits(*(abs(response) for _, response in means.values()), 0, 1)
        gains = Chart(x, ("Gain", gain_limits), HALF_OF_PAGE, title=title)
        phases = Chart(x, ("Phase (°)", (-190, 190)), HALF_OF_PAGE, title=title)
        for (name, (hertz, response)), color in zip(means.items(), cycle(COLORS)):
            gains.line(hertz, abs(response), color, name)
            gains.dots(hertz, abs(response), color)
            clear = abs(response) >= MIN_GAIN
            phases.dots(hertz[clear], np.angle(response[clear], deg=True), color, name)
        charts += [gains, phases]
    return charts


def _mean_response(rows: Sequence[Row], input_axis: str, hand_axis: str) -> tuple[Array, Array]:
    """The distinct frequencies in order, in Hz, and the mean response at each over these trials.

    A response is a complex number, whose size is the gain and whose angle is the phase.
    """
    hertz, values = [], []
    number = 1
    while filled_cells(rows, f"frequency_{input_axis}_{number}_hz"):
        phase = np.radians(
            np.nan_to_num(column(rows, f"phase_{input_axis}{hand_axis}_{number}_deg"))
        )
        hertz.append(column(rows, f"frequency_{input_axis}_{number}_hz"))
        values.append(column(rows, f"gain_{input_axis}{hand_axis}_{number}") * np.exp(1j * phase))
        number += 1
    all_hertz, response = np.concatenate(hertz), np.concatenate(values)
    known = np.isfinite(response)
    distinct = np.unique(all_hertz[known])
    return distinct, np.array([response[known & (all_hertz == one)].mean() for one in distinct])
