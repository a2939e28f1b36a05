"""Everything between a rig file and the devices that it names.

- Reading the rig file: `config`, with `hand_config`, `record_config` and `plugins`.
- What a driver must do: `driver`. The drivers themselves are in the folder `drivers/`.
- During a session: `connect` opens the devices. A hand's counts then pass from `reconnector`, which
  keeps the device open, through `stream`, which times them, to `position`, which turns them into
  metres with a `geometry`. `markers`, `trigger` and `record` serve the other devices, and `motors`
  a robot's motors.
- Checks before a session: `paradigm_check`, `trial_needs` and `preflight`.
- The commands that measure a rig: `doctor` and `calibration`.
"""
