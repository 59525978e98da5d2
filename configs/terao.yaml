# The design of Terao (2020), with SIMULATED responses. The design is rebuilt from the paper's text.
# The effects are round numbers with the signs that it reports; they are not its estimates.
title: The design of Terao (2020), simulated
seed: 1
replications: 500

test:
  blocks:  # CMC is conventional multiple choice and EM extended matching; 1 and 2 are the passages
    - {name: CMC-1, items: 3, format: one/page}
    - {name: CMC-2, items: 3, format: one/page}
    - {name: EM-1, items: 9, format: one/page}
    - {name: EM-2, items: 9, format: one/page}
booklets:  # a testlet on each passage
  - {items: [CMC-1, CMC-2], share: 35}
  - {items: [EM-1, EM-2], share: 35}
  - {items: [CMC-1, EM-2], share: 40}
  - {items: [EM-1, CMC-2], share: 40}

# A CMC item shows both distractors of its process: deletion, generalisation or integration.
# The three EM items of a process show the correct summary, its first distractor and its second.
item_columns:
  #         CMC-1   CMC-2   EM-1                  EM-2
  passage: [0,0,0,  1,1,1,  0,0,0, 0,0,0, 0,0,0,  1,1,1, 1,1,1, 1,1,1]
  D1:      [1,0,0,  1,0,0,  0,1,0, 0,0,0, 0,0,0,  0,1,0, 0,0,0, 0,0,0]  # unnecessary information
  D2:      [1,0,0,  1,0,0,  0,0,1, 0,0,0, 0,0,0,  0,0,1, 0,0,0, 0,0,0]  # necessary information left out
  G1:      [0,1,0,  0,1,0,  0,0,0, 0,1,0, 0,0,0,  0,0,0, 0,1,0, 0,0,0]  # episodes or examples kept
  G2:      [0,1,0,  0,1,0,  0,0,0, 0,0,1, 0,0,0,  0,0,0, 0,0,1, 0,0,0]  # a wrong superordinate
  I1:      [0,0,1,  0,0,1,  0,0,0, 0,0,0, 0,1,0,  0,0,0, 0,0,0, 0,1,0]  # only part of the author's intent
  I2:      [0,0,1,  0,0,1,  0,0,0, 0,0,0, 0,0,1,  0,0,0, 0,0,0, 0,0,1]  # a viewpoint not the author's
  EM:      [0,0,0,  0,0,0,  1,1,1, 1,1,1, 1,1,1,  1,1,1, 1,1,1, 1,1,1]

generate: {name: lltm, features: &design "~ passage + D1 + D2 + G1 + G2 + I1 + I2 + EM"}
truth:
  eta: {intercept: -1, passage: 0, D1: 0.5, D2: 0.5, G1: 1, G2: -0.5, I1: 0, I2: 0.5, EM: 0.5}
  var_theta: 1

conditions:
  exact: {}  # the LLTM is true
  residual: {generate: {residual: true}, truth: {sd_b: 0.5}, draw_items: each}  # as in the paper, it is not
factors:
  persons: [150, 300, 600, 1200]

models:
  lltm: {method: ml, features: *design}
  random-items: {name: lltm, method: ml, features: *design, residual: true}
