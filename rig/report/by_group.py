"""Merge the sentences about a study's groups, for the report's draft of a paper's Methods.

A sentence that is true of every group is given once. Any other names the groups that it is true of,
as in "With feedback = endpoint, the cursor was shown only at the movement's end."
"""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from rig.paradigm.kinds import level_text

Session = TypeVar("Session")
Group = tuple[tuple[str, str], ...]  # each factor with its level, as in (("hand", "left"),)


def sentences_by_group(
    sessions: Sequence[Session],
    factors_of: Callable[[Session], dict[str, object]],
    write: Callable[[list[Session]], Iterable[str]],
) -> list[str]:
    """Write the sentences about each group's sessions, and merge them into one list.

    `factors_of` gives a session's level of each factor, and `write` the sentences about some
    sessions.
    """
    groups: dict[Group, list[Session]] = {}
    for session in sessions:
        group = tuple((name, level_text(level)) for name, level in factors_of(session).items())
        groups.setdefault(group, []).append(session)
    groups_saying: dict[str, list[Group]] = {}
    position: dict[str, int] = {}  # the latest that each sentence comes in any group's list
    for group in sorted(groups):
        for index, sentence in enumerate(write(groups[group])):
            groups_saying.setdefault(sentence, []).append(group)
            position[sentence] = max(position.get(sentence, 0), index)
    written = []
    for sentence in sorted(groups_saying, key=lambda sentence: position[sentence]):
        if len(groups_saying[sentence]) == len(groups):
            written.append(sentence)
        else:
            who = _name_groups(groups_saying[sentence], list(groups))
            written.append(f"With {who}, {sentence[0].lower()}{sentence[1:]}")
    return written


def _name_groups(chosen: list[Group], all_groups: list[Group]) -> str:
    """Name the chosen groups by the fewest levels that tell them from the others."""
    others = [set(group) for group in all_groups if group not in chosen]
    names = []
    for group in chosen:
        levels = list(group)
        for level in reversed(group):  # drop each level, unless another group would then fit too
            fewer = [kept for kept in levels if kept != level]
            if not any(other.issuperset(fewer) for other in others):
                levels = fewer
        names.append(" and ".join(f"{name} = {level}" for name, level in levels) or "no factor")
    return ", or with ".join(dict.fromkeys(names))
