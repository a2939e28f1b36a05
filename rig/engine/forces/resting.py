"""Forces that would push the waiting hand out of the start, which would look like a reach.

A trial with such a force has no reaction time and no movement time. It is refused if its outcome or
its score depends on them.

Two things can push so: a `load`, which is a constant force, and the wall of a channel whose line
misses the start. `rig.engine.forces.needs` calls the `refuse_...` functions before a session, and
adds the paradigm's file and line to their errors. During a session, `rig.engine.forces.pieces` uses
`moves_waiting_hand` to leave the two times empty.

A `Force` is the value of the setting `force`, and a `Line` runs from the start to the target.
`phases_of` gives the phases in which a force acts. `guide_phase` is the one in which the robot
carries the hand, if it does: with 'react', the robot makes the movement in the person's place.
"""

from collections.abc import Collection
from math import hypot

from rig.engine.forces.spec import Force, Line, fields_of, guide_phase, phases_of
from rig.errors import InputError
from rig.forces.fields import DEFAULT_RAMP_S, Channel
from rig.paradigm.settings import Settings

REACTION_S = 0.5  # how long an ordinary hand may rest after the go cue
SOONEST_REACTION_S = 0.15  # nobody responds more quickly
HARMLESS_N = 0.2  # this moves a relaxed arm, of 100 N/m, by 2 mm
# The columns that depend on when the hand left the start.
TIMED_FROM_LEAVING = ("reaction_time_s", "movement_time_s")
_CONSEQUENCE = "would move the hand out of the start, which would count as the participant's reach."


def outcome_depends_on_leaving(settings: Settings) -> bool:
    """Whether a trial's outcome could be wrong if a push, and not the person, began the movement.

    It could if the trial has a limit on its times or is a no-go trial (`withhold`), or if the
    movement can end without getting as far as the target.
    """
    push_could_finish_it = settings["ends_by"] not in ("distance", "target")
    limits = (settings[name] for name in ("reaction_time", "movement_time", "withhold"))
    return push_could_finish_it or any(limits)


def moves_waiting_hand(before: Force, after: Force, line: Line, start_radius: float) -> bool:
    """Whether a change from one force to another could push a resting hand out of the start."""
    had_wall, has_wall = (_misses_start(force, line, start_radius) for force in (before, after))
    return had_wall != has_wall or _load_changes(before, after)


def refuse_push_at_rest(settings: Settings, line: Line) -> None:
    """Raise an InputError if the trial's force comes or goes while the hand waits in the start."""
    force = settings["force"] or {}
    waiting = ["hold", "preview", "react"] if settings["go_delay"] else ["hold", "react"]
    if settings["hold"] + settings["go_delay"] < SOONEST_REACTION_S:  # no time to brace against it
        waiting.insert(0, "home")
    acts = [phase in phases_of(force) for phase in waiting]
    is_steady = all(acts) or not any(acts)
    if is_steady or guide_phase(force) == "react":  # a carried hand starts no movement
        return
    if moves_waiting_hand({}, force, line, settings["start_radius"]):
        raise InputError(
            f"This force comes or goes while the hand waits. That {_CONSEQUENCE}",
            f"For reaches against it, write 'during: [{', '.join(waiting)}, move]'. To begin it "
            "once the hand has left the start, write 'during: [move]'.",
        )


def refuse_event_at_rest(before: Force, after: Force, cause: str | None) -> None:
    """Raise an InputError if an event may change the load while the hand waits in the start.

    `cause` is the moment that sets the event off.
    """
    if cause not in ("target_on", "go"):
        return
    if guide_phase(after) == "react" or not _acts_at_rest(phases_of(after)):
        return
    if _load_changes(before, after):
        raise InputError(
            f"This event changes the load while the hand waits. That {_CONSEQUENCE}",
            "Set it off with 'after: movement_start', or with 'at_radius'.",
        )


def _acts_at_rest(phases: Collection[str]) -> bool:
    return "preview" in phases or "react" in phases


def _load_changes(before: Force, after: Force) -> bool:
    """Whether the load changes by enough, before the reach begins, to move a resting hand."""
    (old_x, old_y), (new_x, new_y) = (force.get("load") or (0, 0) for force in (before, after))
    # With a slow `ramp`, only this share of the change has come by the time that the reach begins.
    share = REACTION_S / max(after.get("ramp", DEFAULT_RAMP_S), REACTION_S)
    return share * hypot(new_x - old_x, new_y - old_y) > HARMLESS_N


def _misses_start(force: Force, line: Line, start_radius: float) -> bool:
    """Whether the force has a channel whose line passes outside the start circle."""
    channels = (field for field in fields_of(force, line) if isinstance(field, Channel))
    return any(channel.distance_to(*line[0]) > start_radius for channel in channels)
