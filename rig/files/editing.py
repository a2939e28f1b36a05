"""Change one value or list item in YAML text, and leave every other letter where it was.

The launcher's editors use this, so that a user's layout and comments survive an edit. Each function
whose name begins with `with_` takes the text of a file and returns the edited text. It makes the
same change to the plain data too, and refuses the edit if the new text does not read as that.

A *path* is a chain of keys and list positions, such as ("schedule", 2, "trials"). New values are
written as the YAML that a person would type on one line. No comment is ever dropped.
"""

import json
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from rig.errors import NOWHERE, InputError
from rig.files.nodes import NO_LINE_BREAKS, parse_yaml

KeyPath = Sequence[str | int]
# Text that begins with a harmless character, holds none that means something in YAML, and does not
# end in a space or a dash.
_NEEDS_NO_QUOTES = re.compile(r"(?!- )[\w=+\-./~][^\n\t,\[\]{}#:?\\]*(?<![ \-])")


def scalar(text: str) -> str:
    """Write any text as one YAML value, with quotes only where it needs them."""
    if text.isprintable() and _NEEDS_NO_QUOTES.fullmatch(text):
        return text
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=NO_LINE_BREAKS).strip()


def one_line(value: Any) -> str:
    """Write text, numbers, lists and dicts as YAML on one line."""
    if isinstance(value, dict):
        entries = (f"{scalar(key)}: {one_line(item)}" for key, item in value.items())
        return "{" + ", ".join(entries) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(one_line, value)) + "]"
    return scalar(value if isinstance(value, str) else json.dumps(value))


def plain(text: str) -> Any:
    """Read YAML as nested dicts, lists and text. Raises InputError if it is not valid."""
    return parse_yaml(text, NOWHERE).plain()


def value_at(data: Any, path: KeyPath) -> Any:
    """The value at a path in what `plain` gave, or None if there is none."""
    for key in path:
        try:
            data = None if isinstance(data, str) else data[key]
        except (LookupError, TypeError):
            return None
    return data


def with_value(text: str, path: KeyPath, value: Any) -> str:
    """Set the value at `path`, and make any section on the way. None removes it."""
    expected = plain(text)
    value_as_read = None if value is None else plain(one_line(value))
    if value_at(expected, path) == value_as_read:
        return text
    *above, key = path
    container = value_at(expected, above)  # the list or mapping in which the value stands
    if above and not container:  # the section does not exist yet
        return with_value(text, above, {key: value})
    if not isinstance(container, dict | list):
        raise _cannot_edit_error()
    if value is None and len(container) == 1 and isinstance(container, dict) and above:
        return with_value(text, above, None)  # a section goes with its last entry
    document = _Document(text)
    if value is None:
        del container[key]  # type: ignore[arg-type]
        return _verified(document.without(document.find(above), key), expected)
    container[key] = value_as_read  # type: ignore[index]
    return _verified(document.with_entry(document.find(above), key, value), expected)


def with_item(text: str, path: KeyPath, position: int, value: Any) -> str:
    """Put a new item into the list at `path`, so that it is at `position`."""
    expected = plain(text)
    items = value_at(expected, path)
    if not items:
        return with_value(text, path, [value])
    if not isinstance(items, list):
        raise _cannot_edit_error()
    items.insert(position, plain(one_line(value)))
    document = _Document(text)
    return _verified(document.with_item(document.find(path), position, value), expected)


def with_items_swapped(text: str, path: KeyPath, first: int) -> str:
    """Swap an item of a list with the next one. Each takes along the comments above it."""
    expected = plain(text)
    items = value_at(expected, path)
    items[first], items[first + 1] = items[first + 1], items[first]
    document = _Document(text)
    list_node = document.find(path)
    upper_start, upper_end = document.item_span(list_node, first)
    lower_start, lower_end = document.item_span(list_node, first + 1)
    text = document.text
    upper, lower = text[upper_start:upper_end], text[lower_start:lower_end]
    between = text[upper_end:lower_start]
    return _verified(text[:upper_start] + lower + between + upper + text[lower_end:], expected)


def _cannot_edit_error() -> InputError:
    return InputError("This part of the file cannot be changed from here.", "Change its text.")


