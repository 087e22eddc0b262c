"""Which format a file has, and what to tell the user where its name and its content disagree."""

import os
import re
import zipfile
from pathlib import Path
from typing import Literal

from unlid.errors import InputError

Format = Literal["delimited", "json", "parquet", "workbook"]

FORMATS = "Give a CSV, TSV, Parquet, JSON Lines or Excel file."

_BY_SUFFIX: dict[str, Format] = {
    **dict.fromkeys((".parquet", ".pq", ".parq"), "parquet"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
}
_CALLED: dict[Format, str] = {
    "delimited": "plain text",
    "json": "JSON",
    "parquet": "a Parquet file",
    "workbook": "a workbook",
}
_OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"  # The container of .xls, .doc and locked workbooks.
_START = rb"(?:\xef\xbb\xbf)?\s*"
_JSON = _START + rb'(?:\[\s*)?\{\s*"(?:[^"\\]|\\.)*"\s*:'
_CONTROL = rb"[\x01-\x08\x0e-\x19]"
_UTF16 = rb"\xff\xfe|\xfe\xff"
_EXPORT = "Export it as CSV or Parquet"
_ZIPS = {"xl/workbook.xml": ".xlsx", "xl/workbook.bin": ".xlsb"}
_PACKINGS = {
    rb"\x1f\x8b\x08": ".gz",
    rb"BZh[1-9]1AY&SY": ".bz2",
    rb"\xfd7zXZ\0": ".xz",
    rb"\x28\xb5\x2f\xfd": ".zst",
    rb"PK\x03\x04": ".zip",
}
# How a file starts, what it then is, and what to do.
_FOREIGN = (
    (rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\0", "a Stata file", "read_stata"),
    (rb"\$FL[23]@\(#\)", "an SPSS file", "read_spss"),
    (rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB", "a SAS file", "read_sas"),
    (rb"ARROW1\0|FEA1.{0,4}\0|\xff{4}..\0\0", "a Feather or Arrow file", "read_feather"),
    (rb"ORC[\0-\x08\n\x11]", "an ORC file", "read_orc"),
    (rb"\x89HDF\r\n", "an HDF5 file", "read_hdf"),
    (rb"SQLite format 3\0", "an SQLite database", "read_sql"),
    (rb".{8}DUCK..\0\0", "a DuckDB database", None),
    (rb"\0\x01\0\0Standard (?:Jet|ACE)", "an Access database", None),
    (rb"\x80[\x02-\x05]", "a Python pickle, which can run code when opened", None),
    (rb"(?:RD[XA][23]\n)?X\n\0\0\0[\x02\x03]", "an R data file", None),
    (rb"\x93NUMPY", "a NumPy array", None),
    (rb"MATLAB \d\.\d MAT", "a MATLAB file", None),
    (rb"Obj\x01", "an Avro file", None),
    (rb"%PDF-", "a PDF document", None),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", "a picture", None),
    (_START + rb"(?i:<!doctype html|<html|<table[ >])", "a web page", "read_html"),
    (_START + rb"<\?xml", "an XML file", "read_xml"),
)
_ARCHIVES = rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar(?:\0|  \0)"


def format_of(path: Path, suffix: str, label: str, encoding: str) -> Format:
    """By the `suffix` of its name, or by its content if it has none. `path` is unpacked."""
    with path.open("rb") as file:
        head = file.read(4096)
    if not head:
        raise InputError(f"{label} is empty.")
    named = _BY_SUFFIX.get(suffix, "delimited")
    ending = _true_suffix(path, head, label)
    if ending is None:
        is_binary = b"\0" in head and re.search(_CONTROL, head) and not re.match(_UTF16, head)
        if is_binary and encoding == "utf-8":
            raise InputError(
                f"{label} is damaged, or has a format that unlid does not read. {FORMATS} If it is "
                "text, name its `encoding`."
            )
        may_be_json = b"\0" in head or re.search(rb"(?m)^" + _START + rb"[\[{]", head)
        if named == "delimited" or (named == "json" and may_be_json):
            return named
        ending = ".csv"
    found = _BY_SUFFIX.get(ending, "delimited")
    if suffix and found != named:
        raise InputError(
            f"{label} is {_CALLED[found]}, though its name has {suffix}. Rename it with {ending}."
        )
    return found


def _true_suffix(path: Path, head: bytes, label: str) -> str | None:
    """None for text that is not plainly JSON. A file that is no table of ours is refused."""
    if re.match(rb"PAR1[\0-\x08\x0e-\x1f]", head):
        return _parquet_suffix(path, label)
    if re.match(_JSON, head):
        return ".json"
    if head.startswith(_OLE):
        return _ole_suffix(path.read_bytes(), label)
    if head.startswith(b"PK\x03\x04") and (ending := _zip_suffix(path, head, label)):
        return ending
    _refuse_foreign(head, label)
    return None


def _refuse_foreign(head: bytes, label: str) -> None:
    for start, ending in _PACKINGS.items():
        if re.match(start, head):
            if label.lower().endswith((".rds", ".rda", ".rdata")):
                raise InputError(f"{label} is an R data file. {_EXPORT}.")
            raise InputError(f"{label} is compressed. Unpack it, or add {ending} to its name.")
    if re.match(_ARCHIVES, head, re.DOTALL):
        raise InputError(f"{label} is an archive of files. Unpack it, and name one.")
    for start, kind, reader in _FOREIGN:
        if re.match(start, head, re.DOTALL):
            other = f", or load it with pandas.{reader} and pass the frame" if reader else ""
            raise InputError(f"{label} is {kind}. unlid does not read those. {_EXPORT}{other}.")
    if head.startswith(b"version https://git-lfs"):
        raise InputError(f"{label} is only a Git LFS pointer. Fetch it with “git lfs pull”.")


def _parquet_suffix(path: Path, label: str) -> str:
    with path.open("rb") as file:
        file.seek(-4, os.SEEK_END)
        if file.read() != b"PAR1":
            raise _cut_short(label)
    return ".parquet"


def _cut_short(label: str) -> InputError:
    return InputError(f"{label} is cut short or damaged. Get a new copy.")


def _ole_suffix(content: bytes, label: str) -> str:
    if "EncryptedPackage".encode("utf-16-le") in content:
        raise InputError(f"{label} is locked with a password. Save a copy without one.")
    if "WordDocument".encode("utf-16-le") in content and b"b\0o\0o\0k\0" not in content:
        raise InputError(f"{label} is a Word document. {FORMATS}")
    return ".xls"


def _zip_suffix(path: Path, head: bytes, label: str) -> str | None:
    if not zipfile.is_zipfile(path):
        raise _cut_short(label)
    if b"opendocument.spreadsheet" in head:
        return ".ods"
    with zipfile.ZipFile(path) as archive:
        members = {name.lower().replace("\\", "/") for name in archive.namelist()}
    if "word/document.xml" in members:
        raise InputError(f"{label} is a Word document. {FORMATS}")
    if "index/document.iwa" in members:
        raise InputError(f"{label} is an Apple Numbers file. Export it as CSV or Excel.")
    return ".ods" if "content.xml" in members else next(filter(None, map(_ZIPS.get, members)), None)
