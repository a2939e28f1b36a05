"""The columns that a paradigm declares by naming things, such as its events and its questions.

An event called `jump` gives the column `jump_s`, and a question called `sure` gives `sure` and
`sure_time_s`. The kind of a setting such as `events` lists these with its method `columns_of`.

One name may be used in several trial types, and is then one column. But an event and a question may
not share a column, so each column's owner is kept: words such as "from 'events'", for the message.
"""

from collections.abc import Collection, Iterator

from rig.errors import InputError, Place
from rig.paradigm import kinds
from rig.paradigm.model import ParadigmFile
from rig.paradigm.reserved import RESERVED_COLUMNS, RESERVED_SETTINGS
from rig.paradigm.settings import Column

ON_PAUSE = "a question on a pause"


def declared_columns(paradigm: ParadigmFile, built_in: Collection[str]) -> list[Column]:
    """Return the columns that a paradigm declares, and refuse one whose name is already taken."""
    written = {name for layer in paradigm.layers() for name in layer}
    taken = dict.fromkeys((*built_in, *RESERVED_COLUMNS), "a built-in column")
    taken |= dict.fromkeys((*written, *RESERVED_SETTINGS), "a setting")
    taken |= dict.fromkeys(paradigm.factor_and_value_names, "a factor or a named value")
    columns: dict[str, Column] = {}
    for owner, column, place in _declarations(paradigm):
        if taken.setdefault(column.name, owner) != owner:
            problem = f"This would give the column '{column.name}', which is {taken[column.name]}."
            raise InputError(problem, "Choose another name.", place)
        first = columns.setdefault(column.name, column)
        if first.type != column.type:
            columns[column.name] = first._replace(type="any")
    return list(columns.values())


def _declarations(paradigm: ParadigmFile) -> Iterator[tuple[str, Column, Place]]:
    """Yield the owner of each declared column, the column, and the place that names it."""
    found = [
        (f"from '{paradigm.side_settings.get(name, name)}'", value)  # left_events counts as events
        for layer in paradigm.layers()
        for name, value in layer.items()
    ]
    for step in paradigm.root.walk():
        found += [(f"from {ON_PAUSE}", value) for value in step.pause_content.values()]
    for owner, value in dict.fromkeys(found):
        # A kind that allows `off` wraps the kind that has the method, so it is unwrapped first.
        if columns_of := getattr(kinds.without_off(value.kind), "columns_of", None):
            yield from ((owner, column, place) for column, place in columns_of(value))
