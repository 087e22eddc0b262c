"""Compiled loops, and the threads that run them."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered, but NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "fastmath": {"contract", "reassoc", "nsz"}, "error_model": "numpy"}


def kernel(function: F) -> F:
    """Compiled on first use, and kept on disk if possible. Numba is not imported before that."""
    compiled = cache(lambda: _compiled(function, cache=True))
    return cast(F, wraps(function)(lambda *arguments: compiled()(*arguments)))


def lean_kernel(function: F) -> F:
    """One that makes no arrays, and so counts no references, over which threads would fight."""
    # Numba has no public switch for reference counting. tests/language/test_kernels.py pins this.
    return _compiled(function, cache=True, _nrt=False)


def inlined(function: F) -> F:
    """A piece of a kernel."""
    return _compiled(function, inline="always")


def _compiled(function: F, **options: Any) -> F:
    import numba

    try:
        return cast(F, numba.njit(**_OPTIONS, **options)(function))
    except RuntimeError:  # Numba found no folder in which it may keep the compiled code.
        return cast(F, numba.njit(**_OPTIONS, **options | {"cache": False})(function))
