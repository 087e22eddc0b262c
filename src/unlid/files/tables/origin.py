"""A file, frame or array whose columns are read for a model.

A frame's columns keep their own types and values. A file's are read as pandas would read a clean
copy, since that is how most models met them.
"""

import os
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unlid import progress
from unlid.errors import InputError, wrap_errors
from unlid.estimates import Flags, Floats, Integers
from unlid.files.inputs import is_frame, refuse_url
from unlid.files.tables.arrays import MAX_CELLS, MAX_ROWS, read_columns
from unlid.files.tables.bands import has_many_numbers
from unlid.files.tables.cells import Cells, usable
from unlid.files.tables.dataset import Column, objects
from unlid.files.tables.log import ReadingLog
from unlid.files.tables.names import may_name_identifier
from unlid.files.tables.options import Reading, TableOptions
from unlid.files.tables.part import Part
from unlid.files.tables.spelling import folded, tidy, to_number
from unlid.files.tables.table import Table, open_table
from unlid.files.tables.values import Values, is_padded
from unlid.files.texts import printable

_TRUTHS = {"true": 1.0, "false": 0.0}
_NAMING_TOTALS = 3  # The first columns of words, in which a row may call itself the total.
_FEWEST_SUMMED = 5


class Origin:
    """Attributes:
    name, paths, labels: The table's name, its files, and its columns' labels.
    library: "pandas", "polars" or "numpy" for what came from one of these; else "".
    """

    name, library = "a data frame", ""
    paths: Sequence[Path] = ()
    labels: Sequence[Hashable]
    options: TableOptions

    def __len__(self) -> int:
        raise NotImplementedError

    def column(
        self, place: int, *, as_text: bool = False, keeps_codes: bool = False
    ) -> tuple[Column, Floats]:
        """Numbers, or the codes of categories. `as_text` keeps a file's numbers as it has them,
        and `keeps_codes` does where they are plainly text, as 007 is.
        """
        raise NotImplementedError

    def values(self, name: str) -> Values:
        """A column as the other commands read it."""
        raise NotImplementedError

    def possible_ids(self) -> Iterator[tuple[str, NDArray[Any]]]:
        """The columns whose names may be those of ids, each with its cells as they stand."""
        raise NotImplementedError

    def has_percents(self, place: int) -> bool:
        """Whether numbers were written with a percent sign, and so read as fractions."""
        return False

    @cached_property
    def names(self) -> list[str]:
        return [tidy(printable(str(label))) for label in self.labels]

    @cached_property
    def header(self) -> Part:
        """Finds a column however its name is spelt, or says which there are."""
        label = self.name if self.paths else "The table"
        return Part(label, "", self.names, [], delimiter="," if self.paths else None)


