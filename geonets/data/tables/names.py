"""Normalizes and matches column names, and parses their units."""

import re
import shlex
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress

from geonets.errors import InputError, suggest_closest_name

# Each suffix precedes the shorter suffixes that it ends with.
_SUFFIX_UNITS = {
    "kn_m3": "kN/m³", "kg_m3": "kg/m³", "g_cm3": "g/cm³", "t_m3": "t/m³", "pcf": "pcf",
    "kn_m2": "kN/m²", "n_mm2": "N/mm²", "kg_cm2": "kg/cm²", "t_m2": "t/m²",
    "pa": "Pa", "kpa": "kPa", "mpa": "MPa", "gpa": "GPa", "psf": "psf", "psi": "psi", "ksf": "ksf", "ksi": "ksi",
    "tsf": "tsf", "cm_s2": "cm/s²", "m_s2": "m/s²", "cm_s": "cm/s", "m_s": "m/s", "ft_s": "ft/s",
    "kn_mm": "kN/mm", "kn_m": "kN/m", "kip_in": "kip/in", "kn": "kN", "mn": "MN", "kip": "kip", "kips": "kips",
    "m2": "m²", "cm2": "cm²", "mm2": "mm²", "ft2": "ft²", "in2": "in²",
    "km": "km", "mm": "mm", "cm": "cm", "m": "m", "ft": "ft", "in": "in",
    "kg": "kg", "t": "t", "s": "s", "g": "g", "deg": "°", "rad": "rad", "pct": "%",
}  # fmt: skip
UNIT_PATTERN = re.compile(
    r"[(\[].*[)\]]|[-–%°]|(deg|degrees?|rad|ft|in|[pkt]s[fi]|pcf|kips?|lbs?|blows|sec|days?|[kmcg]?(m|n|pa|g|s|t|nm))"
    r"([/·.^²³\d].*)?",
    re.I,
)
_BRACKETED = re.compile(r"(.+?)\s*[(\[（]([^()\[\]（）]+)[)\]）]")
# Symbols that change a name's meaning, and so must survive normalization.
_SYMBOLS = str.maketrans({"%": "_pct", "°": "_deg", "*": "_star_", "+": "_plus_"} | dict.fromkeys("′’‘`´ʹʼ", "'"))
_PRIME = re.compile(r"(?<=\w)'+(?![sS]\b)([^\W_]*)")  # matches σ'v and σv', but not Young's


def normalize_name(name: str) -> str:
    """Return `name` in case-folded snake case. A prime, which marks effective stress, becomes `_eff`."""
    return _join_words(name).casefold()


def _join_words(name: str) -> str:
    text = unicodedata.normalize("NFKC", name.translate(_SYMBOLS))
    return re.sub(r"[\W_]+", "_", _PRIME.sub(r"\1_eff", text)).strip("_")


def normalize_label(label: str) -> str:
    """Return the key by which spellings of a category or group `label` are compared."""
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".") or label


def split_unit(name: str) -> tuple[str, str]:
    """Return ("su", "kPa") for a `name` of `su (kPa)` or `su_kpa`. The unit is "" if there is none."""
    if match := _BRACKETED.fullmatch(name):
        return match[1], match[2]
    for suffix, unit in _SUFFIX_UNITS.items():
        if name.lower().endswith(f"_{suffix}"):
            return name[: -len(suffix) - 1], unit
    return name, ""


def parse_header(name: str) -> tuple[str, str]:
    """Return ("length", "ft") for `Length (ft)`, `length_ft` or `Length, ft`. The unit of `e (-)` is ""."""
    if match := _BRACKETED.fullmatch(name):
        quantity, unit = split_unit(normalize_name(match[1]))
        if normalize_name(unit) != normalize_name(match[2]):  # strip a suffix only if repeated, as in `su_kpa (kPa)`
            quantity = normalize_name(match[1])
        return quantity, match[2].strip(" -–—")
    return split_unit(normalize_name(name))


def format_column_label(name: str) -> str:
    """Return the column `name` for display: `water_depth_m` becomes `water depth (m)`."""
    stem, unit = split_unit(name)
    return stem.replace("_", " ") + (f" ({unit})" if unit else "")


def find_column(name: str, columns: Iterable[str]) -> str | None:
    """Return the one of `columns` that matches `name`, ignoring spacing and an omitted unit. Exact case wins."""
    prefix = f"{normalize_name(name)}_"

    def has_unit_suffix(column: str) -> bool:
        normalized = normalize_name(column)
        suffix = normalized.removeprefix(prefix)
        is_unit = suffix in _SUFFIX_UNITS or UNIT_PATTERN.fullmatch(suffix.replace("_", "/"))
        return normalized.startswith(prefix) and bool(is_unit) and not parse_header(name)[1]

    return _match_column(name, list(columns), has_unit_suffix)


def find_quantity(name: str, columns: Iterable[str]) -> str | None:
    """Return the one of `columns` that matches `name`, or else has the same quantity in another unit or none."""
    quantity = parse_header(name)[0]
    return _match_column(name, list(columns), lambda column: parse_header(column)[0] == quantity)


def has_same_case(first: str, second: str) -> bool:
    """Return whether two matching names have the same letter case, apart from their units."""
    length = min(len(parse_header(name)[0]) for name in (first, second))
    return _join_words(first)[:length] == _join_words(second)[:length]


def _match_column(name: str, columns: list[str], is_loose_match: Callable[[str], bool]) -> str | None:
    """Return the closest match among the `columns` with the case of `name`, or else among all `columns`."""
    if name in columns:
        return name
    normalized, stem = normalize_name(name), _strip_bracketed_unit(name)
    tiers = [
        [column for column in columns if column.casefold() == name.strip().casefold()],
        [column for column in columns if normalize_name(column) == normalized],
        [column for column in columns if _strip_bracketed_unit(column) == normalized or normalize_name(column) == stem],
        list(filter(is_loose_match, columns)),
    ]
    same_case_tiers = [[column for column in tier if has_same_case(name, column)] for tier in tiers]
    return next((_require_single_match(name, matches) for matches in [*same_case_tiers, *tiers] if matches), None)


def _strip_bracketed_unit(name: str) -> str:
    match = _BRACKETED.fullmatch(name)
    return normalize_name(match[1] if match and split_unit(match[1])[1] in ("", match[2]) else name)


def _require_single_match(name: str, matches: list[str]) -> str:
    if len(matches) > 1:
        raise InputError(f'"{name}" could be the column "{matches[0]}" or "{matches[1]}". Rename one of them.')
    return matches[0]


def find_shortest_name(column: str, columns: list[str]) -> str:
    """Return a name that identifies `column` among `columns`, if possible one that needs no shell quoting."""
    for name in (column, split_unit(column)[0], normalize_name(column)):
        with suppress(InputError):
            if re.fullmatch(r"[\w.-]+", name) and find_column(name, columns) == column:
                return name
    return column


def format_list_setting(key: str, values: Iterable[str]) -> str:
    """Return the shell-quoted argument `key=[values]`."""
    items = [value if re.fullmatch(r"[\w.+-]+", value) else '"' + value.replace('"', '\\"') + '"' for value in values]
    literal = f"[{','.join(items)}]"
    return f"{key}={literal}" if '"' not in literal else f"{key}={shlex.quote(literal)}"


def require_column(name: str, columns: Iterable[str], source: str) -> str:
    """Return `find_column(name, columns)`, or raise an error that names the file `source`."""
    columns = list(columns)
    column = find_column(name, columns)
    if column is None:
        raise InputError(f'{source} has no column "{name}". {suggest_closest_name(name, columns)}')
    return column
