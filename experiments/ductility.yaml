defaults: [drift, _self_]
description: Ductility and hysteretic energy of elastoplastic oscillators
data: {table: ductility}
response: {over: cy}
leave_out: null
unseen: []
score_below: {ductility_mean: 8}
flag_above: {ductility_mean: 10}
recipes:
  net:
    derive: [strength_ratio]
    drop: [cy, intensity_g]
    monotone: {intensity_g: 1, cy: -1}
    monotone_outputs: [ductility_mean, ductility_median, energy_mean, energy_median]
    hidden: [64, 32]
    activation: relu
    learning_rate: 0.01
    bins: 24
    penalty: 0.0001
    frequencies: 0
    members: 4
    batch_size: 256
    steps: 5000
  paper_net:
    hidden: [25, 20, 15, 10, 7, 5]
