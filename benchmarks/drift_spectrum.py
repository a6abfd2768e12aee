"""Score the spectrum network and its baselines on held-out earthquakes, and the network on mean spectra."""

import numpy as np
import pandas as pd

from benchmarks.common import SEED, load_experiment
from geonets.applications.collapse import Collapse
from geonets.applications.registry import fit_applications
from geonets.data.generators.frames import get_frame_columns
from geonets.data.generators.varied_frames import sample_frame_model
from geonets.data.records import load_horizontal_motions
from geonets.data.tables.dataset import Dataset
from geonets.data.tables.splits import split_k_fold
from geonets.engineering.spectrum import SPECTRUM_PERIODS
from geonets.engineering.units import Array
from geonets.evaluation.calibration import fit_model
from geonets.models.application import FitContext
from geonets.models.fitting import fit_recipe
from geonets.models.metrics import compute_classification_scores
from geonets.models.model import Model
from geonets.report.terminal import show_table
from geonets.runs.config import Config
from geonets.simulation import Motion, compute_intensity_measures
from geonets.simulation.frame_model import FrameModel
from geonets.simulation.frame_solver import compute_frame_response
from geonets.simulation.spectra import compute_full_spectrum
from geonets.training.options import FitOptions

FOLD_COUNT = 5
FRAME_COUNT = 20
SUITE_NAMES = ("fema_p695_farfield", "fema_p695_nearfield_pulse", "lake_zone")
MAX_COLLAPSE_FRACTION = 0.2
MAX_MEAN_SA_G = 10


def fit_spectrum_model(config: Config, dataset: Dataset, train: np.ndarray) -> Model:
    """Fit `net` on the rows `train`, with the applications that accept `spectrum=` and predict collapse."""
    recipe = config.build_recipe("net")
    model = fit_model(recipe, dataset, train, SEED).model
    model.applications = fit_applications(FitContext(recipe, dataset, train, SEED, FitOptions(), config.build_recipe))
    return model


def predict_collapses(model: Model, dataset: Dataset, train: np.ndarray) -> tuple[Array, Array]:
    """Return the outcome and predicted collapse probability of each analysis that is held out from `train`."""
    classifier = model.find_application(Collapse)
    assert classifier, "The training rows have too few collapses to fit a classifier."
    predictions = classifier.predict_test_analyses(dataset, train)
    assert predictions, "The fold has no test analyses."
    return predictions


def cross_validate_models() -> list[Model]:
    """Print the scores on folds that are grouped by earthquake, and return the `net` model of each fold."""
    config, dataset = load_experiment("drift_spectrum", f"seed={SEED}")
    rows, models, collapse_tables = [], [], []
    for train, test in split_k_fold(dataset.groups, None, FOLD_COUNT, SEED):
        model = fit_spectrum_model(config, dataset, train)
        models.append(model)
        drift, columns = dataset.y[test, 0], model.predict_columns(dataset.x[test])
        predictions = {"net": columns["drift_pred"]}
        for name in ("inp_net", "coefficient_method", "boosting"):
            (fit,) = fit_recipe(config.build_recipe(name), dataset, [train], SEED)
            predictions[name] = fit.pipeline.predict(dataset.x[test])[:, 0]
        scores = {name: np.sqrt(np.mean(np.log(predicted / drift) ** 2)) for name, predicted in predictions.items()}
        scores["net / coefficient"] = scores["net"] / scores["coefficient_method"]
        scores["coverage"] = np.mean((columns["drift_low"] <= drift) & (drift <= columns["drift_high"]))
        collapsed, probabilities = predict_collapses(model, dataset, train)
        scores["collapse AUC"] = compute_classification_scores(collapsed, probabilities)["auc"]
        rows.append(scores)
        collapse_tables.append(pd.DataFrame({"predicted": probabilities, "observed": collapsed}))
    summary = pd.DataFrame(rows).agg(["mean", "std", "min", "max"]).reset_index()
    show_table(summary, f"RMSE of ln(drift), over {FOLD_COUNT} folds")
    collapses = pd.concat(collapse_tables)
    bins = pd.cut(collapses.predicted, [0, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 1])
    calibration = collapses.groupby(bins).mean().assign(analyses=bins.value_counts())
    show_table(calibration, "Calibration of the collapse probability")
    return models


def compute_drift_ratio(model: Model, frame: FrameModel, motions: list[Motion], inp_to_cy_ratio: float) -> float:
    """Return the drift predicted from the mean spectrum of `motions`, divided by their median simulated drift.

    The result is NaN if `MAX_COLLAPSE_FRACTION` or `MAX_MEAN_SA_G` is exceeded.
    """
    inp = np.array([[compute_intensity_measures(motion, frame.periods[0])["inp"]] for motion in motions])
    scales = inp_to_cy_ratio * frame.yield_coefficient / inp
    response = compute_frame_response(frame, [motion.resample(0.02) for motion in motions], scales)
    mean_sa_g = np.mean(scales * [compute_full_spectrum(motion).sa_g for motion in motions], axis=0)
    if response.collapsed.mean() > MAX_COLLAPSE_FRACTION or mean_sa_g.max() > MAX_MEAN_SA_G:
        return np.nan
    spectrum = pd.DataFrame({"period_s": SPECTRUM_PERIODS, "mean": mean_sa_g})
    predicted_drift = model.predict(pd.DataFrame([get_frame_columns(frame)]), spectrum=spectrum).drift_pred[0]
    return predicted_drift / np.median(np.nan_to_num(response.drift, nan=np.inf))


def benchmark_mean_spectra(model: Model) -> None:
    rng, rows = np.random.default_rng(SEED), []
    suites = {name: load_horizontal_motions(name)[::2] for name in SUITE_NAMES}
    for _ in range(FRAME_COUNT):
        frame = sample_frame_model("new", rng)
        for name, motions in suites.items():
            rows += [(name, level, compute_drift_ratio(model, frame, motions, level)) for level in (0.7, 1.5, 3)]
    table = pd.DataFrame(rows, columns=["suite", "INp / Cy", "ratio"]).dropna()
    relative_errors = (table.ratio - 1).abs()
    table = table.assign(relative_error=relative_errors, within_15_pct=relative_errors <= 0.15)
    aggregations = {
        "cases": ("ratio", "size"),
        "ratio": ("ratio", "median"),
        "relative_error": ("relative_error", "median"),
        "within_15_pct": ("within_15_pct", "mean"),
    }
    by_suite = table.groupby(["suite", "INp / Cy"]).agg(**aggregations).reset_index()
    show_table(
        by_suite, f"Drift predicted from the mean spectrum / median simulated drift, on {FRAME_COUNT} new frames"
    )
    show_table(table.groupby(lambda _: "all").agg(**aggregations))


if __name__ == "__main__":
    benchmark_mean_spectra(cross_validate_models()[0])
