from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.tree import DecisionTreeClassifier

from geonets.data.tables.splits import split_holdout
from geonets.engineering.spectrum import ORDINATES, Spectrum
from geonets.models.baselines.cart import convert_to_nodes
from geonets.models.baselines.rules import Rules
from geonets.models.baselines.trees import extract_tree_arrays
from geonets.models.metrics import compute_regression_scores, compute_squared_correlation
from geonets.papers import claims
from geonets.papers.fitting import Splits
from geonets.papers.plan import Claim
from geonets.papers.quantities import compute_record_statistics
from geonets.paths import TABLES


def select_reproduced(results, paper, item):
    return results[(results.paper == paper) & (results["item"] == item)].set_index(["row", "quantity"]).ours


def make_first_split(table, fraction):
    replicate_ids = table.groupby(list(table.columns[:5]), sort=False).ngroup().to_numpy()
    train, test = split_holdout(replicate_ids, None, fraction, [0, 4, 0])
    return table.iloc[train], table.iloc[test]


def test_reproduce_writes_results_for_other_papers_when_one_download_fails(
    run_cli, short_training, monkeypatch, tmp_path
):
    monkeypatch.setenv("GEONETS_DATA", str(tmp_path))
    monkeypatch.setattr("os.process_cpu_count", lambda: 1)
    tune_recipe = Splits._tune_recipe
    monkeypatch.setattr(Splits, "_tune_recipe", lambda splits, recipe, fold, _: tune_recipe(splits, recipe, fold, 2))
    assert "gandomi2013 was not reproduced" in run_cli("reproduce", "repeats=1", "out=all")
    results = pd.read_csv("all/results.csv")
    assert results.groupby("paper").data.first().to_dict() == {
        "gajan2021": "regenerated",
        "huat2021": "stand-in",
        "li2024": "same",
        "payan2024": "regenerated",
    }
    # After so few steps a network can predict a constant, which has no correlation.
    assert results.ours[~results.quantity.str.endswith("squared_correlation")].notna().all()

    # Gajan's Equation 10, by least squares.
    train, test = make_first_split(pd.read_csv(TABLES / "rocking.csv"), 0.3)
    terms = [rows.iloc[:, :4].assign(arias=np.log10(rows.arias_m_s), constant=1) for rows in (train, test)]
    predicted = 10 ** (terms[1] @ np.linalg.lstsq(terms[0], np.log10(train.ned))[0])
    actual = select_reproduced(results, "gajan2021", "Figures 5 to 7 and 9")
    assert actual["MLR", "test mape"] == approx(np.abs(predicted / test.ned - 1).mean(), rel=1e-4)
    assert actual["KNN", "train mape"] == approx(0, abs=1e-9)

    train, test = make_first_split(pd.read_csv(TABLES / "pile_friction.csv"), 0.2)
    meyerhof = 2 * test.spt_n * np.pi * test.diameter_mm / 1000 * test.length_m
    actual = select_reproduced(results, "huat2021", "Table 1")["Meyerhof, driven: 2 N", "test ratio_mean"]
    assert actual == approx((test.shaft_friction_kn / meyerhof).mean())
    ranges = results[(results.paper == "huat2021") & (results["item"] == "Table 3")]
    assert ranges.ours.tolist() == approx(ranges.printed.tolist())
    inputs = train[["length_m", "spt_n", "drop_height_m"]]
    boosting = GradientBoostingRegressor(n_estimators=1, max_depth=2, min_samples_leaf=3)
    root = boosting.fit(inputs, train.shaft_friction_kn).estimators_[0, 0].tree_
    rule = f"IF {inputs.columns[root.feature[0]]} ≤ {root.threshold[0]:g} AND"
    assert rule in Path("all/huat2021/report.html").read_text(encoding="utf-8")

    outcomes = pd.read_csv("all/claims.csv")
    assert set(outcomes.outcome[outcomes.paper == "huat2021"]) == {"cannot be tested"}
    assert "needs the records, and was not drawn" in Path("all/payan2024/report.html").read_text(encoding="utf-8")


