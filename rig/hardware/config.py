"""Read a rig file, check it, and return it as a `Rig`. No device is opened here.

`load_rig` is the way in. It checks the file's simple settings against `_RigFile`, and reads the
sections for markers, the MRI scanner's trigger and the photodiode. It leaves each hand's sections
to `hand_config`, and the section `record` to `record_config`.

The file is read as a tree of `Node`s, which are YAML values that know their own line, so that each
error can point to it. Every device that the file names becomes a `DeviceConfig`: the name of a
driver with its settings, from which `build` makes the driver.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from hashlib import sha256
from math import ceil
from pathlib import Path
from string import ascii_lowercase, digits
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from rig.display.settings import DisplaySettings
from rig.engine.hands import ONE_HAND_NAME
from rig.errors import Place, suggest
from rig.files.models import Model, Rate, Time, validate
from rig.files.nodes import Node, read_yaml
from rig.files.shipped import find
from rig.hardware.driver import Driver, Homing, MarkerOutput, TriggerInput, whole_number
from rig.hardware.geometry import Geometry, IgnoreCase, OneOrMore
from rig.hardware.hand_config import HandSections, RigHand, read_hand, read_hands
from rig.hardware.motors.settings import Motors
from rig.hardware.plugins import DeviceConfig, read_device_config
from rig.hardware.record_config import RecordedSignal, read_record
from rig.store.code import refuse_stored_code

MIN_RATE, MAX_RATE = 60, 2000  # ticks a second
TRIGGER_KEYS = ("5", "t")  # what an MRI scanner's trigger box usually types for each pulse
# The keys that a rig file may list under `trigger_keys`. The keys with which the experimenter
# controls a session are left out.
KEY_NAMES = (
    *digits,
    *ascii_lowercase,
    *("space", "return", "tab", "backspace", "left", "right", "up", "down", "home", "end"),
    *("pageup", "pagedown", "insert", "delete", "equal", "plus", "minus", "add", "subtract"),
    *("multiply", "divide", "decimal", "asterisk", "comma", "period", "slash", "backslash"),
    *("semicolon", "apostrophe", "grave", "quoteleft", "bracketleft", "bracketright"),
    *("lshift", "rshift", "lctrl", "rctrl", "lalt", "ralt", "f1", "f2", "f10", "f11", "f12"),
)
# The moments at which a marker can be sent. At 'go' the engine asks for the go cue, and at
# 'go_shown' it is on the screen. 'phase' is the start of every phase, and 'phase:NAME' that of one.
MARKER_EVENTS = (
    *("session_start", "trial_start", "target_on", "go", "go_shown", "movement_start"),
    *("movement_end", "feedback", "reward", "trial_end", "pause_start", "pause_end"),
    *("session_end", "phase"),
)


class Latency(Model):
    """The screen's delays, as the command `reachrig doctor` measured them with a photodiode.

    `flip_to_light` runs from a frame's flip until its light, and `hand_to_light` from the reading
    of the hand that the frame shows until that light.
    """

    flip_to_light: Time = Field(ge=-0.1, le=1)
    hand_to_light: Time = Field(ge=0, le=1)
    refresh: Rate = Field(gt=0)  # the screen's rate when measured; at another, they do not hold
    measured: str = ""  # the date


class _RigFile(HandSections):
    """The top level of a rig file, which the library pydantic checks against these types.

    A `Rate` or a `Time` is written like '200 Hz' or '50 ms', and held in hertz or seconds.
    `OneOrMore` lets a single value stand for a list. `HandSections` adds `device`, `geometry`,
    `homing` and `motors`.
    """

    name: str = ""
    description: str = ""
    rate: Rate = 200.0
    max_gap: Time = 0.05
    realtime: bool = True
    # Of a rig's two hands, the one that is used for a paradigm that names none.
    usual_hand: Annotated[Literal["left", "right"], IgnoreCase] = "right"
    display: DisplaySettings = Field(default={}, validate_default=True)
    trigger_keys: Annotated[tuple[str, ...], OneOrMore] | None = None
    latency: Latency | None = None
    # These sections are checked later, since what each may hold depends on its `driver` or `kind`.
    hands: Any = None
    record: Any = None
    markers: Any = None
    trigger: Any = None
    light_sensor: Any = None

    @field_validator("trigger_keys")
    @classmethod
    def _keys_exist(cls, keys: tuple[str, ...]) -> tuple[str, ...]:
        keys = tuple(key.lower() for key in keys if key)
        for key in keys:
            if key not in KEY_NAMES:
                hint = "Give letters, digits or names such as equal, as a list: [5, t]."
                raise ValueError(f"'{key}' is no key that a scanner's box can type. {hint}")
        return keys

    @field_validator("rate")
    @classmethod
    def _rate_in_limits(cls, rate: float) -> float:
        if not MIN_RATE <= rate <= MAX_RATE:
            raise ValueError(f"The loop runs at {MIN_RATE} to {MAX_RATE} Hz. 200 Hz suits most.")
        return rate

    @field_validator("max_gap")
    @classmethod
    def _gap_in_limits(cls, gap: float) -> float:
        if not 0.01 <= gap <= 10:
            raise ValueError("This must be from 10 ms to 10 s. 50 ms suits most rigs.")
        return gap

    @field_validator("display", mode="before")
    @classmethod
    def _may_be_empty(cls, value: Any) -> Any:
        return value or {}


@dataclass(frozen=True)
class MarkerConfig:
    """One marker output of the rig file, and the code that it sends for each event.

    `codes` is like {'go_shown': 1}. A code is None if the output sends the event's name instead.
    """

    # The name by which a paradigm chooses this output: its key under `markers`, if it has one, and
    # otherwise the name of its driver.
    name: str
    output: DeviceConfig[MarkerOutput[Any]]
    codes: dict[str, int | None]
    # The NAME of each 'phase:NAME' in `codes`, and where the rig file has it.
    phases: dict[str, Place] = field(default_factory=dict)


@dataclass(frozen=True)
class LightSensor:
    """A photodiode on one channel of a device. With no `device`, that is the hand's device."""

    channel: str
    device: DeviceConfig[Driver[Any]] | None = None


