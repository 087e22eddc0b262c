"""A value with its interval, and the intervals and tests for shares of counts.

What an audit needs is closed-form or a short sum, because SciPy takes longer to import than an
audit takes to run. SciPy is the reference in the tests.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unlid.fisher import fisher_exact

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

ALPHA = 0.05
FEWEST_SHOWN = 5  # People. A figure or a value of fewer would tell a reader about one of them.

_SECTIONS = 32  # That a root's bracket is cut into at each step.


def critical_value(alpha: float) -> float:
    """How many standard errors a two-sided interval spans, each way."""
    return -NormalDist().inv_cdf(alpha / 2)


Z = critical_value(ALPHA)


@dataclass(frozen=True, slots=True)
class Estimate:
    """A value with its 95% interval.

    All three are None where the value is undefined, and the bounds where it rests on one case.
    """

    value: float | None
    low: float | None
    high: float | None

    @property
    def figures(self) -> tuple[float | None, float | None, float | None]:
        return self.value, self.low, self.high

    def is_above(self, limit: float) -> bool:
        """With its whole interval."""
        return self.low is not None and self.low > limit

    def is_below(self, limit: float) -> bool:
        return self.high is not None and self.high < limit

    @property
    def sureness(self) -> float:
        """The distance from 0 in widths of the interval, which ranks like a z-score."""
        if self.value is None or self.low is None or self.high is None:
            return 0.0
        return abs(self.value) / (self.high - self.low + 1e-12)

    def __repr__(self) -> str:
        if self.value is None:
            return "undefined"
        if self.low is None:
            return f"{self.value:.4g}"
        return f"{self.value:.4g} ({self.low:.4g} to {self.high:.4g})"


UNDEFINED = Estimate(None, None, None)


def estimates(values: Floats) -> list[Estimate]:
    """From values, lows and highs along the first axis. What is not finite is undefined."""
    values = values.reshape(3, -1)
    defined = np.asarray(np.isfinite(values).all(axis=0)).tolist()
    rows = zip(defined, *values.tolist(), strict=True)
    return [Estimate(value, low, high) if ok else UNDEFINED for ok, value, low, high in rows]


@dataclass(frozen=True, eq=False)
class Proportion:
    """Binomial proportions with Wilson intervals, as values, lows and highs on a new axis."""

    part: NDArray[Any]
    whole: NDArray[Any]
    z: float = Z

    @classmethod
    def stacked(cls, shares: Iterable["Proportion"]) -> "Proportion":
        return cls(*np.array([(share.part, share.whole) for share in shares]).swapaxes(0, 1))

    def __getitem__(self, index: Any) -> "Proportion":
        return Proportion(self.part[index], self.whole[index], self.z)

    @cached_property
    def interval(self) -> Floats:
        """Wilson's score interval with continuity correction.

        The correction is what keeps coverage up for a handful of people and for rare events.
        """
        whole, z = np.where(self.whole > 0, self.whole, np.nan), self.z
        sides = np.array([-1, 1]).reshape(2, *[1] * np.broadcast(self.part, whole).ndim)
        part = np.minimum(np.maximum(self.part + sides / 2, 0), whole)
        spread = z * np.sqrt(part * (1 - part / whole) + z * z / 4)
        low, high = (part + z * z / 2 + sides * spread) / (whole + z * z)
        low = np.where(self.part <= 0.5, 0 * whole, low)
        high = np.where(self.part >= whole - 0.5, 1.0, high)
        return np.array([self.part / whole, low, high])

    def minus(self, other: "Proportion") -> Floats:
        """Newcombe's interval for a difference, which combines those of the two shares."""
        (a, a_low, a_high), (b, b_low, b_high) = self.interval, other.interval
        down, up = np.hypot(a - a_low, b_high - b), np.hypot(a_high - a, b - b_low)
        return np.array([a - b, a - b - down, a - b + up])

    def over(self, other: "Proportion") -> Floats:
        return ratio_of(self.interval, other.interval)

    def differs_from(self, other: "Proportion") -> Floats:
        """The two-sided p-value of Fisher's exact test; NaN where either share is of nobody."""
        counts = np.rint(np.broadcast_arrays(self.part, self.whole, other.part, other.whole))
        # A share and its complement are one test.
        tables = [
            min((a, m, b, n), (m - a, m, n - b, n))
            for a, m, b, n in counts.reshape(4, -1).T.astype(np.int64).tolist()
        ]
        p_values = fisher_exact([*dict.fromkeys(tables)])
        return np.array([p_values[table] for table in tables]).reshape(counts.shape[1:])


def ratio_of(top: Floats, bottom: Floats) -> Floats:
    """Donner and Zou's interval for a ratio, which combines those of the two proportions."""

    def lower(one: Floats, other: Floats) -> Floats:
        product, below = one[0] * other[0], one[1] * (2 * one[0] - one[1])
        root = np.sqrt(product**2 - below * other[2] * (2 * other[0] - other[2]))
        return np.where(below > 0, below / (product + root), 0.0)

    with np.errstate(divide="ignore", invalid="ignore"):
        return np.array([top[0] / bottom[0], lower(top, bottom), 1 / lower(bottom, top)])


def proportion(part: float, whole: float) -> Estimate:
    return estimates(Proportion(np.array([part]), np.array([whole])).interval)[0]


