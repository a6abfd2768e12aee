"""A trained ensemble with its scaling."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from geonets.data.transforms import InputScale, TargetScale
from geonets.engineering.arrays import apply_in_chunks
from geonets.engineering.units import Array
from geonets.instantiation import wrap_user_errors
from geonets.models.pipeline import Predictor
from geonets.networks.random_features import RandomFourierFeatures
from geonets.serialization import stored_as
from geonets.training.architecture import Architecture

_VALUE_CHUNK_SIZE = 600_000  # values per forward pass, to fit the CPU cache
_MIN_PROBABILITY = 0.001


@stored_as(
    "network",
    architecture="architecture",
    state_dict="state_dict",
    input_scale="input_scale",
    target_scale="target_scale",
    classifier="classifier",
    random_feature_weights="wide_weights",
    blend_weight="wide_share",
)
@dataclass(eq=False)
class NetworkPredictor(Predictor):
    """Predicts the ensemble mean, blended with a random Fourier feature model, in target units."""

    architecture: Architecture
    state_dict: Mapping[str, Tensor] = field(repr=False)
    input_scale: InputScale
    target_scale: TargetScale
    classifier: bool
    random_feature_weights: Mapping[str, Tensor] = field(
        default_factory=dict, repr=False
    )  # of the random feature model
    blend_weight: float = 0.0
    network: nn.Module = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.state_dict, self.random_feature_weights = (
            {name: torch.as_tensor(values) for name, values in weights.items()}  # a saved model has arrays
            for weights in (self.state_dict, self.random_feature_weights)
        )
        self.members = len(next(iter(self.state_dict.values())))
        with torch.random.fork_rng(devices=[]):  # initialization must not advance the user's random state
            self.network = self.architecture.build(self.members)
        with wrap_user_errors(f"Loading the saved weights into {self.architecture.name}"):
            self.network.load_state_dict(self.state_dict)
        self.network.eval().requires_grad_(False)
        # float64 makes a prediction independent of its batch. A custom network may assume float32.
        self.dtype = torch.float32 if self.architecture.kind == "own" else torch.float64
        self.network.to(self.dtype)
        if self.blend_weight:
            n_inputs, frequency_count = self.random_feature_weights["frequency"].shape
            self.wide = RandomFourierFeatures(n_inputs, self.architecture.n_outputs, frequency_count).double()
            self.wide.load_state_dict(self.random_feature_weights)

    @property
    def has_dispersion(self) -> bool:
        return self.architecture.dispersion

    @property
    def is_differentiable(self) -> bool:
        return True

    @property
    def relative_cost(self) -> int:
        return 3 if self.blend_weight else 1

    @property
    def chunk_size(self) -> int:
        return max(_VALUE_CHUNK_SIZE // (self.members * (self.architecture.n_inputs + 100)), 16)

    def member_outputs(self, x: Tensor) -> Tensor:
        """Return scaled outputs [members, rows, outputs] for the unscaled inputs `x` [rows, inputs]."""
        scaled = self.input_scale.apply(x).to(self.dtype)
        return self.network(scaled.expand(self.members, -1, -1)).double()

    def blend_outputs(self, outputs: Tensor, fourier_outputs: Tensor | None) -> Tensor:
        """Blend the ensemble mean `outputs` with `fourier_outputs`. Return scaled targets or probabilities."""
        values = outputs[:, : self.architecture.n_outputs]  # the remaining outputs are used only by the loss
        if self.classifier:
            values = compute_probabilities(self.target_scale.invert(values))
        if fourier_outputs is None:
            return values
        return values.lerp(
            clip_probabilities(fourier_outputs) if self.classifier else fourier_outputs, self.blend_weight
        )

    def convert_to_target_units(self, outputs: Tensor, fourier_outputs: Tensor | None) -> Tensor:
        """Return the result of `blend_outputs` in target units, or as probabilities."""
        values = self.blend_outputs(outputs, fourier_outputs)
        return values if self.classifier else self.target_scale.invert(values)

    def forward(self, x: Tensor) -> Tensor:
        """Return the differentiable equivalent of `predict` for the tensor `x`."""
        fourier_outputs = self.wide(self.input_scale.apply(x)) if self.blend_weight else None
        return self.convert_to_target_units(self.member_outputs(x).mean(dim=0), fourier_outputs)

    def predict(self, x: Array) -> Array:
        with torch.no_grad():
            return apply_in_chunks(lambda chunk: self.forward(as_tensor(chunk)).numpy(), x, self.chunk_size)

    def predict_dispersion(self, x: Array) -> Array:

        def predict_chunk(chunk: Array) -> Array:
            return self.member_outputs(as_tensor(chunk)).mean(dim=0)[:, self.architecture.n_outputs :].exp().numpy()

        return apply_in_chunks(predict_chunk, x, self.chunk_size)


def compute_probabilities(logits: Tensor) -> Tensor:
    """Return probabilities from one logit (binary) or one logit per class."""
    return logits.sigmoid() if logits.shape[-1] == 1 else logits.softmax(dim=-1)


def clip_probabilities(values: Tensor) -> Tensor:
    """Clip and normalize the least-squares outputs of the random feature model, which can fall outside [0, 1]."""
    values = values.clamp(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
    return values if values.shape[1] == 1 else values / values.sum(dim=1, keepdim=True)


def as_tensor(values: Array) -> Tensor:
    return torch.from_numpy(np.array(values, dtype=float))
