"""The result of testing word vectors for bias."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from unlid.estimates import ALPHA, adjusted
from unlid.language.vectors.inspection.weat import WeatResult
from unlid.report.result import Result


@dataclass(frozen=True)
class Projection:
    """The words at the two ends of a bias direction.

    Attributes:
        ends: The first pair, which names the two ends.
        pairs: The word pairs whose mean difference is the direction.
        first: The (word, cosine with the direction) pairs nearest the first end.
        second: The same for the second end, where cosines are negative.
        missing: The given words that have no vector.
    """

    ends: tuple[str, str]
    pairs: tuple[tuple[str, str], ...]
    first: tuple[tuple[str, float], ...]
    second: tuple[tuple[str, float], ...]
    missing: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Bias(Result):
    """Association tests on word vectors, and words along a bias direction.

    Attributes:
        source: The vectors' name.
        seed: The seed of the permutation tests.
        tests: Each WEAT's effect size and p-values.
        leaning: The projection onto `direction`, or None if none was given.
        clear: The significant tests, largest effect first.
    """

    kind: ClassVar[str] = "word-bias"
    format: ClassVar[int] = 1

    source: str
    seed: int
    tests: tuple[WeatResult, ...]
    leaning: Projection | None

    @property
    def clear(self) -> list[WeatResult]:
        """The tests that are significant, two-sided, after Benjamini-Hochberg.

        Largest effect first.
        """
        p_values = np.array([test.two_sided for test in self.tests], dtype=float)
        significant = [
            test for test, p in zip(self.tests, adjusted(p_values), strict=True) if p < ALPHA
        ]
        return sorted(significant, key=lambda test: -abs(test.effect_size or 0))
