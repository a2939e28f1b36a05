"""What a report says about a robot's forces: charts, warnings and sentences for the Methods.

On a channel trial, the robot's wall keeps the hand on a line, and the wall's force shows how hard
the hand pushes sideways. Compensation is that force as a share of the one that would cancel the
field. `wall_forces` charts it for the page of one session.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection

from rig.analysis.align import Array
from rig.engine.records import Row
from rig.palette import INK
from rig.paradigm.model import ParadigmFile
from rig.paradigm.values import Constant
from rig.report.figure import Chart, padded_limits
from rig.report.movements import (
    EARLY_TO_LATE,
    MAX_PATHS,
    THIRD_OF_PAGE,
    panels_by_block,
    spread_indices,
)
from rig.report.results import joined_column
from rig.report.trials import filled_cells
from rig.store.tables import Tables
from rig.units import number_of

POINTS_PER_TRACE = 60


def wall_forces(tables: Tables, rows: Sequence[Row]) -> list[Chart]:
    """Chart the wall's force during channel trials, with a chart for each block.

    Where blocks or trials are many, an evenly spread few are drawn. One more line shows what full
    compensation would have been on the block's last drawn trial.
    """
    # `expected_curl_ns_m` is the curl that the person seems to have expected: the wall's force for
    # each m/s of forward speed. Only a channel trial has one.
    panels = panels_by_block([row for row in rows if row.get("expected_curl_ns_m") is not None])
    if not panels or not all("forces" in segment.streams for segment in tables.journals_for_report):
        return []
    names = ("t_s", "force_x_n", "force_y_n", "velocity_x_m_s", "velocity_y_m_s")
    t, fx, fy, vx, vy = (
        joined_column(tables.journals_for_report, "forces", name) for name in names
    )
    # As complex numbers, vectors can be turned by multiplying them.
    force, velocity = fx + 1j * fy, vx + 1j * vy

    def trace(row: Row) -> Array:
        """One trial's points, in three columns: time (ms), force and full compensation (N)."""
        first, end = np.searchsorted(t, (row["movement_start_s"], row["movement_end_s"]))
        shown = first + np.array(spread_indices(end - first, POINTS_PER_TRACE), int)
        turn_target_to_x = np.exp(-1j * np.radians(row["target_deg"]))
        compensation = row["force_compensation"]
        field_curl = row["expected_curl_ns_m"] / compensation if compensation else np.nan
        sideways = (force[shown] * turn_target_to_x).imag
        speed = (velocity[shown] * turn_target_to_x).real
        return np.column_stack([1000 * (t[shown] - t[first]), sideways, field_curl * speed])

    traces = {
        name: [trace(trials[i]) for i in spread_indices(len(trials), MAX_PATHS)]
        for name, trials in panels.items()
    }
    all_points = np.vstack([one for of_block in traces.values() for one in of_block])
    all_times_ms, all_forces_n, all_full_n = all_points.T
    x = "Time in the movement (ms)", (0.0, float(all_times_ms.max(initial=1)))
    y = "Force of the wall (N)", padded_limits(all_forces_n, all_full_n, 0, least=2)
    charts = []
    for name, of_block in traces.items():
        chart = Chart(x, y, THIRD_OF_PAGE, title=f"{name} ({len(panels[name])})")
        colors = EARLY_TO_LATE(np.linspace(0, 1, len(of_block)))
        lines = [one[:, :2] for one in of_block]
        chart.axes.add_collection(LineCollection(lines, colors=colors, linewidths=1.2, alpha=0.8))
        last_time_ms, _, last_full_n = of_block[-1].T
        chart.line(last_time_ms, last_full_n, INK, width=1.2)
        charts.append(chart)
    return charts


def force_flags(rows: Sequence[Row]) -> list[str]:
    """Warn of counted trials on which the guard cut the force, or the robot gave up.

    Between trials the robot may carry the hand back to the start. If it gives up, a ring on the
    screen guides the hand there.
    """
    flags = []
    names = ("force_limited", "left_force_limited", "right_force_limited")
    if cut := [row["trial"] for row in rows if any(row.get(name) == 1 for name in names)]:
        flags.append(
            f"The guard cut the force on {number_of(len(cut), 'trial')}, first on trial {cut[0]}. "
            "They have force_limited = 1."
        )
    returned_by = filled_cells(rows, "returned_by")  # the column's cells that are not empty
    if "robot" in returned_by and "ring" in returned_by:
        given_up = number_of(returned_by.count("ring"), "trial")
        flags.append(f"The robot gave up carrying the hand home before {given_up}.")
    return flags


def force_settings(paradigm: ParadigmFile | None, rows: Sequence[Row]) -> Iterator[dict[str, Any]]:
    """The value of the setting `force` on each of these trials, such as {"curl": 15}.

    It is empty where a trial had no force, or where that cannot be known.
    """
    # Only a paradigm with forces has the column `force_limited`.
    if paradigm is None or "force_limited" not in paradigm.optional_columns:
        yield from ({} for _ in rows)
        return
    default = paradigm.defaults.get("force")
    for row in rows:
        if paradigm.settings["force"] in paradigm.logged:  # it has a column of its own
            yield json.loads(row.get("force") or "{}")
        elif isinstance(default, Constant):
            yield default.value or {}
        else:
            yield {}


def force_phrases(force: dict[str, Any]) -> Iterator[str]:
    """Describe each part of a trial's `force` but its curl, which is told with the schedule."""
    if matrix := force.get("viscous"):
        yield f"a viscosity of {_matrix_text(matrix)} N·s/m"
    if matrix := force.get("spring"):
        yield f"a spring of {_matrix_text(matrix)} N/m about the start"
    if load := force.get("load"):
        yield f"a load of {np.hypot(*load):.3g} N"
    if channel := force.get("channel"):
        yield f"a channel of {channel['stiffness']:g} N/m and {channel.get('damping', 0):g} N·s/m"
    if force.get("guide") is not None:
        yield "the hand carried by the robot"


def _matrix_text(matrix: Sequence[Sequence[float]]) -> str:
    """Write a 2 by 2 matrix, or its one number if it acts alike in every direction."""
    (xx, xy), (yx, yy) = matrix
    if xx == yy and not (xy or yx):
        return f"{xx:g}".replace("-", "−")
    return f"[[{xx:g}, {xy:g}], [{yx:g}, {yy:g}]]".replace("-", "−")


def force_sentences(rows: Sequence[Row]) -> Iterator[str]:
    """The methods' sentences on the robot's return, and on what was measured of forces."""
    returned_by = set(filled_cells(rows, "returned_by"))
    if "robot" in returned_by:
        some = ", or a ring guided it" if "ring" in returned_by else ""
        yield f"Between trials, the robot carried the hand back to the start{some}."
    elif returned_by:
        yield "Between trials, a ring that showed the hand's distance guided it back to the start."
    if any(filled_cells(rows, "curl_ns_m")):
        yield "A curl b gave the force b·(−vy, vx), so a positive one pushed counter-clockwise."
        yield (
            "Lateral error was the hand's largest distance from the line from the start to the "
            "target during the movement."
        )
    if filled_cells(rows, "force_compensation"):
        yield (
            "Force compensation was the slope, through the origin, of the commanded force of the "
            "channel's wall on the hand's forward speed during the movement, as a share of the "
            "field's."
        )
