"""Infers whether the task is regression or classification, and encodes the classes."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from geonets.data.tables.checks.builder import DatasetBuilder
from geonets.data.tables.columns import BOOLEAN_LABELS, MIN_CLASS_ROWS, encode_binary_labels, is_numeric
from geonets.data.tables.names import format_list_setting, normalize_label
from geonets.data.tables.table import CellError
from geonets.errors import InputError, require, require_choice

_MAX_CLASSES = 20
_MAX_AMBIGUOUS_INTEGERS = 10  # a target with so few distinct integers may contain class codes


def infer_task(builder: DatasetBuilder) -> None:
    """Set `builder.classes` for a classification target. Raise if the task is ambiguous."""
    task, positive = builder.settings.task, builder.settings.positive
    table, column = builder.table, builder.targets[0]
    if task is not None:
        require_choice("data.task", task, ("number", "classes"))
    if task == "number":
        require(positive is None, "data.positive= names a class, but data.task=number. Remove one of the two.")
        return
    if len(builder.targets) > 1:
        require(task is None, "data.task=classes takes one target.")
    elif positive is not None:
        _encode_one_vs_rest(builder, positive)
    elif not is_numeric(table, column) or set(table.get_distinct_numbers(column)) in ({0}, {1}, {0, 1}):
        _encode_boolean_or_text(builder)
    elif task == "classes":
        values = table.get_distinct_numbers(column)
        if len(values) == 2:
            _encode_one_vs_rest(builder, f"{values[1]:.15g}")
        else:
            labels = [None if np.isnan(value) else f"{value:.15g}" for value in table.get_numbers(column)]
            _encode_multiclass(builder, labels, float)
    if builder.classes is None and not builder.is_task_known:
        for name in builder.targets:
            _validate_no_class_codes(builder, name)


def _count_labels(builder: DatasetBuilder) -> Counter[str]:
    return Counter(normalize_label(label) for label in builder.table.get_labels(builder.targets[0]) if label)


def _validate_no_class_codes(builder: DatasetBuilder, column: str) -> None:
    values = builder.table.get_distinct_numbers(column)
    if 1 < len(values) <= _MAX_AMBIGUOUS_INTEGERS and (values == values.round()).all() and not set(values) <= {0, 1}:
        raise InputError(
            f'{builder.table.source}, column "{column}" contains only {", ".join(f"{value:g}" for value in values)}. '
            "If these are classes, add data.task=classes; if they are quantities, add data.task=number. "
            "List missing-value codes in data.missing=."
        )


def _encode_boolean_or_text(builder: DatasetBuilder) -> None:
    table, column, counts = builder.table, builder.targets[0], _count_labels(builder)
    is_mostly_boolean = 2 * sum(counts[label] for label in BOOLEAN_LABELS) > counts.total()
    if is_numeric(table, column) and not table.has_parse_errors(column):
        builder.classes = table.get_numbers(column)
    elif is_mostly_boolean and not _has_non_boolean_classes(builder, counts):
        hint = "; if it is a third class, add data.task=classes"
        builder.classes = encode_binary_labels(table, column, BOOLEAN_LABELS, hint)
    else:
        _encode_multiclass(builder, table.get_labels(column), normalize_label)


def _has_non_boolean_classes(builder: DatasetBuilder, counts: Counter[str]) -> bool:
    """Label F may mean flexure. A third label beside both yes and no may mean missing, so it requires data.task."""
    has_both_booleans = {BOOLEAN_LABELS[label] for label in counts if label in BOOLEAN_LABELS} == {0, 1}
    has_other_class = any(label not in BOOLEAN_LABELS and count >= MIN_CLASS_ROWS for label, count in counts.items())
    return has_other_class and (builder.settings.task == "classes" or not has_both_booleans)


def _encode_multiclass(builder: DatasetBuilder, labels: list[str | None], sort_key: Callable[[str], Any]) -> None:
    table, column = builder.table, builder.targets[0]
    keys = pd.Series(labels, dtype=object).map(normalize_label, na_action="ignore")
    spellings = pd.Series(labels, dtype=object).groupby(keys).first()
    require(
        len(spellings) <= _MAX_CLASSES,
        f'{table.source}, column "{column}" has {len(spellings)} classes, over the limit of {_MAX_CLASSES}. '
        "Merge some, or name the positive class with data.positive=.",
    )
    if len(spellings) <= 2:
        raise _build_positive_class_error(builder)
    counts = keys.value_counts()
    if (rare_keys := counts.index[counts < MIN_CLASS_ROWS]).size:
        reason = f"has fewer than {MIN_CLASS_ROWS} rows, too few for a class"
        errors = [CellError(column, np.flatnonzero(keys == key), f'"{spellings[key]}" {reason}') for key in rare_keys]
        setting = format_list_setting("data.missing", [*builder.settings.missing, *spellings[rare_keys]])
        hint = f"Correct it, merge it with another, or leave it out with {setting}."
        raise InputError(f"{table.format_errors(errors)} {hint}")
    builder.class_labels = sorted(spellings, key=sort_key)
    class_indices = {normalize_label(label): index for index, label in enumerate(builder.class_labels)}
    builder.classes = keys.map(class_indices).to_numpy(dtype=float)
    sizes = ", ".join(f"{label} ({counts[normalize_label(label)]:,} rows)" for label in builder.class_labels)
    builder.messages.append(f'"{column}" has {len(builder.class_labels)} classes: {sizes}.')


def _build_positive_class_error(builder: DatasetBuilder) -> InputError:
    source, column, counts = builder.table.source, builder.targets[0], _count_labels(builder)
    if len(counts) < 2:
        return InputError(f'{source}: "{column}" has a single class.')
    return InputError(
        f'{source}, column "{column}" contains {len(counts)} classes other than yes and no. '
        f"Name the positive class, as in data.positive={min(counts, key=counts.__getitem__)}."
    )


def _encode_one_vs_rest(builder: DatasetBuilder, positive: str) -> None:
    table, column, counts = builder.table, builder.targets[0], _count_labels(builder)
    numeric_labels = (f"{value:.15g}" for value in table.get_distinct_numbers(column))
    if not table.has_parse_errors(column) and positive in numeric_labels:
        values = table.get_numbers(column)
        builder.classes = np.where(np.isnan(values), np.nan, values == float(positive))
    else:
        require(
            normalize_label(positive) in counts,
            f'{table.source}, column "{column}" does not contain "{positive}". {table.describe_encoding()}'.strip(),
        )
        negatives = [label for label, _ in counts.most_common() if label != normalize_label(positive)]
        if column not in builder.accepted_columns:  # a rare label is more likely a typo than a class
            negatives = negatives[:1] + [label for label in negatives[1:] if counts[label] >= MIN_CLASS_ROWS]
        class_by_key = {normalize_label(positive): 1} | dict.fromkeys(negatives, 0)
        hint = f"; if it belongs to the negative class, add {builder.format_setting('accept', [column])}"
        builder.classes = encode_binary_labels(table, column, class_by_key, hint)
    builder.messages.append(f'Class 1 is "{column}" = {positive}, and class 0 is the rest.')
