"""Attribute each prediction to the inputs.

usage: geonets explain run=DIR [input=FILE]

  run=         a run's directory, or an experiment's name for its newest finished run
  input=       the rows to explain (read as by `predict`); by default the training rows, 200 at most
  method=      shapley (any model) or integrated_gradients (networks)
  waterfall=   the index of the row in the waterfall plot (default 0)
  background=  the number of training rows in the background distribution (default 100)
  tolerance=   the target error, as a fraction of the predictions' standard deviation (default 0.002)
  seed=0  out=DIR   by default a new subdirectory of the run
  trust_code=true   allow the import of a custom network class

Past 40 inputs, the default numbers of rows and background rows shrink in proportion. They also shrink for
integrated gradients through random Fourier features, which are slow.
"""

import textwrap
from collections.abc import Sequence

from geonets.data.tables.reading import FILE_ALIASES
from geonets.report.terminal import list_verdict_warnings, show_model, show_table
from geonets.runs.explaining import Settings, explain_run
from geonets.runs.saved_run import SavedRun
from geonets.runs.scopes.commands import EXPLAIN_SCOPES, Invocation
from geonets.scopes import validate_scopes
from geonets.settings import build_settings, parse_overrides


def run(arguments: Sequence[str]) -> None:
    overrides = parse_overrides(Settings, arguments, FILE_ALIASES)
    settings = build_settings(Settings, overrides)
    saved_run = SavedRun.open(settings.run, settings.trust_code)
    validate_scopes(EXPLAIN_SCOPES, overrides, Invocation(settings, saved_run.model))
    explanation = explain_run(saved_run, settings, arguments)
    show_model(saved_run.folder, saved_run.model)
    show_table(explanation.importance, explanation.title)
    shown_warnings = list_verdict_warnings(saved_run.model)
    notes = [explanation.convergence_note, *(text for text in explanation.warnings if text not in shown_warnings)]
    print("", *(textwrap.fill(note, 100) for note in notes), f"Saved in {explanation.folder}", sep="\n")
