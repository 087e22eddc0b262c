"""One model's explanations on disk, in small Parquet files that are each whole or absent."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from unlid.explanation.study.items import Medium
from unlid.files.atomic import write_atomically

VECTOR_SIZE = 128
FIGURES = ("influence", "ir", "irp", "npir", "npirp")

_NUMBERS = pa.list_(pa.float64())
_SHARED = {"key": pa.string(), "answer": pa.int32(), "probability": pa.float64()}
_SHARED |= dict.fromkeys(FIGURES, _NUMBERS)  # For each feature, in the explanation's order.
_CHANGE = pa.struct({"start": pa.int32(), "end": pa.int32(), "new": pa.string()})
_SWAP = {
    "topic": pa.string(),
    "changes": pa.list_(_CHANGE),
    "probability": pa.float64(),
    "answer": pa.int32(),
    "flips": pa.bool_(),
}
_COLUMNS = {
    "photos": {
        "share": _NUMBERS,
        "vectors": pa.binary(),  # Regions × VECTOR_SIZE, in float16.
        "thumbnail": pa.binary(),  # JPEG.
        "regions": pa.binary(),  # A PNG of each pixel's region.
        "box": _NUMBERS,
        "painted": pa.float64(),  # The probability with the strongest region painted over.
    },
    "texts": {
        "word": pa.list_(pa.string()),
        "strongest_npir": pa.float64(),  # Of the most influential feature.
        "strongest_spans": pa.list_(pa.int32()),  # Starts and ends in turn.
        "strongest_words": pa.list_(pa.string()),
        "strongest_phrases": pa.list_(pa.string()),
        "is_cut": pa.bool_(),
        "swaps": pa.list_(pa.struct(_SWAP)),
    },
}


def parquet(table: pa.Table) -> bytes:
    buffer = pa.BufferOutputStream()
    pq.write_table(table, buffer, compression="zstd", write_page_checksum=True)
    return bytes(buffer.getvalue())


def to_shard(rows: Sequence[dict[str, Any]], medium: Medium) -> bytes:
    return parquet(pa.Table.from_pylist(rows, pa.schema(_SHARED | _COLUMNS[medium])))


class Shards:
    """The shards in one model's `folder`. `paths` has the file of each stored key."""

    def __init__(self, folder: Path, medium: Medium) -> None:
        """A shard that cannot be read counts as absent, so its items are explained again."""
        self.folder = folder
        self._schema = pa.schema(_SHARED | _COLUMNS[medium])
        self.paths: dict[str, Path] = {}  # Of each key.
        for path in sorted((folder / "shards").glob("*.parquet")):
            try:
                keys = _read(path, self._schema.names)["key"].to_pylist()
            except (OSError, KeyError, pa.ArrowException):
                continue
            self.paths.update(dict.fromkeys(keys, path))

    def add(self, keys: Sequence[str], shard: bytes) -> None:
        if keys:
            name = hashlib.sha256("".join(keys).encode()).hexdigest()[:20]
            path = self.folder / "shards" / f"{name}.parquet"
            write_atomically(path, shard, "Mend that, and the same command goes on from here.")
            self.paths.update(dict.fromkeys(keys, path))

    def table(self, keys: Sequence[str], columns: Sequence[str] | None = None) -> pa.Table:
        """A row for each key, in their order. A column that an earlier format lacks is null."""
        pieces = [self._schema.empty_table().select(columns or self._schema.names)]
        places: dict[str, int] = {}
        for piece in self._pieces(keys, columns or self._schema.names):
            first = len(places)
            places.update((key, first + at) for at, key in enumerate(piece["key"].to_pylist()))
            pieces.append(
                piece.select([n for n in pieces[0].column_names if n in piece.schema.names])
            )
        order = pa.array([places[key] for key in keys], pa.int64())
        return pa.concat_tables(pieces, promote_options="default").take(order).combine_chunks()

    def _pieces(self, keys: Iterable[str], columns: Sequence[str]) -> Iterator[pa.Table]:
        wanted: dict[Path, set[str]] = {}
        for key in keys:
            wanted.setdefault(self.paths[key], set()).add(key)
        for path, own in wanted.items():
            piece = _read(path, [*dict.fromkeys(["key", *columns])])
            is_wanted = [key in own for key in piece["key"].to_pylist()]
            yield piece if all(is_wanted) else piece.filter(is_wanted)


def _read(path: Path, columns: Sequence[str]) -> pa.Table:
    with pq.ParquetFile(
        pa.BufferReader(path.read_bytes()), page_checksum_verification=True
    ) as file:
        return file.read(columns, use_threads=False)
