"""Compressed files, opened as the one file that they hold."""

import bz2
import gzip
import lzma
import sys
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import IO, cast

from unlid.errors import InputError
from unlid.files.atomic import replacing

_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def inner_suffix(path: Path) -> str:
    """Such as ".csv" for both a.csv and a.csv.gz."""
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            return Path(_member(archive)).suffix.lower()
    return (path.with_suffix("") if is_compressed(path) else path).suffix.lower()


def open_decompressed(path: Path) -> IO[bytes]:
    """Open a file for reading, decompressing it if its suffix says so."""
    match path.suffix.lower():
        case ".gz":
            return cast(IO[bytes], gzip.open(path))
        case ".bz2":
            return bz2.open(path)
        case ".xz":
            return lzma.open(path)
        case ".zst":
            if sys.version_info >= (3, 14):
                from compression import zstd
            else:
                from backports import zstd
            return cast(IO[bytes], zstd.open(path))
        case ".zip":
            with zipfile.ZipFile(path) as archive:
                return archive.open(_member(archive))
    return path.open("rb")


def is_damage(error: Exception) -> bool:
    """Whether decompression failed on corrupt data, as on a wrong checksum."""
    kinds = (EOFError, gzip.BadGzipFile, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
    is_bz2 = isinstance(error, OSError) and str(error) == "Invalid data stream"
    return isinstance(error, kinds) or is_bz2 or type(error).__name__ == "ZstdError"


def check_compression(path: Path, may_be_packed: bool) -> None:
    if is_compressed(path) and not (may_be_packed and path.suffix.lower() == ".gz"):
        fix = "End it in .gz" if may_be_packed else "unlid's own format is used where it lies"
        raise InputError(f"Cannot compress {path}. {fix}.")


def write_blocks(path: Path, blocks: Iterable[bytes]) -> None:
    """Write the blocks atomically, with gzip if the suffix says so."""
    with (
        replacing(path) as draft,
        draft.open("wb") as raw,
        gzip.GzipFile("", "wb", 4, raw, 0) if is_compressed(path) else nullcontext(raw) as file,
    ):
        file.writelines(blocks)


def _member(archive: zipfile.ZipFile) -> str:
    names = [
        name for name in archive.namelist() if name[-1] != "/" and Path(name).name[0] != "."
    ]  # Without folders, and the hidden files that macOS adds.
    if len(names) != 1:
        raise InputError(f"{archive.filename} holds {len(names)} files. Unpack it, and name one.")
    return names[0]
