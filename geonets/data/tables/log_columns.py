"""Matches the headers of a boring log to canonical names. A near match raises an error and is never ignored."""

import re
from dataclasses import dataclass

from geonets.data.tables.names import find_shortest_name, format_list_setting, normalize_name, parse_header
from geonets.data.tables.schema import Schema
from geonets.data.tables.table import Table
from geonets.errors import InputError, require


@dataclass(frozen=True)
class ColumnSpec:
    pattern: str  # matches a whole normalized header, without its unit
    unit: str = ""  # the canonical unit, and the default for a header with none
    limits: tuple[float, float] = (0, 1000)
    near_match: str = "$^"  # matches part of a header that may mean this column


_ID = "(_?(id|no|nr|name|number|ref|label|code))?"
_STRESS = "(sigma|σ|s)_?v(_?[0o])?|(vertical_|overburden_)+(stress|pressure)"
COLUMN_SPECS = {
    "borehole": ColumnSpec(
        f"(bore_?hole|boring|bore|bh|(drill_?|test_?)?hole|log|sounding|well|sondeo|loca(tion)?|site|station){_ID}",
        near_match="bore|boring|hole|(^|_)bh",
    ),
    "depth_m": ColumnSpec("((sample|test|spt|mid)_)?depth(_bg[ls])?|z", "m", (0.01, 100)),
    "n1_60": ColumnSpec("(spt_)?n_?1_?60"),
    "n60": ColumnSpec("(spt_)?n_?60"),
    "spt_n": ColumnSpec(
        "((field|raw|measured)_)?(spt(_?n)?|n(_?(spt|m|field|raw))?|blows?|blow_?counts?)(_?value|_count)?"
    ),
    "fines_pct": ColumnSpec(
        "(percent_|pct_)?fines(_content)?|fc|(pct_)?passing_(no_)?200", "%", (0, 100), "fine|passing"
    ),
    "unit_weight_kn_m3": ColumnSpec("((total|bulk)_)?unit_(weight|wt)|(gamma|γ)(_?t(otal)?)?", "kN/m³", (10, 26)),
    "sigma_v_kpa": ColumnSpec(f"(total_)?({_STRESS})|total_stress", "kPa", (0.01, 3000)),
    "sigma_v_eff_kpa": ColumnSpec(
        f"({_STRESS})_eff|(sigma|σ)_eff_v[0o]?|effective_({_STRESS}|stress)", "kPa", (0.01, 3000), "effective|_eff"
    ),
    "water_depth_m": ColumnSpec(
        "(ground_?)?water_?(depth|table(_depth)?)|depth_to_(ground_?)?water|gwt(_depth)?|[zd]_?w",
        "m",
        (0, 1000),
        "water_?(level|table|depth)|ground_?water|gw[lt]",
    ),
    "magnitude": ColumnSpec("(moment_|earthquake_)?magnitude|m_?w", "", (4, 10), "magnit"),
    "a_max_g": ColumnSpec("pga|a_?max|peak_ground_acceleration", "g", (0, 3), "pga|accel"),
    "energy_ratio_pct": ColumnSpec(
        "(hammer_|spt_)?(energy(_transfer)?_ratio|efficiency|energy)|e_?t?r|erm",
        "%",
        (20, 100),
        "energ|effici|hammer|(^|_)er(_|$)",
    ),
    "energy_factor": ColumnSpec("c_?e", "", (0.3, 1.7)),
    "rod_length_m": ColumnSpec("rod(_length)?", "m", (0.1, 110), "(^|_)rods?(_|$)|stick_?up"),
    "rod_factor": ColumnSpec("c_?r", "", (0.5, 1.1)),
    "borehole_diameter_mm": ColumnSpec("((bore_?hole|boring|bh|hole)_)?diam?(eter)?", "mm", (50, 250)),
    "borehole_factor": ColumnSpec("c_?b", "", (1, 1.2)),
    "sampler_factor": ColumnSpec("c_?s", "", (1, 1.3), "liner"),
    "plasticity_index": ColumnSpec(
        "plasticity(_index)?|plastic_index|p_?i|i_?p", "%", (0, 600), "plastici|(^|_)pi(_|$)"
    ),
    "liquid_limit": ColumnSpec("liquid_limit|ll|w_?l", "%", (0, 900)),
    "plastic_limit": ColumnSpec("plastic_limit|pl|w_?p", "%", (0, 400)),
    "soil_class": ColumnSpec(
        "(soil_)?(uscs|sucs|class|classification|group_symbol)(_(class|symbol|group|code))?|soil(_(type|group|name))?",
        near_match="uscs|classif|soil_(type|class)",
    ),
    "soil_description": ColumnSpec("((soil|layer|material)_)?description|lithology|material|strat(um|a)"),
}
BLOW_COUNTS = ("n1_60", "n60", "spt_n")  # in order of precedence
# A near match of a key is ignored if the log has any of the key's values.
_SUPERSEDED_BY = {
    "energy_ratio_pct": ("energy_factor", "n60", "n1_60"),
    "rod_length_m": ("rod_factor", "n60", "n1_60"),
    "sampler_factor": ("n60", "n1_60"),
}
_DIMENSIONLESS = re.compile(r"|blows?.*|bpf|n|m_?w?|field|raw|uscs|symbol")  # bracketed text that is no unit
_CPT = re.compile(r"q_?[ct](1n?)?(cs)?|f_?s|u_?2|i_?c|r_?f|(cone|tip)_.*|sleeve.*")
_LAYER = re.compile(
    r"((layer|sample|spt|mid|top|bottom|base|from|to)_)?(depth|z)(_(top|bottom|base|from|to|bg[ls]))?"
    r"|(layer_)?(top|bottom|from)|layer(_(no|thickness))?|profundidad|tiefe|profondeur"
)


