"""`sample_weight`, and the groups that a fit infers when it is given none."""

import numpy as np
import pandas as pd
import pytest
import torch
from pytest import approx
from torch import nn

from geonets import ChaidClassifier, NeuralClassifier, NeuralRegressor
from geonets.errors import InputError
from geonets.models.baselines.cart import CartClassifier
from geonets.models.baselines.estimators import BaselineClassifier, BaselineRegressor
from geonets.models.baselines.formulas import FormulaRegressor
from geonets.models.blend import BlendRegressor
from geonets.networks.losses import MemberLoss

SMALL_NETWORK = {"steps": 75, "members": 2, "hidden": [8], "learning_rate": 0.05, "waves": 64}


@pytest.fixture(autouse=True)
def _few_epochs(monkeypatch):
    monkeypatch.setattr("geonets.training.trainer.EPOCH_COUNT", 5)


class SquaredError(nn.Module):
    def forward(self, outputs, targets):
        return (outputs - targets).square().mean()


class WeightedSquaredError(nn.Module):
    def forward(self, outputs, targets, sample_weight):
        return (sample_weight[:, None] * (outputs - targets).square()).mean()


class RootMeanSquareError(nn.Module):
    def forward(self, outputs, targets):
        return (outputs - targets).square().mean().sqrt()


def make_conflicting_rows():
    """Return each input twice, with the targets 0 and 1 weighted 1 to 3, and once with the target 1 and no weight."""
    x = np.tile(np.random.default_rng(0).normal(size=(60, 2)), (3, 1))
    return x, np.repeat([0, 1, 1], 60), None, np.repeat([0.01, 0.03, 0], 60)


@pytest.mark.parametrize(
    "estimator",
    [
        NeuralRegressor(**SMALL_NETWORK, loss={"delta": 10}),
        NeuralRegressor(steps=20, members=1, hidden=[2], loss=SquaredError, optimizer=torch.optim.LBFGS),
        BlendRegressor(NeuralRegressor(**SMALL_NETWORK, loss={"delta": 10})),
        BaselineRegressor("linear"),
        BaselineRegressor("boosting", options={"max_iter": 3}),
    ],
)
def test_regressor_predicts_weighted_mean(estimator):
    rows = make_conflicting_rows()
    assert estimator.fit(*rows).predict(rows[0]) == approx(0.75, abs=0.04)


@pytest.mark.parametrize(
    "estimator",
    [
        NeuralClassifier(**SMALL_NETWORK),
        ChaidClassifier(),
        CartClassifier(),
        *(BaselineClassifier(kind) for kind in ("linear", "svr", "tree")),
    ],
)
def test_classifier_predicts_weighted_frequency(estimator):
    rows = make_conflicting_rows()
    assert estimator.fit(*rows).predict_proba(rows[0])[:, 1] == approx(0.75, abs=0.04)


@pytest.mark.parametrize(
    ("estimator", "min_score"),
    [(NeuralRegressor(), 0.98), (BaselineRegressor("forest", options={"n_estimators": 20, "max_features": 1.0}), 0.85)],
)
def test_fit_with_few_large_weights_still_learns_from_other_rows(estimator, min_score):
    x = np.random.default_rng(0).uniform(-2, 2, (700, 3))
    y = x[:, 0] + np.sin(2 * x[:, 1])
    estimator.fit(x[:200], y[:200], sample_weight=np.repeat([1, 5000], [195, 5]))
    assert estimator.score(x[200:], y[200:]) > min_score


def test_fit_with_downweighted_corrupt_rows_ignores_them_in_every_stage():
    generator = np.random.default_rng(0)
    x = generator.uniform(-2, 2, (500, 2))
    y = x[:, 0] + np.sin(4 * x[:, 1])
    is_corrupt = np.arange(200) % 2 == 0
    model = NeuralRegressor(steps=30, waves=256)  # too few steps for the sine, so the Fourier features must fit it
    model.fit(x[:200], np.where(is_corrupt, -y[:200], y[:200]), sample_weight=np.where(is_corrupt, 1e-6, 1))
    assert model.score(x[200:], y[200:]) > 0.9


@pytest.mark.parametrize("loss_class", [nn.MSELoss, SquaredError, WeightedSquaredError])
def test_member_loss_weights_training_and_validation_rows(loss_class):
    loss, x, weights = MemberLoss(loss_class()), torch.tensor([[[1.0], [2.0]]] * 2), torch.tensor([[0.5, 1.5], [2, 0]])
    assert loss(nn.Identity(), x, 0 * x, weights).tolist() == approx([3.25, 1])
    counts = torch.tensor([2, 1])
    assert loss.compute_unpadded_losses(nn.Identity(), x, 0 * x, counts, weights).tolist() == approx([3.25, 2])


def test_chaid_chi_square_uses_weighted_counts():
    x, y = np.repeat([0.0, 0, 1, 1], 20)[:, None], np.repeat([0, 1, 0, 1], 20)
    model = ChaidClassifier(statistic="pearson").fit(x, y, sample_weight=np.repeat([1.5, 0.5, 0.5, 1.5], 20))
    assert model.predictor_.root.statistic == approx(20)  # of the table [[30, 10], [10, 30]]
    assert model.predict_proba([[0], [1]])[:, 1] == approx([0.25, 0.75])


@pytest.mark.parametrize(
    "estimator",
    [
        *(BaselineRegressor(kind) for kind in ("knn", "gp", "adaboost")),
        FormulaRegressor("meyerhof"),
        NeuralRegressor(loss=RootMeanSquareError),
    ],
)
def test_fit_without_support_for_weights_raises(estimator):
    with pytest.raises(InputError, match="sample_weight"):
        estimator.fit(*make_conflicting_rows())


@pytest.mark.parametrize(("specimen_count", "expected_group_count"), [(12, 12), (4, 12)])
def test_validate_training_data_groups_equal_inputs_if_enough_groups_remain(specimen_count, expected_group_count):
    generator = np.random.default_rng(0)
    x = np.tile(generator.normal(size=(specimen_count, 2)), (3, 1))
    x, _, groups, _ = NeuralRegressor().validate_training_data(x, generator.normal(size=len(x)), None)
    assert len(set(groups)) == len(set(zip(groups, x[:, 0], strict=True))) == expected_group_count


def test_validate_training_data_with_one_categorical_input_does_not_group_by_level():
    x = pd.DataFrame({"soil": [f"soil {index % 12}" for index in range(48)]})
    assert len(set(NeuralRegressor().validate_training_data(x, np.arange(48.0), None)[2])) == 48
