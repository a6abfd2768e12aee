"""Coefficients of a linear model in the table's units, and odds ratios and Wald tests of a logistic regression."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from geonets.engineering.units import Array
from geonets.models.pipeline import LearnerPredictor


def _format_terms(predictor: LearnerPredictor, names: list[str]) -> list[str]:
    return [
        f"ln({name})" if floor else name for name, floor in zip(names, predictor.input_scale.log_floor, strict=True)
    ]


def build_coefficient_table(predictor: LearnerPredictor, names: list[str], outputs: list[str]) -> pd.DataFrame:
    """Return the unscaled coefficients, with a row per term of the inputs `names` and a column per output."""
    inputs, targets = predictor.input_scale, predictor.target_scale
    slopes = np.vstack([learner.coefficients for learner in predictor.learners]) / inputs.spread
    intercepts = np.hstack([learner.intercepts for learner in predictor.learners]) - slopes @ inputs.centre
    values = np.vstack([intercepts * targets.spread + targets.centre, slopes.T * targets.spread])
    if predictor.classifier:
        headings = [f"log-odds of {name}" for name in outputs]
    else:
        shifted = [
            f"{name} + {offset:.4g}" if offset else name for name, offset in zip(outputs, targets.offset, strict=True)
        ]
        templates = {0.0: "{}", 1.0: "ln({})"}
        headings = [
            templates.get(base, "log10({})").format(name) for name, base in zip(shifted, targets.base, strict=True)
        ]
    table = pd.DataFrame(values, ["constant", *_format_terms(predictor, names)], headings)
    return table.reset_index(names="Term", allow_duplicates=True)


def build_wald_table(predictor: LearnerPredictor, x: Array, names: list[str]) -> pd.DataFrame:
    """Return odds ratios and Wald tests per unit of each input or its logarithm. `x` is the training inputs."""
    (learner,), scale = predictor.learners, predictor.input_scale
    design, probability = np.column_stack([scale.apply(x), np.ones(len(x))]), predictor.predict(x)
    covariance = np.linalg.pinv(design.T @ (design * probability * (1 - probability)))
    slope, error = learner.coefficients[0] / scale.spread, np.sqrt(np.abs(np.diag(covariance)[:-1])) / scale.spread
    with np.errstate(all="ignore"):
        return pd.DataFrame(
            {
                "input": _format_terms(predictor, names),
                "coefficient": slope,
                "std_error": error,
                "odds_ratio": np.exp(slope),
                "wald": (slope / error) ** 2,
                "p_value": chdtrc(1, (slope / error) ** 2),
            }
        )