def match_log_header(header: str) -> str | None:
    """Return the key of `COLUMN_SPECS` that `header` matches, or None."""
    normalized, (quantity, unit) = normalize_name(header), parse_header(header)
    for name, spec in COLUMN_SPECS.items():
        if normalized == name or re.fullmatch(spec.pattern, normalized):
            return name
    for name, spec in COLUMN_SPECS.items():
        if re.fullmatch(spec.pattern, quantity) and (spec.unit or _DIMENSIONLESS.fullmatch(normalize_name(unit))):
            return name
    return None


def get_column_unit(header: str, name: str) -> str:
    """Return the unit in `header`; or the default unit of `name`, if it is dimensionless or `header` has no unit."""
    spec = COLUMN_SPECS[name]
    if not spec.unit or re.fullmatch(spec.pattern, normalize_name(header)):
        return spec.unit
    return re.sub(r"\s*bg[ls]$", "", parse_header(header)[1]) or spec.unit


def find_log_columns(table: Table) -> dict[str, list[str]]:
    """Return the columns of `table` that match each key of `COLUMN_SPECS`, omitting keys with no match."""
    matches: dict[str, list[str]] = {}
    for column in table.cells:
        if name := match_log_header(table.duplicate_headers.get(column, column)):
            matches.setdefault(name, []).append(column)
    return matches


def match_log_columns(table: Table) -> dict[str, list[str]]:
    """Return `known_columns(table)`. Raise for a CPT sounding, a near match, or two columns for one number."""
    matches = find_log_columns(table)
    if not set(BLOW_COUNTS) & set(matches):
        is_cpt = any(_CPT.fullmatch(parse_header(column)[0]) for column in table.cells)
        require(not is_cpt, f"{table.source} looks like a CPT sounding. This model needs an SPT log, with blow counts.")
    for name, columns in matches.items():
        if len(columns) > 1 and name not in ("borehole", "soil_class", "soil_description"):
            raise InputError(
                f'{table.source}: "{columns[0]}" and "{columns[1]}" both give {name}. Exclude one, as with '
                f"{_format_exclude_setting(table, columns[1])}."
            )
    for column in [column for column in table.cells if not match_log_header(column)]:
        for name, spec in COLUMN_SPECS.items():
            is_resolved = {name, *_SUPERSEDED_BY.get(name, ())} & set(matches)
            if not is_resolved and re.search(spec.near_match, normalize_name(column)):
                raise InputError(
                    f'{table.source}: "{column}" looks as if it gives {name}. If so, give it that name and its '
                    f"values; if not, add {_format_exclude_setting(table, column)}."
                )
    return matches


def require_no_layers(table: Table, schema: Schema, row_entity: str) -> None:
    """Raise if `table` has one row per soil layer, but the model takes one per `row_entity`, such as "pile"."""
    used_columns = {schema.locate_column(table, name) for name in schema.features} if row_entity else set(table.cells)
    for column in table.cells:
        if column not in used_columns and _LAYER.fullmatch(parse_header(column)[0]):
            raise InputError(
                f'{table.source} has a column "{column}", as a log of layers does, but this model takes one row for '
                f"each {row_entity}. `geonets predict` with only run= says what to average over the depth. If each "
                f"row is a {row_entity} already, add {_format_exclude_setting(table, column)}."
            )


def _format_exclude_setting(table: Table, column: str) -> str:
    return format_list_setting("exclude", [find_shortest_name(column, list(table.cells))])
