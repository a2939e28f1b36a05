"""The launcher's window in which a rig file is written, in five numbered steps.

The user chooses the device (1), watches the hand move (2), chooses and measures the screen (3),
calibrates (4), and checks the whole rig (5). Each choice is an edit of the rig file's YAML text.
`FileEditor` holds that text in the widget `source`, and opens and saves it. An argument `data` is
the text read into dicts and lists, from which `shown_at` gives one value as a field shows it.

Calibration finds how far the hand moves for each of the device's counts, by having it moved to
marks that lie a known distance apart. The residual is the error that is left after that.
"""

from functools import partial
from pathlib import Path
from typing import Any

from PyQt6.QtGui import QGuiApplication
from PyQt6.QtWidgets import QLineEdit, QListWidget

from rig import units
from rig.api.devices import FoundDevice, find_devices, with_device
from rig.api.inputs import open_rig
from rig.api.starters import new_rig
from rig.console.look import Card, Label, button, column, row
from rig.errors import InputError
from rig.files.editing import plain, value_at, with_value
from rig.files.text import unsaved
from rig.gui.checks import ChecksPanel
from rig.gui.editor import FileEditor, shown_at
from rig.gui.hand_view import HandView
from rig.gui.jobs import Background, CommandProcess, Output
from rig.gui.widgets import DropDown, TextField, form, page, say_or_hide
from rig.hardware.config import Rig
from rig.hardware.paradigm_check import never_calibrated

# The kinds of device. Each is named for the rig file, of those that come with reachrig, from which
# a new file starts. With it go its driver, and the words that the list shows.
KINDS = {
    "mouse": ("mouse", "A mouse, as the pointer on the screen"),
    "raw-mouse": ("mouse", "A mouse, measured on the desk"),
    "tablet": ("tablet", "A pen tablet"),
    "joystick": ("joystick", "A joystick or gamepad"),
    "serial": ("serial", "A serial device that prints numbers"),
    "arduino": ("serial", "An arm on an Arduino with reachrig's sketch"),
    "knob": ("serial", "A knob on a US Digital QSB"),
    "nidaq": ("nidaq", "An arm on a National Instruments board"),
}
# The label of each further field, and the chain of keys to its value in the rig file. A field is
# shown only if the file has that value.
DETAIL_FIELDS = {
    "Baud rate": ("device", "baud"),
    "Its numbers": ("device", "fields"),
    "Counters": ("device", "counters"),
    "One count": ("geometry", "scale"),
    "Link lengths": ("geometry", "lengths"),
    "Counts a turn": ("geometry", "counts_per_turn"),
    "Start angles": ("geometry", "angles"),
}
SCREEN_SIZE = ("display", "size")


