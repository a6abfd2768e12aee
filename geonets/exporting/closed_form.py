"""The equation of a workbook or LaTeX export: the model itself, or a small network distilled from it."""

from dataclasses import dataclass, replace

import numpy as np

from geonets.applications.boring_logs import BoringLogs
from geonets.applications.collapse import Collapse
from geonets.data.tables.dataset import Dataset
from geonets.data.tables.schema import Schema
from geonets.engineering.units import Array
from geonets.errors import require
from geonets.evaluation.cross_validation import cross_val_predict, make_calibration_splits
from geonets.exporting.distilling import build_distillation_dataset, fit_student_models, sample_synthetic_inputs
from geonets.exporting.equation import Equation, convert_pipeline
from geonets.models.intervals import ClassSets, Intervals
from geonets.models.model import Model
from geonets.models.pipeline import Pipeline
from geonets.models.recipe import Recipe
from geonets.models.tasks import get_task

HIDDEN_WIDTHS = (12, 24, 48)  # hidden-layer widths, tried in order until one meets `_TARGET_ERROR_INCREASE`
_TARGET_ERROR_INCREASE = 0.03  # relative to the original's held-out error
_NEGLIGIBLE_ERROR_INCREASE = 0.02  # relative to the mean baseline's error
_COLLAPSE_PERTURBATION_STD = 0.8  # larger than the default: collapse occurs outside the rows that have a response


@dataclass
class ClosedForm:
    model: Model  # the original
    pipeline: Pipeline[Equation]
    intervals: Intervals | ClassSets
    sentences: list[str]  # describe its relation to the original
    collapse: Pipeline[Equation] | None = None
    error_increase: float = 0.0  # relative increase in held-out error over the original


@dataclass
class _ErrorComparison:
    """The held-out errors for one target."""

    name: str
    student: float
    original: float
    mean_baseline: float

    @property
    def increase(self) -> float:
        return self.student / max(self.original, 1e-300) - 1

    @property
    def is_negligible(self) -> bool:
        """Whether the absolute increase is negligible. The relative one is large for a nearly exact original."""
        return self.increase <= 1 and self.student - self.original < _NEGLIGIBLE_ERROR_INCREASE * self.mean_baseline


@dataclass
class _Student:
    width: int
    pipeline: Pipeline[Equation]
    held_out: Array
    errors: list[_ErrorComparison]

    @property
    def increase(self) -> float:
        return max(error.increase for error in self.errors)


def build_exact_form(model: Model) -> ClosedForm | None:
    """Return `model` as an equation with identical predictions, or None if it has no such form."""
    pipeline = convert_pipeline(model.pipeline)
    if pipeline is None or model.find_application(Collapse):
        return None
    return ClosedForm(model, pipeline, model.intervals, [f"This is the model {model.recipe['name']} exactly."])


def build_distilled_form(model: Model, recipe: Recipe, rows: Dataset, max_error_increase: float) -> ClosedForm:
    """Distill `model`, trained by `recipe` on `rows`, into a network with one hidden layer.

    Training and distillation are repeated in each fold. Raises InputError if the held-out error increases by more than
    the fraction `max_error_increase`.
    """
    schema, rng = model.schema, np.random.default_rng(model.seed)
    splits = make_calibration_splits(rows, np.arange(len(rows.x)), model.seed)
    teacher_result = cross_val_predict(recipe, rows, splits, model.seed)
    teachers = [fit.pipeline for fit in teacher_result.fits]
    distillation_datasets = []
    datasets = [rows, *(rows.take(train) for train, _ in splits)]
    for teacher, dataset in zip([model.pipeline, *teachers], datasets, strict=True):
        y = None if schema.classification else dataset.y
        examples = sample_synthetic_inputs(schema, dataset.x, rng)
        distillation_datasets.append(build_distillation_dataset(teacher.predict, schema, dataset.x, y, examples))

    indices, original = teacher_result.pooled_indices, teacher_result.pooled_predictions
    candidates: list[_Student] = []
    for width in HIDDEN_WIDTHS:
        final_student, *fold_students = fit_student_models(schema, distillation_datasets, width, model.seed)
        fold_pairs = zip(fold_students, splits, strict=True)
        predicted = np.vstack([student.predict(rows.x[split.test]) for student, split in fold_pairs])
        errors = _compare_errors(schema, rows.y[indices], predicted, original)
        candidates.append(_Student(width, final_student, predicted, errors))
        if candidates[-1].increase <= _TARGET_ERROR_INCREASE:
            break
    best = min(candidates, key=lambda student: student.increase)
    comparison = "; ".join(
        f"{error.name} {error.student:.3g}, against {error.original:.3g} for the original" for error in best.errors
    )
    require(
        all(error.increase <= max_error_increase or error.is_negligible for error in best.errors),
        f"Distillation cannot approximate {recipe.name}: its held-out error is {best.increase:.0%} higher "
        f"({comparison}). Export {'to .onnx, or export ' if model.is_network else ''}a linear model, or accept that "
        f"with most_rise={np.ceil(10 * best.increase) / 10:g}.",
    )
    sentences = [
        f"This is not the model {recipe.name} itself, but {best.width} tanh units distilled from it.",
        f"Held-out error, over {len(splits)} folds of the training rows: {comparison}.",
    ]
    intervals = _build_student_intervals(model, rows.take(indices), best)
    form = ClosedForm(model, best.pipeline, intervals, sentences, error_increase=best.increase)
    collapse = model.find_application(Collapse)
    return _distill_collapse_model(form, collapse.pipeline, rows, rng) if collapse else form


