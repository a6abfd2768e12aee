"""Layers with a member axis. Each maps [members, inputs, rows] to [members, outputs, rows].

Rows are the last axis because it is the longest in a small network, and SIMD kernels vectorise over the last axis.
"""

import math
from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor, nn


class MemberLinear(nn.Module):
    """An `nn.Linear` for each member."""

    def __init__(self, members: int, n_inputs: int, n_outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(members, n_outputs, n_inputs))
        self.bias = nn.Parameter(torch.empty(members, n_outputs, 1))
        self.reset_parameters()

    def reset_parameters(self, gain: float = 1.0, bias_std: float = 0.3) -> None:
        nn.init.normal_(self.weight, std=gain / math.sqrt(self.weight.shape[2]))
        nn.init.normal_(self.bias, std=bias_std)

    def compute_weight_matrix(self) -> Tensor:
        return self.weight

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, self.compute_weight_matrix(), x)


class MonotoneLinear(MemberLinear):
    """A `MemberLinear` whose selected outputs are monotone in the signed inputs, for any weights.

    Args:
        input_signs: [inputs] 1 for increasing, −1 for decreasing, 0 for unconstrained.
        is_monotone: [outputs] mask of the outputs that `input_signs` constrains.
        mask_monotone_inputs: disconnect the other outputs from the signed inputs, so they need no constraint later.
    """

    factor_if_positive: Tensor
    factor_if_negative: Tensor

    def __init__(self, members: int, input_signs: Tensor, is_monotone: Tensor, *, mask_monotone_inputs: bool) -> None:
        super().__init__(members, len(input_signs), len(is_monotone))
        signs = torch.outer(is_monotone.float(), input_signs.float())
        unsigned_factor = (input_signs == 0).float() if mask_monotone_inputs else torch.ones(len(input_signs))
        self.register_buffer("factor_if_positive", torch.where(signs == 0, unsigned_factor, signs), persistent=False)
        self.register_buffer("factor_if_negative", torch.where(signs == 0, unsigned_factor, -signs), persistent=False)

    @torch.no_grad()
    def halve_signed_weights(self) -> None:
        """Halve the sign-constrained weights, which do not cancel and so need a smaller initial scale."""
        self.weight[:, self.factor_if_positive != self.factor_if_negative] /= 2

    def compute_weight_matrix(self) -> Tensor:
        """Return the weights, as sign × |weight| where constrained. `abs` is avoided: its gradient at 0 is 0."""
        return self.weight * torch.where(self.weight < 0, self.factor_if_negative, self.factor_if_positive)


class PiecewiseLinearEmbedding(nn.Module):
    """Centred features that each increase by 1 across one quantile bin of an input. They model thresholds.

    The setting `bins` is the number of features per input.

    Args:
        inputs: the input index of each feature.
    """

    inputs: Tensor
    start: Tensor
    width: Tensor
    centre: Tensor

    def __init__(self, members: int, inputs: Sequence[int]) -> None:
        super().__init__()
        self.register_buffer("inputs", torch.tensor(inputs), persistent=False)
        self.register_buffer("start", torch.zeros(members, len(inputs), 1))
        self.register_buffer("width", torch.ones(members, len(inputs), 1))
        self.register_buffer("centre", torch.zeros(members, len(inputs), 1))

    def fit_bin_edges(self, x: Tensor) -> None:
        """Set the bin edges to the quantiles of the training rows `x`, [rows, inputs]."""
        for column, bin_count in Counter(self.inputs.tolist()).items():
            edges = x[:, column].quantile(torch.linspace(0, 1, bin_count + 1)).unique()
            bin_indices = torch.arange(bin_count) % (len(edges) - 1)  # bins repeat if ties merge edges
            start, width = edges[:-1][bin_indices], edges.diff()[bin_indices]
            feature_mask = self.inputs == column
            self.start[:, feature_mask, 0] = start
            self.width[:, feature_mask, 0] = width
            self.centre[:, feature_mask, 0] = ((x[:, column, None] - start) / width).clamp(0, 1).mean(dim=0)

    def forward(self, x: Tensor) -> Tensor:
        return x.index_select(1, self.inputs).sub_(self.start).div_(self.width).clamp_(0, 1).sub_(self.centre)


class PeriodicEmbedding(nn.Module):
    """Features cos(frequency × input + phase), with trainable frequency and phase (Gorishniy et al. 2022).

    Args:
        inputs: the input index of each feature.
    """

    inputs: Tensor

    def __init__(self, members: int, inputs: Sequence[int]) -> None:
        super().__init__()
        self.register_buffer("inputs", torch.tensor(inputs), persistent=False)
        self.frequency = nn.Parameter(torch.empty(members, len(inputs), 1))
        self.phase = nn.Parameter(torch.empty(members, len(inputs), 1))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.normal_(self.frequency, std=0.7)
        nn.init.uniform_(self.phase, -math.pi, math.pi)

    def forward(self, x: Tensor) -> Tensor:
        return torch.addcmul(self.phase, self.frequency, x.index_select(1, self.inputs)).cos()
