"""How a simulated participant chooses among targets, and comes to prefer one that pays."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from math import exp
from random import Random

from rig.engine.scene import Item

LEARNING_RATE = 0.1  # for each of a target's two features: its place and its colour
# The softmax's inverse temperature, for outcomes that run from 0 to 1. The larger it is, the more
# surely the better target is chosen.
DECISIVENESS = 5.0


class Chooser:
    """Learns a value for each place and each colour of a target, by the delta rule.

    A target is worth the sum of its two values. The chance that it is chosen grows exponentially
    with its worth, which is the softmax rule.
    """

    def __init__(self, random: Random) -> None:
        self._random = random
        self._values: dict[Hashable, float] = defaultdict(float)
        self._largest_score = 0.0  # scores are divided by it, so that none exceeds 1
        self._chosen: Item | None = None

    def choose(self, targets: Sequence[Item]) -> Item:
        """Pick one of the targets on the screen."""
        self._chosen = None
        if len(targets) == 1:
            return targets[0]
        weights = [exp(DECISIVENESS * self._worth(target)) for target in targets]
        self._chosen = self._random.choices(targets, weights)[0]
        return self._chosen

    def learn(self, rewarded: bool | None, score: float | None) -> None:
        """Learn from what the last choice has brought: its points, or else its reward."""
        if self._chosen is None or (rewarded is None and score is None):
            return
        outcome = float(bool(rewarded))
        if score is not None:
            self._largest_score = max(self._largest_score, abs(score))
            outcome = score / (self._largest_score or 1.0)
        surprise = outcome - self._worth(self._chosen)
        for feature in _features(self._chosen):
            self._values[feature] += LEARNING_RATE * surprise
        self._chosen = None

    def _worth(self, target: Item) -> float:
        return sum(self._values[feature] for feature in _features(target))


def _features(target: Item) -> tuple[Hashable, Hashable]:
    """The two things about a target that get a value: its place and its colour."""
    return (round(target.x, 3), round(target.y, 3)), target.color
