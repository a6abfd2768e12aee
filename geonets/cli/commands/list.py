"""Show the experiments, tables and models, and the runs under checkpoints/.

usage: geonets list
"""

from collections.abc import Sequence

import pandas as pd

from geonets.data.tables.cards import list_table_names, read_card
from geonets.data.tables.loaders import DOWNLOAD_LOADERS
from geonets.errors import require
from geonets.paths import CHECKPOINTS, EXPERIMENTS, TABLES
from geonets.report.terminal import show_table
from geonets.settings import read_merged_yaml, read_yaml


def run(arguments: Sequence[str]) -> None:
    require(not arguments, "`geonets list` takes no arguments.")
    generic_models = list(read_yaml(EXPERIMENTS / "models" / "defaults.yaml"))
    origins = {name: read_card(TABLES / f"{name}.csv").origin for name in list_table_names()}
    rows = []
    for name in sorted(path.stem for path in EXPERIMENTS.glob("*.yaml")):
        values = read_merged_yaml(name, EXPERIMENTS, "experiment")
        specific_models = [model for model in values.get("models", []) if model not in generic_models]
        rows.append((name, values["description"], origins[values["data"]["table"]], " ".join(specific_models)))
    show_table(pd.DataFrame(rows, columns=["experiment", "predicts", "origin", "specific models"]))
    tables = [
        (name, origin, "downloaded on first use" if name in DOWNLOAD_LOADERS else "included")
        for name, origin in origins.items()
    ]
    show_table(pd.DataFrame(tables, columns=["table (data=)", "origin", "file"]))
    print(f"\nModels for any table: {', '.join(generic_models)}. CHAID, CART and logistic need classes.")
    run_directories = sorted(metrics_file.parent for metrics_file in CHECKPOINTS.glob("*/*/metrics.json"))
    print(f"\n{len(run_directories)} finished runs under {CHECKPOINTS}", *run_directories[-20:], sep="\n  ")
