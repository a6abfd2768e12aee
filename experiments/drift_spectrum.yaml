description: Drift and collapse of frames of 2 to 16 storeys, under any spectrum
data: {table: drift_spectrum}
metric: rmse_ln
baselines: [coefficient_method, inp_net]
models: [net, inp_net, coefficient_method, linear, boosting]
cv: {repeats: 1}
recipes:
  net:
    derive: [strength_ratio, elastic_drift, yield_drift]
    log_inputs: true
    log_target: true
    dispersion: true
    frequencies: 0
    waves: 0
    penalty: 0
    hidden: [64, 32]
    members: 10
    steps: 2000
    batch_size: 128
  inp_net:  # the same network, with INp instead of the spectrum as input
    like: net
    drop: ["sa_*"]
    steps: 600
