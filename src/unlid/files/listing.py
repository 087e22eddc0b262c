"""The files that folders, patterns and names stand for."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from unlid.errors import InputError


def files_in(paths: Iterable[Path]) -> list[Path]:
    """In order, without hidden files and those that macOS adds to a ZIP. Links keep their names."""
    files = {Path(os.path.abspath(file)) for path in paths for file in _files(path)}  # noqa: PTH100
    return sorted(each for each in files if "__MACOSX" not in each.parts)


def _files(path: Path) -> Iterable[Path]:
    if path.is_dir():
        return _walk(path, set())
    if os.path.exists(path):  # noqa: PTH110 (a text given in error may be too long for pathlib)
        return [path]
    if matches := glob.glob(str(path), recursive=True):  # noqa: PTH207
        return [file for each in matches for file in _files(Path(each))]
    raise InputError(
        f"No file matches {path}."
        if glob.has_magic(str(path))
        else f"{path} does not exist. Give a file, a folder or a pattern."
    )


def _walk(folder: Path, above: set[Path]) -> Iterable[Path]:
    """Links to folders are followed, unless they lead back up."""
    if (real := folder.resolve()) in above:
        return
    try:
        entries = [each for each in os.scandir(folder) if each.name[0] != "."]
    except OSError as error:
        raise InputError(f"Cannot list {folder}: {error.strerror}.") from error
    for each in entries:
        if not each.is_dir():
            yield Path(each.path)
        elif not each.name.endswith(".study"):
            yield from _walk(Path(each.path), above | {real})
