"""Refuse, before a session starts, forces that a rig cannot give steadily and in full.

`rig.engine.forces.needs` describes each trial as its force fields (a curl, a channel and so on) and
an `OrdinaryReach`, and calls `refuse_infeasible`. That refuses fields that would make the handle
oscillate. It also refuses a reach in which the guard would step in: because the hand leaves the
fence, goes too fast, or needs more than the *cap*, the largest force that the motors may give.

A `law` is the sum of some fields, as the force `f - K * position - B * velocity`. It has the
constant force as `fx` and `fy`, the stiffness matrix K as `kxx` to `kyy`, and the damping B as
`bxx` to `byy`.
"""

from collections.abc import Sequence
from math import atan2, ceil, cos, hypot, isfinite, sin
from typing import NamedTuple

from rig.errors import InputError
from rig.forces.fields import XY, Channel, ForceField, Guide
from rig.forces.guide import PEAK_OVER_MEAN_SPEED
from rig.forces.law import LinearForce
from rig.forces.limits import Fence, Limits
from rig.forces.stability import holds_with_margin, is_stable

# Even a person who has learnt nothing presses about this hard on a channel's wall.
UNTRAINED_PRESS_N = 3.0
DAMPINGS_TO_SUGGEST = (5, 10, 15, 20, 30, 40, 50, 75, 100)  # Ns/m
POINTS_OF_A_REACH = 20  # the force is worked out at the start and at this many points after it
OVERSHOOT_M = 0.01  # how far past its target an ordinary reach may run
LEAST_STIFFNESS_N_M = 1  # anything less counts as no spring at all


class OrdinaryReach(NamedTuple):
    """A straight, smooth reach, as a trial asks for it. Positions are in the rig's frame.

    `learnt_curl` is the curl, in Ns/m, whose force a trained person presses into a channel.
    `acts_at_start` is false for forces that an event sets, when the hand may be anywhere.
    """

    start: XY
    end: XY
    seconds: float
    learnt_curl: float = 0.0
    acts_at_start: bool = True

    @property
    def peak_speed(self) -> float:
        """The speed in the middle of the reach, in m/s."""
        length = hypot(self.end[0] - self.start[0], self.end[1] - self.start[1])
        return PEAK_OVER_MEAN_SPEED * length / self.seconds

    @property
    def overshoot(self) -> XY:
        """The furthest point to which the hand may run."""
        (x0, y0), (x1, y1) = self.start, self.end
        share = OVERSHOOT_M / (hypot(x1 - x0, y1 - y0) or 1.0)
        return x1 + share * (x1 - x0), y1 + share * (y1 - y0)


def force_needed(fields: Sequence[ForceField], reach: OrdinaryReach) -> float:
    """The largest force, in newtons, that these fields give in an ordinary reach."""
    # A channel's force is the person's own, whichever way its line runs.
    law = LinearForce.of(field for field in fields if not isinstance(field, Channel))
    (x0, y0), (x1, y1) = reach.start, reach.end
    largest = 0.0
    for point in range(POINTS_OF_A_REACH + 1):
        time_share = point / POINTS_OF_A_REACH
        # The share of the way that a minimum-jerk movement has gone, and how fast it grows.
        share = time_share**3 * (10 - 15 * time_share + 6 * time_share**2)
        share_per_s = 30 * time_share**2 * (1 - time_share) ** 2 / reach.seconds
        position = (x0 + share * (x1 - x0), y0 + share * (y1 - y0))
        velocity = (share_per_s * (x1 - x0), share_per_s * (y1 - y0))
        largest = max(largest, hypot(*law.force(*position, *velocity)))
    if any(isinstance(field, Channel) for field in fields):
        largest += max(UNTRAINED_PRESS_N, abs(reach.learnt_curl) * reach.peak_speed)
    return max(largest, _wall_at_start(fields, reach))


