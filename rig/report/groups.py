"""The learning curves of a study's page: each group's mean, with its 95% confidence interval.

`Grouping` decides which sessions share a curve, `curve` averages them, and `group_charts` draws the
result. Each point of a curve is one bin of trials, on the axis that `lineup` makes for all
sessions.

Where the sessions have aligned measures, those are drawn. The `flip` in a paradigm's `analysis`
changes their sign for some people, so that those who were perturbed in opposite directions can be
averaged.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rig.analysis.align import Array, unwrapped, wrapped
from rig.analysis.perturbations import is_mirrored, perturbations, pushed_opposite_ways
from rig.analysis.statistics import t_95
from rig.engine.records import Row
from rig.palette import COLORS, INK
from rig.paradigm.kinds import level_text
from rig.paradigm.model import ParadigmFile
from rig.paradigm.values import Expression
from rig.report import trials
from rig.report.figure import PAGE_WIDTH, Chart, Limits, padded_limits
from rig.report.learning import PERCENT_LIMITS, can_cancel_rotation, trial_chart
from rig.report.lineup import CommonAxis, common_axis
from rig.report.results import SessionResults
from rig.report.trials import (
    ALIGNED_ANGLES,
    ALIGNED_HAND_ANGLE,
    ALIGNED_LATERAL_ERROR,
    HAND_ANGLE,
    LATERAL_ERROR,
    PlottedColumn,
)

REWARDED = PlottedColumn("rewarded", "Rewarded (%)", 100)


def names_in_flip(paradigm: ParadigmFile | None) -> set[str]:
    """The names that the paradigm's `flip` reads: {'direction'} for `flip: = direction`."""
    if not (paradigm and paradigm.analysis and paradigm.analysis.flip):
        return set()
    expressions = [part for part in paradigm.analysis.flip.walk() if isinstance(part, Expression)]
    return {name for expression in expressions for name in expression.compiled.names}


class Grouping:
    """Decides which sessions share a curve.

    If the user names factors in `by`, those form the groups. Otherwise all factors do, but levels
    that `flip` mirrors onto each other, such as 1 and -1 or cw and ccw, are one group, unless the
    `sessions` show that their perturbations differ in size. `pooled` lists the factors of which
    several levels share a group.
    """

    def __init__(
        self,
        paradigm: ParadigmFile | None,
        by: Collection[str] = (),
        sessions: Sequence[SessionResults] = (),
    ) -> None:
        self.by = by
        self._levels = paradigm.factors if paradigm else {}  # of each factor
        self._names_in_flip = set() if by else names_in_flip(paradigm)
        self._names_in_flip -= {
            name
            for name in self._names_in_flip & self._levels.keys()
            if self._changes_size(name, sessions)
        }
        self.pooled = [
            name
            for name, levels in self._levels.items()
            if len({self._text(name, level) for level in levels}) < len(levels)
        ]

    def _changes_size(self, factor: str, sessions: Sequence[SessionResults]) -> bool:
        """Whether levels of a factor that would share a curve each have a size of perturbation."""
        complete = [one for one in sessions if one.record.status == "complete" and one.rows]
        for measure in _mirrored_measures(complete):
            sizes: dict[tuple[str, int], dict[str, set[float]]] = {}  # by group and day, and level
            for session in complete:
                by_level = sizes.setdefault((self.label(session), session.record.day), {})
                level = level_text(session.record.factors.get(factor))
                by_level.setdefault(level, set()).add(_held_size(_pushes(session, measure)))
            for by_level in sizes.values():
                # A size that differs within a level is drawn for each person, and tells nothing.
                is_fixed = all(len(of_level) == 1 for of_level in by_level.values())
                if is_fixed and len(set().union(*by_level.values()) - {0}) > 1:
                    return True
        return False

    def _text(self, name: str, level: Any) -> str:
        """A level as it stands in a group's name, or '' if it does not tell groups apart."""
        levels = self._levels.get(name, [])
        if self.by and name not in self.by:
            return ""
        if name in self._names_in_flip:
            if isinstance(level, str | bool) and len(levels) == 2:
                return ""
            has_opposite = isinstance(level, int | float) and level != 0 and -level in levels
            if has_opposite:
                return "" if len(levels) == 2 else f"±{abs(level):g}"
        return level_text(level)

    def label(self, session: SessionResults) -> str:
        """The name of the group that a session is in."""
        texts = {name: self._text(name, level) for name, level in session.record.factors.items()}
        return ", ".join(f"{name}={text}" for name, text in texts.items() if text) or "All"


