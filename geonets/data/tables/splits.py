"""Grouped, stratified train/test splits."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from geonets.errors import require

type Rows = np.ndarray
type Seed = int | list[int]  # a list selects an independent random stream of one seed


@dataclass(frozen=True, eq=False)
class Split:
    """Row indices to train on and to predict. It unpacks as `train, test`, like a split of scikit-learn."""

    train: Rows
    test: Rows
    fold: int = 0  # within its repeat
    repeat: int = 0

    def __iter__(self) -> Iterator[Rows]:
        return iter((self.train, self.test))


def compute_group_classes(groups: Rows, classes: Rows | None) -> tuple[Rows, Rows]:
    """Return each row's 0-based group index, and each group's most frequent class (0 if `classes` is None)."""
    group = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(group)
    if classes is None:
        return group, np.zeros(len(sizes), dtype=int)
    counts = np.zeros((len(sizes), int(classes.max()) + 1), dtype=int)
    np.add.at(counts, (group, classes.astype(int)), 1)
    return group, counts.argmax(axis=1)


def split_k_fold(groups: Rows, classes: Rows | None, folds: int, seed: Seed) -> list[Split]:
    """Return the split of each fold. `folds` is capped at the number of groups.

    scikit-learn splits the groups here, not the rows: its StratifiedGroupKFold takes minutes on many small groups.
    """
    group, group_class = compute_group_classes(groups, classes)
    folds = min(folds, len(group_class))
    require(folds > 1, "The training rows form a single group, which cannot be split. Try data.group=null.")
    splitter_class = StratifiedKFold if np.bincount(group_class).max() >= folds else KFold
    splitter = splitter_class(folds, shuffle=True, random_state=int(np.random.SeedSequence(seed).generate_state(1)[0]))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # a rare class may miss some folds
        test_masks = [np.isin(group, test_groups) for _, test_groups in splitter.split(group_class, group_class)]
    return [Split(np.flatnonzero(~mask), np.flatnonzero(mask), fold) for fold, mask in enumerate(test_masks)]


def split_holdout(groups: Rows, classes: Rows | None, fraction: float, seed: Seed) -> Split:
    """Return a split with as near to `fraction` of the rows in its test set as whole groups allow.

    scikit-learn's GroupShuffleSplit holds out a fraction of the groups, whatever their sizes and classes.
    Saved configs and studies rely on a seed always giving the same test rows.
    """
    group, group_class = compute_group_classes(groups, classes)
    sizes = np.bincount(group)
    order = np.random.default_rng(seed).permutation(len(sizes))
    is_test_group = np.zeros(len(sizes), dtype=bool)
    by_class = [order[group_class[order] == label] for label in np.unique(group_class)]
    for candidates in by_class:
        test_size, target_size = 0, fraction * sizes[candidates].sum()
        for candidate in candidates[:-1]:  # the last group always stays in the training set
            if test_size + sizes[candidate] / 2 <= target_size:
                is_test_group[candidate] = True
                test_size += sizes[candidate]
    if not is_test_group.any():
        is_test_group[by_class[0][0]] = True
    return Split(np.flatnonzero(~is_test_group[group]), np.flatnonzero(is_test_group[group]))
