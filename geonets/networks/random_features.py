"""Random Fourier features with a fitted linear output layer (Rahimi & Recht 2007).

The MLP fits smooth trends. This kernel approximation fits local structure, without storing the training rows.
"""

import math

import torch
from torch import Tensor, nn

_BIN_COUNT = 16  # quantile bins of the rank transform
_LENGTH_SCALE = 0.6  # of the kernel, as a fraction of the mean distance between rows
_MAX_FREQUENCY = 300  # relative to the median frequency; higher frequencies add only noise
_BINARY_SPAN = 0.3  # matches the mean rank distance between two rows in a continuous input
_CHUNK_SIZE = 64  # rows, so that their angles fit in the CPU cache
_EPSILON = 1e-6  # the minimum bin width and distance


class RandomFourierFeatures(nn.Module):
    """Map [rows, n_inputs] to [rows, n_outputs], linearly in the inputs and in Fourier features of their ranks.

    Ranks are constant outside the training range, so only the linear term extrapolates.
    """

    start: Tensor  # [inputs, bins], the lower edge of each quantile bin
    width: Tensor
    frequency: Tensor  # [inputs, frequencies]
    weight: Tensor  # [features, outputs]

    def __init__(self, n_inputs: int, n_outputs: int, waves: int) -> None:
        super().__init__()
        self.feature_scale = 1 / math.sqrt(waves)
        self.register_buffer("start", torch.zeros(n_inputs, _BIN_COUNT))
        self.register_buffer("width", torch.ones(n_inputs, _BIN_COUNT))
        self.register_buffer("frequency", torch.zeros(n_inputs, waves))
        self.register_buffer("weight", torch.zeros(2 * waves + n_inputs + 1, n_outputs))

    def fit_features(self, x: Tensor, relevance: Tensor, generator: torch.Generator) -> None:
        """Fit the bins to the training rows `x` and sample frequencies in proportion to `relevance`, [inputs]."""
        spans = torch.ones(x.shape[1])
        for index, column in enumerate(x.T):
            values = column.unique()
            edges = values.quantile(torch.linspace(0, 1, _BIN_COUNT + 1, dtype=x.dtype))
            self.start[index], self.width[index] = edges[:-1], edges.diff().clamp(min=_EPSILON)
            spans[index] = {1: 0.0, 2: _BINARY_SPAN}.get(len(values), 1.0)
        scales, ranks = spans * relevance, self.compute_ranks(x)
        shuffled_ranks = ranks[torch.randperm(len(x), generator=generator)]
        distance = ((ranks - shuffled_ranks).abs() * scales).sum(dim=1).mean()
        # Cauchy frequencies approximate the Laplace kernel exp(−distance / length scale).
        samples = torch.empty_like(self.frequency).cauchy_(generator=generator).clamp(-_MAX_FREQUENCY, _MAX_FREQUENCY)
        self.frequency = samples * scales[:, None] / (_LENGTH_SCALE * distance.clamp(min=_EPSILON))

    def compute_ranks(self, x: Tensor) -> Tensor:
        """Return ranks, [rows, inputs], from 0 at an input's training minimum to 1 at its maximum."""
        return ((x[:, :, None] - self.start) / self.width).clamp(0, 1).mean(dim=2)

    def _compute_linear_features(self, x: Tensor) -> Tensor:
        return torch.cat([x / math.sqrt(x.shape[1]), torch.ones_like(x[:, :1])], dim=1)

    def compute_design_matrix(self, x: Tensor) -> Tensor:
        """Return the design matrix, [rows, features]: cosines, sines, inputs and an intercept."""
        angles = self.compute_ranks(x) @ self.frequency
        cosines, sines = angles.cos() * self.feature_scale, angles.sin() * self.feature_scale
        return torch.cat([cosines, sines, self._compute_linear_features(x)], dim=1)

    def forward(self, x: Tensor) -> Tensor:
        """Return the design matrix times `weight`, in chunks because the Fourier terms dominate inference time."""
        if torch.compiler.is_exporting():
            return self.compute_design_matrix(x) @ self.weight
        frequency_count = self.frequency.shape[1]
        cosine_weights, sine_weights = (self.weight[: 2 * frequency_count] * self.feature_scale).split(frequency_count)
        chunks = self.compute_ranks(x).split(_CHUNK_SIZE)
        if self.weight.shape[1] == 1:  # a·cos θ + b·sin θ is one shifted cosine
            amplitude, shift = cosine_weights.hypot(sine_weights), -sine_weights.atan2(cosine_weights).T
            sums = [torch.addmm(shift, ranks, self.frequency).cos_() @ amplitude for ranks in chunks]
        else:
            chunk_angles = (ranks @ self.frequency for ranks in chunks)
            sums = [angles.cos() @ cosine_weights + angles.sin() @ sine_weights for angles in chunk_angles]
        return torch.cat(sums) + self._compute_linear_features(x) @ self.weight[2 * frequency_count :]