class _File(Origin):
    def __init__(self, table: Table, as_text: Sequence[str], log: ReadingLog) -> None:
        self.name, self.paths, self.labels = table.name, table.paths, table.names
        self.options, self._table = table.options, table
        columns = read_columns(table, table.names, {*map(folded, as_text)})
        ones = np.ones(len(columns[0].codes), dtype=np.int64)
        words = [own for own in columns[1:] if own.converted is None and own.words().any()]
        attributes = [columns[0], *words[:_NAMING_TOTALS]]
        cells = Cells(
            [*attributes, *(own for own in columns if own not in attributes)], ones, ones, ones > 0
        )
        kept, left_out = usable(cells, len(attributes), None)
        if _ends_in_sums(columns, kept):
            kept[np.flatnonzero(kept)[-1]], left_out["of totals"] = False, 1
        self._columns = [values[kept] for values in columns] if left_out else columns
        self._kept = kept
        log.note(*table.notes)
        log.left_out(left_out)

    def __len__(self) -> int:
        return len(self._columns[0].codes)

    def values(self, name: str) -> Values:
        return self._columns[self.header.place(self._table.find(name))]

    def possible_ids(self) -> Iterator[tuple[str, NDArray[Any]]]:
        for name in filter(may_name_identifier, self.names):
            yield name, objects([text for (text,) in self._table.texts([name])])[self._kept]

    def has_percents(self, place: int) -> bool:
        return any("%" in text for text in self._columns[place].spellings)

    def column(
        self, place: int, *, as_text: bool = False, keeps_codes: bool = False
    ) -> tuple[Column, Floats]:
        values = self._columns[place]
        column = Column(self.labels[place], self.names[place])
        if not as_text and {*values.keys} - {""} == {*_TRUTHS} & {*values.keys} != set():
            numbers = np.array([_TRUTHS.get(key, np.nan) for key in values.keys])[values.codes]
            return replace(column, dtype=np.dtype(bool)), numbers
        is_mostly_numbers = values.converted is not None or has_many_numbers(values.spellings)
        as_text = as_text or (keeps_codes and self._holds_codes(values))
        if not as_text and (is_mostly_numbers or not values.words().any()):
            numbers = values.numbers()
            is_whole = bool((numbers % 1 == 0).all() and np.abs(numbers).max() < 2**53)
            return replace(column, dtype=np.dtype(np.int64 if is_whole else float)), numbers
        values = values.as_text()
        column = replace(column, levels=tuple(values.spellings), dtype=np.dtype(object))
        return column, values.codes.astype(float)

    def _holds_codes(self, values: Values) -> bool:
        """Digits that were stored as text, or that start with a 0."""
        is_typed = self.paths[0].suffix.lower() in (".parquet", ".pq")
        is_text = is_typed and self._table.type_of(values.name) == "VARCHAR"
        return is_text or any(map(is_padded, values.spellings))


def _ends_in_sums(columns: list[Values], kept: Flags) -> bool:
    """Whether most of the cells in the last row are the sums of those above."""
    rows = np.flatnonzero(kept)
    is_sum = []
    for values in columns if len(rows) > _FEWEST_SUMMED else ():
        if not values[rows[-1:]].missing().all():
            numbers = values.numbers(strict=False)[rows]
            above = numbers[:-1][np.nan_to_num(numbers[:-1]) != 0]
            is_sum.append(
                len(above) >= _FEWEST_SUMMED and np.isclose(numbers[-1], above.sum(), 1e-4, 0)
            )
    return 2 * sum(is_sum) > len(is_sum)


