"""The errors that a user is meant to read, and how each front end words their remedies.

reachrig has three *front ends*: Python scripts, the command line and the launcher. So its messages
never spell out a flag. They name an `Option`, an `Assignment` or a `Command`, and the front end
puts that in its own terms:

    raise InputError("The disk is full.", Remedy("Choose another folder with {}.", Option("out")))

The command line shows `--out` there, a script `out=`, and the launcher its 'Data folder' field.
A warning, which is plain text, puts the same objects in an f-string.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

MAX_CHOICES = 30  # the most that a hint lists
# A paradigm that is given as a dict is written to a temporary folder, whose name begins with this.
DICT_FOLDER_PREFIX = "reachrig-dict-"


class Place(NamedTuple):
    """Where something is written: a file, a line and the name of a setting.

    `path` is the chain of keys that leads to it, such as '/schedule/2/trials'. Unlike the line, it
    stays the same when the file is reformatted.
    """

    file: Path | None = None
    line: int | None = None
    setting: str = ""
    path: str = ""

    def __str__(self) -> str:
        if self.file and self.file.parent.name.startswith(DICT_FOLDER_PREFIX):
            return self.path.strip("/") or self.setting  # nobody has seen this file or its lines
        parts = [str(self.file or ""), f"line {self.line}" if self.line else "", self.setting]
        return ", ".join(part for part in parts if part)


NOWHERE = Place()


@dataclass(frozen=True)
class Option:
    """An option, by its name in Python. `value` is an example, or True for a switch."""

    name: str
    value: str | bool = ""

    def __str__(self) -> str:
        return Wording.current.option(self)


@dataclass(frozen=True)
class Assignment:
    """The giving of a value to a factor, to a named value or to the day, as `--set` does."""

    name: str
    value: str

    def __str__(self) -> str:
        return Wording.current.assignment(self)


@dataclass(frozen=True)
class Command:
    """A command, such as 'resume' or 'void --undo', and the file or folder to give it."""

    name: str
    path: Path | None = None

    def __str__(self) -> str:
        return Wording.current.command(self)


class Remedy:
    """What the user can do about an error: a sentence with a `{}` for each of its `parts`.

    Text that comes from the user is passed as a part, because it may hold braces.
    """

    def __init__(self, sentence: str, *parts: object) -> None:
        self.sentence, self.parts = sentence, parts

    def __str__(self) -> str:
        return self.sentence.format(*self.parts)


class Wording:
    """How a front end names options and commands. This one is for Python scripts.

    A process has one front end, which sets `Wording.current` when it starts.
    """

    current: "Wording"

    def option(self, option: Option) -> str:
        """Name an option as the user would give it."""
        if "=" in str(option.value):  # one entry of a dict
            key, _, value = str(option.value).partition("=")
            return f"{option.name}={{{key!r}: {value!r}}}"
        return f"{option.name}={option.value!r}" if option.value else f"{option.name}="

    def assignment(self, assignment: Assignment) -> str:
        """Name an assignment as the user would give it."""
        if assignment.name == "day":
            return f"day={assignment.value}"
        return f"factors={{'{assignment.name}': {assignment.value}}}"

    def command(self, command: Command) -> str:
        """Name a command as the user would start it."""
        if command.name in ("check", "dry-run", "resume", "run"):
            argument = repr(str(command.path)) if command.path else ""
            return f"rig.{command.name.replace('-', '_')}({argument})"
        return self.typed(command)

    @staticmethod
    def typed(command: Command) -> str:
        """The command as it is typed in a terminal, in quotes."""
        argument = f' "{command.path}"' if command.path else ""
        return f"'reachrig {command.name}{argument}'"


Wording.current = Wording()


class InputError(Exception):
    """Bad input: what is wrong, where, and what to do about it. The command exits with 2."""

    def __init__(self, problem: str, hint: str | Remedy = "", place: Place = NOWHERE) -> None:
        super().__init__(problem, hint, place)
        self.problem, self.remedy, self.place = problem, hint, place

    @property
    def hint(self) -> str:
        """The remedy, in the words of this process's front end."""
        return str(self.remedy)

    def asks_for(self, part: Option | Assignment | Command) -> bool:
        """Whether the remedy names this option, assignment or command."""
        return isinstance(self.remedy, Remedy) and part in self.remedy.parts

    def at(self, place: Place) -> "InputError":
        """The same error with this file and line added, unless it names a file already."""
        return self if self.place.file else InputError(self.problem, self.remedy, place)

    def __str__(self) -> str:
        where = f"{self.place}: " if str(self.place) else ""
        return f"{where}{self.problem} {self.hint}".rstrip()


class JobError(Exception):
    """A session or job could not finish. The command exits with 1."""


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known word of which this one may be a misspelling, if there is one."""
    names = {name.casefold(): name for name in known}
    close = get_close_matches(word.casefold(), names, n=1)
    return names[close[0]] if close else None


def suggest(word: str, known: Iterable[str]) -> str:
    """A hint for an unknown word: the nearest known one, or else the choices."""
    names = {name.casefold(): name for name in known}
    if (meant := nearest(word, names.values())) is not None:
        return f"Did you mean '{meant}'?"
    if not names:
        return "There are none to choose from."
    choices = sorted(names.values())
    more = ", ..." if len(choices) > MAX_CHOICES else ""
    return f"Choose from: {', '.join(choices[:MAX_CHOICES])}{more}."
