"""Whom a threshold sends to review, catches and falsely alarms, by group."""

import numpy as np

from unlid.estimates import ALPHA, UNDEFINED, Flags, Integers, Proportion, adjusted, estimates
from unlid.fairness.grouping import Grouping
from unlid.fairness.triage.result import GroupLoad


def burdens_of(
    grouping: Grouping | None,
    is_flagged: Flags,
    truth: Integers,
    is_open: Flags,
    reviews: Integers | None,
    fewest: int,
) -> list[GroupLoad]:
    """Of each group, and then of everyone. No rate is of under `fewest` cases of its kind."""
    keys = [*(grouping.keys if grouping else ()), ()]
    reviews = np.full(len(truth), -2) if reviews is None else reviews
    sizes = np.r_[np.bincount(grouping.group_ids) if grouping else [], len(truth)].astype(np.int64)
    is_small = np.r_[sizes[:-1] < fewest, False]
    populations = {"open": is_open, "past": truth >= 0, "reviewed": reviews >= 0}
    folded = np.zeros((len(truth),), dtype=bool)
    host_of = np.zeros(len(truth), np.int64)

    def count(chosen: Flags, population: str) -> Integers:
        if grouping is None:
            return np.array([chosen.sum()])
        cases = populations[population]
        own = np.bincount(grouping.group_ids[cases], minlength=len(keys) - 1)
        hosts = _hosts(grouping, own, fewest)[grouping.group_ids]
        is_folded = cases & (hosts != grouping.group_ids)
        folded[is_folded], host_of[is_folded] = True, hosts[is_folded]
        found = np.bincount(hosts[chosen], minlength=len(own))
        return np.array([*found * (own >= fewest), chosen.sum()])

    def share(part: Flags, whole: Flags, population: str = "past") -> Proportion:
        return Proportion(count(part & whole, population), count(whole, population))

    shares = {
        "queued": share(is_flagged, is_open, "open"),
        "caught": share(is_flagged, truth == 1),
        "false_alarm": share(is_flagged, truth == 0),
        "real": share(truth == 1, is_flagged & (truth >= 0)),
        "overturned": share(reviews == 0, reviews >= 0, "reviewed"),
    }
    stacked, is_known = (
        Proportion.stacked(shares.values()),
        np.r_[grouping.is_known if grouping else [], 0],
    )
    part, whole = ((counts * is_known).astype(np.int64) for counts in (stacked.part, stacked.whole))
    others = Proportion(part.sum(1)[:, None] - part, whole.sum(1)[:, None] - whole)
    adjusted_p = adjusted(p_values := Proportion(part, whole).differs_from(others), len(shares))
    is_unlike = (adjusted_p < ALPHA) & ~np.isnan(p_values)
    rates = {name: estimates(found.interval) for name, found in shares.items()}
    waiting, includes = (
        count(reviews == -1, "open"),
        np.bincount(host_of[folded], minlength=len(keys)),
    )
    return [
        GroupLoad(key, {}, dict.fromkeys(shares, UNDEFINED), (), 0, int(sizes[at]))
        if is_small[at]
        else GroupLoad(
            group=key,
            counts={
                name: (int(found.part[at]), int(found.whole[at])) for name, found in shares.items()
            },
            rates={name: found[at] for name, found in rates.items()},
            unlike_rest=tuple(
                name for name, flag in zip(shares, is_unlike[:, at], strict=True) if flag
            ),
            waiting=int(waiting[at]),
            count=int(sizes[at]),
            includes=int(includes[at]),
        )
        for at, key in enumerate(keys)
    ]


def _hosts(grouping: Grouping, sizes: Integers, fewest: int) -> Integers:
    """For each group, the one that it is counted in.

    The totals have to match the queue. So small groups that subtraction would reveal are counted
    with the unknown, or else with the smallest of the others.
    """
    hosts, is_small = np.arange(len(sizes)), sizes < fewest
    if 0 < sizes[is_small].sum() < fewest and not is_small.all():
        hosts[is_small] = np.lexsort([sizes, grouping.is_known, is_small])[0]
    return hosts