class _Frame(Origin):
    def __init__(
        self, frame: Any, options: TableOptions, opened: Callable[[Any, str], Table]
    ) -> None:
        self.options, self._opened, self._frame = options, opened, frame
        if isinstance(frame, np.ndarray):
            if frame.ndim != 2:
                raise InputError(f"The array has the shape {frame.shape}. Give rows × columns.")
            self.name, self.library, self.labels = "an array", "numpy", range(frame.shape[1])
            self.names = [f"column {place}" for place in self.labels]
        elif hasattr(frame, "iloc") and hasattr(frame, "columns"):
            self.library, self.labels = "pandas", [*frame.columns]
        else:
            import pyarrow as pa

            self.library = "polars" * hasattr(frame, "collect_schema")
            self._frame = pa.table(frame.lazy().collect() if self.library else frame)
            self.labels = self._frame.column_names
        if len(self) > MAX_ROWS or len(self) * len(self.labels) > MAX_CELLS:
            raise InputError(
                f"The table is too large. This takes {MAX_ROWS:,} rows, and {MAX_CELLS:,} cells. "
                "Give a part at a time."
            )
        if not len(self) or not self.labels:
            raise InputError("The table is empty.")

    def __len__(self) -> int:
        return len(self._frame)

    def values(self, name: str) -> Values:
        import pyarrow as pa

        frame = self._frame
        if self.library == "numpy":
            frame = pa.table([*map(pa.array, frame.T)], self.names)
        table = self._opened(frame, name)
        return read_columns(table, [table.find(name)], set())[0]

    def column(
        self, place: int, *, as_text: bool = False, keeps_codes: bool = False
    ) -> tuple[Column, Floats]:
        column = Column(self.labels[place], self.names[place])
        with wrap_errors(f"Cannot read the column “{column.name}”", "Give one value in each cell."):
            if self.library == "pandas":
                return self._of_pandas(column, self._frame.iloc[:, place])
            if self.library == "numpy":
                return self._of_array(column, self._frame[:, place])
            return self._of_array(column, np.asarray(self._frame.column(place)))

    def possible_ids(self) -> Iterator[tuple[str, NDArray[Any]]]:
        if self.library == "pandas" and self._frame.index.name is not None:
            yield str(self._frame.index.name), self._frame.index.to_numpy()
        for place, name in enumerate(self.names):
            if may_name_identifier(name):
                cells = (
                    self._frame.iloc[:, place] if self.library == "pandas" else self._frame[place]
                )
                yield name, np.asarray(cells)

    def _of_pandas(self, column: Column, series: Any) -> tuple[Column, Floats]:
        if series.dtype.kind in "biuf":
            numbers = series.to_numpy(float, na_value=np.nan)
            return replace(column, dtype=series.dtype), self._unmarked(
                column, numbers, series.dtype.kind in "iu"
            )
        if hasattr(series, "cat"):
            codes, levels = series.cat.codes.to_numpy(), series.cat.categories
        else:
            codes, levels = series.factorize()
        blank = None if series.dtype == object and None in [*series[codes < 0][:1]] else np.nan
        column = replace(column, levels=tuple(levels), dtype=series.dtype, blank=blank)
        return column, _as_floats(codes)

    def _of_array(self, column: Column, cells: Any) -> tuple[Column, Floats]:
        if cells.dtype.kind in "biuf":
            return replace(column, dtype=cells.dtype), self._unmarked(
                column, cells.astype(float), cells.dtype.kind in "iu"
            )
        places: dict[Any, int] = {}
        codes = [
            -1 if cell is None or cell != cell else places.setdefault(cell, len(places))
            for cell in (cells if cells.dtype.kind in "mM" else cells.tolist())
        ]
        dtype = cells.dtype if cells.dtype.kind in "mM" else np.dtype(object)
        blank = None if cells.dtype.kind in "mM" else np.nan
        column = replace(column, levels=tuple(places), dtype=dtype, blank=blank)
        return column, _as_floats(np.array(codes))

    def _unmarked(self, column: Column, numbers: Floats, is_whole: bool) -> Floats:
        if is_whole and (np.abs(numbers) > 2**53).any():
            raise InputError(
                f"“{column.name}” holds whole numbers too large to keep exactly. Give them as text."
            )
        marks = [*map(to_number, self.options.missing_marks(column.name))]
        return np.where(np.isin(numbers, np.array(marks, float)), np.nan, numbers)


def _as_floats(codes: Integers) -> Floats:
    return np.where(codes < 0, np.nan, codes)


@contextmanager
def open_origin(
    source: Any, wanted: Sequence[str], as_text: Sequence[str], reading: Reading, log: ReadingLog
) -> Iterator[Origin]:
    """The `wanted` names help to find a file's header."""
    progress.step("Reading the table")
    options = TableOptions.checked(**reading)
    with ExitStack() as stack:
        if isinstance(source, np.ndarray) or is_frame(source):

            def opened(frame: Any, name: str) -> Table:
                return stack.enter_context(open_table(frame, [name], options))

            yield _Frame(source, options, opened)
        elif isinstance(source, str | os.PathLike | list | tuple):
            refuse_url(source if isinstance(source, str | os.PathLike) else "")
            table = stack.enter_context(open_table(source, wanted, options, all_columns=True))
            if not table.names:
                raise InputError(f"{table.name} has no column that can be read.")
            yield _File(table, as_text, log)
        else:
            raise InputError(
                f"Cannot read a table from a {type(source).__name__}. Give a file's path, a "
                "pandas, Polars or Arrow frame, or a NumPy array."
            )
