"""Decorators for Numba kernels, which release the GIL."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered, but NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "fastmath": {"contract", "reassoc", "nsz"}, "error_model": "numpy"}


def kernel(function: F) -> F:
    """Compile on the first call, with a disk cache if possible. Numba is imported only then."""
    compiled = cache(lambda: _compiled(function, cache=True))
    return cast(F, wraps(function)(lambda *arguments: compiled()(*arguments)))


def no_alloc_kernel(function: F) -> F:
    """Compile a kernel that allocates no arrays.

    It runs without reference counting, whose atomic updates threads would contend for.
    """
    # Numba has no public switch for reference counting. tests/test_kernels.py pins this.
    return _compiled(function, cache=True, _nrt=False)


def inlined(function: F) -> F:
    """Compile a helper that is inlined into the kernels that call it."""
    return _compiled(function, inline="always")


def _compiled(function: F, **options: Any) -> F:
    import numba

    try:
        return cast(F, numba.njit(**_OPTIONS, **options)(function))
    except RuntimeError:  # Numba found no folder in which it may keep the compiled code.
        return cast(F, numba.njit(**_OPTIONS, **options | {"cache": False})(function))
