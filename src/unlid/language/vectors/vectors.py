"""Word vectors, and what can be asked of them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from unlid.errors import InputError, blamed_on, close_names
from unlid.estimates import Integers
from unlid.files.texts import Span
from unlid.files.words import other_word
from unlid.language.corpus.tokens import folded
from unlid.language.vectors.subwords import Matrix, Subwords

if TYPE_CHECKING:
    from unlid.language.vectors.formats.writing import Format
    from unlid.language.vectors.inspection.alignment import Alignment, Method
    from unlid.language.vectors.inspection.bias_result import Bias
    from unlid.language.vectors.inspection.evaluation import Evaluation
    from unlid.language.vectors.inspection.neighbours import Neighbours
    from unlid.language.vectors.inspection.plot import WordPlot
    from unlid.language.vectors.training.result import VectorTraining

PathLike = str | os.PathLike[str]

_NEIGHBOURS = 20
_SUGGESTED = 100_000  # The commonest so many words may be suggested.


class UnknownWordError(InputError, KeyError):
    __str__ = InputError.__str__  # A KeyError would put the message in quotes.


class Vectors:
    """`matrix` has a row for each of the `words`, which come with the commonest first."""

    def __init__(
        self,
        words: Iterable[str],
        matrix: ArrayLike,
        *,
        name: str = "vectors",
        counts: Integers | None = None,
        subwords: Subwords | None = None,
        training: "VectorTraining | None" = None,
        inputs: Sequence[Path] = (),
    ) -> None:
        with blamed_on("The vectors must be an array of numbers"):
            self.words, self.matrix = list(words), np.asarray(matrix, dtype=np.float32)
        if self.matrix.ndim != 2 or len(self.matrix) != len(self.words) or not self.matrix.size:
            raise InputError(
                f"There are {len(self.words):,} words for an array of shape {self.matrix.shape}."
            )
        self.name, self.counts, self.subwords, self.training = name, counts, subwords, training
        self.inputs = tuple(inputs)  # Files that are never overwritten.

    @property
    def dim(self) -> int:
        return int(self.matrix.shape[1])

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.find(word) is not None

    def __getitem__(self, word: str) -> Matrix:
        if (found := self.get(word)) is not None:
            return found
        common = self.words[:_SUGGESTED]
        close = close_names(
            str(word), (each for each in common if abs(len(each) - len(str(word))) < 3)
        )
        fix = f"Near spellings: {', '.join(close[:5])}." if close else "No word is spelt like it."
        raise UnknownWordError(f"“{word}” is not in {self.name}. {fix}")

    def __repr__(self) -> str:
        return f"<Vectors: {len(self):,} words × {self.dim}, {self.name}>"

    def find(self, word: str) -> int | None:
        """The row of the word, or else of the commonest that differs only in letter case."""
        if (found := self._rows.get(word)) is None and isinstance(word, str):
            return self._folded_rows.get(folded(word.strip()))
        return found

    def get(self, word: str) -> Matrix | None:
        """Where there are subwords, an unseen word has a vector too."""
        if (row := self.find(word)) is not None:
            return np.array(self.matrix[row])
        if self.subwords is None or not isinstance(word, str):
            return None
        is_cased = any(each != each.lower() for each in self.words[:1000])
        return self.subwords.vector(word if is_cased else folded(word))

    @cached_property
    def _rows(self) -> dict[str, int]:
        return dict(zip(reversed(self.words), range(len(self) - 1, -1, -1), strict=True))

    @cached_property
    def _folded_rows(self) -> dict[str, int]:
        keys = [each.lower() if each.isascii() else folded(each) for each in reversed(self.words)]
        return dict(zip(keys, range(len(self) - 1, -1, -1), strict=True))

    @cached_property
    def scales(self) -> Matrix:
        """What makes each row a unit vector. A row of zeros stays one."""
        lengths = np.sqrt(np.einsum("ij,ij->i", self.matrix, self.matrix))
        if not np.isfinite(lengths).all():
            raise InputError(
                f"{self.name} holds NaN or infinity, as for "
                f"“{self.words[np.isfinite(lengths).argmin()]}”."
            )
        return np.asarray(1 / np.where(lengths > 0, lengths, np.inf), np.float32)

    def units(self, rows: Any = slice(None)) -> Matrix:
        return np.asarray(self.matrix[rows] * self.scales[rows, None])

    def cosines(self, vector: Matrix) -> Matrix:
        """With every word."""
        return np.asarray(self.matrix @ unit(vector) * self.scales)

    def similarity(self, first: str, second: str) -> float:
        return float(unit(self[first]) @ unit(self[second]))

    def similar(self, words: str | Sequence[str], *, top: int = 10) -> "Neighbours":
        """The words nearest to a word, or to the mean of several."""
        from unlid.language.vectors.inspection.neighbours import similar

        return similar(self, words, top)

    def analogy(self, first: str, second: str, third: str, *, top: int = 10) -> "Neighbours":
        """`first` is to `second` as `third` is to what?"""
        from unlid.language.vectors.inspection.neighbours import analogy

        return analogy(self, first, second, third, top)

    def evaluate(
        self, files: PathLike | Sequence[PathLike], *, max_words: int = 30_000
    ) -> "Evaluation":
        """Score the vectors on files of analogies, or of word pairs with their similarity."""
        from unlid.language.vectors.inspection.evaluation import evaluate

        return evaluate(self, files, max_words)

    def align(
        self,
        target: "Vectors",
        pairs: PathLike | Iterable[Sequence[str]],
        *,
        method: "Method" = "procrustes",
        held_out: float = 0.2,
        translate: str | Sequence[str] = (),
        seed: int = 0,
    ) -> "Alignment":
        """Learn a mapping into another language's vectors from pairs of translations."""
        from unlid.language.vectors.inspection.alignment import align

        return align(self, target, pairs, method, held_out, translate, seed)

    def bias(
        self,
        test: Any = None,
        *,
        targets: Any = None,
        attributes: Any = None,
        direction: Any = None,
        among: Any = None,
        top: int = 15,
        seed: int = 0,
    ) -> "Bias":
        """Association tests (WEAT), and the words that lean most along a direction."""
        from unlid.language.vectors.inspection.bias import bias

        return bias(self, test, targets, attributes, direction, among, top, seed)

    def plot(
        self,
        words: str | Sequence[str] = (),
        *,
        pair: Any = None,
        beside: "Vectors | None" = None,
        top: int = 8,
    ) -> "WordPlot":
        """A map of words with their neighbours, of pairs as arrows, or of two aligned languages."""
        from unlid.language.vectors.inspection.plot import plot

        return plot(self, words, pair, beside, top)

    def replacements(self, text: str, spans: Sequence[Span]) -> list[str]:
        """For `unlid.explain`: for each word, the commonest of its neighbours.

        The very nearest is often a synonym, which would leave the word's evidence in place.
        """
        found: dict[str, str] = {}
        for word in {text[start:end] for start, end in spans}:
            vector = self.get(word)
            is_known = vector is not None and vector.any()
            near = self.similar(word, top=_NEIGHBOURS).neighbours if is_known else ()
            stem = folded(word)[:4]
            others = [
                each for each, _ in near if len(stem) < 4 or not each.lower().startswith(stem)
            ]
            found[word] = other_word(word, sorted(others, key=self._rows.__getitem__))
        return [found[text[start:end]] for start, end in spans]

    def save(self, path: PathLike, format: "Format | None" = None) -> Path:
        """.txt and .vec are word2vec's text, .bin its binary, and any other ending unlid's own."""
        from unlid.language.vectors.formats.writing import save

        return save(self, Path(path).expanduser(), format)


def unit(vectors: Matrix) -> Matrix:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))


def unit_rows(vectors: Vectors, words: Iterable[str]) -> Matrix:
    """The vectors of these words, each of length 1."""
    return unit(np.array([vectors[each] for each in words]))
