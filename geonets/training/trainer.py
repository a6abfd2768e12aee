"""Runs Lightning's Trainer on ensembles of one architecture."""

import inspect
import logging
import math
import pickle
import signal
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.callbacks import DeviceStatsMonitor, LearningRateMonitor, ModelCheckpoint, ProgressBar
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.plugins.environments import LightningEnvironment

from geonets.errors import InputError, require_choice
from geonets.instantiation import resolve_component, wrap_user_errors
from geonets.training.callbacks import EnsembleEarlyStopping, LossHistory, ResumeCheckpoint
from geonets.training.data import MemberDataModule
from geonets.training.ensemble import Ensemble, validate_custom_network
from geonets.training.module import EnsembleModule, PerMemberModule
from geonets.training.optimizers import build_optimizer_factory, has_coupled_updates
from geonets.training.options import CHECKPOINT, FitOptions

EPOCH_COUNT = 25  # each epoch is a point on the learning curves and a candidate stopping step
# These do not affect the weights. Folds run without them, or they would overwrite the records of the final fit.
_RECORDING_ARGUMENTS = ("logger", "profiler", "enable_checkpointing", "enable_progress_bar", "enable_model_summary")
_RECORDING_CALLBACKS = (ModelCheckpoint, LearningRateMonitor, DeviceStatsMonitor, ProgressBar)
# The files that call a user's network, loss, optimiser, scheduler or callback.
_USER_CODE_CALL_SITES = ("trainer.py", "optimizers.py", "losses.py", "vmap_ensemble.py")
# Lightning's warnings about what geonets does on purpose.
_EXPECTED_WARNINGS = (
    "GPU available but not used",  # the default accelerator is the CPU
    "Checkpoint directory .* exists and is not empty",  # a resumed run
    "The dirpath has changed",  # a resumed run that was moved
    r"`isinstance\(treespec, LeafSpec\)` is deprecated",  # PyTorch's warning about Lightning's own code
    "You're resuming from a checkpoint that ended before the epoch ended",  # batches depend only on the epoch
)


def fit_ensemble_batch(
    ensembles: Sequence[Ensemble], options: FitOptions, thread_count: int
) -> tuple[EnsembleEarlyStopping, LossHistory]:
    """Train `ensembles`, which share an architecture and a config, in one `Trainer.fit` on `thread_count` threads.

    Returns:
        The callback that contains each ensemble's best weights, and the one that contains the learning curves.
    """
    config = ensembles[0].config
    user_arguments = {**config.trainer, **options.trainer}
    for name in user_arguments:
        require_choice("key in trainer:", name, inspect.signature(Trainer).parameters)
    has_user_code = user_arguments != {"accelerator": "cpu"} or any(
        [config.network, config.loss, config.optimizer, config.scheduler]
    )
    error_context = wrap_user_errors("Training", _USER_CODE_CALL_SITES) if has_user_code else nullcontext()
    # The fit is seeded, and the caller's random state is restored afterwards.
    with _configure_lightning(), _use_threads(thread_count), torch.random.fork_rng(devices=[]), error_context:
        if ensembles[0].architecture.kind == "own":
            validate_custom_network(ensembles[0])
        optimizer_factory = build_optimizer_factory(config)
        module_class = PerMemberModule if has_coupled_updates(optimizer_factory) else EnsembleModule
        logs_every_step = bool({"callbacks", "logger", "log_every_n_steps"} & set(user_arguments))
        module = module_class(ensembles, optimizer_factory, logs_every_step=logs_every_step)
        # `steps` counts the iterations of L-BFGS, which performs `max_iter` of them in one step of Lightning.
        step_count = math.ceil(config.steps / optimizer_factory.keywords.get("max_iter", 1))
        if isinstance(user_arguments.get("max_steps"), int) and user_arguments["max_steps"] > 0:
            step_count = user_arguments["max_steps"]
        data = MemberDataModule(ensembles, steps_per_epoch=math.ceil(step_count / EPOCH_COUNT))
        stops_early = config.stops_early and not {"max_steps", "max_epochs", "callbacks"} & set(user_arguments)
        early_stopping = EnsembleEarlyStopping(ensembles, stops_early=stops_early)
        loss_history = LossHistory(options.on_epoch)
        arguments = _build_trainer_arguments(user_arguments, step_count, data, [early_stopping, loss_history], options)
        trainer = Trainer(**arguments)
        torch.manual_seed(ensembles[0].seed)
        trainer.fit(module, datamodule=data, ckpt_path=_find_checkpoint(options.output_directory), weights_only=True)
        early_stopping.keep_final_weights(trainer, module)
    return early_stopping, loss_history


