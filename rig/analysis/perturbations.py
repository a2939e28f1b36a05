"""Which way a person was pushed, as far as one measure goes.

Someone who meets a +30° rotation learns to reach at -30°, and someone who meets -30° at +30°, so
their plain mean is 0. Whatever averages over people therefore asks `perturbations` how each trial
was pushed, and then aligns the signs, refuses or warns. `pushed_opposite_ways` decides whether
people can share a learning curve.

A *push* is a number for one trial. It is positive for a perturbation that sends the cursor or the
hand counter-clockwise of the target, negative for clockwise, and 0 for none. A `measure` is the
name of the column that is averaged.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rig.analysis.align import Array, wrapped

if TYPE_CHECKING:
    import pandas as pd

Table: TypeAlias = "pd.DataFrame | Mapping[str, Sequence[Any]]"  # the trials' cells, by column

_HANDS = ("left_", "right_")  # how the names of each hand's own columns begin
_RECENT_TRIALS = 20  # this many perturbed trials before an after-effect give it its direction
_LONG_BLOCK = 15  # so many perturbed trials are hardly ever pushed one way by chance
_FEW_REVERSALS = 2  # a schedule with no more is neither random nor alternating
_USUAL_DISTANCE_M = 0.1  # of a target, for a table that does not say
_MEASURES_OF_FORCE = re.compile(r"(left_|right_)?(lateral_error|(expected_|measured_)?curl)_")
_ANGLES_FROM_TARGET = re.compile(
    r"(left_|right_)?((hand|cursor|peak_speed)_angle(_2)?|task_error|report)(_aligned)?_deg$"
)


def is_cross_phase(measure: str) -> bool:
    """Whether it is the phase at which a tracking hand's y follows a sine in x, or the reverse."""
    return measure.startswith(("phase_xy_", "phase_yx_"))


def is_mirrored(measure: str) -> bool:
    """Whether this is one of the built-in measures that are mirrored when the perturbation is."""
    is_sideways = _MEASURES_OF_FORCE.match(measure) or _ANGLES_FROM_TARGET.match(measure)
    return bool(is_sideways) or is_cross_phase(measure)


def mirrored(values: Array, sign: Array, measure: str) -> Array:
    """The values as they would be in a mirror where `sign` is -1, and unchanged where it is 1."""
    if is_cross_phase(measure):  # the mirror image of a sine is half a cycle later
        return wrapped(values + 180 * (sign < 0))
    return sign * values


def perturbations(
    trials: Table, measure: str, person: NDArray[Any] | None = None, *, trust_flip: bool = False
) -> Array:
    """Each trial's push. `person` says whose each trial is, if they are not all one person's.

    The size of a push is in degrees, or for a force in Ns/m or N. A person may have met several
    kinds of perturbation, and then those count that bear most directly on the measure. The pushes
    for an aligned measure are multiplied by the paradigm's flip, as the measure was.

    A reward zone or a target's jump can follow the hand, so that a poor learner seems to be pushed
    the other way. With `trust_flip`, these go by the paradigm's flip if it has one, with a size
    of 1. Such pushes tell only whether two trials were pushed alike.
    """
    hand = next((hand for hand in _HANDS if measure.startswith(hand)), "")
    # A hand that was never perturbed can still be drawn along by the other.
    hands = [hand, _HANDS[1 - _HANDS.index(hand)]] if hand else [hand]
    declared_flip = _numbers(trials, "analysis_flip")
    flip = np.where(declared_flip < 0, -1.0, 1.0)
    pushes, is_of_goal = np.zeros(len(flip)), np.zeros(len(flip), bool)
    person = np.zeros(len(pushes)) if person is None else person
    for one_hand in hands:
        kinds = _kinds_of_push(trials, one_hand, measure)
        for kind in kinds:
            has_none_yet = ~np.isin(person, person[pushes != 0])
            pushes[has_none_yet] = kind[has_none_yet]
            is_of_goal[has_none_yet] = kind is kinds[-1]
    if trust_flip:
        is_replaced = is_of_goal & (pushes != 0) & ~np.isnan(declared_flip)
        # Once they are flipped, these go the same way as the other people's perturbations.
        usual_sign = np.sign((flip * pushes)[~is_replaced].sum()) or 1
        pushes = np.where(is_replaced, usual_sign * flip, pushes)
    return flip * pushes if "_aligned_" in measure else pushes


