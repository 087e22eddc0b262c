"""Reading text files, validating texts, and text pairs."""

import io
import re
from pathlib import Path
from typing import IO

from unlid.errors import InputError, wrap_errors

Span = tuple[int, int]
Text = str | tuple[str, str]  # One text, or a pair.

MAX_CHARACTERS = 1_000_000

_SUFFIXES = (".txt", ".text", ".md", ".markdown", ".rst", ".eml", ".log")
# From a path's root to its last separator. A folder's name may hold spaces.
_FOLDERS = re.compile(
    r"""(?<![^\s'"(\[=])(?:file://|[A-Za-z]:|~\w*|\.\.?)?[/\\](?!\s)(?:[^'":\n]*[/\\])?"""
)
OTHER_ENCODING = "If it is text, name its `encoding`, such as cp1252 or utf-16."


def joined(text: Text) -> str:
    """A text, or a pair joined by a newline. Offsets into a pair refer to this string."""
    return text if isinstance(text, str) else "\n".join(text)


def sides(text: Text) -> list[Span]:
    """Where each text of a pair, or the one text, lies in the joined text."""
    if isinstance(text, str):
        return [(0, len(text))]
    return [(0, len(text[0])), (len(text[0]) + 1, len(joined(text)))]


def from_sides(texts: list[str]) -> Text:
    return texts[0] if len(texts) == 1 else (texts[0], texts[1])


def is_text_file(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def skipping_bom(codec: str) -> str:
    """The codec to read with, so that a UTF-8 byte-order mark is dropped."""
    return "utf-8-sig" if codec == "utf-8" else codec


def read_text(path: Path, encoding: str | None = None, fix: str = OTHER_ENCODING) -> str:
    """Read with universal newlines, and drop a byte-order mark and trailing whitespace."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the name.")
    with wrap_errors(f"Cannot read {path}"), path.open("rb") as file:
        return decode_text(file, str(path), encoding, fix)


def decode_text(
    file: IO[bytes], name: str, encoding: str | None = None, fix: str = OTHER_ENCODING
) -> str:
    with (
        wrap_errors(f"Cannot read {name} as {encoding or 'UTF-8'} text", fix),
        io.TextIOWrapper(file, encoding or "utf-8") as stream,
    ):
        text = stream.read(MAX_CHARACTERS + 1)
    if "\0" in text:
        raise InputError(f"{name} is not {encoding or 'UTF-8'} text. {fix}")
    return checked_text(text.removeprefix("\ufeff"), name).rstrip()


def checked_text(text: object, name: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"{name} must be one string, not a {type(text).__name__}.")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{name} has over {MAX_CHARACTERS:,} characters. Give a part of it.")
    if not text.strip():
        raise InputError(f"{name} is empty. Give some words.")
    with wrap_errors(f"{name} holds bytes that are not text", "Give it as UTF-8."):
        text.encode()
    return str(text)


def printable(name: str) -> str:
    """Replace the surrogates that undecodable bytes leave in a file's name."""
    return name.encode(errors="replace").decode()


def without_folders(message: str) -> str:
    """An error's text, fit for a report: of each path in it, only the file's name is left."""
    return printable(_FOLDERS.sub("", message))
