# Sainburg RL, Wang J (2002). Interlimb transfer of visuomotor rotations: independence of direction
# and final position information. Experimental Brain Research 145: 437-447. One arm adapts to a
# rotation of 30 degrees counter-clockwise, in eight directions, and then the other arm does. One
# group begins with the right arm, and one with the left.
#
# The design is after that paper. Its numbers were not checked against the paper's full text.
#
# Our choices: the distance, the numbers of trials, and a baseline for each hand, so that one hand's
# bias is not taken for transfer. Angles are taken at 3 cm.
name: designs-hand-transfer
description: One hand adapts to a rotation and then the other does, with a baseline for each.

factors:
  trained: [right, left]

let:
  other: = "left" if trained == "right" else "right"

defaults:
  target: {shuffle: [0, 45, 90, 135, 180, 225, 270, 315]}
  distance: 8 cm
  measure_at: 3 cm
  text_position: [0 cm, -9.5 cm]

parts:
  with_one_hand:
    hand: = side
    schedule:
      - {pause: key, text: '= "Now use your left hand." if side == "left" else "Now use your right hand."'}
      - trials: = 8 * cycles

schedule:
  - {use: with_one_hand, block: baseline, let: {side: = other, cycles: 3}}
  - {use: with_one_hand, block: baseline, let: {side: = trained, cycles: 3}}
  - {use: with_one_hand, block: training, let: {side: = trained, cycles: 12}, rotation: 30}
  - {use: with_one_hand, block: transfer, let: {side: = other, cycles: 12}, rotation: 30}

analysis:
  baseline: baseline
  baseline_by: hand
  bin: 8
  windows:
    naive: first 8 of training
    adapted: last 8 of training
    transfer: first 8 of transfer
