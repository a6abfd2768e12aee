"""Compare the accuracy and single-thread speed of the solvers with OpenSeesPy, gmspy and eqsig."""

import os

os.environ["NUMBA_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import time
from collections.abc import Sequence

import eqsig
import gmspy
import numpy as np
import pandas as pd
from gmspy._const_duct_spec import sdf_response
from numpy.typing import ArrayLike

from benchmarks import opensees_models as opensees
from benchmarks.common import SEED, measure_seconds
from geonets.cli.commands.simulate import SIMULATIONS_DIRECTORY
from geonets.data.generators.varied_frames import sample_frame_model
from geonets.data.records import load_horizontal_motions
from geonets.engineering.units import GRAVITY, Array
from geonets.report.terminal import show_table
from geonets.settings import build_settings, read_merged_yaml
from geonets.simulation import oscillator_response, response_spectrum
from geonets.simulation.footing import Site, compute_rocking_response
from geonets.simulation.frame import Frame
from geonets.simulation.frame_model import FrameModel
from geonets.simulation.frame_solver import FREE_VIBRATION_PERIODS, compute_frame_response
from geonets.simulation.ida import compute_intensities
from geonets.simulation.pushover import run_pushover

RNG = np.random.default_rng(SEED)
MAX_OSCILLATOR_SAMPLES = 10_000  # OpenSeesPy is slow, so it runs on short records only
MAX_FRAME_DURATION_QUANTILE = 0.3


def summarize_errors(actual: ArrayLike, expected: ArrayLike) -> dict[str, float]:
    errors = 100 * np.abs(np.divide(actual, expected) - 1)
    errors = errors[np.isfinite(errors)]
    median, p95 = np.median(errors), np.quantile(errors, 0.95)
    return {"cases": len(errors), "median %": median, "p95 %": p95, "max %": errors.max()}


def compare_frame(model: FrameModel, motions: list, levels: Array, target_drifts: Sequence[float]) -> dict[str, float]:
    """Run an IDA at `levels` in g, and repeat in OpenSeesPy the analysis nearest to each of `target_drifts`."""
    scales = levels / compute_intensities(model, motions, "inp")
    compute_frame_response(model, motions[:1], [1.0])  # compiles the kernel
    start = time.perf_counter()
    response = compute_frame_response(model, motions, scales)
    batch_s = time.perf_counter() - start
    free_vibration_s = FREE_VIBRATION_PERIODS * model.periods[0]
    step_counts = np.array([len(motion.acceleration_g) + free_vibration_s / motion.dt for motion in motions])
    is_short = step_counts <= np.quantile(step_counts, MAX_FRAME_DURATION_QUANTILE)
    drift = np.where(is_short[:, None], response.drift, np.nan)
    actual, expected, opensees_step_times, single_speedups = [], [], [], []
    for target_drift in target_drifts:
        record_index, level_index = np.unravel_index(np.nanargmin(np.abs(drift - target_drift)), drift.shape)
        motion, scale = motions[record_index], scales[record_index, level_index]
        if peaks := opensees.analyse_frame(model, motion, scale):
            start = time.perf_counter()
            compute_frame_response(FrameModel(model.frame), [motion], [scale])
            single_speedups.append(peaks.elapsed_s / (time.perf_counter() - start))
            actual.append(drift[record_index, level_index])
            expected.append(peaks.drift)
            opensees_step_times.append(peaks.elapsed_s / step_counts[record_index])
    # A collapse ends an analysis early, so only the steps of non-collapsed analyses are counted.
    step_s = batch_s / (step_counts @ ~response.collapsed).sum()
    opensees_step_s = np.median(opensees_step_times)
    timings = {"geonets µs/step": 1e6 * step_s, "OpenSees µs/step": 1e6 * opensees_step_s}
    speedups = {"batch speedup": opensees_step_s / step_s, "single speedup": np.median(single_speedups)}
    return {"max drift": max(expected)} | summarize_errors(actual, expected) | timings | speedups


def benchmark_paper_frames(motions: list) -> None:
    rows, levels = [], np.linspace(0.06, 1.2, 20)
    for name in ("drift", "drift_braced"):
        for definition in read_merged_yaml(name, SIMULATIONS_DIRECTORY, "")["frames"]:
            model = FrameModel(build_settings(Frame, definition))
            target_drifts = model.yield_drift * np.array([0.3, 2, 4.5])
            rows.append({"frame": model.frame.name} | compare_frame(model, motions, levels, target_drifts))
    show_table(pd.DataFrame(rows), "The paper's frames: peak drift")


def benchmark_softening_frames(motions: list) -> None:
    """The column `softening drift` is the drift at which the pushover base shear falls below 90% of its peak."""
    rows, rng = [], np.random.default_rng(SEED)
    motions = [motion for motion in motions if motion.dt == 0.01]
    for _ in range(6):
        model = sample_frame_model("varied", rng)
        curve = run_pushover(model)
        softening_drift = curve.drift[curve.base_shear < 0.9 * curve.base_shear.cummax()].min()
        levels = model.yield_coefficient * np.linspace(0.25, 4, 16)
        row = {"storeys": model.frame.storeys, "softening drift": softening_drift}
        rows.append(row | compare_frame(model, motions, levels, [0.01, 0.04, 0.08]))
    show_table(pd.DataFrame(rows), "Softening frames: peak drift")


def benchmark_oscillators(motions: list) -> None:
    actual, expected = [], []
    short_motions = [motion for motion in motions if len(motion.acceleration_g) < MAX_OSCILLATOR_SAMPLES]
    for motion in RNG.choice(short_motions, 20):
        period, cy = RNG.uniform(0.3, 3), RNG.uniform(0.1, 0.4)
        scale = cy * RNG.uniform(1.5, 6) / response_spectrum(motion.acceleration_g, motion.dt, period)
        response = oscillator_response(motion.acceleration_g, motion.dt, period, cy, scale)
        actual.append((response.ductility, response.hysteretic_energy))
        expected.append(opensees.analyse_oscillator(motion, period, cy, float(scale), substeps=8))
    rows = [
        {"quantity": name} | summarize_errors(np.array(actual)[:, index], np.array(expected)[:, index])
        for index, name in enumerate(("peak", "energy"))
    ]
    show_table(pd.DataFrame(rows), "Oscillators against OpenSeesPy at 1/8 of the time step")
    periods, strengths = RNG.uniform(0.3, 3, 1000), RNG.uniform(0.1, 0.4, 1000)

    def run_geonets() -> None:
        for motion in motions:
            oscillator_response(motion.acceleration_g, motion.dt, periods, strengths, 5)

    def run_gmspy() -> None:
        for motion in motions:
            ground = motion.acceleration_g * 5 * GRAVITY
            for period, cy in zip(periods[:100], strengths, strict=False):
                sdf_response(1.0, 0.05, (2 * np.pi / period) ** 2, cy * GRAVITY, 0.0, ground, motion.dt)

    timings = {  # per oscillator, over all motions
        "geonets": measure_seconds(run_geonets) / 1000,
        "gmspy": measure_seconds(run_gmspy) / 100,
        "OpenSeesPy": measure_seconds(
            lambda: [opensees.analyse_oscillator(motion, 1.0, 0.2, 5.0) for motion in motions], 1
        ),
    }
    rates = [(name, len(motions) / elapsed, elapsed / timings["geonets"]) for name, elapsed in timings.items()]
    show_table(pd.DataFrame(rates, columns=["solver", "analyses/s", "geonets speedup"]))


def benchmark_spectra(motions: list) -> None:
    periods = np.geomspace(0.05, 10, 200)
    records = [(motion.acceleration_g, motion.dt) for motion in motions]
    timings = {
        "geonets": measure_seconds(lambda: [response_spectrum(*record, periods) for record in records]),
        "gmspy": measure_seconds(lambda: [gmspy.elas_resp_spec(dt, ground, periods) for ground, dt in records], 2),
        "eqsig": measure_seconds(
            lambda: [eqsig.sdof.pseudo_response_spectra(*record, periods, 0.05) for record in records], 1
        ),
    }
    rows = [(name, elapsed, elapsed / timings["geonets"]) for name, elapsed in timings.items()]
    show_table(pd.DataFrame(rows, columns=["spectrum solver", "time s", "geonets speedup"]))


def benchmark_footings(motions: list, case_count: int = 640, reference_count: int = 40) -> None:
    record_indices = RNG.integers(100, size=case_count)
    contact_ratio, slenderness = RNG.uniform(1.9, 17.1, case_count), RNG.uniform(1.2, 2.83, case_count)
    record_pga = np.array([np.abs(motion.acceleration_g).max() for motion in motions])
    scale = RNG.uniform(0.1, 0.8, case_count) / record_pga[record_indices]
    arguments = motions, record_indices, scale, contact_ratio, slenderness
    geonets_s = measure_seconds(lambda: compute_rocking_response(*arguments)) / case_count
    actual = compute_rocking_response(*arguments).ned[:reference_count]
    start = time.perf_counter()
    cases = [(motions[record_indices[i]], scale[i], contact_ratio[i], slenderness[i]) for i in range(reference_count)]
    expected = [opensees.compute_footing_ned(*case, Site()) for case in cases]
    opensees_s = (time.perf_counter() - start) / reference_count
    timings = {"geonets ms": 1e3 * geonets_s, "OpenSees ms": 1e3 * opensees_s, "speedup": opensees_s / geonets_s}
    show_table(pd.DataFrame([summarize_errors(actual, expected) | timings]), "Footings: NED")
    # OpenSees recovers plastic deformation one step late, so its error decreases with its time step.
    max_error_index = np.nanargmax(np.abs(actual / expected - 1))
    for substeps in (4, 16):
        refined = opensees.compute_footing_ned(*cases[max_error_index], Site(), substeps)
        error = abs(actual[max_error_index] / refined - 1)
        print(f"The case with the maximum error, with OpenSees at 1/{substeps} of the time step: {error:.2%}")


if __name__ == "__main__":
    lake_zone, fema_p695 = load_horizontal_motions("lake_zone"), load_horizontal_motions("fema_p695")
    benchmark_footings(fema_p695)
    benchmark_oscillators(lake_zone)
    benchmark_spectra(fema_p695)
    benchmark_paper_frames(lake_zone)
    benchmark_softening_frames(fema_p695)
