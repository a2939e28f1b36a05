"""Open the devices that a rig file names, and offer them to the control loop as one object.

That object is a `RigSource`. For each hand it has a `DeviceReader`, which reads the raw samples,
and a `HandPosition`, which turns them into metres. A hand with motors is read by the force process
instead, so it has a `ForceLink` to that process in place of the `DeviceReader`. The source also
holds the marker outputs, and the `Trigger` that receives an MRI scanner's pulses.

A reader gives `runs_and_breaks`: runs of raw samples, and the breaks between them in which the
device was lost or its pen lifted. `doctor` and `calibrate` read a rig through a `RigSource` too.
"""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from math import inf

from rig.display.settings import Screen
from rig.engine.hands import ONE_HAND_NAME
from rig.engine.records import Event, Reading, Signal
from rig.errors import InputError, Place
from rig.forces.records import FORCES_STREAM
from rig.hardware.config import Rig
from rig.hardware.markers import Markers
from rig.hardware.motors.link import PAUSE_PHASES, ForceLink
from rig.hardware.position import HandPosition
from rig.hardware.stream import DeviceReader
from rig.hardware.trigger import Trigger

HOMING_KEY = "space"
HOMING_COMMAND = "home"
# Space also ends a pause, so it homes nothing during one, nor for this long afterwards.
AFTER_PAUSE_S = 0.5


