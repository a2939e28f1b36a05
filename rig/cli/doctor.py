"""The `doctor` command, which tests a rig and prints a table of its checks.

`rig.hardware` makes the checks. Each has a name, a message, perhaps a hint, and a status: ok,
warning or failure. With --motors, they are the commissioning tests of a robot's motors.
"""

from pathlib import Path
from typing import Annotated

import typer

COLOURS = {"ok": "green", "warning": "yellow", "failure": "red"}


class PersonAtTerminal:
    """The person who commissions the motors, asked through the terminal."""

    def do(self, instruction: str) -> None:
        """Show an instruction, and wait for a yes. A no ends the command."""
        typer.confirm(f"{instruction} Ready?", default=None, abort=True)

    def measure(self, question: str) -> float:
        """Ask for a number."""
        return float(typer.prompt(question, type=float))


def doctor(
    rig: Annotated[str, typer.Option(help="A rig file, or a shipped name.")] = "mouse",
    out: Annotated[Path, typer.Option(help="The data folder.")] = Path("sessions"),
    seconds: Annotated[float, typer.Option(min=0.2, max=600, help="How long to measure.")] = 2.0,
    motors: Annotated[
        bool, typer.Option("--motors", help="Commission the motors, with nobody at the handle.")
    ] = False,
) -> None:
    """List the devices that are plugged in, and measure this rig."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from rig.hardware.config import load_rig
    from rig.hardware.doctor import run_doctor

    loaded = load_rig(rig)
    typer.echo(f"Examining the rig '{loaded.name}'.")
    if motors:
        from rig.hardware.motors.commissioning import commission

        checks = commission(loaded, PersonAtTerminal())
    else:
        checks = run_doctor(loaded, out, seconds=seconds, tell=typer.echo)
    table = Table(box=None, show_header=False, pad_edge=False)
    for _ in ("status", "name", "message"):
        table.add_column(overflow="fold")
    for check in checks:
        # A check whose name begins with 'found:' only lists devices, so it shows no status.
        status = "" if check.name.startswith("found:") else check.status
        text = Text(check.message)
        if check.hint:
            text.append(f"\n{check.hint}", "bold")
        table.add_row(Text(status, COLOURS[check.status]), Text(check.name), text)
    Console().print(table)
    if failed := [check.name for check in checks if check.status == "failure"]:
        typer.echo(f"The rig is not ready. Put right: {', '.join(failed)}.")
        raise typer.Exit(1)
    if motors:
        typer.echo("The motors have passed. Any change to the rig file needs this again.")
    elif any(check.status == "warning" for check in checks):
        typer.echo("The rig can run a session. Read the warnings first.")
    else:
        typer.echo("The rig can run a session.")
