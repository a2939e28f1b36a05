"""The console's idea of where a session stands, against the real schedule."""

from hypothesis import given, settings
from hypothesis import strategies as st

from rig.console.progress import COMMAND_WORDS, SessionProgress
from rig.engine.progress import Progress
from rig.engine.records import Event
from rig.engine.registry import open_paradigm
from rig.paradigm.rehearsal import rehearse
from rig.paradigm.scope import Conditions

BLOCKS = """
    schedule:
      - {block: a, trials: 2}
      - repeat: 2
        schedule: [{block: b, trials: 3}, {block: c, trials: 1}]
      - {block: d, trials: 4}
"""


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from([None, None, "skip_block", "restart_block", "repeat"]), max_size=20)
)
def test_it_names_the_block_under_way_whatever_the_commands(write, commands):
    paradigm, conditions = open_paradigm(write(BLOCKS)), Conditions(1, {})
    shown, progress = (
        SessionProgress(rehearse(paradigm, conditions).rows),
        Progress(paradigm, conditions),
    )

    def happen(name, value, trial=0):
        progress.apply(event := Event(0, trial, name, value))
        shown.add([event])

    for command in [None, *commands]:
        if command == "repeat":
            happen("rewind", progress.before_last_trial())
        else:
            happen("advance", command)
        if (trial := progress.item) is None:
            break
        happen("trial_start", 1, trial.number)
        row = trial.begin(1) | {"counted": 1, "interrupted": 0}
        assert (shown.planned_row["block"], shown.planned_row["block_trial"]) == (
            trial.block,
            row["block_trial"],
        )
        happen("trial_end", row, trial.number)
    else:
        left = 0
        while trial := progress.schedule.advance():
            trial.record(trial.begin(1) | {"counted": 1, "interrupted": 0})
            left += 1
        assert len(shown.ahead()) == left


def test_a_resume_forgets_the_pause_and_keeps_the_notes():
    shown = SessionProgress(
        [], [Event(1, 1, "command", "pause", True), Event(2, 1, "note", "hm", True)]
    )
    assert shown.state() == "Pausing soon"
    shown.add([Event(3, 0, "phase", "paused")])
    assert shown.state() == "Paused"
    shown.add([Event(4, 0, "session_end", {"status": "stopped"}), Event(9, 0, "segment", {})])
    assert shown.state() == "Running"
    assert [event.value for event in shown.log] == ["pause", "hm"]


def test_it_counts_named_events_and_keeps_the_last_answers():
    shown = SessionProgress([])
    assert shown.events_and_answers() == ""
    happened = [("trial_event", "jump"), ("trial_event", "2"), ("trial_event", "jump")]
    happened += [("answer", {"name": "sure", "answer": answer}) for answer in (3, 6)]
    shown.add([Event(0, 1, name, value) for name, value in happened])
    assert shown.events_and_answers() == "\nEvents: jump 2×\nLast answers: sure 6"


def test_a_pause_for_the_experimenter_names_the_button_that_ends_it():
    shown = SessionProgress([], [Event(1, 0, "pause_start", {"wait": "experimenter"})])
    assert shown.state() == "Waiting for you: press Go on (F6)"
    assert COMMAND_WORDS["continue"] == "Go on"
