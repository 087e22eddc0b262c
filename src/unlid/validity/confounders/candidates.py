"""Which columns are held fixed, and which of them are scores that a gap may run through."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from unlid.files.tables.features import Feature, require_features
from unlid.files.tables.names import names_pay, names_protected, names_score, share_a_word
from unlid.files.tables.rows import Rows
from unlid.files.tables.values import are_few, distinct
from unlid.models.tabular.learners import Target
from unlid.models.tabular.outcomes import Outcome
from unlid.models.tabular.restatements import decides, is_monotone, restates
from unlid.models.tabular.screening import formula_columns

_MOST_GRADES = 30


def held_columns(
    rows: Rows, name: str, outcome: Outcome, seed: int, *, named: bool
) -> list[Feature]:
    """Unless the user `named` them: less those that restate the outcome, or the column `name`."""
    columns = rows.features()
    if named:
        return columns
    exposure, is_pay = Feature.of(rows[name]), not outcome.names and names_pay(outcome.name)
    reasons: dict[str, Callable[[Feature], bool]] = {
        "restating the outcome": lambda column: restates(column, outcome.target, seed),
        "being another measure of pay": lambda column: _is_pay(column) and is_pay,
        f"restating “{name}”": lambda column: _respells(column, exposure),
    }
    for reason, applies in reasons.items():
        passed = [column.name for column in columns if applies(column)]
        rows.log.pass_over(passed, reason)
        columns = [column for column in columns if column.name not in passed]
    return require_features(columns, rows.table.name, rows.log)


def _is_pay(column: Feature) -> bool:
    """A bonus or a compa-ratio holds the very gap that is asked about. A pay grade does not."""
    return (
        names_pay(column.name) and column.levels is None and distinct(column.values) > _MOST_GRADES
    )


def _respells(column: Feature, exposure: Feature) -> bool:
    """As "is_male" does "sex". A department of women alone is no such thing, so names count too."""
    is_related = share_a_word(column.name, exposure.name) or (
        names_protected(column.name) and names_protected(exposure.name)
    )
    if not is_related:
        return False
    own, other = (feature.strata(len(column.values))[0] for feature in (exposure, column))
    follows = len(np.unique(own * (other.max() + 1) + other)) == len(np.unique(own))
    return follows and (own.max() < len(own) / 5 or is_monotone(column, Target(exposure.values)))


def deciding_scores(columns: Sequence[Feature], outcome: Target, seed: int) -> tuple[str, ...]:
    """Those that are named as scores, all but decide the outcome, or are terms of its formula."""
    terms = [] if outcome.classes else formula_columns(columns, outcome, seed)
    if not outcome.classes and not terms and outcome.values.min() > 0:
        logged = [
            replace(column, values=np.log(column.values))
            if column.levels is None and (column.values > 0).all()
            else column
            for column in columns
        ]
        terms = formula_columns(logged, Target(np.log(outcome.values)), seed)
    return tuple(
        column.name
        for column in columns
        if names_score(column.name)
        or (column.name in terms and column.levels is None and not are_few(column.values))
        or decides(column, outcome, seed)
    )
