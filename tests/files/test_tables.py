"""Tables as people save them give the result of a clean one."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unlid
from unlid.files.tables.spelling import to_number

CLEAN = "sex,risk,hired\nF,0.75,1\nF,0.25,1\nF,0.5,0\nM,0.125,0\nM,1,1\nM,0.25,0\n"
EXPECTED = {"f": (0, 1, 1, 1), "m": (2, 0, 0, 1)}
FRAME = pd.read_csv(io.StringIO(CLEAN))


def audit(source, **options):
    return unlid.audit(
        source,
        **{"group": "sex", "score": "risk", "threshold": 0.5, "outcome": "hired", "min_group": 1}
        | options,
    )


def matrices(result):
    return {
        each.group[0].lower(): (each.tn, each.fp, each.fn, each.tp) for each in result.tables[0]
    }


def saved(folder, content, name="table.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


FORMS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("1\n", "1\r\n"),
    "title": f"Hiring, 2026\n\nsep=,\n{CLEAN}",
    "padded title": f"Hiring,,\n,,\n{CLEAN},,\n",
    "empty rows and a footer": CLEAN.replace("0\n", "0\n\n  \n") + "Source: HR\n",
    "a second header": CLEAN.replace("M,1,", "sex,risk,hired\nM,1,"),
    "spaces and case": CLEAN.replace("sex,risk", " Sex , RISK").replace("F,0.5", "f , 0.5"),
    "quotes": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "yes and no": CLEAN.replace(",1\n", ",Yes\n", 1)
    .replace(",1\n", ",TRUE\n", 1)
    .replace(",0\n", ",0.0\n", 1),
    "wrapped cells": CLEAN.replace("\n", ",\r\n").replace(",\r", ',"two\nlines"\r', 2),
    "a row of totals": CLEAN + "Grand Total,2.875,3\n",
    "full-width letters": CLEAN.replace("M,1,", "\uff2d,\uff11,"),
    "percentages": CLEAN.replace("0.75", "75%").replace("0.5", "50 %").replace("0.125", "12.5%"),
    "missing marks": CLEAN + "F,N/A,1\nM,?,0\nM,,1\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_delimited_text(form, tmp_path):
    assert matrices(audit(saved(tmp_path, FORMS[form]))) == EXPECTED


def test_the_report_says_what_was_merged_and_left_out(tmp_path):
    result = audit(saved(tmp_path, f"Title\n{CLEAN}f ,0.5,1\nM,?,1\n,,\n"))
    assert result.left_out == {"empty in the columns used": 1, "with no “risk”": 1}
    assert result.reading == (
        "Skipped 1 line above the table in table.csv.",
        "In “sex”, merged “F”, “f ” as “F”.",
    )


def test_no_header(tmp_path):
    path = saved(tmp_path, CLEAN.partition("\n")[2])
    assert matrices(audit(path, columns="sex,risk,hired")) == EXPECTED
    with pytest.raises(unlid.InputError, match="`columns`"):
        audit(path)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("rows_before", [0, 200_000])
def test_another_encoding_is_named(encoding, rows_before, tmp_path):
    path = saved(tmp_path, (CLEAN + "M,0,0\n" * rows_before + "Mâle,1,1\n").encode(encoding))
    with pytest.raises(unlid.InputError, match="`encoding`"):
        audit(path)
    assert "mâle" in matrices(audit(path, encoding=encoding))


@pytest.mark.parametrize(("suffix", "pack"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files(suffix, pack, tmp_path):
    packed = pack.compress(CLEAN.encode())
    assert matrices(audit(saved(tmp_path, packed, f"a.csv.{suffix}"))) == EXPECTED
    with pytest.raises(unlid.InputError, match="Cannot read"):
        audit(saved(tmp_path, packed[:-12], f"a.csv.{suffix}"))


def test_other_formats_and_several_files(tmp_path):
    FRAME.to_parquet(tmp_path / "a[1].parquet")
    FRAME.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    FRAME.to_json(tmp_path / "a.json", orient="records")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("inner/a.csv", CLEAN)
    FRAME[:2].to_csv(tmp_path / "part-1.csv", index=False)
    FRAME[2:][["hired", "risk", "sex"]].to_parquet(tmp_path / "part-2.parquet")
    for name in ("a[1].parquet", "a.jsonl", "a.json", "a.zip", "part-*"):
        assert matrices(audit(tmp_path / name)) == EXPECTED, name


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this export"])
    sheet = book.create_sheet("Data")
    for row in [
        [],
        [None, "Hiring"],
        [],
        *([None, *each] for each in [FRAME.columns, *FRAME.to_numpy()]),
        [],
        [None, "F", "n/a", "yes"],
    ]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert matrices(audit(tmp_path / "a.xlsx")) == EXPECTED


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.astype({"sex": "category", "hired": bool, "risk": "float32"}),
        lambda frame: frame.astype(object).set_index("sex"),
        lambda frame: frame.convert_dtypes(),
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).lazy(),
        pa.table,
        lambda frame: pa.table(frame).to_reader(),
    ],
)
def test_frames(convert):
    assert matrices(audit(convert(FRAME))) == EXPECTED


@given(st.lists(st.sampled_from([*"ab\"';,-()*{}#?$\\%é", "DROP TABLE x", "\n"])).map("".join))
def test_any_name_and_any_value_stay_text(tmp_path_factory, text):
    name, value, path = f"x{text}", f"x{text}x", tmp_path_factory.mktemp("it's") / "a.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([[name, "d"], [value, 1], ["other", 0]])
    for source in (path, pd.read_csv(path)):
        (table,) = unlid.audit(source, group=name, decision="d", min_group=1).tables
        assert table[" ".join(value.split())].selected == 1


@given(st.integers(-(10**9), 10**9), st.sampled_from([",.", ".,", " ,", "'."]))
def test_numbers_as_each_country_writes_them(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert to_number(text, None) == cents / 100


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("sex,risk,hired\n", "no rows"),
        (CLEAN.replace("risk", "risks"), "Close names: “risks”"),
        (CLEAN + "F,0.5,1,extra\nM,0,0\n", "Line 8 of table.csv has 4 cells"),
        (CLEAN + "F,0.5", "Line 8 of table.csv has 2 cells"),
        (CLEAN + 'F,"0.5,1\nM,0,0\n', "Line 8 of table.csv opens a double quote"),
        (CLEAN + "F,high,1\n", "“high”, which is not a number"),
        ("sex;risk;hired\nF;1,234;1\nM;0;0\n", "may mean 1234 or 1.234"),
        ("sex,risk,hired,Sex \n".replace("sex", "SEX") + "F,0,1,M\n", "2 columns named"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(content, message, tmp_path):
    with pytest.raises(unlid.InputError, match=message):
        audit(saved(tmp_path, content))


def test_public_tables(shared):
    names = "age,work,w,edu,years,marital,job,role,race,sex,gain,loss,hours,country,income"
    options = {"columns": names, "decision": "income", "positive": ">50K"}
    adult = unlid.audit(
        [shared / "tables" / f"adult.{each}" for each in ("data", "test")], group="sex", **options
    )
    assert (adult.count, adult.tables[0].overall.selected) == (48_842, 11_687)
    bank = unlid.audit(shared / "tables" / "bank.csv", group="age", decision="y")
    assert (bank.count, bank.tables[0].overall.selected) == (4521, 521)
    options = {"decision": "Admit", "positive": "Admitted", "weight": "Freq"}
    berkeley = unlid.audit(shared / "tables" / "UCBAdmissions.csv", group="gender", **options)
    assert [(each.selected, each.count) for each in berkeley.tables[0]] == [
        (557, 1835),
        (1198, 2691),
    ]
