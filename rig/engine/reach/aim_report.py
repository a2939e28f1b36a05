"""Ask the participant for a direction: where they will aim, or where their hand went.

A reach's phase `report` uses this. It shows a ring at the target's distance, and on it a small ring
or dot that marks the direction. This marker (which is not the kind that is sent to an EEG) takes
the cursor's place, so `task.place_cursor` moves it. There is one function for each way to answer
that the setting `report_by` offers.

A paradigm may draw numbered landmarks around the start, as part of its `scenery`. `task.scheduled`
holds the settings with which the trial began, before any event changed them.
"""

from collections.abc import Callable, Iterator
from math import dist, hypot

from rig import angles
from rig.engine.parts.start import TaskWithStart
from rig.engine.scene import Item
from rig.engine.stage import CONFIRM_KEYS
from rig.palette import ORANGE
from rig.paradigm import draws

KEY_STEPS_DEG = {"left": 1.0, "right": -1.0, "up": 10.0, "down": -10.0}
START_SPREAD_DEG = 45  # the marker starts anywhere within this of the target, to give no hint
DOT_WIDTH_M = 0.003
RING_LINE_M, MARKER_LINE_M = 0.0005, 0.0015  # the thickness of the large ring and of the small one

# A generator that is run once a tick. It yields None until the participant has answered, and then
# the direction in degrees.
Answers = Iterator[float | None]


def items(task: TaskWithStart) -> list[Item]:
    """The ring on which the direction is given, and the marker that moves on it.

    Landmarks that lie on the ring take its place, or it would strike through their numbers. The
    marker is then a dot that moves just inside them.
    """
    if _landmarks_on_ring(task):
        return [Item("marker", "circle", 0, 0, DOT_WIDTH_M, DOT_WIDTH_M, ORANGE, follows="cursor")]
    settings = task.scheduled
    ring_width = 2 * settings["distance"]
    marker_width = 2 * settings["target_radius"]
    return [
        Item(
            "scenery",
            "ring",
            0,
            0,
            ring_width,
            ring_width,
            settings["start_color"],
            line=RING_LINE_M,
        ),
        Item(
            "marker",
            "ring",
            0,
            0,
            marker_width,
            marker_width,
            ORANGE,
            follows="cursor",
            line=MARKER_LINE_M,
        ),
    ]


def _landmarks_on_ring(task: TaskWithStart) -> list[Item]:
    """The texts of the scenery through which the ring would pass."""
    start, radius = task.scheduled["start"], task.scheduled["distance"]
    texts = [item for item in task.backdrop.scenery_in("report") if item.shape == "text"]
    return [text for text in texts if abs(dist((text.x, text.y), start) - radius) < text.height]


def _marker_distance(task: TaskWithStart) -> float:
    """How far from the start the marker moves. It must not hide a landmark's minus sign."""
    ring_radius: float = task.given["distance"]
    distance = ring_radius
    for text in _landmarks_on_ring(task):
        # No character is wider than it is high, so this reaches the corner of the text's box.
        to_corner = hypot(len(text.text) * text.height, text.height) / 2
        from_start = dist((text.x, text.y), task.scheduled["start"])
        distance = min(distance, from_start - to_corner - DOT_WIDTH_M / 2)
    return max(distance, ring_radius / 2)  # a long label must not push it into the start


def by_keys(task: TaskWithStart) -> Answers:
    """The arrow keys turn the marker, and the space bar confirms."""
    chance = draws.uniform(task.trial.scope.draw_key("report"))  # from 0 to 1, fixed by the seed
    direction: float = task.given["target"] + START_SPREAD_DEG * (2 * chance - 1)
    marker_distance = _marker_distance(task)
    while True:
        task.place_cursor(*angles.point(direction, marker_distance))
        yield None
        for key in task.stage.pressed():
            if key in CONFIRM_KEYS:
                yield direction
            direction += KEY_STEPS_DEG.get(key, 0.0)


def by_hand(task: TaskWithStart) -> Answers:
    """The hand points, by moving out to the ring."""
    hand, distance = task.hand, task.given["distance"]
    marker_distance = _marker_distance(task)
    while True:
        x, y = hand.x - task.home_x, hand.y - task.home_y  # from where the hand waits in the start
        has_direction = hypot(x, y) > 2 * task.given["start_radius"]
        task.place_cursor(*angles.point(angles.direction(x, y), marker_distance), has_direction)
        yield None
        if crossing := hand.crossing(distance, task.home_x, task.home_y):
            yield angles.direction(crossing.x, crossing.y)


def by_pointer(task: TaskWithStart) -> Answers:
    """A click or a touch on the screen gives the direction."""
    task.stage.cursor.visible = False
    while True:
        yield None
        for signal in task.stage.signals:
            if signal.name == "point":
                x, y = signal.value[0] - task.start_at[0], signal.value[1] - task.start_at[1]
                if hypot(x, y) > task.given["distance"] / 2:  # one at the start has no direction
                    yield angles.direction(x, y)


REPORT_METHODS: dict[str, Callable[[TaskWithStart], Answers]] = {
    "keys": by_keys,
    "hand": by_hand,
    "pointer": by_pointer,
}
