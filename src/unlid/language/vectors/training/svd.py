"""Positive pointwise mutual information, and its leading singular vectors."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unlid import progress
from unlid.estimates import Floats
from unlid.language.corpus.corpus import Corpus
from unlid.language.kernels import lean_kernel
from unlid.language.vectors.subwords import Matrix
from unlid.language.vectors.training.counting import count_cooccurrences
from unlid.language.vectors.training.rows import (
    Table,
    load,
    new_table,
    plus,
    prefetch,
    store,
    table_of,
    zeros,
)
from unlid.language.vectors.training.settings import Settings
from unlid.threads import in_threads

_SMOOTHING = 0.75
_POWER = 0.5  # Of the singular values.
_ROUNDS = 5
_SPARE = 20  # Directions beyond those that are wanted.
_AHEAD = 8


def train_svd(corpus: Corpus, settings: Settings) -> Matrix:
    counts = count_cooccurrences(corpus, settings.window, "linear", settings.threads)
    progress.step("Factorising")
    forward, backward = ppmi(counts)
    size, dim = len(corpus.words), settings.dim

    def times(values: Matrix, dense: Matrix) -> Matrix:
        table, out = table_of(dense), new_table(*dense.shape)
        edges = np.searchsorted(counts.indptr, np.linspace(0, counts.nnz, 8 * settings.threads))

        def work(rows: tuple[int, int]) -> None:
            _multiply(counts.indptr, counts.indices, values, table, out, *rows)

        list(in_threads(work, pairwise(edges), settings.threads, 4))
        return np.asarray(out["values"][:, : dense.shape[1]])

    # Halko, Martinsson and Tropp's randomised SVD.
    generator = np.random.default_rng(settings.seed)
    right = generator.standard_normal((size, min(size, dim + _SPARE)), np.float32)
    for _ in range(_ROUNDS):
        right = _orthonormal(times(backward, _orthonormal(times(forward, right))[0]))[0]
    left, singular = _orthonormal(times(forward, right))
    vectors = left[:, :dim] * (singular[:dim] ** _POWER).astype(np.float32)
    return np.pad(vectors, ((0, 0), (0, dim - vectors.shape[1])))


def ppmi(counts: Any) -> tuple[Matrix, Matrix]:
    """The PPMI matrix and its transpose, as values for the cells of the symmetric `counts`."""
    totals = np.maximum(counts.sum(1), 1e-30)
    contexts = totals**_SMOOTHING
    of_words, of_contexts = np.log([totals, contexts / contexts.sum()]).astype(np.float32)
    logs, sizes = np.log(counts.data.astype(np.float32)), np.diff(counts.indptr)
    forward = logs - of_words.repeat(sizes) - of_contexts[counts.indices]
    backward = logs - of_contexts.repeat(sizes) - of_words[counts.indices]
    return forward.clip(min=0, out=forward), backward.clip(min=0, out=backward)


def _orthonormal(tall: Matrix) -> tuple[Matrix, Floats]:
    """Its left singular vectors and their values, largest first. Those of no weight are zeros."""
    squares, directions = (
        each[..., ::-1] for each in np.linalg.eigh((tall.T @ tall).astype(float))
    )
    singular = np.sqrt(np.where(squares > 1e-7 * squares[0], squares, 0))
    return tall @ (directions / np.where(singular, singular, np.inf)).astype(np.float32), singular


@lean_kernel
def _multiply(
    ends: NDArray[Any],
    columns: NDArray[Any],
    values: Matrix,
    dense: Table,
    out: Table,
    first: int,
    last: int,
) -> None:
    for word in range(first, last):
        row = zeros(dense)
        for at in range(ends[word], ends[word + 1]):
            prefetch(dense, columns[min(at + _AHEAD, len(columns) - 1)])
            row = plus(row, values[at], load(dense, columns[at]))
        store(out, word, row)
