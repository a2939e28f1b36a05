"""The paradigms, rig files and half-finished sessions that the benchmarks run."""

from pathlib import Path

from benchmarks import feeder
from rig.engine.records import Signal
from rig.engine.registry import open_paradigm
from rig.paradigm.hands import SIDES
from rig.running.dry import run_dry
from rig.running.plan import Plan
from rig.running.prepare import prepare
from rig.simulation.body import Body
from rig.simulation.stand_in import StandIn

USUAL_TRIALS = 900


def paced_paradigm(folder: Path, seconds: float) -> Path:
    """A trial for each of the feeder's reaches. It shows what the peers show: three circles."""
    return _write(
        folder / "paced.yaml",
        "name: paced",
        "defaults: {distance: 8 cm, rotation: 30, hold: 150 ms, feedback_time: 150 ms,",
        "           return_guide: cursor}",
        f"schedule: [{{block: rotation, trials: {round(seconds / feeder.REACH_S) + 60}}}]",
    )


def adaptation_paradigm(folder: Path, trials: int) -> Path:
    """A study as labs run it: eight targets, a score, and a rotation between two plain blocks."""
    return _write(
        folder / f"adaptation-{trials}.yaml",
        "name: adaptation",
        "defaults:",
        "  distance: 8 cm",
        "  target: {shuffle: [0, 45, 90, 135, 180, 225, 270, 315]}",
        "  intertrial: 1.5 s",
        "  reward_zone: [-6, 6]",
        "  score: = 1 if in_zone else 0",
        "schedule:",
        f"  - {{block: baseline, trials: {trials // 5}}}",
        f"  - {{block: rotation, trials: {trials - 2 * (trials // 5)}, rotation: 30}}",
        f"  - {{block: washout, trials: {trials // 5}}}",
    )


def median_paradigm(folder: Path, trials: int) -> Path:
    """A rotation that follows the median of all the reaches so far."""
    return _write(
        folder / f"median-{trials}.yaml",
        "schedule:",
        "  - {trials: 5}",
        f"  - trials: {trials - 5}",
        '    rotation: = 10 - median(past("hand_angle_deg"))',
    )


# Settings that bring in a family of features, for `paradigm_with`.
FEATURES = {
    "events, a region and a question": (
        "  events: [{name: jump, at_radius: 3 cm, for: 100 ms, set: {shift: [1 cm, 0 cm]}}]",
        "  regions: [{name: ring, shape: circle, position: [0 cm, 4 cm], radius: 1 cm}]",
        "  ask: [{name: seen, text: Did it jump, keys: {left: no jump, right: jump}}]",
    ),
    "two cursors": (
        "  left: {start: [-6 cm, 0 cm], rotation: 30}",
        "  right: {start: [6 cm, 0 cm]}",
    ),
    "a curl field": ("  force: {curl: 10 Ns/m}", "  ends_by: stop", "  return_guide: robot"),
}


def paradigm_with(feature: str, folder: Path, trials: int) -> Path:
    """Plain reaches, with the settings of one of `FEATURES`."""
    return _write(
        folder / f"feature-{trials}.yaml",
        "defaults:",
        "  distance: 8 cm",
        *FEATURES[feature],
        f"schedule: [{{trials: {trials}}}]",
    )


def table_paradigm(folder: Path, rows: int, expressions: bool) -> Path:
    """A table of trials for 16 groups and 3 days. With `expressions`, each row has its own."""
    name = f"table-{rows}-{'expressions' if expressions else 'plain'}"
    lines = ["target,distance_cm,rotation,block"]
    for row in range(rows):
        rotation = f"= direction * size * {row / rows}" if expressions else f"{row % 31}"
        lines.append(f"{45 * (row % 8)},{8 + row % 3},{rotation},block{10 * row // rows}")
    _write(folder / f"{name}.csv", *lines)
    return _write(
        folder / f"{name}.yaml",
        "days: 3",
        "factors: {direction: [1, -1], size: [15, 30, 45, 60], seen: [online, endpoint]}",
        "defaults: {feedback: = seen, shift: ['= direction * size * mm / 100', 0 cm]}",
        f"schedule: [{{table: {name}.csv}}]",
    )


def serial_rig(folder: Path, rate: int, priority: bool, refresh: int, two_hands: bool) -> Path:
    """Write a rig file for the feeder's port."""
    scale = f"kind: cartesian, scale: {feeder.COUNT_M * 1e3:g} mm, origin: [0, 0]"
    fields: tuple[str, ...] = feeder.FIELDS
    geometry = ["homing: never", f"geometry: {{{scale}}}"]
    if two_hands:
        fields, geometry = feeder.TWO_HAND_FIELDS, ["hands:"]
        for side in SIDES:
            geometry += [f"  {side}:", "    homing: never"]
            geometry.append(f"    geometry: {{{scale}, channels: [{side}_x, {side}_y]}}")
    return _write(
        folder / "serial.yaml",
        "name: benchmark",
        f"rate: {rate} Hz",
        f"realtime: {str(priority).lower()}",
        f"device: {{driver: serial, port: '{folder / 'port'}', protocol: lines,",
        f"         fields: [{', '.join(fields)}]}}",
        *geometry,
        f"display: {{size: [64 cm, 40 cm], refresh: {refresh} Hz, sound: false}}",
    )


def mock_rig(folder: Path, rate: int) -> Path:
    """Write a rig file for the mock encoder."""
    return _write(folder / "mock.yaml", "name: mock", f"rate: {rate} Hz", "device: {driver: mock}")


def plan(paradigm: str | Path, out: Path, assignments: list[str]) -> Plan:
    """Not marked as simulated, so that a real rig may go on with it."""
    return prepare(
        open_paradigm(paradigm), "P01", out, assignments=assignments, seed=1, fresh=True,
        default_to_first_level=True, stand_in=StandIn("state-space"), simulate_earlier=True,
    )  # fmt: skip


def participant() -> Body:
    """The default simulated participant."""
    return StandIn("state-space").build(1)


def simulated_seconds(session: Plan) -> float:
    """Dry-run and store all of it. Returns its length."""
    return float(run_dry(session, participant()).health.summary()["seconds"])


def begun_session(session: Plan, stop_s: float) -> Path:
    """Simulated until the experimenter stops it at `stop_s`."""
    body = participant()
    body.send(stop_s, Signal("command", "stop"))
    return run_dry(session, body).folder.path


def _write(path: Path, *lines: str) -> Path:
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path
