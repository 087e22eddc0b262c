"""Workbooks give what a person sees in them."""

import datetime as dt
import struct
import zipfile

import openpyxl
import pytest

import unlid
from tests.files.reading import COUNTS, ROWS, audit, counts, read
from unlid.files.tables.other_books import layout_of


@pytest.fixture
def book(tmp_path):
    def write(edit=lambda sheet: None, rows=ROWS, header=("sex", "hired")):
        workbook = openpyxl.Workbook()
        for row in [header, *rows]:
            workbook.active.append(row)
        edit(workbook.active)
        workbook.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write


def test_merged_cells_take_their_value_but_titles_and_notes_do_not_spread(book):
    def merge(sheet):
        sheet.insert_rows(1, 2)
        sheet.insert_cols(1)
        sheet["B1"], sheet["B205"] = "Hiring", "Source: HR"
        for cells in ("B1:C2", "B4:B103", "B104:B203", "B205:C205"):
            sheet.merge_cells(cells)

    path = book(merge, sorted(ROWS))
    assert counts(path) == COUNTS
    assert audit(path).left_out == {"with no “hired”": 1}


def test_a_record_that_is_two_rows_tall_is_one(book):
    def merge(sheet):
        for row in range(2, 402, 2):
            sheet.merge_cells(f"A{row}:A{row + 1}")
            sheet.merge_cells(f"B{row}:B{row + 1}")

    assert counts(book(merge, [row for person in ROWS for row in (person, person)])) == COUNTS


def test_cells_merged_across_columns(book):
    path = book(lambda sheet: sheet.merge_cells("B2:C2"), [("F", 1), ("M", 0, 1)], [*"abc"])
    assert read(path)[0]["c"] == ["1.0", "1.0"]


def test_a_header_of_two_rows(book):
    def merge(sheet):
        sheet.merge_cells("A1:A2")
        sheet.merge_cells("B1:C1")

    assert counts(book(merge, [(None, "hired", "paid"), *ROWS], ("sex", "Result"))) == COUNTS


@pytest.mark.parametrize("cell", ["Z1048576", "XFD20000", "XFD1048576", "XFD3"])
def test_a_stray_far_cell(cell, book):
    assert counts(book(lambda sheet: sheet.__setitem__(cell, "x"))) == COUNTS


def test_cells_scattered_all_over_are_refused(book):
    with pytest.raises(unlid.InputError, match="spread over 5,000 rows"):
        audit(book(lambda sheet: [sheet.cell(at, at, 1) for at in range(3, 5001)]))


@pytest.mark.parametrize("mark", ["#SPILL!", "#CALC!", "#GETTING_DATA", "#DIV/0!"])
def test_error_cells_are_missing(mark, book):
    def spoil(sheet):
        for cell in (sheet["C5"], sheet["B202"]):
            cell.value, cell.data_type = mark, "e"

    path = book(spoil, [*ROWS, ("F",)], ("sex", "hired", "other"))
    assert counts(path) == COUNTS
    assert audit(path).left_out == {"with no “hired”": 1}


def test_formulas_without_values_are_named(book):
    rows = [*((*row, "=1+1") for row in ROWS), ("Total", "=SUM(B2:B201)")]
    path = book(rows=rows, header=("sex", "hired", "score"))
    assert counts(path) == COUNTS
    assert read(path)[1] == {"score": "holds formulas without saved values"}
    with pytest.raises(unlid.InputError, match=r"“score”.*formulas.*save it"):
        audit(path, decision="score")


@pytest.mark.parametrize("value", [b"0", b"2"])
def test_saved_values_are_read_unless_they_are_placeholders(value, book, tmp_path):
    with (
        zipfile.ZipFile(book(rows=[("F", "=1+1")] * 3)) as source,
        zipfile.ZipFile(path := tmp_path / "saved.xlsx", "w") as target,
    ):
        for name in source.namelist():
            xml = source.read(name).replace(b"<v />", b"<v></v>").replace(b"<v/>", b"<v></v>")
            target.writestr(name, xml.replace(b"<v></v>", b"<v>%s</v>" % value))
    assert read(path)[0].get("hired") == (["2.0"] * 3 if value == b"2" else None)


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_if_named_or_needed(state, book):
    def hide(sheet):
        copy = sheet.parent.copy_worksheet(sheet)
        copy.title, copy.sheet_state, copy["C1"], copy["C2"] = "Old", state, "team", "x"
        copy.append(["F", 0, "y"])

    path = book(hide)
    assert counts(path) == COUNTS
    assert counts(path, sheet="old")["F"] == (101, 20)
    assert audit(path, group="team").reading[0] == "Read the hidden sheet “Old” of book.xlsx."


def test_named_sheets_are_stacked(book):
    def split(sheet):
        sheet.title, other = "2024", sheet.parent.create_sheet("2025")
        for row in [("hired", "sex"), *(row[::-1] for row in ROWS[60:])]:
            other.append(row)

    path = book(split, ROWS[:60])
    assert counts(path, sheet=["2024", "2025", "2025"]) == COUNTS
    assert audit(path, sheet=["2024", "2025"]).source == "book.xlsx (2024, 2025)"
    assert (audit(path, sheet="2025").source, audit(path, sheet=2025).rows) == (
        "book.xlsx (2025)",
        140,
    )
    with pytest.raises(unlid.InputError, match="no sheet “2026”"):
        audit(path, sheet=["2025", "2026"])
    with pytest.raises(unlid.InputError, match="Choose one with `sheet`"):
        audit(path)


@pytest.mark.parametrize("margin", [0, 2])
def test_dates_times_durations_and_mixed_columns(margin, book):
    cells = {
        "day": [dt.date(2026, 1, 2), dt.date(2026, 1, 3)],
        "moment": [dt.datetime(2026, 1, 2, 3, 4), dt.date(2026, 1, 3)],
        "clock": [dt.time(1, 2), dt.time(0, 0)],
        "wait": [dt.timedelta(hours=30), dt.timedelta(0)],
        "mixed": [dt.timedelta(hours=30), 3],
        "tiny": [1.23456789e-7, "?"],
    }
    rows = [*zip(*cells.values(), strict=True)]
    columns, unread, _ = read(
        book(lambda sheet: margin and sheet.insert_cols(1, margin), rows, [*cells])
    )
    assert columns == {
        "day": ["2026-01-02", "2026-01-03"],
        "moment": ["2026-01-02 03:04:00", "2026-01-03 00:00:00"],
        "clock": ["01:02:00", "00:00:00"],
        "wait": ["108000.0", "0.0"],
        "tiny": ["1.23456789e-07", "?"],
    }
    assert unread == {"mixed": "holds durations mixed with other values"}


def ods(path, rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="a">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path


def test_merged_cells_in_other_workbooks_are_named(tmp_path):
    def cell(text, span=1):
        kind = f'office:value-type="string" table:number-rows-spanned="{span}"'
        return f"<table:table-cell {kind}><text:p>{text}</text:p></table:table-cell>"

    rows = [
        cell("sex") + cell("hired"),
        cell("F", 2) + cell(1),
        "<table:covered-table-cell/>" + cell(0),
    ]
    assert read(ods(tmp_path / "a.ods", rows))[:2] == (
        {"hired": ["1", "0"]},
        {"sex": "has merged cells"},
    )
    xls_record = struct.pack("<3H8H", 0xE5, 18, 2, 0, 0, 0, 3, 1, 100, 2, 2)
    assert layout_of(b"\xd0\xcf" + xls_record).merges == [(1, 100, 2)]
