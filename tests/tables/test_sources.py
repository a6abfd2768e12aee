import hashlib
import io
import os
import pickle
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pooch
import pytest

from geonets.data import stand_ins
from geonets.data.tables import downloads, loaders
from geonets.data.tables.cards import compute_sha256, list_table_names, read_card
from geonets.data.tables.data_settings import DataSettings
from geonets.data.tables.dataset_loading import load_dataset
from geonets.data.tables.splits import split_holdout, split_k_fold
from geonets.errors import InputError
from geonets.paths import TABLES

CONTENT = b"a,b\n1,2\n" * 100


@pytest.fixture
def server(monkeypatch, tmp_path):
    class Handler(BaseHTTPRequestHandler):
        body, failure_count = CONTENT, 0

        def do_GET(self):
            Handler.failure_count -= 1
            self.send_response(503 if Handler.failure_count >= 0 else 200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(Handler.body)

    with HTTPServer(("127.0.0.1", 0), Handler) as http_server:
        threading.Thread(target=http_server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{http_server.server_port}/t.csv"
        source = {"url": url, "sha256": hashlib.sha256(CONTENT).hexdigest()}
        monkeypatch.setattr(downloads, "read_sources", lambda: {"t.csv": source})
        monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")
        monkeypatch.setattr(pooch.core, "time", SimpleNamespace(sleep=lambda _: None))
        monkeypatch.delenv("GEONETS_DATA")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield Handler
        http_server.shutdown()


def test_fetch_with_valid_checksum_caches_file(server):
    assert downloads.fetch_file("t.csv").read_bytes() == CONTENT
    server.body = b""
    assert downloads.fetch_file("t.csv").read_bytes() == CONTENT


def test_fetch_after_two_server_errors_retries_and_succeeds(server):
    server.failure_count = 2
    assert downloads.fetch_file("t.csv").read_bytes() == CONTENT


@pytest.mark.parametrize("body", [CONTENT[:50], CONTENT.replace(b"1", b"7")], ids=["truncated", "corrupted"])
def test_fetch_with_invalid_body_reports_url_and_path_and_caches_nothing(server, tmp_path, body):
    server.body = body
    with pytest.raises(InputError, match=r"Save http.* as .*cache.t\.csv"):
        downloads.fetch_file("t.csv")
    assert not list((tmp_path / "cache").iterdir())


def test_train_with_missing_or_corrupted_data_file_fails_without_fallback(
    run_cli_expecting_error, monkeypatch, tmp_path
):
    monkeypatch.setenv("GEONETS_DATA", str(tmp_path))
    assert "data=liquefaction_sample" in run_cli_expecting_error("train", "experiment=liquefaction")
    (tmp_path / "hanna2007.csv").write_text("other")
    assert "wrong checksum" in run_cli_expecting_error("train", "experiment=liquefaction")


@pytest.mark.parametrize(
    ("name", "row_count", "group_count"),
    [("hanna2007", 620, 74), ("cetin2018", 208, 23), ("kiefa1998", 59, 24), ("mlgeo_load_tests", 254, 37)],
)
def test_load_dataset_with_published_table_returns_expected_counts(data_directory, name, row_count, group_count):
    dataset = load_dataset(DataSettings(table=name))
    assert (len(dataset.x), len(set(dataset.groups))) == (row_count, group_count)


def test_array_unpickler_loads_arrays_and_rejects_other_globals(data_directory):
    expected = pd.read_csv(data_directory / "oracles" / "mlgeo_load_tests.csv")
    points = loaders.load_test_points(data_directory / "mlgeo_load_tests.pickle")
    pd.testing.assert_frame_equal(points[expected.columns], expected, check_dtype=False)
    with pytest.raises(pickle.UnpicklingError):
        loaders.ArrayUnpickler(io.BytesIO(pickle.dumps(os.getcwd))).load()


@pytest.mark.parametrize("name", list_table_names())
def test_read_card_for_builtin_table_has_origin_title_and_matching_checksum(name):
    path = TABLES / f"{name}.csv"
    card = read_card(path)
    assert card.origin != "the user's" and card.title
    assert path.is_file() != (name in loaders.DOWNLOAD_LOADERS)
    assert not card.sha256 or card.sha256 == compute_sha256(path)


@pytest.mark.parametrize("generate_table", [stand_ins.generate_pile_friction, stand_ins.generate_liquefaction_sample])
def test_synthetic_table_generator_reproduces_stored_csv(generate_table):
    name = generate_table.__name__.removeprefix("generate_")
    pd.testing.assert_frame_equal(pd.read_csv(TABLES / f"{name}.csv"), generate_table(), check_dtype=False)


@pytest.mark.parametrize("seed", range(10))
def test_splits_with_groups_are_group_disjoint_and_cover_all_rows(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(rng.integers(3, 60), size=200)
    classes = 1.0 * (rng.random(200) < 0.3) if seed % 2 else None
    folds = split_k_fold(groups, classes, 5, seed)
    assert sorted(np.concatenate([test_indices for _, test_indices in folds])) == list(range(200))
    for train_indices, test_indices in [*folds, split_holdout(groups, classes, 0.2, seed)]:
        assert len(train_indices) and len(test_indices)
        assert len(train_indices) + len(test_indices) == 200
        assert not set(groups[train_indices]) & set(groups[test_indices])


def test_splits_with_imbalanced_classes_are_stratified():
    classes = np.repeat([0.0, 1.0], [90, 10])
    folds = split_k_fold(np.arange(100), classes, 5, 0)
    assert [classes[test_indices].sum() for _, test_indices in folds] == [2] * 5
    holdout_indices = split_holdout(np.arange(100), classes, 0.3, 0).test
    assert (len(holdout_indices), classes[holdout_indices].sum()) == (30, 3)


@pytest.mark.parametrize("name", list_table_names())
def test_read_card_for_builtin_table_describes_every_feature(name):
    card = read_card(TABLES / f"{name}.csv")
    assert list(card.inputs) == card.features and all(card.inputs.values())


def test_load_fordy_converts_to_prototype_scale_and_groups_by_structure():
    dataset = load_dataset(DataSettings(table="fordy"))
    assert len(dataset.x) == 168 and len(set(dataset.groups)) == 13 and dataset.card.origin == "measured"
    assert 0 < dataset.y.min() < dataset.y.max() == 0.228
    event = loaders.load_fordy(TABLES / "fordy.csv").set_index("event").loc["S2011SQF1-4-LS-1"]  # a 1:20 model
    assert [event.width_m, event.pgv_cm_s] == pytest.approx([0.15 * 20, 7.23 * 20**0.5], rel=1e-3)
