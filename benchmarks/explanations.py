"""Compare the Shapley values of all 620 liquefaction rows with shap's KernelExplainer, on the same background rows."""

import time
from functools import partial

import numpy as np
import pandas as pd
import shap

from benchmarks.common import SEED, load_experiment, make_holdout_splits
from geonets.evaluation.attributions import compute_attributions, sample_rows
from geonets.evaluation.calibration import fit_model
from geonets.report.terminal import show_table

EXACT_ROW_COUNT = 20  # the error is measured on these rows, whose exact Shapley values are computed
BACKGROUND_ROW_COUNT = 50


def main() -> None:
    config, dataset = load_experiment("liquefaction")
    (split,) = make_holdout_splits(config, dataset, 1)
    model = fit_model(config.build_recipe("net"), dataset, split.train, SEED).model
    x = np.random.default_rng(SEED).permutation(dataset.x)
    background = sample_rows(dataset.x[split.train], BACKGROUND_ROW_COUNT)

    def predict_probability(inputs: np.ndarray) -> np.ndarray:
        return model.predict_array(inputs)[:, 0]

    def compute_geonets_values(tolerance: float) -> np.ndarray:
        return compute_attributions(model, x, background, tolerance=tolerance).values[:, :, 0]

    exact_values = shap.ExactExplainer(predict_probability, background)(x[:EXACT_ROW_COUNT], silent=True).values
    kernel_explainer = shap.KernelExplainer(predict_probability, background)
    methods = {}
    for tolerance in (1, 0.008, 0.002):
        methods[f"geonets, tolerance {tolerance}"] = partial(compute_geonets_values, tolerance)
    for sample_count in (100, 300):
        methods[f"KernelExplainer, {sample_count} samples"] = partial(
            kernel_explainer.shap_values, x, nsamples=sample_count, l1_reg=False, silent=True
        )
    rows = []
    for name, compute_values in methods.items():
        start = time.perf_counter()
        errors_pct = 100 * (compute_values()[:EXACT_ROW_COUNT] - exact_values) / predict_probability(x).std()
        rows.append((name, time.perf_counter() - start, np.sqrt(np.mean(errors_pct**2)), np.abs(errors_pct).max()))
    show_table(pd.DataFrame(rows, columns=["method", "time s", "RMS error, % of prediction std", "max error"]))


if __name__ == "__main__":
    main()
