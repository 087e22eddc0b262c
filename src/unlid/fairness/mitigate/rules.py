"""Rules that turn a row into a decision. They are plain numbers and names, and so can be saved."""

from dataclasses import dataclass

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Integers
from unlid.fairness.audit.result import Key
from unlid.fairness.members import Members
from unlid.files.tables.bands import banded
from unlid.files.tables.features import STRAY_WORDS, Feature
from unlid.files.tables.rows import Rows
from unlid.files.tables.spelling import folded
from unlid.models.tabular.design import Term, design_matrix


@dataclass(frozen=True)
class LinearRule:
    """Positive where the weighted sum is above 0."""

    terms: tuple[Term, ...]
    weights: tuple[float, ...]  # For the terms' columns in turn, and then the intercept.

    def __post_init__(self) -> None:
        if sum(each.width for each in self.terms) + 1 != len(self.weights):
            raise ValueError("its weights do not fit its terms")

    @property
    def columns(self) -> list[str]:
        return [each.column for each in self.terms]

    @property
    def as_text(self) -> list[str]:
        return [each.column for each in self.terms if each.levels is not None]

    def decide(self, rows: Rows) -> Integers:
        features = [
            Feature.of(rows[each.column], numeric=each.levels is None) for each in self.terms
        ]
        for term, feature in zip(self.terms, features, strict=True):
            if term.levels is None and rows[term.column].words().mean() > STRAY_WORDS:
                raise InputError(f"The rule needs numbers in “{feature.name}”, which holds words.")
        logits = design_matrix(self.terms, features) @ self.weights[:-1] + self.weights[-1]
        return np.asarray(logits > 0, dtype=np.int64)


@dataclass(frozen=True)
class Cutoff:
    group: Key
    threshold: float | None  # None selects nobody.


@dataclass(frozen=True)
class ThresholdRule:
    """Positive at or above the group's threshold; for any other group, the `default`."""

    score: str
    default: float | None
    bands: dict[str, tuple[float, ...]]  # For each attribute that it needs, where it is cut.
    cutoffs: tuple[Cutoff, ...]

    @property
    def columns(self) -> list[str]:
        return [self.score, *self.bands]

    @property
    def as_text(self) -> list[str]:
        return [name for name, edges in self.bands.items() if not edges]

    def decide(self, rows: Rows) -> Integers:
        """−1 where there is no score."""
        score, thresholds = rows[self.score].numbers(), np.array(self.default, dtype=float)
        if self.bands:
            members = members_for(rows, self.bands)
            known = {_folded(each.group): each.threshold for each in self.cutoffs}
            found = [known.get(_folded(each), self.default) for each in members.keys]
            thresholds = np.array(found, dtype=float)[members.owners]
        return np.where(np.isnan(score), -1, score >= thresholds)


def members_for(rows: Rows, bands: dict[str, tuple[float, ...]]) -> Members:
    """With names for the bands that do not depend on which numbers these rows hold."""
    return Members.crossed(
        {
            name: banded(rows[name], rows.ones, edges, whole=False)
            if edges
            else rows[name].categories(rows.ones)
            for name, edges in bands.items()
        }
    )


def _folded(key: Key) -> Key:
    return tuple(each and folded(each) for each in key)
