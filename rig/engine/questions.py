"""Put questions to the participant, within a trial or on a pause.

A paradigm lists its questions under `ask`. An `Interview` shows such questions one after another,
takes the keys, and writes each answer into the row. How a question is answered, such as on a scale,
is left to a `Form` of `rig.engine.answers`. A pause uses an `Interview` directly. In a trial,
`TrialQuestions` fits one in between the task's phases.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from math import inf
from typing import TYPE_CHECKING

from rig.engine import looks
from rig.engine.answers import FORMS, Form
from rig.engine.records import Row
from rig.engine.scene import Ask, Item
from rig.engine.stage import Showing, Stage
from rig.paradigm import midtrial
from rig.paradigm.questions import ParticipantQuestion
from rig.paradigm.scope import Scope
from rig.paradigm.settings import Settings

if TYPE_CHECKING:
    from rig.engine.task import Phase, Task

MIDDLE_M = 0.035  # the y of the answers: above the start, which is often low on the screen
CONFIRMED_S = 0.2  # how long the participant's answer stays on the screen
# A generator that runs once a tick, and yields the time at which it must run again without input.
Activity = Generator[float, None, None]


class Interview:
    """Asks questions in turn, and writes the answers into `row`.

    `show` puts items on the screen, and returns a `Showing`, whose `at` becomes the time at which
    they appeared. No question stays up beyond `until_s`. `midtrial.work_out` computes one of a
    question's fields, and its fourth argument is the default for a field that is not written.
    """

    def __init__(
        self,
        stage: Stage,
        scope: Scope,
        settings: Settings,
        row: Row,
        show: Callable[[list[Item], Ask], Showing],
        until_s: float = inf,
    ) -> None:
        self._stage, self._scope, self._settings, self._row = stage, scope, settings, row
        self._show, self._until_s = show, until_s

    def ask(self, questions: Sequence[ParticipantQuestion]) -> Activity:
        """Ask those of these questions whose `when` holds."""
        for question in questions:
            # Let its expressions read the results so far. If one that it needs is missing, such as
            # the angle of a missed reach, the question is left out.
            midtrial.bring_up_to_date(self._scope, question, self._row)
            with suppress(midtrial.NoResult):
                in_time = self._stage.t < self._until_s
                if in_time and midtrial.work_out(self._scope, question, "when", True):
                    yield from self._ask_one(question)

    def _ask_one(self, question: ParticipantQuestion) -> Activity:
        """Show one question until it is answered or its time is up."""
        stage, scope, settings = self._stage, self._scope, self._settings
        form = FORMS[question.form](question, settings)
        fixed_items = looks.shapes(midtrial.work_out(scope, question, "show", ()), settings)
        fixed_items += _question_and_hint(
            midtrial.work_out(scope, question, "text"), form, settings
        )
        timeout_s = midtrial.work_out(scope, question, "timeout") or inf
        keys = tuple(form.keys_for(question.simulated(scope)))
        # The `Ask` tells a simulated participant which keys to press. The scene's number in it
        # tells this question from the same one just before.
        ask = Ask("answer", about=f"{question.name} {stage.scene.number}", keys=keys)

        def draw() -> Showing:
            return self._show([*fixed_items, *looks.moved(form.items(), 0.0, MIDDLE_M)], ask)

        showing = draw()
        # `stage.ends` is the time at which a scene that is to last this long must be replaced.
        while stage.t < (end_s := min(stage.ends(showing, timeout_s), self._until_s)):
            yield end_s
            items_before = form.items() if stage.signals else None
            answer_time_s = self._take_keys(form, showing)
            if answer_time_s is not None:
                self._record(question, form.answer, answer_time_s)
                confirmed = draw()
                while stage.t < (end_s := min(stage.ends(confirmed, CONFIRMED_S), self._until_s)):
                    yield end_s
                return
            if items_before is not None and form.items() != items_before:
                draw()

    def _take_keys(self, form: Form, showing: Showing) -> float | None:
        """Give the form this tick's keys. Returns how long the answer took, once there is one."""
        for name, key, at_s in self._stage.signals:
            pressed_s = self._stage.t if at_s is None else at_s
            # A key that went down before the question was up cannot be an answer to it.
            if showing.at is None or pressed_s < showing.at:
                continue
            if name == "key" or (name == "key_held" and form.takes_held_keys):
                form.press(key)
            if form.answer is not None:
                return round(pressed_s - showing.at, 9)
        return None

    def _record(self, question: ParticipantQuestion, answer: object, seconds: float) -> None:
        self._row[question.name] = answer
        self._row[f"{question.name}_time_s"] = seconds
        self._stage.event("answer", {"name": question.name, "answer": answer, "time_s": seconds})


def _question_and_hint(text: str, form: Form, settings: Settings) -> list[Item]:
    """The question above the row of answers, and the hint below it."""
    text_height = settings["text_height"]
    text = text.strip()
    half_height_m = looks.count_lines(text) * looks.LINE_SPACING * text_height / 2
    items = [
        looks.text("message", text, 0.0, MIDDLE_M + 2.2 * text_height + half_height_m, settings)
    ]
    hint = looks.message(settings, form.hint) if form.hint else ""
    if hint:
        items.append(looks.small_text("message", hint, 0.0, MIDDLE_M - 5 * text_height, settings))
    return items


class TrialQuestions:
    """Fits the phase `ask` in between a task's own phases, wherever a question is to be asked.

    A question's `asked` says where that is: 'before' the target appears, 'after_movement' or
    'after_feedback'.
    """

    def __init__(self, task: Task, questions: Sequence[ParticipantQuestion]) -> None:
        self._task = task
        self._unasked = list(questions)

    @property
    def are_outstanding(self) -> bool:
        """Whether the attempt has a result, and questions that follow it are still to be asked.

        None are asked about an attempt that will be repeated, or that a fault cut short.
        """
        row = self._task.row
        has_result = row["counted"] and (not row["missed"] or row["outcome"] == "ok")
        return bool(has_result) and any(question.asked != "before" for question in self._unasked)

    def before(self, following: Callable[[], Phase] | None) -> Callable[[], Phase] | None:
        """Return the phase to run next, where the task itself would go on to `following`.

        That is the phase `ask` if questions belong here, and otherwise `following`. A `following`
        of None means that the task has no more phases.
        """
        task = self._task
        if not task.begun:  # the target has not yet appeared
            asked = "before" if following else ""
        elif not self.are_outstanding:
            asked = ""
        elif following == task.feedback:
            asked = "after_movement"
        else:
            asked = "after_feedback" if following is None else ""
        questions = [question for question in self._unasked if question.asked == asked]
        if not questions:
            return following

        def ask() -> Phase:
            # An onset that the clock forces does not wait for an answer.
            until_s = task.earliest_s if task.forced and not task.begun else inf
            scope, cursor = task.trial.scope, task.stage.cursor
            was_visible = cursor.visible
            cursor.visible = False
            interview = Interview(task.stage, scope, task.given, task.row, self._show, until_s)
            yield from interview.ask(questions)
            self._unasked = [question for question in self._unasked if question not in questions]
            task.question_items = None
            cursor.visible = was_visible
            if asked == "after_movement":  # work out the score again, since it may read the answers
                task.trial.judge(task.row, task.faults, missed=bool(task.row["missed"]))
            return following

        return ask

    def _show(self, items: list[Item], ask: Ask) -> Showing:
        self._task.question_items = items
        return self._task.draw(ask)
