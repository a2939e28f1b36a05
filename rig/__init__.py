"""reachrig: a real-time experiment runner for motor-learning labs.

    import rig

    rig.check("study.yaml")
    data = rig.dry_run("study.yaml", learner="two-rate", seed=1)
    data = rig.run("study.yaml", rig="bench.yaml", participant="P01")
    data = rig.load("sessions")

docs/python.md describes these. Every process of a session imports this package, so each name is
imported only when it is first used.
"""

from collections.abc import Collection
from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING, Any

from rig.errors import InputError, JobError

if TYPE_CHECKING:
    from rig import fit, study
    from rig.api import check, dry_run, resume, run
    from rig.engine.registry import Paradigm
    from rig.models.learner import Learner
    from rig.store.load import Sessions
    from rig.summaries import summarize

__all__ = [
    "InputError",
    "JobError",
    "Learner",
    "Paradigm",
    "Sessions",
    "check",
    "dry_run",
    "fit",
    "load",
    "resume",
    "run",
    "study",
    "summarize",
]
_SUBPACKAGES = ("fit", "study")
_DEFINED_IN = {
    "Learner": "rig.models.learner",
    "Paradigm": "rig.engine.registry",
    "Sessions": "rig.store.load",
    "check": "rig.api",
    "dry_run": "rig.api",
    "resume": "rig.api",
    "run": "rig.api",
    "summarize": "rig.summaries",
}

if not TYPE_CHECKING:  # so that a type checker still finds a misspelt name

    def __getattr__(name: str) -> Any:
        """Import a name when it is first used. Python calls this for a name that it cannot find."""
        if name in _SUBPACKAGES:
            return import_module(f"rig.{name}")
        if name in _DEFINED_IN:
            return getattr(import_module(_DEFINED_IN[name]), name)
        raise AttributeError(f"module 'rig' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__


def load(
    *paths: str | PathLike[str],
    simulated: bool | None = None,
    include: Collection[str] = (),
    cutoff_hz: float | None = None,
) -> "Sessions":
    """Load the sessions in or below these folders, as pandas frames.

    The result has `.trials`, `.samples`, `.readings`, `.frames`, `.events` and `.streams[name]`.
    Its `.read(...)` gives the samples of chosen sessions, trials and columns only.

    Real and simulated sessions are never mixed: where there are both, the real ones are taken,
    unless `simulated` is true. Pilot, voided and damaged sessions are left out, unless their own
    folders are named or `include` holds 'pilot', 'voided' or 'damaged'. `cutoff_hz` is that of the
    filter for the trials' kinematics, by default 10.
    """
    from rig.store.load import Sessions  # every process imports this package; few need pandas

    return Sessions(paths, simulated, include, cutoff_hz)
