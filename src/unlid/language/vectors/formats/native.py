"""Reading unlid's own formats: memory-mapped safetensors, with the counts and subwords."""

from pathlib import Path

from unlid.errors import wrap_errors
from unlid.files.arrays import decode_words, open_arrays
from unlid.files.saved import from_builtins
from unlid.files.texts import printable
from unlid.language.model_format import MODEL_FORMAT, MODEL_KIND, no_embeddings
from unlid.language.vectors.saving import FORMAT, KIND, Metadata
from unlid.language.vectors.subwords import Subwords
from unlid.language.vectors.vectors import Vectors


def read_native(path: Path) -> Vectors:
    plain, arrays = open_arrays(path, KIND, FORMAT)
    with wrap_errors(f"{path} is damaged", "Save or copy it again."):
        metadata = from_builtins(plain, Metadata)
        hashing = metadata.hashing
        return Vectors(
            decode_words(arrays["words"]),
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
    with wrap_errors(f"{path} is damaged", "Save or copy it again."):
        if metadata["order"]:
            raise no_embeddings(printable(path.name))
        return Vectors(decode_words(arrays["words"]), arrays["embeddings"])
