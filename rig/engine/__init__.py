"""The engine decides what happens on each tick: inputs go in, and a scene and events come out.

It is pure, which means that it has no clock, device, file or window, so the same inputs always give
the same session. Begin reading at `engine.py`.

The modules in this folder know no particular task. `parts` holds what tasks share, and `forces` a
trial's robot forces. `reach` and `track` are the built-in tasks, which `registry` makes available
to paradigms.
"""
