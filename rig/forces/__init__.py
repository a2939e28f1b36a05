"""Forces on the hand, as pure code: what is declared, the force that it gives, and the guard.

The engine *declares* which forces are to act (`fields`). On each tick of the force loop,
`controller` computes them (`law`, `guide`) and passes them through the safety checks (`guard`,
`oscillation`), whose settings are in `limits`. `records` describes what it reports back. Before a
session, `feasible` and `stability` refuse forces that a rig could not give.

Nothing here has a clock, a device or a file, so a dry run and a real robot use the same code.
Units are metres, seconds and newtons. Positions are in the rig's frame, which has the rig's start
position at (0, 0), x to the right and y ahead.
"""
