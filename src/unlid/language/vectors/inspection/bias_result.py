"""The result of testing word vectors for bias, and its report."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from unlid.estimates import ALPHA, adjusted
from unlid.language.vectors.inspection.weat import Association
from unlid.report.result import Result


@dataclass(frozen=True)
class Leaning:
    ends: tuple[str, str]
    pairs: tuple[tuple[str, str], ...]
    first: tuple[tuple[str, float], ...]  # Words, with their cosine with the direction.
    second: tuple[tuple[str, float], ...]
    missing: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Bias(Result):
    kind: ClassVar[str] = "word-bias"
    format: ClassVar[int] = 1

    source: str
    seed: int
    tests: tuple[Association, ...]
    leaning: Leaning | None

    @property
    def clear(self) -> list[Association]:
        """The tests that show a lean either way, the largest first."""
        p_values = np.array([each.two_sided for each in self.tests], dtype=float)
        found = [each for each, p in zip(self.tests, adjusted(p_values), strict=True) if p < ALPHA]
        return sorted(found, key=lambda each: -abs(each.effect_size or 0))
