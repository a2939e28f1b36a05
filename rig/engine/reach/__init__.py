"""The built-in task `reach`: a movement from the start towards a target, or through several.

Begin at `trial.py`, which runs one attempt. `settings.py` lists what a paradigm can set, and
`spec.py` is what `check` knows of a reach. `shared_cursor.py` and `separate_cursors.py` are the two
kinds of reach with both hands.
"""

from rig.engine.reach.trial import Reach

__all__ = ["Reach"]
