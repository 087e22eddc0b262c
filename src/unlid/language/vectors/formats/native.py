"""Reading unlid's own formats: memory-mapped safetensors, with the counts and subwords."""

from pathlib import Path

from unlid.errors import blamed_on
from unlid.files.arrays import open_arrays, unpacked_words
from unlid.files.saved import from_plain
from unlid.files.texts import printable
from unlid.language.model_format import MODEL_FORMAT, MODEL_KIND, no_embeddings
from unlid.language.vectors.saving import FORMAT, KIND, Metadata
from unlid.language.vectors.subwords import Subwords
from unlid.language.vectors.vectors import Vectors


def read_native(path: Path) -> Vectors:
    plain, arrays = open_arrays(path, KIND, FORMAT)
    with blamed_on(f"{path} is damaged", "Save or copy it again."):
        metadata = from_plain(plain, Metadata)
        hashing = metadata.hashing
        return Vectors(
            unpacked_words(arrays["words"]),
            arrays["vectors"],
            counts=arrays.get("counts"),
            subwords=Subwords(hashing, arrays["buckets"], arrays["subword_vectors"])
            if hashing
            else None,
            training=metadata.training,
        )


def read_model_embeddings(path: Path) -> Vectors:
    """The input embeddings of a saved neural language model, without building its network."""
    metadata, arrays = open_arrays(path, MODEL_KIND, MODEL_FORMAT)
    with blamed_on(f"{path} is damaged", "Save or copy it again."):
        if metadata["order"]:
            raise no_embeddings(printable(path.name))
        return Vectors(unpacked_words(arrays["words"]), arrays["embeddings"])
