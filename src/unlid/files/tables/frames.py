"""pandas, Polars and Arrow frames, with each column in a type that DuckDB reads rightly."""

from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

import duckdb
import numpy as np

from unlid.errors import InputError
from unlid.files.tables.database import Connection, system_errors
from unlid.files.tables.names import names_headcount
from unlid.files.tables.part import LISTS, RECORDS, Part
from unlid.files.tables.typed import read_arrow, registered, widen_half
from unlid.files.texts import printable

_LABEL = "The table"
_SAMPLE = 100  # The objects that are looked at to tell what a column holds.


def read_frame(
    connection: Connection, frame: Any, wanted: Sequence[str], all_columns: bool
) -> Part:
    used = None if all_columns else wanted
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        frame = _with_index(frame)
        names = [_flat_name(name, wanted) for name in frame.columns]
        places = _places(names, used)
        return _read_pandas(connection, frame.iloc[:, places], [names[at] for at in places])
    if hasattr(frame, "collect_schema") and hasattr(frame, "lazy"):
        return _read_polars(connection, frame.lazy(), used)
    if not hasattr(frame, "__arrow_c_stream__") or hasattr(frame, "dtype"):
        raise InputError(
            f"Cannot read a table from a {type(frame).__name__}. Give a file's path, or a pandas, "
            "Polars or Arrow frame."
        )
    import pyarrow as pa

    table = pa.RecordBatchReader.from_stream(frame).read_all()  # A stream can be read only once.
    return read_arrow(connection, table.select(_places(table.schema.names, used)), _LABEL)


def _places(names: Sequence[str], used: Sequence[str] | None) -> list[int]:
    """Only these columns are handed over, since DuckDB examines all of them at each query."""
    if not names:
        raise InputError("The table has no columns.")
    if used is None:
        return [*range(len(names))]
    whole = Part(_LABEL, "", names, [])
    counts = {at for at, name in enumerate(names) if names_headcount(name)}  # An audit looks at it.
    return sorted(
        {at for name in used for at in whole.places(name) or [whole.place(name)]} | counts
    )


def _read_polars(connection: Connection, lazy: Any, used: Sequence[str] | None) -> Part:
    import polars as pl

    names = lazy.collect_schema().names()
    frame = lazy.select(pl.nth(_places(names, used))).collect()
    plain = {f"c{at}": column for at, column in enumerate(frame.get_columns())}
    kinds = [str(kind) for kind in frame.dtypes]
    for (name, column), kind in zip(plain.items(), kinds, strict=True):
        if kind == "Object":
            texts = [None if cell is None else _text(cell) for cell in column]
            plain[name] = pl.Series(texts, dtype=pl.String)
        elif kind in ("Int128", "UInt128", "Null", "Float16"):
            plain[name] = column.cast(pl.Float32 if kind == "Float16" else pl.String)
    part = registered(connection, pl.DataFrame(plain), _LABEL, as_stream=True)
    part.names = frame.columns
    for place in (at for at, kind in enumerate(kinds) if kind == "Float16"):
        widen_half(part, place)
    return part


