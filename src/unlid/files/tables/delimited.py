"""CSV and its relatives. Every cell is read as text: DuckDB's sniffer takes "F" for false."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from unlid.errors import InputError
from unlid.files.tables.database import file_list, literal
from unlid.files.tables.options import TableOptions
from unlid.files.tables.part import (
    HEADER_ROWS,
    Part,
    Row,
    counted,
    filled,
    find_header,
    named,
    title_note,
)
from unlid.files.tables.quotes import LONG_LINE, survey_lines
from unlid.files.tables.text import Scratch, as_utf8, opened_text, wrong_encoding

_DELIMITERS = ",;\t|"
_OFTEN_UNQUOTED = "\t|"  # Many programs write these files without quoting: a quote is then text.
_HEAD_CHARACTERS = 2**20
_LINE_END = re.compile(r"\r\n|\r|\n")
_QUOTED = re.compile(r'"[^"]*"')


@dataclass(frozen=True)
class _File:
    path: Path  # In UTF-8.
    label: str
    delimiter: str
    names: Row
    start: int  # The rows before the data.


@contextmanager
def _cells_of_any_length() -> Iterator[None]:
    limit = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(limit)


@_cells_of_any_length()
def read_delimited(
    path: Path, label: str, wanted: Sequence[str], options: TableOptions, scratch: Scratch
) -> Part:
    path = as_utf8(path, options.encoding, label, scratch)
    with opened_text(path, "utf-8", label) as file:
        head = file.read(_HEAD_CHARACTERS)
    if "\0" in head[: head.find("\n") + 2 if "\n" in head else None]:  # As in UTF-16.
        raise wrong_encoding(label, options.encoding)
    if "\0" * 8 in head:
        raise InputError(f"{label} is damaged: a part of it is only zero bytes. Get a new copy.")
    readings = {mark: _first_rows(head, mark) for mark in options.delimiter or _DELIMITERS}
    delimiter = max(readings, key=lambda mark: _fit(readings[mark], wanted, options.columns))
    rows = readings[delimiter]
    if not any(map(filled, rows)):
        raise InputError(f"{label} is empty.")
    names, top, start = find_header(rows, wanted, options.columns)
    if not options.columns and named(names, wanted) < len(set(wanted)):
        _check_titles(rows, wanted, named(names, wanted), label)
    layout = _File(path, label, delimiter, names, start)
    part = _part(layout, title_note(label, rows[:top]))
    part.mend = lambda: _mended(layout, part.notes, scratch)
    lines = survey_lines(path, delimiter, len(names), rows[start:])
    if lines.stray and lines.stray[0] <= start:
        raise _swallowing(label, *lines.stray)
    if lines.stray:
        return _unquoted(layout, part.notes, scratch, _swallowing(label, *lines.stray))
    if lines.doubtful:
        first, last = lines.doubtful
        part.notes.append(
            f"Read lines {first:,} to {last:,} of {label} as one row, since quotes join them."
        )
    # DuckDB skips lines by the first line ending that it meets, and would miscount mixed ones.
    endings = {ending[0] for ending in islice(_LINE_END.finditer(head), start + 1)}
    is_wrapped = any(_LINE_END.search(cell) for row in rows[:start] for cell in row)
    return part.mend() if len(endings) > 1 or is_wrapped or lines.is_long else part


def _first_rows(head: str, delimiter: str) -> list[Row]:
    rows: list[Row] = []
    reader = csv.reader(io.StringIO(head, newline=""), delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):  # The full reading names the line.
        rows.extend(islice(reader, HEADER_ROWS))
    return rows


def _fit(rows: Sequence[Row], wanted: Sequence[str], given: Row) -> tuple[int, int, int]:
    """The right delimiter shows the wanted names, and gives many rows of one width."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, count = next(iter(widths.most_common(1)), (0, 0))
    if given:
        return widths[len(given)], count, width
    names = set(wanted)
    return (
        max((named(row, wanted) for row in rows if len(row) >= len(names)), default=0),
        count,
        width,
    )


def _check_titles(rows: Sequence[Row], wanted: Sequence[str], found: int, label: str) -> None:
    """Whether a stray quote hides a header with more than the `found` names."""
    first = 1
    for row in rows:
        lines = _LINE_END.split(",".join(row))
        cells = (re.split(f"[{_DELIMITERS}]", line) for line in lines[:HEADER_ROWS])
        if len(lines) > 2 and any(named(line, wanted) > max(found, 1) for line in cells):
            raise _swallowing(label, first, first + len(lines) - 1)
        first += len(lines)


