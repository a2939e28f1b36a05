"""What a session's session.json says, with a type for each key. `Folder.record` returns it.

`SessionRecord` is the whole file, and the other classes are its nested parts. They are msgspec
Structs, which are like dataclasses that can be filled from JSON with their types checked.

To store something new, add a field with a default here, so that older sessions still open. Keys
that are not listed here stay in the file, and can be read from `Folder.info`.
"""

from datetime import datetime
from typing import Any

from msgspec import Struct

FORMAT_VERSION = 2  # of the session folders that this release writes


class ColumnRecord(Struct, frozen=True):
    """A column of the trials that the engine recorded. `type` is float, int, text or any."""

    name: str
    doc: str = ""  # what the column means
    type: str = "float"
    main: bool = False  # whether it is the task's main measure


class AnalysisRecord(Struct, frozen=True):
    """The paradigm's `analysis` section, which says how its trials are aligned and averaged."""

    baseline: str | None = None  # the name of the baseline block
    bin: int | None = None  # the number of trials in a bin
    baseline_by: list[str] = []  # columns, each of whose levels has a baseline of its own
    windows: dict[str, str] = {}  # each window by its name, as a text like 'first 8 of rotation'


class Correction(Struct, frozen=True):
    """A later change to one key of session.json, and the reason for it."""

    utc: str  # when it was made
    what: str  # the key, such as 'participant'
    was: Any  # its value before
    now: Any  # its value afterwards
    reason: str


class SegmentRecord(Struct, frozen=True):
    """One segment of a session: its beginning, or a resume."""

    journal: str = ""  # the name of its journal's file
    utc: str = ""  # when it began
    rig: str = ""  # the rig's name, or 'virtual' in a dry run
    hand: str = ""  # the hand that was used, if the rig has two and the paradigm names neither
    paradigm_hash: str = ""  # a checksum of the paradigm's files, which may change before a resume
    screen: dict[str, Any] | None = None  # the fields of rig.display.settings.Screen
    checks: list[dict[str, Any]] = []  # the preflight checks
    latency: dict[str, Any] | None = None  # the delays that were measured on this rig
    channels: list[str] = []  # the names of the raw numbers that the device sent
    priority: str = ""  # what the operating system granted the loop: real-time, high or normal
    start_s: float = 0.0  # when it began, on the session's clock
    tick_s: float | None = None  # the planned time between two ticks
    frame_s: float | None = None  # the planned time between two frames
    max_gap_s: float | None = None  # a longer gap between ticks interrupts a trial
    # The rest is written when the segment ends, so a crash leaves these defaults.
    status: str = "running"
    why: str = ""  # the error, if it failed
    seconds: float = 0.0  # from its first tick to its last
    ticks: int = 0
    achieved_hz: float | None = None  # the mean rate of its ticks
    late_ticks: int = 0
    frames: int = 0
    dropped_frames: int = 0


class SessionRecord(Struct, frozen=True, kw_only=True):
    """Who did what and when, how it ended, and what was corrected later."""

    format_version: int
    status: str  # running, complete, stopped or failed
    participant: str
    session: str  # its name, which is the name that its folder was given
    simulated: bool
    learner: str | None = None  # the learner, if one moved a simulated hand
    hand: str | None = None  # the file of recorded movements, if one was played instead

    paradigm: str  # its name
    description: str = ""
    paradigm_hash: str = ""  # a checksum that tells one version of the paradigm from another
    day: int = 1
    day_as_run: int | None = None  # the day that was really run, if `day` was corrected later
    days: int | None = None  # how many days the paradigm has, if it says
    factors: dict[str, Any] = {}  # the participant's level of each factor
    given: dict[str, Any] = {}  # values that replaced the paradigm's own under `let`, by name
    seed: int
    started_utc: str
    expected_trials: int = 0
    currency: str = ""  # of the participant's payment
    analysis: AnalysisRecord | None = None
    versions: dict[str, str] = {}  # of Python, the operating system, reachrig and PsychoPy
    columns: list[ColumnRecord]
    # The copies of the paradigm's files: each one's path within the session's folder, by the name
    # that the paradigm uses for it. The paradigm's own file has the name ''.
    files: dict[str, str]
    segments: list[SegmentRecord] = []
    recovered_from: str | None = None  # its earlier folder, if that was removed or changed mid-run

    study: str | None = None
    study_file: str | None = None  # a relative path
    participant_fields: dict[str, Any] = {}  # what the study asked about them, such as their age
    between_days_s: list[float | None] | None = None  # the study's [shortest, longest] gap
    backup: str | None = None  # the folder to which the study copies its sessions
    hide_groups: bool = False  # whether its group is kept from whoever runs it
    # Departures from the study's rules, as sentences, such as that it ran without the study file.
    slips: list[str] = []
    notes: list[dict[str, str]] = []  # the `utc` and `text` of each note that was added later
    pilot: bool = False
    voided: bool = False
    counted_as_done: bool = False  # it stopped early, but the experimenter let it stand for its day
    corrections: list[Correction] = []

    @property
    def cells(self) -> dict[str, Any]:
        """The participant, session and day, as cells for every row of the trials.

        The rows take them from here and not from the journal, because here they can be corrected.
        """
        return {"participant": self.participant, "session": self.session, "day": self.day}

    @property
    def identity(self) -> tuple[str, str, str]:
        """What every copy of this session has in common, whatever was corrected since.

        That is the participant's id as first entered, the time of the start and the session's name.
        """
        old_ids = (change.was for change in self.corrections if change.what == "participant")
        first_id = next(old_ids, self.participant)
        return first_id, self.started_utc, self.session

    @property
    def rigs(self) -> list[str]:
        """The names of the rigs on which it ran, in their order."""
        return list(dict.fromkeys(segment.rig for segment in self.segments if segment.rig))

    @property
    def started(self) -> datetime:
        """When the session began, in UTC."""
        return datetime.fromisoformat(self.started_utc)
