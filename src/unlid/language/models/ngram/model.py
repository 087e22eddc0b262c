"""An n-gram model with back-off weights, as a trie in sorted arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from unlid.errors import blamed_on
from unlid.estimates import Floats
from unlid.language.corpus.splitting import Ids
from unlid.language.kernels import kernel
from unlid.language.models.model import Follower, WordModel
from unlid.language.models.vocabulary import END, Vocabulary
from unlid.language.threads import thread_count
from unlid.language.vectors.subwords import Matrix
from unlid.threads import in_threads

MAX_ORDER = 10

_TOGETHER = 1024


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


class NgramModel(WordModel):
    """Each line is read on its own."""

    def __init__(self, vocabulary: Vocabulary, levels: Sequence[Level], name: str) -> None:
        super().__init__(vocabulary, name)
        self.levels, self.order = levels, len(levels)

    def log_probabilities(self, ids: Ids) -> Floats:
        ends, threads = np.flatnonzero(ids == END) + 1, min(thread_count(), 1 + len(ids) // 30_000)
        if threads == 1 or not len(ends):
            return self._of_lines(ids)
        parts = np.split(ids, ends[np.arange(1, threads) * len(ends) // threads])
        return np.concatenate([*in_threads(self._of_lines, filter(len, parts), threads)])

    def _of_lines(self, ids: Ids) -> Floats:
        found = self.levels[0].logs[ids].astype(float)
        for level, contexts, places in self._walk(ids):
            _back_off(found, contexts, places, level.logs, level.backoffs)
        return found

    def follow(self, ids: Sequence[int]) -> Follower:
        recent = [END, *ids]
        while True:
            found = self.levels[0].logs.astype(float)
            for length, level in enumerate(self.levels[1 : len(recent) + 1], 1):
                if (context := self._place(recent[-length:])) >= 0:
                    own = level.after(context)
                    found += level.backoffs[context]
                    with blamed_on(f"{self.name} is damaged", "Save or copy it again."):
                        found[level.words[own]] = level.logs[own]
            recent.append((yield found))

    def _place(self, words: list[int]) -> int:
        """Of one context, or −1. A kernel would take longer to load than this takes."""
        place = words[0]
        for level, word in zip(self.levels[1:], words[1:], strict=False):
            own = level.after(place)
            place = own.start + int(np.searchsorted(level.words[own], word))
            if word == END or place >= own.stop or level.words[place] != word:
                return -1
        return place

    def _walk(self, ids: Ids) -> Iterator[tuple[Level, Ids, Ids]]:
        """For each higher order: each token's context, and the n-gram that ends in the token."""
        contexts = np.concatenate([[END], ids[:-1]], dtype=np.int32)
        for level in self.levels[1:]:
            yield level, contexts, (places := level.find(contexts, ids))
            contexts = np.concatenate([[-1], np.where(ids == END, -1, places)[:-1]], dtype=np.int32)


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


@kernel
def _back_off(found: Floats, contexts: Ids, places: Ids, logs: Matrix, backoffs: Matrix) -> None:
    """Without branches, which could not be foreseen."""
    for at in range(len(found) * (len(logs) > 0)):
        lower = found[at] + backoffs[max(contexts[at], 0)] * (contexts[at] >= 0)
        found[at] = lower * (places[at] < 0) + logs[max(places[at], 0)] * (places[at] >= 0)
