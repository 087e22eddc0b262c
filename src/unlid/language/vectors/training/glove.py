"""GloVe: weighted least squares on the log co-occurrence counts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from unlid.kernels import kernel, no_alloc_kernel
from unlid.language.corpus.corpus import Corpus
from unlid.language.vectors.record import Epoch
from unlid.language.vectors.subwords import Matrix
from unlid.language.vectors.training.counting import count_cooccurrences
from unlid.language.vectors.training.rows import (
    RowTable,
    axpy,
    dot,
    load,
    new_table,
    prefetch,
    store,
)
from unlid.language.vectors.training.settings import Settings, init_uniform, run_epochs
from unlid.threads import block_ranges

CELL = np.dtype([("word", "i4"), ("context", "i4"), ("log", "f4"), ("weight", "f4")])

# GloVe's weight is min(1, count / x_max) ** alpha. A higher x_max trusts rare pairs less.
_X_MAX, _ALPHA = 1.0, 0.75
# Weight decay. A rare word has fewer cells than dimensions, and would keep its random start.
_DECAY, _MAX_DECAY = 4.5, 0.3  # In total, and at most in one epoch.
# The most frequent words, whose mean is subtracted. Rare ones are noisy.
_CENTRING_WORDS = 10_000
_BLOCK = 100_000  # Cells in one job. Fewer balance the threads better, with more overhead.
_PREFETCH_DISTANCE = 6  # Cells. Farther hides more latency, until rows are evicted before use.


def train_glove(corpus: Corpus, settings: Settings) -> tuple[Matrix, list[Epoch]]:
    matrix = count_cooccurrences(corpus, settings.window, "linear", settings.threads)
    size, dim = len(corpus.words), settings.dim
    cells = _shuffled_cells(matrix.indptr, matrix.indices, matrix.data, settings.seed % 2**32)
    del matrix
    table = init_uniform(new_table(2 * size, dim), dim, 0.5 / dim, settings.seed)
    biases = np.zeros((2 * size, 4), np.float32)
    biases[:, 1:] = 1

    def work(start: int, stop: int, done: float) -> tuple[float, int]:
        return train_cells(cells[start:stop], table, biases, dim, settings.rate), stop - start

    def decay() -> None:
        table["values"] *= 1 - min(_MAX_DECAY, _DECAY / settings.epochs)

    epochs = run_epochs(work, block_ranges(len(cells), _BLOCK), settings, [table], " cells", decay)
    vectors = table["values"][:size, :dim] + table["values"][size:, :dim]
    return vectors - vectors[:_CENTRING_WORDS].mean(0), epochs


@kernel
def _shuffled_cells(
    indptr: NDArray[Any], columns: NDArray[Any], counts: NDArray[Any], seed: int
) -> Any:
    """The CSR matrix's cells, in random order. Context rows are numbered after the word rows."""
    np.random.seed(seed)  # noqa: NPY002 (Numba's own generator, one for each thread)
    cells = np.empty(len(counts), CELL)
    for word in range(len(indptr) - 1):
        for i in range(indptr[word], indptr[word + 1]):
            swap = int(np.random.random() * (i + 1))  # noqa: NPY002
            cells[i] = cells[swap]
            cell, log = cells[swap], np.log(np.float32(counts[i]))
            cell.word, cell.context, cell.log = word, len(indptr) - 1 + columns[i], log
            cell.weight = np.exp(np.float32(_ALPHA * min(0, log - np.log(_X_MAX))))
    return cells


@no_alloc_kernel
def train_cells(cells: Any, table: RowTable, biases: Matrix, dim: int, rate: float) -> float:
    """One AdaGrad step for each cell. Returns the summed loss.

    `biases` has, for each row, its bias and the sums of squared gradients of the bias and the row.
    """
    loss, step, inverse_dim = 0.0, np.float32(rate), np.float32(1 / dim)
    for i in range(len(cells)):
        ahead, cell = cells[min(i + _PREFETCH_DISTANCE, len(cells) - 1)], cells[i]
        prefetch(table, ahead.word)
        prefetch(table, ahead.context)
        word, context = load(table, cell.word), load(table, cell.context)
        residual = dot(word, context) + biases[cell.word, 0] + biases[cell.context, 0] - cell.log
        error = cell.weight * residual
        loss += error * residual
        for index, row, other in ((cell.word, word, context), (cell.context, context, word)):
            biases[index, 1] += error * error
            biases[index, 2] += error * error * dot(other, other) * inverse_dim
            biases[index, 0] -= step * error / np.sqrt(biases[index, 1])
            store(table, index, axpy(row, -step * error / np.sqrt(biases[index, 2]), other))
    return loss
