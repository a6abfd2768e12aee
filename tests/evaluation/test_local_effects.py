import numpy as np
import pandas as pd
import pytest
from pytest import approx

from geonets.data.tables.data_settings import DataSettings
from geonets.data.tables.dataset_loading import make_dataset
from geonets.data.tables.reading import wrap_frame
from geonets.engineering.rocking import rocking_coefficient
from geonets.evaluation.calibration import fit_model
from geonets.evaluation.design_search import compute_what_if_curves
from geonets.evaluation.local_effects import compute_local_effects
from geonets.models.recipe import Recipe
from geonets.report.page import Page
from geonets.report.responses import ResponseAxes, add_local_effects, plot_intensity_response
from geonets.report.what_if import plot_what_if
from tests.helpers import make_wall_table, train_test_model


def build_model(inputs, function):
    """Return a model that has the domain of `inputs` and predicts `function`, its rows, and a log of its calls."""
    noise = np.random.default_rng(1).normal(size=len(inputs))
    model, calls = train_test_model(inputs.assign(y=noise)), []

    def predict_array(x):
        calls.append(x)
        return np.reshape(np.asarray(function(model.schema.decode_inputs(x)), dtype=float), (len(x), -1))

    model.predict_array = predict_array
    return model, model.schema.read_inputs(wrap_frame(inputs)), calls


def compute_effects_by_name(model, rows):
    features = model.schema.features
    return dict(zip(features, compute_local_effects(model, rows, list(range(len(features)))), strict=True))


def assert_matches_closed_form(effects, function, tolerance=1e-6):
    is_known = np.isfinite(effects.effects[:, 0])
    actual, expected = effects.effects[is_known, 0], function(effects.values[is_known])
    assert is_known.mean() > 0.8
    assert actual - actual.mean() == approx(expected - expected.mean(), abs=tolerance * np.ptp(expected))


def assert_inside_domain(model, calls):
    assert set(model.predict_columns(np.vstack(calls))["outside_range"]) == {""}


def test_local_effects_of_correlated_inputs_match_closed_form():
    rng = np.random.default_rng(0)
    a = rng.uniform(0, 1, 600)
    model, rows, calls = build_model(pd.DataFrame({"a": a, "b": a + rng.normal(0, 0.05, 600)}), lambda x: x.a * x.b)
    effects = compute_effects_by_name(model, rows)["a"]
    assert_matches_closed_form(effects, lambda a: a**2 / 2, 0.03)  # ∫E[b | a] da; partial dependence gives a / 2
    assert np.interp(a, effects.values, effects.effects[:, 0]).mean() == approx(0, abs=0.005)
    assert_inside_domain(model, calls)


def test_local_effects_preserve_ratio_and_sum_and_name_dependent_inputs():
    rng = np.random.default_rng(0)
    length, diameter = rng.uniform(8, 30, 300), rng.uniform(0.3, 1.2, 300)
    inputs = pd.DataFrame(100 * rng.dirichlet([2, 2, 2], 300), columns=["sand", "silt", "clay"])
    inputs = inputs.assign(L=length, D=diameter, ratio=length / diameter)
    model, rows, calls = build_model(inputs, lambda x: np.log(x.D) + 3 * np.log(x.ratio) + x.sand + 4 * x.clay)
    effects = compute_effects_by_name(model, rows)
    expected = {"sand": "clay", "silt": "clay", "clay": "silt", "L": "ratio", "D": "ratio", "ratio": "D"}
    assert {name: " ".join(effect.dependent_inputs) for name, effect in effects.items()} == expected
    assert_matches_closed_form(effects["ratio"], lambda ratio: 2 * np.log(ratio), 0.03)
    assert_matches_closed_form(effects["sand"], lambda sand: -3 * sand)
    evaluated = model.schema.decode_inputs(np.vstack(calls))
    assert np.allclose(evaluated.L / evaluated.D, evaluated.ratio)
    assert np.allclose(evaluated.sand + evaluated.silt + evaluated.clay, 100)
    assert_inside_domain(model, calls)


def test_local_effects_keep_ordered_pair_in_order():
    rng = np.random.default_rng(0)
    total = rng.uniform(20, 300, 200)
    inputs = pd.DataFrame({"total_kpa": total, "effective_kpa": total * rng.uniform(0.5, 1, 200)})
    model, rows, calls = build_model(inputs, lambda x: 2 * x.total_kpa - x.effective_kpa)
    assert_matches_closed_form(compute_effects_by_name(model, rows)["total_kpa"], lambda total: 2 * total)
    assert (np.diff(np.vstack(calls)) <= 0).all()


