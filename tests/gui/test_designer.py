"""The designer, with its real preview process, and the safe keeping of edited files."""

import os
import threading

import numpy as np
import pytest
from PyQt6 import sip
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QFileDialog

import rig
from rig.api import blocks
from rig.api.drafts import try_step
from rig.files.shipped import shipped
from rig.gui.designer import Designer
from rig.gui.study_editor import StudyEditor
from tests.console.conftest import settle
from tests.gui.conftest import name_the_file, question, type_into

HAND_WRITTEN = """
    # From Anna's pilot. Do not shorten!
    defaults: {target: 90}   # straight ahead
    schedule:
      - {block: baseline, trials: 4}   # enough, said Anna
      # The part that matters
      - block: turned
        trials: 30
        rotation: 45    # as in the grant
"""


@pytest.fixture
def designer(qt, tmp_path):
    window = Designer(tmp_path, lambda: "mock")
    window.show()
    yield window
    if not sip.isdeleted(window):
        window.shut_down()
        sip.delete(window)


@pytest.fixture
def editor(qt, write):
    """The lightest of the three editors, for what they share."""
    write("schedule: [{trials: 2}]")
    window = StudyEditor((path := write("paradigm: paradigm.yaml\n", "study.yaml")).parent)
    window.open(path)
    window.show()
    yield window
    if not sip.isdeleted(window):
        sip.delete(window)


def previewed(designer, change):
    before = designer.preview.outline
    change()
    settle(lambda: designer.preview.outline is not before and designer.preview.is_complete)
    return designer.preview


def test_the_preview_follows_the_table_and_the_text_and_comments_survive(designer, write):
    path = write(HAND_WRITTEN)
    before, table = path.read_text(encoding="utf-8"), designer.table
    previewed(designer, lambda: designer.open(path))
    assert [table.item(2, column).text() for column in range(4)] == ["turned", "30", "90", "45"]

    table.setCurrentCell(2, 3)
    QTest.keyClick(table, "-")
    QTest.keyClicks(cell := table.focusWidget(), "20")
    preview = previewed(designer, lambda: QTest.keyClick(cell, Qt.Key.Key_Return))
    assert [row["rotation_deg"] for row in preview.outline.rows] == [0] * 4 + [-20] * 30
    assert np.mean([trial.row["hand_angle_deg"] for trial in preview.trials[-5:]]) > 10
    shown = preview.picture.shown  # the block's first trial: the cursor is 20° clockwise
    (hand, cursor), number = (complex(*path[-1]) for path in shown[2:]), shown.row["trial"]
    assert (number, np.angle(cursor / hand, deg=True)) == (5, pytest.approx(-20, abs=0.5))
    (target,) = (item for item in shown.scene.items if item.role == "target")
    assert target.x == pytest.approx(0) and target.y > 0
    designer.save()
    assert path.read_text(encoding="utf-8") == before.replace("45", "-20")

    designer.source.replace_text(before.replace("trials: 30", "trails: 30"))
    settle(lambda: designer.source.mistaken_line)
    assert designer.source.mistaken_line == 7 and "'trials'" in designer.check_result.text()
    previewed(designer, designer.source.undo)
    assert designer.source.mistaken_line is None and not designer.has_edits


def test_rows_are_added_copied_moved_and_removed(designer):
    designer.begin_with()
    table = designer.table
    table.add(blocks.NEW_BLOCK)
    table.shift(-1)
    table.duplicate()
    table.setCurrentCell(2, 0)
    table.remove()
    names = [line.cells.get("block") or line.cells["pause"] for line in table.lines[1:]]
    assert names == ["key", "adaptation", "new", "new", "washout", "experimenter"]


def test_a_copy_of_a_shipped_design_is_saved_with_the_files_that_it_needs(
    designer, write, tmp_path
):
    designer.begin_with("therrien-2018/experiment-2")
    designer.save()
    name_the_file(designer, "mine")
    assert rig.Paradigm.from_file(tmp_path / "mine.yaml").files["extends 1"].parent == tmp_path

    theirs = write("schedule: [{trials: 1}]", "other/experiment-1.yaml")
    designer.begin_with("therrien-2018/experiment-2")
    designer.save()
    name_the_file(designer, "other/mine")
    assert "that name is taken" in designer.check_result.text() and designer.untitled
    assert theirs.read_text(encoding="utf-8") == "schedule: [{trials: 1}]"


def test_two_groups_are_made_in_the_table_alone(write):
    def typed(text, number, key, words):
        return blocks.with_cell(text, blocks.read_table(text)[number], key, words)

    text = blocks.with_step_twice(blocks.with_groups(blocks.SIMPLE_TABLE, "a, b"), 2)
    text = typed(typed(text, 3, "when", "a"), 4, "when", "b")
    text = typed(typed(text, 4, "rotation", "0 to -59°"), 0, "target", "0; 180")
    text = blocks.with_groups(text, "a, gradual")
    sessions = {each.factors["group"]: each for each in rig.check(write(text)).sessions}
    rotations = {g: [row["rotation_deg"] for row in s.rehearsal.rows] for g, s in sessions.items()}
    assert rotations["a"] == [0] * 24 + [30] * 60 + [0] * 24
    assert rotations["gradual"] == pytest.approx([0] * 24 + list(range(0, -60, -1)) + [0] * 24)
    assert {row["target_deg"] for row in sessions["a"].rehearsal.rows} == {0, 180}
    assert "shuffle: [0, 45, 90]" in typed(text, 0, "target", "0,45,90")


