"""Work on threads, within the limit that threadpoolctl reports."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(n_threads: int) -> ThreadPoolExecutor:
    """Kept between calls: new threads start on one core, with cold memory."""
    # glibc hands freed memory back to the system, to be faulted in again for the next block,
    # until it has seen one larger array freed. That halves the speed, and this costs nothing.
    np.empty(30_000_000, dtype=np.uint8)
    return ThreadPoolExecutor(n_threads, thread_name_prefix="sklirt")


class _Workers:
    """Lends BLAS's threads to a pool of ours.

    The BLAS limit is process-wide, so callers that overlap share one loan: the first lowers the
    limit and the last restores it.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._borrowers = 0
        self._loan = ExitStack()
        self.count = 1

    @contextmanager
    def borrow(self) -> Iterator[ThreadPoolExecutor]:
        with self._lock:
            if not self._borrowers:
                limits = [library.num_threads for library in _blas().lib_controllers]
                self.count = min(limits, default=1)
                self._loan.enter_context(_blas().limit(limits=1))
            self._borrowers += 1
        try:
            yield _pool(self.count)
        finally:
            with self._lock:
                self._borrowers -= 1
                if not self._borrowers:
                    self._loan.close()


_workers = _Workers()


def _forget_threads() -> None:
    global _workers
    _pool.cache_clear()
    _workers = _Workers()


if sys.platform != "win32":  # a forked child has none of its parent's threads
    os.register_at_fork(after_in_child=_forget_threads)


def own_threads() -> Any:
    """Hold the pool across the many passes of a fit, and keep BLAS to one thread between them."""
    return _workers.borrow()


def map_in_order(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Like `map`. Only a few results wait at a time, and `function` must not call this."""
    if len(items) < 2:
        yield from map(function, items)
        return
    with _workers.borrow() as pool:
        if _workers.count == 1:
            yield from map(function, items)
            return
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > 4 * _workers.count:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
