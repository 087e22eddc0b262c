"""From what the user gave to its items: which kind of source it is, and folders of files."""

import os
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from unlid import progress
from unlid.errors import InputError, wrap_errors
from unlid.explanation.study.items import MAX_ITEMS, Collection, Medium, check_count, text_item
from unlid.explanation.study.names import names_of_files
from unlid.explanation.study.sources.datasets import from_dataset, is_dataset
from unlid.explanation.study.sources.files import file_items
from unlid.explanation.study.sources.request import Request
from unlid.explanation.study.sources.strings import are_paths
from unlid.explanation.study.sources.tables import from_table
from unlid.files.dicom import is_unmarked_dicom
from unlid.files.images import is_image_file
from unlid.files.inputs import refuse_url
from unlid.files.listing import files_in
from unlid.files.naming import stem_of
from unlid.files.tables.arguments import several
from unlid.files.tables.options import TableOptions
from unlid.files.tables.part import counted
from unlid.files.texts import is_text_file, printable, skipping_bom


def collect(source: Any, request: Request | None = None) -> Collection:
    progress.step("Listing the items")
    request = request or Request()
    if isinstance(source, str | os.PathLike):
        source = [source]
    elif not is_dataset(source):
        return from_table(source, request)
    elif not (isinstance(source, list | tuple) and _is_list_of_paths(source, request)):
        return from_dataset(source, request)
    for name in source:
        refuse_url(name)
    paths = [Path(path).expanduser() for path in source]
    origin: list[Path | str] = [*paths, *several(request.reading.get("sheet"))]
    return replace(_from_paths(paths, request), origin=origin)


def _is_list_of_paths(given: list[Any] | tuple[Any, ...], request: Request) -> bool:
    are_names = bool(given) and all(isinstance(cell, str | os.PathLike) for cell in given)
    return are_names and (bool(request.columns.named) or are_paths(given))


def _from_paths(paths: list[Path], request: Request) -> Collection:
    files, columns = files_in(paths), request.columns
    photos = [file for file in files if is_image_file(file) or is_unmarked_dicom(file)]
    texts = [*filter(is_text_file, files)]
    is_folder = any(path.is_dir() for path in paths)
    if not is_folder and not photos and (columns.named or not texts):
        return from_table(paths, request)
    if not is_folder and len(files) == len(texts) == 1:
        return _from_lines(texts[0], request)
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
    items, assumed = file_items(names, chosen, medium, request)
    is_list = all(map(os.path.isfile, paths))  # Then the user has named no folder to show.
    name = "files" if is_list else printable(root.name) or "files"
    return Collection(name, root.name or name, medium, items, labels, [], notes, assumed=assumed)


def _from_lines(path: Path, request: Request) -> Collection:
    """One text file holds a text on each line, unless it is a table that Excel saved as .txt."""
    codec = TableOptions.checked(**request.reading).encoding
    with (
        wrap_errors(f"Cannot read {path}", "Name its `encoding`, such as cp1252 or utf-16."),
        path.open(encoding=skipping_bom(codec)) as text,
    ):
        filled = ((at, line) for at, line in enumerate(text, 1) if line.strip())
        lines = dict(islice(filled, MAX_ITEMS + 1))
    if 2 * sum("\t" in line.strip() for line in lines.values()) > len(lines) or not lines:
        return from_table([path], request)
    check_count(len(lines))
    items = [text_item(f"line {at}", line) for at, line in lines.items()]
    notes = ["Each line is one text."]
    labels = [None] * len(items)
    return Collection(printable(path.name), stem_of(path), "texts", items, labels, [path], notes)
