import numpy as np
import pandas as pd
import pytest
from pytest import approx

from geonets.engineering import triggering


def test_boulanger_terms_match_published_case_histories(data_directory):
    cases = pd.read_csv(data_directory / "oracles" / "idriss_boulanger2010.csv")
    reduction = triggering.compute_boulanger_stress_reduction(cases.z, cases.M)
    assert (abs(reduction - cases.rd) <= 0.01).sum() >= 211
    k_sigma = triggering.compute_boulanger_overburden_factor(cases.N1_60cs, cases.se)
    assert (abs(k_sigma - cases.Ksigma) <= 0.01).sum() >= 211
    n60 = cases.Nm * cases.CE * cases.CR * cases.CB * cases.CS
    c_n = triggering.compute_boulanger_overburden_correction(n60, cases.FC, cases.se)
    assert (abs(c_n - cases.CN) <= 0.02).sum() >= 224
    n1_60cs = triggering.compute_boulanger_clean_sand_blows(cases.N1_60, cases.FC)
    assert (abs(n1_60cs - cases.N1_60cs) <= 0.15).sum() >= 211
    csr = triggering.compute_cyclic_stress_ratio(cases.amax, cases.sv, cases.se, reduction)
    assert (abs(csr / cases.CSR - 1) <= 0.03).sum() >= 211
    labeled = cases[cases.liq.isin(["Yes", "No"])]
    is_correct = (triggering.compute_boulanger_resistance(labeled.N1_60cs) < labeled.CSR75) == (labeled.liq == "Yes")
    assert is_correct.mean() == approx(0.867, abs=0.01)


def test_youd_terms_match_published_approximations():
    depth = np.linspace(0.5, 9, 20)
    assert triggering.compute_youd_stress_reduction(depth) == approx(1 - 0.00765 * depth, abs=0.016)
    assert triggering.compute_youd_resistance(np.array([10.0, 20.0])) == approx([0.113, 0.215], abs=0.001)
    assert triggering.compute_youd_clean_sand_blows(10, np.array([0, 35])) == approx([10, 17])


def test_boulanger_at_reference_conditions_has_probability_0_16_and_unit_msf():
    assert triggering.compute_boulanger_probability(np.array(1.0)) == approx(0.159, abs=0.001)
    assert triggering.compute_boulanger_magnitude_factor(np.array(20.0), np.array(7.5)) == approx(1, abs=0.001)


@pytest.mark.parametrize("procedure", [triggering.youd_safety_factor, triggering.boulanger_safety_factor])
@pytest.mark.parametrize(("name", "sign"), [("n1_60", 1), ("a_max_g", -1), ("magnitude", -1)])
def test_safety_factor_is_monotone_in_blow_count_acceleration_and_magnitude(procedure, name, sign):
    rng = np.random.default_rng(0)
    ranges = {"depth_m": (0.5, 30), "n1_60": (0.5, 60), "fines_pct": (0, 100), "sigma_v_eff_kpa": (5, 400)}
    ranges |= {"magnitude": (5, 9), "a_max_g": (0.02, 1)}
    inputs = {key: rng.uniform(*bounds, 50_000) for key, bounds in ranges.items()}
    inputs["sigma_v_kpa"] = 1.8 * inputs["sigma_v_eff_kpa"]
    change = procedure(**inputs | {name: inputs[name] * 1.01}) - procedure(**inputs)
    assert (sign * change >= -1e-12).all()


def test_lpi_includes_only_saturated_soil_in_top_20_m():
    depth = np.arange(0.5, 30)
    assert triggering.compute_lpi(depth, np.zeros(30), 0) == approx(100)
    assert triggering.compute_lpi(depth, np.full(30, 0.5), 10) == approx(12.5)
    assert triggering.compute_lpi(depth, np.full(30, 1.2), 0) == 0
