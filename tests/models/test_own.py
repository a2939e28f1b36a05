"""A lab's own model, from examples/model."""

from math import exp
from pathlib import Path

import pandas as pd
import pytest

import rig
from rig.errors import InputError
from rig.fit import fit, simulate
from rig.fit.parallel import run_all
from rig.models import registry
from tests.fit.workers import using_workers

FILE = Path(__file__).parents[2] / "examples" / "model" / "discounting.py"
SPEC = f"{FILE}:Discounting"
SCHEDULE = pd.DataFrame({"rotation_deg": [0] * 20 + [30] * 60 + [0] * 40})


@pytest.fixture(autouse=True)
def forget_the_model():
    """Loading the model adds it to the built-in ones, where later tests would meet it."""
    yield
    registry.MODELS.pop("discounting", None)


def test_the_file_is_not_run_unless_code_is_allowed(tmp_path):
    file = tmp_path / "own.py"
    file.write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()", encoding="utf-8")
    spec = f"{file}:Own"
    for job in (
        lambda: fit(SCHEDULE, spec),
        lambda: simulate(spec, SCHEDULE),
        lambda: rig.dry_run("demo", learner=spec),
    ):
        with pytest.raises(InputError, match="allow_code"):
            job()
    assert not (tmp_path / "ran").exists()


def test_it_learns_in_the_engine_by_its_own_rule():
    paradigm = {"name": "two", "schedule": [{"trials": 2, "rotation": 25}]}
    trials = rig.dry_run(paradigm, learner=f"{SPEC}:noise=0", allow_code=True, seed=1).trials
    assert list(trials["hand_angle_deg"]) == pytest.approx([0, -0.2 * 25 * exp(-0.5)])


def test_it_is_fitted_by_its_file_or_its_class_and_reaches_other_processes():
    trials = simulate(f"{SPEC}:tolerance=18", SCHEDULE, allow_code=True)
    row = fit(trials, SPEC, allow_code=True).fits.iloc[0]
    assert row["model"] == "discounting" and row["tolerance"] == pytest.approx(18, rel=0.2)
    model = registry.MODELS["discounting"]
    assert fit(trials, model).fits.loc[0, "tolerance"] == row["tolerance"]
    with using_workers():
        sent = run_all(getattr, [(model, "name")] * 2, jobs=2)
    assert sent == ["discounting"] * 2


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("        *COMMON,\n", "", "no parameter 'cue_transfer'"),
        ("    teacher = DiscountedError\n", "", "has no teacher"),
        ('"discounting"', '"two-rate"', "built-in"),
        ("Discounting(Taught)", "Discounting", "not a model"),
        ("import numpy", "import numpie", "line 9"),
    ],
)
def test_a_faulty_model_is_refused_with_its_cause(tmp_path, old, new, said):
    file = tmp_path / "own.py"
    file.write_text(FILE.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=said):
        simulate(f"{file}:Discounting", SCHEDULE, allow_code=True)


LINEAR = """
from rig.models.base import COMMON, Linear, Parameter, Process

class Own(Linear):
    name = "discounting"
    timed = {timed}
    parameters = (Parameter("rate", 0.1, 0, 1, "Its rate.", (0.2,)), *COMMON)

    @staticmethod
    def processes(values):
        return [Process("a", 0.99999, values["rate"]{more})]
"""


@pytest.mark.parametrize(("timed", "faded"), [(False, 1), (True, 0.99999**86400)])
def test_common_is_all_that_a_linear_model_needs_for_a_night(write, timed, faded):
    file = write(LINEAR.format(timed=timed, more=", values['cue_transfer']"), "own.py")
    schedule = pd.DataFrame({"rotation_deg": 30, "go_s": [0, 5, 86405]})
    hand = simulate(f"{file}:Own:noise=0,overnight=0.5", schedule, allow_code=True).hand_angle_deg
    # The second error is 27 degrees. Only a model that counts trials forgets that lesson too.
    expected = -3 * 0.5 * faded - 2.7 if timed else 0.5 * (-3 - 2.7)
    assert list(hand) == pytest.approx([0, -3, expected], abs=1e-3)


@pytest.mark.parametrize("more", ["", ", True", ", cued=True"])
def test_a_process_without_a_share_of_transfer_is_refused(write, more):
    file = write(LINEAR.format(timed=False, more=more), "own.py")
    with pytest.raises(InputError, match=r"Write Process\(name, keep, rate, cue_transfer\)"):
        simulate(f"{file}:Own", SCHEDULE, allow_code=True)


def test_a_linear_model_without_processes_is_refused(write):
    file = write(LINEAR.format(timed=False, more="").replace("def processes", "def proc"), "own.py")
    with pytest.raises(InputError, match="has no processes"):
        simulate(f"{file}:Own", SCHEDULE, allow_code=True)
