"""Rules that turn a row into a decision. They are plain numbers and names, and so can be saved."""

from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from unlid.errors import InputError
from unlid.estimates import FEWEST_SHOWN, Flags, Floats, Integers
from unlid.fairness.grouping import Grouping, Key
from unlid.files.tables.attributes import grouped
from unlid.files.tables.bands import written
from unlid.files.tables.direction import Direction, sign
from unlid.files.tables.features import Feature
from unlid.files.tables.kinds import kind_of
from unlid.files.tables.log import ReadingLog
from unlid.files.tables.rows import Rows
from unlid.files.tables.spelling import folded, places_of, truth
from unlid.files.tables.values import SECONDS, Categories, Values
from unlid.models.tabular.bounds import Bounds, is_within
from unlid.models.tabular.design import Term, design_matrix


@dataclass(frozen=True, eq=False)
class Decisions:
    codes: Integers  # 1 or 0; and −1 in a row that the rule cannot read.
    unreadable: dict[str, int]  # Those rows, by column. A row may be counted under several.
    by_default: int = 0  # Rows of a group that has no threshold of its own.

    @classmethod
    def of(
        cls, is_positive: Flags, readable: dict[str, Flags], by_default: Flags | bool = False
    ) -> "Decisions":
        is_decided = np.all([*readable.values()], axis=0)
        unreadable = {
            name: int((~flags).sum()) for name, flags in readable.items() if not flags.all()
        }
        return cls(
            np.where(is_decided, is_positive, -1), unreadable, int((is_decided & by_default).sum())
        )


@dataclass(frozen=True)
class LinearRule:
    """Positive where the weighted sum is above 0."""

    terms: tuple[Term, ...]
    weights: tuple[float, ...]  # For the terms' columns in turn, and then the intercept.
    units: dict[str, str] = field(default_factory=dict)  # Of durations: days or seconds.

    def __post_init__(self) -> None:
        if sum(term.width for term in self.terms) + 1 != len(self.weights):
            raise ValueError("its weights do not fit its terms")

    @property
    def columns(self) -> list[str]:
        return [term.column for term in self.terms]

    @property
    def as_text(self) -> list[str]:
        return [term.column for term in self.terms if term.levels is not None]

    def decide(self, rows: Rows) -> Decisions:
        return self.decide_encoded(*self.encode(rows))

    def decide_encoded(self, matrix: Any, readable: dict[str, Flags]) -> Decisions:
        return Decisions.of(matrix @ self.weights[:-1] + self.weights[-1] > 0, readable)

    def encode(self, rows: Rows) -> tuple[Any, dict[str, Flags]]:
        """The design matrix, and where each column is readable. Rules of equal terms share them."""
        features = [
            _feature(term, rows[term.column], self.units.get(term.column)) for term in self.terms
        ]
        for term, feature in zip(self.terms, features, strict=True):
            if term.levels is None:
                _check_unit(term.column, feature.values, term.bounds)
        pairs = zip(self.terms, features, strict=True)
        readable = {term.column: term.can_read(feature) for term, feature in pairs}
        return design_matrix(self.terms, features), readable


def _check_unit(name: str, numbers: Floats, bounds: Bounds | None) -> None:
    """Such as 0.35 for 35%, which lies within the bounds, and would decide every row wrongly."""
    sizes = np.abs(numbers[np.nan_to_num(numbers) != 0])
    if bounds is None or len(sizes) < FEWEST_SHOWN:
        return
    are_fractions = sizes.max() <= 1 and (sizes % 1).all() and 10 <= bounds[1] <= 250
    if are_fractions or not is_within(numbers, bounds).any():
        raise InputError(
            f"“{name}” runs from {written(np.nanmin(numbers))} to {written(np.nanmax(numbers))}, "
            f"where the rule expects {written(bounds[0])} to {written(bounds[1])}. Give it in the "
            "unit of the training rows; there, 35% is read as 0.35."
        )


