"""A JSON Schema of the paradigm format, for text editors.

With the schema, a text editor can complete keys and underline mistakes as a paradigm is typed. It
does not find every mistake: only `reachrig check` decides whether a paradigm can run.

A schema is a nested dict that says what may be written. `properties` lists a mapping's keys, `enum`
lists the allowed values, `anyOf` gives alternatives, and `$ref` points to a part that is written
once, under `definitions`. `json_schema` builds it from the kinds of the settings and the keys of
steps.

Some kinds wrap another. `Off` also allows the word `off`, and `OrWord` some more words besides.
`without_off` takes such a wrapper away.
"""

import json
from collections.abc import Mapping
from typing import Any

from rig.paradigm import hands, kinds, load, steps, windows
from rig.paradigm.kinds import Kind, Schema
from rig.paradigm.settings import TaskSpec
from rig.paradigm.value_reader import MAX_RUN

_TEXT: Schema = {"type": "string"}


def _ref(name: str) -> Schema:
    """Refer to one of the schema's `definitions`."""
    return {"$ref": f"#/definitions/{name}"}


def _with_keys(properties: Mapping[str, Any], **more: Any) -> Schema:
    """Describe a mapping that may have only these keys."""
    return {"type": "object", "properties": properties, "additionalProperties": False, **more}


def _with_any_keys(value: Schema) -> Schema:
    """Describe a mapping whose keys the user chooses, and whose values are all alike."""
    return {"type": "object", "additionalProperties": value}


def _list(item: Schema, **more: Any) -> Schema:
    return {"type": "array", "items": item, **more}


_OFF: Schema = {"enum": ["off", False]}
_WINDOW: Schema = {"type": ["string", "integer", "array"], "items": {"type": "integer"}}
# The keys of the section `analysis` that are not in `load.ANALYSIS`.
_SUMMARIES: dict[str, Schema] = {
    "baseline_by": {
        "description": "Columns or settings. Each of their levels has a baseline of its own.",
        "anyOf": [_TEXT, _list(_TEXT), _OFF],
    },
    "windows": {
        "description": f"Named stretches of trials, for summaries. {windows.FORMS}",
        "anyOf": [_with_any_keys(_WINDOW), _OFF],
    },
}


def _described(docs: Mapping[str, str], schemas: Mapping[str, Schema]) -> dict[str, Schema]:
    """Return the schema of each key, with its description for the editor to show."""
    # An editor ignores whatever stands beside a $ref.
    return {key: {"description": doc, "allOf": [schemas[key]]} for key, doc in docs.items()}


class _ValueDefinitions:
    """The schema's definitions of values: each kind as a constant, expression or generator."""

    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}
        self._names: dict[str, str] = {}  # of the definitions, by the JSON of their constant

    def of(self, kind: Kind) -> Schema:
        """Define the values of this kind, unless that is done, and return a reference to them."""
        if type(kind) is Kind:
            return {}  # any value is allowed
        constant = self._constant(kind)
        name = self._names.setdefault(json.dumps(constant), f"value{len(self._names)}")
        items = _list(_ref(name), minItems=1)
        generators = {
            "cycle": items,
            "shuffle": {"anyOf": [items, _with_any_keys({"type": "integer"})]},
        }
        if isinstance(kinds.without_off(kind), kinds.Number):
            generators |= dict.fromkeys(("uniform", "ramp"), _pair(_ref(name)))
        generator = _with_keys(generators, minProperties=1, maxProperties=1)
        # `max_run` is the most times in a row that a shuffle may give one item.
        shuffle_with_max_run = _with_keys(
            {"shuffle": generators["shuffle"], "max_run": MAX_RUN.schema()},
            required=["shuffle", "max_run"],
        )
        self.definitions[name] = {
            "anyOf": [constant, _ref("expression"), generator, shuffle_with_max_run]
        }
        return _ref(name)

    def _constant(self, kind: Kind) -> Schema:
        """Describe a value of this kind that is written out."""
        if isinstance(kind, kinds.OrWord):
            return {"anyOf": [self._constant(kind.kind), {"enum": list(kind.words)}, _OFF]}
        if isinstance(kind, kinds.Off):
            return {"anyOf": [self._constant(kind.kind), _OFF]}
        if isinstance(kind, kinds.Pair):
            return _pair(self.of(kind.item))
        if isinstance(kind, kinds.ListOf):
            listed = _list(self.of(kind.item), maxItems=kind.most)
            if number := getattr(kind, "number", None):  # one number may stand for a matrix
                return {"anyOf": [listed, self.of(number)]}
            if getattr(kind, "takes_one", False):  # a single item may be written without a list
                return {"anyOf": [listed, self._constant(kind.item)]}
            is_word = isinstance(kind.item, kinds.Choice)
            return {"anyOf": [listed, kind.item.schema()]} if is_word else listed
        if isinstance(kind, kinds.Record) and kind.fields:
            return _with_keys({name: self.of(field) for name, field in kind.fields.items()})
        if isinstance(kind, steps.Wait):  # the kind of `pause`: a time, or a word such as `key`
            return {"anyOf": [kind.number.schema(), {"enum": list(kind.words)}]}
        if isinstance(kind, kinds.Choice) and kind.noun in ("trial type", "task"):
            return kinds.TEXT.schema()  # the paradigm itself adds to these
        return kind.schema()


def _pair(item: Schema) -> Schema:
    return _list(item, minItems=2, maxItems=2)


def _setting_schemas(
    tasks: Mapping[str, type[TaskSpec]], values: _ValueDefinitions
) -> tuple[dict[str, Schema], dict[str, Schema]]:
    """Return the schema of each setting's value, and that of each key that gives settings.

    The second has the descriptions too, and the keys `left` and `right`.
    """
    settings = load.all_settings(tasks, [])
    value_schemas = {name: values.of(setting.kind) for name, setting in settings.items()}
    setting_keys = _described(
        {name: setting.doc for name, setting in settings.items()}, value_schemas
    )
    for side in hands.SIDES:
        of_side = hands.side_settings(settings, tasks[load.DEFAULT_TASK])
        per_hand = {name: setting_keys[name] for name in settings if f"{side}_{name}" in of_side}
        value_schemas |= {f"{side}_{name}": value_schemas[name] for name in per_hand}
        setting_keys |= {f"{side}_{name}": value_schemas[name] for name in per_hand}
        setting_keys[side] = _with_keys(per_hand, description=hands.SIDE_DOC.format(side))
    return value_schemas, setting_keys


def _step_key_schemas(
    value_schemas: dict[str, Schema], values: _ValueDefinitions
) -> dict[str, Schema]:
    """Return the schema of each key of a step that is not a setting, such as `repeat`."""
    single = {
        name: values.of(kind) for name, kind in (steps.PAUSE_CONTENT | steps.SINGLE_VALUES).items()
    }
    max_run = {"anyOf": [MAX_RUN.schema(), _with_any_keys(MAX_RUN.schema())]}
    # Under `cross`, each setting has a list of values, and the step runs every combination.
    crossed = {name: _list(value) for name, value in value_schemas.items()}
    return {
        **single,
        **dict.fromkeys(("let", "each"), _with_any_keys({})),
        **dict.fromkeys(("use", "as", "table"), _TEXT),
        "sheet": kinds.TEXT.schema(),
        "order": steps.ORDER.schema(),
        "max_run": max_run,
        "columns": _with_any_keys({"anyOf": [_TEXT, _with_keys({"setting": _TEXT})]}),
        "cross": _with_keys(
            crossed | {"max_run": max_run} | dict.fromkeys(hands.SIDES, _with_any_keys(_list({})))
        ),
        "override": _ref("settings"),
        "schedule": _list(_ref("step"), minItems=1),
    }


def json_schema(tasks: Mapping[str, type[TaskSpec]]) -> Schema:
    """Return the schema of paradigms that may use these tasks."""
    values = _ValueDefinitions()
    value_schemas, setting_keys = _setting_schemas(tasks, values)
    step_keys = _step_key_schemas(value_schemas, values)
    step_docs = dict(steps.ANY_STEP)
    for docs in steps.STEP_KEYS.values():
        step_docs = docs | step_docs
    sections: dict[str, Schema] = {
        **step_keys,
        **dict.fromkeys(("name", "description", "extends", "currency"), kinds.TEXT.schema()),
        "days": load.DAYS.schema(),
        "factors": _with_any_keys({"anyOf": [_list({}, minItems=1), _OFF]}),
        "defaults": _ref("settings"),
        "trial_types": _with_any_keys(_ref("settings")),
        "parts": _with_any_keys({"anyOf": [_ref("step"), step_keys["schedule"]]}),
        "analysis": _with_keys(
            {name: values.of(kind) for name, kind in load.ANALYSIS.items()} | _SUMMARIES
        ),
        "tasks": _with_any_keys(_TEXT),
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A reachrig paradigm",
        **_with_keys(_described(load.SECTIONS, sections)),
        "definitions": {
            "expression": {"type": "string", "pattern": "^="},
            "settings": _with_keys(setting_keys),
            "step": _with_keys(_described(step_docs, step_keys) | setting_keys),
            **values.definitions,
        },
    }