@pytest.mark.parametrize("typed", ["-7,5", "+7,5", "22,5, 67,5", "22,5; 45", "22,5,67,5"])
def test_a_decimal_comma_stays_in_its_cell_as_a_mistake(write, typed):
    line = blocks.read_table(blocks.SIMPLE_TABLE)[3]
    text = blocks.with_cell(blocks.SIMPLE_TABLE, line, "rotation", typed)
    assert blocks.read_table(text)[3].cells["rotation"] == typed
    with pytest.raises(rig.InputError, match="decimal point"):
        rig.check(write(text))


def test_typing_never_lands_in_another_row(designer):
    designer.begin_with()
    table = designer.table
    table.setCurrentCell(0, 1)  # it cannot be edited, and the adaptation block has 60 trials
    QTest.keyClick(table, "6")
    assert table.currentRow() == 0

    table.setCurrentCell(2, 1)
    middle = table.visualItemRect(table.currentItem()).center()
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=middle)
    for key in ("6", "6", Qt.Key.Key_Return):
        QTest.keyClick(table.focusWidget(), key)
    settle(lambda: designer.has_edits)
    assert [line.cells["trials"] for line in table.lines[2:5]] == ["66", "60", "24"]


def test_a_refused_field_is_not_dropped_by_saving(designer, write):
    designer.open(path := write(HAND_WRITTEN))
    designer.table.type_in(1, 1, "8")
    type_into(designer.groups, "small step, large step", leave=False)
    designer.close()
    question(designer).yes.click()
    assert designer.isVisible() and "Nothing was saved" in designer.check_result.text()
    type_into(designer.groups, "small, large", leave=False)
    designer.save()
    assert rig.Paradigm.from_file(path).factors.keys() == {"group"} and not designer.has_edits


def test_every_shipped_design_has_a_table_whose_cells_mean_what_the_text_does():
    for path in shipped("paradigm").values():
        text = path.read_text(encoding="utf-8")
        for line in blocks.read_table(text):
            for key, shown in line.cells.items():
                if shown and key != "text":
                    assert blocks.with_cell(text, line, key, f"{shown} ") == text, (path, key)


def test_closing_asks_about_an_edit_even_one_that_is_still_being_typed(editor):
    path = editor.path
    type_into(editor.backup, "copies", leave=False)
    assert not editor.close()
    question(editor).reject()
    assert editor.isVisible() and "backup" not in path.read_text(encoding="utf-8")
    editor.close()
    question(editor).yes.click()
    assert path.read_text(encoding="utf-8") == "paradigm: paradigm.yaml\nbackup: copies\n"
    assert sip.isdeleted(editor) or not editor.isVisible()


def test_no_file_is_replaced_unasked(editor, write):
    type_into(editor.backup, "copies")
    changed, other = write("paradigm: theirs.yaml", "study.yaml"), write("theirs", "other.yaml")
    editor.save()
    question(editor).other.click()
    name_the_file(editor, "other")
    assert changed.read_text(encoding="utf-8") == "paradigm: theirs.yaml"
    assert other.read_text(encoding="utf-8") == "theirs"
    question(editor).yes.click()
    assert "backup: copies" in other.read_text(encoding="utf-8")
    assert not any(dialog.isVisible() for dialog in editor.findChildren(QFileDialog))


def test_an_edit_stays_if_it_cannot_be_saved(editor):
    type_into(editor.backup, "copies")
    editor.path.with_name(f"study.yaml.{os.getpid()}.tmp").mkdir()
    editor.close()
    question(editor).yes.click()
    assert (
        editor.isVisible()
        and editor.has_edits
        and "cannot be written" in editor.check_result.text()
    )


def test_a_file_is_saved_although_a_reader_has_it_open_for_a_moment(editor):
    type_into(editor.backup, "copies")
    # Windows lets nothing take the place of an open file, and the launcher reads it on a thread.
    with editor.path.open("rb") as reader:
        threading.Timer(0.2, reader.close).start()
        editor.save()
    assert not editor.has_edits and "backup: copies" in editor.path.read_text(encoding="utf-8")


@pytest.mark.live
def test_trying_a_block_runs_only_that_block_and_stores_nothing(desktop, write, tmp_path, designer):
    write("defaults: {hold: 50 ms, feedback_time: 50 ms}\nschedule: [{trials: 1}]", "base.yaml")
    write("target\n45\n135\n", "targets.csv")
    bench = write(
        "{device: {driver: mock}, max_gap: 1 s, display: {fullscreen: false}}", "rig.yaml"
    )
    path = write("schedule: [{trials: 1}]")
    draft = """\
extends: base
factors: {group: [a, b]}
trial_types: {unused_here: {clamp: 0}}
analysis: {baseline: first}
schedule:
  - {block: first, trials: 50, type: unused_here}
  - {block: second, table: targets.csv, when: = group == "a"}
"""
    before = set(tmp_path.rglob("*"))
    assert try_step(path, draft, 1, rig=str(bench), factors={"group": "a"}) == 2
    designer._rig = lambda: str(bench)
    designer.open(path)
    previewed(designer, lambda: designer.source.replace_text(draft))
    designer.table.setCurrentCell(2, 0)
    designer.preview.try_block.click()
    settle(lambda: designer.trying is None)
    assert designer.check_result.text() == "✓ You did 2 trials. Nothing was stored."
    assert set(tmp_path.rglob("*")) == before and designer.has_edits
