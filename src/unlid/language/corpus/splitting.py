"""Cutting a block of text at its spaces, so that Python sees each distinct piece only once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from unlid.language.kernels import kernel

Ids = NDArray[np.int32]

BREAK = -1  # Stands for the end of a line.


def split(text: str) -> tuple[Ids, list[str]]:
    """Each piece's place among the distinct ones, and those."""
    ids, distinct = _split(np.frombuffer(text.encode() + b" ", np.uint8))
    return ids, distinct.tobytes().decode().split("\n")[:-1]


@kernel
def _split(text: NDArray[np.uint8]) -> tuple[Ids, NDArray[np.uint8]]:
    ids, count = np.empty(len(text), np.int32), 0
    distinct, starts, known = (
        np.empty(len(text), np.uint8),
        np.zeros(len(text) // 2 + 2, np.int32),
        0,
    )
    hashes = np.empty(len(starts), np.uint64)
    bits = int(np.log2(len(text) / 3 + 256)) + 1  # A piece takes a space, and few have one letter.
    shift, slots = np.uint64(64 - bits), np.full(2**bits, -1, np.int32)
    at = 0
    while at < len(text):
        if text[at] <= 32:
            ids[count] = BREAK
            count += text[at] == 10
            at += 1
            continue
        start, digest = at, np.uint64(0)
        while text[at] > 32:
            digest = (digest + np.uint64(text[at])) * np.uint64(0x9E3779B97F4A7C15)
            at += 1
        slot, length = np.int64(digest >> shift), at - start
        while slots[slot] >= 0:
            found = slots[slot]
            if hashes[found] == digest and starts[found + 1] - starts[found] == length + 1:
                differences = 0
                for step in range(length):
                    differences |= distinct[starts[found] + step] ^ text[start + step]
                if not differences:
                    break
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot], hashes[known] = known, digest
            for step in range(length):
                distinct[starts[known] + step] = text[start + step]
            distinct[starts[known] + length] = 10
            starts[known + 1] = starts[known] + length + 1
            known += 1
        ids[count] = slots[slot]
        count += 1
    return ids[:count], distinct[: starts[known]]


@kernel
def expand(ids: Ids, starts: NDArray[Any], words: Ids, counts: NDArray[np.int64]) -> Ids:
    """Piece i becomes words[starts[i] : starts[i + 1]], which are added to the `counts`."""
    size = 0
    for each in ids:
        size += 1 if each == BREAK else starts[each + 1] - starts[each]
    found, at = np.empty(size, np.int32), 0
    for each in ids:
        if each == BREAK:
            found[at] = BREAK
            at += 1
            continue
        for place in range(starts[each], starts[each + 1]):
            found[at] = words[place]
            counts[words[place]] += 1
            at += 1
    return found
