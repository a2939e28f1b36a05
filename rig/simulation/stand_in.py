"""The choice of what takes a person's place in a simulated session."""

from dataclasses import dataclass
from pathlib import Path

from rig.errors import InputError, Place
from rig.models.learner import Learner
from rig.models.model import LearningModel
from rig.models.registry import DEFAULT_LEARNER, make_learner, write_spec
from rig.simulation.body import Body
from rig.simulation.movements import has_two_hands, read_movements
from rig.simulation.participant import Participant
from rig.simulation.playback import Playback


@dataclass(frozen=True)
class StandIn:
    """What takes the person's place: a learner, or else a file of recorded movements.

    `learner` is a model's name, a name with values such as 'two-rate:noise=0', or a `Learner`.
    """

    learner: str | Learner = DEFAULT_LEARNER
    file: Path | None = None
    day_s: float = 0.0  # when this day began, on a clock that runs on through the learner's days

    def build(self, seed: int, trials: int = 0) -> Body:
        """Make the `Body` that the session reads in place of a device.

        A file of movements must hold the first `trials` trials.
        """
        if self.file is None:
            return Participant(self.make_learner(seed), self.day_s)
        two_hands = has_two_hands(self.file)
        movements = read_movements(self.file, "right" if two_hands else "")
        if missing := [trial for trial in range(1, trials + 1) if trial not in movements]:
            problem = (
                f"The paradigm has {trials} trials, and this has no rows for trial {missing[0]}."
            )
            raise InputError(problem, "Add them, or shorten the paradigm.", Place(self.file))
        return Playback(movements, read_movements(self.file, "left") if two_hands else None)

    def make_learner(self, seed: int) -> Learner:
        """A new learner with this seed, or the object that was given."""
        return make_learner(self.learner, seed) if isinstance(self.learner, str) else self.learner

    def describe(self) -> dict[str, str]:
        """Name the learner or the file, for storing with the session."""
        if self.file:
            return {"hand": self.file.name}
        if isinstance(self.learner, str):
            return {"learner": str(self.learner)}
        if isinstance(self.learner, LearningModel):
            return {"learner": str(write_spec(type(self.learner), self.learner.values))}
        return {"learner": type(self.learner).__name__}
