"""How many threads to use, and how to split work among them."""

import os

from unlid.errors import checked_int


def thread_count(workers: int | None = None) -> int:
    """The number of `workers`, or by default of the cores that this process may use."""
    if workers is not None:
        return checked_int("workers", workers, 1, 1024)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def block_ranges(count: int, size: int) -> list[tuple[int, int]]:
    """The (start, stop) of consecutive blocks of `size` that cover `count` items."""
    return [(start, min(count, start + size)) for start in range(0, count, size)]
