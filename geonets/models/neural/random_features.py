"""Fits a random Fourier feature model next to a trained ensemble, and selects its blend weight."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from geonets.models.averaging import fit_averaging_weights
from geonets.models.neural.predictor import NetworkPredictor, clip_probabilities
from geonets.networks.random_features import RandomFourierFeatures
from geonets.training.ensemble import Ensemble

_MAX_ROWS = 2000  # the cost is cubic in the row count
_RIDGE_PENALTIES = (0.002, 0.01, 0.05, 0.3, 2.0)
_GRADIENT_ROW_COUNT = 200
_MIN_BLEND_WEIGHT = 0.05  # a smaller weight does not justify the prediction time


def blend_random_features(
    ensemble: Ensemble, predictor: NetworkPredictor, validation_indices: np.ndarray, held_out: Tensor
) -> tuple[NetworkPredictor, Tensor | None]:
    """Return `predictor` blended with a random feature model, and that model's outputs for `validation_indices`.

    `held_out` is the ensemble's out-of-fold output. If the blend weight is negligible, return `predictor` and None.
    """
    network, fourier_outputs = _fit_random_features(ensemble, predictor, validation_indices)
    wide_predictions = clip_probabilities(fourier_outputs) if ensemble.classifier else fourier_outputs
    components = predictor.blend_outputs(held_out, None), wide_predictions
    errors = np.column_stack(
        [_compute_weighted_errors(ensemble, validation_indices, outputs).flatten().numpy() for outputs in components]
    )
    blend_weight = fit_averaging_weights(errors, len(np.unique(ensemble.groups[validation_indices])))[1]
    if blend_weight < _MIN_BLEND_WEIGHT:
        return predictor, None
    return replace(
        predictor, random_feature_weights=network.state_dict(), blend_weight=float(blend_weight)
    ), fourier_outputs


def _compute_weighted_errors(ensemble: Ensemble, indices: np.ndarray, outputs: Tensor) -> Tensor:
    """Return the errors of `outputs` [..., indices, outputs], scaled so that their squares carry the rows' weights."""
    return (outputs - ensemble.y[indices]) * ensemble.loss_weights[indices, None].sqrt()


def _fit_random_features(
    ensemble: Ensemble, predictor: NetworkPredictor, validation_indices: np.ndarray
) -> tuple[RandomFourierFeatures, Tensor]:
    """Fit a ridge regression per validation fold, and select the penalty with the lowest validation error.

    Return the model, with weights averaged over the folds, and its out-of-fold outputs for `validation_indices`.
    """
    generator = torch.Generator().manual_seed(ensemble.seed)
    train_indices = torch.from_numpy(np.unique(np.concatenate([member.train for member in ensemble.members])))
    rows = train_indices[torch.randperm(len(train_indices), generator=generator)[:_MAX_ROWS]]
    x, y = ensemble.x[rows], ensemble.y[rows].double()
    network = RandomFourierFeatures(x.shape[1], y.shape[1], ensemble.config.waves)
    network.fit_features(x, _compute_input_relevance(predictor, x[:_GRADIENT_ROW_COUNT]), generator)
    features = network.compute_design_matrix(x)
    kernel = (features @ features.T).double()
    folds = list({member.test.tobytes(): member.test for member in ensemble.members}.values())
    fold_indices = [np.flatnonzero(np.isin(rows.numpy(), fold)) for fold in folds]
    sample_weight = torch.from_numpy(ensemble.sample_weight)[rows]
    penalties = torch.tensor(_RIDGE_PENALTIES)[:, None] / sample_weight  # a weight divides its row's noise variance
    duals = torch.stack([_compute_dual_weights(kernel, y, penalty, fold_indices) for penalty in penalties], dim=1)

    held_out = torch.empty(len(_RIDGE_PENALTIES), len(validation_indices), y.shape[1], dtype=torch.float64)
    for fold, fold_duals in zip(folds, duals, strict=True):  # [penalties, rows, outputs]
        indices = np.flatnonzero(np.isin(validation_indices, fold))
        fold_features = network.compute_design_matrix(ensemble.x[validation_indices[indices]])
        held_out[:, indices] = (fold_features @ features.T).double() @ fold_duals
    best = _compute_weighted_errors(ensemble, validation_indices, held_out).square().mean(dim=(1, 2)).argmin()
    network.weight = (features.T.double() @ duals[:, best].mean(dim=0)).float()
    return network, held_out[best]


def _compute_dual_weights(kernel: Tensor, y: Tensor, penalty: Tensor, fold_indices: list[np.ndarray]) -> Tensor:
    """Return (kernel + diag(penalty))⁻¹ y without each fold's rows, [folds, rows, outputs], from one inverse."""
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(kernel + penalty.diag()))
    full_solution = inverse @ y
    corrections = [
        inverse[:, fold] @ torch.linalg.solve(inverse[fold][:, fold], full_solution[fold]) for fold in fold_indices
    ]
    return full_solution - torch.stack(corrections)


@torch.enable_grad()
def _compute_input_relevance(predictor: NetworkPredictor, x: Tensor) -> Tensor:
    """Return the square root of the ensemble's sensitivity to each input, [inputs]. The root boosts weak inputs."""
    rows = x.to(predictor.dtype).expand(predictor.members, -1, -1).clone().requires_grad_()
    totals = predictor.network(rows).sum(dim=(0, 1))
    gradients = torch.stack([torch.autograd.grad(total, rows, retain_graph=True)[0].mean(dim=0) for total in totals])
    return (gradients.square().mean(dim=(0, 1)).sqrt() * x.std(dim=0, correction=0)).sqrt().float()
