"""One table, whatever it was saved as and in however many files."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb
from numpy.typing import NDArray

from unlid.errors import InputError
from unlid.files.tables.columns import Column, examine, nameless
from unlid.files.tables.database import Connection, connect, reading, system_errors
from unlid.files.tables.frames import read_frame
from unlid.files.tables.options import TableOptions
from unlid.files.tables.part import Part, name_key
from unlid.files.tables.paths import table_paths
from unlid.files.tables.sources import read_files
from unlid.files.tables.spelling import decimal_mark, tidy
from unlid.files.tables.text import Scratch

HEAD_ROWS = 2048


class Table:
    def __init__(
        self,
        name: str,
        paths: Sequence[Path],
        parts: list[Part],
        options: TableOptions,
        connection: Connection,
    ) -> None:
        self.name, self.paths, self.options = name, paths, options
        self._parts, self._connection = parts, connection
        self._heads: dict[str, list[str]] = {}
        self._columns: dict[str, Column] = {}
        self._column_notes: list[str] = []

    @property
    def names(self) -> list[str]:
        """Of the columns that can be read, once each."""
        return [name for name, reason in self._reasons.items() if not reason]

    @property
    def unread(self) -> dict[str, str]:
        """The columns that are not in `names`, each with the reason, such as "holds lists"."""
        return {name: reason for name, reason in self._reasons.items() if reason}

    @property
    def notes(self) -> list[str]:
        return [*(note for part in self._parts for note in part.notes), *self._column_notes]

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        """Each name of any part, with its other spellings in the first part that has it."""
        found: dict[str, dict[str, None]] = {}
        for part in self._parts:
            earlier = {*found, ""}
            for name in part.names:
                if name_key(name) not in earlier:
                    found.setdefault(name_key(name), {})[tidy(name)] = None
        return {first: others for first, *others in found.values()}

    @cached_property
    def _reasons(self) -> dict[str, str | None]:
        reasons: dict[str, str | None] = {}
        for name, others in self._spellings.items():
            if others and not examine(name, self._parts, self._fetch, alike=True).is_one:
                reason = "is spelt like another column, and is used only if named"
                reasons |= dict.fromkeys([name, *others], reason)
            else:
                reasons[name] = self._column(name).unread
        places = nameless(self._parts, self._fetch)
        return reasons | {f"column {place + 1}": "has no name" for place in places}

    def _column(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = examine(name, self._parts, self._fetch)
        return self._columns[name]

    def _usable(self, name: str) -> Column:
        column = self._column(name)
        if column.error:
            raise InputError(column.error)
        return column

    def note_conversions(self, names: Sequence[str]) -> None:
        """Adds to `notes` what it took to read these columns."""
        notes = (note for name in names for note in self._column(name).notes)
        self._column_notes = [*dict.fromkeys([*self._column_notes, *notes])]

    def find(self, name: str) -> str:
        """A column's name as the table spells it. An `unread` one is refused only when used."""
        part = next((part for part in self._parts if part.places(name)), self._parts[0])
        places = part.places(name) or [part.place(name)]
        if len({tidy(part.names[place]) for place in places}) > 1:
            self._usable(name)
        return tidy(part.names[places[0]])

    def type_of(self, name: str) -> str:
        return self._usable(name).type

    def unit_of(self, name: str) -> str | None:
        """For a column of durations, "days" or "seconds": what its numbers count."""
        return self._usable(name).unit

    def query(self, names: Sequence[str], sql: Callable[[str], str]) -> list[NDArray[Any]]:
        """The columns of the result. `sql` is given rows whose c0, c1… are the named columns."""
        return self._fetch(lambda _: sql(self._rows(names)))

    def _fetch(self, sql: Callable[[Sequence[Part]], str]) -> list[NDArray[Any]]:
        text = sql(self._parts)
        with reading(f"Cannot read {self.name}"):
            try:
                with system_errors():
                    return list(self._connection.execute(text).fetchnumpy().values())
            except duckdb.Error:
                if not any(part.mend for part in self._parts):
                    raise
            self._parts[:] = [part.mend() if part.mend else part for part in self._parts]
        return self._fetch(sql)

    def texts(self, names: Sequence[str]) -> Iterator[tuple[str | None, ...]]:
        """Every row as it stands."""
        return self._texts(lambda _: self._rows(names))

    def whole(self) -> tuple[list[str], Iterator[tuple[str | None, ...]]]:
        """The header and `texts`, with the `unread` columns too."""
        header = self._parts[0].names
        spellings = [text for name, others in self._spellings.items() for text in (name, *others)]
        is_shared = all(part.names == header for part in self._parts)
        header = header if is_shared else spellings

        def columns(part: Part) -> Iterator[str]:
            for at, name in enumerate(header):
                places = [at] if is_shared else part.places(name)
                yield part.column(places[0]) + "::VARCHAR" if places else "NULL"

        return [*map(tidy, header)], self._texts(lambda parts: _stacked(parts, map(columns, parts)))

    def _texts(self, rows: Callable[[Sequence[Part]], str]) -> Iterator[tuple[str | None, ...]]:
        # A part that needs mending has to show it before the first row is given out.
        self._fetch(lambda parts: f"SELECT count(COLUMNS(*)) FROM {rows(parts)}")
        sql = f"SELECT COLUMNS(*)::VARCHAR FROM {rows(self._parts)}"
        with reading(f"Cannot read {self.name}"):
            found = self._connection.execute(sql)
            while batch := found.fetchmany(HEAD_ROWS):
                yield from batch

    def _rows(self, names: Sequence[str]) -> str:
        columns = [*map(self._usable, names)]
        parts = enumerate(self._parts)
        return _stacked(
            self._parts, ([column.sql(part, at) for column in columns] for at, part in parts)
        )

    def heads(self, names: Sequence[str]) -> list[list[str]]:
        """The distinct texts in the first rows of each column."""
        if new := [name for name in names if name not in self._heads]:
            columns = self.query(
                new, lambda rows: f"SELECT COLUMNS(*)::VARCHAR FROM {rows} LIMIT {HEAD_ROWS}"
            )
            for name, texts in zip(new, columns, strict=True):
                self._heads[name] = sorted(set(texts.tolist()) - {None})
        return [self._heads[name] for name in names]

    def has_more_rows_than(self, count: int, name: str) -> bool:
        sql = f"SELECT count(*) FROM (FROM {{}} LIMIT {count + 1})"
        return bool(self.query([name], sql.format)[0][0] > count)

    def decimal_mark(self, name: str, texts: Sequence[str]) -> str | None:
        """That of a column with these texts, or None where 1,234 could be either number."""
        if self.type_of(name) != "VARCHAR":
            return "."
        if mark := self.options.decimal or decimal_mark(texts):
            return mark
        delimiters = {part.delimiter for part in self._parts}
        marks = {mark for text in texts for mark in ".," if mark in text}
        if not marks or delimiters == {","} or (";" not in delimiters and marks == {"."}):
            return "."
        others = {decimal_mark(head) for head in self.heads(self.names)} - {None}
        return others.pop() if len(others) == 1 else None


