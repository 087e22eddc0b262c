"""Gaps between two groups on opposite sides of the reference, which neither has to it."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from unlid.estimates import ALPHA, Estimate, Z, critical_value
from unlid.fairness.audit.gaps import level_of, verdicts_of
from unlid.fairness.audit.impact import SMALL_SHARE
from unlid.fairness.audit.result import Group, PairGap


def pair_gaps(
    groups: Sequence[Group], measures: Iterable[str], known: int, tolerance: float, families: int
) -> tuple[PairGap, ...]:
    """For each rate, the highest of the compared `groups` against the lowest, if that is a gap."""
    found = []
    for measure in measures:
        rates = {
            group.group: rate
            for group in groups
            if (rate := group.rates[measure]).value is not None
            and group.count >= SMALL_SHARE * known
        }
        if len(rates) < 2 or any(group.gaps[measure].verdict == "gap" for group in groups):
            continue
        lower, *_, higher = sorted(rates, key=lambda key: rates[key].figures)
        # The data picked the pair, so every pair counts as a test.
        z = critical_value(ALPHA / (families * len(rates) ** 2))
        if _is_gap(rates[higher], rates[lower], z, tolerance):
            found.append(PairGap(measure, higher, lower))
    return tuple(found)


def _is_gap(higher: Estimate, lower: Estimate, z: float, tolerance: float) -> bool:
    (top, top_low, _), (bottom, _, bottom_high) = np.array([higher.figures, lower.figures], float)
    reach = math.hypot(top - top_low, bottom_high - bottom) * z / Z
    if top - bottom <= reach:
        return False
    difference = top - bottom + np.array([0, -reach, reach])
    return bool(verdicts_of(difference, np.array(0.0), tolerance, level_of(top, bottom)) == "gap")
