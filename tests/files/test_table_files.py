"""The rows read are the rows in the file, or the message names the true cause."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import pickle
import sqlite3
import sys
import zipfile
from collections import Counter
from contextlib import closing

import duckdb
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import unlid
from tests.files.reading import COUNTS, ROWS, audit, counts, read, saved, text
from unlid.files.tables.options import TableOptions
from unlid.files.tables.quotes import _may_wrap
from unlid.files.tables.table import open_table

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

FRAME = pd.DataFrame(ROWS, columns=["sex", "hired"])


def quoted_text(rows, delimiter=",", **style):
    csv.writer(out := io.StringIO(), delimiter=delimiter, **style).writerows(rows)
    return out.getvalue()


def unquoted_text(rows):
    blanks = str.maketrans("\t\r\n", "   ")
    return "".join("\t".join(str(cell).translate(blanks) for cell in row) + "\n" for row in rows)


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


def frame(rows):
    return pd.DataFrame(rows[1:], columns=rows[0])


FILES = {
    "commas.csv": quoted_text,
    "all quoted.csv": lambda rows: quoted_text(rows, quoting=csv.QUOTE_ALL, lineterminator="\n"),
    "semicolons.csv": lambda rows: quoted_text(rows, ";"),
    "bars.txt": lambda rows: quoted_text(rows, "|"),
    "quoted.tsv": lambda rows: quoted_text(rows, "\t"),
    "unquoted.tsv": unquoted_text,
    "a.csv.gz": lambda rows: gzip.compress(quoted_text(rows).encode()),
    "a.jsonl": lambda rows: frame(rows).to_json(orient="records", lines=True),
    "a.parquet": lambda rows: frame(rows).to_parquet(),
    "a.xlsx": workbook,
}
FRAMES = {
    "pandas": frame,
    "objects": lambda rows: frame(rows).astype(object),
    "polars": lambda rows: pl.from_pandas(frame(rows)),
    "arrow": lambda rows: pa.table(frame(rows)),
}
PIECES = [*'""",;|\t\n\r \'\\#é', "\r\n", '""', "word", "5", "so on"]
AWKWARD = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
PEOPLE = st.tuples(st.sampled_from("ABC"), st.integers(0, 1), AWKWARD, AWKWARD)
FOLDERS = ["plain", "sex=all", "hired=1", "a[1]", "it's *", "ü ?", "a\\b", "{x}%20"]


@pytest.mark.parametrize("form", [*FILES, *FRAMES])
@example(people=[("A", 0, "", '"'), ("C", 0, '"', "")], order=range(4), folder="plain")
@given(
    people=st.lists(PEOPLE, max_size=25),
    order=st.permutations(range(4)),
    folder=st.sampled_from(FOLDERS),
)
def test_the_rows_read_are_the_rows_written(form, tmp_path_factory, people, order, folder):
    people = [("A", 0, "x", "x"), ("B", 1, "x", "x"), *people]
    rows = [[row[at] for at in order] for row in [("sex", "hired", "note", "more"), *people]]
    if form in FILES:
        (place := tmp_path_factory.mktemp("rows") / folder).mkdir()
        source = saved(place, FILES[form](rows), form)
    else:
        source = FRAMES[form](rows)
    result = audit(source)
    sizes = Counter(row[0] for row in people)
    hired = Counter(row[0] for row in people if row[1])
    assert result.rows == len(people)
    assert {row.group[0]: (row.count, row.selected) for row in result.tables[0]} == {
        group: (size, hired[group]) for group, size in sizes.items()
    }


@pytest.mark.parametrize("folder", ["hired=1", "year=2026"])
def test_a_folder_is_no_column(folder, tmp_path):
    (tmp_path / folder).mkdir()
    FRAME.to_parquet(path := tmp_path / folder / "a.parquet")
    assert counts(path) == COUNTS
    assert [*read(path)[0]] == ["sex", "hired"]


def test_a_column_that_is_only_a_folder_is_explained(tmp_path):
    (tmp_path / "year=2026").mkdir()
    FRAME.to_parquet(tmp_path / "year=2026" / "a.parquet")
    with pytest.raises(unlid.InputError, match="the folder year=2026 is not read"):
        audit(tmp_path / "*" / "*.parquet", group="year")


