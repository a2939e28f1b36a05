"""How the command line names options and commands in the library's messages.

The same error reaches scripts, the terminal and the launcher. So its remedy holds an `Option`,
`Assignment` or `Command`, which each front end words in its own way. For example, Option("out") is
`out=` for a script, and `--out` here.
"""

from rig.errors import Assignment, Command, Option, Wording

# The options whose flags differ from their names in Python.
_FLAGS = {"fields": "field", "factors": "set", "columns": "column", "windows": "window"}


class CommandLineWording(Wording):
    """Names things as they are typed in a terminal."""

    def option(self, option: Option) -> str:
        """The flag, with its value if it has one."""
        flag = "--" + _FLAGS.get(option.name, option.name).replace("_", "-")
        return flag if option.value in ("", True) else f"{flag} {option.value}"

    def assignment(self, assignment: Assignment) -> str:
        """The giving of a value to a factor, a named value or the day, as `--set` takes it."""
        return f"--set {assignment.name}={assignment.value}"

    def command(self, command: Command) -> str:
        """The whole command, in quotes."""
        return self.typed(command)
