"""The method for text: a first estimate for each word, refined by greedy removal."""

import numpy as np
from scipy.optimize import isotonic_regression

from unlid.estimates import Flags, Floats, Integers
from unlid.explanation.core.checks import NOTICEABLE
from unlid.explanation.core.engine import PASSES_PER_GRADIENT, Steps
from unlid.explanation.core.evaluator import Attribution, Evaluator, renumbered
from unlid.explanation.core.target import sigmoid
from unlid.explanation.task import Effort
from unlid.explanation.text.gradients import WordGradients
from unlid.explanation.text.halving import halve
from unlid.explanation.text.interactions import join_pairs
from unlid.explanation.text.variants import Variants

LISTED: dict[Effort, int] = {"quick": 4, "normal": 8, "thorough": 20}  # Features that are measured.

_FOR_PAIRS: dict[Effort, int] = {"quick": 3, "normal": 5, "thorough": 40}  # Passes.
# Of the attention paid to words, on the way from the text to none; by the passes that they need.
_LEVELS = {0: (1, 0.05), 30: (1, 0.2, 0.05, 0.01), 100: (1, 0.5, 0.25, 0.12, 0.06, 0.03, 0.01)}
_DEPTH = 0.55  # The share of the words that is ranked by removal.
_GROWTH = 1.5  # Of the removed set, from one gradient to the next, where passes are short.
_PRIOR = 0.5  # The first estimate's weight beside a fresh gradient's.
_SLOPE = 0.03  # Log-odds still count a little where the probability no longer moves.
_ALONE = 1.0  # The weight of what the removed words say by themselves.
_WIDTH = 4  # Words that are tried for each place, at least, while the answer is open.
_SURE = 2.0  # The score past which an answer counts as settled.


def search_text(
    evaluator: Evaluator[Variants],
    effort: Effort,
    gradients: WordGradients | None = None,
    groups: Integers | None = None,
) -> Steps[Attribution[Variants]]:
    """Score every word, then measure the weightiest `groups`. The default groups are the words."""
    by_word, most = groups is None, LISTED[effort]
    count = min(most, len(evaluator.shares) if groups is None else groups.max() + 1)
    reserve = 2 * count + 1 + by_word * _FOR_PAIRS[effort]
    scores, stretches, search = yield from _word_scores(
        evaluator, gradients, reserve, by_word * count
    )
    group_ids = stretches if groups is None else groups
    weights = np.abs(np.bincount(group_ids, scores))
    listed = np.argsort(-weights, kind="stable")[:most]
    if by_word:
        is_listed = np.isin(group_ids, listed)
        group_ids = yield from join_pairs(evaluator, group_ids, listed, scores)
        listed = np.unique(group_ids[is_listed])
    grouped = evaluator.grouped(renumbered(group_ids, listed), len(listed))
    influence = yield from grouped.influence()
    scores = scores * (np.abs(influence).max() / (weights.max() or 1) or 1)
    if by_word:  # One word alone is an odd text. The search saw it among the others.
        influence = (influence + np.bincount(grouped.group_ids, scores)[: len(listed)]) / 2
    return Attribution.ranked(grouped, influence, scores, search)


def _word_scores(
    evaluator: Evaluator[Variants], gradients: WordGradients | None, reserve: int, singles: int
) -> Steps[tuple[Floats, Integers, str]]:
    """Scores in no unit, the stretches of words that were never told apart, and the kind of search.

    It leaves `reserve` passes, of which `singles` are for removing one word each.
    """
    count, passes = len(evaluator.shares), evaluator.engine.remaining - reserve
    levels = _LEVELS[max(needed for needed in _LEVELS if needed <= max(passes, 0))]
    prior = gradients.along(levels) if gradients else None
    stretches, search = np.arange(count), "gradients"
    if (
        prior is None
        and (prior := (yield from _occlusion(evaluator, reserve - singles))) is not None
    ):
        search, reserve = "removals", reserve - singles
    if prior is None:
        (prior, stretches), search = (yield from halve(evaluator, reserve)), "halving"
    scores = prior.copy()
    # The tested order would lend a score to words that a model of a short window never reads.
    if prior.any() and stretches[-1] == count - 1 and not evaluator.features.keeps_places:
        greedy = _GreedyRemoval(
            evaluator, gradients if search == "gradients" else None, reserve, prior
        )
        order = yield from greedy.order()
        # The nearest scores to the estimate that keep the tested order, and have no ties.
        scores[order] = isotonic_regression(prior[order], increasing=False).x
        scores[order] += np.linspace(1e-6, 0, count) * np.abs(prior).max()
    return scores, stretches, search


