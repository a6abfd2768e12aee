description: Drift of frames of 3 to 15 storeys, from what a designer knows early
data: {table: drift_family}
response: {against: intensity_g, over: cy, by: period_s}
unseen: [drift, drift_braced]
test_descriptions:
  drift: The paper's four frames, which the generator of this table did not design.
  drift_braced: The paper's nine-storey braced building.
recipes:
  net:
    derive: [strength_ratio, elastic_drift, yield_drift]
    log_inputs: true
    log_target: true
    monotone: {intensity_g: 1, strength_ratio: 1, elastic_drift: 1}
    monotone_outputs: [drift_mean, drift_median]
    frequencies: 0
    optimizer: {weight_decay: 0}
    penalty: 0.05
    learning_rate: 0.02
    steps: 2500
