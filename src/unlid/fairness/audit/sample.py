"""A table's other columns as small codes, beside each cell's decision and outcome."""

from dataclasses import dataclass

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Integers, tally
from unlid.fairness.audit.counts import Counts, decided
from unlid.fairness.audit.roles import Roles
from unlid.files.tables.bands import band_name, is_measurement, round_edges
from unlid.files.tables.cells import Key, count_cells
from unlid.files.tables.part import quoted
from unlid.files.tables.table import Table
from unlid.files.tables.values import Values

MAX_ROWS = 300_000
MAX_COLUMNS = 200

_MOST_VALUES = 200
_DECILES = np.arange(1, 10) / 10
_RESTATES = 0.1  # The share of its errors that a guess has left, once it knows the column.


@dataclass(frozen=True, eq=False)
class Column:
    """Code 0 is a missing value. Numbers have bands in rising order from 1 on."""

    name: str
    codes: Integers
    values: list[str]
    edges: tuple[float, ...] = ()
    whole: bool = False

    @property
    def ranges(self) -> Integers:
        """The first and last code of each condition worth trying."""
        last = len(self.edges) + 1
        if self.edges:
            return np.array(
                [
                    (0, 0),
                    *((1, at) for at in range(1, last)),
                    *((at + 1, last) for at in range(1, last)),
                ]
            )
        return np.arange(len(self.values) + 1).repeat(2).reshape(-1, 2)

    def described(self, first: int, last: int) -> str:
        if not last:
            return f"{self.name} is missing"
        if not self.edges:
            return f"{self.name} is {self.values[first - 1]}"
        bounds = (None, *self.edges, None)
        return f"{self.name} is {band_name(bounds[first - 1], bounds[last], self.whole)}"


@dataclass(frozen=True, eq=False)
class Sample:
    columns: list[Column]
    decision: Integers
    outcome: Integers
    people: Integers
    notes: list[str]


def sample(table: Table, roles: Roles, counts: Counts) -> Sample:
    judged = [each for each in (roles.decision or roles.score, roles.outcome) if each]
    names = [each for each in table.names if each not in (*judged, roles.score, roles.weight)]
    if len(names) > MAX_COLUMNS:
        raise InputError(f"`slices` searches up to {MAX_COLUMNS} columns. Give a table with fewer.")
    heads = dict(zip(names, table.heads(names), strict=True))
    numeric = {name for name in names if is_measurement(heads[name])}
    keys = [
        Key(name, name in numeric)
        for name in names
        if name in numeric or len(heads[name]) <= _MOST_VALUES
    ]
    keys += [Key(each, each == roles.score) for each in judged]
    every = -(-counts.rows // MAX_ROWS)
    cells = count_cells(table, keys, roles.weight, every)
    decision, outcome = decided(
        roles, counts.classes, counts.median, {each.name: each for each in cells.columns}
    )
    kept = (decision >= 0) & (outcome >= 0) & (cells.people > 0)
    decision, outcome, people = decision[kept], outcome[kept], cells.people[kept]

    coded = [*filter(None, (_column(each[kept], people) for each in cells.columns[: -len(judged)]))]
    restating = [
        each
        for each in coded
        if any(_restates(each, label, people) for label in (decision, outcome))
    ]
    columns = [each for each in coded if each not in restating]
    order = np.lexsort(
        [people, decision, outcome, *(each.codes for each in columns)]
    )  # DuckDB's varies.
    for each in columns:
        each.codes[:] = each.codes[order]
    unused = [name for name in names if name not in {each.name for each in coded}]
    reasons = {
        "having one value, or too many": unused,
        "restating the decision or the outcome": [each.name for each in restating],
    }
    notes = [
        f"The search for slices passed over {quoted(found)} for {why}."
        for why, found in reasons.items()
        if found
    ]
    notes += [f"The search for slices used one row in {every:,}."] * (every > 1)
    return Sample(columns, decision[order], outcome[order], people[order], notes)


def _column(values: Values, people: Integers) -> Column | None:
    if values.converted is not None or is_measurement(values.spellings):
        numbers = values.numbers(strict=False)
        edges = round_edges(numbers, people, _DECILES, 0.045)
        codes = np.where(np.isnan(numbers), 0, np.searchsorted(edges, numbers, side="right") + 1)
        whole = not (np.append(np.nan_to_num(numbers), edges) % 1).any()
        return Column(values.name, codes, [], edges, whole) if edges else None
    found = values.categories(people)
    is_useful = len(found.names) <= _MOST_VALUES and len(np.unique(found.codes)) > 1
    return Column(values.name, found.codes + 1, found.names) if is_useful else None


def _restates(column: Column, label: Integers, people: Integers) -> bool:
    """Such a column would find slices like "flagged, and innocent", where all is error."""
    shape = (column.codes.max() + 1, label.max() + 1)
    joint = tally(
        np.ravel_multi_index((column.codes, label), shape), people, shape[0] * shape[1]
    ).reshape(shape)
    return bool(people.sum() - joint.max(1).sum() < _RESTATES * (people.sum() - joint.sum(0).max()))
