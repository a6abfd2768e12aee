"""Accelerogram parsers. `geonets.data.records.read_motions` detects a file's format and selects the parser."""
