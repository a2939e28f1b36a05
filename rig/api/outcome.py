"""How a session ended, and the summary of it that the experimenter reads.

Running or resuming a session returns an `Outcome`. The terminal prints its `headline` and its
`facts`, and a script is given the data that its recorder stored.
"""

from collections import Counter
from dataclasses import dataclass

from rig.running.plan import Plan
from rig.store.recorder import Recorder
from rig.units import clock_time, number_of


@dataclass(frozen=True)
class Outcome:
    """A session that has ended, whether it was complete, stopped or failed."""

    plan: Plan
    recorder: Recorder  # what stored it, now closed; it has the status, the rows and the folder
    live: bool  # whether it ran in real time

    def headline(self) -> str:
        """One line that says how it ended, and whose session it was."""
        record = self.recorder.folder.record  # what session.json says
        parts = [record.paradigm, f"participant {record.participant}"]
        if record.days:
            parts.append(f"day {record.day} of {record.days}")
        parts += [f"{name}={level}" for name, level in self.plan.shown_factors.items()]
        return f"Session {self.recorder.status}: {', '.join(parts)}, seed {record.seed}"

    def facts(self) -> dict[str, str]:
        """Its trials, score, length, timing and folder, each under a label."""
        return {**self._trials(), **self._timing(), "Data": str(self.recorder.folder.path)}

    def _trials(self) -> dict[str, str]:
        """Return the facts about the trials: their outcomes, and any score and payment."""
        rows = self.recorder.rows
        counted = [row for row in rows if row["counted"]]
        facts = {"Trials": f"{len(counted)} counted, in {number_of(len(rows), 'attempt')}"}
        if rows:
            outcomes = Counter(row["outcome"] for row in rows).most_common()
            facts["Trials"] += ": " + ", ".join(f"{n} {outcome}" for outcome, n in outcomes)
        if counted and counted[-1]["total_score"] is not None:
            facts["Score"] = f"{counted[-1]['total_score']:.10g}"
        if counted and counted[-1]["payment"] is not None:
            currency = self.plan.paradigm.currency
            facts["Payment"] = f"{round(counted[-1]['payment'], 2):.10g} {currency}"
        return facts

    def _timing(self) -> dict[str, str]:
        """Return the facts about time: the length, and how well the loop and display kept up."""
        health = self.recorder.health.summary()  # the counts of ticks and frames
        took = clock_time(health["seconds"])
        if self.live:
            facts = {"Length": took}
            clock = f"{self.recorder.folder.record.segments[-1].priority or 'normal'} priority"
        else:
            # The estimate is that of `check`. A stand-in reads no instructions and is never tired.
            expected = clock_time(self.plan.rehearsal.seconds)
            facts = {"Expected length": f"about {expected} for a person", "Simulated time": took}
            clock = "virtual clock"
        late = number_of(health["late_ticks"], "late tick")
        dropped = number_of(health["dropped_frames"], "dropped frame")
        facts["Loop"] = f"{health['achieved_hz'] or 0:.2f} Hz achieved, {late} ({clock})"
        facts["Display"] = f"{health['frames']} frames, {dropped}"
        return facts
