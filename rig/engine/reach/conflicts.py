"""Find settings of a reach that cannot go together, or that no movement could satisfy.

`find_conflict` runs on every trial as it is planned, so `check` finds these before a session. Each
of its checks returns None, or a `Conflict`: a tuple of the setting to blame, the problem and a
hint. docs/settings.md explains the settings. These come up most:

ends_by           What ends the movement.
visit             Which of several `targets` are to be reached, and in which order.
dwell             How long the cursor must stay in a target to have reached it.
period            The time from one trial's onset to the next one's.
withhold          How long the hand must stay in the start on a no-go trial.
clamp_target      The one of several `targets` from whose direction a clamp counts.
task_error_clamp  The hand's distance at which the target jumps into the cursor's direction.

`visiting_order` gives the targets' indices in the order of `visit`, or None if any one will do.
"""

from collections import Counter
from itertools import pairwise
from math import hypot

from rig import angles
from rig.engine.parts.written_regions import active_regions
from rig.engine.reach.layout import PLACED_TARGETS, Target, first_index, targets_of, visiting_order
from rig.engine.stage import LARGEST_SCREEN
from rig.errors import suggest
from rig.paradigm.settings import Conflict, Settings

# The settings that give a distance of the hand from the start, at which something happens.
RADII = ("measure_at", "measure_also_at", "task_error_clamp", "jump_at", "flash_at")
_BEYOND_ANY_TARGET_M = 4  # a line of this length from the start runs past any target
_OFF_SCREEN = f"lies off any screen, over {max(LARGEST_SCREEN):g} m from the rig's start."


def find_conflict(settings: Settings) -> Conflict | None:
    """The first conflict among a reach's settings, if they have one."""
    for check in (
        _check_names,
        _check_places,
        _check_radii,
        _check_times,
        _check_contradictions,
        _check_ending,
    ):
        if conflict := check(settings):
            return conflict
    return None


def placing_setting(settings: Settings) -> str:
    """The name of the setting that says where this trial's targets are."""
    return next((name for name in ("targets", "target_position") if settings[name]), "distance")


def _in_words(target: Target) -> str:
    """How a message names this target."""
    return f"The target '{target.name}'" if target.name else "The target"


def _check_names(settings: Settings) -> Conflict | None:
    """Find a name that is used twice, or one that belongs to no target."""
    if not settings["targets"] and not settings["regions"]:
        return None
    names = [target["name"] for target in settings["targets"]]
    for name, count in Counter(
        names + [region["name"] for region in active_regions(settings)]
    ).items():
        if count > 1:
            blamed = "targets" if names.count(name) > 1 else "regions"
            return blamed, f"Two things in this trial are called '{name}'.", "Rename one of them."
    if not names:
        return None
    # `visit` is a list of names, or else a word such as 'any'.
    visit = settings["visit"] if isinstance(settings["visit"], tuple) else None
    if visit == ():
        return "visit", "This list names no target.", "Name at least one, or write 'visit: any'."
    for setting, named in (("visit", visit), ("clamp_target", [settings["clamp_target"]])):
        for name in named or ():
            if name is not None and name not in names:
                return setting, f"This trial has no target '{name}'.", suggest(name, names)
    for name, following in pairwise(visit or ()):
        if name == following:
            problem = f"'{name}' comes twice running, but the cursor would be in it already."
            return "visit", problem, "Put another target between them, or use 'dwell'."
    return None


def _check_places(settings: Settings) -> Conflict | None:
    """Find a start or target that no screen could show, or a first target within the start."""
    x, y = settings["start"]
    limit = max(LARGEST_SCREEN)
    if max(abs(x), abs(y)) > limit:
        return "start", f"This start {_OFF_SCREEN}", "Check its units."
    # A shortcut for the commonest trial: one target, given by its direction and distance. Any
    # other trial has its targets, already worked out, under the key PLACED_TARGETS.
    if PLACED_TARGETS not in settings and settings["distance"] + hypot(x, y) <= limit:
        return None
    blamed = placing_setting(settings)
    order = visiting_order(settings)
    for index, target in enumerate(targets_of(settings)):
        # A hidden target has no shape.
        if target.shape and max(abs(x + target.position[0]), abs(y + target.position[1])) > limit:
            return blamed, f"{_in_words(target)} {_OFF_SCREEN}", "Check its units, and the start."
        if target.distance <= settings["start_radius"] and (not order or index == order[0]):
            place = f"[{x * 100:.3g} cm, {y * 100:.3g} cm]"
            problem = f"{_in_words(target)} lies within the start circle, which is at {place}."
            return blamed, problem, "Move it, or the start."
    return None


