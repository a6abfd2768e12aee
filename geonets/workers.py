"""Worker processes that exit silently with their parent, however it stops."""

import multiprocessing
import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor  # unlike the standard one, it does not run a user's script again

_SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


@contextmanager
def submit_jobs(jobs: Sequence[Callable[[], Any]], worker_count: int) -> Iterator[list[Future]]:
    """Start `jobs` in worker processes, and yield their futures. Leaving the block ends the workers."""
    if not jobs:
        yield []
        return
    warnings.filterwarnings("ignore", "A worker stopped while")  # loky replaces one whose memory grew; no job is lost
    reader, writer = multiprocessing.Pipe(duplex=False)
    pool = ProcessPoolExecutor(
        worker_count, initializer=_exit_with_parent, initargs=(reader,), env=_SINGLE_THREAD_ENVIRONMENT
    )
    with reader, writer:
        try:
            with _ignore_sigint():
                futures = [pool.submit(job) for job in jobs]
            yield futures
        finally:
            # This ends the workers. loky's kill_workers=True can print a KeyError if jobs are still queued.
            writer.close()
            pool.shutdown()


def _exit_with_parent(reader: Any) -> None:
    """Exit when the pipe of `reader` closes. The parent holds its other end, which closes even if it is killed."""

    def wait_for_parent() -> None:
        with suppress(EOFError, OSError):
            reader.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait_for_parent, daemon=True).start()


@contextmanager
def _ignore_sigint() -> Iterator[None]:
    """Processes that start in the block inherit this, so none prints a traceback while it is still importing."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
