"""Write participants.tsv for an export to BIDS, the Brain Imaging Data Structure.

The table has a row for each participant, with their answers to the study's fields (such as their
age) and their group. Its sidecar, participants.json, describes the columns.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rig.engine.records import Row
from rig.export.bids_files import write_json, write_tsv
from rig.paradigm.kinds import level_text
from rig.store.dictionary import ANSWER
from rig.store.record import SessionRecord

# BIDS allows only certain words in these columns. Each is listed here under its initial.
_BIDS_WORDS = {
    "handedness": {"l": "left", "r": "right", "a": "ambidextrous"},
    "sex": {"m": "male", "f": "female", "o": "other"},
}
_GROUP_DESCRIPTION = "The participant's levels of the paradigm's factors."


def write_participants(
    folder: Path, records: Iterable[SessionRecord], labels: Mapping[str, str]
) -> None:
    """Write the table and its sidecar.

    `records` has each session's session.json, in order of time. `labels` gives each participant's
    id in the form that BIDS allows.
    """
    answers: dict[str, Row] = {}  # by participant
    # By participant and factor, the levels in order. There are several if the group was changed.
    levels: dict[str, dict[str, list[str]]] = {}
    for record in records:
        of_person = answers.setdefault(record.participant, {})
        for name, answer in record.participant_fields.items():
            if of_person.get(name) is None:  # the age is that of the first session
                of_person[name] = answer
        factors = levels.setdefault(record.participant, {})
        for name, level in record.factors.items():
            levels_had = factors.setdefault(name, [])
            if level_text(level) not in levels_had:
                levels_had.append(level_text(level))
    ids = list(answers)
    columns: dict[str, list[Any]] = {
        "participant_id": [f"sub-{labels[participant]}" for participant in ids],
        "participant": ids,
    }
    sidecar: dict[str, Any] = {"participant": {"Description": "The participant's id."}}

    def add(name: str, cells: list[Any], entry: Row) -> None:
        """Add a column and its entry in the sidecar, under another name if this one is taken."""
        while name in columns:
            name += "_value"
        columns[name], sidecar[name] = cells, entry

    for name in dict.fromkeys(name for of_person in answers.values() for name in of_person):
        add(*_answer_column(name, [answers[participant].get(name) for participant in ids]))
    factor_names = list(dict.fromkeys(name for of_person in levels.values() for name in of_person))
    level_texts = [{name: "/".join(had) for name, had in levels[who].items()} for who in ids]
    for name in factor_names:
        entry = {"Description": f"The participant's level of the factor '{name}'."}
        add(name, [of_person.get(name) for of_person in level_texts], entry)
    if factor_names and "group" not in columns:
        groups = [_group_name(of_person, len(factor_names)) for of_person in level_texts]
        add("group", groups, {"Description": _GROUP_DESCRIPTION})
    rows = (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))
    write_tsv(folder / "participants.tsv", list(columns), rows)
    write_json(folder / "participants.json", sidecar)


def _answer_column(name: str, cells: list[Any]) -> tuple[str, list[Any], Row]:
    """Give the name, the cells and the sidecar's entry for a column of answers to a field.

    BIDS prescribes the values of age, sex and handedness. A field with such a name whose answers do
    not fit gets '_value' added to its name.
    """
    entry: Row = {"Description": ANSWER}  # one fixed sentence describes every field
    bids_name = name.lower()
    filled = [cell for cell in cells if cell is not None]
    if bids_name == "age":
        if all(isinstance(cell, int | float) for cell in filled):
            return bids_name, cells, entry | {"Units": "year"}
        return f"{name}_value", cells, entry
    if bids_name in _BIDS_WORDS:
        words = _BIDS_WORDS[bids_name] | {word: word for word in _BIDS_WORDS[bids_name].values()}
        if all(str(cell).lower() in words for cell in filled):
            return bids_name, [words.get(str(cell).lower()) for cell in cells], entry
        return f"{name}_value", cells, entry
    return name, cells, entry


def _group_name(levels: Mapping[str, str], factor_count: int) -> str:
    """Name a group by its level if there is one factor, and else as in 'hand=left, size=30'."""
    if factor_count == 1:
        return "".join(levels.values())
    return ", ".join(f"{name}={level}" for name, level in levels.items())
