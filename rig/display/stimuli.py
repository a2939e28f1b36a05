"""Draw gratings, moving dots and the stimuli of a lab's own task, with PsychoPy's classes.

`rig.display.painter` draws all other items of a scene itself, and hands these to `PsychoPyStimuli`.
An item only describes what is to be seen. A stimulus is the PsychoPy object that draws it, which is
slow to build, so it is kept and used for one item after another. Gratings and fields of moving dots
are together called patterns.

A pattern's `options` are the fields that `rig.paradigm.stimuli` lists, such as `speed`, with the
time at which it appeared (`since_s`) and the `seed` of its dots.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from math import atan2, cos, degrees, radians, sin
from typing import Any, cast

import numpy as np
from psychopy import visual
from pyglet import gl

from rig.display.dots import dot_positions
from rig.display.layout import Layout
from rig.engine.scene import Item, PsychoPyShape, Stimulus
from rig.engine.stimuli import pattern_options
from rig.errors import InputError, suggest

# The outlines that a grating can have: the paradigm's name for each, and PsychoPy's.
_MASKS = {"gauss": "gauss", "circle": "circle", "square": None}
_MOST_DOT_ARRAYS = 16  # that are kept; the oldest makes way for a new one


class PsychoPyStimuli:
    """Builds stimuli in PsychoPy's `window`, and draws items with them."""

    def __init__(self, window: Any, layout: Layout, task_stimuli: Mapping[str, Stimulus]) -> None:
        self._window, self._layout = window, layout
        self._px_per_m = np.array(layout.px_per_m)  # along x and y; negative on a mirrored axis
        self._gratings: dict[str, Any] = {}
        self._dot_arrays: dict[tuple[object, ...], Any] = {}
        self._task_stimuli = {
            name: self._build(name, stimulus) for name, stimulus in task_stimuli.items()
        }
        # For each of a task's stimuli: what the last item set, and what it had before any item.
        self._current_options: dict[str, dict[str, Any]] = {name: {} for name in task_stimuli}
        self._original_options: dict[str, dict[str, Any]] = {name: {} for name in task_stimuli}

    def _build(self, name: str, stimulus: Stimulus) -> Any:
        """Build one of the stimuli that a lab's task declares, and draw it once to test it."""
        hint = "Correct 'stimuli' in the task's Python file."
        if (kind := getattr(visual, stimulus.kind, None)) is None:
            problem = f"The stimulus '{name}' is a {stimulus.kind}, which psychopy.visual lacks."
            raise InputError(problem, suggest(stimulus.kind, dir(visual)))
        try:
            with _psychopy_drawing():
                built = kind(self._window, **{"units": "pix", "autoLog": False, **stimulus.options})
                built.draw()
        except Exception as error:  # PsychoPy raises many kinds
            raise InputError(f"PsychoPy cannot make the stimulus '{name}': {error}", hint) from None
        return built

    def warm_up(self, patterns: Collection[str]) -> None:
        """Draw each named pattern, such as 'grating', unseen, since the first takes many frames."""
        for shape in patterns:
            for mask in _MASKS if shape == "grating" else [""]:
                options = (
                    *pattern_options({"shape": shape, "mask": mask}),
                    ("since_s", 0),
                    ("seed", 0),
                )
                item = Item(
                    "scenery", cast(PsychoPyShape, shape), width=0.05, height=0.05, options=options
                )
                self.draw(item, x_px=0, y_px=0, t_s=0)

    def prepare(self, item: Item) -> None:
        """Build this item's stimulus ahead, so that `draw` does not have to."""
        options = dict(item.options)
        if item.shape == "grating":
            self._grating(str(options["mask"]))
        elif item.shape == "moving_dots":
            self._dot_array(item, options)

    def draw(self, item: Item, x_px: float, y_px: float, t_s: float) -> None:
        """Draw an item about this pixel, as it is at this time of the session."""
        width, height = self._layout.size_px
        centre = x_px - width / 2, y_px - height / 2  # PsychoPy counts from the window's middle
        options: dict[str, Any] = dict(item.options)
        with _psychopy_drawing():
            if item.shape == "moving_dots":
                stimulus = self._dot_array(item, options)
                stimulus.xys = dot_positions(item, t_s) * self._px_per_m + centre
            else:
                if item.shape == "stimulus":
                    stimulus = self._task_stimulus(item)
                else:
                    stimulus = self._moved_grating(item, options, t_s)
                stimulus.pos, stimulus.opacity = centre, item.opacity
                stimulus.ori = self._clockwise_deg(item.angle)
            stimulus.draw()

    def _clockwise_deg(self, angle: float) -> float:
        """Turn our counter-clockwise angle into PsychoPy's clockwise one, allowing for mirrors."""
        x, y = self._px_per_m * (cos(radians(angle)), sin(radians(angle)))
        return -degrees(atan2(y, x))

    def _size_px(self, item: Item) -> tuple[float, float]:
        """An item's size in pixels. A negative height turns a stimulus over, as a mirror does."""
        across, up = self._px_per_m
        return abs(across) * item.width, np.sign(across) * up * item.height

    def _grating(self, mask: str) -> Any:
        """Find or build the grating that has this outline."""
        if mask not in self._gratings:
            with _psychopy_drawing():
                self._gratings[mask] = visual.GratingStim(
                    self._window,
                    tex="sin",
                    mask=_MASKS[mask],
                    units="pix",
                    texRes=256,
                    interpolate=True,
                    autoLog=False,
                )
        return self._gratings[mask]

    def _moved_grating(self, item: Item, options: dict[str, Any], t_s: float) -> Any:
        """The grating, with its stripes as far as they have drifted since it appeared."""
        grating = self._grating(options["mask"])
        grating.size = np.abs(self._size_px(item))
        # PsychoPy takes the spatial frequency in cycles a pixel, and the phase in cycles.
        grating.sf = 1 / (options["wavelength"] * abs(self._px_per_m[0]))
        travelled = options["speed"] * max(t_s - options["since_s"], 0.0)
        grating.phase = (options["phase"] / 360 + travelled / options["wavelength"]) % 1
        grating.contrast = options["contrast"]
        return grating

    def _dot_array(self, item: Item, options: dict[str, Any]) -> Any:
        """Find or build the stimulus with this item's number, size, colour and opacity of dots."""
        key = options["dots"], options["dot_radius"], item.color, item.opacity
        if key not in self._dot_arrays:
            if len(self._dot_arrays) >= _MOST_DOT_ARRAYS:
                del self._dot_arrays[next(iter(self._dot_arrays))]
            count = int(options["dots"])
            # PsychoPy's colours run from -1 to 1.
            color = [channel / 127.5 - 1 for channel in bytes.fromhex(item.color[1:])]
            with _psychopy_drawing():
                self._dot_arrays[key] = visual.ElementArrayStim(
                    self._window,
                    units="pix",
                    nElements=count,
                    xys=np.zeros((count, 2)),
                    sizes=2 * options["dot_radius"] * abs(self._px_per_m[0]),
                    elementTex=None,
                    elementMask="circle",
                    texRes=32,
                    colors=color,
                    opacities=item.opacity,
                    autoLog=False,
                )
        return self._dot_arrays[key]

    def _task_stimulus(self, item: Item) -> Any:
        """A task's stimulus, with the item's options set and those of earlier items taken back."""
        stimulus = self._task_stimuli[item.text]  # such an item's text is its stimulus's name
        original, current = self._original_options[item.text], self._current_options[item.text]
        for name, _ in item.options:
            original.setdefault(name, getattr(stimulus, name))
        for name, value in (original | dict(item.options)).items():
            if current.get(name) is not value:  # setting one can be slow
                setattr(stimulus, name, value)
                current[name] = value
        if item.width:
            stimulus.size = self._size_px(item)
        return stimulus


