"""What has been chosen in the launcher, what follows from it, and the commands for it.

`LauncherChoices` holds the names that were chosen, and `open_choices` reads the files behind them.
The launcher runs each session as a `reachrig` command, and the functions at the end build those
commands' arguments. A `Visit` is what has been entered about the participant who has come in.

This module has no widgets, and does not import Qt, the library of the windows.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path

from rig.api.inputs import is_study_file, open_rig, open_study
from rig.errors import InputError, Option
from rig.files import shipped
from rig.files.nodes import MAX_BYTES
from rig.files.text import read_text
from rig.hardware.config import Rig
from rig.hardware.paradigm_check import never_calibrated
from rig.store.folder import Folder
from rig.study import Due, Preview, Study, Visit, due, preview


@dataclass(frozen=True)
class LauncherChoices:
    """What the launcher's top panel holds: what to run, on which rig, and where the data go."""

    source: str  # a study or paradigm file, or the name of a paradigm that comes with reachrig
    rig: str  # likewise a file or a name
    data: Path  # the data folder, if the source is a paradigm
    study_data: Path | None = None  # a data folder chosen in place of the one that a study names
    allow_code: bool = False  # whether the lab's own Python code may be run


@dataclass
class OpenedChoices:
    """The files that the choices name, once they have been read.

    A file that cannot be read is None, and `problems` says why.
    """

    choices: LauncherChoices
    study: Study | None = None  # a paradigm alone is also opened as a study, whose `path` is None
    rig: Rig | None = None
    is_study: bool = False  # whether the source is a study file, even if that cannot be read
    needs_code: bool = False  # the paradigm was refused because it runs Python of its own
    sessions: list[Folder] = field(default_factory=list)
    due: list[Due] = field(default_factory=list)  # who has a session still to come
    rig_text: str = ""  # the rig file's text, by which a change to it is noticed
    rig_warning: str = ""  # says so if the rig has never been calibrated
    problems: list[str] = field(default_factory=list)

    @property
    def hides_groups(self) -> bool:
        """Whether the study keeps the groups from whoever runs it."""
        return bool(self.study and self.study.hide_groups)

    def add_problem(self, error: InputError | OSError) -> None:
        """Note why a file could not be read."""
        self.problems.append(str(error))
        if isinstance(error, InputError) and error.asks_for(Option("allow_code", True)):
            self.needs_code = True


def open_choices(choices: LauncherChoices) -> OpenedChoices:
    """Read the chosen files and list the sessions. What goes wrong is noted, not raised."""
    opened = OpenedChoices(choices)
    try:
        path = shipped.find("paradigm", choices.source)
        opened.is_study = is_study_file(path)
        data = choices.study_data if opened.is_study else choices.data
        opened.study = open_study(path, data, choices.allow_code)
        opened.sessions = opened.study.sessions(opened.problems.append)
    except (InputError, OSError) as error:
        opened.add_problem(error)
    try:
        opened.rig = open_rig(choices.rig, choices.allow_code)
        opened.rig_text = read_text(opened.rig.path, MAX_BYTES)
        opened.rig_warning = never_calibrated(opened.rig)
        if opened.study:
            opened.due = due(opened.study, opened.rig.simulated)
    except (InputError, OSError) as error:
        opened.add_problem(error)
    return opened


def preview_visit(study: Study, visit: Visit) -> Preview:
    """Work out what would happen if this visit began now.

    The preview's `ask` lists the study's questions, such as the age, that have no answer yet. It is
    made without the answers that are being typed, so that their questions stay in view. Those
    answers are checked separately, and a wrong one becomes the preview's `refusal`.
    """
    result = preview(study, replace(visit, answers={}))
    try:
        for question in result.ask:
            question.read(visit.answers.get(question.name, ""))
    except InputError as error:
        result.refusal = result.refusal or error
    if study.hide_groups and not visit.pilot:
        return replace(result, factors={})
    return result


def code_option(opened: OpenedChoices) -> list[str]:
    """The option that lets a command run the paradigm's Python, if that has been allowed."""
    return ["--allow-code"] if opened.choices.allow_code else []


def _shared_options(opened: OpenedChoices, visit: Visit) -> list[str]:
    """The options that a session and a dry run share.

    Each value is joined to its option by '=', so that no value can be taken for an option.
    """
    study = opened.study
    assert study is not None
    data = opened.choices.study_data if study.path else study.data
    return [
        f"--study={study.path.absolute()}" if study.path else str(study.paradigm.path.absolute()),
        *([f"--out={data.absolute()}"] if data else []),
        *(f"--set={assignment}" for assignment in visit.assignments),
        *code_option(opened),
    ]


def _rig_option(opened: OpenedChoices) -> list[str]:
    return [f"--rig={opened.rig.path.absolute()}"] if opened.rig else []


def run_command(opened: OpenedChoices, visit: Visit) -> list[str]:
    """The command that runs this visit's session with the console, and asks no questions."""
    return [
        "run",
        *_shared_options(opened, visit),
        *_rig_option(opened),
        f"--participant={visit.participant}",
        *(f"--field={name}={answer}" for name, answer in visit.answers.items()),
        *(["--pilot"] if visit.pilot else []),
        *(["--overrule"] if visit.overruled else []),
        *("--yes", "--console"),
    ]


def dry_command(opened: OpenedChoices, visit: Visit, *, watch: bool) -> list[str]:
    """The command for a dry run at the factors' chosen levels. `watch` shows it in a window."""
    options = ["--watch", "--console"] if watch else _rig_option(opened)
    return ["dry-run", *_shared_options(opened, visit), *options]


def resumes_on_chosen_rig(opened: OpenedChoices, folder: Folder) -> bool:
    """Whether a session is to resume with the chosen rig file, rather than the one it stored.

    It is, unless the rig or the session is simulated.
    """
    return bool(opened.rig and not opened.rig.simulated and not folder.record.simulated)


def resume_command(opened: OpenedChoices, folder: Folder) -> list[str]:
    """The command that goes on with this session."""
    rig = _rig_option(opened) if resumes_on_chosen_rig(opened, folder) else []
    return ["resume", str(folder.path.absolute()), *rig, *code_option(opened), "--console"]
