"""What unequal base rates force: the least gap in one criterion when another is closed.

The two groups' mean true and false positive rates stay as they are today. Some such limit is
needed, since a coin toss meets both parity and equalized odds.
"""

from collections.abc import Sequence

import numpy as np

from unlid.estimates import ALPHA, UNDEFINED, Estimate, Floats, root
from unlid.fairness.audit.result import Conflict, Group, Impossibility


def _measures(base: Floats, true: Floats, false: Floats) -> Floats:
    """The selection rate and the precision, from the base, true and false positive rates."""
    hits = base * true
    selection = hits + (1 - base) * false
    return np.array([selection, hits / selection])


def impossibility(groups: Sequence[Group], reference: Group) -> Impossibility | None:
    """For the group whose base rate most surely differs from the reference's, if any does."""

    def rates(group: Group) -> Floats:
        names = ("base", "true_positive", "false_positive")
        return np.array([group.rates[name].value for name in names], dtype=float)

    differing = [
        other
        for other in groups
        if other.gaps
        and None not in other.group
        and (p := other.gaps["base"].adjusted_p) is not None
        and p < ALPHA
        and np.isfinite(rates(other) + rates(reference)).all()
    ]
    if not differing:
        return None
    group = max(differing, key=lambda other: other.gaps["base"].difference.sureness)
    base, true, false = (rates(group) + rates(reference)) / 2
    gap = group.gaps["base"].difference
    distance = np.abs(np.array(gap.figures, dtype=float))
    none = np.zeros((3, 1))
    higher, lower = np.clip([base + distance / 2, base - distance / 2], 0, 1)[..., None]

    true_room, false_room = min(true, 1 - true), min(false, 1 - false)

    def apart(true_by: Floats, false_by: Floats) -> Floats:
        """The gaps in both measures, if the group of the higher base rate leads by so much."""
        one = np.minimum(np.maximum(true_by / 2, -true_room), true_room)
        two = np.minimum(np.maximum(false_by / 2, -false_room), false_room)
        return _measures(higher, true + one, false + two) - _measures(
            lower, true - one, false - two
        )

    def own_gaps(shifts: Floats) -> Floats:
        """Selection rises with the false positive rate, and precision falls."""
        return apart(shifts, shifts * [[[1]], [[-1]]])[[0, 1], [0, 1]]

    with np.errstate(divide="ignore", invalid="ignore"):
        equal_odds, ones = apart(none, none)[..., 0], np.ones((2, 3))
        shifts = np.where(equal_odds == 0, 0, root(own_gaps, -ones, ones))
        shifts[~(np.abs(own_gaps(shifts[..., None])[..., 0]) < 1e-5)] = np.nan
    found = [
        ("equalized_odds", "demographic_parity", equal_odds[0]),
        ("equalized_odds", "predictive_parity", equal_odds[1]),
        ("demographic_parity", "equalized_odds", shifts[0]),
        ("predictive_parity", "equalized_odds", shifts[1]),
    ]
    return Impossibility(
        group.group, tuple(Conflict(closed, left, _estimate(gaps)) for closed, left, gaps in found)
    )


def _estimate(gaps: Floats) -> Estimate:
    """From the gaps at the base rates' difference, and at the two ends of its interval."""
    sizes = np.nan_to_num(np.abs(gaps), nan=1).round(6).tolist()
    return UNDEFINED if np.isnan(gaps[0]) else Estimate(sizes[0], min(sizes), max(sizes))