def test_zero_bytes(tmp_path):
    assert counts(saved(tmp_path, text().replace("F", "F\0", 1))) == COUNTS
    with pytest.raises(unlid.InputError, match="damaged"):
        audit(saved(tmp_path, text() + "\0" * 512))
    with pytest.raises(unlid.InputError, match="`encoding`"):
        audit(saved(tmp_path, text().encode("utf-16-le")))


def strays(first, last):
    return lambda at: {first: '"Great', last: 'a 5"'}.get(at, "ok")


@pytest.mark.parametrize("delimiter", "\t|")
@pytest.mark.parametrize("extra", [strays(7, 150), strays(7, 8), strays(7, -1), lambda _: '"A" b'])
def test_quotes_are_text_in_a_file_that_does_not_quote(delimiter, extra, tmp_path):
    columns, _, notes = read(path := saved(tmp_path, text(delimiter, extra)))
    assert counts(path) == COUNTS
    assert columns["text"] == [*map(extra, range(200))]
    assert "quotes in a.csv as text" in notes[0]


def test_a_last_line_between_stray_quotes_is_no_note(tmp_path):
    path = saved(tmp_path, 'a\tsex\thired\tb\nx\tF\t1\tx\n"x\tM\t0\t5"\n')
    assert counts(path) == {"F": (1, 1), "M": (1, 0)}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("first", "last"), [(7, 150), (0, 199), (120, 121)])
def test_stray_quotes_in_a_csv_are_named(first, last, end, tmp_path):
    path = saved(tmp_path, text(",", strays(first, last)).replace("\n", end))
    with pytest.raises(unlid.InputError, match=f"Line {first + 2} .* on to line {last + 2},"):
        audit(path)


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize("header", ['"Hiring\nsex,hired,text', 'sex,hired,"text'])
def test_a_stray_quote_in_a_title_or_the_header(header, delimiter, tmp_path):
    content = text(",", strays(-1, 150)).replace("sex,hired,text", header)
    with pytest.raises(unlid.InputError, match=r"Line 1 of a\.csv opens a double quote"):
        audit(saved(tmp_path, content.replace(",", delimiter)))


def test_stray_quotes_far_down_and_after_a_cell_with_line_breaks(tmp_path):
    content = text() + 'F,0,"two\nlines"\n' * 3 + "M,1,ok\n" * 100_000
    path = saved(tmp_path, content + 'F,0,"a\n' + "F,0,b\n" * 9 + 'F,0,c"\n')
    with pytest.raises(unlid.InputError, match=r"Line 100,208 .* line 100,218"):
        audit(path)


@given(st.lists(st.sampled_from(['"a,b",', '"a""b"\n', ', "a"', "x" * 61, *'",\r\n ']), max_size=9))
def test_the_quick_search_for_open_quotes_equals_a_plain_one(pieces):
    block, inside, found = "\n" + "".join(pieces) + "\n", False, False
    for at, letter in enumerate(block):
        inside ^= letter == '"'
        is_start = block[at - 1] in ',\r\n"' or block[at - 2 : at] == ", "
        found |= inside and (letter in "\r\n" or (letter == '"' and not is_start))
    assert _may_wrap(block[1:-1].encode(), ",") == found


def test_an_address_with_as_many_commas_as_a_row_is_one_cell(tmp_path):
    path = saved(
        tmp_path, text(",", lambda at: '"1 Main St\nSalem, 97301, USA"' if at == 3 else "")
    )
    assert counts(path) == COUNTS
    assert "lines 5 to 6 of a.csv as one row" in audit(path).reading[0]


@pytest.mark.parametrize(
    ("cell", "times", "row", "after"),
    [
        ("x ", 70_000, 150, "Source: HR\n"),
        ("x ", 1_100_000, 3, ""),
        ("line\n", 500_000, 199, ""),
        ("x", 34_000_000, 199, ""),
    ],
)
def test_long_cells(cell, times, row, after, tmp_path):
    long = cell * times if cell == "x" else f'"{cell * times}"'
    limit = csv.field_size_limit()
    assert counts(saved(tmp_path, text(",", lambda at: long * (at == row)) + after)) == COUNTS
    assert csv.field_size_limit() == limit


def zipped(content):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", content)
    return out.getvalue()


