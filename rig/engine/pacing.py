"""The clock that paces trials: when each onset should come, and when a trial is cut short.

Most trials wait for the participant. A paradigm has the clock decide instead with `period`, the
time from one onset to the next, or with `at`, the time at which a step is to begin. `at` may count
from a scanner's trigger.

The sequencer keeps these times in one `Pacing`.
"""

from math import inf

from rig.engine.stage import Stage
from rig.engine.task import Task
from rig.paradigm.trial import DueTime

PLANNING_TICKS = 4  # the ticks that it takes, after one trial or pause, to get the next one ready


def latest_end_s(stage: Stage, next_onset_s: float) -> float:
    """When a trial or pause must end, for the next one to be on the screen at this time.

    `stage.lead_s` is how long before it should be seen a scene has to be sent.
    """
    return next_onset_s - stage.lead_s - PLANNING_TICKS * stage.timing.tick_s


class Pacing:
    """Keeps the times that `period`, `at` and a scanner's pulse lay down.

    `next_onset_s` is when the next onset should come, or None if it is not paced. `cut_off_s` is
    when the trial that is under way is cut short. `in_scanner_run` is true from the pulse that
    began a run until that run's end, and is false after a resume.
    """

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self.next_onset_s: float | None = None
        self.cut_off_s = inf
        self.in_scanner_run = False
        # The first trial of a paced series, which sets the clock with its own onset.
        self.task_awaiting_onset: Task | None = None

    def due_s(self, due: DueTime | None, trigger_s: float | None) -> float | None:
        """When a trial or pause should begin, or None if it is not paced.

        That is its own `at`, which is given as `due`, or else one period after the last onset.
        """
        if due is None:
            return self.next_onset_s
        if due.from_trigger and trigger_s is not None:
            return trigger_s + due.seconds
        return due.seconds

    def unless_late(self, due_s: float | None) -> float | None:
        """Return `due_s`, or None if that time has passed: the clock then starts afresh from here.

        A scanner does not wait, so during its run a time that has passed still holds.
        """
        stage = self._stage
        if due_s is not None and due_s < stage.t - stage.lead_s and not self.in_scanner_run:
            return None
        return due_s

    def begin_attempt(self, task: Task, due_s: float | None) -> None:
        """Work out when this attempt must end, if its trial has a period."""
        period = task.given["period"]
        if period and due_s is not None:
            self.cut_off_s = latest_end_s(self._stage, due_s + period)
        elif period:
            self.task_awaiting_onset = task

    def look_for_onset(self) -> None:
        """After a flip: if it showed the onset that is awaited, count the period from there."""
        task = self.task_awaiting_onset
        # `onset` is set when the target's scene is sent, and its `at` once a flip has shown it.
        if task and task.onset and task.onset.at:
            self.cut_off_s = latest_end_s(self._stage, task.onset.at + task.given["period"])
            self.task_awaiting_onset = None

    def end_attempt(self) -> None:
        """Note that no trial is under way any more, so there is nothing to cut short."""
        self.cut_off_s = inf
        self.task_awaiting_onset = None
