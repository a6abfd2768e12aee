"""The LightningModule. It trains the members of one or more ensembles at once, each on its own rows.

The members are independent: their losses are summed, so each receives the gradient that it would receive alone.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from lightning.pytorch import LightningModule
from torch import Tensor, nn

from geonets.errors import require
from geonets.instantiation import get_target_name, resolve_component, wrap_user_errors
from geonets.networks.losses import DispersionLoss, MemberLoss, WeightPenalty
from geonets.training.data import Batch
from geonets.training.ensemble import Ensemble, concatenate_state_dicts
from geonets.training.optimizers import PerMemberOptimizer, build_scheduler_config


class EnsembleModule(LightningModule):
    def __init__(self, ensembles: Sequence[Ensemble], optimizer_factory: partial, *, logs_every_step: bool) -> None:
        super().__init__()
        self.config, self.architecture = ensembles[0].config, ensembles[0].architecture
        self.optimizer_factory, self.logs_every_step = optimizer_factory, logs_every_step
        has_missing_targets = any(ensemble.y.isnan().any() for ensemble in ensembles)
        self.loss = MemberLoss(_build_loss(ensembles[0]), has_missing_targets=has_missing_targets)
        # The penalty is a prior on the weights, so its strength is inversely proportional to the weighted row count.
        strengths = [
            ensemble.penalty / (len(member.train) * float(ensemble.sample_weight.mean()))
            for ensemble in ensembles
            for member in ensemble.members
        ]
        weights = concatenate_state_dicts([ensemble.initialize_weights() for ensemble in ensembles])
        self.build_network(weights, torch.tensor(strengths))

    def build_network(self, weights: dict[str, Tensor], strengths: Tensor) -> None:
        self.network, self.penalty = self._build_network_and_penalty(weights, strengths)

    def _build_network_and_penalty(
        self, weights: dict[str, Tensor], strengths: Tensor
    ) -> tuple[nn.Module, WeightPenalty]:
        network = self.architecture.build(members=len(strengths))
        network.load_state_dict(weights)
        return network, WeightPenalty(network, strengths, self.config.l2, from_initial_weights=bool(self.config.init))

    def forward(self, x: Tensor) -> Tensor:
        """Map [members, rows, inputs] to [members, rows, outputs]."""
        return self.network(x)

    def training_step(self, batch: Batch) -> Tensor:
        losses = self.loss(self.forward, batch.x, batch.y, batch.sample_weight)  # [members]
        if self.logs_this_step:
            self.log("train/loss", losses.detach().mean())
        return losses.sum() + self.penalty()

    @property
    def logs_this_step(self) -> bool:
        """Logging costs as much as a small step, so it is done once per epoch unless a callback or logger needs it."""
        trainer = self.trainer
        return self.logs_every_step or trainer.is_last_batch or trainer.global_step + 1 == trainer.max_steps

    def validation_step(self, batch: Batch) -> Tensor:
        losses = self.loss.compute_unpadded_losses(
            self.forward, batch.x, batch.y, batch.counts, batch.sample_weight
        ).detach()
        self.log("val/loss", (losses * batch.counts).sum() / batch.counts.sum(), batch_size=1)
        return losses

    def configure_optimizers(self) -> Any:
        with wrap_user_errors("Building model.optimizer"):
            optimizer = self.build_optimizer()
        scheduler = build_scheduler_config(self.config, optimizer, int(self.trainer.estimated_stepping_batches))
        return {"optimizer": optimizer, "lr_scheduler": scheduler} if scheduler else optimizer

    def build_optimizer(self) -> torch.optim.Optimizer:
        return self.optimizer_factory(self.network.parameters())

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: float | None = None, gradient_clip_algorithm: str | None = None
    ) -> None:
        """Clip each member's gradient by its own norm. A global norm would couple the members."""
        if not gradient_clip_val:
            return
        gradients = [weight.grad for weight in self.network.parameters() if weight.grad is not None]
        if gradient_clip_algorithm == "value":
            for gradient in gradients:
                gradient.clamp_(-gradient_clip_val, gradient_clip_val)
            return
        norms = torch.cat([gradient.reshape(len(gradient), -1) for gradient in gradients], dim=1).norm(dim=1)
        factors = (gradient_clip_val / (norms + 1e-6)).clamp(max=1)
        for gradient in gradients:
            gradient.movedim(0, -1).mul_(factors)

    def get_member_weights(self) -> dict[str, Tensor]:
        """Return the network's `state_dict`. Every tensor in it starts with the member axis."""
        return self.network.state_dict()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["random_state"] = torch.get_rng_state()  # so that dropout and noise resume identically

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        torch.set_rng_state(checkpoint["random_state"])


