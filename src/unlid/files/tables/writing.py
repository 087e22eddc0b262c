"""CSV that a spreadsheet opens as text, and never runs."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path

from unlid.errors import InputError
from unlid.files.atomic import write_atomically
from unlid.files.destinations import check_destination
from unlid.files.tables.part import name_key

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NUMBER = re.compile(r"\s*[-+][\d.,]+(?:[eE][-+]?\d+)?%?")


def check_csv_path(path: Path, inputs: Iterable[Path]) -> None:
    check_destination(path, inputs)
    if path.suffix.lower() != ".csv":
        raise InputError(f"{path} is to hold a table. End it in .csv.")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Every cell is quoted, so that a spreadsheet that parts at semicolons finds none in them."""
    text, safe = io.StringIO(), lru_cache(2**16, typed=True)(_safe)  # Most cells repeat.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(
        map(safe, row) for row in chain([header], rows)
    )
    write_atomically(path, text.getvalue().encode("utf-8-sig", "replace"))


def unused_name(name: str, taken: Sequence[str]) -> str:
    return unused_name(f"{name}_2", taken) if name_key(name) in map(name_key, taken) else name


def _safe(cell: object) -> object:
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell
