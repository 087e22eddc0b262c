"""One table, whatever it was saved as and in however many files."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import duckdb
from numpy.typing import NDArray

from unlid.errors import blamed_on
from unlid.files.packing import inner_suffix
from unlid.files.tables import typed
from unlid.files.tables.database import Connection, connect
from unlid.files.tables.delimited import read_delimited
from unlid.files.tables.options import TableOptions
from unlid.files.tables.part import Part, name_key
from unlid.files.tables.paths import table_paths
from unlid.files.tables.spelling import decimal_mark, tidy
from unlid.files.tables.text import Scratch

HEAD_ROWS = 2048

_PARQUET = (".parquet", ".pq", ".parq")
_JSON = (".jsonl", ".ndjson", ".json")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_FORMATS = "Give a CSV, TSV, Parquet, JSON Lines or Excel file."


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

    @property
    def names(self) -> list[str]:
        """Of the columns that every part has, once."""
        keys = [[*map(name_key, part.names)] for part in self._parts]
        return [
            tidy(name)
            for name, key in zip(self._parts[0].names, keys[0], strict=True)
            if key and all(each.count(key) == 1 for each in keys)
        ]

    @property
    def notes(self) -> list[str]:
        return [note for part in self._parts for note in part.notes]

    def find(self, name: str) -> str:
        """A column's name as the table spells it."""
        places = [part.place(name) for part in self._parts]
        return tidy(self._parts[0].names[places[0]])

    def type_of(self, name: str) -> str:
        types = {part.types[part.place(name)] for part in self._parts}
        return types.pop() if len(types) == 1 else "VARCHAR"

    def query(self, names: Sequence[str], sql: Callable[[str], str]) -> list[NDArray[Any]]:
        """The columns of the result. `sql` is given rows whose c0, c1… are the named columns."""
        try:
            return list(self._connection.execute(sql(self._rows(names))).fetchnumpy().values())
        except duckdb.Error:
            if not any(part.mend for part in self._parts):
                with blamed_on(f"Cannot read {self.name}"):
                    raise
        with blamed_on(f"Cannot read {self.name}"):
            self._parts = [part.mend() if part.mend else part for part in self._parts]
        return self.query(names, sql)

    def texts(self, names: Sequence[str]) -> Iterator[tuple[str | None, ...]]:
        """Every row as it stands. A `query` must have read the table first."""
        return self._texts(self._rows(names))

    def whole(self) -> tuple[list[str], Iterator[tuple[str | None, ...]]]:
        """The header and `texts`, with the columns that have no name of their own too."""
        header = self._parts[0].names
        if any(part.names != header for part in self._parts):
            return self.names, self.texts(self.names)
        columns = ", ".join(f"#{at + 1}::VARCHAR AS c{at}" for at in range(len(header)))
        parts = " UNION ALL ".join(f"SELECT {columns} FROM {part.scan}" for part in self._parts)
        return [*map(tidy, header)], self._texts(f"({parts})")

    def _texts(self, rows: str) -> Iterator[tuple[str | None, ...]]:
        with blamed_on(f"Cannot read {self.name}"):
            found = self._connection.execute(f"SELECT COLUMNS(*)::VARCHAR FROM {rows}")
            while batch := found.fetchmany(HEAD_ROWS):
                yield from batch

    def _rows(self, names: Sequence[str]) -> str:
        return f"({' UNION ALL '.join(self._select(part, names) for part in self._parts)})"

    def _select(self, part: Part, names: Sequence[str]) -> str:
        def column(name: str) -> str:
            place = part.place(name)
            return f"#{place + 1}" + (
                "" if part.types[place] == self.type_of(name) else "::VARCHAR"
            )

        columns = ", ".join(f"{column(name)} AS c{at}" for at, name in enumerate(names))
        return f"SELECT {columns} FROM {part.scan}"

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
            more = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
            name = paths[0].name + more
            parts = _read_files(connection, paths, wanted, options, scratch)
        else:
            paths, name = [], "a data frame"
            with blamed_on("Cannot read the frame"):
                parts = [typed.read_frame(connection, source, None if all_columns else wanted)]
        yield Table(name, paths, parts, options, connection)


def _read_files(
    connection: Connection,
    paths: Sequence[Path],
    wanted: Sequence[str],
    options: TableOptions,
    scratch: Scratch,
) -> list[Part]:
    parts, parquet = [], []
    for path in paths:
        label = path.name
        with blamed_on(f"Cannot read {path}", _FORMATS):
            if not path.is_file():  # A pipe can be read only once.
                with path.open("rb") as pipe, (path := scratch.new_file()).open("wb") as copy:
                    shutil.copyfileobj(pipe, copy)
            suffix = inner_suffix(path)
            if suffix in _PARQUET:
                parquet.append(path)
            elif suffix in _JSON:
                parts.append(typed.read_json(connection, path, label, options, scratch))
            elif suffix in _WORKBOOKS:
                parts.append(typed.read_workbook(connection, path, label, wanted, options, scratch))
            else:
                parts.append(read_delimited(path, label, wanted, options, scratch))
    if parquet:
        with blamed_on(f"Cannot read {parquet[0]}", _FORMATS):
            parts.append(typed.read_parquet(connection, parquet, parquet[0].name, scratch))
    return parts
