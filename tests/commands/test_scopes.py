"""Every setting of every command is classified, and is refused where it has no effect."""

import dataclasses
import typing
from pathlib import Path

import pandas as pd
import pytest

import geonets
from geonets.applications.spectra import FRAME_PROPERTIES
from geonets.cli import COMMANDS
from geonets.cli.commands import motions, predict, reproduce
from geonets.data.generators import footings, frames, oscillators, varied_frames
from geonets.errors import InputError
from geonets.runs import explaining, exporting, optimizing
from geonets.runs.config import Config, load_config, merge_overrides
from geonets.runs.request import RunRequest
from geonets.runs.scopes import commands
from geonets.runs.scopes.runs import RUN_SCOPES, SPACE_SCOPES
from geonets.scopes import Condition, validate_scopes
from geonets.simulation.frame import Frame
from tests.helpers import PILES, make_pile_table, make_wall_table

RUN_COMMANDS = ("train", "compare", "tune")
SCOPES_AND_SCHEMAS = {
    **dict.fromkeys(RUN_COMMANDS, (RUN_SCOPES, [Config])),
    "predict": (commands.PREDICT_SCOPES, [predict.Settings]),
    "explain": (commands.EXPLAIN_SCOPES, [explaining.Settings]),
    "optimize": (commands.OPTIMIZE_SCOPES, [optimizing.Settings]),
    "export": (commands.EXPORT_SCOPES, [exporting.Settings]),
    "motions": (commands.MOTIONS_SCOPES, [motions.Settings]),
    "simulate": (commands.SIMULATE_SCOPES, [kind.Settings for kind in (frames, varied_frames, oscillators, footings)]),
    "reproduce": (commands.REPRODUCE_SCOPES, [reproduce.Settings]),
}
# The overrides that only some of `RUN_COMMANDS` accept.
OVERRIDES_BY_COMMANDS = {
    ("train",): "resume=run",
    ("compare",): "models=[knn] cv.folds=null cv.repeats=2",
    ("tune",): "study.trials=3 study.sampler=gp study.workers=2 study.folds=3 study.prune=false study.nested=true "
    "study.name=a study.storage=a.log recipes.net.space=null recipes.net.space.depth=[1,2]",
    ("train", "tune"): "model=knn data.test_fraction=0.1 leave_out=soil unseen=[drift] baselines=[knn] "
    "test_descriptions.left_out=a response.against=a response.over=a response.by=a score_below.Qu=1 flag_above.Qu=1 "
    "boring_logs=true",
}
TABLE = " ".join(PILES)
WALLS = "data.path=walls.csv data.target=mode"
ROW = "row.length=20 row.su_kpa=60 row.soil=clay"
# In each command, the last argument has no effect.
COMMANDS_WITH_UNUSED_OVERRIDE = f"""
train {TABLE} format_version=1
train {TABLE} provenance.origin=measured
train {TABLE} trust_code=true
train {TABLE} data.sheet=A
train experiment=pile_capacity data.header_row=2
train data.path=piles.xlsx data.target=Qu data.separator=tab
train data.path=piles.csv data.target=[Qu,su_kpa] data.positive=1
train {TABLE} data.categories=[Qu]
train experiment=drift data.target=drift_mean data.columns.drift_std=absent
train {TABLE} data.offline_table=drift
train {TABLE} recipes.knn.n_neighbors=3
train {TABLE} model=knn recipes.net.dropout=null
train {TABLE} model=mine recipes.mine.like=knn recipes.mine.p=1 recipes.knn.p=2
compare {TABLE} models=[linear,knn] recipes.net.dropout=0.1
train experiment=pile_friction model=decourt recipes.decourt.select=2
train experiment=pile_friction model=decourt prepare.select=2
train experiment=pile_friction model=tree_all_inputs prepare.select=2
train {WALLS} recipes.net.log_target=true
train {TABLE} recipes.net.monotone_outputs=[Qu]
train {TABLE} model=linear trainer.max_steps=3
compare {TABLE} models=[linear,knn] trainer.max_steps=3
compare {TABLE} cv.folds=null cv.repeats=2
tune {TABLE} study.sampler=grid study.prune=true
tune {TABLE} out=study study.name=a
tune {WALLS} model=svr recipes.svr.space.epsilon=[0.1,0.2]
tune {TABLE} model=svr recipes.svr.space.epsilno=null
train {TABLE} leave_out=su_kpa
train {TABLE} leave_out=absent
train {TABLE} unseen=[drift]
train experiment=pile_capacity unseen=[nonsense]
train experiment=pile_capacity unseen=[pile_capacity]
train {TABLE} data.test_fraction=0 baselines=[knn]
train {TABLE} baselines=[net]
train {TABLE} test_descriptions.left_out=a
train {TABLE} response.against=absent
train {TABLE} score_below.absent=1
train {TABLE} flag_above.absent=1
train {WALLS} flag_above.mode=0.5
train {TABLE} boring_logs=true
train -m {TABLE} model=linear,knn trainer.max_steps=3
train -m {TABLE} model=linear leave_out=soil,su_kpa
predict run=RUN level=0.8
predict run=RUN {ROW} exclude=[id]
predict run=RUN {ROW} sheet=A
predict run=RUN {ROW} overwrite=true
predict run=RUN input=piles.csv dt=0.01
predict run=RUN input=piles.csv figure_format=png
predict run=RUN spectrum=site.csv row.intensity_g=0.5
explain run=RUN header_row=2
explain run=RUN tolerance=0.1
optimize run=RUN fixed.su_kpa=60 bounds.su_kpa=[50,70]
export run=RUN output=a.tex level=0.8
export run=RUN output=a.onnx most_rise=1
motions input=record.txt dt=0.02
motions input=record.txt units=m/s2
motions input=record.txt components=[NS,EW]
simulate experiment=ductility dt=0.01
simulate experiment=ductility kind=footings
simulate experiment=ductility figure_format=png
simulate experiment=drift seed=1
simulate experiment=drift scales=[1] levels=3
simulate experiment=drift_family drift_limits=[0.01]
reproduce data.path=piles.csv
reproduce paper=li2024 data.sheet=A
"""


