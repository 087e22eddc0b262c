"""From a frame, an array or a sparse matrix to the numbers that trees compare."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from unlid.errors import InputError, wrap_errors
from unlid.estimates import Floats
from unlid.models.trees.building import Array

Categories = Mapping[int, tuple[Any, ...] | None]


def is_frame(inputs: Any) -> bool:
    return hasattr(inputs, "iloc")


def to_matrix(inputs: Any, categories: Categories, absent: float = 0.0) -> Floats:
    """A new matrix, with codes for a frame's `categories` and NaN for unseen ones.

    An array holds codes already. `absent` stands for what a sparse matrix does not store.
    """
    if sparse.issparse(inputs):
        stored = inputs.tocsr().tocoo()
        matrix = np.full(inputs.shape, absent)
        matrix[stored.row, stored.col] = stored.data
        return matrix
    if not is_frame(inputs):
        return np.array(inputs, np.float64)
    if not categories and all(isinstance(kind, np.dtype) and kind != "O" for kind in inputs.dtypes):
        return np.array(inputs, np.float64)
    matrix = np.empty(inputs.shape)
    for place, (name, column) in enumerate(inputs.items()):
        if (known := categories.get(place)) is not None:
            column = column.astype("category").cat.set_categories(list(known))
        if place in categories and column.dtype == "category":
            codes = column.array.codes
            matrix[:, place] = np.where(codes < 0, np.nan, codes)
        elif place in categories and column.dtype.kind not in "biuf":
            raise InputError(
                f"The model has not kept the names of the categories in {name!r}. Pass that column "
                "as in training: as a pandas Categorical with the same categories, or as codes."
            )
        else:
            with wrap_errors(f"The model takes numbers in {name!r}"):
                matrix[:, place] = column.to_numpy(np.float64, na_value=np.nan)
    return matrix


def round_to_float32(matrix: Array) -> Floats:
    with np.errstate(over="ignore"):
        return matrix.astype(np.float32).astype(np.float64)


def recode(matrix: Floats, columns: Array, used: Array) -> Floats:
    """In place, turn the codes in `columns` into columns of a `category_table`."""
    codes = np.trunc(matrix[:, columns])
    places = np.where(np.isin(codes, used), np.searchsorted(used, codes), len(used))
    matrix[:, columns] = np.where(np.isnan(codes), np.nan, places)
    return matrix


def as_columns(outputs: Any) -> Floats:
    return np.asarray(outputs, np.float64).reshape(len(outputs), -1)
