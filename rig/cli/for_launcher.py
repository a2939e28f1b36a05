"""The commands as the launcher starts them: their messages name its buttons, not flags.

The launcher runs this module in a process of its own, in place of `reachrig`. It has the same
commands and one more, `try-block`, with which the designer's user can do one block of the paradigm
that is being edited.
"""

import json
from pathlib import Path

from rig.cli.main import app, main
from rig.gui.wording import LauncherWording
from rig.units import number_of


def try_block(file: Path) -> None:
    """Run one block of the designer's text. `file` holds the arguments of `try_step`, as JSON."""
    from rig.api.drafts import try_step

    wanted = json.loads(file.read_text(encoding="utf-8"))
    trials = try_step(Path(wanted.pop("path")), **wanted)
    print(f"You did {number_of(trials, 'trial')}. Nothing was stored.")


if __name__ == "__main__":
    app.command("try-block")(try_block)
    main(LauncherWording())
