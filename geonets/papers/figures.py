"""A paper's figures. Each function collects an item's values and plots them with `geonets.report`."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from geonets.data.records import load_horizontal_motions
from geonets.data.tables.names import format_column_label
from geonets.engineering.units import Array
from geonets.errors import InputError
from geonets.evaluation.design_search import build_results_frame, compute_what_if_curves
from geonets.models.fitting import fit_recipe
from geonets.papers import quantities
from geonets.papers.fitting import Splits
from geonets.papers.plan import Row
from geonets.papers.quantities import predict_unseen
from geonets.report import data_figures, figures
from geonets.report.attribution_page import plot_beeswarm
from geonets.report.data_page import build_numeric_frame
from geonets.report.figures import TAYLOR_CAPTION, plot_taylor
from geonets.report.formatting import format_name
from geonets.report.page import Page
from geonets.report.structure import add_structure
from geonets.report.what_if import plot_what_if
from geonets.simulation.ida import run_oscillator_ida
from geonets.training.options import FitOptions


def _predict_first_split(splits: Splits, row: Row, output: int = 0) -> figures.Pairs:
    """Return actual and predicted values of `output` on the first split's training and test rows."""
    data, fold = splits.data, splits.folds[0]
    predicted = splits.get_fits(row)[0].pipeline.predict(data.x)[:, output]
    subsets = {"train": fold.train, "test": fold.test}
    return {subset: (data.y[rows, output], predicted[rows]) for subset, rows in subsets.items()}


def _predict_test_rows(splits: Splits, row: Row, output: int = 0) -> tuple[Array, Array]:
    """Return actual and predicted values of `output`, pooled over the test rows of all splits."""
    data, folds = splits.data, splits.folds
    predicted = [fit.pipeline.predict(data.x[fold.test]) for fit, fold in zip(splits.get_fits(row), folds, strict=True)]
    return np.vstack([data.y[fold.test] for fold in folds])[:, output], np.vstack(predicted)[:, output]


def _add_correlations(page: Page, splits: Splits) -> None:
    figure = data_figures.plot_correlations(build_numeric_frame(splits.data))
    page.add_figure(splits.item.name, figure, "Pearson correlations.")


def _add_scatter(page: Page, splits: Splits) -> None:
    item, (target, *_) = splits.item, splits.data.schema.targets
    table = build_numeric_frame(splits.data)
    groups = data_figures.label_terciles(table[item.shade]) if item.shade else None
    page.add_figure(item.name, data_figures.plot_scatter(table, item.inputs, target, groups), "Each point is one row.")


def _add_split(page: Page, splits: Splits) -> None:
    table, (target, *_) = build_numeric_frame(splits.data), splits.data.schema.targets
    is_test = table.index.isin(splits.folds[0].test)
    groups = pd.Series(pd.Categorical.from_codes(is_test.astype(int), ["training", "test"]))
    figure = data_figures.plot_scatter(table, splits.item.inputs, target, groups)
    page.add_figure(splits.item.name, figure, "The first split.")


def _add_learning_curves(page: Page, splits: Splits) -> None:
    fold, histories = splits.folds[0], {}
    for row in splits.item.rows:
        recipe, seed = splits.get_recipe(row), splits.get_seed(fold)
        (fit,) = fit_recipe(recipe, splits.data, [fold.train], seed, FitOptions(validate=True))
        histories[row.label] = fit.estimator.history_
    caption = "Learning curves on the first split. Validation is by five folds of its training rows."
    page.add_figure(splits.item.name, figures.plot_learning_curves(histories), caption)


