"""The DataModule. A batch contains different rows for each member: its own training rows, reshuffled every pass."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from lightning.pytorch import LightningDataModule, Trainer
from torch import Tensor

from geonets.training.ensemble import Ensemble

_MAX_VALIDATION_ROWS = 1000  # per member; more cost time without reducing the curve's noise


class Batch(NamedTuple):
    x: Tensor  # [members, rows, inputs]
    y: Tensor  # [members, rows, targets]
    counts: Tensor  # [members]. The number of distinct rows; the remainder of a member's batch is padding.
    sample_weight: Tensor | None  # [members, rows], or None in an unweighted fit


class Batches:
    """A re-iterable of batches. A DataLoader would fetch the rows one at a time, which costs more than a step."""

    def __init__(self, length: int, iterate: Callable[[], Iterable[Batch]]) -> None:
        self.length, self.iterate = length, iterate

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Batch]:
        yield from self.iterate()


class MemberDataModule(LightningDataModule):
    """The rows of ensembles that train together. An epoch is a fixed number of steps, since one pass is too short."""

    trainer: Trainer

    def __init__(self, ensembles: Sequence[Ensemble], steps_per_epoch: int) -> None:
        super().__init__()
        self.steps_per_epoch = steps_per_epoch
        self.noise = ensembles[0].config.noise
        self.x = torch.cat([ensemble.x for ensemble in ensembles])
        self.y = torch.cat([ensemble.y for ensemble in ensembles])
        loss_weights = torch.cat([ensemble.loss_weights for ensemble in ensembles])
        self.sample_weight = loss_weights if (loss_weights != 1).any() else None
        self.train_rows: list[np.ndarray] = []
        self.validation_rows: list[np.ndarray] = []
        self.seeds: list[list[int]] = []
        first_row = 0
        for ensemble in ensembles:
            for member_index, member in enumerate(ensemble.members):
                stride = len(member.test) // _MAX_VALIDATION_ROWS + 1
                self.train_rows.append(first_row + member.train)
                self.validation_rows.append(first_row + member.test[::stride])
                self.seeds.append([ensemble.seed, member_index])
            first_row += len(ensemble.x)
        self.batch_size = min(ensembles[0].config.batch_size, max(map(len, self.train_rows)))

    def train_dataloader(self) -> Batches:
        return Batches(self.steps_per_epoch, lambda: self.iterate_training_batches(self.trainer.current_epoch))

    def val_dataloader(self) -> Batches:
        counts = torch.tensor([len(rows) for rows in self.validation_rows])
        pairs = zip(self.validation_rows, self.train_rows, strict=True)
        padded = np.stack([np.resize(np.concatenate(pair), int(counts.max())) for pair in pairs])
        batch = self._gather_batch(torch.from_numpy(padded), counts)
        return Batches(1, lambda: [batch])

    def transfer_batch_to_device(self, batch: Batch, device: torch.device, dataloader_idx: int) -> Batch:
        return batch if device.type == "cpu" else super().transfer_batch_to_device(batch, device, dataloader_idx)

    def _gather_batch(self, rows: Tensor, counts: Tensor) -> Batch:
        """Return the batch of the row indices `rows`, of shape [members, rows]."""
        x, y = (values.index_select(0, rows.flatten()).view(*rows.shape, -1) for values in (self.x, self.y))
        return Batch(x, y, counts, None if self.sample_weight is None else self.sample_weight[rows])

    def iterate_training_batches(self, epoch: int) -> Iterator[Batch]:
        counts = torch.tensor([min(len(rows), self.batch_size) for rows in self.train_rows])
        if not self.noise and all(len(rows) == self.batch_size for rows in self.train_rows):  # nothing to shuffle
            yield from [self._gather_batch(torch.from_numpy(np.stack(self.train_rows)), counts)] * self.steps_per_epoch
            return
        # Each member shuffles by its own seed and the epoch, so it trains the same alone, with others, or resumed.
        orders = [
            shuffle_into_batches(rows, self.steps_per_epoch, self.batch_size, np.random.default_rng([*seed, epoch]))
            for rows, seed in zip(self.train_rows, self.seeds, strict=True)
        ]
        for rows in torch.from_numpy(np.stack(orders, axis=1)):
            batch = self._gather_batch(rows, counts)
            if self.noise:
                batch.x.add_(torch.randn_like(batch.x), alpha=self.noise)
            yield batch


def shuffle_into_batches(
    rows: np.ndarray, step_count: int, batch_size: int, generator: np.random.Generator
) -> np.ndarray:
    """Return [step_count, batch_size] row indices, from successive permutations of one member's `rows`."""
    if len(rows) <= batch_size:
        padding = generator.choice(rows, (step_count, batch_size - len(rows)))
        return np.hstack([np.tile(rows, (step_count, 1)), padding])
    pass_count = math.ceil(step_count * batch_size / len(rows))
    passes = generator.permuted(np.tile(rows, (pass_count, 1)), axis=1)
    return passes.ravel()[: step_count * batch_size].reshape(step_count, batch_size)
