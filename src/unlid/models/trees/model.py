"""What unlid needs to know of a library's tree model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from unlid.estimates import Floats
from unlid.models.links import Link
from unlid.models.trees.ensemble import Ensemble


@dataclass(frozen=True, eq=False)
class TreeModel:
    """Its `inputs` are what the original takes: a pandas frame, an array or a sparse matrix.

    Attributes:
        name: Such as "XGBClassifier".
        width: How many columns it takes.
        names: Theirs, unless it was fitted without any.
        categories: By place, the columns that it takes as categories, with the values that it was
            fitted on. They are None where the model has not kept them.
        classes: Their names in order, if the model has kept them.
        link: From the raw outputs, of which a model of two classes has one.
        raw: The original's own rows × outputs for `inputs`.
        ensemble: Gives the same outputs, for the matrix that `encode` makes of `inputs`. Both are
            None if the outputs are not a plain sum of such trees.
        encode: See `ensemble`.
        spread: Players × columns, where a player is not simply the column of the same place: the
            share of its value that each column gets.
    """

    name: str
    width: int
    names: tuple[str, ...] | None
    categories: Mapping[int, tuple[Any, ...] | None]
    classes: tuple[Any, ...] | None
    link: Link
    raw: Callable[[Any], Floats]
    ensemble: Ensemble | None = None
    encode: Callable[[Any], Floats] | None = None
    spread: Floats | None = field(default=None)
