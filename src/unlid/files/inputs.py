"""One picture or text to explain, however it was handed over: a path, bytes or a file object."""

import io
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unlid.errors import InputError, wrap_errors
from unlid.files.texts import MAX_CHARACTERS, checked_text, decode_text, is_text_file, read_text

MAX_BYTES = 2**31

# A `Path` keeps one of the two slashes. A single letter is a drive.
_URL = re.compile(r"(?i)[a-z][a-z\d+]+:[/\\]|data:\w+/|www\.[^/\\]+\.\w+[/\\]")
_TABLE = re.compile(
    r"(?i)\.([ct]sv|parquet|pq|ndjson|jsonl|xls[xmb]?|ods)(\.(gz|bz2|xz|zst|zip))?$"
)


@dataclass(frozen=True, eq=False)
class Input:
    """A `text`, or else a `picture` as `read_image` takes it; and the `path` of any file."""

    text: str | None = None
    picture: Any = None
    path: Path | None = None

    @classmethod
    def of(cls, source: Any, encoding: str | None = None) -> "Input":
        """Bytes are a picture's, unless they come with an `encoding` or from a text file."""
        if isinstance(source, str | os.PathLike):
            return cls._of_path(source, encoding)
        if isinstance(source, list | tuple) and any(map(_is_whole_input, source[:1])):
            raise InputError(
                "`unlid.explain` takes one input. Call it for each, or give the list to "
                "`unlid.study`."
            )
        path = path_of(source)
        content = read_whole(source) if is_file_object(source) else source
        if isinstance(content, str):
            name = path.name if path else "The file"
            text = re.sub(r"\r\n?", "\n", content).removeprefix("\ufeff")
            return cls(checked_text(text, name).rstrip(), path=path)
        if is_bytes(content) and (encoding or (path and is_text_file(path))):
            name = path.name if path else "The file"
            return cls(decode_text(io.BytesIO(content), name, encoding), path=path)
        return cls(picture=content, path=path)

    @classmethod
    def _of_path(cls, source: "str | os.PathLike[str]", encoding: str | None) -> "Input":
        refuse_url(source)
        path = Path(os.path.expanduser(source))  # noqa: PTH111 (pathlib fails on ~unknown)
        if os.path.isdir(path):  # noqa: PTH112 (a name may be too long for pathlib)
            raise InputError(
                f"{source} is a folder. To sum up all that it holds, run: unlid study {source}. "
                f"For a report each, name its files, as in {path / '*.jpg'}."
            )
        if not os.path.lexists(path) and not path.suffix[1:].isalnum() and " " in str(source):
            start = " ".join(str(source).split())[:60]
            raise InputError(
                f"The file “{start}” does not exist. If that is a text, give it as `text`."
            )
        if is_text_file(path):
            return cls(read_text(path, encoding), path=path)
        return cls(picture=path, path=path)


def is_frame(source: object) -> bool:
    is_pandas = hasattr(source, "iloc") and hasattr(source, "columns")
    is_arrow = hasattr(source, "__arrow_c_stream__") and not hasattr(source, "dtype")
    return is_pandas or is_arrow or hasattr(source, "collect_schema")


def is_table(source: object) -> bool:
    """A frame, or a path whose ending leaves no doubt."""
    return is_frame(source) or (
        isinstance(source, str | os.PathLike) and bool(_TABLE.search(str(source)))
    )


def is_url(name: object) -> bool:
    return bool(_URL.match(str(name))) and not os.path.lexists(str(name))


def refuse_url(name: object) -> None:
    """The address is not repeated, since it may hold a token."""
    if is_url(name):
        raise InputError(
            "That is a URL, and unlid downloads no inputs. Save the file first, as with "
            "curl -LO URL, and give its path."
        )


def is_bytes(value: object) -> bool:
    return isinstance(value, bytes | bytearray | memoryview)


def is_file_object(value: object) -> bool:
    return callable(getattr(value, "read", None))


def path_of(source: object) -> Path | None:
    """Where a PIL image or a file object came from, if it says."""
    name = getattr(source, "filename", None)
    name = name or (getattr(source, "name", None) if is_file_object(source) else None)
    is_path = isinstance(name, str | os.PathLike) and name and not str(name).startswith("<")
    return Path(str(name)) if is_path else None


def read_whole(file: Any) -> bytes | str:
    """All of it, also if it was read before. Its position is put back, and it stays open."""
    is_text = isinstance(file, io.TextIOBase)
    fix = 'Open a picture with "rb", and a text with its encoding. Keep it open for the call.'
    with wrap_errors("Cannot read the file object", fix):
        can_seek = getattr(file, "seekable", lambda: hasattr(file, "seek"))()
        position = _position(file) if can_seek else None
        if can_seek:
            file.seek(0)
        pieces, left = [], MAX_CHARACTERS + 1 if is_text else MAX_BYTES + 1
        while left > 0 and (piece := file.read(min(left, 2**24))):
            pieces.append(piece)
            left -= len(piece)
        if position is not None:
            file.seek(position)
    if not pieces:
        raise InputError("The file object is empty, or was read before and cannot be rewound.")
    if left <= 0 and not is_text:
        raise InputError(f"The file object holds over {MAX_BYTES // 2**30} GB. Give a smaller one.")
    return "".join(pieces) if isinstance(pieces[0], str) else b"".join(pieces)


def _position(file: Any) -> int | None:
    try:
        return int(file.tell())
    except OSError:  # A text file in the midst of a loop over its lines.
        return None


def _is_whole_input(value: object) -> bool:
    is_named = isinstance(value, str | os.PathLike)
    return is_named or is_bytes(value) or is_file_object(value) or hasattr(value, "getexif")
