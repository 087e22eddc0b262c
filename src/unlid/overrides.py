"""Changing a setting of the whole process for a while, safely when threads overlap."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

_Override = Callable[[], AbstractContextManager[object]]


def shared_by_threads(override: _Override) -> _Override:
    """The first thread to enter applies the override, and the last to leave undoes it.

    If each saved and restored the setting, one would save the other's override and leave it behind.
    """
    lock, applied, users = threading.Lock(), ExitStack(), 0

    @contextmanager
    def shared() -> Iterator[None]:
        nonlocal users
        with lock:
            if not users:
                applied.enter_context(override())
            users += 1
        try:
            yield
        finally:
            with lock:
                users -= 1
                if not users:
                    applied.close()

    return shared


ignoring_warnings = shared_by_threads(lambda: warnings.catch_warnings(action="ignore"))