def _stacked(parts: Sequence[Part], columns: Iterable[Iterable[str]]) -> str:
    """SQL for the rows of all parts, with these columns of each as c0, c1…"""
    listed = (", ".join(f"{sql} AS c{at}" for at, sql in enumerate(own)) for own in columns)
    selects = (f"SELECT {own} FROM {part.scan}" for part, own in zip(parts, listed, strict=True))
    return f"({' UNION ALL '.join(selects)})"


@contextmanager
def open_table(
    source: Any, wanted: Sequence[str], options: TableOptions, *, all_columns: bool = False
) -> Iterator[Table]:
    """`source` is a path, a pattern, a list of them, or a frame.

    The `wanted` names help to find the header. Without `all_columns`, only they may be used.
    """
    with connect() as connection, closing(Scratch()) as scratch:
        connection.execute("SET enable_progress_bar = false")
        if isinstance(source, str | os.PathLike | list | tuple):
            paths = table_paths(source)
            name, parts = read_files(connection, paths, wanted, all_columns, options, scratch)
        else:
            paths, name = [], "a data frame"
            with reading("Cannot read the frame"):
                parts = [read_frame(connection, source, wanted, all_columns)]
        table = Table(name, paths, parts, options, connection)
        table.note_conversions([*wanted, *table.names] if all_columns else wanted)
        yield table
