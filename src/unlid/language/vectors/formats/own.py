"""unlid's own format: safetensors, mapped into memory, with the counts and subwords."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unlid.errors import blamed_on
from unlid.files.arrays import open_arrays, packed_words, unpacked_words, write_arrays
from unlid.files.saved import from_plain
from unlid.language.vectors.subwords import Hashing, Subwords
from unlid.language.vectors.training.result import VectorTraining
from unlid.language.vectors.vectors import Vectors

KIND, FORMAT = "word-vectors", 1


@dataclass(frozen=True)
class _About:
    hashing: Hashing | None
    training: VectorTraining | None


def write_own(vectors: Vectors, path: Path) -> None:
    arrays: dict[str, Any] = {"words": packed_words(vectors.words), "vectors": vectors.matrix}
    if vectors.counts is not None:
        arrays["counts"] = vectors.counts
    if subwords := vectors.subwords:
        arrays |= {"buckets": subwords.buckets, "subword_vectors": subwords.vectors}
    about = _About(
        subwords.hashing if subwords else None,
        vectors.training.untimed() if vectors.training else None,
    )
    write_arrays(path, KIND, FORMAT, about, arrays)


def read_own(path: Path) -> Vectors:
    plain, arrays = open_arrays(path, KIND, FORMAT)
    with blamed_on(f"{path} is damaged", "Save or copy it again."):
        about = from_plain(plain, _About)
        hashing = about.hashing
        return Vectors(
            unpacked_words(arrays["words"]),
            arrays["vectors"],
            counts=arrays.get("counts"),
            subwords=Subwords(hashing, arrays["buckets"], arrays["subword_vectors"])
            if hashing
            else None,
            training=about.training,
        )
