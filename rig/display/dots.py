"""Work out where each dot of a field of moving dots (a random-dot kinematogram) lies.

The places depend only on a seed and the time. So a dropped frame changes nothing, and a replay or
an analysis can have the same dots again. `rig.display.stimuli` draws them.

The aperture is the disc within which the dots are shown. The coherence is the share of the dots
that all move the same way.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rig.engine.scene import Item

# A dot needs random numbers for four purposes. These codes give each purpose a different number.
_FOR_AGE, _FOR_HEADING, _FOR_DISTANCE, _FOR_POLAR_ANGLE = range(4)


def dot_positions(item: Item, t_s: float) -> NDArray[np.float64]:
    """Each dot of a `moving_dots` item, in metres from its centre, at this time of the session.

    The coherent dots move towards the item's `angle`, and each other one in a direction of its
    own. A dot is born again in a new place when its lifetime is up. One that leaves the aperture
    comes back in on the opposite side, so that the dots stay evenly spread.
    """
    options: Mapping[str, Any] = dict(item.options)
    count, seed, lifetime = int(options["dots"]), int(options["seed"]), options["lifetime"]
    dots = np.arange(count, dtype=np.uint64)
    # `since_s` is when the pattern appeared. `lives` counts the lifetimes that each dot has had.
    # Each dot begins part of the way through a life, so that they are not all reborn at once.
    lives = max(t_s - options["since_s"], 0.0) / lifetime + _uniform(seed, dots, 0, _FOR_AGE)
    life = lives.astype(np.uint64)  # the number of each dot's present life
    age_s = lives % 1 * lifetime
    is_coherent = dots < round(options["coherence"] * count)
    heading = np.where(
        is_coherent, np.radians(item.angle), 2 * np.pi * _uniform(seed, dots, life, _FOR_HEADING)
    )
    radius = item.width / 2
    # Where the dot was born, measured along and across its heading. The square root spreads the
    # dots evenly over the disc's area.
    distance = radius * np.sqrt(_uniform(seed, dots, life, _FOR_DISTANCE))
    polar_angle = 2 * np.pi * _uniform(seed, dots, life, _FOR_POLAR_ANGLE)
    along, across = distance * np.cos(polar_angle), distance * np.sin(polar_angle)
    # The dot moves along a chord of the disc, and wraps from its end to its beginning.
    half_chord = np.sqrt(np.maximum(radius**2 - across**2, 1e-18))
    along = (along + options["speed"] * age_s + half_chord) % (2 * half_chord) - half_chord
    cos, sin = np.cos(heading), np.sin(heading)
    return np.column_stack([along * cos - across * sin, along * sin + across * cos])


def _uniform(seed: int, dots: NDArray[np.uint64], life: Any, purpose: int) -> NDArray[np.float64]:
    """A random number from 0 to 1 for each dot, which the same arguments always give again.

    The bits of the arguments are scrambled together by SplitMix64, a published hash function. The
    constants below are part of its definition.
    """
    bits = np.zeros_like(dots)
    for part in (np.uint64(seed), dots, life * np.uint64(4) + np.uint64(purpose)):
        bits = bits + np.asarray(part, np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        bits ^= bits >> np.uint64(31)
    return (bits >> np.uint64(11)) / 2.0**53  # the top 53 bits, which is all that a float holds
