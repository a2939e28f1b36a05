"""Draw scenes in the participant's window, through OpenGL, the interface to the graphics card.

The loop in `rig.display.frames` calls `Painter.prepare` when a scene arrives, and `Painter.draw` on
every frame. Each item is built once, and kept: a shape as a mesh, which is the shape cut into
triangles, and a text or a picture as a texture, which is an image that is stored on the graphics
card.

PsychoPy's shapes rebuild themselves whenever a size or colour changes, which takes milliseconds. So
only gratings, moving dots and a lab's own stimuli are PsychoPy's: see `rig.display.stimuli`.

Two kinds of item change from tick to tick within one scene. One follows an anchor. The other,
called a guide here, stays in place and takes its radius from the distance of the hand or of an
anchor, as the ring that leads the hand home does.
"""

import ctypes
from collections import OrderedDict
from collections.abc import Sequence
from math import hypot, isfinite
from typing import get_args

import numpy as np
from pyglet import gl

from rig.display import shapes
from rig.display.images import Image, render_text
from rig.display.layout import Layout
from rig.display.settings import Photodiode
from rig.display.stimuli import PsychoPyStimuli
from rig.engine.records import Tick
from rig.engine.scene import Item, PsychoPyShape, Scene, Shape

_MOST_BUILT = 128  # meshes and texts that are kept, beyond those of the newest scene
_GUIDE_BUILT_M = 0.2  # a guide is built at this size, and resized for each frame
_TEXT_SHARE = 0.94  # the share of the window that a text may fill
_BY_PSYCHOPY = get_args(PsychoPyShape)

_Places = dict[str, tuple[float, float]]  # an x and a y in metres, for each name


def _anchor_places(scene: Scene, tick: Tick | None, anchors: Sequence[float]) -> _Places:
    """The places that an item can follow on this tick, by the names used in `Item.follows`.

    An anchor that is hidden is left out. 'input' is the motion that a tracking trial makes. The
    other names are for guides: 'radius' is the hand's place, and 'radius of NAME' is that anchor's
    place, whether it is hidden or not. `anchors` holds x, y and visibility for each anchor in turn.
    """
    if tick is None:
        return {}
    places = {"input": (tick.input_x_m, tick.input_y_m), "radius": (tick.hand_x_m, tick.hand_y_m)}
    if tick.cursor_visible:
        places["cursor"] = tick.cursor_x_m, tick.cursor_y_m
    for name, first in zip(scene.anchors, range(0, len(anchors), 3), strict=False):
        x, y, visible = anchors[first : first + 3]
        places[f"radius of {name}"] = x, y
        if visible:
            places[name] = x, y
    return places


def _is_guide(item: Item) -> bool:
    """Whether the item stays in place, and takes its size from a distance."""
    return item.follows.partition(" ")[0] == "radius"


def _rgb(color: str) -> list[float]:
    """The red, green and blue, from 0 to 1, of a colour such as '#ff8000'."""
    return [channel / 255 for channel in bytes.fromhex(color[1:])]


class _ColoredMesh:
    """A shape's triangles and colours, laid out as OpenGL takes them."""

    def __init__(self, mesh: shapes.Mesh, color: str, opacity: float) -> None:
        self._mesh = mesh
        self._vertices = (mesh.points + mesh.offsets).astype(np.float32)
        self._colors = np.outer(mesh.opacity * opacity, [*_rgb(color), 1]).astype(np.float32)
        arrays = self._vertices, self._colors, mesh.triangles
        # OpenGL reads the arrays from their addresses in memory, so they must stay where they are.
        self._addresses = [array.ctypes.data for array in arrays]

    def resize(self, factor: float) -> None:
        """Scale the shape from the size at which it was built. Its lines keep their thickness."""
        self._vertices[:] = self._mesh.points * factor + self._mesh.offsets

    def draw(self) -> None:
        vertices, colors, triangles = self._addresses
        gl.glVertexPointer(2, gl.GL_FLOAT, 0, vertices)
        gl.glColorPointer(4, gl.GL_FLOAT, 0, colors)
        gl.glDrawElements(gl.GL_TRIANGLES, len(self._mesh.triangles), gl.GL_UNSIGNED_INT, triangles)


