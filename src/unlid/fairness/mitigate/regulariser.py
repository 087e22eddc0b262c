"""Fitting a logistic model under the penalty, and finding how strong the penalty has to be."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np
from scipy import linalg, optimize, sparse
from scipy.special import expit
from threadpoolctl import ThreadpoolController

from unlid.estimates import Floats, Integers
from unlid.fairness.mitigate.criteria import STRATA, Criterion

# Slopes of the sigmoid surrogate.
# The gentle one is more accurate, but may not close the gap in decisions. Then the next is tried.
SHARPNESSES = (2.0, 8.0)

_TRIES = 8  # Fits at each sharpness. More come nearer the tolerance, and take longer.
_NEAR = 0.85  # A gap from this share of the tolerance up to it ends the search.
_STRONGEST = 1e4
_CURVATURE_ROWS = 4000  # Sampled for the preconditioner, which need not be exact.
_MOST_WHITENED = 2000  # Columns, past which the preconditioner is diagonal.


@dataclass(frozen=True, eq=False)
class Fit:
    weights: Floats  # The intercept is last.
    strength: float
    sharpness: float
    apart: Floats  # Each group's rates of decisions on the training rows, less their mean.
    gap: float


class PenalisedLogistic:
    def __init__(
        self,
        matrix: Any,
        outcome: Integers,
        group_ids: Integers,
        criterion: Criterion,
        c: float = 1.0,
    ) -> None:
        """Rows whose group id is −1 are in no group."""
        ones = np.ones((len(outcome), 1))
        self._matrix: Any = (
            sparse.hstack([matrix, ones], "csr")
            if sparse.issparse(matrix)
            else np.hstack([matrix, ones])
        )
        self._outcome, self._threads = outcome, ThreadpoolController()
        self._ridge = np.r_[np.full(matrix.shape[1], 1 / (c * len(outcome))), 0]
        strata = [
            (group_ids >= 0) & (stratum is None or outcome == stratum)
            for stratum in STRATA[criterion]
        ]
        averages = (_averaging(group_ids, stratum) for stratum in strata)
        self._averages = [average for average in averages if average.shape[0] > 1]
        self._free = self._solved(0, 1, np.zeros(self._matrix.shape[1]))
        self._fits = [self._free]

    def solved(self, strength: float, sharpness: float) -> Fit:
        """Warm-started from the nearest weaker fit."""
        start: Fit = [fit for fit in self._path(sharpness) if fit.strength <= strength][-1]
        if start.strength < strength:
            self._fits.append(start := self._solved(strength, sharpness, start.weights))
        return start

    def within(self, tolerance: float, sharpnesses: Sequence[float] = SHARPNESSES) -> Fit:
        """The weakest fit found that meets the tolerance; or else the one that comes nearest."""
        for sharpness in sharpnesses:
            for _ in range(_TRIES):
                if (strength := self._next_strength(tolerance, sharpness)) is None:
                    break
                self.solved(strength, sharpness)
            if met := [fit for fit in self._path(sharpness) if fit.gap <= tolerance]:
                return met[0]
        return min(self._fits, key=lambda fit: fit.gap)

    def _path(self, sharpness: float) -> list[Fit]:
        found = (fit for fit in self._fits if fit.sharpness == sharpness or fit is self._free)
        return sorted(found, key=lambda fit: fit.strength)

    def _signed_gap(self, fit: Fit) -> float:
        """The gap; below 0 once the penalty has turned the groups' order round."""
        return fit.gap if fit.apart @ self._free.apart >= 0 else -fit.gap

    def _next_strength(self, tolerance: float, sharpness: float) -> float | None:
        """Between the last fit that falls short and the first that does not, if there is one."""
        path, aim = self._path(sharpness), tolerance * (1 + _NEAR) / 2
        short = list(takewhile(lambda fit: self._signed_gap(fit) > tolerance, path))
        if not short:
            return None
        last = short[-1]
        if len(short) == len(path):  # The gap falls about as 1 / (1 + strength).
            slope = (self._free.gap / last.gap - 1) / last.strength if last.strength else 6
            wanted = (self._free.gap / max(aim, 0.01) - 1) / max(slope, 1e-3)
            return float(
                min(
                    _STRONGEST, np.clip(wanted, 1.4 * last.strength or 0.05, 6 * last.strength or 3)
                )
            )
        enough = path[len(short)]
        if self._signed_gap(enough) >= _NEAR * tolerance:
            return None
        share = np.clip((last.gap - aim) / (last.gap - self._signed_gap(enough)), 0.1, 0.9)
        return float(1 / ((1 - share) / (1 + last.strength) + share / (1 + enough.strength)) - 1)

    def _solved(self, strength: float, sharpness: float, start: Floats) -> Fit:
        """L-BFGS, preconditioned by the loss's curvature."""

        def loss(step: Floats) -> tuple[float, Floats]:
            value, gradient = self._loss(strength, sharpness, start + scale @ step)
            return value, scale.T @ gradient

        limits = {"gtol": 1e-5, "ftol": 1e-9, "maxiter": 300}
        # Products this small only lose by threads, and those of NumPy and SciPy fight each other.
        with self._threads.limit(limits=1, user_api="blas"):
            scale = self._whitening(strength, sharpness, start)
            step = optimize.minimize(loss, 0 * start, jac=True, method="L-BFGS-B", options=limits).x
        weights = start + scale @ step
        decisions = (self._matrix @ weights > 0).astype(float)
        rates = [average @ decisions for average in self._averages] or [np.zeros(1)]
        apart = np.concatenate([rate - rate.mean() for rate in rates])
        return Fit(weights, strength, sharpness, apart, float(max(map(np.ptp, rates))))

    def _loss(self, strength: float, sharpness: float, weights: Floats) -> tuple[float, Floats]:
        logits = self._matrix @ weights
        small = np.exp(-np.abs(logits))
        value = (np.maximum(logits, 0) + np.log1p(small) - self._outcome * logits).mean()
        slopes = (np.where(logits > 0, 1, small) / (1 + small) - self._outcome) / len(logits)
        soft = (1 + np.tanh(sharpness / 2 * logits)) / 2
        for average in self._averages if strength else ():
            apart = (rates := average @ soft) - rates.mean()
            weight = 2 * strength / (len(rates) - 1)  # Which makes it the mean over pairs.
            value += weight * apart @ apart
            slopes += 2 * weight * sharpness * (average.T @ apart) * soft * (1 - soft)
        ridge = self._ridge * weights
        return float(value + ridge @ weights / 2), self._matrix.T @ slopes + ridge

    def _whitening(self, strength: float, sharpness: float, weights: Floats) -> Any:
        """The preconditioner: the inverse square root of the Gauss-Newton Hessian."""
        rows = self._matrix[:: 1 + len(self._outcome) // _CURVATURE_ROWS]
        spread = (chance := expit(rows @ weights)) * (1 - chance) / rows.shape[0]
        floor = self._ridge + 0.25 / rows.shape[0]
        if len(weights) > _MOST_WHITENED:
            squares = rows.multiply(rows) if sparse.issparse(rows) else rows**2
            return sparse.diags_array((squares.T @ spread + floor) ** -0.5)
        rows = rows.toarray() if sparse.issparse(rows) else rows
        curvature = rows.T @ (rows * spread[:, None]) + np.diag(floor)
        soft = expit(sharpness * (self._matrix @ weights))
        for average in self._averages if strength else ():
            slopes = (average * (sharpness * soft * (1 - soft))) @ self._matrix
            slopes = slopes.toarray() if sparse.issparse(slopes) else slopes
            slopes -= slopes.mean(0)
            curvature += 4 * strength / (len(slopes) - 1) * slopes.T @ slopes
        curvature += 1e-9 * np.diag(curvature.diagonal())
        return linalg.solve_triangular(linalg.cholesky(curvature), np.eye(len(weights)))


def _averaging(group_ids: Integers, counted: Any) -> Any:
    """Groups × rows. It turns a value for each row into the mean of each group that has any."""
    rows = np.flatnonzero(counted)
    _, places, sizes = np.unique(group_ids[rows], return_inverse=True, return_counts=True)
    return sparse.csr_array((1 / sizes[places], (places, rows)), (len(sizes), len(group_ids)))