def _wall_at_start(fields: Sequence[ForceField], reach: OrdinaryReach) -> float:
    """The force, in newtons, of a channel's wall on a hand that rests at the start."""
    channels = [field for field in fields if isinstance(field, Channel) and reach.acts_at_start]
    # Rounded, since the cap that is printed is the next whole newton.
    return round(sum(field.stiffness * field.distance_to(*reach.start) for field in channels), 6)


def refuse_infeasible(fields: Sequence[ForceField], reach: OrdinaryReach, limits: Limits) -> None:
    """Raise an InputError if the rig would be unstable, or the guard would limit the force.

    The caller adds the paradigm's file and line to the error.
    """
    refuse_unstable(fields, limits)
    law = LinearForce.of(fields)
    # These three are the parts of the force along y that a hand on the x axis can meet.
    if limits.axes == 1 and (law.fy or law.kyx or law.byx):
        raise InputError("This force pushes along y, and a knob cannot.", "Keep it along x.")
    points = [reach.start, reach.end, *(field.to for field in fields if isinstance(field, Guide))]
    for x, y in points:
        if not limits.fence.holds(x, y):
            raise InputError(
                f"The hand is to go to [{100 * x:z.1f} cm, {100 * y:z.1f} cm], outside the fence.",
                _how_to_fit(reach, limits.fence),
            )
    if all(isinstance(field, Guide) for field in fields):  # the hand is only carried: no reach
        return
    if not limits.fence.holds(*reach.overshoot):
        raise InputError(
            f"A reach ends within {100 * OVERSHOOT_M:g} cm of the fence, beyond which the force "
            "would be cut.",
            _how_to_fit(reach, limits.fence),
        )
    if (wall := _wall_at_start(fields, reach)) > limits.max_force_n:
        raise InputError(
            f"This channel's line misses the start, so its wall would hit the resting hand with "
            f"{wall:.0f} N. The motors are capped at {limits.max_force_n:g} N.",
            "'from' and 'to' count from the trial's start. To move the whole reach, use 'start'.",
        )
    if reach.peak_speed > limits.max_speed_m_s:
        raise InputError(
            f"An ordinary reach here peaks at {reach.peak_speed:.2g} m/s, and the motors give "
            f"only damping above {limits.max_speed_m_s:g} m/s.",
            "Ask for slower reaches, or raise 'max_speed' under 'motors' in the rig file.",
        )
    needed = force_needed(fields, reach) + hypot(*limits.gravity_compensation_n)
    if needed > limits.max_force_n:
        raise InputError(
            f"This force reaches {needed:.1f} N in an ordinary reach, and the motors are capped "
            f"at {limits.max_force_n:g} N.",
            f"Weaken it or, if the robot is safe at {ceil(needed)} N, raise 'max_force' under "
            "'motors' in the rig file.",
        )


def _how_to_fit(reach: OrdinaryReach, fence: Fence) -> str:
    """Say where the fence runs, and how long a reach in this direction can be."""
    left, right, near, far = (100 * m for m in (fence.left, fence.right, fence.near, fence.far))
    change = "Move it inside"
    if fence.holds(*reach.start) and not fence.holds(*reach.overshoot):
        room_m = _distance_to_fence(reach, fence) - OVERSHOOT_M
        # Strictly less than the room, since a reach that ends on the fence may round past it.
        half_centimetres = ceil(round(200 * room_m, 6) - 1)
        longest_cm = half_centimetres / 2
        if longest_cm > 0:
            change = f"Keep the hand's reach to {longest_cm:g} cm, with 'distance'"
    return (
        f"The fence has x from {left:g} to {right:g} cm, and y from {near:g} to {far:g} cm. "
        f"{change} or, if the robot reaches further, widen 'fence' under 'motors' in the rig file."
    )


def _distance_to_fence(reach: OrdinaryReach, fence: Fence) -> float:
    """How far it is from a reach's start to the fence, in the reach's direction, in metres."""
    (x0, y0), (x1, y1) = reach.start, reach.end
    dx, dy = x1 - x0, y1 - y0
    shares = []  # how many times the reach's length it is to each side that it heads for
    if dx:
        shares.append(((fence.right if dx > 0 else fence.left) - x0) / dx)
    if dy:
        shares.append(((fence.far if dy > 0 else fence.near) - y0) / dy)
    return min(shares) * hypot(dx, dy)


