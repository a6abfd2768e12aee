"""One ensemble before it is trained: its scaled rows, each member's split, and its initial weights."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from geonets.data.tables.splits import Split, split_holdout, split_k_fold
from geonets.data.transforms import InputScale, TargetScale, find_binary_columns
from geonets.engineering.units import Array
from geonets.errors import require
from geonets.instantiation import get_target_name, resolve_component, wrap_user_errors
from geonets.networks import Pyramid
from geonets.networks.losses import ELEMENTWISE_LOSSES
from geonets.training.architecture import Architecture, get_built_in_kind
from geonets.training.config import NetworkConfig

FOLD_COUNT = 10
_VALIDATION_MEMBER_COUNT = 5
# A network can invert a logarithm, so a positive target is log-transformed unless a linear fit is 40% closer without.
_LOG_PREFERENCE = 0.5


@dataclass(eq=False)
class Ensemble:
    config: NetworkConfig
    architecture: Architecture
    input_scale: InputScale
    target_scale: TargetScale
    classifier: bool
    x: Tensor  # scaled
    y: Tensor  # scaled, with NaN for a missing target; for three or more classes, a column of 0 and 1 for each
    groups: np.ndarray
    sample_weight: Array  # [rows]; all 1 in an unweighted fit
    members: list[Split]  # each member's training and validation rows; the first `config.members` are saved
    penalty: float
    seed: int

    @property
    def classes(self) -> np.ndarray | None:
        if not self.classifier:
            return None
        return (self.y[:, 0] if self.y.shape[1] == 1 else self.y.argmax(dim=1)).numpy()

    @property
    def loss_weights(self) -> Tensor:
        """`sample_weight` with a mean of 1, so that the size of the loss does not depend on the weights."""
        return torch.tensor(self.sample_weight / self.sample_weight.mean(), dtype=torch.float32)

    @property
    def has_fourier_features(self) -> bool:
        """Their blend weight needs validation rows, and their least-squares fit needs complete targets."""
        return bool(self.config.waves and self.has_validation_rows and not self.y.isnan().any())

    @property
    def has_validation_rows(self) -> bool:
        """Whether the saved members have validation rows. Only then do they stop at their best step."""
        return len(self.members[0].test) > 0

    def add_validation_members(self) -> Ensemble:
        """Return this ensemble with extra members that each hold out a fold, if its own members train on all rows."""
        if self.has_validation_rows or len(np.unique(self.groups)) < 2:
            return self
        folds = split_k_fold(self.groups, self.classes, _VALIDATION_MEMBER_COUNT, [self.seed, 3])
        return replace(self, members=[*self.members, *folds])

    def initialize_weights(self) -> dict[str, Tensor]:
        """Return a `state_dict` for all members. Validation members do not change those of the saved ones."""
        if pretrained := self.config.init:
            source_indices = torch.arange(len(self.members)) % pretrained.members
            return {name: values[source_indices] for name, values in pretrained.state_dict.items()}
        torch.default_generator.manual_seed(self.seed)
        counts = [self.config.members, len(self.members) - self.config.members]
        networks = [self.architecture.build(count) for count in counts if count]
        for network in networks:
            if isinstance(network, Pyramid) and network.ramps is not None:
                network.ramps.fit_bin_edges(self.x)
            if isinstance(network, Pyramid) and self.classifier:
                # Start at the class priors, or the network overfits while it learns that a class is rare.
                priors = (self.y * self.loss_weights[:, None]).mean(dim=0)[:, None]
                network.output.bias.data[:] = priors.logit() if len(priors) == 1 else (priors * len(priors)).log()
        return concatenate_state_dicts([network.state_dict() for network in networks])


def concatenate_state_dicts(states: list[dict[str, Tensor]]) -> dict[str, Tensor]:
    """Concatenate `states` along the member axis."""
    return {name: torch.cat([state[name] for state in states]) for name in states[0]}


def build_candidate_ensembles(
    config: NetworkConfig, x: Array, y: Array, groups: np.ndarray, classifier: bool, sample_weight: Array | None = None
) -> list[Ensemble]:
    """Return one ensemble per penalty in `config`. They share their splits and seed.

    Args:
        x: unscaled inputs, [rows, inputs].
        y: unscaled targets or class indices, [rows, targets].
        groups: [rows] labels; rows with the same label stay on one side of every split.
        sample_weight: [rows] positive factors of the rows' losses.
    """
    if get_target_name(config.loss) and np.isnan(y).any():
        require(
            get_target_name(config.loss).rpartition(".")[2] in [loss.__name__ for loss in ELEMENTWISE_LOSSES],
            f"Some rows lack a target, and {get_target_name(config.loss)} cannot mask missing targets. "
            "Train one target at a time, or drop those rows.",
        )
    if config.dispersion:
        require(
            not classifier and not np.isnan(y).any(), "dispersion=true needs a number in every cell of the targets."
        )
    seed = int(np.random.SeedSequence(config.random_state).generate_state(1)[0])
    members = _split_members(config, groups, y[:, 0] if classifier else None, seed)
    if classifier and y.max() > 1:
        y = np.eye(int(y.max()) + 1)[y[:, 0].astype(int)]
    scaling_rows = members[0].train if config.validation_fraction else slice(None)
    input_scale, target_scale = _fit_scales(config, x[scaling_rows], y[scaling_rows], classifier)
    scaled_x = torch.tensor(input_scale.apply(x), dtype=torch.float32)
    scaled_y = torch.tensor(y if classifier else target_scale.apply(y), dtype=torch.float32)
    architecture = _build_architecture(config, scaled_x.numpy(), y.shape[1])
    if config.dispersion and not config.init:
        architecture.dispersion = True
        if "input_signs" in architecture.settings:  # the standard deviations are unconstrained
            architecture.settings["monotone_outputs"] = config.monotone_outputs or list(range(y.shape[1]))
    rows = scaled_x, scaled_y, groups, np.ones(len(x)) if sample_weight is None else sample_weight
    shared = config, architecture, input_scale, target_scale, classifier, *rows, members
    return [Ensemble(*shared, float(penalty), seed) for penalty in np.atleast_1d(config.penalty)]


def _split_members(config: NetworkConfig, groups: np.ndarray, classes: Array | None, seed: int) -> list[Split]:
    can_split = len(np.unique(groups)) > 1
    if can_split and config.validation_fraction:
        return [split_holdout(groups, classes, config.validation_fraction, [seed, 2])] * config.members
    if not can_split or config.members == 1:
        return [Split(np.arange(len(groups)), np.empty(0, dtype=int))] * config.members
    folds = split_k_fold(groups, classes, FOLD_COUNT, [seed, 3])
    return [folds[index % len(folds)] for index in range(config.members)]


def _fit_scales(config: NetworkConfig, x: Array, y: Array, classifier: bool) -> tuple[InputScale, TargetScale]:
    if config.init:
        return config.init.input_scale, config.init.target_scale
    if classifier:
        target_scale = TargetScale.from_logit_slope()
    else:
        target_scale = TargetScale.fit(x, y, config.scaling, config.log_target, _LOG_PREFERENCE)
    power_law = bool(target_scale.base.all())
    return InputScale.fit(x, config.scaling, config.log_inputs, power_law), target_scale


def _build_architecture(config: NetworkConfig, x: np.ndarray, n_outputs: int) -> Architecture:
    if config.init:
        return _build_fine_tuned_architecture(config, config.init.architecture, x.shape[1], n_outputs)
    kind = get_built_in_kind(config.network)
    if kind is None:
        return _build_custom_architecture(config, x.shape[1], n_outputs)
    shape = {
        "hidden": [int(width) for width in config.hidden],
        "activation": config.activation,
        "straight_path": config.straight_path,
        "ramp_inputs": np.repeat(np.flatnonzero(~find_binary_columns(x)), config.bins).tolist(),
        "frequencies": config.frequencies,
    }
    return Architecture(kind, x.shape[1], n_outputs, shape | _collect_constraints(config))


def _collect_constraints(config: NetworkConfig) -> dict[str, Any]:
    """Return the settings of a built-in network that do not affect the shapes of its weights."""
    constraints: dict[str, Any] = {"dropout": config.dropout, "sparsity": config.sparsity}
    if config.trusted:
        constraints["trusted"] = config.trusted
    if any(config.input_signs):
        constraints |= {"input_signs": config.input_signs, "monotone_outputs": config.monotone_outputs}
    return constraints


def _build_custom_architecture(config: NetworkConfig, n_inputs: int, n_outputs: int) -> Architecture:
    arguments = dict(config.network) if isinstance(config.network, Mapping) else {"_target_": config.network}
    architecture = Architecture("own", n_inputs, n_outputs, arguments, arguments.pop("_target_"))
    if config.dropout:
        require(
            "dropout" in inspect.signature(resolve_component("model.network", config.network or {})).parameters,
            f"{architecture.name} takes no argument `dropout`. Add one to it, or leave out model.dropout=.",
        )
        architecture.settings["dropout"] = config.dropout
    return architecture


def _build_fine_tuned_architecture(
    config: NetworkConfig, saved: Architecture, n_inputs: int, n_outputs: int
) -> Architecture:
    require(
        (saved.n_inputs, saved.n_outputs) == (n_inputs, n_outputs),
        f"init has {saved.n_inputs} inputs and {saved.n_outputs} outputs. These rows have {n_inputs} and {n_outputs}.",
    )
    if saved.kind == "own":
        changes = {"dropout": config.dropout} if config.dropout else {}
        return replace(saved, settings=saved.settings | changes)
    return replace(saved, settings=saved.settings | _collect_constraints(config))


def validate_custom_network(ensemble: Ensemble) -> None:
    """Run a user's network on a few rows, so that an error in it is reported before training starts."""
    architecture, x = ensemble.architecture, ensemble.x[None, :8]
    first, second = architecture.build(1).eval(), architecture.build(1).eval()
    require(list(first.parameters()), f"{architecture.name} has no weights to train.")
    second.load_state_dict(first.state_dict())
    outputs = []
    for network in (first, second):
        torch.default_generator.manual_seed(0)
        with wrap_user_errors(f"{architecture.name}.forward on [{x.shape[1]}, {x.shape[2]}] inputs"), torch.no_grad():
            outputs.append(network(x)[0])
    shape = list(outputs[0].shape)
    expected_shape = [x.shape[1], architecture.n_outputs * (2 if architecture.dispersion else 1)]
    # Only a custom loss can interpret extra outputs.
    has_extra_outputs = (
        ensemble.config.loss and len(shape) == 2 and shape[0] == expected_shape[0] and shape[1] > expected_shape[1]
    )
    require(
        shape == expected_shape or has_extra_outputs,
        f"{architecture.name} returned outputs of shape {shape}, and [rows, n_outputs] is {expected_shape}.",
    )
    require(
        torch.allclose(outputs[0], outputs[1], equal_nan=True),
        f"{architecture.name} draws numbers that are not in its state_dict, so it could not be saved. "
        "Keep them with register_buffer or nn.Parameter.",
    )
