"""Spread work over the cores, and say how far it has come."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# Called as (what is going on, steps done, steps in all).
Progress = Callable[[str, int, int], None]

WORKERS = min(16, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)

_lock = threading.Lock()
_limits: list[Any] = []


def silent(stage: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


def parallel_map(work: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
    """`map` on one thread per core, in order, and only a little ahead of the reader."""
    ahead: deque[Future[Result]] = deque()
    with single_threaded_blas():
        pool = ThreadPoolExecutor(WORKERS)
        try:
            for item in items:
                ahead.append(pool.submit(work, item))
                if len(ahead) >= 3 * WORKERS:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    left = iter(items)
    return iter(lambda: list(islice(left, size)), [])


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Keep BLAS's own threads from fighting ours. The limit is process-wide, so the last one out restores it."""
    with _lock:
        _limits.append(_controller().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            _limits.pop().restore_original_limits()


@cache
def _controller() -> ThreadpoolController:
    # scipy brings a BLAS of its own, which numba uses too. One loaded after this point would escape the limit.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()
