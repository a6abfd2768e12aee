import os
import shutil
import uuid
from pathlib import Path

import optuna
import pandas as pd
import pytest
from optuna.trial import TrialState

from geonets import load
from geonets.runs.tuning.storage import StorageUrl
from tests.helpers import read_metrics, skip_or_fail, start_cli_process, wait_until

FIXTURES = Path(__file__).parents[1] / "fixtures"
TUNE_PILES = ["tune", "experiment=pile_capacity"]
TUNE_KNN = [*TUNE_PILES, "model=knn", "report=false"]
TUNE_SLOW_FOREST = [*TUNE_PILES, "model=forest", "model.n_estimators=40", "study.prune=false", "report=false"]


def read_trials(study_directory):
    return pd.read_csv(Path(study_directory, "trials.csv"))


def test_tune_starts_with_default_parameters_and_writes_reproducible_best_config(run_cli):
    adam_overrides = "model.optimizer._target_=torch.optim.Adam", "model.learning_rate=0.03", "model.steps=50"
    run_cli(*TUNE_PILES, "model=paper_net", *adam_overrides, "study.trials=16", "out=study")
    trials = read_trials("study")
    assert trials.loc[0, ["hidden_1", "hidden_2", "penalty"]].tolist() == [17, 4, 0.001] and len(trials) == 16
    assert {"test", "test_default"} <= set(read_metrics("study")) and "PRUNED" in set(trials.state)
    assert {"history", "importance", "slices"} <= {path.stem for path in Path("study/figures").iterdir()}
    assert len(list(Path("study/trials").glob("*/events.*"))) == 16
    run_cli("train", "experiment=study/best.yaml", "report=false", "out=rerun")
    assert read_metrics("rerun")["test"] == read_metrics("study")["test"]


@pytest.mark.parametrize("sampler", ["cmaes", "gp", "random"])
def test_tune_with_sampler_completes_distinct_trials(run_cli, sampler):
    study_overrides = [f"study.sampler={sampler}", "study.trials=12", "study.prune=false"]
    run_cli(*TUNE_PILES, "model=svr", *study_overrides, "report=false", "out=s")
    trials = read_trials("s")
    assert set(trials.state) == {"COMPLETE"} and trials.C.nunique() > 9


def test_tune_with_grid_sampler_runs_each_point_once_and_fails_only_invalid_trials(run_cli):
    run_cli(*TUNE_KNN, "study.sampler=grid", "model.space.n_neighbors=[5,2,500]", "model.space.p=null", "out=s")
    trials = read_trials("s")
    assert len(trials) == len(trials.groupby(["n_neighbors", "weights"])) == 6
    assert ((trials.state == "FAIL") == (trials.n_neighbors == 500)).all()


def test_tune_with_existing_study_resumes_and_rejects_changed_data_or_space(run_cli, run_cli_expecting_error):
    command = [*TUNE_PILES, "model=linear", "report=false", "out=s"]
    run_cli(*command, "study.trials=4")
    initial_trials = read_trials("s")
    with Path("s/study.log").open("ab") as journal:
        journal.write(b'{"op_code": 4, "wor')  # a truncated record, as after SIGKILL during a write
    run_cli(*command, "study.trials=8")
    pd.testing.assert_frame_equal(read_trials("s").head(4), initial_trials)
    assert read_trials("s").alpha.nunique() == 8
    assert "different data" in run_cli_expecting_error(*command, "data.test_fraction=0.3")
    assert "different search space" in run_cli_expecting_error(*command, "model.space.alpha.high=5.0")
    assert len(read_trials("s")) == 8


@pytest.mark.parametrize(
    ("fixture_name", "overrides"),
    [
        ("study_svr", ["model=svr"]),
        ("study_net", ["model.steps=60", "model.members=2"]),
        ("study_paper_net", ["model=paper_net", "model.steps=60"]),
    ],
)
def test_tune_with_format_1_study_resumes_with_original_arguments(
    run_cli, run_cli_expecting_error, short_training, fixture_name, overrides
):
    shutil.copytree(FIXTURES / "format_1" / fixture_name, "s")
    initial_trials = read_trials("s")
    initial_count = len(initial_trials)
    command = [*TUNE_PILES, *overrides, "report=false", "out=s"]
    for added_count in (1, 2):
        run_cli(*command, f"study.trials={initial_count + added_count}")
        pd.testing.assert_frame_equal(read_trials("s").head(initial_count), initial_trials)
        assert len(read_trials("s")) == initial_count + added_count
    assert "different" in run_cli_expecting_error(*command, "model.log_inputs=true")


@pytest.mark.parametrize(
    "fixture_directory",
    sorted(FIXTURES.glob("format_[2-9]/study_*")),
    ids=lambda path: f"{path.parent.name}-{path.name}",
)
def test_tune_with_released_study_adds_trials_and_reproduces_scores(run_cli, fixture_directory):
    shutil.copytree(fixture_directory, "s")
    initial_trials = read_trials("s")
    initial_count = len(initial_trials)
    with StorageUrl("s/study.log").open_storage() as storage:
        study = optuna.load_study(study_name="study", storage=storage)
        study.enqueue_trial(study.trials[1].params)
    run_cli("tune", "experiment=s/config.yaml", f"study.trials={initial_count + 1}", "study.prune=false", "out=s")
    pd.testing.assert_frame_equal(read_trials("s").head(initial_count), initial_trials)
    assert read_trials("s").value[initial_count] == pytest.approx(initial_trials.value[1], rel=1e-3)


