"""An n-gram model with back-off weights, as a trie in sorted arrays."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from unlid.errors import blamed_on
from unlid.estimates import Floats
from unlid.files.packing import write_blocks
from unlid.language.corpus.splitting import Ids
from unlid.language.kernels import kernel
from unlid.language.models.base import Follower
from unlid.language.models.ngram.trie import Level, levels_to_arrays
from unlid.language.models.saving import check_model_path, write_model
from unlid.language.models.vocabulary import END, Vocabulary
from unlid.language.models.word_model import WordModel
from unlid.language.threads import thread_count
from unlid.language.vectors.subwords import Matrix
from unlid.threads import in_threads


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

    def save(self, path: str | os.PathLike[str]) -> Path:
        path = Path(path).expanduser()
        if check_model_path(path, True, self.inputs):
            from unlid.language.models.ngram.arpa import arpa_blocks  # It imports Numba.

            write_blocks(path, arpa_blocks(self.vocabulary, self.levels))
        else:
            write_model(path, self, levels_to_arrays(self.levels), order=self.order)
        return path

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
def _back_off(found: Floats, contexts: Ids, places: Ids, logs: Matrix, backoffs: Matrix) -> None:
    """Without branches, which could not be foreseen."""
    for at in range(len(found) * (len(logs) > 0)):
        lower = found[at] + backoffs[max(contexts[at], 0)] * (contexts[at] >= 0)
        found[at] = lower * (places[at] < 0) + logs[max(places[at], 0)] * (places[at] >= 0)
