"""Send the keys and clicks in the participant's window to the control process.

Each is sent as a `Signal`: 'key', 'key_held' for each repeat of a held arrow, or 'point' for a
click, with its position in metres. They are read from pyglet, the library with which PsychoPy opens
its window.
"""

import sys
from collections.abc import Callable
from time import perf_counter
from typing import Any

from pyglet.window import key

from rig.display.layout import Layout
from rig.engine.records import Signal

_ARROWS = ("left", "right", "up", "down")
# Held arrows repeat at the same pace on every machine, whatever its keyboard settings.
_REPEAT_AFTER_S, _REPEAT_EVERY_S = 0.3, 1 / 30
# X11, Linux's window system, names the keypad's digits 0 to 9 for what they do without Num Lock.
_KEYPAD = "INSERT END DOWN PAGE_DOWN LEFT BEGIN RIGHT HOME UP PAGE_UP"
_NAMES = {getattr(key, f"NUM_{name}"): str(digit) for digit, name in enumerate(_KEYPAD.split())}
_NAMES |= {key.RETURN: "return", key.NUM_ENTER: "return"}
if sys.platform == "win32":
    _NAMES[key.user_key(0x0C)] = "5"  # VK_CLEAR, the keypad's 5 without Num Lock


def _key_name(symbol: int) -> str:
    """Our name for one of pyglet's key codes, such as 'space', or '5' for its NUM_5 and _5."""
    name: str = _NAMES.get(symbol) or key.symbol_string(symbol)
    return name.lower().removeprefix("num_").removeprefix("_")


class Keys:
    """Reads keys and clicks in PsychoPy's place, and passes them to `send`.

    `handle` is the pyglet window that lies inside PsychoPy's. `layout` turns pixels into metres.
    """

    def __init__(self, handle: Any, layout: Layout, send: Callable[[Signal], None]) -> None:
        self._handle, self._layout, self._send = handle, layout, send
        self._next_repeat_s: dict[str, float] = {}  # for each arrow key that is held down
        handle.dispatch_events()  # what was typed while the window opened counts for nothing
        handle.on_key_press = self._press
        handle.on_key_release = lambda symbol, _: self._release(_key_name(symbol))
        # Once another window has the keyboard, the release of a held arrow will not come here.
        handle.on_deactivate = self._next_repeat_s.clear
        handle.on_mouse_press = self._click
        handle.on_close = lambda: self._press(key.ESCAPE, 0)
        # PsychoPy's handlers would fill buffers that nobody empties.
        for event in ("text", "text_motion", "mouse_motion", "mouse_release", "mouse_scroll"):
            setattr(handle, f"on_{event}", lambda *_: None)

    def poll(self) -> None:
        """Send the keys and clicks that have come, and repeat held arrows."""
        self._handle.dispatch_events()
        now = perf_counter()
        for name, repeat_s in self._next_repeat_s.items():
            if now >= repeat_s:
                self._next_repeat_s[name] = now + _REPEAT_EVERY_S
                self._send(Signal("key_held", name, now))

    def _press(self, symbol: int, _modifiers: int) -> None:
        name, now = _key_name(symbol), perf_counter()
        if name in _ARROWS:
            self._next_repeat_s[name] = now + _REPEAT_AFTER_S
        self._send(Signal("key", name, now))

    def _release(self, name: str) -> None:
        self._next_repeat_s.pop(name, None)

    def _click(self, x: float, y: float, _button: int, _modifiers: int) -> None:
        self._send(Signal("point", list(self._layout.to_m(x, y)), perf_counter()))
