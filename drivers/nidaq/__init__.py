"""Drivers for National Instruments (NI) data acquisition boards, through the package nidaqmx.

`position` reads encoders and voltages, `motors` also drives a robot, and `digital` sends markers
and receives scanner pulses. `board` has what they all share.
"""
