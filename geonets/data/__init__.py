"""Ground motions from a file, a directory or a named set; and the two synthetic tables."""
