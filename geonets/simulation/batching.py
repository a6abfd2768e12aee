"""Parallel execution of independent analyses: SIMD lanes within a kernel call, threads across calls."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numba
import numpy as np

from geonets.engineering.units import Array
from geonets.jit import compile_kernel
from geonets.simulation.simd import LANES

type ProgressCallback = Callable[[int], None]  # receives the number of newly completed analyses

_SOURCE_FILES = sorted(Path(__file__).parent.glob("*.py"))
_SOURCE_HASH = hashlib.sha256(b"".join(map(Path.read_bytes, _SOURCE_FILES))).hexdigest()[:8]
_CACHE_LINE_BYTES, _FLOAT_BYTES = 64, 8


def jit_kernel(function: Any) -> Any:
    """Compile `function` lazily, with a disk cache that any source change in this package invalidates."""
    function.__qualname__ += f"_{_SOURCE_HASH}"  # Numba's cache does not track functions inlined from other files
    return compile_kernel(function)


# Inlined functions do not allocate, and reference counting of their arrays would cost more than their arithmetic.
jit_inline: Callable[[Any], Any] = numba.njit(forceinline=True, error_model="numpy", _nrt=False)  # type: ignore[call-overload]


@jit_kernel
def allocate_vectors(row_count: int) -> Array:
    """Return [row_count, LANES] zeros, aligned to a cache line."""
    buffer = np.zeros(row_count * LANES + _CACHE_LINE_BYTES // _FLOAT_BYTES)
    offset = -np.int64(buffer.ctypes.data) % _CACHE_LINE_BYTES // _FLOAT_BYTES
    return buffer[offset : offset + row_count * LANES].reshape(row_count, LANES)


def pack_blocks(values: Array) -> Array:
    """Convert [rows, analyses] to contiguous [blocks, rows, LANES], padded with copies of the last analysis."""
    padded = np.pad(values, [(0, 0), (0, -values.shape[1] % LANES)], mode="edge")
    return np.ascontiguousarray(padded.reshape(len(values), -1, LANES).swapaxes(0, 1))


def unpack_blocks(blocks: Array, analysis_count: int) -> Array:
    """Convert [blocks, rows, LANES] to [rows, analysis_count]."""
    return blocks.swapaxes(0, 1).reshape(blocks.shape[1], -1)[:, :analysis_count]


def map_in_threads[T, R](function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Apply `function` to `items`, in order, on NUMBA_NUM_THREADS threads (default: one per core)."""
    pool = ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)


def run_in_blocks(
    solve_block: Callable[[Array, np.ndarray, float, np.ndarray], Array],
    records: Sequence[tuple[Array, float]],
    record_indices: np.ndarray,
    scales: Array,
    on_progress: ProgressCallback | None = None,
) -> Array:
    """Return [outputs, analyses], where analysis i uses `records[record_indices[i]]` times `scales[i]`.

    Each block of `LANES` analyses has one time step, and records of similar length to minimise idle lanes.

    Args:
        solve_block: maps (accelerations [steps, LANES], step counts [LANES], time step, analysis indices [LANES])
            to [outputs, LANES].
        records: (accelerations, time step in s) of each record.
    """
    step_counts = np.array([len(samples) for samples, _ in records])[record_indices]
    time_steps = np.array([dt for _, dt in records])[record_indices]
    order = np.lexsort((scales, record_indices, -step_counts))
    groups = [order[time_steps[order] == dt] for dt in np.unique(time_steps)]
    blocks = [group[start : start + LANES] for group in groups for start in range(0, len(group), LANES)]

    def run_block(block: np.ndarray) -> Array:
        padded_block = np.resize(block, LANES)
        ground = np.zeros((step_counts[block].max(), LANES))
        for lane, index in enumerate(padded_block):
            ground[: step_counts[index], lane] = records[record_indices[index]][0] * scales[index]
        outputs = solve_block(ground, step_counts[padded_block], float(time_steps[block[0]]), padded_block)
        if on_progress:
            on_progress(len(block))
        return outputs[:, : len(block)]

    outputs = np.concatenate(map_in_threads(run_block, blocks), axis=1)
    return outputs[:, np.argsort(np.concatenate(blocks))]
