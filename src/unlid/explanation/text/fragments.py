"""Ranking a long text whose evidence is everywhere, by showing the model fragments of it.

A sure model hardly misses any one stretch of such a text, so removals cannot tell words apart.
A fragment alone shows its side at once, and is a far shorter input.
"""

import heapq

import numpy as np

from unlid.estimates import Flags, Floats, Integers
from unlid.explanation.core.engine import Steps
from unlid.explanation.core.evaluator import Evaluator
from unlid.explanation.text.halving import by_word
from unlid.explanation.text.influence import answer_side
from unlid.explanation.text.variants import Variants
from unlid.explanation.text.words import Words
from unlid.files.texts import Span

FEWEST_PASSES = 100  # With fewer, fragments are too long to lead to words.

_FIRST_ROUND = 0.68  # Of the passes. More makes shorter fragments, and leaves fewer to split.
_PIECES = 4  # Of the text for the first test, and of each fragment that is split.
_INERT = 1e-4  # A change of score that rounding could make.
_LOCAL = 10.0  # A quarter that is missed this many times as much as any other holds the evidence.
_TESTED = 0.4  # The share of the text whose removal tests the ranking.
_EVERY = 6  # Of so many splits, one goes to the evidence against the answer.


def rank_fragments(
    evaluator: Evaluator[Variants], reserve: int
) -> Steps[tuple[Floats, Integers] | None]:
    """Each word's attribution, and its stretch; or None where fragments do not tell the story."""
    words, engine, side = evaluator.features.words, evaluator.engine, answer_side(evaluator)
    empty, whole = (yield from evaluator.empty_score()), (0, len(words))
    if not (yield from _is_spread(evaluator, empty)):
        return None

    def measure(spans: list[Span]) -> Steps[Floats]:
        return (yield from evaluator.alone(_masks(spans, len(words)))) - empty

    fragments = _split(words, whole, int(_FIRST_ROUND * (engine.remaining - reserve)))
    values = dict(zip(fragments, (yield from measure(fragments)).tolist(), strict=True))
    if not (yield from _holds_in_context(evaluator, side * by_word(values)[0], empty)):
        return None
    splits = 0
    while engine.remaining - reserve >= _PIECES and (
        long := [span for span in values if span[1] - span[0] > 1]
    ):
        splits += 1
        wanted = side if splits % _EVERY else -side
        span = max(long, key=lambda span: wanted * values[span])
        pieces = _split(words, span, _PIECES, keep_negations=False)
        shares = _shared(values.pop(span), (yield from measure(pieces)))
        values.update(zip(pieces, shares.tolist(), strict=True))
    return by_word(values)


def _is_spread(evaluator: Evaluator[Variants], empty: float) -> Steps[bool]:
    """Whether every quarter counts. One that does not may lie past what the model reads."""
    words = evaluator.features.words
    quarters = _masks(_split(words, (0, len(words)), _PIECES), len(words))
    effects = np.sort(np.abs(evaluator.full_score - (yield from evaluator.without(quarters))))
    is_local = effects[-1] > max(_LOCAL * effects[-2], abs(evaluator.full_score - empty) / 2)
    return bool(effects[0] > _INERT and not is_local)


def _holds_in_context(evaluator: Evaluator[Variants], scores: Floats, empty: float) -> Steps[bool]:
    """Whether the text, without its top words, loses half of what it has over an empty one."""
    top = np.argsort(np.argsort(-scores, kind="stable")) < _TESTED * len(scores)
    (after,), full = (yield from evaluator.without(top[None])), evaluator.full_score
    return bool(answer_side(evaluator) * (full - after) >= abs(full - empty) / 2)


def _split(words: Words, span: Span, count: int, *, keep_negations: bool = True) -> list[Span]:
    """At most `count` pieces, by halving the longest again and again."""
    heap, done = [(span[0] - span[1], *span)], list[Span]()
    while heap and len(heap) + len(done) < count:
        _, start, end = heapq.heappop(heap)
        if end - start == 1 or (keep_negations and words.is_negated[start + 1 : end].all()):
            done.append((start, end))
            continue
        middle = words.cut(start, end)
        heapq.heappush(heap, (start - middle, start, middle))
        heapq.heappush(heap, (middle - end, middle, end))
    return sorted([*done, *((start, end) for _, start, end in heap)])


def _masks(spans: list[Span], count: int) -> Flags:
    starts, ends = np.transpose(spans)[..., None]
    return np.asarray((starts <= np.arange(count)) & (np.arange(count) < ends))


def _shared(value: float, effects: Floats) -> Floats:
    """The nearest values that add up to `value`. A piece that does nothing gets nothing."""
    counts = (np.abs(effects) > _INERT) + 1e-9
    return np.asarray(effects + (value - effects.sum()) * counts / counts.sum())
