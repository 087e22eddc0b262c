"""Saving vectors."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Literal, get_args

from unlid.errors import InputError, check_choice
from unlid.files.destinations import check_destination
from unlid.files.packing import check_packing, is_packed, write_blocks
from unlid.language.threads import ranges, thread_count
from unlid.language.vectors.formats.own import write_own
from unlid.language.vectors.subwords import Matrix
from unlid.language.vectors.vectors import Vectors
from unlid.threads import in_threads

Format = Literal["unlid", "word2vec", "word2vec-binary", "glove"]

_BY_SUFFIX: dict[str, Format] = {".txt": "word2vec", ".vec": "word2vec", ".bin": "word2vec-binary"}
_ROWS = 4096


def checked_format(path: Path, format: Format | None, inputs: Iterable[Path]) -> Format:
    check_choice("format", format, [None, *get_args(Format)])
    check_destination(path, inputs)
    inner = path.with_suffix("") if is_packed(path) else path
    format = format or _BY_SUFFIX.get(inner.suffix.lower(), "unlid")
    if inner.suffix.lower() in (".html", ".json"):
        raise InputError(f"{path} is to hold vectors. End it in .vectors, .txt or .bin.")
    check_packing(path, format != "unlid")
    return format


def save(vectors: Vectors, path: Path, format: Format | None) -> Path:
    format = checked_format(path, format, vectors.inputs)
    if format == "unlid":
        write_own(vectors, path)
        return path
    if unfit := [each for each in vectors.words if each.encode().split() != [each.encode()]]:
        raise InputError(
            f"The {format} format cannot hold a word that is empty or has a space in it, such as "
            f"{unfit[0]!r}. Save it as .vectors."
        )
    header = f"{len(vectors)} {vectors.dim}\n".encode() * (format != "glove")
    write_blocks(path, chain([header], _blocks(vectors, format == "word2vec-binary")))
    return path


def _blocks(vectors: Vectors, binary: bool) -> Iterator[bytes]:
    def lines(rows: tuple[int, int]) -> bytes:
        words, matrix = vectors.words[slice(*rows)], vectors.matrix[slice(*rows)]
        numbers = [each.astype("<f4").tobytes() for each in matrix] if binary else _digits(matrix)
        pairs = zip(words, numbers, strict=True)
        return b"".join(b"%b %b\n" % (word.encode(), row) for word, row in pairs)

    return in_threads(lines, ranges(len(vectors), _ROWS), min(8, thread_count()))


def _digits(matrix: Matrix) -> list[bytes]:
    """The fewest that give back each number exactly."""
    import pyarrow as pa
    import pyarrow.compute as pc

    numbers = pa.array(matrix.ravel()).cast(pa.string())
    rows = pa.ListArray.from_arrays(range(0, matrix.size + 1, matrix.shape[1]), numbers)
    return list(pc.binary_join(rows, " ").cast(pa.binary()).to_pylist())
