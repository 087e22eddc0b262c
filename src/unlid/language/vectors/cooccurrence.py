"""`unlid.cooccurrences`: the word-word co-occurrence matrix."""

from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, get_args
from zipfile import ZipFile

import numpy as np
from scipy.sparse import csr_array, save_npz

from unlid.errors import InputError, check_choice, checked_int
from unlid.files.atomic import replacing
from unlid.files.destinations import check_destination
from unlid.files.naming import mark_for
from unlid.language.choices import Tokens, Weighting
from unlid.language.corpus.corpus import open_corpus
from unlid.language.vectors.embeddings import PathLike
from unlid.language.vectors.training.counting import MAX_WINDOW, count_cooccurrences
from unlid.language.vectors.vectors import Vectors
from unlid.threads import thread_count


@dataclass(frozen=True, eq=False, repr=False)
class Cooccurrences:
    """Co-occurrence counts. `counts["a", "b"]` is that of one pair of words.

    Attributes:
        words: The vocabulary, most frequent first.
        matrix: A symmetric `scipy.sparse.csr_array`, with a row and a column for each word.
        inputs: The corpus's files, which `save` never overwrites.
    """

    words: list[str]
    matrix: Any
    inputs: tuple[Path, ...] = ()

    def __getitem__(self, words: tuple[str, str]) -> float:
        rows = Vectors(self.words, np.arange(len(self.words))[:, None], name="the matrix")
        return float(self.matrix[tuple(rows.row(word) for word in words)])

    def __repr__(self) -> str:
        return f"<Cooccurrences: {len(self.words):,} words, {self.matrix.nnz:,} cells>"

    def save(self, path: PathLike) -> Path:
        """Save as .parquet, with a (word, context, count) row for each cell, or as SciPy's .npz."""
        path = checked_matrix_path(Path(path).expanduser(), self.inputs)
        with replacing(path) as draft, draft.open("w+b") as file:
            if path.suffix.lower() == ".npz":
                self._write_npz(file)
            else:
                self._write_parquet(file, mark_for(path))
        return path

    def _write_npz(self, file: IO[bytes]) -> None:
        save_npz(file, self.matrix, compressed=False)
        with ZipFile(file, "a") as archive, archive.open("words.npy", "w", force_zip64=True) as npy:
            np.save(npy, np.array(self.words, dtype=str))

    def _write_parquet(self, file: IO[bytes], mark: str) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        words, contexts = (
            pa.DictionaryArray.from_arrays(ids, self.words) for ids in self.matrix.tocoo().coords
        )
        table = pa.table({"word": words, "context": contexts, "count": self.matrix.data})
        if mark:
            table = table.replace_schema_metadata({"origin": mark})
        pq.write_table(table, file, compression="zstd")


def checked_matrix_path(path: Path, inputs: tuple[Path, ...]) -> Path:
    check_destination(path, inputs)
    if path.suffix.lower() not in (".parquet", ".npz"):
        raise InputError(f"Cannot tell what to write to {path}. End it in .parquet or .npz.")
    return path


def cooccurrences(
    corpus: Any,
    *,
    window: int = 5,
    weighting: Weighting = "flat",
    min_count: int = 5,
    max_words: int | None = None,
    tokens: Tokens | None = None,
    encoding: str | None = None,
    workers: int | None = None,
) -> Cooccurrences:
    """Count how often each word stands within `window` words of each other.

    A pair at the distance d counts 1 ("flat"), 1 − (d − 1) / window ("linear"), or 1 / d
    ("harmonic"). The other arguments are those of `train_vectors`.
    """
    check_choice("weighting", weighting, get_args(Weighting))
    window, threads = checked_int("window", window, 1, MAX_WINDOW), thread_count(workers)
    with open_corpus(
        corpus,
        min_count=min_count,
        max_words=max_words,
        tokens=tokens,
        encoding=encoding,
        threads=threads,
    ) as text:
        matrix = count_cooccurrences(text, window, weighting, threads)
    # Transposing the symmetric matrix sorts each row's indices.
    return Cooccurrences(text.words, csr_array(matrix.T), tuple(text.files))
