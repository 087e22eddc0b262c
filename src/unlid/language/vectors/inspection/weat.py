"""The word embedding association test of Caliskan, Bryson and Narayanan (2017)."""

import json
import math
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import combinations

import numpy as np

from unlid.estimates import Floats
from unlid.language.vectors.embeddings import Embeddings, unit_rows

FEWEST = 2  # Known words in a list.

_SPLITS = 100_000


@dataclass(frozen=True)
class WordSet:
    name: str
    words: tuple[str, ...]
    missing: tuple[str, ...] = ()  # Without vectors, and so left out.


@dataclass(frozen=True)
class Association:
    """Whether the first targets lie nearer the first attributes than the second targets do."""

    name: str
    targets: tuple[WordSet, WordSet]
    attributes: tuple[WordSet, WordSet]
    effect_size: float | None = None  # None where a list has too few known words.
    p_value: float | None = None  # One-sided, as published.
    two_sided: float | None = None


@cache
def built_in() -> dict[str, tuple[WordSet, ...]]:
    tests = json.loads((files("unlid") / "data" / "weat.json").read_bytes())
    return {
        name: tuple(WordSet(title, tuple(words.split())) for title, words in lists.items())
        for name, lists in tests.items()
    }


def associate(vectors: Embeddings, name: str, lists: tuple[WordSet, ...], seed: int) -> Association:
    x, y, a, b = (
        WordSet(
            each.name,
            tuple(word for word in each.words if word in vectors),
            tuple(word for word in each.words if word not in vectors),
        )
        for each in lists
    )
    if min(len(each.words) for each in (x, y, a, b)) < FEWEST:
        return Association(name, (x, y), (a, b))

    def rows(words: tuple[str, ...]) -> Floats:
        return unit_rows(vectors, words).astype(float)

    leans, size = (
        rows(x.words + y.words) @ (rows(a.words).mean(0) - rows(b.words).mean(0)),
        len(x.words),
    )
    if not (spread := leans.std(ddof=1)):
        return Association(name, (x, y), (a, b))
    effect = float((leans[:size].mean() - leans[size:].mean()) / spread)
    return Association(name, (x, y), (a, b), effect, *_p_values(leans - leans.mean(), size, seed))


def _p_values(leans: Floats, size: int, seed: int) -> tuple[float, float]:
    """Over every split of the targets, or over random ones and the one that was seen."""
    seen = leans[:size].sum()
    if math.comb(len(leans), size) <= _SPLITS:
        sums = leans[np.array([*combinations(range(len(leans)), size)])].sum(1)
    else:
        generator, many = np.random.default_rng(seed), np.tile(leans, (_SPLITS // 100, 1))
        drawn = [generator.permuted(many, axis=1)[:, :size].sum(1) for _ in range(100)]
        sums = np.concatenate([[seen], *drawn])
    return float(np.mean(sums >= seen - 1e-12)), float(np.mean(np.abs(sums) >= abs(seen) - 1e-12))
