"""Workbooks: which sheets to read, and where the table lies in each."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

from unlid.errors import InputError
from unlid.files.tables.database import Connection, literal
from unlid.files.tables.options import TableOptions
from unlid.files.tables.other_books import layout_of
from unlid.files.tables.part import (
    HEADER_ROWS,
    MERGED,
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
from unlid.files.tables.sheet_xml import MAX_CELLS, NO_VALUE, repaired
from unlid.files.tables.typed import registered

# Tests in SQL of the cell @.
_IS_UNSAVED = f"@ = {literal(NO_VALUE)}"
_MAY_BE_ROUNDED = r"regexp_full_match(@, '-?\d+\.\d{9}')"
# A workbook has one type for dates, times of day and moments. A time lies on its day zero.
_PLAINER_TYPES = {"TIME": "@::DATE = '1899-12-31'", "DATE": "@ = date_trunc('day', @)"}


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
        content = repaired(content, label) if content.startswith(b"PK") else content
        layout = layout_of(content)
        if layout.area > MAX_CELLS:
            raise InputError(
                f"A sheet of {label} has a cell far from the others. Delete it, or save the "
                "workbook as .xlsx."
            )
        self.reader, self.merges = fastexcel.read_excel(content), layout.merges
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
        cells, mixed = self._typed_cells(sheet.name, start)
        if not cells.height:
            raise InputError(f"{label} has no rows below its header.")
        part = registered(self.connection, cells, label)
        part.names, part.notes = names, title_note(label, sheet.head[:top])
        part.unread |= dict.fromkeys(mixed, "holds durations mixed with other values")
        part.unread |= dict.fromkeys(self._merged_places(cells, start), MERGED)
        part.unread |= dict.fromkeys(self._places(part, "VARCHAR", _IS_UNSAVED), UNSAVED)
        for kind, test in _PLAINER_TYPES.items():
            for place in self._places(part, "TIMESTAMP", test, "bool_and"):
                part.conversions[place], part.types[place] = f"#{place + 1}::{kind}", kind
        if rounded := self._places(part, "VARCHAR", _MAY_BE_ROUNDED):
            self._restore_decimals(part, rounded, sheet.name, start)
        return part

    def _cells(self, sheet: str, **settings: Any) -> Any:
        return self.reader.load_sheet(sheet, header_row=None, **settings)

    def _typed_cells(self, sheet: str, start: int) -> tuple[Any, list[int]]:
        """And the places of the columns that had to be read as text, for having no one type."""
        import fastexcel

        mixed: list[int] = []
        while True:
            try:
                types = {f"__UNNAMED__{place}": "string" for place in mixed} or None
                return self._cells(
                    sheet, skip_rows=start, schema_sample_rows=None, dtypes=types
                ), mixed
            except fastexcel.UnsupportedColumnTypeCombinationError as error:
                column = re.search(r"__UNNAMED__(\d+)", str(error))
                if not column or int(column[1]) in mixed:
                    raise
                mixed.append(int(column[1]))

    def _places(self, part: Part, kind: str, test: str, summary: str = "bool_or") -> list[int]:
        """Of the columns of a type in which any cell passes the test, or as the summary says."""
        places = [at for at, other in enumerate(part.types) if other.startswith(kind)]
        tests = ", ".join(
            ["count(*)", *(f"{summary}({test.replace('@', f'#{at + 1}')})" for at in places)]
        )
        ((_, *found),) = self.connection.execute(f"SELECT {tests} FROM {part.scan}").fetchall()
        return [*compress(places, found)]

    def _restore_decimals(self, part: Part, places: list[int], sheet: str, start: int) -> None:
        """The numbers in a column that also holds text come cut to nine decimals."""
        numbers = self._cells(sheet, skip_rows=start, dtypes="float")
        width, exact = len(part.types), registered(self.connection, numbers, part.label)
        part.scan = f"(FROM {part.scan} POSITIONAL JOIN {exact.scan})"
        for place in places:
            text, number = f"#{place + 1}", f"#{width + place + 1}"
            is_cut = f"try_cast({text} AS DOUBLE) <> {number}"
            part.conversions[place] = f"(CASE WHEN {is_cut} THEN {number}::VARCHAR ELSE {text} END)"

    def _merged_places(self, cells: Any, start: int) -> Iterator[int]:
        """Of the columns in which a merge covers a value and then only empty cells."""
        if not self.merges:
            return
        for place, (info, column) in enumerate(
            zip(cells.selected_columns, cells.to_arrow().columns, strict=True)
        ):
            spans = (
                column[top - start : bottom - start + 1]
                for top, bottom, left in self.merges
                if left == info.absolute_index and top >= start
            )
            if any(len(span) - 1 == span.null_count > 0 and span[0].is_valid for span in spans):
                yield place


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
