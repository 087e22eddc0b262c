"""Whole columns of a table, with a cell for each row."""

from typing import Any

import numpy as np

from unlid.errors import InputError
from unlid.files.tables.bands import has_many_numbers
from unlid.files.tables.cells import conversion, floats
from unlid.files.tables.spelling import folded
from unlid.files.tables.table import Table
from unlid.files.tables.values import Values

MAX_ROWS = 5_000_000
MAX_CELLS = 100_000_000

_NUMERIC_TYPES = (
    "DOUBLE",
    "FLOAT",
    "DECIMAL",
    "INT",
    "BIGINT",
    "SMALLINT",
    "TINYINT",
    "UINT",
    "UBIG",
)


def check_size(table: Table, rows: float, columns: int) -> None:
    if rows > min(MAX_ROWS, MAX_CELLS // columns):
        raise InputError(
            f"{table.name} is too large. This takes {MAX_ROWS:,} rows or people, and {MAX_CELLS:,} "
            "cells. Give a sample, or fewer columns."
        )


def read_columns(table: Table, names: list[str], as_text: set[str]) -> list[Values]:
    """A row's text travels as its hash, and each distinct text once."""
    heads = table.heads(names)
    numeric = [
        at
        for at, name in enumerate(names)
        if has_many_numbers(heads[at]) and folded(name) not in as_text
    ]
    converted = ", ".join(
        ["*", *(sql for at in numeric for sql in conversion(table, names[at], at))]
    )
    texts = {
        at: f"(CASE WHEN x{at} IS NULL THEN c{at} END)::VARCHAR"
        if at in numeric
        else f"c{at}::VARCHAR"
        for at, name in enumerate(names)
        if at not in numeric
        or table.options.missing
        or not table.type_of(name).startswith(_NUMERIC_TYPES)
    }
    # A 32-bit 0.7 is meant to be the 64-bit one.
    wide = {at: "::VARCHAR::DOUBLE" * (table.type_of(names[at]) == "FLOAT") for at in numeric}
    selected = [
        *(f"x{at}{wide[at]}" for at in numeric),
        *(f"hash({text})" for text in texts.values()),
    ]

    def query(columns: list[str], end: str = "") -> list[Any]:
        listed = ", ".join(f"{sql} AS d{at}" for at, sql in enumerate(columns))
        return table.query(
            names, lambda rows: f"SELECT {listed} FROM (SELECT {converted} FROM {rows}) {end}"
        )

    found = query(selected, f"LIMIT {min(MAX_ROWS, MAX_CELLS // len(names)) + 1}")
    check_size(table, len(found[0]), len(names))
    numbers = dict(zip(numeric, map(floats, found), strict=False))
    hashes = {
        at: hashed
        for at, hashed in zip(texts, found[len(numeric) :], strict=True)
        if at not in numbers or np.isnan(numbers[at]).any()
    }
    distinct: dict[int, Any] = {}
    if hashes:
        lists = query(
            [f"list(DISTINCT {{'hash': hash({texts[at]}), 'text': {texts[at]}}})" for at in hashes]
        )
        distinct = {
            at: entries[0] if len(found[0]) else []
            for at, entries in zip(hashes, lists, strict=True)
        }
    columns = []
    for at, name in enumerate(names):
        pairs = sorted((entry["text"] or "", entry["hash"]) for entry in distinct.get(at, ())) or [
            ("", 0)
        ]
        keys = np.array([key for _, key in pairs], dtype=np.uint64)
        order = keys.argsort()
        codes = (
            order[np.searchsorted(keys[order], hashes[at])]
            if at in hashes
            else np.zeros(len(found[0]), np.int64)
        )
        columns.append(
            Values(table, name, [text for text, _ in pairs], codes, numbers.get(at), None)
        )
    return columns
