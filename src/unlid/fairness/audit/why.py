"""Why a model treats a group differently: each column's part of the gap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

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


@dataclass(frozen=True, eq=False)
class Explained:
    """Shapley `values` of rows × `features`, and which rows are the `members` of each group."""

    features: Sequence[Feature]
    values: Floats
    members: Mapping[tuple[str, str], Integers]
    unit: str
    method: str


def explain_gap(
    by: str, group: str, reference: str, explained: Explained, moves: Mapping[str, float], seed: int
) -> Why:
    """`moves` has the `move` of each column that the model uses."""
    ours, theirs = explained.members[by, group], explained.members[by, reference]
    rows, is_ours = np.r_[ours, theirs], np.arange(len(ours) + len(theirs)) < len(ours)

    def difference(values: Floats) -> Estimate:
        first, second = Mean.of(values[ours]), Mean.of(values[theirs])
        return Mean(first.value - second.value, np.r_[first.errors, -second.errors]).estimate()

    parts = []
    for feature, values in zip(explained.features, explained.values.T, strict=True):
        auc = _recovery(feature[rows], is_ours, seed) if feature.name in moves else UNDEFINED
        stands_in = (auc.value or 0) >= _PROXY and auc.is_above(0.55)
        parts.append(
            Part(feature.name, difference(values), moves.get(feature.name, 0.0), auc, stands_in)
        )
    parts.sort(key=lambda part: -abs(part.amount.value or 0))
    gap = difference(explained.values.sum(1))
    return Why(by, group, reference, gap, explained.unit, tuple(parts), len(rows), explained.method)


def donors(feature: Feature, ours: Integers, theirs: Integers, seed: int) -> Integers:
    """For each of our rows, one of theirs, whose values give us their distribution.

    People change as little as they can: numbers keep their rank, and categories stay if they may.
    """
    ours_shuffled = np.random.default_rng(seed).permutation(len(ours))
    order = ours_shuffled[np.argsort(feature.values[ours[ours_shuffled]], kind="stable")]
    quantiles = ((np.arange(len(ours)) + 0.5) * len(theirs) / len(ours)).astype(np.int64)
    lent = theirs[np.argsort(feature.values[theirs], kind="stable")][quantiles]
    found = np.empty(len(ours), np.int64)
    if feature.levels is not None:
        held, wanted = (_numbered(feature.values[own]) for own in (ours[order], lent))
        _, staying, taken = np.intersect1d(held, wanted, return_indices=True)
        found[order[staying]] = lent[taken]
        order, lent = np.delete(order, staying), np.delete(lent, taken)
    found[order] = lent
    return found


def _numbered(codes: Floats) -> Integers:
    """For sorted codes, a key that tells the first of each, the second, and so on."""
    whole = np.nan_to_num(codes, nan=2**30).astype(np.int64)
    return np.asarray((whole << 32) + np.arange(len(whole)) - np.searchsorted(whole, whole))


def _recovery(feature: Feature, is_ours: Flags, seed: int) -> Estimate:
    known, new = split(len(is_ours), seed, 0.5, most=_PROXY_ROWS)
    guesses = lookup_predictions(feature, Target(is_ours.astype(float)), known, new)[:, 0]
    return Mean.auc(guesses, is_ours[new]).estimate((0, 1))