def _build_student_intervals(model: Model, rows: Dataset, student: _Student) -> Intervals | ClassSets:
    """Return the intervals of `model`, widened by the student's increase in error.

    Class sets, and intervals that rely on a predicted dispersion, are calibrated on the student's predictions instead.
    """
    original = model.intervals
    if isinstance(original, ClassSets) or model.pipeline.predictor.has_dispersion:
        return model.task.fit_intervals(rows, student.held_out)
    ratios = np.array([1 + max(error.increase, 0) for error in student.errors])
    unseen_widths = original.unseen_value_widths.reshape(-1, len(ratios))
    return replace(original, by_level=original.by_level * ratios, unseen_value_widths=unseen_widths * ratios)


def _compare_errors(schema: Schema, actual: Array, student: Array, original: Array) -> list[_ErrorComparison]:
    scores = [get_task(schema).score(actual, predicted) for predicted in (student, original)]
    errors = []
    for target, values in zip(schema.targets, actual.T, strict=True):
        pair = [by_target[target] for by_target in scores]
        if schema.classification:
            error = _ErrorComparison("root of the Brier score", pair[0]["brier"] ** 0.5, pair[1]["brier"] ** 0.5, 0.5)
        elif all("rmse_ln" in metrics for metrics in pair):
            log_std = np.nanstd(np.log(values))
            error = _ErrorComparison(f"RMSE of ln({target})", pair[0]["rmse_ln"], pair[1]["rmse_ln"], log_std)
        else:
            error = _ErrorComparison(f"RMSE of {target}", pair[0]["rmse"], pair[1]["rmse"], np.nanstd(values))
        errors.append(error)
    return errors


def _distill_collapse_model(form: ClosedForm, teacher: Pipeline, rows: Dataset, rng: np.random.Generator) -> ClosedForm:
    train_x = sample_synthetic_inputs(teacher.schema, rows.x, rng, _COLLAPSE_PERTURBATION_STD)
    test_x = sample_synthetic_inputs(teacher.schema, rows.x, rng, _COLLAPSE_PERTURBATION_STD)
    dataset = build_distillation_dataset(teacher.predict, teacher.schema, rows.x, None, train_x)
    (student,) = fit_student_models(teacher.schema, [dataset], HIDDEN_WIDTHS[0], form.model.seed)
    p95_error = np.quantile(np.abs(student.predict(test_x) - teacher.predict(test_x)), 0.95)
    sentence = f"The distilled collapse probability is within {p95_error:.2f} of the original's for 95% of new inputs."
    return replace(form, collapse=student, sentences=[*form.sentences, sentence])


def describe_model(model: Model) -> list[str]:
    """Return the sentences on provenance and validity that every export includes."""
    holds_for = f"It holds for {model.card.holds_for}." if model.card.holds_for else ""
    caution = "Made by geonets. It interpolates its data, and is no substitute for design checks."
    reads_logs = model.find_application(BoringLogs)
    soil = "Soil above the water table has a probability of 0. Clay is not screened out." if reads_logs else ""
    return [line for line in (model.card.summary, model.card.credit, holds_for, soil, model.verdict, caution) if line]
