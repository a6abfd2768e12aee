"""Readers for PEER AT2, ASA 2.0, ESM, K-NET and CSMIP V2. Each returns one `Motion` per component, in g."""

import re
from collections.abc import Callable
from dataclasses import replace

from geonets.data.accelerograms.directions import is_vertical_peer_component
from geonets.data.accelerograms.record_file import NUMBER, NotAccelerationError, RecordFile
from geonets.engineering.units import GRAVITY
from geonets.simulation.motion import Motion

_DEFAULT_FIELD_WIDTH = 10
_MAX_KNET_HEADER_VALUE = 1e12
_KIK_NET_COMPONENTS = {"1": "NS1", "2": "EW1", "3": "UD1", "4": "NS2", "5": "EW2", "6": "UD2"}
_KIK_NET_BOREHOLE_COMPONENTS = ("NS1", "EW1", "UD1")


def _split_fixed_width(line: str, width: int) -> list[str]:
    """Split Fortran fields, which have no separator when a number fills its field."""
    line = line.rstrip()
    return [line[start : start + width] for start in range(0, len(line), width)]


def read_peer(file: RecordFile) -> list[Motion]:
    if quantity := re.search(r"(VELOCITY|DISPLACEMENT) TIME", "\n".join(file.lines[:10]), re.I):
        raise NotAccelerationError(f"{file.path} contains {quantity[1].lower()}. Use the acceleration file.")
    count_line, match = file.find_field(
        rf"NPTS\s*=\s*(\d+)[\s,]*DT\s*=\s*({NUMBER})|^\s*(\d+)[\s,]+({NUMBER})\s+NPTS", "point count and time step"
    )
    count, dt = filter(None, match.groups())
    unit_line, unit = file.find_field(r"UNITS\s+OF\s+(\S+)", "units")
    title = next((line for line in reversed(file.lines[:unit_line]) if line.strip()), "")
    title = re.sub(r"\([^)]*\)?", "", title)
    component = title.rpartition(",")[2].strip() if "," in title else ""
    values = file.parse_free_format(count_line + 1) * file.parse_unit(unit_line, unit[1])
    motion = file.build_motion(values, float(dt), component, int(count))
    return [replace(motion, vertical=is_vertical_peer_component(component, file.path))]


def read_esm(file: RecordFile) -> list[Motion]:
    header = "\n".join(file.lines[:100])
    if quantity := re.search(r"^DATA_TYPE\s*:(.*(VELOCITY|DISPLACEMENT|SPECTR).*)", header, re.I | re.M):
        raise NotAccelerationError(f"{file.path} contains {quantity[1].strip().lower()}. Use the acceleration file.")
    count = int(file.read_field(r"^NDATA\s*:\s*(\d+)", "NDATA"))
    dt = float(file.read_field(rf"^SAMPLING_INTERVAL_S\s*:\s*({NUMBER})", "SAMPLING_INTERVAL_S"))
    stream = file.read_field(r"^STREAM\s*:\s*(\S*)", "STREAM")
    unit_line, unit = file.find_field(r"^UNITS\s*:(.*)", "UNITS")
    unit_factor = file.parse_unit(unit_line, unit[1])
    header_end = max(index for index, line in enumerate(file.lines[:200]) if re.match(r"[A-Z][^:]*:", line, re.I))
    return [file.build_motion(file.parse_free_format(header_end + 1) * unit_factor, dt, stream, count)]


def read_knet(file: RecordFile) -> list[Motion]:
    rate_line, rate = file.find_field(rf"^Sampling Freq\S*\s+({NUMBER})", "sampling frequency")
    duration = float(file.read_field(rf"^Duration Time\S*\s+({NUMBER})", "duration"))
    direction = file.read_field(r"^Dir\.\s+(\S+)", "direction")
    scale_line, scale = file.find_field(rf"^Scale Factor\s+({NUMBER})\s*\(gal\)\s*/\s*({NUMBER})", "scale factor")
    for line_index, value in ((rate_line, rate[1]), (scale_line, scale[2]), (rate_line + 1, duration)):
        if not 0 < float(value) < _MAX_KNET_HEADER_VALUE:
            raise file.build_error(line_index, f"{value} is out of range. Download the record again.")
    memo_line, _ = file.find_field(r"^Memo\.", "Memo line")
    counts = file.parse_free_format(memo_line + 1)
    offset = counts.mean() if len(counts) else 0
    values = (counts - offset) * float(scale[1]) / float(scale[2]) / 100 / GRAVITY
    component = _KIK_NET_COMPONENTS.get(direction, direction)
    motion = file.build_motion(values, 1 / float(rate[1]), component, round(duration * float(rate[1])))
    return [replace(motion, borehole=motion.borehole or component in _KIK_NET_BOREHOLE_COMPONENTS)]


