"""The launcher's panel in which the participant who has come in is entered.

It has their id, a drop-down list for the day and for each factor, and the study's fields, which are
called questions here.

`visit` gathers what has been entered. From that, the launcher's main window works out a `Preview`,
which says what would happen if the session started now, and hands it to `show_preview`.

A paradigm that is run without a study file is also a `Study` here, with no `path`.
"""

from typing import TypeVar

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QCheckBox

from rig.console.look import Card, Label, row
from rig.gui.widgets import DropDown, TextField, form, label, say_or_hide
from rig.gui.wording import describe_levels, label_of
from rig.hardware.config import Rig
from rig.paradigm.kinds import level_text
from rig.study import Field, Preview, Study, Visit

HINT = "Enter the participant's id: a code, never a name."
AnswerWidget = TypeVar("AnswerWidget", bound=DropDown | TextField)


class ParticipantPanel(Card):
    """The panel for the participant's id, day, levels and answers, with what follows from them."""

    changed = pyqtSignal()

    def __init__(self) -> None:
        self.id, self.pilot = TextField(), QCheckBox("Pilot")
        self.id.setPlaceholderText("such as P07")
        self.levels: dict[str, DropDown] = {}  # the factors, and the day
        self.answers: dict[str, DropDown | TextField] = {}
        self._asked: set[str] = set()  # the names of the questions that are showing
        self._study: Study | None = None
        self._form = form({"Par&ticipant": row((self.id, 1), self.pilot)})
        self.summary = Label(HINT, "muted", wrap=True)
        self.warnings = Label(role="warning", wrap=True)
        self.refusal = Label(role="failure", wrap=True)
        super().__init__(self._form, self.summary, self.warnings, self.refusal)
        self.id.textChanged.connect(lambda: self.changed.emit())
        self.pilot.toggled.connect(lambda: self.changed.emit())
        self.show_preview(None)

    def set_study(self, study: Study | None) -> None:
        """Ask this study's questions. What has been entered stays, unless the questions differ."""
        same = _form_signature(study) == _form_signature(self._study)
        self._study = study
        if not same:
            self.reset()

    def reset(self) -> None:
        """Make the rows below the id anew, so that no answers are left for the next person."""
        self.levels, self.answers, self._asked = {}, {}, set()
        while self._form.rowCount() > 1:
            self._form.removeRow(1)
        if not (study := self._study):
            return
        if days := study.paradigm.days:
            day_entries = {str(day): str(day) for day in range(1, days + 1)}
            self.levels["day"] = self._add_row(
                "day", DropDown({"Their next one": "", **day_entries})
            )
        for name, levels in study.paradigm.factors.items():
            if len(levels) > 1:
                texts = {text: text for text in map(level_text, levels)}
                no_choice = "As the study assigns" if study.path else "Choose…"
                self.levels[name] = self._add_row(name, DropDown({no_choice: "", **texts}))
        for field in study.fields:
            self.answers[field.name] = self._add_row(field.name, answer_widget_for(field))
        self.show_preview(None)

    def _add_row(self, name: str, widget: AnswerWidget) -> AnswerWidget:
        self._form.addRow(label(label_of(name)), widget)
        signal = widget.currentIndexChanged if isinstance(widget, DropDown) else widget.textChanged
        signal.connect(lambda: self.changed.emit())
        return widget

    def _may_choose(self, name: str) -> bool:
        """Whether the experimenter may choose this. A study assigns groups, except to a pilot."""
        return name == "day" or self.pilot.isChecked() or not (self._study and self._study.path)

    def visit(self, rig: Rig | None) -> Visit:
        """What has been entered, for a session on this rig."""
        chosen = {
            name: choice.currentData()
            for name, choice in self.levels.items()
            if self._may_choose(name)
        }
        answers = {
            name: answer_in(widget) for name, widget in self.answers.items() if name in self._asked
        }
        assignments = [f"{name}={level}" for name, level in chosen.items() if level]
        return Visit(
            self.id.text().strip(),
            simulated=bool(rig and rig.simulated),
            pilot=self.pilot.isChecked(),
            assignments=assignments,
            answers=answers,
            rig=rig.name if rig else "",
        )

    def show_preview(self, preview: Preview | None, problem: str = "") -> None:
        """Show what would happen if the session started now, or the `problem` in finding out."""
        # `ask` lists the questions that this participant has not yet answered.
        asked = preview.ask if preview and not self.pilot.isChecked() else ()
        self._asked = {field.name for field in asked}
        for name, choice in self.levels.items():
            self._form.setRowVisible(choice, self._may_choose(name))
        for name, widget in self.answers.items():
            self._form.setRowVisible(widget, name in self._asked)
        if preview:
            say_or_hide(self.summary, self._summarize(preview), "calm")
        else:
            say_or_hide(self.summary, "" if problem else HINT, "muted")
        say_or_hide(self.warnings, "\n".join(preview.warnings) if preview else "")
        say_or_hide(self.refusal, str(problem or (preview and preview.refusal) or ""))

    def _summarize(self, preview: Preview) -> str:
        """Say whether the participant is new, and give their day and their group."""
        who = "pilot" if self.pilot.isChecked() else "participant"
        words = f"{'New' if preview.new else 'Returning'} {who}"
        if self._study and self._study.paradigm.days and preview.day:
            words += f", day {preview.day} of {self._study.paradigm.days}"
        words += ", with an unfinished session" if preview.unfinished else ""
        return f"{words}\nGroup: {describe_levels(preview.factors)}" if preview.factors else words


def _form_signature(study: Study | None) -> object:
    """All of a study that decides which rows the panel has, for comparing two studies."""
    return study and (study.path, study.paradigm.factors, study.paradigm.days, study.fields)


def answer_in(widget: DropDown | TextField) -> str:
    """What has been chosen or typed."""
    return str(widget.currentData()) if isinstance(widget, DropDown) else widget.text()


def answer_widget_for(field: Field, answer: str = "") -> DropDown | TextField:
    """A list or a line in which one of a study's questions is answered."""
    if field.choices:
        offered = filter(None, (*field.choices, answer))
        choices = DropDown({"No answer": "", **{choice: choice for choice in offered}})
        choices.setCurrentIndex(choices.findData(answer))
        return choices
    text_field = TextField(answer)
    text_field.setPlaceholderText(field.hint)
    return text_field
