"""The method for text: a first estimate for each word, refined by greedy removal."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from unlid.estimates import Flags, Floats, Integers
from unlid.explanation.core.checks import NOTICEABLE
from unlid.explanation.core.engine import Steps
from unlid.explanation.core.evaluator import Attribution, Evaluator, renumbered
from unlid.explanation.task import Effort
from unlid.explanation.text.budget import affordable
from unlid.explanation.text.fragments import FEWEST_PASSES, rank_fragments
from unlid.explanation.text.gradients import WordGradients
from unlid.explanation.text.greedy import GreedyRemoval
from unlid.explanation.text.halving import halve
from unlid.explanation.text.influence import answer_side, influence, strong_words
from unlid.explanation.text.interactions import join_negations, join_pairs
from unlid.explanation.text.repeats import credited, find_repeats
from unlid.explanation.text.variants import Variants

LISTED: dict[Effort, int] = {"quick": 4, "normal": 8, "thorough": 20}  # Features that are measured.

# Passes for words that act together, and for those that repeat each other.
_SPARE: dict[Effort, int] = {"quick": 3, "normal": 5, "thorough": 30}
_REPEATS: dict[Effort, int] = {"quick": 2, "normal": 3, "thorough": 10}  # Words tried as a whole.
# Of the attention paid to words, on the way from the text to none; by the passes that they need.
_LEVELS = {0: (1, 0.05), 30: (1, 0.2, 0.05, 0.01), 100: (1, 0.5, 0.25, 0.12, 0.06, 0.03, 0.01)}
_LONG = 200  # Words. Without gradients, a longer text is never taken apart word by word,
_LONG_PASSES = 240  # and gets at most these passes, or one for every two words.
_FOR_TIPPING = 5  # Passes.


class _Ranking(NamedTuple):
    scores: Floats  # Of each word, in no unit.
    stretches: Integers  # Words that were never told apart share a number.
    search: str
    tipping: int = 0  # How many of the top words tip the answer when removed, if that is known.


def search_text(
    evaluator: Evaluator[Variants],
    effort: Effort,
    gradients: WordGradients | None = None,
    groups: Integers | None = None,
) -> Steps[Attribution[Variants]]:
    """Score every word, then measure the weightiest `groups`. The default groups are the words."""
    by_word, most = groups is None, LISTED[effort]
    count = min(most, len(evaluator.shares) if groups is None else groups.max() + 1)
    reserve = 2 * count + 1 + (_SPARE[effort] if by_word else min(_SPARE[effort], count + 1))
    ranking = yield from _word_scores(evaluator, gradients, reserve, by_word * count)
    repeated = np.zeros(len(ranking.scores), dtype=bool)
    if by_word and not evaluator.features.keeps_places:
        ranking, repeated = yield from _with_repeats(evaluator, ranking, _REPEATS[effort])
    scores, stretches, search, tipping = ranking
    strong, ours = strong_words(scores), answer_side(evaluator) * scores
    evidence = _ranks(ours) < tipping if tipping else strong & (ours > 0)
    group_ids = stretches if groups is None else groups
    weights = np.abs(np.bincount(group_ids, scores))
    # Words that tip the answer together are listed, even if none is missed by itself.
    is_tipping = (np.bincount(group_ids, evidence) > 0) & (0 < tipping <= most // 2)
    order = np.lexsort((-weights, ~is_tipping, np.bincount(group_ids, repeated) == 0))[:most]
    leaders = np.unique(group_ids, return_index=True)[1][order]  # A word of each listed group.
    if by_word:
        group_ids = yield from join_negations(evaluator, group_ids, order, scores)
    yield from evaluator.empty_score()
    listed = _distinct(group_ids[leaders])
    listed = listed[: affordable(evaluator, group_ids == listed[:, None])]
    if by_word:
        leaders = leaders[np.isin(group_ids[leaders], listed)]
        kept = np.isin(listed, group_ids[evidence | strong]).sum()
        group_ids = yield from join_pairs(evaluator, group_ids, listed, scores, kept)
        listed = _distinct(group_ids[leaders])
    grouped = evaluator.grouped(renumbered(group_ids, listed), len(listed))
    found = yield from influence(grouped, evidence, strong)
    scores = scores * (np.abs(found).max() / (weights.max() or 1) or 1)
    return Attribution.ranked(grouped, found, scores, search)


def _with_repeats(
    evaluator: Evaluator[Variants], ranking: _Ranking, tries: int
) -> Steps[tuple[_Ranking, Flags]]:
    """With one stretch for each word whose occurrences count together, and a mask of those."""
    scores, stretches, search, tipping = ranking
    # Removing one word at a time is blind to a word that stands twice, and leaves it no score.
    found = yield from find_repeats(
        evaluator, scores, stretches, tries, any_word=search == "removals"
    )
    total = abs(evaluator.full_score - (yield from evaluator.empty_score()))
    repeated = np.zeros(len(scores), dtype=bool)
    for chosen, effect in found:
        if search != "gradients" and abs(effect) > total / 2:
            scores, tipping = credited(scores, stretches, chosen, effect), 0
        stretches = np.where(chosen, stretches.max() + 1, stretches)
        repeated |= chosen
    return _Ranking(scores, np.unique(stretches, return_inverse=True)[1], search, tipping), repeated


def _ranks(scores: Floats) -> Integers:
    return np.argsort(np.argsort(-scores, kind="stable"))


def _distinct(values: Integers) -> Integers:
    return np.array([*dict.fromkeys(values.tolist())])


def _word_scores(
    evaluator: Evaluator[Variants], gradients: WordGradients | None, reserve: int, singles: int
) -> Steps[_Ranking]:
    """It leaves `reserve` passes, of which `singles` are for removing one word each."""
    count, passes = len(evaluator.shares), evaluator.engine.remaining - reserve
    levels = _LEVELS[max(needed for needed in _LEVELS if needed <= max(passes, 0))]
    prior = gradients.along(levels) if gradients else None
    if prior is not None:
        return (yield from _refined(evaluator, prior, "gradients", reserve, gradients))
    if count > _LONG:
        if found := (yield from _by_fragments(evaluator, reserve - singles)):
            return found
    elif (prior := (yield from _occlusion(evaluator, reserve - singles))) is not None:
        return (yield from _refined(evaluator, prior, "removals", reserve - singles))
    prior, stretches = yield from halve(evaluator, reserve, singles > 0)
    if stretches[-1] < count - 1:
        return _Ranking(prior, stretches, "halving")
    return (yield from _refined(evaluator, prior, "halving", reserve))


def _refined(
    evaluator: Evaluator[Variants],
    prior: Floats,
    search: str,
    reserve: int,
    gradients: WordGradients | None = None,
) -> Steps[_Ranking]:
    """The nearest scores to the estimate that keep the order of greedy removal, without ties."""
    scores, places = prior.copy(), np.arange(len(prior))
    # The tested order would lend a score to words that a model of a short window never reads.
    if not prior.any() or evaluator.features.keeps_places:
        return _Ranking(scores, places, search)
    greedy = GreedyRemoval(evaluator, gradients, reserve, prior)
    order = yield from greedy.order()
    scores[order] = isotonic_regression(prior[order], increasing=False).x
    scores[order] += np.linspace(1e-6, 0, len(prior)) * np.abs(prior).max()
    return _Ranking(scores, places, search, greedy.tipping)


def _by_fragments(evaluator: Evaluator[Variants], reserve: int) -> Steps[_Ranking | None]:
    engine = evaluator.engine
    engine.budget = min(engine.budget, max(_LONG_PASSES, len(evaluator.shares) // 2))
    if engine.remaining - reserve < FEWEST_PASSES or evaluator.features.keeps_places:
        return None
    if not (found := (yield from rank_fragments(evaluator, reserve + _FOR_TIPPING))):
        return None
    return _Ranking(*found, "fragments", (yield from _tipping(evaluator, found[0])))


def _tipping(evaluator: Evaluator[Variants], scores: Floats) -> Steps[int]:
    """About the fewest top words whose removal tips the answer, by bisection of their logarithm."""
    ranks = _ranks(answer_side(evaluator) * scores)
    low, high, found = 1.0, float(len(scores)), 0
    for _ in range(_FOR_TIPPING):
        middle = (low * high) ** 0.5
        (after,) = yield from evaluator.without(ranks[None] < round(middle))
        if after * evaluator.full_score < 0:
            high, found = middle, round(middle)
        else:
            low = middle
    return found


def _occlusion(evaluator: Evaluator[Variants], reserve: int) -> Steps[Floats | None]:
    """Leave-one-out effects. None where words are too many, or all are repeated by others."""
    if evaluator.listed > evaluator.engine.remaining - reserve - 1:
        return None
    total = evaluator.full_score - (yield from evaluator.empty_score())
    effects = evaluator.full_score - (yield from evaluator.without(evaluator.singles))
    return None if effects.max() <= min(NOTICEABLE, total / 20) else effects
