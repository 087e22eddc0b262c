"""Writes that leave either the old file or the whole new one, and never replace an input."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from unlid.errors import InputError

_ELSEWHERE = "Choose another place."


def check_destination(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a destination that is a folder or one of the inputs, under any of its names."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file name, such as {path / 'report.html'}.")
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise InputError(f"{path} is an input, which unlid never overwrites. Choose another name.")


def write_atomically(path: Path, content: bytes, fix: str = _ELSEWHERE) -> None:
    with replacing(path, fix) as draft:
        draft.write_bytes(content)


@contextmanager
def replacing(path: Path, fix: str = _ELSEWHERE) -> Iterator[Path]:
    """A file to write beside `path`, which then moves into place. Missing folders are made."""
    draft = path.with_name(f".unlid-{secrets.token_hex(6)}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. {fix}") from error
