"""Fisher's exact test of many 2 × 2 tables at once, for counts of any size."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from math import lgamma
from typing import NamedTuple

import numpy as np

Table = tuple[int, int, int, int]  # `a` of `m` against `b` of `n`, as (a, m, b, n).

_BATCH = 2**18  # Terms that are summed in one array.


class _Tail(NamedTuple):
    """A run of hypergeometric probabilities, from the first outwards."""

    first: float  # Its probability.
    start: int
    length: int
    m: int
    n: int
    hits: int


def fisher_exact(tables: Sequence[Table]) -> dict[Table, float]:
    """Two-sided p-values; NaN where either group is empty."""
    p_values, tails, owners = {}, list[_Tail](), list[Table]()
    for table in tables:
        found = _tails(*table)
        p_values[table] = found if isinstance(found, float) else 0.0
        if isinstance(found, list):
            tails += found
            owners += [table] * len(found)
    batches = np.cumsum([tail.length for tail in tails]) // _BATCH
    ends = [*(np.flatnonzero(np.diff(batches)) + 1).tolist(), len(tails)] if tails else []
    for start, end in zip([0, *ends], ends, strict=False):
        for table, total in zip(owners[start:end], _sums(tails[start:end]), strict=True):
            p_values[table] = min(1.0, p_values[table] + total)
    return p_values


def _tails(a: int, m: int, b: int, n: int) -> list[_Tail] | float:
    """The tables that are no likelier than this one, given its margins; or the p-value itself."""
    if not m or not n:
        return math.nan
    hits, total = a + b, m + n
    mode = (hits + 1) * (m + 1) // (total + 2)
    if a < mode:  # From the other group's side, it lies in the upper tail.
        a, m, n, mode = b, n, m, hits - mode
    margins = lgamma(m + 1) + lgamma(n + 1) + lgamma(hits + 1) + lgamma(total - hits + 1)
    margins -= lgamma(total + 1)

    def log_pmf(x: int) -> float:
        own = lgamma(x + 1) + lgamma(m - x + 1)
        return margins - own - lgamma(hits - x + 1) - lgamma(n - hits + x + 1)

    observed = log_pmf(a)
    limit = observed + 1e-9 + 4e-16 * lgamma(total + 1)  # Ties must survive rounding.
    if limit < -700:
        return 0.0
    if limit >= log_pmf(mode):
        return 1.0
    deviation = math.sqrt(m * n * hits * (total - hits) / total**3)
    # Past this many terms, which fall the faster the farther out they start, a tail gains nothing.
    reach = 25 + int(deviation * min(7, 25 * deviation / (a - mode)))
    tails = [_Tail(math.exp(observed), a, min(reach, min(m, hits) - a + 1), m, n, hits)]

    # The lower tail starts near the mirror image of `a`.
    below, near, width = range(mode, max(0, hits - n) - 1, -1), a - mode, 2 + (a - mode) // 16
    low, high = max(near - width, 0), near + width
    if high >= len(below) or log_pmf(below[low]) <= limit or log_pmf(below[high]) > limit:
        low, high = 0, len(below)
    if rest := below[bisect_left(below, True, low, high, key=lambda x: log_pmf(x) <= limit) :]:
        first = math.exp(log_pmf(rest[0]))
        tails.append(_Tail(first, hits - rest[0], min(reach, len(rest)), n, m, hits))
    return tails


def _sums(tails: Sequence[_Tail]) -> list[float]:
    """Each term is the one before it times a ratio, so a running sum of logarithms gives all."""
    firsts, *columns = np.array(tails).T
    lengths = columns[1].astype(np.int64)
    offsets = lengths.cumsum() - lengths
    start, _, m, n, hits = (column.repeat(lengths) for column in columns)
    x = start + (np.arange(len(start)) - offsets.repeat(lengths))
    rise, fall = (m - x + 1) * (hits - x + 1), x * (x + n - hits)
    rise[offsets] = fall[offsets] = 1
    logs = np.log(rise / fall).cumsum()
    sums = np.add.reduceat(np.exp(logs - logs[offsets].repeat(lengths)), offsets)
    return [*(firsts * sums).tolist()]
