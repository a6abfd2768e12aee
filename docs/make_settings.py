"""Generate settings.md from the code: `python docs/make_settings.py`. A test fails if settings.md is out of date.

A setting's name and default come from its dataclass or estimator. Its description comes from the field's comment, or
from the `Args:` section of the estimator's docstring.
"""

import dataclasses
import inspect
import json
import re
import typing
from pathlib import Path
from types import ModuleType

from geonets import ChaidClassifier, NeuralRegressor
from geonets.cli.commands import motions, predict, reproduce
from geonets.data.generators import TableSettings, footings, frames, oscillators, varied_frames
from geonets.models.baselines.cart import CartClassifier
from geonets.models.baselines.estimators import BaselineRegressor
from geonets.runs import explaining, exporting, optimizing
from geonets.runs.config import Config
from geonets.simulation import frame
from geonets.training.config import resolve_config

PAGE_HEADER = """# Settings

<!-- Written by make_settings.py. To change a line, change the comment in the code. -->

Give a setting as `key=value` after the command, or as a key of an experiment's YAML file. A list is `[a,b]`, and `null`
is no value. An experiment can change the defaults below: `geonets train experiment=NAME --cfg job` prints its own.

A setting that you type, or pass as a Python keyword, must have an effect. Otherwise the command stops before any work,
and says where the setting applies. In a sweep, it must have an effect in at least one run. An experiment's file may
contain settings that a command does not use, because the same file serves `train`, `compare` and `tune`.
"""
PYTHON_ONLY_PARAMETERS = ("kind", "options", "random_state", "init")  # the CLI sets these itself

type SettingRow = tuple[str, object, str]  # key, default, description


def get_field_comment(settings_class: type, field_name: str) -> str:
    """Return the comment at the end of the line that declares `field_name`, or on the line above it."""
    defining_class = next(base for base in settings_class.__mro__ if field_name in inspect.get_annotations(base))
    pattern = rf"^(?: +# (?P<above>.*)\n)? +{field_name}: .*?(?:  # (?P<inline>.*))?$"
    match = re.search(pattern, inspect.getsource(defining_class), re.MULTILINE)
    comment = match and (match["inline"] or match["above"])
    assert comment, f"{defining_class.__name__}.{field_name} has no comment. Add one that describes the setting."
    return comment


def list_dataclass_settings(
    settings_class: type, prefix: str = "", excluded_base: type | None = None
) -> list[SettingRow]:
    """Return a row per field of `settings_class` and its nested dataclasses, except the fields of `excluded_base`."""
    rows = []
    for field in dataclasses.fields(settings_class):
        if excluded_base and field.name in excluded_base.__dataclass_fields__:
            continue
        field_type, key = typing.get_type_hints(settings_class)[field.name], prefix + field.name
        if dataclasses.is_dataclass(field_type):
            rows += list_dataclass_settings(field_type, f"{key}.")
        else:
            default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
            key += ".NAME" if typing.get_origin(field_type) is dict else ""
            rows.append((key, default, get_field_comment(settings_class, field.name)))
    return rows


def list_estimator_settings(estimator: object, defaults: dict | None = None) -> list[SettingRow]:
    """Return a row per entry in the `Args:` of `estimator`. `defaults` replaces the values of its `get_params()`."""
    docstring = next(base.__doc__ for base in type(estimator).__mro__ if "Args:" in (base.__doc__ or ""))
    entries = re.findall(r"^ {4}(\w+): (.*(?:\n {8}.*)*)", inspect.cleandoc(docstring), re.MULTILINE)
    descriptions = {name: " ".join(description.split()) for name, description in entries}
    parameters = estimator.get_params()
    mismatched_names = sorted(descriptions.keys() ^ parameters.keys())
    assert not mismatched_names, f"The Args and parameters of {type(estimator).__name__} differ in {mismatched_names}."
    defaults = defaults or parameters
    return [
        (f"model.{name}", defaults[name], description)
        for name, description in descriptions.items()
        if name not in PYTHON_ONLY_PARAMETERS
    ]


def format_default(default: object) -> str:
    if default is dataclasses.MISSING or default == "???":
        return "required"
    if default in (None, "", [], (), {}):
        return ""
    text = f"{default:g}" if isinstance(default, float) else json.dumps(default).replace('"', "")
    return f"`{text}`"


def format_section(title: str, rows: list[SettingRow], introduction: str = "") -> str:
    lines = [
        f"| `{key}` | {format_default(default)} | {description.rstrip('.')} |" for key, default, description in rows
    ]
    table = "\n".join(["| Setting | Default | Meaning |", "|---|---|---|", *lines])
    return "\n\n".join(filter(None, [f"## {title}", introduction, table])) + "\n"


def format_generator_section(generator: ModuleType) -> str:
    name = generator.__name__.rpartition(".")[2]
    return format_section(f"simulate: {name}", list_dataclass_settings(generator.Settings, excluded_base=TableSettings))


def list_network_settings() -> list[SettingRow]:
    """Return the rows of `NeuralRegressor`, with its defaults resolved for 500 rows and 10 inputs."""
    network = NeuralRegressor()
    defaults = vars(resolve_config(network.get_params(), row_count=500, input_count=10))
    defaults |= {"trainer": None, "accelerator": network.accelerator}
    return list_estimator_settings(network, defaults)


def list_frame_settings() -> list[SettingRow]:
    rows = list_dataclass_settings(frame.Frame)
    for prefix, member_class in (("beams.", frame.Beam), ("columns.", frame.Column), ("braces.", frame.Brace)):
        rows += list_dataclass_settings(member_class, prefix, excluded_base=frame.Detailing)
    return rows


def build_settings_page() -> str:
    """Return the contents of settings.md."""
    sections = [
        format_section("train, compare and tune", list_dataclass_settings(Config)),
        format_section(
            "Networks",
            list_network_settings(),
            "For `net`, `paper_net` and `stack`. The defaults are those for 500 rows and 10 inputs; past 2,000 rows "
            "they are larger. `model.KEY` is short for `recipes.MODEL.KEY`, and also takes the keys of `prepare`.",
        ),
        format_section(
            "Baselines",
            list_estimator_settings(BaselineRegressor()),
            "Any other key goes to the scikit-learn estimator.",
        ),
        format_section("CHAID", list_estimator_settings(ChaidClassifier())),
        format_section("CART", list_estimator_settings(CartClassifier())),
        format_section("predict", list_dataclass_settings(predict.Settings)),
        format_section("explain", list_dataclass_settings(explaining.Settings)),
        format_section("optimize", list_dataclass_settings(optimizing.Settings)),
        format_section("export", list_dataclass_settings(exporting.Settings)),
        format_section("motions", list_dataclass_settings(motions.Settings)),
        format_section(
            "simulate", list_dataclass_settings(TableSettings), "Each `kind` adds the settings of its own section."
        ),
        *map(format_generator_section, (frames, varied_frames, oscillators, footings)),
        format_section(
            "A frame",
            list_frame_settings(),
            "The keys of each entry of `frames`. An entry of `beams` or `columns` can have its own first three.",
        ),
        format_section(
            "reproduce",
            list_dataclass_settings(reproduce.Settings),
            "With one `paper`, it also takes the `data.` settings.",
        ),
    ]
    return "\n".join([PAGE_HEADER, *sections])


if __name__ == "__main__":
    Path(__file__).with_name("settings.md").write_text(build_settings_page(), encoding="utf-8")
