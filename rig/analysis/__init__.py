"""Measures that are worked out from a stored session.

`kinematics` measures each reach from the device's readings, and `align` takes off the baseline and
puts everyone on one sign. `rig.store` calls both when it makes a session's table of trials, with
`sides` and `both_hands` where two hands move. `perturbations` says which way each trial was pushed,
and `statistics` gives means over people with their intervals.
"""
