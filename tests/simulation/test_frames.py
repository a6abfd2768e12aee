from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import ndtr

from geonets.data.generators.varied_frames import sample_frame_model
from geonets.engineering import concrete
from geonets.errors import InputError
from geonets.paths import EXPERIMENTS
from geonets.settings import build_settings, read_yaml
from geonets.simulation import compute_intensity_measures
from geonets.simulation.frame import Beam, Column, Frame
from geonets.simulation.frame_design import sample_regular_frame
from geonets.simulation.frame_model import FrameModel
from geonets.simulation.frame_solver import compute_frame_response
from geonets.simulation.ida import fit_fragility, run_at_levels, run_below_collapse, run_to_collapse, summarize_drift
from geonets.simulation.pushover import run_pushover

PAPER_FRAMES = {
    values["name"]: build_settings(Frame, values)
    for name in ("drift", "drift_braced")
    for values in read_yaml(EXPERIMENTS / "simulations" / f"{name}.yaml")["frames"]
}
IRREGULAR_FRAME = Frame(
    "irregular",
    [Beam(3, 30, 55, 15, 10)],
    [Column(3, 45, 45, 35)],
    bays_m=[6.0],
    storey_height_m=[4.5, 3.2, 3.0],
    floor_mass_t=[35.0, 30.0, 20.0],
    plastic_rotation=0.015,
    post_capping_rotation=0.08,
)


@pytest.mark.parametrize(
    ("name", "published"), {"F4": (0.9, 0.31), "F6": (1.2, 0.39), "F8": (1.38, 0.44), "F10": (1.53, 0.48)}.items()
)
def test_paper_frame_periods_match_published_values(name, published):
    periods = FrameModel(PAPER_FRAMES[name]).periods
    assert periods[0] == approx(published[0])
    assert periods[1] == approx(published[1], rel=0.1)


def test_braced_frame_period_and_cy_match_published_values():
    model = FrameModel(PAPER_FRAMES["RC9-BRB"])
    assert (model.periods[0], model.yield_coefficient) == approx((0.87, 0.45), rel=1e-3)


@pytest.mark.parametrize("name", ["F4", "RC9-BRB"])
def test_frame_drift_at_four_times_yield_matches_opensees(name, motion, import_peer):
    model = FrameModel(PAPER_FRAMES[name])
    scales = np.arange(1, 33) * 0.5
    drift = compute_frame_response(model, [motion], scales).drift[0]
    index = int(np.argmax(drift > 4 * model.yield_drift))
    assert index > 0
    expected = import_peer("benchmarks.opensees_models").analyse_frame(model, motion, scales[index])
    assert drift[index] == approx(expected.drift, rel=0.01)


def test_yield_coefficient_matches_opensees_pushover_without_p_delta(import_peer):
    model = FrameModel(replace(PAPER_FRAMES["F4"], hardening=1e-4))
    shears = import_peer("benchmarks.opensees_models").run_pushover(model, 1000, p_delta=False)
    assert model.yield_coefficient == approx(shears[400], rel=0.01)


def test_rotation_capacities_of_baseline_column_match_haselton():
    """PEER 2007/03, for ρ = 0.02 and f'c = 30 MPa."""
    plastic = [concrete.compute_plastic_rotation(axial, 0.0075, 0.02, 30) for axial in (0, 0.1, 0.3, 0.8)]
    assert plastic == approx([0.066, 0.055, 0.038, 0.015], abs=5e-4)
    assert concrete.compute_post_capping_rotation(0.1, 0.0075) == 0.1
    assert concrete.compute_post_capping_rotation(0.3, 0.0075) == approx(0.084, abs=5e-4)


def test_rotation_capacity_precedence_is_section_then_frame_then_haselton():
    beams = [replace(IRREGULAR_FRAME.beams[0], plastic_rotation=0.03)]
    model = FrameModel(replace(IRREGULAR_FRAME, beams=beams, post_capping_rotation=None, hoop_ratio=0.002))
    assert model.compute_rotation_capacities(model.members[0])[0] == 0.015
    assert model.compute_rotation_capacities(model.members[2]) == approx((0.03, 0.76 * 0.1**1.02))
    assert model.backbones.cap_moment == approx(1.13 * model.yield_moments)


def test_storey_responses_on_softening_branch_match_opensees(motion, import_peer):
    model, scales = FrameModel(IRREGULAR_FRAME), np.arange(2, 34) * 0.2
    response, curve = compute_frame_response(model, [motion], scales), run_pushover(model)
    index = np.nanargmin(np.abs(response.drift[0] - 0.05))
    assert np.interp(response.drift[0, index], curve.drift, curve.base_shear) < 0.8 * curve.base_shear.max()
    expected = import_peer("benchmarks.opensees_models").analyse_frame(model, motion, scales[index])
    for name in ("storey_drifts", "residual_drifts", "floor_accelerations_g"):
        assert getattr(response, name)[0, index] == approx(getattr(expected, name), rel=0.01, abs=2e-5)


def test_pushover_beyond_peak_matches_opensees(import_peer):
    model = FrameModel(IRREGULAR_FRAME)
    actual = run_pushover(model).base_shear.to_numpy()
    expected = import_peer("benchmarks.opensees_models").run_pushover(model, 500)
    step_count = min(len(actual), len(expected))
    assert actual[:step_count] == approx(expected[:step_count], abs=1e-4)
    assert actual[step_count - 1] < 0.7 * actual.max()


