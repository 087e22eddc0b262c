"""A table's columns as small codes, beside each cell's decision and outcome."""

from dataclasses import dataclass

import numpy as np

from unlid.estimates import Integers
from unlid.files.tables.bands import band_name, round_edges
from unlid.files.tables.features import Feature
from unlid.files.tables.values import FEW_NUMBERS, are_few

_DECILES = np.arange(1, 10) / 10


@dataclass(frozen=True, eq=False)
class Column:
    """Code 0 is a missing value. Then come the bands of numbers, rising; and then the `values`."""

    name: str
    codes: Integers
    values: list[str]
    edges: tuple[float, ...] = ()
    whole: bool = False

    @classmethod
    def of(cls, feature: Feature, people: Integers) -> "Column":
        numbers = feature.values
        if feature.levels is not None or are_few(numbers):
            codes, names = feature.strata(FEW_NUMBERS)
            return cls(feature.name, (codes + 1) % len(names), names[:-1])
        edges = round_edges(numbers, people, _DECILES, 0.045)
        codes = np.where(np.isnan(numbers), 0, np.searchsorted(edges, numbers, side="right") + 1)
        if words := feature.words:
            codes += np.nan_to_num(len(edges) + 2 + words.values).astype(np.int64)
        whole = not (np.append(np.nan_to_num(numbers), edges) % 1).any()
        return cls(feature.name, codes, [*((words and words.levels) or ())], edges, whole)

    @property
    def _bands(self) -> int:
        return len(self.edges) + 1 if self.edges else 0

    @property
    def ranges(self) -> Integers:
        """The first and last code of each condition worth trying."""
        last = self._bands
        return np.array(
            [
                (0, 0),
                *((1, at) for at in range(1, last)),
                *((at + 1, last) for at in range(1, last)),
                *((at + 1, at + 1) for at in range(last, last + len(self.values))),
            ]
        )

    def described(self, first: int, last: int) -> str:
        if not last:
            return f"{self.name} is missing"
        if first > self._bands:
            return f"{self.name} is {self.values[first - self._bands - 1]}"
        bounds = (None, *self.edges, None)
        return f"{self.name} is {band_name(bounds[first - 1], bounds[last], self.whole)}"


@dataclass(frozen=True, eq=False)
class Sample:
    columns: list[Column]
    decision: Integers
    outcome: Integers
    people: Integers
