"""A stand-in with two hands: two one-handed bodies, each shown its own part of the screen.

A `Body` knows of only one hand and one cursor. So `TwoHands` rewrites each scene and each tick, by
a `_View`, into what a person with only that hand would have seen, its `ask` included. A scene's
`hands` has an entry for each hand that is in use.
"""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from rig.engine.motors import ForceRows
from rig.engine.records import Event, Reading, Signal, Tick
from rig.engine.scene import Ask, HandAsk, Item, Scene
from rig.paradigm.hands import SIDES
from rig.paradigm.model import ParadigmFile
from rig.simulation.body import Body

# Where these fields are in a `tick`, the logged row of numbers of the tick that a frame shows.
_HAND_X, _CURSOR_X = map(Tick._fields.index, ("hand_x_m", "cursor_x_m"))
# The actions that a resting hand takes notice of too.
_FOR_ANY_HAND = ("key", "trigger", "experimenter")


def with_hands_for(paradigm: ParadigmFile, body: Body) -> Body:
    """This body or, if the paradigm is for two hands, one that has it as its right hand."""
    return TwoHands(body.left_hand(), body) if paradigm.two_hands else body


class TwoHands(Body):
    """Moves two bodies as the left and the right hand. Only one of them presses the keys."""

    def __init__(self, left: Body, right: Body) -> None:
        super().__init__()
        self.bodies = {"left": left, "right": right}
        self.hand_readings = dict.fromkeys(SIDES, ())
        self.hand_channels = {side: body.channels for side, body in self.bodies.items()}
        self._views = {side: _View(side, self.scene) for side in SIDES}
        self._side_at_keys = "right"  # the hand whose key presses are passed on
        self.streams = right.streams
        self.motor_hands = left.motor_hands + right.motor_hands

    def see(self, scene: Scene, tick: Sequence[float] | None, t: float) -> None:
        """Show each hand the frame as a person with only that hand would have seen it."""
        if scene is not self.scene:
            self.scene = scene
            self._views = {side: _View(side, scene) for side in SIDES}
            self._side_at_keys = scene.hands[-1].side if scene.hands else "right"
        for side, body in self.bodies.items():
            view = self._views[side]
            body.see(view.scene, tick and view.tick(tick, body), t)

    def poll(self, t_s: float) -> tuple[Sequence[Reading], Sequence[Signal]]:
        """Put each hand's readings into `hand_readings`, and return the signals."""
        signals: list[Signal] = []
        for side, body in self.bodies.items():
            self.hand_readings[side], hand_signals = body.poll(t_s)
            for signal in hand_signals:
                # A signal from a hand's motors is named for its side, as in 'motors.left'.
                if side == self._side_at_keys or signal.name.endswith(f".{side}"):
                    signals.append(signal)
        return (), signals

    def force_rows(self) -> Mapping[str, ForceRows]:
        """The rows of both hands' simulated robots."""
        return {**self.bodies["left"].force_rows(), **self.bodies["right"].force_rows()}

    def notify(self, events: Sequence[Event]) -> None:
        """Pass the events on to both hands."""
        for body in self.bodies.values():
            body.notify(events)

    def still_until(self) -> float:
        """The time until which neither hand does anything."""
        return min(body.still_until() for body in self.bodies.values())

    def has_more_to_do(self) -> bool:
        """Whether either hand has a movement or a key still to come."""
        return any(body.has_more_to_do() for body in self.bodies.values())


class _View:
    """One scene as it concerns one hand.

    The other hand's items are left out. Items that follow this hand's cursor, which is the anchor
    'left_cursor' or 'right_cursor', follow plain 'cursor' instead.
    """

    def __init__(self, side: str, scene: Scene) -> None:
        self._side, self._own_anchor = side, f"{side}_cursor"
        # What the scene asks of this hand, or None if it takes no part.
        hand_ask = next((hand for hand in scene.hands if hand.side == side), None)
        # Where both hands share a cursor, this leads from the cursor's start to this hand's start.
        self._offset = (hand_ask or HandAsk(side)).offset
        self._cursor_at = _CURSOR_X  # where this hand's cursor is in a tick
        if hand_ask is None and scene.hands and scene.ask.action not in _FOR_ANY_HAND:
            self.scene = replace(scene, items=(), ask=Ask(), sounds=())  # this hand rests
            return
        items = tuple(self._item(item) for item in scene.items if item.hand in ("", side))
        self.scene = replace(scene, items=items, ask=(hand_ask and hand_ask.ask) or scene.ask)
        if any(item.hand for item in scene.items):  # each hand has a cursor of its own
            # After its own fields, a tick has three for each anchor: x, y and visible.
            self._cursor_at = len(Tick._fields) + 3 * scene.anchors.index(self._own_anchor)
            self._offset = 0.0, 0.0

    def _item(self, item: Item) -> Item:
        """An item as this hand is shown it. One that is shared and fixed moves by the offset."""
        if item.hand:
            return replace(item, follows="cursor") if item.follows == self._own_anchor else item
        if item.follows:
            return item
        return replace(item, x=item.x + self._offset[0], y=item.y + self._offset[1])

    def tick(self, tick: Sequence[float], body: Body) -> list[float]:
        """A copy of the tick, with this hand and its cursor in the fields of a single hand."""
        row = list(tick)
        x, y, visible = tick[self._cursor_at : self._cursor_at + 3]
        row[_HAND_X : _HAND_X + 2] = body.x, body.y
        row[_CURSOR_X : _CURSOR_X + 3] = x + self._offset[0], y + self._offset[1], visible
        return row
