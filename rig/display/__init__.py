"""The participant's screen and speaker. The only code that imports PsychoPy.

Other packages start the display process through `launch`. In that process, `process` sets
everything up and `frames` is the loop. The loop asks `pacer` when to draw, and has `painter` draw.

These words are used throughout the package:

- A refresh is a moment at which the screen begins to show a picture, 60 or more times a second.
- To swap is to hand a drawn frame to the graphics driver, which may keep a queue of them.
- A flip is the refresh at which a frame appears.
- The lead is how long before a refresh a frame must be swapped to appear at that refresh.
- The latch is the moment at which a frame takes the newest tick and its drawing begins.
"""
