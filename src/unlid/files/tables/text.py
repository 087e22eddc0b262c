"""Text files as UTF-8, and the private copies made of those that DuckDB cannot read in place."""

import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from unlid.errors import InputError
from unlid.files.compression import is_compressed, open_decompressed
from unlid.files.texts import printable, skipping_bom


class Scratch:
    """A folder that only this user can read. It is made when first needed."""

    def __init__(self) -> None:
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def new_file(self) -> Path:
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="unlid-")
        return Path(self._folder.name, secrets.token_hex(6))

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()


@contextmanager
def opened_text(path: Path, encoding: str, label: str) -> Iterator[IO[str]]:
    codec = skipping_bom(encoding)
    try:
        with path.open(encoding=codec, newline="") as file:
            yield file
    except UnicodeError:
        raise wrong_encoding(label, encoding) from None


def wrong_encoding(label: str, encoding: str) -> InputError:
    return InputError(
        f"{label} is not {encoding.upper()} text. Name its encoding with `encoding`: Excel on "
        "Windows writes cp1252, and its “Unicode text” is utf-16."
    )


def plain_file(path: Path, scratch: Scratch) -> Path:
    """The file under a name that DuckDB can open. Unpacking it whole verifies its checksum."""
    if is_compressed(path):
        with open_decompressed(path) as source, (copy := scratch.new_file()).open("wb") as target:
            shutil.copyfileobj(source, target, 2**20)
        return copy
    name = path.absolute().as_posix()
    if printable(name) == name and "\\" not in name:
        return path
    (link := scratch.new_file()).symlink_to(path.absolute())
    return link


def as_utf8(path: Path, encoding: str, label: str, scratch: Scratch, copy: bool = False) -> Path:
    """The file itself if it is UTF-8, and otherwise a copy that is."""
    if not copy and encoding == "utf-8":
        return path
    plain = scratch.new_file()
    with (
        opened_text(path, encoding, label) as source,
        plain.open("w", encoding="utf-8", newline="") as target,
    ):
        shutil.copyfileobj(source, target, 2**20)
    return plain
