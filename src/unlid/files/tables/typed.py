"""Sources that know their own columns: Parquet, JSON, workbooks and frames."""

import logging
import secrets
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from unlid.errors import InputError
from unlid.files.packing import is_packed, unpacked
from unlid.files.tables.database import Connection, file_list, literal
from unlid.files.tables.options import TableOptions
from unlid.files.tables.part import (
    HEADER_ROWS,
    Part,
    Row,
    filled,
    find_header,
    name_key,
    named,
    quoted,
    title_note,
)
from unlid.files.tables.text import Scratch, as_utf8, opened_text


def _described(connection: Connection, label: str, scan: str) -> Part:
    columns = connection.execute(f"FROM {scan} LIMIT 0").description
    return Part(label, scan, [each[0] for each in columns], [str(each[1]) for each in columns])


def _in_place(path: Path, scratch: Scratch) -> Path:
    if not is_packed(path):
        return path
    copy = scratch.new_file()
    with unpacked(path) as source, copy.open("wb") as target:
        shutil.copyfileobj(source, target)
    return copy


def read_parquet(connection: Connection, paths: list[Path], label: str, scratch: Scratch) -> Part:
    files = file_list([_in_place(path, scratch) for path in paths])
    return _described(connection, label, f"read_parquet({files}, union_by_name=true)")


def read_json(
    connection: Connection, path: Path, label: str, options: TableOptions, scratch: Scratch
) -> Part:
    """A record a line, or a list of records. Values are read as text, whatever the first are."""
    with opened_text(path, options.encoding, label) as text:
        text.read(2**16)
    with unpacked(path) as file:
        marked = file.read(3) == b"\xef\xbb\xbf"
    files = file_list([as_utf8(path, options.encoding, label, scratch, copy=marked)])
    settings = "records=true, hive_partitioning=false"
    survey = f"read_json({files}, {settings}, maximum_depth=1, map_inference_threshold=-1)"
    names = _described(connection, label, survey).names
    columns = ", ".join(f"{literal(name)}: 'VARCHAR'" for name in names)
    scan = f"read_json({files}, {settings}, format='auto', columns={{{columns}}})"
    return Part(label, scan, names, ["VARCHAR"] * len(names))


class _Arrow:
    """Shows DuckDB only the Arrow stream, so that it does not reach for pyarrow."""

    def __init__(self, frame: Any) -> None:
        self.__arrow_c_stream__ = frame.__arrow_c_stream__


def _registered(connection: Connection, frame: Any, label: str) -> Part:
    name = f"frame_{secrets.token_hex(6)}"
    connection.register(name, frame)
    return _described(connection, label, name)


def read_frame(connection: Connection, frame: Any, wanted: Sequence[str] | None) -> Part:
    """`wanted` is None where every column may be used."""
    label = "The table"
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):  # pandas
        if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
            frame = frame.reset_index()
        whole = Part(label, "", [*map(str, frame.columns)], [])
        # DuckDB examines every column at each query, and renames those that differ only in case.
        places = range(len(whole.names)) if wanted is None else sorted({*map(whole.place, wanted)})
        part = _registered(connection, frame.iloc[:, list(places)], label)
        part.names = [whole.names[place] for place in places]
        return part
    if hasattr(frame, "collect_schema") and hasattr(frame, "collect"):  # A lazy Polars frame.
        whole = Part(label, "", frame.collect_schema().names(), [])
        chosen = whole.names if wanted is None else {whole.names[whole.place(n)] for n in wanted}
        frame = frame.select(sorted(chosen, key=whole.names.index)).collect()
    if hasattr(frame, "read_all"):  # An Arrow stream can be read only once.
        frame = frame.read_all()
    if not hasattr(frame, "__arrow_c_stream__"):
        raise InputError(
            f"Cannot read a table from a {type(frame).__name__}. Give a file's path, or a pandas, "
            "Polars or Arrow frame."
        )
    return _registered(connection, _Arrow(frame), label)


def read_workbook(
    connection: Connection,
    path: Path,
    label: str,
    wanted: Sequence[str],
    options: TableOptions,
    scratch: Scratch,
) -> Part:
    import fastexcel

    logging.getLogger("fastexcel").setLevel(logging.ERROR)  # It warns of every empty column.
    book = fastexcel.read_excel(_in_place(path, scratch).read_bytes())
    chosen = {*map(name_key, options.sheets)}
    sheets = [name for name in book.sheet_names if not chosen or name_key(name) in chosen]
    if not sheets:
        raise InputError(
            f"{label} has no sheet {quoted(options.sheets)}. "
            f"Its sheets are {quoted(book.sheet_names)}."
        )

    def load(sheet: str, **settings: Any) -> Part:
        cells = book.load_sheet(sheet, header_row=None, **settings)
        return _registered(connection, cells, label) if cells.height else Part(label, "", [], [])

    def first_rows(sheet: str) -> list[Row]:
        scan = load(sheet, skip_rows=0, n_rows=HEADER_ROWS, dtypes="string").scan
        rows = connection.execute(f"FROM {scan}").fetchall() if scan else []
        return [[cell or "" for cell in row] for row in rows]

    heads = {name: rows for name in sheets if any(map(filled, rows := first_rows(name)))}
    if not heads:
        raise InputError(f"{label} is empty.")
    sheet = _fitting_sheet(heads, wanted, label)
    names, top, start = find_header(heads[sheet], wanted, options.columns)
    # Typed, since numbers read as text are cut to nine decimals.
    part = load(sheet, skip_rows=start, schema_sample_rows=None)
    if not part.scan:
        raise InputError(f"{label} has no rows below its header.")
    part.names, part.notes = names, title_note(label, heads[sheet][:top])
    if len(book.sheet_names) > 1:
        part.notes.insert(0, f"Read the sheet “{sheet}” of {label}.")
    return part


def _fitting_sheet(heads: dict[str, list[Row]], wanted: Sequence[str], label: str) -> str:
    found = {name: max(named(row, wanted) for row in rows) for name, rows in heads.items()}
    best = [name for name in found if found[name] == max(found.values())]
    if len(best) > 1 and found[best[0]] in (0, len(set(wanted))):
        raise InputError(f"{label} has the sheets {quoted(best)}. Choose one with `sheet`.")
    return best[0]
