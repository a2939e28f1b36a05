"""The launcher's top row of buttons, which opens the editors of rigs, paradigms and studies.

`Tools` keeps at most one window of each editor. When an editor saves a file, that file becomes the
launcher's choice. A shipped file is never edited: a new file is begun instead.

`OpenedChoices` has the files that are chosen in the launcher, once they have been read. Its
`choices` has their names: `source` is the study or paradigm, and `data` is the data folder.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QApplication, QWidget

from rig.api.starters import new_study
from rig.console.look import button, row
from rig.errors import InputError
from rig.files.shipped import FileKind, shipped
from rig.gui import shortcut
from rig.gui.choices import OpenedChoices
from rig.gui.designer import Designer
from rig.gui.editor import FileEditor
from rig.gui.manual import show_manual
from rig.gui.rig_editor import RigEditor
from rig.gui.study_editor import StudyEditor
from rig.gui.widgets import QuestionDialog, pick_new_file, show_fitted

Editor = TypeVar("Editor", bound=FileEditor)


class Tools(QWidget):
    """The row of buttons at the top of the launcher.

    Each opens the chosen file if it is the user's own, and otherwise begins a new one. `opened` is
    a function that gives what is chosen in the launcher at present.
    """

    chosen = pyqtSignal(str, str)  # 'rig' or 'paradigm', and the path of a file that was saved
    # For the launcher to show: a headline, details, and 'ok' or 'failure', which gives the colour.
    message = pyqtSignal(str, str, str)
    busy_changed = pyqtSignal()

    def __init__(self, opened: Callable[[], OpenedChoices]) -> None:
        super().__init__()
        self._opened = opened
        self.editors: dict[type[FileEditor], FileEditor] = {}  # those that are open
        self.busy: set[type[FileEditor]] = set()  # those that are using the rig's screen
        self._hidden: list[QWidget] = []
        self.for_rig = button("Set up a r&ig", self.set_up_rig)
        self.for_study = button("Set up a stud&y", self.set_up_study)
        layout = row(
            self.for_rig,
            button("Design an &experiment", self.design),
            self.for_study,
            None,
            button("Desktop shortcut", self._ask_shortcut),
            button("&Help", show_manual),
        )
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)

    def _users_file(self, kind: FileKind) -> Path | None:
        """The chosen file of a kind, unless it is a shipped one."""
        choices = self._opened().choices
        name = choices.rig if kind == "rig" else choices.source
        return Path(name) if name not in shipped(kind) and Path(name).is_file() else None

    def _working_folder(self) -> Path:
        """The folder in which a new file is offered to be saved: beside the user's other files."""
        users_file = self._users_file("paradigm") or self._users_file("rig")
        return users_file.parent if users_file else self._opened().choices.data.parent

    def set_up_rig(self) -> RigEditor:
        """Open the window for rigs."""
        opened = self._opened()
        data = opened.study.data if opened.study else opened.choices.data
        editor = self._show_editor(RigEditor, data)
        if not editor.path.name:  # it has only just been opened, and has no file yet
            users_file = self._users_file("rig")
            if users_file:
                editor.open(users_file)
            else:
                editor.choose_kind("mouse")
        return editor

    def design(self) -> Designer:
        """Open the designer, with the chosen paradigm or that of the chosen study."""
        editor = self._show_editor(Designer, lambda: self._opened().choices.rig)
        opened = self._opened()
        if editor.path.name:  # it was open already, and keeps its file
            return editor
        path = opened.study.paradigm.path if opened.study else self._users_file("paradigm")
        # A shipped paradigm is copied, except the demo, for which a simple table is begun.
        shipped_names = {file: name for name, file in shipped("paradigm").items() if name != "demo"}
        if path and path not in shipped("paradigm").values():
            editor.open(path)
        else:
            editor.begin_with(shipped_names.get(path or Path()))
        return editor

    def set_up_study(self) -> None:
        """Open the chosen study, or create one that runs the chosen paradigm."""
        if self._opened().is_study and (users_file := self._users_file("paradigm")):
            self._open_study(users_file)
        else:
            pick_new_file(
                self, self._working_folder() / "my-study.yaml", self._create_study, replace=False
            )

    def _create_study(self, path: Path) -> None:
        try:
            new_study(path, self._opened().choices.source)
        except InputError as error:
            return self.message.emit("The study was not created.", str(error), "failure")
        self.chosen.emit("paradigm", str(path))
        self._open_study(path)

    def _open_study(self, path: Path) -> None:
        editor = self._show_editor(StudyEditor)
        if editor.path != path:
            editor.offer_to_save(
                partial(editor.open, path, allow_code=self._opened().choices.allow_code)
            )

    def _show_editor(self, editor_class: type[Editor], *arguments: object) -> Editor:
        """Show the one window of this editor, which is made if it is not open."""
        editor = self.editors.get(editor_class)
        if not isinstance(editor, editor_class):
            editor = self.editors[editor_class] = editor_class(self._working_folder(), *arguments)
            editor.saved.connect(partial(self._editor_saved, editor_class))
            editor.busy_changed.connect(partial(self._editor_busy_changed, editor_class))
            editor.closed.connect(lambda: self.editors.pop(editor_class, None))
        show_fitted(editor)
        return editor

    def _editor_saved(self, editor_class: type[FileEditor], path: Path) -> None:
        """Choose a file that was saved. If it is the chosen study's paradigm, keep the study."""
        opened = self._opened()
        if editor_class is Designer and opened.study and opened.study.paradigm.path.samefile(path):
            path = Path(opened.choices.source)
        self.chosen.emit("rig" if editor_class is RigEditor else "paradigm", str(path))

    def _editor_busy_changed(self, editor_class: type[FileEditor], is_busy: bool) -> None:
        if is_busy:
            self.busy.add(editor_class)
            self.free_the_device()
        else:
            self.busy.discard(editor_class)
        self.busy_changed.emit()

    def free_the_device(self) -> None:
        """Close the device that the window for rigs may be watching."""
        if isinstance(editor := self.editors.get(RigEditor), RigEditor):
            editor.hand.stop()  # its live view of the hand

    def hide_windows(self) -> None:
        """Hide every window of the launcher, so that none takes a session's keys or covers it."""
        for window in QApplication.topLevelWidgets():
            if window.isVisible():
                self._hidden.append(window)
                window.hide()

    def show_windows(self) -> None:
        """Show the windows that `hide_windows` hid."""
        while self._hidden:
            self._hidden.pop().show()

    def _ask_shortcut(self) -> None:
        path = shortcut.shortcut_path()

        def make() -> None:
            try:
                shortcut.make_shortcut(path)
            except InputError as error:
                return self.message.emit("That did not work.", str(error), "failure")
            self.message.emit("The shortcut is on the desktop.", str(path), "ok")

        if path.exists():
            QuestionDialog(self, f"{path} is there already.", "&Replace it", make)
        else:
            make()
