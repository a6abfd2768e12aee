"""Captum's gradient methods, through a network's derived inputs, scaling and weights."""

from dataclasses import replace

import numpy as np
import torch
from captum.attr import InputXGradient, IntegratedGradients
from torch import Tensor

from geonets.engineering.arrays import apply_in_chunks
from geonets.engineering.units import Array
from geonets.models.model import Model

_STEP_COUNTS = (12, 48)  # integration steps: the first attempt, and the retry for unconverged rows
_CELL_CHUNK_SIZE = 200_000


def compute_integrated_gradients(model: Model, x: Array, background: Array, tolerance: Array) -> Array:
    """Return the attributions [rows, inputs, targets] of `x` against `background`, both [rows, inputs].

    `tolerance` [targets] is the accepted convergence delta. A categorical input gets the sum over its one-hot columns.
    """
    blocks = model.pipeline.encoder.encode_blocks(model.schema, np.vstack([x, background]))
    widths = [block.shape[1] for block in blocks.values()]
    rows, baselines = np.split(_impute_blocks(model, blocks), [len(x)])

    def forward(columns: Tensor) -> Tensor:
        return model.predict_tensor(dict(zip(blocks, columns.split(widths, dim=1), strict=True)))

    explainer = IntegratedGradients(forward)
    batch_size = 4 * model.network.chunk_size

    def attribute_target(rows: Array, target: int, step_count: int) -> Array:
        """Return [rows, columns + 1]: the attributions, then Captum's convergence delta."""

        def attribute_chunk(chunk: Array) -> Array:
            ends = torch.from_numpy(chunk.repeat(len(baselines), axis=0))
            starts = torch.from_numpy(np.tile(baselines, (len(chunk), 1)))
            options = {"n_steps": step_count, "internal_batch_size": max(batch_size, len(ends))}
            values, delta = explainer.attribute(ends, starts, target, return_convergence_delta=True, **options)
            stacked = torch.column_stack([values, delta]).detach().nan_to_num()  # √x has no derivative at 0
            return stacked.view(len(chunk), len(baselines), -1).mean(dim=1).numpy()

        pair_count = min(batch_size, _CELL_CHUNK_SIZE // rows.shape[1])
        return apply_in_chunks(attribute_chunk, rows, max(pair_count // len(baselines), 1))

    by_target = []
    for target, max_delta in enumerate(tolerance):
        attributions = attribute_target(rows, target, _STEP_COUNTS[0])
        if (unconverged := np.abs(attributions[:, -1]) > max_delta).any():
            attributions[unconverged] = attribute_target(rows[unconverged], target, _STEP_COUNTS[1])
        by_target.append(np.add.reduceat(attributions[:, :-1], np.cumsum(widths) - widths, axis=1))
    return np.stack(by_target, axis=-1)


def compute_elasticities(model: Model, x: Array) -> Array:
    """Return d ln(first target) / d ln(input), [rows, inputs], for a model without categorical inputs."""

    def predict_log(columns: Tensor) -> Tensor:
        return model.predict_tensor(dict(zip(model.schema.features, columns.split(1, dim=1), strict=True))).log()

    return InputXGradient(predict_log).attribute(torch.tensor(x, requires_grad=True), target=0).detach().numpy()


def _impute_blocks(model: Model, blocks: dict[str, Array]) -> Array:
    """Return the concatenated `blocks` with missing values imputed, because a path cannot start or end at NaN."""
    columns = np.hstack(list(blocks.values()))
    domain = model.domain  # its encoder covers every raw column, and its scale contains the training medians
    names = domain.encoder.list_input_names(model.schema)
    medians = dict(zip(names, domain.scale.fill, strict=True))
    column_names = replace(model.pipeline.encoder, columns=model.schema.features).list_input_names(model.schema)
    return np.where(np.isnan(columns), [medians.get(name, 0.0) for name in column_names], columns)
