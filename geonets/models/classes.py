"""Class probabilities. A prediction has a column per class, except a binary one, which has only the positive class."""

from geonets.engineering.arrays import Values, get_array_namespace
from geonets.engineering.units import Array


def expand_class_probabilities(predicted: Values) -> Values:
    """Return probabilities [rows, classes], adding the negative class's column to a binary prediction."""
    return (
        get_array_namespace(predicted).concat([1 - predicted, predicted], axis=1)
        if predicted.shape[1] == 1
        else predicted
    )


def drop_negative_class_column(probabilities: Array) -> Array:
    """Return `probabilities` [rows, classes] without the negative class's column if they are binary."""
    return probabilities[:, 1:] if probabilities.shape[1] == 2 else probabilities
