"""Find a model by its name, and make a learner of it.

A *spec* is the text by which a user names a model and its values, such as `two-rate:rate_fast=0.3`.
The control process imports this module, so it must stay quick to import.
"""

from collections.abc import Mapping
from math import inf
from pathlib import Path

from rig import units
from rig.errors import InputError, Option, Place, Remedy, suggest
from rig.models import aiming, exploration, linear, meta, search, sensory_reward, teaching, tracking
from rig.models.model import LearningModel
from rig.models.own import OWN_SPEC, AllowedSpec, check_model, load_model
from rig.models.person import Person

DEFAULT_LEARNER = Person.name
_BUILT_IN: tuple[type[LearningModel], ...] = (
    linear.StateSpace,
    linear.TwoRate,
    linear.TimeDecay,
    linear.TimeDecayInterference,
    linear.MultiTimescale,
    teaching.Saturating,
    teaching.MemoryOfErrors,
    teaching.Premo,
    aiming.ExplicitImplicit,
    Person,
    meta.MetaLearning,
    sensory_reward.SensoryReward,
    exploration.Exploration,
    exploration.ExplorationOneSd,
    search.BayesianSearch,
    search.PolicyGradient,
    search.RewardWeighted,
    tracking.Tracking,
)
MODELS = {model.name: model for model in _BUILT_IN}


def allowed(spec: str, allow_code: bool) -> str:
    """Mark a spec that names a Python file as one that may run, if the user has allowed code.

    Such a spec is `mine.py:Mine:rate=0.2`, for example. Any other is returned as it is.
    """
    match = OWN_SPEC.fullmatch(spec) if allow_code else None
    if not match:
        return spec
    # A worker process, or a later resume, may have another current folder.
    file = Path(match["file"]).absolute()
    class_and_values = spec[match.end("file") :]
    return AllowedSpec(f"{file}{class_and_values}")


def register(model: type[LearningModel]) -> str:
    """Make a lab's own model known by its name in this process, and return that name."""
    place = Place(model.file) if issubclass(model, LearningModel) else Place()
    check_model(model, place)
    if model not in _BUILT_IN and any(model.name == known.name for known in _BUILT_IN):
        problem = f"'{model.name}' is a built-in model."
        raise InputError(problem, f"Give {model.__name__} a `name` of its own.", place)
    MODELS[model.name] = model
    return model.name


def split_spec(spec: str) -> tuple[type[LearningModel], str]:
    """Find the model that a spec names. Returns it, and its values' text: 'rate=0.2,noise=1'."""
    if match := OWN_SPEC.fullmatch(spec):  # a lab's own model: FILE.py:Class[:key=value,...]
        if not isinstance(spec, AllowedSpec):
            problem = f"This model runs the Python file '{match['file']}', which can do anything."
            remedy = Remedy("Read it, and if you trust it use {}.", Option("allow_code", True))
            raise InputError(problem, remedy)
        name = register(load_model(Path(match["file"]), match["name"] or ""))
        return MODELS[name], (match["given"] or "").strip()
    name, _, values_text = (part.strip() for part in spec.partition(":"))
    model = MODELS.get(name.casefold().replace("_", "-"))
    if model is None:
        raise InputError(f"There is no learner '{name}'.", suggest(name, MODELS))
    return model, values_text


def read_spec(spec: str) -> tuple[type[LearningModel], dict[str, float]]:
    """Read NAME[:key=value,...] into the model and the values that it gives.

    In place of the name may stand FILE.py:Class, if the spec has been `allowed`. The value 'off' is
    read as infinity, as for a limit that never acts.
    """
    model, values_text = split_spec(spec)
    values: dict[str, float] = {}
    for item in filter(str.strip, values_text.split(",")):
        key, equals, text = (part.strip() for part in item.partition("="))
        if not equals:
            hint = f"Write {model.name}:KEY=VALUE,KEY=VALUE, with decimal points."
            raise InputError(f"'{key}' in '{spec}' gives no value.", hint)
        key = model.parameter(key.casefold().replace("-", "_")).name
        if key in values:
            raise InputError(f"'{spec}' sets {key} twice.", "Keep one of them.")
        values[key] = inf if text.casefold() == "off" else units.number(text)
    model.complete(values)  # refuses a value that is out of its range
    return model, values


def write_spec(model: type[LearningModel], values: Mapping[str, float]) -> str:
    """Write a model and its values as NAME:key=value,...

    An optional parameter is left out while it has its default, at which it does nothing.
    """
    items = []
    for name, value in values.items():
        parameter = model.parameter(name)
        if not (parameter.is_optional and value == parameter.default):
            items.append(f"{name}={value:.6g}")
    name = f"{model.file}:{model.__name__}" if model.file else model.name
    spec = f"{name}:{','.join(items)}" if items else name
    return allowed(spec, allow_code=model.file is not None)


def make_learner(spec: str, seed: int) -> LearningModel:
    """Make a learner from NAME[:key=value,...]."""
    model, values = read_spec(spec)
    return model(seed, **values)
