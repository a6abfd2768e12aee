"""Groups rows by origin (site, specimen or paper). Such rows are correlated, so no split may separate them."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from geonets.data.tables.checks import headers
from geonets.data.tables.checks.builder import DatasetBuilder
from geonets.data.tables.columns import MAX_LEVELS, factorize_labels, find_unit_in_cells, is_numeric
from geonets.data.tables.table import Table
from geonets.errors import require

MIN_GROUPS = 3  # one for the test and two for cross-validation
_CERTAIN, _LIKELY, _INFERRED_FROM_LABELS = range(3)  # confidence ranks of an origin column
_MAX_GROUP_FRACTION = 0.7  # of all rows
MIN_MERGED_FRACTION = 0.5  # of the groups that must remain after a merge
_HIGH_CARDINALITY = 10  # more labels than a categorical input usually has
_LOW_CARDINALITY = 5  # up to this count, labels alone do not indicate an origin
_MAX_DISTINCT_FRACTION = 0.5  # of a categorical input's cells
_MIN_ID_DENSITY = 0.5  # distinct integer ids over their range
_MIN_SERIALS, _MIN_SERIAL_FRACTION, _MAX_SERIAL_RANGE_RATIO = 5, 0.8, 1.5  # for labels such as S1, S2, …
_MAX_SPARSE_FRACTION = 0.5  # of rows with a label, if it is written once per block
_MIN_LABEL_CHANGE_FRACTION = 0.9  # of such labels that differ from the previous one
_MAX_BLOCKS_PER_LABEL = 2
_CALENDAR_YEARS = (1800, 2100)
_MAX_YEARS_PER_SOURCE = 2  # on average: an author may have several papers
_DITTO_MARKS = ('"', "〃", "''", "ditto", "do.", "idem", "ibid.")


def assign_groups(builder: DatasetBuilder) -> None:
    """Set `builder.group_ids` from the configured or detected origin columns, and drop those from the inputs."""
    candidates = [*builder.droppable_inputs, *builder.unassigned_columns]
    candidates = [name for name in candidates if name not in builder.group_columns]
    origin_ranks = {name: rank for name in candidates if (rank := _rank_origin(builder.table, name)) is not None}
    origins = [*builder.group_columns, *origin_ranks]
    years = [name for name in candidates if _contains_years(builder.table, name)]
    sources = [name for name in origins if name not in years and _is_source(builder.table, name)]
    for column in years:
        if column not in builder.accepted_columns and _is_publication_year(builder.table, column, sources):
            builder.drop_column(column, "the year of the source")
            if sources:
                origin_ranks.pop(column, None)  # unrelated papers share a year
            else:
                origin_ranks.setdefault(column, _INFERRED_FROM_LABELS)
    for column in origin_ranks:
        builder.drop_column(column, "it says where rows came from")
    if builder.group_columns:
        column_ids = np.column_stack([_compute_group_ids(builder.table, column) for column in builder.group_columns])
        builder.group_ids = [np.unique(column_ids, axis=0, return_inverse=True)[1].ravel()]
        if _are_singletons(builder.group_ids[0][builder.has_target]):
            _report_singletons(builder, builder.group_columns)
    elif builder.detect_groups and origin_ranks:
        _group_by_origins(builder, origin_ranks)
    for column in builder.group_columns:
        _fill_missing_labels(builder, column)


def merge_group_labels(labelings: Sequence[np.ndarray]) -> np.ndarray:
    """Return group ids [rows]: the connected components of rows with an equal label in any of `labelings` [rows].

    Labels and ids start at 0. Saved configs and studies depend on the dtype and on the order, that of `labelings[0]`.
    """
    first, *others = labelings
    if not others:
        return first
    offsets = np.cumsum([labels.max() + 1 for labels in labelings])  # each labeling has separate graph nodes
    edge_starts = np.tile(first, len(labelings))
    edge_ends = np.concatenate([first, *(offset + labels for offset, labels in zip(offsets, others, strict=False))])
    graph = coo_array((np.ones(len(edge_ends)), (edge_starts, edge_ends)), shape=(offsets[-1], offsets[-1]))
    return connected_components(graph, directed=False)[1][first]


def _rank_origin(table: Table, column: str) -> int | None:
    """Return the confidence rank that `column` identifies origins, or None if it does not."""
    if headers.is_comment(column):
        return None
    if not is_numeric(table, column):
        return _rank_text_origin(table, column)
    if not (headers.is_origin(column) or headers.is_possible_origin(column)):
        return None
    values = table.get_distinct_numbers(column)
    if len(values) < 2:
        return None
    are_integers = (values == values.round()).all()
    if headers.is_origin(column):
        is_measurement = headers.is_serial_number(column) and not are_integers  # ID is also the density index
        return None if is_measurement else _CERTAIN
    # Sparse integers under "Pile" may be diameters: 400, 600, 800.
    are_ids = are_integers and len(values) > min(_MIN_ID_DENSITY * np.ptp(values), _HIGH_CARDINALITY)
    return _LIKELY if are_ids or table.has_parse_errors(column) else None


def _rank_text_origin(table: Table, column: str) -> int | None:
    cells = [label for label in table.get_labels(column) if label is not None]
    labels = set(cells)
    if len(labels) < 2:
        return None
    if headers.is_origin(column):
        return _CERTAIN
    if headers.is_possible_origin(column):
        code_count = sum(len(label) == 1 or bool(re.search(r"\d|et al", label)) for label in labels)
        return _LIKELY if 2 * code_count > len(labels) or len(labels) > _LOW_CARDINALITY else None
    if find_unit_in_cells(table, column):
        return None
    if len(labels) > min(MAX_LEVELS, max(_MAX_DISTINCT_FRACTION * len(cells), _LOW_CARDINALITY)):
        return _INFERRED_FROM_LABELS
    if headers.is_category(column):
        return None
    return _INFERRED_FROM_LABELS if len(labels) >= _HIGH_CARDINALITY or _are_serials_or_citations(labels) else None


def _are_serials_or_citations(labels: set[str]) -> bool:
    """True for S1, S2, S3, S4, S5 and for Smith (1998); false for the grades C25, C30, C40."""
    if _are_citations(labels):
        return True
    serials = {int(match[1]) for label in labels if (match := re.fullmatch(r"\D+(\d{1,9})", label))}
    has_enough_serials = len(serials) >= max(_MIN_SERIALS, _MIN_SERIAL_FRACTION * len(labels))
    return has_enough_serials and max(serials) - min(serials) < _MAX_SERIAL_RANGE_RATIO * len(serials)


def _are_citations(labels: set[str]) -> bool:
    return 2 * sum(bool(re.search(r"et al|[^\W\d].*\b(19|20)\d\d", label)) for label in labels) > len(labels)


def _is_source(table: Table, column: str) -> bool:
    """Return whether the origin `column` identifies publications or laboratories, as opposed to sites or specimens."""
    return headers.is_source(column) or _are_citations(set(filter(None, table.get_labels(column))))


def _contains_years(table: Table, column: str) -> bool:
    if not headers.is_year(column):
        return False
    values = table.get_distinct_numbers(column)
    return len(values) > 1 and _CALENDAR_YEARS[0] <= float(np.median(values)) <= _CALENDAR_YEARS[1]


def _is_publication_year(table: Table, column: str, sources: list[str]) -> bool:
    """Return whether the header of the years in `column` says so, or they hardly vary within one of `sources`."""
    years = pd.Series(table.coerce_numbers(column))
    year_counts = (years.groupby(_compute_group_ids(table, source)).nunique().mean() for source in sources)
    return headers.is_source(column) or any(count <= _MAX_YEARS_PER_SOURCE for count in year_counts)


def _group_by_origins(builder: DatasetBuilder, ranks: dict[str, int]) -> None:
    """Start from the most certain origin column, and merge each other column that leaves enough groups to split."""
    ids = {column: _compute_group_ids(builder.table, column)[builder.has_target] for column in ranks}
    counts = {column: count_groups(ids[column]) for column in ranks}
    candidates = [column for column in ranks if not _are_singletons(ids[column])]
    if not candidates:
        _report_singletons(builder, list(ranks))
        return

    def get_priority(column: str) -> tuple[bool, bool, bool, int, int]:
        # A few labels that recur throughout the table, such as case 1 to 5 of each paper, are codes.
        is_code = counts[column] <= _HIGH_CARDINALITY and not _has_block_layout(*_encode_labels(builder.table, column))
        is_source = _is_source(builder.table, column) and not _contains_years(builder.table, column)
        return not _can_split(ids[column]), not is_source, is_code, ranks[column], counts[column]

    first, *others = sorted(candidates, key=get_priority)
    if counts[first] < MIN_GROUPS:
        reason = f'"{first}" says where rows came from, but two groups are too few to test on an unseen group.'
        hint = f"{builder.format_setting('categories', [first])} to use it as an input"
        require(
            ranks[first] != _CERTAIN,
            f"{builder.table.source}: {reason} Add data.group=null for scores within these two, or {hint}.",
        )
        builder.messages.append(f"{reason} The scores apply only within these two. Add {hint}.")
        return
    builder.group_columns, groups = [first], ids[first]
    for column in others:
        merged = merge_group_labels([groups, ids[column]])
        group_count, merged_count = count_groups(groups), count_groups(merged)
        if ranks[column] != _CERTAIN and counts[column] > group_count:
            continue  # a finer label, such as specimen A1, is unique only within its paper
        if not _can_split(merged) or merged_count < MIN_MERGED_FRACTION * min(group_count, counts[column]):
            builder.messages.append(f'Rows are not grouped by "{column}", because too few groups would remain.')
        elif merged_count < group_count:
            builder.group_columns, groups = [*builder.group_columns, column], merged
    builder.group_ids = [_compute_group_ids(builder.table, column) for column in builder.group_columns]
    names = " or ".join(f'"{column}"' for column in builder.group_columns)
    builder.messages.append(
        f"Rows that share {names} stay on one side of every split. data.group= names another column, or null."
    )


def _report_singletons(builder: DatasetBuilder, columns: list[str]) -> None:
    names = " and ".join(f'"{column}"' for column in columns)
    builder.messages.append(
        f"Every row has a unique {names}, so there is no grouping. If rows share a site or a source, name that "
        "column with data.group=."
    )


def count_groups(group_ids: np.ndarray) -> int:
    return len(np.unique(group_ids))


def _are_singletons(group_ids: np.ndarray) -> bool:
    return count_groups(group_ids) == len(group_ids)


def _can_split(group_ids: np.ndarray) -> bool:
    max_size = _MAX_GROUP_FRACTION * len(group_ids)
    return count_groups(group_ids) >= MIN_GROUPS and int(np.bincount(group_ids).max()) <= max_size


def _encode_labels(table: Table, column: str) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's label code, and a mask of the rows that have a label."""
    codes = factorize_labels(table, column)
    return codes, (codes >= 0) & ~table.cells[column].isin(_DITTO_MARKS).to_numpy()


