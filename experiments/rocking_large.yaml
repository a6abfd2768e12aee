defaults: [rocking, _self_]
description: A surrogate of the rocking simulator, to fine-tune from
data: {table: rocking_large, test_fraction: 0.2, group: ""}
recipes:
  net: {noise: 0.1, penalty: 1.0, steps: 1500}