def test_periods_with_stiff_beams_match_shear_building():
    columns, heights, masses = [Column(2, 25, 25, 15)], np.array([6.0, 4.0]), np.array([3.0, 1.0])
    frame = Frame("stiff beams", [Beam(2, 100, 200, 50, 50)], columns, bays_m=[12.0])
    frame.storey_height_m, frame.floor_mass_t = list(heights), list(masses)
    lower, upper = 2 * 12 * 0.7 * 22e6 * 0.25**4 / 12 / heights**3 - 9.80665 * np.array([4, 1]) / heights
    eigenvalues = np.linalg.eigvals(np.array([[lower + upper, -upper], [-upper, upper]]) / masses[:, None])
    assert FrameModel(frame).periods == approx(2 * np.pi / np.sqrt(np.sort(eigenvalues)), rel=0.002)


def test_default_softening_lowers_collapse_intensity_and_preserves_elastic_drift(motion):
    scales = np.geomspace(0.1, 40, 32)
    softening = compute_frame_response(FrameModel(IRREGULAR_FRAME), [motion], scales)
    nonsoftening = compute_frame_response(FrameModel(replace(IRREGULAR_FRAME, softening=False)), [motion], scales)
    assert softening.drift[0, 0] == approx(nonsoftening.drift[0, 0])
    assert softening.residual_drifts[0, 0].max() < 0.01 * softening.drift[0, 0]
    assert softening.collapsed.argmax() < nonsoftening.collapsed.argmax()


def test_varied_frames_include_low_cy_and_weak_columns():
    rng = np.random.default_rng(3)
    models = [sample_frame_model("V", rng) for _ in range(25)]
    coefficients = [model.yield_coefficient for model in models]
    assert 0.05 <= min(coefficients) < 0.1 and max(coefficients) > 0.4
    # Strength ratio of the last column and the last beam, at the roof.
    column_over_beam = [model.yield_moments[-2, 0, 0] / model.yield_moments[-1, 0].mean() for model in models]
    assert min(column_over_beam) < 1 < 2 < max(column_over_beam)


def test_frame_response_in_batch_matches_single_analysis(motion):
    model, short_motion = FrameModel(PAPER_FRAMES["F4"]), replace(motion, acceleration_g=motion.acceleration_g[:500])
    batched = compute_frame_response(model, [motion, short_motion, replace(motion, dt=0.02)], [0.5, 3, 300])
    assert batched.drift[1, 1] == approx(compute_frame_response(model, [short_motion], [3]).drift[0, 0], rel=1e-3)
    assert batched.collapsed[:, 2].all() and np.isnan(batched.drift[:, 2]).all() and not batched.failed.any()


def test_frame_response_without_convergence_is_failed_not_collapsed(motion):
    response = compute_frame_response(FrameModel(PAPER_FRAMES["F4"]), [motion], [5], max_iterations=2)
    assert response.failed.all() and not response.collapsed.any() and np.isnan(response.drift).all()


def test_run_below_collapse_returns_even_levels_without_collapse(motion):
    model, motions = FrameModel(PAPER_FRAMES["F4"]), [motion, replace(motion, dt=0.02)]
    precollapse = run_below_collapse(model, motions, "sa", 5, 8.0, lambda _: None)
    analyses = run_to_collapse(model, motions, "sa", precollapse, 30.0, lambda _: None)
    assert not precollapse.collapsed.any() and analyses.groupby("intensity_g").collapsed.all().any()
    assert np.diff(summarize_drift(precollapse).intensity_g, prepend=0) == approx(precollapse.intensity_g.max() / 5)
    scale = precollapse.intensity_g[0] / compute_intensity_measures(motion, 0.9)["sa"]
    assert precollapse.drift[0] == approx(compute_frame_response(model, [motion], [scale]).drift[0, 0], rel=1e-3)


def test_summarize_drift_counts_collapses_and_masks_their_statistics(motion):
    analyses = run_at_levels(FrameModel(PAPER_FRAMES["F4"]), [motion, motion], "inp", np.array([0.1, 50]))
    table = summarize_drift(analyses)
    assert table.collapses.tolist() == [0, 2] and table.drift_mean.isna().tolist() == [False, True]


def test_fit_fragility_recovers_lognormal_parameters():
    levels = np.linspace(0.1, 2, 20)
    assert fit_fragility(pd.Series(ndtr(np.log(levels / 0.7) / 0.35), levels)) == approx((0.7, 0.35), rel=1e-3)


def test_regular_frames_have_period_and_cy_in_typical_ranges():
    rng = np.random.default_rng(5)
    for storeys in range(3, 16, 2):
        model = FrameModel(sample_regular_frame("G", storeys, storeys % 4 == 1, rng))
        assert 0.04 < model.periods[0] / storeys < 0.35 and 0.1 < model.yield_coefficient < 0.9


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"floor_mass_t": None}, "one of period_s and floor_mass_t"),
        ({"bays_m": [7, -1]}, "bays_m is -1"),
        ({"beams": []}, "beams 0"),
        ({"braced_bays": [9]}, "braced_bays"),
        ({"floor_mass_t": None, "period_s": 12.0}, "cannot carry its gravity load"),
        ({"floor_mass_t": [45_000.0]}, "in tonnes"),
        ({"floor_mass_t": [30.0, 30.0]}, "lists 2 values"),
        ({"storey_height_m": [320.0]}, "in m"),
        ({"concrete_mpa": 4000.0}, "in MPa"),
        ({"damping": 5.0}, "5% is 0.05"),
        ({"plastic_rotation": float("nan")}, "in rad"),
        ({"columns": [Column(3, 50, 50, 5000)]}, "200% of 50 × 50"),
        ({"columns": [Column(3, 300, 300, 20)]}, "Sizes are in cm"),
    ],
)
def test_invalid_frame_raises_input_error(overrides, message):
    with pytest.raises(InputError, match=message):
        assert FrameModel(replace(IRREGULAR_FRAME, **overrides)).yield_coefficient
