"""Liquefaction from an SPT log: the triggering procedures, the screening of soils and the potential index."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from geonets.data.tables.boring_log import MODEL_INPUTS, BoringLog, read_log, screen_susceptibility
from geonets.data.tables.table import Table
from geonets.engineering import triggering
from geonets.engineering.arrays import Values, get_array_namespace
from geonets.engineering.boring_log import compute_lpi_terms, compute_pore_pressure, find_unsampled_intervals, is_dry
from geonets.engineering.derived import evaluate_on_columns, get_parameter_names
from geonets.engineering.units import Array
from geonets.errors import require
from geonets.models.application import Application, FitContext
from geonets.models.model import Model, append_columns
from geonets.models.tasks import Columns
from geonets.serialization import stored_as

CLAY, REFUSAL, DRY = "clay-like: not susceptible", "refusal: too dense to liquefy", "above the water table"
UNDECIDED = "fine-grained, with no PI or class: valid only if non-plastic"


@stored_as("boring_logs")
@dataclass
class BoringLogs(Application):
    usage = "It also reads an SPT log, with depth, blow count, fines, unit weight and a soil class or PI."

    @classmethod
    def fit(cls, context: FitContext) -> Self | None:
        schema = context.dataset.schema
        has_log_inputs = set(schema.features) == set(MODEL_INPUTS) and len(schema.outputs) == len(schema.targets)
        return cls() if context.boring_logs and has_log_inputs else None

    def adjust_predictions(self, inputs: Mapping[str, Values], predicted: Values) -> Values:
        return get_array_namespace(predicted).where(is_dry(inputs), 0, predicted)

    def adjust_columns(self, model: Model, x: Array, columns: Columns, violations: Columns) -> None:
        if model.schema.classification:  # the prediction set of dry soil is {0}
            is_saturated = ~is_dry(dict(zip(model.schema.features, x.T, strict=True)))
            for suffix in ("low", "high"):
                columns[f"{model.schema.targets[0]}_{suffix}"] *= is_saturated

    def read_inputs(self, model: Model, table: Table) -> Array | None:
        if not is_boring_log(model, table):
            return None
        log = read_log(table)
        is_assessed = ~(log.is_clay_like | log.is_refusal)
        require(is_assessed.any(), f"{table.source} has only clay and refusals, which the model is not asked about.")
        return _stack_inputs(model, log)[is_assessed]

    def predict_table(self, model: Model, table: Table, level: float, **options: Any) -> pd.DataFrame:
        return _predict_log(model, table, level) if is_boring_log(model, table) else _predict_cases(model, table, level)


def is_boring_log(model: Model, table: Table) -> bool:
    """Return whether `model` reads logs and `table` is one, so that the model's inputs must first be computed."""
    return bool(model.find_application(BoringLogs)) and not all(
        model.schema.locate_column(table, name) for name in model.schema.features
    )


def _stack_inputs(model: Model, log: BoringLog) -> Array:
    return np.column_stack([log.inputs[name] for name in model.schema.features])


def _predict_log(model: Model, table: Table, level: float) -> pd.DataFrame:
    log = read_log(table)
    results = model.predict_columns(_stack_inputs(model, log), level=level)
    columns = _compute_profile(log) | _clear_rows(results, log.is_clay_like | log.is_refusal | is_dry(log.inputs))
    # These reappear among the results, in the same unit and with their missing values filled.
    repeated = [name for name in table.cells if name in columns and name not in log.unused_columns]
    notes = [f"Columns not used: {', '.join(log.unused_columns)}."] if log.unused_columns else []
    notes += filter(None, [table.describe_encoding()])
    return append_columns(table.cells.drop(columns=repeated), columns, notes)


def _predict_cases(model: Model, table: Table, level: float) -> pd.DataFrame:
    """Predict for a table that has the model's inputs already."""
    x, results = model.predict_rows(table, level)
    inputs = dict(zip(model.schema.features, x.T, strict=True))
    is_clay, is_undecided = screen_susceptibility(table)
    remarks = np.select([is_clay, is_dry(inputs), is_undecided], [CLAY, DRY, UNDECIDED], "")
    steps = _compute_procedure_columns(inputs, is_clay, inputs["n1_60"])
    return model.join_results(table, _clear_rows(results, is_clay) | steps | {"remark": remarks})


