"""Search a model's settings with Optuna, then train the winner.

usage: geonets tune experiment=NAME|data.path=FILE … [model=net] [study.trials=100]

  study.trials=    the total: the same command with the same out= resumes up to it
  study.sampler=   tpe (default), cmaes, gp, random or grid
  study.workers=   processes on this machine
  study.storage=   postgresql://… to share a study between machines, with study.name=; by default a file in the run
  study.folds=5    study.prune=false    study.nested=true (an unbiased score for the whole search; 6 times the work)
  model.space.KEY= a list of choices, {low:1,high:9,log:true}, or null to fix that setting
  metric=  seed=0  out=DIR, and the data. and model. settings of `geonets train`
"""

from collections.abc import Sequence

from geonets import api
from geonets.cli.commands.shared import print_config, show_run
from geonets.report.terminal import format_number
from geonets.runs.recording import format_repeat_command
from geonets.runs.tuning.search import is_default


def run(arguments: Sequence[str]) -> None:
    if print_config(arguments):
        return
    tuned = api.tune(*arguments)
    best_trial = tuned.study.best_trial
    values = ", ".join(f"{name} {format_number(value)}" for name, value in best_trial.params.items())
    description = "the default" if is_default(best_trial) else values
    notes = [
        f"Best: trial {best_trial.number} ({description}), "
        f"cross-validated {tuned.metric} {format_number(best_trial.value)}.",
        f"Train it again: {format_repeat_command('train', tuned.folder / 'best.yaml')}",
        f"Browse the study: optuna-dashboard {tuned.storage_url}",
    ]
    show_run(tuned, notes)
