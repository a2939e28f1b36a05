"""What `check` finds in a paradigm: the blocks and the length of each session that it can give.

`summarise_paradigm` rehearses every day at every combination of factor levels. Each of those is a
`RehearsedSession`, and the `Summary` holds them all and writes the text that the user reads.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from rig.engine.forces.needs import ForceNeeds, force_needs
from rig.engine.forces.usage import has_forces
from rig.paradigm.check import check
from rig.paradigm.kinds import level_text
from rig.paradigm.model import ParadigmFile
from rig.paradigm.rehearsal import Rehearsal
from rig.paradigm.scope import Conditions
from rig.paradigm.usage import refuse_unused
from rig.units import clock_time, number_of

MAX_BLOCKS = 40  # listed for one session
SAME_LENGTH_RATIO = 1.05  # sessions whose lengths are within this ratio are given one length


@dataclass(frozen=True)
class RehearsedSession:
    """One day at one combination of factor levels, as done by a made-up participant."""

    conditions: Conditions = field(repr=False)  # its seed, levels and day
    rehearsal: Rehearsal = field(repr=False)  # its trials' rows, and its expected length
    forces: ForceNeeds = field(repr=False)  # what it asks of a robot's motors

    @property
    def day(self) -> int:
        """Which day it is, from 1."""
        return self.conditions.day

    @property
    def factors(self) -> dict[str, Any]:
        """The level of each factor."""
        return self.conditions.factors

    @property
    def trials(self) -> int:
        """How many trials it has."""
        return len(self.rehearsal.rows)

    @property
    def seconds(self) -> float:
        """How long a person is expected to take."""
        return self.rehearsal.seconds

    @property
    def blocks(self) -> dict[str, Counter[str]]:
        """For each block in order, how many trials of each type it has. '' stands for no name."""
        blocks: dict[str, Counter[str]] = {}
        for row in self.rehearsal.rows:
            blocks.setdefault(row["block_path"] or "", Counter())[row["type"] or ""] += 1
        return blocks

    def __repr__(self) -> str:
        return f"<day {self.day}, {self.factors}: {self.trials} trials, {clock_time(self.seconds)}>"


@dataclass(frozen=True)
class Summary:
    """What `rig.check` returns. As text, it is what `reachrig check` prints."""

    paradigm: ParadigmFile
    sessions: list[RehearsedSession]

    def label(self, sessions: Sequence[RehearsedSession]) -> str:
        """What sets these sessions apart from the others, such as 'day 2, group=a|b'."""
        days = dict.fromkeys(str(session.day) for session in sessions)
        labels = [f"day {'|'.join(days)}"] if self.paradigm.days else []
        for name, levels in self.paradigm.factors.items():
            their_levels = dict.fromkeys(session.factors[name] for session in sessions)
            if len(their_levels) < len(levels):
                labels.append(f"{name}={'|'.join(map(level_text, their_levels))}")
        return ", ".join(labels)

    def __repr__(self) -> str:
        paradigm = self.paradigm
        lines = [": ".join(filter(None, (paradigm.name, paradigm.description)))]
        for name, levels in paradigm.factors.items():
            lines.append(f"Factor {name}: {', '.join(map(level_text, levels))}")
        for name in sorted(paradigm.factor_and_value_names & paradigm.settings.keys()):
            lines.append(f"'{name}' is a name of your own here, not the setting of that name.")
        # Sessions that have the same blocks and types are shown once.
        alike: dict[frozenset[object], list[RehearsedSession]] = {}
        for session in sorted(self.sessions, key=lambda session: session.day):
            counts = Counter((row["block_path"], row["type"]) for row in session.rehearsal.rows)
            alike.setdefault(frozenset(counts.items()), []).append(session)
        for group in alike.values():
            lines += ["", self._heading(group), *_block_lines(group[0].blocks)]
        lines += self._robot_lines()
        lines += ["", f"OK: {number_of(len(self.sessions), 'session')} rehearsed."]
        return "\n".join(lines)

    @property
    def max_force_n(self) -> int:
        """The least `max_force` of a rig, in newtons, that cuts no force in an ordinary reach."""
        return max(session.forces.cap_n for session in self.sessions)

    def _robot_lines(self) -> list[str]:
        """Say what the paradigm needs of a rig's motors, if anything."""
        if not any(session.forces.demands for session in self.sessions):
            return []
        if all(session.forces.is_optional for session in self.sessions):
            return ["", "A robot carries the hand home. On a rig with no motors, a ring guides it."]
        cap = f", with a max_force of at least {self.max_force_n} N" if self.max_force_n else ""
        return ["", f"This needs a rig with motors{cap}."]

    def _heading(self, group: list[RehearsedSession]) -> str:
        """Give the label, size and length of sessions that have the same blocks."""
        lengths = [session.seconds for session in group]
        length = clock_time(min(lengths))
        if max(lengths) > SAME_LENGTH_RATIO * min(lengths):
            length += f" to {clock_time(max(lengths))}"
        pauses = number_of(group[0].rehearsal.pauses, "pause")
        size = f"{group[0].trials} trials, {pauses}, about {length}"
        return ": ".join(filter(None, (self.label(group), size)))


def summarise_paradigm(paradigm: ParadigmFile) -> Summary:
    """Rehearse every day at every factor level. Raises InputError for one that would fail."""
    refuse_unused(paradigm)
    sessions: list[RehearsedSession] = []
    for conditions, rehearsal in check(paradigm):
        if sessions and sessions[0].forces.demands and not has_forces(paradigm):
            # The motors only carry the hand back to the start, which is the same in every session.
            needs = sessions[0].forces
        else:
            needs = force_needs(paradigm, conditions)
        sessions.append(RehearsedSession(conditions, rehearsal, needs))
    return Summary(paradigm, sessions)


def _block_lines(blocks: dict[str, Counter[str]]) -> Iterator[str]:
    """Yield a line for each block: its name, its number of trials, and their types."""
    named = {name or "(no block)": types for name, types in blocks.items()}
    width = max(map(len, named), default=0)
    for name, types in list(named.items())[:MAX_BLOCKS]:
        counts = []
        if any(types):  # some trial has a type with a name
            counts = [f"{count} {type_name or 'untyped'}" for type_name, count in types.items()]
        yield f"  {name:<{width}}  {types.total():>5}  {', '.join(counts)}".rstrip()
    if len(named) > MAX_BLOCKS:
        yield f"  and {len(named) - MAX_BLOCKS} more blocks"