class PerMemberModule(EnsembleModule):
    """Contains one network per member, for an optimiser whose update couples all its weights, such as L-BFGS."""

    network: nn.ModuleList

    def build_network(self, weights: dict[str, Tensor], strengths: Tensor) -> None:
        pairs = [
            self._build_network_and_penalty(
                {name: values[[index]] for name, values in weights.items()}, strengths[[index]]
            )
            for index in range(len(strengths))
        ]
        self.network = nn.ModuleList(network for network, _ in pairs)
        self.penalties = nn.ModuleList(penalty for _, penalty in pairs)
        self.latest_losses = torch.zeros(len(pairs))
        self.member_index = 0

    def select_member(self, member_index: int) -> None:
        self.member_index = member_index

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([network(x[[index]]) for index, network in enumerate(self.network)])

    def training_step(self, batch: Batch) -> Tensor:
        rows = self.member_index, None, slice(batch.counts[self.member_index])
        sample_weight = None if batch.sample_weight is None else batch.sample_weight[rows]
        loss = self.loss(self.network[self.member_index], batch.x[rows], batch.y[rows], sample_weight).sum()
        self.latest_losses[self.member_index] = loss.item()
        return loss + self.penalties[self.member_index]()

    def optimizer_step(self, *arguments: Any, **keywords: Any) -> None:
        """A line search calls `training_step` dozens of times for one step, so the loss is logged here."""
        super().optimizer_step(*arguments, **keywords)
        self.log("train/loss", self.latest_losses.mean())

    def build_optimizer(self) -> torch.optim.Optimizer:
        optimizers = [self.optimizer_factory(network.parameters()) for network in self.network]
        return PerMemberOptimizer(optimizers, self.select_member)

    def get_member_weights(self) -> dict[str, Tensor]:
        return concatenate_state_dicts([network.state_dict() for network in self.network])


def _build_loss(ensemble: Ensemble) -> nn.Module:
    setting = ensemble.config.loss or {}
    cross_entropy_class = nn.BCEWithLogitsLoss if ensemble.y.shape[1] == 1 else nn.CrossEntropyLoss
    with wrap_user_errors("Building model.loss"):
        if isinstance(setting, nn.Module):
            loss = setting
        elif get_target_name(setting):
            loss = resolve_component("model.loss", setting)()
        elif ensemble.classifier:
            loss = cross_entropy_class(**setting)
        elif ensemble.architecture.dispersion:
            loss = DispersionLoss(**setting)
        else:
            loss = nn.HuberLoss(**{"delta": 0.5, **setting})
    require(isinstance(loss, nn.Module), f"The loss {get_target_name(setting)} is not a torch.nn.Module.")
    is_torch_loss = type(loss).__module__.startswith("torch.")
    require(
        not (ensemble.classifier and is_torch_loss) or isinstance(loss, cross_entropy_class),
        f"A classifier's outputs are logits, and {type(loss).__name__} would not train them as such. "
        f"Use torch.nn.{cross_entropy_class.__name__}, or a loss of your own.",
    )
    require(not list(loss.parameters()), "The members would share the loss's weights. Move them into the network.")
    return loss
