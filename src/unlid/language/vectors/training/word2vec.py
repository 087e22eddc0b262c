"""Skip-gram, CBOW and fastText."""

import numpy as np

from unlid.estimates import Integers
from unlid.language.corpus.corpus import Corpus
from unlid.language.corpus.splitting import Ids
from unlid.language.vectors.record import Epoch
from unlid.language.vectors.subwords import Matrix, SubwordHashing, Subwords
from unlid.language.vectors.training import windows
from unlid.language.vectors.training.rows import new_table
from unlid.language.vectors.training.settings import Settings, init_uniform, run_epochs
from unlid.threads import block_ranges

# Tokens in one job. Fewer shuffle the corpus and decay the rate more finely, with more overhead.
_BLOCK = 50_000
_NEGATIVE_POWER = 0.75  # word2vec's noise distribution. Below 1, rare words are drawn more often.
# Rarer words are never subsampled. In a small corpus every word is above the threshold, and little
# text would be left.
_MIN_SUBSAMPLED_COUNT = 500
# Longer tokens, such as URLs, get no subwords, which would be many and slow.
_MAX_WORD_LENGTH = 60


def train_word2vec(
    corpus: Corpus, settings: Settings, *, cbow: bool = False, hashing: SubwordHashing | None = None
) -> tuple[Matrix, Subwords | None, list[Epoch]]:
    count, dim, window = len(corpus.words), settings.dim, settings.window
    starts, parts, buckets = input_rows(corpus.words, hashing)
    inputs = init_uniform(new_table(count + len(buckets), dim), dim, 1 / dim, settings.seed)
    outputs = new_table(count, dim)
    aliases = windows.alias_table(corpus.counts.astype(float) ** _NEGATIVE_POWER)
    keep = (keep_probabilities(corpus.counts, settings.subsample) * 2**32).astype(np.int64)

    def work(start: int, stop: int, done: float) -> tuple[float, int]:
        seed = hash((settings.seed, done)) % 2**63
        stream = corpus.read(start, stop)
        drawn = windows.draw(stream, keep, aliases, window, settings.negatives, seed)
        rate = settings.rate * (1 - done)
        return windows.train_windows(*drawn, inputs, outputs, starts, parts, rate, cbow)

    blocks = block_ranges(corpus.length, _BLOCK)
    epochs = run_epochs(work, blocks, settings, [inputs, outputs], " words")
    windows.compose_all(inputs, starts, parts, outputs)
    subwords = Subwords(hashing, buckets, inputs["values"][count:, :dim]) if hashing else None
    return outputs["values"][:, :dim], subwords, epochs


def keep_probabilities(counts: Integers, threshold: float) -> np.ndarray:
    """Each word's probability of surviving word2vec's subsampling of frequent words."""
    ratios = max(threshold * counts.sum(), _MIN_SUBSAMPLED_COUNT) / counts if threshold else counts
    return np.asarray(np.minimum(1, np.sqrt(ratios) + ratios))


def input_rows(words: list[str], hashing: SubwordHashing | None) -> tuple[Integers, Ids, Integers]:
    """Each word's input rows in CSR form, its own row first; and the subword buckets in use."""
    word_rows = np.arange(len(words) + 1)
    if hashing is None:
        return word_rows, word_rows[:-1].astype(np.int32), word_rows[:0]
    starts, hashed = hashing.bucket_ids(
        [word if len(word) <= _MAX_WORD_LENGTH else "" for word in words]
    )
    is_used = np.bincount(hashed, minlength=hashing.buckets) > 0
    rows = (is_used.cumsum() - 1 + len(words))[hashed]
    parts = np.insert(rows, starts[:-1], word_rows[:-1]).astype(np.int32)
    return starts + word_rows, parts, np.flatnonzero(is_used)
