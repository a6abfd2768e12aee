kind: footings
records: fema_p695
only: farfield_*|nearfield_pulse_*
rows: 140
