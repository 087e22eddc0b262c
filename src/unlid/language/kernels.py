"""Compiled loops, and the threads that run them."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered, but NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "fastmath": {"contract", "reassoc", "nsz"}, "error_model": "numpy"}


def kernel(function: F) -> F:
    """Compiled on first use, and kept on disk."""
    return cast(F, numba.njit(cache=True, **_OPTIONS)(function))


def lean_kernel(function: F) -> F:
    """One that makes no arrays, and so counts no references, over which threads would fight."""
    return cast(F, numba.njit(cache=True, _nrt=False, **_OPTIONS)(function))


def inlined(function: F) -> F:
    """A piece of a kernel."""
    return cast(F, numba.njit(inline="always", **_OPTIONS)(function))
