"""Read the section `record` of a rig file, which lists signals such as EMG that are only logged.

    record:
      emg:
        device: {driver: nidaq, analog: [Dev1/ai0, Dev1/ai1]}
        unit: mV
        channels: {biceps: ai0, triceps: {channel: ai1, scale: 2}}

Each entry, here `emg`, becomes a `RecordedSignal`, and a session stores it as a table of that name.
`rig.hardware.record` does the recording. A `Node` is a value of the file's YAML that knows its own
line, for error messages.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import field_validator

from rig.engine.streams import RESERVED_NAMES, Stream, StreamField, hand_stream, standard_streams
from rig.files.models import Model, validate
from rig.files.nodes import Node
from rig.hardware.driver import Driver
from rig.hardware.plugins import DeviceConfig, read_device_config
from rig.paradigm.hands import SIDES

MAX_SIGNALS = 16
UNKNOWN_UNIT = "a.u."  # arbitrary units
TIME_FIELD = StreamField("t_s", doc="When it was measured, on the session's clock.")
# The stored and exported tables have these columns already, so no channel may be called so.
_RESERVED_COLUMNS = ("t_s", "trial", "attempt", "participant", "session")


class _Scaling(Model):
    """What turns a device's number into a quantity: (number - zero) * scale, in `unit`."""

    unit: str = ""
    scale: float = 1.0
    zero: float = 0.0

    @field_validator("scale")
    @classmethod
    def _not_zero(cls, scale: float) -> float:
        if not scale:
            raise ValueError("A scale of 0 would record nothing. Give another, or remove it.")
        return scale


class RecordedChannel(NamedTuple):
    """One column of a recorded signal, whose value is (the device's number - zero) * scale.

    `sample_index` is the position of that number in each raw sample that the driver returns.
    """

    name: str
    sample_index: int
    unit: str
    scale: float
    zero: float


@dataclass(frozen=True)
class RecordedSignal:
    """One entry under `record`."""

    name: str
    device: DeviceConfig[Driver[Any]]
    channels: tuple[RecordedChannel, ...]

    def stream(self) -> Stream:
        """The table in which a session stores it."""
        doc = f"A channel of the recorded signal '{self.name}'. Empty where it had no value."
        fields = [
            StreamField(channel.name, unit=channel.unit, doc=doc) for channel in self.channels
        ]
        return Stream.of(self.name, [TIME_FIELD, *fields])


def read_record(node: Node | None, folder: Path) -> tuple[RecordedSignal, ...]:
    """Read and check the section. No device is opened."""
    if node is None:
        return ()
    entries = node.fields()
    if len(entries) > MAX_SIGNALS:
        raise node.error(f"This has {len(entries)} signals.", f"Keep it to {MAX_SIGNALS}.")
    built_in = (*standard_streams(), *map(hand_stream, SIDES))
    taken = {*RESERVED_NAMES, *(stream.name for stream in built_in)}
    signals = []
    for name, entry in entries.items():
        _claim_name(name, entry, taken)
        signals.append(_read_signal(name, entry, folder))
    return tuple(signals)


def _claim_name(name: str, node: Node, taken: set[str]) -> None:
    """Add a name to those `taken`, or refuse it. It must suit a file and a MATLAB variable."""
    if not (name.isascii() and name.isidentifier() and name[0].isalpha()):
        hint = "Use the letters a to z, digits and '_', and begin with a letter."
        raise node.error(f"'{name}' cannot be a name.", hint)
    if name.lower() in taken:
        raise node.error(f"The name '{name}' is taken.", "Choose another.")
    taken.add(name.lower())


def _read_signal(name: str, node: Node, folder: Path) -> RecordedSignal:
    """Read one entry. A `unit`, `scale` or `zero` at its top holds for channels that give none."""
    fields = node.fields(("device", "channels", *_Scaling.model_fields))
    if "device" not in fields:
        raise node.error("'device' is missing.", "Add it, like 'device: {driver: serial}'.")
    device = read_device_config(Driver, fields["device"], folder)
    if device.name.lower() == "mock":
        raise device.driver.error(
            "The mock encoder has no signal to record.", "Name a real device."
        )
    driver = device.build()
    units = dict(zip(driver.channels, driver.units, strict=False))
    shared_keys = {key: child for key, child in fields.items() if key in _Scaling.model_fields}
    taken = set(_RESERVED_COLUMNS)
    channels = []
    for column, entry in _channel_entries(fields, driver):
        _claim_name(column, entry, taken)
        column_keys = {"channel": entry}  # the short form, like 'biceps: ai0'
        if isinstance(entry.value, dict):
            column_keys = dict(entry.fields(("channel", *_Scaling.model_fields)))
        device_channel = column_keys.pop("channel").text() if "channel" in column_keys else column
        if device_channel not in driver.channels:
            hint = f"Its channels are: {', '.join(driver.channels)}."
            raise entry.error(f"'{device_channel}' is no channel of the device.", hint)
        written = shared_keys | column_keys
        scaling = validate(_Scaling, Node(written, entry.place))
        if scaling.scale != 1 and not scaling.unit:
            raise written["scale"].error("This scale has no unit.", "Add one, like 'unit: mV'.")
        unit = scaling.unit or units.get(device_channel) or UNKNOWN_UNIT
        sample_index = 1 + driver.channels.index(device_channel)  # a sample begins with its time
        channels.append(RecordedChannel(column, sample_index, unit, scaling.scale, scaling.zero))
    if not channels:
        raise node.error("This signal has no channel.", "Name one under 'channels'.")
    return RecordedSignal(name, device, tuple(channels))


def _channel_entries(fields: dict[str, Node], driver: Driver[Any]) -> list[tuple[str, Node]]:
    """Return each column's name, and what the file says under that name.

    `channels` may be a mapping, a list of names or one name. Without it, every channel is recorded.
    """
    if "channels" not in fields:
        return [(name, Node(name, fields["device"].place)) for name in driver.channels]
    node = fields["channels"]
    if isinstance(node.value, dict):
        return list(node.fields().items())
    items = node.items() if isinstance(node.value, list) else [node]
    return [(item.text(), item) for item in items]
