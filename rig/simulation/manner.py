"""How a simulated participant moves: in straight lines at fixed times, or like a person.

A learner only says in which direction to reach. A `Manner` adds the rest: the reaction time, the
movement time and the shape of the path. The learner `person` gets a `HumanManner`, with times that
vary and paths that *bow*, or curve to one side. It also has rare *lapses*, which are badly timed
reaches, and *strays*, which go in a random direction. Every other learner gets the plain `Manner`.

A reach's `Ask` holds its usual reaction and movement times, and their limits. A `Trajectory` is a
function from a share of a movement's time, 0 to 1, to the hand's position. Points are complex
numbers here, x + yj, so that multiplying by `rect(1, angle)` turns one about the origin.
"""

from cmath import rect
from math import inf, pi, radians, sin

from msgspec.structs import replace

from rig.engine.reach.spec import USUAL_REACTION_S
from rig.engine.scene import Ask
from rig.models.learner import Learner
from rig.models.person import Person
from rig.simulation.body import Trajectory, eased

# How much times vary from one reach to the next, as SDs of their logarithms.
REACTION_SD = 0.22
MOVEMENT_SD = 0.2
ON_BEAT_SD = 0.03  # of the reaction time, where tones lead up to the start (`ask.on_beat`)
LAPSE_SD = 0.5  # the further variation of both times in a lapse
MARGIN = 0.1  # a time keeps this share of its allowed range, or of itself, away from a limit
MOST_DRAWS = 20  # the number of tries at drawing a time that falls within its limits
QUICKEST_ON_ROBOT = 0.9  # the least share of the usual movement time that a reach on a robot takes
HABIT_SHARE = 0.5  # of the variance of a path's bow, the share that is the same on every reach

# The correction of a reach's direction while it is under way.
ERROR_NOTICED_AT = 0.2  # the cursor's error is noticed once it has gone this share of the way
CORRECTS_AFTER_S = 0.15  # from then until the path begins to turn
CORRECTION_S = 0.2  # how long the turn takes
SLOW_REACH_S = 0.4  # a quicker reach that shoots through the target is over too soon for it


class Manner:
    """The plain manner: straight paths, at exactly the times that are asked for."""

    on_robot = False  # on a robot, it is the simulated arm that bends and corrects the path

    def timed(self, ask: Ask) -> Ask:
        """The same `ask`, but with the reaction and movement time that this reach will have."""
        return ask

    def stray_direction(self) -> float | None:
        """The direction of this reach if it goes astray, or else None."""
        return None

    def curved(self, path: Trajectory, direction: float, extent: float) -> Trajectory:
        """A straight path in `direction`, with any bow added over its first `extent` metres."""
        return path

    def correction(self, ask: Ask) -> float:
        """The share of the cursor's error that is put right during this reach."""
        return 0.0


class HumanManner(Manner):
    """The manner of a `Person`: times vary, paths bow, and now and then a reach goes wrong.

    The person's `values` are their parameters. Times and strays are drawn with `body_random`, a
    generator that is apart from the one for their other noise.
    """

    def __init__(self, person: Person) -> None:
        self._person = person

    def timed(self, ask: Ask) -> Ask:
        """Draw both times. They keep to the paradigm's limits, unless this reach is a lapse."""
        values, random = self._person.values, self._person.body_random
        reaction_s, reaction_sd = ask.reaction_s, ON_BEAT_SD
        if not ask.on_beat:
            reaction_s *= values["reaction_time"] / USUAL_REACTION_S
            reaction_sd = REACTION_SD
        movement_s = ask.movement_s * values["slowness"]
        reaction_s = self._draw_time(reaction_s, reaction_sd, ask.reaction_limits, ask.reaction_s)
        movement_s = self._draw_time(movement_s, MOVEMENT_SD, ask.movement_limits, ask.movement_s)
        if random.random() < values["lapses"]:
            reaction_s *= random.lognormvariate(0, LAPSE_SD)
            movement_s *= max(random.lognormvariate(0, LAPSE_SD), 1.0)
        if self.on_robot:  # its limits on speed and force were checked for the usual pace only
            movement_s = max(movement_s, QUICKEST_ON_ROBOT * ask.movement_s)
        return replace(ask, reaction_s=reaction_s, movement_s=movement_s)

    def _draw_time(
        self, median_s: float, sd: float, limits: tuple[float, float] | None, safe_s: float
    ) -> float:
        """Draw a log-normal time within the limits. If every try misses them, return `safe_s`."""
        low, high = limits or (0.0, inf)
        allowed_range = high - low
        low = low + MARGIN * min(allowed_range, low)
        high = high - MARGIN * min(allowed_range, safe_s)
        median_s = min(max(median_s, low), high)
        for _ in range(MOST_DRAWS):
            seconds = median_s * self._person.body_random.lognormvariate(0, sd)
            if low <= seconds <= high:
                return seconds
        return safe_s

    def stray_direction(self) -> float | None:
        """Now and then, any direction at all."""
        random = self._person.body_random
        strays = random.random() < self._person.values["strays"]
        return random.uniform(0, 360) if strays and not self.on_robot else None

    def curved(self, path: Trajectory, direction: float, extent: float) -> Trajectory:
        """Bow the path to one side, most of all half way to the target."""
        person = self._person
        bow = HABIT_SHARE**0.5 * person.usual_bow(direction)
        bow += (1 - HABIT_SHARE) ** 0.5 * person.random.gauss(0, 1)
        bow *= person.values["curvature"]
        if self.on_robot or not extent:  # after the draw, so that a robot changes no later noise
            return path
        start = complex(*path(0.0))

        def bowed(share: float) -> tuple[float, float]:
            step = complex(*path(share)) - start
            share_of_way = abs(step) / extent
            if 0 < share_of_way < 1:  # this turn moves it aside by about bow * extent * sin²
                step *= rect(1, bow * sin(pi * share_of_way) ** 2 / share_of_way)
            return start.real + step.real, start.imag + step.imag

        return bowed

    def correction(self, ask: Ask) -> float:
        """Correct a reach that is slow or has to stop, but ignore a clamped cursor."""
        has_time = ask.action == "reach_stop" or ask.movement_s > SLOW_REACH_S
        if not has_time or self.on_robot or self._person.is_under_clamp:
            return 0.0
        return self._person.values["correction"]


def manner_of(learner: Learner) -> Manner:
    """The manner in which this learner moves."""
    return HumanManner(learner) if isinstance(learner, Person) else Manner()


def turned(path: Trajectory, by_deg: float, from_share: float, over_share: float) -> Trajectory:
    """The path, turned smoothly about its start by `by_deg`.

    The turn begins at `from_share` of the movement's time, and takes `over_share` of that time.
    """
    start = complex(*path(0.0))

    def corrected(share: float) -> tuple[float, float]:
        done = eased(min(max(share - from_share, 0.0) / over_share, 1.0))
        point = start + (complex(*path(share)) - start) * rect(1, radians(by_deg * done))
        return point.real, point.imag

    return corrected
