"""Custom networks and losses, including the three examples in docs/networks.md."""

import copy
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from pytest import approx
from torch import nn

from geonets import NeuralClassifier, NeuralRegressor, load
from geonets.networks.losses import MemberLoss
from geonets.networks.vmap_ensemble import VmapEnsemble
from tests.helpers import PILES, QUICK, read_metrics

MANUAL_PATH = Path(__file__).parents[2] / "docs" / "networks.md"


class NormalizedNetwork(nn.Sequential):
    """A network with normalization layers, a reused layer and tied weights."""

    def __init__(self, n_inputs, n_outputs):
        reused_layer, tied_layer = nn.Linear(8, 8), nn.Linear(8, 8)
        tied_layer.weight = reused_layer.weight
        super().__init__(
            nn.Linear(n_inputs, 8),
            nn.BatchNorm1d(8),
            reused_layer,
            nn.Tanh(),
            reused_layer,
            tied_layer,
            nn.LayerNorm(8),
            nn.Linear(8, n_outputs),
        )


class RecurrentNetwork(nn.Module):
    """A network with an LSTM and data-dependent control flow, neither of which `vmap` supports."""

    def __init__(self, n_inputs, n_outputs):
        super().__init__()
        self.norm = nn.BatchNorm1d(n_inputs)
        self.lstm = nn.LSTM(n_inputs, 8)
        self.output_layer = nn.Linear(8, n_outputs)

    def forward(self, x):
        normalized = self.norm(x if x.max() < 1e9 else 0 * x)
        hidden_states, _ = self.lstm(normalized[None])
        return self.output_layer(hidden_states[0])


@pytest.fixture
def example_modules(write_module):
    """Write each titled Python code block of the manual into the working directory."""
    manual = MANUAL_PATH.read_text(encoding="utf-8")
    for module_name, source in re.findall(r"```python title=(\w+)\.py\n(.*?)```", manual, re.S):
        write_module(module_name, source)


@pytest.mark.parametrize("network_class", [NormalizedNetwork, RecurrentNetwork])
def test_vmap_ensemble_matches_outputs_gradients_and_buffers_of_separate_modules(network_class):
    torch.manual_seed(0)
    networks = [network_class(3, 2) for _ in range(3)]
    x = torch.randn(3, 9, 3)
    ensemble = VmapEnsemble(copy.deepcopy(networks))
    ensemble(x).square().sum().backward()
    assert ensemble.member_vmap.can_vectorize == (network_class is NormalizedNetwork)
    for index, network in enumerate(networks):
        network(x[index]).square().sum().backward()
        actual_gradients = [weight.grad[index] for weight in ensemble.parameters()]
        expected_gradients = [weight.grad for weight in network.parameters()]
        torch.testing.assert_close(actual_gradients, expected_gradients, atol=1e-4, rtol=1e-3)
        torch.testing.assert_close([buffer[index] for buffer in ensemble.buffers()], list(network.buffers()))
    expected_outputs = torch.stack([network.eval()(batch) for network, batch in zip(networks, x, strict=True)])
    torch.testing.assert_close(ensemble.eval()(x), expected_outputs)


def test_member_loss_with_custom_loss_evaluates_each_member_separately():
    class RootMeanSquareLoss(nn.MSELoss):
        def forward(self, outputs, targets):
            return super().forward(outputs, targets).sqrt()

    x = torch.tensor([[[3.0], [4.0]], [[1.0], [7.0]]])
    loss = MemberLoss(RootMeanSquareLoss())
    assert loss(nn.Identity(), x, 0 * x).tolist() == approx([12.5**0.5, 5])
    assert loss.compute_unpadded_losses(nn.Identity(), x, 0 * x, torch.tensor([1, 2])).tolist() == approx([3, 5])


@pytest.mark.parametrize("network_class", [NormalizedNetwork, RecurrentNetwork])
def test_classifier_with_custom_network_fits_separable_classes(network_class):
    x = np.random.default_rng(0).normal(size=(200, 3))
    model = NeuralClassifier(network=network_class, steps=100, members=2).fit(x[:150], x[:150, 0] > 0)
    assert model.score(x[150:], x[150:, 0] > 0) > 0.9


