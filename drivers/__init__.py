"""The drivers that come with reachrig: position devices, marker outputs and trigger inputs.

Each derives from a base class in `rig.hardware.driver`, which says what its methods must do. The
entry points in pyproject.toml give each the name that a rig file uses, as in `driver: serial`.
"""
