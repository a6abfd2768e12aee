"""Numba compilation with an on-disk cache."""

from typing import Any

import numba


def compile_kernel(function: Any) -> Any:
    """Compile `function` on its first call. The machine code is cached if a cache directory is writable."""
    try:
        return numba.njit(function, cache=True, nogil=True, error_model="numpy")
    except RuntimeError:
        return numba.njit(function, nogil=True, error_model="numpy")
