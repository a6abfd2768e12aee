import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from geonets.data.tables.data_settings import DataSettings
from geonets.data.tables.dataset_loading import load_dataset
from geonets.errors import InputError
from geonets.runs.config import load_config
from geonets.runs.recording import read_dataset
from tests.helpers import make_pile_table

PILES = make_pile_table().drop(columns="id")
INPUTS = ["length (m)", "su_kpa", "soil"]
BLOCK_IDS = np.arange(60) // 5
NOISE = np.random.default_rng(1).lognormal(0, 0.03, 60)
SHAFT_FRACTION = np.random.default_rng(2).uniform(0.3, 0.9, 60)


def load_frame(frame, *arguments, target="Qu"):
    frame.to_csv("t.csv", index=False)
    return load_dataset(load_config(["data.path=t.csv", f"data.target={target}", *arguments]).data)


def get_load_error(frame, *arguments, **settings):
    with pytest.raises(InputError) as error:
        load_frame(frame, *arguments, **settings)
    return str(error.value)


def extract_setting(message, key):
    """Return the `data.KEY=` argument that `message` suggests, as parsed by a shell."""
    start = message.index(f"data.{key}=")
    argument = message[start:].replace("]' ", "]'\n").replace("] ", "]\n").splitlines()[0]
    return shlex.split(argument)[0].rstrip(".,;")


def replace_cells(column, cells, frame=PILES):
    frame = frame.astype({column: object})
    frame.loc[list(cells), column] = list(cells.values())
    return frame


def has_same_groups(dataset, labels):
    return pd.factorize(dataset.groups)[0].tolist() == pd.factorize(np.asarray(labels))[0].tolist()


