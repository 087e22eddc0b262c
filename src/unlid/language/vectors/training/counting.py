"""How often each word stands near each other word."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from unlid import progress
from unlid.errors import InputError
from unlid.language.choices import Weighting
from unlid.language.corpus.corpus import Corpus
from unlid.language.corpus.splitting import BREAK, Ids
from unlid.language.kernels import kernel
from unlid.language.sorting import counting_sort
from unlid.language.threads import ranges
from unlid.threads import in_threads

MAX_WINDOW = 100
MAX_CELLS = 1_000_000_000

_PAIRS = 40_000_000  # In a block.


def count_cooccurrences(corpus: Corpus, window: int, weighting: Weighting, threads: int) -> Any:
    """A symmetric sparse matrix. Windows end with their lines."""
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
        found = _count(stream, by_word, starts, weights[weighting].astype(float))
        return csr_array(found, shape=(size, size))

    # Sums are merged in pairs of like size, so that no block has to pass over the whole matrix.
    sums: list[Any] = []
    meter = progress.Meter("Counting", corpus.length, unit=" words")
    blocks = ranges(corpus.length, _PAIRS // (2 * window))
    for number, each in enumerate(in_threads(work, blocks, min(threads, 8), 0), 1):
        sums.append(each)
        while len(sums) > 1 and (number == len(blocks) or 2 * sums[-1].nnz > sums[-2].nnz):
            sums.append(sums.pop() + sums.pop())
        if sums[0].nnz > MAX_CELLS:
            raise InputError(
                f"The matrix has over {MAX_CELLS:,} cells. Raise `min_count`, or lower `window`."
            )
        meter.advance(blocks[0][1])
    if not sums[0].nnz:
        raise no_neighbours(corpus)
    return sums[0]


def no_neighbours(corpus: Corpus) -> InputError:
    return InputError(f"No line of {corpus.name} holds two known words. Give running text.")


@kernel
def _count(
    stream: Ids, places: Ids, firsts: Ids, weights: NDArray[np.float64]
) -> tuple[NDArray[np.float64], Ids, Ids]:
    """Places are sorted by their word, so that one row at a time is summed in a dense array."""
    size = len(firsts) - 1
    most = 2 * len(weights) * len(places) + 1
    values, columns, ends = np.empty(most), np.empty(most, np.int32), np.zeros(size + 1, np.int32)
    row, count = np.zeros(size), 0
    for word in range(size):
        for place in range(firsts[word], firsts[word + 1]):
            for side in (-1, 1):
                for distance in range(len(weights)):
                    at = places[place] + side * (distance + 1)
                    other = stream[at] if 0 <= at < len(stream) else BREAK
                    if other == BREAK:
                        break
                    columns[count] = other
                    count += row[other] == 0
                    row[other] += weights[distance]
        for cell in range(ends[word], count):
            values[cell], row[columns[cell]] = row[columns[cell]], 0
        ends[word + 1] = count
    return values[:count], columns[:count], ends
