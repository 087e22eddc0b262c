"""Finding the evidence in a long text by halving it: sentences, then phrases, then words."""

import heapq
from typing import NamedTuple

import numpy as np

from unlid.estimates import Floats, Integers
from unlid.explanation.core.engine import Steps
from unlid.explanation.core.evaluator import Evaluator
from unlid.explanation.text.variants import Variants
from unlid.explanation.text.words import Words

_SHOWS = 0.3  # A stretch whose removal shows less of its value than this is repeated elsewhere.
_HIDDEN = 0.5  # Evidence for and against may cancel, so a long stretch is worth a look anyway.


class _Stretch(NamedTuple):
    priority: float
    start: int
    end: int
    value: float  # Its share of the score.
    by_removal: bool


def halve(evaluator: Evaluator[Variants], reserve: int) -> Steps[tuple[Floats, Integers]]:
    """Each word's attribution, and the stretch that it is in. The weightiest is split first."""
    words, full = evaluator.features.words, evaluator.full_score
    count, empty = len(words), (yield from evaluator.empty_score())
    total, places = full - empty, np.arange(count)
    heap, scale = [_Stretch(0, 0, count, total, True)], abs(total)
    while heap[0].end - heap[0].start > 1 and evaluator.engine.remaining - reserve >= 2:
        _, start, end, value, by_removal = heapq.heappop(heap)
        middle = _cut(words, start, end)
        halves = [(start, middle), (middle, end)]
        chosen = np.array([(first <= places) & (places < last) for first, last in halves])
        if by_removal:
            effects = full - (yield from evaluator.without(chosen))
        else:
            effects = (yield from evaluator.alone(chosen)) - empty
        scale = max(scale, *np.abs(effects), 1e-9)
        for (first, last), effect, share in zip(
            halves, effects, _shared(value, effects), strict=True
        ):
            weight = (
                max(abs(share), by_removal * abs(effect)) + _HIDDEN * scale * (last - first) / count
            )
            shows = by_removal and abs(effect) >= _SHOWS * abs(share)
            heapq.heappush(
                heap, _Stretch(-weight if last - first > 1 else 1, first, last, share, shows)
            )
    stretches = sorted(heap, key=lambda stretch: stretch.start)
    sizes = np.array([stretch.end - stretch.start for stretch in stretches])
    group_ids = np.repeat(np.arange(len(stretches)), sizes)
    return (np.array([stretch.value for stretch in stretches]) / sizes)[group_ids], group_ids


def _shared(value: float, effects: Floats) -> Floats:
    """Two values that add up to `value`. What the effects leave over goes by their sizes."""
    sizes = np.abs(effects) + 1e-9
    return np.asarray(effects + (value - effects.sum()) * sizes / sizes.sum())


def _cut(words: Words, start: int, end: int) -> int:
    """The strongest kind of break near the middle."""
    margin, middle = max(1, (end - start) // 5), (start + end) // 2
    for breaks in (words.sentence_starts, words.phrase_starts):
        places = start + margin + np.flatnonzero(breaks[start + margin : end - margin + 1])
        if len(places):
            return int(places[np.abs(places - middle).argmin()])
    return middle
