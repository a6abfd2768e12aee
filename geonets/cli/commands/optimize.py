"""Find the inputs that give the highest, the lowest or a required prediction.

usage: geonets optimize run=DIR goal=max [fixed.diameter_mm=400] [bounds.length_m=[20,35]]

  run=          a run's directory, or an experiment's name for its newest finished run
  goal=         max, min, or the number to reach
  target=       which output, for a model with several (default: the first); or the class whose probability is optimised
  fixed.NAME=   fix an input at a value
  bounds.NAME=  keep an input within [low,high]
  seed=0  out=DIR   by default a new subdirectory of the run
  trust_code=true   allow the import of a custom network class

The search stays in the applicability domain, and preserves the sums and ratios that all training rows satisfy.
The what-if curves vary one input of the optimum at a time.
"""

from collections.abc import Sequence

from geonets.report.terminal import show_model, show_table
from geonets.runs.optimizing import Settings, optimize_run
from geonets.runs.saved_run import SavedRun
from geonets.runs.scopes.commands import OPTIMIZE_SCOPES, Invocation
from geonets.scopes import validate_scopes
from geonets.settings import build_settings, parse_overrides


def run(arguments: Sequence[str]) -> None:
    overrides = parse_overrides(Settings, arguments)
    settings = build_settings(Settings, overrides)
    saved_run = SavedRun.open(settings.run, settings.trust_code)
    validate_scopes(OPTIMIZE_SCOPES, overrides, Invocation(settings, saved_run.model))
    optimum = optimize_run(saved_run, settings)
    show_model(saved_run.folder, saved_run.model)
    show_table(optimum.answer[saved_run.model.schema.features].T.reset_index().set_axis(["input", "value"], axis=1))
    print("", *optimum.sentences, f"Saved in {optimum.folder}", sep="\n")
