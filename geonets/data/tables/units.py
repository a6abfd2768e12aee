"""Converts a column between the units in two headers, using Pint."""

import re
import unicodedata
from functools import cache
from typing import Any

from geonets.data.tables.table import Table
from geonets.engineering.units import Array
from geonets.errors import InputError, require

# Case-folded symbols that Pint would misinterpret or reject, with their engineering meaning.
_SYMBOLS = {
    "%": "percent", "pct": "percent", "°": "degree", "°c": "degC", "°f": "degF", "g": "standard_gravity",
    "gal": "galileo", "n": "N", "kn": "kN", "mn": "MN", "nm": "N*m", "knm": "kN*m", "mnm": "MN*m",
    "pa": "Pa", "kpa": "kPa", "mpa": "MPa", "gpa": "GPa", "m": "m", "mm": "mm", "s": "s", "t": "tonne",
    "lb": "lbf", "lbs": "lbf", "psf": "lbf/ft**2", "ksf": "kip/ft**2", "tsf": "force_ton/ft**2", "pcf": "lbf/ft**3",
    "tf": "force_metric_ton", "hz": "Hz",
}  # fmt: skip
_COMPOUND_UNITS = {"kg/cm2": "kgf/cm2", "t/m2": "tf/m2", "g/cm3": "gram/cm3", "g/cc": "gram/cm3", "mg/m3": "t/m3"}
_AMBIGUOUS_SYMBOLS = ("ton", "tons", "mil", "k", "c", "f")  # short or long tons; kips or kelvins
_FACTOR = re.compile(r"([/·*. -]?)([^\W\d_]+|%|°[cf]?)\^?(-?\d)?")
_MAX_UNIT_LENGTH = 30


def is_same_unit(first: str, second: str) -> bool:
    return _normalize_unit(first) == _normalize_unit(second)


def convert_column(table: Table, column: str, from_unit: str, to_unit: str, name: str) -> Array:
    """Return `column` [rows] converted from `from_unit` to `to_unit`. `name` is the model's name for it, for errors."""
    values = table.get_numbers(column)
    if is_same_unit(from_unit, to_unit):
        return values
    location = f'{table.source}, column "{column}"'
    require(
        from_unit, f'{location} states no unit, and "{name}" is in {to_unit}. Put its unit in the header, in brackets.'
    )
    require(
        to_unit,
        f'{location} is in {from_unit}, but "{name}" had no unit in training, so it cannot be converted. If that was '
        f'in {from_unit} too, name this column "{name}".',
    )
    try:
        return _convert_values(values, from_unit, to_unit)
    except InputError as error:
        raise InputError(f'{location} cannot be used as "{name}": {error}. Convert the column to {to_unit}.') from None


def _convert_values(values: Array, from_unit: str, to_unit: str) -> Array:
    registry, source, destination = _get_registry(), _parse_unit(from_unit), _parse_unit(to_unit)
    # Compare root units, because angles and percentages have the same dimension in Pint.
    if registry.get_root_units(source)[1] != registry.get_root_units(destination)[1]:
        raise InputError(f"{from_unit} and {to_unit} are units of different kinds")
    return registry.convert(values, source, destination)


@cache
def _get_registry() -> Any:
    import pint  # deferred: with its registry it takes 0.3 s, and most tables need no conversion

    return pint.UnitRegistry()


def _normalize_unit(unit: str) -> str:
    text = unicodedata.normalize("NFKC", unit).casefold().replace("−", "-").replace("^", "").strip(". ")
    return re.sub(r" *([/·*]) *", r"\1", text)


def _parse_unit(unit: str) -> Any:
    """Parse a product of symbols with one-digit powers. Pint gets single symbols, because it evaluates expressions."""
    from pint import PintError

    text = _normalize_unit(unit)
    text = _COMPOUND_UNITS.get(text, text)
    unknown_unit_error = InputError(f'"{unit}" is not a known unit')
    factors = list(_FACTOR.finditer(text))
    if len(text) > _MAX_UNIT_LENGTH or "".join(factor[0] for factor in factors) != text:
        raise unknown_unit_error
    product, is_denominator = _get_registry().dimensionless, False
    for operator, symbol, power in (factor.groups() for factor in factors):
        if symbol in _AMBIGUOUS_SYMBOLS:
            raise InputError(f'"{unit}" can mean more than one unit')
        is_denominator = is_denominator or operator == "/"
        exponent = int(power or 1) * (-1 if is_denominator else 1)
        try:
            product *= _get_registry().Unit(_SYMBOLS.get(symbol, symbol)) ** exponent
        except PintError, ValueError:
            raise unknown_unit_error from None
    return product
