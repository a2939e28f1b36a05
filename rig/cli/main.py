"""The `reachrig` command, which gathers all its subcommands and reports their errors.

The library Typer turns each function that is registered here into a subcommand. The function's
parameters become its options, and its docstring becomes its help text.
"""

import atexit
import gc
import sys
from io import TextIOWrapper
from typing import Annotated

import typer

from rig.cli import (
    analyze,
    calibrate,
    doctor,
    export,
    fit,
    gui,
    paradigms,
    replay,
    report,
    run,
    sessions,
    starters,
)
from rig.cli.summarize import summarize
from rig.cli.wording import CommandLineWording
from rig.errors import InputError, JobError, Wording

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("gui")(gui.gui)
app.command("run")(run.run)
app.command("dry-run")(run.dry_run)
app.command("resume")(run.resume)
app.command("replay")(replay.replay)
app.command("report")(report.report)
app.command("sessions")(sessions.sessions)
app.command("due")(sessions.due)
app.command("note")(sessions.note)
app.command("correct")(sessions.correct)
app.command("backup")(sessions.backup)
app.command("void")(sessions.void)
app.command("relabel")(sessions.relabel)
app.command("count-as-done")(sessions.count_as_done)
app.command("export")(export.export)
app.command("summarize")(summarize)
app.command("fit")(fit.fit)
app.command("analyze")(analyze.analyze)
app.command("check")(paradigms.check)
app.command("list")(paradigms.list_shipped)
app.command("new")(starters.new)
app.command("doctor")(doctor.doctor)
app.command("calibrate")(calibrate.calibrate)


def _version(asked: bool) -> None:
    """Print the version and exit, if --version was given."""
    if asked:
        from importlib.metadata import version

        print(f"reachrig {version('reachrig')}")
        raise typer.Exit


@app.callback()
def _reachrig(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Show the version.")
    ] = False,
) -> None:
    """Run motor-learning experiments from YAML paradigms. Try: reachrig dry-run demo"""


def _collect_garbage_rarely() -> None:
    """Have Python search less often for objects that are no longer used (garbage collection).

    Searching through the libraries' many objects otherwise takes a fifth of a short command's time.
    """
    gc.set_threshold(20_000)  # how many new objects set off a search
    atexit.register(gc.freeze)  # or it would search them all once more, as it exits


def main(wording: Wording | None = None) -> None:
    """Run the command in `sys.argv`, and turn an error into a message and an exit status.

    `wording` decides how messages name options and commands; the launcher passes its own. The
    status is 2 for a mistake in what the user gave, and 1 for any other failure.
    """
    _collect_garbage_rarely()
    Wording.current = wording or CommandLineWording()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            # For output that goes to a file or another program, Windows would use an old encoding
            # that lacks most of the world's letters.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        app(prog_name="reachrig")
    except (InputError, JobError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:  # a full disk, a lost network drive, a file that is held open
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
