"""Whitespace tokenization of a block of text, so that Python sees each distinct piece only once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from unlid.kernels import kernel

Ids = NDArray[np.int32]

LINE_END = -1  # The id that ends a line.

_SPACE_AND_CONTROLS = bytes(range(33))


def split(text: str, separators: bytes = _SPACE_AND_CONTROLS) -> tuple[Ids, list[str]]:
    """Each piece's index among the distinct pieces, and those.

    The `separators` must include the space and the newline.
    """
    is_separator = np.zeros(256, np.bool_)
    is_separator[[*separators]] = True
    ids, distinct = _split(np.frombuffer(text.encode() + b" ", np.uint8), is_separator)
    return ids, distinct.tobytes().decode().split("\n")[:-1]


@kernel
def _split(
    text: NDArray[np.uint8], is_separator: NDArray[np.bool_]
) -> tuple[Ids, NDArray[np.uint8]]:
    """Intern the pieces in an open-addressing hash table. The distinct ones end in newlines."""
    ids, count = np.empty(len(text), np.int32), 0
    distinct, distinct_count = np.empty(len(text), np.uint8), 0
    starts = np.zeros(len(text) // 2 + 2, np.int32)
    hashes = np.empty(len(starts), np.uint64)
    # A piece takes a separator too, and few have one letter, so this never fills up.
    bits = int(np.log2(len(text) / 3 + 256)) + 1
    shift, slots = np.uint64(64 - bits), np.full(2**bits, -1, np.int32)
    offset = 0
    while offset < len(text):
        if is_separator[text[offset]]:
            ids[count] = LINE_END
            count += text[offset] == 10
            offset += 1
            continue
        start, digest = offset, np.uint64(0)
        while text[offset] > 32 or not is_separator[text[offset]]:
            digest = (digest + np.uint64(text[offset])) * np.uint64(0x9E3779B97F4A7C15)
            offset += 1
        slot, length = np.int64(digest >> shift), offset - start
        while slots[slot] >= 0:
            candidate = slots[slot]
            if (
                hashes[candidate] == digest
                and starts[candidate + 1] - starts[candidate] == length + 1
            ):
                differences = 0
                for i in range(length):
                    differences |= distinct[starts[candidate] + i] ^ text[start + i]
                if not differences:
                    break
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot], hashes[distinct_count] = distinct_count, digest
            for i in range(length):
                distinct[starts[distinct_count] + i] = text[start + i]
            distinct[starts[distinct_count] + length] = 10
            starts[distinct_count + 1] = starts[distinct_count] + length + 1
            distinct_count += 1
        ids[count] = slots[slot]
        count += 1
    return ids[:count], distinct[: starts[distinct_count]]


@kernel
def expand(ids: Ids, starts: NDArray[Any], words: Ids, counts: NDArray[np.int64]) -> Ids:
    """Replace piece i by words[starts[i] : starts[i + 1]], and add those to `counts`."""
    size = 0
    for piece in ids:
        size += 1 if piece == LINE_END else starts[piece + 1] - starts[piece]
    stream, filled = np.empty(size, np.int32), 0
    for piece in ids:
        if piece == LINE_END:
            stream[filled] = LINE_END
            filled += 1
            continue
        for i in range(starts[piece], starts[piece + 1]):
            stream[filled] = words[i]
            counts[words[i]] += 1
            filled += 1
    return stream
