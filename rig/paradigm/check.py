"""Rehearse a paradigm in every way, to find what would fail in the middle of a session.

`check` rehearses every day at every level of the factors. `rehearse_all_ways` rehearses only the
session that is about to run. Both begin with an ordinary made-up participant, who makes small
errors. If anything depends on the results, they add two unusual ones: a perfect one, and one who is
far off.

A paradigm's `lookbacks` are its calls of past(), by which an expression reads earlier trials.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import Any

from rig.errors import InputError
from rig.paradigm.history import EarlierSessions, Row
from rig.paradigm.model import ParadigmFile, Step
from rig.paradigm.rehearsal import ORDINARY, UNUSUAL, Rehearsal, TableSampler, rehearse, union
from rig.paradigm.scope import Conditions
from rig.paradigm.values import Constant, Expression
from rig.paradigm.windows import refuse_impossible

MAX_COMBINATIONS = 32  # of factor levels; with more, each level is still met
INVENTED_TRIALS = 20  # for each call of past() that reads another paradigm's session
# The columns of the schedule that a console draws ahead of the participant.
PLOTTED_AHEAD = ("rotation_deg", "clamp_deg", "reward_low_deg", "reward_high_deg", "curl_ns_m")


def rehearse_all_ways(paradigm: ParadigmFile, conditions: Conditions) -> Rehearsal:
    """Rehearse with each made-up participant, and return the ordinary one's session."""
    first = rehearse(paradigm, conditions)
    if _reads_results(paradigm):
        _rehearse_unusual(paradigm, conditions, first, None)
    return first


def _rehearse_unusual(
    paradigm: ParadigmFile,
    conditions: Conditions,
    ordinary: Rehearsal,
    sampler: TableSampler | None,
) -> None:
    """Rehearse with the unusual participants, and add what they need to the ordinary rehearsal.

    That is any more room on the screen (the `extent`), and any more markers and answer keys. A
    `sampler` leaves out most rows of long tables. Without one, `adaptive` also gains the blocks and
    columns in which the schedule depends on what the participant does.
    """
    for when, participant in UNUSUAL.items():  # `when` is like "if every trial is perfect"
        try:
            other = rehearse(paradigm, conditions, participant, sampler)
        except InputError as error:
            problem = f"{error.problem} This happens {when}."
            raise type(error)(problem, error.remedy, error.place) from None
        ordinary.extent = union(ordinary.extent, other.extent)
        ordinary.needs.markers |= other.needs.markers
        ordinary.needs.answer_keys |= other.needs.answer_keys
        if sampler is None:
            ordinary.adaptive |= _differences(ordinary, other)


def _differences(one: Rehearsal, other: Rehearsal) -> set[tuple[str | None, str]]:
    """The block paths and columns in which two participants met different schedules."""
    others = {(row["block_path"], row["block_trial"]): row for row in reversed(other.rows)}
    found = set()
    for row in one.rows:
        # A block may be entered again, so only the first trial at each place is compared.
        if same_place := others.pop((row["block_path"], row["block_trial"]), None):
            differing = (name for name in PLOTTED_AHEAD if row.get(name) != same_place.get(name))
            found |= {(row["block_path"], name) for name in differing}
    return found


def check(paradigm: ParadigmFile) -> list[tuple[Conditions, Rehearsal]]:
    """Rehearse every day at every factor level.

    A long table is rehearsed whole once, and after that by a sample of its rows. A session
    rehearses its own combination whole, with every made-up participant, before it starts.
    """
    results = []
    levels_met: set[tuple[str, Any]] = set()
    reads_results = _reads_results(paradigm)
    sampler = TableSampler(paradigm)
    for seed, factors in enumerate(combinations(paradigm)):
        has_new_level = seed == 0 or not levels_met.issuperset(factors.items())
        levels_met |= set(factors.items())
        conditions = Conditions(seed, factors, earlier=invented_sessions(paradigm))
        for day in range(1, (paradigm.days or 1) + 1):
            conditions = replace(conditions, day=day)
            rehearsal = rehearse(paradigm, conditions, ORDINARY, sampler)
            if reads_results and has_new_level:
                _rehearse_unusual(paradigm, conditions, rehearsal, sampler)
            results.append((conditions, rehearsal))
            # The next day may read this one with past().
            session = {"session": f"day {day}", "day": day, "rows": rehearsal.rows}
            conditions.earlier.setdefault(paradigm.name, []).append(session)
    if not any(rehearsal.rows for _, rehearsal in results):
        raise InputError("The schedule has no trial.", "Add '- {trials: 10}'.", paradigm.root.place)
    _check_windows(paradigm, results)
    return results


def _check_windows(paradigm: ParadigmFile, rehearsed: list[tuple[Conditions, Rehearsal]]) -> None:
    """Refuse a window that this file declares and that no session can have."""
    declared = paradigm.analysis.windows.values() if paradigm.analysis else ()
    in_this_file = [window for window in declared if window.place.file == paradigm.path]
    sessions = [(conditions.day, rehearsal.rows) for conditions, rehearsal in rehearsed]
    refuse_impossible(in_this_file, sessions, any(map(_length_varies, paradigm.root.walk())))


def _length_varies(step: Step) -> bool:
    """Whether chance or the participant may decide how many trials a step has."""
    for value in filter(None, (step.count, step.when, *step.let.values())):
        if isinstance(value, Expression):
            compiled = value.compiled
            if compiled.lookbacks or compiled.names & {"total_score", "block_score", "payment"}:
                return True
        elif value is step.count and not isinstance(value, Constant):
            return True
    return step.until is not None


def combinations(paradigm: ParadigmFile) -> Iterator[dict[str, Any]]:
    """Yield every combination of factor levels or, of too many, a sample with each level."""
    factors = paradigm.factors
    if math.prod(map(len, factors.values())) <= MAX_COMBINATIONS:
        for levels in itertools.product(*factors.values()):
            yield dict(zip(factors, levels, strict=True))
        return
    random = Random(0)
    # Each factor gets a column that repeats its levels, shuffled below the first row.
    # Each row across those columns is then one combination.
    count = max(MAX_COMBINATIONS, *map(len, factors.values()))
    columns = {
        name: [levels[i % len(levels)] for i in range(count)] for name, levels in factors.items()
    }
    for column in columns.values():
        column[1:] = random.sample(column[1:], count - 1)
    for i in range(count):
        yield {name: column[i] for name, column in columns.items()}


def invented_sessions(paradigm: ParadigmFile) -> EarlierSessions:
    """Make up the sessions of other paradigms that this one reads with past()."""
    random = Random(0)
    rows: dict[str, list[Row]] = {}
    for lookback, _ in paradigm.lookbacks:
        if lookback.paradigm and lookback.paradigm != paradigm.name:
            where = {"block_path": lookback.block, "type": lookback.type}
            made_up_rows = [
                {lookback.column: random.uniform(0.1, 1), **where} for _ in range(INVENTED_TRIALS)
            ]
            rows.setdefault(lookback.paradigm, []).extend(made_up_rows)
    return {
        name: [{"session": "invented", "day": None, "rows": made_up_rows}]
        for name, made_up_rows in rows.items()
    }


def _reads_results(paradigm: ParadigmFile) -> bool:
    """Whether anything can depend on what the participant does."""
    written = {name for layer in paradigm.layers() for name in layer}
    computes_after_movement = any(paradigm.settings[name].computed == "end" for name in written)
    computes_after_movement |= bool(written & {"events", "ask"})  # `ask` puts questions
    return (
        bool(paradigm.lookbacks)
        or computes_after_movement
        or any(step.until for step in paradigm.root.walk())
    )