PACKINGS = {
    "gz": lambda content: gzip.compress(content, 0),
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda content: zstd.compress(
        content, options={zstd.CompressionParameter.checksum_flag: 1}
    ),
    "zip": zipped,
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_a_wrong_checksum_is_refused_though_only_the_start_is_needed(packing, tmp_path):
    content = text() + "".join(f"F,0,{at}\n" for at in range(150_000))
    packed = bytearray(PACKINGS[packing](content.encode()))
    packed[-200] ^= 1
    path = saved(tmp_path, packed, f"a.csv.{packing}")
    with pytest.raises(unlid.InputError, match="damaged"), open_table(path, [], TableOptions()):
        pass


def test_a_json_key_first_seen_late(tmp_path):
    late = FRAME.to_json(orient="records", lines=True)
    path = saved(tmp_path, '{"hired": 0}\n' * 60_000 + late, "a.jsonl")
    assert counts(path) == COUNTS | {None: (60_000, 0)}


def test_odd_json_keys_and_values(tmp_path):
    records = [{"a": 1, "A": 1, "b/~": "x", "": 2, "tags": [1], "who": {"age": 3}}] * 2
    columns, unread, _ = read(saved(tmp_path, json.dumps(records, indent=1), "a.json"))
    assert columns == {"a": ["1", "1"], "b/~": ["x", "x"]}
    assert unread == {
        "tags": "holds lists",
        "who": "holds nested records",
        "column 4": "has no name",
    }


def test_a_long_json_record(tmp_path):
    long = FRAME.assign(cv=[""] * 199 + ["x" * 35_000_000])
    assert counts(saved(tmp_path, long.to_json(orient="records", lines=True), "a.jsonl")) == COUNTS


RECORD = '{"sex": "F", "hired": 1}\n'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (RECORD * 2 + '{"sex": "F", "hired": 1\n' + RECORD, "Line 3 of a.json is not valid JSON"),
        (RECORD * 5000 + '{"sex": "F", "hi', "Line 5,001 of a.json is not valid JSON"),
        (RECORD * 5000 + "[1]\n", "a record for each row"),
        (f"[{RECORD},{RECORD}", "Line 3 of a.json is not valid JSON"),
        (FRAME.to_json(), "a record for each row"),
        (FRAME.to_json(orient="values"), "a record for each row"),
        (FRAME.to_json(orient="table"), "a record for each row"),
        ("[]", "is empty"),
        (RECORD + RECORD.replace("}", ",}"), "Line 2 of a.json is not valid JSON"),
        ("// Export\n" + RECORD, "Line 1 of a.json is not valid JSON"),
        (text(), "a.json is plain text, though its name has .json"),
    ],
    ids=range(11),
)
def test_broken_json(content, message, tmp_path):
    with pytest.raises(unlid.InputError, match=message):
        audit(saved(tmp_path, content, "a.json"))