@dataclass(frozen=True)
class Rig:
    """The hardware that a rig file describes. `device` is None for the mock encoder.

    A rig with two hands has them in `hands`, under 'left' and 'right'. Its own `device`,
    `geometry`, `homing` and `motors` are then those of the hand that `side` names, which at first
    is the file's `usual_hand`. If the file has only one hand, `hands` and `side` are empty.

    `rate` is the number of ticks in a second. `max_gap` is the longest time, in seconds, that may
    pass without a reading, a tick or a flip. `realtime` asks the operating system to run the loop
    ahead of other programs. An MRI scanner's pulses come either as presses of the `trigger_keys`,
    or through the device `trigger`.
    """

    path: Path
    name: str
    description: str
    rate: float
    max_gap: float
    realtime: bool
    display: DisplaySettings
    trigger_keys: tuple[str, ...]
    device: DeviceConfig[Driver[Any]] | None = None
    geometry: Geometry | None = None  # None: the driver's default geometry is used
    homing: Homing = "never"  # when the device needs it: 'always', 'after_loss' or 'never'
    motors: Motors | None = None
    markers: tuple[MarkerConfig, ...] = ()
    drops_markers: bool = False  # True in a dry run, which sends no markers
    has_default_trigger_keys: bool = False  # True if the file gives no `trigger_keys`
    trigger: DeviceConfig[TriggerInput[Any]] | None = None
    light_sensor: LightSensor | None = None
    latency: Latency | None = None
    hands: dict[str, RigHand] = field(default_factory=dict)
    side: str = ""
    record: tuple[RecordedSignal, ...] = ()  # the signals to record beside the hand, such as EMG
    fingerprint: str = ""  # a hash that changes whenever the motors must be commissioned again

    def for_hand(self, side: str) -> "Rig":
        """This rig with only one of its two hands."""
        return replace(self, **vars(self.hands[side]), hands={}, side=side)

    def each_hand(self) -> dict[str, "Rig"]:
        """Return a one-handed rig for each hand, under 'left' and 'right', or under 'hand'."""
        return {side: self.for_hand(side) for side in self.hands} or {ONE_HAND_NAME: self}

    @property
    def has_motors(self) -> bool:
        """Whether any hand has motors."""
        return any(hand.motors for hand in self.hands.values()) or self.motors is not None

    @property
    def simulated(self) -> bool:
        """Whether a simulated participant takes the place of a device."""
        return self.device is None


