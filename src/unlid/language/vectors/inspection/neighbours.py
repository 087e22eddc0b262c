"""Nearest neighbours and word analogies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from unlid.errors import InputError, checked_int
from unlid.files.tables.arguments import several
from unlid.language.vectors.embeddings import Embeddings, unit_vectors
from unlid.language.vectors.inspection.nearest import top_indices
from unlid.language.vectors.subwords import Matrix
from unlid.report.blocks import Bar, Report, Section, Shares
from unlid.report.numbers import decimals, listing
from unlid.report.result import Result

MAX_TOP = 100_000


@dataclass(frozen=True, eq=False, repr=False)
class Neighbours(Result):
    """The nearest words. It iterates and indexes as (word, cosine similarity) pairs.

    Attributes:
        source: The vectors' name.
        asked: The query words.
        is_analogy: Whether the three query words form an analogy.
        unseen: The out-of-vocabulary query words, whose vectors come from subwords alone.
        neighbours: The (word, cosine similarity) pairs, nearest first.
    """

    kind: ClassVar[str] = "word-neighbours"
    format: ClassVar[int] = 1

    source: str
    asked: tuple[str, ...]
    is_analogy: bool
    unseen: tuple[str, ...]
    neighbours: tuple[tuple[str, float], ...]

    def __iter__(self) -> Iterator[tuple[str, float]]:
        return iter(self.neighbours)

    def __len__(self) -> int:
        return len(self.neighbours)

    def __getitem__(self, index: int) -> tuple[str, float]:
        return self.neighbours[index]

    def __repr__(self) -> str:
        return f"<Neighbours: {', '.join(f'{word} {cosine:.3f}' for word, cosine in self)}>"

    def report(self) -> Report:
        asked, best = [f"“{word}”" for word in self.asked], f"“{self[0][0]}”" if self else "none"
        finding = f"The nearest word to {listing(asked)} is {best}."
        if self.is_analogy:
            finding = "{} is to {} as {} is to {}.".format(*asked, best)
        notes = [
            f"“{word}” was never seen, so its vector comes from its subwords."
            for word in self.unseen
        ]
        bars = [Bar(word, max(0, cosine), decimals(cosine), "for") for word, cosine in self]
        summary = ["The figures are cosine similarities, from −1 to 1."]
        return Report(
            self.source, finding, summary, notes, [Section("", [Shares("Nearest words", bars)])]
        )


def similar(vectors: Embeddings, words: str | Sequence[str], top: int) -> Neighbours:
    if not (asked := several(words)):
        raise InputError("Give a word.")
    return _nearest(vectors, asked, np.ones(len(asked), np.float32), top)


def analogy(vectors: Embeddings, first: str, second: str, third: str, top: int) -> Neighbours:
    return _nearest(vectors, (first, second, third), np.array([-1, 1, 1], np.float32), top)


def _nearest(vectors: Embeddings, asked: tuple[str, ...], signs: Matrix, top: int) -> Neighbours:
    top = checked_int("top", top, 1, MAX_TOP)
    if not (query := signs @ unit_vectors(vectors, asked)).any():
        raise InputError(f"The vector for {listing(asked)} is all zeros, so no word is near it.")
    cosines, rows = vectors.cosines(query), [*map(vectors.find, asked)]
    best = [row for row in top_indices(cosines, top + len(rows)).tolist() if row not in rows][:top]
    result = Neighbours(
        vectors.name,
        asked,
        bool(signs.min() < 0),
        tuple(word for word, row in zip(asked, rows, strict=True) if row is None),
        tuple((vectors.words[row], float(cosines[row])) for row in best),
    )
    result.protect(*vectors.inputs)
    return result
