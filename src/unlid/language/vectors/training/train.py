"""`unlid.train_vectors`."""

import math
from dataclasses import asdict
from typing import Any, get_args

import numpy as np

from unlid.errors import InputError, check_choice, checked_int, checked_seed
from unlid.language.choices import Tokens, VectorMethod
from unlid.language.corpus.corpus import open_corpus
from unlid.language.vectors.record import Epoch, VectorTraining
from unlid.language.vectors.subwords import SubwordHashing
from unlid.language.vectors.training.counting import MAX_WINDOW, no_context_error
from unlid.language.vectors.training.settings import Settings, divergence_error
from unlid.language.vectors.training.word2vec import train_word2vec
from unlid.language.vectors.vectors import Vectors
from unlid.threads import thread_count

MAX_DIM = 1024

# Initial learning rates. Higher ones converge in fewer epochs, until training diverges.
_RATES = {"skipgram": 0.05, "cbow": 0.07, "fasttext": 0.075, "glove": 0.1, "svd": 1}


def train_vectors(
    corpus: Any,
    method: VectorMethod = "skipgram",
    *,
    dim: int = 100,
    window: int | None = None,
    epochs: int | None = None,
    min_count: int = 5,
    max_words: int | None = None,
    negatives: int = 5,
    subsample: float = 1e-3,
    rate: float | None = None,
    tokens: Tokens | None = None,
    encoding: str | None = None,
    workers: int | None = None,
    seed: int = 0,
) -> Vectors:
    """Train word vectors on a corpus.

    Args:
        corpus: A text file, compressed or not, a folder, a pattern or a list of them; or sentences
            as lists of words. No window reaches past the end of a line.
        method: "fasttext" also gives vectors for unseen words; "svd" factorises the PPMI matrix.
        dim: The embedding dimension.
        window: The context window, in words on each side. The default is 5, and for GloVe 15.
        epochs: The default is more for a smaller corpus, from 5 to 15; for GloVe, 20 or more.
        min_count: Words that occur less often are left out.
        max_words: The largest vocabulary size. The most frequent words are kept.
        negatives: The number of negative samples, in skip-gram, CBOW and fastText.
        subsample: In those, the frequency above which words are subsampled.
        rate: The initial learning rate.
        tokens: "spaces" takes the text as it stands. "words" puts it in lower case and drops its
            punctuation. The default is "words" where punctuation sticks to words.
        encoding: The encoding of the files. The default is UTF-8.
        workers: Threads. The default is one a core. With one, a seed repeats its vectors exactly.

    Raises:
        InputError: The corpus or an argument cannot be used, or training diverged.
    """
    check_choice("method", method, get_args(VectorMethod))
    dim = checked_int("dim", dim, 1, MAX_DIM)
    window = checked_int(
        "window", (15 if method == "glove" else 5) if window is None else window, 1, MAX_WINDOW
    )
    epochs = None if epochs is None else checked_int("epochs", epochs, 1, 10_000)
    negatives = checked_int("negatives", negatives, 1, 100)
    rate = _default_rate(method, window, negatives) if rate is None else rate
    if not (rate > 0 and 0 <= subsample <= 1):
        raise InputError("`rate` must be above 0, and `subsample` from 0 to 1.")
    seed, threads = checked_seed(seed), thread_count(workers)
    with open_corpus(
        corpus,
        min_count=min_count,
        max_words=max_words,
        tokens=tokens,
        encoding=encoding,
        threads=threads,
    ) as text:
        epochs = epochs or _default_epochs(method, text.total)
        settings = Settings(dim, window, epochs, rate, negatives, subsample, seed, threads)
        history: list[Epoch] = []
        subwords, unused = None, ["threads", "negatives", "subsample"]
        if method == "svd":
            from unlid.language.vectors.training.svd import train_svd

            matrix, unused = train_svd(text, settings), [*unused, "epochs", "rate"]
        elif method == "glove":
            from unlid.language.vectors.training.glove import train_glove

            matrix, history = train_glove(text, settings)
        else:
            hashing, unused = SubwordHashing() if method == "fasttext" else None, unused[:1]
            matrix, subwords, history = train_word2vec(
                text, settings, cbow=method == "cbow", hashing=hashing
            )
            if not any(epoch.loss for epoch in history):
                raise no_context_error(text)
    if not np.isfinite(matrix).all():
        raise divergence_error(settings)
    used = {name: value for name, value in asdict(settings).items() if name not in unused}
    training = VectorTraining(
        text.name,
        method,
        text.tokens,
        len(text.words),
        text.total,
        int(text.counts.sum()),
        used | {"min_count": min_count},
        tuple(history),
        tuple(text.notes),
    )
    training.protect(*text.files)
    name = f"{method} vectors of {text.name}"
    return Vectors(
        text.words,
        matrix,
        name=name,
        counts=text.counts,
        subwords=subwords,
        training=training,
        inputs=text.files,
    )


def _default_rate(method: VectorMethod, window: int, negatives: int) -> float:
    """A step sums gradients over a window's words and negatives, so more need a lower rate."""
    relative_terms = window * (1 + negatives) / 30 if method in ("skipgram", "fasttext") else 1
    return round(_RATES[method] / math.sqrt(max(1, relative_terms)), 4)


def _default_epochs(method: VectorMethod, words: int) -> int:
    """Enough epochs to see a target number of tokens, within limits."""
    target_tokens, fewest, most = (20e6, 20, 500) if method == "glove" else (60e6, 5, 15)
    return min(max(fewest, round(target_tokens / words)), most)
