"""Each classifier's probabilities against the true ones on simulated tables, with and without calibration."""

import sys

import numpy as np
import pandas as pd
from scipy.special import softmax

from benchmarks.common import SEED
from geonets import ChaidClassifier, NeuralClassifier
from geonets.models.baselines.cart import CartClassifier
from geonets.models.baselines.estimators import BaselineClassifier
from geonets.models.baselines.scikit_learn import LEARNERS, UNCALIBRATED_KINDS
from geonets.models.blend import BlendClassifier
from geonets.models.estimator import Classifier
from geonets.report.terminal import show_table

PROBLEMS = {  # the training rows, the rows of a site, and the logits of the classes after the first
    "rare": (200, 1, lambda x: [1.5 * x[0] - 2.5]),
    "very rare": (600, 1, lambda x: [1.5 * x[0] + x[1] - 5]),
    "small": (50, 1, lambda x: [2 * x[0] - x[1]]),
    "sharp": (400, 1, lambda x: [6 * x[0] * x[1] + 4 * x[2]]),
    "sites": (300, 10, lambda x: [1.5 * x[0] + x[3] - 1]),
    "three classes": (150, 1, lambda x: [2 * x[0], 2 * x[1] - x[2]]),
    "rare fourth class": (400, 1, lambda x: [3 * x[0], 2 * x[1] ** 2 - 2, 2 * x[2] - 4]),
}
MODELS = {
    **{"stacking" if kind == "stack" else kind: BaselineClassifier(kind) for kind in LEARNERS},
    "net": NeuralClassifier(),
    "stack": BlendClassifier(NeuralClassifier()),
    "chaid": ChaidClassifier(),
    "cart": CartClassifier(),
}
TEST_ROW_COUNT = 3000
MIN_PROBABILITY = 1e-6  # in the log loss, which a probability of 0 would make infinite


def draw_rows(problem: str, row_count: int, generator: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Return the inputs, classes, sites and true probabilities. A site's rows share two inputs and a hidden effect."""
    _, site_size, compute_logits = PROBLEMS[problem]
    sites = np.arange(row_count) // site_size
    x = generator.normal(size=(row_count, 4))
    x[:, 2:] = x[sites * site_size, 2:]
    site_effects = generator.normal(0, 1.5 * (site_size > 1), row_count)[sites]
    probabilities = softmax(np.column_stack([site_effects, *compute_logits(x.T)]), axis=1)
    classes = (generator.random((row_count, 1)) > probabilities.cumsum(axis=1)).sum(axis=1)
    return x, classes, sites, probabilities


def score_classifier(model: Classifier, x: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """Return expected scores. `low` is the fraction of probabilities under 0.5%, and `missed` sums their true ones."""
    predicted = np.zeros_like(truth)
    predicted[:, model.classes_] = model.predict_proba(x)
    bins = np.minimum(predicted * 10, 9).astype(int) + 10 * np.arange(truth.shape[1])
    return {
        "log loss": -(truth * np.log(np.maximum(predicted, MIN_PROBABILITY))).sum(axis=1).mean(),
        "Brier": ((predicted - truth) ** 2 + truth * (1 - truth)).sum(axis=1).mean(),
        "calibration error": np.abs(np.bincount(bins.ravel(), (predicted - truth).ravel())).sum() / truth.size,
        "low": (predicted < 0.005).mean(),
        "missed": (truth * (predicted < 0.005)).mean(),
    }


def score_models(names: list[str], seeds: range) -> pd.DataFrame:
    """Return a row of scores for each seed, problem, model and stage."""
    scores = []
    for seed in seeds:
        for problem, (row_count, *_) in PROBLEMS.items():
            generator = np.random.default_rng(seed)
            x, classes, sites, _ = draw_rows(problem, row_count, generator)
            test_x, _, _, truth = draw_rows(problem, TEST_ROW_COUNT, generator)
            for name in names:
                model, key = MODELS[name].fit(x, classes, sites), {"seed": seed, "problem": problem, "model": name}
                scores.append(key | {"stage": "default"} | score_classifier(model, test_x, truth))
                if name in UNCALIBRATED_KINDS:
                    model.predictor_.learners = [model.predictor_.learners[0].learner]
                    scores.append(key | {"stage": "raw"} | score_classifier(model, test_x, truth))
    return pd.DataFrame(scores)


def summarize_scores(scores: pd.DataFrame) -> pd.DataFrame:
    means = scores.drop(columns="seed").groupby(["model", "stage"], as_index=False).mean(numeric_only=True)
    return means.assign(**{"true rate where low": means.pop("missed") / means.low})


if __name__ == "__main__":
    show_table(summarize_scores(score_models(sys.argv[1:] or list(MODELS), range(SEED, SEED + 5))))
