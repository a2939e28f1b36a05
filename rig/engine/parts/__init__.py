"""Building blocks that the built-in tasks share, and that a lab's own task can use.

start, start_settings     The phases up to the hand's leaving the start, and their settings.
cursor                    The manipulations that lie between the hand and its cursor.
cursor_looks              A cursor that is shown as a cloud of dots, or as its whole path.
marks                     The settings of the target's and the cursor's shape, size and colour.
regions, written_regions  Areas that the cursor can enter, and how a paradigm writes them.
"""
