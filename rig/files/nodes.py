"""Read YAML as a tree of `Node`s, each of which knows its file and line for error messages.

Single values, which YAML calls *scalars*, stay text. The code that knows what a setting means
converts it later, because YAML's own guesses do harm: it reads `off` and `no` as false, `Null` as
nothing and `007` as 7. `to_yaml` goes the other way, from Python's data to YAML text.

In YAML, `&name` (an anchor) labels a value, `*name` (an alias) repeats it, and `<<: *name` merges
it into a mapping. A list or mapping that is written in brackets is in *flow style*.

A place's `path` is not its file, but the keys and list indices that lead to the value, as in
'/schedule/0/rotation'.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePath
from typing import Any

import yaml

from rig.errors import InputError, Place, Remedy, nearest, suggest
from rig.files.text import read_text

MAX_BYTES = 1_000_000
MAX_DEPTH = 40
MAX_NODES = 100_000  # counted with every alias expanded
NO_LINE_BREAKS = 10**6  # as the width of the lines that PyYAML writes


@dataclass(frozen=True, slots=True)
class Node:
    """A scalar, list or mapping. `quoted` marks a scalar that was written in quotes."""

    value: "str | list[Node] | dict[str, Node]"
    place: Place
    quoted: bool = False

    def error(self, problem: str, hint: str | Remedy = "") -> InputError:
        """Make an error that names this node's file and line."""
        return InputError(problem, hint, self.place)

    def text(self) -> str:
        """Return the text of a single value, or refuse a list or mapping."""
        if not isinstance(self.value, str):
            raise self.error("Expected a single value.", "Remove the brackets, or add quotes.")
        return self.value

    def items(self) -> list["Node"]:
        """Return the items of a list, or refuse anything else."""
        if not isinstance(self.value, list):
            raise self.error("Expected a list.", "Write [a, b], or start each line with '- '.")
        return self.value

    def fields(self, known: Collection[str] | None = None) -> dict[str, "Node"]:
        """Return the entries of a mapping. Given `known`, any other key is refused."""
        if self.value == "":
            return {}
        if not isinstance(self.value, dict):
            raise self.error("Expected 'name: value' entries.", "Put a space after each colon.")
        for key, child in self.value.items():
            if known is not None and key not in known:
                if ":" in key:
                    hint = "Put a space after the colon."
                elif child.value == "" and known and not nearest(key, known):
                    hint = "If it is part of the value before it, put that value in quotes."
                else:
                    hint = suggest(key, known)
                raise child.error(f"'{key}' is not known here.", hint)
        return self.value

    def plain(self) -> Any:
        """Return the tree as plain text, lists and dicts."""
        if isinstance(self.value, list):
            return [child.plain() for child in self.value]
        if isinstance(self.value, dict):
            return {key: child.plain() for key, child in self.value.items()}
        return self.value


def read_yaml(path: Path) -> Node:
    """Read the one document of a YAML file."""
    return parse_yaml(read_text(path, MAX_BYTES), Place(path))


def parse_yaml(text: str, root: Place) -> Node:
    """Parse YAML text from the file that `root` names."""
    path = root.file
    # Web pages and mail put no-break spaces where YAML needs plain ones.
    text = re.sub(r"(?m)(?:^|[-:,])[ \xa0]+", lambda gap: gap[0].replace("\xa0", " "), text)
    try:
        return _Builder(root, text).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(path, text, error) from None
    except yaml.YAMLError:
        hint = "Save it as UTF-8 text, without control characters."
        raise InputError(
            "The file holds characters that YAML forbids.", hint, Place(path)
        ) from None


def to_yaml(data: Any) -> str:
    """Write Python's dicts, lists, numbers and text as the YAML that a person would type."""
    plain = _as_text(data, key="", counter=count(), depth=0)
    return yaml.dump(
        plain, Dumper=_PlainDumper, sort_keys=False, allow_unicode=True, width=NO_LINE_BREAKS
    )


class _PlainDumper(yaml.SafeDumper):
    """Writes the texts `off` and `30` without quotes, since a quoted value is read as mere text.

    PyYAML quotes any text that its table of guesses would take for something else, so that table
    is emptied.
    """

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012


def _as_text(value: Any, key: str, counter: Iterator[int], depth: int) -> Any:
    """Turn every single value in this data into the text that a person would type.

    `key` is the nearest key, for messages. `counter` counts the values, to enforce `MAX_NODES`.
    """
    if depth > MAX_DEPTH or next(counter) > MAX_NODES:
        problem = f"This is over {MAX_DEPTH} levels deep, or holds over {MAX_NODES:,} values."
        raise InputError(problem, "Use 'repeat' or a table.", Place(setting=key))
    if hasattr(value, "tolist"):  # an array or a number from NumPy or pandas
        value = value.tolist()
    if isinstance(value, Mapping):
        entries = {}
        for name, item in value.items():
            name_text = str(_as_text(name, key, counter, depth))
            entries[name_text] = _as_text(item, str(name), counter, depth + 1)
        return entries
    if isinstance(value, list | tuple | range):
        return [_as_text(item, key, counter, depth + 1) for item in value]
    if isinstance(value, bool | None):
        return {True: "true", False: "false", None: "off"}[value]
    if isinstance(value, str | int | float | PurePath):
        return str(value)
    problem = f"A {type(value).__name__} cannot be written in a paradigm."
    raise InputError(problem, "Use dicts, lists, numbers and text.", Place(setting=key))


