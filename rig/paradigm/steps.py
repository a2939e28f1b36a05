"""Read the steps of a schedule from the YAML.

A step has one of four forms, which are the keys of STEP_KEYS: some trials, a group with a
`schedule` of its own, a table or a pause. `StepReader.read` turns one into a `Step`, and calls
itself for the steps within a group. It leaves single values to `value_reader`, and tables to
`table`.

A part is a step that is written once, under `parts`, and that other steps take in with `use`.
"""

import itertools
import json
import keyword
import math
from collections.abc import Collection, Hashable
from typing import Any

from rig.errors import InputError, suggest
from rig.files.nodes import MAX_DEPTH, Node
from rig.paradigm import kinds, values
from rig.paradigm.generators import assign_generators
from rig.paradigm.hands import SIDES
from rig.paradigm.model import Step, Values
from rig.paradigm.orders import RunLimit
from rig.paradigm.questions import QuestionList
from rig.paradigm.settings import LOOKS, Setting
from rig.paradigm.table import TableReader
from rig.paradigm.value_reader import COUNT, MAX_TRIALS, ValueReader

MAX_STEPS = 5_000  # with every use of a part written out; a table is one step

# The keys that any step may have, with the descriptions that a text editor shows.
ANY_STEP = {
    "block": "The name of the block that this step makes.",
    "when": "Run this step only if this is true.",
    "let": "Named values, computed on entry and on each pass of a group.",
    "each": "Named values, computed for every trial. Each can read its own last value.",
    "at": "Begin this long after what `after` names.",
    "after": "An earlier block, whose end `at` counts from, or `trigger`.",
    "use": "The name of a part, whose keys this step takes over.",
}
_MAX_RUN = "The most times running that the shuffle may give the same thing."
_PASSES = {
    "repeat": "How many passes.",
    "as": "A name for the pass's number, from 1.",
    "order": "`shuffle` gives the steps a new order on each pass.",
    "max_run": _MAX_RUN,
}
# The further keys of each form of step.
STEP_KEYS = {
    "trials": {
        "trials": "How many trials.",
        "until": "Tested after each trial; ends them sooner.",
        "cross": "Settings and their values; every combination is dealt once a pass.",
        "max_run": _MAX_RUN,
    },
    "schedule": {
        "schedule": "The steps of a group.",
        **_PASSES,
        "until": "Tested after each pass; ends them sooner.",
        "override": "Settings that beat those of a trial type.",
    },
    "table": {
        "table": "A CSV or Excel file with a row for each trial.",
        "sheet": "The name or number of the workbook's sheet.",
        "columns": "What the table's columns, by header or number, mean: a setting, a new name, "
        "or `ignore`.",
        **_PASSES,
    },
    "pause": {
        "pause": "A time, `key`, `trigger` or `experimenter`.",
        "text": "Shown during the pause.",
        "pages": "Several texts in place of `text`, which the participant turns by key.",
        "picture": "Shown above the text.",
        "introduction": "Whether a picture above the text explains the start and the way back.",
        "curve": "Numbers that are drawn above the text, such as the participant's past errors.",
        "sound": "Played as the pause begins.",
        "countdown": "Whether the seconds left are shown. By default, below a text, from 5 s.",
        "ask": "Questions. They follow the text of `pause: key`, and begin any other pause.",
    },
}


class Wait(kinds.Kind):
    """The kind of a pause's length."""

    description = "a time, key, trigger or experimenter"
    words = ("key", "trigger", "experimenter")
    number = kinds.duration()

    def read(self, text: str) -> Any:
        """Read a time, or one of the words."""
        if text.lower() in self.words:
            return text.lower()
        if text[:1].isalpha():
            raise InputError(f"'{text}' is not a pause.", f"Give {self.description}.")
        return self.number.read(text)

    def accept(self, value: Any) -> Any:
        """Check a time, or let one of the words pass."""
        return value if value in self.words else self.number.accept(value)


# What a pause shows, plays and asks, with the kinds. An `Off` kind also takes the word `off`.
PAUSE_CONTENT: dict[str, kinds.Kind] = {
    "text": kinds.Off(kinds.SCREEN_TEXT),
    "picture": kinds.Off(kinds.Picture()),
    "sound": kinds.Off(kinds.Sound()),
    "pages": kinds.ListOf(kinds.SCREEN_TEXT),
    "introduction": kinds.FLAG,
    "curve": kinds.ListOf(kinds.NUMBER),
    "countdown": kinds.FLAG,
    "ask": kinds.Off(QuestionList(on_pause=True), ()),
}
# The keys of a step that hold one value and are not settings, with their kinds.
SINGLE_VALUES: dict[str, kinds.Kind] = {
    "trials": COUNT,
    "repeat": COUNT,
    "when": kinds.FLAG,
    "until": kinds.FLAG,
    "block": kinds.TEXT,
    "at": kinds.duration(),
    "after": kinds.TEXT,
    "pause": Wait(),
}
ORDER = kinds.Choice(("fixed", "shuffle"), "order")


