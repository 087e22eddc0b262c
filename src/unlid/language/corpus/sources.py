"""A corpus's text, a block at a time."""

import io
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from unlid.errors import InputError, wrap_errors
from unlid.files.compression import inner_suffix, open_decompressed
from unlid.files.listing import files_in
from unlid.files.tables.options import TableOptions
from unlid.files.tables.part import counted
from unlid.files.texts import OTHER_ENCODING, is_text_file, printable, skipping_bom

BLOCK = 2**22  # Characters. Larger blocks take more memory, and repeat fewer dictionary look-ups.

UNICODE_SPACES = "\xa0\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"  # For a character class.

_OTHER_SPACE = re.compile(f"[{UNICODE_SPACES}]")


@dataclass(frozen=True)
class Source:
    name: str
    files: list[Path]
    blocks: Iterator[str]  # Each ends between two words.
    notes: list[str]


def open_source(source: Any, encoding: str | None = None, *, verbatim: bool = False) -> Source:
    """Open a file, folder or pattern, a list of them, or sentences as lists of words.

    Unless `verbatim`, the text is normalised, and its last line is ended.
    """
    given = [source] if isinstance(source, str | os.PathLike) else source
    if not isinstance(given, Iterable):
        raise InputError("Give a text file, a folder, a pattern, or lists of words.")
    if not (isinstance(given, list | tuple) and given and all(map(_is_path, given))):
        return Source("lists of words", [], _in_blocks(_sentences(given), verbatim), [])
    paths = [Path(name).expanduser() for name in given]
    files: list[Path] = []
    skipped = 0
    for path in paths:
        found = files_in([path])
        chosen = [file for file in found if _is_text(file) or not path.is_dir()]
        files, skipped = files + chosen, skipped + len(found) - len(chosen)
    if not (files := [*dict.fromkeys(files)]):
        raise InputError(f"{paths[0]} holds no text files. Name the files, or give a pattern.")
    codec = TableOptions.checked(encoding=encoding).encoding
    texts = (text_blocks(file, codec, end_line=not verbatim or file != files[-1]) for file in files)
    blocks = _in_blocks(chain.from_iterable(texts), verbatim)
    name = printable(paths[0].absolute().name) + f" and {len(paths) - 1:,} more" * (len(paths) > 1)
    notes = [f"Passed over {counted(skipped, 'file')} of other kinds."] * bool(skipped)
    return Source(name, files, blocks, notes)


def _is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def _is_text(path: Path) -> bool:
    with wrap_errors(f"Cannot read {path}"):
        suffix = inner_suffix(path)
    return not suffix or is_text_file(Path(f"a{suffix}"))


def text_blocks(
    path: Path, codec: str = "utf-8", *, end_line: bool = True, fix: str = OTHER_ENCODING
) -> Iterator[str]:
    """A file's text in blocks, with universal newlines. `end_line` adds a missing last one."""
    with (
        wrap_errors(f"Cannot read {path} as {codec} text", fix),
        io.TextIOWrapper(open_decompressed(path), skipping_bom(codec)) as file,
    ):
        rest, lacks_newline = "", False
        while chunk := file.read(BLOCK):
            if "\0" in chunk:
                raise InputError(f"{path} is not {codec} text. {fix}")
            end = chunk.rfind("\n") + 1 or chunk.rfind(" ") + 1 or len(chunk)
            yield rest + chunk[:end]
            rest, lacks_newline = chunk[end:], chunk[-1] != "\n"
        if lacks_newline:
            yield rest + "\n" * end_line


def _sentences(sentences: Iterable[Any]) -> Iterator[str]:
    for sentence in sentences:
        if isinstance(sentence, str):
            raise InputError("Give each sentence as a list of words, or save the text as a file.")
        with wrap_errors("A sentence is not a list of words"):
            words = [*filter(None, sentence)]
            line = " ".join(words)
            line.encode()
        if len(line.encode().split()) != len(words) or "\n" in line:
            raise InputError(f"A word holds a space, in “{line[:60]}”. Join its parts with _.")
        yield line + "\n"


def _in_blocks(pieces: Iterable[str], verbatim: bool) -> Iterator[str]:
    """Concatenate small files and sentences into blocks."""
    gathered: list[str] = []
    size, finish = 0, str if verbatim else _normalize_text
    for piece in pieces:
        gathered.append(piece)
        if (size := size + len(piece)) > BLOCK // 2:
            yield finish("".join(gathered))
            gathered, size = [], 0
    if gathered:
        yield finish("".join(gathered))


def _normalize_text(text: str) -> str:
    """Apply NFC normalisation, and turn every Unicode space into an ASCII one."""
    return text if text.isascii() else _OTHER_SPACE.sub(" ", unicodedata.normalize("NFC", text))
