"""Examine a whole rig: what is plugged in, the device, the loop, the screen, sound and disk.

`run_doctor` is the work of `reachrig doctor`, and returns a `Check` for each finding. It checks the
rig file, the sound and the disk itself. For the rest it opens a `GuideWindow`, which shows the
instructions, and starts the two child processes in `rig.hardware.probe`. One searches for devices.
The other, called the probe, opens the rig's devices and times the loop.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from rig.display.speaker import Speaker
from rig.errors import Command, InputError, JobError, Remedy
from rig.hardware.config import Rig
from rig.hardware.guide import NO_WINDOW, GuideWindow
from rig.hardware.latency import stale_latency
from rig.hardware.motors.approval import unapproved_motors
from rig.hardware.paradigm_check import missing_calibration, never_calibrated, unknown_phases
from rig.hardware.preflight import Check, disk_check, screen_checks
from rig.ipc.child import Child
from rig.ipc.links import DisplayLinks

# How long to wait for a child process. It is longer than any driver may wait for its device.
CHILD_TIMEOUT_S = 90


def run_doctor(
    rig: Rig,
    out_folder: Path = Path("sessions"),
    *,
    seconds: float = 2.0,
    tell: Callable[[str], object] = lambda instruction: None,
) -> list[Check]:
    """Check everything about a rig. With a light sensor, its delays are saved in the rig file.

    It takes some seconds, with the rig's window open. `seconds` is the length of each measurement,
    and `tell` is called with each instruction for the person. Devices and the window live in child
    processes, so any thread of any program may call this.
    """
    with ExitStack() as children:
        finder = Child("device search", "rig.hardware.probe:list_devices")
        children.callback(finder.stop)
        try:
            checks = [
                Check(f"found: {driver}", "ok", device.line)
                for driver, devices in finder.wait(CHILD_TIMEOUT_S).items()
                for device in devices
            ]
        except JobError as error:
            checks = [Check("found", "warning", str(error), "Reinstall the vendors' software.")]
        checks += _file_checks(rig)
        return [*checks, *_measure(rig, seconds, tell), _audio_check(rig), disk_check(out_folder)]


def _file_checks(rig: Rig) -> list[Check]:
    """What is wrong or missing in the rig file, as far as that can be told with no paradigm."""
    # An uncalibrated device fails if the length of its count is unknown, and else gets a warning.
    checks = [_failure("calibration", error) for error in missing_calibration(rig)]
    if not checks and (warning := never_calibrated(rig)):
        remedy = Remedy("Measure it with {}.", Command("calibrate --rig", rig.path))
        checks.append(Check("calibration", "warning", warning, InputError(warning, remedy).hint))
    checks += [_failure("motors", error) for error in unapproved_motors(rig)]
    for error in unknown_phases(rig):  # a marker is to be sent at a phase that no task here has
        hint = f"{error.hint} Only a paradigm whose own task has that phase will start."
        checks.append(_failure("markers", error)._replace(status="warning", hint=hint))
    return checks


def _measure(rig: Rig, seconds: float, tell: Callable[[str], object]) -> Iterator[Check]:
    """Check the screen, the devices and the loop.

    The loop is timed while the window draws, as it will be in a session.
    """
    with ExitStack() as children:
        links = DisplayLinks()  # shared memory, through which the probe draws in the window
        probe = Child("device", "rig.hardware.probe:probe", rig, seconds, links)
        children.callback(probe.stop)
        window = None
        try:
            window = children.enter_context(closing(GuideWindow(rig.display, links=links)))
            yield from screen_checks(rig, window.screen)
            # Without a sensor to measure them again, the saved delays may be out of date.
            if rig.light_sensor is None:
                yield from stale_latency(rig, window.screen)
        except (InputError, JobError) as error:
            yield _failure("screen", error)
        try:
            probe.wait(CHILD_TIMEOUT_S)  # until it has opened the devices
            outputs = [marker_config.output for marker_config in rig.markers]
            inputs = [hand.device for hand in rig.each_hand().values()]
            inputs += [recorded.device for recorded in rig.record]  # such as EMG
            devices = {config.key: config for config in inputs if config}.values()  # each only once
            names = [config.name for config in (*devices, *outputs, rig.trigger) if config]
            yield Check("device", "ok", f"Opened: {', '.join(names) or 'the mock encoder'}.")
            probe.send(window.screen if window else NO_WINDOW)
            # The probe sends an instruction for each stage, and then the list of its checks.
            while isinstance(message := probe.wait(CHILD_TIMEOUT_S + 2 * seconds), str):
                tell(message)
            yield from message
        except (InputError, JobError) as error:
            yield _failure("device", error)


def _failure(name: str, error: Exception) -> Check:
    """Turn an error into a failed check, with the error's hint apart from its message."""
    if isinstance(error, InputError):
        return Check(name, "failure", str(InputError(error.problem, "", error.place)), error.hint)
    return Check(name, "failure", str(error), "Restart the computer, and run this again.")


def _audio_check(rig: Rig) -> Check:
    if not rig.display.sound:
        return Check("audio", "ok", "Sound is switched off in the rig file.")
    try:
        speaker = Speaker({"beep": ""}, lambda signal: None, muted=False)
    except InputError as error:
        message = "No audio output can be opened, so paradigms with sounds will not start."
        return Check("audio", "warning", message, error.hint)
    speaker.close()
    latency_ms = 1000 * (speaker.latency_s or 0.0)
    return Check("audio", "ok", f"The default output reports a latency of {latency_ms:.0f} ms.")
