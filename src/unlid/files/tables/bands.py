"""Numbers, such as ages, cut into bands."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from unlid.estimates import Floats, Integers, quantiles, tally
from unlid.files.tables.spelling import is_number
from unlid.files.tables.values import FEW_NUMBERS, Categories, Values, is_padded

_QUARTILES = np.array([0.25, 0.5, 0.75])
_LEEWAY = 0.07  # How far a quartile may move, as a share of the people, to become a round number.


def has_many_numbers(texts: Iterable[str]) -> bool:
    """Whether DuckDB should convert a column that starts with these distinct texts.

    That saves time, and decides nothing about the column's kind.
    """
    texts = [text.strip() for text in texts]
    sample = texts[:: 1 + len(texts) // 200]
    numbers = [text for text in sample if is_number(text)]
    padded = any(map(is_padded, numbers))
    return len(numbers) > FEW_NUMBERS and 2 * len(numbers) > len(sample) and not padded


def round_edges(
    numbers: Floats, people: Integers, shares: Floats = _QUARTILES, leeway: float = _LEEWAY
) -> tuple[float, ...]:
    """The roundest numbers that have about these shares of the people below them."""
    known = ~np.isnan(numbers)
    values, places = np.unique(numbers[known], return_inverse=True)
    if len(values) < 2:
        return ()
    counts = tally(places, people[known], len(values))
    lows, highs = (quantiles(values, counts, shares + side * leeway) for side in (-1, 1))
    # An edge at the least value would leave the first band empty.
    lows, highs = np.maximum(lows, values[1]), np.maximum(highs, values[1])
    return tuple(sorted(set(map(_roundest, lows.tolist(), highs.tolist()))))


def _roundest(low: float, high: float) -> float:
    if low <= 0 <= high:
        return 0.0
    largest = math.ceil(math.log10(max(-low, high)))
    for power in range(largest, largest - 13, -1):
        for unit in (5, 1):
            multiple = round((low / 2 + high / 2) / (unit * 10.0**power))
            if low <= (edge := float(f"{multiple * unit}e{power}")) <= high:
                return edge
    return high


def written(number: float) -> str:
    return f"{number:,.12g}" if abs(number) >= 10_000 else f"{number:.12g}"


def banded(
    values: Values, people: Integers, edges: Sequence[float] | None = None, *, whole: bool = True
) -> Categories:
    """Each edge starts a band. A range joins the band that holds all of it, and words stay apart.

    Bands of whole numbers are named by their last one, unless `whole` is off.
    """
    numbers = values.numbers(strict=False)
    edges = round_edges(numbers, people) if edges is None else edges
    known = ~np.isnan(numbers)
    whole &= not values.merged().any() and not (np.append(numbers[known], edges) % 1).any()
    codes = np.where(known, np.searchsorted(edges, numbers, side="right"), -1)
    for at, bounds in values.ranges.items():
        low, high = (end * values.scale_of(bounds) for end in (bounds.low, bounds.high))
        band = bisect_right(edges, low)
        if band == (bisect_right if bounds.includes_high else bisect_left)(edges, high):
            codes[values.codes == at] = band
    rest = codes < 0
    others = values[rest].categories(people[rest])
    bands = [band_name(low, high, whole) for low, high in pairwise([None, *edges, None])]
    codes[rest] = np.where(others.codes < 0, -1, len(bands) + others.codes)
    changed = others.changed + int(people[~rest].sum())
    return Categories([*bands, *others.names], codes, others.notes, tuple(edges), changed)


def band_name(low: float | None, high: float | None, whole: bool) -> str:
    """From `low` up to `high`, which is not in the band. None leaves that end open."""
    if low is None or high is None:
        ends = f"under {written(high)}" if high is not None else "any number"
        return ends if low is None else f"{written(low)} and over"
    if not whole:
        return f"{written(low)} to under {written(high)}"
    return written(low) + (f" to {written(high - 1)}" if high - low > 1 else "")
