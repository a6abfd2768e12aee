"""From trained weights to a predictor: out-of-fold outputs, temperature scaling and random Fourier features."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from geonets.data.transforms import TargetScale
from geonets.engineering.units import Array
from geonets.errors import DivergenceError
from geonets.models.estimator import OutOfFold
from geonets.models.neural.predictor import NetworkPredictor
from geonets.models.neural.random_features import blend_random_features
from geonets.models.sample_weights import scale_to_effective_count
from geonets.training.batching import EnsembleFitResult
from geonets.training.callbacks import OVERFIT_LOSS_RATIO
from geonets.training.ensemble import Ensemble

_MAX_OUT_OF_FOLD_ROWS = 2000  # of one member
_DIVERGENCE_FACTOR = 1e4  # an output this many times the largest scaled target means divergence
_LOG_SLOPE_PRIOR_STD = 0.2


@torch.no_grad()
def build_predictor(result: EnsembleFitResult) -> tuple[NetworkPredictor, OutOfFold]:
    """Return the predictor of the saved members, and the members' predictions for their validation rows."""
    ensemble, saved_count = result.ensemble, result.ensemble.config.members
    scaling = ensemble.input_scale, ensemble.target_scale, ensemble.classifier
    predictor = NetworkPredictor(ensemble.architecture, result.weights, *scaling)
    _validate_convergence(ensemble, predictor)
    indices, outputs = _compute_out_of_fold_outputs(ensemble, predictor)
    if len(ensemble.members) > saved_count:
        weights = {name: values[:saved_count].clone() for name, values in result.weights.items()}
        predictor = NetworkPredictor(ensemble.architecture, weights, *scaling)
    if ensemble.classifier:
        rows = outputs, ensemble.y[indices], ensemble.sample_weight[indices]
        slope = _fit_inverse_temperature(*rows) if ensemble.has_validation_rows else 1.0
        predictor.target_scale = TargetScale.from_logit_slope(slope)
    fourier_outputs = None
    if ensemble.has_fourier_features:
        predictor, fourier_outputs = blend_random_features(ensemble, predictor, indices, outputs)
    return predictor, OutOfFold(
        indices, predictor.convert_to_target_units(outputs, fourier_outputs).numpy(), ensemble.members
    )


def describe_fit(result: EnsembleFitResult, fourier_weight: float) -> str:
    """Return one sentence on the architecture, the selected step and the blend weight `fourier_weight`."""
    ensemble, architecture = result.ensemble, result.ensemble.architecture
    if architecture.kind == "own":
        shape = f"{architecture.name}, with no monotone inputs"
    else:
        sizes = [architecture.n_inputs, *architecture.settings["hidden"], architecture.n_outputs]
        shape = f"{architecture.name} {sizes} {architecture.settings['activation']}"
    last_step = int(result.history["step"].max()) if len(result.history) else result.step
    penalty = f", penalty {ensemble.penalty:g}" if ensemble.penalty else ""
    summary = f"{ensemble.config.members} × {shape}{penalty}; weights from step {result.step:,} of {last_step:,}"
    if result.loss_ratio > OVERFIT_LOSS_RATIO:
        summary += f", as it then overfitted and its validation loss rose to {result.loss_ratio:.1f} times the lowest"
    if fourier_weight:
        summary += f"; random Fourier features give {fourier_weight:.0%} of each prediction"
    return summary


def _validate_convergence(ensemble: Ensemble, predictor: NetworkPredictor) -> None:
    sample = ensemble.x[:100].to(predictor.dtype).expand(predictor.members, -1, -1)
    outputs = predictor.network(sample)[..., : ensemble.y.shape[1]]
    if not (outputs.abs() < _DIVERGENCE_FACTOR * max(1, ensemble.y.nan_to_num().abs().max().item())).all():
        raise DivergenceError("Training diverged. Lower model.learning_rate, or look for extreme values in the table.")


def _compute_out_of_fold_outputs(ensemble: Ensemble, predictor: NetworkPredictor) -> tuple[np.ndarray, Tensor]:
    """Return the indices of the rows that any member validates on, and for each the mean output of those members."""
    indices_by_member = [split.test[:: len(split.test) // _MAX_OUT_OF_FOLD_ROWS + 1] for split in ensemble.members]
    totals, counts = torch.zeros(ensemble.y.shape, dtype=torch.float64), torch.zeros(len(ensemble.y), 1)
    if width := max(map(len, indices_by_member)):
        padded = np.stack([np.resize(indices, width) for indices in indices_by_member])
        outputs = predictor.network(ensemble.x[padded].to(predictor.dtype))
        for indices, member_outputs in zip(indices_by_member, outputs, strict=True):
            totals[indices] += member_outputs[: len(indices), : totals.shape[1]]
            counts[indices] += 1
    validated = np.flatnonzero(counts)
    return validated, totals[validated] / counts[validated]


def _fit_inverse_temperature(logits: Tensor, y: Tensor, sample_weight: Array) -> float:
    """Temperature scaling, with a prior centred on 1. The result is positive, so a monotone model stays monotone."""
    entropy = functional.binary_cross_entropy_with_logits if y.shape[1] == 1 else functional.cross_entropy
    slopes = np.geomspace(0.5, 2, 57)
    row_losses = [entropy(slope * logits, y.double(), reduction="none").flatten() for slope in slopes.tolist()]
    losses = torch.stack(row_losses).numpy() @ scale_to_effective_count(sample_weight)
    return float(slopes[np.nan_to_num(losses + np.log(slopes) ** 2 / (2 * _LOG_SLOPE_PRIOR_STD**2)).argmin()])
