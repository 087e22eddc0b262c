"""A model's input as one float matrix, from which the frame or array that it takes is rebuilt."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unlid.estimates import Flags, Floats, Integers
from unlid.files.tables.features import Feature
from unlid.files.tables.names import may_name_identifier, names_identifier
from unlid.files.tables.spelling import tidy

Cell = str | float | int | bool | None  # A value as results hold it. None is a missing one.

_FLOAT = np.dtype(float)
_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?")


@dataclass(frozen=True, eq=False)
class Column:
    """How one column of the matrix is read.

    Attributes:
        label, name: What the model calls it, and what reports do.
        levels: The categories, of which the matrix holds the codes. None for numbers.
        dtype: NumPy's or pandas' type in which the model gets it.
        blank: What stands for a missing value among objects. Encoders tell None from NaN.
        unseen: The codes of the categories that the model was not fitted on.
    """

    label: Hashable
    name: str
    levels: tuple[Any, ...] | None = None
    dtype: Any = _FLOAT
    blank: float | None = np.nan
    unseen: tuple[int, ...] = ()

    def cell(self, value: float) -> Cell:
        if np.isnan(value):
            return None
        found = value if self.levels is None else self.levels[int(value)]
        if self.levels is None and getattr(self.dtype, "kind", "") == "b":
            return bool(found)
        found = found.item() if isinstance(found, np.number | np.bool_) else found
        if isinstance(found, float):
            return int(found) if found.is_integer() and abs(found) < 2**53 else found
        if isinstance(found, str | int):
            return found
        return re.sub(r"[ T]00:00:00(\.0+)?$", "", str(found))

    def array(self, values: Floats) -> Any:
        """These entries of the matrix, as the model gets them."""
        is_missing = np.isnan(values)
        if self.levels is None:
            cells: NDArray[Any] = values
        else:
            codes = np.where(is_missing, -1, values).astype(np.int64)
            if not isinstance(self.dtype, np.dtype):
                import pandas as pd

                return pd.array(objects(self.levels), self.dtype).take(codes, allow_fill=True)
            cells = objects([*self.levels, self.blank])[codes]
        if not isinstance(self.dtype, np.dtype):
            import pandas as pd

            return pd.array(cells, self.dtype)
        if self.dtype.kind in "biu" and (is_missing.any() or (cells.astype(float) % 1).any()):
            return cells.astype(float)
        return cells.astype(self.dtype)


def objects(values: Sequence[Any]) -> NDArray[Any]:
    return np.fromiter(values, object, len(values))


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows × columns of a table with this `name`. NaN is a missing value."""

    name: str
    columns: tuple[Column, ...]
    matrix: Floats

    def __len__(self) -> int:
        return len(self.matrix)

    def __getitem__(self, rows: Integers | slice) -> "Dataset":
        return replace(self, matrix=self.matrix[rows])

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def feature(self, place: int) -> Feature:
        """One column, for the code that bands and counts."""
        column, values = self.columns[place], self.matrix[:, place]
        if column.levels is None and getattr(column.dtype, "kind", "") == "b":
            return Feature(column.name, values, ("False", "True"))
        if column.levels is None:
            return Feature(column.name, np.where(np.isfinite(values), values, np.nan))
        return Feature(column.name, values, tuple(tidy(str(level)) for level in column.levels))

    def with_dates(self) -> "Dataset | None":
        """With its ISO dates as NumPy's. None if it has none."""
        columns = [*self.columns]
        for place, column in enumerate(columns):
            if column.levels and all(_DATE.fullmatch(str(level)) for level in column.levels):
                dates = np.array(column.levels, "datetime64[us]")
                columns[place] = Column(column.label, column.name, (*dates,), dates.dtype, None)
        return replace(self, columns=tuple(columns)) if columns != [*self.columns] else None

    def followed_by(self, other: "Dataset") -> "Dataset":
        """The rows of two tables with the same columns, whose categories get the same codes."""
        columns, below = [], other.matrix.copy()
        for place, (ours, theirs) in enumerate(zip(self.columns, other.columns, strict=True)):
            if ours.levels is not None and theirs.levels is not None:
                codes = {level: at for at, level in enumerate(ours.levels)}
                new = [codes.setdefault(level, len(codes)) for level in theirs.levels]
                below[:, place] = recoded(below[:, place], new)
                unseen = (*ours.unseen, *(new[at] for at in theirs.unseen))
                ours = replace(ours, levels=tuple(codes), unseen=unseen)
                if hasattr(ours.dtype, "categories") and ours.dtype != theirs.dtype:
                    ours = replace(ours, dtype=type(ours.dtype)([*codes]))
            elif ours.dtype != theirs.dtype:
                ours = replace(ours, dtype=_FLOAT)
            columns.append(ours)
        return Dataset(self.name, tuple(columns), np.vstack([self.matrix, below]))


def changed(before: Floats, after: Floats) -> Flags:
    """Where two rows, or sets of rows, differ. Two missing values do not."""
    return np.asarray((before != after) & ~(np.isnan(before) & np.isnan(after)))


def recoded(codes: Floats, new: Sequence[float]) -> Floats:
    """Each code's entry in `new`. A missing one stays missing."""
    return np.array([*new, np.nan], dtype=float)[np.nan_to_num(codes, nan=-1).astype(np.int64)]


def is_identifier(name: str, values: Floats) -> bool:
    is_distinct = may_name_identifier(name) and len(np.unique(values)) > 0.9 * len(values)
    return names_identifier(name) or (is_distinct and not (np.nan_to_num(values) % 1).any())


def sample_of(count: int, most: int, seed: int) -> Integers:
    """All of `count` rows, or `most` of them at random; in their order."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))