def check_name(name: str, node: Node) -> str:
    """Return a name that the user has chosen, or refuse one that no expression could use."""
    if not name.isidentifier() or keyword.iskeyword(name):
        hint = "Use letters, digits and '_', begin with a letter, and avoid words like 'if'."
        raise node.error(f"'{name}' cannot be a name.", hint)
    return name


class StepReader:
    """A reader of steps and all that is within them.

    Under a table's `columns`, a bare name means a setting only if it is in `unmarked_settings`,
    which `load` gives: those in `reserved`, and those of the lab's own tasks. Any other has to be
    written as {setting: NAME}, so that a new setting cannot change what an old paradigm means.
    """

    def __init__(
        self,
        reader: ValueReader,
        settings: dict[str, Setting],
        parts: dict[str, Node],
        unmarked_settings: Collection[str],
    ) -> None:
        self.reader, self.settings, self.parts = reader, settings, parts
        self.unmarked_settings = unmarked_settings
        self.step_count = self.row_count = 0

    def read_settings(self, fields: dict[str, Node]) -> Values:
        """Read those of these fields that are settings, and those under `left` and `right`."""
        if "left" in fields or "right" in fields:
            fields = self._with_sides_spelt_out(fields)
        return {
            name: self.reader.read(node, self.settings[name].kind)
            for name, node in fields.items()
            if name in self.settings
        }

    def _with_sides_spelt_out(self, fields: dict[str, Node]) -> dict[str, Node]:
        """Turn `left: {target: 135}` into `left_target: 135`."""
        fields = dict(fields)
        for side in SIDES:
            if side not in fields or side in self.settings:  # a lab's task may have this setting
                continue
            node = fields.pop(side)
            allowed = [name for name in self.settings if f"{side}_{name}" in self.settings]
            for name, child in node.fields().items():
                if name in self.settings and name not in allowed:
                    raise child.error(
                        f"'{name}' holds for both hands.", f"Move it out of '{side}'."
                    )
                if f"{side}_{name}" in fields:
                    raise child.error(f"'{side}_{name}' is set twice.", "Keep one of them.")
            fields |= {f"{side}_{name}": child for name, child in node.fields(allowed).items()}
            if not node.fields():  # it still says that the hand has a cursor of its own
                fields.setdefault("cursors", Node("separate", node.place))
        return fields

    def read(self, node: Node, repeating_group: Step | None = None, depth: int = 0) -> Step:
        """Read a step, which lies within `depth` other steps and parts.

        `repeating_group` is the nearest group around it that repeats, or else the whole schedule.
        """
        self.step_count += 1
        if self.step_count > MAX_STEPS or depth > MAX_DEPTH:
            problem = f"The schedule has over {MAX_STEPS:,} steps, or parts that use each other."
            raise node.error(problem, "Use 'repeat' or a table.")
        if "use" in node.fields():
            return self._read_part(node, repeating_group, depth)
        form = _form_of(node)
        # Of the settings, a pause takes only those that say how the screen looks.
        allowed = [look.name for look in LOOKS] if form == "pause" else [*self.settings, *SIDES]
        fields = node.fields({*ANY_STEP, *STEP_KEYS[form], *allowed})
        kind: Any = form if form in ("trials", "pause") else "group"
        # The key's prefix is empty, except within a part: see `_read_part`.
        step = Step(kind, node.place, self.reader.prefix + node.place.path)
        self._read_single_values(step, fields)
        step.let = self._read_named_values(fields.get("let"))
        step.each = self._read_named_values(fields.get("each"))
        if form == "pause":
            step.pause_content = self._read_pause_content(fields)
            fields = {key: child for key, child in fields.items() if key not in PAUSE_CONTENT}
        step.settings = self.read_settings(fields)
        if "cross" in fields:
            self._read_cross(step, fields["cross"], fields.get("max_run"))
        if step.until and not step.count:
            hint = f"Add '{'trials' if form == 'trials' else 'repeat'}' for the most."
            raise fields["until"].error("'until' can only end a step sooner.", hint)
        repeating_group = repeating_group or step
        if kind == "group":
            self._read_group(step, fields, step if step.count else repeating_group, depth)
        if "max_run" in fields and not (step.shuffled or "cross" in fields):
            hint = "Add 'cross' or 'order: shuffle', or write {shuffle: [...], max_run: N}."
            raise fields["max_run"].error("This step shuffles nothing.", hint)
        assign_generators(step, repeating_group)
        return step

    def _read_pause_content(self, fields: dict[str, Node]) -> Values:
        """Read what a pause shows, plays and asks."""
        content = {key: node for key, node in fields.items() if key in PAUSE_CONTENT}
        _refuse_crowded_pause(content, fields["pause"])
        return {key: self.reader.read(node, PAUSE_CONTENT[key]) for key, node in content.items()}

    def _read_single_values(self, step: Step, fields: dict[str, Node]) -> None:
        """Fill in the step's count, conditions, block and timing."""
        read = {
            key: self.reader.read(node, SINGLE_VALUES[key])
            for key, node in fields.items()
            if key in SINGLE_VALUES
        }
        step.count = read.get("trials") or read.get("repeat")
        step.when = read.get("when")
        step.until = read.get("until")
        step.block = read.get("block")
        step.at = read.get("at")
        step.after = read.get("after")
        step.wait = read.get("pause")
        if (step.at is None) != (step.after is None):
            hint = "Write both, as in 'at: 2 min' and 'after: training', or 'after: trigger'."
            raise (fields.get("at") or fields["after"]).error("'at' and 'after' go together.", hint)

    def _read_part(self, node: Node, repeating_group: Step | None, depth: int) -> Step:
        """Read a step with `use`: the part that it names, with the step's own keys on top."""
        step_fields = dict(node.fields())
        name = step_fields.pop("use")
        if name.text() not in self.parts:
            raise name.error(f"There is no part '{name.text()}'.", suggest(name.text(), self.parts))
        part = self.parts[name.text()]
        part_fields = {"schedule": part} if isinstance(part.value, list) else part.fields()
        if "let" in step_fields and "let" in part_fields:
            step_fields["let"] = Node(
                part_fields["let"].fields() | step_fields["let"].fields(), step_fields["let"].place
            )
        # The prefix goes into the key of each value, so each use of a part has its own draws.
        outer_prefix = self.reader.prefix
        self.reader.prefix += node.place.path
        step = self.read(Node(part_fields | step_fields, node.place), repeating_group, depth + 1)
        self.reader.prefix = outer_prefix
        return step

    def _read_named_values(self, node: Node | None) -> Values:
        """Read a `let` or an `each`."""
        fields = node.fields() if node else {}
        return {
            check_name(name, child): self.reader.read(child, kinds.ANY)
            for name, child in fields.items()
        }

    def _read_cross(self, step: Step, node: Node, max_run: Node | None) -> None:
        """Read `cross`, which gives every combination of some settings' values in a random order.

        Each crossed setting becomes a shuffle with one item for each combination. The shuffles
        share one key, so they all get the same order.
        """
        fields = self._with_sides_spelt_out(node.fields({*self.settings, *SIDES, "max_run"}))
        if max_run and "max_run" in fields:
            raise max_run.error("'max_run' is set twice.", "Keep one of them.")
        max_run = fields.pop("max_run", max_run)
        lists = {
            name: [self.reader.read(item, self.settings[name].kind) for item in child.items()]
            for name, child in fields.items()
        }
        count = math.prod(map(len, lists.values()))
        if not 0 < count <= MAX_TRIALS:
            raise node.error(f"This has {count:,} combinations.", f"Give 1 to {MAX_TRIALS:,}.")
        key = self.reader.prefix + node.place.path
        combinations = [
            dict(zip(lists, items, strict=True)) for items in itertools.product(*lists.values())
        ]
        run_limit = None
        if max_run:
            identities = [_identity_of_values(combination) for combination in combinations]
            run_limit = self._run_limit(max_run, identities, combinations)
        for name in lists:
            if name in step.settings:
                raise node.error(f"'{name}' is both crossed and set.", "Keep one of them.")
            items = [combination[name] for combination in combinations]
            step.settings[name] = values.Shuffle(items[0].kind, node.place, key, items, run_limit)
        step.count = step.count or values.Constant(COUNT, node.place, key, count)

    def _run_limit(
        self, node: Node, identities: list[Hashable], item_values: list[Values]
    ) -> RunLimit:
        """Read the `max_run` of a shuffle of combinations, steps or rows.

        `max_run: N` compares the items as a whole, by their `identities`. `max_run: {NAME: N}`
        compares only their values of that name, which are in `item_values`.
        """
        if not isinstance(node.value, dict):
            return self.reader.run_limit(node, identities)
        fields = node.fields({name for item in item_values for name in item})
        if len(fields) != 1:
            raise node.error("'max_run' can follow one setting.", "Write it like {target: 1}.")
        ((name, number),) = fields.items()
        compared = [item[name].identity() if name in item else None for item in item_values]
        return self.reader.run_limit(number, compared)

    def _read_group(
        self, step: Step, fields: dict[str, Node], repeating_group: Step, depth: int
    ) -> None:
        """Fill in a group's inner steps, from its table or its `schedule`, and their order."""
        if "as" in fields:
            step.pass_name = check_name(fields["as"].text(), fields["as"])
        if "order" in fields:
            step.shuffled = self.reader.constant(fields["order"], ORDER) == "shuffle"
        if "table" in fields:
            self._read_table(step, fields)
        else:
            self._read_schedule(step, fields, repeating_group, depth)
        if step.shuffled and "max_run" in fields:
            item_values = [_values_of(child) for child in step.children]
            identities = [_identity_of_values(item) for item in item_values]
            if not step.is_table:
                identities = [_identity_of_node(node) for node in fields["schedule"].items()]
            step.run_limit = self._run_limit(fields["max_run"], identities, item_values)

    def _read_table(self, step: Step, fields: dict[str, Node]) -> None:
        """Fill in a table's rows. The settings on its step beat those of a trial type."""
        step.is_table = True
        step.overriding = set(step.settings)
        step.children = TableReader(self.reader, self.settings, self.unmarked_settings).read(fields)
        self.row_count += sum(1 for _ in step.walk())
        if self.row_count > 2 * MAX_TRIALS:
            raise fields["table"].error("The tables are too long.", "Split the session.")

    def _read_schedule(
        self, step: Step, fields: dict[str, Node], repeating_group: Step, depth: int
    ) -> None:
        """Fill in a group's `override` and its inner steps."""
        if "override" in fields:
            overriding = self.read_settings(fields["override"].fields({*self.settings, *SIDES}))
            if twice := overriding.keys() & step.settings.keys():
                raise fields["override"].error(f"'{min(twice)}' is set twice.", "Keep one of them.")
            step.settings |= overriding
            step.overriding = set(overriding)
        children = fields["schedule"].items()
        if not children:
            raise fields["schedule"].error("The schedule is empty.", "Add '- {trials: 10}'.")
        step.children = [self.read(child, repeating_group, depth + 1) for child in children]