def _verified(text: str, expected: Any) -> str:
    """Return the edited text if it reads as `expected`, and otherwise refuse the edit.

    For example, editing a value that is labelled `&name` would also change every `*name`.
    """
    try:
        if plain(text) == expected:
            return text
    except InputError:
        pass
    raise _cannot_edit_error()


class _Document:
    """YAML text with the place of each of its values. Its methods return edited text.

    The places come from PyYAML, which reads the text as a tree of *nodes*. A node is a single value
    (a scalar), a list (a sequence) or a mapping. Its `start_mark` and `end_mark` say where it lies,
    by `index` into the text, `line` and `column`. A list or mapping has `flow_style` if it is
    written in brackets, and otherwise has a line for each entry.
    """

    def __init__(self, text: str) -> None:
        self.text = text if text.endswith("\n") else f"{text}\n"
        self._spaced = self.text.replace("\xa0", " ")  # no-break spaces, as in `parse_yaml`
        self.root: Any = yaml.compose(self._spaced, Loader=yaml.CBaseLoader)

    def find(self, path: KeyPath) -> Any:
        """Return the node at the end of a path."""
        node = self.root
        for key in path:
            entries = self._entries(node)
            if key not in entries:  # it is not written here, but merged in with '<<: *name'
                raise _cannot_edit_error()
            _, node = entries[key]
        return node

    def with_entry(self, container: Any, key: str | int, value: Any) -> str:
        """Return the text with this key of `container` set to a value, be the key old or new."""
        entries = self._entries(container)
        if key not in entries:
            return self._with_new_key(container, str(key), value)
        first, old = entries[key]
        start, end = old.start_mark.index, self._end(old)
        written = one_line(value)
        has_key = first is not old  # it is in a mapping, and not in a list
        if has_key and (start == end or old.start_mark.line > first.end_mark.line):
            # The old value is empty or on lines of its own. The new one follows the colon.
            start = self.text.index(":", first.end_mark.index) + 1
            written = f" {written}"
        return self._replaced(start, max(start, end), written)

    def _with_new_key(self, container: Any, key: str, value: Any) -> str:
        """Return the text with one more entry in a mapping, where a person would put it."""
        first_key, _ = container.value[0]
        _, last_value = container.value[-1]
        entry = f"{scalar(key)}: {one_line(value)}"
        last_end = self._end(last_value)
        if container.flow_style:
            return self._replaced(last_end, last_end, f", {entry}")
        indent = " " * first_key.start_mark.column
        if container is self.root and isinstance(value, dict):  # a section has a line for each key
            lines = (
                f"\n{indent}  {scalar(name)}: {one_line(item)}" for name, item in value.items()
            )
            entry = f"{scalar(key)}:{''.join(lines)}"
        at = self._below_example(container, f"{indent}# {key}:") or self._line_end(last_end)
        entries = self._entries(container)
        if container is self.root and "schedule" in entries:
            # The schedule is long and reads best at the end, so the new entry goes above it.
            schedule_key, _ = entries["schedule"]
            at = self._above_comments(schedule_key.start_mark.index)
            entry = f"{entry}\n"
        return self._replaced(at, at, f"{indent}{entry}\n")

    def without(self, container: Any, key: str | int) -> str:
        """Return the text without one entry of `container`. The entry's comments stay."""
        entries = self._entries(container)
        if key not in entries:
            raise _cannot_edit_error()
        # Where each entry starts and ends in the text.
        spans = [(first.start_mark.index, self._end(last)) for first, last in entries.values()]
        number = list(entries).index(key)
        start, end = spans[number]
        if isinstance(container, SequenceNode) and not container.flow_style:
            start = self._dash(container.value[number])
        if container.flow_style or self.text[self._line_start(start) : start].strip():
            # It shares its line, so also remove what separates it from its neighbour: a comma, say.
            if number + 1 < len(spans):
                end, _ = spans[number + 1]
            elif number > 0:
                _, start = spans[number - 1]
            return self._replaced(start, end, "")
        indent = " " * (start - self._line_start(start))
        start, end = self._line_start(start), self._line_end(end)
        kept = "".join(f"{indent}{comment}\n" for comment in self._comments(start, end))
        return self.text[:start] + kept + self.text[end:]

    def with_item(self, list_node: Any, position: int, value: Any) -> str:
        """Return the text with a new item at this position of a list."""
        written = one_line(value)
        if position:
            _, at = self.item_span(list_node, position - 1)
        else:
            at, _ = self.item_span(list_node, 0)
        if list_node.flow_style:
            return self._replaced(at, at, f", {written}" if position else f"{written}, ")
        dash = self._dash(list_node.value[0])
        return self._replaced(at, at, f"{' ' * (dash - self._line_start(dash))}- {written}\n")

    def item_span(self, list_node: Any, number: int) -> tuple[int, int]:
        """Return the start and end of a list's item, with the comment lines above it."""
        item = list_node.value[number]
        if list_node.flow_style:
            return item.start_mark.index, self._end(item)
        start = self._above_comments(self._dash(item))
        if number:  # the item before may be a text with a line that only looks like a comment
            start = max(start, self._line_end(self._end(list_node.value[number - 1])))
        return start, self._line_end(self._end(item))

    @staticmethod
    def _entries(container: Node) -> dict[str | int, tuple[Any, Any]]:
        """The first and the last node of each entry: a key and its value, or an item twice."""
        if isinstance(container, MappingNode):
            return {key.value: (key, value) for key, value in container.value}
        return {number: (item, item) for number, item in enumerate(container.value)}

    def _end(self, node: Any) -> int:
        """Return where a value's last letter ends. PyYAML's own mark lies further on."""
        if isinstance(node, ScalarNode) or node.flow_style:
            start, end = node.start_mark.index, node.end_mark.index
            return int(start + len(self.text[start:end].rstrip()))
        _, last_value = list(self._entries(node).values())[-1]
        return self._end(last_value)

    def _tokens(self) -> list[Any]:
        """The text's smallest parts, such as a value, a colon or a dash. Comments are left out."""
        return list(yaml.scan(self._spaced, Loader=yaml.CBaseLoader))

    def _dash(self, item: Any) -> int:
        """Return the index of the '-' that begins a list's item."""
        tokens = self._tokens()
        dashes = (token.start_mark.index for token in tokens if token.id == "-")
        return int(max(dash for dash in dashes if dash < item.start_mark.index))

    def _line_start(self, index: int) -> int:
        return self.text.rfind("\n", 0, index) + 1

    def _line_end(self, index: int) -> int:
        return self.text.index("\n", index) + 1

    def _above_comments(self, index: int) -> int:
        """Return the start of the line at `index`, or of the comment lines right above it."""
        start = self._line_start(index)
        while start and self.text[self._line_start(start - 1) : start].lstrip().startswith("#"):
            start = self._line_start(start - 1)
        return start

    def _below_example(self, container: Any, example: str) -> int | None:
        """The place below a line of this section in which a key is shown, but commented out."""
        found = self.text.find(f"\n{example}", container.start_mark.index, container.end_mark.index)
        return self._line_end(found + 1) if found >= 0 else None

    def _comments(self, start: int, end: int) -> list[str]:
        """The comments in a stretch of the text. They are all that lies between its tokens."""
        comments = []
        for token, following in pairwise(self._tokens()):
            first, last = token.end_mark.index, following.start_mark.index
            header = token.start_mark.index
            if getattr(token, "style", "") in ("|", ">") and start <= header:
                # A text of several lines begins with '|' or '>'. A comment on that first line lies
                # within the token.
                comments += re.findall("#.*", self.text[header:end].partition("\n")[0])
            comments += re.findall("#.*", self.text[max(first, start) : min(last, end)])
        return comments

    def _replaced(self, start: int, end: int, new: str) -> str:
        """Replace a stretch of the text. Its comments move to lines of their own, above it."""
        line = self._line_start(start)
        indent = " " * (len(self.text[line:start]) - len(self.text[line:start].lstrip()))
        comments = self._comments(start, end) if "#" in self.text[start:end] else []
        kept = "".join(f"{indent}{comment}\n" for comment in comments)
        return self.text[:line] + kept + self.text[line:start] + new + self.text[end:]
