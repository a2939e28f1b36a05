"""The `gui` command, which opens the launcher."""

import os
import sys
from typing import Annotated

import typer

from rig.cli.options import SESSIONS
from rig.errors import InputError


def gui(
    source: Annotated[
        str | None, typer.Argument(metavar="[STUDY|PARADIGM]", help="By default, the last one.")
    ] = None,
    rig: Annotated[
        str | None, typer.Option("--rig", metavar="RIG", help="By default, the last one.")
    ] = None,
) -> None:
    """Open a window that starts, resumes, reports and exports sessions."""
    # On Linux, one of these environment variables tells a program where to open its windows.
    screen_variables = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, screen_variables)):
        raise InputError("There is no screen to open a window on.", "Run this from a desktop.")
    try:
        from rig.gui.app import launch
    except ImportError as error:
        problem = f"The window needs a library that cannot be loaded: {error}."
        raise InputError(problem, "Install it.") from None
    raise typer.Exit(launch(SESSIONS, source, rig))  # SESSIONS is the default data folder
