"""The ranges or categories over which a column's effect is averaged."""

from itertools import pairwise

import numpy as np

from unlid.estimates import Floats, Integers
from unlid.files.tables.bands import band_name, round_edges, written
from unlid.files.tables.features import Feature

_FEW = 12  # Distinct numbers, each of which then has a band.
_SHARES = np.array([0.02, *np.arange(1, 10) / 10, 0.98])  # Effects often lie in the tails.
_HEAVY = 0.3  # A number that so many rows have, such as 0, gets a band of its own.
_LEEWAY = 0.008


def bands_of(feature: Feature, least: int) -> tuple[Integers, list[str]]:
    """Each row's band, and the bands' names. The last is the missing one.

    A range of under `least` rows joins the next.
    """
    numbers = feature.values
    distinct, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if feature.levels is not None or len(distinct) < 2:
        return feature.strata(_FEW)
    edges, below = list[float](), 0
    for edge in distinct[1:] if len(distinct) <= _FEW else _edges(numbers, distinct, counts):
        if below + least <= (reached := counts[distinct < edge].sum()) <= counts.sum() - least:
            edges, below = [*edges, float(edge)], reached
    codes = np.where(np.isnan(numbers), len(edges) + 1, np.searchsorted(edges, numbers, "right"))
    is_whole = not (np.r_[distinct, edges] % 1).any()
    names = [
        _only_value(numbers[codes == at]) or band_name(low, high, is_whole)
        for at, (low, high) in enumerate(pairwise([None, *edges, None]))
    ]
    return codes, [*names, "missing"]


def _edges(numbers: Floats, distinct: Floats, counts: Integers) -> Floats:
    heavy = np.flatnonzero(counts >= _HEAVY * counts.sum())
    rest = np.where(np.isin(numbers, distinct[heavy]), np.nan, numbers)
    shares = _SHARES[2:-1:2] if len(heavy) else _SHARES
    around = distinct[np.clip([*heavy, *heavy + 1], 1, len(distinct) - 1).astype(int)]
    return np.union1d(round_edges(rest, np.ones(len(rest), np.int64), shares, _LEEWAY), around)


def _only_value(numbers: Floats) -> str:
    return written(numbers[0]) if len(numbers) and not np.ptp(numbers) else ""
