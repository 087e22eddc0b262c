"""Features as the columns of a linear model. A design can be saved, and applied to new rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unlid.estimates import FEWEST_SHOWN, Flags, Floats, Integers
from unlid.files.tables.features import Feature
from unlid.files.tables.spelling import places_of
from unlid.models.tabular.bounds import Bounds, is_within, plausible_bounds

_MOST_LEVELS = 50
_FEWEST_BLANKS = 20  # And a hundredth of the rows, for the weight of a blank to mean anything.


@dataclass(frozen=True)
class Term:
    """A number, standardised; or a column for each level. Then one for a blank, and each word's.

    A value that fewer than five rows hold is not kept, as it may name a person.
    """

    column: str
    levels: tuple[str, ...] | None = None
    mean: float = 0.0
    deviation: float = 1.0
    words: tuple[str, ...] = ()  # That stand among the numbers, such as "Exempt".
    others: tuple[str, ...] = ()  # Known levels or words that have no column of their own.
    reads_blank: bool = False
    bounds: Bounds | None = None  # Outside these, a number is a slip.

    @classmethod
    def of(cls, feature: Feature) -> "Term":
        known = feature.values[~np.isnan(feature.values)]
        reads_blank = bool(feature.missing.sum() >= max(_FEWEST_BLANKS, len(feature.values) / 100))
        names, others = _common(feature.parts[-1])
        if feature.levels is not None:
            return cls(feature.name, names, others=others, reads_blank=reads_blank)
        mean, deviation = (float(known.mean()), float(known.std()) or 1.0) if len(known) else (0, 1)
        return cls(
            feature.name, None, mean, deviation, names, others, reads_blank, plausible_bounds(known)
        )

    @property
    def width(self) -> int:
        return 1 + (1 + len(self.words) if self.levels is None else len(self.levels))

    def entries(self, feature: Feature) -> tuple[Any, Floats]:
        """For each row, the one column that is not 0, and its value."""
        places, is_missing = self._places(feature), feature.missing
        if self.levels is not None:
            has_column = (places >= 0) & (places < len(self.levels))
            columns = np.where(is_missing, len(self.levels), places * has_column)
            return columns.astype(np.int32), (has_column | is_missing).astype(float)
        has_column = (places >= 0) & (places < len(self.words))
        standardised = (feature.values - self.mean) / self.deviation
        return (
            (is_missing + has_column * (2 + places)).astype(np.int32),
            np.where(np.isnan(standardised), has_column | is_missing, standardised),
        )

    def can_read(self, feature: Feature) -> Flags:
        """Where the value is of a kind that the training rows had."""
        is_readable: Flags = (self._places(feature) >= 0) | (feature.missing & self.reads_blank)
        if self.levels is not None:
            return is_readable
        return is_readable | is_within(feature.values, self.bounds)

    def _places(self, feature: Feature) -> Integers:
        """Of each row's level or word, among this term's and then its `others`; −1 for none."""
        named = feature.parts[-1]
        if named.levels is None:
            return np.full(len(feature.values), -1)
        known = [*(self.words if self.levels is None else self.levels), *self.others]
        places: Integers = np.array([*places_of(named.levels, known), -1])
        return places[np.nan_to_num(named.values, nan=-1).astype(np.int64)]


def _common(feature: Feature) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The commonest levels, and the others that enough rows hold."""
    if feature.levels is None:
        return (), ()
    sizes = np.bincount(feature.values[~np.isnan(feature.values)].astype(np.int64))
    order = [at for at in np.argsort(-sizes, kind="stable") if sizes[at] >= FEWEST_SHOWN]
    first, rest = sorted(order[:_MOST_LEVELS]), sorted(order[_MOST_LEVELS:])
    return tuple(feature.levels[at] for at in first), tuple(feature.levels[at] for at in rest)


def design_matrix(terms: Sequence[Term], features: Sequence[Feature]) -> Any:
    from scipy.sparse import csr_array

    count, starts = len(features[0].values), np.cumsum([0, *(term.width for term in terms)])
    columns, values = np.empty((count, len(terms)), np.int32), np.empty((count, len(terms)))
    for at, (term, feature) in enumerate(zip(terms, features, strict=True)):
        columns[:, at], values[:, at] = term.entries(feature)
    columns += starts[:-1].astype(np.int32)
    rows = np.arange(count + 1, dtype=np.int32) * len(terms)
    return csr_array((values.ravel(), columns.ravel(), rows), (count, starts[-1]))
