"""Random draws that depend on their key alone, so that a repeat or a resume shifts nothing.

A key is a text that is made of the session's seed, a place in the paradigm and the trial. It is
scrambled (hashed) into a number that looks random, and the same key always gives the same number.

`replay --verify` checks stored sessions against these draws, so a change here is a change of the
data format.
"""

from collections.abc import Callable
from hashlib import blake2b
from random import Random
from statistics import NormalDist

_HASH_BYTES = 6
_HASH_RANGE: int = 256**_HASH_BYTES
_inverse_normal = NormalDist().inv_cdf


def _hash_of(key: str) -> int:
    """Turn a key into a whole number below _HASH_RANGE that looks random."""
    return int.from_bytes(blake2b(key.encode(), digest_size=_HASH_BYTES).digest(), "big")


def uniform(key: str) -> float:
    """Draw a number strictly between 0 and 1."""
    return (_hash_of(key) + 0.5) / _HASH_RANGE


def normal(key: str) -> float:
    """Draw from the standard normal distribution."""
    return _inverse_normal(uniform(key))


def stream(key: str) -> Callable[[], float]:
    """Return a function that gives another number from 0 up to 1 each time that it is called."""
    return Random(_hash_of(key)).random


def order(key: str, count: int) -> list[int]:
    """Draw an order of the numbers below `count`."""
    # Python keeps `random()` the same across versions, but not `shuffle()`.
    draw = stream(key)
    return sorted(range(count), key=lambda _: draw())
