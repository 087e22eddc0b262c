"""How far one column's values have moved, and whether that is chance."""

import math
from dataclasses import dataclass

import numpy as np

from unlid.estimates import ALPHA, UNDEFINED, Estimate, Floats, Integers, Share, estimates
from unlid.files.tables.features import Feature
from unlid.report.numbers import amount, tenths

_CUTS = 1000  # In each table, at which the two are compared.
_FEWEST_EXPECTED = 10
_NAMED = 8


@dataclass(frozen=True)
class Movement:
    """Each test is a p-value, with the size of what it tests."""

    effect: Estimate
    change: str
    missing: tuple[Estimate, Estimate]
    new_categories: tuple[str, ...]
    new_share: float
    tests: dict[str, tuple[float, float]]


def movement(old: Feature, new: Feature) -> Movement:
    """The two have the same levels, or none."""
    before, after = (each.values[~np.isnan(each.values)] for each in (old, new))
    sizes = np.array([len(old.values), len(new.values)])
    missing = Share(sizes - [len(before), len(after)], sizes)
    shares = estimates(missing.interval)
    tests = {
        "missing": (float(missing[0].differs_from(missing[1])), float(np.ptp(missing.interval[0])))
    }
    effect, change, unseen, unseen_share = UNDEFINED, "", [], 0.0
    if len(before) and len(after) and old.levels is None:
        effect, p_value, change = _numbers(np.sort(before), np.sort(after))
        tests["values"] = p_value, effect.value or 0
    elif len(before) and len(after) and old.levels:
        counts = np.array(
            [
                np.bincount(each.astype(np.int64), minlength=len(old.levels))
                for each in (before, after)
            ]
        )
        effect, p_value, change = _categories(counts, old.levels)
        tests["values"] = p_value, effect.value or 0
        unseen = [
            at
            for at in np.argsort(-counts[1], kind="stable").tolist()
            if counts[1, at] and not counts[0, at]
        ]
        if unseen:  # The chance that some category of that size falls wholly among the new rows.
            unseen_share = float(counts[1, unseen].sum() / len(after))
            chance = (len(after) / counts.sum()) ** counts[1, unseen[0]] * (
                counts.sum(0) >= counts[1, unseen[0]]
            ).sum()
            tests["new categories"] = min(1.0, float(chance)), unseen_share
    named = tuple((old.levels or ())[at] for at in unseen[:_NAMED])
    return Movement(effect, change, (shares[0], shares[1]), named, unseen_share, tests)


def _banded(value: float, below: float, above: float) -> Estimate:
    return Estimate(value, max(0.0, value - below), min(1.0, value + above))


def _numbers(before: Floats, after: Floats) -> tuple[Estimate, float, str]:
    """Kolmogorov and Smirnov's distance: the most that the share below some value has moved."""
    cuts = np.concatenate([each[:: 1 + len(each) // _CUTS] for each in (before, after)])
    gaps = [
        np.searchsorted(before, cuts, side) / len(before)
        - np.searchsorted(after, cuts, side) / len(after)
        for side in ("left", "right")
    ]
    distance, noise = float(np.abs(gaps).max()), math.sqrt(1 / len(before) + 1 / len(after))
    reach = noise * math.sqrt(math.log(2 / ALPHA) / 2)
    old, new = (
        [amount(each[len(each) * at // 10]) for at in (1, 5, 9)] for each in (before, after)
    )
    change = f"median {old[1]} → {new[1]}; middle 80% {old[0]} to {old[2]} → {new[0]} to {new[2]}"
    return (
        _banded(distance, reach, reach),
        min(1.0, 2 * math.exp(-2 * (distance / noise) ** 2)),
        change,
    )


def _categories(counts: Integers, levels: tuple[str, ...]) -> tuple[Estimate, float, str]:
    """The total variation distance: the share of the rows that would have to change category."""
    from scipy.special import chdtrc

    sizes, totals = counts.sum(1), counts.sum(0)
    shares, pooled, noise = (
        counts / sizes[:, None],
        totals / sizes.sum(),
        math.sqrt((1 / sizes).sum()),
    )
    moved = shares[1] - shares[0]
    reach = noise * math.sqrt(math.log(2 / ALPHA) / 2)
    bias = 0.4 * noise * float(np.sqrt(pooled * (1 - pooled)).sum())  # What chance alone adds.
    is_common = pooled * sizes.min() >= _FEWEST_EXPECTED
    table = np.column_stack([counts[:, is_common], counts[:, ~is_common].sum(1)])
    expected = np.outer(sizes, table.sum(0)) / sizes.sum()
    used = expected.min(0) >= _FEWEST_EXPECTED / 2
    statistic = (np.square(table - expected)[:, used] / expected[:, used]).sum()
    # Pearson's test sees many small moves, and Fisher's one rare category's.
    pearson = float(chdtrc(used.sum() - 1, statistic)) if used.sum() > 2 else 1.0
    most = int(np.abs(moved).argmax())
    likeliest = np.argsort(-np.abs(moved) / np.sqrt(pooled + 1e-12), kind="stable")[:3]
    exact = (
        Share(counts[0, likeliest], sizes[:1])
        .differs_from(Share(counts[1, likeliest], sizes[1:]))
        .min()
    )
    tested = np.count_nonzero(totals)
    p_value = min(1.0, 2 * pearson, 2 * float(exact) * (tested if tested > 2 else 0.5))
    change = f"“{levels[most]}” {tenths(shares[0, most])} → {tenths(shares[1, most])}"
    return _banded(float(np.abs(moved).sum() / 2), bias + reach, reach), p_value, change
