"""`WindowSummary`, which `summarize` returns. It holds a summary's tables, and can save them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from rig.errors import InputError, Option, Place, Remedy
from rig.files.saving import replace_text
from rig.fit import output
from rig.fit.earlier_results import refuse_to_replace_inputs
from rig.store.folder import ANOTHER_FOLDER, check_outside_sessions
from rig.summaries.values import Measure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLES = ("participants", "groups", "contrasts", "counts", "curves", "generalisation")
FIGURES = ("figure.pdf", "figure.svg", "figure.png")
NOTES = "notes.txt"


@dataclass(repr=False)
class WindowSummary:
    """The tables of one call of `summarize`. docs/summaries.md explains their columns."""

    participants: pd.DataFrame  # each person's mean in each window
    groups: pd.DataFrame  # each group's mean in each window
    contrasts: pd.DataFrame  # the differences between groups, and between windows
    counts: pd.DataFrame  # the number of trials behind each cell of `participants`
    curves: pd.DataFrame  # each group's mean in each bin of trials
    generalisation: pd.DataFrame | None  # each group's mean at each target of each window
    measure: Measure  # the column that was averaged
    by: list[str]  # the columns whose levels form the groups
    spans: dict[str, tuple[float, float]]  # each window's first and last trial on the curves
    notes: list[str]  # what was used and assumed
    warnings: list[str]
    inputs: list[Path] = field(default_factory=list)  # the table files that were read
    # Whether `generalisation` mirrors the targets of those whose signs were changed to align them.
    targets_mirrored: bool = False

    @property
    def target_label(self) -> str:
        """The name of the generalisation curves' horizontal axis."""
        label = "Target, from the trained one (°)"
        return f"{label},\nmirrored where signs were changed" if self.targets_mirrored else label

    def __repr__(self) -> str:
        return "\n".join([*self.notes, self.groups.to_string(index=False)])

    def figure(self) -> "Figure":
        """Draw the figure. It can be changed with Matplotlib before it is saved."""
        from rig.summaries.figure import draw

        return draw(self)

    def save(self, out: str | PathLike[str], *, overwrite: bool = False) -> list[Path]:
        """Write the tables, the figure and the notes into a folder, and return the files."""
        from rig.summaries.figure import save_figure

        folder = Path(out)
        to_replace = check_folder(folder, overwrite, self.inputs)
        figure = self.figure()
        written = output.save(
            folder, {name: getattr(self, name) for name in TABLES}, (), to_replace
        )
        for name in FIGURES:
            save_figure(figure, folder / name)
        lines = [*self.notes, *(f"Warning: {warning}" for warning in self.warnings)]
        replace_text(folder / NOTES, "".join(f"{line}\n" for line in lines))
        return [*written, *(folder / name for name in (*FIGURES, NOTES))]


def check_folder(folder: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> list[Path]:
    """Check that a summary may be saved in a folder, and return the files that it would replace.

    Files are replaced only with `overwrite`, and never if they are among the summary's `inputs`.
    """
    check_outside_sessions(folder)
    names = [*(f"{name}.csv" for name in TABLES), *FIGURES, NOTES]
    present = [folder / name for name in names if (folder / name).exists()]
    refuse_to_replace_inputs(present, inputs)
    if present and not overwrite:
        problem = f"These are there already: {', '.join(path.name for path in present)}."
        remedy = Remedy("{} To replace them, add {}.", ANOTHER_FOLDER, Option("overwrite", True))
        raise InputError(problem, remedy, Place(folder))
    return present
