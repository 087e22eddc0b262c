"""Gaps that a mean over everyone hides: those that cancel out, and those that outliers drown."""

from collections.abc import Sequence

import numpy as np

from unlid.estimates import ALPHA, Floats, critical_value
from unlid.files.tables.features import Feature
from unlid.validity.confounders.effects import Residuals

STRATA = 6  # Bands of a column of numbers, in which the gap is looked at apart.

_FEWEST_EACH = 15  # Rows of each group in a stratum, for its normal test to hold.


def opposed_within(columns: Sequence[Feature], exposure: Floats, outcome: Floats) -> Feature | None:
    """A column in whose strata the gap between two groups is surely there in both directions."""
    for column in columns:
        strata, names = column.strata(STRATA)
        cells = (2 * strata + exposure).astype(np.int64)
        sizes, sums, squares = (
            np.bincount(cells, weights, 2 * len(names)).reshape(-1, 2)
            for weights in (None, outcome - outcome.mean(), np.square(outcome - outcome.mean()))
        )
        used = sizes.min(1) >= _FEWEST_EACH
        means = sums[used] / sizes[used]
        variances = (squares[used] / sizes[used] - np.square(means)) / (sizes[used] - 1)
        errors = np.sqrt(np.maximum(variances.sum(1), 1e-12 * outcome.var()))
        z = (means[:, 1] - means[:, 0]) / errors
        limit = critical_value(ALPHA / (len(columns) * max(used.sum(), 1)))
        if (z > limit).any() and (z < -limit).any():
            return column
    return None


def median_gap(exposure: Floats, outcome: Floats) -> float | None:
    """The difference of two groups' medians, where their ranks differ beyond chance."""
    _, places, counts = np.unique(outcome, return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - counts / 2)[places]
    test = Residuals.within(np.zeros(len(ranks), np.int64), exposure, ranks).slope
    gap = float(np.median(outcome[exposure == 1]) - np.median(outcome[exposure == 0]))
    return gap if gap and test.p_value < ALPHA / 10 else None
