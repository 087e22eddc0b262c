"""A study's items from a list, an array or a torch data set. No picture is kept in memory."""

import os
from collections.abc import Mapping, Sequence, Sized
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from unlid import progress
from unlid.errors import InputError
from unlid.explanation.study.items import (
    UNNAMED,
    Collection,
    Item,
    UnsteadyError,
    check_count,
    key_of,
    text_item,
    worded,
)
from unlid.explanation.study.names import names_of_cells, names_of_files
from unlid.explanation.study.scaling import Depth, Listed, joint_extent, scaled
from unlid.explanation.study.sources.files import file_item, file_items, medium_of
from unlid.explanation.study.sources.request import Request
from unlid.explanation.study.sources.rows import Rows, classes_of, inner, label_name
from unlid.explanation.study.sources.strings import are_paths
from unlid.explanation.study.sources.transforms import (
    AUGMENTED,
    NORMALISED,
    Pictures,
    digest,
    pictures_of,
    unchanged,
)
from unlid.files.images import decode_image
from unlid.files.inputs import is_bytes, is_file_object, refuse_url
from unlid.files.intensity import looks_normalised
from unlid.files.texts import printable
from unlid.models.tensors import is_torch

_FRAME_SIGNS = ("columns", "collect_schema", "column_names")
_LONGEST_LABEL = 8  # In words. Beside a text, a longer one is a second text.


def is_dataset(source: object) -> bool:
    """Whether it is anything but a table."""
    is_frame = any(hasattr(type(source), sign) for sign in _FRAME_SIGNS)
    is_stream = hasattr(source, "__arrow_c_stream__") and not hasattr(source, "dtype")
    return not (is_frame or is_stream)


def from_dataset(source: Any, request: Request) -> Collection:
    if named := request.columns.named:
        raise InputError(
            f"“{named[0]}” names a column, but this is no table. "
            "Give (item, label) pairs, or a data frame."
        )
    rows = Rows(_indexable(source))
    check_count(len(rows))
    sample, classes = rows.sample(), classes_of(rows.source)
    if all(isinstance(item, str | os.PathLike) or _is_missing(item) for item in sample.values()):
        found = _from_strings(rows, classes, request, isinstance(source, Mapping))
    else:
        found = _from_pictures(pictures_of(rows, sample, request), classes, request)
    root = getattr(inner(rows.source)[0], "root", None)
    is_list = isinstance(rows.source, list | tuple | np.ndarray) or is_torch(source, "Tensor")
    name, stem = ("a list", "list") if is_list else ("a data set", "data-set")
    if isinstance(root, str | os.PathLike) and Path(root).name:
        name = stem = printable(Path(root).name)
    return replace(found, name=name, stem=stem, classes=classes)


def _indexable(source: Any) -> Any:
    if is_torch(source, "DataLoader"):
        raise InputError(
            "A study makes its own batches. Give the loader's data set: loader.dataset."
        )
    if isinstance(source, Mapping) and "text" in source and set(source) <= {"text", "label"}:
        texts = [*source["text"]]
        labels = [*source.get("label", [None] * len(texts))]
        if isinstance(source["text"], str) or len(labels) != len(texts):
            raise InputError('Give a list of texts as "text", and as many labels as "label".')
        source = [*zip(texts, labels, strict=True)]
    is_array = isinstance(source, np.ndarray) or is_torch(source, "Tensor")
    if getattr(source, "ndim", 1) == 1 and hasattr(source, "dtype"):
        source = [*source]  # A pandas Series would be indexed by its labels.
    is_one_picture = is_array and getattr(source, "ndim", 0) == 3 and source.shape[2] <= 4
    if is_one_picture or is_bytes(source) or isinstance(source, Image.Image):
        raise InputError("That is one picture. Give a list of them, or give it to `unlid.explain`.")
    is_indexed = hasattr(source, "__getitem__") and hasattr(source, "__len__")
    if not is_indexed or isinstance(source, Mapping) or is_torch(source, "IterableDataset"):
        raise InputError(
            f"Cannot study a {type(source).__name__}. Give a folder, a pattern, a table, a data "
            "frame, a list, or a data set with a length and an index."
        )
    if not len(source):
        raise InputError("There are no items. Give a folder, a table, or a list that holds some.")
    return source


def _is_missing(value: object) -> bool:
    is_nan = isinstance(value, float) and np.isnan(value)
    return value is None or is_nan or type(value).__name__ == "NAType"


