"""Limits scikit-learn to one thread on small tables, where thread contention outweighs parallelism."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import numpy as np

_MIN_PARALLEL_ROWS = 2000


@cache
def _get_thread_controller() -> Any:
    import sklearn  # noqa: F401  # the controller finds only the libraries that are loaded
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def limit_threads(rows: np.ndarray) -> AbstractContextManager:
    """Return a context manager that limits native thread pools to one thread if `rows` is small."""
    return _get_thread_controller().limit(limits=1) if len(rows) < _MIN_PARALLEL_ROWS else nullcontext()
