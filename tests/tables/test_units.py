import pandas as pd
import pytest
from pytest import approx

from geonets.data.tables.reading import wrap_frame
from geonets.data.tables.schema import Schema
from geonets.errors import InputError


def convert_unit_value(name, header, **schema):
    return Schema([name], [], **schema).read_inputs(wrap_frame(pd.DataFrame({header: [1.0]})))[0, 0]


# The factors are those of NIST Special Publication 811.
@pytest.mark.parametrize(
    ("name", "header", "expected"),
    [
        ("length_m", "Length (ft)", 0.3048),
        ("Length (m)", "length_mm", 0.001),
        ("Length (m)", "LENGTH [Feet]", 0.3048),
        ("D (mm)", "D, in", 25.4),
        ("su_kpa", "Su (psf)", 0.04788026),
        ("su_kpa", "su (kN/m²)", 1),
        ("su_kpa", "su (tsf)", 95.76052),
        ("su_kpa", "su (kg/cm2)", 98.0665),
        ("E (MPa)", "E (Gpa)", 1000),
        ("fy (MPa)", "fy (ksi)", 6.894757),
        ("Q (KN)", "Q (MN)", 1000),
        ("Q (kN)", "Q (kips)", 4.448222),
        ("M (kNm)", "M (kip-ft)", 1.355818),
        ("unit_weight_kn_m3", "Unit weight (pcf)", 0.1570875),
        ("a_max_g", "a max (m/s^2)", 1 / 9.80665),
        ("a_max_g", "a_max (gal)", 1 / 980.665),
        ("phi (°)", "phi_rad", 57.29578),
        ("T (°F)", "T (°C)", 33.8),
        ("N (blows/ft)", "n [blows/ft]", 1),
        ("e", "e (-)", 1),
        ("σv' (kPa)", "σ′v (MPa)", 1000),
        ("sigma_v_eff_kpa", "sigma_v' (kPa)", 1),
        ("Young's modulus (MPa)", "young’s modulus (MPa)", 1),
    ],
)
def test_schema_inputs_with_unit_in_header_converts_value(name, header, expected):
    assert convert_unit_value(name, header) == approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("name", "header", "pattern"),
    [
        ("Length", "Length (ft)", "is in ft"),
        ("Length (m)", "Length", "states no unit"),
        ("length_m", "length", "states no unit"),
        ("w", "w (%)", "is in %"),
        ("Q (kN)", "Q (kPa)", "different kinds"),
        ("slope (%)", "slope (deg)", "different kinds"),
        ("Q (kN)", "Q (tons)", "more than one unit"),
        ("L (m)", "L (m**9**9**9)", "not a known unit"),
        ("L (m)", "L (estimated)", "not a known unit"),
        ("σv' (kPa)", "σv (kPa)", "effective"),
        ("c (kPa)", "c′ (kPa)", "effective"),
    ],
)
def test_schema_inputs_with_missing_or_incompatible_unit_raises(name, header, pattern):
    with pytest.raises(InputError, match=pattern):
        convert_unit_value(name, header)


def test_schema_inputs_with_alias_converts_to_training_unit():
    assert convert_unit_value("length_m", "L (in)", aliases={"length_m": "L (ft)"}) == approx(0.0254)
    assert convert_unit_value("length_m", "L", aliases={"length_m": "L"}) == 1
    assert convert_unit_value("length_m", "L (ft)", aliases={"length_m": "L"}, converts_aliases=False) == 1
    with pytest.raises(InputError, match="states no unit"):
        convert_unit_value("length_m", "L", aliases={"length_m": "L (ft)"})


def test_schema_inputs_with_one_column_for_two_features_raises():
    with pytest.raises(InputError, match=r'no column "d".*letter case'):
        Schema(["D", "d"], []).read_inputs(wrap_frame(pd.DataFrame({"D": [1.0]})))
