"""A network's class and constructor settings: all that is needed to build it again."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from geonets.errors import require
from geonets.instantiation import get_target_name, resolve_component, wrap_user_errors
from geonets.serialization import stored_as

if TYPE_CHECKING:
    from torch import nn

# A saved model names a built-in network by its kind, so that the class is free to move.
BUILT_IN = {"pyramid": "Pyramid", "bp": "BPNetwork"}


def get_built_in_kind(network: Any) -> str | None:
    """Return the kind that a `network` setting names, or None for a custom class."""
    module, _, name = (get_target_name(network) or "geonets.networks.Pyramid").rpartition(".")
    if module not in ("geonets.networks", "geonets.networks.pyramid"):
        return None
    return next((kind for kind, class_name in BUILT_IN.items() if class_name == name), None)


@stored_as(
    "architecture",
    kind="kind",
    n_inputs="n_inputs",
    n_outputs="n_outputs",
    settings="settings",
    custom_class="own_class",
    dispersion="dispersion",
)
@dataclass
class Architecture:
    kind: str  # one of BUILT_IN, or "own"
    n_inputs: int
    n_outputs: int
    settings: dict[str, Any]
    custom_class: str | Callable[..., Any] | None = None  # a custom class, or its import path
    dispersion: bool = False  # n_outputs extra outputs are the log standard deviations

    @property
    def name(self) -> str:
        return BUILT_IN.get(self.kind) or get_target_name(self.custom_class)

    def build(self, members: int) -> nn.Module:
        """Return a randomly initialised network from [members, rows, n_inputs] to [members, rows, n_outputs]."""
        from torch import nn  # slow to import, and baselines do without it

        from geonets import networks
        from geonets.networks.vmap_ensemble import VmapEnsemble

        sizes = self.n_inputs, 2 * self.n_outputs if self.dispersion else self.n_outputs
        if self.kind != "own":
            return getattr(networks, BUILT_IN[self.kind])(*sizes, members=members, **self.settings)

        def build_custom_network(**extra_arguments: Any) -> nn.Module:
            """Resolve the class on each call, so that members do not share a layer passed as a setting."""
            factory = resolve_component("model.network", {"_target_": self.custom_class, **self.settings})
            network = factory(*sizes, **extra_arguments)
            require(isinstance(network, nn.Module), f"{self.name} is not a torch.nn.Module.")
            return network

        with wrap_user_errors(f"Building {self.name}(n_inputs={self.n_inputs}, n_outputs={self.n_outputs}, …)"):
            first = build_custom_network()
            if isinstance(first, networks.Pyramid):  # a subclass has its member axis already
                return build_custom_network(members=members)
            return VmapEnsemble([first, *(build_custom_network() for _ in range(members - 1))])
