"""Sentences about reaches that are more than one movement to one target, for the Methods draft.

They cover several start positions, a choice or a sequence of targets, regions (areas that the
cursor's path is scored against), a shifted cursor, a cursor drawn as a cloud of dots, and no-go
trials. `task_sentences` puts them among its other sentences about the reaches.
"""

import json
from collections.abc import Iterator, Sequence

from rig.engine.records import Row
from rig.report.phrases import values_text
from rig.report.settings_met import SettingsMet
from rig.report.trials import filled_cells
from rig.units import number_of


def target_positions(row: Row) -> list[list[float]]:
    """The [x, y] of each of a trial's `targets`, in metres from its start, if it has several."""
    as_json = row.get("targets_m")
    return list(json.loads(as_json).values()) if isinstance(as_json, str) else []


def layout_sentences(settings: SettingsMet) -> Iterator[str]:
    """Describe each of these features that the reaches had.

    `settings.when_on(name)` is the set of values that a setting had on them, other than off.
    """
    rows = settings.rows

    def how_often(some: Sequence[Row]) -> str:
        """The words that say on how many of the trials something was so."""
        return "On every trial" if len(some) == len(rows) else "On some trials"

    starts = {(round(x, 6), round(y, 6)) for x, y in settings.when_on("start")}
    if len(starts) > 1:
        yield (
            f"There were {number_of(len(starts), 'start position')}, and all directions count "
            "from the trial's own."
        )
    if choices := [row for row in rows if target_positions(row) and row.get("chosen")]:
        counts = values_text(len(target_positions(row)) for row in choices)
        yield (
            f"{how_often(choices)} the choice lay among {counts} targets; angles count from the "
            "chosen."
        )
    if sequences := [row for row in rows if isinstance(row.get("visit_times_s"), str)]:
        finished = [row for row in sequences if not row["missed"]] or sequences
        counts = values_text(len(json.loads(row["visit_times_s"])) for row in finished)
        yield (
            f"{how_often(sequences)} {counts} targets were reached in turn; angles count from the "
            "first."
        )
    if dwell := settings.when_on("dwell") - {0}:
        yield f"The cursor had to stay in a target for {values_text(dwell, ' ms', 1000)}."
    # Each region has the columns NAME_ended_in and NAME_share.
    names = [name.removesuffix("_ended_in") for name in rows[0] if name.endswith("_ended_in")]
    if regions := [name for name in names if filled_cells(rows, f"{name}_share")]:
        yield f"The cursor's path was scored against these regions: {', '.join(regions)}."
    if shifts := settings.when_on("shift") - {(0, 0)}:
        x, y = (values_text(along, " cm", 100) for along in zip(*shifts, strict=True))
        yield f"Where the cursor was shifted, it was by {x} in x and {y} in y."
    if clouds := [row for row in rows if isinstance(row.get("cloud_dots_m"), str)]:
        dots = values_text(len(json.loads(row["cloud_dots_m"])) for row in clouds)
        spread = values_text(filled_cells(clouds, "cloud_sd_m"), " mm", 1000)
        yield f"{how_often(clouds)} the cursor was a Gaussian cloud of {dots} dots (SD {spread})."
    if times := settings.when_on("withhold"):
        how_long = values_text(times, " ms", 1000)
        yield f"On no-go trials the hand was to stay in the start for {how_long}."
