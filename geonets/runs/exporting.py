"""`geonets export`: a run's model as a workbook, a LaTeX file or an ONNX file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from omegaconf import MISSING

from geonets.errors import require, require_number
from geonets.exporting.closed_form import ClosedForm, build_distilled_form, build_exact_form
from geonets.exporting.latex_file import format_latex
from geonets.exporting.workbook import write_workbook
from geonets.models.intervals import LEVEL, LEVELS
from geonets.models.recipe import Recipe
from geonets.paths import write_atomically, write_text
from geonets.report.terminal import show_progress
from geonets.runs.directories import read_init_directory
from geonets.runs.saved_run import SavedRun
from geonets.runs.scopes.commands import EXPORT_SCOPES, Invocation
from geonets.scopes import validate_scopes
from geonets.settings import build_settings, to_serializable
from geonets.source_files import find_import_paths

MAX_ERROR_INCREASE = 0.25
_TRUSTED_CLASS = re.compile(r"(geonets\.networks|torch\.nn|torch\.optim(\.lr_scheduler)?)\.[A-Z]\w+")


@dataclass
class Settings:
    run: str = MISSING  # a run's directory, or an experiment's name for its newest finished run
    output: str = MISSING  # an .xlsx, .tex or .onnx file
    level: float = LEVEL  # the fraction of rows that the workbook's interval should cover
    most_rise: float = MAX_ERROR_INCREASE  # refuse a distilled model whose error increases by more than this fraction
    overwrite: bool = False  # allows `output` to replace existing files
    trust_code: bool = False  # allow the import of a custom network class


def export_run(run: SavedRun, overrides: Mapping[str, Any]) -> list[str]:
    """Write the output that `overrides` of `Settings` describe, and return sentences on how it relates to the model."""
    values = {"run": run.folder, "trust_code": run.trust_code, **overrides}
    settings = build_settings(Settings, to_serializable("export", values))
    path, run = Path(settings.output), SavedRun(run.folder, run.model, trust_code=settings.trust_code)
    suffix = path.suffix.lower()
    require(suffix in (".xlsx", ".tex", ".onnx"), f"{path}: the output must be .xlsx, .tex or .onnx.")
    require(not path.is_dir(), f"{path} is a directory. Name a file.")
    require(
        settings.overwrite or not path.exists(),
        f"output= would replace {path}. Choose another name, or add overwrite=true.",
    )
    require_number("level", settings.level, LEVELS[0], LEVELS[-1])
    require_number("most_rise", settings.most_rise, 0, 1e9)
    validate_scopes(EXPORT_SCOPES, overrides, Invocation(settings))
    if suffix == ".onnx":
        from geonets.exporting.onnx_file import write_onnx  # PyTorch is slow to import, and a linear model does without

        with write_atomically(path) as temporary_path:
            write_onnx(run.model, temporary_path)
        return [f"This is the model {run.model.recipe['name']} exactly, without its intervals."]
    form = build_exact_form(run.model) or _distill_run(run, settings.most_rise)
    if suffix == ".tex":
        write_text(path, format_latex(form))
    else:
        with write_atomically(path) as temporary_path:
            write_workbook(form, settings.level, temporary_path)
    return form.sentences


def _distill_run(run: SavedRun, max_error_increase: float) -> ClosedForm:
    """Distillation trains the run's recipe again on folds, to measure the error that it adds."""
    rows = run.require_training_rows("is needed to distil the model into an equation")
    recipe = Recipe.from_dict(run.model.recipe)
    require(
        run.trust_code or all(map(_TRUSTED_CLASS.fullmatch, find_import_paths(recipe.settings))),
        f"Distilling trains {run.folder} again, which imports a class. If you trust that code, add trust_code=true.",
    )
    if init_directory := read_init_directory(run.folder):
        pretrained = run.open_pretrained_run()
        require(pretrained, f"{run.folder} was fine-tuned from {init_directory}, which is needed too.")
        recipe = replace(recipe, init=pretrained.model.pipeline if pretrained else None)
    with show_progress("Distilling", transient=True):
        return build_distilled_form(run.model, recipe, rows, max_error_increase)
