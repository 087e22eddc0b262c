"""Skip-gram, CBOW and fastText."""

import numpy as np

from unlid.estimates import Integers
from unlid.language.corpus.corpus import Corpus
from unlid.language.corpus.splitting import Ids
from unlid.language.threads import ranges
from unlid.language.vectors.record import Epoch
from unlid.language.vectors.subwords import Hashing, Matrix, Subwords
from unlid.language.vectors.training import windows
from unlid.language.vectors.training.rows import new_table
from unlid.language.vectors.training.settings import Settings, randomised, run_epochs

_BLOCK = 50_000
_NEGATIVE_POWER = 0.75
_NEVER_THINNED = 500  # Occurrences. In a small corpus every word has a large share.
_LONGEST_WORD = 60  # Characters, for a word to have subwords.


def train_word2vec(
    corpus: Corpus, settings: Settings, *, averages: bool = False, hashing: Hashing | None = None
) -> tuple[Matrix, Subwords | None, list[Epoch]]:
    count, dim, window = len(corpus.words), settings.dim, settings.window
    starts, parts, buckets = word_parts(corpus.words, hashing)
    inputs = randomised(new_table(count + len(buckets), dim), dim, 1 / dim, settings.seed)
    outputs = new_table(count, dim)
    aliases = windows.alias_table(corpus.counts.astype(float) ** _NEGATIVE_POWER)
    keep = (kept_shares(corpus.counts, settings.subsample) * 2**32).astype(np.int64)

    def work(start: int, stop: int, done: float) -> tuple[float, int]:
        seed = hash((settings.seed, done)) % 2**63
        stream = corpus.read(start, stop)
        drawn = windows.draw(stream, keep, aliases, window, settings.negatives, seed)
        rate = settings.rate * (1 - done)
        return windows.train_windows(*drawn, inputs, outputs, starts, parts, rate, averages)

    blocks = ranges(corpus.length, _BLOCK)
    epochs = run_epochs(work, blocks, settings, [inputs, outputs], " words")
    windows.compose_all(inputs, starts, parts, outputs)
    subwords = Subwords(hashing, buckets, inputs["values"][count:, :dim]) if hashing else None
    return outputs["values"][:, :dim], subwords, epochs


def kept_shares(counts: Integers, threshold: float) -> np.ndarray:
    """word2vec's subsampling of frequent words."""
    ratios = max(threshold * counts.sum(), _NEVER_THINNED) / counts if threshold else counts
    return np.asarray(np.minimum(1, np.sqrt(ratios) + ratios))


def word_parts(words: list[str], hashing: Hashing | None) -> tuple[Integers, Ids, Integers]:
    """Each word's rows of the inputs, its own first; and the buckets that the later rows are."""
    own = np.arange(len(words) + 1)
    if hashing is None:
        return own, own[:-1].astype(np.int32), own[:0]
    starts, hashed = hashing.of([each if len(each) <= _LONGEST_WORD else "" for each in words])
    is_used = np.bincount(hashed, minlength=hashing.buckets) > 0
    rows = (is_used.cumsum() - 1 + len(words))[hashed]
    parts = np.insert(rows, starts[:-1], own[:-1]).astype(np.int32)
    return starts + own, parts, np.flatnonzero(is_used)
