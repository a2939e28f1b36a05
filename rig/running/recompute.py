"""Run a stored session through the engine again, from its logged inputs, and compare the results.

The engine has no clock or device of its own, so the same inputs must give the same trials. `replay
--verify` uses this to check a session. A resume uses it to check that an edit to the session's
paradigm has changed only what is still to come.

`check_schedule` is the quick check, of the order of trials and pauses. `recompute` is the full one,
which steps the engine through every logged tick. It reads the journals a stretch at a time. Each
such `piece` has its journal's `header`, and its own events, scenes and streams. Its `ticks` are the
regular ones, and `all_ticks` includes the frame ticks.
"""

from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from math import inf, isclose
from struct import iter_unpack
from typing import Any

import numpy as np
from msgspec.json import Encoder

from rig.engine.engine import Engine
from rig.engine.progress import Progress
from rig.engine.records import READING_FIELDS, Event, Flip, Row, Signal
from rig.engine.scene import Scene
from rig.errors import JobError
from rig.forces.records import FORCES_EVENT, ForceRow
from rig.paradigm.model import ParadigmFile
from rig.paradigm.scope import Conditions
from rig.paradigm.trial import Pause, Trial
from rig.store.folder import Folder
from rig.store.journal import as_float_array, decode_scenes
from rig.store.segments import JournalPiece, read_pieces

TOLERANCE = 1e-7  # two numbers that differ by less count as the same
_PIECE_BYTES = 2**20  # how much of a journal is replayed at a time


def check_schedule(paradigm: ParadigmFile, conditions: Conditions, events: Sequence[Event]) -> None:
    """Check that the paradigm has the logged trials and pauses, in that order. This is quick.

    Raises JobError at the first that it does not have.
    """
    progress = Progress(paradigm, conditions)
    for event in events:
        item = progress.item  # the trial or pause that the schedule has come to
        if event.input:  # an input, such as a key, says nothing of the schedule
            continue
        if event.name == "pause_end" and not isinstance(item, Pause):
            raise JobError("A pause that was run is no longer in the schedule.")
        if event.name == "trial_end":
            if not isinstance(item, Trial) or item.number != event.value["trial"]:
                raise JobError(f"Trial {event.trial} is no longer at its place in the schedule.")
            if item.block != (block := event.value["block"]):
                raise JobError(f"Trial {event.trial} ran in block '{block}', not '{item.block}'.")
        progress.apply(event)


def recompute(
    folder: Folder,
    paradigm: ParadigmFile,
    conditions: Conditions,
    edited: bool = False,
    scenes: bool = False,
) -> None:
    """Feed the engine each logged tick's inputs. Raises JobError at the first row that differs.

    `edited` says that the paradigm has been changed since the session ran. It may then lack a
    column for a value that it used to compute, and its forces are not compared. With `scenes`, what
    was shown and the forces are compared in any case. Ask for that only if the same release of
    reachrig ran the session.
    """
    events: list[Event] = []
    engine, journal = None, ""
    for piece in read_pieces(folder, _PIECE_BYTES):
        header = piece.header
        if engine is None or header.journal != journal:  # a new segment, which had a new engine
            journal = header.journal
            progress = Progress(paradigm, conditions, events)
            engine = Engine(progress, header.timing, header.start_s, header.setup)
        events += piece.events
        # If the session failed, its cause may have been corrected since. So the tick on which it
        # failed is not compared. An end's 'why' is its error.
        ends = (event for event in piece.events if event.name == "session_end")
        failed_s = [event.t_s for event in ends if event.value["why"]]
        stored = [event for event in piece.events if event.t_s not in failed_s]
        replayed = [event for event in _replay(engine, piece) if event.t_s not in failed_s]
        _compare_trials(stored, replayed, edited)
        if scenes or not edited:
            _compare_forces(stored, replayed)
        if scenes:
            _compare_scenes(piece, engine.stage.new_scenes, min(failed_s, default=inf))
        engine.stage.new_scenes.clear()


