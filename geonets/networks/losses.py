"""Loss functions, their per-member evaluation, and weight regularisation."""

import inspect
from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn

from geonets.errors import require
from geonets.networks.pyramid import Pyramid
from geonets.networks.vmap_ensemble import MemberVmap, NamedTensors

type Network = Callable[[Tensor], Tensor]  # [members, rows, inputs] to [members, rows, outputs]
_LIKELIHOOD_OFFSET = 7  # keeps the loss positive, since overfitting is detected from a ratio of losses


class HalfSquaredError(nn.MSELoss):
    """Half the mean squared error, as in the objective of scikit-learn's `MLPRegressor`."""

    def forward(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return super().forward(outputs, targets) / 2


class DispersionLoss(nn.Module):
    """Huber loss plus `weight` × Gaussian negative log-likelihood, for outputs [predictions, log standard deviations].

    The likelihood's gradient reaches only the standard deviations. Otherwise the predictions would underfit the rows
    with the highest variance (Stirn et al. 2023).
    """

    def __init__(self, delta: float = 0.5, weight: float = 0.01) -> None:
        super().__init__()
        self.delta, self.weight = delta, weight

    def forward(self, outputs: Tensor, targets: Tensor) -> Tensor:
        predicted, log_std = outputs.chunk(2, dim=-1)
        z_scores = (targets - predicted.detach()) / log_std.exp()
        negative_log_likelihood = (z_scores.square() / 2 + log_std).mean() + _LIKELIHOOD_OFFSET
        absolute_error = (targets - predicted).abs()
        clipped_error = absolute_error.clamp(max=self.delta)
        huber_loss = (clipped_error * (absolute_error - clipped_error / 2)).mean()
        return huber_loss + self.weight * negative_log_likelihood


# These losses are elementwise means, so a single call evaluates all members.
ELEMENTWISE_LOSSES = (nn.MSELoss, nn.L1Loss, nn.HuberLoss, nn.SmoothL1Loss, nn.BCEWithLogitsLoss, HalfSquaredError)


class MemberLoss(nn.Module):
    """Run a network on a batch and return each member's `loss(outputs, targets)`, where both are [rows, outputs].

    The loss may also declare these keyword parameters:
        inputs: [rows, inputs], scaled.
        slopes: [rows, targets, inputs], the gradient of each prediction with respect to the scaled inputs.
        sample_weight: [rows], with a mean of 1 over the table. In a weighted fit, a loss without this parameter is
            evaluated on each row alone, so it must be a mean over the rows.
    """

    def __init__(self, loss: nn.Module, *, has_missing_targets: bool = False) -> None:
        super().__init__()
        self.loss = loss
        self.has_missing_targets = has_missing_targets
        self.is_elementwise = type(loss) in ELEMENTWISE_LOSSES and loss.reduction == "mean"
        self.is_cross_entropy = type(loss) is nn.CrossEntropyLoss and loss.reduction == "mean"
        if self.is_elementwise or self.is_cross_entropy:
            loss.reduction = "none"  # type: ignore[assignment]
        signature = inspect.signature(getattr(loss, "forward", loss))
        self.extra_parameters = {"inputs", "slopes", "sample_weight"} & set(signature.parameters)
        self.member_vmap, self.row_vmap = MemberVmap(), MemberVmap()
        self.is_row_mean = self.is_elementwise or self.is_cross_entropy  # a custom loss is tested on its first batch

    def forward(self, network: Network, x: Tensor, y: Tensor, sample_weight: Tensor | None = None) -> Tensor:
        """Return the losses, [members]. `x` and `y` are [members, rows, columns], `sample_weight` [members, rows]."""
        if sample_weight is None and self.is_elementwise:
            outputs = network(x)
            return self.loss(outputs, self._fill_missing_targets(y, outputs)).mean(dim=(1, 2))
        if sample_weight is None and self.is_cross_entropy:  # expects classes on the second axis
            return self.loss(network(x).mT, y.mT).mean(dim=1)
        arguments = self._compute_loss_arguments(network, x, y, sample_weight)
        if sample_weight is None or "sample_weight" in self.extra_parameters:
            return self.member_vmap(self._compute_member_loss, arguments, y)
        return (self._compute_row_losses(arguments, y) * sample_weight).mean(dim=1)

    def compute_unpadded_losses(
        self, network: Network, x: Tensor, y: Tensor, counts: Tensor, sample_weight: Tensor | None = None
    ) -> Tensor:
        """Return the losses over only the first `counts[member]` rows of each member; 0 if that count is 0."""
        arguments, losses = self._compute_loss_arguments(network, x, y, sample_weight), []
        if sample_weight is not None and "sample_weight" not in self.extra_parameters:
            is_valid = torch.arange(x.shape[1], device=x.device) < counts[:, None]
            return (self._compute_row_losses(arguments, y) * sample_weight * is_valid).sum(dim=1) / counts.clamp(min=1)
        for member, count in enumerate(counts.tolist()):
            valid_rows = {name: values[member, :count] for name, values in arguments.items()}
            losses.append(self._compute_member_loss(valid_rows, y[member, :count]) if count else y.new_zeros(()))
        return torch.stack(losses)

    def _compute_row_losses(self, arguments: NamedTensors, y: Tensor) -> Tensor:
        """Return the loss of each row alone, [members, rows]."""
        single_rows = {name: values.flatten(0, 1)[:, None] for name, values in arguments.items()}
        losses = self.row_vmap(self._compute_member_loss, single_rows, y.flatten(0, 1)[:, None]).view(y.shape[:2])
        if not self.is_row_mean:
            expected = self.member_vmap(self._compute_member_loss, arguments, y)
            self.is_row_mean = torch.allclose(losses.mean(dim=1), expected, rtol=1e-4, atol=1e-6)
            require(
                self.is_row_mean,
                f"The loss {type(self.loss).__name__} is not a mean over the rows, so sample_weight cannot be applied "
                "to it. Give its forward a parameter named sample_weight, and apply the weights there.",
            )
        return losses

    def _compute_member_loss(self, arguments: NamedTensors, targets: Tensor) -> Tensor:
        outputs = arguments["outputs"]
        extra_arguments = {name: arguments[name] for name in self.extra_parameters}
        return self.loss(outputs, self._fill_missing_targets(targets, outputs), **extra_arguments).mean()

    def _fill_missing_targets(self, targets: Tensor, outputs: Tensor) -> Tensor:
        """Replace NaN targets with the detached outputs, so that they contribute no loss and no gradient."""
        return torch.where(targets.isnan(), outputs.detach(), targets) if self.has_missing_targets else targets

    def _compute_loss_arguments(
        self, network: Network, x: Tensor, y: Tensor, sample_weight: Tensor | None
    ) -> NamedTensors:
        weights = {}
        if "sample_weight" in self.extra_parameters:
            weights["sample_weight"] = x.new_ones(x.shape[:2]) if sample_weight is None else sample_weight
        if "slopes" not in self.extra_parameters:
            return {"outputs": network(x), "inputs": x, **weights}
        with torch.enable_grad():  # gradients are disabled during validation
            x = x.detach().requires_grad_()
            outputs = network(x)
            totals = outputs[..., : y.shape[-1]].sum(dim=(0, 1))  # valid because rows are independent
            slopes = [torch.autograd.grad(total, x, create_graph=True)[0] for total in totals]
        return {"outputs": outputs, "inputs": x, "slopes": torch.stack(slopes, dim=2), **weights}


class WeightPenalty(nn.Module):
    """The sum over members of strength × the network's penalty + l2 × half the squared weights. Excludes biases.

    Args:
        strengths: [members] penalty coefficients.
        from_start: penalise the distance from the initial weights instead of from zero, for fine-tuning.
    """

    strengths: Tensor

    def __init__(self, network: nn.Module, strengths: Tensor, l2: float, *, from_initial_weights: bool) -> None:
        super().__init__()
        self.register_buffer("strengths", strengths, persistent=False)
        self.has_strength, self.l2, self.from_initial_weights = bool(strengths.any()), l2, from_initial_weights
        # A dict, so that the network's weights are not registered as parameters of this module.
        parameters = network.named_parameters()
        self.weights = {name: weight for name, weight in parameters if "weight" in name and weight.ndim > 2}
        self.initial = (
            {name: weight.detach().clone() for name, weight in self.weights.items()} if from_initial_weights else {}
        )
        self.network_penalty = network.compute_penalty if isinstance(network, Pyramid) else _compute_l2_penalty

    def forward(self) -> Tensor | float:
        weights: Mapping[str, Tensor] = self.weights
        if self.from_initial_weights:
            weights = {name: weight - self.initial[name].to(weight) for name, weight in weights.items()}
        total: Tensor | float = 0.0
        if weights and self.has_strength:
            total = (self.strengths * self.network_penalty(weights)).sum()
        if weights and self.l2:
            total = total + self.l2 * _compute_l2_penalty(weights).sum()
        return total


def _compute_l2_penalty(weights: Mapping[str, Tensor]) -> Tensor:
    return torch.cat([weight.flatten(1) for weight in weights.values()], dim=1).square().sum(dim=1) / 2
