"""Threads for the kernels and trees, whose libraries work outside Python's lock."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

# The jobs are short, so more threads would only wait for the lock between them.
_MOST_THREADS = 4


@contextmanager
def worker_threads() -> Iterator[Executor]:
    """Meanwhile BLAS has one thread, or its own would compete with these."""
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
    with threadpool_limits(1, "blas"):
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