class _Texture:
    """A text or a picture on the graphics card. A `scaled` one stays smooth at any size."""

    def __init__(self, image: Image, scaled: bool) -> None:
        self.width, self.height = image.width, image.height
        self._id = gl.GLuint()
        gl.glGenTextures(1, ctypes.byref(self._id))
        gl.glBindTexture(gl.GL_TEXTURE_2D, self._id)
        # A mipmap is a series of ever smaller copies, from which a shrunken picture is drawn.
        for setting, value in (
            (gl.GL_GENERATE_MIPMAP, scaled),
            (gl.GL_TEXTURE_MIN_FILTER, gl.GL_LINEAR_MIPMAP_LINEAR if scaled else gl.GL_LINEAR),
            (gl.GL_TEXTURE_WRAP_S, gl.GL_CLAMP_TO_EDGE),
            (gl.GL_TEXTURE_WRAP_T, gl.GL_CLAMP_TO_EDGE),
        ):
            gl.glTexParameteri(gl.GL_TEXTURE_2D, setting, value)
        rgba, size = gl.GL_RGBA, (image.width, image.height)
        gl.glTexImage2D(
            gl.GL_TEXTURE_2D, 0, rgba, *size, 0, rgba, gl.GL_UNSIGNED_BYTE, image.pixels
        )

    def draw(self, m_per_px: float) -> None:
        """Draw the image about the origin, with each of its pixels this many metres wide."""
        x, y = self.width * m_per_px / 2, self.height * m_per_px / 2
        gl.glEnable(gl.GL_TEXTURE_2D)
        gl.glBindTexture(gl.GL_TEXTURE_2D, self._id)
        gl.glBegin(gl.GL_QUADS)
        for u, v in ((0, 0), (1, 0), (1, 1), (0, 1)):  # its corners: u to the right, v downwards
            gl.glTexCoord2f(u, v)
            gl.glVertex2f(x if u else -x, -y if v else y)
        gl.glEnd()
        gl.glDisable(gl.GL_TEXTURE_2D)

    def delete(self) -> None:
        gl.glDeleteTextures(1, ctypes.byref(self._id))


