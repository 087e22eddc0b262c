"""Fitting a logistic model under the penalty, and finding how strong the penalty has to be."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, optimize, sparse
from scipy.special import expit

from unlid.estimates import Floats, Integers
from unlid.fairness.mitigate.criteria import STRATA, Criterion

SHARPNESS = 5.0

_TRIES = 8
_NEAR = 0.8  # A gap from this share of the tolerance up to it ends the search.
_STRONGEST = 1e4
_CURVATURE_ROWS = 4000
_MOST_WHITENED = 2000  # Columns


@dataclass(frozen=True, eq=False)
class Fit:
    weights: Floats  # The intercept is last.
    strength: float
    gap: float  # In decisions, on the training rows.


class Problem:
    def __init__(
        self,
        matrix: Any,
        outcome: Integers,
        owners: Integers,
        criterion: Criterion,
        sharpness: float = SHARPNESS,
        c: float = 1.0,
    ) -> None:
        """Rows whose owner is −1 are in no group."""
        ones = np.ones((len(outcome), 1))
        self._matrix: Any = (
            sparse.hstack([matrix, ones], "csr")
            if sparse.issparse(matrix)
            else np.hstack([matrix, ones])
        )
        self._outcome, self._sharpness = outcome, sharpness
        self._ridge = np.r_[np.full(matrix.shape[1], 1 / (c * len(outcome))), 0]
        strata = [(owners >= 0) & (each is None or outcome == each) for each in STRATA[criterion]]
        averages = (_averaging(owners, each) for each in strata)
        self._averages = [each for each in averages if each.shape[0] > 1]
        self._fits = [self._solved(0, np.zeros(self._matrix.shape[1]))]

    def solved(self, strength: float) -> Fit:
        """It starts from the strongest earlier fit that was weaker."""
        start = max(
            (each for each in self._fits if each.strength <= strength),
            key=lambda each: each.strength,
        )
        if start.strength < strength:
            self._fits.append(start := self._solved(strength, start.weights))
        return start

    def within(self, tolerance: float) -> Fit:
        """The weakest fit found that meets the tolerance; or else the one that comes nearest."""
        for _ in range(_TRIES):
            met = min(
                (each for each in self._fits if each.gap <= tolerance),
                key=lambda each: each.strength,
                default=None,
            )
            if met and (met.strength == 0 or met.gap >= _NEAR * tolerance):
                break
            self.solved(self._next_strength(tolerance, met))
        return min(self._fits, key=lambda each: (max(each.gap, tolerance), each.strength))

    def _next_strength(self, tolerance: float, met: Fit | None) -> float:
        """The gap falls about as 1 / (1 + strength)."""
        weaker = [each for each in self._fits if met is None or each.strength < met.strength]
        last, free = max(weaker, key=lambda each: each.strength), self._fits[0].gap
        aim = max(tolerance, 1e-4) * (1 + _NEAR) / 2
        if met:
            share = (1 / aim - 1 / last.gap) / (1 / max(met.gap, 1e-5) - 1 / last.gap)
            return last.strength + float(np.clip(share, 0.15, 0.85)) * (
                met.strength - last.strength
            )
        slope = (free / last.gap - 1) / last.strength if last.strength else 4
        wanted = (free / aim - 1) / max(slope, 1e-3)
        return float(
            min(_STRONGEST, np.clip(wanted, 1.3 * last.strength, 8 * last.strength or np.inf))
        )

    def _solved(self, strength: float, start: Floats) -> Fit:
        """L-BFGS, in coordinates where the loss is about round."""
        scale = self._whitening(strength, start)

        def loss(step: Floats) -> tuple[float, Floats]:
            value, gradient = self._loss(strength, start + scale @ step)
            return value, scale.T @ gradient

        limits = {"gtol": 1e-5, "ftol": 1e-9, "maxiter": 300}
        weights = (
            start
            + scale
            @ optimize.minimize(loss, 0 * start, jac=True, method="L-BFGS-B", options=limits).x
        )
        decisions = (self._matrix @ weights > 0).astype(float)
        return Fit(
            weights,
            strength,
            max((float(np.ptp(each @ decisions)) for each in self._averages), default=0),
        )

    def _loss(self, strength: float, weights: Floats) -> tuple[float, Floats]:
        logits = self._matrix @ weights
        small = np.exp(-np.abs(logits))
        value = (np.maximum(logits, 0) + np.log1p(small) - self._outcome * logits).mean()
        slopes = (np.where(logits > 0, 1, small) / (1 + small) - self._outcome) / len(logits)
        soft = (1 + np.tanh(self._sharpness / 2 * logits)) / 2
        for average in self._averages if strength else ():
            apart = (rates := average @ soft) - rates.mean()
            weight = 2 * strength / (len(rates) - 1)  # Which makes it the mean over pairs.
            value += weight * apart @ apart
            slopes += 2 * weight * self._sharpness * (average.T @ apart) * soft * (1 - soft)
        ridge = self._ridge * weights
        return float(value + ridge @ weights / 2), self._matrix.T @ slopes + ridge

    def _whitening(self, strength: float, weights: Floats) -> Any:
        """The inverse root of the loss's curvature, as Gauss and Newton would take it."""
        rows = self._matrix[:: 1 + len(self._outcome) // _CURVATURE_ROWS]
        spread = (chance := expit(rows @ weights)) * (1 - chance) / rows.shape[0]
        floor = self._ridge + 0.25 / rows.shape[0]
        if len(weights) > _MOST_WHITENED:
            squares = rows.multiply(rows) if sparse.issparse(rows) else rows**2
            return sparse.diags_array((squares.T @ spread + floor) ** -0.5)
        rows = rows.toarray() if sparse.issparse(rows) else rows
        curvature = rows.T @ (rows * spread[:, None]) + np.diag(floor)
        soft = expit(self._sharpness * (self._matrix @ weights))
        for average in self._averages if strength else ():
            slopes = (average * (self._sharpness * soft * (1 - soft))) @ self._matrix
            slopes = slopes.toarray() if sparse.issparse(slopes) else slopes
            slopes -= slopes.mean(0)
            curvature += 4 * strength / (len(slopes) - 1) * slopes.T @ slopes
        curvature += 1e-9 * np.diag(curvature.diagonal())
        return linalg.solve_triangular(linalg.cholesky(curvature), np.eye(len(weights)))


def _averaging(owners: Integers, counted: Any) -> Any:
    """Groups × rows. It turns a value for each row into the mean of each group that has any."""
    rows = np.flatnonzero(counted)
    _, places, sizes = np.unique(owners[rows], return_inverse=True, return_counts=True)
    return sparse.csr_array((1 / sizes[places], (places, rows)), (len(sizes), len(owners)))
