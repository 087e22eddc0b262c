"""Which columns a trained rule may use."""

import numpy as np

from unlid.estimates import Integers
from unlid.fairness.grouping import Grouping
from unlid.files.tables.features import Feature, require_features
from unlid.files.tables.names import names_protected
from unlid.files.tables.rows import Rows
from unlid.files.tables.spelling import folded
from unlid.files.tables.values import FEW_NUMBERS, are_few
from unlid.models.tabular.design import Term
from unlid.models.tabular.learners import Target
from unlid.models.tabular.restatements import is_monotone, restates

_MOST_UNREADABLE = 0.05  # The share of the rows that one column may leave undecided.
_PROTECTED_VALUES = (
    {"male", "female"},
    {"m", "f"},
    {"man", "woman", "men", "women"},
    {"mr", "mrs", "ms", "miss"},
    {"white", "black", "asian", "hispanic", "latino", "caucasian", "african american"},
    {"christian", "muslim", "jewish", "hindu", "buddhist", "catholic", "protestant"},
    {"married", "single", "divorced", "widowed"},
)


def rule_inputs(
    rows: Rows, grouping: Grouping, truth: Integers, train: Integers, seed: int, *, named: bool
) -> tuple[list[Feature], tuple[str, ...]]:
    """The features, and the names of the protected ones: none, unless the user `named` them."""
    features = rows.features()
    named_so = [feature for feature in features if _is_protected(feature)]
    codes = [found.codes + 1 for found in grouping.attributes.values()]
    codes += [
        feature.strata(FEW_NUMBERS)[0]
        for feature in named_so
        if feature.levels or are_few(feature.values)
    ]
    groups = [Target(column.astype(float), int(column.max()) + 1) for column in codes]
    scales = [Target(feature.values) for feature in named_so if feature.levels is None]
    protected = [
        feature.name
        for feature in features
        if feature in named_so
        or any(_spells_out(feature, group, seed) for group in groups)
        or any(not are_few(feature.values) and is_monotone(feature, scale) for scale in scales)
    ]
    if named:
        return features, tuple(protected)
    rows.log.pass_over(protected, "naming a protected attribute or the group")
    features = [feature for feature in features if feature.name not in protected]
    outcome = Target(truth.astype(float), 2)
    leaking = [feature.name for feature in features if restates(feature, outcome, seed)]
    rows.log.pass_over(leaking, "restating the outcome")
    features = [feature for feature in features if feature.name not in leaking]
    sparse = [
        feature.name for feature in features if _unreadable_share(feature[train]) > _MOST_UNREADABLE
    ]
    rows.log.pass_over(sparse, "having too many rare values")
    features = [feature for feature in features if feature.name not in sparse]
    return require_features(features, rows.table.name, rows.log), ()


def _is_protected(feature: Feature) -> bool:
    if names_protected(feature.name):
        return True
    keys = {*map(folded, feature.levels or ())}
    return any(len(keys & values) >= max(2, len(keys) / 3) for values in _PROTECTED_VALUES)


def _spells_out(feature: Feature, group: Target, seed: int) -> bool:
    """As a second spelling of the groups does, or a 0 or 1 for one of them."""
    if feature.levels is None and len(np.unique(feature.values[:2000])) > group.classes:
        return False
    codes = feature.strata(group.classes)[0]
    pairs = len(np.unique(codes * group.classes + group.values))
    return pairs == len(np.unique(group.values)) or (
        group.classes < 50 and restates(feature, group, seed)
    )


def _unreadable_share(feature: Feature) -> float:
    return float(np.mean(~Term.of(feature).can_read(feature) & ~feature.missing))
