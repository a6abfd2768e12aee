"""Write a model as a spreadsheet calculator, a LaTeX equation or an ONNX file.

usage: geonets export run=DIR output=FILE

  run=        a run's directory, or an experiment's name for its newest finished run
  output=     .xlsx: live formulas for Excel and LibreOffice, with the interval and a mark on inputs out of range
              .tex: the equation and its tables of weights
              .onnx: a network with its preprocessing (needs the extra `onnx`)
  level=0.9   the coverage of the workbook's interval
  most_rise=0.25    refuse a distilled model whose held-out error exceeds the original's by more than this fraction
  overwrite=true    allows output= to replace a file
  trust_code=true   allow the import of a custom network class

A linear model or a plain single network is written exactly. For .xlsx and .tex, any other model is first distilled:
a network with one small hidden layer is trained on its predictions. No file contains a training row.
"""

from collections.abc import Sequence

from geonets.report.terminal import show_model
from geonets.runs.exporting import Settings, export_run
from geonets.runs.saved_run import SavedRun
from geonets.settings import build_settings, parse_overrides


def run(arguments: Sequence[str]) -> None:
    overrides = parse_overrides(Settings, arguments)
    settings = build_settings(Settings, overrides)
    saved_run = SavedRun.open(settings.run, settings.trust_code)
    sentences = export_run(saved_run, overrides)
    show_model(saved_run.folder, saved_run.model)
    print(*sentences, f"Wrote {settings.output}.", sep="\n")
