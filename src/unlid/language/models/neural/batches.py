"""A corpus as columns of tokens, read from its file a few steps at a time."""

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Integers
from unlid.language.corpus.corpus import Corpus
from unlid.language.corpus.splitting import Ids
from unlid.language.models.vocabulary import END, UNKNOWN

MOST_VALIDATED = 100_000
STEPS = 32  # How far back a gradient reaches.

_FEWEST_TOKENS = 200
_WIDEST = 32


class Batches:
    def __init__(self, corpus: Corpus, places: Ids, words: int, validation: Ids | None) -> None:
        """Without a `validation` text, the corpus's last twentieth is held out."""
        if corpus.length < _FEWEST_TOKENS:
            raise InputError(
                f"A network needs at least {_FEWEST_TOKENS} words. Use the `kind` ngram."
            )
        self._corpus, self._places, length = corpus, places, corpus.length
        if validation is None:
            length -= min(length // 20, MOST_VALIDATED)
            validation = places[corpus.read(length, corpus.length)]
        columns = int(np.clip(len(validation) // 2000, 1, _WIDEST))
        held = np.concatenate([[END], validation[:MOST_VALIDATED]])
        self.validation: Integers = held[: len(held) // columns * columns].reshape(columns, -1).T
        self.width = int(np.clip(length // (100 * STEPS), 1, _WIDEST))
        self._height = length // self.width
        self.count = -(-(self._height - 1) // STEPS)
        self.counts = np.bincount(places[: len(corpus.counts)], corpus.counts, words).astype(
            np.int64
        )
        self.counts[UNKNOWN] += corpus.total - corpus.counts.sum()
        self.counts[END] = corpus.length - corpus.total
        # Where no word is unknown, those seen once stand in for the unseen half of the time.
        self._stands_in = (self.counts == 1) & (self.counts[UNKNOWN] == 0)
        self.counts[UNKNOWN] += self._stands_in.sum() // 2

    def batch(self, number: int, generator: np.random.Generator) -> Integers:
        """Time × width, with one step more than is predicted."""
        start = number * STEPS
        stop = min(start + STEPS + 1, self._height)
        firsts = range(0, self.width * self._height, self._height)
        ids = self._places[np.stack([self._corpus.read(at + start, at + stop) for at in firsts], 1)]
        ids[self._stands_in[ids] & (generator.random(ids.shape) < 0.5)] = UNKNOWN
        return ids.astype(np.int64)
