"""Rewrites the sheets of an .xlsx file where calamine, which reads them, would fail or mislead.

It refuses newer errors such as #SPILL!, leaves merged cells and formulas without a value empty,
and sets memory aside for the whole rectangle up to the farthest cell.
"""

import io
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache

from unlid.errors import InputError

NO_VALUE = "=(no saved value)"  # The text that stands in for a formula that was never worked out.

MAX_BYTES = 2**32  # Of the unpacked file.
MAX_CELLS = 100_000_000  # Of the rows and columns in use. calamine takes 32 bytes for each.
MAX_MERGED = 10_000_000
_SMALL_AREA = 10_000  # A rectangle of this size is read as it is, however empty.
_SPARSE_AREA = 10_000_000  # A larger one is refused if under a hundredth of it is filled.

_SHEET = re.compile(r"(?i)xl[/\\]worksheets[/\\][^/\\]+\.xml")
_PREFIX = re.compile(rb"<(\w+:)?sheetData\b")
_ROW_OR_CELL = re.compile(rb"<row\b([^>]*)>|<c\b([^>]*?)(?:/>|>(.*?)</c>)", re.DOTALL)
_REFERENCE = re.compile(rb"""\sr=["']([A-Z]*)(\d+)["']""")
_WIDE_COLUMN = re.compile(rb'r="([A-Z]{2,3})\d')
_MERGE = re.compile(rb"""<mergeCell\s+ref=["']([A-Z]+)(\d+):([A-Z]+)(\d+)["']""")
_ERROR = re.compile(rb"""(t=["']e["'][^>]*>(?:<f\b[^>]*/>|<f\b[^<]*</f>|\s)*<v>)#(?!N/A<)[^<]*""")
_TYPE = re.compile(rb"""\st=["'](\w+)["']""")
_VALUE = re.compile(rb"<v\b[^>/]*>([^<]+)</v>|<is\b")
_UNSAVED = re.compile(rb"(?:</f>|<f\b[^>]*/>)\s*(?:<v\s*/>|<v></v>|</c>)")

Cells = dict[tuple[int, int], tuple[bytes, bytes]]  # By row and column: attributes and content.
Merge = tuple[range, range]  # Rows and columns.


