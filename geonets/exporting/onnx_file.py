"""Export of a network as an ONNX graph that includes derived inputs and scaling, from raw columns to targets."""

import io
import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from geonets.applications.collapse import Collapse
from geonets.errors import InputError, require
from geonets.exporting.closed_form import describe_model
from geonets.instantiation import wrap_user_errors
from geonets.models.model import Model

_OPSET = 18


class _EndToEndModule(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model

    def forward(self, inputs: Tensor) -> tuple[Tensor, ...]:
        model = self.model
        results = model.predict_tensor(model.pipeline.encoder.encode_blocks(model.schema, inputs)).split(1, dim=1)
        if (collapse := model.find_application(Collapse)) is None:
            return results
        encoder = collapse.pipeline.encoder
        return *results, collapse.pipeline.predictor.forward(
            encoder.assemble(encoder.encode_blocks(model.schema, inputs))
        )


def _get_output_names(model: Model) -> list[str]:
    """Return the names of the graph's outputs, which match the columns of `predict`."""
    names = model.task.output_columns
    return [*names, "collapse_prob"] if model.find_application(Collapse) else names


def write_onnx(model: Model, path: Path) -> None:
    """Write the network `model` to `path`. The graph's input is float64 [rows, features]."""
    require(model.is_network, f"Only a network goes to .onnx, and {model.recipe['name']} is not one. Export to .xlsx.")
    try:
        from onnxscript import opset18
    except ImportError:
        raise InputError(
            'ONNX needs an extra. Run `pip install "geonets[onnx]"`, or `pip install ".[onnx]"` in a clone.'
        ) from None

    def asinh(x: Any) -> Any:  # ONNX Runtime has no float64 Asinh
        magnitude = opset18.Abs(x)
        one: Any = opset18.Constant(value_float=1.0)
        root = opset18.Sqrt(opset18.Add(opset18.Mul(magnitude, magnitude), opset18.CastLike(one, x)))
        return opset18.Mul(opset18.Sign(x), opset18.Log(opset18.Add(magnitude, root)))

    with _suppress_exporter_output(), wrap_user_errors("The export to ONNX"):
        program = torch.onnx.export(
            _EndToEndModule(model).eval(),
            (torch.tensor(model.domain.ranges[[0, 1, 0]]),),
            input_names=["inputs"],
            output_names=_get_output_names(model),
            dynamic_shapes=({0: torch.export.Dim.DYNAMIC},),
            custom_translation_table={torch.ops.aten.asinh.default: asinh},
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():  # node metadata contains local source paths
        node.metadata_props.clear()
    schema = model.schema
    program.model.doc_string = " ".join(describe_model(model))
    program.model.metadata_props.update(
        inputs=json.dumps(schema.features),
        categories=json.dumps(schema.categories),
        ranges=json.dumps(dict(zip(schema.features, model.domain.ranges.T.tolist(), strict=True))),
    )
    program.save(path, external_data=False)


@contextmanager
def _suppress_exporter_output() -> Iterator[None]:
    """Suppress the exporter's logs and warnings, which concern unrelated packages."""
    previous_level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(previous_level)
