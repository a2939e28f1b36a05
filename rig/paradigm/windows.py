"""Windows: the stretches of trials over which a summary takes its means.

A window is written as text, such as '49-56' or 'last 8 of washout on day 2', under a paradigm's
`analysis` or in a command. `Window.read` reads that, and `str` writes it again.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rig.errors import NOWHERE, InputError, Place

MAX_WINDOWS = 40
FORMS = "Write 49-56, BLOCK, 3-7 of BLOCK, first 8 of BLOCK or last 8 of BLOCK."
_DAY = re.compile(r"(.*) on day (\d{1,4})", re.IGNORECASE)
# As in 'trials 3-7 of washout'. The groups are the first trial, the last trial and the block.
_RANGE = re.compile(r"(?:trials? )?(\d{1,9})(?: ?(?:[-–:]|\.\.|to) ?(\d{1,9}))?(?: of (.+))?", re.I)
# As in 'last 8 of washout'. The groups are 'first' or 'last', the count and the block.
_END = re.compile(r"(first|last) (\d{1,9})(?: trials?)?(?: of (.+))?", re.IGNORECASE)


@dataclass(frozen=True)
class Window:
    """Some trials of a day, or of one of its blocks.

    `first` and `last` count from 1: trial numbers, or places within the block. With `from_end`
    they count back from the last trial. A `last` of None takes all.
    """

    block: str | None = None
    first: int = 1
    last: int | None = None
    from_end: bool = False
    day: int | None = None
    place: Place = field(default=NOWHERE, compare=False)
    lone_number: bool = field(default=False, compare=False)  # written as one number, like 3

    @classmethod
    def read(cls, written: Any, place: Place = NOWHERE) -> "Window":
        """Read a window from its text, or from a pair of its first and last trial."""
        if isinstance(written, list | tuple) and len(written) == 2:
            written = f"{written[0]}-{written[1]}"
        text = " ".join(str(written).split())
        day = None
        if not text or not isinstance(written, str | int):
            raise InputError("This is no window.", FORMS, place)
        if match := _DAY.fullmatch(text):
            text, day = match[1], int(match[2])
        if match := _RANGE.fullmatch(text):
            first, last = int(match[1]), int(match[2] or match[1])
            window = cls(match[3], first, last, day=day, place=place, lone_number=text.isdecimal())
        elif match := _END.fullmatch(text):
            end, count, block = match.groups()
            window = cls(block, 1, int(count), from_end=end.lower() == "last", day=day, place=place)
        else:
            return cls(text, day=day, place=place)
        if (window.last or 0) < max(window.first, 1) or (window.block and not window.first):
            raise InputError(f"'{text}' holds no trial.", "Count from 1, and upwards.", place)
        return window

    def among_blocks(self, blocks: Collection[str]) -> "Window":
        """Return the window among these blocks, where '3' means a block '3' if there is one."""
        if self.lone_number and str(self.first) in blocks:
            return Window(str(self.first), day=self.day, place=self.place)
        return self

    def __str__(self) -> str:
        if self.last is None:
            text = self.block or ""
        else:
            text = f"last {self.last}" if self.from_end else f"{self.first}-{self.last}"
            text += f" of {self.block}" if self.block else ""
        return text + (f" on day {self.day}" if self.day is not None else "")

    def available(self, day: int, rows: Sequence[Mapping[str, Any]]) -> int:
        """Count the trials of one session among which the window is to be found."""
        if self.day not in (None, day):
            return 0
        if not self.block:
            return len(rows)
        return sum(f"/{self.block}/" in f"/{row['block_path'] or ''}/" for row in rows)


def check_name(name: str, place: Place = NOWHERE) -> str:
    """Refuse a name that cannot head a column beside the participant's."""
    if not name.strip() or name == "participant":
        raise InputError(f"A window cannot be called '{name}'.", "Name it, as in 'late'.", place)
    return name


def refuse_impossible(
    windows: Iterable[Window],
    sessions: Sequence[tuple[int, Sequence[Mapping[str, Any]]]],
    length_varies: bool,
) -> None:
    """Refuse a window that none of these rehearsed sessions has. Each is a day and its rows.

    If `length_varies`, a real session may have more trials than these, so only days are checked.
    """
    for window in windows:
        if window.day is not None and window.day not in (day for day, _ in sessions):
            problem = f"The window '{window}' names a day that the paradigm does not have."
            raise InputError(problem, "Correct the day, or set 'days'.", window.place)
        most = max(window.available(day, rows) for day, rows in sessions)
        if not length_varies and most < (window.last or 1):
            where = f"'{window.block}'" if window.block else "a session"
            where += f" on day {window.day}" if window.day else ""
            problem = f"No session can have the window '{window}': {where} has {most} trials."
            raise InputError(problem, "Change the window, or the schedule.", window.place)