def _with_index(frame: Any) -> Any:
    """The named levels of the index become columns, unless a column has their name."""
    levels = [
        at
        for at, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    return frame.reset_index(levels, allow_duplicates=True) if levels else frame


def _flat_name(name: object, wanted: Sequence[str]) -> str:
    """The levels of a MultiIndex are joined by spaces, unless the tuple itself is asked for."""
    if not isinstance(name, tuple) or str(name) in wanted:
        return printable(str(name))
    return " ".join(str(level) for level in name if not str(level).startswith("Unnamed: ")).strip()


def _read_pandas(connection: Connection, frame: Any, names: list[str]) -> Part:
    """Columns of objects that start as text are taken to be text, until DuckDB refuses one."""

    def read(*, trusting: bool) -> Part:
        plain, unread, halves = (
            frame.set_axis([f"c{at}" for at in range(len(names))], axis=1),
            {},
            [],
        )
        for place, kind in enumerate(frame.dtypes):
            if _is_scannable(kind):
                continue
            column = frame.iloc[:, place]
            if reason := _why_unread(column):
                unread[place] = reason
            if reason not in (LISTS, RECORDS) or not trusting:
                plain.isetitem(place, _scannable(column, trusting))
            if str(kind) in ("float16", "halffloat[pyarrow]"):
                halves.append(place)
        part = registered(connection, plain, _LABEL)
        part.names, part.unread = names, part.unread | unread
        for place in halves:
            widen_half(part, place)
        part.mend = (lambda: read(trusting=False)) if trusting else None
        return part

    with suppress(ValueError, TypeError, duckdb.Error), system_errors():
        return read(trusting=True)
    return read(trusting=False)


def _is_scannable(kind: Any) -> bool:
    if isinstance(kind, np.dtype):
        is_plain = kind.kind in "biumM" or kind.char in "fd"
        return is_plain and kind.isnative
    return str(kind).startswith(("str", "Int", "UInt", "Float", "boolean", "datetime64"))


def _why_unread(column: Any) -> str | None:
    if column.dtype.kind == "c":
        return "holds complex numbers"
    if column.dtype != object:
        return None
    cells = column.to_numpy()[:: max(1, len(column) // _SAMPLE)]
    if any(isinstance(cell, list | tuple | set | frozenset | np.ndarray) for cell in cells):
        return LISTS
    return RECORDS if any(isinstance(cell, dict) for cell in cells) else None


def _scannable(column: Any, trusting: bool) -> Any:
    """The same values as numbers, times or text."""
    pd = import_module("pandas")
    kind = column.dtype
    if _is_scannable(kind):
        return column
    if isinstance(kind, pd.SparseDtype):
        return _scannable(column.sparse.to_dense(), trusting)
    if isinstance(kind, pd.CategoricalDtype):
        if trusting and kind.categories.inferred_type == "string":
            return column
        return _decoded(column, column.cat.codes.to_numpy(), kind.categories)
    if isinstance(kind, pd.PeriodDtype | pd.IntervalDtype):
        codes, values = column.factorize()
        return _decoded(column, codes, [*map(str, values)])
    if kind.kind in "fiumM" or str(kind).startswith("decimal"):
        is_whole = kind.kind in "iumM"
        if isinstance(kind, np.dtype):
            return column.astype(kind.newbyteorder("=") if is_whole else float)
        return column if is_whole and isinstance(kind, pd.ArrowDtype) else column.astype(float)
    return column if isinstance(kind, pd.ArrowDtype) else _objects(column.astype(object), trusting)


def _decoded(column: Any, codes: Any, values: Any) -> Any:
    pd = import_module("pandas")
    plain = _scannable(pd.Series(values), trusting=False)
    if len(plain) and pd.api.types.is_string_dtype(plain) and plain.is_unique:
        return pd.Series(pd.Categorical.from_codes(codes, plain), column.index)
    plain = plain.convert_dtypes() if plain.dtype.kind in "iub" else plain  # These can be missing.
    return plain.reindex(codes).set_axis(column.index)


def _objects(column: Any, trusting: bool) -> Any:
    """DuckDB types such a column by a sample, and would round or refuse what it did not see."""
    pd = import_module("pandas")
    if trusting and len(column) and isinstance(column.iloc[0], str):
        return column
    kind = pd.api.types.infer_dtype(column, skipna=True)
    if kind in ("bytes", "date", "time"):
        return column
    if kind in ("timedelta", "timedelta64"):
        return pd.to_timedelta(column)
    if dtype := {"integer": "Int64", "boolean": "boolean", "floating": "Float64"}.get(kind):
        with suppress(OverflowError, TypeError):
            return column.astype(dtype)
    is_missing = column.isna().tolist()
    texts = [None if gap else _text(cell) for cell, gap in zip(column, is_missing, strict=True)]
    return pd.Series(texts, column.index, dtype=object)


def _text(cell: object) -> str:
    return cell.decode(errors="replace") if isinstance(cell, bytes) else printable(str(cell))
