"""Related rows that no column names stay together, and unrelated rows are not grouped."""

import numpy as np
import pandas as pd
import pytest

import geonets
from geonets.data.tables.data_settings import DataSettings
from geonets.data.tables.dataset_loading import make_dataset
from geonets.data.tables.reading import wrap_frame


def build_dataset(frame, **settings):
    return make_dataset(wrap_frame(frame), DataSettings(target=["y"], **settings))


def make_sites(site_count=25, rows_per_site=8, site_input_count=3, seed=0):
    """Return shuffled rows whose target is noise by site, and each row's site."""
    rng = np.random.default_rng(seed)
    sites = rng.permutation(np.arange(site_count).repeat(rows_per_site))
    frame = pd.DataFrame(rng.uniform(10, 90, (site_count, site_input_count)).round(1)[sites]).add_prefix("x")
    noise = rng.normal(0, 10, site_count)[sites] + rng.normal(0, 1, len(sites))
    return frame.assign(length=rng.uniform(5, 30, len(sites)).round(2), y=100 + noise), sites


def is_same_partition(first, second):
    return len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))


@pytest.mark.parametrize("shape", [(25, 8, 3), (8, 20, 3), (60, 3, 2), (1000, 8, 2)])
def test_dataset_with_shared_site_inputs_groups_rows_by_site(shape):
    frame, sites = make_sites(*shape)
    dataset = build_dataset(frame)
    assert is_same_partition(dataset.groups, sites) and dataset.block_inputs == list(frame)[: shape[2]]
    assert "Blocks of rows share the values of x0, x1" in dataset.check_messages[-1]


def test_dataset_with_named_specimens_of_unnamed_sites_groups_rows_by_site():
    frame, sites = make_sites()
    specimens = 2 * frame.groupby(sites).cumcount() // 4 + 10 * sites
    assert is_same_partition(build_dataset(frame.assign(specimen=[f"S{n}" for n in specimens])).groups, sites)


@pytest.mark.parametrize("settings", [{"group": None}, {"infer_groups": False}])
def test_dataset_with_grouping_disabled_infers_no_blocks(settings):
    assert len(set(build_dataset(make_sites()[0], **settings).groups)) == 200


@pytest.mark.parametrize("row_count", [40, 300, 3000])
@pytest.mark.parametrize("correlation", [0, 0.8, 0.97])
def test_dataset_with_rounded_correlated_or_derived_inputs_infers_no_blocks(row_count, correlation):
    rng = np.random.default_rng(row_count)
    z = correlation**0.5 * rng.normal(size=(row_count, 1)) + (1 - correlation) ** 0.5 * rng.normal(size=(row_count, 5))
    frame = pd.DataFrame((30 + z * [1, 2, 3, 5, 8]).round()).add_prefix("x")
    frame = frame.assign(area=frame.x1**2, ratio=frame.x2 / frame.x3, y=rng.normal(size=row_count))
    dataset = build_dataset(frame)
    assert not dataset.block_inputs and not dataset.is_grid


def test_dataset_with_replicates_groups_them_unless_a_design_repeats_across_named_groups():
    frame, specimens = make_sites(40, 3)
    assert is_same_partition(build_dataset(frame.drop(columns="length")).groups, specimens)
    design = pd.DataFrame({"load": np.tile([1.5, 2.5, 4.0, 7.0], 30), "batch": np.arange(30).repeat(4), "y": frame.y})
    assert is_same_partition(build_dataset(design, group=["batch"]).groups, design.batch)


@pytest.mark.parametrize("dropped_columns", [[], ["length"]], ids=["sites", "replicates"])
def test_train_on_noise_by_block_reports_no_use_and_covers_new_blocks(dropped_columns):
    frame, sites = make_sites(230, 6)
    frame = frame.drop(columns=dropped_columns)
    run = geonets.train(data=frame[sites < 30], target="y", model="forest", report=False)
    predicted = run.predict(frame[sites >= 30])
    assert "of no use" in run.verdict.sentence
    assert predicted.y.between(predicted.y_low, predicted.y_high).mean() >= 0.8


def test_train_on_a_grid_reports_interpolation_and_a_new_value():
    rng = np.random.default_rng(0)
    frame = pd.MultiIndex.from_product([[0.5, 0.9, 1.2, 1.6, 2.1], np.geomspace(0.1, 2, 20)], names=["period", "sa"])
    frame = frame.to_frame(index=False).sample(frac=1, random_state=0)
    frame["y"] = frame.period.map({0.5: 9, 0.9: 1, 1.2: 8, 1.6: 2, 2.1: 7}) + rng.normal(0, 0.1, 100)
    run = geonets.train(data=frame, target="y", model="tree", report=False)
    assert run.metrics["cross_validation"]["y"]["r2"] > 0.5 > 0 > run.metrics["left_out"]["y"]["r2"]
    assert "On values of period that it has not seen, the model is of no use" in run.verdict.sentence
    predicted = run.predict(pd.DataFrame({"period": [0.9, 1.05], "sa": 1.0}))
    assert (predicted.y_high - predicted.y_low).diff().iloc[1] > 3


@pytest.mark.parametrize(("row_count", "site_input_count"), [(80, 1), (61, 3)], ids=["balanced", "four_sites"])
def test_dataset_with_too_few_blocks_to_split_names_a_design_factor(row_count, site_input_count):
    dataset = build_dataset(make_sites(4, 20, site_input_count)[0].head(row_count))
    assert dataset.design_factor == "x0" and not dataset.has_groups


def test_train_on_blocks_crossed_with_a_grid_reports_both_scores():
    frame, sites = make_sites(12, 10)
    frame["length"] = 5 + 2.5 * frame.groupby(sites).cumcount()
    metrics = geonets.train(data=frame, target="y", model="forest", report=False).metrics
    assert metrics["interpolation"]["y"]["r2"] > 0.8 and metrics["cross_validation"]["y"]["r2"] < 0.3


def test_dataset_with_missing_site_inputs_groups_rows_by_the_remaining_ones():
    frame, sites = make_sites(8, 20)
    for index, name in enumerate(["x0", "x1", "x2"]):
        frame.loc[index::7, name] = np.nan
    assert is_same_partition(build_dataset(frame).groups, sites)


def test_train_on_a_grid_with_a_target_at_one_level_omits_the_held_out_values():
    frame = make_sites(3, 40, 1)[0]
    frame["z"] = np.sin(frame.length).where(frame.x0 == frame.x0.min())
    assert "left_out" not in geonets.train(data=frame, target=["y", "z"], model="linear", report=False).metrics


def test_train_on_replicates_at_three_values_scores_interpolation():
    frame = make_sites(3, 20, 1)[0].drop(columns="length")
    frame["y"] = frame.x0 + np.random.default_rng(0).normal(0, frame.x0.std() / 2, len(frame))
    assert geonets.train(data=frame, target="y", model="linear", report=False).verdict.beats_mean_baseline
