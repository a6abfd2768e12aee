"""Row and feature selection. Every function receives training rows only."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from geonets.data.transforms import compute_medians
from geonets.engineering.units import Array

_MAX_RANKED_ROWS = 5000


def find_interquartile_outliers(values: Array) -> np.ndarray:
    """Return a mask of the rows of `values` outside Tukey's 1.5 IQR fences. Columns with an IQR of 0 are ignored."""
    values = np.where(np.isnan(values), compute_medians(values), values)
    lower, upper = np.quantile(values, [0.25, 0.75], axis=0)
    margin = np.where(upper > lower, 1.5 * (upper - lower), np.inf)
    return ((values < lower - margin) | (values > upper + margin)).any(axis=1)


def compute_tree_importances(x: Array, y: Array, names: list[str], seed: int) -> pd.DataFrame:
    """Return each input's importance in a tree, a forest and boosting, sorted by their sum (Huat et al. 2021)."""
    step = len(x) // _MAX_RANKED_ROWS + 1
    x = np.where(np.isnan(x), compute_medians(x), x)[::step]
    learners = {
        "tree": DecisionTreeRegressor(max_depth=6, min_samples_leaf=3, random_state=seed),
        "forest": RandomForestRegressor(30, min_samples_leaf=2, random_state=seed),
        "boosting": GradientBoostingRegressor(n_estimators=90, max_depth=2, random_state=seed),
    }

    def fit_importances(learner: Any, target: Array) -> Array:
        return learner.fit(x[~np.isnan(target)], target[~np.isnan(target)]).feature_importances_

    by_learner = {
        name: np.mean([fit_importances(learner, target) for target in y[::step].T], axis=0)
        for name, learner in learners.items()
    }
    table = pd.DataFrame(by_learner, index=pd.Index(names, name="input"))
    return table.assign(total=table.sum(axis=1)).sort_values("total", ascending=False, kind="stable")


def select_non_collinear(x: Array, max_vif: float) -> list[int]:
    """Return the column indices left after repeatedly dropping the largest variance inflation factor over `max_vif`."""
    x = np.where(np.isnan(x), compute_medians(x), x)
    selected_indices = np.flatnonzero(np.ptp(x, axis=0) > 0).tolist()
    while len(selected_indices) > 1:
        vif = np.diag(np.linalg.inv(np.corrcoef(x[:, selected_indices].T) + 1e-9 * np.eye(len(selected_indices))))
        if vif.max() <= max_vif:
            break
        selected_indices.pop(int(vif.argmax()))
    return selected_indices