@dataclass
class Curve:
    """A group's mean in each bin. `margin` is half the 95% interval, or NaN for one person."""

    x: Array  # the middle of each bin, in trials
    mean: Array
    margin: Array
    sizes: Array  # the number of people in each bin
    participants: int  # the number of people with a value in any bin


def curve(
    sessions: Sequence[SessionResults], axis: CommonAxis, members: Sequence[int], name: str
) -> Curve:
    """Average one column over the sessions whose indices are `members`.

    Each participant counts once in a bin, however many trials or sessions they have there. For each
    session, `axis` gives its trials' `positions` along x, and the `bins` in which they fall.
    """
    circular = PlottedColumn(name, "").is_angle
    bins = np.concatenate([axis.bins[i] for i in members])
    distinct_bins, x = trials.means_by_key(
        bins, np.concatenate([axis.positions[i] for i in members])
    )
    values = np.concatenate([trials.plotted_values(sessions[i].rows, name) for i in members])
    ids = [sessions[i].record.participant for i in members]
    participant_of_trial = np.repeat(ids, [len(axis.bins[i]) for i in members])
    # The table has a row for each participant, and a column for each bin.
    table = np.full((len(set(ids)), len(distinct_bins)), np.nan)
    for row, participant in zip(table, dict.fromkeys(ids), strict=True):
        is_theirs = participant_of_trial == participant
        their_bins, their_means = trials.means_by_key(bins[is_theirs], values[is_theirs], circular)
        row[np.searchsorted(distinct_bins, their_bins)] = their_means
    if circular:  # bring a bin's angles within half a turn of their mean, for ordinary statistics
        table = unwrapped(table)
    known = np.isfinite(table)
    sizes = known.sum(axis=0)
    mean = np.nansum(table, axis=0) / np.where(sizes > 0, sizes, np.nan)
    degrees_of_freedom = np.where(sizes > 1, sizes - 1, np.nan)
    standard_error = np.sqrt(
        np.nansum((table - mean) ** 2, axis=0) / degrees_of_freedom / np.maximum(sizes, 1)
    )
    if circular:
        mean = wrapped(mean)
    margin = t_95(degrees_of_freedom) * standard_error
    return Curve(x, mean, margin, sizes, participants=int(known.any(axis=1).sum()))


def group_charts(
    sessions: Sequence[SessionResults], grouping: Grouping, all_labels: Sequence[str], title: str
) -> Iterator[Chart]:
    """Chart each measure of learning for the groups of one day's sessions.

    `all_labels` names the groups of all days, so that a group has the same colour on each. Groups
    for which the colours do not suffice go on further charts.
    """
    analysis = sessions[0].record.analysis
    paradigm_bin_size = analysis.bin if analysis else None
    axis = common_axis([session.rows for session in sessions], paradigm_bin_size)
    rows = [row for session in sessions for row in session.rows]
    labels = [grouping.label(session) for session in sessions]
    measures = _drawn_measures(sessions)
    if trials.filled_cells(rows, "rewarded"):
        measures.append(REWARDED)
    binning = f"bins of {axis.size} trials" if axis.size > 1 else ""
    heading = ", ".join(filter(None, (title, binning))).capitalize()
    for measure in measures:
        for first in range(0, len(all_labels), len(COLORS)):
            members = {
                (label, color): [i for i, of_session in enumerate(labels) if of_session == label]
                for label, color in zip(all_labels[first:], COLORS, strict=False)
                if label in labels
            }
            if members:
                yield _chart(sessions, axis, members, measure, heading)


def _drawn_measures(sessions: Sequence[SessionResults]) -> list[PlottedColumn]:
    """The measures of learning that are drawn for these sessions."""
    rows = [row for session in sessions for row in session.rows]
    recorded = trials.learning_measures(rows, sessions[0].record.columns) if rows else []
    return [_aligned_if_possible(measure, rows) for measure in recorded]


def _mirrored_measures(sessions: Sequence[SessionResults]) -> list[PlottedColumn]:
    """Those of the drawn measures that are mirrored when the perturbation is."""
    return [measure for measure in _drawn_measures(sessions) if is_mirrored(measure.column)]


def _aligned_if_possible(measure: PlottedColumn, rows: Sequence[Row]) -> PlottedColumn:
    """The aligned form of a measure if these rows have one, and otherwise the measure itself."""
    aligned = ALIGNED_LATERAL_ERROR if measure == LATERAL_ERROR else ALIGNED_ANGLES.get(measure)
    return aligned if aligned and trials.filled_cells(rows, aligned.column) else measure


