"""What a user requests of train, compare or tune: the config, its models and its table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from geonets.data.tables.dataset import Dataset
from geonets.runs.config import FINE_TUNED, Config
from geonets.runs.recording import read_dataset


@dataclass
class RunRequest:
    """The context of the conditions in `RUN_SCOPES`. The table is read on first use."""

    command: str
    config: Config
    frame: pd.DataFrame | None = None  # replaces the file of `config.data`

    @cached_property
    def dataset(self) -> Dataset:
        return read_dataset(self.config, self.frame)

    @property
    def model_names(self) -> list[str]:
        """The models that the command trains, compares or tunes."""
        config = self.config
        if self.command != "compare":
            return [config.model]
        return [*config.models, FINE_TUNED] if config.init else config.models

    @property
    def baseline_names(self) -> list[str]:
        return self.config.baselines if self.command != "compare" and self.config.data.test_fraction else []

    @property
    def model_listing(self) -> str:
        return ", ".join(dict.fromkeys([*self.model_names, *self.baseline_names]))

    @property
    def input_listing(self) -> str:
        return ", ".join(self.dataset.schema.features)

    @property
    def target_listing(self) -> str:
        return ", ".join(self.dataset.schema.targets)

    def has_model(self, predicate: Callable[[str], object], include_baselines: bool = True) -> bool:
        """Return whether the name of any recipe that the command reads satisfies `predicate`."""
        if any(map(predicate, [*self.model_names, *(self.baseline_names if include_baselines else [])])):
            return True
        return bool(predicate("net") and self._reads_net_implicitly())

    def _reads_net_implicitly(self) -> bool:
        """`net` supplies the settings of a comparison's fine-tuned model, and of a baseline's collapse classifier."""
        if self.command == "compare":
            return bool(self.config.init)
        return not self.config.build_recipe(self.config.model).kind.is_network and self.dataset.collapses is not None
