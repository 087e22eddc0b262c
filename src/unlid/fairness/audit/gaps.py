"""Each group against the reference: how far apart, how surely, and the verdict."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from unlid.estimates import (
    ALPHA,
    UNDEFINED,
    Flags,
    Floats,
    Integers,
    Proportion,
    Z,
    adjusted,
    estimates,
)
from unlid.fairness.audit.result import Gap, Group, GroupTable, Verdict

# Below this rate the tolerance shrinks in proportion, so that 5 points become four fifths.
RARE = 0.25

_RULED_OUT = 2.5  # Times that tolerance: at the default, "no gap" rules out twice as often.
_ORDER: tuple[Verdict, ...] = ("gap", "borderline", "too few", "withheld", "no gap")


@dataclass(frozen=True, eq=False)
class Comparison:
    """Arrays of measures × groups. Differences and ratios stack values, lows and highs."""

    names: tuple[str, ...]
    difference: Floats
    ratio: Floats
    p_values: Floats
    level: Floats  # See `level_of`.
    spread: Floats  # For each measure, the variance that one person adds to a group's figure.

    @classmethod
    def of(
        cls, shares: dict[str, Proportion], reference: int, is_known: Flags | slice = slice(None)
    ) -> "Comparison":
        ours = Proportion.stacked(shares.values())
        theirs, known = ours[:, [reference]], ours[:, is_known]
        people = shares["selection"].whole[is_known].sum()
        rate = (known.part.sum(1) + 2) / (known.whole.sum(1) + 4)
        return cls(
            tuple(shares),
            ours.minus(theirs),
            ours.over(theirs),
            ours.differs_from(theirs),
            level_of(ours.interval[0], theirs.interval[0]),
            rate * (1 - rate) * people / np.maximum(known.whole.sum(1), 1),
        )


def level_of(one: Floats, other: Floats) -> Floats:
    """The higher of two rates; or of their complements, where those are the rarer events."""
    return np.asarray(np.minimum(np.maximum(one, other), 1 - np.minimum(one, other)))


def judged(
    comparison: Comparison,
    sizes: Integers,
    is_known: Flags,
    reference: int,
    tolerance: float,
    families: int,
) -> list[dict[str, Gap]]:
    """For each group, its gap in each measure. The reference has none.

    The tests of unknown groups are a family apart, so that they move no other group's verdict.
    """
    p_values = comparison.p_values.copy()
    p_values[:, reference] = np.nan
    adjusted_p = np.full_like(p_values, np.nan)
    for family in (is_known, ~is_known):
        if family.any():
            adjusted_p[:, family] = adjusted(p_values[:, family], families)
    adjusted_p[np.isnan(p_values)] = np.nan
    verdicts = verdicts_of(comparison.difference, adjusted_p, tolerance, comparison.level)
    needed = _needed(comparison, sizes, reference, tolerance)
    columns = zip(
        estimates(comparison.difference),
        estimates(comparison.ratio),
        *(np.where(np.isnan(p), None, p).ravel().tolist() for p in (p_values, adjusted_p)),  # type: ignore[call-overload]
        verdicts.ravel().tolist(),
        np.where(verdicts == "too few", needed, None).ravel().tolist(),  # type: ignore[call-overload]
        strict=True,
    )
    gaps = [Gap(*fields) for fields in columns]
    return [
        {} if at == reference else dict(zip(comparison.names, gaps[at :: len(sizes)], strict=True))
        for at in range(len(sizes))
    ]


def _limits(tolerance: float, level: Floats | float) -> tuple[Floats, Floats]:
    """The difference that is a gap, and the one that an interval has to rule out for no gap."""
    limit = tolerance * np.where(np.greater(level, 0), np.minimum(1, np.divide(level, RARE)), 1)
    return limit, np.minimum(tolerance, _RULED_OUT * limit)


def verdicts_of(
    difference: Floats, adjusted_p: Floats, tolerance: float, level: Floats | float = 1
) -> np.typing.NDArray[np.str_]:
    """Without a `level`, rare events are judged by their difference alone."""
    value, low, high = difference
    (limit, ruled_out), reach = _limits(tolerance, level), np.maximum(-low, high)
    is_sure, is_beyond = adjusted_p < ALPHA, np.abs(value) > limit + 1e-12
    conditions = [is_sure & is_beyond, is_sure & (reach > limit), ~is_beyond & (reach <= ruled_out)]
    return np.select(conditions, ["gap", "borderline", "no gap"], "too few")


def is_unjudged(table: GroupTable, group: Group, measure: str, tolerance: float) -> bool:
    """Whether a comparison with too few people cannot even rule out twice the tolerance."""
    gap = group.gaps[measure]
    if gap.difference.value is None:
        return True
    rates = [
        member.rates.get(measure, UNDEFINED).value for member in (group, table[table.reference])
    ]
    level = 1 if None in rates else level_of(*np.array(rates, dtype=float))
    figures = np.array(gap.difference.figures, dtype=float)
    return bool(verdicts_of(figures, np.array(1.0), 2 * tolerance, level) != "no gap")


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=_ORDER.index, default="too few")


def _needed(comparison: Comparison, sizes: Integers, reference: int, tolerance: float) -> Integers:
    """The group size that brings the interval within the tolerance, to two digits.

    If the reference is too small for that, it is the size that both would need.
    """
    distance = np.nan_to_num(np.abs(comparison.difference[0]))
    limit, ruled_out = _limits(tolerance, comparison.level)
    room = np.maximum(np.where(distance < limit, ruled_out - distance, limit), limit / 4)
    alone = Z**2 * comparison.spread[:, None] / np.where(room > 0, room, 1e-3) ** 2
    scarce = np.maximum(1 - alone / max(sizes[reference], 1), 0.5)
    needed = np.clip(np.maximum(alone / scarce, 1.25 * sizes), 1, 1e15)
    unit = 10 ** np.maximum(np.floor(np.log(needed) / math.log(10)) - 1, 0)
    return np.asarray(np.ceil(needed / unit) * unit, dtype=np.int64)