def test_reproduce_pile_network_matches_published_error(run_cli):
    Path("li.yaml").write_text(
        """
        title: Li
        data: same
        experiment: pile_capacity
        overrides: [recipes.net.steps=4]
        claims:
          - {says: Near the print., item: Table 4, test: matches, within: 0.035}
        items:
          - {name: Table 4, repeats: 3, quantities: [test mape, train mape], rows: [{label: BP, printed: [0.042]}]}
        """
    )
    assert "Held: Near the print." in run_cli("reproduce", "paper=li.yaml", "out=one")
    test_error, training_error = pd.read_csv("one/results.csv").ours
    assert test_error < 0.065 and training_error < 0.04  # single splits reach 0.08, and Adam stalls near 0.1
    page = Path("one/li/report.html").read_text(encoding="utf-8")
    assert page.index("Near the print.") < page.index("<h2>Table 4")


def test_reproduce_gandomi_descriptive_tables_match_published_values(run_cli, data_directory, short_training):
    run_cli("reproduce", "paper=gandomi", "repeats=1", "out=one")
    results = pd.read_csv("one/results.csv")
    max_error = (results.ours - results.printed).abs().groupby(results["item"]).max()
    assert max_error["Table 2"] < 0.006 and max_error["Table 3"] < 0.05 and max_error["Table 4"] < 0.12
    assert "IF " in Path("one/gandomi2013/report.html").read_text(encoding="utf-8")


LOW, HIGH = np.linspace(0.1, 0.2, 10), np.linspace(0.3, 0.41, 10)


@pytest.mark.parametrize(
    ("test", "within", "cells", "outcome"),
    [
        ("matches", None, [(0.19, LOW), (0.31, HIGH)], "held"),
        ("matches", None, [(0.19, LOW), (0.29, HIGH)], "did not hold"),
        ("matches", None, [(0.5, LOW[:2])], "not settled"),
        ("matches", 0.02, [(0.19, LOW)], "did not hold"),
        ("reaches", None, [(0.14, LOW)], "held"),
        ("reaches", None, [(0.16, LOW)], "did not hold"),
        ("lowest", None, [(None, LOW), (None, HIGH)], "held"),
        ("highest", None, [(None, LOW), (None, HIGH)], "did not hold"),
        ("lowest", None, [(None, LOW), (None, HIGH), (None, LOW[::-1] + 0.01)], "not settled"),
    ],
)
def test_evaluate_claim_returns_expected_outcome_for_each_test_kind(test, within, cells, outcome):
    cells = [claims.Cell(str(index), "error", *cell) for index, cell in enumerate(cells)]
    assert claims.evaluate_claim(Claim("", "", test, within=within), cells)[0] == outcome


def test_constant_factor_lowers_r2_but_not_squared_correlation():
    actual = np.array([1.0, 2, 3])
    assert compute_squared_correlation(actual, 2 * actual) == approx(1)
    assert compute_regression_scores(actual, 2 * actual)["r2"] == approx(1 - 14 / 2)


def test_record_statistics_match_monte_carlo_samples():
    def predict_columns(x):  # the drift is a hundredth of Sa at the longest period
        return {"drift_pred": x[:, -1] / 100, "drift_dispersion": np.full(len(x), 0.3)}

    model = SimpleNamespace(
        schema=SimpleNamespace(targets=["drift"], features=ORDINATES), predict_columns=predict_columns
    )
    periods = np.array([0.01, 2, 2.01, 20])  # flat over T1 to 2 T1, so INp is that level
    suite = [Spectrum(periods, np.array([3, 3, 3 * tail, 3 * tail])) for tail in (0.5, 1, 2)]
    (actual,) = compute_record_statistics(model, pd.DataFrame({"period_s": [1.0], "intensity_g": [0.4]}), suite)
    sampled = np.array([[0.002], [0.004], [0.008]]) * np.random.default_rng(0).lognormal(0, 0.3, (3, 200_000))
    assert actual == approx([sampled.mean(), np.median(sampled), sampled.std()], rel=0.01)


def test_rules_importances_match_scikit_learn():
    x = np.random.default_rng(0).random((200, 3))
    tree = DecisionTreeClassifier(max_depth=4).fit(x, x[:, 0] + x[:, 1] ** 2 > 0.8)
    actual = Rules(
        convert_to_nodes(extract_tree_arrays(tree.tree_), np.full(3, np.nan)), ["a", "b", "c"]
    ).compute_importances()
    assert list(actual.values()) == approx(tree.feature_importances_)
