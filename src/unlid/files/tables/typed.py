"""Sources whose columns have types: Parquet files, and whatever is handed over as Arrow."""

import json
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from unlid.files.tables.database import Connection, file_list
from unlid.files.tables.part import LISTS, RECORDS, Part

_MICROSECONDS = {"s": "* 1000000", "ms": "* 1000", "us": "", "ns": "// 1000"}
# pandas stores a period as its distance from 1970. These give the text that it shows.
_EPOCH = "TIMESTAMP '1970-01-01'"
_PERIODS = {
    "Y": "1970 + {0}",
    "A": "1970 + {0}",
    "Q": "(7880 + {0}) // 4 || 'Q' || (7880 + {0}) % 4 + 1",
    "M": f"strftime({_EPOCH} + to_months({{0}}::INT), '%Y-%m')",
    "W-SUN": "DATE '1969-12-22' + 7 * {0}::INT || '/' || DATE '1969-12-28' + 7 * {0}::INT",
    "D": "DATE '1970-01-01' + {0}::INT",
    "h": f"strftime({_EPOCH} + to_hours({{0}}), '%Y-%m-%d %H:%M')",
    "min": f"strftime({_EPOCH} + to_minutes({{0}}), '%Y-%m-%d %H:%M')",
    "s": f"{_EPOCH} + to_seconds({{0}})",
}
_BRACKETS = {"right": "(]", "left": "[)", "both": "[]", "neither": "()"}


class _Stream:
    """Shows DuckDB only the Arrow stream, so that it does not reach for pyarrow."""

    def __init__(self, frame: Any) -> None:
        self.__arrow_c_stream__ = frame.__arrow_c_stream__


def _described(connection: Connection, label: str, scan: str) -> Part:
    relation = connection.sql(f"FROM {scan}")  # Which is bound, and not run.
    part = Part(label, scan, relation.columns, [*map(str, relation.types)])
    for place, kind in enumerate(part.types):
        if kind.endswith("]"):
            part.unread[place] = LISTS
        elif kind.startswith(("STRUCT", "MAP", "TUPLE")):
            part.unread[place] = RECORDS
    return part


def registered(connection: Connection, frame: Any, label: str, *, as_stream: bool = False) -> Part:
    name = f"frame_{secrets.token_hex(6)}"
    connection.register(name, _Stream(frame) if as_stream else frame)
    return _described(connection, label, name)


def parquet_schema(path: Path) -> Any:
    import pyarrow.parquet as pq

    with path.open("rb") as file:
        return pq.read_schema(file)


def read_parquet(connection: Connection, paths: Sequence[Path], label: str, schema: Any) -> Part:
    """Files that share one `schema`. A folder's name, such as year=2026, is no column."""
    scan = f"read_parquet({file_list([*paths])}, hive_partitioning=false)"
    return _with_arrow_types(_described(connection, label, scan), schema)


def read_arrow(connection: Connection, table: Any, label: str) -> Part:
    """`table` is pyarrow's."""
    import pyarrow as pa

    columns = [*map(_scannable, table.columns)]
    plain = pa.table(columns, names=[f"c{place}" for place in range(len(columns))])
    return _with_arrow_types(registered(connection, plain, label, as_stream=True), table.schema)


def _scannable(column: Any) -> Any:
    """The column in a type that DuckDB takes."""
    import pyarrow as pa

    kind = _value_type(column.type)
    if pa.types.is_float16(kind):
        return column.cast(kind).cast(pa.float32())
    return column.cast(kind).cast(pa.float64()) if pa.types.is_decimal256(kind) else column


def _value_type(kind: Any) -> Any:
    return kind.value_type if hasattr(kind, "index_type") else kind


def _with_arrow_types(part: Part, schema: Any) -> Part:
    """Restores what DuckDB loses: repeated names, and the meaning of some numbers and records."""
    import pyarrow as pa

    part.names = schema.names
    for place, field in enumerate(schema):
        kind, column = _value_type(field.type), f"#{place + 1}"
        extension, settings = _extension(field)
        if pa.types.is_float16(kind):
            widen_half(part, place)
        elif pa.types.is_duration(kind) and part.types[place] == "BIGINT":
            micros = f"to_microseconds({column} {_MICROSECONDS[kind.unit]})"
            part.conversions[place], part.types[place] = micros, "INTERVAL"
        elif pa.types.is_time(kind) and part.types[place] == "TIME WITH TIME ZONE":
            # Older pyarrow marks every time of day in a Parquet file as UTC.
            part.conversions[place], part.types[place] = f"{column}::TIME", "TIME"
        elif extension == "pandas.interval":
            opening, closing = tuple(_BRACKETS[settings["closed"]])
            left, right = (f"struct_extract({column}, '{end}')" for end in ("left", "right"))
            part.conversions[place] = f"('{opening}' || {left} || ', ' || {right} || '{closing}')"
            part.types[place] = "VARCHAR"
            del part.unread[place]
        elif extension == "pandas.period":
            step = settings["freq"]
            if text := _PERIODS.get(step) or _PERIODS.get(step.partition("-")[0]):
                part.conversions[place] = f"({text.format(column)})::VARCHAR"
                part.types[place] = "VARCHAR"
            else:
                part.unread[place] = f"holds periods of the frequency {step}"
    return part


def _extension(field: Any) -> tuple[str, dict[str, str]]:
    """The name and settings of a pandas type, whether or not pandas has registered it."""
    kind, metadata = _value_type(field.type), field.metadata or {}
    name = getattr(kind, "extension_name", metadata.get(b"ARROW:extension:name", b"").decode())
    if not name.startswith("pandas."):
        return "", {}
    stored = metadata.get(b"ARROW:extension:metadata") or kind.__arrow_ext_serialize__()
    return name, json.loads(stored)


def widen_half(part: Part, place: int) -> None:
    """A 16-bit 0.1 is 0.09998, but is meant to reach a threshold of 0.1."""
    number = f"#{place + 1}::DOUBLE"
    short = f"printf('%.3g', {number})::DOUBLE"
    half_step = f"pow(2, floor(log2(greatest(abs({number}), 1e-9))) - 11)"
    part.conversions[place] = (
        f"(CASE WHEN abs({short} - {number}) < {half_step} THEN {short} ELSE {number} END)"
    )
    part.types[place] = "DOUBLE"