def _add_predicted(page: Page, splits: Splits) -> None:
    """Add one panel per model or, with several targets, one figure per model with one panel per target."""
    name, rows = splits.item.name, splits.item.rows_and_net
    targets, origin = splits.data.schema.targets, splits.data.card.origin
    if len(targets) == 1:
        by_model = {row.label: _predict_first_split(splits, row) for row in rows}
        figure = figures.plot_predictions(by_model, targets * len(rows), origin)
        page.add_figure(f"{name} predicted", figure, "Predictions on the first split.")
        return
    for row in rows:
        by_target = {target: _predict_first_split(splits, row, index) for index, target in enumerate(targets)}
        figure = figures.plot_predictions(by_target, targets, origin)
        page.add_figure(f"{name} {row.label}", figure, f"Predictions of {row.label} on the first split.")


def _add_row_predictions(subset: str, page: Page, splits: Splits) -> None:
    by_model = {}
    for row in splits.item.rows_and_net:
        actual, values = _predict_first_split(splits, row)[subset]
        table = pd.DataFrame({"actual": actual, "predicted": values}, index=range(1, len(actual) + 1))
        y_label = format_column_label(splits.data.schema.targets[0])
        by_model[row.label] = table.rename_axis(index=f"{format_name(subset)} row", columns=y_label)
    caption = f"Each {format_name(subset).lower()} row of the first split, and its prediction."
    page.add_figure(f"{splits.item.name} {subset} rows", figures.plot_curves(by_model), caption)


def _add_taylor(page: Page, splits: Splits) -> None:
    by_target = {
        format_column_label(target): {
            row.label: _predict_test_rows(splits, row, index) for row in splits.item.rows_and_net
        }
        for index, target in enumerate(splits.data.schema.targets)
    }
    page.add_figure(f"{splits.item.name} Taylor", plot_taylor(by_target), f"Test rows of all splits. {TAYLOR_CAPTION}")


def _add_gains(page: Page, splits: Splits) -> None:
    by_model = {row.label: _predict_test_rows(splits, row) for row in splits.item.rows_and_net}
    page.add_figure(f"{splits.item.name} gains", figures.plot_classification(by_model), "Test rows of all splits.")


def _add_box(page: Page, splits: Splits) -> None:
    quantity = splits.item.quantities[0]
    by_model = {
        row.label: quantities.compute_scores(splits, row)[quantity].to_numpy() for row in splits.item.rows_and_net
    }
    caption = "Scores over the folds. Whiskers reach the 10th and 90th percentiles, and the triangle is the mean."
    page.add_figure(splits.item.name, figures.plot_boxes(by_model, format_name(quantity.split()[-1])), caption)


def _add_importance_bars(page: Page, splits: Splits) -> None:
    item = splits.item
    table = pd.DataFrame({row.label: quantities.KINDS[item.kind](splits, row).mean() for row in item.rows})
    page.add_figure(
        item.name, figures.plot_bars(table.rename(index=format_column_label), "Importance"), "Means over the splits."
    )


def _add_structure(page: Page, splits: Splits) -> None:
    for row in splits.item.rows:
        add_structure(page, row.label, splits.get_fits(row)[0].pipeline, splits.data.x[splits.folds[0].train])


def _add_sweep(page: Page, splits: Splits) -> None:
    by_model = {}
    for row in splits.item.rows:
        means = [scores.mean() for scores in quantities.compute_sweep_scores(splits, row)]
        table = pd.DataFrame(means, index=row.values)
        score_name = format_name(table.columns[-1].split()[-1])
        by_model[str(row.model)] = table.rename_axis(index=row.label, columns=score_name)
    page.add_figure(splits.item.name, figures.plot_curves(by_model), "Means over the splits.")


def _add_beeswarm(page: Page, splits: Splits) -> None:
    for row in splits.item.rows_and_net:
        figure = plot_beeswarm(splits.data.schema, quantities.compute_shapley_values(splits, row, splits.folds[0]))
        name = splits.get_recipe(row).name
        caption = f"Shapley values of {name} on the first split. Each point is one row."
        page.add_figure(f"{splits.item.name} {name}", figure, caption)


