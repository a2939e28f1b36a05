"""Find the driver that a rig file names, and make it with the file's settings.

`driver: serial` is looked up among the entry points, which are the names under which installed
Python packages announce their classes (reachrig's are in its pyproject.toml). `driver:
my_file.py:MyDriver` is loaded from that file, beside the rig file.

`read_device_config` turns a device's section into a `DeviceConfig`, whose `build` does the rest. A
`Node` is a value of the file's YAML that knows its own line, for error messages.
"""

import json
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, Generic, TypeVar

from rig.errors import InputError, Option, Remedy, suggest
from rig.files.code import load_class
from rig.files.models import validate
from rig.files.nodes import Node
from rig.hardware.driver import Device, Driver, MarkerOutput, TriggerInput

DeviceType = TypeVar("DeviceType", bound=Device[Any])

# The entry point group in which packages register each kind of device.
ENTRY_POINT_GROUPS: dict[type, str] = {
    Driver: "reachrig.drivers",
    MarkerOutput: "reachrig.markers",
    TriggerInput: "reachrig.triggers",
}


def installed(base: type) -> dict[str, metadata.EntryPoint]:
    """The entry points of the installed drivers of one kind, by name."""
    return {
        entry_point.name: entry_point
        for entry_point in metadata.entry_points(group=ENTRY_POINT_GROUPS[base])
    }


@dataclass(frozen=True)
class DeviceConfig(Generic[DeviceType]):
    """A device as the rig file describes it, from which `build` makes the device's driver.

    `driver` and `options` are the driver's name and settings, as the file has them. `base` is the
    class that the driver must derive from, and `folder` is the rig file's folder. Since it holds no
    open device, it can be sent to another process.
    """

    base: type[DeviceType]
    driver: Node
    options: Node
    folder: Path

    @property
    def name(self) -> str:
        """The driver's name, as the rig file gives it."""
        return self.driver.text()

    @property
    def key(self) -> str:
        """A text that is equal for two sections which describe one and the same device."""
        return json.dumps([self.name.lower(), self.options.plain()], sort_keys=True)

    @property
    def file(self) -> Path | None:
        """The Python file of a driver that is named like 'my_file.py:MyDriver', or else None."""
        file = self.name.rpartition(":")[0]
        if not file.endswith(".py"):
            return None
        return (self.folder / file.replace("\\", "/")).resolve()

    def build(self) -> DeviceType:
        """Make the device and check its options, without opening it."""
        driver_class = self._from_file() if ".py" in self.name else self._from_package()
        if not (isinstance(driver_class, type) and issubclass(driver_class, self.base)):
            hint = f"Derive it from rig.hardware.driver.{self.base.__name__}."
            raise self.driver.error(f"'{self.name}' is not a {self.base.__name__}.", hint)
        options = validate(driver_class.Options, self.options, self.folder)
        try:
            return driver_class(options)
        except Exception as error:
            raise self.explain(error) from None

    def explain(self, error: Exception) -> InputError:
        """Turn a driver's error into one that names the line of the setting at fault."""
        if not isinstance(error, InputError):
            problem = f"The {self.name} driver failed: {_error_in_one_line(error)}"
            return self.driver.error(problem, "Check the device, its cable and its settings.")
        at_fault = self.options.fields().get(error.place.setting, self.driver)
        return error.at(at_fault.place)

    def _from_package(self) -> Any:
        """Return the class that an installed package has registered under the driver's name."""
        entry_points = installed(self.base)
        if self.name.lower() not in entry_points:
            names = list(entry_points)
            if self.base is Driver:
                names.append("mock")
            raise self.driver.error(f"There is no driver '{self.name}'.", suggest(self.name, names))
        try:
            return entry_points[self.name.lower()].load()
        except Exception as error:
            problem = f"The {self.name} driver cannot be loaded: {_error_in_one_line(error)}"
            raise self.driver.error(problem, "Install its package again.") from None

    def _from_file(self) -> Any:
        """Return the class that a name like 'my_file.py:MyDriver' stands for."""
        path = self.file
        class_name = self.name.rpartition(":")[2]
        if path is None:
            raise self.driver.error("This names no class.", "Write it like 'my_file.py:MyDriver'.")
        if not path.is_file():
            sentence = "Put it beside the rig file. To resume, name the original rig file with {}."
            remedy = Remedy(sentence, Option("rig"))
            raise InputError(f"There is no file {path}.", remedy, self.driver.place)
        return load_class(path, class_name, self.driver.place)


def read_device_config(
    base: type[DeviceType], node: Node, folder: Path, *other_keys: str
) -> DeviceConfig[DeviceType]:
    """Read the section of one device, like `{driver: serial, port: COM3}` or just `mouse`.

    `other_keys` are keys that the caller reads itself, and that are not passed to the driver.
    """
    fields = node.fields() if isinstance(node.value, dict) else {"driver": node}
    if "driver" not in fields or not fields["driver"].value:
        raise node.error("'driver' is missing.", "Name one, like 'driver: serial'.")
    options = {key: child for key, child in fields.items() if key not in ("driver", *other_keys)}
    return DeviceConfig(base, fields["driver"], Node(options, node.place), folder)


def _error_in_one_line(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0].rstrip(".")
    return f"{type(error).__name__}: {first_line}."
