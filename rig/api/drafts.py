"""Work with a paradigm that is being edited: preview it, and try one of its blocks.

These serve the designer. For its preview, `rehearse_steps` quickly gives the schedule, and
`simulate_trials` gives each trial's screen and paths from a dry run. `try_step` lets the user do
one step of the schedule on a rig. `conditions` holds a session's seed, factors' levels and day.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from rig.api.functions import run
from rig.engine.log import Batch
from rig.engine.records import Row
from rig.engine.registry import open_paradigm
from rig.engine.scene import Scene
from rig.errors import InputError
from rig.files.nodes import to_yaml
from rig.files.text import unsaved
from rig.paradigm.model import ParadigmFile
from rig.paradigm.rehearsal import Rehearsal, rehearsal_steps
from rig.paradigm.schedule import Schedule
from rig.paradigm.scope import Conditions
from rig.paradigm.sources import Sources
from rig.paradigm.trial import Trial
from rig.running.dry import simulate_session
from rig.running.practice import after_earlier_days
from rig.simulation.stand_in import StandIn
from rig.store.journal import Header, as_float_array, decode_events
from rig.store.rows import read_rows

MAX_PATH_POINTS = 60  # the most that are kept of one trial's path
_FIELDS = ("t_s", "scene", "hand_x_m", "hand_y_m", "cursor_x_m", "cursor_y_m", "cursor_visible")
# Where those fields are among the columns of an array of ticks.
_TIME, _SCENE, _HAND, _CURSOR, _VISIBLE = 0, 1, slice(2, 4), slice(4, 6), slice(6, 7)
_decode_scenes = msgspec.json.Decoder(Scene).decode_lines


class SimulatedTrial(NamedTuple):
    """A counted trial of a dry run, with the screen in the middle of it and the paths, in metres.

    The cursor's path is NaN where the cursor was hidden.
    """

    row: Row  # the trial's results, by column
    scene: Scene
    hand: NDArray[np.float64]  # one (x, y) for each point of the path, and likewise the cursor
    cursor: NDArray[np.float64]


def rehearse_steps(paradigm: ParadigmFile, conditions: Conditions) -> tuple[Rehearsal, list[int]]:
    """Rehearse a session. Also returns, for each trial, the index of its outermost step."""
    rehearsal, steps = Rehearsal(), []
    index_of = {step: number for number, step in enumerate(paradigm.root.children)}
    for item in rehearsal_steps(Schedule(paradigm, conditions), None, result=rehearsal):
        if isinstance(item, Trial):
            # The chain lists the steps around this trial, from the schedule as a whole inwards.
            outermost = item.scope.active_step.chain[1].step
            steps.append(index_of[outermost])
    return rehearsal, steps


def simulate_trials(
    paradigm: ParadigmFile,
    conditions: Conditions,
    on_trials: Callable[[list[SimulatedTrial]], object],
) -> None:
    """Do a dry run that stores nothing, and give its trials to `on_trials`, a few at a time."""
    # A copy with no earlier sessions, which the simulated participant then does for itself.
    fresh = Conditions(conditions.seed, conditions.factors, conditions.day)
    body = after_earlier_days(StandIn(), paradigm, fresh, add_to_earlier=True).build(fresh.seed)
    collector = _TrialCollector()
    simulate_session(
        paradigm,
        fresh,
        body,
        on_batch=lambda batch: on_trials(collector.finished(batch)),
        only_movements=True,  # ticks outside the movements may be left out of the log
    )


class _TrialCollector:
    """Picks trials out of a session's log, and keeps only the ticks of the one under way."""

    def __init__(self) -> None:
        self._header: Header | None = None  # from the first batch; it tells how to unpack ticks
        self._ticks = np.empty((0, len(_FIELDS)))
        self._scenes: dict[int, Scene] = {}

    def finished(self, batch: Batch) -> list[SimulatedTrial]:
        """Take in the next batch of the log, and return the counted trials that ended in it."""
        events = decode_events(batch.events)
        self._header = self._header or Header.among(events)
        assert self._header is not None
        new = as_float_array(self._header.rows(batch, "ticks"), _FIELDS)
        self._ticks = np.concatenate([self._ticks, new])
        self._scenes |= {scene.number: scene for scene in _decode_scenes(batch.scenes)}
        ends = [event for event in events if event.name == "trial_end"]
        trials = [self._trial(end.value, end.t_s) for end in ends if end.value["counted"]]
        if ends:
            self._ticks = self._ticks[self._ticks[:, _TIME] >= ends[-1].t_s]
            oldest = self._ticks[0, _SCENE]
            self._scenes = {n: scene for n, scene in self._scenes.items() if n >= oldest}
        return trials

    def _trial(self, row: Row, end_s: float) -> SimulatedTrial:
        """Cut one trial's movement out of the ticks, and thin its paths out."""
        first_s = row.get("movement_start_s") or row["go_s"] or row["start_s"]
        last_s = row.get("movement_end_s") or row.get("feedback_s") or end_s
        first, last = np.searchsorted(self._ticks[:, _TIME], (first_s, last_s))
        ticks = self._ticks[first : max(first, last) + 1]
        if len(ticks) > MAX_PATH_POINTS:
            ticks = ticks[np.arange(MAX_PATH_POINTS) * (len(ticks) - 1) // (MAX_PATH_POINTS - 1)]
        cursor = np.where(ticks[:, _VISIBLE] > 0, ticks[:, _CURSOR], np.nan)
        scene = self._scenes.get(int(ticks[len(ticks) // 2, _SCENE]), Scene(0))
        return SimulatedTrial(row, scene, ticks[:, _HAND], cursor)


def try_step(
    path: Path,
    text: str,
    step: int,
    *,
    rig: str,
    factors: Mapping[str, Any] | None = None,
    day: int | None = None,
    allow_code: bool = False,
) -> int:
    """Run one step of a schedule live, as if the file at `path` held `text`.

    `step` is its index in the schedule, from 0. It is run as a temporary paradigm that `extends`
    the draft, and so has all its settings, but whose schedule holds only that step.

    Returns how many trials were done. Nothing is kept.
    """
    with unsaved(path, text):  # in here, reading `path` gives `text`
        draft = open_paradigm(path, allow_code=allow_code)
        steps: Sequence[Any] = Sources().read(path).plain()["schedule"]
    if not 0 <= step < len(steps):
        raise InputError(f"The schedule has no step {step + 1}.")
    # Its condition (`when`) and its start time (`at`, `after`) depend on the steps left out.
    alone = {key: value for key, value in steps[step].items() if key not in ("when", "at", "after")}
    with TemporaryDirectory(prefix="reachrig-", ignore_cleanup_errors=True) as temporary:
        base, excerpt = Path(temporary, "draft.yaml"), Path(temporary, "block.yaml")
        base.write_text(text, encoding="utf-8")
        # The block that the draft names as its baseline may be among the steps left out.
        sections = {"extends": base.name, "analysis": {"baseline": None, "baseline_by": None}}
        excerpt.write_text(to_yaml({**sections, "schedule": [alone]}), encoding="utf-8")
        draft_files = draft.files | {"": base}  # a paradigm's own file has the name ''
        files = {_name_when_extended(name): file for name, file in draft_files.items()}
        # With `stored`, each file is taken from this dict, and not looked for beside the excerpt.
        paradigm = open_paradigm(excerpt, allow_code=allow_code, stored=files)
        out = Path(temporary, "sessions")
        data = run(
            paradigm, participant="try", rig=rig, out=out, factors=factors, day=day, pilot=True,
            allow_code=allow_code,
        )  # fmt: skip
        return sum(row["counted"] for row in read_rows(data.folders[0]))


def _name_when_extended(name: str) -> str:
    """Return what one of a paradigm's files is called by another paradigm that extends it.

    Its own file, '', becomes 'extends 1', and 'extends 1' becomes 'extends 2'.
    """
    word, _, number = (name or "extends 0").partition(" ")
    return f"extends {int(number) + 1}" if word == "extends" and number.isdigit() else name
