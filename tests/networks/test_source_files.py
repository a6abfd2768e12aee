"""The copy of a user's source files in a run, and the error when they change after training."""

import sys
from pathlib import Path

import pytest

from geonets import load
from geonets.errors import InputError
from geonets.source_files import find_source_files
from tests.helpers import PILES, QUICK

NETWORK = """
import torch
from activations import activate

class Net(torch.nn.Linear):
    def forward(self, x):
        return super().forward(activate(x))
"""
ACTIVATION = "def activate(x):\n    return x.tanh()\n"


@pytest.fixture
def edit_module(run_cli, piles, write_module, monkeypatch):
    """Train a custom network into `run`, and return a function that rewrites one of its modules."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write_and_unload_module(name, text):
        write_module(name, text)
        for imported_name in ("edited", "activations"):
            sys.modules.pop(imported_name, None)

    for name, text in {"edited": NETWORK, "activations": ACTIVATION, "unrelated": ""}.items():
        write_and_unload_module(name, text)
    run_cli("train", *PILES, *QUICK, "model.network._target_=edited.Net", "out=run")
    return write_and_unload_module


def test_load_after_a_source_edit_fails_until_the_copy_is_used(edit_module, piles, monkeypatch):
    assert sorted(path.name for path in Path("run/source").iterdir()) == ["activations.py", "edited.py"]
    expected = load("run", trust_code=True).predict(piles)
    edit_module("activations", f"# A comment changes no prediction.\n{ACTIVATION}")
    assert load("run", trust_code=True).predict(piles).equals(expected)
    for text in (ACTIVATION.replace("tanh", "sin"), ACTIVATION.replace("tanh", "missing"), "syntax error"):
        edit_module("activations", text)
        with pytest.raises(InputError, match=r"activations\.py changed after training.*run.source"):
            load("run", trust_code=True)
    monkeypatch.syspath_prepend("run/source")
    edit_module("activations", "")
    assert load("run", trust_code=True).predict(piles).equals(expected)


def test_load_of_an_edited_class_without_the_copy_names_the_class(edit_module):
    Path("run/source").rename("elsewhere")
    edit_module("edited", NETWORK.replace("activate(x)", "x"))
    with pytest.raises(InputError, match=r"no longer predicts.*edited\.Net is the code that was trained"):
        load("run", trust_code=True)


def test_load_of_a_network_that_samples_at_inference_succeeds(run_cli, piles, write_module):
    source = NETWORK.replace("from activations import activate", "activate = torch.nn.functional.dropout")
    write_module("sampling", source)
    run_cli("train", *PILES, *QUICK, "model.network._target_=sampling.Net", "out=run")
    assert load("run", trust_code=True).predict(piles).Qu_pred.notna().all()


def test_find_source_files_follows_imports_within_packages_and_skips_libraries():
    sources = {
        "lab/__init__.py": "import json, numpy, geonets.networks",
        "lab/nets/main.py": "from ..layers import Block\nfrom . import helper\nimport not_installed",
        "lab/nets/helper.py": "from lab.nets import main",
        "lab/layers.py": "",
    }
    Path("lab/nets").mkdir(parents=True)
    for name, text in (sources | {"lab/unused.py": ""}).items():
        Path(name).write_text(text)
    assert set(map(str, find_source_files(["lab.nets.main.Net", "torch.nn.L1Loss"]))) == set(sources)
