"""Start an engine on one segment of a session: its beginning, or a resume.

Live sessions and dry runs both begin here, so that their journals open in the same way.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec

from rig.engine.engine import Engine
from rig.engine.forces.needs import first_curl
from rig.engine.log import Log
from rig.engine.motors import force_stream
from rig.engine.pair import TWO_HANDS
from rig.engine.progress import Progress
from rig.engine.stage import ONE_HAND, Setup, Timing
from rig.engine.streams import FRAME_TICKS, Stream, hand_stream, standard_streams


def start_segment(
    progress: Progress,
    timing: Timing,
    start_s: float,
    channels: Sequence[str],
    streams: Sequence[Stream] = (),
    setup: Setup = ONE_HAND,
    hand_channels: Mapping[str, Sequence[str]] | None = None,
    motors: Sequence[str] = (),
    **header_extras: Any,
) -> Log:
    """Make an engine and its log, and log the 'segment' event with which every journal opens.

    That event is the journal's header, and holds all that a replay needs besides the inputs.

    Parameters
    ----------
    progress: the session's place in its schedule.
    timing: the planned periods of the ticks and the frames.
    start_s: the time on the session's clock at which this segment begins.
    channels: the names of the raw numbers that the device sends.
    streams: streams to log besides the standard ones, such as EMG. One with a standard name takes
        that one's place.
    setup: the engine's other settings, such as what fits on the screen.
    hand_channels: with two hands, the `channels` of each.
    motors: the names of the hands that have motors.
    header_extras: further keys for the event, and so for the segment's entry in session.json.
    """
    if hand_channels:
        setup = msgspec.structs.replace(setup, hands=TWO_HANDS)
    if motors:
        # Compensation in a channel trial is measured against that hand's first curl field.
        curls = {hand: first_curl(progress.paradigm, progress.conditions, hand) for hand in motors}
        setup = msgspec.structs.replace(setup, motors=tuple(motors), first_curls=curls)
    engine = Engine(progress, timing, start_s, setup)
    # With two hands, the left and the right get streams of their own. The first in `setup.hands` is
    # the hand that tasks read, which has the standard stream.
    other_hands = [
        hand_stream(name, (hand_channels or {}).get(name, ())) for name in setup.hands[1:]
    ]
    forces = [force_stream(hand_motors.stream) for hand_motors in engine.stage.motors.values()]
    streams = [*streams, *forces, Stream.of(FRAME_TICKS, engine.tick_fields)]
    log = Log(engine, [*standard_streams(channels, engine.tick_fields), *other_hands, *streams])
    header = {
        "utc": datetime.now(UTC).isoformat(),
        "start_s": start_s,
        **timing._asdict(),
        "channels": list(channels),
        "setup": msgspec.to_builtins(setup),
        **header_extras,
        "streams": msgspec.to_builtins(list(log.streams.values())),
    }
    engine.stage.event("segment", header)
    if progress.conditions.earlier:  # what the paradigm reads from earlier sessions
        engine.stage.event("earlier", progress.conditions.earlier)
    return log
