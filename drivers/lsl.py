"""Drivers for Lab Streaming Layer (LSL), by which lab programs share data over a network.

`LslMarkers` sends markers, and `LslInlet` reads another program's measurements. In LSL's words, an
outlet offers a stream of samples, and an inlet receives one. Both are active on every network that
the computer is connected to.

The recorder here is another program, such as LabRecorder, and not reachrig's own process of that
name.
"""

import socket
from collections.abc import Sequence
from time import perf_counter, sleep
from typing import Annotated, Any

from pydantic import Field

from rig.display.settings import Screen
from rig.files.models import Model, Time
from rig.hardware.driver import Driver, MarkerOutput, Report, library, refuse
from rig.hardware.geometry import OneOrMore

LINGER_S = 0.5  # the wait before closing, since an outlet's undelivered markers are then lost
READ_TIMEOUT_S = 0.05  # the longest that one read waits for a sample
INSTALL_HINT = "Run 'pip install pylsl'. If that holds no liblsl for this system, install it too."


class LslOptions(Model):
    """The settings of an `lsl` marker output."""

    name: str = Field("reachrig", min_length=1)
    wait: Time = Field(10.0, ge=0, le=60)  # for a recorder to connect, before the session begins


class LslMarkers(MarkerOutput[LslOptions]):
    """Sends one text channel: the event's name, or its code where the rig file gives one."""

    Options = LslOptions
    needs_codes = False  # the rig file need not give each event a number
    highest_code = 2**31 - 1

    _outlet: Any = None

    def open(self) -> None:
        """Offer the stream, and wait for a recorder: it gets only the markers that follow."""
        pylsl = library("pylsl", INSTALL_HINT)
        name = self.options.name
        # A fixed source id lets a recorder take the stream up again in the next session.
        source_id = f"{name}@{socket.gethostname()}"
        channels, rate = 1, 0  # a rate of 0 means that samples come at no regular rate
        info = pylsl.StreamInfo(name, "Markers", channels, rate, "string", source_id)
        self._outlet, self._clock = pylsl.StreamOutlet(info), pylsl.local_clock
        self._outlet.wait_for_consumers(self.options.wait)

    def is_heard(self) -> bool:
        """Whether a recorder is connected."""
        return bool(self._outlet.have_consumers())

    def send(self, code: int | None, label: str, at: float) -> None:
        """Send a marker. Its event's time `at` is converted from `perf_counter` to LSL's clock."""
        timestamp = self._clock() - (perf_counter() - at)
        self._outlet.push_sample([label if code is None else str(code)], timestamp)

    def close(self) -> None:
        """Give the last markers time to arrive, and withdraw the stream."""
        if self._outlet is not None and self.is_heard():
            sleep(LINGER_S)
        self._outlet = None


class InletOptions(Model):
    """The settings of `driver: lsl` as a device."""

    name: str = Field(min_length=1, pattern="^[^']*$")  # of the stream
    fields: Annotated[tuple[str, ...], OneOrMore] = Field(min_length=1)  # a name for each channel
    wait: Time = Field(5.0, gt=0, le=60)  # for the stream to be found


class LslInlet(Driver[InletOptions]):
    """Reads a stream of numbers that another program sends, such as an eye tracker's."""

    Options = InletOptions
    blocks = True  # `read` waits, so it is called on a thread of its own

    _inlet: Any = None

    def __init__(self, options: InletOptions) -> None:
        super().__init__(options)
        self.channels = options.fields

    def open(self) -> None:
        """Find the stream by its name, and connect to it."""
        pylsl = library("pylsl", INSTALL_HINT)
        name, wait = self.options.name, self.options.wait
        found = pylsl.resolve_byprop("name", name, timeout=wait)
        if not found:
            hint = "Start the program that sends it, and check the name."
            raise refuse("name", f"No stream '{name}' was found in {wait:g} s.", hint)
        # Look again, and wait for a second answer: the next room may have the same tracker.
        all_found = pylsl.resolve_byprop("name", name, minimum=2, timeout=0.5)
        hosts = {stream.uid(): stream.hostname() for stream in all_found}
        if len(hosts) > 1:
            problem = f"Several streams are called '{name}', on {', '.join(hosts.values())}."
            raise refuse("name", problem, "Give this one a name of its own.")
        info = found[0]
        if info.channel_format() == pylsl.cf_string:
            raise refuse("name", f"'{name}' sends text.", "Name a stream of numbers.")
        if info.channel_count() != len(self.channels):
            problem = f"'{name}' has {info.channel_count()} channels."
            raise refuse("fields", problem, "Give each of them a name, in order.")
        self.streams = info.nominal_srate() > 0  # with a regular rate, silence is a fault
        # A lost stream is to raise an error, and timestamps are never to run backwards.
        self._inlet = pylsl.StreamInlet(info, recover=False, processing_flags=pylsl.proc_monotonize)
        self._inlet.open_stream(wait)

    def start(self, screen: Screen) -> None:
        """Drop older samples."""
        self._inlet.flush()

    def read(self) -> Sequence[Report]:
        """Wait briefly for a sample, and return all that are new, with their sender's times."""
        first, timestamp = self._inlet.pull_sample(READ_TIMEOUT_S)
        if first is None:
            return ()
        samples, timestamps = self._inlet.pull_chunk()
        rows = zip([timestamp, *timestamps], [first, *samples], strict=True)
        return [(taken, *map(float, sample)) for taken, sample in rows]

    def close(self) -> None:
        """Disconnect."""
        self._inlet = None
