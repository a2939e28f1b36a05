"""Whether a robot can give a stiffness and a damping without oscillating when its handle is let go.

A simulated spring is always a little late, and a late spring adds energy. If it is too stiff for
the loop's rate and delay, the handle vibrates ever more. `rig.forces.feasible` uses this module to
refuse such forces before a session.

The method is the standard one for digital control. The loop has three parts:

- the handle, a mass with some damping of its own, on which each force is held for one tick;
- the law, which gives the force from the position and the filtered velocity;
- the delay until that force acts.

Each is written as a transfer function: a ratio of two polynomials in z, where z stands for a step
of one tick forward in time. The characteristic polynomial is the product of the three denominators
plus the product of the three numerators. Each of its roots is the factor by which one pattern of
motion grows in a tick, so the loop is stable if no root is larger than 1 in size.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest
from math import exp, expm1

from rig.forces.law import filter_weight
from rig.forces.limits import Limits

# A safety factor. Flexing links and the amplifiers' lag are not in the model, and both lower what a
# real robot can give.
MARGIN = 2.0
# With no spring the handle stays wherever it is left, which is a root of exactly 1. So that this
# passes, a growth as slow as this is allowed.
HARMLESS_GROWTH_PER_S = 0.2

Polynomial = Sequence[complex]  # the coefficients, from the lowest power of z to the highest


@lru_cache(maxsize=1024)
def is_stable(limits: Limits, stiffness: float, damping: complex) -> bool:
    """Whether the loop is stable at this stiffness (N/m) and damping (Ns/m), with no margin.

    A curl is given as the imaginary part of `damping`. With the velocity written as vx + vy j, that
    is a force at right angles to it.
    """
    tick_s, mass = 1 / limits.rate_hz, limits.handle_mass_kg
    friction = limits.handle_damping_ns_m
    # With no force, a velocity falls to `kept` times itself over one tick. Meanwhile the handle
    # goes a distance of `coasted` times that velocity.
    kept = exp(-friction * tick_s / mass)
    coasted = -expm1(-friction * tick_s / mass) * mass / friction
    pushed = (tick_s - coasted) / friction  # metres in one tick, from rest, for each newton
    handle_numerator = [coasted * (1 - kept) / friction - pushed * kept, pushed]
    handle_denominator = _product([-1, 1], [-kept, 1])

    weight = filter_weight(tick_s)  # that the velocity's filter gives to each new value
    law_denominator = [weight - 1, 1]
    per_step = damping * weight / tick_s
    law_numerator = [stiffness * (weight - 1) - per_step, stiffness + per_step]

    # A delay between two whole numbers of ticks is a blend of the two.
    ticks, part = divmod(limits.delay_s / tick_s, 1)
    delay_numerator = [part, 1 - part]
    delay_denominator = [0.0] * (int(ticks) + 1) + [1.0]

    denominator = _product(handle_denominator, _product(law_denominator, delay_denominator))
    numerator = _product(handle_numerator, _product(law_numerator, delay_numerator))
    characteristic = [a + b for a, b in zip_longest(denominator, numerator, fillvalue=0)]
    return _roots_are_within(characteristic, exp(HARMLESS_GROWTH_PER_S * tick_s))


def holds_with_margin(limits: Limits, stiffness: float, damping: float) -> bool:
    """Whether the loop would stay stable with twice the stiffness, and with twice both."""
    if not is_stable(limits, MARGIN * stiffness, damping):
        return False
    return is_stable(limits, MARGIN * stiffness, MARGIN * max(damping, 0.0))


def _product(first: Polynomial, second: Polynomial) -> Polynomial:
    """Multiply two polynomials."""
    result = [0j] * (len(first) + len(second) - 1)
    for i, a in enumerate(first):
        for j, b in enumerate(second):
            result[i + j] += a * b
    return result


def _roots_are_within(polynomial: Polynomial, radius: float) -> bool:
    """Whether all of a polynomial's roots are smaller in size than `radius`.

    This is the Schur-Cohn test, which tells without finding them. The polynomial is first scaled so
    that the radius becomes 1. Each turn then checks that the first coefficient is smaller than the
    last, and leaves a polynomial of one degree less, of which the same question is asked.
    """
    terms = [value * radius**power for power, value in enumerate(polynomial)]
    while len(terms) > 1:
        ratio = terms[0] / terms[-1].conjugate()
        if not abs(ratio) < 1:
            return False
        mirrored = [value.conjugate() for value in reversed(terms)]
        terms = [a - ratio * b for a, b in zip(terms, mirrored, strict=True)][1:]
    return True
