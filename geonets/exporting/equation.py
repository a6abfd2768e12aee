"""A model in closed form: input scaling, a few dense layers, and inverse target scaling."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from geonets.data.transforms import InputScale, TargetScale
from geonets.engineering.units import Array
from geonets.models.pipeline import LearnerPredictor, Pipeline, Predictor

ACTIVATIONS = {"tanh": np.tanh, "sigmoid": expit, "relu": lambda a: np.maximum(a, 0), "silu": lambda a: a * expit(a)}
MAX_WEIGHT_COUNT = 2000  # larger networks are distilled


@dataclass
class Layer:
    weight: Array  # [outputs, inputs]
    bias: Array


@dataclass
class Equation(Predictor):
    """A predictor whose scaled outputs are `output(last hidden layer) + skip_weight · scaled inputs`."""

    input_scale: InputScale
    hidden: list[Layer]
    activation: str
    output: Layer
    skip_weight: Array | None  # [outputs, inputs], the linear skip connection
    target_scale: TargetScale  # with a value for each output
    classifier: bool

    def __post_init__(self) -> None:
        n_outputs = len(self.output.bias)
        self.target_scale = TargetScale(
            **{
                name: np.broadcast_to(values, (*values.shape[:-1], n_outputs))
                for name, values in vars(self.target_scale).items()
            }
        )

    def predict(self, x: Array) -> Array:
        values = z = self.input_scale.apply(x)
        for layer in self.hidden:
            values = ACTIVATIONS[self.activation](values @ layer.weight.T + layer.bias)
        values = values @ self.output.weight.T + self.output.bias
        if self.skip_weight is not None:
            values = values + z @ self.skip_weight.T
        values = self.target_scale.invert(values)
        if not self.classifier:
            return values
        return expit(values) if values.shape[1] == 1 else softmax(values, axis=1)


def convert_pipeline(pipeline: Pipeline) -> Pipeline[Equation] | None:
    """Return an equivalent pipeline for a linear model or a small one-member dense network, otherwise None."""
    schema, predictor = pipeline.schema, pipeline.predictor
    has_derived_inputs = not set(pipeline.encoder.columns) <= set(schema.features)
    if has_derived_inputs or len(pipeline.seen_classes) != len(schema.labels):
        return None
    if isinstance(predictor, LearnerPredictor):
        equation = _convert_linear_model(predictor)
    else:
        equation = convert_network(predictor) if _is_small_dense_network(predictor) else None
    return Pipeline(schema, pipeline.encoder, equation, pipeline.notes, pipeline.seen_classes) if equation else None


def _convert_linear_model(predictor: LearnerPredictor) -> Equation | None:
    if not predictor.is_linear:
        return None
    output = Layer(
        np.vstack([learner.coefficients for learner in predictor.learners]),
        np.hstack([learner.intercepts for learner in predictor.learners]),
    )
    return Equation(predictor.input_scale, [], "", output, None, predictor.target_scale, predictor.classifier)


def _is_small_dense_network(predictor: Any) -> bool:
    if not hasattr(predictor, "architecture") or predictor.architecture.kind == "own":
        return False
    network = predictor.network
    has_other_modules = network.ramps or network.cosines or predictor.blend_weight or predictor.architecture.dispersion
    weight_count = sum(weight.numel() for weight in network.parameters())
    return predictor.members == 1 and not has_other_modules and weight_count <= MAX_WEIGHT_COUNT


def convert_network(predictor: Any) -> Equation:
    """Return the equation of a `NetworkPredictor` that has one member and only dense layers."""
    architecture, network = predictor.architecture, predictor.network

    def convert_layer(layer: Any) -> Layer:
        return Layer(layer.compute_weight_matrix()[0].numpy(), layer.bias[0, :, 0].numpy())

    output, skip_weight = convert_layer(network.output), None
    if network.straight is not None:
        skip_weight = convert_layer(network.straight).weight
        output.bias = output.bias + convert_layer(network.straight).bias
    hidden, activation = list(map(convert_layer, network.hidden)), architecture.settings["activation"]
    input_scale, target_scale = predictor.input_scale, predictor.target_scale
    return Equation(input_scale, hidden, activation, output, skip_weight, target_scale, predictor.classifier)
