"""Read the sections of a rig file that say how a hand is measured.

They are `device`, `geometry`, `homing` and `motors`. A rig with one hand has them at the top of the
file, and `read_hand` reads them. A rig with two has them under `hands: {left: ..., right: ...}`,
and `read_hands` reads both. A `Node` is a value of the file's YAML that knows its own line, for
error messages. Its `fields` gives a mapping's entries and, if told the known keys, refuses others.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from rig.engine.records import READING_FIELDS
from rig.errors import suggest
from rig.files.models import Model, validate
from rig.files.nodes import Node
from rig.hardware.driver import Driver, Homing
from rig.hardware.geometry import GEOMETRIES, Geometry, IgnoreCase
from rig.hardware.motors.settings import Motors, read_motors
from rig.hardware.plugins import DeviceConfig, read_device_config
from rig.paradigm.hands import SIDES

_DEFAULT_CHANNELS = ("x", "y")  # the channels that a geometry takes if it names none


class HandSections(Model):
    """The keys of one hand. They stand at the top of a rig file, or under `hands`."""

    # 'always', 'after_loss' (of the device) or 'never'. None leaves it to the driver.
    homing: Annotated[Homing | None, IgnoreCase] = None
    # These sections are checked later, since what each may hold depends on its `driver` or `kind`.
    device: Any = None
    geometry: Any = None
    motors: Any = None


@dataclass(frozen=True)
class RigHand:
    """How one hand is measured. `device` is None for the mock, which simulates a hand."""

    device: DeviceConfig[Driver[Any]] | None = None
    geometry: Geometry | None = None  # None: the driver's default geometry is used
    homing: Homing = "never"
    motors: Motors | None = None


def read_hand(node: Node, folder: Path, shared_device: Node | None = None) -> RigHand:
    """Read one hand's keys from `node`. If it names no device, it uses the `shared_device`.

    `folder` is the rig file's, in which a lab's own driver is looked for.
    """
    written = {
        key: child for key, child in node.fields().items() if key in HandSections.model_fields
    }
    sections = {key: child for key, child in written.items() if child.value}  # the non-empty ones
    validated = validate(HandSections, Node(written, node.place))
    device = written.get("device", shared_device)
    if device is None:
        raise node.error("'device' is missing.", "Add it, like 'device: {driver: serial}'.")
    config = read_device_config(Driver, device, folder)
    if config.name.lower() == "mock":
        config.options.fields(known=())  # refuses any option
        if without_effect := sections.keys() - {"device", "motors"}:
            name = min(without_effect)
            raise sections[name].error("The mock rig opens no device.", f"Remove '{name}'.")
        return RigHand(
            motors=read_motors(written["motors"], None, None) if "motors" in written else None
        )
    driver = config.build()
    geometry = _read_geometry(sections.get("geometry"), config, driver)
    homing = validated.homing or driver.homing
    if geometry and geometry.home and homing == "never":
        hint = "Remove 'home', or set 'homing: always'."
        raise sections["geometry"].fields()["home"].error("This rig is never homed.", hint)
    motors = None
    if "motors" in written:
        motors = read_motors(written["motors"], driver, geometry or driver.default_geometry())
    return RigHand(config, geometry, homing, motors)


def read_hands(root: Node, folder: Path) -> dict[str, RigHand]:
    """Read the section `hands`. A `device` at the top of the file is one that both hands share."""
    top = root.fields()
    for name in HandSections.model_fields:
        if name in top and name != "device":
            hint = "Move it under 'left' and 'right'."
            raise top[name].error(f"With 'hands', each hand has its own '{name}'.", hint)
    nodes = top["hands"].fields(SIDES)
    hands = {}
    for side in SIDES:
        if side not in nodes:
            hint = "Add it. A rig with one hand has 'device' and 'geometry' in place of 'hands'."
            raise top["hands"].error(f"'{side}' is missing.", hint)
        hand_keys = nodes[side].fields(HandSections.model_fields)
        if "device" in hand_keys and "device" in top:
            hint = "Keep the one at the top if the hands share it, and otherwise remove that one."
            raise hand_keys["device"].error("The file has a 'device' at its top too.", hint)
        hands[side] = read_hand(nodes[side], folder, top.get("device"))
    _refuse_mismatch(hands["left"], hands["right"], nodes["right"])
    return hands


def _refuse_mismatch(left: RigHand, right: RigHand, node: Node) -> None:
    """Refuse a mock hand beside a real one, and two hands that cannot share the same device."""
    if (left.device is None) != (right.device is None):
        raise node.error("Only one of the hands is the mock encoder.", "Make it both or neither.")
    # Two sections have the same `key` if they describe one and the same device.
    if left.device is None or right.device is None or left.device.key != right.device.key:
        return
    if left.motors or right.motors:
        raise node.error("A hand with motors cannot share its device.", "Give each its own.")
    driver = left.device.build()
    channels_read = []
    for hand in (left, right):
        geometry = hand.geometry or driver.default_geometry()
        assert geometry is not None
        channels_read.append(set(channel_indices(geometry, tuple(driver.channels))))
    if shared_channels := channels_read[0] & channels_read[1]:
        problem = (
            f"Both hands read the channel '{driver.channels[min(shared_channels)]}' of one device."
        )
        raise node.error(
            problem, "Name each hand's own under 'geometry', like 'channels: [x2, y2]'."
        )


def channel_indices(geometry: Geometry, channels: tuple[str, ...]) -> list[int]:
    """Return the index, among a driver's channels, of each one that the geometry takes.

    It takes `geometry.axes` of them: two, or one for a knob. If it names none, it takes x and y if
    the driver has them, and otherwise the driver's first ones.
    """
    names = geometry.channels
    if not names:
        defaults = _DEFAULT_CHANNELS[: geometry.axes]
        names = defaults if set(defaults) <= set(channels) else channels
    return [channels.index(name) for name in names[: geometry.axes]]


def _read_geometry(
    node: Node | None, device: DeviceConfig[Driver[Any]], driver: Driver[Any]
) -> Geometry | None:
    """Read the section `geometry`, and check it against the device's channels.

    Returns None if there is no such section, and the driver has a default geometry.
    """
    channels = tuple(driver.channels)
    for name in channels:
        if name in READING_FIELDS or channels.count(name) > 1:
            raise device.options.error(f"The channel name '{name}' is taken.", "Choose another.")
    if node is None:
        if driver.default_geometry() is None:
            hint = "Add one, like 'geometry: {kind: cartesian, scale: 0.01 mm}'."
            raise device.driver.error("This device needs a geometry, to give metres.", hint)
        return None
    fields = node.fields()
    if "kind" not in fields:
        raise node.error("'kind' is missing.", suggest("", GEOMETRIES))
    kind = fields["kind"].text()
    if kind.lower() not in GEOMETRIES:
        raise fields["kind"].error(f"There is no geometry '{kind}'.", suggest(kind, GEOMETRIES))
    geometry = validate(GEOMETRIES[kind.lower()], node)
    for name in geometry.channels:
        if name not in channels or geometry.channels.count(name) > 1:
            problem = "is named twice" if name in channels else "is no channel of the device"
            hint = f"Its channels are: {', '.join(channels)}."
            raise fields["channels"].error(f"'{name}' {problem}.", hint)
    if len(channels) < geometry.axes:
        problem = f"This geometry takes {geometry.axes} channels; the device has {len(channels)}."
        raise fields["kind"].error(problem, "Add a channel to the device, or use 'kind: knob'.")
    takes_all_channels = len(channels) == geometry.axes
    has_default_names = set(_DEFAULT_CHANNELS[: geometry.axes]) <= set(channels)
    if not (
        geometry.channels or takes_all_channels or has_default_names or driver.default_geometry()
    ):
        first = ", ".join(channels[: geometry.axes])
        hint = f"Name them under 'geometry', like 'channels: [{first}]'."
        raise node.error(f"It is not clear which of {', '.join(channels)} give the position.", hint)
    return geometry
