"""The photos or texts of a study, from a folder, a pattern, a list or a table."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

from unlid import progress
from unlid.errors import InputError, wrap_errors
from unlid.explanation.study.names import names_of_cells, names_of_files
from unlid.files.images import is_image_file
from unlid.files.listing import files_in
from unlid.files.naming import stem_of
from unlid.files.tables.arguments import several
from unlid.files.tables.options import Reading, TableOptions
from unlid.files.tables.part import counted, name_key, quoted
from unlid.files.tables.table import Table, open_table
from unlid.files.texts import is_text_file, printable, read_text, skipping_bom

Medium = Literal["photos", "texts"]
_Row = tuple[Any, ...]

MAX_ITEMS = 1_000_000

_TEXT_NAMES = ("text", "sentence", "review", "review_text", "comment", "content", "body", "message")
_LABEL_NAMES = ("label", "true_label", "class", "target", "category", "sentiment")


class Item(NamedTuple):
    """One photo or text of a study."""

    name: str
    key: str  # A digest of what it holds. Equal items are explained once, wherever they lie.
    content: str  # A text, or the path of a photo.
    problem: str = ""  # Why it cannot be read.


@dataclass(frozen=True)
class Columns:
    """The columns of a table that the user named."""

    text: str | None = None
    path: str | None = None
    label: str | None = None
    groups: tuple[str, ...] = ()

    @property
    def named(self) -> list[str]:
        return [name for name in (self.text, self.path, self.label, *self.groups) if name]


@dataclass(frozen=True)
class Collection:
    """A data set's items, with their true labels and how they were read."""

    name: str
    stem: str  # What its folder is named after.
    medium: Medium
    items: list[Item]
    labels: Sequence[str | None]
    inputs: list[Path]
    notes: list[str]
    groups: Mapping[str, Sequence[str | None]] = field(default_factory=dict)
    origin: Sequence[Path | str] = ()  # What the user named. Nothing, for a data frame.


def collect(source: Any, columns: Columns, reading: Reading) -> Collection:
    progress.step("Listing the items")
    given = [source] if isinstance(source, str | os.PathLike) else source
    if not isinstance(given, list | tuple):
        return _from_table(source, columns, reading)
    if not given or not all(isinstance(cell, str | os.PathLike) for cell in given):
        raise InputError("Give a folder, a pattern, a list of files, a table, or a data frame.")
    paths = [Path(path).expanduser() for path in given]
    origin: list[Path | str] = [*paths, *several(reading.get("sheet"))]
    return replace(_from_paths(paths, columns, reading), origin=origin)


def _from_paths(paths: list[Path], columns: Columns, reading: Reading) -> Collection:
    files = files_in(paths)
    photos, texts = [*filter(is_image_file, files)], [*filter(is_text_file, files)]
    is_folder = any(path.is_dir() for path in paths)
    if not is_folder and not photos and (columns.named or not texts):
        return _from_table(paths, columns, reading)
    if not is_folder and len(files) == len(texts) == 1:
        return _from_lines(texts[0], reading)
    if columns.named:
        raise InputError(
            f"“{columns.named[0]}” names a column, but {paths[0]} is no table. Give a table "
            "with a column of paths, or sort the files into a folder for each label."
        )
    if not photos and not texts:
        raise InputError(f"{paths[0]} holds no pictures and no .txt files. Give a table by name.")
    # A text beside each photo is its caption or its boxes.
    chosen = photos if 2 * len(photos) >= len(texts) else texts
    root = Path(os.path.commonpath([*(file.parent for file in chosen)]))
    if len(paths) == 1 and is_folder:
        root = Path(os.path.abspath(paths[0]))  # noqa: PTH100
    names = names_of_files(chosen, root, paths)
    labels = [None if file.parent == root else printable(file.parent.name) for file in chosen]
    medium: Medium = "photos" if chosen is photos else "texts"
    others = len(files) - len(chosen)
    notes = [f"Passed over {counted(others, 'file')} of other kinds."] * bool(others)
    items = _of_files(names, chosen, medium, reading.get("encoding"))
    name = printable(root.name) or "files"
    return Collection(name, root.name or name, medium, items, labels, [], notes)


