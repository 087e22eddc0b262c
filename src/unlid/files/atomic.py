"""Writes that leave either the old file or the whole new one, and never replace an input."""

import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from unlid.errors import InputError


def check_destination(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a destination that is a folder or one of the inputs, under any of its names."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file name, such as {path / 'report.html'}.")
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise InputError(f"{path} is an input, which unlid never overwrites. Choose another name.")


def write_atomically(path: Path, content: bytes, fix: str = "Choose another place.") -> None:
    """Write `content` beside `path`, then move it into place. Missing folders are made."""
    draft = path.with_name(f".unlid-{secrets.token_hex(6)}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. {fix}") from error
