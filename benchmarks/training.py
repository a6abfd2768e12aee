"""Compare training and tuning times with stock Lightning, a PyTorch loop and scikit-learn, at equal rows and steps."""

import logging
import tempfile
import warnings
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import lightning
import numpy as np
import optuna
import pandas as pd
import torch
from lightning.pytorch.loggers import TensorBoardLogger
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import minmax_scale
from torch import nn

from benchmarks.common import SEED, load_experiment, make_holdout_splits, make_synthetic_table, measure_seconds
from geonets.data.tables.data_settings import DataSettings
from geonets.data.tables.dataset_loading import make_dataset
from geonets.data.tables.reading import wrap_frame
from geonets.evaluation.cross_validation import cross_val_predict, make_repeated_splits
from geonets.models.recipe import Recipe
from geonets.report.terminal import show_table
from geonets.runs.tuning.search import create_search
from geonets.runs.tuning.space import Space
from geonets.runs.tuning.study import run_search
from geonets.training.options import FitOptions

type Timing = tuple[str, float, float]  # label, time of geonets in s, time of the reference in s

TRIAL_COUNT = 60
SAMPLE_SIZE = 3  # a reference's time for many fits or trials is extrapolated from this number of them
ADAM_OVERRIDES = ("model=paper_net", "model.optimizer._target_=torch.optim.Adam", "model.learning_rate=0.03")


class ReferenceModule(lightning.LightningModule):
    """A sigmoid multilayer perceptron in stock Lightning."""

    def __init__(self, layer_sizes: list[int], learning_rate: float, weight_decay: float) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for input_size, output_size in pairwise(layer_sizes):
            layers += [nn.Linear(input_size, output_size), nn.Sigmoid()]
        self.layers = nn.Sequential(*layers[:-1])
        self.learning_rate, self.weight_decay = learning_rate, weight_decay

    def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        loss = nn.functional.mse_loss(self.layers(batch[0]), batch[1])
        self.log("train/loss", loss)
        return loss

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.learning_rate, weight_decay=self.weight_decay)


class CustomNetwork(nn.Module):
    """A user-defined version of the built-in layers and linear skip connection, with dropout and normalisation."""

    def __init__(self, n_inputs: int, n_outputs: int) -> None:
        super().__init__()
        first_block = nn.Linear(n_inputs, 48), nn.LayerNorm(48), nn.SiLU(), nn.Dropout(0.1)
        self.layers = nn.Sequential(*first_block, nn.Linear(48, 24), nn.SiLU(), nn.Linear(24, n_outputs))
        self.skip_connection = nn.Linear(n_inputs, n_outputs)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.layers(x) + self.skip_connection(x)


def to_scaled_tensor(values: np.ndarray) -> torch.Tensor:
    return torch.tensor(minmax_scale(values), dtype=torch.float32)


