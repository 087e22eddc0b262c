"""Truncated SVD of the positive pointwise mutual information (PPMI) matrix."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unlid import progress
from unlid.estimates import Floats
from unlid.kernels import no_alloc_kernel
from unlid.language.corpus.corpus import Corpus
from unlid.language.vectors.subwords import Matrix
from unlid.language.vectors.training.counting import count_cooccurrences
from unlid.language.vectors.training.rows import (
    RowTable,
    axpy,
    load,
    new_table,
    prefetch,
    store,
    table_of,
    zeros,
)
from unlid.language.vectors.training.settings import Settings
from unlid.threads import in_threads

_SMOOTHING = 0.75  # Context distribution smoothing. Below 1, it damps PMI's bias to rare contexts.
_SINGULAR_POWER = 0.5  # At 1 the first directions dominate, and at 0 all count alike.
_POWER_ITERATIONS = 5  # Each makes the SVD more exact, for two sparse products.
# Extra directions, which make the last ones more exact and every product slower.
_OVERSAMPLES = 20
_PREFETCH_DISTANCE = 8  # Cells. Farther hides more latency, until rows are evicted before use.


def train_svd(corpus: Corpus, settings: Settings) -> Matrix:
    counts = count_cooccurrences(corpus, settings.window, "linear", settings.threads)
    progress.step("Factorising")
    forward, backward = ppmi(counts)
    size, dim = len(corpus.words), settings.dim

    def matmul(values: Matrix, dense: Matrix) -> Matrix:
        table, out = table_of(dense), new_table(*dense.shape)
        edges = np.searchsorted(counts.indptr, np.linspace(0, counts.nnz, 8 * settings.threads))

        def work(rows: tuple[int, int]) -> None:
            _multiply(counts.indptr, counts.indices, values, table, out, *rows)

        list(in_threads(work, pairwise(edges), settings.threads, 4))
        return np.asarray(out["values"][:, : dense.shape[1]])

    # Halko, Martinsson and Tropp's randomised SVD.
    generator = np.random.default_rng(settings.seed)
    right = generator.standard_normal((size, min(size, dim + _OVERSAMPLES)), np.float32)
    for _ in range(_POWER_ITERATIONS):
        right = _orthonormal(matmul(backward, _orthonormal(matmul(forward, right))[0]))[0]
    left, singular = _orthonormal(matmul(forward, right))
    vectors = left[:, :dim] * (singular[:dim] ** _SINGULAR_POWER).astype(np.float32)
    return np.pad(vectors, ((0, 0), (0, dim - vectors.shape[1])))


def ppmi(counts: Any) -> tuple[Matrix, Matrix]:
    """The PPMI matrix and its transpose, as values for the cells of the symmetric `counts`."""
    totals = np.maximum(counts.sum(1), 1e-30)
    contexts = totals**_SMOOTHING
    log_words, log_contexts = np.log([totals, contexts / contexts.sum()]).astype(np.float32)
    log_counts, sizes = np.log(counts.data.astype(np.float32)), np.diff(counts.indptr)
    forward = log_counts - log_words.repeat(sizes) - log_contexts[counts.indices]
    backward = log_counts - log_contexts.repeat(sizes) - log_words[counts.indices]
    return forward.clip(min=0, out=forward), backward.clip(min=0, out=backward)


def _orthonormal(tall: Matrix) -> tuple[Matrix, Floats]:
    """A tall matrix's left singular vectors and values, largest first. Null ones are zeros."""
    eigenvalues, eigenvectors = (
        array[..., ::-1] for array in np.linalg.eigh((tall.T @ tall).astype(float))
    )
    singular = np.sqrt(np.where(eigenvalues > 1e-7 * eigenvalues[0], eigenvalues, 0))
    return tall @ (eigenvectors / np.where(singular, singular, np.inf)).astype(np.float32), singular


@no_alloc_kernel
def _multiply(
    indptr: NDArray[Any],
    columns: NDArray[Any],
    values: Matrix,
    dense: RowTable,
    out: RowTable,
    first: int,
    last: int,
) -> None:
    """Rows `first` to `last` of a CSR matrix times a dense one."""
    for word in range(first, last):
        row = zeros(dense)
        for cell in range(indptr[word], indptr[word + 1]):
            prefetch(dense, columns[min(cell + _PREFETCH_DISTANCE, len(columns) - 1)])
            row = axpy(row, values[cell], load(dense, columns[cell]))
        store(out, word, row)