def test_local_effects_of_categorical_few_valued_and_missing_inputs_match_closed_form():
    rng, offsets = np.random.default_rng(0), {"clay": 0, "sand": 5, "silt": -2}
    inputs = pd.DataFrame({"soil": rng.choice(list(offsets), 300), "bays": rng.choice([1, 2, 4], 300)})
    inputs["w"] = np.where(rng.random(300) < 0.3, np.nan, rng.uniform(1, 2, 300))
    model, rows, _ = build_model(inputs, lambda x: x.soil.map(offsets) + x.bays**2 + 3 * x.w.fillna(0))
    effects = compute_effects_by_name(model, rows)
    level_offsets = np.array([offsets[level] for level in model.schema.categories["soil"]])
    assert_matches_closed_form(effects["soil"], lambda codes: level_offsets[codes.astype(int)])
    assert_matches_closed_form(effects["bays"], np.square)
    assert_matches_closed_form(effects["w"], lambda w: 3 * w)
    assert effects["bays"].values.tolist() == [1, 2, 4]


def test_local_effects_of_category_determined_by_another_input_are_unknown():
    rng = np.random.default_rng(0)
    is_steel = rng.random(200) < 0.5
    modulus = np.where(is_steel, 200, 30) + rng.normal(0, 2, 200)
    inputs = pd.DataFrame({"material": np.where(is_steel, "steel", "concrete"), "modulus": modulus})
    model, rows, calls = build_model(inputs, lambda x: x.modulus)
    effects = compute_effects_by_name(model, rows)
    assert np.isnan(effects["material"].effects).all() and len(effects["modulus"].gaps) == 1
    assert_inside_domain(model, calls)


def test_what_if_curve_of_derived_input_solves_for_its_parameter_and_names_it():
    rng = np.random.default_rng(0)
    inputs = pd.DataFrame({"contact_ratio": rng.uniform(2, 17, 100), "slenderness": rng.uniform(1.2, 2.8, 100)})
    inputs["rocking_coefficient"] = rocking_coefficient(inputs.contact_ratio, inputs.slenderness)
    model, rows, _ = build_model(inputs, lambda x: x.slenderness)
    curves = compute_what_if_curves(model, rows, rows[0])
    inside = curves["rocking_coefficient"].query("outside_range == ''")
    assert len(inside) > 20
    assert np.allclose(rocking_coefficient(inside.contact_ratio, inside.slenderness), inside.rocking_coefficient)
    figure = plot_what_if(model.schema, 0, curves, inside.iloc[0], "")
    assert figure.axes[2].get_xlabel() == "rocking coefficient\nalso changes slenderness"


def test_intensity_response_is_drawn_only_inside_domain():
    rng = np.random.default_rng(0)
    period = rng.uniform(0.5, 3, 300)
    inputs = pd.DataFrame({"period_s": period, "intensity_g": rng.uniform(0.8, 1.2, 300) / period})
    model, _, _ = build_model(inputs, lambda x: x.intensity_g * x.period_s)
    dataset = make_dataset(wrap_frame(inputs.assign(y=rng.normal(size=300))), DataSettings(target=["y"]))
    figure = plot_intensity_response(model, dataset, np.zeros(300, bool), ResponseAxes("intensity_g", by="period_s"))
    for line in figure.axes[0].lines:
        intensity, product = line.get_xydata()[np.isfinite(line.get_ydata())].T
        drawn_inputs = np.column_stack([product / intensity, intensity])
        assert set(model.predict_columns(drawn_inputs)["outside_range"]) == {""} and 5 < len(intensity) < 50


@pytest.mark.parametrize("targets", [["mode"], ["span", "noise"]])
def test_add_local_effects_draws_line_for_each_class_or_target(targets):
    dataset = make_dataset(wrap_frame(make_wall_table()), DataSettings(target=targets))
    model, page = fit_model(Recipe("linear", "linear"), dataset, np.arange(120), 0).model, Page("", None, "")
    add_local_effects(page, model, dataset, np.arange(2))
    figure = page.figures["curves"]
    assert [text.get_text() for text in figure.legends[0].get_texts()] == (model.schema.labels or targets)
    if model.schema.labels:  # probabilities sum to 1
        assert sum(line.get_ydata() for line in figure.axes[0].lines[:3]) == approx(0, abs=1e-6)
