"""The optimiser and its learning-rate schedule, from the settings."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor, optim
from torch.optim import lr_scheduler

from geonets.instantiation import get_target_name, resolve_component
from geonets.training.config import NetworkConfig

# These update each weight from its own gradient alone, so one of them can serve every member.
_ELEMENTWISE_OPTIMIZERS = (
    optim.Adam,
    optim.AdamW,
    optim.SGD,
    optim.RMSprop,
    optim.Adagrad,
    optim.Adadelta,
    optim.Adamax,
    optim.NAdam,
    optim.RAdam,
    optim.ASGD,
    optim.Rprop,
)
_WARM_UP_STEPS = 20


def build_optimizer_factory(config: NetworkConfig) -> partial:
    """Return a function from the network's parameters to the optimiser that `config` specifies."""
    setting: Any = config.optimizer or {}
    if not get_target_name(setting):
        weight_decay = 0.0 if config.init else 0.1  # decay would pull a fine-tuned network away from its start
        setting = {"weight_decay": weight_decay, "betas": (0.9, 0.95), **setting, "_target_": optim.AdamW}
    factory = resolve_component("model.optimizer", setting)
    defaults: dict[str, Any] = {"lr": config.learning_rate}
    if factory.func in (optim.Adam, optim.AdamW) and "foreach" not in factory.keywords:
        defaults["fused"] = True
    if factory.func is optim.LBFGS:
        defaults |= {"line_search_fn": "strong_wolfe", "history_size": 10, "max_iter": 20}
    return partial(factory.func, *factory.args, **defaults | factory.keywords)


def has_coupled_updates(factory: partial) -> bool:
    """Return whether the optimiser's update of one weight may depend on the gradients of other weights."""
    return factory.func not in _ELEMENTWISE_OPTIMIZERS


def build_scheduler_config(config: NetworkConfig, optimizer: optim.Optimizer, step_count: int) -> dict[str, Any] | None:
    """Return the `lr_scheduler` entry of Lightning's `configure_optimizers`, or None for a constant rate."""
    if not config.scheduler:
        if config.schedule == "constant":
            return None

        def compute_learning_rate_factor(step: int) -> float:
            """Warm up linearly, stay constant, then decay linearly over the second half."""
            return max(min(1, (step + 1) / _WARM_UP_STEPS, 2 * (1 - step / step_count)), 0)

        return {"scheduler": lr_scheduler.LambdaLR(optimizer, compute_learning_rate_factor), "interval": "step"}
    setting = dict(config.scheduler) if isinstance(config.scheduler, Mapping) else {"_target_": config.scheduler}
    interval, monitor = setting.pop("interval", None), setting.pop("monitor", "val/loss")
    factory = resolve_component("model.scheduler", setting)
    counts_steps = "total_steps" in inspect.signature(factory).parameters  # as OneCycleLR does
    if counts_steps and not {"total_steps", "epochs"} & set(factory.keywords):
        factory = partial(factory, total_steps=step_count)
    scheduler = factory(optimizer)
    monitoring = {"monitor": monitor} if isinstance(scheduler, lr_scheduler.ReduceLROnPlateau) else {}
    return {"scheduler": scheduler, "interval": interval or ("step" if counts_steps else "epoch"), **monitoring}


class PerMemberOptimizer(optim.Optimizer):
    """One optimiser per member, stepped sequentially. L-BFGS would otherwise mix the members' gradients.

    Args:
        select_member: called with a member's index before its step, so that the closure computes that loss alone.
    """

    def __init__(self, optimizers: Iterable[optim.Optimizer], select_member: Callable[[int], None]) -> None:
        self.optimizers, self.select_member = list(optimizers), select_member
        self.current_optimizer = self.optimizers[0]
        super().__init__(self._get_param_groups(), self.optimizers[0].defaults)

    def _get_param_groups(self) -> list[dict[str, Any]]:
        """Return the members' own dictionaries, so that a scheduler's changes reach them."""
        return [group for optimizer in self.optimizers for group in optimizer.param_groups]

    def step(self, closure: Callable[[], Tensor]) -> Tensor:  # type: ignore[override]
        losses = []
        for member_index, optimizer in enumerate(self.optimizers):
            self.current_optimizer = optimizer
            self.select_member(member_index)
            losses.append(optimizer.step(closure).detach())  # type: ignore[arg-type, attr-defined]
            self.zero_grad()
        return torch.stack(losses).sum()

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Only the current member has gradients."""
        self.current_optimizer.zero_grad(set_to_none)

    def state_dict(self) -> dict[str, Any]:
        return {"members": [optimizer.state_dict() for optimizer in self.optimizers]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for optimizer, state in zip(self.optimizers, state_dict["members"], strict=True):
            optimizer.load_state_dict(state)
        self.param_groups = self._get_param_groups()
