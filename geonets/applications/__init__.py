"""Domain-specific inputs and outputs around a model: boring logs, spectra and collapse."""
