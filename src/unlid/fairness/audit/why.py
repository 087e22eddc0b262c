"""Why a model treats a group differently: each column's part of the gap in its raw output."""

from collections.abc import Sequence

import numpy as np

from unlid.estimates import UNDEFINED, Estimate, Flags, Floats, Integers, Mean
from unlid.fairness.audit.result import Audit, Part, Why
from unlid.fairness.audit.view.wording import compared
from unlid.files.tables.features import Feature
from unlid.models.tabular.learners import Target, lookup_predictions, split

_FEWEST = 20  # People in a group.
_MOST_GROUPS = 8  # Of each attribute.
_PROXY = 0.7  # The AUC from which a column stands in for the group.
_PROXY_ROWS = 20_000


def pairs_of(audit: Audit) -> list[tuple[str, str, str]]:
    """The attribute, group and reference of each comparison that is large enough to explain."""
    found = []
    for table in audit.tables:
        reference = table[table.reference]
        if len(table.by) == 1 and not reference.withheld and reference.count >= _FEWEST:
            groups = [own for own in compared(table) if own.count >= _FEWEST and not own.withheld]
            groups.sort(
                key=lambda own: -own.count * abs(own.gaps["selection"].difference.value or 0)
            )
            found += [
                (table.by[0], str(own.group[0]), str(reference.group[0]))
                for own in groups[:_MOST_GROUPS]
            ]
    return found


def explain_gap(
    names: tuple[str, str, str],
    features: Sequence[Feature],
    values: Floats,
    ours: Integers,
    theirs: Integers,
    unit: str,
    method: str,
    seed: int,
) -> Why:
    """`values` are Shapley values of rows × `features`. The two groups are these rows of them."""
    rows, is_ours = np.r_[ours, theirs], np.arange(len(ours) + len(theirs)) < len(ours)

    def difference(own: Floats) -> Estimate:
        first, second = Mean.of(own[ours]), Mean.of(own[theirs])
        return Mean(first.value - second.value, np.r_[first.errors, -second.errors]).estimate()

    parts = []
    for feature, own in zip(features, values.T, strict=True):
        auc = _recovery(feature[rows], is_ours, seed) if own.any() else UNDEFINED
        stands_in = (auc.value or 0) >= _PROXY and auc.is_above(0.55)
        parts.append(Part(feature.name, difference(own), auc, stands_in))
    parts.sort(key=lambda part: -abs(part.amount.value or 0))
    return Why(*names, difference(values.sum(1)), unit, tuple(parts), len(rows), method)


def _recovery(feature: Feature, is_ours: Flags, seed: int) -> Estimate:
    known, new = split(len(is_ours), seed, 0.5, most=_PROXY_ROWS)
    guesses = lookup_predictions(feature, Target(is_ours.astype(float)), known, new)[:, 0]
    return Mean.auc(guesses, is_ours[new]).estimate((0, 1))
