from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from sklearn.utils.estimator_checks import parametrize_with_checks

import geonets
from geonets import ChaidClassifier, NeuralClassifier, NeuralRegressor
from geonets.data.tables.data_settings import DataSettings
from geonets.data.tables.dataset_loading import load_dataset
from geonets.errors import InputError
from geonets.evaluation.calibration import fit_model
from geonets.models.baselines.cart import CartClassifier
from geonets.models.baselines.estimators import BaselineClassifier, BaselineRegressor
from geonets.models.fitting import fit_recipe
from geonets.models.neural.predictor import as_tensor
from geonets.models.recipe import Recipe

SMALL_NETWORK_SETTINGS = {
    "steps": 12,
    "members": 1,
    "learning_rate": 0.1,
    "schedule": "constant",
    "hidden": (4,),
    "frequencies": 0,
}


@parametrize_with_checks(
    [
        NeuralRegressor(**SMALL_NETWORK_SETTINGS),
        NeuralClassifier(**SMALL_NETWORK_SETTINGS),
        ChaidClassifier(min_parent=4, min_child=2),
        CartClassifier(min_parent=4, min_child=2),
        BaselineRegressor("linear"),
        BaselineClassifier("knn"),
    ]
)
def test_estimator_passes_scikit_learn_check(estimator, check, monkeypatch):
    monkeypatch.setattr("geonets.training.trainer.EPOCH_COUNT", 1)
    check(estimator)


@pytest.fixture(scope="module")
def pile_dataset():
    return load_dataset(DataSettings(table="pile_capacity"))


EARLY_STOPPING = {"_target_": "lightning.pytorch.callbacks.EarlyStopping", "monitor": "val/loss", "patience": 1}
COUPLING_SETTINGS = [  # each could make an ensemble depend on the others in its batch
    {"penalty": [0.01, 10], "bins": 3},
    {"validation_fraction": 0.2, "members": 2},
    {"trainer": {"gradient_clip_val": 0.01}, "optimizer": {"_target_": "torch.optim.SGD"}, "learning_rate": 1},
    {"trainer": {"callbacks": [EARLY_STOPPING]}, "learning_rate": 0.3},
    {"scheduler": {"_target_": "torch.optim.lr_scheduler.ReduceLROnPlateau", "patience": 0}, "learning_rate": 0.3},
    {"optimizer": {"_target_": "torch.optim.LBFGS"}, "members": 2},
]


@pytest.mark.parametrize("settings", COUPLING_SETTINGS)
def test_fit_recipe_with_batched_splits_matches_separate_fits(pile_dataset, settings):
    recipe = Recipe("net", "network", {"steps": 20, "batch_size": 20, "hidden": [6], **settings})
    splits = [np.arange(30), np.arange(10, 65)]
    for split, batched_fit in zip(splits, fit_recipe(recipe, pile_dataset, splits, 0), strict=True):
        (separate_fit,) = fit_recipe(recipe, pile_dataset, [split], 0)
        expected = separate_fit.pipeline.predict(pile_dataset.x)
        assert batched_fit.pipeline.predict(pile_dataset.x) == approx(expected, rel=2e-3)


def test_fit_recipe_with_modified_rows_changes_only_ensembles_trained_on_them(pile_dataset):
    recipe = Recipe("net", "network", {"steps": 50})
    splits = [np.arange(50), np.arange(15, 65)]

    def fit_and_predict(dataset):
        return [fit.pipeline.predict(pile_dataset.x) for fit in fit_recipe(recipe, dataset, splits, 0)]

    factor = np.where(np.arange(65) < 50, 1, 9)[:, None]
    original_predictions = fit_and_predict(pile_dataset)
    modified_predictions = fit_and_predict(replace(pile_dataset, x=pile_dataset.x * factor, y=pile_dataset.y * factor))
    assert np.array_equal(original_predictions[0], modified_predictions[0])
    assert not np.allclose(original_predictions[1], modified_predictions[1])


def test_fit_model_out_of_fold_predictions_match_best_validation_loss_and_saved_members(pile_dataset):
    noisy_dataset = replace(pile_dataset, y=pile_dataset.y * np.random.default_rng(0).lognormal(0, 0.5, (65, 1)))
    recipe = Recipe("net", "network", {"steps": 200, "loss": {"_target_": "torch.nn.MSELoss"}})
    result = fit_model(recipe, noisy_dataset, np.arange(65), 0)
    validation_loss = result.fit.estimator.history_["val/loss"]
    assert validation_loss.min() < 0.9 * validation_loss.iloc[-1]

    predictor, out_of_fold = result.model.network, result.out_of_fold["cross_validation"]
    row_indices = out_of_fold.pooled_indices
    scaled_predictions = predictor.target_scale.apply(out_of_fold.pooled_predictions)
    scaled_targets = predictor.target_scale.apply(noisy_dataset.y[row_indices])
    assert np.mean((scaled_predictions - scaled_targets) ** 2) == approx(validation_loss.min(), rel=1e-4)

    member_outputs = predictor.member_outputs(as_tensor(noisy_dataset.x[row_indices])).numpy()
    is_match = np.isclose(member_outputs, scaled_predictions, atol=1e-5)[:, :, 0]  # [members, rows]
    assert is_match.any(axis=0).all() and set(is_match.sum(axis=1)) <= {6, 7}


