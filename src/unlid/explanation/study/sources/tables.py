"""A study's items from a table or a data frame of texts or paths."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from unlid.errors import InputError
from unlid.explanation.study.items import MAX_ITEMS, Collection, Medium, text_item, too_many
from unlid.explanation.study.names import names_of_cells
from unlid.explanation.study.sources.files import file_items, medium_of
from unlid.explanation.study.sources.request import Columns, Request
from unlid.files.images import is_image_file
from unlid.files.inputs import is_url, refuse_url
from unlid.files.naming import stem_of
from unlid.files.tables.options import TableOptions
from unlid.files.tables.part import name_key, quoted
from unlid.files.tables.table import Table, open_table
from unlid.files.texts import is_text_file, printable

_Row = tuple[Any, ...]

TEXT_NAMES = ("text", "sentence", "review", "review_text", "comment", "content", "body", "message")
LABEL_NAMES = ("label", "true_label", "class", "target", "category", "sentiment")


def from_table(source: Any, request: Request) -> Collection:
    columns = request.columns
    if columns.text and columns.path:
        raise InputError("Give `text` or `path`, not both.")
    options = TableOptions.checked(**request.reading)
    with open_table(source, columns.named, options, all_columns=True) as table:
        groups = [*dict.fromkeys(map(table.find, columns.groups))]
        label = table.find(columns.label) if columns.label else _named(table.names, LABEL_NAMES)
        column, are_paths = _content_column(table, columns, [label, *groups])
        names = [column, label or column, *groups]
        if table.has_more_rows_than(MAX_ITEMS, column):
            raise too_many()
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
    assumed: list[str] = []
    if are_paths:
        given = [(cell or "").strip() for cell in cells]
        if all(map(is_url, filter(None, given))):
            refuse_url(max(given))
        files = _located(given, paths[0].parent if paths else Path())
        medium = medium_of(files)
        items, assumed = file_items(names_of_cells(given, numbers), files, medium, request)
    else:
        items = [text_item(f"row {at}", cell) for at, cell in zip(numbers, cells, strict=True)]
    labels = labels if label else (None,) * len(items)
    stem, by_group = stem_of(paths[0]) if paths else name, dict(zip(groups, others, strict=True))
    return Collection(
        printable(name), stem, medium, items, labels, paths, notes, by_group, assumed=assumed
    )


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
    texts = [usual] if (usual := _named(free, TEXT_NAMES)) else []
    texts = texts or mostly(
        lambda cell: len(cell.split()) > 2 or len(cell.encode()) > 2 * len(cell)
    )
    files = photos or ([] if texts else mostly(lambda cell: is_text_file(Path(cell))))
    if len(files + texts) != 1:
        raise InputError(
            f"Cannot tell which column of {table.name} holds the items. Name one of "
            f"{quoted(files + texts or table.names)} as `text` or as `path`. If the model is a "
            "function of whole rows, give `rows`."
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
