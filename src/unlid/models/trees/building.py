"""What the readers of all libraries share: from a library's arrays to an `Ensemble`."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unlid.errors import InputError
from unlid.estimates import Flags, Integers
from unlid.models.trees.ensemble import Ensemble

Array = NDArray[Any]


def assemble(
    sizes: ArrayLike,
    *,
    left: Array,
    right: Array,
    feature: Array,
    threshold: Array,
    missing_left: Array,
    weight: Array,
    value: Array,
    base: ArrayLike,
    players: ArrayLike,
    output: ArrayLike = 0,
    category_set: ArrayLike = -1,
    categories: Flags | None = None,
) -> Ensemble:
    """Join trees of `sizes` nodes, whose children are numbered from their own tree's root."""
    sizes = np.asarray(sizes, np.int32)
    roots = np.cumsum(sizes, dtype=np.int32) - sizes
    is_split, offsets = left >= 0, np.repeat(roots, sizes)
    return Ensemble(
        roots=roots,
        left=np.where(is_split, left + offsets, -1).astype(np.int32),
        right=np.where(is_split, right + offsets, -1).astype(np.int32),
        feature=np.where(is_split, feature, 0).astype(np.int32),
        threshold=np.ascontiguousarray(threshold, np.float64),
        missing_left=missing_left.astype(bool),
        category_set=np.full(len(left), category_set, np.int32),
        categories=np.zeros((0, 1), bool) if categories is None else categories,
        weight=np.ascontiguousarray(weight, np.float64),
        value=np.ascontiguousarray(value.reshape(len(left), -1), np.float64),
        output=np.full(len(sizes), output, np.int32),
        base=np.array(base, np.float64).ravel(),
        players=np.asarray(players, np.int32),
    )


def number_sets(is_categorical: Flags) -> Integers:
    """`category_set`, where each categorical split has a set of its own, in the nodes' order."""
    return np.where(is_categorical, np.cumsum(is_categorical) - 1, -1)


def category_table(count: int, sets: Array, codes: Array) -> tuple[Flags, Array]:
    """Sets × codes from pairs of the two, and the codes in use. A last column is for all others.

    Codes can be as large as postcodes, so only those in some set get a column.
    """
    used, columns = np.unique(codes, return_inverse=True)
    table = np.zeros((count, len(used) + 1), bool)
    table[sets.astype(np.intp), columns] = True
    return table, used


def unpack_bits(words: Array) -> Flags:
    """Bitsets of 32-bit words, as flags along the last axis."""
    return np.unpackbits(words.astype("<u4").view(np.uint8), axis=-1, bitorder="little").view(bool)


def given_names(names: Iterable[str] | None, prefix: str = "") -> tuple[str, ...] | None:
    """None if the library only numbered the columns, after `prefix`."""
    listed = tuple(names or ())
    return None if all(name == f"{prefix}{place}" for place, name in enumerate(listed)) else listed


def several_targets(model: Any) -> InputError:
    return InputError(
        f"This {type(model).__name__} predicts several targets or labels at once, and unlid "
        "explains one. Pass a function that returns the target to explain."
    )


def not_fitted(model: Any) -> InputError:
    return InputError(f"This {type(model).__name__} has not been fitted. Call its `fit` first.")
