"""What unequal base rates force: the least gap in one criterion when another is closed.

The two groups' mean true and false positive rates stay as they are today. Some such limit is
needed, since a coin toss meets both parity and equalized odds.
"""

from collections.abc import Callable, Sequence

import numpy as np

from unlid.estimates import ALPHA, UNDEFINED, Estimate, Floats, root
from unlid.fairness.audit.result import Conflict, Group, Impossibility

_Measure = Callable[[Floats, Floats, Floats], Floats]  # Of the base, true and false positive rates.


def _selection(base: Floats, true: Floats, false: Floats) -> Floats:
    return base * true + (1 - base) * false


def _precision(base: Floats, true: Floats, false: Floats) -> Floats:
    return base * true / _selection(base, true, false)


def impossibility(groups: Sequence[Group], reference: Group) -> Impossibility | None:
    """For the group whose base rate most surely differs from the reference's, if any does."""

    def rates(group: Group) -> Floats:
        names = ("base", "true_positive", "false_positive")
        return np.array([group.rates[name].value for name in names], dtype=float)

    differing = [
        each
        for each in groups
        if each.gaps
        and None not in each.group
        and (p := each.gaps["base"].adjusted_p) is not None
        and p < ALPHA
        and np.isfinite(rates(each) + rates(reference)).all()
    ]
    if not differing:
        return None
    group = max(differing, key=lambda each: each.gaps["base"].difference.sureness)
    base, true, false = (rates(group) + rates(reference)) / 2
    gap = group.gaps["base"].difference
    distance = np.abs(np.array(gap.figures, dtype=float))
    none = np.zeros(3)
    higher, lower = np.clip([base + distance / 2, base - distance / 2], 0, 1)

    def apart(measure: _Measure, true_by: Floats, false_by: Floats) -> Floats:
        """If the group with the higher base rate has its two rates higher by so much."""
        one = np.clip(true_by / 2, -min(true, 1 - true), min(true, 1 - true))
        two = np.clip(false_by / 2, -min(false, 1 - false), min(false, 1 - false))
        return measure(higher, true + one, false + two) - measure(lower, true - one, false - two)

    def odds_gap(measure: _Measure, side: int) -> Floats:
        """The least that closes the measure. `side` is its slope's sign in the false rate."""
        shift = root(lambda by: apart(measure, by, side * by), -np.ones(3), np.ones(3))
        shift[apart(measure, none, none) == 0] = 0
        return np.where(np.abs(apart(measure, shift, side * shift)) < 1e-5, shift, np.nan)

    with np.errstate(divide="ignore", invalid="ignore"):
        found = [
            ("equalized_odds", "demographic_parity", apart(_selection, none, none)),
            ("equalized_odds", "predictive_parity", apart(_precision, none, none)),
            ("demographic_parity", "equalized_odds", odds_gap(_selection, 1)),
            ("predictive_parity", "equalized_odds", odds_gap(_precision, -1)),
        ]
    return Impossibility(
        group.group, tuple(Conflict(closed, left, _estimate(gaps)) for closed, left, gaps in found)
    )


def _estimate(gaps: Floats) -> Estimate:
    """From the gaps at the base rates' difference, and at the two ends of its interval."""
    sizes = np.nan_to_num(np.abs(gaps), nan=1).round(6).tolist()
    return UNDEFINED if np.isnan(gaps[0]) else Estimate(sizes[0], min(sizes), max(sizes))
