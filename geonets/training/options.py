"""Where and how a fit runs, as opposed to what it learns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

CHECKPOINT = Path("checkpoint", "last.ckpt")  # within a run directory


class TrainingAborted(Exception):
    """Raised by `FitOptions.on_epoch` to stop a fit, as pruning does."""


@dataclass(frozen=True)
class FitOptions:
    trainer: Mapping[str, Any] = field(default_factory=dict)  # arguments of Lightning's Trainer
    thread_count: int | None = None  # by default all, for networks large enough to gain
    output_directory: Path | None = None  # receives the event files and the checkpoint of a single fit
    is_final_fit: bool = False  # the user's loggers and checkpoints apply to a final fit, and not to a fold
    validate: bool = False  # compute a validation curve even if the fit itself needs none
    # Called after each epoch with the progress from 0 to 1, and with `train/loss` and `val/loss` by name.
    on_epoch: Callable[[float, dict[str, float]], None] | None = None
