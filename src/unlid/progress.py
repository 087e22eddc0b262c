"""Progress reporting. Long jobs name their current step, and a listener may display it."""

import math
import time
from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[str], object] | None] = ContextVar("listener", default=None)


def step(name: str) -> None:
    if show := listener.get():
        show(name)


class Meter:
    """A progress counter, which reports the throughput and the estimated time left."""

    def __init__(self, name: str, total: int, done: int = 0, unit: str = "") -> None:
        self._name, self._total, self._done, self._unit = name, total, done, unit
        self._start = time.monotonic(), done
        step(f"{name}: {done:,} of {total:,}")

    def advance(self, count: int, detail: str = "", limit: float = math.inf) -> None:
        """Add `count` units of work. `limit` caps the estimate of the seconds left."""
        self._done += count
        rate = (self._done - self._start[1]) / max(time.monotonic() - self._start[0], 1e-9)
        if rate:
            shown = f"{rate:,.0f}" if rate >= 100 else f"{rate:.3g}"
            left = duration(max(0, min(limit, (self._total - self._done) / rate)))
            parts = [f"{self._done:,} of {self._total:,}{self._unit}", f"{shown} a second", detail]
            step(f"{self._name}: {', '.join(filter(None, parts))}, {left} left")


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"
