"""Shapley values [rows, inputs, targets] of any model, through Captum."""

from collections.abc import Callable

import numpy as np
import torch
from captum.attr import ShapleyValues, ShapleyValueSampling
from torch import Tensor

from geonets.engineering.arrays import apply_in_chunks
from geonets.engineering.units import Array

type Predict = Callable[[Array], Array]
_CELL_CHUNK_SIZE = 500_000
_SMALL_ROUND_CELLS, _TOTAL_CELL_BUDGET = 1_000_000, 1_500_000_000
_MISSING_SENTINEL = 1e200  # replaces NaN, which would propagate when Captum masks rows by multiplication


def compute_exact_shapley(predict: Predict, x: Array, background: Array) -> Array:
    """Return the Shapley values of `x` against `background`, both [rows, inputs], over all input permutations."""

    def attribute_chunk(rows: Array) -> Array:
        inputs = _to_tensor(np.tile(rows, (len(background), 1)))
        baselines = _to_tensor(background.repeat(len(rows), axis=0))
        forward, cache = _build_forward(predict, background), {}

        def forward_cached(masked: Tensor) -> Tensor:
            """Cache by coalition, because each coalition recurs in many permutations."""
            coalition = tuple((masked == inputs).all(dim=0).tolist())
            if coalition not in cache:
                cache[coalition] = forward(masked).view(len(background), len(rows), -1).mean(dim=0)
            return cache[coalition]

        return ShapleyValues(forward_cached).attribute(inputs, baselines).mT.double().numpy()

    return apply_in_chunks(attribute_chunk, x, max(_CELL_CHUNK_SIZE // background.size, 1))


def estimate_shapley(
    predict: Predict, x: Array, background: Array, tolerance: Array, seed: int, relative_cost: int = 1
) -> tuple[Array, Array]:
    """Return sampled Shapley values and their RMS error [targets]. Sampling stops at an error of `tolerance`.

    Each round uses one permutation and its reverse per background row, which is exact for pairwise interactions. The
    round limit is divided by `relative_cost`, the model's relative prediction time.
    """
    rng, n_inputs = np.random.default_rng(seed), x.shape[1]
    explainer = ShapleyValueSampling(_build_forward(predict, background))
    n_targets = predict(x[:1]).shape[1]

    def attribute_to_baseline(baseline: Array, permutation: list[int]) -> Array:
        explainer.permutation_generator = lambda *_: [permutation, permutation[::-1]]

        def attribute_chunk(rows: Array) -> Array:
            pair = _to_tensor(rows), _to_tensor(baseline[None])
            if n_targets > 1:  # Captum attributes all targets at once only with one perturbation per call
                return explainer.attribute(*pair).mT.double().numpy()
            batch_size = max(_CELL_CHUNK_SIZE // rows.size, 1)
            return explainer.attribute(*pair, target=0, perturbations_per_eval=batch_size)[..., None].double().numpy()

        return apply_in_chunks(attribute_chunk, x, max(_CELL_CHUNK_SIZE // n_inputs, 1))

    max_rounds = max(_get_max_rounds(cell_count=2 * len(x) * background.size * n_inputs) // relative_cost, 2)
    total, squares = np.zeros((2, *x.shape, n_targets))
    for round_count in range(1, max_rounds + 1):
        by_baseline = (attribute_to_baseline(row, rng.permutation(n_inputs).tolist()) for row in background)
        values = sum(by_baseline) / len(background)
        total += values
        squares += values**2
        if round_count > 1:
            variance = np.maximum(squares - total**2 / round_count, 0) / (round_count - 1)
            error = np.sqrt(variance.mean(axis=(0, 1)) / round_count)
            if (error <= tolerance).all():
                break
    return total / round_count, error


def _get_max_rounds(cell_count: int) -> int:
    """Return the round limit, which decreases with the number of input cells that one round predicts from."""
    if cell_count <= _SMALL_ROUND_CELLS:
        return 40
    return int(np.clip(_TOTAL_CELL_BUDGET // cell_count, 2, 12))


def _to_tensor(x: Array) -> Tensor:
    return torch.from_numpy(np.where(np.isnan(x), _MISSING_SENTINEL, x))


def _build_forward(predict: Predict, background: Array) -> Callable[[Tensor], Tensor]:
    center = predict(background).mean(axis=0)  # centered because Captum accumulates in single precision

    def forward(masked: Tensor) -> Tensor:
        x = masked.numpy()
        return torch.from_numpy(predict(np.where(x == _MISSING_SENTINEL, np.nan, x)) - center)

    return forward