def _chart(
    sessions: Sequence[SessionResults],
    axis: CommonAxis,
    members: dict[tuple[str, str], list[int]],
    measure: PlottedColumn,
    title: str,
) -> Chart:
    """Chart one measure. `members` gives the indices of the sessions of each label and colour."""
    curves = {
        key: curve(sessions, axis, indices, measure.column) for key, indices in members.items()
    }
    cancelling_angles = {}  # for each group, the hand angles that would cancel its rotation
    if measure in (ALIGNED_HAND_ANGLE, HAND_ANGLE):
        rotation = measure.column.replace("hand_angle", "rotation")
        for key, indices in members.items():
            rows = [row for i in indices for row in sessions[i].rows]
            if any(trials.filled_cells(rows, "rotation_deg")) and can_cancel_rotation(rows).all():
                cancelling_angles[key] = -curve(sessions, axis, indices, rotation).mean
    x = 0.5, max(positions[-1] for positions in axis.positions) + 0.5
    y = measure.label, _limits(measure, curves.values(), cancelling_angles.values())
    height = 260 if measure == REWARDED else 360
    chart = trial_chart(x, y, (PAGE_WIDTH, height), title, axis.spans)  # the spans are the blocks
    for (_, color), one in curves.items():
        low = measure.scale * (one.mean - one.margin)
        high = measure.scale * (one.mean + one.margin)
        chart.band(one.x, low, high.clip(max=100) if measure == REWARDED else high, color)
    for (label, color), one in curves.items():
        # Force compensation is measured only on channel trials. Those may be a few bins apart, and
        # a line would then have only gaps.
        shown = np.isfinite(one.mean) if measure == trials.COMPENSATION else slice(None)
        name = f"{label} (n = {one.participants})"
        chart.line(one.x[shown], measure.scale * one.mean[shown], color, name)
    for key, angles in cancelling_angles.items():
        chart.line(curves[key].x, angles, INK, "Cancels the mean rotation", width=1, opacity=0.7)
    return chart


def _limits(
    measure: PlottedColumn, curves: Collection[Curve], other_lines: Collection[Array]
) -> Limits:
    """Limits for the y axis that hold the curves, their intervals and any other lines."""
    if measure == REWARDED:
        return PERCENT_LIMITS
    # The interval of two or three people is so wide that it would flatten the curves.
    widest_margin = np.ptp(padded_limits(*(one.mean for one in curves), 0)) / 2
    ends = []
    for one in curves:
        margin = np.nan_to_num(one.margin)
        margin = np.where(one.sizes > 3, margin, np.minimum(margin, widest_margin))
        ends += [measure.scale * (one.mean - margin), measure.scale * (one.mean + margin)]
    low, high = padded_limits(*ends, *other_lines, 0, least=10 if measure.is_angle else 0)
    return (0, high) if measure == trials.RMS_ERROR else (low, high)


def groups_that_cancel(
    sessions: Sequence[SessionResults], grouping: Grouping
) -> dict[str, list[str]]:
    """The groups whose members were pushed opposite ways, each with the columns that cancel."""
    cancelling: dict[str, list[str]] = {}
    for name in (measure.column for measure in _mirrored_measures(sessions)):
        members: dict[str, list[SessionResults]] = {}
        for session in sessions:
            if trials.filled_cells(session.rows, name):
                members.setdefault(grouping.label(session), []).append(session)
        for label, of_group in members.items():
            table = trials.CellsByColumn([row for session in of_group for row in session.rows])
            number = np.repeat(range(len(of_group)), [len(session.rows) for session in of_group])
            pushes = perturbations(table, name, number, trust_flip=True)
            if pushed_opposite_ways(table, pushes, number):
                cancelling.setdefault(label, []).append(name)
    return cancelling


def _pushes(session: SessionResults, measure: PlottedColumn) -> Array:
    """The perturbation on each of a session's trials, as far as this measure goes."""
    return perturbations(trials.CellsByColumn(session.rows), measure.column, trust_flip=True)


def _held_size(pushes: Array) -> float:
    """The size of the largest perturbation, or 0 if that came only once, as a random one does."""
    sizes = np.abs(pushes).round(6)
    return float(sizes.max()) if np.count_nonzero(sizes == sizes.max()) > 1 else 0.0