def test_tune_with_format_1_study_preserves_folds_and_best_model(run_cli):
    study_directory = Path(shutil.copytree(FIXTURES / "format_1" / "study_svr", "s"))
    original_trial = read_trials("s").iloc[2]
    expected = pd.read_csv(study_directory / "expected.csv")
    command = [*TUNE_PILES, "model=svr", "report=false", "out=s"]
    run_cli(*command, "study.trials=5")
    actual = load("s").predict(expected.iloc[:, :4])
    assert actual.skin_friction_kpa_pred.tolist() == pytest.approx(expected.skin_friction_kpa_pred.tolist())
    with StorageUrl("s/study.log").open_storage() as storage:
        study = optuna.load_study(study_name="study", storage=storage)
        study.enqueue_trial(dict(original_trial[["C", "gamma", "epsilon"]]))
    run_cli(*command, "study.trials=6", "study.prune=false")
    assert read_trials("s").value[5] == pytest.approx(original_trial.value)


def test_tune_with_database_trial_without_heartbeat_fails_and_replaces_it(run_cli, monkeypatch):
    monkeypatch.setattr("geonets.runs.tuning.storage.HEARTBEAT_INTERVAL_S", 1)
    monkeypatch.setattr("geonets.runs.tuning.storage.HEARTBEAT_TIMEOUT_S", 2)
    command = [*TUNE_KNN, "study.storage=sqlite:///study.db", "study.name=n", "study.prune=false", "out=s"]
    run_cli(*command, "study.trials=2")
    optuna.load_study(study_name="n", storage="sqlite:///study.db").ask()
    run_cli(*command, "study.trials=3")
    assert read_trials("s").state.tolist() == ["COMPLETE", "COMPLETE", "FAIL", "COMPLETE"]


def test_tune_with_nested_cross_validation_writes_nested_scores(run_cli):
    run_cli(*TUNE_KNN, "study.trials=3", "study.nested=true", "out=s")
    assert 0.02 < read_metrics("s")["nested"]["skin_friction_kpa"]["mape"] < 0.5


def kill_worker_during_trial(process, storage_url, study_name):
    """Kill `process` while a trial is running, and return the values of the completed trials by trial number."""
    completed_values = {}

    def is_trial_running_after_two_completed():
        assert process.poll() is None, process.stdout.read()
        with StorageUrl(storage_url).open_storage() as storage:
            if study_name not in optuna.get_all_study_names(storage):
                return False
            trials = optuna.load_study(study_name=study_name, storage=storage).trials
        completed_values.update({trial.number: trial.value for trial in trials if trial.state == TrialState.COMPLETE})
        return len(completed_values) > 1 and trials[-1].state == TrialState.RUNNING

    wait_until(is_trial_running_after_two_completed)
    process.kill()
    process.communicate()
    return completed_values


def assert_study_complete(study_directory, trial_count, expected_values):
    trials = read_trials(study_directory).set_index("number")
    assert "RUNNING" not in set(trials.state)
    assert trial_count <= (trials.state == "COMPLETE").sum() <= trial_count + 1
    assert trials.value[list(expected_values)].tolist() == pytest.approx(list(expected_values.values()))


def test_tune_after_sigkill_preserves_completed_trials(run_cli):
    command = [*TUNE_SLOW_FOREST, "study.trials=8", "out=s"]
    process = start_cli_process(*command)
    wait_until(Path("s/config.yaml").exists)
    completed_values = kill_worker_during_trial(process, "s/study.log", "study")
    run_cli(*command, "study.workers=2")
    assert_study_complete("s", 8, completed_values)


def test_tune_with_shared_postgresql_study_completes_after_worker_is_killed():
    url = os.environ.get("GEONETS_TEST_POSTGRES") or skip_or_fail("GEONETS_TEST_POSTGRES is not set")
    study_name = uuid.uuid4().hex
    command = [*TUNE_SLOW_FOREST, "study.trials=30", f"study.storage={url}", f"study.name={study_name}"]
    worker_to_kill, *other_workers = (start_cli_process(*command, f"out={directory}") for directory in "abc")
    wait_until(Path("a/config.yaml").exists)
    completed_values = kill_worker_during_trial(worker_to_kill, url, study_name)
    outputs = [worker.communicate(timeout=120)[0] for worker in other_workers]
    assert [worker.returncode for worker in other_workers] == [0, 0], outputs
    assert_study_complete("b", 30, completed_values)
    password = url.split(":")[2].partition("@")[0]
    assert password not in "".join(outputs)
    assert not [path for path in Path().rglob("*") if path.is_file() and password.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:s3cr@t@/db?host=/no/socket",
        "nonsense://me:s3cr@t@/db",
        "postgresql:///db?host=/no/socket&password=s3cr",
    ],
)
def test_tune_with_failed_connection_redacts_password(run_cli_expecting_error, url):
    message = run_cli_expecting_error(*TUNE_KNN, f"study.storage={url}", "out=s")
    assert "storage" in message and "s3cr" not in message and not Path("s").exists()