def _has_block_layout(codes: np.ndarray, has_label: np.ndarray) -> bool:
    """Return whether labels start contiguous blocks of rows, as opposed to being shuffled with some missing."""
    block_count = 1 + np.count_nonzero(np.diff(codes[has_label]))
    is_sparse = has_label[0] and has_label.mean() <= _MAX_SPARSE_FRACTION
    is_written_once = is_sparse and block_count >= _MIN_LABEL_CHANGE_FRACTION * has_label.sum()
    return bool(is_written_once or block_count <= _MAX_BLOCKS_PER_LABEL * count_groups(codes[has_label]))


def _compute_group_ids(table: Table, column: str) -> np.ndarray:
    """Return ids [rows]. Labels in a block layout are forward-filled, and rows with no label have id 0."""
    codes, has_label = _encode_labels(table, column)
    labels = pd.Series(codes).where(has_label)
    if _has_block_layout(codes, has_label):
        labels = labels.ffill()
    return labels.fillna(-1).to_numpy(int) + 1


def _fill_missing_labels(builder: DatasetBuilder, column: str) -> None:
    """Report missing labels in `column`, and forward-fill inputs that are present on exactly the labeled rows."""
    codes, has_label = _encode_labels(builder.table, column)
    if has_label.all():
        return
    if not _has_block_layout(codes, has_label):
        builder.messages.append(f'Rows with no "{column}" form one group: there are {np.count_nonzero(~has_label):,}.')
        return
    cells, filled_inputs = builder.table.cells, {}
    if has_label.mean() <= _MAX_SPARSE_FRACTION:
        block_starts = np.maximum.accumulate(np.where(has_label, np.arange(len(has_label)), 0))
        for name in builder.inputs:
            if np.array_equal(cells[name].notna() & (cells[name] != ""), has_label):
                filled_inputs[name] = cells[name].to_numpy()[block_starts]
    if filled_inputs:
        builder.table = replace(builder.table, cells=cells.assign(**filled_inputs))
    for name in [column, *filled_inputs]:
        builder.messages.append(f'"{name}" is written once per block of rows, and is filled down to the next value.')
