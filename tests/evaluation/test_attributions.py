from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from pytest import approx

from geonets import load
from geonets.data.tables.reading import wrap_frame
from geonets.evaluation.attributions import compute_attributions
from geonets.paths import TABLES
from tests.helpers import QUICK, train_test_model


def read_inputs(model, frame):
    return model.read_inputs(wrap_frame(frame))


@pytest.fixture(scope="module")
def wide_table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(1, 3, (120, 7)), columns=list("abcdefg")).assign(soil=rng.choice(["p", "q"], 120))
    frame["y"] = frame.a * frame.b * frame.c + np.where(frame.soil == "p", frame.d**2, 0)
    return frame


@pytest.mark.parametrize(("columns", "tolerance"), [(["a", "b", "c", "soil"], 1e-5), ([*"abcdefg", "soil"], 0.01)])
def test_shapley_values_match_shap(wide_table, import_peer, columns, tolerance):
    shap, model = import_peer("shap"), train_test_model(wide_table[[*columns, "y"]], "svr")
    x = read_inputs(model, wide_table)
    attributions = compute_attributions(model, x[:5], x[20:])
    expected = shap.ExactExplainer(lambda x: model.predict_array(x)[:, 0], x[20:])(x[:5], silent=True).values
    assert np.abs(attributions.values[:, :, 0] - expected).max() < tolerance * model.predict_array(x).std()


@pytest.mark.parametrize("method", ["shapley", "integrated_gradients"])
@pytest.mark.parametrize("columns", ["ab", "abcdefg"])
def test_attributions_of_an_additive_network_equal_its_terms(wide_table, method, columns):
    frame = wide_table[[*columns, "soil"]].assign(y=3 * wide_table.a - 2 * wide_table.b + 4 * (wide_table.soil == "q"))
    linear = {"hidden": [], "frequencies": 0, "log_inputs": False, "log_target": False}
    model = train_test_model(frame, "network", **linear, optimizer=torch.optim.LBFGS, steps=40, members=1)
    x = read_inputs(model, frame)
    with_missing = x[:6].copy()
    with_missing[0, 0], x[0, 0] = np.nan, np.median(x[:, 0])
    attributions = compute_attributions(model, with_missing, x[6:40], method)
    slopes = [3, -2, *[0] * (len(columns) - 2), 4]
    assert attributions.values[:, :, 0] == approx((x[:6] - x[6:40].mean(axis=0)) * slopes, abs=0.02)


def test_integrated_gradients_with_derived_inputs_match_finite_differences(run_cli):
    """The reference is a path integral of finite differences of the predictions."""
    run_cli("train", "experiment=drift_family", *QUICK, "out=run")
    model = load("run")
    end, start = read_inputs(model, pd.read_csv(TABLES / "drift_family.csv"))[[5, 900]]
    path, change = start + (np.arange(500)[:, None] + 0.5) / 500 * (end - start), 1e-5 * np.diag(end - start)
    expected = np.array(
        [(model.predict_array(path + step) - model.predict_array(path - step)).mean(axis=0) / 2e-5 for step in change]
    )
    attributions = compute_attributions(model, end[None], start[None], "integrated_gradients")
    assert attributions.values[0] == approx(expected, abs=1e-3 * np.abs(expected).max())


def test_integrated_gradients_report_a_discontinuity_as_convergence_error(run_cli):
    """Soil above the water table has a probability of 0: a discontinuity that gradients miss."""
    run = Path(__file__).parents[1] / "fixtures" / "format_1" / "network_classifier"
    pd.read_csv(TABLES / "liquefaction_sample.csv").head(3).assign(water_depth_m=99).to_csv("dry.csv", index=False)
    output = run_cli("explain", f"run={run}", "input=dry.csv", "method=integrated_gradients", "out=why")
    table = pd.read_csv("why/attributions.csv")
    assert "convergence error" in output and (table.convergence_error < -0.1).all() and (table.prediction == 0).all()
    assert table.base_value[0] == approx(load(run).predict(pd.read_csv("why/background.csv")).liquefied_prob.mean())
