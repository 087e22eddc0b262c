"""Which columns are held fixed, and which of them are scores that a gap may run through."""

from collections.abc import Callable, Sequence

import numpy as np

from unlid.files.tables.features import Feature, require_features
from unlid.files.tables.names import names_protected, names_score, share_a_word
from unlid.files.tables.rows import Rows
from unlid.models.tabular.learners import Target
from unlid.models.tabular.restatements import decides, is_monotone, restates


def held_columns(
    rows: Rows, name: str, outcome: Target, seed: int, *, named: bool
) -> list[Feature]:
    """Unless the user `named` them: less those that restate the outcome, or the column `name`."""
    columns = rows.features()
    if named:
        return columns
    exposure = Feature.of(rows[name])
    reasons: dict[str, Callable[[Feature], bool]] = {
        "restating the outcome": lambda column: restates(column, outcome, seed),
        f"restating “{name}”": lambda column: _respells(column, exposure),
    }
    for reason, applies in reasons.items():
        passed = [column.name for column in columns if applies(column)]
        rows.log.pass_over(passed, reason)
        columns = [column for column in columns if column.name not in passed]
    return require_features(columns, rows.table.name, rows.log)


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
    return tuple(
        column.name
        for column in columns
        if names_score(column.name) or decides(column, outcome, seed)
    )