def load_rig(name_or_path: str | Path, allow_code: bool = False) -> Rig:
    """Read a rig file, by its path, or by the name of one that comes with reachrig.

    A rig file may name a Python file as its driver, and reading it runs that code. If that file
    lies in a session folder, it is run only with `allow_code`.
    """
    path = find("rig", name_or_path)
    root = read_yaml(path)
    if not allow_code:
        refuse_stored_code(path, root)
    # The top-level keys that are not empty. An unknown key is refused here.
    sections = {key: node for key, node in root.fields(_RigFile.model_fields).items() if node.value}
    file = validate(_RigFile, root)
    _refuse_conflicts(file, sections)
    folder = path.resolve().parent
    hands = read_hands(root, folder) if "hands" in root.fields() else {}
    hand = hands[file.usual_hand] if hands else read_hand(root, folder)
    if any(each.motors for each in (hand, *hands.values())):
        _refuse_motor_keys_as_triggers(file, sections)
    for name in ("markers", "trigger", "light_sensor"):
        if name in sections and hand.device is None:
            raise sections[name].error("The mock rig opens no device.", f"Remove '{name}'.")
    trigger = None
    if "trigger" in sections:
        trigger = read_device_config(TriggerInput, sections["trigger"], folder)
        trigger.build()  # which checks its settings
    # A wired trigger box that also types a key would have each of its pulses counted twice.
    default_keys = () if trigger else TRIGGER_KEYS
    return Rig(
        path=path,
        name=file.name or path.stem,
        description=file.description,
        rate=file.rate,
        max_gap=file.max_gap,
        realtime=file.realtime,
        display=file.display,
        trigger_keys=default_keys if file.trigger_keys is None else file.trigger_keys,
        **vars(hand),
        hands=hands,
        side=file.usual_hand if hands else "",
        record=read_record(sections.get("record"), folder),
        has_default_trigger_keys=file.trigger_keys is None,
        markers=_read_marker_outputs(sections["markers"], folder) if "markers" in sections else (),
        trigger=trigger,
        light_sensor=_read_light_sensor(sections.get("light_sensor"), hand.device, folder),
        latency=file.latency,
        fingerprint=_fingerprint(root, hands.values() or [hand]),
    )


def _fingerprint(root: Node, hands: Iterable[RigHand]) -> str:
    """Return a hash of all the file's settings, and of the code of a lab's own motor drivers."""
    # `doctor` itself writes the latency, which has nothing to do with the motors.
    digest = sha256(json.dumps(root.plain() | {"latency": None}, sort_keys=True).encode())
    for hand in hands:
        if hand.motors and hand.device and hand.device.file:
            digest.update(hand.device.file.read_bytes())
    return digest.hexdigest()


def _refuse_conflicts(file: _RigFile, sections: dict[str, Node]) -> None:
    """Refuse a setting that another one leaves without effect."""
    if file.max_gap < 2 / file.rate:
        hint = f"Raise it to {ceil(2000 / file.rate)} ms or more, or raise the rate."
        raise sections["max_gap"].error("This is shorter than two ticks of the loop.", hint)
    if "usual_hand" in sections and "hands" not in sections:
        raise sections["usual_hand"].error("This rig has one hand.", "Remove 'usual_hand'.")
    if file.display.fullscreen and "window" in file.display.model_fields_set:
        hint = "Remove 'window', or add 'fullscreen: false'."
        raise sections["display"].fields()["window"].error("A full screen has no window.", hint)


