"""Ordering a text's words by taking them away one after another."""

import numpy as np

from unlid.estimates import Flags, Floats, Integers
from unlid.explanation.core.engine import PASSES_PER_GRADIENT, Steps
from unlid.explanation.core.evaluator import Evaluator
from unlid.explanation.core.target import sigmoid
from unlid.explanation.text.gradients import WordGradients
from unlid.explanation.text.variants import Variants

_DEPTH = 0.55  # The share of the words that is ranked by removal.
_GROWTH = 1.5  # Of the removed set, from one gradient to the next, where passes are short.
_PRIOR = 0.5  # The first estimate's weight beside a fresh gradient's.
_SLOPE = 0.03  # Log-odds still count a little where the probability no longer moves.
_ALONE = 1.0  # The weight of what the removed words say by themselves.
_WIDTH = 4  # Words that are tried for each place, at least, while the answer is open.
_SURE = 2.0  # The score past which an answer counts as settled.


class GreedyRemoval:
    """Takes away the word that hurts the target most, then the next, while the passes last.

    Attributes:
        tipping: How many words of the order were seen to tip the answer; 0 if none were.
    """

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
        self._score, self.tipping = evaluator.full_score, 0
        self._spared = 0  # Of the words that first tipped it, those that it can do without.
        self._goal = min(len(prior) - 1, int(np.ceil(_DEPTH * len(prior))))

    @property
    def _left(self) -> int:
        return self._exact.engine.remaining - self._reserve

    def order(self) -> Steps[Integers]:
        order: list[int] = []
        has_flipped = self._score < 0
        while len(order) < self._goal:
            if order and self._gradients and self._left >= PASSES_PER_GRADIENT:
                score, fresh = self._gradients.without(self._removed)
                if score < 0 and not has_flipped:
                    self.tipping = self.tipping or len(order)
                self._fresh = fresh / (fresh[~self._removed].std() or 1)
            if width := self._width(len(order)):
                order.append((yield from self._best(self._candidates()[:width])))
            else:
                order += self._candidates()[: self._stride(len(order))].tolist()
            self._removed[order] = True
            if self._score < 0 and not has_flipped:
                order, has_flipped = (yield from self._reordered(order)), True
                self.tipping = self.tipping or len(order) - self._spared
        return np.array([*order, *self._candidates()])

    def _reordered(self, order: list[int]) -> Steps[list[int]]:
        """These words flip the answer. Reorder them by backward elimination."""
        early, late = list(order), list[int]()
        while 1 < len(early) <= self._left:
            places = np.arange(len(self._prior))
            sets = np.isin(places, early) & (places != np.array(early)[:, None])
            after = yield from (self._quick if len(early) > 2 else self._exact).without(sets)
            late.insert(0, early.pop(int(after.argmin())))
            self._spared += bool(after.min() < 0 and self._spared == len(late) - 1)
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
