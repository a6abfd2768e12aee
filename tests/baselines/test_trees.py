import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import chi2_contingency

from geonets import ChaidClassifier
from geonets.data.tables.data_settings import DataSettings
from geonets.data.tables.dataset_loading import load_dataset
from geonets.evaluation.coefficients import build_wald_table
from geonets.models.baselines.cart import CartClassifier
from geonets.models.baselines.chaid_merging import (
    Grouping,
    compute_bonferroni_multiplier,
    compute_chi_square,
    merge_categories,
)
from geonets.models.baselines.estimators import BaselineClassifier
from geonets.models.selection import find_interquartile_outliers, select_non_collinear


@pytest.mark.parametrize("likelihood_ratio", [True, False])
def test_chi_square_matches_scipy(likelihood_ratio):
    for table in np.random.default_rng(0).integers(0, 30, (20, 4, 3)):
        expected = chi2_contingency(table, correction=False, lambda_="log-likelihood" if likelihood_ratio else None)
        assert compute_chi_square(table.astype(float), likelihood_ratio) == approx(
            (expected.statistic, expected.pvalue)
        )


def test_bonferroni_multiplier_equals_the_number_of_groupings():
    def count_tests(nominal=False, floating=False, exhaustive=False):
        return compute_bonferroni_multiplier(5, 3, nominal=nominal, floating=floating, exhaustive=exhaustive)

    assert [count_tests(), count_tests(nominal=True), count_tests(floating=True), count_tests(exhaustive=True)] == [
        6,
        25,
        12,
        10,
    ]


def test_merge_categories_matches_worked_examples():
    def merge_groups(counts, nominal=False, exhaustive=False, min_size=1):
        initial = Grouping([[index] for index in range(len(counts))], np.array(counts, dtype=float), nominal, False)
        return merge_categories(initial, exhaustive=exhaustive, alpha=0.05, min_size=min_size).groups

    alternating = [[40, 10], [10, 40], [39, 11], [41, 9]]
    assert merge_groups(alternating) == [[0], [1], [2, 3]]
    assert sorted(map(sorted, merge_groups(alternating, nominal=True))) == [[0, 2, 3], [1]]
    assert merge_groups([[0, 9], [25, 25], [48, 2]], min_size=15) == [[0, 1], [2]]
    # The last pair is just insignificant, so CHAID merges it. Exhaustive CHAID finds three groups more significant.
    borderline = [[36, 14], [27, 23], [18, 32]]
    assert len(merge_groups(borderline)) == 2 and len(merge_groups(borderline, exhaustive=True)) == 3


def test_chaid_fits_multiway_nominal_and_missing_value_branches():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"n": rng.integers(1, 10, 900).astype(float), "soil": rng.choice(["a", "b", "c"], 900)})
    frame.loc[:99, "n"] = np.nan
    y = frame.n.between(4, 6) | (frame.n.isna() & (frame.soil == "b"))
    tree = ChaidClassifier().fit(frame, y)
    assert tree.predictor_.root.thresholds == [3, 6] and tree.score(frame, y) == 1
    assert any(rule.startswith("IF n is missing AND soil is b THEN probability 1.00") for rule in tree.rules())
    new_rows = pd.DataFrame({"n": [5, 99, np.nan], "soil": ["a", "b", "unseen"]})
    assert tree.predict_proba(new_rows)[:, 1] == approx([1, 0, y[:100].mean()])


@pytest.mark.parametrize("estimator_class", [ChaidClassifier, CartClassifier])
def test_tree_on_hanna2007_splits_on_friction_angle_unless_forced(data_directory, estimator_class):
    data = load_dataset(DataSettings(table="hanna2007"))
    frame = data.schema.decode_inputs(data.x)
    for forced, expected in ((None, "friction_deg"), ("n1_60", "n1_60")):
        assert (
            frame.columns[estimator_class(first_split=forced).fit(frame, data.classes).predictor_.root.feature]
            == expected
        )


def test_pruning_removes_splits_on_noise():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 3))
    tree = CartClassifier().fit(x, (x[:, 0] > 0) ^ (rng.random(600) < 0.1))
    assert len(tree.predictor_.format_rules()) == 2


def test_wald_test_matches_the_two_by_two_closed_form():
    x, y = np.repeat([0.0, 0, 1, 1], [40, 10, 20, 30])[:, None], np.repeat([0, 1, 0, 1], [40, 10, 20, 30])
    model = BaselineClassifier("linear", options={"C": np.inf}).fit(x, y)
    row = build_wald_table(model.predictor_, x, ["x"]).iloc[0]
    assert (row.odds_ratio, row.std_error) == approx((6, np.sqrt(1 / 40 + 1 / 10 + 1 / 20 + 1 / 30)), rel=2e-3)


def test_selection_flags_outliers_and_drops_collinear_columns():
    values = np.column_stack([[*range(1, 12), 18, 19], [0] * 12 + [1]]).astype(float)
    assert not find_interquartile_outliers(values).any()
    values[-1, 0] = 19.1
    assert np.flatnonzero(find_interquartile_outliers(values)).tolist() == [12]
    a, b, noise = np.random.default_rng(0).normal(size=(3, 200))
    assert select_non_collinear(np.column_stack([a, b, a + b + 0.01 * noise, 0 * a]), 10) == [0, 1]
