"""The launcher's window in which a study is created or changed.

It is a form over the study file's YAML text. `FileEditor` holds that text, and opens and saves it.
A function's `data` is the text read into dicts and lists, but `self.data` is the box for the data
folder. `edit` takes a function from the old text to the new, such as `with_value`.

A study's questions, which its file calls `fields`, are what is asked about each participant, such
as their age. Elsewhere here, a field is a box in which one types.
"""

from functools import partial
from pathlib import Path
from typing import Any

from PyQt6.QtWidgets import QCheckBox, QLayout, QLineEdit, QWidget

from rig.api.checking import check_any
from rig.console.look import Label, button, column, row
from rig.errors import InputError
from rig.files.editing import plain, value_at, with_value
from rig.files.shipped import link_between
from rig.files.text import unsaved
from rig.gui.editor import FileEditor, shown_at
from rig.gui.jobs import Background
from rig.gui.widgets import form, page, pick_file, pick_folder
from rig.paradigm.kinds import TRUTH_WORDS
from rig.study import Study, load_study

GAP = ("between_days",)  # the key of the shortest and the longest time between two days
QUESTIONS_HINT = (
    "What is asked about each participant: a name, a colon, and then choices with commas, a range, "
    "“number” or “text”. Put a semicolon between two questions."
)


class StudyEditor(FileEditor):
    """Edits a study file: its paradigm, its folders, its questions and its rules."""

    title, kind, help_section = "Set up a study", "study", "set-up-a-study"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._reading = Background(self, self.show_problem)
        self.paradigm = self.text_field_at("paradigm")
        self.data = self.text_field_at("data", hint="sessions, beside the study file")
        self.backup = self.text_field_at("backup", hint="None. Best on another drive")
        self.questions = self.text_field(_questions_of, _with_questions)
        self.gap = [self._gap_field(0, "6 h"), self._gap_field(1, "any time")]
        self.hide_groups = QCheckBox(
            "&Hide each participant's group from whoever runs the sessions"
        )
        self.hide_groups.setMinimumHeight(28)
        self.hide_groups.clicked.connect(self._hide_groups)
        rows: dict[str, QWidget | QLayout] = {
            "&About": self.text_field_at("description", hint="What the study is for, in one line"),
            "&Experiment": self._with_browse_button(self.paradigm, "paradigm"),
            "&Data folder": self._with_browse_button(self.data, "data"),
            "&Backup folder": self._with_browse_button(self.backup, "backup"),
            "Between da&ys": row(Label("at least"), self.gap[0], Label("and at most"), self.gap[1]),
            "&Questions": self.questions,
            "": Label(QUESTIONS_HINT, "muted", wrap=True),
            "Groups": row(self.hide_groups),
        }
        self.add_tabs(page(form(rows), None, scrolls=True), "S&tudy")
        self.setLayout(column(self.header(), (self.tabs, 1), self.check_result_card))
        self.resize(860, 480)
        self.paradigm.setFocus()

    def _with_browse_button(self, field: QLineEdit, key: str) -> QLayout:
        """A row with a field, and a button that picks a file or a folder as the value of `key`."""

        def take(chosen: Path) -> None:
            relative = link_between(self.path, chosen)
            # A folder outside the study's own is written with its whole path, so that it is still
            # found if the study's folder is moved.
            use_relative = not relative.startswith("..") or key == "paradigm"
            self.edit(
                partial(
                    with_value, path=(key,), value=relative if use_relative else chosen.as_posix()
                )
            )

        pick = pick_file if key == "paradigm" else pick_folder
        return row((field, 1), button("Browse…", lambda: pick(self, self.folder, take)))

    def _gap_field(self, end: int, hint: str) -> QLineEdit:
        """Make the field for the shortest (0) or the longest (1) time between two days."""

        def write(text: str, typed: str) -> str:
            shortest, longest = (field.text().strip() for field in self.gap)
            # 6 h is the shortest time that holds if a study gives none.
            ends = [shortest or "6 h", longest or "off"] if shortest or longest else None
            return with_value(text, GAP, ends)

        def read(data: Any) -> str:
            return shown_at(data, (*GAP, end)).removeprefix("off")  # 'off' means no limit

        gap_field = self.text_field(read, write)
        gap_field.setPlaceholderText(hint)
        return gap_field

    def _hide_groups(self) -> None:
        wanted = "true" if self.hide_groups.isChecked() else None
        self.edit(partial(with_value, path=("hide_groups",), value=wanted))

    def show_data(self, data: Any) -> None:
        """Make the fields show the text."""
        super().show_data(data)
        word = shown_at(data, ("hide_groups",)).casefold()
        self.hide_groups.setChecked(TRUTH_WORDS.get(word, False))

    def check_text(self) -> None:
        """Read the text as a study, and check its paradigm, in the background."""
        path, text, allow_code = self.path, self.source.text(), self.allow_code

        def read() -> Study:
            with unsaved(path, text):  # in here, reading the file gives the editor's text
                check_any(study := load_study(path, allow_code=allow_code))
            return study

        self._reading.call(read, self._show_study)

    def shut_down(self) -> None:
        """Drop the check that may be under way."""
        super().shut_down()
        self._reading.forget()

    def _show_study(self, study: Study) -> None:
        # `fixed` has the factors whose level the study file sets for everyone.
        assigned = [name for name in study.paradigm.factors if name not in study.fixed]
        how = "from its allocation table" if study.allocation else "so that they stay balanced"
        words = f" It assigns the levels of {' and '.join(assigned)} {how}." if assigned else ""
        self.show_fine(f"No mistakes.{words}")


def _questions_of(data: Any) -> str:
    """A study's `fields` on one line, like 'handedness: right, left; age: 18 to 99'."""
    fields = value_at(data, ("fields",))
    words = []
    for name, answers in fields.items() if isinstance(fields, dict) else ():
        is_range = isinstance(answers, dict) and answers.keys() == {"min", "max"}
        shown = "{min} to {max}".format(**answers) if is_range else shown_at(fields, (name,))
        words.append(f"{name}: {shown}")
    return "; ".join(words)


def _with_questions(text: str, typed: str) -> str:
    """The study's text, with its `fields` set to those of such a line."""
    questions: dict[str, Any] = {}
    for question in filter(str.strip, typed.split(";")):
        name, _, answers = (part.strip() for part in question.partition(":"))
        if not (name and answers):
            hint = "Write it like 'handedness: right, left; age: 18 to 99'."
            raise InputError(f"'{question.strip()}' needs a name, a colon and its answers.", hint)
        questions[name] = _allowed_answers(answers)
    # Go through the old names too: one that is no longer on the line gets None, which removes it.
    for name in dict.fromkeys([*questions, *(value_at(plain(text), ("fields",)) or ())]):
        text = with_value(text, ("fields", name), questions.get(name))
    return text


def _allowed_answers(typed: str) -> Any:
    """Turn what follows a question's colon into its value in the file.

    'right, left' becomes a list, and '18 to 99' a `min` and a `max`. What is in braces is read as
    YAML, and a word such as 'number' stays as it is.
    """
    if typed.startswith("{"):
        return plain(typed)
    if "," in typed:
        return [choice.strip() for choice in typed.split(",") if choice.strip()]
    low, is_range, high = typed.partition(" to ")
    return {"min": low.strip(), "max": high.strip()} if is_range else typed
