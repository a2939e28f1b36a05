"""How the launcher names options and commands in error messages, and how it words its labels.

An error's remedy is written with placeholders: an `Option`, a `Command`, or an `Assignment`, which
gives a value to a factor, to the day, or to a value that the paradigm has named. The command line
words one as '--rig', and `LauncherWording` as "the 'Rig' list".

The commands that the launcher starts use this module too, so it does not import Qt, the library of
the windows.
"""

from collections.abc import Mapping
from typing import Any

from rig.errors import Assignment, Command, Option, Wording
from rig.paradigm.kinds import level_text

ALLOW_CODE = "Allow its Python code"
# A command that the launcher has started begins a line with this to tell it the session's status.
STATUS = "@status "
# The launcher's box or list for each of the command line's options.
_OPTIONS = {
    "allow_code": f"the box '{ALLOW_CODE}'",
    "out": "the 'Data folder' field",
    "pilot": "the box 'Pilot'",
    "rig": "the 'Rig' list",
}
# Its button or menu entry for each command. 'Correct' is the menu of corrections to a session.
_COMMANDS = {
    "backup STUDY": "the 'Back up now' button",
    "calibrate --rig": "'Calibrate' under 'Set up a rig'",
    "count-as-done": "'Count as done' under 'Correct'",
    "count-as-done --undo": "'No longer count as done' under 'Correct'",
    "doctor": "the 'Check the rig' button",
    "dry-run": "the 'Dry run' button",
    "relabel": "'Change the id' under 'Correct'",
    "resume": "the 'Resume' button",
    "void": "'Void' under 'Correct'",
    "void --undo": "'Undo the voiding' under 'Correct'",
}


class LauncherWording(Wording):
    """Names the launcher's own buttons and fields, or the command line where it has none."""

    def option(self, option: Option) -> str:
        """The field or box that stands for this option."""
        return _OPTIONS.get(option.name, f"the command line's '{option.name}' option")

    def assignment(self, assignment: Assignment) -> str:
        """The list from which the day or a factor's level is chosen."""
        # A remedy writes the word NAME for any named value, for which the launcher has no field.
        if assignment.name == "NAME":
            return "the command line's 'set' option"
        return f"the '{label_of(assignment.name)}' list"

    def command(self, command: Command) -> str:
        """The button or menu entry that stands for this command."""
        return _COMMANDS.get(command.name, f"the command {self.typed(command)}")


def label_of(name: str) -> str:
    """The label that the launcher gives a factor, or a study's question about a participant."""
    return name.replace("_", " ").capitalize()


def describe_levels(factors: Mapping[str, Any]) -> str:
    """A participant's level of each factor, such as 'group = abrupt, hand = left'."""
    return ", ".join(f"{name} = {level_text(level)}" for name, level in factors.items())
