"""`unlid.triage`: from scores to a queue for people to review. It takes no action."""

import os
from pathlib import Path
from typing import Any, Unpack, get_args

import numpy as np

from unlid.errors import InputError, check_choice, checked_int, checked_seed
from unlid.estimates import FEWEST_SHOWN, Flags, Floats, Integers, Mean, Proportion, estimates
from unlid.fairness.grouping import Grouping
from unlid.fairness.triage.burdens import burdens_of
from unlid.fairness.triage.queue import check_queue_path, read_verdicts, write_queue
from unlid.fairness.triage.result import CurvePoint, Triage
from unlid.fairness.triage.threshold import Threshold, for_capacity, for_costs
from unlid.files.tables.arguments import Names, PerColumn, number, several
from unlid.files.tables.direction import Direction, settled, sign
from unlid.files.tables.options import Reading
from unlid.files.tables.rows import open_rows
from unlid.report.table_result import logged

_FEWEST_ROWS = 10
_FEWEST_FOR_COSTS = 100
_CURVE_SHARES = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1.0)


def triage(
    source: Any,
    *,
    score: str,
    direction: Direction | None = None,
    outcome: str | None = None,
    positive: PerColumn | None = None,
    blank: PerColumn | None = None,
    group: Names | None = None,
    capacity: int | float | str | None = None,
    miss_cost: float | str | None = None,
    alarm_cost: float | str | None = None,
    threshold: float | str | None = None,
    queue: str | os.PathLike[str] | None = None,
    context: Names | None = None,
    verdicts: Any = None,
    bands: PerColumn | None = None,
    min_group: int = FEWEST_SHOWN,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> Triage:
    """Pick the score at which people review a case, and show what that catches and whom it burdens.

    Rows without an outcome are the open cases, and the others show how well the threshold does.
    If every row has an outcome, or none, all are open.

    Args:
        source: A table, as for `audit`, which has the arguments that are not described here.
        direction: Whether "higher" scores, the default, or "lower" ones are the urgent ones.
        capacity: How many open cases reviewers can take, or a share of them such as "5%".
        miss_cost: What a real case costs if it is not reviewed.
        alarm_cost: What a false alarm costs. The default is 1.
        threshold: A threshold of your own. Of several limits, the strictest holds.
        queue: A new CSV file, for the cases to review.
        context: The columns that reviewers are shown.
        verdicts: Such a queue, with yes or no in its verdict column.
    """
    seed, groups = checked_seed(seed), several(group)
    check_choice("direction", direction, (None, *get_args(Direction)))
    fewest = checked_int("min_group", min_group, 1, 10**6)
    costs = _costs(miss_cost, alarm_cost, outcome)
    if capacity is None and costs is None and threshold is None and verdicts is None:
        raise InputError("Say where review starts, with `capacity`, `miss_cost` or `threshold`.")
    if context and queue is None:
        raise InputError("`context` is for the `queue`. Name a file for that too.")
    if path := None if queue is None else Path(queue).expanduser():
        check_queue_path(path)

    with open_rows(
        source, [score, outcome, *groups], reading, features=False, bands=bands, blank=blank
    ) as rows:
        shown = [*map(rows.table.find, several(context))]
        rows = rows.having(score, ~np.isnan(rows.numbers(score)), _FEWEST_ROWS)
        written, generator = rows.numbers(score), np.random.default_rng(seed)
        if np.ptp(written) == 0:
            raise InputError(f"“{score}” is constant, so it ranks no case above another.")
        truth = rows.yes_or_no(outcome, positive)[0] if outcome else np.full(len(rows), -1)
        if outcome and direction is None:
            auc = Mean.auc(written[truth >= 0], truth[truth >= 0] == 1).estimate()
            direction = settled(None, auc, rows[score].name, rows[outcome].name)
        scores = (side := sign(direction or "higher")) * written
        tie_breakers, is_chooser = generator.random(len(rows)), generator.random(len(rows)) < 0.5
        is_open = truth < 0 if (truth < 0).any() else np.ones(len(rows), dtype=bool)
        is_tested = (truth >= 0) & ~(is_chooser & bool(costs))
        limits = (
            {}
            if threshold is None
            else {"threshold": Threshold(side * number("threshold", threshold))}
        )
        if capacity is not None:
            _check_open(is_open, _cases(capacity, is_open), outcome)
            limits["capacity"] = for_capacity(
                scores[is_open], tie_breakers[is_open], _cases(capacity, is_open)
            )
        if costs:
            limits["costs"] = _cheapest(scores, truth, (truth >= 0) & is_chooser, costs)
        reviews, inputs = (
            (None, []) if verdicts is None else read_verdicts(verdicts, rows, written, reading)
        )
        reason = max(limits, key=limits.__getitem__, default="queue")
        if limits:
            cut, is_flagged = limits[reason], limits[reason].passes(scores, tie_breakers)
        else:  # The queue that was reviewed says where review started.
            is_flagged = np.asarray(reviews) > -2
            cut = Threshold(float(scores[is_flagged].min()))
            is_flagged |= ~is_open & (scores >= cut.score)
        grouping, tested = (
            Grouping.of(rows, groups, bands) if groups else None,
            np.where(is_tested, truth, -1),
        )
        burdens = burdens_of(grouping, is_flagged, tested, is_open, reviews, fewest)
        if path:
            ranked = np.lexsort([tie_breakers, scores])[::-1]
            write_queue(path, rows, ranked[(is_flagged & is_open)[ranked]], written, shown)

    result = Triage(
        source=rows.table.name,
        count=len(rows),
        seed=seed,
        **logged(rows.log),
        score=rows[score].name,
        threshold=side * cut.score + 0 if np.isfinite(cut.score) else None,
        splits_tie=cut.tie_breaker > 0,
        chosen_by=reason,
        costs=costs,
        by=tuple(rows[name].name for name in groups),
        overall=burdens[-1],
        groups=tuple(burdens[:-1]),
        stops=_stops(scores[is_tested], tie_breakers[is_tested], truth[is_tested], side),
        queue=path.name if path else None,
        direction=direction or "higher",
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


def _check_open(is_open: Flags, capacity: int, outcome: str | None) -> None:
    if is_open.sum() < min(capacity, len(is_open) / 100):
        raise InputError(
            f"Only {is_open.sum():,} rows have no “{outcome}”, and those are the open cases: fewer "
            "than the `capacity`. If they are strays, remove them, or give `blank` no."
        )


def _cheapest(
    scores: Floats, truth: Integers, used: Flags, costs: tuple[float, float]
) -> Threshold:
    if (truth >= 0).sum() < _FEWEST_FOR_COSTS:
        raise InputError(
            f"Costs take at least {_FEWEST_FOR_COSTS} rows with an outcome. Use `capacity`."
        )
    return for_costs(scores[used], truth[used], *costs)


def _stops(
    scores: Floats, tie_breakers: Floats, truth: Integers, side: int
) -> tuple[CurvePoint, ...]:
    if not len(scores):
        return ()
    order = np.lexsort([tie_breakers, scores])[::-1]
    wanted = np.ceil(np.multiply(_CURVE_SHARES, len(order))).astype(np.int64)
    sizes = np.unique(np.maximum(wanted, min(FEWEST_SHOWN, len(order))))
    hits = truth[order].cumsum()[sizes - 1]
    caught, real = (
        estimates(Proportion(hits, whole).interval) for whole in (0 * sizes + truth.sum(), sizes)
    )
    return tuple(
        map(
            CurvePoint,
            (sizes / len(order)).tolist(),
            (side * scores[order][sizes - 1] + 0).tolist(),
            caught,
            real,
        )
    )
