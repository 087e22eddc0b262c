"""GloVe: a weighted fit of the logarithms of the counts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from unlid.language.corpus.corpus import Corpus
from unlid.language.kernels import kernel, lean_kernel
from unlid.language.threads import ranges
from unlid.language.vectors.record import Epoch
from unlid.language.vectors.subwords import Matrix
from unlid.language.vectors.training.counting import count_cooccurrences
from unlid.language.vectors.training.rows import Table, dot, load, new_table, plus, prefetch, store
from unlid.language.vectors.training.settings import Settings, randomised, run_epochs

CELL = np.dtype([("word", "i4"), ("context", "i4"), ("log", "f4"), ("weight", "f4")])

_FULL_WEIGHT, _POWER = 1.0, 0.75
# A rare word has fewer cells than dimensions, so what no cell asks for must fade.
_DECAY, _MOST_DECAY = 4.5, 0.3  # Over all epochs, and in one.
_COMMON = 10_000  # The vectors are centred on so many words.
_BLOCK = 100_000
_AHEAD = 6


def train_glove(corpus: Corpus, settings: Settings) -> tuple[Matrix, list[Epoch]]:
    matrix = count_cooccurrences(corpus, settings.window, "linear", settings.threads)
    size, dim = len(corpus.words), settings.dim
    cells = _shuffled_cells(matrix.indptr, matrix.indices, matrix.data, settings.seed % 2**32)
    del matrix
    table = randomised(new_table(2 * size, dim), dim, 0.5 / dim, settings.seed)
    biases = np.zeros((2 * size, 4), np.float32)
    biases[:, 1:] = 1

    def work(start: int, stop: int, done: float) -> tuple[float, int]:
        return train_cells(cells[start:stop], table, biases, dim, settings.rate), stop - start

    def decay() -> None:
        table["values"] *= 1 - min(_MOST_DECAY, _DECAY / settings.epochs)

    epochs = run_epochs(work, ranges(len(cells), _BLOCK), settings, [table], " cells", decay)
    vectors = table["values"][:size, :dim] + table["values"][size:, :dim]
    return vectors - vectors[:_COMMON].mean(0), epochs


@kernel
def _shuffled_cells(
    ends: NDArray[Any], columns: NDArray[Any], counts: NDArray[Any], seed: int
) -> Any:
    """A context's row comes after all the words' rows."""
    np.random.seed(seed)  # noqa: NPY002 (Numba's own generator, one for each thread)
    cells = np.empty(len(counts), CELL)
    for word in range(len(ends) - 1):
        for at in range(ends[word], ends[word + 1]):
            place = int(np.random.random() * (at + 1))  # noqa: NPY002
            cells[at] = cells[place]
            cell, log = cells[place], np.log(np.float32(counts[at]))
            cell.word, cell.context, cell.log = word, len(ends) - 1 + columns[at], log
            cell.weight = np.exp(np.float32(_POWER * min(0, log - np.log(_FULL_WEIGHT))))
    return cells


@lean_kernel
def train_cells(cells: Any, table: Table, biases: Matrix, dim: int, rate: float) -> float:
    """One AdaGrad step for each cell. Returns the summed loss.

    `biases` has, for each row, its bias and the sums of squared gradients of the bias and the row.
    """
    loss, step, share = 0.0, np.float32(rate), np.float32(1 / dim)
    for at in range(len(cells)):
        ahead, cell = cells[min(at + _AHEAD, len(cells) - 1)], cells[at]
        prefetch(table, ahead.word)
        prefetch(table, ahead.context)
        word, context = load(table, cell.word), load(table, cell.context)
        miss = dot(word, context) + biases[cell.word, 0] + biases[cell.context, 0] - cell.log
        error = cell.weight * miss
        loss += error * miss
        for own, row, other in ((cell.word, word, context), (cell.context, context, word)):
            biases[own, 1] += error * error
            biases[own, 2] += error * error * dot(other, other) * share
            biases[own, 0] -= step * error / np.sqrt(biases[own, 1])
            store(table, own, plus(row, -step * error / np.sqrt(biases[own, 2]), other))
    return loss