def _from_lines(path: Path, reading: Reading) -> Collection:
    """One text file holds a text on each line, unless it is a table that Excel saved as .txt."""
    codec = TableOptions.checked(**reading).encoding
    with (
        wrap_errors(f"Cannot read {path}", "Name its `encoding`, such as cp1252 or utf-16."),
        path.open(encoding=skipping_bom(codec)) as text,
    ):
        filled = ((at, line) for at, line in enumerate(text, 1) if line.strip())
        lines = dict(islice(filled, MAX_ITEMS + 1))
    if 2 * sum("\t" in line.strip() for line in lines.values()) > len(lines) or not lines:
        return _from_table([path], Columns(), reading)
    if len(lines) > MAX_ITEMS:
        raise _too_many()
    items = [_of_text(f"line {at}", line) for at, line in lines.items()]
    notes = ["Each line is one text."]
    labels = [None] * len(items)
    return Collection(printable(path.name), stem_of(path), "texts", items, labels, [path], notes)


def _from_table(source: Any, columns: Columns, reading: Reading) -> Collection:
    if columns.text and columns.path:
        raise InputError("Give `text` or `path`, not both.")
    options = TableOptions.checked(**reading)
    with open_table(source, columns.named, options, all_columns=True) as table:
        groups = [*dict.fromkeys(map(table.find, columns.groups))]
        label = table.find(columns.label) if columns.label else _named(table.names, _LABEL_NAMES)
        column, are_paths = _content_column(table, columns, [label, *groups])
        names = [column, label or column, *groups]
        if table.has_more_rows_than(MAX_ITEMS, column):
            raise _too_many()
        rows, notes = _rows(table, names), table.notes
        if _ends_in_totals(rows):
            notes, rows = [*notes, "Left out 1 row of totals."], rows[:-1]
        if not rows:
            raise InputError(f"{table.name} has no rows.")
        name, paths = table.name, [*table.paths]
    numbers, cells, labels, *others = zip(*rows, strict=True)
    notes.append(
        f"The {'files' if are_paths else 'texts'} are in the column “{column}”"
        + (f", and the true labels in “{label}”." if label else ".")
    )
    medium: Medium = "texts"
    if are_paths:
        given = [(cell or "").strip() for cell in cells]
        files = _located(given, paths[0].parent if paths else Path())
        medium = "texts" if 2 * sum(map(is_text_file, files)) > len(files) else "photos"
        items = _of_files(names_of_cells(given, numbers), files, medium, reading.get("encoding"))
    else:
        items = [_of_text(f"row {at}", cell) for at, cell in zip(numbers, cells, strict=True)]
    labels = labels if label else (None,) * len(items)
    stem, by_group = stem_of(paths[0]) if paths else name, dict(zip(groups, others, strict=True))
    return Collection(printable(name), stem, medium, items, labels, paths, notes, by_group)


def _rows(table: Table, names: list[str]) -> list[_Row]:
    """Each row's number and cells. Only a file's rows with nothing in any column are left out."""
    rows: list[_Row] = [
        (number, *(cell if cell and cell.strip() else None for cell in row))
        for number, row in enumerate(table.texts(names), 1)
    ]
    if not table.paths or all(any(row[1:]) for row in rows):
        return rows
    whole = zip(rows, table.texts(table.names), strict=True)
    return [row for row, cells in whole if any(cell and cell.strip() for cell in cells)]


def _ends_in_totals(rows: list[_Row]) -> bool:
    """ "Total" may be a text like any other, so it must also be the only row without a label."""
    if len(rows) < 2 or name_key(str(rows[-1][1])) not in ("total", "totals", "grand_total"):
        return False
    return not rows[-1][2] and all(row[2] for row in rows[:-1])


def _named(names: Sequence[str], usual: Sequence[str]) -> str | None:
    return next((name for key in usual for name in names if name_key(name) == key), None)


