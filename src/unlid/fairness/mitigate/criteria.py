"""What can be closed, and how wide it stands for a set of decisions."""

from typing import Any, Literal, get_args

import numpy as np

from unlid.errors import check_choice
from unlid.estimates import ALPHA, UNDEFINED, Estimate, Integers, Proportion, critical_value
from unlid.fairness.audit import rates
from unlid.files.tables.part import name_key

Criterion = Literal["demographic_parity", "equal_opportunity", "equalized_odds"]

# For each rate that a criterion makes equal, the outcome of those that it counts; None for all.
STRATA: dict[Criterion, tuple[int | None, ...]] = {
    "demographic_parity": (None,),
    "equal_opportunity": (1,),
    "equalized_odds": (1, 0),
}


def criterion_named(name: object) -> Criterion:
    key: Any = name_key(str(name)).replace("equalised", "equalized")
    check_choice(
        "criterion",
        key.replace("_", "-"),
        [choice.replace("_", "-") for choice in get_args(Criterion)],
    )
    return key  # type: ignore[no-any-return]


def group_shares(
    decision: Any, outcome: Integers, group_ids: Integers, groups: int
) -> dict[str, Proportion]:
    confusion = rates.confusion(group_ids, decision, outcome, np.ones_like(group_ids), groups)
    return rates.shares(confusion, outcomes=True)


def gaps(shares: dict[str, Proportion]) -> dict[str, Estimate]:
    """For each criterion, the highest group's rate less the lowest's."""
    criteria = rates.criteria(outcomes=True, scores=False)
    del criteria["calibration"]
    return {
        name: _spread([shares[measure] for measure in measures])
        for name, measures in criteria.items()
    }


def _spread(shares: list[Proportion]) -> Estimate:
    """The interval holds for all pairs at once, since the extreme pair is picked by the data."""
    shares = [share[share.whole > 0] for share in shares]
    pairs = sum(len(share.whole) * (len(share.whole) - 1) // 2 for share in shares)
    if not pairs:
        return UNDEFINED
    found = []
    for share in shares:
        strict = Proportion(share.part, share.whole, critical_value(ALPHA / pairs))
        differences = strict[:, None].minus(strict[None])
        found.append(differences[:, ~np.eye(len(share.whole), dtype=bool)])
    value, low, high = np.concatenate(found, axis=1).max(1).tolist()
    return Estimate(value, max(low, 0), high)
