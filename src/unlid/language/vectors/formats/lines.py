"""Lines of a word and its numbers."""

from typing import Any

import numpy as np

from unlid.estimates import Integers
from unlid.language.kernels import kernel, lean_kernel
from unlid.language.numbers import Bytes, number_at
from unlid.language.vectors.subwords import Matrix


@lean_kernel
def _row(text: Bytes, at: int, row: Any) -> int:
    """Fills the row from `at` on. The line's end if exactly so many numbers follow, or else −1."""
    for place in range(len(row)):
        while (text[at] <= 32) & (text[at] != 10):
            at += 1
        row[place], at = number_at(text, at)
        if not np.isfinite(row[place]):
            return -1
    while (text[at] <= 32) & (text[at] != 10):
        at += 1
    return at if text[at] == 10 else -1


@kernel
def parse_lines(text: Bytes, dim: int) -> tuple[Integers, Matrix, int, bool]:
    """Each word's start and end, the rows, the lines that were read, and whether that is all.

    The text ends in a line break. A word may hold spaces, as some of GloVe's do, unless a number
    follows them: that is a row too long.
    """
    most = len(text) // (2 * dim + 1) + 1
    spans, matrix = np.empty((most, 2), np.int64), np.empty((most, dim), np.float32)
    count = lines = start = 0
    while start < len(text):
        at = start
        while (text[at] <= 32) & (text[at] != 10):
            at += 1
        end = at if text[at] == 10 else -1
        while end < 0:
            while (text[at] != 32) & (text[at] != 9) & (text[at] != 10):
                at += 1
            end = _row(text, at, matrix[count])
            if end >= 0:
                spans[count, 0], spans[count, 1] = start, at
                count += 1
            elif text[at] == 10 or np.isfinite(number_at(text, at + 1)[0]):
                return spans[:count], matrix[:count], lines, False
            at += 1
        start, lines = end + 1, lines + 1
    return spans[:count], matrix[:count], lines, True
