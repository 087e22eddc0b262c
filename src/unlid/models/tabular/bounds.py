"""The range in which a column's new numbers are plausible, given its old ones."""

import math

import numpy as np

from unlid.estimates import Flags, Floats

Bounds = tuple[float, float]

_MARGIN = 0.25  # Of the old range, on each side. More lets slips through; less stops real extremes.
_SKEWED = 4  # An end this many times as far from the median as the other is a long tail.


def plausible_bounds(numbers: Floats) -> Bounds | None:
    """Rounded outwards, so that they are nobody's value. What was never negative stays so."""
    numbers = numbers[~np.isnan(numbers)]
    if not len(numbers) or not (width := float(np.ptp(numbers))):
        return None
    low, high, median = numbers.min(), numbers.max(), np.median(numbers)
    below = width * (1 if median - low > _SKEWED * (high - median) else _MARGIN)
    above = width * (1 if high - median > _SKEWED * (median - low) else _MARGIN)
    unit = 10.0 ** math.floor(math.log10(width) - 1)
    ends = math.floor((low - below) / unit) * unit, math.ceil((high + above) / unit) * unit
    return float(f"{max(ends[0], 0) if low >= 0 else ends[0]:.12g}"), float(f"{ends[1]:.12g}")


def is_within(numbers: Floats, bounds: Bounds | None) -> Flags:
    low, high = bounds or (-np.inf, np.inf)
    return (low <= numbers) & (numbers <= high)
