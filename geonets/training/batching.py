"""Trains any number of ensembles, with as many in one Trainer as can share it, and selects among their penalties."""

import copy
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from geonets.training.config import NetworkConfig
from geonets.training.ensemble import Ensemble
from geonets.training.options import FitOptions
from geonets.training.trainer import fit_ensemble_batch

_MAX_ACTIVATIONS = 1_500_000  # in one step; more do not fit in the processor's cache
_MIN_MULTITHREADED_ACTIVATIONS = 200_000  # below this, waking a second thread costs more than it saves


@dataclass
class EnsembleFitResult:
    """An ensemble with its weights at the selected step."""

    ensemble: Ensemble
    weights: dict[str, Tensor]
    step: int
    validation_loss: float
    loss_ratio: float  # the final validation loss over the lowest
    history: pd.DataFrame  # `step`, `train/loss` and `val/loss` after each epoch


def fit_best_candidates(candidates: Sequence[Sequence[Ensemble]], options: FitOptions) -> list[EnsembleFitResult]:
    """Train equally long lists of candidate ensembles, and return the lowest validation loss's result for each list."""
    config, candidate_count = candidates[0][0].config, len(candidates[0])
    if candidate_count > 1 or options.validate or _has_validation_monitor(config, options):
        candidates = [[ensemble.add_validation_members() for ensemble in choices] for choices in candidates]
    ensembles = [ensemble for choices in candidates for ensemble in choices]
    if candidate_count == 1:
        return _fit_ensembles(ensembles, options)
    trial_options = replace(options, output_directory=None, is_final_fit=False)
    results = _fit_ensembles([_copy_callbacks(ensemble) for ensemble in ensembles], trial_options)
    losses = np.reshape([result.validation_loss for result in results], (-1, candidate_count))
    best_indices = losses.argmin(axis=1) + candidate_count * np.arange(len(candidates))
    # Curves, checkpoints and the state of user callbacks must describe the winner alone, so it is trained again.
    if options.output_directory or (options.is_final_fit and set(config.trainer) != {"accelerator"}):
        return _fit_ensembles([ensembles[index] for index in best_indices], options)
    return [results[index] for index in best_indices]


def _fit_ensembles(ensembles: Sequence[Ensemble], options: FitOptions) -> list[EnsembleFitResult]:
    results = {}
    for batch in _group_by_architecture(ensembles, options):
        is_small = sum(map(_count_activations, batch)) < _MIN_MULTITHREADED_ACTIVATIONS
        thread_count = 1 if is_small else options.thread_count or torch.get_num_threads()
        early_stopping, loss_history = fit_ensemble_batch(batch, options, thread_count)
        history = pd.DataFrame(loss_history.history)
        for index, ensemble in enumerate(batch):
            member_mask = early_stopping.ensemble_indices == index
            results[ensemble] = EnsembleFitResult(
                ensemble,
                weights={name: values[member_mask] for name, values in early_stopping.weights.items()},
                step=int(early_stopping.steps[index]),
                validation_loss=float(early_stopping.losses[index]),
                loss_ratio=float(early_stopping.loss_ratios[index]),
                history=history,
            )
    return [results[ensemble] for ensemble in ensembles]


def _group_by_architecture(ensembles: Sequence[Ensemble], options: FitOptions) -> Iterator[Sequence[Ensemble]]:
    """Yield batches of ensembles that can share one Trainer."""
    if _has_validation_monitor(ensembles[0].config, options):
        yield from ([ensemble] for ensemble in ensembles)
        return
    groups = defaultdict(list)
    for ensemble in ensembles:
        groups[repr(ensemble.architecture), ensemble.config.steps, ensemble.config.batch_size].append(ensemble)
    for group in groups.values():
        batch_count = math.ceil(sum(map(_count_activations, group)) / _MAX_ACTIVATIONS)
        yield from batched(group, math.ceil(len(group) / batch_count), strict=False)


def _has_validation_monitor(config: NetworkConfig, options: FitOptions) -> bool:
    """Return whether a callback or scheduler may act on `val/loss`, which must then be a single ensemble's loss."""
    return bool(config.scheduler or {**config.trainer, **options.trainer}.get("callbacks"))


def _copy_callbacks(ensemble: Ensemble) -> Ensemble:
    return replace(ensemble, config=replace(ensemble.config, trainer=copy.deepcopy(ensemble.config.trainer)))


def _count_activations(ensemble: Ensemble) -> int:
    """Return the approximate number of activations in one training step."""
    config, architecture = ensemble.config, ensemble.architecture
    feature_count = architecture.n_inputs * (1 + architecture.settings.get("frequencies", 0))
    width = feature_count + len(architecture.settings.get("ramp_inputs", ())) + sum(config.hidden)
    return len(ensemble.members) * min(len(ensemble.x), config.batch_size) * width
