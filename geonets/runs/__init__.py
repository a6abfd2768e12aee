"""A run is one directory of results. These modules read its config, and write and locate its directory."""
