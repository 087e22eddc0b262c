"""Exact nearest-neighbour search for many queries at once."""

from collections.abc import Iterator

import numpy as np

from unlid.estimates import Integers
from unlid.language.vectors.subwords import Matrix
from unlid.threads import block_ranges

_SCORES_PER_BATCH = 2**22  # More make faster matrix products, and take 4 bytes each.


def batched_dot(queries: Matrix, keys: Matrix) -> Iterator[tuple[slice, Matrix]]:
    """The dot products of queries × keys, in batches, each with its slice of the queries."""
    for start, stop in block_ranges(len(queries), max(16, _SCORES_PER_BATCH // len(keys))):
        yield slice(start, stop), queries[start:stop] @ keys.T


def top_indices(scores: Matrix, count: int) -> Integers:
    """The indices of the `count` highest scores along the last axis, highest first."""
    count = min(count, scores.shape[-1])
    if count == 1:
        return np.asarray(scores.argmax(-1))[..., None]
    best = np.sort(np.argpartition(scores, -count, axis=-1)[..., -count:])
    order = np.argsort(-np.take_along_axis(scores, best, -1), kind="stable")
    return np.take_along_axis(best, order, -1)
