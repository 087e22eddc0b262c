"""fastText's .bin format. The subword vectors stay memory-mapped."""

import mmap
import struct
from pathlib import Path

import numpy as np

from unlid.errors import InputError, wrap_errors
from unlid.language.vectors.subwords import SubwordHashing, Subwords
from unlid.language.vectors.vectors import Vectors
from unlid.threads import block_ranges

_MAGIC = (793712314).to_bytes(4, "little")
# The settings and the dictionary's sizes. Since 2017, the magic number and a version come first.
_HEADER = struct.Struct("<12id3iq")
_MAX_NGRAM = 100  # Characters. A header that claims more is damaged.


def is_fasttext(head: bytes) -> bool:
    """From a file's first 80 bytes. One of 2016 is known by its loss, model and word counts."""
    if head.startswith(_MAGIC) or len(head) < _HEADER.size:
        return head.startswith(_MAGIC)
    *_, loss, kind, _, _, _, _, _, size, words, labels, _ = _HEADER.unpack_from(head)
    return bool(loss in (1, 2, 3) and kind in (1, 2, 3) and size == words + labels)


def read_fasttext(path: Path, max_words: int) -> Vectors:
    from scipy.sparse import csr_array

    with wrap_errors(f"{path} is cut off or damaged", "Copy it again."), path.open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        has_version = content[:4] == _MAGIC
        version, offset = (struct.unpack_from("<i", content, 4)[0], 8) if has_version else (0, 0)
        dim, *_, kind, buckets, shortest, longest, _, _, size, count, _, _ = _HEADER.unpack_from(
            content, offset
        )
        words, counts, offset, pruned = [], [], offset + _HEADER.size, 0
        if has_version:
            pruned, offset = struct.unpack_from("<q", content, offset)[0], offset + 8
        for _ in range(size):
            if (end := content.find(b"\0", offset)) < 0:
                raise ValueError("its words end early")
            words.append(content[offset:end].decode(errors="backslashreplace"))
            counts.append(struct.unpack_from("<q", content, end + 1)[0])
            offset = end + 10
        if pruned > 0 or (has_version and content[offset]):
            raise InputError(
                f"{path} is a quantised .ftz model. Give the .bin that it was made from."
            )
        offset += has_version
        rows, columns = struct.unpack_from("<2q", content, offset)
        if (rows, columns) != (count + buckets, dim) or not 0 <= shortest <= _MAX_NGRAM >= longest:
            raise ValueError("its sizes do not agree")
        table = np.frombuffer(content, "<f4", rows * dim, offset + 16).reshape(rows, dim)
    count = min(count, max_words)
    matrix, subwords = table[:count], None
    if buckets and longest and not (version <= 11 and kind == 3):  # Old classifiers use none.
        subwords = Subwords(
            SubwordHashing(shortest, longest, buckets), np.arange(buckets), table[-buckets:]
        )
        matrix = np.empty((count, dim), np.float32)
        for start, stop in block_ranges(count, 4096):
            starts, hashed = subwords.hashing.bucket_ids(words[start:stop])
            weights = np.array([word != "</s>" for word in words[start:stop]], np.float32)
            # Only the rows that are needed are copied, since those in the file are not aligned.
            needed, inverse = np.unique(hashed, return_inverse=True)
            sums = csr_array(
                (weights.repeat(np.diff(starts)), inverse, starts), (stop - start, len(needed))
            )
            matrix[start:stop] = table[start:stop] + sums @ subwords.vectors[needed]
            matrix[start:stop] /= 1 + sums.sum(1)[:, None]
    return Vectors(words[:count], matrix, counts=np.array(counts[:count]), subwords=subwords)
