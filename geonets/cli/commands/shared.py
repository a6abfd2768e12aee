"""Terminal output that train, compare and tune have in common."""

import textwrap
from collections.abc import Sequence

from geonets.errors import require
from geonets.paths import CHECKPOINTS
from geonets.report.scores import build_score_table
from geonets.report.terminal import show_table
from geonets.report.verdict_table import build_verdict_table, format_verdict_title
from geonets.runs.config import load_config
from geonets.runs.recording import serialize_config
from geonets.runs.run import Run
from geonets.settings import dump_yaml

_LINE_WIDTH = 100


def print_config(arguments: Sequence[str], is_comparison: bool = False) -> bool:
    """Print the composed config as an experiment file if `arguments` contain `--cfg job`, and return whether so."""
    tokens = [
        token
        for argument in arguments
        for token in (argument.split("=", 1) if argument.startswith("--cfg=") else [argument])
    ]
    flag = next((token for token in tokens if token in ("--cfg", "-c")), None)
    if flag is None:
        return False
    index = tokens.index(flag)
    require(tokens[index + 1 : index + 2] == ["job"], f"{flag} takes the word job, as in --cfg job.")
    overrides = [token for token in tokens[:index] + tokens[index + 2 :] if token != "--resolve"]
    config = load_config(overrides, is_comparison=is_comparison)
    print(dump_yaml(serialize_config(config, [config.model])), end="")
    return True


def show_run(run: Run, notes: Sequence[str] = ()) -> None:
    """Print the verdict, the test scores, the results of the generalisation tests, and `notes`."""
    model, split_sizes = run.model, run.predictions.iloc[:, 1].value_counts()
    show_table(build_verdict_table(run.verdict, model.recipe["name"]), format_verdict_title(run.verdict))
    print(f"\n{run.verdict.sentence}")
    if splits := [split for split in run.metrics if split.startswith(("test", "nested"))]:
        table = build_score_table({split: run.metrics[split] for split in splits})
        hidden_columns = ["median_error", "p95_error", "vaf", "ratio_mean", "ratio_cov"]
        if model.schema.labels:  # too many for a line; the report has them
            hidden_columns += [f"coverage_{label}" for label in model.schema.labels]
        if splits == ["test"]:  # the title names it
            hidden_columns.append("split")
        title = (
            f"Scores on {split_sizes['test']:,} test rows, which played no part in training:"
            if "test" in split_sizes
            else ""
        )
        show_table(table.drop(columns=hidden_columns, errors="ignore"), title)
    if "test" in run.metrics:
        print(textwrap.fill(model.task.coverage_description, _LINE_WIDTH))
    if run.findings:
        print("\nGeneralisation to other kinds of rows:")
    for finding in run.findings:
        print(textwrap.fill(finding, _LINE_WIDTH, initial_indent="- ", subsequent_indent="  "))
    print("", *notes, f"Model: {'; '.join([model.recipe['name'], *model.pipeline.notes])}.", sep="\n")
    if model.contains_training_rows:
        print("This kind of model predicts from its training rows, so sharing its model directory shares them.")
    print(f"Saved in {run.folder}")
    if run.history is not None:
        print(f"Curves: tensorboard --logdir {CHECKPOINTS if run.folder.is_relative_to(CHECKPOINTS) else run.folder}")
