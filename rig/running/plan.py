"""The plan of a session: everything that is settled before it starts.

`rig.running.prepare` makes the `Plan` of a new session, and `rig.running.stored` that of one which
is resumed. Live sessions and dry runs both start from it: it makes the session's folder and
session.json, and tells what the display has to load.
"""

import platform
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from hashlib import sha256
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rig.engine.records import Event
from rig.engine.scene import Assets
from rig.forces.limits import Limits
from rig.paradigm.messages import MESSAGES
from rig.paradigm.model import ParadigmFile
from rig.paradigm.rehearsal import Rehearsal
from rig.paradigm.scope import Conditions
from rig.store.folder import Folder

if TYPE_CHECKING:
    from rig.simulation.stand_in import StandIn


@dataclass(frozen=True)
class Plan:
    """Everything that is settled before a session starts, or before it is resumed."""

    paradigm: ParadigmFile
    conditions: Conditions  # the seed, the factors' levels, the day and any earlier sessions
    participant: str
    out: Path  # the data folder
    simulated: bool
    rehearsal: Rehearsal  # the trials and their timing, as expected of a made-up participant
    stand_in: "StandIn | None" = None  # what moves the hand, if no person does
    extra: Mapping[str, Any] = field(default_factory=dict)  # further keys for session.json
    # The guard's limits for each hand that has motors. None gives every hand a simulated robot.
    motors: Mapping[str, Limits] | None = None
    # Only for a session that is resumed: its folder, its events so far and its last tick's time.
    folder: Folder | None = None
    events: list[Event] = field(default_factory=list)
    last_s: float = 0.0

    def recording(self, more: Mapping[str, Any]) -> "Plan":
        """Return a copy of the plan that also writes these keys and values to session.json."""
        return replace(self, extra={**self.extra, **more})

    @property
    def hides_groups(self) -> bool:
        """Whether the participant's group is kept from whoever runs the session."""
        return self.folder.record.hide_groups if self.folder else "hide_groups" in self.extra

    @property
    def shown_factors(self) -> dict[str, Any]:
        """The participant's level of each factor, or nothing if the groups are hidden."""
        return {} if self.hides_groups else self.conditions.factors

    def create_folder(self, rig: Path | None) -> Folder:
        """Make the session's folder, with session.json and copies of the paradigm and rig files."""
        paradigm, conditions, analysis = self.paradigm, self.conditions, self.paradigm.analysis
        info = {
            "simulated": self.simulated,
            "participant": self.participant,
            "paradigm": paradigm.name,
            "description": paradigm.description,
            "paradigm_hash": fingerprint(paradigm),
            "day": conditions.day,
            "days": paradigm.days,
            "factors": conditions.factors,
            "given": conditions.given,  # the named values that the experimenter has set
            "seed": conditions.seed,
            "started_utc": utc_now(),
            "expected_trials": len(self.rehearsal.rows),
            "currency": paradigm.currency,
            "analysis": analysis.stored() if analysis else None,
            "versions": versions(),
            **self.extra,
            "columns": [column._asdict() for column in paradigm.columns],
        }
        return Folder.create(self.out, info, paradigm.files, rig)

    def start_s(self) -> float:
        """The time on the session's clock at which the coming segment starts.

        That is 0 for a new session. For a resume, the clock is taken to have run on since the stop.
        """
        if self.folder is None:
            return 0.0
        last_start = next(
            (event for event in reversed(self.events) if event.name == "segment"), None
        )
        if last_start is None:
            return 0.0
        since = datetime.now(UTC) - datetime.fromisoformat(last_start.value["utc"])
        # The computer's clock may have been set back, and the session's time must never go back.
        return max(last_start.t_s + since.total_seconds(), self.last_s + 0.001)

    def seconds_left(self, trials_done: int) -> float:
        """How long the rest of the session is expected to take."""
        rows = self.rehearsal.rows[:trials_done]
        return max(self.rehearsal.seconds - (rows[-1]["end_s"] if rows else 0.0), 0.0)

    def certain_trial_count(self) -> int:
        """How many trials there will surely be: all, or 1 if that depends on the participant."""
        for step in self.paradigm.root.walk():
            # An expression decides whether this step runs, or how often.
            is_computed = step.when or (step.count and step.count.possible() is None)
            # `lookbacks` are the places where the paradigm reads earlier results, with past().
            if step.until or (is_computed and self.paradigm.lookbacks):
                return 1
        return len(self.rehearsal.rows)

    def assets(self) -> Assets:
        """The pictures, sounds, texts and fonts that the display must load before the start."""
        media = self.paradigm.media  # what the paradigm's text names; the rehearsal adds more texts
        texts = {**media.texts, **self.rehearsal.texts, **dict.fromkeys(MESSAGES.values())}
        return Assets(
            pictures={name: str(path) for name, path in media.pictures.items()},
            sounds={name: str(path or "") for name, path in media.sounds.items()},
            texts=tuple(filter(None, texts)),
            fonts=tuple(media.fonts),
            extent=self.rehearsal.extent,
            patterns=tuple(sorted(media.patterns)),  # 'grating' and 'moving_dots', if they are used
            stimuli={
                name: stimulus
                for task in self.paradigm.tasks.values()
                for name, stimulus in getattr(task, "stimuli", {}).items()
            },
            extent_places=tuple(str(place) for place in self.rehearsal.extent_places),
        )


def utc_now() -> str:
    """The present date and time, in the form that session.json uses."""
    return datetime.now(UTC).isoformat()


def fingerprint(paradigm: ParadigmFile) -> str:
    """A short checksum that tells one version of a paradigm's files from another.

    It is the same whether their lines end in the Windows way or the Unix way.
    """
    digest = sha256()
    for name, path in sorted(paradigm.files.items()):
        digest.update(name.encode() + b"\0" + path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]


def versions() -> dict[str, str]:
    """The versions of Python, the system, reachrig and PsychoPy."""
    found = {
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.release()}",
    }
    for package in ("reachrig", "psychopy-lib"):
        try:
            found[package] = version(package)
        except PackageNotFoundError:
            continue
    return found
