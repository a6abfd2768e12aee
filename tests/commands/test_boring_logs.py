"""Liquefaction predictions from boring logs, and input validation of the pile models."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.integrate import quad
from scipy.special import ndtr

from geonets import load
from geonets.data.tables.boring_log import MODEL_INPUTS
from geonets.data.tables.dataset import Dataset
from geonets.data.tables.schema import Schema
from geonets.engineering import triggering
from geonets.engineering.susceptibility import is_clay_by_class
from geonets.errors import InputError
from geonets.models.fitting import fit_recipe
from geonets.models.recipe import Recipe

FIXTURES = Path(__file__).parents[1] / "fixtures"
CLASSIFIER_RUN = FIXTURES / "format_1" / "network_classifier"
SCENARIO = {"water_depth_m": 1.5, "magnitude": 7.5, "a_max_g": 0.3}
SAND_LOG = pd.DataFrame({"depth_m": [2.0, 5, 8], "spt_n": [4, 5, 6], "fines_pct": 10, "unit_weight_kn_m3": 18})


@pytest.fixture(scope="module")
def predict_log():
    """Return a function that predicts liquefaction for `log` under `SCENARIO`, updated with `overrides`."""
    model = load(CLASSIFIER_RUN)
    return lambda log, **overrides: model.predict(log.assign(**SCENARIO | overrides))


def test_predict_with_boring_log_writes_intermediate_columns_and_profile_plot(run_cli, run_cli_expecting_error):
    Path("log.csv").write_text(
        "Depth (m),N,Fines (%),Unit weight (kN/m3),Colour\n6,6,10,20,a\n1,3,10,18,b\n3,5,10,19,c\n"
    )
    command = ["predict", f"run={CLASSIFIER_RUN}", "input=log.csv", "row.magnitude=7.5", "row.a_max_g=0.3"]
    assert "row.water_depth_m=" in run_cli_expecting_error(*command)
    stdout = run_cli(*command, "row.water_depth_m=2", "output=out.csv")
    assert all(fragment in stdout for fragment in ("(N1)60cs", "CRR", "not used: Colour", "7.5 to 20 m"))
    profile = pd.read_csv("out.csv")
    assert profile.sigma_v_kpa.tolist() == approx([116, 18, 56]) and profile.n60[0] == approx(6 * 0.95)
    assert profile.liquefied_pred.tolist() == [1, 0, 1] and profile.liquefied_prob[1] == 0
    assert (profile.crr / profile.csr)[[0, 2]].tolist() == approx(profile.boulanger_safety_factor[[0, 2]].tolist())
    severity = 1 - profile.boulanger_safety_factor

    def compute_lpi_integrand(depth):
        return severity[2 if depth < 4.5 else 0] * (10 - depth / 2)

    expected_lpi = quad(compute_lpi_integrand, 2, 7.5, points=[4.5])[0]
    assert profile.lpi.tolist() == approx([expected_lpi] * 3)
    assert "factor of safety" in Path("out_profile.svg").read_text()
    Path("out.csv").unlink()
    assert "out_profile.svg" in run_cli_expecting_error(*command, "row.water_depth_m=2", "output=out.csv")
    assert "already" in run_cli_expecting_error(*command, "row.water_depth_m=2", "row.fines_pct=5")


def test_predict_with_n60_applies_overburden_factor_per_procedure(predict_log):
    log = pd.DataFrame({"depth_m": [3], "n60": 16, "fines_pct": 15, "unit_weight_kn_m3": 19})
    row = predict_log(log, water_depth_m=1, a_max_g=0.45).iloc[0]
    assert [row.n1_60, row.boulanger_safety_factor] == approx([23.5, 0.85], rel=0.005)
    row = predict_log(log.assign(n60=8), water_depth_m=1).iloc[0]
    youd_overburden_factor = np.sqrt(101.325 / (57 - 2 * 9.81))
    inputs = row[MODEL_INPUTS[:-1]].to_dict() | {"n1_60": 8 * youd_overburden_factor}
    assert row.youd_safety_factor == approx(triggering.youd_safety_factor(**inputs))


def test_predict_with_case_history_logs_matches_published_values(predict_log, data_directory):
    cases = pd.read_csv(data_directory / "oracles" / "idriss_boulanger2010.csv")
    log = cases[["Nm", "FC", "CE", "CR", "CB", "CS"]].assign(
        borehole=cases.index, depth=cases.z, PI="NP", unit_weight=cases.sv / cases.z
    )
    profile = predict_log(log, water_depth_m=cases.gwt, magnitude=cases.M, a_max_g=cases.amax)
    # The report uses the magnitude scaling factor of 2008, so both safety factors exclude `msf`.
    expected = triggering.compute_boulanger_resistance(cases.N1_60cs) * cases.Ksigma / cases.CSR
    actual = profile.crr / profile.msf / profile.csr
    assert ((profile.n1_60cs - cases.N1_60cs).abs() <= 0.3).sum() >= 211
    assert ((actual / expected - 1).abs() <= 0.05).sum() >= 211


@pytest.mark.parametrize(
    ("soil_columns", "is_clay"),
    [
        ({"PI": 7}, True),
        ({"Plasticity index (%)": 45, "spt_n": np.nan, "fines_pct": np.nan}, True),
        ({"USCS": "ch"}, True),
        ({"Description": "Soft grey sandy CLAY, trace gravel"}, True),
        ({"LL": 50, "PL": 20}, True),
        ({"PI": 6.9}, False),
        ({"PI": "NP", "soil": "CL"}, False),
        ({"Soil type": "ML"}, False),
        ({"PI": 15, "fines_pct": 12}, False),
    ],
    ids=str,
)
def test_predict_with_soil_columns_marks_only_clay_as_not_susceptible(predict_log, soil_columns, is_clay):
    profile = predict_log(SAND_LOG.assign(**{"fines_pct": 85} | soil_columns))
    assert profile.remark.str.contains("not susceptible").tolist() == [is_clay] * 3
    assert (profile.lpi[0] == 0) == is_clay
    assert (profile.liquefied_high == 0).all() == is_clay


CLAYS = [
    *("CL", "cl/ch", "CL to CH", "peat", "Lean clay (CL)", "Lean CLAY with sand", "Elastic SILT (MH)"),
    *("Very soft, dark greenish-grey, wet silty CLAY, trace fine sand", "CH - fat clay", "Arcilla blanda con arena"),
]
SUSCEPTIBLE_SOILS = [
    *("CL-ML", "SC", "clayey sand", "Silty CLAY (CL-ML)", "Clay with sand seams", "CLAY, some sand layers"),
    *("CLAY (CL) with silt partings", "Silty SAND with CL lenses", "Loose SAND with thin CH seams", "SAND (CL)"),
    *("SILT (non-plastic), peat (Pt) traces", "Sand and clay", "Clay, non-plastic", "SM w/ CL"),
]
UNKNOWN_SOILS = [
    *("", "fill", "Hydraulic fill with clay lenses", "Tailings with clay seams", "Tailings with clay", "Ash w/ CH"),
    *("Clay lenses in tailings", "clay-rich tailings", "Tailings, minor clay", "Loess (10% clay)", "no clay"),
    *("Clay and tailings", "Pumice over clay", "CLAY, interbedded with ash", "trace clay", "Peat (traces)"),
]


@pytest.mark.parametrize(
    ("descriptions", "expected"), [(CLAYS, True), (SUSCEPTIBLE_SOILS, False), (UNKNOWN_SOILS, None)]
)
def test_is_clay_by_class_returns_true_only_when_main_soil_is_clay(descriptions, expected):
    actual = {description: is_clay_by_class(description) for description in descriptions}
    assert actual == dict.fromkeys(descriptions, expected)


@pytest.mark.parametrize(
    "columns",
    [
        {"description": ["Silty SAND with CL lenses", "Hydraulic fill with clay lenses", "Tailings, minor clay"]},
        {"USCS": "CL", "description": "Loose silty SAND with clay lenses"},
    ],
)
def test_predict_with_minor_clay_in_loose_soil_matches_sand(predict_log, columns):
    log = SAND_LOG.assign(fines_pct=40)
    expected = predict_log(log)
    for table in (log, expected[MODEL_INPUTS]):
        actual = predict_log(table.assign(**columns))
        assert actual.liquefied_prob.tolist() == approx(expected.liquefied_prob.tolist())
        assert (actual.liquefied_prob > 0.5).all() and (actual.remark == "").all()


def test_predict_with_case_table_applies_susceptibility_screening(predict_log):
    cases = predict_log(SAND_LOG)[MODEL_INPUTS].assign(fines_pct=85, PI=[30, 2, np.nan])
    predictions = predict_log(cases)
    assert predictions.liquefied_prob[0] == 0 < predictions.liquefied_prob[1]
    assert "non-plastic" in predictions.remark[2]


@pytest.mark.parametrize(
    ("columns", "error_pattern"),
    [
        ({"fines_pct": [10, 60, 80]}, "rows 1, 2.*plasticity index"),
        ({"fines_pct": 60, "soil": "fill"}, "plasticity index"),
        ({"fines_pct": 60, "description": "Tailings with clay seams"}, "main soil"),
        ({"fines_pct": np.nan, "PI": 20, "description": "Tailings with clay seams"}, "fines_pct must be a number"),
        ({"Hammer": "auto"}, r"energy_ratio_pct.*exclude=\[Hammer\]"),
        ({"Hole depth": 12}, "borehole"),
        ({"GWL": 3}, None),
        ({"N": 9}, "both give spt_n"),
        ({"spt_n": ["4", ">20", "6"]}, '">20" is not a number'),
        ({"spt_n": [4, np.nan, 6]}, "row 1.*must be a number"),
    ],
    ids=str,
)
def test_predict_with_ambiguous_column_raises_input_error_or_reports_it_unused(predict_log, columns, error_pattern):
    log = SAND_LOG.assign(**columns)
    if error_pattern is None:  # `SCENARIO` sets water_depth_m, so GWL is unused
        assert predict_log(log).attrs["notes"] == ["Columns not used: GWL."]
        return
    with pytest.raises(InputError, match=error_pattern):
        predict_log(log)


def test_predict_with_cpt_sounding_raises_input_error(predict_log):
    with pytest.raises(InputError, match="needs an SPT log"):
        predict_log(pd.DataFrame({"Depth (m)": [1, 2], "qc (MPa)": 4.0, "fs (kPa)": 30.0}))


@pytest.mark.parametrize("header", ["Borehole ID", "BH", "Boring No.", "LOCA_ID"])
def test_predict_with_borehole_column_computes_lpi_per_borehole(predict_log, header):
    dense_log = SAND_LOG.assign(depth_m=SAND_LOG.depth_m + 0.5, spt_n=40)
    combined_log = pd.concat([SAND_LOG, dense_log], ignore_index=True)
    profile = predict_log(combined_log.assign(**{header: ["B1", None, "b1", "B2", None, None]}))
    assert profile.lpi.tolist() == [predict_log(SAND_LOG).lpi[0]] * 3 + [0] * 3
    assert profile.borehole[2] == "B1"
    with pytest.raises(InputError, match="start again"):
        predict_log(combined_log)


def test_predict_with_imperial_units_and_correction_columns_matches_si_log(predict_log):
    expected = predict_log(SAND_LOG.assign(spt_n=SAND_LOG.spt_n * 80 / 60 * 1.05))
    imperial_columns = {
        "Depth (ft)": SAND_LOG.depth_m / 0.3048,
        "N (blows/ft)": SAND_LOG.spt_n,
        "FC": 10,
        "Unit weight (pcf)": 114.586,
    }
    correction_columns = {"ER (%)": [80, None, None], "Borehole diameter (mm)": 150}
    actual = predict_log(pd.DataFrame(imperial_columns | correction_columns))
    assert actual.boulanger_safety_factor.tolist() == approx(expected.boulanger_safety_factor.tolist(), rel=1e-4)
    sand_profile = predict_log(SAND_LOG)
    stress_log = SAND_LOG.drop(columns="unit_weight_kn_m3").assign(**{"σ'v (kPa)": sand_profile.sigma_v_eff_kpa})
    assert predict_log(stress_log).lpi[0] == approx(sand_profile.lpi[0])


@pytest.mark.parametrize("blow_count", [">50", "50/10", '50/3"', "100/5cm", "50+", "R", "Refusal"])
def test_predict_with_spt_refusal_returns_zero_probability(predict_log, blow_count):
    row = predict_log(SAND_LOG.assign(spt_n=["4", blow_count, "WOH"])).iloc[1]
    assert (row.boulanger_safety_factor, row.liquefied_prob, row.lpi_share) == (5, 0, 0)
    assert "too dense" in row.remark


def test_lpi_includes_saturated_part_of_layer_and_excludes_unsampled_intervals(predict_log):
    row = predict_log(SAND_LOG, water_depth_m=2.5).iloc[0]
    saturated_midpoint = {"depth_m": 3.0, "sigma_v_kpa": 54, "sigma_v_eff_kpa": 54 - 0.5 * 9.81}
    safety_factor = triggering.boulanger_safety_factor(**row[MODEL_INPUTS[:-1]].to_dict() | saturated_midpoint)
    assert row.liquefied_prob == 0
    assert row.lpi_share == approx((1 - safety_factor) * 1 * 8.5) and safety_factor < 1
    deep_profile = predict_log(SAND_LOG.assign(depth_m=[12, 13, 19]))
    assert deep_profile.unsampled[0] == "1.5 to 10.5 m, 14.5 to 17.5 m" and deep_profile.lpi[0] < 15


def test_boulanger_fitted_with_synthetic_cases_recovers_standard_deviation():
    generator, row_count = np.random.default_rng(0), 4000
    blow_counts = generator.uniform(5, 25, row_count)
    constant_inputs = np.tile([10, 90, 55, 7.5, 0.25, 1.5], (row_count, 1))
    x = np.column_stack([np.full(row_count, 5), blow_counts, constant_inputs])
    safety_factors = triggering.boulanger_safety_factor(*x.T[:-1])
    probabilities = ndtr(-(np.log(safety_factors) + 0.13) / 0.4)
    y = (generator.random(row_count) < probabilities)[:, None]
    row_indices = np.arange(row_count)
    dataset = Dataset(Schema(MODEL_INPUTS, ["y"], classification=True), x, y, row_indices, row_indices)
    (fit_result,) = fit_recipe(Recipe("fitted", "boulanger_fitted"), dataset, [row_indices], 0)
    assert fit_result.pipeline.predict(x)[:, 0] == approx(probabilities, abs=0.02)


@pytest.mark.parametrize("format_version", [1, 2])
def test_predict_with_pile_model_lists_inputs_and_rejects_layer_rows(run_cli, run_cli_expecting_error, format_version):
    run_directory = FIXTURES / f"format_{format_version}" / "formula"
    command = ["predict", f"run={run_directory}"]
    (length_line,) = [line for line in run_cli(*command).splitlines() if line.startswith("length_m")]
    assert all(fragment in length_line for fragment in (" m ", " to ", "Embedded length"))
    pile = {"length_m": 30, "drop_height_m": 1, "diameter_mm": 400, "hammer_kg": 7000, "water depth": 2}
    pd.DataFrame({"Depth (m)": [5, 12, 20, 30], "spt_n": [4, 6, 9, 12], **pile}).to_csv("log.csv", index=False)
    assert "one row for each pile" in run_cli_expecting_error(*command, "input=log.csv")
    assert "4 rows" in run_cli(*command, "input=log.csv", "exclude=[Depth]")
