import json
import re
import shutil
import subprocess
import sys
from html import unescape
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from rig.engine.records import Event
from rig.fonts import fonts_for
from rig.palette import BLUE
from rig.report import learning, movements, write_report
from rig.report.figure import Chart, padded_limits
from rig.report.flags import study_flags
from rig.report.one_session import session_page
from rig.report.results import read_results
from rig.report.trials import HAND_ANGLE
from rig.report.whole_study import study_page
from rig.store.pool import Pool
from rig.store.tables import Tables
from rig.study import add_note, count_as_done, void
from tests.study.lab import session

MARKUP = '</text></svg><script>document.title="run"</script><img src=x> {{ 7 * 7 }} &amp; 日本 $x^$'
BOTH = """
name: TEXT
description: TEXT
currency: TEXT
factors: {group: [TEXT]}
schedule:
  - {block: <b>$bold$, trials: 4, rotation: 30, reward_zone: [-5, 5], score: 1, payment: 2}
  - {block: follow, trials: 2, task: track, duration: 1 s, tracking: pursuit, input_x: = t * cm}
""".replace("TEXT", json.dumps(MARKUP, ensure_ascii=False))
# Opens a report in a frame, and writes what the browser made of it into its own body.
PROBE = """<body><iframe width=1100 src="report.html" onload="
const page = this.contentDocument, all = query => [...page.querySelectorAll(query)];
const outside = (a, b) => a.left < b.left - 1 || a.right > b.right + 1 || a.bottom > b.bottom + 1;
document.body.textContent = JSON.stringify({
  title: page.title, text: page.body.innerText, heads: all('h2').map(h => h.textContent),
  foreign: all('script, img, b, link, [src], [href]').length,
  fetched: this.contentWindow.performance.getEntriesByType('resource').length,
  drawn: all('svg').map(s => s.getBBox().width > 200 && s.querySelectorAll('path').length > 5),
  cut: all('svg text').filter(t => outside(t.getBoundingClientRect(),
    t.ownerSVGElement.getBoundingClientRect())).map(t => t.textContent),
  wide: page.documentElement.scrollWidth > 1100})"></iframe>"""


def in_browser(page, folder):
    if not (browser := shutil.which("chromium")):
        pytest.skip("needs chromium")
    (folder / "report.html").write_text(page.html(), encoding="utf-8")
    (folder / "probe.html").write_text(PROBE, encoding="utf-8")
    options = (
        "--headless --no-sandbox --disable-gpu --allow-file-access-from-files --dump-dom "
        "--disable-background-networking --disable-component-update --no-first-run"
    )
    command = [browser, *options.split(), f"--user-data-dir={folder / 'profile'}"]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND", (folder / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120).stdout
    seen = json.loads(unescape(re.search("<body>(.*)</body>", dom, re.S)[1]))
    assert (seen["foreign"], seen["fetched"], seen["cut"], seen["wide"]) == (0, 0, [], False)
    assert seen["drawn"] and all(seen["drawn"])
    return seen


def test_a_session_in_a_real_browser_with_users_text_as_text(write, tmp_path):
    tables = Tables(session(write(BOTH), tmp_path / "s", "P1"))
    tables.journal_events.append(Event(2.0, 2, "note", f"note {MARKUP}", True))
    seen = in_browser(session_page(tables), tmp_path)
    assert seen["title"] == f"P1: {MARKUP}" and f"note {MARKUP}" in seen["text"]
    assert seen["heads"] == [
        *("Learning curve", "Paths by block", "Tracking by block", "Reaction and movement times"),
        *("Reward", "Outcomes", "Timing quality", "Notes", "Methods"),
    ]
    for label in ("Hand angle (°)", "RMS error (cm)", "Reaction time (ms)", "<b>$bold$"):
        assert label in seen["text"]


def test_a_study_in_a_real_browser(write, tmp_path):
    for who in ("P1", "P2"):
        session(write(BOTH), tmp_path / "s", who)
    count_as_done(session(write(BOTH), tmp_path / "s", "P3", stop=True), MARKUP)
    seen = in_browser(study_page(Pool([tmp_path / "s"])), tmp_path)
    assert seen["heads"] == ["Group curves", "Participants", "Flagged sessions", "Methods"]
    assert f"Counted as done: {MARKUP}" in seen["text"] and "Stopped after" in seen["text"]


def test_the_page_says_what_it_leaves_out(write, tmp_path, reachrig):
    folders = [session(write("schedule: [{trials: 2}]"), tmp_path / "s", f"P{n}") for n in (1, 2)]
    void(folders[1], "Fell asleep.")
    assert "Left out: 1 voided session" in reachrig("report", "s", "--out", "new/place")
    page = (tmp_path / "new" / "place" / "report.html").read_text("utf-8")
    assert "<title>P1: paradigm" in page and "Voided: Fell asleep." in page


def test_a_study_whose_sessions_are_named_one_by_one_says_what_it_leaves_out(write, tmp_path):
    folders = [session(write("schedule: [{trials: 2}]"), tmp_path / "s", f"P{n}") for n in "123"]
    void(folders[2], "Fell asleep.")
    page = write_report([folder.path for folder in folders[:2]], tmp_path / "out")
    (section,) = (section for section in page.sections if section.title == "Left out")
    assert section.table[1][::2] == ["P3", ["Voided: Fell asleep."]]


