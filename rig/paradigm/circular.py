"""The mean, median and SD of past angles, which may lie on both sides of 180 degrees.

Under a rotation of 180 degrees, hand angles of 178 and -178 are neighbours, and their mean is 180.
So `expressions` uses these versions in a call such as `mean(past("hand_angle_deg"))`. Angles that
do not straddle 180 are summarised as plain numbers.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import Any

from rig import angles
from rig.paradigm.history import PastValues

SUMMARIES = ("mean", "median", "sd")
# The results that are logged from -180 to 180. A rotation is not among them: it keeps its sign.
MEASURED_ANGLE = re.compile(r"(left_|right_)?((hand|cursor)_angle(_2)?|task_error|report)_deg")


def on_the_circle(name: str, for_numbers: Callable[..., Any]) -> Callable[..., Any]:
    """Return the version for angles of 'mean', 'median' or 'sd', given the one for numbers."""

    def summarise(values: Sequence[float], **default: Any) -> Any:
        # A list from past() is a `PastValues`, which can give its sorted values more quickly.
        ordered = values.ordered() if isinstance(values, PastValues) else sorted(values)
        negatives = bisect_left(ordered, 0)  # how many of the angles are below 0
        has_both_signs = 0 < negatives < len(ordered)
        if not has_both_signs or ordered[negatives] - ordered[negatives - 1] <= 180:
            return for_numbers(values, **default)
        # The angles gather around 180, so each negative one is taken a whole turn further.
        if name == "mean":
            return angles.wrap(for_numbers(values) + 360 * negatives / len(values))
        unwrapped = [*ordered[negatives:], *(angle + 360 for angle in ordered[:negatives])]
        return for_numbers(unwrapped) if name == "sd" else angles.wrap(for_numbers(unwrapped))

    return summarise
