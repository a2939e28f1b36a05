"""The experimenter's live window, in a process of its own.

`launch` starts that process beside a session, and `process` is what runs in it. `feed` reads what
the session logs, `progress` and `vitals` make sense of that, and `window` shows it. The window is
built with the library Qt.
"""
