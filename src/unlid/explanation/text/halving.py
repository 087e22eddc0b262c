"""Finding the evidence in a long text by halving it: sentences, then phrases, then words."""

import heapq
from typing import NamedTuple

import numpy as np

from unlid.estimates import Flags, Floats, Integers
from unlid.explanation.core.engine import Steps
from unlid.explanation.core.evaluator import Evaluator
from unlid.explanation.text.variants import Variants
from unlid.files.texts import Span

_SHOWS = 0.3  # A stretch whose removal shows less of its value than this is repeated elsewhere.
_HIDDEN = 0.5  # Evidence for and against may cancel, so a long stretch is worth a look anyway.
_DOMINANT = 0.75  # Of all values. A stretch with more is narrowed at the cost of the table's rows.
_SAME = 0.02  # A half that comes this near to its stretch's value leaves none to the other.
_FOR_ONE_ROW = 2  # Passes.


class _Stretch(NamedTuple):
    priority: float
    start: int
    end: int
    value: float  # Its share of the score.
    by_removal: bool


def halve(
    evaluator: Evaluator[Variants], reserve: int, to_words: bool
) -> Steps[tuple[Floats, Integers]]:
    """Each word's attribution, and the stretch that it is in. The weightiest is split first.

    It leaves `reserve` passes, unless it is `to_words` and one stretch holds most of the evidence.
    """
    words, full = evaluator.features.words, evaluator.full_score
    count, empty = len(words), (yield from evaluator.empty_score())
    total, places = full - empty, np.arange(count)
    heap, scale = [_Stretch(0, 0, count, total, True)], abs(total)

    def measure(chosen: Flags, by_removal: bool) -> Steps[Floats]:
        if by_removal:
            return full - (yield from evaluator.without(chosen))
        return (yield from evaluator.alone(chosen)) - empty

    while heap[0].end - heap[0].start > 1:
        is_dominant = abs(heap[0].value) > _DOMINANT * sum(abs(other.value) for other in heap)
        if evaluator.engine.remaining - (_FOR_ONE_ROW if is_dominant and to_words else reserve) < 2:
            break
        _, start, end, value, by_removal = heapq.heappop(heap)
        middle = words.cut(start, end)
        halves = [(start, middle), (middle, end)]
        chosen = np.array([(first <= places) & (places < last) for first, last in halves])
        is_short = evaluator.engine.remaining - reserve < 2 * np.log2(end - start)
        effects = np.zeros(2)
        if is_short:
            effects[:1] = yield from measure(chosen[:1], by_removal)
        if not is_short or abs(effects[0] - value) >= _SAME * abs(value):
            effects = yield from measure(chosen, by_removal)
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
    return by_word({(stretch.start, stretch.end): stretch.value for stretch in heap})


def by_word(values: dict[Span, float]) -> tuple[Floats, Integers]:
    """From the values of stretches that tile a text: each word's even share, and its stretch."""
    stretches = sorted(values)
    sizes = np.array([end - start for start, end in stretches])
    group_ids = np.repeat(np.arange(len(stretches)), sizes)
    return (np.array([values[stretch] for stretch in stretches]) / sizes)[group_ids], group_ids


def _shared(value: float, effects: Floats) -> Floats:
    """Two values that add up to `value`. What the effects leave over goes by their sizes."""
    sizes = np.abs(effects) + 1e-9
    return np.asarray(effects + (value - effects.sum()) * sizes / sizes.sum())
