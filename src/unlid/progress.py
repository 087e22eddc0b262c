"""Long jobs name their steps, and whoever listens shows them."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[str], object] | None] = ContextVar("listener", default=None)


def step(name: str) -> None:
    if show := listener.get():
        show(name)