def _kinds_of_push(trials: Table, hand: str, measure: str) -> list[Array]:
    """The pushes on one hand by each kind of perturbation, with the most telling kind first.

    `hand` is 'left_' or 'right_', or '' for the hand in use or the mean of two that share a cursor.
    The last kind is that of `_of_goal`.
    """
    # The column is called 'rig_cursors' if the paradigm uses 'cursors' for a value of its own.
    cursors = _cells(trials, "rig_cursors" if "rig_cursors" in trials else "cursors")
    is_shared = np.array([str(cell) == "shared" for cell in cursors], bool)
    cursor, force, goal = (push(trials, hand) for push in (_of_cursor, _of_force, _of_goal))
    if is_shared.any():
        # A shared cursor lies at the mean of the hands, each after its own manipulations. The
        # trial's then act on that mean, and both hands learn from the result.
        of_shared = _of_cursor(trials, "") + sum(_of_cursor(trials, one) for one in _HANDS) / 2
        cursor = np.where(is_shared & (of_shared != 0), of_shared, cursor)
        goal = np.where(is_shared, _of_goal(trials, ""), goal)
        if not hand:
            force = np.where(is_shared, sum(_of_force(trials, one) for one in _HANDS) / 2, force)
    if _MEASURES_OF_FORCE.match(measure):
        return [force, cursor, goal]
    return [np.where(cursor == 0, force, cursor), goal]


def _of_cursor(trials: Table, hand: str) -> Array:
    """The push of a clamp, or else that of a rotation and a shift together, in degrees."""
    shift = (_numbers(trials, f"{hand}shift_{axis}_m", 0) for axis in "xy")
    distance = _numbers(trials, f"{hand}distance_m", _USUAL_DISTANCE_M)
    shift_deg = np.degrees(np.arctan2(_across_reach(trials, hand, *shift), distance))
    clamp = _numbers(trials, f"{hand}clamp_deg")
    rotation = _numbers(trials, f"{hand}rotation_deg", 0)
    return wrapped(np.where(np.isnan(clamp), rotation + shift_deg, clamp))


def _of_force(trials: Table, hand: str) -> Array:
    """The push of a curl field in Ns/m, or else that of a load in N."""
    curl = _numbers(trials, f"{hand}curl_ns_m", 0)
    # A load has no column of its own. The column `force` holds the whole setting, as JSON.
    settings = [str(cell) for cell in _cells(trials, f"{hand}force")]
    load_of = {text: _load_in(text) for text in set(settings)}
    loads = np.array([load_of[text] for text in settings], float).reshape(-1, 2)
    return np.where(curl == 0, _across_reach(trials, hand, *loads.T), curl)


def _load_in(setting: str) -> tuple[float, float]:
    """The x and y of the load in a cell of `force`. In a lab's table, that may hold anything."""
    try:
        x, y = json.loads(setting)["load"]
        return float(x), float(y)
    except (ValueError, TypeError, KeyError):
        return 0.0, 0.0


def _of_goal(trials: Table, hand: str) -> Array:
    """The push of a target's jump and a shifted reward zone, in degrees.

    These draw the hand towards them, as a rotation of the opposite sign would.
    """
    low, high = (_numbers(trials, f"{hand}reward_{end}_deg") for end in ("low", "high"))
    jump = _numbers(trials, f"{hand}target_jump_deg", 0)
    return -wrapped(jump + np.nan_to_num(low + high) / 2).round(6)


def _across_reach(trials: Table, hand: str, x: Array, y: Array) -> Array:
    """The part of each vector that points counter-clockwise of the way to the trial's target."""
    target = np.radians(_numbers(trials, f"{hand}target_deg"))
    across: Array = np.nan_to_num(y * np.cos(target) - x * np.sin(target)).round(9)
    return across


def _cells(trials: Table, name: str) -> Any:
    """A column's cells, which are all None if the table lacks it."""
    if name in trials:
        return trials[name]
    return [None] * len(next(cells for _, cells in trials.items()))


def _numbers(trials: Table, name: str, otherwise: float = np.nan) -> Array:
    """A column as floats, with `otherwise` where it is empty or absent."""
    cells = _cells(trials, name)
    if hasattr(cells, "to_numpy"):  # pandas has an empty cell of its own, which is not NaN
        cells = cells.to_numpy(float, na_value=np.nan)
    values = np.array(cells, float)
    return np.where(np.isnan(values), otherwise, values)


