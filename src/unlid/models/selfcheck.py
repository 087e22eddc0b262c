"""Whether a faster way to run a model gives the answers that it gives to each input alone."""

import random
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from unlid.errors import InputError, is_out_of_memory
from unlid.estimates import Floats
from unlid.models.heads import in_unit_range

T = TypeVar("T")

# Of a logit, and of the logarithm of a probability. Printed probabilities then hold to 0.1 %.
_TOLERANCE = 4e-4
_ROUNDING = 1e-4  # As a share of the largest logit. Tiny logits may not hide in the tolerance.
_LOW_PRECISION_TOLERANCE = 0.1  # How far a 16-bit copy's scores stray, as a share of the largest.
_REPEATS = 10  # A model that tosses a coin for each input passes once in 2,000 times, at most.


def agree(own: Floats, expected: Floats) -> bool:
    """Whether two runs' raw scores differ by no more than rounding."""
    if own.shape != expected.shape:
        return False
    if in_unit_range(expected):  # They may be probabilities, where a sure class hides the rest.
        return bool(np.allclose(own, expected, 2 * _TOLERANCE, 1e-30))
    return bool(np.allclose(own, expected, 0, min(_TOLERANCE, _ROUNDING * _largest(expected))))


def agree_roughly(own: Floats, expected: Floats) -> bool:
    """Enough to guide a search, whose figures are never shown."""
    allowed = _LOW_PRECISION_TOLERANCE * max(1, _largest(expected))
    return own.shape == expected.shape and bool(np.allclose(own, expected, 0, allowed))


def _largest(scores: Floats) -> float:
    return float(np.abs(scores).max(initial=0, where=np.abs(scores) < 1e9))


def is_saturated(scores: Floats) -> bool:
    """Probabilities of 0 and 1 are the same however wrongly they were computed."""
    return in_unit_range(scores) and not ((scores > 1e-30) & (scores < 1 - 1e-4)).any()


def first_agreeing(
    ways: Iterable[T],
    run: Callable[[T], Floats],
    expected: Floats,
    test: Callable[[Floats, Floats], bool] = agree,
) -> T | None:
    """The first way to run the model that gives the expected scores."""
    for way in ways:
        try:
            if test(run(way), expected):
                return way
        except Exception:  # A copy or a batch may fail in any way. The original alone works.
            continue
    return None


def fastest(
    ways: Sequence[T], run: Callable[[T], Floats], alone: Callable[[], Floats], expected: Floats
) -> T | None:
    """As `first_agreeing`, and refuses a model whose inputs `alone` do not repeat their scores.

    If the first way agrees, the model has repeated itself already. That may be luck, where it
    drew random numbers.
    """
    state = _random_state()
    way = first_agreeing(ways, run, expected)
    if way is None or way != ways[0]:
        _check_repeated(alone(), expected)
    for _ in range(_REPEATS if _random_state() != state else 0):
        _check_repeated(alone(), expected)
    return way


def _random_state() -> object:
    torch = sys.modules.get("torch")
    numpy = np.random.get_state(legacy=False)["state"]  # noqa: NPY002 (the model may use it)
    of_numpy = [np.asarray(part).tobytes() for part in numpy.values()]
    return random.getstate(), of_numpy, torch and torch.get_rng_state().numpy().tobytes()


def _check_repeated(again: Floats, first: Floats) -> None:
    if not (agree(again, first) or np.array_equal(again, first, equal_nan=True)):
        raise InputError(
            "The model gives different answers to the same input, so its noise would be shown as "
            "evidence. Turn off what is random in it, such as dropout that ignores eval mode, or "
            "fix its seed for each call."
        )


def in_parts(run: Callable[[Any], T], rows: Any, size: int) -> list[T]:
    """`run` on each slice of `rows`. Slices are halved for as long as memory runs out."""
    found: list[T] = []
    start, size = 0, min(size, len(rows))
    while start < len(rows):
        try:
            found.append(run(rows[start : start + size]))
            start += size
        except Exception as error:
            if size == 1 or not is_out_of_memory(error):
                raise
            size //= 2
    return found
