"""Impact ratios as New York City's Local Law 144 lays them out, and the four-fifths rule."""

import numpy as np

from unlid.estimates import ALPHA, Flags, Share, critical_value, estimates
from unlid.fairness.audit.result import Effect, Impact

FOUR_FIFTHS = 0.8
SMALL_SHARE = 0.02  # The law lets a category below this be left out of the ratios.


def impacts(
    selection: Share, is_known: Flags, effect: Effect, families: int
) -> tuple[int, list[Impact | None]]:
    """The most favoured group, which is never a small or unknown one; and each one's impact."""
    whole = selection.whole
    part = selection.part if effect == "helps" else whole - selection.part
    is_large = is_known & (whole >= SMALL_SHARE * whole.sum())
    if not is_large.any():
        is_large = is_known & (whole >= np.median(whole[is_known]))
    best = int(np.where(is_large, part / whole, -1).argmax())
    ratio = Share(part, whole).over(Share(part, whole)[[best]])
    ratio[:, best] = ratio[0, best]
    # Any group might have come out highest by chance, so every pair counts as a test.
    strict = Share(part, whole, critical_value(ALPHA / (families * len(whole) ** 2)))
    surely = strict.over(strict[[best]])[2] < FOUR_FIFTHS
    below = ratio[0] < FOUR_FIFTHS - 1e-12
    rows = zip(is_known, estimates(ratio), below.tolist(), surely.tolist(), strict=True)
    return best, [Impact(each, low, sure) if known else None for known, each, low, sure in rows]
