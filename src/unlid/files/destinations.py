"""Checks that an output path may and can be written, made before the work that fills it."""

import errno
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from unlid.errors import InputError

ELSEWHERE = "Choose another place."
LONGEST_NAME = 255  # Bytes, on every common file system.
QUEUE_COLUMNS = ("rank", "table_row", "score", "verdict")  # Of a reviewers' queue.

_HEAD = 2**14  # Bytes in which a queue's header is looked for.
_WRITE_BITS = 0o222


def check_destination(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse an input, under any of its names, and whatever cannot be written or replaced."""
    with write_errors(path):
        if any(len(os.fsencode(part)) > LONGEST_NAME for part in path.parts):
            raise OSError(errno.ENAMETOOLONG, os.strerror(errno.ENAMETOOLONG))
        if path.is_file() and any(_is_same(path, source) for source in inputs):
            raise InputError(
                f"{path} is an input, which unlid never overwrites. Choose another name."
            )
        check_replaceable(path)
        _try_folder(next(filter(os.path.lexists, path.absolute().parents)))


def check_replaceable(path: Path) -> None:
    """Only an ordinary, writable file that holds no reviewers' work is ever replaced."""
    if not path.exists():
        return
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file name, such as {path / 'report.html'}.")
    if not path.is_file():
        raise InputError(f"{path} is a device or a pipe. Give the name of a file.")
    if not (path.stat().st_mode & _WRITE_BITS and os.access(path, os.W_OK)):
        raise InputError(
            f"{path} is read-only, so it stays. Choose another name, or make it writable."
        )
    if _is_queue(path):
        raise InputError(
            f"{path} is a reviewers' queue, which unlid never overwrites. Choose another name."
        )


@contextmanager
def write_errors(path: Path, fix: str = ELSEWHERE) -> Iterator[None]:
    """Turn an `OSError` into an `InputError` that names the path."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. {fix}") from error


def _is_same(path: Path, other: Path) -> bool:
    with suppress(OSError, ValueError):  # What was given as an input may be no file's name.
        return path.samefile(os.path.expanduser(other))  # noqa: PTH111
    return False


def _try_folder(folder: Path) -> None:
    # Modes do not stop root, so they are read too. Some systems ship / and /root without write
    # bits, and on Windows a folder's mean nothing.
    is_exempt = os.name != "posix" or str(folder) in ("/", "/root")
    if folder.is_dir() and not is_exempt and not folder.stat().st_mode & _WRITE_BITS:
        raise OSError(errno.EACCES, "Its folder is read-only")
    with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
        probe.write(b"0")


def _is_queue(path: Path) -> bool:
    """Whether it is a reviewers' queue, even with another separator, encoding or column order."""
    with path.open("rb") as file:
        head = file.read(_HEAD).replace(b"\0", b"").decode("ascii", "ignore").lower()
    rows = (re.split("[,;|\t]", line) for line in head.splitlines() if "verdict" in line)
    return any(
        {"table_row", "verdict"} <= {cell.strip('" ').replace(" ", "_") for cell in row}
        for row in rows
    )
