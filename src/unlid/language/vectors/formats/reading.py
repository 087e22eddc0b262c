"""`unlid.load_vectors`, which detects a file's format from its first bytes."""

import os
import re
from pathlib import Path

from unlid.errors import InputError, checked_int, wrap_errors
from unlid.files.arrays import is_safetensors, kind_of
from unlid.files.compression import is_compressed, open_decompressed
from unlid.files.tables.options import TableOptions
from unlid.files.texts import printable
from unlid.language.model_format import MODEL_KIND
from unlid.language.vectors.embeddings import PathLike
from unlid.language.vectors.formats.fasttext import is_fasttext, read_fasttext
from unlid.language.vectors.formats.native import read_model_embeddings, read_native
from unlid.language.vectors.vectors import Vectors

_ACCEPTED = "Give unlid, word2vec, GloVe or fastText vectors, or a transformers model."


def load_vectors(
    source: PathLike, *, max_words: int | None = None, encoding: str | None = None
) -> Vectors:
    """Open word vectors.

    Args:
        source: A file in unlid's format, word2vec's text or binary, GloVe's text, or fastText's
            .bin; a language model that unlid trained; or the folder or Hugging Face name of a
            transformers model, whose input embeddings are taken.
        max_words: Read only the first so many words, which are the most frequent.
        encoding: The encoding of the words in a word2vec or GloVe file. The default is UTF-8.
    """
    path = Path(source).expanduser()
    limit = 2**62 if max_words is None else checked_int("max_words", max_words, 1, 2**62)
    looks_like_a_file = re.search(
        r"(?i)\.(vectors|txt|vec|bin|gz|zip|lm)$|^[./~]", os.fspath(source)
    )
    if path.is_file():
        with wrap_errors(f"Cannot read {path}", _ACCEPTED):
            vectors = _read(path, limit, TableOptions.checked(encoding=encoding).encoding)
        vectors.name, vectors.inputs = printable(path.name), (path.resolve(),)
    elif path.is_dir() or not looks_like_a_file:
        from unlid.language.vectors.formats.transformer import read_embeddings

        vectors = read_embeddings(os.fspath(source))
    else:
        raise InputError(f"{path} does not exist. {_ACCEPTED}")
    vectors.words, vectors.matrix = vectors.words[:limit], vectors.matrix[:limit]
    vectors.counts = None if vectors.counts is None else vectors.counts[:limit]
    return vectors


def _read(path: Path, limit: int, codec: str) -> Vectors:
    with open_decompressed(path) as file:
        head = file.read(80)
    is_mapped = is_safetensors(head) or is_fasttext(head)
    if is_mapped and is_compressed(path):
        raise InputError(f"{path} is used where it lies on disk. Unpack it first.")
    if is_safetensors(head) and kind_of(path) == MODEL_KIND:
        return read_model_embeddings(path)
    if is_safetensors(head):
        return read_native(path)
    if is_fasttext(head):
        return read_fasttext(path, limit)
    if re.match(rb"\x80[\x02-\x05]", head):
        raise InputError(
            f"{path} is a pickle, which can run code, so unlid does not open it. In gensim, write "
            "it with model.wv.save_word2vec_format."
        )
    from unlid.language.vectors.formats.word2vec import read_word2vec

    with open_decompressed(path) as file:
        return read_word2vec(file, str(path), limit, codec)