def test_letters_of_another_script_are_drawn_and_not_boxes(tmp_path):
    if len(fonts_for("日本")) == 1:
        pytest.skip("needs a font with Chinese letters")
    pictures = set()
    for title in ("日本", "本日"):
        Chart(("x", (0, 1)), ("y", (0, 1)), title=title).save_png(tmp_path / "chart.png")
        pictures.add((tmp_path / "chart.png").read_bytes())
    assert len(pictures) == 2


@pytest.mark.parametrize("declared", [True, False])
def test_the_curve_of_a_labs_own_task_is_its_own_measure(reachrig, tmp_path, declared):
    example = Path(__file__).parents[2] / "examples" / "task" / "intercept.yaml"
    reachrig("dry-run", example, "--allow-code", "--seed", 1)
    (tables,) = [Tables(folder) for folder in Pool([tmp_path / "sessions"]).folders]
    if not declared:  # as in format 1
        for column in tables.folder.info["columns"]:
            column.pop("main", None)
        tables.folder.update()
    (chart,) = session_page(tables).sections[0].charts
    assert chart.axes.get_ylabel() == "miss_deg"


def test_a_studys_page_flags_skips_notes_and_what_befell_the_rig(write, tmp_path):
    folder = session(write("schedule: [{block: a, trials: 2}]"), tmp_path / "s", "P1")
    tables = Tables(add_note(folder, "Left early"))
    end_s = read_results(tables).rows[0]["end_s"]
    happened = [("advance", "skip_block"), ("note", "wrist hurts"), ("display", "lost")]
    happened += [("zero_moved", 0.058), ("focus", "lost"), ("focus", "gained")]
    tables.folder.info["segments"][0]["screen"] = {"vsync": False, "size_estimated": False}
    tables.folder.update()
    tables.journal_events += [Event(end_s, 1, name, value, True) for name, value in happened]
    assert study_flags([read_results(tables)])[0] == [
        "A block was skipped after trial 1 (in “a”).",
        "Note: wrist hurts",
        "Note: Left early",
        "In trial 1, the display crashed or hung, and was started again.",
        "In trial 1, the device was homed again, and its zero moved by 58.0 mm.",
        "The participant's window lost the keyboard 1 time.",
        "The screen's refresh rate could not be measured (no vertical sync), so onsets are less "
        "exact.",
    ]


def dots_of(chart):
    (dots,) = (line for line in chart.axes.lines if line.get_color() == BLUE)
    return dots.get_data()


def test_figures_show_the_signs_and_sizes_of_the_session(write, tmp_path):
    path = write("schedule: [{trials: 5, rotation: 30}]")
    learner = "state-space:retention=1,rate=0.5,noise=0"
    tables = Tables(session(path, tmp_path / "s", "P1", learner=learner))
    rows = read_results(tables).rows
    x, y = dots_of(learning.learning_curve(rows, HAND_ANGLE))
    assert x == pytest.approx([1, 2, 3, 4, 5])
    assert y == pytest.approx([0, -15, -22.5, -26.25, -28.125], abs=1e-3)
    (chart,) = movements.path_charts(tables, rows)
    x, y = chart.axes.collections[0].get_segments()[-1].T  # the last reach
    turned = np.radians(90 - 28.125)
    assert (x[-1], y[-1]) == pytest.approx((10 * np.cos(turned), 10 * np.sin(turned)), abs=0.01)
    chart.svg()
    across, up = np.ptp(chart.axes.transData.transform([(0, 0), (1, 1)]), axis=0)
    assert across == pytest.approx(up, rel=0.01)


def test_no_line_claims_to_cancel_a_rotation_under_a_mirror(write, tmp_path):
    path = write("defaults: {mirror: 90, target: 60}\nschedule: [{trials: 2, rotation: 30}]")
    rows = read_results(Tables(session(path, tmp_path / "s", "P1"))).rows
    assert "Cancels" not in learning.learning_curve(rows, HAND_ANGLE).svg()


def test_a_session_with_no_trial_or_no_journal_still_has_a_page(write, tmp_path):
    folder = session(write("schedule: [{pause: 10 min}, {trials: 1}]"), tmp_path, "P1", stop=True)
    assert "Stopped after 0 of about 1 trials" in session_page(Tables(folder)).html()
    folder.journals()[0].unlink()
    assert "samples can be read" in session_page(Tables(folder)).html()


@given(st.lists(st.floats(-1e6, 1e6).map(lambda value: round(value, 6)), min_size=1, max_size=5))
def test_an_axis_holds_its_data(values):
    low, high = padded_limits(values)
    assert low <= min(values) and max(values) <= high and low < high


def test_a_dry_run_ends_with_its_picture_and_neither_command_loads_a_slow_library(tmp_path):
    said = ""
    for arguments in (["dry-run", "demo", "--seed", "1"], ["report", "sessions"]):
        command = [sys.executable, "-X", "importtime", "-m", "rig", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        assert not re.search(r"\| +(matplotlib.pyplot|pandas|scipy)$", done.stderr, re.M)
        said += done.stdout
    with Image.open(tmp_path / re.search(r"Learning curve: +(.*)", said)[1]) as picture:
        red, _, blue = np.asarray(picture.convert("RGB"), int).T
    assert (blue - red > 100).sum() > 57 * 20  # a blue dot for each trial
