"""What an audit asks of DuckDB: which columns it converts, and which numbers it merges."""

from dataclasses import replace

import numpy as np

from unlid.errors import InputError
from unlid.estimates import quantiles
from unlid.fairness.audit.roles import Roles
from unlid.files.tables.arguments import Edges
from unlid.files.tables.attributes import MAX_VALUES, default_edges, no_groups, sentinels
from unlid.files.tables.bands import has_many_numbers, round_edges
from unlid.files.tables.cells import Cells, Key, TooManyCellsError, count_cells
from unlid.files.tables.direction import Direction, sign
from unlid.files.tables.questions import Questions
from unlid.files.tables.spelling import folded
from unlid.files.tables.table import Table

_MANY = 256  # Distinct numbers in the first rows, past which DuckDB converts and merges them.
_EXACT_ROWS = 200_000  # Up to here no scores are merged.
_STEPS = 128  # Bins for each unit of log-odds. More give a finer AUC, and more cells.
_COARSE = 0.02  # The share of the people that one cell of merged scores may hold.


def count_columns(
    table: Table, roles: Roles, given: Edges, questions: Questions
) -> tuple[Cells, Edges, float | None]:
    """One pass; and one more for an attribute of many numbers, or for an exact median."""
    edges, keys = dict(given), []
    heads = table.heads([*roles.groups, *roles.labelled, *filter(None, [roles.score])])
    for name, head in zip(roles.labelled, table.heads(roles.labelled), strict=True):
        if len(head) > MAX_VALUES:
            raise InputError(
                f"“{name}” has over {MAX_VALUES:,} values, so it holds no decisions or outcomes. "
                "If these are scores, use `score` and `threshold`."
            )
    for name, head in zip(roles.groups, heads, strict=False):
        key = Key(name)
        if len(head) > _MANY and has_many_numbers(head) and edges.get(name) != ():
            survey = count_cells(table, [Key(name, numeric=True, steps=_STEPS)], roles.weight)
            (values,), people = survey.columns, survey.people
            if name not in edges:
                edges[name] = round_edges(values.numbers(strict=False), people)
                with questions.gathering():
                    edges[name] = default_edges(values, people)
            if edges[name]:
                apart = [cut for code in sentinels(values) for cut in (code, code + 0.5)]
                key = Key(name, numeric=True, steps=0, cuts=(*edges[name], *apart))
        if not key.numeric and len(head) > MAX_VALUES and len({*map(folded, head)}) > MAX_VALUES:
            raise no_groups(name, f"over {MAX_VALUES:,}")
        keys.append(key)
    keys += map(Key, roles.labelled)
    if roles.score is None:
        return count_cells(table, keys, roles.weight), edges, None
    cells, median = _with_scores(table, keys, roles, many=len(heads[-1]) > _MANY)
    return cells, edges, median


def _with_scores(
    table: Table, keys: list[Key], roles: Roles, *, many: bool
) -> tuple[Cells, float | None]:
    name, cuts = str(roles.score), () if roles.threshold is None else (roles.threshold,)
    merging = Key(name, numeric=True, steps=_STEPS, cuts=cuts, cut_above=roles.direction == "lower")
    key = (
        merging if many and table.has_more_rows_than(_EXACT_ROWS, name) else Key(name, numeric=many)
    )

    def counted(key: Key) -> Cells:
        return count_cells(table, [*keys, key], roles.weight)

    try:
        cells = counted(key)
    except TooManyCellsError:
        cells = counted(key := replace(merging, steps=_STEPS / 16))
    score = cells.columns[-1]
    if key == merging and (merged := score.merged()).any():
        places = np.unique(score.numbers()[merged], return_inverse=True)[1]
        if np.bincount(places, cells.people[merged]).max() > _COARSE * cells.people.sum():
            cells = counted(key := replace(key, steps=32 * _STEPS))
    if roles.decision or roles.threshold is not None:
        return cells, None
    direction = roles.direction or "higher"
    low, high = _middle(cells, direction)
    if low < high:
        cells = counted(replace(key, apart=(low, high)))
    return cells, _middle(cells, direction)[0]


def _middle(cells: Cells, direction: Direction) -> tuple[float, float]:
    """The least and the greatest score of the cell that holds the median."""
    score = cells.columns[-1]
    numbers = score.numbers()
    order = np.argsort(sign(direction) * numbers)[: np.isfinite(numbers).sum()]
    if not cells.people[order].any():
        return np.nan, np.nan
    low = float(quantiles(numbers[order], cells.people[order], 0.5))
    return low, float(score.highest()[numbers == low].max())
