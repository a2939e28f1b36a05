"""The console in a session with two hands."""

import numpy as np
import pytest

from rig.console.brief import StartDetails, describe
from rig.console.feed import Feed
from rig.console.plots import ForceCurve
from rig.console.window import Console
from rig.engine.registry import open_paradigm
from rig.engine.stage import Timing
from rig.hardware.config import load_rig
from rig.ipc.links import encode
from rig.ipc.ring import Ring
from rig.running.dry import simulate_session
from rig.running.prepare import prepare
from rig.simulation.stand_in import StandIn

PARADIGM = """
    defaults: {left: {start: [-6 cm, 0 cm], rotation: 20}, right: {start: [6 cm, 0 cm]}}
    schedule: [{trials: 3}]
"""


def test_it_shows_each_hand_and_its_learning(qt, write, tmp_path):
    plan = prepare(open_paradigm(write(PARADIGM)), "P1", tmp_path, simulated=True)
    brief, ring = describe(plan, load_rig("mock")), Ring(1 << 24)
    feed = Feed(ring, brief, StartDetails(str(plan.create_folder(None).path), Timing(), None, []))
    body = StandIn("state-space:retention=1,rate=0.5,noise=0").build(1)
    simulate_session(plan.paradigm, plan.conditions, body, on_batch=lambda b: ring.write(encode(b)))
    window = Console(brief, lambda signal: None)
    try:
        window.show()
        feed.poll()
        window.refresh(feed)
        left, right = (dots.getData()[1] for dots, _ in window.curve._sides.values())
        path_x = window.workspace._past_lines[0][0].getData()[0]
    finally:
        window.dispose()
    assert [*left, *right] == pytest.approx([0, -10, -15, 0, 0, 0], abs=1e-3)
    assert [np.nanmin(path_x), np.nanmax(path_x)] == pytest.approx([-6, 6], abs=0.01)


def test_each_hands_field_is_drawn_as_a_share_of_its_own_first(qt):
    curls = [("left", 12), ("right", -6), ("left", 6), ("right", 6)]
    ahead = [
        {"hand": hand, "cursors": None, "curl_ns_m": curl, "block": "a", "block_path": "a"}
        for hand, curl in curls
    ]
    plot = ForceCurve()
    plot.draw([], ahead)
    assert list(plot._field.getData()[1][::2]) == [100, 100, 50, -100]
