"""Saving vectors."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, get_args

from unlid.errors import InputError, check_choice
from unlid.files.arrays import encode_words, write_arrays
from unlid.files.compression import check_compression, is_compressed, write_blocks
from unlid.files.destinations import check_destination
from unlid.language.choices import VectorFormat
from unlid.language.vectors.embeddings import Embeddings
from unlid.language.vectors.record import VectorTraining
from unlid.language.vectors.subwords import Matrix, SubwordHashing
from unlid.threads import block_ranges, in_threads, thread_count

KIND, FORMAT = "word-vectors", 1

_BY_SUFFIX: dict[str, VectorFormat] = {
    ".txt": "word2vec",
    ".vec": "word2vec",
    ".bin": "word2vec-binary",
}
_ROWS_PER_BLOCK = 4096  # More take more memory on each thread, and fewer calls.


@dataclass(frozen=True)
class Metadata:
    """The JSON in the header of unlid's own format."""

    hashing: SubwordHashing | None
    training: VectorTraining | None


def checked_format(path: Path, format: VectorFormat | None, inputs: Iterable[Path]) -> VectorFormat:
    """The format to write, from `format` or the path's suffix. Refuses a path that is unfit."""
    check_choice("format", format, [None, *get_args(VectorFormat)])
    check_destination(path, inputs)
    inner = path.with_suffix("") if is_compressed(path) else path
    format = format or _BY_SUFFIX.get(inner.suffix.lower(), "unlid")
    if inner.suffix.lower() in (".html", ".json"):
        raise InputError(f"{path} is to hold vectors. End it in .vectors, .txt or .bin.")
    check_compression(path, format != "unlid")
    return format


def save(vectors: Embeddings, path: Path, format: VectorFormat | None) -> Path:
    format = checked_format(path, format, vectors.inputs)
    if format == "unlid":
        _write_native(vectors, path)
        return path
    if unfit := [word for word in vectors.words if word.encode().split() != [word.encode()]]:
        raise InputError(
            f"The {format} format cannot hold a word that is empty or has a space in it, such as "
            f"{unfit[0]!r}. Save it as .vectors."
        )
    header = f"{len(vectors)} {vectors.dim}\n".encode() * (format != "glove")
    write_blocks(path, chain([header], _blocks(vectors, format == "word2vec-binary")))
    return path


def _write_native(vectors: Embeddings, path: Path) -> None:
    arrays: dict[str, Any] = {"words": encode_words(vectors.words), "vectors": vectors.matrix}
    if vectors.counts is not None:
        arrays["counts"] = vectors.counts
    if subwords := vectors.subwords:
        arrays |= {"buckets": subwords.buckets, "subword_vectors": subwords.vectors}
    metadata = Metadata(
        subwords.hashing if subwords else None,
        vectors.training.untimed() if vectors.training else None,
    )
    write_arrays(path, KIND, FORMAT, metadata, arrays)


def _blocks(vectors: Embeddings, binary: bool) -> Iterator[bytes]:
    def lines(rows: tuple[int, int]) -> bytes:
        words, matrix = vectors.words[slice(*rows)], vectors.matrix[slice(*rows)]
        numbers = (
            [row.astype("<f4").tobytes() for row in matrix] if binary else _format_rows(matrix)
        )
        pairs = zip(words, numbers, strict=True)
        return b"".join(b"%b %b\n" % (word.encode(), row) for word, row in pairs)

    return in_threads(lines, block_ranges(len(vectors), _ROWS_PER_BLOCK), min(8, thread_count()))


def _format_rows(matrix: Matrix) -> list[bytes]:
    """Each row as text, with the fewest digits that round-trip."""
    import pyarrow as pa
    import pyarrow.compute as pc

    numbers = pa.array(matrix.ravel()).cast(pa.string())
    rows = pa.ListArray.from_arrays(range(0, matrix.size + 1, matrix.shape[1]), numbers)
    return list(pc.binary_join(rows, " ").cast(pa.binary()).to_pylist())
