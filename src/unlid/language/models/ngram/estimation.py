"""Interpolated modified Kneser-Ney, as Chen and Goodman give it and KenLM estimates it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from unlid import progress
from unlid.errors import InputError
from unlid.estimates import Floats, Integers
from unlid.kernels import kernel
from unlid.language.corpus.corpus import Corpus
from unlid.language.corpus.splitting import Ids
from unlid.language.models.ngram.model import NgramModel
from unlid.language.models.ngram.trie import Level
from unlid.language.models.record import ModelTraining, OrderStats
from unlid.language.models.vocabulary import END, Vocabulary
from unlid.language.sorting import counting_sort
from unlid.report.numbers import listing

MAX_TOKENS = 250_000_000

# KenLM's, for counts of counts too sparse to estimate from.
_FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)


class _NgramCounts(NamedTuple):
    """The distinct n-grams of one order.

    Attributes:
        contexts: The index, in the order below, of each n-gram without its last word.
        words: Each n-gram's last word.
        suffixes: The index, in the order below, of each n-gram without its first word.
        counts: Each n-gram's count.
    """

    contexts: Ids
    words: Ids
    suffixes: Ids
    counts: Ids


def estimate_kneser_ney(corpus: Corpus, order: int) -> NgramModel:
    if corpus.length > MAX_TOKENS:
        raise InputError(
            f"An n-gram model takes up to {MAX_TOKENS:,} words. Give a part of the corpus."
        )
    vocabulary, id_map = Vocabulary.from_corpus(corpus)
    stream = np.concatenate([[END], id_map[corpus.read(0, corpus.length)]], dtype=np.int32)
    levels, orders, fallback_orders = [], [], list[int]()
    probabilities = np.array([1 / len(vocabulary)])
    for n, ngrams in enumerate(
        _continuation_counts(_count_ngrams(stream, len(vocabulary), order)), 1
    ):
        progress.step(f"Estimating the {n}-grams")
        if (discounts := _discounts(ngrams.counts)) is None:
            discounts, fallback_orders = _FALLBACK_DISCOUNTS, [*fallback_orders, n]
        starts, weights, probabilities = _interpolate(
            ngrams.contexts,
            ngrams.suffixes,
            ngrams.counts,
            np.array([0, *discounts]),
            probabilities,
        )
        log_probs, backoffs = (
            np.log(values, dtype=np.float32) for values in (probabilities, weights)
        )
        levels.append(Level(starts, ngrams.words, log_probs, backoffs))
        orders.append(OrderStats(len(ngrams.words), discounts))
    note = (
        "The corpus is too small or too repetitive to estimate discounts for order "
        f"{listing(fallback_orders)}, "
        "so 0.5, 1 and 1.5 are used."
    )
    model = NgramModel(vocabulary, levels, f"{order}-gram model of {corpus.name}")
    model.inputs = tuple(corpus.files)
    model.training = ModelTraining(
        source=corpus.name,
        model=f"{order}-gram",
        tokens=corpus.tokens,
        words=len(vocabulary),
        total=corpus.total,
        parameters=sum(stats.ngrams for stats in orders),
        settings={"order": order},
        orders=tuple(orders),
        validations=(),
        notes=(*corpus.notes, *[note] * bool(fallback_orders)),
    )
    return model


def _count_ngrams(stream: Ids, vocab_size: int, order: int) -> Iterator[_NgramCounts]:
    """Count the n-grams of each order, by radix-sorting positions on (context, next word)."""
    zeros, counts = np.zeros(vocab_size, np.int32), np.bincount(stream[1:], minlength=vocab_size)
    yield _NgramCounts(zeros, np.arange(vocab_size, dtype=np.int32), zeros, counts.astype(np.int32))
    ngram_ids = stream.copy()
    ngram_count = vocab_size
    by_word, _ = counting_sort(stream, np.arange(1, len(stream), dtype=np.int32), 0, vocab_size)
    for n in range(2, order + 1):
        positions = counting_sort(ngram_ids, by_word, -1, ngram_count)[0]
        ngrams = _NgramCounts(*_distinct(stream, ngram_ids, positions))
        if n < order:
            ngram_ids, ngram_count = _ngram_ids(stream, positions, ngrams.counts), len(ngrams.words)
        yield ngrams


def _continuation_counts(orders: Iterator[_NgramCounts]) -> Iterator[_NgramCounts]:
    """Below the highest order, replace counts by Kneser-Ney continuation counts.

    A continuation count is the number of distinct words seen before the n-gram. An n-gram that
    starts a line has none, and keeps its raw count.
    """
    lower = next(orders)
    for higher in orders:
        continuations = np.bincount(higher.suffixes, minlength=len(lower.counts)).astype(np.int32)
        yield lower._replace(counts=np.where(continuations > 0, continuations, lower.counts))
        lower = higher
    yield lower


def _discounts(counts: Ids) -> tuple[float, float, float] | None:
    """Chen and Goodman's discounts from the counts of counts, or None where those give none."""
    count_of_counts: Integers = np.bincount(counts.clip(max=5), minlength=5)[1:5]
    if not count_of_counts[:3].all():
        return None
    y = count_of_counts[0] / (count_of_counts[0] + 2 * count_of_counts[1])
    one, two, more = (
        float(k - (k + 1) * y * count_of_counts[k] / count_of_counts[k - 1]) for k in (1, 2, 3)
    )
    return (one, two, more) if min(one, two, more) > 0 else None