def _values_of(step: Step) -> Values:
    """Return all that a step or row gives its trials."""
    return step.settings | step.let | ({"block": step.block} if step.block else {})


def _identity_of_values(given: Values) -> Hashable:
    """Return something that is equal for two sets of values that are written alike."""
    return frozenset((name, value.identity()) for name, value in given.items())


def _identity_of_node(node: Node) -> Hashable:
    """Return something that is equal for two steps that are written alike."""
    return json.dumps(node.plain(), sort_keys=True)


def _refuse_crowded_pause(content: dict[str, Node], wait: Node) -> None:
    """Refuse a pause with two texts or two pictures, or with pages that no key turns."""
    for rivals in (("text", "pages"), ("picture", "introduction", "curve")):
        given = [name for name in rivals if name in content]
        if len(given) > 1:
            problem = f"A pause cannot show both '{given[0]}' and '{given[1]}'."
            raise content[given[1]].error(problem, "Make it two pauses.")
    if "pages" in content and str(wait.value).lower() != "key":
        raise content["pages"].error("Only a key turns pages.", "Write 'pause: key'.")


def _form_of(node: Node) -> str:
    """Return a step's form, and refuse a key that belongs to another form."""
    fields = node.fields()
    form = next((key for key in ("schedule", "table", "pause") if key in fields), "trials")
    for key, child in fields.items():
        its_forms = [other for other, keys in STEP_KEYS.items() if key in keys]
        # `text` and `ask` are keys of a pause, but are also settings of a trial.
        if its_forms and form not in its_forms and key not in ("text", "ask"):
            problem = (
                f"'{key}' belongs to a step with '{its_forms[0]}', and this is one of '{form}'."
            )
            raise child.error(problem, "Make it two steps, or nest one in the other's 'schedule'.")
    return form