def _replay(engine: Engine, piece: JournalPiece) -> Iterator[Event]:
    """Step the engine through a piece of a journal, and give its events of trials and forces."""
    signals: dict[float, list[Signal]] = {}  # the keys and commands, by the time of their tick
    for event in piece.events:
        if event.input:
            signals.setdefault(event.t_s, []).append(Signal(event.name, event.value, event.at_s))
    readings = _rows_by_tick(piece, "readings", (*READING_FIELDS, *piece.header.channels))
    flips = _rows_by_tick(piece, "flips", Flip._fields)
    # The first of the hands is the one that tasks read, whose stream is 'readings'.
    other_hands = {
        hand: _rows_by_tick(piece, f"{hand}_readings", READING_FIELDS)
        for hand in engine.stage.setup.hands[1:]
    }
    motors = [hand_motors.stream for hand_motors in engine.stage.motors.values()]
    force_rows = {stream: _rows_by_tick(piece, stream, ForceRow._fields) for stream in motors}
    stage, times = engine.stage, piece.all_ticks["t_s"]
    is_regular_tick = np.ones(len(times), bool)
    if len(times) > len(piece.ticks):
        is_regular_tick = np.isin(times, piece.ticks["t_s"])
    each_step = zip(times.tolist(), is_regular_tick.tolist(), readings, flips, strict=True)
    for t, is_regular, tick_readings, tick_flips in each_step:
        stage.is_regular_tick = is_regular
        others = {hand: next(rows) for hand, rows in other_hands.items()} if other_hands else None
        forces = {stream: next(rows) for stream, rows in force_rows.items()} if motors else None
        engine.step(t, tick_readings, tick_flips, signals.get(t, ()), others, forces)
    yield from (event for event in stage.events if event.name in ("trial_end", FORCES_EVENT))
    stage.events.clear()


def _rows_by_tick(
    piece: JournalPiece, stream: str, fields: Sequence[str]
) -> Iterator[Sequence[Any]]:
    """Yield, for each tick, the rows of a stream that it took, as tuples of these fields.

    A tick counts them in a field that has the stream's name.
    """
    # Each row is unpacked only when it is needed, which is much quicker than keeping them all. The
    # format '5d', for example, means five floats.
    rows = iter_unpack(f"{len(fields)}d", as_float_array(piece.streams[stream], fields).tobytes())
    for count in piece.all_ticks[stream].astype(int).tolist():
        if count == 0:
            yield ()
        elif count == 1:
            yield (next(rows),)
        else:
            yield tuple(islice(rows, count))


def _compare_trials(stored: Sequence[Event], replayed: Sequence[Event], edited: bool) -> None:
    """Raise JobError unless the same attempts end in both, with the same rows."""
    stored_rows = [event.value for event in stored if event.name == "trial_end"]
    replayed_ends = [event for event in replayed if event.name == "trial_end"]
    for row, repeated in zip_longest(stored_rows, replayed_ends):
        if repeated is None:
            raise JobError(f"Trial {row['trial']} ends in the record, but not in the replay.")
        if row is None:
            raise JobError(f"Trial {repeated.trial} ends in the replay, but not in the record.")
        _compare_row(row, repeated.value, edited)


def _compare_forces(stored: Sequence[Event], replayed: Sequence[Event]) -> None:
    """Raise JobError unless the engine asked the motors for the same forces at the same times."""

    def declared(events: Sequence[Event]) -> list[tuple[float, bytes]]:
        forces = (event for event in events if event.name == FORCES_EVENT)
        return [(event.t_s, Encoder().encode(event.value)) for event in forces]

    for original, repeated in zip_longest(declared(stored), declared(replayed)):
        if original != repeated:
            t_s, _ = original or repeated
            raise JobError(f"The forces {t_s:.1f} s into the session differ.")


def _compare_scenes(piece: JournalPiece, replayed: Sequence[Scene], before_s: float) -> None:
    """Raise JobError if a scene that was used before the time `before_s` differs in the replay."""
    ticks = piece.all_ticks[piece.all_ticks["t_s"] < before_s]
    # Both are read back from JSON, so that they are compared in the same form.
    repeated = {scene.number: scene for scene in decode_scenes(Encoder().encode_lines(replayed))}
    for scene in decode_scenes(piece.scenes):
        first_tick = ticks["scene"].searchsorted(scene.number)
        if first_tick < len(ticks) and repeated.get(scene.number) != scene:
            raise JobError(
                f"What was shown {ticks['t_s'][first_tick]:.1f} s into the session differs."
            )


def _compare_row(stored: Row, replayed: Row, shared_only: bool) -> None:
    """Raise JobError if a cell differs. A column that a later release adds is not compared.

    With `shared_only`, nor is a stored column that the replay lacks.
    """
    for name, cell in stored.items():
        if shared_only and name not in replayed:
            continue
        if not _same(cell, replayed.get(name)):
            where = f"Trial {stored['trial']}, attempt {stored['attempt']}"
            raise JobError(
                f"{where}: {name} is {cell!r} in the record, {replayed.get(name)!r} in the replay."
            )


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, int | float) and isinstance(b, int | float):
        return isclose(a, b, rel_tol=0, abs_tol=TOLERANCE)
    return bool(a == b)
