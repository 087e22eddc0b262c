"""A model of tables as it was found, before it has met a table."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unlid.estimates import Floats
from unlid.models.links import Link
from unlid.models.trees.model import TreeModel

_SPLITS = 20_000
_MANY_CUTS = 5
_DEVIATIONS = 4


@dataclass(frozen=True)
class Field:
    """What a model asks of one column.

    Attributes:
        is_numeric, is_categorical: Neither, where the model does not say.
        known: The categories that it was fitted on, if it has kept them.
        is_native: It takes them as pandas' categorical type.
        is_strict: It fails on any other.
        is_used: False for one that a pipeline drops.
        typical: A value from the middle of the training data, if the model shows one.
        span: A range in which some of the training data lay, if the model shows one.
    """

    is_numeric: bool = False
    is_categorical: bool = False
    known: tuple[Any, ...] | None = None
    is_native: bool = False
    is_strict: bool = False
    is_used: bool = True
    typical: float | None = None
    span: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Linear:
    """Outputs are `encoded @ weights + intercept`."""

    weights: Floats
    intercept: Floats


@dataclass(frozen=True, eq=False)
class TableModel:
    """Its functions take a frame or an array of the user's columns.

    Attributes:
        name: For reports.
        run: Gives the scores of each row, in whatever form.
        labels, width: The names and the number of its columns. A function has neither.
        fields: By place.
        link: From scores to probabilities or values. None is to tell from the scores.
        classes: In order, if it has kept them.
        threshold: Its own cut-off on the second class's probability, if that is not a half.
        predict: Its own answers, which unlid's must equal.
        transform: A pipeline's steps before the `core`.
        encoded_names: The names of the columns that those give, if they have names.
        core: The trees or the weights whose output `run` gives, if it is such a model.
        reported: Its own probabilities or values, which `link` must reproduce.
        fallback: The same model as a plain function, for when those two do not hold.
    """

    name: str
    run: Callable[[Any], Any]
    labels: tuple[Hashable, ...] | None = None
    width: int | None = None
    fields: Mapping[int, Field] = field(default_factory=dict)
    link: Link | None = None
    classes: tuple[Any, ...] | None = None
    threshold: float | None = None
    predict: Callable[[Any], Any] | None = None
    transform: Callable[[Any], Any] = lambda inputs: inputs
    encoded_names: Callable[[], Any] | None = None
    core: TreeModel | Linear | None = None
    reported: Callable[[Any], Any] | None = None
    fallback: "TableModel | None" = None

    def field(self, place: int) -> Field:
        return self.fields.get(place, Field())


def fields_of_splits(columns: NDArray[Any], thresholds: Floats) -> dict[int, Field]:
    """What the first of the trees' splits show of each column of numbers."""
    kept = np.flatnonzero(np.abs(thresholds) < 1e30)[:_SPLITS]
    columns, thresholds, found = columns[kept], thresholds[kept], {}
    for place in np.unique(columns).tolist():
        own = thresholds[columns == place]
        span = (float(own.min()), float(own.max())) if len(np.unique(own)) >= _MANY_CUTS else None
        found[place] = Field(is_numeric=True, typical=float(np.median(own)), span=span)
    return found


def field_of_scaler(mean: float, deviation: float = 0) -> Field:
    span = (mean - _DEVIATIONS * deviation, mean + _DEVIATIONS * deviation) if deviation else None
    return Field(is_numeric=True, typical=mean, span=span)
