"""Counting word-word co-occurrences."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from unlid import progress
from unlid.errors import InputError
from unlid.kernels import kernel
from unlid.language.choices import Weighting
from unlid.language.corpus.corpus import Corpus
from unlid.language.corpus.splitting import LINE_END, Ids
from unlid.language.sorting import counting_sort
from unlid.threads import block_ranges, in_threads

MAX_WINDOW = 100
MAX_CELLS = 1_000_000_000

_PAIRS_PER_BLOCK = 40_000_000  # Larger blocks need fewer merges, and more memory on each thread.


def count_cooccurrences(corpus: Corpus, window: int, weighting: Weighting, threads: int) -> Any:
    """The symmetric sparse co-occurrence matrix. No window crosses the end of a line."""
    distances, size = np.arange(1, window + 1), len(corpus.words)
    weights = {
        "flat": distances**0,
        "linear": 1 - (distances - 1) / window,
        "harmonic": 1 / distances,
    }

    def work(block: tuple[int, int]) -> Any:
        start, stop = block
        stream = corpus.read(max(0, start - window), stop + window)
        first = min(start, window)
        centres = np.arange(first, first + stop - start, dtype=np.int32)
        by_word, starts = counting_sort(stream, centres, 0, size)
        csr = _count(stream, by_word, starts, weights[weighting].astype(float))
        return csr_array(csr, shape=(size, size))

    # Sums are merged in pairs of like size, so that no block has to pass over the whole matrix.
    sums: list[Any] = []
    meter = progress.Meter("Counting", corpus.length, unit=" words")
    blocks = block_ranges(corpus.length, _PAIRS_PER_BLOCK // (2 * window))
    for number, partial in enumerate(in_threads(work, blocks, min(threads, 8), 0), 1):
        sums.append(partial)
        while len(sums) > 1 and (number == len(blocks) or 2 * sums[-1].nnz > sums[-2].nnz):
            sums.append(sums.pop() + sums.pop())
        if sums[0].nnz > MAX_CELLS:
            raise InputError(
                f"The matrix has over {MAX_CELLS:,} cells. Raise `min_count`, or lower `window`."
            )
        meter.advance(blocks[0][1])
    if not sums[0].nnz:
        raise no_context_error(corpus)
    return sums[0]


def no_context_error(corpus: Corpus) -> InputError:
    return InputError(f"No line of {corpus.name} holds two known words. Give running text.")


@kernel
def _count(
    stream: Ids, positions: Ids, starts: Ids, weights: NDArray[np.float64]
) -> tuple[NDArray[np.float64], Ids, Ids]:
    """The counts as CSR arrays. Positions come sorted by word, so each row is summed densely."""
    size = len(starts) - 1
    max_cells = 2 * len(weights) * len(positions) + 1
    values, columns = np.empty(max_cells), np.empty(max_cells, np.int32)
    indptr = np.zeros(size + 1, np.int32)
    row, count = np.zeros(size), 0
    for word in range(size):
        for i in range(starts[word], starts[word + 1]):
            for side in (-1, 1):
                for distance in range(len(weights)):
                    position = positions[i] + side * (distance + 1)
                    other = stream[position] if 0 <= position < len(stream) else LINE_END
                    if other == LINE_END:
                        break
                    columns[count] = other
                    count += row[other] == 0
                    row[other] += weights[distance]
        for cell in range(indptr[word], count):
            values[cell], row[columns[cell]] = row[columns[cell]], 0
        indptr[word + 1] = count
    return values[:count], columns[:count], indptr
