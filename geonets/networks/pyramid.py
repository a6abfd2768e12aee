"""The pyramid MLP used by `net` and the drift and ductility papers, and the pile capacity paper's BP network."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from geonets.networks.layers import MemberLinear, MonotoneLinear, PeriodicEmbedding, PiecewiseLinearEmbedding

ACTIVATIONS = {"silu": nn.SiLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid, "relu": nn.ReLU}
_SKIP_PENALTY_SCALE = 0.1  # relative to the other layers, so that strong regularisation yields a linear model
_GROUP_LASSO_EPSILON = 1e-4  # keeps the gradient of the norm finite at zero


class Pyramid(nn.Module):
    """An MLP whose layers narrow towards the outputs: [members, rows, n_inputs] to [members, rows, n_outputs].

    Args:
        hidden: widths of the hidden layers.
        straight_path: add a linear skip connection from the inputs and their piecewise linear features to the outputs.
        ramp_inputs: the input index of each `PiecewiseLinearEmbedding` feature.
        frequencies: the number of `PeriodicEmbedding` features per unconstrained input.
        input_signs: [n_inputs] monotonicity constraints: 1 for increasing, −1 for decreasing, 0 for unconstrained.
        monotone_outputs: indices of the outputs that `input_signs` constrains; all by default.
        sparsity, trusted: see `penalty`.
    """

    skip_penalty_scales: Tensor

    def __init__(
        self,
        n_inputs: int,
        n_outputs: int,
        *,
        members: int = 1,
        hidden: Sequence[int] = (15, 10, 7, 5),
        activation: str = "silu",
        dropout: float = 0.0,
        straight_path: bool = False,
        ramp_inputs: Sequence[int] = (),
        frequencies: int = 0,
        input_signs: Sequence[int] | None = None,
        monotone_outputs: Sequence[int] | None = None,
        sparsity: float = 0.0,
        trusted: Sequence[int] = (),
    ) -> None:
        super().__init__()
        signs = list(input_signs or [0] * n_inputs)
        periodic_inputs = [index for index in range(n_inputs) if signs[index] == 0 for _ in range(frequencies)]
        self.ramps = PiecewiseLinearEmbedding(members, ramp_inputs) if ramp_inputs else None
        self.cosines = PeriodicEmbedding(members, periodic_inputs) if periodic_inputs else None
        self.activation = ACTIVATIONS[activation]()
        self.dropout = nn.Dropout(dropout) if dropout else None
        self.sparsity = sparsity

        def build_layer(layer_signs: Tensor, is_monotone: Tensor, *, mask_inputs: bool) -> MemberLinear:
            if layer_signs.any():
                return MonotoneLinear(members, layer_signs, is_monotone, mask_monotone_inputs=mask_inputs)
            return MemberLinear(members, len(layer_signs), len(is_monotone))

        # In a monotone network, the first half of each hidden layer is constrained and the second half is not.
        skip_signs = torch.tensor(signs + [signs[index] for index in ramp_inputs])
        layer_signs = torch.cat([skip_signs, torch.zeros(len(periodic_inputs))])
        self.hidden = nn.ModuleList()
        for width in hidden:
            is_monotone = (torch.arange(width) < width / 2) & any(signs)
            self.hidden.append(build_layer(layer_signs, is_monotone, mask_inputs=True))
            layer_signs = is_monotone
        constrained_outputs = range(n_outputs) if monotone_outputs is None else monotone_outputs
        output_mask = torch.tensor([index in constrained_outputs for index in range(n_outputs)])
        self.output = build_layer(layer_signs, output_mask, mask_inputs=False)
        self.straight = build_layer(skip_signs, output_mask, mask_inputs=False) if straight_path else None

        penalty_scales = torch.ones(len(skip_signs))
        if trusted:  # strong regularisation then yields a linear model of the trusted inputs only
            penalty_scales[list(trusted)] = 0
        else:
            penalty_scales[:n_inputs] = _SKIP_PENALTY_SCALE
        self.register_buffer("skip_penalty_scales", penalty_scales, persistent=False)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Override the layers' default initialisation."""
        if isinstance(self.activation, nn.Sigmoid):  # Glorot initialisation, as in the papers' libraries
            for layer in [*self.hidden, self.output]:
                _, fan_out, fan_in = layer.weight.shape
                layer.reset_parameters(gain=math.sqrt(2 * fan_in / (fan_in + fan_out)), bias_std=0)
        else:  # small weights, so that the initial output is near the target mean
            self.output.reset_parameters(gain=0.3, bias_std=0)
        if self.cosines is not None:  # zero weights on the periodic features make the initial network smooth
            first_layer = [*self.hidden, self.output][0]
            n_periodic, n_features = len(self.cosines.inputs), first_layer.weight.shape[2]
            with torch.no_grad():
                first_layer.weight[:, :, -n_periodic:] = 0
                first_layer.weight *= math.sqrt(n_features / (n_features - n_periodic))
        for layer in [*self.hidden, self.output]:
            if isinstance(layer, MonotoneLinear):
                layer.halve_signed_weights()
        if self.straight is not None:
            self.straight.reset_parameters(gain=0, bias_std=0)

    def forward(self, x: Tensor) -> Tensor:
        x = x.mT.contiguous()  # the layers take [members, features, rows]
        features = x if self.ramps is None else torch.cat([x, self.ramps(x)], dim=1)
        values = features if self.cosines is None else torch.cat([features, self.cosines(x)], dim=1)
        for layer in self.hidden:
            values = self.activation(layer(values))
            if self.dropout is not None:
                values = self.dropout(values)
        outputs = self.output(values)
        if self.straight is not None:
            outputs = outputs + self.straight(features)
        return outputs.mT

    def compute_penalty(self, weights: Mapping[str, Tensor]) -> Tensor:
        """Return half the sum of squared `weights` (keyed as in `state_dict`), [members], with two exceptions.

        A fraction `sparsity` of the first layer's penalty is a group lasso on each feature's weights, which prunes
        uninformative features. The skip connection has a reduced penalty, which is zero for `trusted` inputs.
        """
        first_layer = "hidden.0.weight" if self.hidden else "output.weight"
        terms = []
        for name, weight in weights.items():
            squares = weight.square().sum(dim=1)  # [members, features]
            if name == "straight.weight":
                terms.append(self.skip_penalty_scales * squares / 2)
            elif name == first_layer and self.sparsity:
                ridge = max(1 - self.sparsity, 0) * squares / 2
                terms.append(ridge + self.sparsity * (squares + _GROUP_LASSO_EPSILON).sqrt())
            else:
                terms.append(squares / 2)
        return torch.cat(terms, dim=1).sum(dim=1)


class BPNetwork(Pyramid):
    """The backpropagation network of Li et al. 2024: two sigmoid layers, by default with their optimal widths."""

    def __init__(
        self,
        n_inputs: int,
        n_outputs: int,
        *,
        hidden: Sequence[int] = (17, 4),
        activation: str = "sigmoid",
        **options: Any,
    ) -> None:
        super().__init__(n_inputs, n_outputs, hidden=hidden, activation=activation, **options)
