import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import norm

from geonets import load
from geonets.data.tables.dataset import Dataset
from geonets.data.tables.schema import Schema
from geonets.errors import InputError
from geonets.models.intervals import ClassSets, Intervals
from tests.helpers import PILES, train_test_model
from tests.models.test_storage import FIXTURES


def compute_interval(x, y, out_of_fold_predictions, groups, test_x, test_predictions, level=0.9):
    schema = Schema([f"x{index}" for index in range(x.shape[1])], ["y"])
    intervals = Intervals.fit(Dataset(schema, x, y, np.arange(len(x)), groups), out_of_fold_predictions)
    return intervals.compute_bounds(test_predictions, test_x, None, level)


@pytest.mark.parametrize("level", [0.5, 0.8, 0.9, 0.975])
def test_interval_for_normal_errors_matches_the_normal_quantile(level):
    rng = np.random.default_rng(0)
    x = rng.uniform(-5, 5, (4000, 1))
    low, high = compute_interval(x, x + rng.normal(size=x.shape), x, np.arange(4000), x, x, level)
    assert (high - low).mean() == approx(2 * norm.ppf((1 + level) / 2), rel=0.05)


def test_interval_with_twelve_groups_matches_the_error_quantile():
    rng = np.random.default_rng(0)
    x, groups = rng.uniform(0, 1, (3000, 1)), np.arange(3000) % 12
    errors = 0.1 * rng.normal(size=12)[groups, None] + 0.15 * rng.standard_t(3, x.shape)
    low, high = compute_interval(x, np.exp(x + errors), np.exp(x), groups, x, np.exp(x))
    assert np.log(high / low).mean() == approx(2 * np.quantile(np.abs(errors), 0.9), rel=0.1)


@pytest.mark.parametrize(
    "compute_std",
    [lambda b: b**2 / 3, lambda b: 8 / b**1.5, lambda b: 0.5 + 1.5 * (b - 3) ** 2, lambda b: 1 + 5 * (b > 4)],
    ids=["rising", "falling", "u_shaped", "step"],
)
def test_interval_with_input_dependent_noise_covers_every_fifth_of_that_input(compute_std):
    rng, coverages = np.random.default_rng(0), []
    for _ in range(10):
        x = rng.uniform(1, 5, (4400, 6))
        mean = 50 + 5 * x[:, :1]
        y = mean + compute_std(x[:, 1:2]) * rng.normal(size=mean.shape)
        low, high = compute_interval(x[:400], y[:400], mean[:400], np.arange(400), x[400:], mean[400:])
        is_covered = pd.Series(((low <= y[400:]) & (y[400:] <= high))[:, 0])
        coverages.append(is_covered.groupby(pd.qcut(x[400:, 1], 5, labels=False)).mean())
    assert np.mean(coverages, axis=0).min() > 0.86 and np.mean(coverages) < 0.93


def test_interval_with_ten_correlated_groups_covers_new_groups():
    rng, coverages = np.random.default_rng(0), []
    for _ in range(30):
        groups = np.arange(210).repeat(16)
        x, y = rng.random((210, 3))[groups], rng.normal(size=(210, 1))[groups] + rng.normal(0, 0.1, (len(groups), 1))
        low, high = compute_interval(x[:160], y[:160], 0 * y[:160], groups[:160], x[160:], 0 * y[160:])
        coverages.append(((low <= y[160:]) & (y[160:] <= high)).mean())
    assert 0.82 < np.mean(coverages) < 0.95


def test_interval_for_zero_inflated_target_is_narrow_only_at_zero():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, (600, 1))
    y = np.where(x > 5, np.maximum(10 * (x - 5) + rng.normal(0, 4, x.shape), 0), 0)
    predictions = np.maximum(10 * (x - 5), 0)
    test_x, test_predictions = np.array([[1.0], [9.0]]), np.array([[0.0], [40.0]])
    low, high = compute_interval(x, y, predictions, np.arange(600), test_x, test_predictions)
    assert low[0, 0] == 0 and high[0, 0] < 1
    assert (low[1, 0], high[1, 0]) == approx((40 - 1.645 * 4, 40 + 1.645 * 4), abs=1.5)


@pytest.mark.parametrize("row_count", [300, 3000])
def test_class_sets_cover_a_rare_class_at_the_requested_level(row_count):
    rng = np.random.default_rng(0)
    coverages, set_sizes = [], []

    def sample_rows(count):
        probability = 1 / (1 + np.exp(4 - 1.5 * rng.normal(size=(count, 1))))
        return 1.0 * (rng.random(count) < probability[:, 0]), probability

    for _ in range(100):
        classes, probability = sample_rows(2000)
        class_sets = ClassSets.fit(*sample_rows(row_count))
        is_in_set = class_sets.compute_prediction_sets(probability, 0.9)
        coverages.append(is_in_set[classes == 1, 1].mean())
        set_sizes.append(is_in_set.sum(axis=1).mean())
    assert np.mean(coverages) == approx(0.9, abs=0.025) and np.mean(set_sizes) < 1.6


def test_predict_level_sets_interval_width_and_rejects_invalid_values(run_cli, run_cli_expecting_error, piles):
    run_cli("train", *PILES, "model=linear", "report=false", "out=run")
    for level in (0.5, 0.95):
        run_cli("predict", "run=run", "input=piles.csv", f"level={level}", f"output={level}.csv")
    narrow, default, wide = pd.read_csv("0.5.csv"), load("run").predict(piles), pd.read_csv("0.95.csv")
    assert ((wide.Qu_low < default.Qu_low) & (default.Qu_low < narrow.Qu_low) & (narrow.Qu_low < default.Qu_pred)).all()
    assert "from 0.5 to 0.99" in run_cli_expecting_error("predict", "run=run", "input=piles.csv", "level=95")
    message = run_cli_expecting_error("predict", "run=run", "input=piles.csv", "level=0.99")
    assert "too few rows to calibrate a level above 0.97" in message


def test_format_1_model_rejects_a_non_default_level():
    run_directory = FIXTURES / "format_1" / "linear"
    with pytest.raises(InputError, match=r"only level=0\.9"):
        load(run_directory).predict(pd.read_csv(run_directory / "expected.csv"), level=0.95)


def test_linear_extrapolation_is_clipped_at_half_the_minimum_target():
    a = np.linspace(0, 10, 60)
    model = train_test_model(pd.DataFrame({"a": a, "y": 2 + 10 * a + np.sin(40 * a)}))
    assert model.predict_array(np.array([[-1.0]]))[0, 0] == approx(1)
