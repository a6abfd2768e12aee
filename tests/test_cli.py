import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path
from unittest.mock import patch

import pytest

from geonets.applications.registry import APPLICATIONS
from geonets.cli import COMMANDS, main, read_help_text
from geonets.data.tables.cards import read_card
from geonets.data.tables.schema import Schema
from geonets.models.registry import MODEL_KINDS
from geonets.models.tasks import TASKS
from geonets.paths import EXPERIMENTS, TABLES
from geonets.runs.config import load_config
from geonets.runs.tuning.space import Space

ROOT = Path(__file__).parents[1]


def find_ml_imports(*arguments):
    """Return the subset of torch, lightning and sklearn that the CLI imports when run with `arguments`."""
    code = "import sys; from geonets.cli import main; assert not main(sys.argv[1:]); print('\\n', *sys.modules)"
    result = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True)
    imported_modules = set(result.stdout.splitlines()[-1].split())
    return {"torch", "lightning", "sklearn"} & imported_modules


def test_help_and_predict_import_only_required_libraries():
    assert not find_ml_imports("--help") and not find_ml_imports("train", "--help")
    row_arguments = ["row.period_s=1.2", "row.intensity_g=0.6"]
    assert find_ml_imports("predict", f"run={ROOT}/tests/fixtures/format_2/network", *row_arguments) == {"torch"}
    assert not find_ml_imports("predict", f"run={ROOT}/tests/fixtures/format_3/boosting_targets", *row_arguments)


def test_commands_on_success_write_nothing_to_stderr():
    """Run all commands in one subprocess, which imports once and exits like the `geonets` executable."""
    row_arguments = "row.length_ft=60 row.diameter_cm=30 row.sigma_v_eff_kpa=110 row.su_kpa=50"
    commands = [
        "train experiment=pile_capacity model.steps=5 report=false out=run",
        "compare experiment=liquefaction data=liquefaction_sample models=[logistic,tree] cv.folds=2 cv.repeats=1",
        "tune experiment=pile_capacity model=linear study.sampler=gp study.trials=11 study.folds=2 report=false",
        f"predict run=run {row_arguments}",
        f"predict run=format_2_model {row_arguments}",
        "export run=run output=model.onnx",
    ]
    shutil.copytree(ROOT / "tests" / "fixtures" / "format_2" / "stack", "format_2_model")
    code = (
        "import sys, geonets.cli\nfor line in sys.argv[1:]: sys.argv[1:] = line.split(); assert not geonets.cli.main()"
    )
    result = subprocess.run([sys.executable, "-c", code, *commands], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "") and Path("model.onnx").is_file()


@pytest.mark.parametrize("buffering", [1, -1], ids=["line-buffered", "block-buffered"])
def test_train_with_closed_stdout_pipe_saves_run_without_error(capsys, buffering):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    with os.fdopen(write_descriptor, "w", buffering) as pipe, redirect_stdout(pipe):
        exit_code = main(["train", "experiment=pile_capacity", "model=linear", "report=false", "out=run"])
    assert (exit_code, capsys.readouterr().err) == (0, "") and Path("run/metrics.json").is_file()


@pytest.mark.parametrize("command", COMMANDS)
def test_command_with_help_flag_prints_usage(run_cli, command):
    assert f"usage: geonets {command}" in run_cli(command, "--help")


@pytest.mark.parametrize("script", sorted((ROOT / "scripts").glob("*.py")), ids=lambda path: path.stem)
def test_script_with_help_flag_prints_usage_of_matching_command(script):
    result = subprocess.run([sys.executable, script, "--help"], capture_output=True, text=True)
    assert f"geonets {script.stem}" in result.stdout


@pytest.mark.parametrize("experiment", sorted(path.stem for path in EXPERIMENTS.glob("*.yaml")))
def test_builtin_experiment_builds_valid_recipe_and_search_space_for_each_model(experiment):
    config = load_config([f"experiment={experiment}"])
    card = read_card(TABLES / f"{config.data.table}.csv")
    schema = Schema(card.features, card.targets, classification=card.targets == ["liquefied"])
    for model_name in config.models:
        recipe = config.build_recipe(model_name)
        search_space = config.get_recipe_values(model_name).get("space")
        recipe.validate(schema)
        assert not search_space or Space.from_recipe(recipe, search_space, schema, 100).distributions


