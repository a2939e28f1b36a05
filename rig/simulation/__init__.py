"""Stand-ins for a person: a simulated participant, or recorded movements played back.

Begin with `body`, the base class of all stand-ins, and then read `participant` or `playback`.
`stand_in` chooses between those two. `two_hands` and `robot` wrap either of them. The other modules
are parts of these. The models of learning that say where to aim are in `rig.models`.
"""
