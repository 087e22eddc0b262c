"""The result of a study of a table's rows."""

from dataclasses import dataclass
from typing import ClassVar

from unlid.estimates import Estimate
from unlid.explanation.table.result import ModelResult
from unlid.slices.result import Slice


@dataclass(frozen=True)
class Band:
    """The rows that have one category, or a number in one range.

    Attributes:
        name, count: Such as "25 to 34"; and how many rows.
        middle: Their median, for numbers.
        influence: The mean of their Shapley values.
    """

    name: str
    count: int
    middle: float | None
    influence: Estimate


@dataclass(frozen=True)
class Effect:
    """What one column does across the rows.

    Attributes:
        name: The column.
        importance: Its mean absolute Shapley value; past two classes, averaged over them.
        target: The class that the bands' influences are for. None for a value.
        bands: Rising numbers, and then the missing ones; or the categories with most influence.
        determined: The share of its influences' variance that its own band explains.
        width: How many of the table's columns it joins: a one-hot set, or near copies that cancel.
    """

    name: str
    importance: Estimate
    target: str | None
    bands: tuple[Band, ...]
    determined: float
    width: int


@dataclass(frozen=True)
class Interaction:
    """How much the effect of one column depends on the other.

    Attributes:
        names: The two columns.
        strength: Half the mean absolute second difference, when both take another row's values.
    """

    names: tuple[str, str]
    strength: Estimate


@dataclass(frozen=True)
class Errors:
    """Where the model errs.

    Attributes:
        label, count: The column of true labels, and the rows that have one.
        rate: The share of wrong answers; or for a value, the mean absolute error.
        baseline: The same for always giving the commonest class, or the median.
        missed, miss_rate: The class that it gets wrong most often, and for what share of its rows.
        large: For a value, the error that the worst tenth of the rows exceed.
        slices: Subgroups with more wrong answers, or more such errors, than the rest.
        has_sides: Whether their false positives and negatives are of two classes.
    """

    label: str
    count: int
    rate: Estimate
    baseline: float
    missed: str | None
    miss_rate: float | None
    large: float | None
    slices: tuple[Slice, ...]
    has_sides: bool


@dataclass(frozen=True, eq=False, repr=False)
class TableStudy(ModelResult):
    """What a model of a table relies on in general.

    Attributes:
        count, explained: The table's rows, and those that were explained.
        columns: The `Effect` of each, the most important first.
        interactions: Among the most important columns, the strongest first.
        errors: None without true labels.
        protected: The columns that the model uses and that look like protected attributes.
    """

    kind: ClassVar[str] = "table-study"

    count: int
    explained: int
    columns: tuple[Effect, ...]
    interactions: tuple[Interaction, ...]
    errors: Errors | None
    protected: tuple[str, ...]
