"""The cells in which an audit searches for slices."""

from dataclasses import replace

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Integers, tally
from unlid.fairness.audit.counts import Counts, decided
from unlid.fairness.audit.roles import Roles
from unlid.files.tables.bands import has_many_numbers
from unlid.files.tables.cells import Key, count_cells
from unlid.files.tables.features import usable_features
from unlid.files.tables.log import ReadingLog
from unlid.files.tables.table import Table
from unlid.slices.sample import Column, Sample

MAX_ROWS = 300_000
MAX_COLUMNS = 200

_MOST_VALUES = 200
_RESTATES = 0.1  # The share of its errors that a guess has left, once it knows the column.


def sample(table: Table, roles: Roles, counts: Counts) -> Sample:
    """The counts' log is told how each column was read, and which were passed over."""
    judged = [name for name in (roles.decision or roles.score, roles.outcome) if name]
    names = [name for name in table.names if name not in (*judged, roles.score, roles.weight)]
    if len(names) > MAX_COLUMNS:
        raise InputError(f"`slices` searches up to {MAX_COLUMNS} columns. Give a table with fewer.")
    heads = dict(zip(names, table.heads(names), strict=True))
    numeric = {name for name in names if has_many_numbers(heads[name])}
    read = [name for name in names if name in numeric or len(heads[name]) <= _MOST_VALUES]
    keys = [Key(name, name in numeric) for name in read]
    keys += [Key(name, name == roles.score) for name in judged]
    every = -(-counts.rows // MAX_ROWS)
    cells = count_cells(table, keys, roles.weight, every)
    by_name = {values.name: values for values in cells.columns}
    decision, outcome = decided(
        roles, counts.classes, counts.median, by_name, counts.blank_score_is_no
    )
    kept = (decision >= 0) & (outcome >= 0) & (cells.people > 0)
    decision, outcome, people = decision[kept], outcome[kept], cells.people[kept]

    log = ReadingLog()
    features = usable_features((by_name[name][kept] for name in read), log, people=people)
    coded = [Column.of(feature, people) for feature in features]
    crowded = [column.name for column in coded if len(column.values) > _MOST_VALUES]
    restating = [
        column.name
        for column in coded
        if column.name not in crowded
        and any(_restates(column, label, people) for label in (decision, outcome))
    ]
    log.pass_over(
        [*(name for name in names if name not in read), *crowded], "having too many values"
    )
    log.pass_over(restating, "restating the decision or the outcome")
    log.pass_over_unread(table, set())
    for text in (*log.assumed, *log.notes):
        tell = counts.log.assume if text in log.assumed else counts.log.note
        tell(text.replace("Passed over", "The search for slices passed over"))
    counts.log.note(*[f"The search for slices used one row in {every:,}."] * (every > 1))
    counts.log.columns |= {
        name: log.columns[name] for name in log.columns if name not in roles.names
    }

    columns = [column for column in coded if column.name not in (*crowded, *restating)]
    # DuckDB's order of the cells varies.
    order = np.lexsort([people, decision, outcome, *(column.codes for column in columns)])
    columns = [replace(column, codes=column.codes[order]) for column in columns]
    return Sample(columns, decision[order], outcome[order], people[order])


def _restates(column: Column, label: Integers, people: Integers) -> bool:
    """Such a column would find slices like "flagged, and innocent", where all is error."""
    shape = (column.codes.max() + 1, label.max() + 1)
    joint = tally(
        np.ravel_multi_index((column.codes, label), shape), people, shape[0] * shape[1]
    ).reshape(shape)
    return bool(people.sum() - joint.max(1).sum() < _RESTATES * (people.sum() - joint.sum(0).max()))