def _occlusion(evaluator: Evaluator[Variants], reserve: int) -> Steps[Floats | None]:
    """Leave-one-out effects. None where words are too many, or all are repeated by others."""
    if evaluator.listed > evaluator.engine.remaining - reserve - 1:
        return None
    total = evaluator.full_score - (yield from evaluator.empty_score())
    effects = evaluator.full_score - (yield from evaluator.without(evaluator.singles))
    return None if effects.max() <= min(NOTICEABLE, total / 20) else effects


class _GreedyRemoval:
    """Takes away the word that hurts the target most, then the next, while the passes last."""

    def __init__(
        self,
        evaluator: Evaluator[Variants],
        gradients: WordGradients | None,
        reserve: int,
        prior: Floats,
    ) -> None:
        self._exact, self._quick = evaluator, evaluator.in_low_precision()
        self._gradients, self._reserve = gradients, reserve
        self._unit = float(prior.std()) or 1.0
        self._prior = prior / self._unit
        self._fresh = np.zeros_like(prior)
        self._removed = np.zeros(len(prior), dtype=bool)
        self._score = evaluator.full_score
        self._goal = min(len(prior) - 1, int(np.ceil(_DEPTH * len(prior))))

    @property
    def _left(self) -> int:
        return self._exact.engine.remaining - self._reserve

    def order(self) -> Steps[Integers]:
        order: list[int] = []
        has_flipped = self._score < 0
        while len(order) < self._goal:
            if order and self._gradients and self._left >= PASSES_PER_GRADIENT:
                fresh = self._gradients.without(self._removed)
                self._fresh = fresh / (fresh[~self._removed].std() or 1)
            if width := self._width(len(order)):
                order.append((yield from self._best(self._candidates()[:width])))
            else:
                order += self._candidates()[: self._stride(len(order))].tolist()
            self._removed[order] = True
            if self._score < 0 and not has_flipped:
                order, has_flipped = (yield from self._reordered(order)), True
        return np.array([*order, *self._candidates()])

    def _reordered(self, order: list[int]) -> Steps[list[int]]:
        """These words flip the answer. Reorder them by backward elimination."""
        early, late = list(order), list[int]()
        while 1 < len(early) <= self._left:
            places = np.arange(len(self._prior))
            sets = np.isin(places, early) & (places != np.array(early)[:, None])
            after = yield from (self._quick if len(early) > 2 else self._exact).without(sets)
            late.insert(0, early.pop(int(after.argmin())))
            if after.min() > _SURE:
                break
        return early + late

    def _candidates(self) -> Integers:
        ranked = np.argsort(-(_PRIOR * self._prior + self._fresh), kind="stable")
        return ranked[~self._removed[ranked]]

    def _width(self, done: int) -> int:
        """How many words to try for the next place. Enough is kept for the later gradients."""
        steps = np.log(self._goal / (done + 1)) / np.log(_GROWTH) if self._gradients else 0
        spare = self._left - PASSES_PER_GRADIENT * int(steps)
        if spare * 3 < len(self._prior) - 25 * done:  # One word would hardly count in such a text.
            return 0
        wanted = max(_WIDTH if self._score > -_SURE else 2, spare // (self._goal - done) - 4)
        width = min(wanted, spare - 1)
        return width if width > 1 else 0

    def _stride(self, done: int) -> int:
        """Strides grow, so as to reach the goal with the last gradient."""
        steps = self._left // PASSES_PER_GRADIENT + 1 if self._gradients else 1
        start = max(done, len(self._prior) / 100, 1)
        return max(1, round(start * (self._goal / start) ** (1 / steps)) - done)

    def _best(self, candidates: Integers) -> Steps[int]:
        """The best loses the target when removed with the others, and keeps it alone with them."""
        sets: Flags = self._removed | (np.arange(len(self._prior)) == candidates[:, None])
        # Single words will be wanted exactly for the report.
        evaluator = self._quick if self._removed.any() else self._exact
        after = yield from evaluator.without(sets)
        if not self._gradients:  # What was just seen takes half of the estimate's place.
            seen = (self._score - after) / self._unit
            self._fresh[candidates] = _PRIOR * (seen - self._prior[candidates]) / 2
        harm = -sigmoid(after) - _SLOPE * after
        bounds, tried = harm + _ALONE, np.zeros(len(harm), dtype=bool)
        while not tried[best := int(bounds.argmax())] and self._left > 0:
            kept = float(sigmoid((yield from evaluator.alone(sets[best, None])))[0])
            bounds[best], tried[best] = harm[best] + _ALONE * min(1, kept + 0.02), True
        self._score = after[best]
        return int(candidates[best])
