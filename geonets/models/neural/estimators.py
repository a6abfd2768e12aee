"""`NeuralRegressor` and `NeuralClassifier`: an ensemble of networks behind scikit-learn's interface."""

from __future__ import annotations  # scikit-learn inspects these signatures, which would evaluate the lazy imports

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from sklearn.base import is_classifier

from geonets.data.tables.schema import Schema
from geonets.data.transforms import SCALING_METHODS
from geonets.engineering.units import Array
from geonets.errors import require, require_choice, require_number
from geonets.instantiation import Component, get_target_name
from geonets.models.estimator import Classifier, Estimator, Regressor, TrainingData
from geonets.models.kind import ModelKind
from geonets.training.architecture import get_built_in_kind
from geonets.training.config import PYRAMID_SETTINGS, NetworkConfig, resolve_config
from geonets.training.options import FitOptions

if TYPE_CHECKING:
    from geonets.models.neural.predictor import NetworkPredictor
    from geonets.models.recipe import Recipe

_MONOTONE_ACTIVATIONS = ("tanh", "sigmoid", "relu")
_INTEGER_PARAMETERS = {
    "steps": (1, 10_000_000),
    "batch_size": (1, 1_000_000),
    "members": (1, 200),
    "bins": (0, 64),
    "frequencies": (0, 64),
    "waves": (0, 16_384),
    "random_state": (0, 2**32 - 1),
}
_OPTIONAL_FLOAT_PARAMETERS = {"learning_rate": (1e-12, 1e30), "sparsity": (0, 100)}
_FLOAT_PARAMETERS = {"l2": (0, 1e6), "noise": (0, 10), "dropout": (0, 0.95), "validation_fraction": (0, 0.5)}