@pytest.mark.parametrize(
    ("header", "labels"),
    [
        ("Site", [f"S{n}" for n in BLOCK_IDS]),
        ("SITE NO.", BLOCK_IDS + 100),
        ("BoreholeID", BLOCK_IDS * 7),
        ("Refference", [["Ames", "Bell", "Cruz"][n % 3] for n in BLOCK_IDS]),
        ("Author (year)", [f"Ames ({1990 + n})" for n in BLOCK_IDS]),
        ("Pile", BLOCK_IDS + 1),
        ("Earthquake", [["Kobe", "Chi-Chi", "Kocaeli", "Niigata"][n % 4] for n in range(60)]),
        ("Emplazamiento", [f"E{n // 2}" for n in BLOCK_IDS]),
        ("where", [chr(65 + n) * 3 for n in BLOCK_IDS]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_assign_groups_with_origin_column_groups_rows_and_drops_input(header, labels):
    frame = PILES.assign(**{header: labels})
    for arguments in ([], [f"data.exclude={header}"], ["data.features=[length,su_kpa,soil]"]):
        dataset = load_frame(frame, *arguments)
        assert dataset.schema.features == INPUTS and has_same_groups(dataset, labels)
        assert f'"{header}" stay on one side' in dataset.check_messages[0]
    ungrouped = load_frame(frame, "data.group=null")
    assert ungrouped.schema.features == INPUTS and len(set(ungrouped.groups)) == 60


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Pile", ["bored", "driven", "CFA"] * 20),
        ("Pile", [400, 600, 800] * 20),
        ("Site class", list("ABCDE") * 12),
        ("No. of piles", [1, 2, 3, 4] * 15),
        ("Concrete", ["C25", "C30", "C35", "C40", "C50"] * 12),
        ("ID", np.random.default_rng(0).uniform(0.3, 0.9, 60).round(2)),
        ("Plasticity index", np.random.default_rng(0).permutation(90)[:60]),
        ("Depth", range(1, 61)),
        ("Year", range(1960, 2020)),
        ("Storey", [1, 2, 3, 4, 5] * 12),
        ("a", [1, 2, 3, 4, 5] * 12),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_assign_groups_with_quantity_or_category_keeps_input(header, cells):
    dataset = load_frame(PILES.assign(**{header: cells}))
    assert dataset.schema.features == [*INPUTS, header] and not dataset.group_columns


def test_assign_groups_uses_coarsest_origin_or_combines_explicit_columns():
    frame = PILES.assign(specimen=[f"A{n % 5}" for n in range(60)], borehole=BLOCK_IDS, site=BLOCK_IDS // 2)
    assert has_same_groups(load_frame(frame), BLOCK_IDS // 2)
    assert has_same_groups(load_frame(frame, "data.group=[site,specimen]"), BLOCK_IDS // 2 * 10 + np.arange(60) % 5)


def test_assign_groups_with_label_once_per_block_forward_fills_label_and_inputs():
    is_first, strength = np.arange(60) % 5 == 0, PILES.su_kpa[BLOCK_IDS * 5].to_numpy()
    frame = PILES.assign(study=np.where(is_first, BLOCK_IDS, np.nan), su_kpa=np.where(is_first, strength, np.nan))
    for arguments in ([], ["data.group=study"]):
        dataset = load_frame(frame, *arguments)
        assert has_same_groups(dataset, BLOCK_IDS) and dataset.x[:, 1].tolist() == strength.tolist()
    shuffled = [f"S{n % 6}" if n % 7 else "" for n in range(60)]
    assert has_same_groups(load_frame(PILES.assign(site=shuffled)), shuffled)


def test_assign_groups_with_unique_labels_warns_and_with_two_groups_raises():
    for arguments in ([], ["data.group=pile"]):
        assert (
            "no grouping" in load_frame(PILES.assign(pile=[f"P{n}" for n in range(60)]), *arguments).check_messages[0]
        )
    two_sites = PILES.assign(site=["North", "South"] * 30)
    assert "data.group=null" in get_load_error(two_sites)
    setting = extract_setting(get_load_error(two_sites), "categories")
    assert load_frame(two_sites, setting).schema.categories["site"] == ["North", "South"]


@pytest.mark.parametrize("code", [-999, 9999, -1, 8888, -999.25, 999, -9.99])
def test_outlier_check_with_sentinel_raises_and_suggests_valid_settings(code):
    frame = replace_cells("su_kpa", {3: code, 40: code})
    message = get_load_error(frame)
    assert f'rows 5, 42, column "su_kpa": {code} looks like a code' in message
    expected = load_frame(replace_cells("su_kpa", {3: "", 40: ""}))
    np.testing.assert_array_equal(load_frame(frame, extract_setting(message, "missing")).x, expected.x)
    assert load_frame(frame, extract_setting(message, "accept")).x[3, 1] == code


def test_outlier_check_with_frequent_sentinel_in_range_raises():
    frame = replace_cells("Qu", dict.fromkeys([1, 2, 3, 4], 999), PILES.assign(Qu=PILES.Qu * 3))
    assert 'rows 3, 4, 5, 6, column "Qu"' in get_load_error(frame)


def test_numeric_check_with_text_cells_reports_every_column():
    frame = replace_cells("Qu", {7: "not reached"}, replace_cells("su_kpa", dict.fromkeys(range(10, 50), "*")))
    message = get_load_error(frame)
    assert 'row 9, column "Qu"' in message and "rows 12, 13," in message and "data.exclude=[su]" not in message
    dataset = load_frame(frame, extract_setting(message, "missing"))
    assert len(dataset.x) == 59 and np.isnan(dataset.x[:, 1]).sum() == 40
    assert load_frame(replace_cells("su_kpa", {1: "?!"}), extract_setting(message, "exclude")).schema.features == [
        "length (m)",
        "soil",
    ]


@pytest.mark.parametrize(("column", "factor"), [("Qu", 1000), ("Qu", 1e-4), ("su_kpa", 100), ("length (m)", -1000)])
def test_outlier_check_with_misplaced_decimal_point_reports_rows(column, factor):
    message = get_load_error(replace_cells(column, {row: PILES[column][row] * factor for row in (0, 9)}))
    assert f'row 2, column "{column}"' in message and f'row 11, column "{column}"' in message


def test_outlier_check_with_wide_range_target_detects_large_residual():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.lognormal(0, 1, (100, 2)), columns=["a", "b"])
    frame["Qu"] = frame.a * frame.b * rng.lognormal(0, 0.2, 100)
    row = int(frame.Qu.sort_values().index[50])
    assert len(load_frame(frame).x) == 100
    assert f'row {row + 2}, column "Qu"' in get_load_error(replace_cells("Qu", {row: frame.Qu[row] * 100}, frame))


def test_outlier_check_with_heavy_tails_and_design_levels_rarely_raises():
    error_count = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        columns = {
            "permeability": rng.lognormal(-12, 3, 200),
            "loss": 1 + rng.pareto(1.5, 200),
            "fraction": rng.random(200),
            "coded": rng.choice([-1, 0, 1], 200),
            "age": rng.choice([1, 7, 28, 365], 200),
            "fines": rng.integers(1, 100, 200),
            "Qu": rng.lognormal(5, 1.5, 200),
        }
        try:
            assert len(load_frame(pd.DataFrame(columns)).schema.features) == 6
        except InputError:
            error_count += 1
    assert error_count <= 2


@pytest.mark.parametrize(
    "leaks",
    [
        {"Qallow (kN)": (PILES.Qu / 2.5).round()},
        {"ln": np.log(PILES.Qu)},
        {"settlement": 1000 / PILES.Qu},
        {"restrike": PILES.Qu * NOISE},
        {"design": PILES.Qu / np.where(np.arange(60) % 5, 2, 3)},
        {"sometimes": PILES.Qu.where(np.arange(60) % 2 == 0) * 2},
        {"size": pd.qcut(PILES.Qu, 3, ["small", "medium", "large"])},
        {"shaft": PILES.Qu * SHAFT_FRACTION, "base": PILES.Qu * (1 - SHAFT_FRACTION)},
    ],
    ids=lambda leaks: next(iter(leaks)),
)
def test_leak_check_with_leaked_input_raises_and_suggests_valid_settings(leaks):
    frame = PILES.assign(**leaks)
    message = get_load_error(frame)
    assert load_frame(frame, extract_setting(message, "exclude")).schema.features == INPUTS
    assert load_frame(frame, extract_setting(message, "accept")).schema.features == [*INPUTS, *leaks]


def test_leak_check_with_leaked_class_raises():
    frame = PILES.assign(Qu=PILES.Qu < 250)
    assert '"safety"' in get_load_error(frame.assign(safety=PILES.Qu / 250))
    assert '"repair"' in get_load_error(frame.assign(repair=np.where(frame.Qu, "underpinned", "none")))


def test_leak_check_with_dominant_cause_keeps_inputs():
    rng, depth = np.random.default_rng(0), np.arange(1.0, 61)
    frame = pd.DataFrame({"depth": depth, "PI": rng.integers(10, 40, 60), "stress": depth * 18 * NOISE})
    assert len(load_frame(frame.assign(Qu=10 + 4 * depth + rng.normal(0, 3, 60))).schema.features) == 3
    assert len(load_frame(frame.assign(Qu=depth > 25)).schema.features) == 3


def test_drop_counter_columns_drops_counters_and_raises_if_ambiguous():
    sorted_piles = PILES.sort_values("Qu")
    assert load_frame(sorted_piles.assign(**{"S/N": range(60)})).schema.features == INPUTS
    assert load_frame(PILES.assign(k=range(60))).schema.features == INPUTS
    message = get_load_error(sorted_piles.assign(k=range(60)))
    assert "data.exclude=[k]" in message and "data.accept=[k]" in message
    classes = PILES.assign(Qu=[0] * 45 + [1] * 15, k=[*range(1, 46), *range(1, 16)])
    assert load_frame(classes).schema.features == INPUTS


def test_infer_task_with_few_integers_requires_task_or_positive():
    two_codes, three_codes = PILES.assign(Qu=[1, 2] * 30), PILES.assign(Qu=[1, 2, 3] * 20)
    assert "data.task=" in get_load_error(two_codes) and "data.task=" in get_load_error(three_codes)
    assert load_frame(three_codes, "data.task=number").y[:3, 0].tolist() == [1, 2, 3]
    assert load_frame(two_codes, "data.task=classes").classes[:2].tolist() == [0, 1]
    assert load_frame(three_codes, "data.positive=2").classes[:3].tolist() == [0, 1, 0]
    assert load_frame(PILES.assign(Qu=[0, 1] * 30), "data.task=number").classes is None
    misspelled = replace_cells("Qu", {4: "sheer"}, PILES.assign(Qu=["shear", "flexure", "sliding"] * 20))
    assert 'row 6, column "Qu": "sheer"' in get_load_error(misspelled, "data.positive=shear")


def build_summary_row(frame, label, statistic, **options):
    return pd.DataFrame([{"soil": label, **getattr(frame, statistic)(numeric_only=True, **options).round(2)}])


@pytest.mark.parametrize("label", ["Mittelwert", "", "x̄"])
def test_drop_summary_rows_with_any_label_drops_summaries(label):
    summaries = [
        build_summary_row(PILES, label, name) for name in ("min", "max", "mean", "std", "sum", "median", "skew")
    ]
    blocks = [part for _, rows in PILES.groupby(BLOCK_IDS) for part in (rows, build_summary_row(rows, label, "mean"))]
    for parts in ([PILES, *summaries], [PILES, summaries[3]], [*summaries[:3], PILES], [*blocks, summaries[2]]):
        dataset = load_frame(pd.concat(parts)[list(PILES)])
        assert dataset.y[:, 0].tolist() == PILES.Qu.tolist() and dataset.schema.categories["soil"] == ["clay", "silt"]


def test_drop_summary_rows_without_summaries_keeps_all_rows():
    for seed in range(40):
        frame = make_pile_table(25, seed).drop(columns="id").round(seed % 2)
        assert len(load_frame(frame.sort_values("Qu") if seed % 3 else frame).x) == 25
    grid = pd.MultiIndex.from_product([[1, 2, 3]] * 3, names=list("abc")).to_frame(index=False)
    assert len(load_frame(grid.assign(Qu=grid.a * 1.5 + grid.b**2 + grid.c * 0.25)).x) == 27


def test_read_data_with_a_config_of_format_1_runs_the_current_checks():
    PILES.assign(site=[f"S{n}" for n in BLOCK_IDS]).to_csv("t.csv", index=False)
    data = "{path: t.csv, target: [Qu], group: '', sheet: null}"
    Path("config.yaml").write_text(f"data: {data}\nprovenance: {{origin: the user's}}\n")
    dataset = read_dataset(load_config(["experiment=config.yaml"]))
    assert dataset.schema.features == INPUTS and dataset.groups.tolist() == BLOCK_IDS.tolist()


@pytest.mark.parametrize(
    ("name", "positive"),
    [(name, None) for name in ("cement_soil", "cfst", "compression_index", "concrete", "punching")]
    + [("tunnel_squeezing", "severe"), ("wall_mode", "flexure")],
)
def test_load_dataset_with_clean_published_table_keeps_rows_and_columns(data_directory, name, positive):
    path = data_directory / "tables" / f"{name}.csv"
    frame, dataset = pd.read_csv(path), load_dataset(DataSettings(path=str(path), target=["y"], positive=positive))
    assert dataset.schema.features == [column for column in frame if column not in ("y", "group")]
    assert len(dataset.x) == len(frame) and dataset.group_columns == list(frame.columns.intersection(["group"]))


@pytest.mark.parametrize(
    ("file", "settings", "pattern"),
    [
        ("tables/slope.csv", {"target": ["y"]}, 'row 271, column "pressure_ratio": 45'),
        ("fordy.csv", {"target": ["ipkRot"]}, r"data.missing=\[9999,7777,8888\]"),
        ("workbooks/punching_raw.xlsx", {"target": ["V_test"]}, "v_test.*SF"),
        ("workbooks/tunnel_squeezing.csv", {"target": ["Class"], "positive": "1"}, r"data.exclude=\[ε\]"),
        ("workbooks/wall_mode.xlsx", {"target": ["FailureMode"]}, "data.task="),
        ("workbooks/cfst.xlsx", {"target": ["N Test"], "sheet": ["C_CFST_Me"]}, r"row 490.*data.missing=\[s\]"),
    ],
)
def test_load_dataset_with_invalid_published_table_raises(data_directory, file, settings, pattern):
    with pytest.raises(InputError, match=pattern):
        load_dataset(DataSettings(path=str(data_directory / file), **settings))