@kernel
def _distinct(stream: Ids, ngram_ids: Ids, positions: Ids) -> tuple[Ids, Ids, Ids, Ids]:
    """Run-length encode sorted positions into the fields of `_NgramCounts`."""
    fields, count = np.zeros((4, len(positions)), np.int32), 0
    context = word = -1
    for position in positions:
        count += (ngram_ids[position - 1] != context) | (stream[position] != word)
        context, word, suffix = ngram_ids[position - 1], stream[position], ngram_ids[position]
        fields[0, count - 1], fields[1, count - 1] = context, word
        fields[2, count - 1] = max(suffix, -2 - suffix)
        fields[3, count - 1] += 1
    return fields[0, :count], fields[1, :count].copy(), fields[2, :count], fields[3, :count]


@kernel
def _ngram_ids(stream: Ids, positions: Ids, counts: Ids) -> Ids:
    """The index of the n-gram that ends at each position, or −1.

    One that ends a line is stored as −2 − index: it is no context, but it is still a suffix.
    """
    ngram_ids, index, remaining = np.full(len(stream), -1, np.int32), -1, 0
    for position in positions:
        if remaining == 0:
            index += 1
            remaining = counts[index]
        ngram_ids[position] = -2 - index if stream[position] == END else index
        remaining -= 1
    return ngram_ids


@kernel
def _interpolate(
    contexts: Ids, suffixes: Ids, counts: Ids, discounts: Floats, lower_order: Floats
) -> tuple[Ids, Floats, Floats]:
    """Each context's first n-gram and back-off weight, and the interpolated probabilities."""
    starts = np.zeros(len(lower_order) + 1, np.int32)
    totals, weights = np.zeros(len(lower_order)), np.zeros(len(lower_order))
    for i in range(len(counts)):
        starts[contexts[i] + 1] += 1
        totals[contexts[i]] += counts[i]
        weights[contexts[i]] += discounts[min(counts[i], 3)]
    for context in range(len(lower_order)):
        starts[context + 1] += starts[context]
        weights[context] = weights[context] / totals[context] if totals[context] else 1
    probabilities = np.empty(len(counts))
    for i in range(len(counts)):
        discounted = (counts[i] - discounts[min(counts[i], 3)]) / totals[contexts[i]]
        probabilities[i] = discounted + weights[contexts[i]] * lower_order[suffixes[i]]
    return starts, weights, probabilities
