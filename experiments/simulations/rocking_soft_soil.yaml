# Target domain of the fine-tuning benchmark: a different soil, different records, and added noise.
defaults: [rocking, _self_]
only: nearfield_no_pulse_*
rows: 600
seed: 2
site: {ultimate_settlement: 0.15, damping: 0.05}
noise: 0.25
