"""`EnsembleModule` supports the standard Lightning interfaces and matches a reference PyTorch training loop."""

import numpy as np
import pytest
import torch
from lightning.pytorch import Callback
from lightning.pytorch.callbacks import EarlyStopping
from pytest import approx
from torch import nn

from geonets import NeuralRegressor
from geonets.errors import InputError
from geonets.networks import Pyramid
from geonets.training.data import shuffle_into_batches
from geonets.training.module import EnsembleModule

X = np.random.default_rng(0).normal(size=(60, 3))
Y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2]
UNSCALED = {"scaling": "none", "log_inputs": False, "log_target": False}


class RecordingCallback(Callback):
    """Records the trainer, the initial weights and the training loss of each step."""

    def on_train_start(self, trainer, module):
        self.initial_weights = {name: values.clone() for name, values in module.get_member_weights().items()}
        self.trainer = trainer
        self.train_losses = []

    def on_train_batch_end(self, trainer, module, outputs, *_):
        self.train_losses.append(float(trainer.callback_metrics["train/loss"]))


@pytest.mark.parametrize(
    ("optimizer_config", "step_count", "max_gradient_norm"),
    [
        ({"_target_": torch.optim.Adam, "lr": 0.01}, 40, None),
        ({"_target_": torch.optim.SGD, "lr": 0.3, "momentum": 0.9}, 40, 0.05),
        ({"_target_": torch.optim.LBFGS, "lr": 1, "max_iter": 4, "line_search_fn": "strong_wolfe"}, 2, None),
    ],
)
def test_fit_with_one_member_matches_reference_pytorch_loop(optimizer_config, step_count, max_gradient_norm):
    recorder = RecordingCallback()
    architecture = {"hidden": [6], "activation": "tanh", "straight_path": False, "frequencies": 0}
    trainer_arguments = {"callbacks": [recorder], "gradient_clip_val": max_gradient_norm, "max_steps": step_count}
    settings = {"loss": nn.MSELoss, "optimizer": optimizer_config, "schedule": "constant", "members": 1, "l2": 0.01}
    model = NeuralRegressor(**architecture, **UNSCALED, **settings, trainer=trainer_arguments).fit(X, Y)
    predictions = model.predict(X)
    assert recorder.trainer.global_step == step_count

    reference_network = nn.Sequential(nn.Linear(3, 6), nn.Tanh(), nn.Linear(6, 1))
    for weight, initial_weight in zip(reference_network.parameters(), recorder.initial_weights.values(), strict=True):
        weight.data = initial_weight[0].view_as(weight)
    x, y = torch.tensor(X).float(), torch.tensor(Y).float()[:, None]
    optimizer_arguments = {key: value for key, value in optimizer_config.items() if key != "_target_"}
    reference_optimizer = optimizer_config["_target_"](reference_network.parameters(), **optimizer_arguments)

    def compute_loss_and_gradients():
        reference_optimizer.zero_grad()
        squared_norm = reference_network[0].weight.square().sum() + reference_network[2].weight.square().sum()
        loss = nn.MSELoss()(reference_network(x), y) + 0.01 / 2 * squared_norm
        loss.backward()
        nn.utils.clip_grad_norm_(reference_network.parameters(), max_gradient_norm or np.inf)
        return loss

    for _ in range(step_count):
        reference_optimizer.step(compute_loss_and_gradients)
    assert predictions == approx(reference_network(x).detach().numpy()[:, 0], abs=1e-3)


def test_fit_with_patched_forward_uses_it_for_training_and_prediction(monkeypatch):
    forward = Pyramid.forward
    monkeypatch.setattr(Pyramid, "forward", lambda network, x: forward(network, x) + 5 * x[..., :1] ** 2)
    assert NeuralRegressor(steps=300, waves=0, **UNSCALED).fit(X, Y).score(X, Y) > 0.8
    monkeypatch.setattr(EnsembleModule, "forward", lambda module, x: 0 * module.network(x))
    assert NeuralRegressor(steps=30, waves=0, **UNSCALED).fit(X, Y).score(X, Y) < 0