class _Builder:
    """Builds the tree of nodes, and applies the limits on its size as it goes.

    PyYAML hands over the text as a series of *events*, such as 'a list begins', 'here is a single
    value' and 'the list ends'.
    """

    def __init__(self, root: Place, text: str) -> None:
        self.root, self.file = root, root.file
        self.events = yaml.parse(text, Loader=yaml.CBaseLoader)
        self.anchors: dict[str, Node] = {}
        self.count = 0

    def document(self) -> Node:
        """Build the file's one document."""
        document = None
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                node = self.build(next(self.events), self.root, 0)
                if document is not None and node.value != "":
                    raise node.error("The file holds a second document.", "Remove the '---'.")
                document = document or node
        if document is None:
            raise InputError("The file is empty.", "Start from a shipped one.", Place(self.file))
        return document

    def count_value(self, place: Place, depth: int) -> None:
        """Count one more value, and refuse it if it is too deep or one too many."""
        self.count += 1
        if depth > MAX_DEPTH:
            raise InputError(f"This is nested over {MAX_DEPTH} levels deep.", "Flatten it.", place)
        if self.count > MAX_NODES:
            problem = f"The file expands to over {MAX_NODES:,} values."
            raise InputError(problem, "Use 'repeat' or a table.", place)

    def build(self, event: Any, place: Place, depth: int) -> Node:
        """Build the value that begins with this event."""
        place = place._replace(line=place.line or event.start_mark.line + 1)
        self.count_value(place, depth)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                hint = suggest(str(event.anchor), self.anchors)
                raise InputError(f"No '&{event.anchor}' stands before this.", hint, place)
            return self.copy(self.anchors[event.anchor], place, depth)
        if event.tag:
            raise InputError("Tags are not used here.", "Remove the '!', or add quotes.", place)
        if isinstance(event, yaml.ScalarEvent):
            node = Node(event.value, place, bool(event.style))
        elif isinstance(event, yaml.SequenceStartEvent):
            node = Node(self.sequence(place, depth, bool(event.flow_style)), place)
        else:
            node = Node(self.mapping(place, depth, bool(event.flow_style)), place)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def sequence(self, place: Place, depth: int, flow: bool) -> list[Node]:
        """Build a list's items, up to the event that ends it."""
        items: list[Node] = []
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            inner = place._replace(line=None, path=f"{place.path}/{len(items)}")
            items.append(self.build(event, inner, depth + 1))
            if flow:
                _refuse_split_expression(items[-1])
        return items

    def mapping(self, place: Place, depth: int, flow: bool) -> dict[str, Node]:
        """Build a mapping's entries, up to the event that ends it.

        An entry that is written here wins over one that is merged in with `<<`.
        """
        fields: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            key_node = self.build(event, place._replace(line=None), depth + 1)
            key = key_node.text()
            path = place.path if key == "<<" else f"{place.path}/{key}"
            inner = Place(self.file, key_node.place.line, key, path)
            if key in fields:
                problem = f"'{key}' is set twice, first on line {fields[key].place.line}."
                raise InputError(problem, "Keep one of them.", inner)
            child = self.build(next(self.events), inner, depth + 1)
            if flow:
                _refuse_split_expression(child)
            if key == "<<":
                for source in child.value if isinstance(child.value, list) else [child]:
                    merged = source.fields() | merged
            else:
                fields[key] = child
        return merged | fields

    def copy(self, node: Node, place: Place, depth: int) -> Node:
        """Copy the value that an alias repeats, and give the copy its own path in the file.

        Random draws depend on that path, so a repeated `shuffle`, say, is shuffled independently.
        """
        self.count_value(place, depth)

        def inner(child: Node, key: object) -> Node:
            return self.copy(child, child.place._replace(path=f"{place.path}/{key}"), depth + 1)

        if isinstance(node.value, list):
            return Node([inner(child, i) for i, child in enumerate(node.value)], place)
        if isinstance(node.value, dict):
            return Node({key: inner(child, key) for key, child in node.value.items()}, place)
        return Node(node.value, place, node.quoted)


_QUOTE_IT = 'Inside [...] or {...}, put the whole expression in quotes: "= min(a, b)".'


def _refuse_split_expression(node: Node) -> None:
    """Refuse an expression such as `= min(a, b)` that YAML has cut in two at its comma."""
    text = node.value
    plain_expression = isinstance(text, str) and text.startswith("=") and not node.quoted
    if plain_expression and str(text).count("(") > str(text).count(")"):
        raise node.error(f"YAML split this expression at a comma, leaving '{text}'.", _QUOTE_IT)


def _syntax_error(path: Path | None, text: str, error: yaml.MarkedYAMLError) -> InputError:
    """Put one of PyYAML's errors into words, with a hint at its likeliest cause."""
    lines = text.split("\n")
    # One mark is where PyYAML noticed the problem, and the other is where the thing that it was
    # reading began. For a missing colon or an unclosed quotation mark, the second is more useful.
    mark = error.problem_mark or error.context_mark
    if error.context_mark and re.search("simple key|quoted scalar", error.context or ""):
        mark = error.context_mark
    number = min(mark.line, len(lines) - 1) if mark else 0
    line = lines[number]
    if "\t" in line:
        hint = "Indent with spaces, not tabs."
    elif line.startswith("```"):
        hint = "Remove the lines with ```, which only frame the text in a page."
    elif re.search(r"[\[{].*=", line):
        hint = _QUOTE_IT
    # "hexdecimal" is how PyYAML's parser spells it.
    elif "escape" in (error.problem or "") or "hexdecimal" in (error.problem or ""):
        hint = "Put text with a backslash in single quotes, or use / in paths."
    else:
        hint = "Check the indentation and brackets, and put text that holds ': ' in quotes."
    return InputError(f"This is not valid YAML: {error.problem}.", hint, Place(path, number + 1))
