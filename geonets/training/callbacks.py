"""Lightning callbacks: the stopping step of each ensemble, and the learning curves."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import TensorBoardLogger
from torch import Tensor

from geonets.training.data import Batch
from geonets.training.ensemble import Ensemble

OVERFIT_LOSS_RATIO = 1.3  # times the lowest validation loss
_MAX_OVERFIT_EPOCHS = 5  # consecutive epochs above that ratio, after which training stops
# The checkpoint key of each attribute of EnsembleEarlyStopping.
_STORED_KEYS = {
    "losses": "losses",
    "steps": "steps",
    "weights": "weights",
    "loss_ratios": "rises",
    "epochs_overfit": "epochs_overfit",
}


class EnsembleEarlyStopping(Callback):
    """Stores each ensemble's weights from the step at which its members' pooled validation loss was lowest.

    An ensemble is validated on its own rows alone: those of the other ensembles in the batch may be its test rows.
    """

    state_key = "BestStep"  # checkpoints store the state under this key

    def __init__(self, ensembles: Sequence[Ensemble], *, stops_early: bool) -> None:
        self.stops_early = stops_early
        member_counts = torch.tensor([len(ensemble.members) for ensemble in ensembles])
        self.ensemble_indices = torch.arange(len(ensembles)).repeat_interleave(member_counts)  # [members]
        self.keeps_final_weights = ~torch.tensor(
            [ensemble.has_validation_rows and ensemble.config.best_step for ensemble in ensembles]
        )
        self.losses = torch.full((len(ensembles),), torch.inf)
        self.steps = torch.zeros(len(ensembles), dtype=torch.long)
        self.weights: dict[str, Tensor] = {}
        self.loss_ratios = torch.ones(len(ensembles))  # the latest loss over the lowest
        self.epochs_overfit = torch.zeros(len(ensembles), dtype=torch.long)

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if trainer.global_step == trainer.max_steps:  # or Lightning would not validate a last, short epoch
            trainer.should_stop = True

    def on_validation_batch_end(self, trainer: Trainer, module: Any, outputs: Any, batch: Batch, *_: Any) -> None:
        if trainer.sanity_checking:
            return
        counts = batch.counts.cpu()
        totals = torch.bincount(self.ensemble_indices, outputs.cpu().float() * counts)
        losses = (totals / torch.bincount(self.ensemble_indices, counts.float())).nan_to_num(torch.inf, torch.inf)
        is_running = (self.epochs_overfit < _MAX_OVERFIT_EPOCHS) | (not self.stops_early)
        is_updated = ((losses < self.losses) | self.losses.isinf() | self.keeps_final_weights) & is_running
        self.losses[is_updated] = losses[is_updated]
        self.loss_ratios = torch.where(is_running & (self.losses > 0), losses / self.losses, self.loss_ratios)
        self.epochs_overfit = (self.epochs_overfit + 1) * (self.loss_ratios > OVERFIT_LOSS_RATIO)
        if self.stops_early and (self.epochs_overfit >= _MAX_OVERFIT_EPOCHS).all():
            trainer.should_stop = True
        self.steps[is_updated] = trainer.global_step
        self._copy_weights(module, is_updated)

    def keep_final_weights(self, trainer: Trainer, module: Any) -> None:
        """Store the final weights of the ensembles that have no best step."""
        is_updated = self.keeps_final_weights | (self.steps == 0)
        self.steps[is_updated] = trainer.global_step
        self._copy_weights(module, is_updated)

    def _copy_weights(self, module: Any, ensemble_mask: Tensor) -> None:
        member_mask = ensemble_mask[self.ensemble_indices]
        for name, values in module.get_member_weights().items():
            current = values.to("cpu", torch.float32 if values.is_floating_point() else values.dtype, copy=True)
            self.weights.setdefault(name, current)[member_mask] = current[member_mask]

    def state_dict(self) -> dict[str, Any]:
        return {key: getattr(self, attribute) for attribute, key in _STORED_KEYS.items()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update({attribute: state_dict[key] for attribute, key in _STORED_KEYS.items()})


class LossHistory(Callback):
    """Records the losses after each epoch, and writes both to the TensorBoard chart `loss`."""

    state_key = "Curves"  # checkpoints store the state under this key

    def __init__(self, on_epoch: Callable[[float, dict[str, float]], None] | None) -> None:
        self.on_epoch = on_epoch
        self.history: list[dict[str, float]] = []

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        logged = trainer.callback_metrics
        losses: dict[str, float] = {name: float(logged[name]) for name in ("train/loss", "val/loss") if name in logged}
        self.history.append({"step": trainer.global_step, **losses})
        for logger in trainer.loggers:
            if isinstance(logger, TensorBoardLogger):
                by_split = {name.removesuffix("/loss"): loss for name, loss in losses.items()}
                logger.experiment.add_scalars("loss", by_split, trainer.global_step)
        if self.on_epoch:
            self.on_epoch(trainer.global_step / max(trainer.estimated_stepping_batches, 1), losses)

    def state_dict(self) -> dict[str, Any]:
        return {"history": self.history}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.history = state_dict["history"]


class ResumeCheckpoint(ModelCheckpoint):
    """Writes the checkpoint for `resume=`. As a subclass, it can coexist with a user's ModelCheckpoint."""

    # Checkpoints store the state under this key, which Lightning would derive from the class name and arguments.
    state_key = (
        "ResumeCheckpoint{'monitor': None, 'mode': 'min', 'every_n_train_steps': 0, 'every_n_epochs': 1, "
        "'train_time_interval': None}"
    )