@pytest.fixture(scope="module")
def linear_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("scopes") / "run"
    return geonets.train(data=make_pile_table(), target="Qu", model="linear", report=False, out=directory)


def list_patterns(schema, prefix=""):
    """Return the key of each setting of the dataclass `schema`. A mapping's ends in `.*`."""
    patterns = []
    for name, annotation in typing.get_type_hints(schema).items():
        if dataclasses.is_dataclass(annotation):
            patterns += list_patterns(annotation, f"{prefix}{name}.")
        else:
            patterns.append(prefix + name + (".*" if typing.get_origin(annotation) is dict else ""))
    return patterns


def is_command_condition(condition):
    return condition.description.startswith("to `geonets")


@pytest.mark.parametrize("command", sorted(set(COMMANDS) - {"list"}))
def test_every_setting_has_scope(command):
    scopes, schemas = SCOPES_AND_SCHEMAS[command]
    unclassified = {pattern for schema in schemas for pattern in list_patterns(schema)} - set(scopes)
    assert not unclassified, "Add these settings to their command's table in geonets/runs/scopes."


def test_override_of_another_command_is_refused_before_reading_table(run_cli_expecting_error):
    for accepting_commands, overrides in OVERRIDES_BY_COMMANDS.items():
        for override in overrides.split():
            for command in set(RUN_COMMANDS) - set(accepting_commands):
                message = run_cli_expecting_error(command, override, "data.path=absent.csv")
                assert message.startswith(f"error: {override.partition('=')[0]}=")
                assert all(f"`geonets {name}`" in message for name in accepting_commands)
    restricted = [pattern for pattern, conditions in RUN_SCOPES.items() if any(map(is_command_condition, conditions))]
    assert len(restricted) == len(" ".join(OVERRIDES_BY_COMMANDS.values()).split())
    assert not list(Path().iterdir())


def test_each_condition_refuses_override_and_writes_nothing(run_cli_expecting_error, piles, linear_run, monkeypatch):
    make_wall_table().to_csv("walls.csv", index=False)
    Path("record.txt").write_text("dt = 0.01\nunits: g\n" + "0.1\n-0.2\n" * 20)
    violated, is_met = set(), Condition.is_met

    def record_violation(condition, *arguments):
        if not (result := is_met(condition, *arguments)):
            violated.add(condition.description)
        return result

    monkeypatch.setattr(Condition, "is_met", record_violation)
    expected_paths = {*Path().iterdir(), *linear_run.folder.iterdir()}
    for command in COMMANDS_WITH_UNUSED_OVERRIDE.strip().splitlines():
        arguments = [argument.replace("=RUN", f"={linear_run.folder}") for argument in command.split()]
        message = run_cli_expecting_error(*arguments)
        assert message.startswith(f"error: {arguments[-1].partition('=')[0]}=") and "applies only" in message, command
    with pytest.raises(InputError, match="input= has no effect"):
        linear_run.explain(piles, input="piles.csv")
    assert {*Path().iterdir(), *linear_run.folder.iterdir()} == expected_paths
    tables = [SPACE_SCOPES, *(scopes for scopes, _ in SCOPES_AND_SCHEMAS.values())]
    conditions = [condition for scopes in tables for entry in scopes.values() for condition in entry]
    assert violated == {condition.description for condition in conditions if not is_command_condition(condition)}


