kind: varied_frames
records: [lake_zone, fema_p695]
frames: 2080
analyses: 24
time_step_s: 0.02
notes: ["Records are resampled to 0.02 s for the analyses. The spectra are those of the records as they are."]
