"""Lists of words, as people type or save them."""

import csv
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from unlid.errors import InputError, wrap_errors
from unlid.files.compression import open_decompressed

MAX_BYTES = 64 * 2**20


def read_rows(path: Path) -> list[tuple[int, list[str]]]:
    """The (line number, cells) of each line but comments. The delimiter is detected."""
    if not path.is_file():
        raise InputError(f"{path} does not exist. Check the name.")
    with (
        wrap_errors(f"Cannot read {path}", "Save it as UTF-8 text."),
        open_decompressed(path) as file,
    ):
        if len(content := file.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES // 2**20} MB, which is no list of words.")
        if b"\0" in content:
            raise ValueError("it is not text")
        numbered = enumerate(content.decode("utf-8-sig").splitlines(), 1)
        lines = {
            number: line for number, line in numbered if line.strip() and not line.startswith("#")
        }
        sample = [*lines.values()][:1000]
        delimiter = next(
            (
                candidate
                for candidate in "\t;,"
                if 2 * sum(candidate in line for line in sample) > len(sample)
            ),
            None,
        )
        cells = (
            next(csv.reader([line], delimiter=delimiter)) if delimiter else line.split()
            for line in lines.values()
        )
        rows = [[cell.strip() for cell in row if cell.strip()] for row in cells]
    return [(number, row) for number, row in zip(lines, rows, strict=True) if row]


def is_file(given: object) -> bool:
    return isinstance(given, os.PathLike) or (isinstance(given, str) and os.path.isfile(given))  # noqa: PTH113 (a list of words may be too long for pathlib)


def word_list(given: Any) -> list[str]:
    """Distinct words from a list, from text such as "one,two", or from a file."""
    if is_file(given):
        words = [cell for _, row in read_rows(Path(given).expanduser()) for cell in row]
    elif isinstance(given, str):
        if re.fullmatch(r"[^,]+\.(txt|csv|tsv)", given):
            raise InputError(f"{given} does not exist. Check the name.")
        words = re.split(r"[\s,;]+", given) if len(given) > 1 else [given]
    elif isinstance(given, Iterable):
        words = [*map(str, given)]
    else:
        raise InputError(f"{given!r} is not a list of words.")
    return [*dict.fromkeys(filter(None, words))]


def word_pairs(given: Any, option: str) -> list[tuple[str, str]]:
    """Pairs from "he,she" or two words, from a list of either, or from a file of pairs."""
    if is_file(given):
        given = [row for _, row in read_rows(Path(given).expanduser())]
    entries = [given] if isinstance(given, str) else list(given)
    if len(entries) == 2 and all(isinstance(entry, str) and "," not in entry for entry in entries):
        entries = [entries]
    pairs = [word_list(entry) for entry in entries]
    if wrong := [pair for pair in pairs if len(pair) != 2]:
        raise InputError(f"`{option}` takes two words, such as he,she; not “{','.join(wrong[0])}”.")
    return [(first, second) for first, second in pairs]