def test_cli_commands_with_residual_example_succeed(run_cli, run_cli_expecting_error, piles, example_modules):
    arguments = [*PILES, "model.network._target_=mynet.Residual", "model.dropout=0.02", "report=false"]
    run_cli("train", *arguments, "model.network.width=12", "model.steps=150")
    (run_directory,) = Path("checkpoints/piles").iterdir()
    assert run_directory.name.endswith("net-Residual") and read_metrics(run_directory)["test"]["Qu"]["mape"] < 0.1

    model = load(run_directory, trust_code=True)
    assert model.pipeline.predictor.state_dict["module.first.weight"].shape == (10, 12, 4)
    assert model.pipeline.predictor.network.module.block[3].p == 0.02
    saved_predictions = pd.read_csv(run_directory / "predictions.csv").Qu_pred.tolist()
    assert model.predict(piles).Qu_pred.tolist() == approx(saved_predictions, rel=1e-5)

    for command in ("predict input=piles.csv", "explain method=integrated_gradients background=5", "optimize"):
        assert "trust_code=true" in run_cli_expecting_error(*command.split(), "run=piles")
        assert run_cli(*command.split(), "run=piles", "trust_code=true")

    run_cli("compare", *arguments, "model.steps=150", "models=[net,tree]", "cv.repeats=1", "out=comparison")
    assert pd.read_csv("comparison/leaderboard.csv").model[0] == "net"

    run_cli("tune", *arguments, "model.steps=10", "model.space.network.width=[5,6]", "study.trials=3", "out=study")
    trials = pd.read_csv("study/trials.csv")
    assert {"network.width", "learning_rate"} < set(trials) and "depth" not in trials
    run_cli("train", "experiment=study/best.yaml", "report=false", "out=retrained")
    assert read_metrics("retrained")["test"] == read_metrics("study")["test"]


def test_predict_without_trust_code_does_not_import_custom_module(run_cli, piles, example_modules):
    run_cli("train", *PILES, *QUICK, "model.network._target_=mynet.Residual", "out=run")
    Path("mynet.py").write_text("open('imported', 'w')")
    command = [sys.executable, "-m", "geonets", "predict", "run=run", "input=piles.csv"]
    process = subprocess.run(command, capture_output=True)
    assert b"mynet.Residual" in process.stderr and not Path("imported").exists()


def test_gaussian_example_with_heteroscedastic_noise_predicts_mean_and_std(run_cli, example_modules):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 1000)
    y = x + rng.normal(size=1000) * (0.3 + 0.2 * x)
    pd.DataFrame({"x": x, "y": y}).to_csv("t.csv", index=False)
    overrides = ["model.network._target_=gaussian.MeanAndSpread", "model.loss._target_=gaussian.NegativeLogLikelihood"]
    run_cli("train", "data.path=t.csv", "data.target=y", *overrides, "model.steps=200", "out=run")
    model = load("run", trust_code=True)
    rows = pd.DataFrame({"x": [-0.5, 0.5]})
    scaled_log_std = model.member_outputs(rows)[:, :, 1].mean(axis=1)
    predicted_std = np.exp(scaled_log_std) * model.pipeline.predictor.target_scale.spread
    assert predicted_std == approx([0.2, 0.4], rel=0.15)
    assert model.predict(rows).y_pred.tolist() == approx([-0.5, 0.5], abs=0.06)


def test_physics_example_with_large_weight_reduces_monotonicity_violations(example_modules):
    x = np.linspace(-3, 3, 80)[:, None]
    y = x[:, 0] + np.sin(3 * x[:, 0])
    total_decrease_by_weight = {}
    for weight in (0, 100):
        loss = {"_target_": "physics.RisesWith", "column": 0, "weight": weight}
        model = NeuralRegressor(loss=loss, steps=250, members=1, learning_rate=0.03).fit(x, y)
        total_decrease_by_weight[weight] = -np.diff(model.predict(x)).clip(max=0).sum()
    assert total_decrease_by_weight[0] > 2 and total_decrease_by_weight[100] < 0.1 * total_decrease_by_weight[0]


@pytest.mark.parametrize(
    ("forward_body", "override", "expected_message"),
    [
        ("return self.linear(x)[:, 0]", "", "shape [8]"),
        ("return self.linear(x).repeat(1, 2)", "", "shape [8, 2]"),
        ("return self.linear(x).repeat(1, 2)", "model.loss._target_=torch.nn.MSELoss", "target size"),
        ("return self.lineal(x)", "", "faulty.py line 11"),
        ("return self.linear(x) * self.random_scale", "", "register_buffer"),
        ("return self.linear(x)", "model.network.width=3", "width"),
        ("return self.linear(x)", "model.dropout=0.1", "takes no argument `dropout`"),
        ("return self.linear(x)", "model.hidden=[3]", "model.network.KEY="),
        ("return self.linear(x)", "model.monotone.su_kpa=1", "cannot be guaranteed"),
    ],
)
def test_train_with_invalid_custom_network_reports_cause(
    run_cli_expecting_error, piles, write_module, forward_body, override, expected_message
):
    write_module(
        "faulty",
        f"""
        import torch

        class Net(torch.nn.Module):
            def __init__(self, n_inputs, n_outputs):
                super().__init__()
                self.linear = torch.nn.Linear(n_inputs, n_outputs)
                self.random_scale = {"torch.rand(1)" if "random_scale" in forward_body else 1}

            def forward(self, x):
                {forward_body}
        """,
    )
    message = run_cli_expecting_error("train", *PILES, *QUICK, "model.network._target_=faulty.Net", *override.split())
    assert expected_message in message
