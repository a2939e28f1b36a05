"""Turn texts and picture files into pixels, which `rig.display.painter` puts on the screen.

The work is done by Qt, a library for windows and graphics that is installed with PsychoPy. Qt joins
the letters of any writing system, orders a mix of left-to-right and right-to-left text, and borrows
missing letters from other installed fonts. PsychoPy's own texts use one font each, and read some
characters as formatting.
"""

import sys
from functools import cache
from typing import NamedTuple

from PyQt6.QtCore import QPointF, Qt, QtMsgType, qInstallMessageHandler
from PyQt6.QtGui import (
    QColor,
    QFont,
    QFontDatabase,
    QGuiApplication,
    QImage,
    QImageReader,
    QPainter,
    QTextLayout,
    QTextOption,
)

from rig.engine.scene import Assets
from rig.errors import InputError, suggest

_FORMAT = QImage.Format.Format_RGBA8888_Premultiplied
_LARGEST_PX = 2048  # a larger picture is scaled down to this
_DEFAULT_FONTS = ["Segoe UI", "Helvetica Neue", "Noto Sans", "DejaVu Sans", "Arial"]
_MISSING_GLYPH = 0  # the number of the glyph (drawn shape) that stands for a letter a font lacks
_SMALLEST_TEXT_PX = 4
_PAD_PX = 4  # some letters overhang their line


class Image(NamedTuple):
    """A picture's size in pixels, and its pixels, row by row from the top.

    A pixel is four bytes: red, green, blue and opacity. The colours are multiplied by the opacity.
    """

    width: int
    height: int
    pixels: bytes


def _print_if_serious(kind: QtMsgType, _context: object, message: str | None) -> None:
    """Print Qt's critical messages, which alone explain a crash, and drop its harmless warnings."""
    if kind in (QtMsgType.QtCriticalMsg, QtMsgType.QtFatalMsg):
        print(f"Qt, which draws the texts, reports: {message}", file=sys.stderr, flush=True)


@cache
def _application() -> QGuiApplication:
    """Start Qt, once. It has to be running before any font or picture is used."""
    qInstallMessageHandler(_print_if_serious)
    # Qt opens no window here, but on Windows only its own platform finds the installed fonts.
    platform = "windows" if sys.platform == "win32" else "offscreen"
    return QGuiApplication(["reachrig", "-platform", platform])


def check_texts(assets: Assets) -> None:
    """Refuse a font or a letter that is not installed. This also loads the fonts that are used.

    `assets` has the fonts that the paradigm names, and its texts that are known before the session.
    """
    _application()
    for font in filter(None, assets.fonts):
        families = QFontDatabase.families()
        if font.casefold() not in map(str.casefold, families):
            raise InputError(f"The font '{font}' is not installed.", suggest(font, families))
    for font in {"", *assets.fonts}:
        for text in {"0123456789 Aa", *assets.texts}:
            if _lacks_letters(text, font):
                letter = next((letter for letter in text if _lacks_letters(letter, font)), text[0])
                raise InputError(
                    f"No installed font has the letter '{letter}' (U+{ord(letter):04X}) of the "
                    f"text '{text[:40]}'.",
                    "Install a font for that language, such as one of the free Noto fonts.",
                )


def _lacks_letters(text: str, font: str) -> bool:
    """Whether the text has a letter that neither this font nor any other can draw."""
    paragraphs, _ = _typeset(text, font, size_px=24, room_px=1000)
    return any(
        _MISSING_GLYPH in run.glyphIndexes() for layout in paragraphs for run in layout.glyphRuns()
    )


def _typeset(
    text: str, family: str, size_px: float, room_px: float
) -> tuple[list[QTextLayout], float]:
    """Break a text into centred lines that are at most `room_px` wide.

    Returns the paragraphs, and their total height in pixels. Each paragraph runs in the direction
    in which its first letter is written.
    """
    font = QFont()
    font.setFamilies([family] if family else _DEFAULT_FONTS)
    font.setPixelSize(max(round(size_px), 1))
    font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    option = QTextOption(Qt.AlignmentFlag.AlignHCenter)
    option.setTextDirection(Qt.LayoutDirection.LayoutDirectionAuto)
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    paragraphs, height = [], 0.0
    for paragraph in text.strip().replace("\t", " ").splitlines():
        layout = QTextLayout(paragraph, font)
        layout.setTextOption(option)
        layout.setCacheEnabled(True)
        layout.beginLayout()
        while (line := layout.createLine()).isValid():
            line.setLineWidth(room_px)
            line.setPosition(QPointF(0, height))
            height += line.height()
        layout.endLayout()
        paragraphs.append(layout)
    return paragraphs, height


def render_text(
    text: str, font: str, color: str, size_px: float, room_px: tuple[float, float]
) -> Image:
    """Draw a text, wrapped to fit `room_px`, the width and height that are available.

    Its letters are `size_px` high, and are made smaller only if the text would be too tall.
    """
    _application()
    room_width, room_height = room_px
    paragraphs, height = _typeset(text, font, size_px, room_width)
    while height > room_height and size_px > _SMALLEST_TEXT_PX:
        # Wrapped text takes an area, so its height goes with the square of the letters' size.
        size_px *= min(0.95, (room_height / height) ** 0.5)
        paragraphs, height = _typeset(text, font, size_px, room_width)
    lines = [layout.lineAt(index) for layout in paragraphs for index in range(layout.lineCount())]
    width = max((line.naturalTextWidth() for line in lines), default=0)
    # The image is drawn with its centre on a whole pixel. With an even width and height, its pixels
    # then fall exactly on the screen's, and the letters stay sharp.
    image = QImage(2 * (int(width / 2) + _PAD_PX), 2 * (int(height / 2) + _PAD_PX), _FORMAT)
    image.fill(0)
    painter = QPainter(image)
    painter.setPen(QColor(color))
    corner = QPointF((image.width() - room_width) / 2, (image.height() - height) / 2)
    for layout in paragraphs:
        layout.draw(painter, corner)
    painter.end()
    return _pixels(image)


def load_picture(name: str, path: str) -> Image:
    """Read a picture's file, and scale it down if it is very large."""
    _application()
    reader = QImageReader(path)
    reader.setDecideFormatFromContent(True)
    reader.setAutoTransform(True)  # a photograph may be stored on its side
    image = reader.read()
    if image.isNull():
        raise InputError(
            f"The picture '{name}' cannot be loaded from {path}: {reader.errorString()}.",
            "Save it there as a PNG or JPEG of at most 60 megapixels.",
        )
    if max(image.width(), image.height()) > _LARGEST_PX:
        keep = Qt.AspectRatioMode.KeepAspectRatio
        smooth = Qt.TransformationMode.SmoothTransformation
        image = image.scaled(_LARGEST_PX, _LARGEST_PX, keep, smooth)
    return _pixels(image.convertToFormat(_FORMAT))


def _pixels(image: QImage) -> Image:
    """Copy the pixels out of one of Qt's images."""
    bits = image.constBits()
    assert bits is not None
    return Image(image.width(), image.height(), bits.asstring(image.sizeInBytes()))
