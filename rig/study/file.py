"""Read a study file into a `Study`.

A study file names a paradigm and a data folder, and may add an allocation table, fields, the time
between days, and a backup folder. docs/studies.md describes it. `load_study` reads and checks all
of it. The smaller functions read a single key without opening the paradigm, or find the study file
that belongs to a session or a paradigm.

A `Node` is a value in a YAML file that knows its line, so that an error can point to it. Its method
`fields` gives the entries of a mapping, and has nothing to do with a study's fields.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from rig.engine.registry import open_paradigm
from rig.errors import InputError, Option, Remedy
from rig.files import shipped
from rig.files.nodes import Node, read_yaml
from rig.paradigm.kinds import TRUTH_WORDS
from rig.paradigm.model import ParadigmFile
from rig.running.prepare import read_level
from rig.store.folder import INFO, Folder, folders_below
from rig.study.allocation import Allocation, read_allocation
from rig.study.fields import Field, read_field
from rig.study.spacing import Spacing, read_spacing

_TEXT_KEYS = ("name", "description", "paradigm", "data", "allocation", "backup")
KEYS = (*_TEXT_KEYS, "set", "fields", "between_days", "hide_groups")
_SUFFIXES = (".yaml", ".yml")
_MAX_STUDY_BYTES = 50_000  # a larger file beside a paradigm is not read to see if it is a study


@dataclass(frozen=True)
class Study:
    """A paradigm with its data folder, and the rules by which participants go through it.

    Without a `path`, there is no study file, and no factor is assigned.
    """

    paradigm: ParadigmFile
    data: Path  # the folder that holds a folder for each participant
    path: Path | None = None  # of the study file
    name: str = ""
    description: str = ""
    allocation: Allocation | None = None
    fixed: dict[str, Any] = field(default_factory=dict)  # levels for every new participant
    fields: tuple[Field, ...] = ()  # what is asked about each participant
    between_days: Spacing | None = None  # the shortest and longest time from one day to the next
    backup: Path | None = None  # the folder to which sessions are copied
    hide_groups: bool = False  # from whoever runs the sessions

    def sessions(self, damaged: Callable[[str], object] = lambda message: None) -> list[Folder]:
        """Every session of the study, oldest first: simulated, pilot and voided ones too.

        One whose session.json cannot be read is left out, and `damaged` is called with the reason.
        """
        found = []
        for folder in folders_below(self.data):
            if folder.path.parent.parent != self.data:  # a backup, or another data folder
                continue
            try:
                record = folder.record
            except InputError as error:  # someone else's broken record must not stop a session
                damaged(str(error))
                continue
            if record.paradigm == self.paradigm.name or record.study == self.name:
                found.append(folder)
        return sorted(found, key=lambda folder: folder.record.started_utc)


def load_study(path: str | Path, data: Path | None = None, allow_code: bool = False) -> Study:
    """Read a study file, with its paradigm and its allocation table.

    `data` overrules the file's data folder, for a computer that reaches it by another path.
    """
    path = Path(path)
    document = read_yaml(path)
    if "schedule" in document.fields():
        raise document.error(
            "This is a paradigm, not a study.", "Give it as the paradigm to run, not as a study."
        )
    keys = document.fields(KEYS)
    texts = {key: node.text().strip() for key, node in keys.items() if key in _TEXT_KEYS}
    if not texts.get("paradigm"):
        raise document.error("The study names no paradigm.", "Add 'paradigm: FILE'.")
    paradigm = open_paradigm(_paradigm_file(keys["paradigm"], path), allow_code=allow_code)
    allocation = None
    if texts.get("allocation"):
        allocation = read_allocation(path.parent / texts["allocation"].replace("\\", "/"), paradigm)
    fixed = _read_fixed_levels(keys["set"], paradigm, allocation) if "set" in keys else {}
    spacing = read_spacing(keys["between_days"]) if "between_days" in keys else None
    if spacing and (paradigm.days or 1) < 2:
        hint = "Give the paradigm 'days', or remove this line."
        raise keys["between_days"].error("The paradigm has only one day.", hint)
    data = data or _read_data_folder(keys, path)
    backup = _read_backup(keys, path)
    if backup and backup.resolve().is_relative_to(data.resolve()):
        hint = "Choose a folder outside it, best on another drive."
        raise keys["backup"].error("The backup would lie in the data folder.", hint)
    return Study(
        paradigm,
        data,
        path,
        name=texts.get("name") or path.stem,
        description=texts.get("description", ""),
        allocation=allocation,
        fixed=fixed,
        fields=_read_asked_fields(keys),
        between_days=spacing,
        backup=backup,
        hide_groups=_hides_groups(keys),
    )


def _read_fixed_levels(
    section: Node, paradigm: ParadigmFile, allocation: Allocation | None
) -> dict[str, Any]:
    """Read the section `set`: the levels that every new participant gets."""
    fixed = {}
    for name, node in section.fields(paradigm.factors).items():
        if allocation and name in allocation.rows[0]:
            raise node.error(f"The allocation table sets '{name}' too.", "Keep one of them.")
        try:
            fixed[name] = read_level(paradigm.factors[name], node.text())
        except InputError as error:
            raise error.at(node.place) from None
    return fixed


def _hides_groups(keys: dict[str, Node]) -> bool:
    if (node := keys.get("hide_groups")) is None:
        return False
    if (word := node.text().strip().casefold()) not in TRUTH_WORDS:
        raise node.error(f"'{node.text()}' is neither true nor false.", "Write one of those.")
    return bool(TRUTH_WORDS[word])


def _paradigm_file(node: Node, study: Path) -> Path:
    """Find the paradigm that a study names: a file relative to it, or one that reachrig ships."""
    try:
        return shipped.find("paradigm", node.text().strip().replace("\\", "/"), study.parent)
    except InputError as error:
        raise error.at(node.place) from None


def _read_asked_fields(keys: dict[str, Node]) -> tuple[Field, ...]:
    asked = keys["fields"].fields() if "fields" in keys else {}
    return tuple(read_field(key, node) for key, node in asked.items())


def _read_backup(keys: dict[str, Node], study: Path) -> Path | None:
    if "backup" not in keys:
        return None
    if not (text := keys["backup"].text().strip().replace("\\", "/")):
        raise keys["backup"].error("'backup' names no folder.", "Name one, or remove this line.")
    return study.parent / Path(text).expanduser()


def read_fields(study: Path) -> tuple[Field, ...]:
    """Read a study file's fields, without opening its paradigm."""
    return _read_asked_fields(read_yaml(study).fields())


