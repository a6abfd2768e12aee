"""What the commands need to know about one kind of model. `registry.py` lists the kinds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from geonets.data.tables.schema import Schema
from geonets.errors import IncompatibleModelError, require_choice
from geonets.models.estimator import Estimator
from geonets.models.preparation import PREPARATION_KEYS

if TYPE_CHECKING:
    from geonets.models.recipe import Recipe


@dataclass(frozen=True)
class ModelKind:
    """By default, a recipe's settings are the constructor parameters of the estimator. A subclass can change that."""

    regressor: Callable[[], Estimator] | None = None
    classifier: Callable[[], Estimator] | None = None
    contains_training_rows: bool = False  # sharing a saved model then shares its training rows
    is_slow: bool = False  # a comparison fits its folds in worker processes
    is_linear: bool = False  # so the verdict does not compare it with a linear fit
    has_network: bool = False  # it takes the network settings, and trains its folds in one batch
    is_network: bool = False  # it is a network alone, so it can be fine-tuned, or reused in a blend
    uses_preparation: bool = True

    def create_estimator(self, name: str, schema: Schema, seed: int) -> Estimator:
        """Return the default estimator for the task of `schema`. `name` is the recipe's, for error messages."""
        factory = self.classifier if schema.classification else self.regressor
        if factory is None:
            raise IncompatibleModelError(
                f"{name} needs a target of {'numbers' if schema.classification else 'classes'}."
            )
        estimator = factory()
        return estimator.set_params(random_state=seed) if "random_state" in estimator.get_params() else estimator

    def build_estimator(self, recipe: Recipe, schema: Schema, seed: int) -> Estimator:
        """Return the unfitted estimator with the settings of `recipe`."""
        estimator = self.create_estimator(recipe.name, schema, seed)
        parameter_names = [name for name in estimator.get_params(deep=False) if name != "init"]
        for key in recipe.settings:
            require_choice(f"setting of {recipe.name}:", key, [*parameter_names, *PREPARATION_KEYS])
        return estimator.set_params(**recipe.settings)

    def validate_recipe(self, recipe: Recipe, schema: Schema) -> None:
        """Raise InputError for an invalid setting, or its subclass Unsuitable if the model cannot serve `schema`."""
        self.build_estimator(recipe, schema, 0).validate_parameters()

    def get_effective_settings(self, recipe: Recipe, schema: Schema, row_count: int) -> dict[str, Any]:
        """Return every setting with the value that a fit on `row_count` rows would use. A study starts from them."""
        return self.build_estimator(recipe, schema, 0).get_params(deep=False)

    def get_inapplicable_settings(self, recipe: Recipe, schema: Schema) -> set[str]:
        """Return the settings of the default search space that would have no effect."""
        return set()
