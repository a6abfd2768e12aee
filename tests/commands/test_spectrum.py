from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import geonets
from geonets.data.tables.dataset_loading import load_dataset
from geonets.engineering.coefficient_method import compute_roof_drift
from geonets.engineering.spectrum import Spectrum
from geonets.errors import InputError
from geonets.paths import TABLES
from geonets.runs.config import load_config
from geonets.simulation import response_spectrum
from tests.helpers import QUICK, read_metrics

FRAMES = pd.DataFrame(
    {"storeys": [4, 10], "height_m": [14, 35], "period_s": [0.8, 1.6], "cy": [0.3, 0.12], "braced": ["yes", "no"]}
)
PERIODS = np.array([0, 0.12, 0.6, 1, 2, 4, 8])
SPECTRUM = pd.DataFrame({"period_s": PERIODS, "design": [0.4, 1, 1, 0.6, 0.3, 0.15, 0.075]})


@pytest.fixture(scope="module")
def spectrum_run(tmp_path_factory):
    """Return the run of a small network trained on every fifth row of `drift_spectrum.csv`."""
    directory = tmp_path_factory.mktemp("spectrum")
    subset_path = directory / "subset.csv"
    pd.read_csv(TABLES / "drift_spectrum.csv")[::5].to_csv(subset_path, index=False)
    for suffix in (".card.yaml", "_spectra.csv"):
        (directory / f"subset{suffix}").write_bytes((TABLES / f"drift_spectrum{suffix}").read_bytes())
    overrides = ["model.steps=400", "model.hidden=[32]", "baselines=[coefficient_method]", "report=false"]
    return geonets.train(
        *overrides, experiment="drift_spectrum", data={"path": str(subset_path)}, out=str(directory / "run")
    )


def test_drift_spectrum_table_is_under_size_limit_and_has_disjoint_groups():
    assert sum(path.stat().st_size for path in TABLES.glob("drift_spectrum*")) < 5e6
    table = pd.read_csv(TABLES / "drift_spectrum.csv")
    assert table.motion.nunique() == 130 and (table.drift.isna() == table.collapsed).all()
    assert table.groupby("frame").earthquake.nunique().max() == 1
    assert table.groupby("motion").earthquake.nunique().max() == 1


def test_train_with_spectra_outperforms_coefficient_method_and_meets_coverage_and_auc(spectrum_run):
    metrics = spectrum_run.metrics
    assert metrics["test"]["drift"]["rmse_ln"] < 0.8 * metrics["baseline coefficient_method"]["drift"]["rmse_ln"]
    assert 0.85 < metrics["test"]["drift"]["coverage"] < 0.95
    assert metrics["collapse"]["collapse"]["auc"] > 0.96


def test_predict_with_multiple_spectra_returns_row_per_frame_and_spectrum(spectrum_run, run_cli):
    FRAMES.to_csv("frames.csv", index=False)
    spectra = SPECTRUM.assign(**{"weak (cm/s2)": 98.0665 * SPECTRUM.design, "huge": 5 * SPECTRUM.design})
    spectra.to_csv("site.csv", sep=";", decimal=",", index=False)
    run_cli("predict", f"run={spectrum_run.folder}", "input=frames.csv", "spectrum=site.csv", "output=out.csv")
    predictions = pd.read_csv("out.csv", keep_default_na=False)
    assert list(predictions.motion) == ["design", "weak (cm/s2)", "huge"] * 2
    assert Path("out_curves.svg").is_file()
    assert set(pd.read_csv("out.csv").intensity_measure) == {"inp"}
    assert predictions.sa_t1_g.to_numpy() == approx(np.outer([0.75, 0.375], [1, 0.1, 5]).ravel())
    drift = predictions.drift_pred
    assert ((predictions.drift_low < drift) & (drift < predictions.drift_high)).all()
    elastic_drift = 0.0375 * 9.81 * (1.6 / (2 * np.pi)) ** 2 / 35
    assert 1.3 * elastic_drift < drift[4] < 3 * elastic_drift
    assert predictions.drift_dispersion[4] < predictions.drift_dispersion[3]
    assert predictions.collapse_prob[4] < 0.01 and predictions.collapse_prob[5] > 0.5
    assert "collapse_prob above" in predictions.outside_range[5]
    api_predictions = spectrum_run.model.predict(FRAMES, spectrum=SPECTRUM)
    assert api_predictions.drift_pred.to_numpy() == approx(drift[::3].to_numpy())


def test_predict_with_record_matches_its_response_spectrum(spectrum_run, motion):
    periods = np.geomspace(0.04, 8, 600)
    spectrum = pd.DataFrame({"T (s)": periods, "Sa": response_spectrum(motion.acceleration_g, motion.dt, periods)})
    from_record = spectrum_run.model.predict(FRAMES, records=[motion])
    from_spectrum = spectrum_run.model.predict(FRAMES, spectrum=spectrum)
    assert from_record.drift_pred.to_numpy() == approx(from_spectrum.drift_pred.to_numpy(), rel=0.02)