def _content_column(table: Table, columns: Columns, taken: list[str | None]) -> tuple[str, bool]:
    """The column that holds the items, and whether they are paths."""
    if given := columns.text or columns.path:
        return table.find(given), bool(columns.path)
    free = [column for column in table.names if column not in taken]
    heads = {
        name: [cell.strip() for cell in head if cell.strip()]
        for name, head in zip(free, table.heads(free), strict=True)
    }

    def mostly(test: Any) -> list[str]:
        return [name for name, head in heads.items() if 2 * sum(map(test, head)) > len(head)]

    photos = mostly(lambda cell: is_image_file(Path(cell)))
    texts = [usual] if (usual := _named(free, _TEXT_NAMES)) else []
    texts = texts or mostly(
        lambda cell: len(cell.split()) > 2 or len(cell.encode()) > 2 * len(cell)
    )
    files = photos or ([] if texts else mostly(lambda cell: is_text_file(Path(cell))))
    if len(files + texts) != 1:
        raise InputError(
            f"Cannot tell which column of {table.name} holds the items. Name one of "
            f"{quoted(files + texts or table.names)} as `text` or as `path`."
        )
    column = (files + texts)[0]
    if table.paths and _is_first_item(column, heads):
        raise InputError(
            f"{table.name} seems to have no header: its first row would be lost. Name its columns "
            "with `columns`, or if that row is the header, name the column as `text` or as `path`."
        )
    return column, bool(files)


def _is_first_item(column: str, heads: Mapping[str, list[str]]) -> bool:
    """Whether a column's name is a file's, a full sentence, or some words beside a value."""
    if is_image_file(Path(column)) or is_text_file(Path(column)):
        return True
    is_beside_value = any(name in head or name.isdecimal() for name, head in heads.items())
    return len(column.split()) > 2 and (column.endswith((".", "!")) or is_beside_value)


def _located(given: list[str], beside: Path) -> list[Path]:
    """Paths count from the table's folder, or from the working one if only that has the files."""
    paths = [Path(path.replace("\\", "/")).expanduser() for path in given]
    sample = paths[:: 1 + len(paths) // 50]
    root = max(beside, Path(), key=lambda root: sum(os.path.isfile(root / p) for p in sample))  # noqa: PTH113
    return [(root / path).absolute() for path in paths]


def _of_files(
    names: Sequence[str], files: Sequence[Path], medium: Medium, encoding: str | None
) -> list[Item]:
    if len(files) > MAX_ITEMS:
        raise _too_many()

    def read(at: int) -> Item:
        name, file = names[at], files[at]
        try:
            if not file.is_file():
                return Item(name, "", "", "There is no such file.")
            if medium == "texts":
                return _of_text(name, read_text(file, encoding))
            with file.open("rb") as stream:
                return Item(name, hashlib.file_digest(stream, "sha256").hexdigest()[:32], str(file))
        except (InputError, OSError) as error:
            return Item(name, "", "", worded(error, str(file)))

    items: list[Item] = []
    with ThreadPoolExecutor(8) as pool:
        for start in range(0, len(files), 1024):
            progress.step(f"Reading the files: {start:,} of {len(files):,}")
            items += pool.map(read, range(len(files))[start : start + 1024])
    return items


def _of_text(name: str, text: str | None) -> Item:
    if not text:
        return Item(name, "", "", "The text is empty.")
    text = text.replace("\r\n", "\n").strip()
    return Item(name, hashlib.sha256(text.encode()).hexdigest()[:32], text)


def worded(error: Exception, path: str) -> str:
    """Why a file was skipped, without the path: a report may be passed on."""
    message = getattr(error, "strerror", None) or str(error)
    message = message.replace(f"read {path}", "read it").replace(path, "It")
    return printable(message.partition(". Give ")[0].rstrip(".") + ".")


def _too_many() -> InputError:
    return InputError(f"A study takes up to {MAX_ITEMS:,} items. Give a sample.")