@pytest.mark.parametrize(
    ("arguments", "expected_fragment"),
    [
        ("trian", '"train"'),
        ("train experiment=drfit", '"drift"'),
        ("train experiment=drift sede=1", '"seed"'),
        ("train experiment=drift model=papernet", '"paper_net"'),
        ("train experiment=drift model.hiden=[3]", '"hidden"'),
        ("train experiment=drift model.activation=tan", '"tanh"'),
        ("train experiment=drift model.monotone.intensty_g=1", '"intensity_g"'),
        ("train experiment=drift model=knn model.neighbors=3", '"n_neighbors"'),
        ("train experiment=drift model=knn model.n_neighbors=-3", "n_neighbors"),
        ("train experiment=drift data.tagret=x", '"data.target"'),
        ("train experiment=drift seed=abc", "seed"),
        ("train experiment=drift seed=-1", "seed"),
        ("train experiment=drift model.steps=0", "steps"),
        ("train experiment=drift model.hidden=5", "list"),
        ("train experiment=drift model=chaid", "a target of classes"),
        ("train experiment=drift model.learning_rate=1e9 model.steps=30", "diverged"),
        ("train experiment=drift model.lr=0.1", '"learning_rate"'),
        ("train experiment=drift model.epochs=9", '"steps"'),
        ("train experiment=drift model.weight_decay=0.1", '"optimizer.weight_decay"'),
        ("train experiment=drift trainer.max_step=3", '"max_steps"'),
        ("train experiment=drift trainer.accelerator=abacus", "abacus"),
        ("train experiment=drift seed=0,1", "Add -m"),
        ("train experiment=drift model.dropout=0,1", "a decimal has a point"),
        ("train -m experiment=drift seed=range(999999999)", "over 1,000 runs"),
        ("train -m experiment=drift model.dropout=interval(0,1)", "geonets tune"),
        ("train experiment=drift --cfg", "--cfg job"),
        ("train experiment=drift model.network=mynet.Net", "_target_="),
        ("train experiment=drift model.network.width=8", "model.network._target_="),
        ("train experiment=drift model.network._target_=nowhere.Net", "No module named 'nowhere'"),
        ("train experiment=drift model.loss._target_=torch.nn.Hubber", "could not be loaded"),
        ("train experiment=drift model.optimizer.momentum=0.9", "momentum"),
        ("train experiment=drift model.monotone_outputs=[drift_mean,drift_medain]", '"drift_median"'),
        ("train experiment=drift data.target=drift_std", "would bind nothing"),
        ("train experiment=drift model.monotone_outputs=[7]", "from 0 to 2"),
        ("train experiment=liquefaction_field data=liquefaction_sample model.monotone.depth_m=1", "rise or fall"),
        ("train experiment=rocking model.monotone.a_max_g=1 model.monotone.arias_m_s=1", "opposite"),
        ("train experiment=drift model.monotone.strength_ratio=1", "not among the inputs"),
        ("train experiment=liquefaction data=liquefaction_sample model.loss._target_=torch.nn.MSELoss", "logit"),
        ("train drift", "key=value"),
        ("train", "experiment=NAME"),
        ("compare experiment=drift models=[nett]", '"net"'),
        ("compare experiment=drift cv.folds=1", "cv.folds"),
        ("tune experiment=drift study.sampler=tep", '"tpe"'),
        ("tune experiment=drift model.space.width=7", "space.width"),
        ("predict run=drift row.x=1", "no finished run"),
        ("motions", "input="),
        ("simulate experiment=ductility rows=9999999 records=nowhere", "no such file"),
        ("reproduce paper=payen", '"payan2024"'),
    ],
)
def test_command_with_invalid_arguments_prints_one_error_line_and_creates_no_run(
    run_cli_expecting_error, arguments, expected_fragment
):
    assert expected_fragment in run_cli_expecting_error(*arguments.split())
    assert not list(Path().glob("checkpoints/*/*"))


@pytest.fixture
def isolated_registries(monkeypatch):
    """Prepend the working directory to `sys.path`, and restore the registries on teardown."""
    monkeypatch.syspath_prepend(Path.cwd())
    original_tasks, original_applications = TASKS.copy(), APPLICATIONS.copy()
    with patch.dict(MODEL_KINDS):
        yield
    TASKS[:], APPLICATIONS[:] = original_tasks, original_applications


def slugify_heading(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


@pytest.mark.parametrize(
    "page_path", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda path: path.name
)
def test_documentation_examples_run_and_links_resolve(
    page_path, run_cli, piles, motion, short_training, write_module, isolated_registries
):
    """Run each `python` block and each `geonets` line of a `sh` block, with reduced steps, trials and repeats."""
    piles.assign(site=piles.id // 5).to_excel("piles.xlsx", index=False)
    piles.drop(columns="Qu").to_csv("new_piles.csv", index=False)
    Path("records").mkdir()
    for stride in (1, 2):
        samples = "\n".join(map(str, motion.acceleration_g[::stride]))
        Path(f"records/{stride}.txt").write_text(f"dt = 0.01\nunits: g\n{samples}\n")
    markdown = page_path.read_text(encoding="utf-8")
    namespace = {}
    for language, filename, code in re.findall(r"```(\w+)(?: title=(\S+))?\n(.*?)```", markdown, re.S):
        if filename:
            Path(filename).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, namespace)
        elif language == "sh":
            for command in re.findall(r"^geonets (.*)", code.replace("\\\n", ""), re.M):
                command = re.sub(r"trials=(\d)\d", r"trials=\1", command)
                command = command.replace("compare ", "compare cv.repeats=1 ")
                assert run_cli(*shlex.split(command, comments=True))
    for link, anchor in re.findall(r"\]\(([^):#]*)(?:#([\w-]+))?\)", markdown):
        target_path = page_path.parent / link if link else page_path
        assert target_path.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target_path.read_text(encoding="utf-8"), re.M)
            assert anchor in [slugify_heading(heading) for heading in headings], anchor


def test_settings_reference_matches_generated_text_and_covers_help_keys():
    reference = runpy.run_path(str(ROOT / "docs" / "make_settings.py"))["build_settings_page"]()
    assert (ROOT / "docs" / "settings.md").read_text(encoding="utf-8") == reference, "Run docs/make_settings.py"
    documented_keys = re.findall(r"^\| `([\w.]+)`", reference, re.M)
    documented_segments = {segment for key in documented_keys for segment in key.split(".")}
    for command in COMMANDS:
        help_keys = re.findall(r"(?<![\w.])(?:data\.|study\.|cv\.|prepare\.|site\.)?(\w+)=", read_help_text(command))
        assert set(help_keys) <= documented_segments, command
