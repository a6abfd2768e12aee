"""Cross-validation of several models on the same splits, in parallel."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from geonets.data.tables.dataset import Dataset
from geonets.data.tables.splits import Split
from geonets.errors import DivergenceError, IncompatibleModelError, InputError
from geonets.evaluation.cross_validation import CrossValidationResult, cross_val_predict
from geonets.models.recipe import Recipe
from geonets.training.options import FitOptions
from geonets.workers import submit_jobs

type Attempt = CrossValidationResult | InputError


def cross_validate_recipes(
    recipes: Sequence[Recipe],
    dataset: Dataset,
    splits: Sequence[Split],
    seed: int,
    options: FitOptions,
    worker_count: int,
    on_finished: Callable[[], None],
) -> dict[str, Attempt]:
    """Return each recipe's result by name, or the error that excludes it. `on_finished` is called after each.

    Slow baselines run one split at a time in worker processes, while this process trains the networks.
    """
    uses_workers = worker_count > 1 and len(recipes) > 2
    worker_recipes = [recipe for recipe in recipes if uses_workers and recipe.kind.is_slow]
    jobs = [partial(_attempt_recipe, recipe, dataset, [split], seed) for recipe in worker_recipes for split in splits]
    options = replace(options, thread_count=1 if worker_recipes else None)
    attempts: dict[str, Attempt] = {}
    with submit_jobs(jobs, worker_count) as futures:
        for recipe in recipes:
            if recipe not in worker_recipes:
                candidates = [attempts.get(other.name) for other in recipes if recipe.can_reuse_network(other)]
                reusable = [
                    result for result in candidates if isinstance(result, CrossValidationResult) and result.fits
                ]
                attempts[recipe.name] = _attempt_recipe(recipe, dataset, splits, seed, options, *reusable[:1])
                on_finished()
        for index, recipe in enumerate(worker_recipes):
            parts = [future.result() for future in futures[index * len(splits) : (index + 1) * len(splits)]]
            error = next((part for part in parts if isinstance(part, InputError)), None)
            attempts[recipe.name] = error or CrossValidationResult.concatenate(parts)
            on_finished()
    return {recipe.name: attempts[recipe.name] for recipe in recipes}


def _attempt_recipe(
    recipe: Recipe,
    dataset: Dataset,
    splits: Sequence[Split],
    seed: int,
    options: FitOptions | None = None,
    network_result: CrossValidationResult | None = None,
) -> Attempt:
    """`network_result` supplies the networks of a blend, which are not trained again. Their time still counts."""
    networks = [fit.estimator for fit in network_result.fits] if network_result else []
    try:
        result = cross_val_predict(recipe, dataset, splits, seed, options, networks).validate_finite(recipe.name)
    except (IncompatibleModelError, DivergenceError) as error:
        return error
    # Only networks with out-of-fold predictions can be reused. Other fits would only occupy memory.
    if not all(fit.estimator.out_of_fold_ and len(fit.estimator.out_of_fold_.indices) for fit in result.fits):
        result.fits = []
    result.seconds += network_result.seconds if network_result else 0
    return result
