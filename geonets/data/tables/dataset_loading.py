"""Builds a `Dataset` of numeric arrays from a table, with a record of how each column was used."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from geonets.data.tables.blocks import find_design_factor, is_designed_grid, label_rows, merge_blocks, merge_replicates
from geonets.data.tables.cards import Card, compute_sha256, list_table_names, read_card
from geonets.data.tables.checks import CHECKS
from geonets.data.tables.checks.builder import DatasetBuilder
from geonets.data.tables.checks.groups import MIN_GROUPS, merge_group_labels
from geonets.data.tables.column_names import ColumnResolver
from geonets.data.tables.columns import MIN_CLASS_ROWS
from geonets.data.tables.data_settings import DataSettings
from geonets.data.tables.dataset import Dataset
from geonets.data.tables.downloads import fetch_file
from geonets.data.tables.loaders import BUNDLED_LOADERS, DOWNLOAD_LOADERS
from geonets.data.tables.names import find_column
from geonets.data.tables.reading import MAX_COLUMNS, MAX_ROWS, read_table, wrap_frame
from geonets.data.tables.schema import Schema
from geonets.data.tables.spectra import add_spectral_inputs
from geonets.data.tables.table import Table
from geonets.engineering.units import Array
from geonets.errors import InputError, require, require_choice
from geonets.paths import TABLES

_MIN_ROWS = 20
_MAX_ANALYSES = 5_000_000


def load_dataset(settings: DataSettings, frame: pd.DataFrame | None = None) -> Dataset:
    """Read and check the table that `settings` name. `frame`, if passed, replaces the file."""
    if settings.table:
        require_choice("table", settings.table, list_table_names())
    if frame is None:
        table, card, path = _read_source(settings)
        if card.has_spectra:
            table = add_spectral_inputs(table, path)
    else:
        is_within_limits = len(frame) <= MAX_ROWS and frame.shape[1] <= MAX_COLUMNS
        require(is_within_limits, f"A table has {MAX_ROWS:,} rows and {MAX_COLUMNS} columns at most. Use a sample.")
        require(frame.size, "The DataFrame is empty.")
        table, card = wrap_frame(frame, "The DataFrame"), Card()
    # An experiment's card supplies the default column names for the user's table too.
    defaults = read_card(TABLES / f"{settings.table}.csv") if settings.table else card
    dataset = make_dataset(table, settings, card, defaults)
    return replace(dataset, frame=frame, sha256=compute_sha256(path) if frame is None else "")


def _read_source(settings: DataSettings) -> tuple[Table, Card, Path]:
    if settings.path:
        path = Path(settings.path)
        card_path = TABLES / f"{settings.table}.csv" if settings.table else path
        targets = [settings.columns.get(name, name) for name in settings.target or read_card(card_path).targets]
        return read_table(path, settings, targets), read_card(path), path
    require(settings.table, "Name the data: experiment=NAME, or data.path=FILE data.target=COLUMN.")
    path = TABLES / f"{settings.table}.csv"
    if settings.table in BUNDLED_LOADERS:
        return wrap_frame(BUNDLED_LOADERS[settings.table](path), path.name), read_card(path), path
    if settings.table not in DOWNLOAD_LOADERS:
        return replace(read_table(path), notes=[]), read_card(path), path
    file_name, loader = DOWNLOAD_LOADERS[settings.table]
    try:
        download_path = fetch_file(file_name)
    except InputError as error:
        hint = f" Or try the simulated table: data={settings.offline_table}." if settings.offline_table else ""
        raise InputError(f"{error}{hint}") from None
    return wrap_frame(loader(download_path), file_name), read_card(path), download_path


def make_dataset(
    table: Table, settings: DataSettings, card: Card | None = None, defaults: Card | None = None
) -> Dataset:
    """Resolve the columns that `settings` name, run the checks, and convert the remaining cells to arrays.

    Args:
        card: the card of `table`.
        defaults: the card that supplies the inputs, targets and group that `settings` omit.
    """
    card, defaults = card or Card(), defaults or Card()
    resolver = ColumnResolver(table.add_missing_codes(settings.missing), settings, defaults)
    builder = resolver.create_builder(detect_groups=not card.features)  # otherwise the card defines the groups
    for check in CHECKS:
        check(builder)
    require(builder.inputs, f"{table.source} has no usable input column besides the target.")
    dataset = _build_dataset(builder, resolver.create_schema(builder))
    dataset.card = replace(card, inputs=defaults.inputs | card.inputs, row=card.row or defaults.row)
    dataset.other_targets = [name for name in defaults.targets if name not in dataset.schema.targets]
    _validate_size(dataset)
    if not dataset.schema.classification:
        dataset.collapses = _build_collapse_dataset(builder, dataset.schema, card if card.collapses else defaults)
    return dataset


def _build_collapse_dataset(builder: DatasetBuilder, schema: Schema, card: Card) -> Dataset | None:
    """Expand collapse counts to one row per analysis. Rows with no target are included: they contain the collapses."""
    table = builder.table
    count_column = find_column(card.collapses, table.cells) if card.collapses else None
    total_column = find_column(card.analyses, table.cells) if card.analyses else None
    if not (count_column and builder.group_ids) or (card.analyses and not total_column):
        return None
    counts = table.get_numbers(count_column)
    totals = table.get_numbers(total_column) if total_column else np.ones(len(table.cells))
    require(
        ((counts >= 0) & (counts <= totals)).all() and totals.sum() <= _MAX_ANALYSES,
        f'{table.source}: "{count_column}" must count each row\'s collapses, of {_MAX_ANALYSES:,} analyses at most.',
    )
    rows = np.arange(len(counts)).repeat(totals.astype(int))
    is_collapse = np.arange(len(rows)) - np.searchsorted(rows, rows) < counts[rows]
    x, y = schema.read_inputs(table)[rows], is_collapse[:, None].astype(float)
    groups = merge_group_labels(builder.group_ids)[rows]
    collapse_schema = replace(schema, targets=["collapse"], classification=True)
    return Dataset(collapse_schema, x, y, builder.row_indices[rows], groups, builder.group_columns)


def _build_dataset(builder: DatasetBuilder, schema: Schema) -> Dataset:
    table = builder.table
    x = schema.read_inputs(table)
    if builder.classes is None:
        targets = zip(schema.targets, builder.targets, strict=True)
        y = np.column_stack([schema.read_numbers(table, name, column) for name, column in targets])
    else:
        y = builder.classes[:, None]
    indices = np.flatnonzero(np.isfinite(y).any(axis=1))
    derived = schema.features[len(builder.inputs) :]
    notes = [*table.notes, *(f"{name} derived from the other columns" for name in derived)]
    if len(indices) < len(y):
        notes.append(f"{len(y) - len(indices)} rows with no target left out")
    require(len(indices), f"{table.source} has no row with a target.")
    x, y = x[indices], y[indices]
    if partial_count := np.isnan(y).any(axis=1).sum():
        notes.append(f"{partial_count} rows lack some targets, and are used for the others")
    row_ids = label_rows(np.hstack([x, y]))
    if duplicate_count := len(row_ids) - (row_ids.max() + 1):
        notes.append(f"{duplicate_count} duplicate rows grouped with their originals in every split")
    groups = merge_group_labels([row_ids, *(ids[indices] for ids in builder.group_ids)])
    messages = [*builder.messages, *schema.describe_conversions(table, [*schema.features, *schema.targets])]
    roles = _describe_roles(builder, schema, x)
    dataset = Dataset(schema, x, y, builder.row_indices[indices], groups, builder.group_columns)
    dataset = replace(dataset, source=table.source, notes=notes, check_messages=messages, roles=roles)
    detect_blocks = builder.detect_groups and not builder.settings.group
    return _add_inferred_groups(dataset, detect_blocks) if builder.settings.infer_groups else dataset


def _add_inferred_groups(dataset: Dataset, detect_blocks: bool) -> Dataset:
    """Group replicates, and also blocks if `detect_blocks` is true."""
    x, numeric_x, messages = dataset.x, dataset.schema.mask_categories(dataset.x), list(dataset.check_messages)
    groups = merge_replicates(x, numeric_x, dataset.groups, has_named_groups=bool(dataset.group_columns))
    if groups is not dataset.groups:
        messages.append("Rows with identical inputs are replicates, and stay on one side of every split.")
    block_columns: list[int] = []
    if detect_blocks:
        groups, block_columns = merge_blocks(numeric_x, groups, has_named_groups=bool(dataset.group_columns))
    names = [dataset.schema.features[index] for index in block_columns]
    if names:
        messages.append(
            f"Blocks of rows share the values of {', '.join(names)}, as tests from one site or series do. Each block "
            "stays on one side of every split, so the scores are for a new block. data.group= names a column "
            "instead, or null."
        )
    is_grid = not dataset.group_columns and is_designed_grid(x, block_columns)
    dataset = replace(dataset, groups=groups, block_inputs=names, is_grid=is_grid, check_messages=messages)
    if (
        detect_blocks
        and not dataset.has_groups
        and (index := find_design_factor(numeric_x, is_grid=is_grid)) is not None
    ):
        dataset.design_factor = dataset.schema.features[index]
    return dataset


def _describe_roles(builder: DatasetBuilder, schema: Schema, x: Array) -> dict[str, str]:
    target_role = f"target, {len(schema.labels) or 'two'} classes" if schema.classification else "target"
    roles = dict.fromkeys(builder.table.cells, "not used") | builder.roles
    roles |= dict.fromkeys(builder.group_columns, "group") | dict.fromkeys(builder.targets, target_role)
    for name, column, missing_count in zip(schema.features, builder.inputs, np.isnan(x).sum(axis=0), strict=False):
        kind = f"category of {len(schema.categories[name])}" if name in schema.categories else "number"
        roles[column] = f"input, {kind}"
        if missing_count:
            roles[column] += f", {missing_count} missing (imputed from training rows)"
    return roles


def _validate_size(dataset: Dataset) -> None:
    source, schema, group_count = dataset.source, dataset.schema, len(np.unique(dataset.groups))
    row_count = len(dataset.y) if dataset.group_columns else label_rows(np.hstack([dataset.x, dataset.y])).max() + 1
    require(
        row_count >= _MIN_ROWS,
        f"{source} has {row_count} distinct rows with a target. At least {_MIN_ROWS} are needed.",
    )
    require(
        group_count >= MIN_GROUPS,
        f"{source}: {', '.join(dataset.group_columns)} defines {group_count} groups, and splits need {MIN_GROUPS}. "
        "Use data.group=null.",
    )
    for name, target in zip(schema.targets, dataset.y.T, strict=True):
        values = target[~np.isnan(target)]
        require(
            len(values) >= _MIN_ROWS,
            f'{source}: "{name}" has {len(values)} values, and {_MIN_ROWS} are needed. Remove it from data.target=.',
        )
        require(np.ptp(values) > 0, f'{source}: "{name}" has a single {"class" if schema.classification else "value"}.')
    if dataset.classes is not None:
        min_count = np.bincount(dataset.classes.astype(int)).min()
        require(
            min_count >= MIN_CLASS_ROWS,
            f"{source}: one class has {min_count} rows. At least {MIN_CLASS_ROWS} are needed.",
        )
