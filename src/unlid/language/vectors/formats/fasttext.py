"""fastText's .bin, whose subwords stay on disk."""

import mmap
import struct
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from unlid.errors import InputError, blamed_on
from unlid.language.threads import ranges
from unlid.language.vectors.subwords import Hashing, Subwords
from unlid.language.vectors.vectors import Vectors

_HEADER = struct.Struct("<14id3i2q")
_LONGEST = 100  # Characters in a subword.


def read_fasttext(path: Path, most: int) -> Vectors:
    with blamed_on(f"{path} is cut off or damaged", "Copy it again."), path.open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        _, version, dim, *_, kind, buckets, shortest, longest, _, _, size, count, _, _, pruned = (
            _HEADER.unpack_from(content)
        )
        words, counts, at = [], [], _HEADER.size
        for _ in range(size):
            if (end := content.find(b"\0", at)) < 0:
                raise ValueError("its words end early")
            words.append(content[at:end].decode(errors="backslashreplace"))
            counts.append(struct.unpack_from("<q", content, end + 1)[0])
            at = end + 10
        is_quantised, rows, columns = struct.unpack_from("<?2q", content, at + 8 * max(0, pruned))
        if is_quantised or pruned > 0:
            raise InputError(
                f"{path} is a quantised .ftz model. Give the .bin that it was made from."
            )
        if (rows, columns) != (count + buckets, dim) or not 0 <= shortest <= _LONGEST >= longest:
            raise ValueError("its sizes do not agree")
        table = np.frombuffer(content, "<f4", rows * dim, at + 17).reshape(rows, dim)
    count = min(count, most)
    matrix, subwords = table[:count], None
    if buckets and longest and not (version == 11 and kind == 3):  # Old classifiers use none.
        subwords = Subwords(
            Hashing(shortest, longest, buckets), np.arange(buckets), table[-buckets:]
        )
        matrix = np.empty((count, dim), np.float32)
        for start, stop in ranges(count, 4096):
            starts, hashed = subwords.hashing.of(words[start:stop])
            shares = np.array([each != "</s>" for each in words[start:stop]], np.float32)
            # Only the rows that are needed are copied, since those in the file are not aligned.
            needed, places = np.unique(hashed, return_inverse=True)
            sums = csr_array(
                (shares.repeat(np.diff(starts)), places, starts), (stop - start, len(needed))
            )
            matrix[start:stop] = table[start:stop] + sums @ subwords.vectors[needed]
            matrix[start:stop] /= 1 + sums.sum(1)[:, None]
    return Vectors(words[:count], matrix, counts=np.array(counts[:count]), subwords=subwords)
