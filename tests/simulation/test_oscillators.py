import numpy as np
import pytest
from pytest import approx
from scipy.signal import lsim

from geonets.errors import InputError
from geonets.simulation import oscillator_response, response_spectrum


@pytest.mark.parametrize("period", [0.25, 0.7, 3.0])
def test_response_spectrum_matches_scipy_lsim(motion, period):
    omega, ground = 2 * np.pi / period, motion.sample_from_rest()
    _, displacement, _ = lsim(([1], [1, 0.1 * omega, omega**2]), ground, np.arange(len(ground)) * motion.dt)
    expected = omega**2 * abs(displacement).max()
    assert response_spectrum(motion.acceleration_g, motion.dt, period) == approx(expected, rel=1e-8)


def test_elastic_oscillator_matches_spectrum_with_zero_hysteretic_energy(motion):
    periods = np.geomspace(0.05, 5, 70)
    response = oscillator_response(motion.acceleration_g, motion.dt, periods, 10, 1)
    assert 10 * response.ductility == approx(response_spectrum(motion.acceleration_g, motion.dt, periods), rel=0.004)
    assert not response.hysteretic_energy.any()


def test_oscillator_under_step_load_matches_closed_form():
    response = oscillator_response(np.full(3000, 0.15), 0.001, 1.0, 0.2, 1, damping=0)
    assert response.ductility == approx(1 / (2 * (1 - 0.75)), rel=1e-3)
    assert response.hysteretic_energy == approx(1, rel=3e-3)


def test_oscillator_broadcasts_inputs_and_depends_on_scale_over_cy(motion):
    periods, scales = np.array([[0.3], [1.0], [2.5]]), np.array([0.5, 1, 2, -2])
    response = oscillator_response(motion.acceleration_g, motion.dt, periods, 0.05 * abs(scales), scales)
    assert response.ductility.shape == (3, 4)
    assert response.ductility == approx(np.tile(response.ductility[:, :1], 4))
    assert (response.hysteretic_energy > 0).all()


@pytest.mark.parametrize(
    "overrides", [{"period_s": 0}, {"cy": -1}, {"dt": 0}, {"damping": 5}, {"scale": np.nan}, {"period_s": 1e-9}]
)
def test_oscillator_with_invalid_argument_raises_input_error(motion, overrides):
    with pytest.raises(InputError):
        oscillator_response(motion.acceleration_g, **{"dt": 0.01, "period_s": 1, "cy": 0.2, "scale": 1} | overrides)


@pytest.mark.parametrize("period", [0.1, 0.5, 2.0])
def test_yielding_oscillator_matches_opensees(motion, import_peer, period):
    expected = import_peer("benchmarks.opensees_models").analyse_oscillator(motion, period, 0.1, 1.0, substeps=20)
    response = oscillator_response(motion.acceleration_g, motion.dt, period, 0.1, 1.0)
    assert (response.ductility, response.hysteretic_energy) == approx(expected, rel=0.005)