def _read_asa_channel_field(file: RecordFile, key: str, field_name: str, value_pattern: str) -> list[str]:
    """Return one value per channel from the header lines for channels C1-C6 and C7-C12."""
    index, _ = file.find_field(rf"^\s*{key}.*C1-C6.*:", field_name)
    lines = [line for line in file.lines[index : index + 2] if re.match(rf"\s*{key}", line, re.I)]
    values = [value.strip() for line in lines for value in line.partition(":")[2].split("/") if value.strip()]
    if not values or not all(re.fullmatch(value_pattern, value) for value in values):
        raise file.build_error(index, f"the {field_name} of a channel is missing or not a number.")
    return values


def read_asa(file: RecordFile) -> list[Motion]:
    start, _ = file.find_field(r"^\s*DATOS DE ACELERACI", "DATOS DE ACELERACION line", range(len(file.lines)))
    names = _read_asa_channel_field(file, "ORIENTACI", "orientation", ".+")
    time_steps = _read_asa_channel_field(file, "INTERVALO DE MUESTREO", "time step", NUMBER)
    counts = _read_asa_channel_field(file, r"NUM\. TOTAL DE MUESTRAS", "sample count", r"\d+")
    if not len(names) == len(time_steps) == len(counts):
        raise file.build_error(start, "the header's channel lists differ in length.")
    unit_line, unit = file.find_field(r"^\s*UNIDADES DE LOS DATOS\s*:(.*)", "units")
    fortran_format = re.search(r"FORMATO DATOS.*:.*?[FE]([1-9]\d?)", "\n".join(file.lines[:start]), re.I)
    field_width = int(fortran_format[1]) if fortran_format else _DEFAULT_FIELD_WIDTH
    heading = enumerate(file.lines[start : start + 10], start)
    heading_end = max((index for index, line in heading if line.lstrip().startswith("-----")), default=start)
    rows = []
    for index, line in enumerate(file.lines[heading_end + 1 :], heading_end + 1):
        if cells := line.split():
            rows.append((index, cells if len(cells) == len(names) else _split_fixed_width(line, field_width)))
    motions = []
    for channel, (name, dt, count) in enumerate(zip(names, time_steps, counts, strict=True)):
        column = [(index, cells[channel : channel + 1] or [""]) for index, cells in rows]
        while column and not column[-1][1][0].strip():  # a channel may end before the others
            column.pop()
        values = file.parse_cells(column) * file.parse_unit(unit_line, unit[1])
        motions.append(file.build_motion(values, float(dt), name, int(count)))
    return motions


def read_csmip(file: RecordFile) -> list[Motion]:
    block_header = rf"\s*(\d+)\s+POINTS OF ACCEL\w* DATA EQUALLY SPACED AT\s+({NUMBER})\s*SEC(.*)"
    block_end = re.compile(r".*(POINTS OF|END OF DATA)", re.I)
    starts = [index for index, line in enumerate(file.lines) if re.match(r"\s*CORRECTED ACCELEROGRAM", line, re.I)]
    motions = []
    for start, stop in zip(starts, [*starts[1:], len(file.lines)], strict=True):
        header_line, match = file.find_field(block_header, "acceleration block for one channel", range(start, stop))
        count, dt, description = match.groups()
        name = file.read_field(r"CHAN\s*\d+\s*:\s*(\S+)", "channel name", range(start, stop))
        unit = re.search(r"(?:UNITS:|\bIN\b)\s*(\S+)", description, re.I)
        fortran_format = re.search(r"\(\d+[FE]([1-9]\d?)", description, re.I)
        field_width = int(fortran_format[1]) if fortran_format else _DEFAULT_FIELD_WIDTH
        end = next((index for index in range(header_line + 1, stop) if block_end.match(file.lines[index])), stop)
        rows = [(index, _split_fixed_width(file.lines[index], field_width)) for index in range(header_line + 1, end)]
        values = file.parse_cells(rows) * file.parse_unit(header_line, unit[1] if unit else description)
        motions.append(file.build_motion(values, float(dt), name, int(count), end - 1))
        if not any("END OF DATA" in line.upper() for line in file.lines[end:stop]):
            raise file.build_error(stop - 1, "the file is truncated before the end of a channel. Download it again.")
    return motions


READERS_BY_SIGNATURE: dict[str, Callable[[RecordFile], list[Motion]]] = {
    r"ARCHIVO EST.NDAR DE ACELERACI": read_asa,
    r"^SAMPLING_INTERVAL_S\s*:|^EVENT_ID\s*:": read_esm,
    r"^Origin Time.*\n+Lat\.": read_knet,
    r"^ *CORRECTED ACCELEROGRAM": read_csmip,
    r"TIME (SERIES|HISTORY) IN UNITS OF": read_peer,
}
