"""The names that the Python reference gives under `rig.fit`."""

import subprocess
import sys

CODE = """
import sys, rig
rig.fit.fit
assert not {"rig.fit.cohort", "rig.fit.power"} & set(sys.modules)
rig.fit.cohort.simulate_cohort, rig.fit.power.power
assert not hasattr(rig.fit, "misspelt")
"""


def test_cohorts_and_power_are_imported_when_they_are_first_used():
    subprocess.run([sys.executable, "-c", CODE], check=True)
