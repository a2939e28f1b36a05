"""A trial's forces: how they are written, when they act, and what is measured of them.

`spec` defines the setting `force`. `usage` gives each attempt the pieces (features that run beside
the task's phases) that it needs, from `pieces` and `carrying`. `measures` has their arithmetic.
`needs` and `resting` check a paradigm's forces before its session starts.

The engine only says which forces are to act. `rig.forces` computes them, behind the guard.
"""
