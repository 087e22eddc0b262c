"""Which variants a search tries next: those near where the model changes its mind."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from unlid.explanation.core.evaluator import Fill
from unlid.explanation.core.target import sigmoid
from unlid.explanation.image.grids import Grid, resize

FILLS: tuple[Fill, ...] = ("background", "removal")

_GOLDEN = (5**0.5 - 1) / 2  # Its multiples, modulo 1, spread evenly however many are taken.
_SPREAD = 2.2  # The range of the shares that are tried, as a logarithm. Wider suits more fills.
_MOST = 0.9


@dataclass(frozen=True)
class Trial:
    """The share of the picture with the most evidence, either removed or kept alone."""

    share: float
    removes: bool
    fill: Fill

    def kept(self, evidence: Tensor, grid: Grid) -> Tensor:
        top = resize(evidence, grid) > evidence.quantile(1 - self.share)
        return top ^ self.removes if self.share else torch.ones(grid, dtype=torch.bool)


class ThresholdSearch:
    """Tracks how much of the top must be removed, or kept, to leave half of the probability.

    Far from those two shares the outcome is settled, and the order of pixels changes nothing.
    """

    def __init__(self, score: float) -> None:
        self._half = sigmoid(score) / 2
        self._shares = {True: 0.25, False: 0.15}
        self.trials = 0

    def next(self) -> Trial:
        """The untouched picture first; then the two sides take turns, and so do the fills.

        A search that knows one fill learns that fill's quirks.
        """
        number, self.trials = self.trials, self.trials + 1
        removes, pair = number % 2 == 0, number // 2
        spread = math.exp(_SPREAD * (pair * _GOLDEN % 1 - 0.5))
        share = min(self._shares[removes] * spread, _MOST) if number else 0.0
        return Trial(share, removes, FILLS[(pair + pair // 2 + 1) % 2])

    def room(self, trial: Trial) -> float:
        """This side's threshold over the two sides' geometric mean: how much it has to gain."""
        return math.sqrt(self._shares[trial.removes] / self._shares[not trial.removes])

    def record(self, trial: Trial, score: float) -> None:
        if trial.share:
            too_little = bool(sigmoid(score) > self._half) == trial.removes
            moved = self._shares[trial.removes] * (4 / 3 if too_little else 3 / 4)
            self._shares[trial.removes] = min(max(moved, 0.03), 0.5)