class Painter:
    """Draws scenes, and keeps what it has built for them.

    `layout` turns metres into the window's pixels. `density` is the screen's pixels for each of the
    window's: 2 on a Retina screen. `photodiode` describes the square for a light sensor, if the rig
    has one. It is lit while `scene.cue` is true, which is from the go cue to the movement's end.
    """

    def __init__(
        self,
        layout: Layout,
        density: float,
        pictures: dict[str, Image],
        photodiode: Photodiode | None,
        stimuli: PsychoPyStimuli,
    ) -> None:
        self._stimuli = stimuli
        self._layout, self._density, self._photodiode = layout, density, photodiode
        self._pixel_m = 1 / abs(layout.px_per_m[1] * density)
        self._pictures = {name: _Texture(image, scaled=True) for name, image in pictures.items()}
        # The meshes and texts, by `_cache_key`. The one that was used longest ago comes first.
        self._built: OrderedDict[tuple[object, ...], _ColoredMesh | _Texture] = OrderedDict()
        self._scene = Scene(0)
        self._drawables: list[tuple[Item, _ColoredMesh | _Texture | None]] = []
        self._background = ""
        # Plain, flat drawing from arrays, in colours that are already multiplied by their opacity.
        gl.glUseProgram(0)
        gl.glDisable(gl.GL_DEPTH_TEST)
        gl.glEnableClientState(gl.GL_VERTEX_ARRAY)
        gl.glEnableClientState(gl.GL_COLOR_ARRAY)
        gl.glBlendFunc(gl.GL_ONE, gl.GL_ONE_MINUS_SRC_ALPHA)
        gl.glTexEnvi(gl.GL_TEXTURE_ENV, gl.GL_TEXTURE_ENV_MODE, gl.GL_MODULATE)

    def warm_up(self) -> None:
        """Draw one of everything unseen, since the first drawing of each kind can take 100 ms."""
        items = [
            Item("scenery", shape, width=size, height=size, text=text)
            for shape in get_args(Shape)
            for text in (self._pictures if shape == "picture" else ["0123456789"])
            for size in (0.01, 0.1)
        ]
        for item in items:
            self.draw(Scene(0, (item,)), None)
            gl.glFinish()
        self._clear("#000000")

    def is_quick(self, scene: Scene) -> bool:
        """Whether the scene can be drawn at once, with no text still to be rendered."""
        return scene is self._scene or all(
            item.shape != "text" or self._cache_key(item, scene.font) in self._built
            for item in scene.items
        )

    def prepare(self, scene: Scene) -> None:
        """Build the scene's meshes and texts ahead, so that `draw` does not have to."""
        if scene is self._scene:
            return
        self._scene = scene
        self._drawables = [(item, self._drawable_for(item, scene.font)) for item in scene.items]
        while len(self._built) > _MOST_BUILT + len(scene.items):
            _, oldest = self._built.popitem(last=False)
            if isinstance(oldest, _Texture):
                oldest.delete()

    def draw(self, scene: Scene, tick: Tick | None, anchors: Sequence[float] = ()) -> None:
        """Draw a scene into a buffer that was cleared by the last flip.

        `anchors` holds the x, y and visibility of each of the scene's anchors in turn.
        """
        self.prepare(scene)
        if scene.background != self._background:
            self._clear(scene.background)
        layout = self._layout
        # Have OpenGL count in pixels, from the window's bottom left.
        gl.glMatrixMode(gl.GL_PROJECTION)
        gl.glLoadIdentity()
        gl.glOrtho(0, layout.size_px[0], 0, layout.size_px[1], -1, 1)
        gl.glMatrixMode(gl.GL_MODELVIEW)
        places = _anchor_places(scene, tick, anchors)
        for item, drawable in self._drawables:
            self._draw_item(item, drawable, places, tick.t_s if tick else 0.0)
        if self._photodiode:
            self._draw_photodiode_patch(self._photodiode, scene.cue)

    def _clear(self, color: str) -> None:
        self._background = color
        gl.glClearColor(*_rgb(color), 1)
        gl.glClear(gl.GL_COLOR_BUFFER_BIT)

    def _cache_key(self, item: Item, font: str) -> tuple[object, ...]:
        """All that decides how an item is built. Items with the same key share what was built."""
        if item.shape == "text":
            return item.text, font, item.color, item.height, item.x
        size = None if _is_guide(item) else (item.width, item.height)
        return item.shape, size, item.line, item.color, item.opacity, item.points

    def _drawable_for(self, item: Item, font: str) -> _ColoredMesh | _Texture | None:
        """Find or build what draws an item. Returns None for one that PsychoPy draws."""
        if item.shape in _BY_PSYCHOPY:
            self._stimuli.prepare(item)
            return None
        if item.shape == "picture":
            return self._pictures[item.text]  # a picture's `text` is its name
        key = self._cache_key(item, font)
        if key not in self._built:
            self._built[key] = (
                self._build_text(item, font) if item.shape == "text" else self._build_mesh(item)
            )
        self._built.move_to_end(key)
        return self._built[key]

    def _build_mesh(self, item: Item) -> _ColoredMesh:
        size = (_GUIDE_BUILT_M, _GUIDE_BUILT_M) if _is_guide(item) else (item.width, item.height)
        if item.shape in ("line", "polygon", "dots"):
            mesh = shapes.build_on_points(
                item.shape, item.points, size[0], item.line, self._pixel_m
            )
        else:
            mesh = shapes.build(item.shape, *size, item.line, self._pixel_m)
        return _ColoredMesh(mesh, item.color, item.opacity)

    def _build_text(self, item: Item, font: str) -> _Texture:
        width, height = self._layout.size_px
        x, _ = self._layout.to_px(item.x, item.y)
        # The text is centred on x, so it has twice the room between there and the nearer edge.
        across_m = max(2 * min(x, width - x), width / 4) / abs(self._layout.px_per_m[0])
        room = _TEXT_SHARE * across_m / self._pixel_m, _TEXT_SHARE * height * self._density
        image = render_text(item.text, font, item.color, item.height / self._pixel_m, room)
        return _Texture(image, scaled=False)

    def _draw_item(
        self, item: Item, drawable: _ColoredMesh | _Texture | None, places: _Places, t_s: float
    ) -> None:
        """Draw one item at its place or its anchor's. One whose anchor is hidden is left out."""
        x, y, width, height = item.x, item.y, item.width, item.height
        if item.follows:
            if item.follows not in places:
                return
            if _is_guide(item):
                hand_x, hand_y = places[item.follows]
                width = height = 2 * hypot(hand_x - x, hand_y - y)
            else:
                x, y = places[item.follows]
            if not isfinite(x + y + width):
                return
        x, y = self._layout.to_px(x, y)
        if drawable is None:
            self._stimuli.draw(item, x, y, t_s)
            return
        if item.shape == "text" and isinstance(drawable, _Texture) and not item.follows:
            x, y = self._keep_inside(x, y, drawable)
        # Put OpenGL's origin at the item's centre, and have it count in metres from there.
        gl.glLoadIdentity()
        gl.glTranslatef(x, y, 0)
        gl.glScalef(*self._layout.px_per_m, 1)
        if item.angle:
            gl.glRotatef(item.angle, 0, 0, 1)
        if isinstance(drawable, _ColoredMesh):
            if _is_guide(item):
                drawable.resize(width / _GUIDE_BUILT_M)
            drawable.draw()
            return
        gl.glColor4f(*[item.opacity] * 4)  # opacity multiplies a texture's colours as well
        if item.shape == "text":
            drawable.draw(self._pixel_m)
        else:
            drawable.draw(min(width / drawable.width, height / drawable.height))

    def _keep_inside(self, x: float, y: float, text: _Texture) -> tuple[int, int]:
        """The whole pixel nearest to (x, y) on which a text can be centred with none cut off."""
        width, height = self._layout.size_px
        half_x, half_y = text.width / self._density / 2, text.height / self._density / 2
        x, y = min(max(x, half_x), width - half_x), min(max(y, half_y), height - half_y)
        return round(x), round(y)

    def _draw_photodiode_patch(self, photodiode: Photodiode, lit: bool) -> None:
        """Draw the photodiode's patch in the screen's own corner, even if scenes are mirrored."""
        width, height = self._layout.size_px
        side_x, side_y = (round(photodiode.size * abs(scale)) for scale in self._layout.px_per_m)
        x = 0 if photodiode.corner.endswith("left") else width - side_x
        y = 0 if photodiode.corner.startswith("bottom") else height - side_y
        gl.glLoadIdentity()
        gl.glColor4f(lit, lit, lit, 1)  # white if lit, and otherwise black
        gl.glRectf(x, y, x + side_x, y + side_y)