@pytest.mark.parametrize(
    "command",
    [
        f"train {TABLE} model=stack recipes.net.dropout=0.1 trainer.max_steps=3",
        f"train {TABLE} baselines=[knn] recipes.knn.p=1 prepare.select=2",
        f"train {TABLE} leave_out=soil test_descriptions.left_out=a score_below.Qu=300 flag_above.Qu=900",
        f"train {TABLE} unseen=[] leave_out=null boring_logs=false data.sheet=null data.categories=[soil]",
        "train experiment=drift unseen=[drift_braced] test_descriptions.drift_braced=a response.by=period_s",
        "train experiment=drift_family model=linear recipes.net.steps=5 trainer.accelerator=cpu",
        f"compare {TABLE} models=[linear] init=run trust_code=true recipes.fine_tuned.steps=5 recipes.net.noise=0.1",
        f"compare {TABLE} models=[net,knn] model.dropout=0.1 cv.folds=null cv.repeats=1",
        f"tune {TABLE} out=study study.name=a study.storage=a.log model.space.depth=[1,2]",
    ],
)
def test_override_with_effect_is_accepted(command, piles):
    name, *arguments = command.split()
    config = load_config(arguments, is_comparison=name == "compare")
    validate_scopes(RUN_SCOPES, merge_overrides(arguments, {}, config.model), RunRequest(name, config))


def test_python_keyword_without_effect_is_refused(piles, linear_run):
    for function, keywords, key in [
        (geonets.train, {"trials": 5}, "study.trials"),
        (geonets.train, {"folds": 3}, "cv.folds"),
        (geonets.train, {"sheet": "A"}, "data.sheet"),
        (geonets.compare, {"study": {"nested": True}}, "study.nested"),
        (geonets.tune, {"models": ["knn"]}, "models"),
    ]:
        with pytest.raises(InputError, match=f"^{key}=.* applies only"):
            function(data=piles, target="Qu", **keywords)
    with pytest.raises(InputError, match="level= has no effect"):
        linear_run.export("a.tex", level=0.8)
    with pytest.raises(InputError, match='Did you mean "level"'):
        linear_run.export("a.xlsx", levle=0.8)
    with pytest.raises(InputError, match=r"bounds\.su_kpa="):
        linear_run.optimize(fixed={"su_kpa": 60}, bounds={"su_kpa": [50, 70]})


def test_sweep_accepts_override_with_effect_in_one_run(run_cli, piles):
    run_cli("train", "-m", *PILES, "model=linear,knn", "recipes.knn.n_neighbors=2", "report=false", "out=sweep")
    assert "failure" not in pd.read_csv("sweep/summary.csv")


def test_score_below_without_matching_test_rows_is_reported(run_cli, piles):
    assert "No test row has Qu ≤ 1" in run_cli("train", *PILES, "model=linear", "score_below.Qu=1", "report=false")


def test_resume_refuses_comparison_and_other_experiment_or_out(run_cli, run_cli_expecting_error):
    arguments = ["experiment=pile_capacity", "report=false"]
    run_cli("compare", *arguments, "models=[linear]", "cv.repeats=1", "out=comparison")
    run_cli("train", *arguments, "model=linear", "out=run")
    for directory in ("comparison", "run"):
        Path(directory, "metrics.json").unlink()
    assert "holds a comparison" in run_cli_expecting_error("train", "resume=comparison")
    assert "experiment= has no effect" in run_cli_expecting_error("train", "resume=run", "experiment=drift")
    assert "out= has no effect" in run_cli_expecting_error("train", "resume=run", "out=other")
    run_cli("train", *arguments, "model=linear", "out=run", "resume=run")


def test_frame_properties_include_every_key_of_frame():
    assert {field.name for field in dataclasses.fields(Frame)} - set(FRAME_PROPERTIES) == {"name"}