def fit_with_lightning(
    x: np.ndarray,
    y: np.ndarray,
    hidden_sizes: list[int],
    step_count: int,
    learning_rate: float,
    weight_decay: float = 0,
    log_directory: str | None = None,
) -> float:
    """Train on one full batch per epoch, without validation, checkpoints or progress bar. Return the final loss."""
    batch = to_scaled_tensor(x), to_scaled_tensor(y)
    trainer = lightning.Trainer(
        max_epochs=step_count,
        logger=TensorBoardLogger(log_directory) if log_directory else False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    loader = torch.utils.data.DataLoader([batch], batch_size=None)
    trainer.fit(ReferenceModule([x.shape[1], *hidden_sizes, y.shape[1]], learning_rate, weight_decay), loader)
    return float(trainer.callback_metrics["train/loss"])


def fit_with_pytorch(
    x: np.ndarray, y: np.ndarray, hidden_sizes: list[int], step_count: int, learning_rate: float
) -> None:
    inputs, targets = to_scaled_tensor(x), to_scaled_tensor(y)
    network = ReferenceModule([x.shape[1], *hidden_sizes, y.shape[1]], learning_rate, 0).layers
    optimizer = torch.optim.Adam(network.parameters(), learning_rate)
    for _ in range(step_count):
        optimizer.zero_grad()
        nn.functional.mse_loss(network(inputs), targets).backward()
        optimizer.step()


def benchmark_custom_network() -> list[Timing]:
    dataset = make_dataset(wrap_frame(make_synthetic_table(600, 10)), DataSettings(target=["y"]))
    splits = make_repeated_splits(dataset, 5, 3, SEED)
    custom_recipe = Recipe("net", "network", {"network": CustomNetwork})
    builtin_recipe = Recipe("net", "network", {"frequencies": 0, "dropout": 0.1})
    custom_s = cross_val_predict(custom_recipe, dataset, splits, SEED).seconds
    builtin_s = cross_val_predict(builtin_recipe, dataset, splits, SEED).seconds
    return [("custom network, 15 folds of 600 rows: built-in network of the same size", custom_s, builtin_s)]


def benchmark_adam_fits(output_directory: str) -> list[Timing]:
    config, dataset = load_experiment("drift")
    recipe = config.build_recipe("paper_net")
    hidden_sizes, step_count, learning_rate = recipe.settings["hidden"], recipe.settings["steps"], 0.001
    (holdout,) = make_holdout_splits(config, dataset, 1)
    splits = make_repeated_splits(dataset, 5, 10, SEED)
    holdout_arguments = dataset.x[holdout.train], dataset.y[holdout.train], hidden_sizes, step_count, learning_rate
    training_sets = [(dataset.x[split.train], dataset.y[split.train]) for split in splits[:SAMPLE_SIZE]]
    regressor = MLPRegressor(
        hidden_layer_sizes=hidden_sizes,
        activation="logistic",
        max_iter=step_count,
        n_iter_no_change=step_count,
        alpha=0,
    )

    def fit_with_logging() -> None:
        run_directory = Path(tempfile.mkdtemp(dir=output_directory))
        options = FitOptions(output_directory=run_directory, is_final_fit=True, validate=True)
        cross_val_predict(recipe, dataset, [holdout], SEED, options)

    def extrapolate_seconds(fit: Callable[[np.ndarray, np.ndarray], object], repeat_count: int) -> float:
        """Return the time of `fit` on all `splits`, extrapolated from `training_sets`."""
        sample_s = measure_seconds(lambda: [fit(x, y) for x, y in training_sets], repeat_count)
        return sample_s * len(splits) / SAMPLE_SIZE

    single_s = measure_seconds(fit_with_logging, repeat_count=2)
    batch_s = measure_seconds(lambda: cross_val_predict(recipe, dataset, splits, SEED), repeat_count=2)
    lightning_single_s = measure_seconds(
        lambda: fit_with_lightning(*holdout_arguments, log_directory=output_directory), repeat_count=2
    )
    pytorch_single_s = measure_seconds(lambda: fit_with_pytorch(*holdout_arguments))
    lightning_batch_s = extrapolate_seconds(
        lambda x, y: fit_with_lightning(x, y, hidden_sizes, step_count, learning_rate), repeat_count=1
    )
    pytorch_batch_s = extrapolate_seconds(
        lambda x, y: fit_with_pytorch(x, y, hidden_sizes, step_count, learning_rate), repeat_count=1
    )
    sklearn_batch_s = extrapolate_seconds(lambda x, y: regressor.fit(minmax_scale(x), minmax_scale(y)), repeat_count=3)
    return [
        ("one fit, with logging: stock Lightning", single_s, lightning_single_s),
        ("one fit: PyTorch loop, without logging", single_s, pytorch_single_s),
        (f"{len(splits)} fits: stock Lightning ({SAMPLE_SIZE} timed)", batch_s, lightning_batch_s),
        (f"{len(splits)} fits: PyTorch loop ({SAMPLE_SIZE} timed)", batch_s, pytorch_batch_s),
        (f"{len(splits)} fits: MLPRegressor ({SAMPLE_SIZE} timed)", batch_s, sklearn_batch_s),
    ]


def benchmark_lbfgs_fits() -> list[Timing]:
    """Time five L-BFGS fits. L-BFGS optimises one network at a time, so batching the fits gives no speed-up."""
    config, dataset = load_experiment("pile_capacity")
    recipe, splits = config.build_recipe("paper_net"), make_holdout_splits(config, dataset, 5)
    settings = {"activation": "logistic", "solver": "lbfgs", "alpha": 0.001, "max_iter": 1000, "tol": 1e-6}
    regressor = MLPRegressor(hidden_layer_sizes=recipe.settings["hidden"], **settings)
    training_sets = [
        (minmax_scale(dataset.x[split.train], (-1, 1)), minmax_scale(dataset.y[split.train, 0], (-1, 1)))
        for split in splits
    ]
    geonets_s = measure_seconds(lambda: cross_val_predict(recipe, dataset, splits, SEED), repeat_count=2)
    sklearn_s = measure_seconds(lambda: [regressor.fit(x, y) for x, y in training_sets])
    return [("5 fits by L-BFGS: MLPRegressor", geonets_s, sklearn_s)]


def measure_geonets_search(output_directory: str, worker_count: int) -> float:
    """Return the time in seconds of `TRIAL_COUNT` trials without pruning."""
    overrides = *ADAM_OVERRIDES, f"study.trials={TRIAL_COUNT}", "study.prune=false"
    config, dataset = load_experiment("pile_capacity", *overrides)
    space_entries = config.get_recipe_values("paper_net")["space"]
    space = Space.from_recipe(config.build_recipe("paper_net"), space_entries, dataset.schema, row_count=52)

    def run_study() -> None:
        study_directory = Path(tempfile.mkdtemp(dir=output_directory))
        run_search(create_search(config, space, dataset, study_directory), worker_count)

    return measure_seconds(run_study, repeat_count=1)


def measure_reference_search() -> float:
    """Return the extrapolated time in seconds of `TRIAL_COUNT` trials of Optuna with stock Lightning."""
    config, dataset = load_experiment("pile_capacity", *ADAM_OVERRIDES)
    settings = config.build_recipe("paper_net").settings
    step_count, learning_rate = settings["steps"], settings["learning_rate"]

    def compute_trial_loss(trial: optuna.Trial) -> float:
        hidden_sizes = [trial.suggest_int(f"hidden_{layer}", 1, 30) for layer in (1, 2)]
        weight_decay = trial.suggest_float("weight_decay", 1e-6, 1e-2, log=True)
        return sum(
            fit_with_lightning(
                dataset.x[train], dataset.y[train], hidden_sizes, step_count, learning_rate, weight_decay
            )
            for train, _ in make_repeated_splits(dataset, 5, 1, SEED)
        )

    sample_s = measure_seconds(lambda: optuna.create_study().optimize(compute_trial_loss, SAMPLE_SIZE), repeat_count=1)
    return sample_s * TRIAL_COUNT / SAMPLE_SIZE


def benchmark_tuning(output_directory: str) -> list[Timing]:
    one_worker_s = measure_geonets_search(output_directory, worker_count=1)
    reference_s = measure_reference_search()
    two_workers_s = measure_geonets_search(output_directory, worker_count=2)
    return [
        (f"{TRIAL_COUNT} trials: Optuna with stock Lightning ({SAMPLE_SIZE} timed)", one_worker_s, reference_s),
        (f"{TRIAL_COUNT} trials, two workers: one worker", two_workers_s, one_worker_s),
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.INFO)
    with tempfile.TemporaryDirectory() as temporary_directory:
        timings = [
            *benchmark_adam_fits(temporary_directory),
            *benchmark_lbfgs_fits(),
            *benchmark_custom_network(),
            *benchmark_tuning(temporary_directory),
        ]
    table = pd.DataFrame(timings, columns=["task: reference", "geonets s", "reference s"])
    show_table(table.assign(speedup=table["reference s"] / table["geonets s"]))
