kind: oscillators
rows: 5000
holds_for: lake-zone motions (for other sites use drift_spectrum)
