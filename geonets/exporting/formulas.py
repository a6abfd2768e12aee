"""An `Equation` as the formulas of one spreadsheet row. `{row}` in a formula is a placeholder for the row number."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from xlsxwriter.utility import xl_col_to_name, xl_range_abs

from geonets.data.tables.schema import Schema
from geonets.data.transforms import InputScale, TargetScale
from geonets.engineering.units import Array
from geonets.exporting.equation import Equation
from geonets.models.error_scale import ErrorFactor
from geonets.models.intervals import ClassSets, Intervals, interpolate_level
from geonets.models.pipeline import Encoder, Pipeline

CONSTANTS = "Constants"  # sheet name
_ACTIVATIONS = {
    "tanh": "TANH({0})",
    "sigmoid": "(1+TANH(({0})/2))/2",
    "relu": "MAX({0},0)",
    "silu": "({0})*(1+TANH(({0})/2))/2",
}


@dataclass
class IntermediateColumns:
    """The intermediate columns to the right of the results, and the constants that they reference."""

    first_column: int
    columns: list[tuple[str, str]] = field(default_factory=list)  # heading and formula
    constants: list[list[Any]] = field(default_factory=list)  # a label, and then values

    def add_column(self, heading: str, formula: str) -> str:
        """Append a column and return its cell reference."""
        self.columns.append((heading, formula))
        return format_cell(self.first_column + len(self.columns) - 1)

    def add_constants(self, label: str, values: Iterable[Any]) -> str:
        """Append a row of constants and return its range. Text is stored here so that no formula contains any."""
        self.constants.append([label, *values])
        row = len(self.constants) - 1
        return f"{CONSTANTS}!{xl_range_abs(row, 1, row, len(self.constants[-1]) - 1)}"

    def add_matrix(self, label: str, matrix: Array) -> str:
        """Append the rows of `matrix` to the constants, and return their range."""
        first_row = len(self.constants)
        self.constants += [[label, *row] for row in matrix.tolist()]
        return f"{CONSTANTS}!{xl_range_abs(first_row, 1, len(self.constants) - 1, matrix.shape[1])}"


def format_text_if(intermediates: IntermediateColumns, condition: str, text: str) -> str:
    return f'IF({condition},"; "&{intermediates.add_constants("text", [text])},"")'


def format_cell(column: int) -> str:
    return f"{xl_col_to_name(column)}{{row}}"


def format_number(value: float) -> str:
    text = f"{value:.15G}"
    return f"({text})" if value < 0 else text


def add_level_indices(intermediates: IntermediateColumns, schema: Schema) -> dict[str, str]:
    """Add a column for each categorical input with its 1-based level index (0 if unknown). Return the cells by name."""
    cells = {}
    for name, levels in schema.categories.items():
        labels = intermediates.add_constants(f"levels of {name}", levels)
        input_cell = format_cell(schema.features.index(name))
        indices = intermediates.add_constants("level indices", range(1, len(levels) + 1))
        formula = f"SUMPRODUCT((UPPER({labels})=UPPER(TRIM({input_cell})))*{indices})"
        cells[name] = intermediates.add_column(f"level of {name}", formula)
    return cells


def add_outputs(
    intermediates: IntermediateColumns, pipeline: Pipeline[Equation], level_cells: dict[str, str]
) -> list[str]:
    """Add the forward pass and return the cell of each of `Schema.outputs`.

    `level_cells` is from `add_level_indices`.
    """
    equation = pipeline.predictor
    inputs = values = add_scaled_inputs(
        intermediates, pipeline.schema, pipeline.encoder, equation.input_scale, level_cells
    )
    target = pipeline.schema.targets[0]
    for depth, layer in enumerate(equation.hidden, 1):
        activations = []
        for unit, (weights, bias) in enumerate(zip(layer.weight, layer.bias, strict=True), 1):
            name = f"{target}: layer {depth}, unit {unit}"
            total = _build_weighted_sum(intermediates, name, values, weights, bias)
            activations.append(intermediates.add_column(name, _ACTIVATIONS[equation.activation].format(total)))
        values = activations
    results = []
    for index, name in enumerate(pipeline.schema.outputs):
        weights, bias = equation.output.weight[index], equation.output.bias[index]
        total = _build_weighted_sum(intermediates, f"{name}: output", values, weights, bias)
        if equation.skip_weight is not None:
            label = f"{name}: linear skip connection"
            total += "+" + _build_weighted_sum(intermediates, label, inputs, equation.skip_weight[index], 0)
        unscaled = _format_inverse_scaling(total, equation.target_scale, index)
        results.append(intermediates.add_column(f"{name}: output", unscaled))
    if not equation.classifier:
        return results
    if len(results) == 1:
        return [intermediates.add_column(f"{target}: probability", _ACTIVATIONS["sigmoid"].format(results[0]))]
    names, logits = pipeline.schema.outputs, format_range(results)
    exponentials = [
        intermediates.add_column(f"{name}: odds", f"EXP({logit}-MAX({logits}))")
        for name, logit in zip(names, results, strict=True)
    ]
    return [
        intermediates.add_column(f"{name}: probability", f"{power}/SUM({format_range(exponentials)})")
        for name, power in zip(names, exponentials, strict=True)
    ]


def format_range(cells: Sequence[str]) -> str:
    """Return the range reference of the adjacent `cells`."""
    return f"{cells[0]}:{cells[-1]}"


def _build_weighted_sum(
    intermediates: IntermediateColumns, label: str, cells: Sequence[str], weights: Array, bias: float
) -> str:
    weight_range = intermediates.add_constants(f"weights of {label}", weights.tolist())
    return f"SUMPRODUCT({format_range(cells)},{weight_range})+{format_number(bias)}"


def add_scaled_inputs(
    intermediates: IntermediateColumns, schema: Schema, encoder: Encoder, scale: InputScale, level_cells: dict[str, str]
) -> list[str]:
    """Add the formulas of `InputScale.apply`, including the imputation of empty cells, and return their cells."""
    sources = [(name, level) for name in encoder.columns for level in encoder.levels.get(name, [None])]
    names, scaled = encoder.list_input_names(schema), []
    for index, (name, level) in enumerate(sources):
        input_cell, fill = format_cell(schema.features.index(name)), format_number(scale.fill[index])
        if level is None:
            value = f"IF(ISNUMBER({input_cell}),{input_cell},{fill})"
        else:
            value = f"IF({level_cells[name]}=0,{fill},IF({level_cells[name]}={level + 1},1,0))"
        scaled.append(intermediates.add_column(f"{names[index]}: scaled", _format_scaling(value, scale, index)))
    compressed = []
    for name, z, (low, high) in zip(names, scaled, scale.limits.T, strict=True):
        clipped = _format_clip(z, low, high)
        formula = z if clipped == z else f"{clipped}+ASINH({z}-{clipped})"
        compressed.append(intermediates.add_column(f"{name}: compressed", formula))
    return compressed


def _format_scaling(value: str, scale: InputScale, index: int) -> str:
    if np.isinf(scale.spread[index]):
        return "0"
    if scale.log_floor[index]:
        floor = format_number(scale.log_floor[index])
        value = f"LN(MAX({value},{floor}))+MIN({value}/{floor}-1,0)"
    return f"({value}-{format_number(scale.centre[index])})/{format_number(scale.spread[index])}"


def _format_clip(value: str, low: float, high: float) -> str:
    value = f"MAX({value},{format_number(low)})" if np.isfinite(low) else value
    return f"MIN({value},{format_number(high)})" if np.isfinite(high) else value


def _format_inverse_scaling(z: str, scale: TargetScale, index: int) -> str:
    """Return the formula of `TargetScale.invert` for the output `index`."""
    value = f"({z})*{format_number(scale.spread[index])}+{format_number(scale.centre[index])}"
    if scale.base[index]:
        value = f"EXP(MIN(({value})*{format_number(scale.base[index])},700))-{format_number(scale.offset[index])}"
    return _format_clip(value, *scale.limits[:, index])


def build_interval(
    intermediates: IntermediateColumns,
    intervals: Intervals,
    level: float,
    schema: Schema,
    index: int,
    predicted: str,
    level_cells: dict[str, str],
    centroid_cell: str,
) -> tuple[str, str]:
    """Return the formulas of `Intervals.compute_bounds` around the cell `predicted`, for the target `index`."""
    scale, name = intervals.scale, schema.targets[index]
    value = predicted
    if scale.base[index]:
        value = f"LN(MAX({predicted}+{format_number(scale.offset[index])},1E-300))/{format_number(scale.base[index])}"
    scaled = f"({value}-{format_number(scale.centre[index])})/{format_number(scale.spread[index])}"
    center = intermediates.add_column(f"{name}: center", scaled)
    half_width = format_number(interpolate_level(level, intervals.levels, intervals.by_level)[index])
    covariates = [
        f'IF({level_cells[feature]}=0,"",{level_cells[feature]}-1)' if feature in level_cells else format_cell(column)
        for column, feature in enumerate(schema.features)
    ]
    for factor in intervals.error_factors[index]:
        formula = _format_error_factor(intermediates, factor, [*covariates, center][factor.column])
        half_width += "*" + intermediates.add_column(f"{name}: error factor", formula)
    if intervals.by_centroid is not None:
        factors = intermediates.add_constants("factors by centroid", intervals.by_centroid[:, index].tolist())
        half_width += f"*INDEX({factors},{centroid_cell})"
    if intervals.sparse_input >= 0:
        tested = intermediates.add_constants("tested values", intervals.tested_values.tolist())
        input_cell = format_cell(intervals.sparse_input)
        is_tested = f"SUMPRODUCT(--(ABS(N({input_cell})-{tested})<=0.005*ABS({tested})))>0"
        untested_width = interpolate_level(level, intervals.levels, intervals.unseen_value_widths)[index]
        half_width = f"MAX({half_width},IF({is_tested},0,{format_number(untested_width)}))"
    half_width = intermediates.add_column(f"{name}: half-width", half_width)
    low, high = (_format_inverse_scaling(f"{center}{sign}{half_width}", scale, index) for sign in "-+")
    return f"MIN({low},{predicted})", f"MAX({high},{predicted})"


def _format_error_factor(intermediates: IntermediateColumns, factor: ErrorFactor, value: str) -> str:
    """Return the formula of `ErrorFactor.interpolate`."""
    widths = np.diff(factor.knots)
    slope_values = np.append(np.diff(factor.factors) / np.where(widths > 0, widths, np.inf), 0)
    knots, factors, slopes = (
        intermediates.add_constants(label, values.tolist())
        for label, values in {"knots": factor.knots, "error factors": factor.factors, "slopes": slope_values}.items()
    )
    clipped = f"MAX({value},INDEX({knots},1))"
    segment = f"MATCH({clipped},{knots},1)"
    interpolated = f"INDEX({factors},{segment})+INDEX({slopes},{segment})*({clipped}-INDEX({knots},{segment}))"
    return f"IF(ISNUMBER({value}),{interpolated},{format_number(factor.missing_factor)})"


def build_class_tests(sets: ClassSets, level: float, probabilities: Sequence[str], predicted_class: str) -> list[str]:
    """Return a formula per class, as `ClassSets.compute_prediction_sets`. `predicted_class` is a 1-based index."""
    limits = interpolate_level(level, sets.levels, sets.probability_thresholds)
    return [
        f"OR({predicted_class}={index + 1},{probability}>={format_number(limits[index])})"
        for index, probability in enumerate(probabilities)
    ]
