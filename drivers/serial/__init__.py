"""Drivers for devices on a serial port, which includes most USB boxes and Arduinos.

`position` reads a device's channels, with the decoders in `protocols`. `signals` sends markers and
receives scanner pulses. `port` finds and opens the port for all of them.
"""
