"""A calculator for Excel and LibreOffice, with live formulas and no macros."""

from pathlib import Path
from typing import Any

import numpy as np

from geonets.applications.boring_logs import BoringLogs
from geonets.applications.collapse import FLAGGED_PROBABILITY
from geonets.data.tables.names import split_unit
from geonets.data.tables.writing import create_workbook
from geonets.errors import require
from geonets.exporting import formulas
from geonets.exporting.closed_form import ClosedForm, describe_model
from geonets.exporting.domain_formulas import add_domain_warnings
from geonets.exporting.formulas import (
    CONSTANTS,
    IntermediateColumns,
    format_cell,
    format_number,
    format_range,
    format_text_if,
)
from geonets.models.intervals import ClassSets
from geonets.models.model import Model

ROW_COUNT = 500
_MAX_INPUTS = 60  # keeps the outside_range formula under Excel's limit of 8,192 characters
_FORMATS = {
    "input": {"bold": True, "bottom": 1, "bg_color": "#fff5e0"},
    "result": {"bold": True, "bottom": 1, "bg_color": "#e3eff7"},
    "intermediate": {"font_color": "#777777"},
    "bold": {"bold": True},
    "outside": {"font_color": "#b00020", "bg_color": "#fde7e9"},
    "wrapped": {"text_wrap": True, "valign": "top"},
}


def write_workbook(form: ClosedForm, level: float, path: Path) -> None:
    """Write `form` to `path` as an .xlsx calculator, with conformal intervals or class sets of coverage `level`."""
    schema = form.model.schema
    require(len(schema.features) <= _MAX_INPUTS, f"A workbook takes {_MAX_INPUTS} inputs at most. Export to .onnx.")
    headings = _get_result_headings(form)
    intermediates = IntermediateColumns(len(schema.features) + len(headings) + 1)
    results = dict(zip(headings, _build_result_formulas(form, level, intermediates), strict=True))
    with create_workbook(path, ["Calculator", "About", CONSTANTS]) as workbook:
        styles = {name: workbook.add_format(style) for name, style in _FORMATS.items()}
        calculator, about, constants = workbook.worksheets()
        _write_inputs(calculator, form.model, styles)
        _write_formulas(calculator, len(schema.features), results, intermediates, styles)
        _write_about(about, form, level, styles)
        constants.set_column(0, 0, 44)
        for row, values in enumerate(intermediates.constants):
            constants.write_row(row, 0, values)


def _get_result_headings(form: ClosedForm) -> list[str]:
    """Return the result headings, which match the columns of `predict`."""
    headings = form.model.task.result_columns
    return [*headings, "collapse_prob", "outside_range"] if form.collapse else [*headings, "outside_range"]


def _build_result_formulas(form: ClosedForm, level: float, intermediates: IntermediateColumns) -> list[str]:
    model, schema = form.model, form.model.schema
    level_cells = formulas.add_level_indices(intermediates, schema)
    predicted = formulas.add_outputs(intermediates, form.pipeline, level_cells)
    warnings, centroid_cell = add_domain_warnings(intermediates, model, level_cells)
    if isinstance(form.intervals, ClassSets):
        results = _build_class_formulas(model, form.intervals, level, intermediates, predicted)
    else:
        results = []
        for index, (name, value) in enumerate(zip(schema.targets, predicted, strict=True)):
            bounds = formulas.build_interval(
                intermediates, form.intervals, level, schema, index, value, level_cells, centroid_cell
            )
            results += [value, *bounds]
            if name in model.flag_above:
                limit = model.flag_above[name]
                warnings.append(
                    format_text_if(intermediates, f"{value}>{format_number(limit)}", f"{name} above {limit:g}")
                )
    if form.collapse:
        results += formulas.add_outputs(intermediates, form.collapse, level_cells)
        is_flagged = f"{results[-1]}>{FLAGGED_PROBABILITY}"
        warnings.append(format_text_if(intermediates, is_flagged, f"collapse_prob above {FLAGGED_PROBABILITY:g}"))
    return [*results, _join_texts(warnings)]


def _build_class_formulas(
    model: Model, sets: ClassSets, level: float, intermediates: IntermediateColumns, probabilities: list[str]
) -> list[str]:
    schema = model.schema
    if schema.labels:
        cell_range = format_range(probabilities)
        predicted_class = intermediates.add_column("predicted class", f"MATCH(MAX({cell_range}),{cell_range},0)")
        class_tests = formulas.build_class_tests(sets, level, probabilities, predicted_class)
        in_set = [format_text_if(intermediates, *pair) for pair in zip(class_tests, schema.labels, strict=True)]
        labels = intermediates.add_constants("classes", schema.labels)
        return [f"INDEX({labels},{predicted_class})", *probabilities, _join_texts(in_set)]
    (probability,) = probabilities
    if model.find_application(BoringLogs):
        depth, water = (format_cell(schema.features.index(name)) for name in ("depth_m", "water_depth_m"))
        formula = f"IF(AND(COUNT({depth},{water})=2,{depth}<{water}),0,{probability})"
        probability = intermediates.add_column("probability, 0 above the water table", formula)
    predicted_label = f"IF({probability}>0.5,1,0)"
    by_class = [f"1-{probability}", probability]
    has_negative, has_positive = formulas.build_class_tests(sets, level, by_class, f"{predicted_label}+1")
    return [predicted_label, f"IF({has_negative},0,1)", f"IF({has_positive},1,0)", probability]


