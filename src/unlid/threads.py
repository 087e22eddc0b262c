"""An ordered, lazy `map` over a thread pool."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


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
