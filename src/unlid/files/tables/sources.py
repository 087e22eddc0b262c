"""Files, each unpacked and handed to the reader of its format."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from unlid.errors import InputError
from unlid.files.compression import inner_suffix, is_damage
from unlid.files.tables.database import Connection, reading
from unlid.files.tables.delimited import read_delimited
from unlid.files.tables.formats import FORMATS, Format, format_of
from unlid.files.tables.options import TableOptions
from unlid.files.tables.part import Part
from unlid.files.tables.text import Scratch, plain_file
from unlid.files.tables.typed import parquet_schema, read_parquet
from unlid.files.texts import printable


@dataclass(frozen=True)
class _Source:
    path: Path  # Unpacked.
    label: str
    format: Format
    schema: Any  # Of a Parquet file.


def read_files(
    connection: Connection,
    paths: Sequence[Path],
    wanted: Sequence[str],
    all_columns: bool,
    options: TableOptions,
    scratch: Scratch,
) -> tuple[str, list[Part]]:
    """The table's name, and its parts in the order of the files."""
    uses = Counter(path.name for path in paths)
    labels = [printable(path.name if uses[path.name] == 1 else str(path)) for path in paths]
    sources = [
        _source(path, label, options.encoding, scratch)
        for path, label in zip(paths, labels, strict=True)
    ]
    parts: list[Part] = []
    name = printable(paths[0].name)
    # A run of Parquet files with the same columns is one scan, as there may be thousands.
    for _, run in groupby(sources, lambda source: source.schema or source):
        first, *others = run
        with _opening(first.label):
            if first.format == "parquet":
                files = [source.path for source in (first, *others)]
                new = [read_parquet(connection, files, first.label, first.schema)]
            else:
                new = _parts(connection, first, wanted, all_columns, options, scratch)
        if not parts and first.format == "workbook" and options.sheets:
            name += f" ({', '.join(part.label[len(first.label) + 2 : -1] for part in new)})"
        for part in new:
            part.folders = [*map(printable, first.path.parent.parts)]
        parts += new
    return name + (f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""), parts


def _parts(
    connection: Connection,
    source: _Source,
    wanted: Sequence[str],
    all_columns: bool,
    options: TableOptions,
    scratch: Scratch,
) -> list[Part]:
    if source.format == "workbook":
        from unlid.files.tables.workbooks import read_workbook

        return read_workbook(connection, source.path, source.label, wanted, options)
    if source.format == "json":
        from unlid.files.tables.records import read_json

        used = None if all_columns else wanted
        return [read_json(connection, source.path, source.label, used, options.encoding, scratch)]
    return [read_delimited(source.path, source.label, wanted, options, scratch)]


def _source(path: Path, label: str, encoding: str, scratch: Scratch) -> _Source:
    with _opening(label):
        if not path.is_file():  # A pipe can be read only once.
            copy = scratch.new_file().with_suffix("".join(path.suffixes))
            with path.open("rb") as pipe, (path := copy).open("wb") as target:
                shutil.copyfileobj(pipe, target)
        plain = plain_file(path, scratch)
        found = format_of(plain, inner_suffix(path), label, encoding)
        return _Source(plain, label, found, parquet_schema(plain) if found == "parquet" else None)


@contextmanager
def _opening(label: str) -> Iterator[None]:
    with reading(f"Cannot read {label}", FORMATS):
        try:
            yield
        except Exception as error:
            if not is_damage(error):
                raise
            raise InputError(
                f"Cannot read {label}: it is damaged, cut short, or not packed as its name says "
                f"({error}). Get a new copy."
            ) from error