def _check_radii(settings: Settings) -> Conflict | None:
    """Find a radius that lies within the start, or beyond the movement's end."""
    start_radius = settings["start_radius"]
    farthest = settings["distance"]
    if settings["targets"]:
        farthest = max(target.distance for target in targets_of(settings))
    for name in ("distance", *RADII):
        radius = settings[name]
        if radius is None:
            continue
        if radius <= start_radius:
            problem = f"{radius * 100:g} cm is within the start circle."
            return name, problem, f"Make it larger than start_radius, {start_radius * 100:g} cm."
        if (
            radius > farthest
            and round(radius - farthest, 9) > 0
            and settings["ends_by"] == "distance"
        ):
            problem = f"{radius * 100:g} cm lies beyond the movement's end."
            return name, problem, f"Keep it within distance, {farthest * 100:g} cm."
    return None


def _check_times(settings: Settings) -> Conflict | None:
    """Find a timeout or a period that is over before any movement could be."""
    shortest_s = 0.0
    for name in ("reaction_time", "movement_time"):
        if settings[name]:
            shortest_s += settings[name][0]  # the lower of its two limits
    if settings["dwell"] and (settings["targets"] or settings["ends_by"] == "target"):
        order = visiting_order(settings)
        stays = len(order) if order else 1
        if settings["ends_by"] != "target":  # the cursor need not stay in the last one
            stays -= 1
        shortest_s = max(shortest_s, stays * settings["dwell"])
    if settings["timeout"] is not None and settings["timeout"] <= shortest_s:
        problem = "No movement can end before the timeout."
        return "timeout", problem, f"Make timeout longer than {shortest_s:g} s."
    shortest_s = max(shortest_s, settings["withhold"] or 0.0) + settings["go_delay"]
    if settings["period"] is not None and settings["period"] <= shortest_s:
        hint = f"Make period longer than {shortest_s:g} s."
        return "period", "No movement can end before the next onset.", hint
    return None


def _check_contradictions(settings: Settings) -> Conflict | None:
    """Find settings that undo one another."""
    if settings["jump_at"] and settings["task_error_clamp"]:
        problem = "With a task-error clamp, the target jumps at the clamp's radius."
        return "jump_at", problem, "Switch one of the two off here."
    if settings["go_cue"] == "sound" and not settings["sounds"].get("go"):
        problem = "The go cue is to be a sound, but this trial plays none at the go cue."
        return "go_cue", problem, "Add 'sounds: {go: go}'."
    if settings["gain"] == 0:
        problem = "With a gain of 0 the cursor has no direction."
        return "gain", problem, "To hide it, write 'feedback: none'."
    return None


def _lies_along(target: Target, direction_deg: float) -> bool:
    """Whether a cursor that leaves the start in this direction passes through the target."""
    far = angles.point(direction_deg, _BEYOND_ANY_TARGET_M)
    parts = target.area.split_line((0.0, 0.0), far)  # the line, cut at the target's edges
    return any(inside for _, _, inside in parts)


def _check_ending(settings: Settings) -> Conflict | None:
    """Find an `ends_by` that would end the movement too soon, or a clamp that never lets it."""
    if not settings["targets"] and settings["ends_by"] != "target":
        return None
    targets, order = targets_of(settings), visiting_order(settings)
    if order and len(order) > 1 and settings["ends_by"] == "distance":
        last, before = targets[order[-1]], targets[order[-2]]
        if last.distance <= before.distance + before.radius:
            problem = (
                f"The hand is already as far out as '{last.name}' when it is in '{before.name}'."
            )
            return "ends_by", problem, "Write 'ends_by: target' or 'ends_by: stop'."
    target_may_move = (
        settings["task_error_clamp"] or settings["target_jump"] or settings.get("events")
    )
    if settings["clamp"] is None or settings["ends_by"] != "target" or target_may_move:
        return None
    named = (target for target in targets if target.name == settings["clamp_target"])
    clamp_target = next(named, targets[first_index(settings)])
    cursor_deg = clamp_target.direction + settings["clamp"]
    is_on_path = [_lies_along(target, cursor_deg) for target in targets]
    can_end = all(is_on_path[index] for index in order) if order else any(is_on_path)
    if not can_end:
        problem = "With this clamp the cursor can never enter the target, so no movement can end."
        return "clamp", problem, "Write 'ends_by: distance'."
    return None
