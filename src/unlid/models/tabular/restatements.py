"""Columns that say the outcome again in another form, and scores that all but decide it."""

from collections.abc import Sequence

import numpy as np

from unlid.estimates import FEWEST_SHOWN, Floats
from unlid.files.tables.features import Feature
from unlid.files.tables.values import FEW_NUMBERS, are_few, distinct
from unlid.models.tabular.learners import Target, split
from unlid.models.tabular.screening import explains_variance, leaking_columns

_ROWS = 20_000
_RESTATES = 0.99  # Of the variance. A column that explains less may be just what is looked for.
_MONOTONE = 0.995  # Somers' D, which rounding keeps a little below 1.
_MOSTLY = 0.75  # Of the variance of yes or no.
_DECIDES = 0.9  # Somers' D: an AUC of 0.95.
_LEAST_SHARE = (
    0.03  # Of the rows outside a column's commonest value, for a clean cut to be no luck.
)


def restates(feature: Feature, target: Target, seed: int) -> bool:
    """As a copy does, a logarithm, a rank, a band, or an amount that is 0 for the refused."""
    feature, target = _sampled(feature, target, seed)
    if target.classes == 2 and _follows_one_class(feature, target):
        return True
    is_fine = feature.levels is None and not are_few(feature.values)
    if not is_fine:
        return _cuts(feature, target) or explains_variance(feature, target, seed, _RESTATES)
    if target.classes == 2:
        sides = [feature.values[target.values == side] for side in (0, 1)]
        if all(distinct(side) > 1 for side in sides):
            return False
    return _somers_d(feature.values, target.values) > _MONOTONE or explains_variance(
        feature, target, seed, _RESTATES
    )


def is_monotone(feature: Feature, target: Target) -> bool:
    feature, target = _sampled(feature, target, 0)
    return feature.levels is None and _somers_d(feature.values, target.values) > _MONOTONE


def leaks(features: Sequence[Feature], target: Target, seed: int) -> list[str]:
    """The columns that restate the target, or all but give it alone or as the terms of a sum."""
    found = leaking_columns(features, target, seed)
    return [
        feature.name
        for feature in features
        if feature.name in found or restates(feature, target, seed)
    ]


def decides(feature: Feature, target: Target, seed: int) -> bool:
    """Whether the outcome all but follows this column: its order, or for yes or no its values."""
    feature, target = _sampled(feature, target, seed)
    is_scale = feature.levels is None and distinct(feature.values) > 2
    if target.classes and not is_scale:
        return explains_variance(feature, target, seed, _MOSTLY)
    return is_scale and _somers_d(target.values, feature.values) > _DECIDES


def _follows_one_class(feature: Feature, target: Target) -> bool:
    """Filled in after one outcome only, as a reason for refusal or a granted rate is."""
    codes = np.unique(feature.strata(len(target.values))[0], return_inverse=True)[1]
    for side in (0, 1):
        own, others = codes[target.values == side], codes[target.values != side]
        if len(own) >= 20 and len(others) >= 20:
            usual = np.bincount(own).argmax()
            unusual = others[others != usual]
            is_varied = len(np.unique(unusual)) > 1 or feature.missing[codes == usual].all()
            if np.mean(own == usual) >= 0.99 and 2 * len(unusual) > len(others) and is_varied:
                return True
    return False


def _sampled(feature: Feature, target: Target, seed: int) -> tuple[Feature, Target]:
    (rows,) = split(len(target.values), seed, most=_ROWS)
    return feature[rows], target[rows]


def _somers_d(given: Floats, other: Floats) -> float:
    """Of the pairs that differ in `given`: those that `other` orders one way, less the other way.

    It is 0 where half of the rows lack either.
    """
    from scipy.stats import kendalltau

    known = ~np.isnan(given + other)
    if 2 * known.sum() < len(known):
        return 0.0
    untied = [
        int(known.sum()) ** 2
        - float(np.square(np.unique(side[known], return_counts=True)[1]).sum())
        for side in (given, other)
    ]
    if not all(untied):
        return 0.0
    return float(
        abs(kendalltau(given[known], other[known]).statistic) * (untied[1] / untied[0]) ** 0.5
    )


def _cuts(feature: Feature, target: Target) -> bool:
    """Whether its values are adjoining stretches of the outcome, or each lie in one class.

    A strong confounder also parts the outcomes, but they overlap or lie far apart.
    """
    codes = np.unique(feature.strata(FEW_NUMBERS)[0], return_inverse=True)[1]
    sizes = np.bincount(codes)
    if sizes.mean() < FEWEST_SHOWN or sizes.sum() - sizes.max() < max(
        10, _LEAST_SHARE * len(codes)
    ):
        return False
    lows, highs = np.full(len(sizes), np.inf), np.full(len(sizes), -np.inf)
    np.minimum.at(lows, codes, target.values)
    np.maximum.at(highs, codes, target.values)
    if target.classes:
        return bool((lows == highs).all())
    order = np.lexsort([highs, lows])
    gaps, step = lows[order][1:] - highs[order][:-1], np.diff(np.unique(target.values)).min()
    return bool(
        (gaps >= 0).all() and np.median(gaps) <= max(np.median(highs - lows) / 4, 1.01 * step)
    )