class RigEditor(FileEditor):
    """Edits a rig file. Its own argument `data` is the data folder, whose disk is checked too."""

    title, kind, help_section = "Set up a rig", "rig", "set-up-a-rig"

    def __init__(self, folder: Path, data: Path) -> None:
        super().__init__(folder)
        self.rig: Rig | None = None  # None while the text has a mistake
        self.calibrating: CommandProcess | None = None
        self._data = data
        self._found: list[FoundDevice] = []
        self._text_was_typed = False  # whether the user has typed in the YAML text itself
        self._can_calibrate = False
        # Each of these runs slow work on a thread, and gives any error to the method named.
        self._reading = Background(self, self._show_mistake)
        self._finding = Background(self, self.show_problem)
        self.found = QListWidget()  # the devices that are plugged in
        self.hand = HandView()
        self.checks = ChecksPanel("5  Check")
        self.kinds = DropDown({words: name for name, (_, words) in KINDS.items()})
        self.kinds.setPlaceholderText("As the text says")
        self.screens = DropDown()
        self.port = self.text_field(_port_of, _with_port)
        self.details = {
            path: self.text_field_at(*path, is_list=True) for path in DETAIL_FIELDS.values()
        }
        self.sides = [self._size_field(axis) for axis in (0, 1)]  # the picture's width and height
        self.calibration = Label(wrap=True)  # says whether and when the rig was calibrated
        self.distance = TextField("8 cm")  # between the calibration's marks
        self.calibrate = button("Ca&librate", lambda: self.save(self._calibrate))
        self._lay_out()
        self.found.itemSelectionChanged.connect(self._choose_found)
        self.kinds.activated.connect(lambda: self.choose_kind(self.kinds.currentData()))
        self.screens.activated.connect(self._choose_screen)
        self.source.textChanged.connect(self._note_typing)
        self.hand.watch_requested.connect(self._watch)
        self.checks.check_requested.connect(lambda: self.save(self._check))
        self.checks.changed.connect(self._check_changed)
        self.look_for_devices()

    def _lay_out(self) -> None:
        details = dict(zip(DETAIL_FIELDS, self.details.values(), strict=True))
        self._form = form(
            {"&Found here": self.found, "&It is": self.kinds, "&Port": self.port, **details}
        )
        self.found.setFixedHeight(64)
        self.found.setStyleSheet("QListWidget { border: 1px solid #b7bfca; padding: 3px; }")
        again = button("Look &again", self.look_for_devices)
        device = row(Label("1  Choose the device", "heading"), None, again)
        self.add_tabs(page(device, self._form, None, scrolls=True), "De&vice")
        width, height = self.sides
        size = row(width, Label("wide, by"), height, Label("high"))
        screen = Card(
            Label("3  Choose the screen, and measure its picture", "heading", wrap=True),
            form({"Scree&n": self.screens, "Si&ze": size}),
        )
        self.distance.setFixedWidth(70)
        heading = Label("4  Calibrate", "heading")
        marks = Label("Marks", "muted"), self.distance, Label("apart", "muted")
        calibration = Card(row(heading, None, *marks, self.calibrate), self.calibration)
        new = button("New", partial(self.choose_kind, "mouse"))
        left = column((self.tabs, 7), (self.hand, 5))
        right = column(screen, calibration, (self.checks, 1), self.check_result_card)
        self.setLayout(column(self.header(new), (row((left, 1), (right, 1), spacing=12), 1)))
        self.resize(1140, 700)
        self.found.setFocus()

    def _size_field(self, axis: int) -> QLineEdit:
        """Make the field for the picture's width (0) or its height (1)."""

        def write(text: str, typed: str) -> str:
            sides = [field.text().strip() for field in self.sides]
            if not all(sides):
                return with_value(text, SCREEN_SIZE, None)
            return with_value(text, SCREEN_SIZE, list(map(_with_default_unit, sides)))

        def read(data: Any) -> str:
            return shown_at(data, (*SCREEN_SIZE, axis)) or self._size_typed_so_far(axis)

        size_field = self.text_field(read, write)
        size_field.setPlaceholderText("cm")
        return size_field

    def _size_typed_so_far(self, axis: int) -> str:
        """What the field for the width or the height shows while the text has no size.

        The size is written only once both are typed, so the first must stay in its field till then.
        """
        return "" if all(field.text() for field in self.sides) else self.sides[axis].text()

    def look_for_devices(self) -> None:
        """Look for devices, in the background."""
        self._found = []
        self.found.clear()
        self.found.addItem("Looking…")
        self._finding.call(find_devices, self._list_found)

    def _list_found(self, devices: list[FoundDevice]) -> None:
        self.found.clear()
        self._found = devices
        self.found.addItems([device.title for device in devices] or ["Nothing was found."])

    def _choose_found(self) -> None:
        """Use the device that was clicked. One that needs another driver begins a new file."""
        if self.found.selectedItems() and (number := self.found.currentRow()) < len(self._found):
            device = self._found[number]
            present_driver, _ = KINDS.get(self.kinds.currentData(), ("", ""))
            if present_driver == device.rig:  # its shipped rig file is named for its driver
                self.edit(partial(with_device, settings=device.settings))
            else:
                self.choose_kind(device.rig, device.settings)

    def choose_kind(self, name: str, settings: dict[str, Any] | None = None) -> None:
        """Begin a new file for this kind of device. The screen, and a serial port, carry over.

        `settings` are the keys under `device` that pick out one particular device.
        """
        try:
            old = plain(self.source.text()) if self.source.text() else {}
        except InputError:  # nothing can be carried over from a text that is not valid YAML
            old = {}
        new_driver, _ = KINDS[name]
        if settings is None and value_at(old, ("device", "driver")) == new_driver == "serial":
            settings = {key: value_at(old, ("device", key)) for key in ("port", "usb")}

        def carry_over(text: str) -> str:
            for key in ("screen", "size"):
                text = with_value(text, ("display", key), value_at(old, ("display", key)))
            return with_device(text, settings or {})

        def begin() -> None:
            self.begin_new_file(lambda path: new_rig(path, name))
            if old:
                self.edit(carry_over)
            self._text_was_typed = False

        if self.untitled and not self._text_was_typed:
            return begin()  # nothing is lost that would be worth a question
        if old:
            self.show_data(old)  # the list shows the present kind, if the question is cancelled
        self.offer_to_save(begin)

    def _note_typing(self) -> None:
        self._text_was_typed |= self.source.hasFocus()

    def _choose_screen(self) -> None:
        self.edit(partial(with_value, path=("display", "screen"), value=self.screens.currentData()))

    def show_data(self, data: Any) -> None:
        """Make the fields show the text."""
        super().show_data(data)
        self.kinds.setCurrentIndex(self.kinds.findData(_kind_of(data)))
        self._form.setRowVisible(self.port, shown_at(data, ("device", "driver")) == "serial")
        for path, field in self.details.items():
            is_plain = "[" not in shown_at(data, path)  # a calibrated scale is a matrix
            self._form.setRowVisible(field, is_plain and value_at(data, path) is not None)
        self.screens.clear()
        for number, screen in enumerate(QGuiApplication.screens()):
            size = screen.size() * screen.devicePixelRatio()
            words = f"Screen {number}: {size.width()} × {size.height()} pixels"
            self.screens.addItem(words, str(number))
        chosen = shown_at(data, ("display", "screen")) or "0"
        if self.screens.findData(chosen) < 0:
            self.screens.addItem(f"Screen {chosen}: not connected", chosen)
        self.screens.setCurrentIndex(self.screens.findData(chosen))

    def check_text(self) -> None:
        """Read the text as a rig file, in the background. No device is opened."""
        path, text = self.path, self.source.text()

        def read() -> tuple[Rig, str]:
            with unsaved(path, text):  # reading `path` gives this text meanwhile
                rig = open_rig(path)
            return rig, never_calibrated(rig)

        self._reading.call(read, lambda result: self._show_rig(*result))

    def _show_rig(self, rig: Rig, warning: str) -> None:
        """Show a rig whose file has no mistakes. It has a `warning` if never calibrated."""
        before, self.rig = self.rig, rig
        self.show_fine("The file has no mistakes.")
        if self.hand.is_watching and (before and _hand_settings(before)) != _hand_settings(rig):
            self.hand.watch(rig)
        date = rig.geometry.calibrated if rig.geometry else ""
        if warning:
            hint = "The rig's screen will lead your hand to a few marks."
            say_or_hide(self.calibration, f"{warning} {hint}", "warning")
        elif not date:
            say_or_hide(self.calibration, "This device needs no calibration.", "muted")
        elif not self.calibration.text().startswith(f"Calibrated on {date}."):
            say_or_hide(self.calibration, f"Calibrated on {date}.", "ok")
        self._can_calibrate = bool(warning or date)
        self._enable_buttons()

    def _show_mistake(self, error: Exception) -> None:
        self.rig = None
        self.show_problem(error)
        self._enable_buttons()

    def _enable_buttons(self) -> None:
        is_busy = self.is_busy
        is_ready = self.rig is not None and not is_busy
        self.tabs.setEnabled(not is_busy)  # the file may be about to change
        self.calibrate.setEnabled(is_ready and self._can_calibrate)
        self.checks.button.setEnabled(is_ready)
        self.hand.button.setEnabled(is_ready or self.hand.is_watching)

    def _watch(self) -> None:
        self._finish_typing()
        if self.rig:
            self.hand.watch(self.rig)  # if the text has just changed, `_show_rig` opens it anew

    def _calibrate(self) -> None:
        """Run `reachrig calibrate` on the saved file, which it will write its result into."""
        self.hand.stop()
        distance = self.distance.text().strip()
        options = [f"--rig={self.path}", f"--distance={_with_default_unit(distance)}"]
        self.calibrating = CommandProcess(self, ["calibrate", *options])
        self.calibrating.ended.connect(self._calibrated)
        say_or_hide(self.calibration, "Follow the rig's screen. Esc there gives up.", "heading")
        self.set_busy(True)
        self._enable_buttons()

    def _calibrated(self, exit_code: int, output: Output) -> None:
        """Show how the calibration ended, and if it worked, load the file that it has changed."""
        self.calibrating = None
        self.set_busy(False)
        self.activateWindow()
        lines = output.text.splitlines()
        residual = " ".join(line for line in lines if line.startswith("Residual"))
        if exit_code:
            why = output.text.rpartition("Error: ")[2].strip()
            say_or_hide(self.calibration, f"{residual} {why}".strip(), "failure")
        else:
            self.open(self.path)
            date = shown_at(plain(self.source.text()), ("geometry", "calibrated"))
            say_or_hide(self.calibration, f"Calibrated on {date}. {residual}", "ok")
            self.saved.emit(self.path)
        self._enable_buttons()

    def _check(self) -> None:
        self.hand.stop()
        self.checks.run(partial(open_rig, self.path), self._data)

    def _check_changed(self) -> None:
        self.set_busy(self.checks.work.busy)
        if not (self.checks.work.busy or self.has_edits):
            self.open(self.path)  # with a light sensor, the check writes the screen's delays
        self._enable_buttons()

    def shut_down(self) -> None:
        """Close the device."""
        super().shut_down()
        self._reading.forget()
        self._finding.forget()
        self.hand.stop()