@pytest.mark.parametrize("member_count", [1, 10])
def test_fit_with_early_stopping_and_custom_callback_stops_early_and_calls_callback(member_count):
    recorder = RecordingCallback()
    noise = np.random.default_rng(1).normal(size=60)
    trainer_arguments = {"callbacks": [EarlyStopping("val/loss", patience=2), recorder]}
    model = NeuralRegressor(steps=500, members=member_count, trainer=trainer_arguments).fit(X, noise)
    assert len(recorder.train_losses) == recorder.trainer.global_step == model.history_.step.max() < 200
    assert recorder.train_losses[-1] < recorder.train_losses[0]


@pytest.mark.parametrize(
    ("trainer_arguments", "expected_step_count"),
    [
        ({}, 53),
        ({"max_steps": 7}, 7),
        ({"max_epochs": 2}, 6),
        ({"precision": 64, "num_sanity_val_steps": 1}, 53),
        ({"limit_val_batches": 0}, 53),
        ({"fast_dev_run": True}, 1),
    ],
)
def test_fit_with_trainer_arguments_runs_expected_step_count(trainer_arguments, expected_step_count):
    model = NeuralRegressor(steps=53, trainer=trainer_arguments).fit(X, Y)
    assert model.history_.step.max() == expected_step_count and np.isfinite(model.predict(X)).all()


def test_fit_with_exponential_scheduler_decays_learning_rate_each_step():
    recorder = RecordingCallback()
    scheduler = {"_target_": "torch.optim.lr_scheduler.ExponentialLR", "gamma": 0.5, "interval": "step"}
    NeuralRegressor(steps=3, learning_rate=0.08, scheduler=scheduler, trainer={"callbacks": recorder}).fit(X, Y)
    assert recorder.trainer.optimizers[0].param_groups[0]["lr"] == approx(0.01)


def test_shuffle_into_batches_over_two_epochs_returns_distinct_permutations():
    row_indices = np.arange(100, 112)
    first_epoch, second_epoch = shuffle_into_batches(row_indices, 6, 4, np.random.default_rng(0)).reshape(2, 12)
    assert sorted(first_epoch) == sorted(second_epoch) == list(row_indices)
    assert list(first_epoch) != list(second_epoch)


def test_fit_with_dropout_preserves_global_rng_state():
    torch.manual_seed(1)
    expected = torch.rand(3)
    torch.manual_seed(1)
    NeuralRegressor(steps=2, dropout=0.1).fit(X, Y)
    assert torch.equal(torch.rand(3), expected)


def test_fit_with_best_step_false_keeps_final_weights():
    # The target is independent of the inputs, so only the final, overfitted weights reproduce the training rows.
    noise = np.random.default_rng(0).normal(size=(40, 4))
    x, y = noise[:, 1:], noise[:, 0]

    def count_memorized_rows(best_step):
        settings = {"members": 1, "validation_fraction": 0.2, "steps": 200, "waves": 0, "best_step": best_step}
        predictions = NeuralRegressor(**settings).fit(x, y).predict(x)
        return np.count_nonzero(np.abs(predictions - y) < 0.1)

    assert count_memorized_rows(best_step=False) >= 28 and count_memorized_rows(best_step=True) < 15


def test_fit_with_a_custom_optimizer_propagates_an_error_in_geonets_unchanged(monkeypatch):
    monkeypatch.setattr("geonets.training.data._MAX_VALIDATION_ROWS", 0)
    with pytest.raises(ZeroDivisionError):
        NeuralRegressor(steps=2, optimizer=torch.optim.SGD).fit(X, Y)


@pytest.mark.parametrize("component", ["optimizer", "loss"])
def test_fit_with_an_unknown_component_argument_raises_input_error(component):
    with pytest.raises(InputError, match=f"Building model.{component} failed: TypeError"):
        NeuralRegressor(steps=2, **{component: {"unknown": 1}}).fit(X, Y)


def test_fit_emits_lightning_warnings_only_for_the_users_arguments(recwarn):
    NeuralRegressor(steps=2).fit(X, Y)
    assert not recwarn
    with pytest.warns(UserWarning, match="fp16.* not supported on CPU"):
        NeuralRegressor(steps=2, trainer={"precision": "16-mixed"}).fit(X, Y)
