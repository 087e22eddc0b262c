"""Lists and map-style data sets as rows of an item and a label, read one at a time."""

import threading
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from unlid.errors import InputError, wrap_errors
from unlid.explanation.study.sources.tables import LABEL_NAMES, TEXT_NAMES

_ITEM_KEYS = ("image", "img", "picture", "photo", "pixel_values", "path", *TEXT_NAMES)
_LABEL_KEYS = (*LABEL_NAMES, "labels")
_SAMPLED = 12


class Rows:
    """A data set may keep an open file or a cursor, so only one thread reads it at a time."""

    def __init__(self, source: Any) -> None:
        self.source, self._lock = source, threading.Lock()

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, at: int) -> tuple[Any, Any]:
        with self._lock, wrap_errors("The data set could not give it"):
            row = self.source[at]
        if isinstance(row, Mapping):
            if (key := next((key for key in _ITEM_KEYS if key in row), None)) is None:
                raise InputError('It is a mapping without the key "image" or "text".')
            return row[key], next((row[key] for key in _LABEL_KEYS if key in row), None)
        if isinstance(row, tuple | list) and row:
            return row[0], row[1] if len(row) > 1 else None
        return row, None

    def sample(self) -> dict[int, Any]:
        """Some items that can be read, from all over the data set, by their places."""
        found, problem = {}, ""
        for at in sorted({*np.linspace(0, len(self) - 1, _SAMPLED).astype(int).tolist()}):
            try:
                found[at] = self[at][0]
            except InputError as error:
                problem = problem or f"item {at}: {error}"
        if not found:
            raise InputError(f"No item could be read. The first is {problem}")
        return found


def label_name(label: Any, classes: Sequence[str]) -> str | None:
    """A name, an index, or a one-hot row. Anything else, such as a box or a mask, is no label."""
    label = label.tolist() if hasattr(label, "tolist") and np.ndim(label) < 2 else label
    if isinstance(label, list) and len(label) == 1:
        label = label[0]
    elif isinstance(label, list) and label.count(1) == 1 == len(label) - label.count(0):
        label = label.index(1)
    if isinstance(label, Real) and float(label).is_integer():
        index = int(float(label))
        return classes[index] if 0 <= index < len(classes) else str(index)
    return label.strip() or None if isinstance(label, str) else None


def inner(dataset: Any) -> list[Any]:
    """What a `Subset` or a `ConcatDataset` draws on, all the way down; or else the set itself."""
    if hasattr(dataset, "indices") and hasattr(dataset, "dataset"):
        return inner(dataset.dataset)
    if hasattr(dataset, "cumulative_sizes"):
        return [leaf for part in dataset.datasets for leaf in inner(part)]
    return [dataset]


def classes_of(dataset: Any) -> list[str]:
    """The names that its labels index, unless they are changed on the way or its parts differ."""
    parts = inner(dataset)
    found = {tuple(map(str, _or_nothing(getattr(part, "classes", None)))) for part in parts}
    is_changed = any(getattr(part, "target_transform", None) for part in parts)
    return [*found.pop()] if len(found) == 1 and not is_changed else []


def _or_nothing(classes: Any) -> Sequence[Any]:
    return [*classes] if isinstance(classes, list | tuple | np.ndarray) else ()
