"""What the participant's window needs of macOS, beyond what PsychoPy does.

A display link is the timer with which macOS tells a program of each refresh. A window offers one
only from macOS 14 on.
"""

from typing import Any


def drop_missing_display_link(backend: Any) -> None:
    """Keep PsychoPy from waiting for a display link that this version of macOS does not offer.

    `backend` is PsychoPy's module `pygletbackend`. It sets up a handler for the link before it
    finds that there is no link, and its first flip then waits for ever. With the handler's class
    taken away, it flips as it does on other systems.
    """
    if not backend.AppKit.NSWindow.instancesRespondToSelector_("displayLinkWithTarget:selector:"):
        backend.RefreshEventHandlerMacOS = None
