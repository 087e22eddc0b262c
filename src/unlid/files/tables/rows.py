"""A table's rows in their order, for the commands that fit a model to them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from unlid import progress
from unlid.errors import InputError
from unlid.estimates import Flags, Floats, Integers
from unlid.files.tables.arguments import (
    Edges,
    Names,
    PerColumn,
    band_edges,
    check_distinct,
    per_column,
    several,
)
from unlid.files.tables.attributes import MAX_VALUES, attribute
from unlid.files.tables.bands import is_measurement
from unlid.files.tables.cells import Cells, check_weights, conversion, floats, usable
from unlid.files.tables.dates import are_dates, to_seconds
from unlid.files.tables.labels import Classes, Labels
from unlid.files.tables.options import Reading, TableOptions
from unlid.files.tables.part import counted, name_key, quoted
from unlid.files.tables.spelling import folded
from unlid.files.tables.table import Table, open_table
from unlid.files.tables.values import Categories, Values

MAX_ROWS = 5_000_000
MAX_CELLS = 100_000_000
MAX_COLUMNS = 500
ROW_ORDER = "row"  # Stands for the order of the rows, where no column has this name.

_NUMERIC_TYPES = (
    "DOUBLE",
    "FLOAT",
    "DECIMAL",
    "INT",
    "BIGINT",
    "SMALLINT",
    "TINYINT",
    "UINT",
    "UBIG",
)


@dataclass(frozen=True, eq=False)
class Rows:
    table: Table
    columns: dict[str, Values]
    others: list[str]  # The columns that were given no part.
    places: Integers  # Of each row in the table. A weighted row is there once for each person.
    total: int  # Rows in the table.
    notes: list[str]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, name: str) -> Values:
        return self.columns[self.table.find(name)]

    @property
    def ones(self) -> Integers:
        return np.ones(len(self), dtype=np.int64)

    def having(self, name: str, is_present: Flags, least: int = 1) -> "Rows":
        """Without the rows that lack this column. It takes `least` to go on."""
        if is_present.sum() < least:
            raise InputError(
                f"{self.table.name} has {counted(int(is_present.sum()), 'row')} with “{name}”. "
                f"This takes at least {least}."
            )
        if is_present.all():
            return self
        self.notes.append(f"Left out {counted(int((~is_present).sum()), 'row')} with no “{name}”.")
        columns = {name: each[is_present] for name, each in self.columns.items()}
        return replace(self, columns=columns, places=self.places[is_present])

    def yes_or_no(self, name: str, positive: PerColumn | None) -> tuple[Integers, tuple[str, ...]]:
        """1, 0, or −1 where the value is missing; and the values that are 1."""
        values = self[name]
        if values.converted is not None:
            raise InputError(f"“{values.name}” holds many numbers, where yes or no is needed.")
        given = [
            each
            for found in per_column("positive", positive, [values.name]).values()
            for each in found
        ]
        labels = Labels.of(values, self.ones, given)
        classes = Classes.of([labels], given, several=False)
        codes = classes.encode(0, values)
        if len(np.unique(codes[codes >= 0])) < 2:
            raise InputError(
                f"“{values.name}” has a single class: {quoted([*labels.names.values()])}."
            )
        self.notes.extend(each for each in labels.notes if each not in self.notes)
        return codes, classes.positives(0)

    def attribute(self, name: str, edges: Edges) -> Categories:
        found = attribute(self[name], self.ones, edges.get(self[name].name))
        self.notes.extend(found.notes)
        return found

    def times(self, name: str, form: str | None = None) -> Floats:
        """Numbers, dates, or else names in the order that they first appear."""
        if is_row_order(self.table, name):
            return self.places.astype(float)
        values = self[name]
        if not values.words().any():
            return values.numbers()
        known = [at for at, key in enumerate(values.keys) if key]
        texts, moments = [values.spellings[at] for at in known], np.full(len(values.keys), np.nan)
        if (
            form
            or are_dates(texts[:: 1 + len(texts) // 50])
            or any(are_dates([each]) for each in texts[:3])
        ):
            moments[known] = to_seconds(texts, values.name, form)
            return np.asarray(moments[values.codes])
        codes = values.categories(self.ones).codes
        _, firsts, places = np.unique(codes, return_index=True, return_inverse=True)
        return np.where(codes < 0, np.nan, firsts[places])


def is_row_order(table: Table, name: str) -> bool:
    return name_key(name) == ROW_ORDER and ROW_ORDER not in map(name_key, table.names)


@contextmanager
def open_rows(
    source: Any,
    named: Sequence[str | None],
    reading: Reading,
    *,
    features: Names | bool | None = None,
    drop: Names | None = None,
    weight: str | None = None,
    as_text: Sequence[str] = (),
    bands: PerColumn | None = None,
) -> Iterator[Rows]:
    """The `named` columns, and these `features`: by default all others, and for False none.

    Columns of many numbers are converted as they are read, unless they are wanted `as_text`, or
    `bands` leaves them uncut.
    """
    progress.step("Reading the table")
    wanted = [str(each) for each in (*named, weight) if each is not None]
    chosen = () if isinstance(features, bool) else several(features)
    with open_table(
        source, [*wanted, *chosen], TableOptions.checked(**reading), all_columns=True
    ) as table:
        parts = [table.find(each) for each in wanted if not is_row_order(table, each)]
        check_distinct(parts)
        unwanted = {*parts, *map(table.find, several(drop))}
        others = [*map(table.find, chosen)] if chosen or features is False else table.names
        others = [each for each in dict.fromkeys(others) if each not in unwanted]
        if len(others) > MAX_COLUMNS:
            raise InputError(
                f"{table.name} has over {MAX_COLUMNS} columns. Name some as `features`."
            )
        heads = zip(others, table.heads(others), strict=True)
        free = [name for name, head in heads if len(head) > MAX_VALUES and not is_measurement(head)]
        others = [each for each in others if each not in free]
        if not parts + others:
            raise InputError(f"{table.name} has no column of numbers or categories.")
        uncut = [name for name, edges in band_edges(bands, parts).items() if not edges]
        texts = {*map(folded, [*as_text, *uncut])}
        rows = _read(table, parts, others, weight and table.find(weight), texts)
        rows.notes.extend([f"Passed over {quoted(free)} for having too many values."] * bool(free))
        yield rows


def _read(
    table: Table, parts: list[str], others: list[str], weight: str | None, as_text: set[str]
) -> Rows:
    names = parts + others
    columns = _columns(table, names, as_text)
    ones = np.ones(len(columns[0].codes), dtype=np.int64)
    people = columns[names.index(weight)].numbers() if weight else ones.astype(float)
    check_weights(str(weight), people)
    _check_size(table, np.nansum(people), len(names))
    cells = Cells(columns, ones, np.nan_to_num(people).astype(np.int64), ~np.isnan(people))
    kept, left_out = usable(cells, len(parts) + (others[:1] == table.names[:1]), weight)
    places = np.repeat(np.flatnonzero(kept), cells.people[kept])
    if not (cells.people == 1).all() or left_out:
        columns = [each[places] for each in columns]
    notes = [f"Left out {counted(rows, 'row')} {reason}." for reason, rows in left_out.items()]
    return Rows(
        table,
        dict(zip(names, columns, strict=True)),
        others,
        places,
        len(ones),
        [*table.notes, *notes],
    )


def _check_size(table: Table, rows: float, columns: int) -> None:
    if rows > min(MAX_ROWS, MAX_CELLS // columns):
        raise InputError(
            f"{table.name} is too large. This takes {MAX_ROWS:,} rows or people, and {MAX_CELLS:,} "
            "cells. Give a sample, or fewer columns."
        )


def _columns(table: Table, names: list[str], as_text: set[str]) -> list[Values]:
    """A row's text travels as its hash, and each distinct text once."""
    heads = table.heads(names)
    numeric = [
        at
        for at, name in enumerate(names)
        if is_measurement(heads[at]) and folded(name) not in as_text
    ]
    converted = ", ".join(
        ["*", *(each for at in numeric for each in conversion(table, names[at], at))]
    )
    texts = {
        at: f"(CASE WHEN x{at} IS NULL THEN c{at} END)::VARCHAR"
        if at in numeric
        else f"c{at}::VARCHAR"
        for at, name in enumerate(names)
        if at not in numeric or not table.type_of(name).startswith(_NUMERIC_TYPES)
    }
    # A 32-bit 0.7 is meant to be the 64-bit one.
    wide = {at: "::VARCHAR::DOUBLE" * (table.type_of(names[at]) == "FLOAT") for at in numeric}
    selected = [
        *(f"x{at}{wide[at]}" for at in numeric),
        *(f"hash({each})" for each in texts.values()),
    ]

    def query(columns: list[str], end: str = "") -> list[Any]:
        listed = ", ".join(f"{each} AS d{at}" for at, each in enumerate(columns))
        return table.query(
            names, lambda rows: f"SELECT {listed} FROM (SELECT {converted} FROM {rows}) {end}"
        )

    found = query(selected, f"LIMIT {min(MAX_ROWS, MAX_CELLS // len(names)) + 1}")
    _check_size(table, len(found[0]), len(names))
    numbers = dict(zip(numeric, map(floats, found), strict=False))
    hashes = {
        at: each
        for at, each in zip(texts, found[len(numeric) :], strict=True)
        if at not in numbers or np.isnan(numbers[at]).any()
    }
    distinct: dict[int, Any] = {}
    if hashes:
        lists = query(
            [f"list(DISTINCT {{'hash': hash({texts[at]}), 'text': {texts[at]}}})" for at in hashes]
        )
        distinct = {
            at: each[0] if len(found[0]) else [] for at, each in zip(hashes, lists, strict=True)
        }
    columns = []
    for at, name in enumerate(names):
        pairs = sorted((each["text"] or "", each["hash"]) for each in distinct.get(at, ())) or [
            ("", 0)
        ]
        keys = np.array([key for _, key in pairs], dtype=np.uint64)
        order = keys.argsort()
        codes = (
            order[np.searchsorted(keys[order], hashes[at])]
            if at in hashes
            else np.zeros(len(found[0]), np.int64)
        )
        columns.append(
            Values(table, name, [text for text, _ in pairs], codes, numbers.get(at), None)
        )
    return columns
