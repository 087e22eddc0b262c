"""A pass over delimited text for what would lose rows without an error.

Two stray quotes make a valid file in which all lines between them are one cell. They are told from
a cell that truly has line breaks by whether its lines look like the table's other rows.
"""

import csv
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from unlid.files.tables.part import Row
from unlid.files.tables.spelling import is_number

LONG_LINE = 2**19  # Bytes. Well within what DuckDB reads by default.

_BLOCK = 2**18  # Bytes. Small enough to stay in the processor's cache.
_ENOUGH_CELLS = 1000  # So many with line breaks show how the file was written; more cost time.
_FEW_VALUES = 5  # A column with no more is one of categories, however short the sample.
_MANY_LINES = 5  # So many lines of prose seldom all have a row's number of delimiters.
_MOST_LINES = 50  # Of a row, so many are judged: the first ones and the last.
_WHOLE_SHARE = 0.8  # Of the joined lines, those that must have a row's number of cells.

Span = tuple[int, int]  # A first and a last line, from 1.


@dataclass(frozen=True)
class Lines:
    is_long: bool = False  # Whether a line may outgrow DuckDB's buffer.
    stray: Span | None = None  # Rows that stray quotes would join.
    doubtful: Span | None = None  # Lines with a row's number of cells, but unlike the rows.


@dataclass(frozen=True)
class _Wrapped:
    """A row that quotes spread over several lines."""

    offset: int  # Of its block in the file.
    span: Span  # Within that block.
    is_whole: bool  # Its lines, split at each delimiter, are as wide as the table.
    is_alike: bool  # And the cells within the quotes are like those of their columns.

    @property
    def is_many(self) -> bool:
        return self.is_whole and self.span[1] - self.span[0] + 1 >= _MANY_LINES


def survey_lines(path: Path, delimiter: str, width: int, sample: Sequence[Row]) -> Lines:
    """`sample` holds the first rows of the data."""
    wrapped: list[_Wrapped] = []
    offset, is_long, judge = 0, False, _Judge(delimiter, width, sample)
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            rest = file.readline()
            is_long |= len(rest) > LONG_LINE
            has_quotes = width > 1 and (b'"' in block or b'"' in rest)
            if has_quotes and len(wrapped) < _ENOUGH_CELLS and _may_wrap(block + rest, delimiter):
                for span, row, lines in _rows(block + rest, file, delimiter):
                    if len(lines) > 1:
                        wrapped.append(_Wrapped(offset, span, *judge(row, lines)))
            offset = file.tell()
    # Where most such cells are plainly text, the rest are too, unless there is no doubt at all.
    whole = [row for row in wrapped if row.is_whole]
    whole = whole if 2 * len(whole) > len(wrapped) else []
    stray = [row for row in wrapped if row.is_alike and row.is_many]
    stray = stray or [row for row in whole if row.is_alike or row.is_many]
    return Lines(is_long, _first_span(path, stray), None if stray else _first_span(path, whole))


def _may_wrap(block: bytes, delimiter: str) -> bool:
    """False where every other quote opens a cell or doubles one, and no line ends inside them.

    The masks have a bit for each byte of the block, so that this takes far less than the reading.
    """
    text = np.frombuffer(b"".join([b"\n", block, b"\n" * (64 - (len(block) + 1) % 64)]), np.uint8)
    quotes, marks, spaces, feeds, returns = (
        np.packbits(text == byte, bitorder="little").view("<u8")
        for byte in (ord('"'), delimiter.encode()[-1], *b" \n\r")
    )
    inside = quotes.copy()  # Becomes the running parity of the quotes: within words, then across.
    for shift in (1, 2, 4, 8, 16, 32):
        inside ^= inside << shift
    inside[1:] ^= -np.bitwise_xor.accumulate(inside >> 63)[:-1]
    starts = _next(marks | feeds | returns | quotes | (spaces & _next(marks)))
    return bool((inside & (feeds | returns | (quotes & ~starts))).any())


def _next(mask: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The bytes that follow those of the mask."""
    moved = mask << np.uint64(1)
    moved[1:] |= mask[:-1] >> 63
    return moved


def _rows(block: bytes, file: IO[bytes], delimiter: str) -> Iterator[tuple[Span, Row, list[str]]]:
    """The rows that start in the block, with their lines. The last may read on in the file."""
    own, taken = block.removeprefix(BOM_UTF8).splitlines(keepends=True), list[str]()

    def lines() -> Iterator[str]:
        for line in chain(own, file):
            # DuckDB lets a quoted cell go on after a space and another quote.
            text = line.decode(errors="replace").replace('" "', '""')
            if len(taken) == _MOST_LINES:
                taken.pop()
            taken.append(text)
            yield text

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
    while reader.line_num < len(own):
        first = reader.line_num + 1
        try:
            row = next(reader)
        except csv.Error:  # Mixed line ends. The full reading deals with them.
            return
        yield (first, reader.line_num), row, taken.copy()
        taken.clear()


@dataclass
class _Judge:
    """Tells whether the lines of a row are whole rows, and whether they are like the sample's."""

    delimiter: str
    width: int
    sample: Sequence[Row]

    def __call__(self, row: Row, texts: Sequence[str]) -> tuple[bool, bool]:
        lines = [text.rstrip("\r\n").split(self.delimiter) for text in texts if text.strip("\r\n ")]
        whole = [line for line in lines if len(line) == self.width]
        if len(lines) < 2 or len(whole) < _WHOLE_SHARE * len(lines):
            return False, False
        column = next((at for at, cell in enumerate(row) if "\n" in cell or "\r" in cell), 0)
        inside = [
            *list(enumerate(whole[0]))[column + 1 :],
            *(pair for line in whole[1:-1] for pair in enumerate(line) if pair[0] != column),
            *list(enumerate(whole[-1]))[:column],
        ]
        alike = [
            self._fits(at, cell) for at, cell in inside if cell.strip() and at in self._columns
        ]
        # Text seldom holds tabs, so that less evidence is needed with them.
        return True, any(alike) and (self.delimiter == "\t" or 2 * sum(alike) >= len(alike))

    def _fits(self, place: int, cell: str) -> bool:
        values, is_numeric = self._columns[place]
        return cell in values or (is_numeric and cell[0] != " " and is_number(cell))

    @cached_property
    def _columns(self) -> dict[int, tuple[set[str], bool]]:
        """The values of each column that is not free text, and whether it has numbers."""
        found = {}
        for place in range(self.width):
            values = {row[place] for row in self.sample if place < len(row)}
            is_numeric = any(map(is_number, values))
            if is_numeric or len(values) <= max(_FEW_VALUES, len(self.sample) // 2):
                found[place] = values, is_numeric
        return found


def _first_span(path: Path, rows: Sequence[_Wrapped]) -> Span | None:
    if not rows:
        return None
    row, above = rows[0], 0
    with path.open("rb") as file:
        for block in iter(partial(file.read, _BLOCK), b""):
            above += block.count(b"\n", 0, max(0, row.offset - file.tell() + len(block)))
            if file.tell() >= row.offset:
                break
    return above + row.span[0], above + row.span[1]
