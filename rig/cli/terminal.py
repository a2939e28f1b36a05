"""What the terminal shows of a session: its progress, its warnings, and a summary.

`Terminal` is the command line's observer: the session calls its methods as it goes (see
`rig.running.observer`). The library Rich draws its progress bar. The launcher runs a session as a
command too, and reads what that prints, so for it there is `LauncherTerminal`.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from rig.api.outcome import Outcome
from rig.errors import Wording
from rig.gui.wording import STATUS, LauncherWording
from rig.paradigm.kinds import level_text
from rig.running.incidents import PRESSED_ONCE
from rig.running.keys import RUNNING
from rig.running.observer import StopOnSignal
from rig.running.plan import Plan
from rig.store.recorder import Recorder
from rig.units import clock_time

if TYPE_CHECKING:
    from rig.hardware.preflight import Check

PROGRESS_LINE_EVERY_S = 30.0  # in place of the bar, where the output is not a terminal
LABEL_WIDTH = 17  # characters, in the summary


def open_terminal() -> "Terminal":
    """Make the observer for this process: the launcher's kind if the launcher started it."""
    # `Wording.current` words errors for the front end that is in use, and so tells which that is.
    return LauncherTerminal() if isinstance(Wording.current, LauncherWording) else Terminal()


class Terminal(StopOnSignal):
    """Shows a session in the terminal. The base class stops it in good order on Ctrl-C.

    The progress bar is printed only by Rich's own thread. On Windows, printing waits for as long as
    someone has text selected in the terminal, and that must not hold up the session.
    """

    def __init__(self) -> None:
        super().__init__()
        self.began = False  # whether the session has got as far as storing anything
        self._incidents: list[str] = []  # the warnings to repeat in the summary
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[left]}"),
        )
        self._bar = Progress(*columns, console=Console(), transient=True, refresh_per_second=4)
        # The attempt's row at which the bar stands. It starts as (), because None, which means that
        # no attempt has ended, must be shown too.
        self._shown_row: object = ()

    @contextmanager
    def watching(self, plan: Plan, live: bool) -> Iterator[None]:
        """Say whose live session this is, and show a progress bar while it runs."""
        self._plan, self._live, self._began_s = plan, live, perf_counter()
        # When a line of progress was last printed. A live session prints its first at once.
        self._printed_s = -inf if live else self._began_s
        self._bar_task = self._bar.add_task("Starting", total=len(plan.rehearsal.rows), left="")
        if live and plan.folder is None:  # a new session, and not a resume
            print(_announcement(plan), flush=True)
        with super().watching(plan, live):
            if self._bar.console.is_terminal:
                with self._bar:
                    yield
            else:
                yield

    def warned(self, text: str) -> None:
        """Print a warning now. One from the session itself comes again in the summary."""
        if self.began and PRESSED_ONCE not in text:  # a prompt to press a key again is no incident
            self._incidents.append(text)
        print(f"Warning: {text}", file=sys.stderr, flush=True)

    def checked(self, checks: list["Check"]) -> None:
        """Print the preflight's warnings, and the experimenter's keys."""
        for check in checks:
            if check.status == "warning":
                print(f"Warning: {check.message} {check.hint}")
        self._say_running()

    def progressed(self, recorder: Recorder) -> None:
        """Move the progress bar if another attempt has ended."""
        self.began = True
        if recorder.last is not self._shown_row:
            self._shown_row = row = recorder.last
            if not row:
                self._show_progress(0, None)
            else:
                done = row["trial"] if row["counted"] else row["trial"] - 1
                self._show_progress(done, row["block"])

    def summarise(self, outcome: Outcome, picture: Path | None = None) -> None:
        """Print how the session ended. `picture` is its learning curve, if one was drawn."""
        recorder = outcome.recorder
        facts = list(outcome.facts().items())
        if picture:
            facts.append(("Learning curve", str(picture)))
        facts += [("Warning", text) for text in self._incidents]
        print(outcome.headline())
        for label, text in facts:
            print(self._fact_line(label, text))
        if recorder.fallback_csv:
            print(
                f"trials.csv is held open and lacks rows. All are in {recorder.fallback_csv.name}."
            )
        if recorder.why:  # the session failed
            print(f"Error: {recorder.why}", file=sys.stderr)
        self._say_ended(recorder)

    def _say_running(self) -> None:
        print(RUNNING, flush=True)

    def _say_ended(self, recorder: Recorder) -> None:
        """Say which trials are stored, unless the session is complete and in its first folder.

        `recorder.kept` is that sentence. `moved_from` is set if the session's folder was removed or
        changed while it ran, so that the data went to another.
        """
        if recorder.status != "complete":
            print(f'{recorder.kept} To go on: reachrig resume "{recorder.folder.path}"')
        elif recorder.moved_from:
            print(recorder.kept)

    def _fact_line(self, label: str, text: str) -> str:
        return f"  {label + ':':<{LABEL_WIDTH}}{text}"

    def _show_progress(self, done: int, block: str | None) -> None:
        """Show how many trials are done, and about how long the rest will take."""
        rehearsal = self._plan.rehearsal
        seconds = self._plan.seconds_left(done)  # for a person
        if not self._live:  # a dry run goes on as fast as it has gone so far
            simulated_s = max(rehearsal.seconds - seconds, 1)
            seconds *= (perf_counter() - self._began_s) / simulated_s
        where = f"{done} of {max(len(rehearsal.rows), done)} trials"
        if block and not self._plan.hides_groups:
            where += f" ({block})"
        left = f"about {clock_time(seconds)} left"
        self._bar.update(self._bar_task, completed=done, description=where, left=left)
        if (
            not self._bar.console.is_terminal
            and perf_counter() - self._printed_s > PROGRESS_LINE_EVERY_S
        ):
            self._printed_s = perf_counter()
            print(f"{where}, {left}", flush=True)


class LauncherTerminal(Terminal):
    """Prints for the launcher to read: no progress, and a line for each change of status.

    The launcher knows such a line by its beginning, `STATUS`.
    """

    def _say_running(self) -> None:
        print(f"{STATUS}running", flush=True)

    def _say_ended(self, recorder: Recorder) -> None:
        if recorder.status != "complete" or recorder.moved_from:
            print(recorder.kept)
        print(f"{STATUS}{recorder.status}")

    def _fact_line(self, label: str, text: str) -> str:
        return f"{label}: {text}"

    def _show_progress(self, done: int, block: str | None) -> None:
        pass


def _announcement(plan: Plan) -> str:
    """Say whose session is about to start, on which day and in which group."""
    conditions, days = plan.conditions, plan.paradigm.days
    parts = [f"{'Pilot' if plan.extra['pilot'] else 'Participant'} {plan.participant}"]
    if days:
        parts.append(f"day {conditions.day} of {days}")
    parts += [f"{name}={level_text(level)}" for name, level in plan.shown_factors.items()]
    return ", ".join(parts)