def backup_folder(study: Path) -> Path | None:
    """Read a study file's backup folder, without opening its paradigm."""
    return _read_backup(read_yaml(study).fields(), study)


def hides_groups(study: Path) -> bool:
    """Read whether a study file hides the groups, without opening its paradigm."""
    return _hides_groups(read_yaml(study).fields())


def link_from_session(study: Path, data: Path) -> str:
    """The path from any session's folder to its study file, to be stored with the session.

    It is relative, so that it holds on every computer that shares the data folder. All sessions lie
    equally deep in that folder, so "id" and "session" can stand in for their real names.
    """
    return shipped.link_between(data.resolve() / "id" / "session" / INFO, study.resolve())


def study_file_of(folder: Folder) -> Path | None:
    """The file of the study that a session was run in, if it is still in its place."""
    link = folder.record.study_file
    file = (folder.path.resolve() / link).resolve() if link else None
    return file if file and file.is_file() else None


def choice_fields(folder: Folder) -> list[str]:
    """The fields of a session's study whose answers are chosen from a list, and not typed."""
    file = study_file_of(folder)
    return [field.name for field in read_fields(file) if field.choices] if file else []


def studies_beside(paradigm: Path) -> Iterator[Path]:
    """The study files in a paradigm's folder, or in the one above it, that run that paradigm."""
    folder = paradigm.resolve().parent
    for file in sorted({*folder.glob("*.y*ml"), *folder.parent.glob("*.y*ml")}):
        try:
            if file.stat().st_size > _MAX_STUDY_BYTES:
                continue
            named = read_yaml(file).fields().get("paradigm")
            if named and _paradigm_file(named, file).resolve() == paradigm.resolve():
                yield file
        except (InputError, OSError):  # it is no study, or a broken one
            continue


def data_folder(path: Path) -> Path:
    """The data folder that a study file names. Any other path is returned as it is."""
    if path.suffix.lower() in _SUFFIXES and "paradigm" in (keys := read_yaml(path).fields()):
        return _read_data_folder(keys, path)
    return path


def _read_data_folder(keys: dict[str, Node], study: Path) -> Path:
    """Return the data folder that a study names, and refuse a full path that is not there."""
    if not (node := keys.get("data")) or not node.text().strip():
        return study.parent / "sessions"
    text = node.text().strip().replace("\\", "/")
    folder = study.parent / Path(text).expanduser()
    # A full path may be on a network drive that is not connected. If the folder were made afresh
    # there, every participant would seem to be new.
    is_full_path = PureWindowsPath(text).anchor or text.startswith("~")
    if is_full_path and not folder.is_dir():
        hint = Remedy(
            "Connect its drive, create it if the study is new, or give its path here with {}.",
            Option("out"),
        )
        raise node.error(f"The data folder '{node.text()}' is not there.", hint)
    return folder
