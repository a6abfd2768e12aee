defaults: [rocking, _self_]
rows: 3000
seed: 1
