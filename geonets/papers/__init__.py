"""The implementation of `geonets reproduce`. Each paper's settings and values are in experiments/papers/."""
