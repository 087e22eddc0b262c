"""`unlid.triage`: from scores to a queue for people to review. It takes no action."""

import os
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from unlid.errors import InputError, checked_seed
from unlid.estimates import ALPHA, Flags, Floats, Integers, Share, adjusted, estimates
from unlid.fairness.members import Members
from unlid.fairness.triage.queue import check_queue_path, read_verdicts, write_queue
from unlid.fairness.triage.result import Burden, Stop, Triage
from unlid.fairness.triage.threshold import Threshold, for_capacity, for_costs
from unlid.files.tables.arguments import Names, PerColumn, number, several
from unlid.files.tables.options import Reading
from unlid.files.tables.rows import Rows, open_rows

_FEWEST_ROWS = 10
_FEWEST_FOR_COSTS = 100
_STOPS = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1.0)


def triage(
    source: Any,
    *,
    score: str,
    outcome: str | None = None,
    positive: PerColumn | None = None,
    group: Names | None = None,
    capacity: int | float | str | None = None,
    miss_cost: float | str | None = None,
    alarm_cost: float | str | None = None,
    threshold: float | str | None = None,
    queue: str | os.PathLike[str] | None = None,
    context: Names | None = None,
    verdicts: Any = None,
    bands: PerColumn | None = None,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> Triage:
    """Pick the score at which people review a case, and show what that catches and whom it burdens.

    Rows without an outcome are the open cases, and the others show how well the threshold does.
    If every row has an outcome, or none, all are open.

    Args:
        source: A table, as for `audit`, which has the arguments that are not described here.
        capacity: How many open cases reviewers can take, or a share of them such as "5%".
        miss_cost: What a real case costs if it is not reviewed.
        alarm_cost: What a false alarm costs. The default is 1.
        threshold: A threshold of your own. Of several limits, the strictest holds.
        queue: A new CSV file, for the cases to review.
        context: The columns that reviewers are shown.
        verdicts: Such a queue, with yes or no in its verdict column.
    """
    seed, groups = checked_seed(seed), several(group)
    costs = _costs(miss_cost, alarm_cost, outcome)
    if capacity is None and costs is None and threshold is None and verdicts is None:
        raise InputError("Say where review starts, with `capacity`, `miss_cost` or `threshold`.")
    if context and queue is None:
        raise InputError("`context` is for the `queue`. Name a file for that too.")
    if path := None if queue is None else Path(queue).expanduser():
        check_queue_path(path)

    with open_rows(source, [score, outcome, *groups], reading, features=False, bands=bands) as rows:
        shown = [*map(rows.table.find, several(context))]
        rows = rows.having(score, ~np.isnan(rows[score].numbers()), _FEWEST_ROWS)
        scores, generator = rows[score].numbers(), np.random.default_rng(seed)
        if np.ptp(scores) == 0:
            raise InputError(f"“{score}” is constant, so it ranks no case above another.")
        truth = rows.yes_or_no(outcome, positive)[0] if outcome else np.full(len(rows), -1)
        lots, is_chooser = generator.random(len(rows)), generator.random(len(rows)) < 0.5
        is_open = truth < 0 if (truth < 0).any() else np.ones(len(rows), dtype=bool)
        is_tested = (truth >= 0) & ~(is_chooser & bool(costs))
        limits = (
            {} if threshold is None else {"threshold": Threshold(number("threshold", threshold))}
        )
        if capacity is not None:
            limits["capacity"] = for_capacity(
                scores[is_open], lots[is_open], _cases(capacity, is_open)
            )
        if costs:
            limits["costs"] = _cheapest(scores, truth, (truth >= 0) & is_chooser, costs)
        reviews, inputs = (
            (None, []) if verdicts is None else read_verdicts(verdicts, rows, scores, reading)
        )
        reason = max(limits, key=limits.__getitem__, default="queue")
        if limits:
            cut, is_flagged = limits[reason], limits[reason].passes(scores, lots)
        else:  # The queue that was reviewed says where review started.
            is_flagged = np.asarray(reviews) > -2
            cut = Threshold(float(scores[is_flagged].min()))
            is_flagged |= ~is_open & (scores >= cut.score)
        burdens = _burdens(
            rows, groups, bands, is_flagged, np.where(is_tested, truth, -1), is_open, reviews
        )
        if path:
            ranked = np.lexsort([lots, scores])[::-1]
            write_queue(path, rows, ranked[(is_flagged & is_open)[ranked]], scores, shown)

    result = Triage(
        source=rows.table.name,
        count=len(rows),
        seed=seed,
        reading=tuple(rows.notes),
        score=rows[score].name,
        threshold=cut.score if np.isfinite(cut.score) else None,
        splits_tie=cut.lot > 0,
        chosen_by=reason,
        costs=costs,
        by=tuple(rows[each].name for each in groups),
        overall=burdens[-1],
        groups=tuple(burdens[:-1]),
        stops=_stops(scores[is_tested], lots[is_tested], truth[is_tested]),
        queue=path.name if path else None,
    )
    result.protect(*rows.table.paths, *inputs)
    return result


def _costs(miss: object, alarm: object, outcome: str | None) -> tuple[float, float] | None:
    if miss is None and alarm is None:
        return None
    if miss is None or outcome is None:
        raise InputError("Costs need `miss_cost`, and past cases with their `outcome`.")
    costs = number("miss_cost", miss), number("alarm_cost", 1 if alarm is None else alarm)
    if min(costs) <= 0:
        raise InputError("`miss_cost` and `alarm_cost` must be above 0.")
    return costs


def _cases(capacity: object, is_open: Flags) -> int:
    given = number("capacity", capacity)
    is_share = given < 1 or str(capacity).strip().endswith("%")
    if (cases := int(given * is_open.sum() + 1e-9) if is_share else int(given)) < 1:
        raise InputError(
            f"A `capacity` of {capacity} is not one of the {is_open.sum():,} open cases."
        )
    return cases


def _cheapest(
    scores: Floats, truth: Integers, used: Flags, costs: tuple[float, float]
) -> Threshold:
    if (truth >= 0).sum() < _FEWEST_FOR_COSTS:
        raise InputError(
            f"Costs take at least {_FEWEST_FOR_COSTS} rows with an outcome. Use `capacity`."
        )
    return for_costs(scores[used], truth[used], *costs)


def _burdens(
    rows: Rows,
    groups: tuple[str, ...],
    bands: PerColumn | None,
    is_flagged: Flags,
    truth: Integers,
    is_open: Flags,
    reviews: Integers | None,
) -> list[Burden]:
    """Of each group, and then of everyone."""
    members = Members.of(rows, groups, bands) if groups else None
    keys = [*(members.keys if members else ()), ()]
    reviews = np.full(len(rows), -2) if reviews is None else reviews

    def count(chosen: Flags) -> Integers:
        each: Any = np.bincount(members.owners[chosen], minlength=len(keys) - 1) if members else []
        return np.array([*each, chosen.sum()], dtype=np.int64)

    def share(part: Flags, whole: Flags) -> Share:
        return Share(count(part & whole), count(whole))

    shares = {
        "queued": share(is_flagged, is_open),
        "caught": share(is_flagged, truth == 1),
        "false_alarm": share(is_flagged, truth == 0),
        "real": share(truth == 1, is_flagged & (truth >= 0)),
        "overturned": share(reviews == 0, reviews >= 0),
    }
    stacked = Share.stacked(shares.values())
    others = Share(stacked.part[:, -1:] - stacked.part, stacked.whole[:, -1:] - stacked.whole)
    adjusted_p = adjusted(stacked.differs_from(others), len(shares))
    rates, waiting = (
        {name: estimates(each.interval) for name, each in shares.items()},
        count(reviews == -1),
    )
    return [
        Burden(
            group=key,
            counts={
                name: (int(each.part[at]), int(each.whole[at])) for name, each in shares.items()
            },
            rates={name: each[at] for name, each in rates.items()},
            unlike_rest=tuple(
                name for name, p in zip(shares, adjusted_p[:, at], strict=True) if p < ALPHA
            ),
            waiting=int(waiting[at]),
        )
        for at, key in enumerate(keys)
    ]


def _stops(scores: Floats, lots: Floats, truth: Integers) -> tuple[Stop, ...]:
    if not len(scores):
        return ()
    order = np.lexsort([lots, scores])[::-1]
    sizes = np.unique(np.ceil(np.multiply(_STOPS, len(order))).astype(np.int64))
    hits = truth[order].cumsum()[sizes - 1]
    caught, real = (
        estimates(Share(hits, whole).interval) for whole in (0 * sizes + truth.sum(), sizes)
    )
    return tuple(
        map(Stop, (sizes / len(order)).tolist(), scores[order][sizes - 1].tolist(), caught, real)
    )
