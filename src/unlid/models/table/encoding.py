"""Which of the user's columns each of a pipeline's encoded columns comes from.

It is measured, so that it holds for any transformer. For each bit of a column's place, the columns
that have it set are changed, and then the others. What moves an encoded column spells its source.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from unlid.errors import InputError, wrap_errors
from unlid.estimates import Flags, Floats, Integers
from unlid.files.tables.dataset import Dataset, sample_of
from unlid.models.table.predictor import Predictor
from unlid.overrides import ignoring_warnings

_ROWS = 64
_MOST_VALUES = 2000
_PROBED_CELLS = 2**24


def encoded_from(predictor: Predictor) -> Integers | None:
    """For each encoded column, the place of its source. None if one has several, as in a PCA."""
    data, model = predictor.data, predictor.model
    first = predictor.inputs(data.matrix[:1])
    with ignoring_warnings():
        if (encoded := model.transform(first)) is first:
            return np.arange(len(data.columns))
    count = len(data.columns)
    bits = np.arange(count) >> np.arange(count.bit_length())[:, None] & 1 > 0
    rows = data.matrix[sample_of(len(data), _ROWS, 0)]
    most = int(np.clip(_PROBED_CELLS // encoded.shape[1], _ROWS, _MOST_VALUES))
    for made_up in ("numbers", "categories", "nothing"):  # It may refuse values of unlid's own.
        values = [_probes(data, place, most, made_up) for place in range(count)]
        before = np.resize(rows, (max(len(rows), 1 + max(map(len, values))), count))
        after = np.transpose([np.resize(own, len(before)) for own in values])
        with suppress(InputError), wrap_errors(""), ignoring_warnings():
            probes = (np.where(chosen, after, before) for chosen in (False, *bits, *~bits))
            outputs = (_cells(model.transform(predictor.inputs(probe))) for probe in probes)
            still = next(outputs)
            moved = np.array([_differ(still, own) for own in outputs])
            break
    else:
        return None
    when_set, when_clear = np.split(moved, 2)
    if (when_set & when_clear).any():
        return None
    owners = np.where((when_set ^ when_clear).all(0), 2 ** np.arange(len(bits)) @ when_set, -1)
    return _by_name(predictor, owners) if (owners < 0).any() else owners


def _probes(data: Dataset, place: int, most: int, made_up: str) -> Floats:
    """Values that the table has; and those that a table of few rows may lack."""
    column, values = data.columns[place], np.unique(data.matrix[:, place])
    if column.levels is not None and made_up != "nothing":
        values = np.union1d(values, np.setdiff1d(np.arange(len(column.levels)), column.unseen))
    elif made_up == "numbers" and len(values) < _ROWS:
        values = np.union1d(values, [values[0] + 1, 2 * values[0] + 2])
    spread = np.linspace(0, len(values) - 1, most if column.levels else _ROWS)
    return np.unique(values[spread.astype(int)])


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