def _join_texts(warnings: list[str]) -> str:
    return f"MID({'&'.join(warnings)},3,9999)"


def _write_inputs(sheet: Any, model: Model, styles: dict[str, Any]) -> None:
    schema = model.schema
    sheet.freeze_panes(1, 0)
    for index, (name, valid_range) in enumerate(zip(schema.features, format_valid_ranges(model), strict=True)):
        sheet.write_string(0, index, name, styles["input"])
        sheet.set_column(index, index, max(len(name) + 3, 11))
        unit = split_unit(name)[1]
        tooltip = f"{valid_range}{f' {unit}' if unit else ''}. {model.card.inputs.get(name, '')}"
        sheet.data_validation(1, index, ROW_COUNT, index, {"validate": "any", "input_message": tooltip[:255]})


def _write_formulas(
    sheet: Any, n_inputs: int, results: dict[str, str], intermediates: IntermediateColumns, styles: dict[str, Any]
) -> None:
    columns = [(n_inputs + index, *pair, "result") for index, pair in enumerate(results.items())]
    columns += [
        (intermediates.first_column + index, *pair, "intermediate") for index, pair in enumerate(intermediates.columns)
    ]
    is_empty = f"COUNTA({format_range([format_cell(0), format_cell(n_inputs - 1)])})=0"
    for column, heading, formula, kind in columns:
        sheet.write_string(0, column, heading, styles[kind])
        if kind == "result":
            sheet.set_column(column, column, 40 if heading == "outside_range" else max(len(heading) + 3, 12))
        for row in range(1, ROW_COUNT + 1):
            sheet.write_formula(row, column, f'=IF({is_empty},"",{formula})'.replace("{row}", str(row + 1)), None, "")
    collapsed = {"level": 1, "hidden": True}
    sheet.set_column(intermediates.first_column, columns[-1][0], 14, styles["intermediate"], collapsed)
    warning_column = n_inputs + len(results) - 1
    has_warning = f'=${format_cell(warning_column).format(row=2)}<>""'
    highlight_rule = {"type": "formula", "criteria": has_warning, "format": styles["outside"]}
    sheet.conditional_format(1, n_inputs, ROW_COUNT, warning_column, highlight_rule)


def format_valid_ranges(model: Model) -> list[str]:
    """Return the training range, or the list of levels, of each input as text."""
    categories = model.schema.categories
    return [
        ", ".join(categories[name])
        if name in categories
        else " to ".join(np.format_float_positional(end, 6, fractional=False, trim="-") for end in ends)
        for name, ends in zip(model.schema.features, model.domain.ranges.T, strict=True)
    ]


def _write_about(sheet: Any, form: ClosedForm, level: float, styles: dict[str, Any]) -> None:
    model = form.model
    if model.schema.classification:
        uncertainty_note = f"The set, or low to high, is the conformal prediction set at {100 * level:g}%."
    else:
        uncertainty_note = f"Low to high is a {100 * level:g}% conformal interval."
    paragraphs = [
        "Enter a case in each row of the sheet Calculator, under the yellow headings. It has formulas for "
        f"{ROW_COUNT} rows; for more, copy a whole row down. Intermediate values are in hidden columns to the right.",
        uncertainty_note,
        "outside_range names the inputs that lie outside the ranges below, contradict each other, or are unusual "
        "together. Do not rely on such a row. An empty input is imputed with the training median.",
        *form.sentences,
        *describe_model(model),
    ]
    sheet.write_string(0, 0, f"Calculator of {', '.join(model.schema.targets)}", styles["bold"])
    sheet.fit_to_pages(1, 0)
    for column, width in enumerate((28, 10, 32, 60)):
        sheet.set_column(column, column, width)
    for row, text in enumerate(paragraphs, 1):
        sheet.merge_range(row, 0, row, 3, "", styles["wrapped"])
        sheet.write_string(row, 0, text, styles["wrapped"])
        sheet.set_row(row, 15 * (1 + len(text) // 125) + 3)
    header_row = len(paragraphs) + 2
    sheet.write_row(header_row, 0, ["Input", "Unit", "Valid range", "Meaning"], styles["bold"])
    for row, (name, valid_range) in enumerate(
        zip(model.schema.features, format_valid_ranges(model), strict=True), header_row + 1
    ):
        sheet.write_row(row, 0, [name, split_unit(name)[1], valid_range, model.card.inputs.get(name, "")])
