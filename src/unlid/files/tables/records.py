"""JSON: a record a line, or a list of records. Values are read as text, whatever the first are."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import duckdb

from unlid.errors import InputError
from unlid.files.tables.database import Connection, file_list, literal, system_errors
from unlid.files.tables.part import LISTS, RECORDS, Part, name_key
from unlid.files.tables.text import Scratch, as_utf8, opened_text

_SHAPE = (
    'Give a record a line, or a list of records, such as [{"sex": "F", "hired": 1}]. pandas '
    'writes these with orient="records".'
)
_SPACE = re.compile(r"\s*")
_SAMPLE = 2048  # The records that give the columns their order, and show which are nested.


def read_json(
    connection: Connection,
    path: Path,
    label: str,
    used: Sequence[str] | None,
    encoding: str,
    scratch: Scratch,
) -> Part:
    """`used` is None where every column may be used."""
    with opened_text(path, encoding, label) as text:
        text.read(2**16)
    with path.open("rb") as file:
        marked = file.read(3) == b"\xef\xbb\xbf"
    path = as_utf8(path, encoding, label, scratch, copy=marked)

    def mended() -> Part:
        """Python names the broken line, or reads what DuckDB does not: a very long record."""
        with (copy := scratch.new_file()).open("wb") as target:
            lines = (json.dumps(record, ensure_ascii=False) for record in _records(path, label))
            longest = max(
                (target.write(f"{line}\n".encode(errors="replace")) for line in lines), default=0
            )
        return _part(connection, copy, label, None, longest)

    with suppress(duckdb.Error, json.JSONDecodeError), system_errors():
        return replace(_part(connection, path, label, used), mend=mended)
    return mended()


def _part(
    connection: Connection, path: Path, label: str, used: Sequence[str] | None, longest: int = 0
) -> Part:
    source = (
        f"{file_list([path])}, format='auto', hive_partitioning=false, "
        f"maximum_object_size={max(2 * longest, 2**24)}"
    )
    objects = f"read_json_objects({source})"
    first = connection.execute(f"SELECT json::VARCHAR FROM {objects} LIMIT {_SAMPLE}").fetchall()
    sample = [record for (text,) in first if (record := json.loads(text)) is not None]
    if not sample:
        raise InputError(f"{label} is empty.")
    names = [*dict.fromkeys(key for record in sample for key in _keys(record))]
    if used is None or not {*map(name_key, used)} <= {name_key(name or "") for name in names}:
        # A key may first come late. NULL marks what is no record.
        own = "if(json_type(json) IN ('OBJECT', 'NULL'), json_keys(json), [NULL])"
        found = f"SELECT DISTINCT unnest(keys) FROM (SELECT DISTINCT {own} AS keys FROM {objects})"
        keys = connection.execute(f"{found} ORDER BY ALL").fetchall()
        names = [*dict.fromkeys([*names, *(key for (key,) in keys)])]
    if None in names or not names or _is_wrapper(sample):
        raise InputError(f"{label} is JSON, but does not hold a record for each row. {_SHAPE}")
    if len({name.lower() for name in names} - {""}) == len(names):
        columns = ", ".join(f"{literal(name)}: 'VARCHAR'" for name in names)
        scan = f"read_json({source}, records=true, columns={{{columns}}})"
    else:  # DuckDB's columns need names, which differ in more than case.
        pointers = (literal("/" + name.replace("~", "~0").replace("/", "~1")) for name in names)
        cells = ", ".join(f"json ->> {pointer} AS c{at}" for at, pointer in enumerate(pointers))
        scan = f"(SELECT {cells} FROM {objects})"
    nested = {
        key: LISTS if isinstance(value, list) else RECORDS
        for record in sample
        for key, value in record.items()
        if value and isinstance(value, list | dict)
    }
    unread = {at: nested[name] for at, name in enumerate(names) if name in nested}
    return Part(label, scan, names, ["VARCHAR"] * len(names), unread=unread)


def _keys(record: object) -> list[Any]:
    return [*record] if isinstance(record, dict) else [None]


def _is_wrapper(records: list[dict[str, Any]]) -> bool:
    """One object around the whole table, such as {"data": [...]}."""
    is_nested = any(isinstance(value, list | dict) for value in records[0].values())
    return len(records) == 1 and is_nested


def _records(path: Path, label: str) -> Iterator[Any]:
    with opened_text(path, "utf-8", label) as file:
        text = file.read()
    decoder, at = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, at)) and (at := space.end()) < len(text):
        try:
            value, at = decoder.raw_decode(text, start := at)
        except json.JSONDecodeError as error:
            # A line that is cut short shows only at the start of the next one.
            is_cut = (
                error.colno == 1 and text[start] == "{" and "\n" not in text[start : error.pos - 1]
            )
            raise InputError(
                f"Line {error.lineno - is_cut:,} of {label} is not valid JSON: it is cut short, or "
                f"has a mistake. Mend that line. {_SHAPE}"
            ) from None
        yield from value if isinstance(value, list) else [value]
