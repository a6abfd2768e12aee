"""Compare Optuna's TPE with mealpy's SCA, POA and AVOA, and with random search, on the search of Li et al. 2024.

As in the paper, a candidate is trained on 70% of the rows and scored on 10%, and a search has 600 evaluations. The 100
searches would train for a day, so each grid point is trained once and the methods look up its precomputed error.
The grid uses scikit-learn's MLPRegressor, which has the loss, penalty and optimiser of `paper_net`.
"""

import io
import os
import warnings
from contextlib import redirect_stderr

import numpy as np
import optuna
import pandas as pd
from joblib import Parallel, delayed
from mealpy import AVOA, POA, SCA, FloatVar
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import mean_absolute_percentage_error
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from benchmarks.common import SEED, load_experiment, make_holdout_splits
from geonets.data.tables.dataset import Dataset
from geonets.data.tables.splits import split_holdout
from geonets.report.terminal import show_table
from geonets.runs.tuning.search import SAMPLERS

METAHEURISTICS = {"SCA": SCA.OriginalSCA, "POA": POA.OriginalPOA, "AVOA": AVOA.OriginalAVOA}
PENALTIES = np.geomspace(1e-5, 0.1, 5)
GRID_SHAPE = (30, 30, len(PENALTIES))  # the widths of both hidden layers range from 1 to 30
SEED_COUNT = 20
EVALUATION_COUNT = 600


def score_grid_point(point: tuple[int, ...], train: Dataset, evaluation_sets: list[Dataset]) -> list[float]:
    """Fit the network of the grid indices `point` on `train`, and return its MAPE on each of `evaluation_sets`."""
    first_width_index, second_width_index, penalty_index = point
    widths = (first_width_index + 1, second_width_index + 1)
    settings = {"solver": "lbfgs", "activation": "logistic", "max_iter": 1000, "tol": 1e-6, "random_state": SEED}
    network = MLPRegressor(hidden_layer_sizes=widths, alpha=PENALTIES[penalty_index], **settings)
    model = TransformedTargetRegressor(make_pipeline(MinMaxScaler((-1, 1)), network), transformer=MinMaxScaler((-1, 1)))
    with warnings.catch_warnings(action="ignore"):
        model.fit(train.x, train.y[:, 0])
    return [mean_absolute_percentage_error(dataset.y, model.predict(dataset.x)) for dataset in evaluation_sets]


def compute_error_grids() -> tuple[np.ndarray, np.ndarray]:
    """Return the validation MAPE, which the searches minimise, and the test MAPE of every grid point."""
    config, dataset = load_experiment("pile_capacity")
    (split,) = make_holdout_splits(config, dataset, 1)
    non_test, test = dataset.take(split.train), dataset.take(split.test)
    train, validation = map(non_test.take, split_holdout(non_test.groups, None, 0.125, SEED))
    jobs = (delayed(score_grid_point)(point, train, [validation, test]) for point in np.ndindex(GRID_SHAPE))
    errors = np.reshape(Parallel(os.process_cpu_count())(jobs), (*GRID_SHAPE, 2))
    return errors[..., 0], errors[..., 1]


def run_optuna_search(sampler_name: str, grid: np.ndarray, seed: int) -> list[list[int]]:
    """Return the grid indices that an Optuna sampler evaluates, in order."""

    def look_up_error(trial: optuna.Trial) -> float:
        return grid[tuple(trial.suggest_int(str(axis), 0, size - 1) for axis, size in enumerate(GRID_SHAPE))]

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=SAMPLERS[sampler_name](seed))
    study.optimize(look_up_error, EVALUATION_COUNT)
    return [list(trial.params.values()) for trial in study.trials]


def run_metaheuristic(method: type, grid: np.ndarray, seed: int) -> list[list[int]]:
    """Return the grid indices that one of mealpy's methods evaluates, in order."""
    points = []

    def look_up_error(position: np.ndarray) -> float:
        points.append(np.minimum(position.astype(int), np.array(grid.shape) - 1).tolist())
        return grid[tuple(points[-1])]

    bounds = FloatVar(lb=[0] * grid.ndim, ub=grid.shape)
    problem = {"obj_func": look_up_error, "bounds": bounds, "minmax": "min", "log_to": None}
    with redirect_stderr(io.StringIO()):  # mealpy has no option to disable its progress bar
        method(epoch=30, pop_size=20).solve(problem, seed=seed)
    return points


def compare_search_methods(validation_grid: np.ndarray, test_grid: np.ndarray) -> None:
    histories_by_method = {
        name: [run_metaheuristic(method, validation_grid, seed) for seed in range(SEED_COUNT)]
        for name, method in METAHEURISTICS.items()
    }
    for sampler_name in ("tpe", "random"):
        jobs = (delayed(run_optuna_search)(sampler_name, validation_grid, seed) for seed in range(SEED_COUNT))
        histories_by_method[sampler_name] = Parallel(os.process_cpu_count())(jobs)
    rows = []
    for name, histories in histories_by_method.items():
        grid_indices = tuple(np.array([history[:EVALUATION_COUNT] for history in histories]).T)
        validation_errors = validation_grid[grid_indices]  # [evaluations, seeds]
        test_errors = test_grid[grid_indices][validation_errors.argmin(axis=0), np.arange(SEED_COUNT)]
        median, lower_quartile, upper_quartile = np.quantile(validation_errors.min(axis=0), [0.5, 0.25, 0.75])
        rows.append(
            {
                "method": name,
                "min validation MAPE after 100": np.median(validation_errors[:100].min(axis=0)),
                f"after {EVALUATION_COUNT}": median,
                "lower quartile": lower_quartile,
                "upper quartile": upper_quartile,
                "test MAPE of the best point": np.median(test_errors),
            }
        )
    title = f"Medians over {SEED_COUNT} seeds. The grid's minimum validation MAPE is {validation_grid.min():.4f}:"
    show_table(pd.DataFrame(rows), title)


if __name__ == "__main__":
    compare_search_methods(*compute_error_grids())
