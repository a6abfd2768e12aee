"""Summary rows, origin columns, category levels and the length of errors."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from geonets.data.tables.data_settings import DataSettings
from geonets.data.tables.dataset_loading import load_dataset
from geonets.data.tables.reading import wrap_frame
from geonets.data.tables.schema import Schema
from geonets.errors import InputError
from tests.helpers import make_pile_table

PILES = make_pile_table()[["length (m)", "su_kpa", "Qu"]]
INPUTS = ["length (m)", "su_kpa"]
MEAN_ROW = PILES.mean().round(2).to_frame().T
WITH_MEAN = pd.concat([PILES, MEAN_ROW], ignore_index=True)
PAPER_IDS = np.arange(60) // 5
AUTHORS = [f"Team {chr(65 + index)}" for index in PAPER_IDS]
CODES = np.random.default_rng(0).permutation(np.arange(60) % 4)


@pytest.fixture(params=["csv", "xlsx", "frame"])
def load_table(request):
    def load(frame, **settings):
        path = f"t.{request.param}"
        if request.param != "frame":
            (frame.to_csv if request.param == "csv" else frame.to_excel)(path, index=False)
        data = DataSettings(path=path, target=["Qu"], **settings)
        return load_dataset(data, frame if request.param == "frame" else None)

    return load


def load_frame(frame, **settings):
    return load_dataset(DataSettings(target=["Qu"], **settings), frame)


@pytest.mark.parametrize(
    "columns",
    [{}, {"pile": [f"P{n}" for n in range(61)]}, {"soil": ["clay", "silt"] * 30 + ["clay"]}, {"No": range(61)}],
    ids=["numbers", "identifiers", "category", "row_number"],
)
def test_drop_summary_rows_with_unlabeled_match_keeps_and_reports_row(columns):
    dataset = load_frame(WITH_MEAN.assign(**columns))
    assert len(dataset.x) == 61 and "Kept as data" in dataset.check_messages[0]


def test_drop_summary_rows_with_label_that_starts_a_series_keeps_row():
    frame = pd.concat([PILES[:30], PILES[:30].mean().round(2).to_frame().T, PILES[30:]])
    assert len(load_frame(frame.assign(soil=["clay"] * 30 + ["silt"] * 31)).x) == 61


@pytest.mark.parametrize(
    "cells",
    [
        [*(f"P{n}" for n in range(60)), "Promedio"],
        [*(f"P{n}" for n in range(60)), "Mean of 60"],
        [*range(60), None],
        [*range(60), "μ"],
    ],
    ids=range(4),
)
def test_drop_summary_rows_with_label_drops_row(cells):
    assert load_frame(WITH_MEAN.assign(pile=cells)).y[:, 0].tolist() == PILES.Qu.tolist()


def test_load_dataset_with_level_named_like_summary_keeps_last_row(load_table):
    frame = PILES.assign(rock=["Poor", "Good", "Average"] * 20)[["rock", *PILES]]
    assert len(load_table(frame).x) == 60
    assert len(load_table(pd.concat([frame, MEAN_ROW.assign(rock="Mean")])).x) == 60
    blocks = [[rows, rows.mean().round(2).to_frame().T.assign(rock="Mean")] for _, rows in PILES.groupby(PAPER_IDS)]
    assert len(load_table(pd.concat([part for block in blocks for part in block]).reindex(columns=list(frame))).x) == 60


def test_drop_summary_rows_after_empty_row_drops_row_unless_accepted(load_table):
    frame = pd.concat([PILES, MEAN_ROW * np.nan, MEAN_ROW], ignore_index=True)
    dataset = load_table(frame)
    assert len(dataset.x) == 60 and "data.accept=[Qu]" in dataset.check_messages[0]
    assert len(load_table(frame, accept=["Qu"]).x) == 61


def test_drop_summary_rows_with_accepted_label_column_keeps_row():
    frame = WITH_MEAN.assign(soil=["clay", "silt"] * 30 + ["peat"])
    assert "data.accept=[soil]" in load_frame(frame).check_messages[0]
    assert [len(load_frame(frame, accept=[column]).x) for column in ("Qu", "soil")] == [60, 61]


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize(
    ("source", "code", "codes"),
    [
        ("Data source", "Case", CODES + 1),
        ("Reference", "Test No.", CODES + 1),
        ("Location", "Series", [chr(65 + code) for code in CODES]),
        ("Taken from", "Case ID", [f"Case {code}" for code in CODES]),
    ],
    ids=range(4),
)
def test_assign_groups_with_recurring_code_groups_by_source(source, code, codes, is_shuffled):
    frame = PILES.assign(**{code: codes, source: AUTHORS})
    dataset = load_frame(frame.sample(frac=1, random_state=0) if is_shuffled else frame)
    assert dataset.group_columns == [source] and len(set(dataset.groups)) == 12


@pytest.mark.parametrize("header", ["Publish Year", "Year of publication", "Publication year", "Year", "PubYear"])
def test_assign_groups_with_year_of_source_drops_year(header):
    frame = PILES.assign(Author=AUTHORS, **{header: 1990 + PAPER_IDS // 2})
    dataset = load_frame(frame)
    assert dataset.schema.features == INPUTS and len(set(dataset.groups)) == 12
    assert load_frame(frame, group=["Author"]).schema.features == INPUTS
    assert load_frame(frame, features=["su", header]).schema.features == ["su_kpa", header]


def test_assign_groups_with_year_and_no_source_groups_only_by_publication_year():
    assert load_frame(PILES.assign(**{"Year published": 1990 + PAPER_IDS})).group_columns == ["Year published"]
    built = PILES.assign(Site=AUTHORS, **{"Year built": 1990 + PAPER_IDS})
    assert load_frame(built).schema.features == [*INPUTS, "Year built"]
    monitored = PILES.assign(Author=AUTHORS, Year=1990 + np.arange(60) % 5)
    assert load_frame(monitored).schema.features == [*INPUTS, "Year"]


@pytest.mark.parametrize(("marker", "level"), [("N/A", "N/A"), ("-", "N/A"), ("n.a.", "N/A"), (None, "(empty)")])
def test_load_dataset_with_none_marker_in_category_adds_level(load_table, marker, level):
    dataset = load_table(PILES.assign(liner=["grid", marker] * 30))
    assert dataset.schema.decode_inputs(dataset.x).liner.tolist() == ["grid", level] * 30


def test_read_inputs_with_markers_returns_missing_unless_model_has_level():
    table = wrap_frame(pd.DataFrame({"liner": ["grid", "na", "–", "", "?"]}))
    for levels, expected in (
        (["grid", "mat"], [0, np.nan, np.nan, np.nan, np.nan]),
        (["grid", "N/A"], [0, 1, 1, np.nan, np.nan]),
    ):
        schema = Schema(["liner"], [], {"liner": levels})
        np.testing.assert_array_equal(schema.read_inputs(table)[:, 0], expected)
        assert not schema.find_unseen_levels(table)["liner"].any()


def test_load_dataset_with_missing_code_or_few_empty_cells_imputes_category():
    dataset = load_frame(PILES.assign(liner=["grid", "mat", "N/A"] * 19 + [None] * 3), missing=["N/A"])
    assert dataset.schema.categories == {"liner": ["grid", "mat"]} and np.isnan(dataset.x[:, 2]).sum() == 22


@pytest.mark.parametrize(
    ("header", "cells"),
    [("Type of anchor", CODES), ("SoilClass", CODES + 1), ("pile_type", 10 * CODES + 10), ("Type ID", CODES)],
    ids=range(4),
)
def test_detect_category_codes_with_category_header_makes_levels(header, cells):
    frame = PILES.assign(**{header: cells})
    assert load_frame(frame).schema.categories == {header: [str(code) for code in sorted(set(cells))]}
    assert header in load_frame(frame, features=["su", header]).schema.categories
    assert not load_frame(frame, accept=[header]).schema.categories


@pytest.mark.parametrize(
    ("header", "cells"),
    [("Concrete grade", 30 + 10 * CODES), ("Soil depth", CODES + 1), ("Shape factor", 1 + CODES / 4)],
    ids=range(3),
)
def test_detect_category_codes_with_quantity_keeps_number(header, cells):
    schema = load_frame(PILES.assign(**{header: cells})).schema
    assert schema.features == [*INPUTS, header] and not schema.categories


def test_detect_category_codes_with_category_dtype_makes_levels_and_keeps_groups():
    dataset = load_frame(PILES.assign(k=pd.Categorical(CODES), site=pd.Categorical(PAPER_IDS)))
    assert dataset.schema.categories == {"k": ["0", "1", "2", "3"]} and dataset.group_columns == ["site"]
    assert dataset.schema.read_inputs(wrap_frame(PILES[:3].assign(k=["2.0", 3.0, 1])))[:, 2].tolist() == [2, 3, 1]


def test_validate_level_counts_suggests_group_only_for_unlisted_input():
    frame = PILES.assign(tag=[f"t{n}" for n in range(60)])
    with pytest.raises(InputError, match=r"60 categories.*Exclude it with data.exclude=\[tag\].$"):
        load_frame(frame, features=["su", "tag"])
    assert load_frame(frame, features=["su", "tag"], exclude=["tag"]).schema.features == ["su_kpa"]
    with pytest.raises(InputError, match=r"data.group=\[tag\]"):
        load_frame(frame, categories=["tag"])
    assert load_frame(frame, categories=["tag"], group=["tag"]).schema.features == INPUTS


def test_load_dataset_with_many_invalid_cells_lists_a_few_and_counts_the_rest():
    frame = make_pile_table(400)[list(PILES)].astype(object)
    frame.loc[:149, "su_kpa"], frame.loc[:119, "length (m)"] = "#DIV/0!", [f"<{n}" for n in range(120)]
    Path("t.csv").write_text(frame.to_csv(index=False))
    with pytest.raises(InputError, match=r'rows 2, 3, 4, 5, 6 and 145 more, column "su_kpa".*116 more cells') as error:
        load_dataset(DataSettings(path="t.csv", target=["Qu"]))
    assert len(str(error.value)) < 600