def repaired(content: bytes, label: str) -> bytes:
    """Reading each member verifies its checksum too."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise InputError(f"{label} unpacks to over {MAX_BYTES >> 30} GB. Save it as CSV.")
        members = {name: archive.read(name) for name in archive.namelist()}
    # XlsxWriter saves 0 for every formula, and asks Excel to work them out on opening.
    is_stale = b'fullCalcOnLoad="1"' in members.get("xl/workbook.xml", b"")
    sheets = {
        name: new
        for name, xml in members.items()
        if _SHEET.fullmatch(name) and (new := _repaired_sheet(xml, is_stale, label)) is not xml
    }
    if not sheets:
        return content
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as archive:
        for name, xml in (members | sheets).items():
            archive.writestr(name, xml)
    return copy.getvalue()


def _repaired_sheet(xml: bytes, is_stale: bool, label: str) -> bytes:
    if not (data := _PREFIX.search(xml)):
        return xml
    if prefix := data[1]:
        xml = xml.replace(b"<" + prefix, b"<").replace(b"</" + prefix, b"</")
    if b"<v>#" in xml:
        xml = _ERROR.sub(rb"\1#N/A", xml)
    start, end = xml.find(b"<sheetData"), xml.rfind(b"</sheetData>")
    if end < 0:
        return xml
    merges = [
        (range(int(top), int(bottom) + 1), range(_number(left), _number(right) + 1))
        for left, top, right, bottom in _MERGE.findall(xml, end)
    ]
    has_formulas = b"</f>" in xml
    are_zeros = has_formulas and is_stale and not re.search(rb"</f><v>(?!0?<)", xml)
    is_unsaved = are_zeros or (has_formulas and _UNSAVED.search(xml))
    if not (is_unsaved or _is_sparse(xml, end) or _joins_data(xml, merges)):
        return xml
    cells = dict(_cells(xml, start, end))
    _mark_formulas(cells, are_zeros)
    _fill_merged(cells, merges, label)
    return b"".join([xml[:start], b"<sheetData>", *_packed_rows(cells, label), xml[end:]])


@cache
def _number(letters: bytes) -> int:
    return 26 * _number(letters[:-1]) + letters[-1] - 64 if letters else 0


@cache
def _letters(number: int) -> bytes:
    return _letters((number - 1) // 26) + bytes([65 + (number - 1) % 26]) if number else b""


def _is_sparse(xml: bytes, end: int) -> bool:
    last = _REFERENCE.search(xml, max(0, xml.rfind(b"<row", 0, end)), end)
    height = int(last[2]) if last else 0
    width = max(map(_number, set(_WIDE_COLUMN.findall(xml))), default=26)
    return height * width > min(MAX_CELLS, max(_SMALL_AREA, 26 * xml.count(b"</c>")))


def _joins_data(xml: bytes, merges: list[Merge]) -> bool:
    """False where the only merged cells are a few titles or notes, each alone in its row."""
    if len(merges) > 20 or any(len(rows) > 1 for rows, _ in merges):
        return True
    starts = (xml.find(b'<row r="%d"' % rows[0]) for rows, _ in merges)
    return any(at < 0 or len(_VALUE.findall(xml, at, xml.find(b"</row>", at))) > 1 for at in starts)


def _cells(
    xml: bytes, start: int, end: int
) -> Iterator[tuple[tuple[int, int], tuple[bytes, bytes]]]:
    """Those that hold something. One without a reference follows the one before it."""
    row = column = 0
    for match in _ROW_OR_CELL.finditer(xml, start, end):
        of_row, attributes, content = match.groups()
        reference = _REFERENCE.search(attributes if of_row is None else of_row)
        if of_row is not None:
            row, column = int(reference[2]) if reference else row + 1, 0
            continue
        column = _number(reference[1]) if reference else column + 1
        if content:
            attributes = attributes.replace(reference[0], b"") if reference else attributes
            yield (row, column), (attributes, content)


def _mark_formulas(cells: Cells, are_zeros: bool) -> None:
    """Those without a value. In the last row they may be totals, and are left empty."""
    last = max((row for row, _ in cells), default=0)
    for place, (attributes, content) in cells.items():
        if b"<f" not in content:
            continue
        is_empty_text = (
            (kind := _TYPE.search(attributes)) and kind[1] == b"str" and b"<v" in content
        )
        if are_zeros or not (_VALUE.search(content) or is_empty_text):
            marked = b' t="str"', b"<v>%s</v>" % NO_VALUE.encode()
            cells[place] = (b"", b"") if place[0] == last else marked


def _fill_merged(cells: Cells, merges: list[Merge], label: str) -> None:
    """Each takes the value of the first, in the rows that hold another value.

    So a title or a note does not spread, and a record that is merely two rows tall stays one.
    """
    filled = Counter(row for row, _ in cells)
    used = {column for _, column in cells}
    room = MAX_MERGED
    for rows, columns in merges:
        if (room := room - len(rows) - len(columns)) < 0:
            break
        first = cells.get((rows[0], columns[0])) if rows and columns else None
        kept = [row for row in rows if filled[row] > (row == rows[0])]
        across = [column for column in columns if column in used]
        if first and (room := room - len(kept) * len(across)) >= 0:
            cells.update({(row, column): first for row in kept for column in across})
    if room < 0:
        raise InputError(f"{label} has over {MAX_MERGED:,} merged cells in a sheet. Unmerge them.")


def _packed_rows(cells: Cells, label: str) -> Iterator[bytes]:
    """The cells without the rows and columns that are empty throughout."""
    letters = {old: _letters(new) for new, old in enumerate(sorted({at for _, at in cells}), 1)}
    rows = defaultdict(list)
    for (row, column), cell in sorted(cells.items()):
        rows[row].append((letters[column], *cell))
    if len(rows) * len(letters) > min(MAX_CELLS, max(_SPARSE_AREA, 100 * len(cells))):
        raise InputError(
            f"A sheet of {label} has its cells spread over {len(rows):,} rows and "
            f"{len(letters):,} columns. Copy the table to a new workbook, or save it as CSV."
        )
    for number, row_cells in enumerate(rows.values(), 1):
        inner = (b'<c r="%s%d"%s>%s</c>' % (at, number, tags, body) for at, tags, body in row_cells)
        yield b'<row r="%d">%s</row>' % (number, b"".join(inner))
