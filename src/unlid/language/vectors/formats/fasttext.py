"""fastText's .bin format. The subword vectors stay memory-mapped."""

import mmap
import struct
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from unlid.errors import InputError, wrap_errors
from unlid.language.threads import block_ranges
from unlid.language.vectors.subwords import SubwordHashing, Subwords
from unlid.language.vectors.vectors import Vectors

_HEADER = struct.Struct("<14id3i2q")
_MAX_NGRAM = 100  # Characters. A header that claims more is damaged.


def read_fasttext(path: Path, max_words: int) -> Vectors:
    with wrap_errors(f"{path} is cut off or damaged", "Copy it again."), path.open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        _, version, dim, *_, kind, buckets, shortest, longest, _, _, size, count, _, _, pruned = (
            _HEADER.unpack_from(content)
        )
        words, counts, offset = [], [], _HEADER.size
        for _ in range(size):
            if (end := content.find(b"\0", offset)) < 0:
                raise ValueError("its words end early")
            words.append(content[offset:end].decode(errors="backslashreplace"))
            counts.append(struct.unpack_from("<q", content, end + 1)[0])
            offset = end + 10
        is_quantised, rows, columns = struct.unpack_from(
            "<?2q", content, offset + 8 * max(0, pruned)
        )
        if is_quantised or pruned > 0:
            raise InputError(
                f"{path} is a quantised .ftz model. Give the .bin that it was made from."
            )
        if (rows, columns) != (count + buckets, dim) or not 0 <= shortest <= _MAX_NGRAM >= longest:
            raise ValueError("its sizes do not agree")
        table = np.frombuffer(content, "<f4", rows * dim, offset + 17).reshape(rows, dim)
    count = min(count, max_words)
    matrix, subwords = table[:count], None
    if buckets and longest and not (version == 11 and kind == 3):  # Old classifiers use none.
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