def _feature(term: Term, values: Values, unit: str | None) -> Feature:
    """Read as the training rows were, whatever these rows alone would suggest."""
    if term.levels is not None:
        return Feature.of(values, numeric=False)
    if 0 < term.mean < 1 and values.words().any() and kind_of(values) == "yes or no":
        answers = np.array([truth(key) for key in values.keys], dtype=float)
        return Feature(values.name, answers[values.codes])
    feature = Feature.of(replace(values, typical=term.mean), numeric=True)
    if unit and (own := values.table.unit_of(values.name)):
        return replace(feature, values=feature.values * SECONDS[own] / SECONDS[unit])
    return feature


@dataclass(frozen=True)
class Cutoff:
    group: Key
    threshold: float | None  # None selects nobody.


@dataclass(frozen=True)
class ThresholdRule:
    """Positive at or beyond the group's threshold; for any other group, the `default`."""

    score: str
    default: float | None
    bands: dict[str, tuple[float, ...]]  # For each attribute that it needs, where it is cut.
    cutoffs: tuple[Cutoff, ...]
    direction: Direction = "higher"
    seen: dict[str, tuple[str, ...]] = field(default_factory=dict)  # Values, and "" for a blank.
    bounds: Bounds | None = None  # Outside these, a score is a slip.

    @property
    def columns(self) -> list[str]:
        return [self.score, *self.bands]

    @property
    def as_text(self) -> list[str]:
        return [name for name, edges in self.bands.items() if not edges]

    def decide(self, rows: Rows) -> Decisions:
        score, side = rows[self.score].numbers(strict=False), sign(self.direction)
        _check_unit(self.score, score, self.bounds)
        readable, attributes = {self.score: is_within(score, self.bounds)}, {}
        if not self.bands:
            return Decisions.of(side * score >= side * np.array(self.default, float), readable)
        for at, (name, found) in enumerate(attributes_for(rows, self.bands).items()):
            attributes[name], readable[name] = self._as_trained(at, rows[name], found)
        grouping, known = (
            Grouping.crossed(attributes),
            {cutoff.group: cutoff.threshold for cutoff in self.cutoffs},
        )
        thresholds = np.array([known.get(key, self.default) for key in grouping.keys], dtype=float)
        by_default = np.array([key not in known for key in grouping.keys])[grouping.group_ids]
        return Decisions.of(
            side * score >= side * thresholds[grouping.group_ids], readable, by_default
        )

    def _as_trained(self, at: int, values: Values, found: Categories) -> tuple[Categories, Flags]:
        """With the training rows' names. A near miss of one is a slip, and no new group."""
        name, edges = [*self.bands.items()][at]
        seen = self.seen.get(name) or [cutoff.group[at] or "" for cutoff in self.cutoffs]
        known = [*dict.fromkeys(filter(None, seen))]
        keys, places = [*map(folded, known)], places_of(found.names, known)
        is_slip = [
            place < 0 and (at > len(edges) if edges else _is_near(folded(value), keys))
            for at, (value, place) in enumerate(zip(found.names, places, strict=True))
        ]
        names = [
            value if place < 0 else known[place]
            for value, place in zip(found.names, places, strict=True)
        ]
        is_readable = ~np.array([*is_slip, False])[found.codes] & ("" in seen or ~values.missing())
        return replace(found, names=names), is_readable


def _is_near(key: str, known: list[str]) -> bool:
    is_short_form = any(other.startswith(key) or key.startswith(other) for other in known)
    return is_short_form or bool(get_close_matches(key, known, 1, 0.7))


def attributes_for(rows: Rows, bands: dict[str, tuple[float, ...]]) -> dict[str, Categories]:
    """With names for the bands that do not depend on which numbers these rows hold."""
    return {
        name: grouped(rows[name], rows.ones, edges, ReadingLog(), whole=False)
        for name, edges in bands.items()
    }


def values_seen(values: Values, found: Categories) -> tuple[str, ...]:
    sizes = np.bincount(found.codes + 1, minlength=len(found.names) + 1)
    sizes[0] = values.missing().sum()
    return tuple(
        name for name, size in zip(["", *found.names], sizes, strict=True) if size >= FEWEST_SHOWN
    )