def _part(file: _File, notes: list[str], longest: int = 0) -> Part:
    columns = ", ".join(f"c{place}: 'VARCHAR'" for place in range(len(file.names)))
    # DuckDB drops a last row that outgrows its buffer, without an error.
    room = f", max_line_size={longest}, buffer_size={2 * longest}, parallel=false"
    room = room if longest > LONG_LINE else ""
    scan = (
        f"read_csv({file_list([file.path])}, columns={{{columns}}}, skip={file.start}, "
        f"delim={literal(file.delimiter)}, quote='\"', escape='\"', header=false, "
        f"auto_detect=false, strict_mode=true, hive_partitioning=false{room})"
    )
    return Part(file.label, scan, file.names, ["VARCHAR"] * len(file.names), notes, file.delimiter)


@_cells_of_any_length()
def _mended(file: _File, notes: list[str], scratch: Scratch) -> Part:
    try:
        return _rewritten(file, _numbered_rows(file), notes, scratch)
    except InputError as error:
        return _unquoted(file, notes, scratch, error)


def _unquoted(file: _File, notes: list[str], scratch: Scratch, error: InputError) -> Part:
    """The file with its quotes as text, if every line is then a whole row. Else raises `error`."""
    if file.delimiter in _OFTEN_UNQUOTED:
        note = f"Read the double quotes in {file.label} as text, since each line is a whole row."
        with suppress(InputError):
            return _rewritten(file, _numbered_lines(file), [*notes, note], scratch)
    raise error from None


def _swallowing(label: str, first: int, last: int) -> InputError:
    return InputError(
        f"Line {first:,} of {label} opens a double quote that runs on to line {last:,}, and "
        "so would join what look like rows into one cell. Mend those lines; a cell that holds "
        'a quote needs quotes around it, and the one inside is written "".'
    )


def _rewritten(
    file: _File, rows: Iterator[tuple[int, Row]], notes: list[str], scratch: Scratch
) -> Part:
    """A copy without blank lines, stray line endings or the notes below the table."""
    copy, notes = scratch.new_file(), list(notes)
    with copy.open("w", encoding="utf-8", newline="") as target:
        target.write("\r\n")  # DuckDB takes the first ending for the file's, even one in quotes.
        writer = csv.writer(target, delimiter=file.delimiter)
        characters = max(map(writer.writerow, _whole_rows(file, rows, notes)), default=0)
    longest = min(4 * characters, copy.stat().st_size)
    return _part(replace(file, path=copy, start=1), notes, longest)


def _whole_rows(file: _File, rows: Iterator[tuple[int, Row]], notes: list[str]) -> Iterator[Row]:
    width = len(file.names)
    needed = max(place for place, name in enumerate(file.names, 1) if name.strip() or place == 1)
    below: list[tuple[int, Row]] = []
    for line, row in rows:
        if not "".join(row).strip():
            continue
        is_row = file.delimiter in _OFTEN_UNQUOTED and row[0].count(file.delimiter) == width - 1
        if len(row) == 1 < needed and not is_row:
            below.append((line, row))
        elif below or len(row) < needed or filled(row[width:]):
            line, row = below[0] if below else (line, row)
            raise InputError(
                f"Line {line:,} of {file.label} has {counted(len(row), 'cell')}, where the table "
                f"has {needed} columns. Mend that line; a cell that holds “{file.delimiter}” "
                "needs double quotes around it."
            )
        else:
            yield [*row, *[""] * (width - len(row))][:width]
    if below:
        notes.append(f"Skipped {counted(len(below), 'line')} below the table in {file.label}.")


def _numbered_rows(file: _File) -> Iterator[tuple[int, Row]]:
    with opened_text(file.path, "utf-8", file.label) as text:
        above = csv.reader(text, delimiter=file.delimiter, skipinitialspace=True)
        rows = csv.reader(text, delimiter=file.delimiter, skipinitialspace=True, strict=True)
        line = 1
        try:
            for _ in islice(above, file.start):
                line = above.line_num + 1
            for row in rows:
                yield line, row
                line = above.line_num + rows.line_num + 1
        except csv.Error:
            raise InputError(
                f"Line {line:,} of {file.label} opens a double quote that does not close at the "
                'end of its cell. Mend that line; a quote inside quotes is written "".'
            ) from None


def _numbered_lines(file: _File) -> Iterator[tuple[int, Row]]:
    """A row for each line. Only quotes around a whole cell are taken off."""
    with opened_text(file.path, "utf-8", file.label) as text:
        above = csv.reader(text, delimiter=file.delimiter, skipinitialspace=True)
        list(islice(above, file.start))
        for number, line in enumerate(text, above.line_num + 1):
            cells = line.rstrip("\r\n").split(file.delimiter)
            yield number, [cell[1:-1] if _QUOTED.fullmatch(cell) else cell for cell in cells]
