"""The applicability domain as spreadsheet formulas. They follow `ApplicabilityDomain.find_violations`."""

from geonets.data.tables.relations import Relation
from geonets.exporting.formulas import (
    IntermediateColumns,
    add_scaled_inputs,
    format_cell,
    format_number,
    format_range,
    format_text_if,
)
from geonets.models.domain import describe_order_violation
from geonets.models.model import Model


def add_domain_warnings(
    intermediates: IntermediateColumns, model: Model, level_cells: dict[str, str]
) -> tuple[list[str], str]:
    """Return the cells of the warning texts, and the cell of the nearest centroid's 1-based index.

    `level_cells` is from `add_level_indices`.
    """
    warnings = [*_add_range_warnings(intermediates, model, level_cells), *_add_relation_warnings(intermediates, model)]
    z = format_range(
        add_scaled_inputs(intermediates, model.schema, model.domain.encoder, model.domain.scale, level_cells)
    )
    centroids = model.domain.centroids
    columns = intermediates.add_matrix("centroids, by input", centroids.T)
    half_norms = intermediates.add_constants("half squared norms", ((centroids**2).sum(axis=1) / 2).tolist())
    _, nearest = _add_argmax(intermediates, "nearest centroid", f"MMULT({z},{columns})-{half_norms}", len(centroids))
    is_unusual, input_index = _add_unusual_test(intermediates, model, z, nearest)
    encoder = model.domain.encoder
    texts = [
        f"{name} (unusual with the other inputs)" for name in encoder.columns for _ in encoder.levels.get(name, [0])
    ]
    text = f"INDEX({intermediates.add_constants('texts', texts)},{input_index})"
    formula = f'IF(AND({is_unusual},{"&".join(warnings)}=""),"; "&{text},"")'
    return [*warnings, intermediates.add_column("unusual inputs: warning", formula)], nearest


def _add_range_warnings(intermediates: IntermediateColumns, model: Model, level_cells: dict[str, str]) -> list[str]:
    warnings = []
    for index, (name, (low, high)) in enumerate(zip(model.schema.features, model.domain.ranges.T, strict=True)):
        if name in level_cells:
            trained_levels = [1 + level for level in model.domain.encoder.levels[name]]
            levels = intermediates.add_constants("trained levels", trained_levels)
            is_unknown = f"ISNA(MATCH({level_cells[name]},{levels},0))"
            formula = format_text_if(intermediates, is_unknown, f"{name} (missing or unknown)")
        else:
            tolerance, cell = 1e-9 * max(abs(low), abs(high)), format_cell(index)
            is_outside = f"OR({cell}<{format_number(low - tolerance)},{cell}>{format_number(high + tolerance)})"
            missing = format_text_if(intermediates, "TRUE", f"{name} (missing or not a number)")
            formula = f"IF(ISNUMBER({cell}),{format_text_if(intermediates, is_outside, name)},{missing})"
        warnings.append(intermediates.add_column(f"{name}: warning", formula))
    return warnings


def _add_relation_warnings(intermediates: IntermediateColumns, model: Model) -> list[str]:
    names, warnings = model.schema.features, []

    def add_warning(columns: list[int], condition: str, text: str) -> None:
        are_numbers = f"COUNT({','.join(map(format_cell, columns))})={len(columns)}"
        warning = format_text_if(intermediates, condition, text)
        warnings.append(intermediates.add_column("relation: warning", f'IF({are_numbers},{warning},"")'))

    for relation in model.domain.relations:
        is_violated = f"ABS({_format_residual(relation)})>{format_number(relation.tolerance)}"
        add_warning(relation.columns, is_violated, relation.describe_violation(names))
    for lower, upper in model.domain.orders:
        is_violated = f"{format_cell(lower)}>{format_cell(upper)}"
        add_warning([lower, upper], is_violated, describe_order_violation(names[lower], names[upper]))
    return warnings


def _format_residual(relation: Relation) -> str:
    template = "{0}*LN(MAX({1},1E-300))" if relation.in_logs else "{0}*{1}"
    terms = map(template.format, map(format_number, relation.weights), map(format_cell, relation.columns), strict=True)
    return f"{'+'.join(terms)}-{format_number(relation.total)}"


def _add_unusual_test(intermediates: IntermediateColumns, model: Model, z: str, nearest: str) -> tuple[str, str]:
    """Return the condition that the scaled inputs `z` are far from the data, and the index of the input at fault."""
    domain, input_count = model.domain, len(model.domain.residual_limits)
    centroid = f"INDEX({intermediates.add_matrix('centroid', domain.centroids)},{nearest},0)"
    thresholds = intermediates.add_constants("distance thresholds", domain.distance_thresholds.tolist())
    projection = intermediates.add_matrix("residual projection", domain.residual_projection / domain.residual_limits)
    ratio, by_residual = _add_argmax(intermediates, "residual ratio", f"ABS(MMULT({z},{projection}))", input_count)
    _, by_offset = _add_argmax(intermediates, "offset", f"ABS({z}-{centroid})", input_count)
    is_far = f"SQRT(SUMXMY2({z},{centroid}))>INDEX({thresholds},{nearest})"
    return f"OR({ratio}>1,{is_far})", f"IF({ratio}>1,{by_residual},{by_offset})"


def _add_argmax(intermediates: IntermediateColumns, label: str, array: str, length: int) -> tuple[str, str]:
    """Return the cells of the maximum of `array` and its first 1-based index. SUMPRODUCT forces array evaluation."""
    maximum = intermediates.add_column(f"{label}: maximum", f"SUMPRODUCT(MAX({array}))")
    countdown = intermediates.add_constants("descending indices", range(length, 0, -1))
    index = f"{length + 1}-SUMPRODUCT(MAX(({array}>={maximum}-1E-9)*{countdown}))"
    return maximum, intermediates.add_column(f"{label}: index", index)