def _compute_procedure_columns(
    inputs: Mapping[str, Array], is_clay_like: np.ndarray, youd_n1_60: Array
) -> dict[str, Array]:
    """Boulanger & Idriss's steps and both factors of safety. They are empty for soil that is dry or clay-like."""
    with np.errstate(all="ignore"):
        columns = triggering.compute_boulanger_terms(
            *(inputs[name] for name in get_parameter_names(triggering.compute_boulanger_terms))
        )
    columns["youd_safety_factor"] = evaluate_on_columns(
        "youd", triggering.youd_safety_factor, {**inputs, "n1_60": youd_n1_60}
    )
    columns["boulanger_safety_factor"] = evaluate_on_columns("boulanger", triggering.boulanger_safety_factor, inputs)
    return {name: np.where(is_dry(inputs) | is_clay_like, np.nan, values) for name, values in columns.items()}


def _compute_profile(log: BoringLog) -> dict[str, np.ndarray]:
    """Return the intermediate columns of each sample, in the order of the calculation."""
    inputs, stress = log.inputs, log.inputs["sigma_v_eff_kpa"]
    youd_n1_60 = np.where(
        np.isnan(log.n60), inputs["n1_60"], log.n60 * triggering.compute_overburden_correction(stress)
    )
    steps = _compute_procedure_columns(inputs, log.is_clay_like, youd_n1_60)
    for name in ("youd_safety_factor", "boulanger_safety_factor"):
        steps[name] = np.where(
            log.is_refusal & ~is_dry(inputs) & ~log.is_clay_like, triggering.MAX_SAFETY_FACTOR, steps[name]
        )
    layer_safety = np.where(
        log.is_clay_like | log.is_refusal | (log.top_m == log.bottom_m), np.nan, _compute_layer_safety(log)
    )
    lpi_contributions, lpi = compute_lpi_terms(log.top_m, log.bottom_m, layer_safety), np.empty(len(stress))
    for rows in log.borehole_rows:
        lpi[rows] = lpi_contributions[rows].sum()
    remarks = np.select([log.is_clay_like, is_dry(inputs), log.is_refusal], [CLAY, DRY, REFUSAL], "").astype(object)
    for index in np.flatnonzero(is_dry(inputs) & ~np.isnan(layer_safety)):
        remarks[index] += f"; its soil below {log.top_m[index]:g} m has FS {layer_safety[index]:.2f}"
    return {
        "borehole": log.boreholes,
        **{name: inputs[name] for name in ("depth_m", "water_depth_m", "magnitude", "a_max_g", "fines_pct")},
        **{"sigma_v_kpa": inputs["sigma_v_kpa"], "sigma_v_eff_kpa": stress, "n60": log.n60, "n1_60": inputs["n1_60"]},
        **steps,
        **{"layer_top_m": log.top_m, "layer_bottom_m": log.bottom_m, "lpi_share": lpi_contributions, "lpi": lpi},
        "unsampled": _describe_unsampled(log),
        "remark": remarks,
    }


def _compute_layer_safety(log: BoringLog) -> Array:
    """A sample's factor of safety or, if it is dry, that of the same soil halfway down its layer's saturated part."""
    inputs = log.inputs
    depth = np.where(is_dry(inputs), (log.top_m + log.bottom_m) / 2, inputs["depth_m"])
    added = log.unit_weight_kn_m3 * (depth - inputs["depth_m"])
    added_pore = np.where(is_dry(inputs), compute_pore_pressure(depth, inputs["water_depth_m"]), 0)
    lower = {
        "depth_m": depth,
        "sigma_v_kpa": inputs["sigma_v_kpa"] + added,
        "sigma_v_eff_kpa": inputs["sigma_v_eff_kpa"] + added - added_pore,
    }
    return evaluate_on_columns("boulanger", triggering.boulanger_safety_factor, inputs | lower)


def _describe_unsampled(log: BoringLog) -> np.ndarray:
    """On each row of a borehole, the saturated soil that its LPI leaves out."""
    texts = np.empty(len(log.boreholes), dtype=object)
    for rows in log.borehole_rows:
        intervals = find_unsampled_intervals(
            log.top_m[rows], log.bottom_m[rows], log.inputs["water_depth_m"][rows].min()
        )
        texts[rows] = ", ".join(f"{top:.4g} to {bottom:.4g} m" for top, bottom in intervals)
    return texts


def _clear_rows(results: dict[str, np.ndarray], rows: np.ndarray) -> dict[str, np.ndarray]:
    """Return `results` with a probability of 0 and no flag in the `rows` of soil that cannot liquefy."""
    return {name: np.where(rows, "" if name == "outside_range" else 0, values) for name, values in results.items()}
