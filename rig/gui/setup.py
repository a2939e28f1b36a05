"""The launcher's top left panel: what to run, on which rig, and where the data go.

The choices are remembered from one start to the next, in Qt's file of settings (`QSettings`). The
panel emits `changed` at each choice. The launcher's main window then reads the chosen files, and
hands the result to `show_opened`.

Each of the two lists has the user's recent files, and then the shipped ones. Their `kind` is 'rig'
or 'paradigm', and the second includes studies.
"""

from contextlib import suppress
from pathlib import Path

import msgspec
from PyQt6.QtCore import QSettings, pyqtSignal
from PyQt6.QtWidgets import QCheckBox, QLineEdit

from rig.console.look import Card, Label, button, row
from rig.files.shipped import FileKind, shipped
from rig.gui.choices import LauncherChoices, OpenedChoices
from rig.gui.widgets import DropDown, form, label, pick_file, pick_folder, say_or_hide
from rig.gui.wording import ALLOW_CODE

MOST_RECENT_FILES = 8
MOCK_WARNING = "This rig is simulated: it records nobody's movements."


class RememberedChoices(msgspec.Struct):
    """What the launcher remembers from one start to the next.

    It never remembers a participant, a factor's level or that code was allowed, since those must be
    chosen afresh each time.
    """

    paradigm: list[str] = []  # the recent paradigms and studies, newest first
    rig: list[str] = []  # the recent rigs, likewise
    data: str = ""  # the data folder for paradigms
    study_data: dict[str, str] = {}  # the data folder chosen for each study
    reports: dict[str, str] = {}  # the folder chosen for each study's reports and exports


class SetupPanel(Card):
    """The panel for the study or paradigm, the rig and the data folder."""

    changed = pyqtSignal()

    def __init__(self, settings: QSettings, default_data: Path) -> None:
        self._settings = settings
        self._memory = RememberedChoices()
        self._is_study = False
        with suppress(msgspec.DecodeError):
            self._memory = msgspec.json.decode(
                str(settings.value("choices", "")), type=RememberedChoices
            )
        self._default_data = default_data
        self.lists: dict[FileKind, DropDown] = {"paradigm": DropDown(), "rig": DropDown()}
        self.data, self.allow_code = QLineEdit(), QCheckBox(ALLOW_CODE)
        self.data.setReadOnly(True)
        self.about, self.problem = Label(role="muted", wrap=True), Label(role="failure", wrap=True)
        rows = form()
        for words, widget, browse in (
            ("Study or\nparadigm", self.lists["paradigm"], lambda: self._browse("paradigm")),
            ("Rig", self.lists["rig"], lambda: self._browse("rig")),
            ("Data folder", self.data, self._browse_data),
        ):
            rows.addRow(label(words), row((widget, 1), button("Browse…", browse)))
        self.rig_warning = Label(role="warning", wrap=True)
        super().__init__(rows, self.about, self.rig_warning, self.problem, self.allow_code)
        self.problem.hide()
        self.allow_code.hide()
        self.allow_code.clicked.connect(lambda: self.changed.emit())
        self._set_up_list("paradigm", "demo")
        self._set_up_list("rig", "mouse")

    def _set_up_list(self, kind: FileKind, default: str) -> None:
        entries, recent = self.lists[kind], getattr(self._memory, kind)
        self._fill_list(kind, recent[0] if recent else default)
        entries.activated.connect(lambda: self.choose(kind, entries.currentData()))

    def _fill_list(self, kind: FileKind, chosen: str) -> None:
        """List the user's recent files and then the shipped ones, and select `chosen`."""
        entries, shipped_names = self.lists[kind], shipped(kind)
        entries.clear()
        for path in map(
            Path, (name for name in getattr(self._memory, kind) if name not in shipped_names)
        ):
            entries.addItem(f"{path.name}  ({path.parent})", str(path))
        if entries.count():
            entries.insertSeparator(entries.count())
        for name in shipped_names:
            entries.addItem(name, name)
        entries.setCurrentIndex(entries.findData(chosen))

    def choose(self, kind: FileKind, name: str) -> None:
        """Choose a paradigm, a study or a rig, by its shipped name or its path."""
        if Path(name).is_file() or name not in shipped(kind):
            name = str(Path(name).absolute())
        recent = getattr(self._memory, kind)
        before = recent[0] if recent else ""
        # Put it first, and drop its earlier entry.
        recent[:] = list(dict.fromkeys([name, *recent]))[:MOST_RECENT_FILES]
        self._fill_list(kind, name)
        if kind == "paradigm" and name != before:
            self.allow_code.setChecked(False)
        self._remember()

    def choose_data(self, folder: str) -> None:
        """Choose the data folder. A study's is remembered for that study alone."""
        if self._is_study:
            self._memory.study_data[self.choices().source] = str(Path(folder).absolute())
        else:
            self._memory.data = str(Path(folder).absolute())
        self._remember()

    def _remember(self) -> None:
        # As an absolute path, since the launcher may next be started from another folder.
        self._memory.data = str(self.choices().data)
        self._settings.setValue("choices", msgspec.json.encode(self._memory).decode())
        self._settings.sync()
        self.changed.emit()

    def choices(self) -> LauncherChoices:
        """What is chosen now."""
        source, rig = (entries.currentData() or "" for entries in self.lists.values())
        study_data = self._memory.study_data.get(source)
        data = Path(self._memory.data or self._default_data).absolute()
        return LauncherChoices(
            source, rig, data, Path(study_data) if study_data else None, self.allow_code.isChecked()
        )

    def show_opened(self, opened: OpenedChoices) -> None:
        """Show the description of what was chosen, or why it cannot be read."""
        # A paradigm that was chosen by itself is opened as a study too, but `is_study` is false.
        study, problems = opened.study, "\n".join(opened.problems[:3])
        self._is_study = opened.is_study
        if study:
            self.data.setText(str(study.data))
        else:  # a study that cannot be read has no known folder
            self.data.setText("" if opened.is_study else str(opened.choices.data))
        about = (study.description or study.paradigm.description) if study else ""
        say_or_hide(self.about, about.strip())
        say_or_hide(
            self.rig_warning,
            MOCK_WARNING if opened.rig and opened.rig.simulated else opened.rig_warning,
        )
        say_or_hide(self.problem, problems)
        self.allow_code.setVisible(opened.needs_code or self.allow_code.isChecked())

    def _browse(self, kind: FileKind) -> None:
        current = Path(self.lists[kind].currentData() or "")
        folder = current.parent if current.is_absolute() else Path.cwd()
        pick_file(self, folder, lambda path: self.choose(kind, str(path)))

    def _browse_data(self) -> None:
        pick_folder(self, Path(self.data.text()), lambda path: self.choose_data(str(path)))

    @property
    def reports(self) -> Path | None:
        """The folder for this study's reports and exports, if one was chosen."""
        folder = self._memory.reports.get(self.choices().source)
        return Path(folder) if folder else None

    def choose_reports(self, folder: Path) -> None:
        """Choose the folder for this study's reports and exports."""
        self._memory.reports[self.choices().source] = str(folder.absolute())
        self._remember()
