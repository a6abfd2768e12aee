"""The scopes of the settings of every command except train, compare and tune."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from geonets.data.tables.cli_inputs import resolve_cli_input
from geonets.data.tables.names import find_column
from geonets.data.tables.spectra import SPECTRAL_INPUTS
from geonets.runs.scopes.files import build_record_file_scopes, build_table_file_scopes
from geonets.scopes import ALWAYS, Condition, Override, Scopes


@dataclass
class Invocation:
    """The context of a command's conditions."""

    settings: Any  # the command's `Settings`
    model: Any = None  # the `Model` of `run=`
    has_rows: bool = False  # explain: a Python caller passed a DataFrame
    is_boring_log: Callable[[], bool] = bool  # predict: reads the input, so it is called on demand
    kind: str = ""  # simulate: the kind in the experiment's file


def _require_settings(description: str, predicate: Callable[[Any], object]) -> Condition[Invocation]:
    return Condition(description, lambda call, _: predicate(call.settings), allows_empty=True)


def _has_prediction_figure(call: Invocation, _: Override) -> bool:
    return bool(call.settings.spectrum or call.settings.records or call.is_boring_log())


def _is_read_from_row(call: Invocation, override: Override) -> bool:
    return not ((call.settings.spectrum or call.settings.records) and find_column(override.subkey, SPECTRAL_INPUTS))


def _is_approximated(call: Invocation, _: Override) -> bool:
    from geonets.evaluation.attributions import MAX_EXACT_INPUTS  # Captum is slow to import

    return call.settings.method != "shapley" or len(call.model.schema.features) > MAX_EXACT_INPUTS


def _is_free_input(call: Invocation, override: Override) -> bool:
    fixed = [resolve_cli_input(call.model.schema, "fixed", key)[0] for key in call.settings.fixed]
    return resolve_cli_input(call.model.schema, "bounds", override.subkey)[0] not in fixed


def _get_output_suffix(settings: Any) -> str:
    return Path(settings.output).suffix.lower()


_INPUT = _require_settings("with input=FILE", lambda settings: settings.input)
_INPUT_FILE_SCOPES: Scopes[Invocation] = build_table_file_scopes(lambda call: call.settings.input, "input")
_ROWS = _require_settings("with input=FILE or row.NAME=VALUE", lambda settings: settings.input or settings.row)
_OUTPUT = _require_settings("with input=FILE or output=FILE", lambda settings: settings.input or settings.output)
_LISTED_FRAMES = _require_settings("without family=", lambda settings: not getattr(settings, "family", 0))
_INTENSITY_LEVELS = _require_settings("without scales=", lambda settings: settings.scales is None)

PREDICT_SCOPES: Scopes[Invocation] = {
    **dict.fromkeys(["run", "input", "trust_code"], ALWAYS),
    **dict.fromkeys(["missing", "spectrum", "records", "level", "output"], (_ROWS,)),
    **_INPUT_FILE_SCOPES,
    **build_record_file_scopes(lambda settings: [settings.records] if settings.records else []),
    "row.*": [Condition("without spectrum= and records=, which determine that input", _is_read_from_row)],
    "exclude": [_INPUT],
    "overwrite": [_OUTPUT],
    "figure_format": [_OUTPUT, Condition("to a boring log, or with spectrum= or records=", _has_prediction_figure)],
}

EXPLAIN_SCOPES: Scopes[Invocation] = {
    **dict.fromkeys(["run", "method", "waterfall", "background", "seed", "out", "trust_code"], ALWAYS),
    **_INPUT_FILE_SCOPES,
    "input": [Condition("without a DataFrame of rows", lambda call, _: not call.has_rows, allows_empty=True)],
    "missing": [_INPUT],
    "tolerance": [Condition("to integrated gradients and to sampled Shapley values, not exact ones", _is_approximated)],
}

OPTIMIZE_SCOPES: Scopes[Invocation] = {
    **dict.fromkeys(["run", "goal", "target", "fixed.*", "seed", "out", "trust_code"], ALWAYS),
    "bounds.*": [Condition("to an input without a fixed. value", _is_free_input)],
}

EXPORT_SCOPES: Scopes[Invocation] = {
    **dict.fromkeys(["run", "output", "overwrite", "trust_code"], ALWAYS),
    "level": [_require_settings("to an .xlsx output", lambda settings: _get_output_suffix(settings) == ".xlsx")],
    "most_rise": [
        _require_settings("to an .xlsx or .tex output", lambda settings: _get_output_suffix(settings) != ".onnx")
    ],
}

MOTIONS_SCOPES: Scopes[Invocation] = {
    **dict.fromkeys(["input", "periods", "damping", "output", "figure_format", "overwrite"], ALWAYS),
    **build_record_file_scopes(lambda settings: [settings.input]),
}

# Each kind has its own `Settings`, so the key of another kind is already refused as unknown.
SIMULATE_SCOPES: Scopes[Invocation] = {
    **dict.fromkeys(["experiment", "output", "overwrite", "records", "only", "notes", "holds_for"], ALWAYS),
    **dict.fromkeys(["family", "scales", "measure", "softening", "time_step_s", "analyses"], ALWAYS),
    **dict.fromkeys(["rows", "period_s", "cy", "intensity_g", "damping", "noise"], ALWAYS),
    **dict.fromkeys(["site.width_m", "site.ultimate_settlement", "site.damping"], ALWAYS),
    **build_record_file_scopes(lambda settings: settings.records),
    "kind": [Condition("in an experiment's file", lambda call, override: override.value == call.kind)],
    "seed": [
        Condition(
            "to generated cases, and not to the frames listed in an experiment",
            lambda call, _: call.kind != "frames" or call.settings.family,
        )
    ],
    "figure_format": [
        _require_settings(
            "to listed frames and to footings, which have figures",
            lambda settings: any(suffix.endswith(".svg") for suffix in settings.sidecar_suffixes),
        )
    ],
    "frames": [_LISTED_FRAMES],
    "levels": [_INTENSITY_LEVELS],
    "highest_g": [_INTENSITY_LEVELS],
    "drift_limits": [_INTENSITY_LEVELS, _LISTED_FRAMES],
}

# The `data.` settings also have their scopes in `RUN_SCOPES`.
REPRODUCE_SCOPES: Scopes[Invocation] = {
    **dict.fromkeys(["paper", "repeats", "seed", "out"], ALWAYS),
    "data.*": [Condition("with one paper=", lambda call, _: call.settings.paper)],
}
