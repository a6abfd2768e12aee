"""Add a member axis to any `nn.Module`, so that it trains like the built-in networks."""

import warnings
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap

type NamedTensors = dict[str, Tensor]


class MemberVmap:
    """Map a single-member function over the leading axis of its arguments with `vmap`.

    Falls back to a loop over members for code that `vmap` does not support, such as an LSTM or data-dependent branches.
    """

    def __init__(self) -> None:
        self.can_vectorize = True

    def __call__(self, function: Callable[[NamedTensors, Tensor], Tensor], tensors: NamedTensors, x: Tensor) -> Tensor:
        if self.can_vectorize and not torch.compiler.is_exporting():
            try:
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "There is a performance drop")
                    return vmap(function, randomness="different")(tensors, x)
            except RuntimeError:  # an error unrelated to vmap is raised again by the loop
                self.can_vectorize = False
        outputs = []
        for member in range(len(x)):
            outputs.append(function({name: tensor[member] for name, tensor in tensors.items()}, x[member]))
        return torch.stack(outputs)


class VmapEnsemble(nn.Module):
    """An ensemble of `modules` that each map [rows, inputs] to [rows, outputs], with stacked parameters and buffers."""

    def __init__(self, modules: Sequence[nn.Module]) -> None:
        super().__init__()
        self.module = modules[0]
        self.member_vmap = MemberVmap()
        member_tensors = [_collect_tensors(module) for module in modules]
        stacked: dict[Tensor, Tensor] = {}  # keyed by the first member's tensor, which preserves weight tying
        for name, template in member_tensors[0].items():
            is_parameter = isinstance(template, nn.Parameter)
            if template not in stacked:
                values = torch.stack([tensors[name].detach() for tensors in member_tensors])
                stacked[template] = nn.Parameter(values, template.requires_grad) if is_parameter else values
            path, _, attribute = name.rpartition(".")
            submodule = self.module.get_submodule(path)
            if is_parameter:
                setattr(submodule, attribute, stacked[template])
            else:
                submodule.register_buffer(attribute, stacked[template])

    def forward(self, x: Tensor) -> Tensor:
        def call_member(tensors: NamedTensors, rows: Tensor) -> Tensor:
            return functional_call(self.module, tensors, rows, tie_weights=False)

        return self.member_vmap(call_member, _collect_tensors(self.module), x)


def _collect_tensors(module: nn.Module) -> NamedTensors:
    """Return parameters and buffers by name. A reused layer appears once; a weight tied across two layers, twice."""
    tensors: NamedTensors = {}
    for path, layer in module.named_modules():
        tensors |= dict(layer.named_parameters(path, recurse=False, remove_duplicate=False))
        tensors |= dict(layer.named_buffers(path, recurse=False, remove_duplicate=False))
    return tensors
