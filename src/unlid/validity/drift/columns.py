"""How far one column's values have moved, and whether that is chance."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from unlid.estimates import (
    ALPHA,
    FEWEST_SHOWN,
    UNDEFINED,
    Estimate,
    Floats,
    Integers,
    Proportion,
    estimates,
)
from unlid.files.tables.features import Feature
from unlid.models.tabular.bounds import is_within, plausible_bounds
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
    sizes = np.array([len(old.values), len(new.values)])
    missing = Proportion(np.array([old.missing.sum(), new.missing.sum()]), sizes)
    shares = estimates(missing.interval)
    tests = {
        "missing": (float(missing[0].differs_from(missing[1])), float(np.ptp(missing.interval[0])))
    }
    named: tuple[str, ...] = ()
    effects, changes, unseen_share = [], [], 0.0
    before, after = (feature.values[~np.isnan(feature.values)] for feature in (old, new))
    if old.levels is None and len(before) and len(after):
        effect, p_value, change = _numbers(np.sort(before), np.sort(after), old.ranges)
        tests["values"], effects, changes = (p_value, effect.value or 0), [effect], [change]
        tests["extremes"] = max(
            _extremes(before, after), _extremes(after, before), key=lambda test: test[1]
        )
        if tests["extremes"][0] < ALPHA:
            changes.append(
                f"{tenths(tests['extremes'][1])} of one period lie far outside the other"
            )
    levels, counts = _level_counts(old, new)
    if levels and counts.sum(1).all():
        effect, p_value, change = _categories(counts, levels)
        tests["words" if old.words else "values"] = p_value, effect.value or 0
        effects.append(effect)
        changes.append(change)
        if rare := _rare_category(counts):
            tests["rare values"] = rare
        is_unseen = (counts[1] > 0) & (counts[0] == 0)
        if is_unseen.any():
            unseen = np.flatnonzero(is_unseen)[np.argsort(-counts[1, is_unseen], kind="stable")]
            largest, unseen_share = (
                counts[1, unseen[0]],
                float(counts[1, unseen].sum() / counts[1].sum()),
            )
            # The chance that some category of that size falls wholly among the new rows.
            chance = (counts[1].sum() / counts.sum()) ** largest * (counts.sum(0) >= largest).sum()
            tests["new categories"] = min(1.0, float(chance)), unseen_share
            named = tuple(levels[at] for at in unseen[:_NAMED] if counts[1, at] >= FEWEST_SHOWN)
    effect = max(effects, key=lambda found: found.value or 0, default=UNDEFINED)
    return Movement(effect, "; ".join(changes), (shares[0], shares[1]), named, unseen_share, tests)


def _level_counts(old: Feature, new: Feature) -> tuple[tuple[str, ...], Integers]:
    """Periods × levels. Beside words, all the numbers are one more level."""
    levels = (*(old.parts[-1].levels or ()), *["any number"] * bool(old.words))
    if not levels:
        return (), np.zeros((2, 0), np.int64)
    codes = (
        np.nan_to_num(feature.parts[-1].values[~feature.missing], nan=len(levels) - 1)
        for feature in (old, new)
    )
    return levels, np.array(
        [np.bincount(found.astype(np.int64), minlength=len(levels)) for found in codes]
    )


def _extremes(known: Floats, other: Floats) -> tuple[float, float]:
    """The p-value and the share of the `other` numbers that lie far outside the `known` ones."""
    outside = Proportion(
        np.array(np.sum(~is_within(other, plausible_bounds(known)))), np.array(len(other))
    )
    p_value = outside.differs_from(Proportion(np.array(0), np.array(len(known))))
    return min(1.0, 2 * float(p_value)), float(outside.interval[0])


def _rare_category(counts: Integers) -> tuple[float, float] | None:
    """The p-value and the move of the category that moved most, of those that halved or doubled."""
    shares = counts / counts.sum(1, keepdims=True)
    moves = np.ptp(shares, axis=0) * (shares.max(0) >= 2 * shares.min(0)) * (counts[0] > 0)
    if not moves.any():
        return None
    at = moves.argmax()
    old, new = (Proportion(counts[period, at], counts[period].sum()) for period in (0, 1))
    return min(1.0, float(old.differs_from(new)) * counts.shape[1]), float(moves[at])


def _banded(value: float, below: float, above: float) -> Estimate:
    return Estimate(value, max(0.0, value - below), min(1.0, value + above))


def _numbers(
    before: Floats, after: Floats, ranges: Mapping[float, str]
) -> tuple[Estimate, float, str]:
    """The Kolmogorov-Smirnov distance and test, and the change in words."""
    from scipy.special import kolmogorov

    cuts = np.concatenate([codes[:: 1 + len(codes) // _CUTS] for codes in (before, after)])
    gaps = [
        np.searchsorted(before, cuts, side) / len(before)
        - np.searchsorted(after, cuts, side) / len(after)
        for side in ("left", "right")
    ]
    distance, noise = float(np.abs(gaps).max()), math.sqrt(1 / len(before) + 1 / len(after))
    reach = noise * math.sqrt(math.log(2 / ALPHA) / 2)
    old, new = (
        [
            ranges.get(decile := numbers[len(numbers) * at // 10]) or amount(decile)
            for at in (1, 5, 9)
        ]
        for numbers in (before, after)
    )
    # With too few rows beyond it, a quantile is plainly one person's value.
    fewest = min(len(before), len(after))
    changes = [f"median {old[1]} → {new[1]}"] * (fewest >= 2 * FEWEST_SHOWN)
    changes += [f"middle 80% {old[0]} to {old[2]} → {new[0]} to {new[2]}"] * (
        fewest >= 10 * FEWEST_SHOWN
    )
    return _banded(distance, reach, reach), float(kolmogorov(distance / noise)), "; ".join(changes)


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
    likeliest = np.argsort(-np.abs(moved) / np.sqrt(pooled + 1e-12), kind="stable")[:3]
    exact = (
        Proportion(counts[0, likeliest], sizes[:1])
        .differs_from(Proportion(counts[1, likeliest], sizes[1:]))
        .min()
    )
    tested = np.count_nonzero(totals)
    p_value = min(1.0, 2 * pearson, 2 * float(exact) * (tested if tested > 2 else 0.5))
    is_named = totals >= FEWEST_SHOWN  # A rarer value may say something of one person.
    most = int((np.abs(moved) * is_named).argmax())
    what, (old, new) = (
        (f"“{levels[most]}”", shares[:, most])
        if is_named[most] and abs(moved[most]) >= abs(moved[~is_named].sum()) - 1e-12
        else ("rare values", shares[:, ~is_named].sum(1))
    )
    change = f"{what} {tenths(old)} → {tenths(new)}"
    return _banded(float(np.abs(moved).sum() / 2), bias + reach, reach), p_value, change
