"""The default network's random Fourier features, early stopping and missing targets, and the `stack` model."""

import numpy as np
import pandas as pd
import pytest
import torch
from pytest import approx
from sklearn.kernel_ridge import KernelRidge

from geonets import NeuralClassifier, NeuralRegressor, compare, load
from geonets.models.averaging import fit_averaging_weights
from geonets.models.neural.random_features import _compute_dual_weights
from geonets.networks.random_features import RandomFourierFeatures
from geonets.training import batching
from tests.helpers import PILES, QUICK, make_pile_table, read_metrics

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (700, 3))


@pytest.mark.parametrize("output_count", [1, 3])
def test_random_features_approximate_laplace_kernel_and_forward_matches_design_matrix(output_count):
    x = torch.tensor(X[:80])
    network = RandomFourierFeatures(3, output_count, 8000).double()
    network.fit_features(x, torch.ones(3), torch.Generator().manual_seed(0))
    fourier_features = network.compute_design_matrix(x)[:, :16000]
    ranks = network.compute_ranks(x)
    distances = torch.cdist(ranks, ranks, p=1)
    expected_kernel = torch.exp(-distances / (0.6 * distances.mean()))
    assert (fourier_features @ fourier_features.T).numpy() == approx(expected_kernel.numpy(), abs=0.06)
    network.weight.normal_()
    assert network(x).numpy() == approx((network.compute_design_matrix(x) @ network.weight).numpy())


def test_compute_dual_weights_with_validation_fold_matches_kernel_ridge_on_training_rows():
    kernel, y = X[:40] @ X[:40].T, X[40:80, :2]
    validation_indices = np.arange(5, 15)
    train_indices = np.setdiff1d(np.arange(40), validation_indices)
    penalty = torch.full((len(y),), 0.25)
    (dual_weights,) = _compute_dual_weights(
        torch.tensor(kernel), torch.tensor(y), penalty, [validation_indices]
    ).numpy()
    reference_model = KernelRidge(alpha=0.25).fit(X[train_indices], y[train_indices])
    assert dual_weights[train_indices] == approx(reference_model.dual_coef_)
    assert np.abs(dual_weights[validation_indices]).max() < 1e-9


def test_fit_on_step_function_scores_higher_with_random_features():
    y = np.sign(np.sin(9 * X[:, 0])) + X[:, 1]

    def compute_test_score(frequency_count):
        model = NeuralRegressor(steps=100, waves=frequency_count).fit(X[:400], y[:400])
        return model.score(X[400:], y[400:])

    mlp_score, blended_score = compute_test_score(0), compute_test_score(None)
    assert blended_score > max(mlp_score + 0.2, 0.8)


def test_predict_outside_training_range_extrapolates_power_law():
    x = np.exp(X[:200])
    y = 3 * x[:, 0] ** 2 / np.sqrt(x[:, 1]) * RNG.lognormal(0, 0.05, 200)
    out_of_range_x = np.array([[6.0, 0.2, 1.0]])
    assert NeuralRegressor().fit(x, y).predict(out_of_range_x)[0] == approx(3 * 36 / np.sqrt(0.2), rel=0.3)


@pytest.mark.parametrize("settings", [{"monotone": {0: 1}}, {"loss": torch.nn.L1Loss}, {"members": 1}, {"waves": 0}])
def test_fit_with_incompatible_setting_disables_random_features(settings):
    assert NeuralRegressor(steps=2, **settings).fit(X[:60], X[:60, 0]).predictor_.blend_weight == 0


def test_train_on_noise_stops_early_and_reports_overfitting_unless_steps_is_set(run_cli):
    frame = pd.DataFrame(X[:80], columns=list("abc")).assign(y=RNG.integers(2, size=80))
    frame.to_csv("noise.csv", index=False)
    stdout = run_cli("train", "data.path=noise.csv", "data.target=y", "report=false")
    assert "overfitted" in stdout and "of 600" not in stdout
    assert NeuralClassifier(steps=250).fit(X[:80], frame.y).history_.step.max() == 250


def test_fit_averaging_weights_with_independent_errors_returns_inverse_variance_weights():
    errors = RNG.normal(size=(20_000, 3)) * [1, 2, 100]
    assert fit_averaging_weights(errors, 20_000) == approx([0.8, 0.2, 0], abs=0.01)


def test_stack_with_undertrained_network_weights_gp_highest(run_cli, run_cli_expecting_error, piles):
    make_pile_table(150).to_csv("piles.csv", index=False)
    run_cli("train", *PILES, "model=stack", "model.steps=1", "model.waves=0", "report=false", "out=run")
    blend = load("run").pipeline.predictor
    component_weights = dict(zip(blend.parts, blend.weights[:, 0], strict=True))
    assert component_weights["gp"] > 0.8
    assert read_metrics("run")["test"]["Qu"]["rmse_ln"] < 0.07
    assert "neither monotone" in run_cli_expecting_error("train", *PILES, "model=stack", "model.monotone.su_kpa=1")


@pytest.mark.parametrize("model_name", ["net", "linear"])
def test_train_with_one_of_two_targets_per_row_fits_both_targets(run_cli, run_cli_expecting_error, model_name):
    piles = make_pile_table(200)
    piles["Qs"] = piles.su_kpa**1.5 * RNG.lognormal(0, 0.1, 200)
    is_even_row = piles.index % 2 == 0
    incomplete_piles = piles.assign(Qu=piles.Qu.where(is_even_row), Qs=piles.Qs.where(~is_even_row))
    incomplete_piles.to_csv("piles.csv", index=False)
    command = ["train", "data.path=piles.csv", "data.target=[Qu,Qs]", f"model={model_name}", "data.accept=[su_kpa]"]
    step_arguments = ["model.steps=150"] if model_name == "net" else []
    assert "200 rows lack some targets" in run_cli(*command, *step_arguments, "out=run")
    predictions = load("run").predict(piles)
    for target, noise_std in (("Qu", 0.05), ("Qs", 0.1)):
        assert np.log(predictions[f"{target}_pred"] / piles[target]).std() < 1.5 * noise_std
        is_covered = predictions[target].between(predictions[f"{target}_low"], predictions[f"{target}_high"])
        assert is_covered.mean() > 0.8
    run_cli("optimize", "run=run")
    if model_name == "net":
        message = run_cli_expecting_error(*command, *QUICK, "model.loss._target_=torch.nn.PoissonNLLLoss")
        assert "lack a target" in message


def test_compare_with_net_and_stack_fits_network_once_with_same_predictions(piles, short_training, monkeypatch):
    fit_best_candidates, call_count = batching.fit_best_candidates, 0

    def compute_stack_predictions(*models):
        comparison = compare(data=piles, target="Qu", models=list(models), folds=2, repeats=1, report=False)
        predictions = comparison.predictions
        return predictions[predictions.model == "stack"].Qu_pred.to_numpy()

    def record_call(*arguments):
        nonlocal call_count
        call_count += 1
        return fit_best_candidates(*arguments)

    expected = compute_stack_predictions("stack")
    monkeypatch.setattr(batching, "fit_best_candidates", record_call)
    assert compute_stack_predictions("net", "stack") == pytest.approx(expected) and call_count == 1
