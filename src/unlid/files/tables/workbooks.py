"""Workbooks: which sheets to read, and where the table lies in each."""

import logging
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unlid.errors import InputError
from unlid.files.tables.database import Connection, literal
from unlid.files.tables.options import TableOptions
from unlid.files.tables.part import (
    HEADER_ROWS,
    UNSAVED,
    Part,
    Row,
    filled,
    find_header,
    name_key,
    named,
    quoted,
    title_note,
)
from unlid.files.tables.sheet_xml import NO_VALUE, repaired
from unlid.files.tables.typed import registered


@dataclass(frozen=True)
class _Sheet:
    name: str
    head: list[Row]
    is_hidden: bool


class _Book:
    def __init__(self, connection: Connection, path: Path, label: str) -> None:
        import fastexcel

        logging.getLogger("fastexcel").setLevel(logging.ERROR)  # It warns of every empty column.
        content = path.read_bytes()
        is_zip = content.startswith(b"PK") and zipfile.is_zipfile(path)
        self.reader = fastexcel.read_excel(repaired(content, label) if is_zip else content)
        self.connection, self.label = connection, label

    def spelt(self, name: str) -> str:
        names = self.reader.sheet_names
        alike = [sheet for sheet in names if name_key(sheet) == name_key(name)]
        if name not in names and len(alike) != 1:
            raise InputError(
                f"{self.label} has no sheet {quoted([name])}. Its sheets are {quoted(names)}."
            )
        return name if name in names else alike[0]

    def sheet(self, name: str) -> _Sheet:
        cells = self._cells(name, skip_rows=0, n_rows=HEADER_ROWS, dtypes="string")
        scan = cells.height and registered(self.connection, cells, self.label).scan
        rows = self.connection.execute(f"FROM {scan}").fetchall() if scan else []
        return _Sheet(
            name, [[cell or "" for cell in row] for row in rows], cells.visible != "visible"
        )

    def part(self, sheet: _Sheet, label: str, wanted: Sequence[str], given: Row) -> Part:
        if not any(map(filled, sheet.head)):
            raise InputError(f"{label} is empty.")
        names, top, start = find_header(sheet.head, wanted, given)
        # Typed, since numbers read as text are cut to nine decimals.
        cells = self._cells(sheet.name, skip_rows=start, schema_sample_rows=None)
        if not cells.height:
            raise InputError(f"{label} has no rows below its header.")
        part = registered(self.connection, cells, label)
        part.names, part.notes = names, title_note(label, sheet.head[:top])
        self._find_unsaved(part)
        return part

    def _cells(self, sheet: str, **settings: Any) -> Any:
        return self.reader.load_sheet(sheet, header_row=None, **settings)

    def _find_unsaved(self, part: Part) -> None:
        if places := [at for at, kind in enumerate(part.types) if kind == "VARCHAR"]:
            tests = ", ".join(f"bool_or(#{at + 1} = {literal(NO_VALUE)})" for at in places)
            (found,) = self.connection.execute(f"SELECT {tests} FROM {part.scan}").fetchall()
            part.unread |= {at: UNSAVED for at, has in zip(places, found, strict=True) if has}


def read_workbook(
    connection: Connection, path: Path, label: str, wanted: Sequence[str], options: TableOptions
) -> list[Part]:
    """A part for each sheet that is named, or else for the one that has the `wanted` columns."""
    book = _Book(connection, path, label)
    if options.sheets:
        return [
            book.part(book.sheet(name), f"{label} ({name})", wanted, options.columns)
            for name in dict.fromkeys(map(book.spelt, options.sheets))
        ]
    sheets = [*map(book.sheet, book.reader.sheet_names)]
    sheet = _fitting([sheet for sheet in sheets if any(map(filled, sheet.head))], wanted, label)
    part = book.part(sheet, label, wanted, options.columns)
    if len(sheets) > 1:
        part.notes.insert(
            0, f"Read the {'hidden ' * sheet.is_hidden}sheet “{sheet.name}” of {label}."
        )
    return [part]


def _fitting(sheets: list[_Sheet], wanted: Sequence[str], label: str) -> _Sheet:
    """A hidden sheet is taken only if it has more of the columns than any that can be seen."""
    if not sheets:
        raise InputError(f"{label} is empty.")
    fits = [
        (max(named(row, wanted) for row in sheet.head), not sheet.is_hidden) for sheet in sheets
    ]
    best = [sheet for sheet, fit in zip(sheets, fits, strict=True) if fit == max(fits)]
    if len(best) > 1 and max(fits)[0] in (0, len(set(wanted))):
        raise InputError(
            f"{label} has the sheets {quoted([sheet.name for sheet in best])}. Choose one with "
            "`sheet`, or several to read them as one table."
        )
    return best[0]
