"""Draw reachrig's icon, and put a shortcut that starts the launcher on the desktop.

Each system has its own kind of shortcut: a .desktop file on Linux, an .app folder on macOS, and a
.lnk file on Windows. `make_shortcut` chooses among their three writers. This module does not import
Qt, the library of the launcher's windows.
"""

import ctypes
import plistlib
import re
import shlex
import sys
import uuid
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw
from platformdirs import user_data_path, user_desktop_path

from rig import palette
from rig.errors import InputError, Place

PYTHON_ARGUMENTS = ("-P", "-m", "rig.gui")  # -P: nothing is imported from the current folder
_ICON_PX = 1024


def icon() -> Image.Image:
    """Draw the icon: a reach that curves from the start circle to a target."""
    picture = Image.new("RGBA", (_ICON_PX, _ICON_PX))
    draw = ImageDraw.Draw(picture)

    def disc(x: float, y: float, radius: float, color: str) -> None:
        draw.ellipse((x - radius, y - radius, x + radius, y + radius), color)

    draw.rounded_rectangle((40, 40, 984, 984), 210, palette.BLUE)
    for step in range(201):  # the path, as a row of overlapping discs
        share = step / 200
        disc(310 + 400 * share**2, 730 - 420 * (1 - (1 - share) ** 2), 36, palette.WHITE)
    disc(310, 730, 125, palette.WHITE)  # the start, which the next disc makes a ring
    disc(310, 730, 62, palette.BLUE)
    disc(720, 310, 135, palette.ORANGE)  # the target
    return picture.resize((256, 256), Image.Resampling.LANCZOS)


def shortcut_path(desktop: Path | None = None) -> Path:
    """Where the shortcut goes."""
    suffix = {"win32": ".lnk", "darwin": ".app"}.get(sys.platform, ".desktop")
    return (desktop or user_desktop_path()) / f"reachrig{suffix}"


def make_shortcut(path: Path, icons: Path | None = None) -> None:
    """Write a shortcut that starts the launcher with this Python. Its suffix says which kind.

    `icons` is the folder in which its icon is kept.
    """
    icons = icons or user_data_path("reachrig", appauthor=False)
    try:
        for folder in (icons, path.parent):
            folder.mkdir(parents=True, exist_ok=True)
        writers = {".lnk": _windows_link, ".app": _mac_application, ".desktop": _desktop_entry}
        writers[path.suffix](path, icons)
    except OSError as error:
        problem = f"The shortcut cannot be written: {error.strerror}."
        raise InputError(problem, "Check your rights to the folder.", Place(path)) from None


def _desktop_entry(path: Path, icons: Path) -> None:
    """Write Linux's kind of shortcut, which is a short text file."""
    icon().save(picture := icons / "reachrig.png")
    # The file's format, the Desktop Entry Specification, asks for two rounds of escaping: one for
    # the quotes around Python's path, and one for the line as a whole.
    quoted = re.sub(r'(["`$\\])', r"\\\1", sys.executable)
    quoted = quoted.replace("\\", "\\\\").replace("%", "%%")
    lines = (
        "[Desktop Entry]",
        "Type=Application",
        "Name=reachrig",
        "Comment=Run motor-learning experiments",
        f'Exec="{quoted}" {" ".join(PYTHON_ARGUMENTS)} %f',
        f"Icon={picture}",
        "Terminal=false",
        "Categories=Science;",
    )
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    path.chmod(0o755)


def _mac_application(path: Path, icons: Path) -> None:
    """Write macOS's kind of shortcut: a folder with a script, an icon and a description."""
    contents = path / "Contents"
    for name in ("MacOS", "Resources"):
        (contents / name).mkdir(parents=True, exist_ok=True)
    icon().save(contents / "Resources" / "reachrig.icns")
    script = contents / "MacOS" / "reachrig"
    command = shlex.join([sys.executable, *PYTHON_ARGUMENTS])
    script.write_text(f"#!/bin/sh\nexec {command}\n", encoding="utf-8", newline="\n")
    script.chmod(0o755)
    info = {
        "CFBundleName": "reachrig",
        "CFBundleIdentifier": "reachrig.launcher",
        "CFBundleExecutable": script.name,
        "CFBundleIconFile": "reachrig.icns",
        "CFBundlePackageType": "APPL",
    }
    (contents / "Info.plist").write_bytes(plistlib.dumps(info))


def _windows_link(path: Path, icons: Path) -> None:
    """Write Windows' kind of shortcut, by having Windows make a link object and save it.

    Such objects are reached through COM, Windows' way of offering objects to any language. An
    object has interfaces, each of which is a table of methods, and a method is called by its number
    in that table. The interface IShellLinkW describes the link, and IPersistFile saves it.
    """
    if sys.platform != "win32":
        raise InputError("Only Windows can write this kind of shortcut.", place=Place(path))
    else:
        icon().save(picture := icons / "reachrig.ico")
        ole = ctypes.OleDLL("ole32")  # the library for COM
        link, file = ctypes.c_void_p(), ctypes.c_void_p()  # will point to the two interfaces

        def guid(number: int) -> bytes:
            """The full id of one of Windows' own classes or interfaces, from its first part."""
            return uuid.UUID(f"{number:08x}-0000-0000-c000-000000000046").bytes_le

        def call(interface: ctypes.c_void_p, method: int, *arguments: Any) -> None:
            table = ctypes.cast(interface, ctypes.POINTER(ctypes.POINTER(ctypes.c_void_p)))[0]
            # This type takes a pointer, a text or a number.
            argument_types = [ctypes.c_void_p] * (1 + len(arguments))
            ctypes.WINFUNCTYPE(ctypes.HRESULT, *argument_types)(table[method])(
                interface, *arguments
            )

        # The ids of the link's class and of its two interfaces.
        shell_link, i_shell_link, i_persist_file = 0x21401, 0x214F9, 0x10B
        in_process = 1  # the object is to be made in this process
        # The methods' numbers: those of every interface, of IShellLinkW, and of IPersistFile.
        get_interface, release = 0, 2
        set_arguments, set_icon, set_path = 11, 17, 20
        save = 6
        ctypes.WinDLL("ole32").CoInitialize(None)
        ole.CoCreateInstance(
            guid(shell_link), None, in_process, guid(i_shell_link), ctypes.byref(link)
        )
        call(link, set_path, str(Path(sys.executable).with_name("pythonw.exe")))
        call(link, set_arguments, " ".join(PYTHON_ARGUMENTS))
        call(link, set_icon, str(picture), 0)  # the first icon in that file
        call(link, get_interface, guid(i_persist_file), ctypes.byref(file))
        call(file, save, str(path), 1)  # 1 makes this the link's own file, and not a copy
        for interface in (file, link):
            call(interface, release)
