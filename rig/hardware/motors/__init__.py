"""Driving real motors. The forces themselves, and the guard, are computed in `rig.forces`.

- `settings` reads the `motors` section of a rig file.
- `robot` is the base class of drivers with motors, and `opening` opens and closes one.
- `servo` does one tick: it reads the position and writes a force, helped by `linkage` and `frozen`.
- `process` is the force process, which ticks the servo during a session. `link` is the control
  process's side of it, and `messages` is what the two send each other.
- `commissioning` tests the motors with the `pushes`, and `approval` remembers that they passed.
"""
