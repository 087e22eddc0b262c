"""Interpolated modified Kneser-Ney, as Chen and Goodman give it and KenLM estimates it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from unlid import progress
from unlid.errors import InputError
from unlid.estimates import Floats, Integers
from unlid.language.corpus.corpus import Corpus
from unlid.language.corpus.splitting import Ids
from unlid.language.kernels import kernel
from unlid.language.models.ngram.model import NgramModel
from unlid.language.models.ngram.trie import Level
from unlid.language.models.record import ModelTraining, Order
from unlid.language.models.vocabulary import END, Vocabulary
from unlid.language.sorting import counting_sort
from unlid.report.numbers import listing

MAX_TOKENS = 250_000_000

_FALLBACK = (0.5, 1.0, 1.5)


class _Counted(NamedTuple):
    contexts: Ids
    words: Ids
    suffixes: Ids  # Each n-gram without its first word, in the order below.
    counts: Ids


def estimate(corpus: Corpus, order: int) -> NgramModel:
    if corpus.length > MAX_TOKENS:
        raise InputError(
            f"An n-gram model takes up to {MAX_TOKENS:,} words. Give a part of the corpus."
        )
    vocabulary, places = Vocabulary.of(corpus)
    stream = np.concatenate([[END], places[corpus.read(0, corpus.length)]], dtype=np.int32)
    levels, orders, lacking = [], [], list[int]()
    below = np.array([1 / len(vocabulary)])
    for number, each in enumerate(_adjusted(_counted(stream, len(vocabulary), order)), 1):
        progress.step(f"Estimating the {number}-grams")
        if (discounts := _discounts(each.counts)) is None:
            discounts, lacking = _FALLBACK, [*lacking, number]
        starts, weights, below = _interpolate(
            each.contexts, each.suffixes, each.counts, np.array([0, *discounts]), below
        )
        logs, backoffs = (np.log(it, dtype=np.float32) for it in (below, weights))
        levels.append(Level(starts, each.words, logs, backoffs))
        orders.append(Order(len(each.words), discounts))
    note = (
        "The corpus is too small or too repetitive to estimate discounts for order "
        f"{listing(lacking)}, "
        "so 0.5, 1 and 1.5 are used."
    )
    model = NgramModel(vocabulary, levels, f"{order}-gram model of {corpus.name}")
    model.inputs, model.training = (
        tuple(corpus.files),
        ModelTraining(
            corpus.name,
            f"{order}-gram",
            corpus.tokens,
            len(vocabulary),
            corpus.total,
            sum(each.ngrams for each in orders),
            {"order": order},
            tuple(orders),
            (),
            (*corpus.notes, *[note] * bool(lacking)),
        ),
    )
    return model


def _counted(stream: Ids, words: int, order: int) -> Iterator[_Counted]:
    """Each order's n-grams are found by sorting those of the order below by the next word."""
    none, counts = np.zeros(words, np.int32), np.bincount(stream[1:], minlength=words)
    yield _Counted(none, np.arange(words, dtype=np.int32), none, counts.astype(np.int32))
    ending, known = stream.copy(), words  # The n-gram that ends at each place.
    by_word, _ = counting_sort(stream, np.arange(1, len(stream), dtype=np.int32), 0, words)
    for number in range(2, order + 1):
        places = counting_sort(ending, by_word, -1, known)[0]
        found = _Counted(*_distinct(stream, ending, places))
        if number < order:
            ending, known = _endings(stream, places, found.counts), len(found.words)
        yield found


def _adjusted(orders: Iterator[_Counted]) -> Iterator[_Counted]:
    """Below the highest order, a count is that of the different words seen before the n-gram.

    One that starts a line has none before it, and keeps its own count.
    """
    lower = next(orders)
    for higher in orders:
        before = np.bincount(higher.suffixes, minlength=len(lower.counts)).astype(np.int32)
        yield lower._replace(counts=np.where(before > 0, before, lower.counts))
        lower = higher
    yield lower


def _discounts(counts: Ids) -> tuple[float, float, float] | None:
    seen: Integers = np.bincount(counts.clip(max=5), minlength=5)[1:5]
    if not seen[:3].all():
        return None
    y = seen[0] / (seen[0] + 2 * seen[1])
    one, two, more = (float(k - (k + 1) * y * seen[k] / seen[k - 1]) for k in (1, 2, 3))
    return (one, two, more) if min(one, two, more) > 0 else None


@kernel
def _distinct(stream: Ids, ending: Ids, places: Ids) -> tuple[Ids, Ids, Ids, Ids]:
    """The fields of `_Counted`. An n-gram that ends a line is there as −2 less its place."""
    found, count = np.zeros((4, len(places)), np.int32), 0
    context = word = -1
    for place in places:
        count += (ending[place - 1] != context) | (stream[place] != word)
        context, word, suffix = ending[place - 1], stream[place], ending[place]
        found[0, count - 1], found[1, count - 1] = context, word
        found[2, count - 1] = max(suffix, -2 - suffix)
        found[3, count - 1] += 1
    return found[0, :count], found[1, :count].copy(), found[2, :count], found[3, :count]


@kernel
def _endings(stream: Ids, places: Ids, counts: Ids) -> Ids:
    """Nothing goes on from the end of a line, so an n-gram there is kept below 0."""
    ending, number, left = np.full(len(stream), -1, np.int32), -1, 0
    for place in places:
        if left == 0:
            number += 1
            left = counts[number]
        ending[place] = -2 - number if stream[place] == END else number
        left -= 1
    return ending


@kernel
def _interpolate(
    contexts: Ids, suffixes: Ids, counts: Ids, discounts: Floats, below: Floats
) -> tuple[Ids, Floats, Floats]:
    """Where each context's n-grams start, its weight for the order below, and the probabilities."""
    starts, totals, weights = (
        np.zeros(len(below) + 1, np.int32),
        np.zeros(len(below)),
        np.zeros(len(below)),
    )
    for at in range(len(counts)):
        starts[contexts[at] + 1] += 1
        totals[contexts[at]] += counts[at]
        weights[contexts[at]] += discounts[min(counts[at], 3)]
    for context in range(len(below)):
        starts[context + 1] += starts[context]
        weights[context] = weights[context] / totals[context] if totals[context] else 1
    found = np.empty(len(counts))
    for at in range(len(counts)):
        own = (counts[at] - discounts[min(counts[at], 3)]) / totals[contexts[at]]
        found[at] = own + weights[contexts[at]] * below[suffixes[at]]
    return starts, weights, found