def _build_trainer_arguments(
    user_arguments: Mapping[str, Any],
    step_count: int,
    data: MemberDataModule,
    builtin_callbacks: list[Any],
    options: FitOptions,
) -> dict[str, Any]:
    """Return `Trainer` keyword arguments. Values in `user_arguments` override the defaults; callbacks are appended."""
    directory = options.output_directory
    arguments = {
        name: _instantiate_targets(f"trainer.{name}", value)
        for name, value in user_arguments.items()
        if options.is_final_fit or name not in _RECORDING_ARGUMENTS
    }
    user_callbacks = arguments.pop("callbacks", None) or []
    if isinstance(user_callbacks, Mapping):  # named callbacks, which are easier to type than a list
        user_callbacks = [callback for callback in user_callbacks.values() if callback]
    elif not isinstance(user_callbacks, list):
        user_callbacks = [user_callbacks]
    callbacks = [*builtin_callbacks, *user_callbacks]
    if not options.is_final_fit:
        callbacks = [callback for callback in callbacks if not isinstance(callback, _RECORDING_CALLBACKS)]
    if directory and arguments.get("enable_checkpointing", True):
        checkpoint_callback = ResumeCheckpoint(
            dirpath=directory / CHECKPOINT.parent,
            filename=CHECKPOINT.stem,
            enable_version_counter=False,
            save_on_train_epoch_end=True,
        )
        callbacks.append(checkpoint_callback)
    defaults = {
        "devices": 1,
        "plugins": [LightningEnvironment()],  # a job on a cluster is still one process
        "max_steps": -1 if arguments.get("max_epochs") else step_count,
        "num_sanity_val_steps": 0,
        "limit_val_batches": None if any(map(len, data.validation_rows)) else 0,
        "logger": TensorBoardLogger(directory, name="", version="", default_hp_metric=False) if directory else False,
        "log_every_n_steps": data.steps_per_epoch,
        "default_root_dir": directory,
        "enable_checkpointing": any(isinstance(callback, ModelCheckpoint) for callback in callbacks),
        "enable_progress_bar": any(isinstance(callback, ProgressBar) for callback in callbacks),
        "enable_model_summary": False,
    }
    return defaults | arguments | {"callbacks": callbacks}


def _instantiate_targets(setting_name: str, value: Any) -> Any:
    """Return `value`, with every nested mapping that has a `_target_` replaced by its instance."""
    if isinstance(value, Mapping):
        if "_target_" in value:
            return resolve_component(setting_name, value)()
        return {name: _instantiate_targets(f"{setting_name}.{name}", item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_instantiate_targets(setting_name, item) for item in value]
    return value


def _find_checkpoint(directory: Path | None) -> Path | None:
    if directory is None or not (path := directory / CHECKPOINT).is_file():
        return None
    try:
        torch.load(path, weights_only=True)
    except pickle.UnpicklingError, RuntimeError, EOFError, OSError:
        raise InputError(f"{path} is damaged. Delete it, and resume to start the run again.") from None
    return path


@contextmanager
def _use_threads(thread_count: int) -> Iterator[None]:
    previous_count = torch.get_num_threads()
    torch.set_num_threads(thread_count)
    torch.set_flush_denormal(True)  # weights that the penalty drives to zero would slow every product
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(previous_count)


@contextmanager
def _configure_lightning() -> Iterator[None]:
    """Suppress Lightning's banner and `_EXPECTED_WARNINGS`, and undo its handling of SIGINT."""
    loggers = [logging.getLogger(f"lightning.{name}.utilities.rank_zero") for name in ("pytorch", "fabric")]
    previous_levels = [logger.level for logger in loggers]
    previous_handler = signal.getsignal(signal.SIGINT)
    try:
        for logger in loggers:
            logger.setLevel(logging.WARNING)
        with warnings.catch_warnings():
            for message in _EXPECTED_WARNINGS:
                warnings.filterwarnings("ignore", message, module="lightning")
            warnings.filterwarnings("error", "Using a target size")  # or the loss would broadcast, and be wrong
            yield
    except SystemExit:
        raise KeyboardInterrupt from None
    finally:
        for logger, level in zip(loggers, previous_levels, strict=True):
            logger.setLevel(level)
        if previous_handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, previous_handler)
