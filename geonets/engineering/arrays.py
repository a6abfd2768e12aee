"""Array backend dispatch: NumPy arrays for tables, and PyTorch tensors where gradients are required.

Code that uses only the array API (`exp`, `clip`, `where`, …) runs on either backend.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

type Values = Any  # a NumPy array or a PyTorch tensor


def get_array_namespace(*values: Values) -> Any:
    """Return the `torch` module if any of `values` is a tensor, otherwise `numpy`. Callers name it `xp`."""
    torch = sys.modules.get("torch")  # avoids a slow import: tensors exist only if torch is already loaded
    if torch and any(isinstance(value, torch.Tensor) for value in values):
        return torch
    return np


def is_being_exported(values: Values) -> bool:
    """Return whether `values` is a tensor being traced for export, where control flow must not depend on data."""
    return get_array_namespace(values) is not np and get_array_namespace(values).compiler.is_exporting()


def apply_in_chunks(function: Callable[[np.ndarray], np.ndarray], x: np.ndarray, chunk_size: int) -> np.ndarray:
    """Return `function(x)`, evaluated on `chunk_size` rows at a time to limit peak memory."""
    starts = range(0, max(len(x), 1), chunk_size)
    return np.concatenate([function(x[start : start + chunk_size]) for start in starts])


def encode_one_hot(codes: Values, levels: list[int]) -> Values:
    """Return indicators [rows, levels] for the level indices `codes` [rows, 1]. A NaN code yields a row of NaN."""
    xp = get_array_namespace(codes)
    return xp.where(codes == xp.asarray(levels), 1, 0 * codes)
