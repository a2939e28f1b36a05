"""The `replay` command, which shows a stored session again, or verifies it.

To verify a session is to run its logged inputs through the engine again, and to see that this gives
the trial rows that were stored.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from rig.cli.options import AllowCode, SessionPath
from rig.cli.printing import print_warnings
from rig.errors import InputError, JobError, Place

if TYPE_CHECKING:
    from rig.store.folder import Folder

MAX_LISTED = 20  # sessions that are offered to choose from


def replay(
    session: SessionPath,
    verify: Annotated[
        bool, Option("--verify", help="Compute every trial row again from the logged inputs.")
    ] = False,
    trial: Annotated[int | None, Option(min=1, metavar="N", help="Show only this trial.")] = None,
    start: Annotated[int, Option("--from", min=1, metavar="N", help="Begin at this trial.")] = 1,
    speed: Annotated[float, Option(min=0.01, max=100, help="0.25 is slow motion.")] = 1.0,
    rig: Annotated[str, Option("--rig", metavar="RIG", help="Show it on this rig's screen.")] = "",
    allow_code: AllowCode = False,
) -> None:
    """Watch a session again as the participant saw it, or verify its trial rows."""
    from rig.store.choose import find_sessions

    damaged: dict[Path, str] = {}  # find_sessions enters what is wrong with each damaged one
    folders = find_sessions([session], include=["damaged"], damaged=damaged)
    if verify:
        _verify(folders, damaged, allow_code)
        return
    if len(folders) > 1:
        names = "".join(f"\n  {folder.path}" for folder in folders[:MAX_LISTED])
        raise InputError(f"{len(folders)} sessions are here.", f"Name one:{names}", Place(session))

    from rig.display.settings import DisplaySettings
    from rig.hardware.config import load_rig
    from rig.running.replay import Player, clips
    from rig.running.stored import stored_plan

    if problem := damaged.get(folders[0].path):
        print_warnings([f"{problem} It is shown as far as it can be read."])
    chosen = clips(folders[0], first=trial or start, last=trial)  # one clip for each attempt
    settings = load_rig(rig, allow_code).display if rig else DisplaySettings()
    assets = stored_plan(folders[0], allow_code).assets()  # its pictures, sounds and texts
    print("Escape ends, the space bar holds, and the arrow keys go back and on.")
    player = Player(speed, lambda clip: print(f"Trial {clip.trial}, attempt {clip.attempt}"))
    player.play(chosen, settings, assets)


def _verify(folders: list["Folder"], damaged: dict[Path, str], allow_code: bool) -> None:
    """Verify every session, so that one that fails does not hide the state of the others."""
    from rig.running.verify import verify

    failures = dict(damaged)
    for folder in folders:
        if folder.path in failures:
            continue
        try:
            print(f"Verified {verify(folder, allow_code)} trial rows: {folder.path}")
        except JobError as error:
            failures[folder.path] = str(error)
        except InputError as error:
            if len(folders) == 1:
                raise
            failures[folder.path] = f"It cannot be run again. {error}"
    if failures:
        raise JobError("\n".join(f"{path}: {problem}" for path, problem in failures.items()))
