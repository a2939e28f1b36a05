"""Tell when a dry run would never end. A live session has an experimenter who can stop it.

A trial with no timeout waits for ever if the stand-in (`body`) stops short of what would end it, as
recorded movements may. The dry run's clock calls `EndlessWatch.check` now and then, so that the
user gets an error in place of a command that never returns.
"""

from math import inf

from rig.engine.engine import Engine
from rig.errors import JobError
from rig.paradigm.trial import Trial
from rig.simulation.body import Body

MAX_SESSION_S = 48 * 3600.0
GRACE_S = 60.0  # beyond all that a trial's settings say that it may take


class EndlessWatch:
    """Looks at a dry run now and then, and raises JobError once it makes no progress."""

    def __init__(self, engine: Engine, body: Body) -> None:
        self._engine, self._body = engine, body
        self._start_s = self._last_progress_s = engine.stage.t
        self._last_attempt = 0, 0, 0  # the trial, the attempt, and how many trials have begun

    def check(self) -> None:
        """Raise if a trial is stuck, or the session is far too long."""
        engine, stage = self._engine, self._engine.stage
        if stage.t - self._start_s > MAX_SESSION_S:
            hours = MAX_SESSION_S / 3600
            raise JobError(f"The session has not ended after {hours:g} hours. Shorten it.")
        # Trial and attempt are 0 between trials, where every check may happen to fall. So the
        # number of trials that have begun is compared too.
        attempt = stage.trial, stage.attempt, len(engine.progress.attempts)
        # `wake` is when the engine will next act even if no input changes.
        waits_for_a_time = stage.t + 1 < engine.wake < inf
        if attempt != self._last_attempt or waits_for_a_time or self._body.has_more_to_do():
            self._last_attempt, self._last_progress_s = attempt, stage.t
        elif stage.t - self._last_progress_s > GRACE_S + self._allowed_s():
            raise self.stuck()

    def stuck(self) -> JobError:
        """The error for a session that waits for something that the stand-in will never do."""
        trial = self._engine.stage.trial
        what = f"Trial {trial}" if trial else "The session"
        return JobError(
            f"{what} would never end: the simulated hand "
            "has stopped, and it waits for more. Give it a timeout, or a movement that ends it."
        )

    def _allowed_s(self) -> float:
        """How long the trial or pause under way may rightly take with a hand that does nothing."""
        under_way = self._engine.progress.item
        if not isinstance(under_way, Trial):
            return inf  # a pause ends by the clock, or by a key or a pulse that always comes
        settings = under_way.settings
        limit: float = settings.get("timeout") or settings.get("period") or 0.0
        return 2 * under_way.task.expected_s(settings) + limit
