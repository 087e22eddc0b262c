"""Impact ratios as New York City's Local Law 144 lays them out, and the four-fifths rule."""

import numpy as np

from unlid.estimates import (
    ALPHA,
    UNDEFINED,
    Flags,
    Floats,
    Integers,
    Proportion,
    critical_value,
    estimates,
    ratio_of,
)
from unlid.fairness.audit.result import Effect, Group, GroupTable, Impact

FOUR_FIFTHS = 0.8
SMALL_SHARE = 0.02  # The law lets a category below this be left out of the ratios.


def large_groups(sizes: Integers, is_judged: Flags, known: int | None = None) -> Flags:
    """Those with 2% of the `known` people; or, where none has, the larger half."""
    is_large: Flags = is_judged & (sizes >= SMALL_SHARE * (known or sizes[is_judged].sum()))
    if is_large.any() or not is_judged.any():
        return is_large
    return is_judged & (sizes >= np.median(sizes[is_judged]))


def is_large(table: GroupTable, group: Group) -> bool:
    return group.count >= SMALL_SHARE * table.known


def is_surely_behind(group: Group, effect: Effect) -> bool:
    """Whether it has a gap in selection to the reference, and one against it."""
    gap = group.gaps.get("selection")
    return (
        gap is not None
        and gap.verdict == "gap"
        and ((gap.difference.value or 0) < 0) == (effect == "helps")
    )


def _over_best(favoured: Proportion, best: int) -> Floats:
    return ratio_of(favoured.interval, favoured.interval[:, [best]])


def impacts(
    selection: Proportion, is_judged: Flags, known: int, effect: Effect, families: int
) -> tuple[int, list[Impact]]:
    """The most favoured group, which is never a small or unknown one; and each one's impact."""
    whole = selection.whole
    part = selection.part if effect == "helps" else whole - selection.part
    rates = np.where(large_groups(whole, is_judged, known), part / np.maximum(whole, 1), -1)
    best = int(np.lexsort([whole, is_judged, rates])[-1])
    if not is_judged.any():
        return best, [Impact(UNDEFINED, False, False)] * len(whole)
    ratio = _over_best(Proportion(part, whole), best)
    ratio[:, best] = ratio[0, best]
    # Any group might have come out highest by chance, so every pair counts as a test.
    strict = Proportion(part, whole, critical_value(ALPHA / (families * int(is_judged.sum()) ** 2)))
    surely = _over_best(strict, best)[2] < FOUR_FIFTHS
    below = ratio[0] < FOUR_FIFTHS - 1e-12
    return best, [*map(Impact, estimates(ratio), below.tolist(), surely.tolist())]
