"""Batches for truncated backpropagation through time, streamed from the corpus's file."""

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Integers
from unlid.language.corpus.corpus import Corpus
from unlid.language.corpus.splitting import Ids
from unlid.language.models.vocabulary import END, UNKNOWN

MAX_VALIDATION_TOKENS = 100_000  # More give a steadier validation perplexity, and slow every epoch.
BPTT_STEPS = 32  # The truncation length. Longer learns longer dependencies, with fewer updates.

_MIN_TOKENS = 200
_MAX_BATCH_SIZE = 32  # Larger batches use the cores better, and give fewer updates an epoch.


class Batches:
    """The corpus cut into `batch_size` contiguous streams, which are read side by side.

    Attributes:
        batch_size: The number of streams.
        count: The number of batches in an epoch.
        counts: Each token's frequency in training.
        validation: The held-out ids, as time × batch.
    """

    def __init__(
        self, corpus: Corpus, id_map: Ids, vocab_size: int, validation: Ids | None
    ) -> None:
        """Without `validation` ids, the corpus's last 5% is held out."""
        if corpus.length < _MIN_TOKENS:
            raise InputError(f"A network needs at least {_MIN_TOKENS} words. Use the `kind` ngram.")
        self._corpus, self._id_map, length = corpus, id_map, corpus.length
        if validation is None:
            length -= min(length // 20, MAX_VALIDATION_TOKENS)
            validation = id_map[corpus.read(length, corpus.length)]
        columns = int(np.clip(len(validation) // 2000, 1, _MAX_BATCH_SIZE))
        held_out = np.concatenate([[END], validation[:MAX_VALIDATION_TOKENS]])
        self.validation: Integers = (
            held_out[: len(held_out) // columns * columns].reshape(columns, -1).T
        )
        self.batch_size = int(np.clip(length // (100 * BPTT_STEPS), 1, _MAX_BATCH_SIZE))
        self._stream_length = length // self.batch_size
        self.count = -(-(self._stream_length - 1) // BPTT_STEPS)
        self.counts = np.bincount(id_map[: len(corpus.counts)], corpus.counts, vocab_size).astype(
            np.int64
        )
        self.counts[UNKNOWN] += corpus.total - corpus.counts.sum()
        self.counts[END] = corpus.length - corpus.total
        # If the corpus has no <unk>, words seen once are replaced by it half of the time.
        self._is_singleton = (self.counts == 1) & (self.counts[UNKNOWN] == 0)
        self.counts[UNKNOWN] += self._is_singleton.sum() // 2

    def batch(self, number: int, generator: np.random.Generator) -> Integers:
        """Token ids as time × batch, with one step more than is predicted."""
        start = number * BPTT_STEPS
        stop = min(start + BPTT_STEPS + 1, self._stream_length)
        firsts = range(0, self.batch_size * self._stream_length, self._stream_length)
        ids = self._id_map[
            np.stack([self._corpus.read(first + start, first + stop) for first in firsts], 1)
        ]
        ids[self._is_singleton[ids] & (generator.random(ids.shape) < 0.5)] = UNKNOWN
        return ids.astype(np.int64)
