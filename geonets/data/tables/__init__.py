"""Reading, checking and splitting tables; their cards and downloads."""
