"""The `model/` directory: JSON, safetensors and, for some baselines, skops. Loading it runs no code from it.

The format is the nested mapping that `serialize` returns for a `Model`. Its arrays and scikit-learn estimators are
stored under their paths in it, such as `pipeline/predictor/state_dict/output.weight`. The rest is in `model.json`.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import numpy as safetensors

import geonets.models.averaging
import geonets.models.baselines.rules  # noqa: F401  # these register their stored types
from geonets.data.tables.names import split_unit
from geonets.errors import InputError, format_error_line, require
from geonets.models.model import Model
from geonets.models.storage import format_1, format_2
from geonets.models.storage.probes import draw_probe_rows, find_probe_mismatch, predict_probe_rows
from geonets.models.storage.skops_archive import EstimatorListArchive, load_estimators
from geonets.serialization import Content, deserialize, find_stored_objects, has_unregistered_types, serialize
from geonets.source_files import describe_source_changes

FORMAT_VERSION = 3
DESCRIPTION_FILE, ARRAYS_FILE, LEARNERS_FILE = "model.json", "arrays.safetensors", "learners.skops"
_LIBRARY_BY_STORED_TYPE = {"network": "torch", "scikit_learn": "scikit-learn"}


def save_model(model: Model, directory: Path) -> None:
    """Write `model` to `directory` in the current format, with its probe rows."""
    probe_rows = draw_probe_rows(model)
    content = serialize(model) | {"probes": {"x": probe_rows, "predictions": predict_probe_rows(model, probe_rows)}}
    libraries = [name for kind, name in _LIBRARY_BY_STORED_TYPE.items() if any(find_stored_objects(content, kind))]
    arrays: dict[str, np.ndarray] = {}
    estimators: dict[str, Any] = {}
    content = _extract_binary_values(content, arrays, estimators)
    files = {ARRAYS_FILE: safetensors.save(arrays)}
    if estimators:
        import skops.io  # slow to import

        files[LEARNERS_FILE] = skops.io.dumps(estimators, compression=8, compresslevel=1)
    checksums = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    schema = model.schema
    header = {
        "format_version": FORMAT_VERSION,
        "origin": model.card.origin,
        "holds_training_rows": model.contains_training_rows,
        "units": {name: split_unit(name)[1] for name in [*schema.features, *schema.targets]},
        "training_ranges": dict(zip(schema.features, model.domain.ranges.T.tolist(), strict=True)),
        "versions": {name: version(name) for name in ["geonets", "numpy", *libraries]},
        "sha256": {"model": _compute_digest(content), **checksums},
        "model": content,
    }
    files[DESCRIPTION_FILE] = json.dumps(header, indent=1, ensure_ascii=False).encode()
    directory.mkdir(exist_ok=True)
    for name, data in files.items():
        (directory / name).write_bytes(data)


def load_model(directory: Path, trust_code: bool) -> Model:
    """Load the model in `directory`, and verify that it reproduces the predictions of its probe rows.

    Args:
        trust_code: allow the import of a custom network class.
    """
    with _report_damage(directory):
        header, content = _read_model_content(directory)
        architectures = find_stored_objects(content, "architecture")
        custom_classes = [architecture["own_class"] for architecture in architectures if architecture["kind"] == "own"]
        for class_path in custom_classes:
            require(
                trust_code,
                f"{directory} needs the class {class_path}, and importing it runs its code. "
                "If you trust that code, add trust_code=true (in Python, trust_code=True).",
            )
        # A module registers its stored types on import. These two are slow to import, and most models need one at most.
        for module in ("geonets.models.neural.predictor", "geonets.models.registry"):
            if has_unregistered_types(content):
                import_module(module)
    try:
        model = deserialize(content)
        model.predict_columns(model.domain.ranges[:1])  # formats 1 and 2 have no probe rows to show an unusable model
        probes = content.get("probes")
        mismatch = probes and find_probe_mismatch(model, probes["x"], probes["predictions"])
    except Exception as error:
        cause = _describe_cause(directory, header, custom_classes)
        raise InputError(f"{directory} cannot be restored ({format_error_line(error)[:300]}). {cause}") from error
    if mismatch:
        raise InputError(
            f"{directory} no longer predicts what it did when it was saved: a probe row gives {mismatch[0]:.6g}, "
            f"expected {mismatch[1]:.6g}. {_describe_cause(directory, header, custom_classes)}"
        )
    return model


def _read_model_content(directory: Path) -> tuple[Content, Content]:
    """Return the header of `model.json`, and the serialized model migrated to the current format."""
    header = json.loads((directory / DESCRIPTION_FILE).read_bytes())
    format_version, content = header["format_version"], header["model"]
    require(
        format_version <= FORMAT_VERSION,
        f"{directory} is in format {format_version}, newer than this geonets reads. Upgrade geonets.",
    )
    if format_version < 3:
        header["versions"] = {"scikit-learn": header["scikit_learn"]} if LEARNERS_FILE in header["sha256"] else {}

    def read_archive() -> tuple[bytes, str, str]:
        path = directory / LEARNERS_FILE
        return _read_verified_file(path, header), str(path), header["versions"]["scikit-learn"]

    arrays = safetensors.load(_read_verified_file(directory / ARRAYS_FILE, header))
    if format_version == 1:
        content = format_1.migrate_format_1(content, arrays)
    elif _compute_digest(content) == header["sha256"]["model"]:
        _insert_values(content, arrays)
    else:
        raise ValueError(f"{DESCRIPTION_FILE} does not match its checksum")
    if format_version < 3:
        open_archive = cache(lambda: EstimatorListArchive(*read_archive()))
        content = format_2.upgrade_model(content, lambda method: open_archive().read_next_learner(method))
    elif LEARNERS_FILE in header["sha256"]:
        _insert_values(content, load_estimators(*read_archive()))
    return header, content


def _describe_cause(directory: Path, header: Content, custom_classes: list[str]) -> str:
    """Return the most probable reason, and its remedy, for which intact files do not reproduce the saved model."""
    if custom_classes and (changes := describe_source_changes(custom_classes, directory.parent)):
        return changes
    changed = {name: saved for name, saved in header["versions"].items() if saved != version(name)}
    installed = ", ".join(f"{name} is {version(name)} and was {saved}" for name, saved in changed.items())
    if custom_classes:
        versions = f" Also, {installed}." if changed else ""
        return f"Check that {custom_classes[0]} is the code that was trained, or train again.{versions}"
    if changed:
        return f"Since then, library versions have changed: {installed}. Install the earlier ones, or train again."
    return "The source of geonets has been edited since, as in networks/ or engineering/. Restore it, or train again."


def _extract_binary_values(value: Any, arrays: dict[str, np.ndarray], estimators: Content, path: str = "") -> Any:
    """Return `value` as JSON data. Its arrays and estimators move to the dictionaries, keyed by their paths."""

    def extract_child(key: str | int, child: Any) -> Any:
        return _extract_binary_values(child, arrays, estimators, f"{path}/{key}".removeprefix("/"))

    if isinstance(value, dict):
        return {key: extract_child(key, child) for key, child in value.items()}
    if isinstance(value, list):
        return [extract_child(index, child) for index, child in enumerate(value)]
    if isinstance(value, np.generic):
        return value.item()
    if hasattr(value, "shape"):  # an array or a tensor
        arrays[path] = np.ascontiguousarray(value)
    elif hasattr(value, "get_params"):
        estimators[path] = value
    else:
        return value
    return None


def _insert_values(content: Content, value_by_path: Content) -> None:
    for path, value in value_by_path.items():
        *parent_keys, key = path.split("/")
        parent: Any = content
        for parent_key in parent_keys:
            parent = parent[int(parent_key) if isinstance(parent, list) else parent_key]
        parent[key] = value


def _compute_digest(content: Content) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _read_verified_file(path: Path, header: Content) -> bytes:
    data = path.read_bytes()
    if hashlib.sha256(data).hexdigest() != header["sha256"][path.name]:
        raise ValueError(f"{path.name} does not match its checksum")
    return data


@contextmanager
def _report_damage(directory: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # damage can surface as any error of the three parsers
        cause = f"{type(error).__name__}: {format_error_line(error)[:150]}"
        raise InputError(f"{directory} is damaged ({cause}). Copy it again, or train again.") from None
