"""Stored sessions for the tests of loading, kinematics and exports."""

from textwrap import dedent

import msgspec
import numpy as np

from rig.engine.log import Batch
from rig.engine.registry import open_paradigm
from rig.running.dry import run_dry
from rig.running.prepare import prepare
from rig.simulation.stand_in import StandIn
from rig.store.folder import Folder
from rig.store.journal import JournalWriter, decode_events, read_journal

LEARNER = StandIn("state-space:retention=1,rate=0.2,noise=1")
REACH = """
    name: turn
    factors: {direction: [1, -1]}
    analysis: {flip: = direction, baseline: base, bin: 2}
    let: {level: 3}
    schedule:
      - {block: base, trials: 2}
      - {block: "@SUM(A1) Zoë 张", trials: 3, rotation: = 30 * direction, let: {duration: -2, Type: a}}
"""
TRACK = """
    name: follow it
    let: {level: "= '=1+1'"}
    schedule:
      - {task: track, duration: 1 s, input_x: = 2 * cm * t, trials: 2}
"""
SCANNER = """
    name: scan
    schedule:
      - repeat: 2
        schedule:
          - {pause: trigger}
          - {pause: 4 s}
          - {block: reach, trials: 3, period: 3 s}
"""


def store(root, text, participant="P1", *assignments, hand=LEARNER, **marks):
    """Store a dry run in root/sessions and return its folder. `marks` go into its session.json."""
    (path := root / "paradigm.yaml").write_text(dedent(text), encoding="utf-8")
    options = {
        "assignments": assignments,
        "seed": 1,
        "simulated": True,
        "default_to_first_level": True,
    }
    plan = prepare(open_paradigm(path), participant, root / "sessions", **options)
    recorder = run_dry(plan, hand.build(1))
    assert recorder.status == "complete", recorder.why
    recorder.folder.update(**marks)
    return Folder(recorder.folder.path)


def add_channel(folder, name):
    """Add a raw channel to a session's journal. It holds the hand's x in tenths of a millimetre."""
    (path,) = folder.journals()
    whole = Batch.join(list(read_journal(path)))
    events = decode_events(whole.events)
    events[0].value["channels"] = [name]
    events[0].value["streams"][1]["fields"].append({"name": name})
    readings = np.frombuffer(whole.streams["readings"]).reshape(-1, 5)
    whole.streams["readings"] = np.column_stack([readings, readings[:, 3] * 1e4]).tobytes()
    whole.events = msgspec.json.Encoder().encode_lines(events)
    path.unlink()
    writer = JournalWriter(path)
    writer.write(whole)
    writer.close()


def build_study(root):
    """Store sessions of three paradigms, and return their data folder.

    The ids are easily misread, as a number or a missing value. One session died before it wrote.
    """
    answers = {"age": 24, "handedness": "L", "sex": "prefers not to say"}
    add_channel(store(root, REACH, "007", "direction=1", participant_fields=answers), "trial")
    add_channel(store(root, REACH, "NA", "direction=-1"), "count")
    store(root, TRACK, "P_01")
    store(root, SCANNER, "P01")
    dead = store(root, REACH, "张", status="running", segments=[])
    dead.journals()[0].write_bytes(dead.journals()[0].read_bytes()[:300])
    (dead.path / "trials.csv").unlink()
    return root / "sessions"
