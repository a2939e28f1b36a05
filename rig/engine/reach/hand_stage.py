"""Let two reaches, one for each hand, share the one real stage and screen.

With separate cursors (see `separate_cursors.py`), each hand runs an ordinary `Reach`, which knows
nothing of the other. So each is given a `HandStage`, which looks like the stage but has that hand
and its cursor. The scenes of both go to one `SharedScreen`, which merges them into one scene.

A `Showing` is what a task gets back for a scene that it sends. It has the scene's number and, once
a flip has shown the scene, that flip's time.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from rig.engine.records import Event
from rig.engine.scene import Ask, HandAsk, Item
from rig.engine.stage import Showing, Stage
from rig.paradigm.hands import SIDES
from rig.paradigm.settings import Settings
from rig.paradigm.within_trial import MOVING_ANCHORS

# An item's role says what it is for. Items in these two groups of roles belong to neither hand.
_ROLES_BEHIND = ("scenery",)
_ROLES_IN_FRONT = ("message", "score", "total")

_CURSOR_ROLES = ("cursor", "hand")  # the roles of a manipulated cursor and of a true one
# These events are also logged for each hand, as in 'left_movement_start'.
_ALSO_FOR_EACH_HAND = ("movement_start", "movement_end", "target_jump", "target_flash")
_WHEN_BOTH_HAVE = ("movement_end",)  # these are logged when the second hand has them


def item_for_hand(item: Item, side: str) -> Item:
    """Mark an item as the left or right hand's. If it follows a cursor, it is then that hand's."""
    follows = {"cursor": f"{side}_cursor", "radius": f"radius of {side}_cursor"}
    return replace(item, hand=side, follows=follows.get(item.follows, item.follows))


class SharedScreen:
    """Gathers what the two reaches ask to be shown during a tick, and shows it as one scene."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self._items: dict[str, Sequence[Item]] = dict.fromkeys(SIDES, ())
        self._asks = dict.fromkeys(SIDES, Ask())  # what each hand is to do now
        self._settings: Settings = {}  # for the scene's background and font
        self._pending: Showing | None = None  # the next scene, once either hand has asked for one
        self._sounds: list[str] = []
        # How often each hand has had each event and sound, by (side, what).
        self._counts: Counter[tuple[str, str]] = Counter()

    def show(
        self, side: str, items: Sequence[Item], ask: Ask, settings: Settings, sounds: Sequence[str]
    ) -> Showing:
        """Take one hand's part of the next scene. Both hands get the same `Showing` of it."""
        roles_of_neither = (*_ROLES_BEHIND, *_ROLES_IN_FRONT)
        self._items[side] = [
            item if item.role in roles_of_neither else item_for_hand(item, side) for item in items
        ]
        self._asks[side], self._settings = ask, settings
        self._sounds += [sound for sound in sounds if self.is_first(side, f"sound {sound}")]
        self._pending = self._pending or Showing(self.stage.scene.number + 1)
        return self._pending

    def is_first(self, side: str, what: str) -> bool:
        """Note that a hand has done something. Returns whether the other has still to do it."""
        self._counts[side, what] += 1
        count = self._counts[side, what]
        return all(count > self._counts[other, what] for other in SIDES if other != side)

    def flush(self) -> None:
        """Show the scene, if either hand has changed its part."""
        if self._pending is None:
            return
        stage = self.stage
        left, right = self._items.values()
        items = sorted((*left, *(item for item in right if item not in left)), key=_layer)
        # Each hand's own ask overrules the scene's, and is set for this one scene only.
        stage.hand_asks = tuple(HandAsk(side, ask) for side, ask in self._asks.items())
        stage.show(items, self._asks["right"], self._settings, self._sounds)
        stage.hand_asks = tuple(map(HandAsk, SIDES))
        # Swap in the `Showing` that the reaches hold, so that it gets the time of the flip.
        stage.scenes_awaiting_flip[-1] = self._pending
        self._pending = None
        self._sounds = []


def _layer(item: Item) -> int:
    """The order of drawing, which keeps one hand's target from hiding the other's cursor."""
    if item.role in _ROLES_BEHIND:
        return 0
    if item.role in _ROLES_IN_FRONT:
        return 3
    return 2 if item.role in _CURSOR_ROLES else 1


class HandStage:
    """The stage as one of two reaches sees it: with its own hand and cursor.

    Any attribute that it lacks is read from the real stage, through `__getattr__`. What a reach
    assigns stays here, and `SeparateCursors` combines it for both hands: `stall_interrupts`, which
    says that a stall would now spoil the attempt, and `feedback_kind`, which says whether a visible
    cursor now counts as 'online' or 'endpoint' feedback.
    """

    def __init__(self, side: str, screen: SharedScreen) -> None:
        self._side, self._screen, self._stage = side, screen, screen.stage
        self.hand = self._stage.hands[side]
        self.cursor = self._stage.anchors[f"{side}_cursor"]
        # The anchors for items that events move are dealt out to the two hands in turn.
        names = (f"{side}_cursor", *MOVING_ANCHORS[SIDES.index(side) :: 2])
        self.anchors = {
            name: anchor for name, anchor in self._stage.anchors.items() if name in names
        }
        self.stall_interrupts = False
        self.feedback_kind = ""
        self.phase_name = ""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stage, name)

    @property
    def t(self) -> float:
        """This tick's time. It is read too often to go the slow way, through `__getattr__`."""
        return self._stage.t

    def use_hands(self, names: Iterable[str]) -> None:
        """Do nothing: both hands' devices must keep working until both have finished."""

    def enter(self, phase: str) -> None:
        """Note this hand's phase. The whole trial logs one for both."""
        self.phase_name = phase

    def show(
        self, items: Sequence[Item], ask: Ask, settings: Settings, sounds: Sequence[str] = ()
    ) -> Showing:
        """Hand in this hand's part of the scene."""
        return self._screen.show(self._side, items, ask, settings, sounds)

    def await_sound(self, showing: Showing) -> Showing:
        """Like `Stage.await_sound`, but both hands wait for one and the same sound."""
        awaited = self._stage.awaited_sound
        if awaited and awaited.number == showing.number:
            return awaited
        return self._stage.await_sound(showing)

    def event(self, name: str, value: Any = None, at_s: float | None = None) -> Event:
        """Log an event once, though both hands have it: as a rule, when the first of them does."""
        if name in _ALSO_FOR_EACH_HAND:
            self._stage.event(f"{self._side}_{name}", value, at_s)
        is_first = self._screen.is_first(self._side, f"{name} {value}")
        is_logged = not is_first if name in _WHEN_BOTH_HAVE else is_first
        if is_logged:
            return self._stage.event(name, value, at_s)
        return Event(self._stage.t, self._stage.trial, name, value, False, at_s)
