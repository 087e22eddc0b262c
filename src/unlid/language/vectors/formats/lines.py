"""A kernel that parses lines of a word and its numbers."""

from typing import Any

import numpy as np

from unlid.estimates import Integers
from unlid.kernels import kernel, no_alloc_kernel
from unlid.language.numbers import Bytes, parse_float
from unlid.language.vectors.subwords import Matrix


@no_alloc_kernel
def _parse_row(text: Bytes, offset: int, row: Any) -> int:
    """Parse one row from `offset`. Returns the line's end, or −1 if the numbers do not fit."""
    for column in range(len(row)):
        while (text[offset] <= 32) & (text[offset] != 10):
            offset += 1
        row[column], offset = parse_float(text, offset)
        if not np.isfinite(row[column]):
            return -1
    while (text[offset] <= 32) & (text[offset] != 10):
        offset += 1
    return offset if text[offset] == 10 else -1


@kernel
def parse_lines(text: Bytes, dim: int) -> tuple[Integers, Matrix, int, bool]:
    """Each word's byte span, the matrix, the number of lines read, and whether all were valid.

    The text must end in a newline. A word may hold spaces, as some of GloVe's do, unless a number
    follows them: then the row is too long. A word may also be blank or empty.
    """
    max_rows = len(text) // (2 * dim + 1) + 1
    spans, matrix = np.empty((max_rows, 2), np.int64), np.empty((max_rows, dim), np.float32)
    count = lines = start = 0
    while start < len(text):
        offset = start
        while (text[offset] <= 32) & (text[offset] != 10):
            offset += 1
        end = offset if text[offset] == 10 else -1
        if end < 0 and offset > start:
            end = _parse_row(text, offset, matrix[count])
            spans[count, 0], spans[count, 1] = start, offset - 1
            count += end >= 0
        while end < 0:
            while (text[offset] != 32) & (text[offset] != 9) & (text[offset] != 10):
                offset += 1
            end = _parse_row(text, offset, matrix[count])
            if end >= 0:
                spans[count, 0], spans[count, 1] = start, offset
                count += 1
            elif text[offset] == 10 or np.isfinite(parse_float(text, offset + 1)[0]):
                return spans[:count], matrix[:count], lines, False
            offset += 1
        start, lines = end + 1, lines + 1
    return spans[:count], matrix[:count], lines, True