def refuse_unstable(fields: Sequence[ForceField], limits: Limits) -> None:
    """Raise an InputError if the rig's rate and delay would make these fields oscillate.

    A negative stiffness or viscosity pushes the hand away on purpose, and is not refused. The
    guard's speed limit and fence contain it.
    """
    law = LinearForce.of(fields)
    if not isfinite(sum(law)):
        hint = "Give finite numbers, and give a channel two different ends."
        raise InputError("This force cannot be computed.", hint)
    extra_stiffness = extra_damping = 0.0
    if any(isinstance(field, Guide) for field in fields):
        extra_stiffness, extra_damping = limits.guide_stiffness_n_m, limits.guide_damping_ns_m
    # Stiffness and damping may differ with the direction, so try each where it is most extreme.
    stiffnesses = (law.kxx, law.kxy, law.kyx, law.kyy)
    dampings = (law.bxx, law.bxy, law.byx, law.byy)
    least_damping = float("inf")
    for angle in (*_main_directions(stiffnesses), *_main_directions(dampings)):
        stiffness = max(0.0, _along(stiffnesses, angle) + extra_stiffness)
        damping = _along(dampings, angle) + extra_damping
        if stiffness < LEAST_STIFFNESS_N_M:
            damping = max(0.0, damping)
        least_damping = min(least_damping, damping)
        refuse_unstable_pair(stiffness, damping, limits)

    # A curl acts across the movement, and so shows in none of those directions. `is_stable` takes
    # it as the imaginary part of the damping.
    curl = (law.bxy - law.byx) / 2
    if curl and not is_stable(limits, 0.0, complex(least_damping, curl)):
        raise InputError(
            f"A curl of {abs(curl):.3g} Ns/m would spin the free handle ever faster, "
            f"{_rate_and_delay(limits)}.",
            "Weaken it, add 'viscous', or raise 'rate' under 'motors' in the rig file.",
        )


def refuse_unstable_pair(stiffness: float, damping: float, limits: Limits) -> None:
    """Raise an InputError unless this stiffness and damping hold steady along one direction."""
    if holds_with_margin(limits, stiffness, damping):
        return
    what = f"A damping of {damping:.4g} Ns/m"
    if stiffness >= LEAST_STIFFNESS_N_M:
        what = f"A stiffness of {stiffness:.0f} N/m with a damping of {damping:.3g} Ns/m"
    steady = [value for value in DAMPINGS_TO_SUGGEST if holds_with_margin(limits, stiffness, value)]
    hint = "Lower the stiffness, or raise 'rate' under 'motors' in the rig file."
    if steady:
        span = f"{steady[0]} to {steady[-1]}" if len(steady) > 1 else steady[0]
        hint = f"A damping of {span} Ns/m would hold."
    raise InputError(
        f"{what} could oscillate when the handle is let go, {_rate_and_delay(limits)}.", hint
    )


def _rate_and_delay(limits: Limits) -> str:
    return f"at {limits.rate_hz:g} Hz with a delay of {1000 * limits.delay_s:.2g} ms"


def _main_directions(matrix: Sequence[float]) -> tuple[float, float]:
    """The angles, in radians, along which a matrix (xx, xy, yx, yy) is strongest and weakest."""
    xx, xy, yx, yy = matrix
    return atan2(xy + yx, xx - yy) / 2, atan2(-xy - yx, yy - xx) / 2


def _along(matrix: Sequence[float], angle: float) -> float:
    """The strength of a matrix (xx, xy, yx, yy) along a direction, which is given in radians."""
    xx, xy, yx, yy = matrix
    c, s = cos(angle), sin(angle)
    return round(xx * c * c + (xy + yx) * c * s + yy * s * s, 6)
