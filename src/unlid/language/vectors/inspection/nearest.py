"""The nearest rows to many vectors at once."""

from collections.abc import Iterator

import numpy as np

from unlid.estimates import Integers
from unlid.language.threads import ranges
from unlid.language.vectors.subwords import Matrix

_CELLS = 2**22


def products(queries: Matrix, keys: Matrix) -> Iterator[tuple[slice, Matrix]]:
    """Queries × keys, a few queries at a time."""
    for start, stop in ranges(len(queries), max(16, _CELLS // len(keys))):
        yield slice(start, stop), queries[start:stop] @ keys.T


def highest(scores: Matrix, count: int) -> Integers:
    """The places of the highest along the last axis, in order."""
    count = min(count, scores.shape[-1])
    if count == 1:
        return np.asarray(scores.argmax(-1))[..., None]
    best = np.sort(np.argpartition(scores, -count, axis=-1)[..., -count:])
    order = np.argsort(-np.take_along_axis(scores, best, -1), kind="stable")
    return np.take_along_axis(best, order, -1)
