"""The resolved settings of one network fit, and the defaults that depend on the size of the table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from geonets.data.transforms import InputScale, TargetScale
from geonets.instantiation import Component, get_target_name
from geonets.training.architecture import Architecture, get_built_in_kind

# Settings that only the built-in networks have.
PYRAMID_SETTINGS = (
    "hidden",
    "activation",
    "straight_path",
    "bins",
    "frequencies",
    "sparsity",
    "trusted",
    "monotone",
    "monotone_outputs",
)
# Settings that a saved network brings with it to fine-tuning.
FIXED_BY_INIT = (
    *(name for name in PYRAMID_SETTINGS if name != "sparsity"),
    "network",
    "scaling",
    "log_inputs",
    "log_target",
    "dispersion",
)
# Settings that describe training from scratch, which a saved network replaces.
FROM_SCRATCH_SETTINGS = (*FIXED_BY_INIT, "penalty", "derive", "drop", "select", "max_vif")
# In fine-tuning the penalty pulls towards the saved weights, so these range from retraining to freezing.
FINE_TUNING_PENALTIES = (0.3, 3.0, 30.0, 300.0)
_MAX_PERIODIC_INPUTS = 50
_FOURIER_FREQUENCY_COUNT = 2048


class PretrainedNetwork(Protocol):
    """What fine-tuning needs from a saved network."""

    architecture: Architecture
    state_dict: Mapping[str, Any]
    input_scale: InputScale
    target_scale: TargetScale
    members: int


@dataclass(frozen=True, kw_only=True)
class NetworkConfig:
    """The parameters of `NeuralNetwork`, which documents them, with every default resolved."""

    network: Component | None
    loss: Any
    optimizer: Component | None
    scheduler: Component | None
    hidden: Sequence[int]
    activation: str
    dropout: float
    straight_path: bool
    frequencies: int
    bins: int
    waves: int
    members: int
    steps: int
    best_step: bool
    batch_size: int
    learning_rate: float
    schedule: str
    penalty: float | Sequence[float]
    l2: float
    sparsity: float
    noise: float
    scaling: str
    log_inputs: str | bool
    log_target: str | bool
    dispersion: bool
    monotone: Mapping[Any, int] | None
    monotone_outputs: Sequence[int] | None
    trusted: Sequence[str | int]
    validation_fraction: float
    init: PretrainedNetwork | None
    trainer: Mapping[str, Any]  # includes the accelerator
    random_state: int | None
    stops_early: bool  # false if `steps` was specified, since an explicit number of steps is taken in full
    input_signs: Sequence[int] = ()  # `monotone` as 1, −1 or 0 for each input column


class Size(NamedTuple):
    max_rows: float
    hidden: tuple[int, ...]
    steps: int
    batch_size: int
    members: int


_SIZES = (
    Size(2000, (48, 24), 600, 96, 10),
    Size(10_000, (64, 32), 1500, 128, 10),
    Size(np.inf, (128, 64), 5000, 256, 4),
)
_MIN_GROUPS_FOR_LARGEST_SIZE = 100  # with fewer, four members would validate on too few of them


def is_lbfgs(optimizer: Any) -> bool:
    return get_target_name(optimizer).endswith(".LBFGS")


def allows_fourier_features(parameters: dict[str, Any]) -> bool:
    """Return whether random Fourier features apply. They would override a constraint, or a custom network or loss."""
    is_constrained = any((parameters["monotone"] or {}).values()) or parameters["init"] is not None
    is_built_in = get_built_in_kind(parameters["network"]) == "pyramid" and not get_target_name(parameters["loss"])
    return is_built_in and not is_constrained and parameters["scaling"] != "none"


def resolve_config(
    parameters: dict[str, Any], row_count: int, input_count: int, group_count: float = np.inf
) -> NetworkConfig:
    """Return the estimator's `parameters`, with each None replaced by the default for a table of this size."""
    sizes = _SIZES if group_count >= _MIN_GROUPS_FOR_LARGEST_SIZE else _SIZES[:-1]
    size = next((size for size in sizes if row_count <= size.max_rows), sizes[-1])
    is_monotone = any((parameters["monotone"] or {}).values())
    defaults: dict[str, Any] = {
        "hidden": size.hidden,
        "activation": "tanh" if is_monotone else "silu",
        "straight_path": True,
        "bins": 0,
        "frequencies": 4 if input_count <= _MAX_PERIODIC_INPUTS else 0,
        "waves": _FOURIER_FREQUENCY_COUNT if allows_fourier_features(parameters) else 0,
        "members": size.members,
        "steps": size.steps,
        "batch_size": size.batch_size,
        "learning_rate": 0.01,
        "schedule": "decay",
        # The more inputs there are, the more of them are useless, and the penalty removes those.
        "penalty": min((input_count / 50) ** 2, 2.0) if get_built_in_kind(parameters["network"]) else 0.0,
        "sparsity": 1.0,
    }
    if parameters["init"] is not None:
        defaults |= {"penalty": FINE_TUNING_PENALTIES, "sparsity": 0.0, "steps": 400, "learning_rate": 0.005}
    if is_lbfgs(parameters["optimizer"]):  # its line search needs the same rows every time, and sets the step's length
        defaults |= {"steps": 300, "batch_size": row_count, "learning_rate": 1.0, "schedule": "constant"}
    resolved = parameters | {name: value for name, value in defaults.items() if parameters[name] is None}
    resolved["trainer"] = {"accelerator": resolved.pop("accelerator"), **(parameters["trainer"] or {})}
    return NetworkConfig(**resolved, stops_early=parameters["steps"] is None)