def _hand_settings(rig: Rig) -> object:
    """All of a rig that decides how its hand is read, for comparing two rigs."""
    return rig.device and rig.device.key, rig.geometry


def _with_default_unit(typed: str) -> str:
    """Add 'cm' to a bare number, since the fields ask for centimetres."""
    typed = typed.replace(",", ".")
    _, unit = units.split(typed) or (None, None)
    return f"{typed} cm" if unit == "" else typed


def _kind_of(data: Any) -> str:
    """Which of the KINDS a rig file resembles."""
    driver, protocol, raw = (
        shown_at(data, ("device", key)) for key in ("driver", "protocol", "raw")
    )
    if driver == "serial":
        return {"frames": "arduino", "qsb": "knob"}.get(protocol, driver)
    return "raw-mouse" if raw == "true" else driver


def _port_of(data: Any) -> str:
    """A serial device's port as its field shows it: a name such as 'COM4', or 'USB' and an id."""
    usb = shown_at(data, ("device", "usb"))
    return f"USB {usb}" if usb else shown_at(data, ("device", "port"))


def _with_port(text: str, typed: str) -> str:
    """The rig file's text, with the port that was typed in that field."""
    if not typed:
        raise InputError("A serial device needs a port.", "Type one, such as COM4.")
    if typed.startswith("USB "):
        return with_device(text, {"port": None, "usb": typed.removeprefix("USB ")})
    return with_device(text, {"usb": None, "port": typed})
