"""Validate a user's text file and open it with its detected encoding."""

from pathlib import Path
from typing import TextIO

from charset_normalizer import from_path

from geonets.errors import InputError, require, suggest_closest_name

# In order of preference: the last decodes almost any byte sequence.
_CODECS = {"utf_8": "utf_8_sig", "utf_16": "utf_16", "cp1252": "cp1252"}


def validate_file(path: Path, max_megabytes: int) -> None:
    """Raise `InputError` if `path` is missing, empty or larger than `max_megabytes`."""
    if not path.is_file():
        siblings = [entry.name for entry in path.parent.iterdir() if entry.is_file()] if path.parent.is_dir() else []
        hint, _, _ = suggest_closest_name(path.name, siblings).partition(" Choices")
        raise InputError(f"{path}: no such file. {hint}".strip())
    size = path.stat().st_size
    require(size, f"{path} is empty.")
    require(size <= max_megabytes * 1e6, f"{path} is {size / 1e6:,.0f} MB, over the limit of {max_megabytes} MB.")


def open_text(path: Path) -> TextIO:
    """Open `path` for reading as UTF-8, UTF-16 or Windows-1252."""
    matches = from_path(path, cp_isolation=list(_CODECS), threshold=1.0, steps=1, chunk_size=64)
    require(matches, f"{path} is not a text file in a supported encoding. Save it as UTF-8.")
    candidates = {name for match in matches for name in match.could_be_from_charset}
    return path.open(encoding=next(codec for name, codec in _CODECS.items() if name in candidates))
