"""Detect unsupported formats, which could otherwise be parsed as plain columns or reported as corrupt files."""

import re
from pathlib import Path

from geonets.data.accelerograms.record_file import SIGNATURE_LENGTH
from geonets.errors import InputError

SUPPORTED_FORMATS_HINT = "geonets reads PEER AT2, ASA 2.0, ESM, K-NET, KiK-net, CSMIP V2 and plain columns."
_CONVERSION_HINT = "Convert it to plain columns with a header, such as `time (s),NS (g),EW (g),UP (g)`."
_SIGNATURES = {
    "CWB (Taiwan)": rb"^#\s*DataSequence\s*:|^#\s*StationCode\s*:[\s\S]*^#\s*SampleRate",
    "SMC": rb"\A\d (UN)?CORRECTED ACCELEROGRAM",
    "COSMOS": rb"\A.*\(Format v\d\d\.\d\d with",
    "GeoNet": rb"\A(Un)?corrected accelerogram.*(GNS|Geological)",
    "Volume 1 (uncorrected, as from CSMIP or RENADIC)": rb"\A\s*UNCORRECTED ACCELEROGRAM",
    "miniSEED": rb"\A([\d ]{6}[DRQM][ \0][\w ]{12}[\x07\x08\0-\xff]{2}[\0\1]|MS\x03)",
}
_UTF_8_BOM = b"\xef\xbb\xbf"
_UTF_16_BOMS = (b"\xff\xfe", b"\xfe\xff")


def validate_format(path: Path) -> None:
    """Raise `InputError` if the file at `path` is binary or has the signature of an unsupported format."""
    with path.open("rb") as file:
        prefix = file.read(SIGNATURE_LENGTH)
    for name, signature in _SIGNATURES.items():
        if re.search(signature, prefix.removeprefix(_UTF_8_BOM), re.I | re.M):
            raise build_format_error(f"{path} is in the {name} format, which is not supported.")
    if b"\0\0" in prefix.rstrip(b"\0") and not prefix.startswith(_UTF_16_BOMS):
        raise build_format_error(f"{path} is in a binary format, which is not supported.")


def build_format_error(message: str) -> InputError:
    return InputError(f"{message} {SUPPORTED_FORMATS_HINT} {_CONVERSION_HINT}")