def sqlite(path):
    with closing(sqlite3.connect(path)) as database:
        FRAME.to_sql("people", database)


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.dta", FRAME.to_stata, "a Stata file"),
        ("a.dta", lambda path: FRAME.to_stata(path, version=118), "a Stata file"),
        ("a.feather", FRAME.to_feather, "Feather"),
        ("a.arrows", pl.from_pandas(FRAME).write_ipc_stream, "Arrow file"),
        ("a.db", sqlite, "SQLite"),
        ("a.db", lambda path: duckdb.connect(path).close(), "DuckDB"),
        ("a.pkl", pickle.dumps(ROWS), "pickle"),
        ("a.sav", b"$FL2@(#) IBM SPSS STATISTICS\0", "SPSS"),
        ("a.xpt", b"HEADER RECORD*******LIBRARY HEADER RECORD", "SAS"),
        ("a.pdf", b"%PDF-1.7\n\xe2\xe3", "PDF"),
        ("a.bin", bytes(range(256)), "a format that unlid does not read"),
        ("a.rds", gzip.compress(b"X\n\0\0\0\3"), "R data"),
        ("a.xls", FRAME.to_html().encode(), "a web page"),
        ("a.xls", text("\t").encode(), "plain text.*Rename it with .csv"),
        ("a.csv", workbook(ROWS), "a workbook.*Rename it with .xlsx"),
        ("a.csv", FRAME.to_parquet, "Rename it with .parquet"),
        ("a.csv", RECORD.encode(), "Rename it with .json"),
        ("a.csv", gzip.compress(text().encode()), "add .gz"),
        ("a.csv.gz", text().encode(), "not packed as its name says"),
        ("a.xlsx", workbook(ROWS)[:-50], "cut short"),
        ("a.parquet", FRAME.to_parquet()[:-50], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_format_is_named(name, write, message, tmp_path):
    write(tmp_path / name) if callable(write) else saved(tmp_path, write, name)
    with pytest.raises(unlid.InputError, match=message):
        audit(tmp_path / name)


@pytest.mark.parametrize("header", ["PAR1", "ORC", "FEA1", "BZh9", "X", "PK", "ARROW1"])
def test_a_header_that_starts_like_another_format(header, tmp_path):
    assert counts(saved(tmp_path, text().replace("sex", header)), group=header) == COUNTS


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
@pytest.mark.parametrize("form", ["commas.csv", "a.csv.gz", "a.jsonl", "a.parquet", "a.xlsx"])
def test_a_name_that_is_not_utf8(form, tmp_path):
    path = saved(tmp_path, FILES[form]([("sex", "hired"), *ROWS]), os.fsdecode(b"\xe9") + form)
    assert counts(path) == COUNTS
    assert audit(path).source == f"?{form}"


def test_repeated_columns(tmp_path):
    path = saved(tmp_path, "sex,hired,n,hired,n,Sex,,\nF,1,1,1.0,2,F,x,\nM,0,3,0,3,M,y,\n")
    columns, unread, notes = read(path)
    assert columns == {"sex": ["F", "M"], "hired": ["1", "0"]}
    assert unread == {"n": "is in the table twice with different values", "column 7": "has no name"}
    assert notes == ["Read the 2 columns named “hired” as one."]
    assert counts(path) == {"F": (1, 1), "M": (1, 0)}
    with pytest.raises(unlid.InputError, match="2 columns named “n”, with different values"):
        audit(path, group="n")


def test_columns_that_differ_only_in_spelling_are_used_if_named(tmp_path):
    path = saved(tmp_path, "b,B,hired\nx,y,1\nz,y,0\n")
    assert [*read(path)[1]] == ["b", "B"]
    assert counts(path, group="b") == {"x": (1, 1), "z": (1, 0)}


@pytest.mark.parametrize("write", ["to_csv", "to_parquet"])
def test_a_column_that_only_some_files_have(write, tmp_path):
    paths = [tmp_path / f"{at}.{write[3:]}" for at in range(3)]
    for path, part in zip(paths, [FRAME[:9], FRAME[9:50], FRAME[50:].assign(age=3)], strict=True):
        getattr(part, write)(path, index=False)
    columns, unread, _ = read(paths)
    assert columns["sex"] == [*FRAME.sex]
    assert unread == {"age": "is not in every file or sheet"}
    with pytest.raises(unlid.InputError, match=rf"0\.{write[3:]} has no column “age”"):
        audit(paths, group="age")
    with open_table(paths, [], TableOptions()) as table:
        header, rows = table.whole()
        assert (header, next(rows)) == (["sex", "hired", "age"], ("M", "1", None))


@pytest.mark.parametrize(
    ("raised", "expected"),
    [
        (duckdb.InterruptException("Interrupted!"), KeyboardInterrupt),
        (RuntimeError("Query interrupted"), KeyboardInterrupt),
        (duckdb.OutOfMemoryException("Out of Memory Error"), MemoryError),
    ],
)
def test_an_interrupt_is_neither_retried_nor_blamed_on_the_file(raised, expected, tmp_path):
    class Failing:
        calls = 0

        def execute(self, sql):
            self.calls += 1
            raise raised

    with open_table(saved(tmp_path, text()), ["sex"], TableOptions()) as table:
        table._connection = failing = Failing()
        with pytest.raises(expected):
            table.heads(["sex"])
    assert failing.calls == 1


def test_one_column_beside_a_nameless_index_keeps_its_first_row(tmp_path):
    assert read(saved(tmp_path, ",text\n0,first\n1,second\n"))[0] == {"text": ["first", "second"]}
