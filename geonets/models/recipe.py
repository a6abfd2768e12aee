"""A recipe: a named kind of model with its settings."""

from dataclasses import asdict, dataclass, field
from typing import Any

from geonets.data.tables.schema import Schema
from geonets.errors import require_choice
from geonets.models.kind import ModelKind
from geonets.models.pipeline import Pipeline
from geonets.models.preparation import Preparation
from geonets.models.registry import MODEL_KINDS


@dataclass
class Recipe:
    name: str
    estimator: str  # a key of MODEL_KINDS
    settings: dict[str, Any] = field(default_factory=dict)
    preparation: Preparation = field(default_factory=Preparation)
    init: Pipeline | None = None  # a network to fine-tune

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> Recipe:
        """Invert `to_dict`. A migration may add `defaults`: those at the time of training that have since changed."""
        settings = content.get("defaults", {}) | content["settings"]
        return cls(content["name"], content["estimator"], settings, Preparation(**content["preparation"]))

    def to_dict(self) -> dict[str, Any]:
        """Return the recipe as a saved model stores it."""
        content = {"name": self.name, "estimator": self.estimator, "settings": self.settings}
        return content | {"preparation": asdict(self.preparation)}

    @property
    def kind(self) -> ModelKind:
        require_choice("estimator", self.estimator, MODEL_KINDS)
        return MODEL_KINDS[self.estimator]

    def can_reuse_network(self, other: Recipe) -> bool:
        """Return whether this model contains exactly the network that `other` trains from scratch."""
        settings, other_settings = (
            {key: value for key, value in recipe.settings.items() if value is not None} for recipe in (self, other)
        )
        contains_network = self.kind.has_network and not self.kind.is_network and other.kind.is_network
        is_same_fit = settings == other_settings and self.preparation == other.preparation and not other.init
        return contains_network and is_same_fit

    def validate(self, schema: Schema) -> None:
        """Raise InputError for a mistake, before any work starts."""
        self.preparation.validate()
        self.kind.validate_recipe(self, schema)
