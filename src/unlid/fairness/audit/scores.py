"""What scores add to an audit: bands of them, ranking quality, and calibration."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unlid.estimates import (
    Flags,
    Floats,
    Integers,
    Z,
    auc_by_group,
    estimates,
    quantiles,
    root,
    tally,
)
from unlid.fairness.audit.gaps import Comparison, level_of
from unlid.fairness.audit.rates import CALIBRATIONS
from unlid.fairness.audit.result import ScoreBands, Scores
from unlid.files.tables.direction import Direction, sign

_MOST_BANDS = 100  # Wider ones would mistake a group's higher scores for miscalibration.
_PEOPLE_PER_BAND = 30


@dataclass(frozen=True, eq=False)
class BinnedScores:
    """Each scored cell's place among the distinct scores and the bands, from the least positive."""

    cells: Integers
    ranks: Integers
    bands: Integers
    outcome: Integers  # 2 where it is unknown.
    people: Integers
    described: ScoreBands

    @classmethod
    def of(
        cls,
        score: Floats,
        outcome: Integers,
        people: Integers,
        threshold: float | None,
        direction: Direction = "higher",
    ) -> "BinnedScores":
        """Cells of no people are placed in the bands, and take no part in choosing them."""
        cells, side = np.flatnonzero(np.isfinite(score)), sign(direction)
        values, ranks = np.unique(side * score[cells], return_inverse=True)
        weights = tally(ranks, people[cells], len(values))
        most = int(np.clip(weights.sum() // _PEOPLE_PER_BAND, 10, _MOST_BANDS))
        starts = held = values[weights > 0] if weights.any() else values[:1]
        if len(held) > most:
            passing = held[held >= (np.inf if threshold is None else side * threshold)][:1]
            starts = np.union1d(
                quantiles(held, weights[weights > 0], np.arange(most) / most), passing
            )
        bands = np.maximum(np.searchsorted(starts, values, side="right") - 1, 0)
        means = np.bincount(bands, values * weights) / np.maximum(np.bincount(bands, weights), 1)
        described = ScoreBands(
            tuple((side * starts + 0).tolist()), tuple((side * means + 0).tolist())
        )
        return cls(cells, ranks, bands[ranks], outcome[cells] % 3, people[cells], described)

    def counts(self, group_ids: Integers, groups: int, people: Integers | None = None) -> Integers:
        """Groups × bands × outcomes, of its own people unless others are given."""
        shape = (groups, len(self.described.starts), 3)
        places = np.ravel_multi_index((group_ids[self.cells], self.bands, self.outcome), shape)
        weights = self.people if people is None else people[self.cells]
        return tally(places, weights, math.prod(shape)).reshape(shape)

    def profiles(self, group_ids: Integers, groups: int) -> list[Scores]:
        counts = self.counts(group_ids, groups).swapaxes(1, 2).tolist()
        return [
            Scores(auc, tuple(negative), tuple(positive), tuple(unknown))
            for auc, (negative, positive, unknown) in zip(
                estimates(self._auc(group_ids, groups)), counts, strict=True
            )
        ]

    @cached_property
    def overall(self) -> Scores:
        return self.profiles(np.zeros(self.cells.max() + 1, dtype=np.int64), 1)[0]

    def _auc(self, group_ids: Integers, groups: int) -> Floats:
        """With Newcombe's score interval, on Hanley and McNeil's variance."""
        levels = self.ranks.max() + 1
        steps, places = np.unique(group_ids[self.cells] * levels + self.ranks, return_inverse=True)
        negative, positive = (
            np.bincount(places, self.people * (self.outcome == label)) for label in (0, 1)
        )
        auc, _ = auc_by_group(negative, positive, steps // levels, groups)
        n, m = (np.bincount(steps // levels, side, groups) for side in (negative, positive))
        value, half, pairs = auc[:, None], (m + n)[:, None] / 2, np.maximum(m * n, 1)[:, None]

        def distance(at: Floats) -> Floats:
            shared = (half - 1) * ((1 - at) / (2 - at) + at / (1 + at))
            error = np.sqrt(at * (1 - at) * (1 + shared) / pairs)
            return np.asarray(at - value + [[[Z]], [[-Z]]] * error)

        return np.array(
            [auc, *root(distance, np.array([0 * auc, auc]), np.array([auc, 0 * auc + 1]))]
        )


def calibration(counts: Integers, reference: int, is_known: Flags) -> Comparison:
    """Outcome rates less the reference's at equal scores, by the Mantel-Haenszel estimator.

    Errors of opposite sign would cancel, so the lower and the upper scores are also taken apart.
    """
    hits, size = counts[..., 1].astype(float), counts[..., :2].sum(2).astype(float)
    totals = size[is_known].sum(0)
    is_low = totals.cumsum() - totals / 2 <= totals.sum() / 2
    parts = np.array([np.ones_like(is_low), is_low, ~is_low], dtype=float)
    both = np.maximum(size + size[reference], 2)
    weight, rate = size * size[reference] / both, (hits + hits[reference]) / both
    excess = parts @ ((hits * size[reference] - hits[reference] * size) / both).T
    variance = parts @ (weight * rate * (1 - rate) * both / (both - 1)).T
    with np.errstate(divide="ignore", invalid="ignore"):
        weights = np.where(parts @ weight.T > 0, parts @ weight.T, np.nan)
        reach = 0.5 + Z * np.sqrt(variance + Z**2 / 4)
        difference = np.clip(np.array([excess, excess - reach, excess + reach]) / weights, -1, 1)
        theirs = parts @ (hits[reference] * size / both).T / weights
        # A Poisson tail: the normal one is too thin for a small group and a rare outcome.
        beyond = np.maximum(np.abs(excess) - 0.5, 0)
        surprise = np.nan_to_num((variance + beyond) * np.log1p(beyond / variance) - beyond)
    p_values = np.vectorize(math.erfc)(np.sqrt(np.maximum(surprise, 0))) + 0 * weights
    pooled = (hits[is_known].sum(0) + 0.5) / (totals + 1)
    spread = (
        parts
        @ (totals * pooled * (1 - pooled))
        * counts[is_known].sum()
        / np.maximum(parts @ totals, 1) ** 2
    )
    ratio, level = np.full_like(difference, np.nan), level_of(theirs + difference[0], theirs)
    return Comparison(CALIBRATIONS, difference, ratio, p_values, level, spread)
