"""The screens that look after the participant: pages, the introduction, "Ready?" and the end."""

import pytest

import rig


def words(bench):
    return [item.text for item in bench.stage.scene.items if item.shape == "text"]


def press(bench, key):
    bench.wait(0.1)
    bench.send("key", key)


def test_pages_are_turned_forwards_and_back(bench):
    session = bench("schedule: [{pause: key, pages: [One, Two, Three]}, {trials: 1}]")
    seen = []
    for key in ("left", "space", "space", "left", "space"):
        press(session, key)
        seen.append(words(session)[0])
    assert seen == ["One", "Two", "Three", "Two", "Three"]
    assert words(session)[1].startswith("3 / 3") and not session.events("pause_end")
    press(session, "space")
    assert len(session.events("pause_end")) == 1


def test_only_the_experimenter_ends_a_closing_screen(bench):
    session = bench("schedule: [{trials: 1}, {pause: experimenter, text: Thank you.}]")
    session.reach()
    for key in ("space", "return", "1"):
        press(session, key)
    session.wait(30)
    assert session.engine.status == "running" and words(session)[0] == "Thank you."
    session.send("command", "continue")
    session.wait(0.1)
    assert session.engine.status == "complete"


@pytest.mark.parametrize(
    ("guide", "caption"), [("ring", "The ring shrinks"), ("cursor", "bring the dot back")]
)
def test_the_introduction_shows_the_paradigms_own_start_and_guide(bench, guide, caption):
    session = bench(
        f"defaults: {{return_guide: {guide}, start_shape: box}}\n"
        "schedule: [{pause: key, introduction: true}, {trials: 1}]"
    )
    session.wait(0.1)
    shapes = [item.shape for item in session.stage.scene.items]
    assert shapes.count("box") == 2 and ("ring" in shapes) == (guide == "ring")
    assert caption in " ".join(words(session))


def test_a_curve_has_a_dot_for_each_of_the_persons_reaches(bench):
    session = bench("schedule:\n- {trials: 3}\n- pause: key\n  curve: = past('hand_angle_deg')")
    for direction in (120, 100, 80):
        session.reach(direction)
    session.wait(0.2)
    items = session.stage.scene.items
    zero = next(item.y for item in items if item.shape == "rect")
    # 40 degrees span the 6 cm of the plot.
    heights = [item.y - zero for item in items if item.shape == "circle"]
    assert heights == pytest.approx([0.045, 0.015, -0.015])


def test_a_curve_is_shown_before_a_pauses_question(bench):
    session = bench("""
        schedule:
          - {pause: key, curve: [1, 2], ask: [{name: sure, text: "Sure?", keys: [y, n]}]}
          - {trials: 1}
    """)
    session.wait(0.2)
    assert sum(item.shape == "circle" for item in session.stage.scene.items) == 2


@pytest.mark.parametrize(
    "step", ["pause: key, text: a, pages: [b]", "pause: 5 s, pages: [a, b]", "pause: key, curve: [1], introduction: true"]
)  # fmt: skip
def test_what_a_pause_could_not_show_is_refused(write, step):
    with pytest.raises(rig.InputError) as caught:
        rig.check(write(f"schedule:\n  - {{trials: 1}}\n  - {{{step}}}"))
    assert caught.value.place.line == 3