@contextmanager
def _psychopy_drawing() -> Iterator[None]:
    """Within the `with` block, OpenGL is set up as PsychoPy expects it to be.

    OpenGL, the interface to the graphics card, has one set of settings for all who draw. Those of
    `rig.display.painter` are saved (pushed) first, and restored (popped) afterwards.
    """
    gl.glPushAttrib(gl.GL_ENABLE_BIT | gl.GL_COLOR_BUFFER_BIT | gl.GL_TEXTURE_BIT)
    gl.glPushClientAttrib(gl.GL_CLIENT_ALL_ATTRIB_BITS)
    gl.glDisableClientState(gl.GL_COLOR_ARRAY)
    gl.glBlendFunc(gl.GL_SRC_ALPHA, gl.GL_ONE_MINUS_SRC_ALPHA)
    gl.glMatrixMode(gl.GL_PROJECTION)
    gl.glPushMatrix()
    gl.glLoadIdentity()
    gl.glMatrixMode(gl.GL_MODELVIEW)
    gl.glLoadIdentity()
    try:
        yield
    finally:
        gl.glUseProgram(0)
        gl.glMatrixMode(gl.GL_PROJECTION)
        gl.glPopMatrix()
        gl.glMatrixMode(gl.GL_MODELVIEW)
        gl.glPopClientAttrib()
        gl.glPopAttrib()
