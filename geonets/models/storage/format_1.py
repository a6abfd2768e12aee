"""Migration of a model that geonets 0.1.0 saved to the layout of format 2. Its predictions do not change."""

from typing import Any

import numpy as np

type Nested = dict[str, Any]
_SCALE_FIELDS = ("fill", "log_floor", "centre", "spread", "limits")


def migrate_format_1(packed: Nested, arrays: dict[str, np.ndarray]) -> Nested:
    """Return `packed` in format 2. The training rows that format 1 contained are returned under `training_rows`."""
    old = _unpack_arrays(packed, arrays)
    fitted, domain = old["fitted"], old["domain"]
    changes_to_domain = {
        "scale": _migrate_input_scale(domain["scale"]),
        "reach": np.full(len(domain["anchors"]), domain["reach"]),
        "relations": [],
    }
    return {
        **{name: old[name] for name in ("card", "recipe", "seed", "flag_above", "reads_boring_logs")},
        **{name: fitted[name] for name in ("encoder", "notes")},
        "schema": fitted["schema"] | {"converts_aliases": False},
        "predictor": _migrate_predictor(fitted["predictor"]),
        "intervals": _migrate_intervals(**old["intervals"]),
        "domain": domain | changes_to_domain,
        "seen_classes": [],
        "rows_checksum": "",
        "table_checksums": [],
        "verdict": "",
        "is_of_use": True,
        "training_rows": {"x": old["x"], "y": old["y"], "groups": old["units"]},
    }


def _unpack_arrays(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, list):
        return [_unpack_arrays(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    return {
        key: _unpack_arrays(item, arrays) for key, item in value["fields" if "part" in value else "mapping"].items()
    }


def _migrate_intervals(half_widths: np.ndarray, classifier: bool, between: np.ndarray, **rest: Any) -> Nested:
    """Format 1 had one level, and one limit for both classes."""
    levels, ones = np.array([0.9]), np.ones((1, half_widths.shape[1]))
    if classifier:
        return {"levels": levels, "least_chances": np.tile(1 - half_widths[:1], 2)}
    factors = {"by_level": ones, "bands": ones, "by_band": ones, "by_anchor": half_widths}
    return {"levels": levels, "between": between[None], **factors, **rest}


def _migrate_input_scale(old: Nested) -> Nested:
    return {name: old[name] for name in _SCALE_FIELDS}


def _migrate_predictor(old: Nested) -> Nested:
    if "root" in old:
        return {"kind": "rules", **old}
    if "fill" in old:
        return {"kind": "formula", **old}
    scaling = {
        "input_scale": _migrate_input_scale(old["inputs"]),
        "target_scale": old["outputs"],
        "classifier": old["classifier"],
    }
    if "learners" in old:
        return {"kind": "learners", **scaling}
    return {"kind": "network", **_migrate_network(old), **scaling}


def _migrate_network(old: Nested) -> Nested:
    """Format 1 listed each layer's matrix and bias, and then the skip connection's matrix if there was one."""
    weights, scale = old["weights"], old["inputs"]
    layer_count, has_skip_connection = divmod(len(weights), 2)
    names = [*(f"hidden.{index}" for index in range(layer_count - 1)), "output"]
    state = {}
    for index, name in enumerate(names):
        state[f"{name}.weight"], state[f"{name}.bias"] = weights[2 * index : 2 * index + 2]
    if has_skip_connection:
        state["straight.weight"], state["straight.bias"] = weights[-1], np.zeros_like(state["output.bias"])
    members, n_outputs, _ = state["output.bias"].shape
    ramp_inputs, start, end = scale["knots"].T
    if len(ramp_inputs):
        for name, values in (("start", start), ("width", end - start), ("centre", scale["ramp_centre"])):
            state[f"ramps.{name}"] = np.tile(values[:, None], (members, 1, 1))
    settings = {
        "hidden": [state[f"{name}.bias"].shape[1] for name in names[:-1]],
        "activation": old["activation"],
        "straight_path": bool(has_skip_connection),
        "ramp_inputs": ramp_inputs.astype(int).tolist(),
    }
    architecture = {"kind": "pyramid", "n_inputs": len(scale["fill"]), "n_outputs": n_outputs, "settings": settings}
    return {"architecture": architecture, "state_dict": state, "wide_weights": {}, "wide_share": 0.0}
