"""Features as the columns of a linear model. A design can be saved, and applied to new rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unlid.estimates import Floats
from unlid.files.tables.features import Feature
from unlid.files.tables.spelling import folded

_MOST_LEVELS = 50


@dataclass(frozen=True)
class Term:
    """A number, standardised; or a column for each level. Then one more for a missing value."""

    column: str
    levels: tuple[str, ...] | None = None  # Any other level has no column.
    mean: float = 0.0
    deviation: float = 1.0

    @classmethod
    def of(cls, feature: Feature) -> "Term":
        known = feature.values[~np.isnan(feature.values)]
        if feature.levels is not None:
            sizes = np.bincount(known.astype(np.int64))
            common = sorted(np.argsort(-sizes, kind="stable")[:_MOST_LEVELS])
            return cls(feature.name, tuple(feature.levels[at] for at in common if sizes[at]))
        if not len(known):
            return cls(feature.name)
        return cls(feature.name, None, float(known.mean()), float(known.std()) or 1.0)

    @property
    def width(self) -> int:
        return 1 + (1 if self.levels is None else len(self.levels))

    def entries(self, feature: Feature) -> tuple[Any, Floats]:
        """For each row, the one column that is not 0, and its value."""
        is_missing = np.isnan(feature.values)
        if self.levels is None:
            return is_missing.astype(np.int32), np.where(
                is_missing, 1, (feature.values - self.mean) / self.deviation
            )
        known = {folded(each): at for at, each in enumerate(self.levels)}
        places = np.array(
            [*(known.get(folded(each), -1) for each in feature.levels or ()), len(self.levels)]
        )
        columns = places[np.where(is_missing, -1, feature.values).astype(np.int64)]
        return np.maximum(columns, 0).astype(np.int32), (columns >= 0).astype(float)


def design_matrix(terms: Sequence[Term], features: Sequence[Feature]) -> Any:
    from scipy.sparse import csr_array

    count, starts = len(features[0].values), np.cumsum([0, *(each.width for each in terms)])
    columns, values = np.empty((count, len(terms)), np.int32), np.empty((count, len(terms)))
    for at, (term, feature) in enumerate(zip(terms, features, strict=True)):
        columns[:, at], values[:, at] = term.entries(feature)
    columns += starts[:-1].astype(np.int32)
    rows = np.arange(count + 1, dtype=np.int32) * len(terms)
    return csr_array((values.ravel(), columns.ravel(), rows), (count, starts[-1]))
