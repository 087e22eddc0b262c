"""An embedding matrix with its vocabulary: look-up and cosine similarity."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from unlid.errors import InputError, suggest_names, wrap_errors
from unlid.estimates import Integers
from unlid.language.corpus.tokens import fold_case
from unlid.language.vectors.record import VectorTraining
from unlid.language.vectors.subwords import Matrix, Subwords

PathLike = str | os.PathLike[str]

# The most frequent words, searched for near spellings. More make the error slower.
_SUGGESTION_POOL = 100_000


class UnknownWordError(InputError, KeyError):
    """An out-of-vocabulary word was looked up."""

    __str__ = InputError.__str__  # A KeyError would put the message in quotes.


class Embeddings:
    """Word look-up and cosine similarity. `Vectors` describes the attributes."""

    def __init__(
        self,
        words: Iterable[str],
        matrix: ArrayLike,
        *,
        name: str = "vectors",
        counts: Integers | None = None,
        subwords: Subwords | None = None,
        training: VectorTraining | None = None,
        inputs: Sequence[Path] = (),
    ) -> None:
        with wrap_errors("The vectors must be an array of numbers"):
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
        raise self._unknown(word)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} words × {self.dim}, {self.name}>"

    def find(self, word: str) -> int | None:
        """The word's row; or that of the most frequent word that differs only in case; or None."""
        if (found := self._rows.get(word)) is None and isinstance(word, str):
            return self._folded_rows.get(fold_case(word.strip()))
        return found

    def row(self, word: str) -> int:
        """Like `find`, but a word outside the vocabulary raises `UnknownWordError`."""
        if (row := self.find(word)) is None:
            raise self._unknown(word)
        return row

    def _unknown(self, word: object) -> UnknownWordError:
        typed = str(word)
        candidates = self.words[:_SUGGESTION_POOL]
        close = suggest_names(
            typed, (known for known in candidates if abs(len(known) - len(typed)) < 3)
        )
        fix = f"Near spellings: {', '.join(close[:5])}." if close else "No word is spelt like it."
        return UnknownWordError(f"“{word}” is not in {self.name}. {fix}")

    def get(self, word: str) -> Matrix | None:
        """The word's vector, or None. With subwords, an out-of-vocabulary word has one too."""
        if (row := self.find(word)) is not None:
            return np.array(self.matrix[row])
        if self.subwords is None or not isinstance(word, str):
            return None
        is_cased = any(known != known.lower() for known in self.words[:1000])
        return self.subwords.vector(word if is_cased else fold_case(word))

    @cached_property
    def _rows(self) -> dict[str, int]:
        return first_rows(self.words)

    @cached_property
    def _folded_rows(self) -> dict[str, int]:
        return first_rows(
            [word.lower() if word.isascii() else fold_case(word) for word in self.words]
        )

    @cached_property
    def inverse_norms(self) -> Matrix:
        """The reciprocal of each row's L2 norm, or 0 for a row of zeros."""
        lengths = np.sqrt(np.einsum("ij,ij->i", self.matrix, self.matrix))
        if not np.isfinite(lengths).all():
            raise InputError(
                f"{self.name} holds NaN or infinity, as for "
                f"“{self.words[np.isfinite(lengths).argmin()]}”."
            )
        return np.asarray(1 / np.where(lengths > 0, lengths, np.inf), np.float32)

    def normalized(self, rows: Any = slice(None)) -> Matrix:
        """These rows, scaled to unit length."""
        return np.asarray(self.matrix[rows] * self.inverse_norms[rows, None])

    def cosines(self, vector: Matrix) -> Matrix:
        """The cosine similarity of the vector with every word."""
        return np.asarray(self.matrix @ normalize(vector) * self.inverse_norms)

    def similarity(self, first: str, second: str) -> float:
        """The cosine similarity of two words."""
        return float(normalize(self[first]) @ normalize(self[second]))

    def with_matrix(self, matrix: Matrix, inputs: Sequence[Path] = ()) -> Self:
        """The same words with other vectors and no subwords. `inputs` are added to its own."""
        return type(self)(
            self.words, matrix, name=self.name, counts=self.counts, inputs=[*self.inputs, *inputs]
        )


def first_rows(words: Sequence[str]) -> dict[str, int]:
    """The index of each word's first occurrence. Filling in reverse lets the first one win."""
    return dict(zip(reversed(words), range(len(words) - 1, -1, -1), strict=True))


def normalize(vectors: Matrix) -> Matrix:
    """L2-normalise along the last axis. A vector of zeros stays one."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))


def unit_vectors(vectors: Embeddings, words: Iterable[str]) -> Matrix:
    """The L2-normalised vectors of these words."""
    return normalize(np.array([vectors[word] for word in words]))
