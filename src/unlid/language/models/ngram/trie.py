"""N-grams with their back-off weights, as a trie in sorted arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unlid.estimates import Floats
from unlid.files.arrays import Arrays
from unlid.kernels import kernel
from unlid.language.corpus.splitting import Ids
from unlid.language.vectors.subwords import Matrix

MAX_ORDER = 10
LOG10_ZERO = -99  # How ARPA writes a probability of zero.

# Binary searches in flight. More hide more memory latency, until their state leaves the cache.
_INTERLEAVED = 1024
# The fields of a `Level`, as saved files name them.
_DTYPES: dict[str, Any] = {
    "starts": np.int32,
    "words": np.int32,
    "logs": np.float32,
    "backoffs": np.float32,
}


@dataclass(frozen=True, eq=False)
class Level:
    """The n-grams of one order, sorted by context and then by last word.

    The unigram `END` is predicted as </s>, and serves as the context <s>.

    Attributes:
        starts: For each n-gram of the order below, the index of its first child here.
        words: Each n-gram's last word.
        logs: Each n-gram's natural log-probability.
        backoffs: The log back-off weight of each context, which is an n-gram of the order below.
    """

    starts: Ids
    words: Ids
    logs: Matrix
    backoffs: Matrix

    @classmethod
    def from_contexts(cls, contexts: Ids, words: Ids, logs: Floats, backoffs: Floats) -> "Level":
        starts = np.zeros(len(backoffs) + 1, np.int32)
        np.cumsum(np.bincount(contexts, minlength=len(backoffs)), out=starts[1:])
        return cls(
            starts, words.astype(np.int32), logs.astype(np.float32), backoffs.astype(np.float32)
        )

    def children(self, context: int) -> slice:
        return slice(*self.starts[context : context + 2].tolist())

    def find(self, contexts: Ids, words: Ids) -> Ids:
        """The index of each (context, word) n-gram, or −1. A context of −1 has no children."""
        return _find(self.starts, self.words, contexts, words)


def levels_to_arrays(levels: Sequence[Level]) -> Arrays:
    return {
        f"{order}.{field}": getattr(level, field)
        for order, level in enumerate(levels, 1)
        for field in _DTYPES
    }


def levels_from_arrays(arrays: Arrays, max_order: int, vocab_size: int) -> list[Level]:
    """The inverse of `levels_to_arrays`. Sizes are checked, since kernels check no bounds."""
    levels: list[Level] = []
    contexts = 1
    for order in range(1, max_order + 1):
        fields = {
            field: arrays[f"{order}.{field}"].astype(dtype, casting="no", copy=False).ravel()
            for field, dtype in _DTYPES.items()
        }
        levels.append(level := Level(**fields))
        sizes = len(level.starts) - 1, len(level.backoffs), len(level.logs), len(levels[0].words)
        if sizes != (contexts, contexts, len(level.words), vocab_size):
            raise ValueError("its arrays do not fit each other")
        contexts = len(level.words)
    return levels


@kernel
def _find(starts: Ids, words: Ids, contexts: Ids, targets: Ids) -> Ids:
    """Interleaved, branch-free binary searches, so that their cache misses overlap."""
    indices = np.full(len(targets), -1, np.int32)
    queries, firsts, counts = np.empty((3, _INTERLEAVED), np.uint32)
    for start in range(0, len(targets), _INTERLEAVED):
        active = 0
        for i in range(start, min(len(targets), start + _INTERLEAVED)):
            queries[active] = i
            active += contexts[i] >= 0
        remaining = 0
        for search in range(active):
            context = np.uint32(contexts[queries[search]])
            first, last = np.uint32(starts[context]), np.uint32(starts[context + 1])
            queries[remaining], firsts[remaining], counts[remaining] = (
                queries[search],
                first,
                last - first,
            )
            remaining += int((first < last) & (last <= len(words)))  # A file may be damaged.
        while remaining:
            active, remaining = remaining, 0
            for search in range(active):
                query, first, count = queries[search], firsts[search], counts[search]
                half = count >> np.uint32(1)
                middle, target = words[first + half], targets[query]
                indices[query] = -1 + (np.int32(first + half) + 1) * (middle == target)
                is_above = np.uint32(middle < target)
                rest = half + is_above * (count - np.uint32(1) - half - half)
                queries[remaining], counts[remaining] = query, rest
                firsts[remaining] = first + is_above * (half + 1)
                remaining += (middle != target) & (rest > 0)
    return indices
