"""Work on all cores, in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from unlid.errors import whole_number

T = TypeVar("T")
R = TypeVar("R")


def thread_count(workers: int | None = None) -> int:
    if workers is not None:
        return whole_number("workers", workers, 1, 1024)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(
    work: Callable[[T], R], jobs: Iterable[T], threads: int, ahead: int = 1
) -> Iterator[R]:
    """Jobs are drawn only a few ahead of the results, which keeps memory flat."""
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[R]] = deque()
        try:
            for each in jobs:
                waiting.append(pool.submit(work, each))
                if len(waiting) >= threads + ahead:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def ranges(count: int, size: int) -> list[tuple[int, int]]:
    return [(start, min(count, start + size)) for start in range(0, count, size)]
