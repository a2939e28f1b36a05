"""Find out which values a setting had on the trials that participants really did.

The report's draft of the Methods is written from these. A setting that has a column in the trials
is read from there. One that has none is read from the paradigm, if it is a fixed value there.
"""

from collections.abc import Sequence
from typing import Any

from rig.engine.records import Row
from rig.paradigm.model import ParadigmFile
from rig.paradigm.values import Constant

# A session's own copy of its paradigm, or None if that cannot be read, and some of its trials.
ParadigmAndRows = tuple[ParadigmFile | None, list[Row]]


class SettingsMet:
    """The values that the settings had on some counted trials, which may be of several sessions.

    `by_session` has each session's paradigm and trials, and `rows` has all the trials.
    """

    def __init__(self, by_session: Sequence[ParadigmAndRows]) -> None:
        self.by_session = [(paradigm, rows) for paradigm, rows in by_session if rows]
        self.rows = [row for _, rows in by_session for row in rows]

    def values_of(self, name: str) -> set[Any]:
        """The values that a setting had, in seconds, metres or degrees. Empty if any is unknown.

        None among them means that the setting was off on some trials.
        """
        found: set[Any] = set()
        for paradigm, rows in self.by_session:
            if paradigm is None or name not in paradigm.settings:
                return set()
            setting, default_value = paradigm.settings[name], paradigm.defaults.get(name)
            if setting in paradigm.logged:  # the trials have its columns
                names = [column.name for column in setting.columns]
                cells = {tuple(row.get(name) for name in names) for row in rows}
                for of_trial in cells:  # a setting such as `reward_zone` fills several columns
                    is_one_value = len(of_trial) == 1 or of_trial[0] is None
                    found.add(of_trial[0] if is_one_value else of_trial)
            # A setting that could have had columns, but has none, was the same on every trial.
            elif setting.columns and (default_value is None or isinstance(default_value, Constant)):
                value = (
                    default_value.value if isinstance(default_value, Constant) else setting.default
                )
                found.add(tuple(value) if isinstance(value, list) else value)
            else:
                return set()
        return found

    def if_always_on(self, name: str) -> set[Any]:
        """A setting's values if it was on in every trial, and else an empty set."""
        values = self.values_of(name)
        return set() if None in values else values

    def when_on(self, name: str) -> set[Any]:
        """A setting's values on the trials where it was on."""
        return self.values_of(name) - {None}
