"""Ranking a text's words: a first estimate, then removal of the strongest, one after another."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import expit

from unlid.estimates import Flags, Floats, Integers
from unlid.explanation.result import NOTICEABLE_RATIO
from unlid.explanation.text.halving import descend
from unlid.explanation.text.trials import Trials
from unlid.models.text.runner import PASSES_PER_GRADIENT

# Of the attention paid to words, on the way from the text to none; by the passes that they need.
_LEVELS = {0: (1, 0.05), 30: (1, 0.2, 0.05, 0.01), 100: (1, 0.5, 0.25, 0.12, 0.06, 0.03, 0.01)}
_DEPTH = 0.55  # The share of the words that is ranked by removal.
_GROWTH = 1.5  # Of the removed set, from one gradient to the next, where passes are short.
_PRIOR = 0.5  # The first estimate's weight beside a fresh gradient's.
_SLOPE = 0.03  # Log-odds still count a little where the probability no longer moves.
_ALONE = 1.0  # The weight of what the removed words say by themselves.
_WIDTH = 4
_SURE = 2.0  # Log-odds


@dataclass(frozen=True)
class Ranking:
    scores: Floats  # For each word, in no unit.
    group_ids: Integers  # Words with one owner were never told apart.
    search: str


def rank_words(trials: Trials, reserve: int, singles: int) -> Ranking:
    """Leaves `reserve` passes, of which `singles` are for removing one word each."""
    count, passes = len(trials.words), trials.left - reserve
    levels = _LEVELS[max(each for each in _LEVELS if each <= max(passes, 0))]
    gradients, group_ids = trials.first_gradients(levels), np.arange(count)
    if gradients is not None:
        prior, search = gradients.mean(0), "gradients"
    elif (removals := _single_removals(trials, reserve - singles)) is not None:
        prior, search, reserve = removals, "removals", reserve - singles
    else:
        (prior, group_ids), search = descend(trials, reserve), "halving"
    scores = prior.copy()
    # The tested order would lend a score to words that a model of a short window never reads.
    if prior.any() and group_ids[-1] == count - 1 and not trials.blanks:
        order = _Removal(trials, reserve, prior, gradients is not None).order()
        # The nearest scores to the estimate that keep the tested order, and have no ties.
        scores[order] = isotonic_regression(prior[order], increasing=False).x
        scores[order] += np.linspace(1e-6, 0, count) * np.abs(prior).max()
    return Ranking(scores, group_ids, search)


def _single_removals(trials: Trials, reserve: int) -> Floats | None:
    """None where they are too many, or where no word is missed because others repeat it."""
    count = len(trials.words)
    if count > trials.left - reserve - 1:
        return None
    singles, empty = np.eye(count, dtype=bool), trials.empty()
    effects = trials.whole - trials.without(singles)
    is_flat = effects.max() <= min(np.log(NOTICEABLE_RATIO), (trials.whole - empty) / 20)
    return None if is_flat else effects


class _Removal:
    """Takes away the word that hurts the target most, then the next, while the passes last."""

    def __init__(self, trials: Trials, reserve: int, prior: Floats, has_gradients: bool) -> None:
        self._trials, self._reserve, self._has_gradients = trials, reserve, has_gradients
        self._unit = float(prior.std()) or 1.0
        self._prior = prior / self._unit
        self._fresh = np.zeros_like(prior)
        self._removed = np.zeros(len(prior), dtype=bool)
        self._log_odds = trials.whole
        self._goal = min(len(prior) - 1, int(np.ceil(_DEPTH * len(prior))))

    @property
    def _left(self) -> int:
        return self._trials.left - self._reserve

    def order(self) -> Integers:
        order: list[int] = []
        has_flipped = self._log_odds < 0
        while len(order) < self._goal:
            if order and self._has_gradients and self._left >= PASSES_PER_GRADIENT:
                fresh = self._trials.gradients(self._removed)
                self._fresh = fresh / (fresh[~self._removed].std() or 1)
            if width := self._width(len(order)):
                order.append(self._best(self._candidates()[:width]))
            else:
                order += self._candidates()[: self._stride(len(order))].tolist()
            self._removed[order] = True
            if self._log_odds < 0 and not has_flipped:
                order, has_flipped = self._reconsidered(order), True
        return np.array([*order, *self._candidates()])

    def _reconsidered(self, order: list[int]) -> list[int]:
        """These words flip the answer. The one that is best spared goes last, and so on."""
        early, late = list(order), list[int]()
        while 1 < len(early) <= self._left:
            places = np.arange(len(self._prior))
            sets = np.isin(places, early) & (places != np.array(early)[:, None])
            after = self._trials.without(sets, rough=len(early) > 2)
            late.insert(0, early.pop(int(after.argmin())))
            if after.min() > _SURE:
                break
        return early + late

    def _candidates(self) -> Integers:
        ranked = np.argsort(-(_PRIOR * self._prior + self._fresh), kind="stable")
        return ranked[~self._removed[ranked]]

    def _width(self, done: int) -> int:
        """How many words to try for the next place. Enough is kept for the later gradients."""
        steps = np.log(self._goal / (done + 1)) / np.log(_GROWTH) * self._has_gradients
        spare = self._left - PASSES_PER_GRADIENT * int(steps)
        if spare * 3 < len(self._prior) - 25 * done:  # One word would hardly count in such a text.
            return 0
        wanted = max(_WIDTH if self._log_odds > -_SURE else 2, spare // (self._goal - done) - 4)
        width = min(wanted, spare - 1)
        return width if width > 1 else 0

    def _stride(self, done: int) -> int:
        """Strides grow, so as to reach the goal with the last gradient."""
        steps = self._left // PASSES_PER_GRADIENT * self._has_gradients + 1
        start = max(done, len(self._prior) / 100, 1)
        return max(1, round(start * (self._goal / start) ** (1 / steps)) - done)

    def _best(self, candidates: Integers) -> int:
        """The best loses the target when removed with the others, and keeps it alone with them."""
        sets: Flags = self._removed | (np.arange(len(self._prior)) == candidates[:, None])
        rough = bool(self._removed.any())  # Single words will be wanted exactly for the report.
        after = self._trials.without(sets, rough=rough)
        if not self._has_gradients:  # What was just seen takes half of the estimate's place.
            seen = (self._log_odds - after) / self._unit
            self._fresh[candidates] = _PRIOR * (seen - self._prior[candidates]) / 2
        worth = -expit(after) - _SLOPE * after
        bounds, tried = worth + _ALONE, np.zeros(len(worth), dtype=bool)
        while not tried[best := int(bounds.argmax())] and self._left > 0:
            kept = expit(self._trials.alone(sets[best, None], rough=rough)[0])
            bounds[best], tried[best] = worth[best] + _ALONE * min(1, kept + 0.02), True
        self._log_odds = after[best]
        return int(candidates[best])
