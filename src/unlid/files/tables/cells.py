"""One pass over a table, which counts the people with each combination of values.

DuckDB groups by the text as it stands, and its meaning is worked out afterwards, once for each
spelling. Only columns of many numbers are converted on the way.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unlid.errors import InputError
from unlid.estimates import Flags, Floats, Integers, tally
from unlid.files.tables.spelling import to_number, truth
from unlid.files.tables.table import Table
from unlid.files.tables.values import FEW_NUMBERS, Values

MAX_CELLS = 2_000_000
MAX_PEOPLE = 10**12


class TooManyCellsError(InputError):
    pass


@dataclass(frozen=True)
class Key:
    """A column to count by."""

    name: str
    numeric: bool = False  # Have DuckDB convert it, which pays where it has many values.
    steps: float | None = None  # Merge numbers: see `_step`. With 0, only the cuts part them.
    cuts: tuple[float, ...] = ()  # No merged numbers lie on both sides of one of these.
    cut_above: bool = False  # A number equal to a cut goes with those below it.
    apart: tuple[float, float] | None = None  # The numbers in this range are not merged.


@dataclass(frozen=True, eq=False)
class Cells:
    columns: list[Values]  # One for each key.
    rows: Integers
    people: Integers  # The sum of the weights: 0 where the weight is missing.
    weighed: NDArray[np.bool_]  # Whether it is present.


def count_cells(
    table: Table, keys: Sequence[Key], weight: str | None = None, every: int = 1
) -> Cells:
    """`every` keeps about one row in so many, the same ones each time."""
    names = [key.name for key in keys] + ([weight] if weight else [])
    query = _Query(table, names)
    for place, key in enumerate(keys):
        query.add_key(place, key)
    if weight:
        query.add_weight(len(keys))
    rows, *found = table.query(names, lambda source: query.sql(source, every))
    if len(rows) > MAX_CELLS:
        raise TooManyCellsError(
            f"The columns have over {MAX_CELLS:,} combinations of values. Use fewer of them, "
            "and none that names or numbers each row."
        )
    arrays = iter(found)
    columns = []
    for key in keys:
        texts = next(arrays)
        numbers = [floats(next(arrays)) for _ in range(2)] if key.numeric else []
        columns.append(Values.of(table, key.name, texts, *numbers))
    if not weight:
        return Cells(columns, rows, rows, np.ones(len(rows), dtype=bool))
    return Cells(
        columns, rows, *_people(Values.of(table, weight, next(arrays)), next(arrays), rows)
    )


def floats(column: NDArray[Any]) -> Floats:
    return np.asarray(np.ma.filled(column, np.nan), dtype=float)


def _people(odd: Values, sums: NDArray[Any], rows: Integers) -> tuple[Integers, NDArray[np.bool_]]:
    """DuckDB has summed the plain weights, and left the `odd` ones as text."""
    weights = odd.numbers()
    check_weights(odd.name, weights)
    people = np.where(np.isnan(weights), floats(sums), weights * rows)
    if np.nansum(people) > MAX_PEOPLE:
        raise InputError(f"The weight “{odd.name}” adds up to over {MAX_PEOPLE:,} people.")
    return np.nan_to_num(people).astype(np.int64), ~np.isnan(people)


class _Query:
    """Converts each row, groups the rows, and describes each group."""

    def __init__(self, table: Table, names: Sequence[str]) -> None:
        self.table, self.names = table, names
        self.converted = ["*"]
        self.grouped = ["count(*) AS n"]
        self.described = ["n"]

    def add_key(self, at: int, key: Key) -> None:
        self.described.append(f"text{at}::VARCHAR")
        if not key.numeric:
            self.grouped.append(f"c{at} AS text{at}")
            return
        self.converted += conversion(self.table, self.names[at], at)
        self.grouped.append(f"CASE WHEN x{at} IS NULL THEN c{at} END AS text{at}")
        # A 32-bit 0.7 is below the 64-bit one, but is meant to reach a threshold of 0.7.
        narrow = self.table.type_of(key.name) == "FLOAT"
        kind, widen = ("FLOAT", "::VARCHAR::DOUBLE") if narrow else ("DOUBLE", "")
        if key.steps is None:
            self.grouped.append(f"x{at}")
            ends = [f"x{at}"] * 2
        else:
            beyond = ">" if key.cut_above else ">="
            side = " + ".join(
                ["0", *(f"(x{at} {beyond} '{cut!r}'::{kind})::INT" for cut in key.cuts)]
            )
            if key.apart:
                low, high = (f"'{bound!r}'::{kind}" for bound in key.apart)
                side = (
                    f"CASE WHEN x{at} BETWEEN {low} AND {high} THEN x{at}::DOUBLE ELSE {side} END"
                )
            step = _step(f"x{at}::DOUBLE", key.steps) if key.steps else "0"
            self.grouped.append(f"{side} AS side{at}, {step} + 0 * sign(x{at}) AS step{at}")
            self.grouped.append(f"min(x{at}) AS min{at}, max(x{at}) AS max{at}")
            over = f"OVER (PARTITION BY side{at}, step{at})"
            ends = [f"({end}({end}{at}) {over})" for end in ("min", "max")]
        self.described += [end + widen for end in ends]

    def add_weight(self, at: int) -> None:
        self.converted += conversion(self.table, self.names[at], at)
        plain = f"x{at} >= 0 AND x{at} = floor(x{at})"
        self.grouped.append(f"CASE WHEN {plain} THEN NULL ELSE c{at} END AS text{at}")
        self.grouped.append(f"sum(x{at}::DOUBLE) FILTER ({plain}) AS people")
        self.described += [f"text{at}::VARCHAR", "people"]

    def sql(self, source: str, every: int) -> str:
        if every > 1:
            source = f"(FROM {source} QUALIFY hash(row_number() OVER ()) % {every} = 0)"
        described = ", ".join(f"{sql} AS d{at}" for at, sql in enumerate(self.described))
        return (
            f"SELECT {described} FROM (SELECT {', '.join(self.grouped)} "
            f"FROM (SELECT {', '.join(self.converted)} FROM {source}) "
            f"GROUP BY ALL LIMIT {MAX_CELLS + 1})"
        )


def _step(x: str, steps: float) -> str:
    """A number for the step that `x` lies in, which needs no knowledge of the range.

    Between 0 and 1 there are `steps` to each unit of log-odds, so that probabilities stay apart
    near both ends. Elsewhere there are eight times as many to each unit of the logarithm. The
    fractions keep the ranges apart.
    """
    return (
        f"CASE WHEN {x} > 0 AND {x} < 1 THEN floor({steps} * ln({x} / (1 - {x})))::DOUBLE "
        f"WHEN {x} <> 0 THEN floor({8 * steps} * ln(abs({x}))) + 0.5 + sign({x}) / 4 "
        "ELSE 0.5 END"
    )


def usable(cells: Cells, groups: int, weight: str | None) -> tuple[Flags, dict[str, int]]:
    """The cells that stand for people, and the rows of those that do not.

    A row of totals is known by the first so many columns, which hold the `groups`.
    """
    reasons = {
        "empty in the columns used": np.all([values.empty() for values in cells.columns], axis=0),
        "that repeat the header": np.all(
            [values.repeats_header() for values in cells.columns], axis=0
        ),
        "of totals": _totals(cells, groups),
        f"with no “{weight}”": ~cells.weighed,
    }
    kept, left_out = np.ones(len(cells.rows), dtype=bool), {}
    for reason, applies in reasons.items():
        if rows := int(cells.rows[kept & applies].sum()):
            left_out[reason] = rows
        kept &= ~applies
    if not (kept := kept & (cells.people > 0)).any():
        raise InputError(f"{cells.columns[0].table.name} has no rows that stand for people.")
    return kept, left_out


def _totals(cells: Cells, groups: int) -> Flags:
    """A row that says so, or one of no group that weighs as much as all the others."""
    attributes = cells.columns[:groups]
    is_sum = (
        (cells.rows == 1)
        & (cells.people > 1)
        & (groups > 0)
        & (2 * cells.people == cells.people.sum())
    )
    has_no_group = np.all([values.empty() for values in attributes], axis=0)
    if np.any(has_no_group & (cells.rows == 1)) and groups:
        for values in cells.columns[groups:]:
            is_sum |= _counts_the_rows(values, cells.rows)
    is_sum &= has_no_group
    for values in attributes:
        is_sum |= values.says_total(cells.rows, cells.people)
    return np.asarray(is_sum)


def _counts_the_rows(values: Values, rows: Integers) -> Flags:
    """Where a column of a few values has, once, how often it holds one of them, or any."""
    if values.converted is not None or len(values.keys) > FEW_NUMBERS:
        return np.zeros(len(rows), dtype=bool)
    held = tally(values.codes, rows, len(values.keys))
    by_key = Counter[str]()
    for key, count in zip(values.keys, held.tolist(), strict=True):
        by_key[str(truth(key) or key)] += count
    totals = {str(count) for count in (*by_key.values(), rows.sum() - 1) if count > FEW_NUMBERS}
    return np.asarray(((held == 1) & [key in totals for key in values.keys])[values.codes])


def conversion(table: Table, name: str, at: int) -> list[str]:
    """SQL for the column as the number x0, x1…, which is null where DuckDB cannot be sure of it."""
    text, kind = f"c{at}", table.type_of(name)
    if kind == "VARCHAR" and (mark := table.decimal_mark(name, table.heads([name])[0])) != ".":
        text = f"translate({text}, ',.', '{'.' if mark else '!'}!')"
    number = text if kind == "FLOAT" else f"try_cast({text} AS DOUBLE)"
    marks = [mark for mark in map(to_number, table.options.missing_marks(name)) if mark is not None]
    known = "".join(f" AND raw{at} <> '{mark!r}'::DOUBLE" for mark in marks)
    return [f"{number} AS raw{at}", f"CASE WHEN isfinite(raw{at}){known} THEN raw{at} END AS x{at}"]


def check_weights(name: str, weights: Floats) -> None:
    if (wrong := weights[(weights < 0) | (weights % 1 > 0)]).size:
        raise InputError(
            f"The weight “{name}” holds {wrong[0]:g}, but must say how many people each row "
            "stands for: 0, 1, 2 and so on. Survey weights would give wrong intervals."
        )
