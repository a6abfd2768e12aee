"""Completes a model of format 1 with what only its run and the shipped cards record."""

from dataclasses import replace
from pathlib import Path

from geonets.data.tables.cards import list_table_names, read_card
from geonets.data.tables.relations import find_relations
from geonets.models.model import Model
from geonets.paths import TABLES
from geonets.runs.directories import read_init_directory
from geonets.runs.migrations.configs import get_network_defaults


def upgrade_model(model: Model, run_directory: Path) -> None:
    """Add the relations between inputs, the input descriptions and the network defaults, in place."""
    if not model.embedded_rows:  # only format 1 stored its training rows in the model
        return
    model.domain.relations = find_relations(model.schema.mask_categories(model.embedded_rows["x"]))
    if model.is_network:
        is_fine_tuned = read_init_directory(run_directory) is not None
        model.recipe["defaults"] = get_network_defaults(model.recipe["settings"], is_fine_tuned)
    for card in (read_card(TABLES / f"{name}.csv") for name in list_table_names() if model.card.title):
        if card.title == model.card.title:
            holds_for = card.holds_for if card.credit == model.card.credit else ""  # the credit names the records
            model.card = replace(model.card, inputs=card.inputs, row=card.row, holds_for=holds_for)
