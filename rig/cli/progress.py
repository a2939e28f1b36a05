"""Show how many sessions a long command has got through."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rig.errors import Wording
from rig.gui.wording import STATUS, LauncherWording


@contextmanager
def session_counter(verb: str) -> Iterator[Callable[[int, int], None]]:
    """Give a function that is to be called with the number of sessions done, and their total.

    A terminal then shows a bar that is labelled with `verb`, such as 'Exporting'. If the launcher
    started this command, it gets a line such as '@status 3 of 20'. Output to a file or another
    program gets nothing.
    """
    if isinstance(Wording.current, LauncherWording):  # the launcher has started this command
        yield lambda done, total: print(f"{STATUS}{done} of {total}", flush=True)
        return
    # Rich is the library that draws the bar. Its MofNCompleteColumn shows '3/20'.
    from rich.progress import MofNCompleteColumn, Progress

    bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), transient=True)
    bar.disable = not bar.console.is_terminal
    task = bar.add_task(verb, total=None)
    with bar:
        yield lambda done, total: bar.update(task, completed=done, total=total)
