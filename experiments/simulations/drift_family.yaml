kind: frames
family: 234
levels: 8
time_step_s: 0.02
notes: ["Records are resampled to 0.02 s."]
holds_for: lake-zone motions (for other sites use drift_spectrum)
