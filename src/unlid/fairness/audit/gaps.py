"""Each group against the reference: how far apart, how surely, and the verdict."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from unlid.estimates import ALPHA, Floats, Integers, Share, Z, adjusted, estimates
from unlid.fairness.audit.result import Gap, Verdict


@dataclass(frozen=True, eq=False)
class Comparison:
    """Arrays of measures × groups. Differences and ratios stack values, lows and highs."""

    names: tuple[str, ...]
    difference: Floats
    ratio: Floats
    p_values: Floats
    spread: Floats  # For each measure, the variance that one person adds to a group's figure.

    @classmethod
    def of(cls, shares: dict[str, Share], reference: int) -> "Comparison":
        ours = Share.stacked(shares.values())
        part, whole, theirs = ours.part, ours.whole, ours[:, [reference]]
        people = shares["selection"].whole.sum()
        rate = (part.sum(1) + 2) / (whole.sum(1) + 4)
        spread = rate * (1 - rate) * people / np.maximum(whole.sum(1), 1)
        return cls(
            tuple(shares), ours.minus(theirs), ours.over(theirs), ours.differs_from(theirs), spread
        )


def judged(
    comparison: Comparison, sizes: Integers, reference: int, tolerance: float, families: int
) -> list[dict[str, Gap]]:
    """For each group, its gap in each measure. The reference has none."""
    p_values = comparison.p_values.copy()
    p_values[:, reference] = np.nan
    adjusted_p = adjusted(p_values, families)
    verdicts = verdicts_of(comparison.difference, adjusted_p, tolerance)
    needed = _needed(comparison, sizes, reference, tolerance)
    columns = zip(
        estimates(comparison.difference),
        estimates(comparison.ratio),
        *(np.where(np.isnan(each), None, each).ravel().tolist() for each in (p_values, adjusted_p)),  # type: ignore[call-overload]
        verdicts.ravel().tolist(),
        np.where(verdicts == "too few", needed, None).ravel().tolist(),  # type: ignore[call-overload]
        strict=True,
    )
    gaps = [Gap(*each) for each in columns]
    return [
        {} if at == reference else dict(zip(comparison.names, gaps[at :: len(sizes)], strict=True))
        for at in range(len(sizes))
    ]


def verdicts_of(
    difference: Floats, adjusted_p: Floats, tolerance: float
) -> np.typing.NDArray[np.str_]:
    """A gap is real, and larger than the tolerance. No gap means that the interval is inside."""
    value, low, high = difference
    is_gap = (adjusted_p < ALPHA) & (np.abs(value) > tolerance + 1e-12)
    is_inside = (low >= -tolerance) & (high <= tolerance)
    return np.where(is_gap, "gap", np.where(is_inside, "no gap", "too few"))


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    found = set(verdicts)
    return "gap" if "gap" in found else "no gap" if found == {"no gap"} else "too few"


def _needed(comparison: Comparison, sizes: Integers, reference: int, tolerance: float) -> Integers:
    """The group size that brings the interval within the tolerance, to two digits.

    If the reference is too small for that, it is the size that both would need.
    """
    distance = np.nan_to_num(np.abs(comparison.difference[0]))
    room = np.where(distance < tolerance, tolerance - distance, tolerance)
    alone = Z**2 * comparison.spread[:, None] / np.maximum(room, max(tolerance / 4, 1e-3)) ** 2
    needed = np.maximum(alone / np.maximum(1 - alone / sizes[reference], 0.5), 1.25 * sizes)
    unit = 10 ** np.maximum(np.floor(np.log(needed) / math.log(10)) - 1, 0)
    return np.asarray(np.ceil(needed / unit) * unit, dtype=np.int64)
