"""fastText's subwords: runs of characters, hashed into buckets exactly as fastText does it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unlid.estimates import Integers

Matrix = NDArray[np.float32]


@dataclass(frozen=True)
class Hashing:
    shortest: int = 3
    longest: int = 6
    buckets: int = 2_000_000

    def of(self, words: Sequence[str]) -> tuple[Integers, Integers]:
        """Where each word's buckets start and the last one's end, and the buckets."""
        text = np.frombuffer("".join(f"<{each}>" for each in words).encode(), np.uint8)
        sizes = np.array([len(each) + 2 for each in words], dtype=np.int64)
        firsts = np.flatnonzero((text & 0xC0) != 0x80)  # Of each character.
        widths = np.diff(firsts, append=len(text))
        owners = np.repeat(np.arange(len(words)), sizes)
        left = sizes.cumsum()[owners] - np.arange(len(firsts))  # Characters to the word's end.
        signed = text.view(np.int8).astype(np.uint32)  # fastText takes its bytes as signed.
        starts, hashes = np.arange(len(firsts)), np.full(len(firsts), 2166136261, np.uint32)
        found = np.full((len(firsts), max(0, self.longest - self.shortest + 1)), -1, np.int32)
        for length in range(1, self.longest + 1):
            fits = left[starts] >= length
            starts, hashes = starts[fits], hashes[fits]
            last = starts + length - 1
            for byte in range(widths.max(initial=0)):
                has = np.flatnonzero(widths[last] > byte) if byte else slice(None)
                hashes[has] = (hashes[has] ^ signed[firsts[last[has]] + byte]) * np.uint32(16777619)
            if length >= self.shortest:
                found[starts, length - self.shortest] = hashes % np.uint32(self.buckets)
        if self.shortest == 1 and self.longest:  # A bracket alone is no subword.
            found[(left == 1) | (left == sizes[owners]), 0] = -1
        counts = np.bincount(owners, (found >= 0).sum(1), len(words)).astype(np.int64)
        return np.concatenate([[0], counts.cumsum()]), found[found >= 0].astype(np.int64)


@dataclass(frozen=True, eq=False)
class Subwords:
    hashing: Hashing
    buckets: Integers  # Those that have a vector, in rising order.
    vectors: Matrix

    def vector(self, word: str) -> Matrix | None:
        """The mean over the word's subwords, or None where none was ever seen."""
        wanted = self.hashing.of([word])[1]
        rows = np.searchsorted(self.buckets, wanted).clip(max=len(self.buckets) - 1)
        rows = rows[self.buckets[rows] == wanted] if len(self.buckets) else rows[:0]
        return self.vectors[rows].sum(0) / np.float32(len(wanted)) if len(rows) else None
