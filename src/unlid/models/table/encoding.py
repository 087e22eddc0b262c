"""Which of the user's columns each of a pipeline's encoded columns comes from.

It is measured, by changing one column at a time, so that it holds for any transformer.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from unlid.estimates import Flags, Floats, Integers
from unlid.files.tables.dataset import sample_of
from unlid.models.table.predictor import Predictor
from unlid.overrides import ignoring_warnings

_LEAST_ROWS = 64
_MOST_VALUES = 2000
_PROBED_CELLS = 2**24


def encoded_from(predictor: Predictor) -> Integers | None:
    """For each encoded column, the place of its source. None if one has several, as in a PCA."""
    data, model = predictor.data, predictor.model
    first = predictor.inputs(data.matrix[:1])
    with ignoring_warnings():
        if (encoded := model.transform(first)) is first:
            return np.arange(len(data.columns))
    most = min(_MOST_VALUES, _PROBED_CELLS // encoded.shape[1])
    depends = np.zeros((len(data.columns), encoded.shape[1]), bool)
    rows = data.matrix[sample_of(len(data), _LEAST_ROWS, 0)]
    before = _cells(predictor.encoded(rows))
    for place, column in enumerate(data.columns):
        held = np.unique(data.matrix[:, place])
        known = np.setdiff1d(np.arange(len(column.levels or ())), column.unseen)
        made_up = known if column.levels is not None else np.r_[held[0] + 1, 2 * held[0] + 2]
        for values in (np.union1d(held, made_up), held):  # It may refuse values of unlid's own.
            spread = np.linspace(0, len(values) - 1, most if len(known) else _LEAST_ROWS)
            values = np.unique(values[spread.astype(int)])
            copies = np.arange(max(len(rows), len(values) + 1)) % len(rows)
            changed = rows[copies]
            changed[:, place] = np.resize(values, len(changed))
            with suppress(Exception), ignoring_warnings():
                after = _cells(model.transform(predictor.inputs(changed)))
                depends[place] = _differ(before[copies], after)
                break
    if (depends.sum(0) > 1).any():
        return None
    owners = np.where(depends.any(0), depends.argmax(0), -1)
    return _by_name(predictor, owners) if (owners < 0).any() else owners


def _cells(encoded: Any) -> Any:
    return encoded.toarray() if hasattr(encoded, "toarray") else np.asarray(encoded)


def _differ(before: Any, after: Any) -> Flags:
    return np.asarray(((before != after) & ((before == before) | (after == after))).any(0))


def _by_name(predictor: Predictor, owners: Integers) -> Integers | None:
    """For those that never moved, such as the flag for a missing value in a full column."""
    labels = [str(column.label) for column in predictor.data.columns]
    labels = labels if predictor.model.labels else [f"x{at}" for at in range(len(labels))]
    with suppress(Exception):
        names = predictor.model.encoded_names() if predictor.model.encoded_names else ()
        for place in np.flatnonzero(owners < 0):
            inside = [label for label in labels if label in names[place].rpartition("__")[2]]
            owners[place] = labels.index(max(inside, key=len))
        return owners
    return None


def summed(values: Floats, owners: Integers, count: int) -> Floats:
    """From rows × encoded columns × outputs to the user's columns."""
    if np.array_equal(owners, np.arange(count)):
        return values
    return np.asarray(np.einsum("reo,ec->rco", values, np.eye(count)[owners], optimize=True))
