"""`unlid.drift`: how new rows differ from old ones."""

from typing import Any, Unpack

import numpy as np

from unlid import progress
from unlid.errors import InputError, checked_seed
from unlid.estimates import ALPHA, adjusted
from unlid.files.tables.arguments import Names, PerColumn, several, share
from unlid.files.tables.features import take
from unlid.files.tables.options import Reading
from unlid.models.tabular.learners import Target
from unlid.models.tabular.restatements import leaks
from unlid.report.table_result import logged
from unlid.validity.drift.columns import movement
from unlid.validity.drift.pairing import DriftOptions, Pair, two_periods, two_tables
from unlid.validity.drift.relation import Periods
from unlid.validity.drift.result import ColumnDrift, Drift, Relation

_OTHERS = 0.2 * ALPHA  # The risk of a false alarm from the inputs together, and from the relation.
_ROWS_FOR_INPUTS = 10_000
_ROWS_FOR_RELATION = 50_000
_RARE = 5  # Missing, new, rare and extreme values count at this fraction of the tolerance.


def drift(
    old: Any,
    new: Any = None,
    *,
    outcome: str | None = None,
    positive: PerColumn | None = None,
    blank: PerColumn | None = None,
    time: str | None = None,
    at: object = None,
    date_format: str | None = None,
    tolerance: float | str = 0.05,
    features: Names | None = None,
    drop: Names | None = None,
    weight: str | None = None,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> Drift:
    """Show which columns differ between two tables, or two periods of one.

    Args:
        old: A table, as for `audit`, which has the arguments that are not described here.
        new: Another, unless `time` splits the first, or `sheet` names two of its sheets.
        outcome: Also test whether it relates to the other columns as it did.
        time: The column that orders the rows, or "row" for the table's order.
        at: Where the new period starts. The default is the middle.
        date_format: Such as "%d/%m/%Y", where dates could be read two ways.
        tolerance: The share of a column's rows that has to move before it counts.
        features: The columns to compare. The default is all of them.
        drop: Columns not to compare.
    """
    seed, tolerance = checked_seed(seed), share("tolerance", tolerance)
    if new is None and time is None and len(several(reading.get("sheet"))) == 2:
        new = old
    if (new is None) == (time is None) or (at is not None and time is None):
        raise InputError(
            "Give two tables; or one, with the `time` that splits it or `sheet` twice."
        )
    options = DriftOptions(outcome, positive, blank, features, drop, weight, reading)
    pair = (
        two_tables(old, new, options)
        if time is None
        else two_periods(old, time, at, date_format, options)
    )
    inputs = pair.features[:-1] if outcome else pair.features
    periods = Periods(
        inputs, np.flatnonzero(~pair.is_new), np.flatnonzero(pair.is_new), _ROWS_FOR_INPUTS, seed
    )
    relation, leaking = _relation(pair, tolerance, seed) if outcome else (None, [])
    result = Drift(
        source=pair.names[0],
        count=len(pair.is_new),
        seed=seed,
        **logged(pair.log),
        new=pair.names[1],
        rows=(int((~pair.is_new).sum()), int(pair.is_new.sum())),
        tolerance=tolerance,
        columns=_columns(pair, tolerance),
        added=pair.added,
        removed=pair.removed,
        inputs=periods.inputs(_OTHERS)[0] if periods.is_usable else None,
        relation=relation,
        leaks=tuple(leaking),
    )
    result.protect(*pair.paths)
    return result


def _columns(pair: Pair, tolerance: float) -> tuple[ColumnDrift, ...]:
    progress.step("Comparing the columns")
    moves = [movement(feature[~pair.is_new], feature[pair.is_new]) for feature in pair.features]
    p_values = np.array([p for move in moves for p, _ in move.tests.values()])
    adjusted_p = iter(adjusted(p_values, ALPHA / (ALPHA - _OTHERS)).tolist())
    columns = []
    for feature, move in zip(pair.features, moves, strict=True):
        tests = {name: (next(adjusted_p), size) for name, (_, size) in move.tests.items()}
        reasons = tuple(
            name
            for name, (p, size) in tests.items()
            if p < ALPHA and size > tolerance / (1 if name in ("values", "words") else _RARE)
        )
        if "values" in reasons or "words" in reasons:  # These two only add what those miss.
            reasons = tuple(name for name in reasons if name not in ("rare values", "extremes"))
        least = min(p for p, _ in tests.values())
        columns.append(
            ColumnDrift(
                feature.name,
                bool(reasons),
                reasons,
                move.effect,
                least,
                move.change,
                move.missing,
                move.new_categories,
                move.new_share,
            )
        )
    return tuple(sorted(columns, key=lambda column: (not column.drifted, -column.size)))


def _relation(pair: Pair, tolerance: float, seed: int) -> tuple[Relation | None, list[str]]:
    *inputs, outcome = pair.features
    target, is_known = Target(outcome.values, len(outcome.levels or ())), ~np.isnan(outcome.values)
    old, new = (np.flatnonzero(is_known & side) for side in (~pair.is_new, pair.is_new))
    periods = Periods(inputs, old, new, _ROWS_FOR_RELATION, seed)
    if not periods.is_usable:
        pair.log.assume(f"Too few rows have “{outcome.name}” to test how it relates to the inputs.")
        return None, []
    known = np.r_[old, new][:: 1 + (len(old) + len(new)) // _ROWS_FOR_RELATION]
    return periods.relation(outcome.name, target, tolerance, _OTHERS), leaks(
        take(inputs, known), target[known], seed
    )