def _add_what_if(page: Page, splits: Splits) -> None:
    row, fold = splits.item.rows[0], splits.folds[0]
    model, best = splits.get_model(row, fold), quantities.find_best_inputs(splits, row, fold)
    curves, optimum = (
        compute_what_if_curves(model, splits.data.x[fold.train], best),
        build_results_frame(model, best[None]).iloc[0],
    )
    figure = plot_what_if(model.schema, 0, curves, optimum, model.card.origin)
    page.add_figure(splits.item.name, figure, "The first split's best inputs, and the prediction as each input varies.")


def _add_unseen(page: Page, splits: Splits) -> None:
    item, predictions = splits.item, {}
    for row in item.rows_and_net:
        unseen_data, (predictions[row.label], *_) = predict_unseen(splits, row)
    x_values = pd.Index(
        unseen_data.schema.decode_inputs(unseen_data.x)[item.inputs[0]], name=format_column_label(item.inputs[0])
    )
    by_target = {}
    for index, target in enumerate(unseen_data.schema.targets):
        columns = {unseen_data.card.origin: unseen_data.y[:, index]}
        columns |= {name: values[:, index] for name, values in predictions.items()}
        by_target[target] = pd.DataFrame(columns, x_values).rename_axis(columns=format_column_label(target))
    page.add_figure(f"{item.name} curves", figures.plot_curves(by_target), "The first split's predictions.")
    pairs = {name: (unseen_data.y[:, 0], values[:, 0]) for name, values in predictions.items()}
    caption = (
        "R² measures how near the points lie to the solid line, where a prediction is right. The squared correlation "
        "measures how near they lie to their own dashed line, so it is insensitive to a constant factor."
    )
    figure = figures.plot_trend(pairs, unseen_data.schema.targets[0], unseen_data.card.origin)
    page.add_figure(f"{item.name} scores", figure, caption)


def _add_oscillators(page: Page, splits: Splits) -> None:
    """Add each record's incremental dynamic analysis, their mean, and the models' predictions of the mean."""
    item, schema = splits.item, splits.data.schema
    try:
        motions = load_horizontal_motions(str(item.records))
    except InputError as error:
        page.add_text(f"This figure needs the records, and was not drawn. {error}")
        return
    intensities = splits.data.x[:, schema.features.index("intensity_g")]
    levels = pd.Index(np.linspace(intensities.min(), intensities.max(), 40), name=format_column_label("intensity_g"))
    analyses = [run_oscillator_ida(motions, levels.to_numpy(), case["period_s"], case["cy"]) for case in item.cases]
    for response in ("ductility", "energy"):
        means, records = {}, {}
        for case, responses in zip(item.cases, analyses, strict=True):
            title = ", ".join(f"{format_column_label(name)} = {value:g}" for name, value in case.items())
            records[title] = responses[response]
            x = pd.DataFrame(case | {"intensity_g": levels})[schema.features]
            index = schema.targets.index(f"{response}_mean")
            columns = {"mean of the records": records[title].mean(axis=0)}
            columns |= {
                row.label: splits.get_fits(row)[0].pipeline.predict(x.to_numpy())[:, index] for row in item.rows_and_net
            }
            means[title] = pd.DataFrame(columns, levels).rename_axis(columns=response)
        caption = f"Incremental analyses of {response}. Each grey curve is a record, and the models predict their mean."
        page.add_figure(f"{item.name} {response}", figures.plot_curves(means, background=records), caption)


FIGURES: dict[str, Callable[[Page, Splits], None]] = {
    "train_rows": partial(_add_row_predictions, "train"),
    "test_rows": partial(_add_row_predictions, "test"),
    "correlations": _add_correlations,
    "scatter": _add_scatter,
    "split": _add_split,
    "learning_curves": _add_learning_curves,
    "predicted": _add_predicted,
    "taylor": _add_taylor,
    "gains": _add_gains,
    "box": _add_box,
    "importance_bars": _add_importance_bars,
    "structure": _add_structure,
    "sweep": _add_sweep,
    "beeswarm": _add_beeswarm,
    "what_if": _add_what_if,
    "unseen": _add_unseen,
    "oscillators": _add_oscillators,
}
