"""How many threads to use, how to split work among them, and a lazy `map` over them."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from unlid.errors import checked_int

T = TypeVar("T")
R = TypeVar("R")


def thread_count(workers: int | None = None) -> int:
    """The number of `workers`, or by default of the cores that this process may use."""
    if workers is not None:
        return checked_int("workers", workers, 1, 1024)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def block_ranges(count: int, size: int) -> list[tuple[int, int]]:
    """The (start, stop) of consecutive blocks of `size` that cover `count` items."""
    return [(start, min(count, start + size)) for start in range(0, count, size)]


def in_threads(
    work: Callable[[T], R],
    jobs: Iterable[T],
    threads: int,
    ahead: int = 1,
    initializer: Callable[[], object] | None = None,
) -> Iterator[R]:
    """Yield `work(job)` for each job, in order.

    At most `threads + ahead` jobs are submitted and not yet consumed, so memory stays flat however
    many there are. `initializer` runs once on each thread. Closing the iterator cancels the rest.
    """
    with ThreadPoolExecutor(threads, initializer=initializer) as pool:
        pending: deque[Future[R]] = deque()
        try:
            for job in jobs:
                pending.append(pool.submit(work, job))
                if len(pending) >= threads + ahead:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
