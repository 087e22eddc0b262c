"""The word embedding association test of Caliskan, Bryson and Narayanan (2017)."""

import json
import math
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import combinations

import numpy as np

from unlid.estimates import Floats
from unlid.language.vectors.embeddings import Embeddings, unit_vectors

MIN_WORDS = 2  # In-vocabulary words that each list needs.

_PERMUTATIONS = 100_000  # More give finer p-values, and take longer.


@dataclass(frozen=True)
class WordSet:
    """A list of target or attribute words.

    Attributes:
        name: Such as "flowers".
        words: The words that were used.
        missing: The out-of-vocabulary words, which were left out.
    """

    name: str
    words: tuple[str, ...]
    missing: tuple[str, ...] = ()


@dataclass(frozen=True)
class WeatResult:
    """Whether the first targets lie nearer the first attributes than the second targets do.

    Attributes:
        name: The test's name.
        targets: The word sets X and Y.
        attributes: The word sets A and B.
        effect_size: The standardised difference in mean association. It is None, like the p-values,
            where a list has too few known words.
        p_value: The one-sided permutation p-value, as published.
        two_sided: The two-sided permutation p-value.
    """

    name: str
    targets: tuple[WordSet, WordSet]
    attributes: tuple[WordSet, WordSet]
    effect_size: float | None = None
    p_value: float | None = None
    two_sided: float | None = None


@cache
def built_in() -> dict[str, tuple[WordSet, ...]]:
    tests = json.loads((files("unlid") / "data" / "weat.json").read_bytes())
    return {
        name: tuple(WordSet(title, tuple(words.split())) for title, words in lists.items())
        for name, lists in tests.items()
    }


def run_weat(vectors: Embeddings, name: str, lists: tuple[WordSet, ...], seed: int) -> WeatResult:
    x, y, a, b = (
        WordSet(
            word_set.name,
            tuple(word for word in word_set.words if word in vectors),
            tuple(word for word in word_set.words if word not in vectors),
        )
        for word_set in lists
    )
    if min(len(word_set.words) for word_set in (x, y, a, b)) < MIN_WORDS:
        return WeatResult(name, (x, y), (a, b))

    def rows(words: tuple[str, ...]) -> Floats:
        return unit_vectors(vectors, words).astype(float)

    associations = rows(x.words + y.words) @ (rows(a.words).mean(0) - rows(b.words).mean(0))
    size = len(x.words)
    if not (spread := associations.std(ddof=1)):
        return WeatResult(name, (x, y), (a, b))
    effect = float((associations[:size].mean() - associations[size:].mean()) / spread)
    return WeatResult(
        name, (x, y), (a, b), effect, *_p_values(associations - associations.mean(), size, seed)
    )


def _p_values(associations: Floats, size: int, seed: int) -> tuple[float, float]:
    """One- and two-sided permutation p-values: exact where that is feasible, or else sampled."""
    observed = associations[:size].sum()
    if math.comb(len(associations), size) <= _PERMUTATIONS:
        sums = associations[np.array([*combinations(range(len(associations)), size)])].sum(1)
    else:
        generator = np.random.default_rng(seed)
        copies = np.tile(associations, (_PERMUTATIONS // 100, 1))
        drawn = [generator.permuted(copies, axis=1)[:, :size].sum(1) for _ in range(100)]
        sums = np.concatenate([[observed], *drawn])
    return float(np.mean(sums >= observed - 1e-12)), float(
        np.mean(np.abs(sums) >= abs(observed) - 1e-12)
    )