class RigSource:
    """A `rig.hardware.source.Source` of real devices: hands, marker outputs and a trigger.

    `readers` and `positions` are by the hand's name: 'left' and 'right', or 'hand' (ONE_HAND_NAME).
    Two hands may share a reader. `reader` and `position` are those of the rig's only hand, or of
    the one that `rig.side` names.

    Only a session asks for `with_motors`. For any other use a robot is a plain position device.
    """

    def __init__(self, rig: Rig, *, with_motors: bool = False) -> None:
        if rig.device is None:
            raise InputError("The mock rig has no device.", "Name a real rig.", Place(rig.path))
        self._hands = rig.each_hand()
        self._main_hand = rig.side if rig.hands else ONE_HAND_NAME
        self._ignore_key_until_s = 0.0
        self._trigger = None
        # If one device fails to open, the ExitStack closes those before it.
        with ExitStack() as opened:
            self.devices: dict[str, DeviceReader] = {}  # by `DeviceConfig.key`: each is opened once
            self.readers: dict[str, DeviceReader | ForceLink] = {}
            self.motors: dict[str, ForceLink] = {}  # by the name of their hand
            for name, hand in self._hands.items():
                assert hand.device is not None
                if with_motors and hand.motors is not None:
                    link = opened.enter_context(closing(ForceLink(hand, name if rig.hands else "")))
                    self.readers[name] = self.motors[name] = link
                    continue
                if hand.device.key not in self.devices:
                    reader = DeviceReader(hand.device, rig.max_gap, rig.realtime)
                    self.devices[hand.device.key] = opened.enter_context(closing(reader))
                self.readers[name] = self.devices[hand.device.key]
            self._markers = [
                opened.enter_context(closing(Markers(config, rig.realtime)))
                for config in rig.markers
            ]
            if rig.trigger is not None:
                self._trigger = opened.enter_context(closing(Trigger(rig.trigger, rig.realtime)))
            self._make_positions()
            self._opened = opened.pop_all()
        self.reader = self.readers[self._main_hand]
        self.channels = () if rig.hands else self.reader.channels
        self.hand_channels = {side: self.readers[side].channels for side in rig.hands}
        self.hand_readings: dict[str, Sequence[Reading]] = dict.fromkeys(rig.hands, ())

    def _make_positions(self) -> None:
        self.positions = {
            name: HandPosition(self.readers[name].driver, hand.geometry, hand.homing)
            for name, hand in self._hands.items()
        }
        self.position = self.positions[self._main_hand]

    def start(self, zero: float, screen: Screen) -> None:
        """Begin the session, and drop all older input.

        `zero` is the session's start, on the clock `time.perf_counter`.
        """
        for markers in self._markers:
            markers.session_start = zero
        if self._trigger is not None:
            self._trigger.start(zero)
        for reader in self.devices.values():
            reader.start(screen)
        for link in self.motors.values():
            link.start(zero)
        # A driver's default geometry may depend on the screen, which is known only now.
        self._make_positions()

    def expect_poll(self) -> None:
        """Tell the hands' devices that they are about to be read."""
        for reader in self.devices.values():
            reader.expect_poll()

    def poll(self, t_s: float) -> tuple[Sequence[Reading], Sequence[Signal]]:
        """The readings and signals that have arrived since the last call.

        With two hands it returns no readings, but puts each hand's into `hand_readings`.
        """
        readings: list[Reading] = []
        if self.hand_readings:
            signals = self._poll_both_hands(t_s)
        else:
            runs_and_breaks, signals = self.reader.poll(t_s)
            readings, position_signals = self.position.follow(runs_and_breaks, t_s)
            signals += position_signals
        for name, link in self.motors.items():
            link.send_homing_offsets(self.positions[name].offsets())
        for markers in self._markers:
            signals += markers.poll()
        if self._trigger is not None:
            signals += self._trigger.poll(t_s)
        return readings, signals

    def _poll_both_hands(self, t_s: float) -> list[Signal]:
        """Fill `hand_readings`. Returns the hands' `Signal`s, with names like 'device.left'."""
        signals: list[Signal] = []
        polled: set[DeviceReader | ForceLink] = set()
        for side, reader in self.readers.items():
            device_signals: list[Signal] = []
            if reader not in polled:  # the hands may share one device
                _, device_signals = reader.poll(t_s)
                polled.add(reader)
            readings, position_signals = self.positions[side].follow(reader.runs_and_breaks, t_s)
            self.hand_readings[side] = readings
            signals += [
                signal._replace(name=f"{signal.name}.{side}")
                for signal in device_signals + position_signals
            ]
        return signals

    def force_rows(self) -> dict[str, list[tuple[float, ...]]]:
        """Each force process's rows that the last `poll` brought, by their stream's name."""
        return {
            FORCES_STREAM if name == ONE_HAND_NAME else f"{name}_{FORCES_STREAM}": link.force_rows
            for name, link in self.motors.items()
        }

    def notify(self, events: Sequence[Event]) -> None:
        """Pass this tick's events to the motors and markers, and act on those about homing."""
        for link in self.motors.values():
            link.notify(events)
        for markers in self._markers:
            markers.notify(events)
        for event in events:
            if event.name == "phase" and event.value in PAUSE_PHASES:
                self._ignore_key_until_s = inf
            elif event.name == "phase":
                self._ignore_key_until_s = min(self._ignore_key_until_s, event.t_s + AFTER_PAUSE_S)
            elif event.name == "command" and event.value == HOMING_COMMAND:
                self._ask_for_homing()
            elif self._is_homing_key(event):
                self.home(event.t_s)

    def home(self, t_s: float) -> None:
        """Take each hand that waits to be homed as being at its home position now."""
        for position in self.positions.values():
            position.home(t_s)

    def _ask_for_homing(self) -> None:
        """Have every hand that can be homed wait for homing again."""
        can_be_homed = [
            self.positions[name] for name, hand in self._hands.items() if hand.homing != "never"
        ]
        # If no hand can be homed, one is asked all the same, so that it logs its refusal.
        for position in can_be_homed or [self.position]:
            position.ask_for_homing()

    def _is_homing_key(self, event: Event) -> bool:
        pressed = event.name == "key" and event.value == HOMING_KEY
        return pressed and event.t_s >= self._ignore_key_until_s

    def stop_motors(self) -> None:
        """Have every hand's forces ramped down and its motors switched off. Does not wait."""
        for link in self.motors.values():
            link.stop_motors()

    def close(self) -> None:
        """Close every device. The motors ramp down meanwhile, however long the others take."""
        self.stop_motors()
        self._opened.close()


def open_source(rig: Rig) -> RigSource:
    """Open a rig's devices and motors for a session, which may take seconds.

    Raises InputError, with the rig file's line, for a device that fails.
    """
    return RigSource(rig, with_motors=True)
