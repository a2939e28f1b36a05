"""The files that make up a paradigm: itself, those that it extends, its tables and its media.

`Sources` merges a variant's YAML over its base's, finds the other files that it names, and
remembers them all, so that a session can store copies of them.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from rig.errors import InputError, Place, suggest
from rig.files import shipped
from rig.files.nodes import MAX_BYTES, Node, read_yaml
from rig.files.text import read_text

MAX_EXTENDS = 10  # bases, each of which extends the next
MAX_NEIGHBOURS = 500  # files in the paradigm's folder that are searched for variants
# How deep each section's mappings are merged with the base's. Anything deeper is replaced.
_MERGE_DEPTH = {"trial_types": 2} | dict.fromkeys(
    ("factors", "defaults", "let", "each", "parts", "analysis", "tasks"), 1
)


class Sources:
    """Finds files by the names that a paradigm gives them, and remembers them.

    `stored` holds the copies in a session's folder, by those names. With it, no other file is
    looked at. `folder` is where the files that the paradigm names are looked for, if not beside it.
    """

    def __init__(
        self, stored: Mapping[str, Path] | None = None, folder: Path | None = None
    ) -> None:
        self.stored, self.folder = stored, folder
        # The paradigm itself has the name '', and its bases 'extends 1', 'extends 2' and so on.
        self.files: dict[str, Path] = {}
        # Each factor's levels in this paradigm, its bases, and the variants beside it.
        self.levels: dict[str, list[Node]] = {}

    def locate(self, name: str, place: Place) -> Path:
        """Find the file `name`, beside the one in which it is written."""
        if self.stored is not None:
            return self._remember(name, self.stored[name], place)
        path = self._folder_of(place) / name.replace("\\", "/")
        if not path.is_file():
            neighbours = [
                other.name for other in path.parent.glob(f"*{path.suffix}") if other.is_file()
            ]
            hint = suggest(path.name, neighbours) if neighbours else "Put it beside the paradigm."
            raise InputError(f"There is no file '{name}'.", hint, place)
        return self._remember(name, path, place)

    def read(self, path: Path) -> Node:
        """Read the paradigm at `path`, merged over those that it extends."""
        self.files[""] = path
        documents = [read_yaml(path)]
        while extends := documents[-1].fields().get("extends"):
            if len(documents) > MAX_EXTENDS:
                problem = f"These files extend each other in a circle, or over {MAX_EXTENDS} deep."
                raise extends.error(problem, "Start from one that extends nothing.")
            name = f"extends {len(documents)}"
            base = self.stored[name] if self.stored is not None else self._base(extends)
            documents.append(read_yaml(self._remember(name, base, extends.place)))
        fields: dict[str, Node] = {}
        for node in reversed(documents):
            # A variant that kept its base's name would share its days and history.
            fields.pop("name", None)
            self._note_levels(node.fields().get("factors"))
            for key, child in node.fields().items():
                fields[key] = _merge(fields.get(key), child, _MERGE_DEPTH.get(key, 0))
        if "factors" in fields and self.stored is None:
            self._note_variants(documents)
        return replace(documents[0], value=fields)

    def _note_variants(self, documents: list[Node]) -> None:
        """Note the factor levels of the variants in this folder.

        An expression in a base may compare a factor with a level that only a variant gives it.
        `documents` holds the YAML of the paradigm and of its bases.
        """
        variants: dict[str, list[Path]] = {}  # by the name of the file that they extend
        for path in islice(self.files[""].parent.glob("*.y*ml"), MAX_NEIGHBOURS):
            with suppress(InputError):  # a neighbour's mistakes are not this paradigm's
                may_extend = "extends" in read_text(path, MAX_BYTES)
                if may_extend and (base := read_yaml(path).fields().get("extends")):
                    variants.setdefault(Path(base.text()).stem, []).append(path)
        bases = [node.place.file for node in documents if node.place.file]
        while bases:
            for path in variants.pop(bases.pop().stem, []):
                bases.append(path)
                with suppress(InputError):
                    self._note_levels(read_yaml(path).fields().get("factors"))

    def _note_levels(self, factors: Node | None) -> None:
        """Note the levels in one file's section `factors`."""
        for name, levels in factors.fields().items() if factors else ():
            if isinstance(levels.value, list):
                self.levels.setdefault(name, []).extend(levels.value)

    def _remember(self, name: str, path: Path, place: Place) -> Path:
        """Note which file a name stands for, and refuse a name that stands for two."""
        if self.files.setdefault(name, path).resolve() != path.resolve():
            problem = f"'{name}' means another file in the paradigm that this extends."
            raise InputError(problem, "Rename one of them.", place)
        return path

    def _folder_of(self, place: Place) -> Path:
        """Return the folder in which a file that is named at this place is looked for."""
        assert place.file is not None
        return self.folder if self.folder and place.file == self.files[""] else place.file.parent

    def _base(self, extends: Node) -> Path:
        """Find the paradigm that an `extends` names."""
        try:
            base = shipped.find("paradigm", extends.text(), self._folder_of(extends.place))
        except InputError as error:
            raise error.at(extends.place) from None
        if extends.place.file and base.samefile(extends.place.file):
            # A lab's demo.yaml may extend the shipped demo.
            return shipped.shipped("paradigm").get(extends.text(), base)
        return base


def _merge(base: Node | None, variant: Node, depth: int) -> Node:
    """Lay a variant's section over its base's, merging nested mappings to this `depth`."""
    if base is None or not depth or not isinstance(variant.value, dict):
        return variant
    fields = dict(base.fields())
    for key, child in variant.value.items():
        fields[key] = _merge(fields.get(key), child, depth - 1)
    return replace(variant, value=fields)
