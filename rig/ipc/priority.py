"""Make a process give way to a session."""

import sys
from contextlib import suppress

import psutil


def lower_priority(pid: int | None) -> None:
    """Lower the priority of the process with this number, or with None of this process.

    It is not made to wait for an idle machine: on a busy one it must still answer a key.
    """
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if sys.platform == "win32":
            process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
        else:
            process.nice(min(process.nice() + 10, 19))  # the 'nicer', the lower; 19 is the most
