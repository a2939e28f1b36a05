"""The `calibrate` command, which fits a rig's geometry and saves it in the rig file.

The person holds the hand at a few known places, which are called marks, and the geometry is fitted
to the device's counts there. A mark's miss is its distance from where the fitted geometry puts the
hand. The result is saved only if every miss is small enough.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rig.errors import InputError, JobError, Place
from rig.units import quantity

if TYPE_CHECKING:
    from rig.hardware.config import Rig


def calibrate(
    rig: Annotated[str, typer.Option(help="A rig file, or a shipped name.")],
    distance: Annotated[str, typer.Option(help="Between the marks of the grid.")] = "8 cm",
    tolerance: Annotated[
        str | None,
        typer.Option(help="The worst miss to accept. Default: 4% of the farthest mark's distance."),
    ] = None,
    window: Annotated[
        bool, typer.Option(help="Guide on the rig's screen, or else in this terminal.")
    ] = True,
    hand: Annotated[
        str | None,
        typer.Option(help="left or right, of a rig with two hands. Default: each in turn."),
    ] = None,
) -> None:
    """Move to a few marks, see the error in millimetres, and update the rig file."""
    from rig.hardware.config import load_rig

    distance_m = _length(distance, "--distance", least_m=0.01)
    allowed_m = _length(tolerance, "--tolerance", least_m=0.0001) if tolerance else None
    loaded = load_rig(rig)
    if hand and hand.lower() not in loaded.hands:
        hint = "Use left or right." if loaded.hands else "Leave it out: this rig has one hand."
        raise InputError(f"The rig has no hand '{hand}'.", hint, Place(setting="--hand"))
    hand_names = [hand.lower()] if hand else list(loaded.each_hand())
    for name in hand_names:
        path = _calibrate_hand(loaded.each_hand()[name], distance_m, allowed_m, window)
        loaded = load_rig(path)  # a rig file that comes with reachrig is saved as a copy
    typer.echo(f'Saved. Use it with --rig "{path}".')


def _calibrate_hand(
    loaded: "Rig", distance_m: float, allowed_m: float | None, window: bool
) -> Path:
    """Calibrate one hand and save it. Returns the file that was written.

    `distance_m` lies between the marks, and `allowed_m` is the largest miss to accept, or None for
    the default. Without `window`, the instructions are given in the terminal.
    """
    from rig.hardware import calibration

    unchanged = f"the {loaded.side} hand's geometry" if loaded.side else "the rig file"
    try:
        result = calibration.calibrate(loaded, distance_m, None if window else _ask)
    except (KeyboardInterrupt, EOFError):
        raise JobError(f"The calibration was stopped, so {unchanged} is unchanged.") from None
    for mark, miss in zip(result.marks, result.fit.misses, strict=True):
        typer.echo(f"{miss * 1000:7.2f} mm off  {mark.instruction}")
    worst = max(result.fit.misses)
    allowed_m = allowed_m or result.tolerance
    typer.echo(
        f"Residual: {result.fit.residual * 1000:.2f} mm RMS, at worst {worst * 1000:.2f} mm."
    )
    if not worst <= allowed_m:  # written so that a miss of NaN fails too
        raise JobError(
            f"That is over the {allowed_m * 1000:.1f} mm allowed, so {unchanged} is unchanged. "
            "If one mark is far off, try again. If all are, check the geometry's kind, channels "
            "and, for an arm, its linkage, lengths and counts_per_turn."
        )
    return calibration.save(loaded, result)


def _ask(text: str) -> None:
    """Show an instruction, and wait for Enter."""
    input(f"{text} ")


def _length(text: str, option: str, least_m: float) -> float:
    """Read an option's length in metres, which has to lie between `least_m` and 1 m."""
    try:
        metres = quantity(text, "length")
    except InputError as error:
        raise error.at(Place(setting=option)) from None
    if not least_m <= metres <= 1:
        hint = f"Use {least_m * 1000:g} mm to 1 m."
        raise InputError(f"'{text}' is out of range.", hint, Place(setting=option))
    return metres
