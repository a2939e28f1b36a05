"""The built-in words for the participant, which the setting `messages` can replace.

Each key names the occasion on which its words are shown. Those that begin with 'introduce_' explain
the start circle and each way of getting back to it. Those with 'report_' ask for a direction, and
those with 'ask_' say how to answer a question. 'home_questioned' is shown when homing would put the
device's zero far from where it was.
"""

from rig.paradigm.columns import COMMON_FAULTS

MESSAGE_S = 0.5  # the least time for which a fault's message is shown
MESSAGES = {
    **{fault.name: fault.message for fault in COMMON_FAULTS},
    "total": "Total",
    "key": "Press the space bar to go on.",
    "back": "The left arrow goes back.",
    "ready": "We will now go on from where we stopped. Ready?",
    "experimenter": "Please wait for the experimenter.",
    "introduce_start": "Move the dot to the start,\nand keep still there.",
    "introduce_ring": "Come back after each movement.\nThe ring shrinks as you get near.",
    "introduce_cursor": "After each movement,\nbring the dot back.",
    "introduce_robot": "After each movement, relax.\nThe handle brings you back.",
    "introduce_none": "After each movement,\ncome back to the start.",
    "trigger": "Waiting for the scanner.",
    "paused": "Paused.",
    "lost": "Please wait: the device is not answering.",
    "lifted": "Put the pen on the tablet.",
    "motors_off": "Please wait: the robot's motors are off.",
    "unhomed": "Move to the home position, then press the space bar.",
    "home_questioned": "This is not where home was. Move there and press the space bar,\n"
    "or press it again if this is home.",
    "report_before": "Where will you aim?",
    "report_after": "Where did your hand go?",
    "report_hand": "Point there.",
    "report_keys": "Use the arrow keys,\nthen press the space bar.",
    "report_pointer": "Click or touch there.",
    "ask_scale": "Choose with the arrow keys, then press the space bar.",
    "ask_number": "Type a number, then press Enter.",
}