def prevailing_direction(pushes: Array) -> int:
    """The sign that these pushes mostly had: 1, -1, or 0 for neither.

    A sign prevails if it has over three quarters of their summed sizes.
    """
    total = pushes.sum()
    return int(np.sign(total)) if abs(total) > 0.5 * np.abs(pushes).sum() else 0


def direction_in(pushes: Array, chosen: NDArray[np.bool_]) -> int:
    """The direction that prevailed in the `chosen` ones of a person's trials, which are in order.

    Trials with no perturbation, such as a washout, take the direction of those before them.
    """
    if pushes[chosen].any():
        return prevailing_direction(pushes[chosen])
    before = pushes[: chosen.argmax()]
    return prevailing_direction(before[before != 0][-_RECENT_TRIALS:])


def pushed_opposite_ways(trials: Table, pushes: Array, session: NDArray[Any]) -> bool:
    """Whether some of these sessions were pushed one way while others were pushed the opposite way.

    `session` says which each trial belongs to, and a session's trials are in order. Sessions are
    compared on the same day and in the same block, so a reversal that all have does not count. Nor
    does a block whose pushes are random or alternate.
    """
    reversals = {one: len(_directions(pushes[session == one])) - 1 for one in np.unique(session)}
    for rows_of in _like_blocks(trials, session):
        pushed = {one: pushes[rows] for one, rows in rows_of.items() if pushes[rows].any()}
        if len(pushed) < 2:
            continue
        if max(map(np.count_nonzero, pushed.values())) < _LONG_BLOCK:
            # So few trials can go one way by chance, so the rest of the sessions must be calm too.
            is_random = any(
                len(_directions(in_block)) > 1 or reversals[one] > _FEW_REVERSALS
                for one, in_block in pushed.items()
            )
            if is_random:
                continue
        signs = [_steady_signs(in_block) for in_block in pushed.values()]
        # People may come to the same reversals at different trials, as after an `until`.
        if not all(one.any() for one in signs) or len(set(map(_directions, signs))) == 1:
            continue
        longest = max(map(len, signs))
        table = np.array([np.pad(one, (0, longest - len(one))) for one in signs])
        if ((table > 0).any(axis=0) & (table < 0).any(axis=0)).any():
            return True
    return False


def _like_blocks(trials: Table, session: NDArray[Any]) -> list[dict[Any, list[int]]]:
    """For each block of each day, the numbers of each session's rows in it.

    Two blocks count as one if they begin at the same trial and no session has both, as when each
    direction has a block of its own.
    """
    blocks: dict[tuple[float, str], dict[Any, list[int]]] = {}
    places = zip(_numbers(trials, "day", 1), map(str, _cells(trials, "block_path")), strict=True)
    for row, (place, one) in enumerate(zip(places, session, strict=True)):
        blocks.setdefault(place, {}).setdefault(one, []).append(row)
    trial = _numbers(trials, "trial")
    by_start: dict[tuple[float, float], list[dict[Any, list[int]]]] = {}
    for (day, _), rows_of in blocks.items():
        start = min(trial[rows[0]] for rows in rows_of.values())
        alike = by_start.setdefault((day, start), [{}])
        if alike[-1].keys() & rows_of.keys():
            alike.append({})
        alike[-1].update(rows_of)
    return [rows_of for alike in by_start.values() for rows_of in alike]


def _directions(pushes: Array) -> tuple[float, ...]:
    """The directions that these pushes took in turn, as (1, -1) for one reversal."""
    signs = np.sign(pushes[pushes != 0])
    return tuple(signs[np.diff(signs, prepend=0) != 0])


def _steady_signs(pushes: Array) -> Array:
    """Each push's sign or, if that changes often, the prevailing one, which may be 0."""
    if len(_directions(pushes)) - 1 <= _FEW_REVERSALS:
        return np.sign(pushes)
    return np.full(len(pushes), float(prevailing_direction(pushes)))


def turns_with(values: Array, pushes: Array) -> bool:
    """Whether the values are mostly positive under one direction, and not under the other."""
    known = ~np.isnan(values)
    under_positive, under_negative = values[known & (pushes > 0)], values[known & (pushes < 0)]
    if not len(under_positive) or not len(under_negative):
        return False
    lower_share, higher_share = sorted([np.mean(under_positive > 0), np.mean(under_negative > 0)])
    return bool(lower_share < 1 / 3 and higher_share > 2 / 3)