def adjusted(p_values: Floats, families: float = 1) -> Floats:
    """Benjamini and Hochberg's adjustment along the last axis, where NaN is no test.

    The risk of a false discovery is split evenly over `families` such sets of tests.
    """
    order = np.argsort(p_values, axis=-1)
    tests = np.isfinite(p_values).sum(axis=-1, keepdims=True)
    scaled = np.take_along_axis(p_values, order, -1) * tests / np.arange(1, order.shape[-1] + 1)
    stepped = np.fmin.accumulate(scaled[..., ::-1], axis=-1)[..., ::-1]
    in_place: Floats = np.take_along_axis(stepped, order.argsort(axis=-1), -1)
    return np.minimum(1.0, families * in_place)


def root(rising: Callable[[Floats], Floats], low: Floats, high: Floats) -> Floats:
    """The zeros of a rising function, to a ten-millionth of the range.

    It is given points along a last axis, since a few calls on many are quicker than bisection.
    """
    points = np.arange(1, _SECTIONS)
    for _ in range(5):
        step = (high - low) / _SECTIONS
        below = (rising(low[..., None] + step[..., None] * points) < 0).sum(-1)
        low, high = (
            low + below * step,
            np.where(below == points[-1], high, low + (below + 1) * step),
        )
    return np.where(high == 1, 1, np.where(low == 0, 0, (low + high) / 2))


def quantiles(values: Floats, weights: NDArray[Any], shares: ArrayLike) -> Floats:
    """Weighted quantiles of sorted `values`, without interpolation."""
    reached = np.cumsum(weights)
    return np.asarray(values[np.searchsorted(reached, np.multiply(shares, reached[-1]))])


def tally(places: Integers, weights: Integers, size: int) -> Integers:
    """A weighted `bincount` in whole numbers."""
    return np.bincount(places, weights, size).astype(np.int64)


def auc_by_group(
    negative: NDArray[Any], positive: NDArray[Any], group_ids: Integers, groups: int
) -> tuple[Floats, Floats]:
    """Each group's AUC, from the counts at each distinct score, sorted by group and then score.

    Also gives, for each score, the group's negatives below it. Ties count half.
    """
    n, m = (np.bincount(group_ids, side, groups) for side in (negative, positive))
    below = negative.cumsum() - negative / 2 - (n.cumsum() - n)[group_ids]
    return np.bincount(group_ids, positive * below, groups) / np.where(m * n, m * n, np.nan), below


@dataclass(frozen=True, eq=False)
class Mean:
    """A statistic with each row's influence on it, from which its standard error follows.

    Two of them from the same rows subtract to a paired difference.
    """

    value: float
    errors: Floats

    @classmethod
    def of(cls, values: NDArray[Any]) -> "Mean":
        mean = float(values.mean())
        return cls(mean, (values - mean) / len(values))

    @classmethod
    def auc(cls, scores: Floats, is_positive: Flags) -> "Mean":
        """With DeLong's variance."""
        ranks = np.unique(scores, return_inverse=True)[1]
        negative, positive = (np.bincount(ranks, side) for side in (~is_positive, is_positive))
        (value,), below = auc_by_group(negative, positive, np.zeros(len(negative), np.int64), 1)
        if math.isnan(value):
            return cls(math.nan, np.zeros(len(scores)))
        above = positive.sum() - positive.cumsum() + positive / 2
        wins = np.where(
            is_positive,
            below[ranks] - value * negative.sum(),
            above[ranks] - value * positive.sum(),
        )
        return cls(float(value), wins / (positive.sum() * negative.sum()))

    def __add__(self, other: "Mean") -> "Mean":
        return Mean(self.value + other.value, self.errors + other.errors)

    def __sub__(self, other: "Mean") -> "Mean":
        return Mean(self.value - other.value, self.errors - other.errors)

    def __mul__(self, factor: float) -> "Mean":
        return Mean(self.value * factor, self.errors * factor)

    def __truediv__(self, other: "Mean") -> "Mean":
        below = other.value or math.nan
        return Mean(self.value / below, (self.errors - self.value / below * other.errors) / below)

    @property
    def p_value(self) -> float:
        """Two-sided, against 0, by Student's t."""
        from scipy.special import stdtr

        if len(self.errors) < 2:
            return math.nan
        t = abs(self.value) / (_standard_error(self.errors) + 1e-150)
        return float(2 * stdtr(len(self.errors) - 1, -t))

    def estimate(
        self,
        limits: tuple[float, float] = (-math.inf, math.inf),
        clusters: Integers | None = None,
        alpha: float = ALPHA,
    ) -> Estimate:
        """With Student's t interval. Rows of one cluster may err together, and count as one."""
        from scipy.special import stdtrit

        errors = self.errors if clusters is None else np.bincount(clusters, self.errors)
        if len(errors) < 2 and math.isfinite(self.value):
            return Estimate(float(np.clip(self.value, *limits)), None, None)
        reach = -stdtrit(len(errors) - 1, alpha / 2) * _standard_error(errors)
        return estimates(np.clip([self.value, self.value - reach, self.value + reach], *limits))[0]


def _standard_error(errors: NDArray[Any]) -> float:
    return math.sqrt(float(errors @ errors) * len(errors) / max(len(errors) - 1, 1))