def test_predict_with_truncated_spectrum_extrapolates_and_sets_outside_range(spectrum_run):
    actual = spectrum_run.model.predict(FRAMES, spectrum=SPECTRUM[:-1])
    expected = spectrum_run.model.predict(FRAMES, spectrum=SPECTRUM)
    assert actual.outside_range.str.contains("extended").tolist() == [False, True]
    assert actual.drift_pred.to_numpy() == approx(expected.drift_pred.to_numpy())


@pytest.mark.parametrize(
    ("frames", "spectrum", "error_pattern"),
    [
        (FRAMES, None, "Add spectrum="),
        (FRAMES, SPECTRUM[:4], "runs from 0 to 1 s"),
        (FRAMES, SPECTRUM.assign(design=981 * SPECTRUM.design), "over 20 g"),
        (FRAMES, SPECTRUM.assign(design=SPECTRUM.design - 0.1), "must be above 0"),
        (FRAMES, SPECTRUM.assign(period_s=PERIODS.clip(0, 2)), "given twice"),
        (FRAMES, SPECTRUM.rename(columns={"period_s": "Hz"}), 'one column "period_s"'),
        (FRAMES, SPECTRUM.assign(Sd=1.0), "not an acceleration"),
        (FRAMES.assign(period_s=[0.8, 0]), SPECTRUM, "above 0"),
        (FRAMES.drop(columns="cy"), SPECTRUM, 'no column "cy"'),
    ],
)
def test_predict_with_invalid_frames_or_spectrum_raises_input_error(spectrum_run, frames, spectrum, error_pattern):
    with pytest.raises(InputError, match=error_pattern):
        spectrum_run.model.predict(frames, spectrum=spectrum)


def test_elasticities_sum_to_one_when_elastic_and_shift_to_longer_periods_when_yielding(spectrum_run):
    from geonets.evaluation.gradients import compute_elasticities

    dataset = load_dataset(load_config([f"experiment={spectrum_run.folder}/config.yaml"]).data)
    features = dataset.schema.features
    elasticities = pd.DataFrame(compute_elasticities(spectrum_run.model, dataset.x), columns=features)
    spectral_elasticities = elasticities.filter(regex="^(sa|intensity)_")
    strength_ratio = dataset.x[:, features.index("sa_100_g")] / dataset.x[:, features.index("cy")]
    is_elastic, is_yielding = strength_ratio < 1, strength_ratio > 3
    assert spectral_elasticities[is_elastic].sum(axis=1).mean() == approx(1, abs=0.1)  # a linear system
    long_period_sum = spectral_elasticities.loc[:, "sa_152_g":].sum(axis=1)
    assert long_period_sum[is_yielding].mean() > long_period_sum[is_elastic].mean() + 0.1


def test_interpolate_with_design_spectrum_is_exact_between_corner_periods():
    spectrum = Spectrum(np.array([0, 0.12, 0.6, 4]), np.array([0.4, 1, 1, 0.15]))
    assert spectrum.interpolate(np.array([0.06, 0.3, 1.5, 6])) == approx([0.7, 1, 0.4, 0.1])


def test_compute_roof_drift_matches_worked_example():
    # μ = 0.9 × 1.0 / 0.25 = 3.6; C0 = 1.35, C1 = 1 + 2.6 / 15, C2 = 1 + 5.2² / 800; Sd = 62.10 mm
    expected = 1.35 * 1.17333 * 1.0338 * 0.0621 / 14
    assert compute_roof_drift(*np.array([4, 14, 0.5, 0.25, 1.0])) == approx(expected, rel=1e-3)


def test_predict_with_drift_family_returns_collapse_probability_and_applicability(run_cli):
    run_cli("train", "experiment=drift_family", *QUICK, "model.steps=200", "out=run")
    table = pd.read_csv(TABLES / "drift_family.csv")
    table.to_csv("rows.csv", index=False)
    assert "lake-zone motions" in run_cli("predict", "run=run", "input=rows.csv", "output=out.csv")
    predictions = pd.read_csv("out.csv", keep_default_na=False)
    collapse_fraction = table.collapses / table.records
    assert predictions.outside_range[collapse_fraction > 0.5].str.contains("collapse_prob").mean() > 0.9
    assert predictions.collapse_prob.mean() == approx(collapse_fraction.mean(), rel=0.3)
    assert predictions.holds_for.str.contains("drift_spectrum").all()
    assert read_metrics("run")["collapse"]["collapse"]["auc"] > 0.9


def test_predict_with_unread_frame_property_warns_once(spectrum_run, run_cli, capsys):
    frames = FRAMES.assign(**{"name": "office", "Hoop ratio (%)": 0.2})
    frames.to_csv("frames.csv", index=False)
    SPECTRUM.to_csv("site.csv", index=False)
    cli_output = run_cli("predict", f"run={spectrum_run.folder}", "input=frames.csv", "spectrum=site.csv")
    spectrum_run.model.predict(frames, spectrum=SPECTRUM)
    for output in (cli_output, capsys.readouterr().out):
        assert output.count("is not an input") == 1 and '"Hoop ratio (%)" is not an input' in output
