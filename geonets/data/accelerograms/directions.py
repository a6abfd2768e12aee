"""Infer a component's direction, and whether its sensor is in a borehole, from its name or from the file name."""

import re
from pathlib import Path

_SEED_PREFIX = "[behs][hnlg]"  # band and instrument codes, as in HNZ
_UNAMBIGUOUS_VERTICAL = rf"[zv]?(up|dwn|down)|ud\d?|updown|vrt|ver|vert|vertical|{_SEED_PREFIX}z"
_VERTICAL = re.compile(rf"{_UNAMBIGUOUS_VERTICAL}|[vzu]\d*|(a|ac|acc|accel|ag)[zv]|[a-z]nz", re.I)
_UNAMBIGUOUS_HORIZONTAL = rf"ns\d?|ew\d?|horizontal|{_SEED_PREFIX}[ne12]"
_HORIZONTAL = re.compile(rf"{_UNAMBIGUOUS_HORIZONTAL}|[nsewxylt]|h\d|north|east|[ns]\d+[ew]|0|\d\d\d?", re.I)
# PEER appends the component to the station code, with or without a separator: HMCDWN, SCSUP, TCU065-V, TAB-V1.
_PEER_FILE_NAME = re.compile(r"RSN\d|.*\.AT2$", re.I)
_PEER_VERTICAL_ENDING = re.compile(r"((?i:up|dwn|down|ud\d?|vrt|ver|vert)|[-\d][VZ]\d?|[BEH][HNL]Z)$")
# KiK-net numbers the channels of the borehole sensor 1, and those of the surface sensor 2.
_KIK_NET_STATION = re.compile(r"(?<![A-Z])[A-Z]{3}H\d\d", re.I)
_KIK_NET_CHANNEL = re.compile(r"(?<![A-Z])(?:NS|EW|UD)([12])(?!\d)", re.I)


def _tokenize_name(name: str) -> list[str]:
    return re.split(r"[\W_]+", re.sub(r"\b([unew])-([dsew])\b", r"\1\2", name, flags=re.I))


def is_vertical(component: str) -> bool:
    return any(map(_VERTICAL.fullmatch, _tokenize_name(component)))


def is_horizontal(component: str) -> bool:
    return any(map(_HORIZONTAL.fullmatch, _tokenize_name(component)))


def is_vertical_file_name(path: Path) -> bool:
    """File names also contain locations and versions, so a single letter matches only as the stem's last token."""
    if _PEER_FILE_NAME.match(path.name) and _PEER_VERTICAL_ENDING.search(path.stem):
        return True
    tokens = _tokenize_name(path.stem)
    for token in reversed([*tokens, path.suffix[1:]]):
        if re.fullmatch(_UNAMBIGUOUS_HORIZONTAL, token, re.I):
            return False
        if re.fullmatch(_UNAMBIGUOUS_VERTICAL, token, re.I):
            return True
    return len(tokens) > 1 and tokens[-1].lower() in ("v", "z", "u")


def is_vertical_peer_component(component: str, path: Path) -> bool:
    """The file name decides if `component` names no direction: it can be blank, or the end of the station name."""
    is_named_horizontal = is_horizontal(component.partition(" ")[0])
    return is_vertical(component) or (not is_named_horizontal and is_vertical_file_name(path))


def is_borehole(component: str, path: Path) -> bool:
    """Detect a KiK-net borehole channel in any format. Without a station code in `path`, NS1 may just be record 1."""
    channel = _KIK_NET_CHANNEL.search(f"{component} {path.name}")
    return bool(_KIK_NET_STATION.search(path.name) and channel and channel[1] == "1")
