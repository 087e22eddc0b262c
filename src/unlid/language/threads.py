"""How many threads to use, and how to split work among them."""

import os

from unlid.errors import whole_number


def thread_count(workers: int | None = None) -> int:
    if workers is not None:
        return whole_number("workers", workers, 1, 1024)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ranges(count: int, size: int) -> list[tuple[int, int]]:
    return [(start, min(count, start + size)) for start in range(0, count, size)]
