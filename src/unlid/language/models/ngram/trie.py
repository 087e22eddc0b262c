"""N-grams with their back-off weights, as a trie in sorted arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unlid.estimates import Floats
from unlid.files.arrays import Arrays
from unlid.language.corpus.splitting import Ids
from unlid.language.kernels import kernel
from unlid.language.vectors.subwords import Matrix

MAX_ORDER = 10

_TOGETHER = 1024
# The fields of a `Level`, as saved files name them.
_DTYPES: dict[str, Any] = {
    "starts": np.int32,
    "words": np.int32,
    "logs": np.float32,
    "backoffs": np.float32,
}


@dataclass(frozen=True, eq=False)
class Level:
    """The n-grams of one order, sorted by their context and then their last word.

    The unigram `END` is predicted as </s>, and is the context <s>.
    """

    starts: Ids  # For each n-gram of the order below, where those that go on from it begin.
    words: Ids
    logs: Matrix  # Natural logarithms of probabilities.
    backoffs: Matrix  # Of the contexts, which are those of the order below.

    @classmethod
    def of(cls, contexts: Ids, words: Ids, logs: Floats, backoffs: Floats) -> "Level":
        starts = np.zeros(len(backoffs) + 1, np.int32)
        np.cumsum(np.bincount(contexts, minlength=len(backoffs)), out=starts[1:])
        return cls(
            starts, words.astype(np.int32), logs.astype(np.float32), backoffs.astype(np.float32)
        )

    def after(self, context: int) -> slice:
        return slice(*self.starts[context : context + 2].tolist())

    def find(self, contexts: Ids, words: Ids) -> Ids:
        """The place of each n-gram, or −1. A context of −1 has none."""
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
def _find(starts: Ids, words: Ids, contexts: Ids, wanted: Ids) -> Ids:
    """Binary searches that advance in step, so that their waits for memory overlap."""
    found = np.full(len(wanted), -1, np.int32)
    places, firsts, counts = np.empty((3, _TOGETHER), np.uint32)
    for start in range(0, len(wanted), _TOGETHER):
        active = 0
        for at in range(start, min(len(wanted), start + _TOGETHER)):
            places[active] = at
            active += contexts[at] >= 0
        left = 0
        for each in range(active):
            context = np.uint32(contexts[places[each]])
            first, last = np.uint32(starts[context]), np.uint32(starts[context + 1])
            places[left], firsts[left], counts[left] = places[each], first, last - first
            left += int((first < last) & (last <= len(words)))  # A file may be damaged.
        while left:
            active, left = left, 0
            for each in range(active):
                place, first, count = places[each], firsts[each], counts[each]
                half = count >> np.uint32(1)
                middle, goal = words[first + half], wanted[place]
                found[place] = -1 + (np.int32(first + half) + 1) * (middle == goal)
                is_above = np.uint32(middle < goal)
                rest = half + is_above * (count - np.uint32(1) - half - half)
                places[left], firsts[left], counts[left] = (
                    place,
                    first + is_above * (half + 1),
                    rest,
                )
                left += (middle != goal) & (rest > 0)
    return found
