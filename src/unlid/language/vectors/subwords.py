"""fastText's subwords: character n-grams, hashed into buckets exactly as fastText does it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unlid.estimates import Integers

Matrix = NDArray[np.float32]


@dataclass(frozen=True)
class SubwordHashing:
    """How character n-grams are hashed.

    Attributes:
        shortest: The shortest n-gram (fastText's minn).
        longest: The longest n-gram (fastText's maxn).
        buckets: The number of hash buckets.
    """

    shortest: int = 3
    longest: int = 6
    buckets: int = 2_000_000

    def bucket_ids(self, words: Sequence[str]) -> tuple[Integers, Integers]:
        """The FNV-1a buckets of each word's n-grams, in CSR form: offsets, and bucket ids."""
        text = np.frombuffer("".join(f"<{word}>" for word in words).encode(), np.uint8)
        sizes = np.array([len(word) + 2 for word in words], dtype=np.int64)
        char_starts = np.flatnonzero((text & 0xC0) != 0x80)  # UTF-8 lead bytes.
        widths = np.diff(char_starts, append=len(text))
        word_ids = np.repeat(np.arange(len(words)), sizes)
        remaining = sizes.cumsum()[word_ids] - np.arange(
            len(char_starts)
        )  # Characters to the word's end.
        signed = text.view(np.int8).astype(np.uint32)  # fastText takes its bytes as signed.
        starts = np.arange(len(char_starts))
        hashes = np.full(len(char_starts), 2166136261, np.uint32)
        buckets = np.full(
            (len(char_starts), max(0, self.longest - self.shortest + 1)), -1, np.int32
        )
        for length in range(1, self.longest + 1):
            fits = remaining[starts] >= length
            starts, hashes = starts[fits], hashes[fits]
            last = starts + length - 1
            for byte in range(widths.max(initial=0)):
                has_byte = np.flatnonzero(widths[last] > byte) if byte else slice(None)
                hashes[has_byte] = (
                    hashes[has_byte] ^ signed[char_starts[last[has_byte]] + byte]
                ) * np.uint32(16777619)
            if length >= self.shortest:
                buckets[starts, length - self.shortest] = hashes % np.uint32(self.buckets)
        if self.shortest == 1 and self.longest:  # A bracket alone is no subword.
            buckets[(remaining == 1) | (remaining == sizes[word_ids]), 0] = -1
        counts = np.bincount(word_ids, (buckets >= 0).sum(1), len(words)).astype(np.int64)
        return np.concatenate([[0], counts.cumsum()]), buckets[buckets >= 0].astype(np.int64)


@dataclass(frozen=True, eq=False)
class Subwords:
    """Embeddings of character n-grams.

    Attributes:
        hashing: How n-grams map to buckets.
        buckets: The sorted ids of the buckets that have a vector.
        vectors: A row for each of those.
    """

    hashing: SubwordHashing
    buckets: Integers
    vectors: Matrix

    def vector(self, word: str) -> Matrix | None:
        """The mean of the word's n-gram vectors, or None if none was seen in training."""
        wanted = self.hashing.bucket_ids([word])[1]
        rows = np.searchsorted(self.buckets, wanted).clip(max=len(self.buckets) - 1)
        rows = rows[self.buckets[rows] == wanted] if len(self.buckets) else rows[:0]
        return self.vectors[rows].sum(0) / np.float32(len(wanted)) if len(rows) else None
