"""Cross-validate several models on the same folds, and rank them.

usage: geonets compare experiment=NAME|FILE.yaml [models=[net,knn]] [cv.folds=5]
       geonets compare data.path=FILE data.target=COLUMN [data.group=COLUMN]

  models=            by default every model that suits the experiment
  cv.repeats=        by default 3, or 1 for over 2,000 rows or groups
  cv.folds=null      leave out one group at a time
  metric=            what to rank by: r2, rmse, mae, mape, rmse_ln, risk, brier, auc, …
  recipes.NAME.KEY=  a setting of one model, as in recipes.knn.n_neighbors=3
  init=RUN           adds `net` fine-tuned from a saved run, as `fine_tuned` (recipes.fine_tuned.KEY= sets it)
  seed=0  out=DIR  report=false, and the data. and prepare. settings of `geonets train`

The winner is written as best.yaml: an experiment that trains it on all rows.
"""

from collections.abc import Sequence

from geonets import api
from geonets.cli.commands.shared import print_config
from geonets.report.comparison_page import TIE_FOOTNOTE, summarize_leaderboard
from geonets.report.terminal import show_table
from geonets.runs.comparing import WINNER_FILE
from geonets.runs.recording import format_repeat_command


def run(arguments: Sequence[str]) -> None:
    if print_config(arguments, is_comparison=True):
        return
    comparison = api.compare(*arguments)
    title = f"Held-out scores over {comparison.split_count} folds, best {comparison.metric} first:"
    show_table(summarize_leaderboard(comparison.leaderboard, comparison.metric), title)
    print("", *comparison.messages, TIE_FOOTNOTE, sep="\n")
    train_command = format_repeat_command("train", comparison.folder / WINNER_FILE)
    print(f"Saved in {comparison.folder}\nTrain the winner on all rows: {train_command}")
