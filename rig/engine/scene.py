"""What the participant sees and hears. The display draws it, and a simulated person reads it.

A `Scene` holds `Item`s and an `Ask`. The engine makes a new scene only when something changes: an
item that merely moves, such as the cursor, follows an anchor, whose position is sent with every
tick.

The classes are msgspec `Struct`s, a fast kind of dataclass. With `omit_defaults`, a field that has
its default is left out when the object is stored.
"""

from typing import Any, Literal

from msgspec import Struct

Shape = Literal[
    "circle", "ring", "arc", "rect", "box", "cross", "burst", "smile", "frown", "text", "picture",
    "line", "polygon", "dots",
]  # fmt: skip
# PsychoPy draws these. An item of the shape 'stimulus' shows an entry of a lab's `Task.stimuli`,
# and has that entry's name as its `text`.
PsychoPyShape = Literal["grating", "moving_dots", "stimulus"]
Options = tuple[tuple[str, Any], ...]  # pairs of a name and a value


class Item(Struct, frozen=True, omit_defaults=True):
    """One thing on the screen. Lengths are metres, with the rig's start position at (0, 0).

    `role` says what it is for: start, target, preview (a target before the go cue), waiting (a
    target whose turn it is not), cursor, hand (the true position, shown on the way home), guide
    (the ring that leads the hand home), marker (with which the participant reports a direction),
    region, reward, score, total, message, answer (to a question) or scenery (only to be looked at).

    `shape` says how it is drawn:

    circle, rect   Filled shapes.
    ring, box      Their outlines, as thick as the field `line`. `arc` is a ring's upper half.
    burst          A filled star.
    text           Centred text, `height` high, which wraps at the screen's edge.
    picture        The file named by `text`, fitted into `width` by `height` without stretching.
    line           A line through `points`, which count from (x, y).
    polygon, dots  The area within `points`, or a disc on each of them.

    `angle` turns an item counter-clockwise about its centre, in degrees.

    `follows` makes an item change with every tick, without a new scene. It can be:

    An anchor's name    The item is centred on that anchor: 'cursor', 'input' (the motion that a
                        tracking trial makes) or a task's own.
    'radius'            The item stays in place, and its radius is the hand's distance from it.
    'radius of ANCHOR'  The same with that anchor's distance, whether it is visible or not.

    `id` tells apart items with one role, such as several targets. `opacity` runs from 0 to 1.
    """

    role: str
    shape: Shape | PsychoPyShape
    x: float = 0.0
    y: float = 0.0
    width: float = 0.0
    height: float = 0.0
    color: str = "#ffffff"
    follows: str = ""
    line: float = 0.001
    angle: float = 0.0
    text: str = ""
    value: float | None = None  # the number that the item stands for: points, or 1 for a reward
    id: str = ""
    opacity: float = 1.0
    options: Options = ()  # for a shape that PsychoPy draws, such as a grating's contrast
    points: tuple[tuple[float, float], ...] = ()
    hand: str = ""  # left or right, if it belongs to one of two hands


class Stimulus(Struct, frozen=True):
    """A stimulus of a lab's task: a class of `psychopy.visual` by name, and its arguments."""

    kind: str
    options: dict[str, Any] = {}


Action = Literal[
    "rest",  # nothing to do
    "key",  # press the space bar
    "experimenter",  # wait until the experimenter goes on
    "trigger",  # the scanner is to start
    "home",  # go to the start and stay there
    "reach",  # move out past the distance `Ask.extent`
    "reach_stop",  # move to `extent` and stop
    "reach_target",  # bring the cursor into a target
    "reach_back",  # move out to `extent` and back
    "watch",  # the feedback is on
    "report_hand",  # show a direction, such as the aim, by moving out past `extent`
    "report_keys",  # turn the marker with the arrow keys, then press the space bar
    "report_pointer",  # click or touch the screen
    "track",  # keep the cursor on the target
    "answer",  # answer a question with the keys
]


class Ask(Struct, frozen=True, omit_defaults=True):
    """What the instructions ask the participant to do now. A simulated participant obeys it.

    It is not drawn, and says nothing of the manipulations, which a real person is not told either.
    """

    action: Action = "rest"
    extent: float = 0.0  # how far to move, in metres
    # The reaction time and the movement time of someone who keeps to the instructions.
    reaction_s: float = 0.25
    movement_s: float = 0.22
    # A detail of the action:
    #   for a report    'before' (the aim before the reach) or 'after' (where the hand went)
    #   for tracking    'position' or 'rate': which of the two the hand sets for the cursor
    #   for a reach     'withhold' on a no-go trial, on which the hand is not to move
    #   for a question  the question's name, and a number that tells it from the last
    about: str = ""
    keys: tuple[str, ...] = ()  # the keys that a simulated participant presses to answer
    corrects: bool = False  # the target or the cursor may move, and the hand is to make up for it
    on_beat: bool = False  # tones may lead up to the start of the movement
    # The shortest and longest times that are no fault.
    reaction_limits: tuple[float, float] | None = None
    movement_limits: tuple[float, float] | None = None
    no_aiming: bool = False  # the hand is to go straight for the target, whatever the cursor did


class HandAsk(Struct, frozen=True, omit_defaults=True):
    """Says that one of two hands, 'left' or 'right', takes part in a scene.

    Its `ask`, if it has one, overrules the scene's. When both hands share one cursor, `offset` is
    this hand's start position minus the cursor's, in metres.
    """

    side: str
    ask: Ask | None = None
    offset: tuple[float, float] = (0.0, 0.0)


class Scene(Struct, frozen=True, omit_defaults=True):
    """One screen. Its items are drawn in order. Each sound is played once, with its flip."""

    number: int
    items: tuple[Item, ...] = ()
    ask: Ask = Ask()
    sounds: tuple[str, ...] = ()  # a built-in sound's name, or a file
    background: str = "#000000"
    font: str = ""  # if empty, the display chooses a font that has the text's letters
    # True from the go cue to the movement's end. It lights the photodiode patch, a spot on the
    # screen at which a light sensor can time the display.
    cue: bool = False
    # The anchors besides 'cursor' and 'input', in the order in which a tick holds their fields.
    anchors: tuple[str, ...] = ()
    hands: tuple[HandAsk, ...] = ()  # in a session with two hands, those that are in use


class Assets(Struct, frozen=True):
    """What the display loads before the session, so that no frame has to wait for it.

    `pictures` and `sounds` give each file's path, by the name that the paradigm uses for it.
    """

    pictures: dict[str, str] = {}
    sounds: dict[str, str] = {}  # a built-in sound has an empty path
    texts: tuple[str, ...] = ()  # the texts that are known ahead
    fonts: tuple[str, ...] = ()
    # Left, bottom, right and top of where targets and the start lie, for fitting the screen.
    extent: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)
    patterns: tuple[str, ...] = ()  # grating and moving_dots, if they are used
    stimuli: dict[str, Stimulus] = {}  # of the lab's own tasks
    # For each side of `extent`, the paradigm's file and line that put something so far out.
    extent_places: tuple[str, ...] = ()
