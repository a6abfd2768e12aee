import numpy as np
import pytest
from pytest import approx

from geonets.engineering import concrete, intensity, piles, rocking
from geonets.engineering.units import GRAVITY
from geonets.errors import InputError


def test_intensity_measures_of_sine_wave_match_closed_form():
    wave = 0.2 * np.sin(2 * np.pi * np.arange(10_001) * 0.001)
    assert intensity.compute_arias_intensity(wave, 0.001) == approx(np.pi * GRAVITY / 2 * 0.2**2 / 2 * 10)
    assert intensity.compute_peak_ground_velocity(wave, 0.001) == approx(
        2 * 0.2 * GRAVITY * 100 / (2 * np.pi), rel=1e-4
    )
    assert intensity.compute_significant_duration(wave, 0.001) == approx(9, abs=0.1)


def test_shape_measures_of_inverse_period_spectrum_match_closed_form():
    measures = intensity.compute_spectral_shape_measures(1 / intensity.compute_averaging_periods(1.0))
    assert measures["np"] == approx(np.e / 4, rel=0.003)
    assert measures["inp"] == approx(measures["np"] ** 0.4)


def test_moment_capacity_of_singly_reinforced_beam_matches_closed_form():
    tension = 12.7e-4 * 420e3
    expected = tension * (0.5 - tension / (0.85 * 25e3 * 0.25) / 2)
    assert concrete.compute_moment_capacity(0.25, 0.55, [(0.5, 12.7e-4)], concrete_mpa=25, steel_mpa=420) == approx(
        expected
    )


def test_rocking_equations_match_hand_calculation_and_reject_contact_ratio_below_one():
    assert rocking.compute_rocking_moment_capacity(1000, 4, 5) == approx(1600)
    assert rocking.rocking_coefficient(5, 2) == approx(0.2)
    assert rocking.compute_base_moment(100, 1000, 8, 0.01) == approx(880, rel=1e-5)
    with pytest.raises(InputError, match="contact_ratio"):
        rocking.rocking_coefficient(0.8, 2)


def test_critical_contact_ratio_on_clay_matches_quadratic_root():
    strip_capacity = (2 + np.pi) * 60
    contact_width = np.roots([0.2 * strip_capacity, 5 * strip_capacity, -900]).max()
    assert rocking.critical_contact_ratio(900, 3, 5, rocking.build_clay_bearing(60)) == approx(3 / contact_width)


def test_sand_bearing_matches_tabulated_factors_and_overload_raises():
    assert rocking.sand_bearing(35, 1)(2, 1e9) == approx(48.03, rel=1e-3)
    assert rocking.sand_bearing(35, 1, 1)(1e-9, 1) == approx(33.30, rel=1e-3)
    with pytest.raises(InputError, match="cannot carry"):
        rocking.critical_contact_ratio(1e6, 2, 2, rocking.sand_bearing(30, 18))


def test_energy_dissipation_of_elliptical_loop_equals_normalized_area():
    phase = np.linspace(0, 2 * np.pi, 4001)
    ned = rocking.compute_normalized_energy_dissipation(500 * np.cos(phase), 0.02 * np.sin(phase), 1000, 4)
    assert ned == approx(np.pi * 500 * 0.02 / 4000, rel=1e-5)


def test_pile_spt_formulas_match_hand_calculation():
    assert piles.compute_unit_shaft_friction("decourt", 9, 0.4) == approx(40)
    assert piles.compute_unit_shaft_friction("bazaraa_kurkur", 10, np.array([0.5, 0.6])) == approx([6.7, 13.4])
    assert piles.compute_meyerhof_capacity(20, 0.4, 10, True) == approx(4000 * np.pi * 0.04 + 20 * np.pi * 0.4 * 20)


def test_davisson_capacity_ignores_unloading_and_is_nan_below_limit():
    load, settlement = np.array([0, 500, 0, 500, 600.0]), np.array([0, 0.006, 0.001, 0.006, 0.027])
    offset = 0.00381 + 0.36 / 120
    assert piles.compute_davisson_capacity(load, settlement, 1e5, 0.36) == approx(500 + 100 * (offset - 0.001) / 0.02)
    assert np.isnan(piles.compute_davisson_capacity(load[:4], settlement[:4], 1e5, 0.36))
