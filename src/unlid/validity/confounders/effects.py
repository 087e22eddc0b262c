"""The slope of an outcome on an exposure, among rows that are alike in other ways.

For two groups and a yes-or-no outcome, it is the Mantel-Haenszel risk difference.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unlid.estimates import UNDEFINED, Estimate, Flags, Floats, Integers, Mean, Z
from unlid.files.tables.features import Feature, take
from unlid.models.tabular.design import Term, design_matrix
from unlid.models.tabular.learners import MANY_LEVELS, Target, linear, predicted, split, trees

_FOLDS = 3
_MOST_FITTED = 100_000
_MOST_BLENDED = 20_000  # Rows. With more, trees follow a straight line as well as a linear model.
_ROWS_PER_LEVEL = 300  # Below this, many categories get fixed effects, which take longer.
_SETTLED = 0.02  # A row whose exposure is this well known from the other columns has no overlap.


@dataclass(frozen=True, eq=False)
class Residuals:
    """The exposure and the outcome with other columns partialled out."""

    exposure: Floats
    outcome: Floats
    overlaps: Flags  # Rows that have others like them with another exposure.
    inflation: Floats  # Each row's correction for its stratum's degrees of freedom.

    @classmethod
    def within(cls, strata: Integers, exposure: Floats, outcome: Floats) -> "Residuals":
        sizes = np.bincount(strata)[strata]
        x, y = (
            series - np.bincount(strata, series)[strata] / sizes for series in (exposure, outcome)
        )
        overlaps = np.bincount(strata, np.abs(x) > 1e-9 * np.ptp(exposure))[strata] > 0
        return cls(x * overlaps, y, overlaps, np.sqrt(sizes / np.maximum(sizes - 1, 1)))

    @classmethod
    def by_trees(
        cls, features: Sequence[Feature], exposure: Floats, outcome: Floats, seed: int
    ) -> "Residuals":
        """Each row is predicted by models that never saw it."""
        fine = [feature for feature in features if _is_fine(feature)]
        others = [feature for feature in features if feature not in fine]
        left = [_unexplained(others, values, seed) for values in (exposure, outcome)]
        inflation = np.ones(len(outcome))
        if fine:
            guesses = [
                values - rest for values, rest in zip((exposure, outcome), left, strict=True)
            ]
            left, used = _with_fixed_effects(fine, others, guesses, [exposure, outcome])
            inflation *= math.sqrt(len(outcome) / max(len(outcome) - used, 1))
        overlaps = np.abs(left[0]) > _SETTLED
        if not np.isin(exposure, (0, 1)).all():
            overlaps = np.full(len(outcome), left[0].var() > _SETTLED * exposure.var())
        return cls(left[0], left[1], overlaps, inflation)

    @property
    def slope(self) -> Mean:
        x, y = self.exposure, self.outcome
        if self.overlaps.sum() < 10:
            return Mean(math.nan, np.zeros(len(x)))
        slope = float(x @ y / (x @ x))
        return Mean(slope, x * (y - slope * x) * self.inflation / (x @ x))


def _unexplained(features: Sequence[Feature], values: Floats, seed: int) -> Floats:
    """Cross-fitted residuals of trees; in a small table, of a blend with a linear model."""
    if not features:
        return np.asarray(values - values.mean())
    folds = split(len(values), seed, *[1 / _FOLDS] * (_FOLDS - 1), most=len(values))
    target = Target(values, 2 * bool(np.isin(values, (0, 1)).all()))
    residuals = []
    for learner in (trees, linear) if len(values) <= _MOST_BLENDED else (trees,):
        residuals.append(values.copy())
        for at, fold in enumerate(folds):
            others = np.concatenate(folds[:at] + folds[at + 1 :])[:_MOST_FITTED]
            predict = learner(take(features, others), target[others], seed)
            residuals[-1][fold] -= predicted(predict, features, fold)[:, -1]
    apart = residuals[0] - residuals[-1]
    weight = np.clip(residuals[0] @ apart / (apart @ apart or 1), 0, 1)
    return np.asarray(residuals[0] - weight * apart)


def _is_fine(feature: Feature) -> bool:
    """With so few rows to a category that a learner would leave much of its effect in."""
    count = len(feature.levels or ())
    return count > MANY_LEVELS and len(feature.values) < _ROWS_PER_LEVEL * count


def _with_fixed_effects(
    fine: Sequence[Feature], others: Sequence[Feature], guesses: list[Floats], targets: list[Floats]
) -> tuple[list[Floats], int]:
    """Least-squares residuals on a dummy for each fine category, the others, and the `guesses`.

    Also gives the number of regressors.
    """
    from scipy import sparse
    from scipy.sparse.linalg import lsqr

    count = len(targets[0])
    blocks = [
        sparse.csr_array((np.ones(count), (np.arange(count), feature.strata(0)[0])))
        for feature in fine
    ]
    blocks += [design_matrix([*map(Term.of, others)], others)] if others else []
    blocks += [sparse.csr_array(np.column_stack([guess - guess.mean() for guess in guesses]))]
    matrix = sparse.hstack(blocks, "csr")
    norms = np.sqrt(matrix.multiply(matrix).sum(0))
    matrix = matrix @ sparse.diags_array(1 / np.where(norms > 1e-9, norms, np.inf))
    centred = [values - values.mean() for values in targets]
    fits = [lsqr(matrix, values, atol=1e-9, btol=1e-9, iter_lim=500)[0] for values in centred]
    return [values - matrix @ fit for values, fit in zip(centred, fits, strict=True)], int(
        (norms > 1e-9).sum()
    )


def odds_ratio(strata: Integers, exposure: Floats, outcome: Floats) -> Estimate:
    """Mantel and Haenszel's, with the interval of Robins, Breslow and Greenland."""
    cells = np.bincount(
        (strata * 4 + exposure * 2 + outcome).astype(np.int64), minlength=4 * strata.max() + 4
    )
    d, c, b, a = cells.reshape(-1, 4).T.astype(float)
    size = np.maximum(a + b + c + d, 1)
    r, s, p, q = a * d / size, b * c / size, (a + d) / size, (b + c) / size
    if not r.any() or not s.any():
        return UNDEFINED
    variance = (
        p @ r / r.sum() ** 2 + (p @ s + q @ r) / (r.sum() * s.sum()) + q @ s / s.sum() ** 2
    ) / 2
    ratio, reach = float(r.sum() / s.sum()), math.exp(Z * math.sqrt(variance))
    return Estimate(ratio, ratio / reach, ratio * reach)