def _from_strings(rows: Rows, classes: list[str], request: Request, are_texts: bool) -> Collection:
    cells, labels = [], []
    for at in range(len(rows)):
        cell, label = rows[at]
        if not (isinstance(cell, str | os.PathLike) or _is_missing(cell)):
            raise InputError(
                f"Item {at} is a {type(cell).__name__}, and others are strings. Give one kind."
            )
        cells.append("" if _is_missing(cell) else cell)
        labels.append(label_name(label, classes))
    if not are_texts and are_paths(cells):
        for cell in cells:
            refuse_url(cell)
        files = [Path(cell).expanduser().absolute() for cell in cells]
        for cell, file in zip(cells, files, strict=True):
            if cell and not os.path.isfile(file):  # noqa: PTH113
                raise InputError(f"{cell} is no file. Check the path.")
        names, medium = names_of_cells([*map(str, cells)], range(len(cells))), medium_of(files)
        items, assumed = file_items(names, files, medium, request)
        return Collection("", "", medium, items, labels, [], [], assumed=assumed)
    sentences = [
        s for s in labels if s and " " in s and (s[-1] in ".?!" or len(s.split()) > _LONGEST_LABEL)
    ]
    if 2 * len(sentences) > len(labels):
        raise InputError("These look like pairs of texts. A study takes (text, label) pairs.")
    items = [text_item(f"item {at}", str(cell).strip()) for at, cell in enumerate(cells)]
    return Collection("", "", "texts", items, labels, [], [])


def _from_pictures(pictures: Pictures, classes: list[str], request: Request) -> Collection:
    notes = [*filter(None, [pictures.note])]
    found = Collection("", "", "photos", [], [], [], [], preprocess=pictures.preprocess)
    if samples := _files_behind(pictures.rows.source):
        files = [Path(os.path.abspath(file)) for file, _ in samples]  # noqa: PTH100
        distinct = [*dict.fromkeys(files)]
        root = Path(os.path.commonpath([file.parent.parent for file in distinct]))
        names = dict(zip(distinct, names_of_files(distinct, root, []), strict=True))
        items, assumed = file_items([names[file] for file in files], files, "photos", request)
        if not request.intensity_range:  # The model is to get what the data set gives it.
            items, assumed = [_as_stored(item) if item.key else item for item in items], []
        labels = [label_name(label, classes) for _, label in samples]
        return replace(found, items=items, labels=labels, assumed=notes + assumed)
    listed, labels, count = [], [], len(pictures.rows)
    for at in range(count):
        if at % 64 == 0:
            progress.step(f"Reading the items: {at:,} of {count:,}")
        label = None
        try:
            picture, label = pictures[at]
            listed.append(_listed(pictures, at, picture))
        except (InputError, OSError) as error:
            listed.append((Item(f"item {at}", "", "", worded(error, "")), None))
        labels.append(label_name(label, classes))
    floats = [d.extent for _, d in listed if d and d.is_array and not d.extent.is_integer]
    if floats and not request.intensity_range and looks_normalised(extent := joint_extent(floats)):
        raise InputError(NORMALISED.format(low=extent.low, high=extent.high))
    items, assumed = scaled(listed, request.intensity_range)
    return replace(found, items=items, labels=labels, assumed=notes + assumed)


def _as_stored(item: Item) -> Item:
    return item._replace(key=key_of(f"{item.key} as stored".encode()), as_stored=True)


def _listed(pictures: Pictures, at: int, picture: Any) -> Listed:
    name = f"item {at}"
    if isinstance(picture, Image.Image) and getattr(picture, "tile", None) and not picture.tell():
        file = getattr(picture, "filename", "")  # Decoding it would fill the user's list.
        picture = file if file and os.path.isfile(file) else picture  # noqa: PTH113
    if isinstance(picture, str | os.PathLike):
        return file_item(name, Path(picture).expanduser().absolute(), "photos")
    if not (isinstance(picture, Sized | Image.Image) or is_file_object(picture)):
        raise InputError(f"It is a {type(picture).__name__}, and no picture.")
    depth, key = Depth.of(decode_image(picture, UNNAMED)), digest(picture)
    return Item(name, key, "", picture=partial(_fetch, pictures, at, key)), depth


def _fetch(pictures: Pictures, at: int, key: str) -> Any:
    picture, _ = pictures[at]
    if digest(picture) != key:
        raise UnsteadyError(AUGMENTED)
    return picture


def _files_behind(dataset: Any) -> Sequence[tuple[str, Any]]:
    """The paths and labels of an `ImageFolder` that changes neither, or of a `Subset` of one."""
    if type(dataset).__name__ == "Subset" and is_torch(dataset, "Subset"):
        samples = _files_behind(dataset.dataset)
        return [samples[at] for at in dataset.indices] if samples else ()
    is_plain = (
        f"{type(dataset).__module__}.{type(dataset).__name__}"
        == "torchvision.datasets.folder.ImageFolder"
        and getattr(dataset.loader, "__module__", "") == "torchvision.datasets.folder"
        and dataset.transform in (None, unchanged)
        and dataset.target_transform is None
    )
    return dataset.samples if is_plain else ()
