"""The files that a path, a pattern or a list of them stands for."""

import glob
import os
from pathlib import Path
from typing import Any

from unlid.errors import InputError
from unlid.files.texts import printable


def table_paths(source: Any) -> list[Path]:
    """Each file once, however many times it is named."""
    given = source if isinstance(source, list | tuple) else [source]
    if not given or not all(isinstance(name, str | os.PathLike) for name in given):
        raise InputError("Give a file's path, a list of paths, or a pandas, Polars or Arrow frame.")
    found = [path for name in given for path in _matches(Path(name).expanduser())]
    return list({path.resolve(): path for path in found}.values())


def _matches(path: Path) -> list[Path]:
    shown = printable(str(path))
    if path.is_dir():
        raise InputError(f"{shown} is a folder. Give a file, or a pattern such as '{shown}/*.csv'.")
    if path.exists():
        return [path]
    matches = map(Path, sorted(glob.glob(str(path), recursive=True)))  # noqa: PTH207
    # Excel leaves a ~$ file beside each open workbook.
    if files := [match for match in matches if match.is_file() and not match.name.startswith("~$")]:
        return files
    pattern = glob.has_magic(str(path))
    raise InputError(f"No file matches {shown}." if pattern else f"{shown} does not exist.")
