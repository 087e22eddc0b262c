"""Expanding folders and glob patterns into files."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from unlid.errors import InputError


def files_in(paths: Iterable[Path]) -> list[Path]:
    """The files, sorted, without hidden ones and macOS's ZIP metadata. Symlinks stay as named."""
    files = {Path(os.path.abspath(file)) for path in paths for file in _files(path)}  # noqa: PTH100
    return sorted(file for file in files if "__MACOSX" not in file.parts)


def _files(path: Path) -> Iterable[Path]:
    if path.is_dir():
        return _walk(path, set())
    if os.path.exists(path):  # noqa: PTH110 (a text given in error may be too long for pathlib)
        return [path]
    if matches := glob.glob(str(path), recursive=True):  # noqa: PTH207
        return [file for match in matches for file in _files(Path(match))]
    raise InputError(
        f"No file matches {path}."
        if glob.has_magic(str(path))
        else f"{path} does not exist. Give a file, a folder or a pattern."
    )


def _walk(folder: Path, ancestors: set[Path]) -> Iterable[Path]:
    """Walk a folder recursively. Symlinks to folders are followed, unless they form a cycle."""
    if (real := folder.resolve()) in ancestors:
        return
    try:
        entries = [entry for entry in os.scandir(folder) if entry.name[0] != "."]
    except OSError as error:
        raise InputError(f"Cannot list {folder}: {error.strerror}.") from error
    for entry in entries:
        if not entry.is_dir():
            yield Path(entry.path)
        elif not entry.name.endswith(".study"):
            yield from _walk(Path(entry.path), ancestors | {real})
