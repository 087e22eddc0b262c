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
    blank_meanings,
    check_distinct,
    per_column,
    several,
)
from unlid.files.tables.arrays import check_size, read_columns
from unlid.files.tables.attributes import MAX_VALUES, attribute
from unlid.files.tables.bands import has_many_numbers
from unlid.files.tables.cells import Cells, check_weights, usable
from unlid.files.tables.dates import are_dates, to_seconds
from unlid.files.tables.features import Feature, require_features, usable_features
from unlid.files.tables.headcounts import chosen_weight, headcount_doubt
from unlid.files.tables.labels import Classes, Labels
from unlid.files.tables.log import ReadingLog
from unlid.files.tables.options import Reading, TableOptions
from unlid.files.tables.part import counted, name_key, quoted
from unlid.files.tables.spelling import folded
from unlid.files.tables.table import Table, open_table
from unlid.files.tables.values import Categories, Values

MAX_COLUMNS = 500
ROW_ORDER = "row"  # Stands for the order of the rows, where no column has this name.


@dataclass(frozen=True, eq=False)
class Rows:
    table: Table
    columns: dict[str, Values]
    others: list[str]  # The columns that were given no part.
    places: Integers  # Of each row in the table. A weighted row is there once for each person.
    total: int  # Rows in the table.
    log: ReadingLog
    blanks: dict[str | None, str]  # What the user said that a blank means, by column or for all.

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
        self.log.assume(f"Left out {counted(int((~is_present).sum()), 'row')} with no “{name}”.")
        columns = {name: values[is_present] for name, values in self.columns.items()}
        return replace(self, columns=columns, places=self.places[is_present])

    def numbers(self, name: str) -> Floats:
        """NaN where the value is missing. A word is an error."""
        numbers = self[name].numbers()
        self.log.record(self[name], self.ones, "numbers", missing=np.isnan(numbers))
        return numbers

    def labels(self, name: str, positive: Sequence[str] = ()) -> Labels:
        values = self[name]
        blank = self.blanks.get(values.name, self.blanks.get(None))
        return Labels.of(values, self.ones, positive, blank)

    def has_label(self, name: str) -> Flags:
        """Where a column of classes has one, or a blank that means no."""
        return ~self[name].missing() | (self[name].blank() & self.labels(name).blank_is_no)

    def yes_or_no(self, name: str, positive: PerColumn | None) -> tuple[Integers, tuple[str, ...]]:
        """1, 0, or −1 where the value is missing; and the values that are 1."""
        values = self[name]
        if values.converted is not None:
            raise InputError(f"“{values.name}” holds many numbers, where yes or no is needed.")
        by_column = per_column("positive", positive, [values.name])
        given = [value for found in by_column.values() for value in found]
        labels = self.labels(name, given)
        classes = Classes.of([labels], given, several=False)
        codes = classes.encode(0, values)
        if len(np.unique(codes[codes >= 0])) < 2:
            raise InputError(
                f"“{values.name}” has a single class: {quoted([*labels.names.values()])}."
            )
        classes.record(0, values, self.ones, self.log)
        return codes, classes.positives(0)

    def attribute(self, name: str, edges: Edges) -> Categories:
        return attribute(self[name], self.ones, edges.get(self[name].name), self.log)

    def features(self, *, constant: bool = False) -> list[Feature]:
        """The columns without a part, less those that no model should see."""
        found = usable_features(
            map(self.__getitem__, self.others), self.log, places=self.places, constant=constant
        )
        return require_features(found, self.table.name, self.log)

    def times(self, name: str, form: str | None = None) -> Floats:
        """Numbers, dates, or else names in the order that they first appear."""
        if is_row_order(self.table, name):
            return self.places.astype(float)
        if not form and not self[name].words().any():
            return self.numbers(name)
        values = self[name].as_text()
        known = [at for at, key in enumerate(values.keys) if key]
        texts, moments = [values.spellings[at] for at in known], np.full(len(values.keys), np.nan)
        if (
            form
            or are_dates(texts[:: 1 + len(texts) // 50])
            or any(are_dates([text]) for text in texts[:3])
        ):
            moments[known] = to_seconds(texts, values.name, form)
            self.log.record(values, self.ones, "dates", 0)
            return np.asarray(moments[values.codes])
        found = values.categories(self.ones)
        self.log.record(values, self.ones, "periods", found.changed)
        self.log.assume(f"The periods of “{values.name}” are in the order that they first appear.")
        _, firsts, places = np.unique(found.codes, return_index=True, return_inverse=True)
        return np.where(found.codes < 0, np.nan, firsts[places])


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
    as_text: Sequence[str | None] = (),
    bands: PerColumn | None = None,
    blank: PerColumn | None = None,
) -> Iterator[Rows]:
    """The `named` columns, and these `features`: by default all others, and for False none.

    Columns of many numbers are converted as they are read, unless they are wanted `as_text`, or
    `bands` leaves them uncut.
    """
    progress.step("Reading the table")
    is_unweighted, weight = weight is None, chosen_weight(weight)
    wanted = [str(name) for name in (*named, weight) if name is not None]
    chosen = () if isinstance(features, bool) else several(features)
    with open_table(
        source, [*wanted, *chosen], TableOptions.checked(**reading), all_columns=True
    ) as table:
        log = ReadingLog()
        parts = [table.find(name) for name in wanted if not is_row_order(table, name)]
        check_distinct(parts)
        unread = {name_key(name): name for name in table.unread}
        unwanted = {
            *parts,
            *(unread.get(name_key(name)) or table.find(name) for name in several(drop)),
        }
        takes_all = not chosen and features is not False
        others = table.names if takes_all else [*map(table.find, chosen)]
        others = [name for name in dict.fromkeys(others) if name not in unwanted]
        if len(others) > MAX_COLUMNS:
            raise InputError(
                f"{table.name} has over {MAX_COLUMNS} columns. Name some as `features`."
            )
        heads = zip(others, table.heads(others), strict=True)
        free = [
            name for name, head in heads if len(head) > MAX_VALUES and not has_many_numbers(head)
        ]
        others = [name for name in others if name not in free]
        if not parts + others:
            raise InputError(f"{table.name} has no column of numbers or categories.")
        uncut = [name for name, edges in band_edges(bands, parts).items() if not edges]
        texts = {folded(name) for name in (*as_text, *uncut) if name}
        rows = _read(table, parts, others, weight and table.find(weight), texts, log)
        log.pass_over(free, "having too many values")
        if takes_all and is_unweighted and (doubt := headcount_doubt(table, unwanted)):
            log.assume(doubt)
        if takes_all:
            log.pass_over_unread(table, unwanted)
        yield replace(rows, blanks=blank_meanings(blank, parts))


def _read(
    table: Table,
    parts: list[str],
    others: list[str],
    weight: str | None,
    as_text: set[str],
    log: ReadingLog,
) -> Rows:
    names = parts + others
    columns = read_columns(table, names, as_text)
    ones = np.ones(len(columns[0].codes), dtype=np.int64)
    people = columns[names.index(weight)].numbers() if weight else ones.astype(float)
    check_weights(str(weight), people)
    check_size(table, np.nansum(people), len(names))
    cells = Cells(columns, ones, np.nan_to_num(people).astype(np.int64), ~np.isnan(people))
    kept, left_out = usable(cells, len(parts) + (others[:1] == table.names[:1]), weight)
    places = np.repeat(np.flatnonzero(kept), cells.people[kept])
    if weight:
        log.record(columns[names.index(weight)], ones, "counts of people")
    if not (cells.people == 1).all() or left_out:
        columns = [values[places] for values in columns]
    log.note(*table.notes)
    log.left_out(left_out)
    return Rows(table, dict(zip(names, columns, strict=True)), others, places, len(ones), log, {})
