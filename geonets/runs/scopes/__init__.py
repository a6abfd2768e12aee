"""The scope of every setting, by command. `geonets/scopes.py` enforces these tables."""