def _refuse_motor_keys_as_triggers(file: _RigFile, sections: dict[str, Node]) -> None:
    """Refuse a scanner's box that would type the keys which switch the motors on and off."""
    for key in ("f1", "f2"):
        if key in (file.trigger_keys or ()):
            problem = f"On a rig with motors, {key.upper()} switches them."
            raise sections["trigger_keys"].error(problem, "Have the box type another key.")


def _read_light_sensor(
    node: Node | None, hand_device: DeviceConfig[Driver[Any]] | None, folder: Path
) -> LightSensor | None:
    """Read the section `light_sensor`, and check that its channel exists."""
    if node is None or hand_device is None:
        return None
    fields = node.fields(("channel", "device"))
    if "channel" not in fields:
        raise node.error("'channel' is missing.", "Name the photodiode's, like 'channel: light'.")
    device = read_device_config(Driver, fields["device"], folder) if "device" in fields else None
    name = fields["channel"].text()
    channels = (device or hand_device).build().channels
    if name not in channels:
        hint = f"Its channels are: {', '.join(channels)}."
        raise fields["channel"].error(f"'{name}' is no channel of the device.", hint)
    return LightSensor(name, device)


def _read_marker_outputs(node: Node, folder: Path) -> tuple[MarkerConfig, ...]:
    """Read one output, a list of them, or a mapping of names to them."""
    if isinstance(node.value, list):
        return tuple(_read_marker_output(output, folder) for output in node.value)
    outputs = node.value if isinstance(node.value, dict) and "driver" not in node.value else {}
    if outputs and all(isinstance(output.value, dict) for output in outputs.values()):
        return tuple(_read_marker_output(output, folder, name) for name, output in outputs.items())
    return (_read_marker_output(node, folder),)


def _read_marker_output(node: Node, folder: Path, given_name: str = "") -> MarkerConfig:
    """Read one output. `given_name` is its key under `markers`, if it has one.

    Its `events` give codes, like `{go_shown: 1}`. An output that can send names may list events
    instead, like `[go_shown]`, and with no `events` it sends the name of every event.
    """
    config = read_device_config(MarkerOutput, node, folder, "events")
    output = config.build()
    events = node.fields().get("events") if isinstance(node.value, dict) else None
    output_name = given_name or config.name
    if output.needs_codes and events is None:
        # The rig file gives it no codes, so it sends only those that a paradigm gives.
        return MarkerConfig(output_name, config, {})
    if output.needs_codes and events and not isinstance(events.value, dict):
        hint = "Give each event a number, like 'events: {go_shown: 1, movement_start: 2}'."
        raise events.error("This output sends numbers.", hint)
    if events is None:
        return MarkerConfig(output_name, config, dict.fromkeys(MARKER_EVENTS))
    gives_codes = isinstance(events.value, dict)
    entries = events.fields() if gives_codes else {item.text(): item for item in events.items()}
    if not entries:
        raise events.error("This output would send nothing.", "Name an event, or remove it.")
    codes: dict[str, int | None] = {}
    phases: dict[str, Place] = {}
    for name, entry in entries.items():
        if name.startswith("phase:"):  # checked later, since a lab's own task may add phases
            phases[name.removeprefix("phase:")] = entry.place
        elif name not in MARKER_EVENTS:
            raise entry.error(f"There is no event '{name}'.", suggest(name, MARKER_EVENTS))
        codes[name] = _read_marker_code(entry, output.highest_code) if gives_codes else None
    return MarkerConfig(output_name, config, codes, phases)


def _read_marker_code(node: Node, highest: int) -> int:
    """Read a code, written like 16 or 0x10, and refuse one that the output cannot send."""
    text = node.text()
    try:
        code = int(whole_number(text))
    except ValueError:
        code = 0  # which is refused below
    if not 1 <= code <= highest:
        raise node.error(f"'{text}' cannot be sent.", f"Use a whole number from 1 to {highest}.")
    return code
