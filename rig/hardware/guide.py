"""Show the instructions of `doctor` and `calibrate` in the participant's window.

`GuideWindow` opens the same display process that a session uses. In a session the engine tells that
process what to draw, and here a `SceneWriter` does. They talk through `DisplayLinks`, which are
message queues in shared memory.
"""

from collections.abc import Sequence
from time import sleep

from rig.display.launch import open_display
from rig.display.settings import DisplaySettings, Screen
from rig.engine.records import Tick
from rig.engine.scene import Assets, Item, Scene
from rig.errors import JobError
from rig.hardware.geometry import Point
from rig.ipc.links import TICK, DisplayLinks, decode_signal, encode

OPEN_TIMEOUT_S = 120
# A made-up screen, to pass to a driver's `start` when no window is open.
NO_WINDOW = Screen(
    start_px=(320.0, 240.0),
    px_per_m=(3780.0, -3780.0),  # 96 pixels an inch
    resolution=(640, 480),
    size_m=(0.17, 0.127),
    size_estimated=True,
    refresh_hz=60.0,
    vsync=False,
)
TEXT_HEIGHT_M = 0.006
RING_M, RING_GREY = 0.006, "#808080"  # the size and colour of the ring at each calibration mark
CROSS_M, CROSS_GREEN = 0.016, "#40ff40"  # those of the cross at the mark to go to


class SceneWriter:
    """Tells a display what to draw, as a session's engine would. Only one may do so at a time."""

    def __init__(self, links: DisplayLinks) -> None:
        self._links = links
        self._scene_number = 0

    def show(self, items: Sequence[Item], cue: bool = False) -> int:
        """Send a scene, which appears with the next `tick`. Returns its number.

        With `cue`, the scene also lights the photodiode's patch on the screen, as a go cue does.
        """
        self._scene_number += 1
        self._links.scenes.write(encode(Scene(self._scene_number, tuple(items), cue=cue)))
        return self._scene_number

    def tick(self, reading_s: float = 0.0) -> None:
        """Send a tick, which makes the display draw the newest scene.

        `reading_s` is when the hand's position was measured. The display returns it with each flip
        that shows this tick, so that the delay from hand to screen can be worked out.
        """
        blank = Tick(*[0.0] * len(Tick._fields))
        self._links.ticks.write(
            TICK.pack(*blank._replace(scene=self._scene_number, reading_s=reading_s))
        )

    def say(self, text: str, y: float = 0.0, items: Sequence[Item] = ()) -> None:
        """Show a line of text now, over any other items."""
        self.show([*items, Item("message", "text", 0.0, y, height=TEXT_HEIGHT_M, text=text)])
        self.tick()


class GuideWindow:
    """An open window that shows instructions and marks. Escape raises KeyboardInterrupt.

    A mark is a place at which the person holds the hand during a calibration, and `reach` is how
    many metres from the start the marks may lie. Pass `links` to let another process draw in the
    window.
    """

    def __init__(
        self, settings: DisplaySettings, reach: float = 0.0, links: DisplayLinks | None = None
    ) -> None:
        links = links or DisplayLinks()
        self._writer = SceneWriter(links)
        self._keys = links.signals.reader()
        self._text_y = reach / 2
        assets = Assets(extent=(-reach, -reach, reach, reach))
        self._display = open_display(settings, assets, links)
        try:
            self.screen: Screen = self._display.wait(OPEN_TIMEOUT_S)
        except BaseException:
            self.close()
            raise

    def show(self, text: str, marks: tuple[Point, ...] = (), go_to: Point | None = None) -> None:
        """Show an instruction, a ring at each mark, and a cross at the one to go to."""
        items = [Item("scenery", "ring", x, y, RING_M, RING_M, RING_GREY) for x, y in marks]
        if go_to is not None:
            items.append(Item("target", "cross", *go_to, CROSS_M, CROSS_M, CROSS_GREEN))
        self._writer.say(text, self._text_y, items)

    def space_pressed(self) -> bool:
        """Whether space was pressed since the last call. It sleeps a moment, to suit a loop."""
        sleep(0.005)
        self._display.receive()  # which raises the error that ended the display, if one did
        if not self._display.process.is_alive():
            raise JobError("The window has closed.")
        signals = map(decode_signal, self._keys.read())
        keys = [signal.value for signal in signals if signal.name == "key"]
        if "escape" in keys:
            raise KeyboardInterrupt
        return "space" in keys

    def close(self) -> None:
        """Close the window."""
        self._display.stop()
