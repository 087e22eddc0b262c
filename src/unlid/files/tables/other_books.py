"""What calamine does not tell of .xls, .xlsb and .ods files: their merged cells and their size."""

import io
import re
import struct
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree

_XLS_MERGES = re.compile(rb"\xe5\0(?=(..)(..))", re.DOTALL)  # A record's length, and its count.
_XLSB_MERGE = re.compile(rb"\xb0\x01\x10(.{16})", re.DOTALL)
_XLSB_EXTENT = re.compile(rb"\x94\x01\x10(.{16})", re.DOTALL)
_ODS_WORTH_PARSING = re.compile(rb'rows-spanned="(?!1")|repeated="\d{3,}"')
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

Merge = tuple[int, int, int]  # The first row, the last row and the first column, from 0.


@dataclass
class Layout:
    merges: list[Merge] = field(default_factory=list)  # Those over several rows, of all sheets.
    area: int = 0  # The most cells in the rectangle that a sheet fills.


def layout_of(content: bytes) -> Layout:
    """Empty for .xlsx, whose sheets are repaired instead."""
    layout = Layout()
    if not content.startswith(b"PK"):
        layout.merges += _xls_merges(content)
    else:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name in archive.namelist():
                if name == "content.xml":
                    _add_ods(archive.read(name), layout)
                elif re.fullmatch(r"xl/worksheets/[^/]+\.bin", name):
                    _add_xlsb(archive.read(name), layout)
    layout.merges = [merge for merge in layout.merges if merge[0] < merge[1]]
    return layout


def _xls_merges(content: bytes) -> Iterator[Merge]:
    for record in _XLS_MERGES.finditer(content):
        size, count = (int.from_bytes(number, "little") for number in record.groups())
        ranges = content[record.end(2) : record.end(2) + 8 * count]
        if size == 2 + 8 * count == 2 + len(ranges):
            yield from (merge[:3] for merge in struct.iter_unpack("<4H", ranges))


def _add_xlsb(sheet: bytes, layout: Layout) -> None:
    layout.merges += (struct.unpack("<4I", merge)[:3] for merge in _XLSB_MERGE.findall(sheet))
    if extent := _XLSB_EXTENT.search(sheet, 0, 1024):
        top, bottom, left, right = struct.unpack("<4I", extent[1])
        layout.area = max(layout.area, (bottom - top + 1) * (right - left + 1))


def _add_ods(xml: bytes, layout: Layout) -> None:
    if not _ODS_WORTH_PARSING.search(xml):
        return
    row = width = 0
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        if element.tag == f"{_ODS}table":
            row = width = 0
        elif element.tag == f"{_ODS}table-row":
            column, rows = 0, int(element.get(f"{_ODS}number-rows-repeated", 1))
            for cell in element:
                start = column
                column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
                if len(cell):
                    spanned = int(cell.get(f"{_ODS}number-rows-spanned", 1))
                    layout.merges += [(row, row + spanned - 1, start)] * (spanned > 1)
                    width = max(width, column)
                    layout.area = max(layout.area, (row + rows) * width)
            row += rows
            element.clear()