class NeuralNetwork(Estimator):
    """An ensemble of networks that is its own cross-validation: each member holds out a tenth of the groups.

    The pooled validation loss selects one stopping step for all. None means a default that suits the table's size.

    Args:
        network: your own `nn.Module` class, built as `network(n_inputs, n_outputs)`. To give it arguments, use
            `{"_target_": Class, "width": 64}` or `functools.partial`. The next three take the same forms.
        loss: called as `loss(outputs, targets)`. By default Huber's with δ 0.5, or cross-entropy for classes.
        optimizer: by default AdamW, with β (0.9, 0.95) and weight decay 0.1. A mapping without `_target_` changes
            those arguments.
        scheduler: a scheduler of the learning rate, in place of `schedule`.
        hidden: widths of the hidden layers.
        activation: silu, tanh, sigmoid or relu. With monotone inputs the default is tanh.
        dropout: fraction of the hidden units dropped at each step.
        straight_path: add a linear skip connection from the inputs to the outputs.
        frequencies: the size of each input's periodic embedding, cos(a × input + b) with trainable a and b. There is
            none above 50 inputs.
        bins: the size of each input's piecewise linear embedding, whose features each rise from 0 to 1 between two
            quantiles. It helps with thresholds.
        waves: the number of frequencies of the random Fourier features that are blended with the members; 0 for
            none. There are none with `monotone`, `init`, unscaled inputs, or a `network` or `loss` of your own.
        members: networks in the ensemble. A single network trains on all rows.
        steps: optimiser steps. Unless it is given, training stops early once it clearly overfits.
        best_step: save the weights from the step with the lowest validation loss. If false, save the last.
        batch_size: rows in each member's step.
        learning_rate: the optimiser's learning rate.
        schedule: "decay" warms the learning rate up for 20 steps, and lowers it to zero over the second half; or
            "constant".
        penalty: a penalty on the size of the weights, divided by the number of rows. It is (inputs / 50)², and 2 at
            most. A list is cross-validated.
        l2: a further penalty on the squared weights, which is not divided by the number of rows.
        sparsity: the fraction of the first layer's penalty that is a group lasso, which prunes useless features.
        noise: standard deviation of the Gaussian noise added to the scaled inputs in training.
        scaling: standard, minmax (0 to 1), symmetric (−1 to 1) or none.
        log_inputs: "auto", or whether every positive input takes a logarithm.
        log_target: "auto", or whether the targets do.
        dispersion: also predict each row's standard deviation, which scales its interval. It needs `log_target`.
        monotone: by input, 1 if it must never lower the output and −1 if it must never raise it. The constraint is
            exact for any input values.
        monotone_outputs: the targets that `monotone` constrains; all by default.
        trusted: inputs, such as a published formula's result, whose linear term is not penalised.
        validation_fraction: all members hold out this same fraction of the rows, instead of a tenth each.
        init: a fitted network's `predictor_` to fine-tune, with its shape and scaling.
        trainer: arguments of Lightning's Trainer, such as `{"callbacks": [EarlyStopping("val/loss")]}`.
        accelerator: the Trainer's device, such as gpu.
        random_state: the seed.
    """

    predictor_: NetworkPredictor

    def __init__(
        self,
        *,
        network: Component | None = None,
        loss: Component | None = None,
        optimizer: Component | None = None,
        scheduler: Component | None = None,
        hidden: Sequence[int] | None = None,
        activation: str | None = None,
        dropout: float = 0.0,
        straight_path: bool | None = None,
        frequencies: int | None = None,
        bins: int | None = None,
        waves: int | None = None,
        members: int | None = None,
        steps: int | None = None,
        best_step: bool = True,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        schedule: str | None = None,
        penalty: float | Sequence[float] | None = None,
        l2: float = 0.0,
        sparsity: float | None = None,
        noise: float = 0.0,
        scaling: str = "standard",
        log_inputs: str | bool = "auto",
        log_target: str | bool = "auto",
        dispersion: bool = False,
        monotone: Mapping[Any, int] | None = None,
        monotone_outputs: Sequence[int] | None = None,
        trusted: Sequence[str | int] = (),
        validation_fraction: float = 0.0,
        init: NetworkPredictor | None = None,
        trainer: Mapping[str, Any] | None = None,
        accelerator: str = "cpu",
        random_state: int | None = 0,
    ) -> None:
        self.network = network
        self.loss = loss
        self.optimizer = optimizer
        self.scheduler = scheduler
        self.hidden = hidden
        self.activation = activation
        self.dropout = dropout
        self.straight_path = straight_path
        self.frequencies = frequencies
        self.bins = bins
        self.waves = waves
        self.members = members
        self.steps = steps
        self.best_step = best_step
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.penalty = penalty
        self.l2 = l2
        self.sparsity = sparsity
        self.noise = noise
        self.scaling = scaling
        self.log_inputs = log_inputs
        self.log_target = log_target
        self.dispersion = dispersion
        self.monotone = monotone
        self.monotone_outputs = monotone_outputs
        self.trusted = trusted
        self.validation_fraction = validation_fraction
        self.init = init
        self.trainer = trainer
        self.accelerator = accelerator
        self.random_state = random_state

    def validate_parameters(self) -> None:
        self._validate_ranges()
        self._validate_choices()
        self._validate_components()

    def _validate_ranges(self) -> None:
        for name, (low, high) in (_INTEGER_PARAMETERS | _OPTIONAL_FLOAT_PARAMETERS | _FLOAT_PARAMETERS).items():
            if getattr(self, name) is not None or name in _FLOAT_PARAMETERS:
                require_number(name, getattr(self, name), low, high, integer=name in _INTEGER_PARAMETERS)
        for name in ("hidden", "monotone_outputs", "trusted"):
            require(isinstance(getattr(self, name), list | tuple | None), f"{name} is a list, as in {name}=[…].")
        for width in self.hidden or ():
            require_number("A hidden width", width, 1, 4096, integer=True)
        if self.penalty is not None:
            for penalty in self.penalty if isinstance(self.penalty, list | tuple) and self.penalty else [self.penalty]:
                require_number("penalty", penalty, 0, 1e6)

    def _validate_choices(self) -> None:
        signs = self.monotone or {}
        require(
            isinstance(signs, Mapping) and all(sign in (-1, 0, 1) for sign in signs.values()),
            "monotone maps inputs to 1, -1 or 0.",
        )
        require_choice("activation", self.activation or "tanh", ("silu", *_MONOTONE_ACTIVATIONS))
        require(
            not any(signs.values()) or (self.activation or "tanh") in _MONOTONE_ACTIVATIONS,
            f"A monotone network needs one of the activations {', '.join(_MONOTONE_ACTIVATIONS)}.",
        )
        require(not (self.waves and any(signs.values())), "Random Fourier features cannot be monotone. Set waves=0.")
        require(not (self.waves and self.scaling == "none"), "Random Fourier features need scaled inputs. Set waves=0.")
        require_choice("schedule", self.schedule or "decay", ("decay", "constant"))
        require_choice("scaling", self.scaling, SCALING_METHODS)
        require(self.straight_path in (None, True, False), "straight_path is true or false.")
        for name in ("dispersion", "best_step"):
            require(getattr(self, name) in (True, False), f"{name} is true or false.")
        require(
            not self.dispersion or (self.log_target is True and not get_target_name(self.loss)),
            "dispersion is that of a logarithm, and has its own loss. Set log_target=true and name no loss, "
            "or set dispersion=false.",
        )
        require(self.log_inputs in ("auto", True, False), "log_inputs is auto, true or false.")

    def _validate_components(self) -> None:
        for name in ("network", "loss", "optimizer", "scheduler"):
            value = getattr(self, name)
            require(
                value is None or callable(value) or isinstance(value, Mapping),
                f"{name} takes a class. Name it as in model.{name}._target_=module.Class.",
            )
        require(not (self.schedule and self.scheduler), "schedule and scheduler do the same job. Give one of them.")
        require(
            self.learning_rate is None or not (isinstance(self.optimizer, Mapping) and "lr" in self.optimizer),
            "learning_rate and the optimizer's lr are the same setting. Give one of them.",
        )
        if get_built_in_kind(self.network):
            arguments = [key for key in self.network if key != "_target_"] if isinstance(self.network, Mapping) else []
            require(
                not arguments and not getattr(self.network, "keywords", None),
                "A built-in network takes its settings as model.KEY=, as in model.hidden=[32,16]. "
                "For a class of your own, add model.network._target_=module.Class.",
            )
            return
        name = get_target_name(self.network)
        require(
            not any((self.monotone or {}).values()),
            f"monotone cannot be guaranteed in {name}. Leave it out, or use the built-in network.",
        )
        for setting in PYRAMID_SETTINGS:
            require(
                not getattr(self, setting) or setting == "monotone",
                f"{setting} is a setting of the built-in network. Give {name} its own as model.network.KEY=.",
            )

    @classmethod
    def fit_many(cls, estimators: Sequence[Self], datasets: Sequence[TrainingData], options: FitOptions) -> None:
        """Train the members of all the estimators together, along the member axis."""
        # PyTorch and Lightning take seconds to import, so they wait for a fit.
        from geonets.models.neural.postprocessing import build_predictor, describe_fit
        from geonets.training.batching import fit_best_candidates
        from geonets.training.ensemble import build_candidate_ensembles

        candidates = []
        for estimator, data in zip(estimators, datasets, strict=True):
            x, y, groups, sample_weight = estimator.validate_training_data(*data)
            config = estimator._build_config(x, y, groups)
            candidates.append(build_candidate_ensembles(config, x, y, groups, is_classifier(estimator), sample_weight))
        for estimator, result in zip(estimators, fit_best_candidates(candidates, options), strict=True):
            estimator.predictor_, estimator.out_of_fold_ = build_predictor(result)
            estimator.history_ = result.history
            estimator.notes_ = [describe_fit(result, estimator.predictor_.blend_weight)]
            if estimator.validation_fraction:
                estimator.validation_indices_ = result.ensemble.members[0].test

    def _build_config(self, x: Array, y: Array, groups: np.ndarray) -> NetworkConfig:
        """Resolve the defaults for these rows, and replace input names by column indices."""
        config = resolve_config(self.get_params(deep=False), len(x), x.shape[1], len(np.unique(groups)))
        input_signs = [0] * x.shape[1]
        for column, sign in (self.monotone or {}).items():
            if sign:
                index = self.get_column_index(column)
                require(index not in self.levels_, f"{column} is a category, so it cannot be monotone.")
                input_signs[index] = int(sign)
        if self.monotone_outputs is not None:
            require(
                self.monotone_outputs and all(index in range(y.shape[1]) for index in self.monotone_outputs),
                f"monotone_outputs lists targets by position, from 0 to {y.shape[1] - 1}.",
            )
        trusted = [self.get_column_index(column) for column in self.trusted or ()]
        return replace(config, input_signs=input_signs, trusted=trusted)


class NeuralRegressor(Regressor, NeuralNetwork):
    __doc__ = NeuralNetwork.__doc__


class NeuralClassifier(Classifier, NeuralNetwork):
    __doc__ = NeuralNetwork.__doc__


class NetworkKind(ModelKind):
    def build_estimator(self, recipe: Recipe, schema: Schema, seed: int) -> NeuralNetwork:
        estimator = super().build_estimator(recipe, schema, seed)
        return cast(NeuralNetwork, estimator).set_params(init=recipe.init and recipe.init.predictor)

    def get_effective_settings(self, recipe: Recipe, schema: Schema, row_count: int) -> dict[str, Any]:
        parameters = super().get_effective_settings(recipe, schema, row_count)
        return vars(resolve_config(parameters, row_count, len(schema.features)))


NETWORK_KIND = NetworkKind(NeuralRegressor, NeuralClassifier, has_network=True, is_network=True)
