"""Check, before a session, that a rig can serve the markers and questions in a paradigm's trials.

A rehearsal of the paradigm collects what they use in a `Needs`: each marker's output and code, and
the keys with which questions are answered. Each marker must have exactly one output that can send
it. And no answer key may be one of the rig's `trigger_keys`, which an MRI scanner's box types for
each of its pulses.
"""

from dataclasses import replace

from rig.errors import Command, InputError, Place, Remedy, suggest
from rig.hardware.config import MarkerConfig, Rig
from rig.paradigm.model import ParadigmFile
from rig.paradigm.rehearsed_events import Needs


def refuse_unsendable_markers(rig: Rig, needs: Needs) -> None:
    """Raise InputError for a marker that no output can send, or an output with nothing to send."""
    if rig.drops_markers:  # a dry run sends none
        return
    for config in rig.markers:
        # An output that the rig file has given a name may be there for other paradigms, so only one
        # that goes by its driver's name is refused.
        if not (config.codes or needs.markers) and config.name == config.output.name:
            problem = "This output sends numbers, and nothing gives it any."
            hint = "Give each event a number, like 'events: {go_shown: 1, movement_start: 2}'."
            raise InputError(problem, hint, config.output.driver.place)
    for (name, code), place in needs.markers.items():
        output = _output_for(rig, name, place).output.build()
        # An output that does not need codes, such as LSL, sends text and so has no limit.
        if output.needs_codes and code > output.highest_code:
            problem = f"The rig '{rig.name}' cannot send the code {code} on this output."
            raise InputError(problem, f"Use one from 1 to {output.highest_code}.", place)


def _output_for(rig: Rig, name: str, place: Place) -> MarkerConfig:
    """Find the one output that a marker is meant for. `name` is '' if the marker names none.

    It never picks among several, since a wrong guess could fire a stimulator.
    """
    names = [config.name for config in rig.markers]
    if not names:
        problem = f"This sends a marker, but the rig '{rig.name}' has no output for it."
        sentence = "Add 'markers' to the rig file, or try the paradigm out with {}."
        raise InputError(problem, Remedy(sentence, Command("dry-run")), place)
    found = [config for config in rig.markers if name in ("", config.name)]
    if len(found) == 1:
        return found[0]
    if not found:
        problem = f"The rig '{rig.name}' has no marker output called '{name}'."
        hint = (
            f"{suggest(name, names)} Or name one so, as in 'markers: {{{name}: {{driver: ...}}}}'."
        )
        raise InputError(problem, hint, place)
    problem = f"The rig '{rig.name}' has several outputs that this marker could go to."
    hint = (
        "Name each in the rig file, as in 'markers: {tms: {...}, eeg: {...}}', and write "
        "'marker: {tms: CODE}'."
    )
    raise InputError(problem, hint, place)


def with_keys_for_answers(rig: Rig, paradigm: ParadigmFile, needs: Needs) -> Rig:
    """Return the rig with no trigger key that is also an answer key, or raise InputError.

    If the rig file names no trigger keys, and the paradigm never waits for a scanner, the default
    ones (5 and t) are dropped. Otherwise a key that is needed for both is refused.
    """
    if not needs.answer_keys:
        return rig
    # For each step that has a `wait`, the values that it can take, or None if they cannot be known
    # before the session.
    waits = (step.wait.possible() for step in paradigm.root.walk() if step.wait)
    may_wait_for_scanner = any(values is None or "trigger" in values for values in waits)
    if rig.has_default_trigger_keys and not may_wait_for_scanner:
        return replace(rig, trigger_keys=())
    for key in rig.trigger_keys:
        if key in needs.answer_keys:
            problem = f"This question needs the key '{key}', which is the scanner's on this rig."
            hint = (
                "Ask with other keys or with a 'scale', or change 'trigger_keys' in the rig file."
            )
            raise InputError(problem, hint, needs.answer_keys[key])
    return rig