def test_fit_with_groups_keeps_each_group_in_one_validation_fold(pile_dataset):
    groups = np.arange(65) // 3
    splits = NeuralRegressor(steps=1, waves=0).fit(pile_dataset.x, pile_dataset.y, groups).out_of_fold_.splits
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(65))
    assert not any(set(groups[split.train]) & set(groups[split.test]) for split in splits)


def test_fit_train_and_compare_each_call_fit_many_once(pile_dataset, monkeypatch, short_training):
    fit_many, batch_sizes = NeuralRegressor.fit_many, []

    def record_batch(estimators, *arguments):
        batch_sizes.append(len(estimators))
        fit_many(estimators, *arguments)

    monkeypatch.setattr(NeuralRegressor, "fit_many", staticmethod(record_batch))
    settings = {"data": "pile_capacity", "report": False}
    NeuralRegressor().fit(pile_dataset.x, pile_dataset.y)
    geonets.train(**settings)
    geonets.compare(models=["stack"], folds=2, repeats=1, **settings)
    assert batch_sizes == [1, 1, 2]


def test_fit_with_input_noise_is_determined_by_random_state(pile_dataset):
    """With fixed initial weights and full batches, `random_state` affects only the input noise."""
    x, y = pile_dataset.x, pile_dataset.y
    initial_predictor = NeuralRegressor(steps=1, members=1).fit(x, y).predictor_

    def fit_and_predict(seed, noise):
        model = NeuralRegressor(init=initial_predictor, steps=10, members=1, penalty=0, noise=noise, random_state=seed)
        return model.fit(x, y).predict(x)

    assert np.array_equal(fit_and_predict(seed=0, noise=0), fit_and_predict(seed=1, noise=0))
    assert np.array_equal(fit_and_predict(seed=0, noise=1), fit_and_predict(seed=0, noise=1))
    assert not np.allclose(fit_and_predict(seed=0, noise=1), fit_and_predict(seed=1, noise=1))


@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_monotone_fit_on_non_monotone_data_is_monotone_beyond_training_range(activation):
    rng = np.random.default_rng(0)
    x = rng.uniform(0.1, 3, (120, 3))
    y = np.sin(3 * x[:, 0]) * x[:, 2] + np.cos(4 * x[:, 1])
    model = NeuralRegressor(steps=100, penalty=0.01, bins=4, activation=activation, monotone={0: 1, 1: -1}).fit(x, y)
    test_x = rng.uniform(-5, 20, (3000, 3))
    assert (model.predict(test_x + np.array([0.3, 0, 0])) >= model.predict(test_x) - 1e-9).all()
    assert (model.predict(test_x + np.array([0, 0.3, 0])) <= model.predict(test_x) + 1e-9).all()


def test_fit_with_default_early_stopping_generalizes_on_noiseless_and_noisy_targets():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 3))
    test_x = rng.normal(size=(500, 3)).clip(-2, 2)
    noiseless_model = NeuralRegressor().fit(x, np.sin(x[:, 0]) + x[:, 1] * x[:, 2])
    assert noiseless_model.score(test_x, np.sin(test_x[:, 0]) + test_x[:, 1] * test_x[:, 2]) > 0.98
    noisy_model = NeuralRegressor().fit(x, x[:, 0] + 2 * rng.normal(size=80))
    assert np.std(noisy_model.predict(test_x) - test_x[:, 0]) < 0.7


def test_predict_proba_with_bernoulli_labels_matches_true_probabilities():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(900, 4))
    true_probabilities = 1 / (1 + np.exp(-2 * x[:, 0] + x[:, 1] ** 2))
    model = NeuralClassifier(steps=300).fit(x, rng.random(900) < true_probabilities)
    assert np.abs(model.predict_proba(x)[:, 1] - true_probabilities).mean() < 0.05


def test_fit_with_divergent_learning_rate_raises_input_error(pile_dataset):
    with pytest.raises(InputError, match="diverged"):
        NeuralRegressor(steps=30, penalty=0, learning_rate=1e6).fit(pile_dataset.x, pile_dataset.y)
