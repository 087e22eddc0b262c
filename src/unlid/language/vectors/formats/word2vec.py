"""word2vec's text and binary formats, and GloVe's text, which has no header."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO

import numpy as np

from unlid.errors import InputError
from unlid.language.vectors.subwords import Matrix
from unlid.language.vectors.vectors import Vectors
from unlid.threads import in_threads, thread_count

MAX_DIM = 65_536

_BLOCK = 2**22  # Bytes parsed at a time, which is also the longest line.
_HEADER = re.compile(rb"\s*(\d+)[ \t]+(\d+)[ \t\r]*\n")
# word2vec's C tools cut a word after 60 or 100 bytes. In a shorter word, a last byte that is not
# UTF-8 is a sign of another encoding.
_MIN_CUT_LENGTH = 48
_UNINDENTED_LINE = re.compile(rb"(?m)^[^\0- ].*")
_UNPRINTABLE = re.compile(rb"[^\s -~]")
_NUMBERS = re.compile(rb"(?i)(?:[ \t]+[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|nan|inf))+\s*")

Piece = tuple[list[bytes], Matrix]


def read_word2vec(file: IO[bytes], name: str, max_words: int, codec: str) -> Vectors:
    head = file.read(_BLOCK).removeprefix(b"\xef\xbb\xbf")
    header = _HEADER.match(head)
    body = head[header.end() :] if header else head
    line = _UNINDENTED_LINE.search(body)  # The row of a blank word looks one number short.
    first = line[0] if line else body.lstrip().partition(b"\n")[0]
    numbers = _NUMBERS.fullmatch(first, len(next(iter(first.split(None, 1)), b"")))
    dim = int(header[2]) if header else len(numbers[0].split()) if numbers else 0
    if not 0 < dim <= MAX_DIM or not body.strip():
        raise InputError(
            f"{name} holds no vectors: its first line is neither a count and a length, nor a word "
            "and its numbers. To make vectors from a text, use `unlid words train`."
        )
    blocks = chain([body], iter(lambda: file.read(_BLOCK), b""))
    is_row = bool(numbers) and len(first.split()) > min(dim, 3)
    is_text = not header or is_row or not _UNPRINTABLE.search(body, 0, 4096)
    pieces = (
        _read_text(blocks, dim, name, head[: len(head) - len(body)].count(b"\n"))
        if is_text
        else _read_binary(blocks, dim)
    )
    words: list[bytes] = []
    values = io.BytesIO()  # It grows in place, so the matrix is never in memory twice.
    for block_words, matrix in pieces:
        words += block_words
        values.write(matrix.data)
        if len(words) >= max_words:
            break
    if header and len(words) != int(header[1]) and len(words) < max_words:
        state = "cut off" if len(words) < int(header[1]) else "damaged"
        raise InputError(
            f"{name} is {state}: it announces {int(header[1]):,} words, and holds {len(words):,}."
        )
    try:
        decoded = [word.decode(codec) for word in words]
    except UnicodeDecodeError:
        decoded = [_decode(word, codec, name, is_text) for word in words]
    return Vectors(decoded, np.frombuffer(values.getbuffer(), np.float32).reshape(-1, dim))


def _decode(word: bytes, codec: str, name: str, is_text: bool) -> str:
    """A long word may end in part of a character, which becomes an escape such as \\xd1."""
    is_whole = len(word) < _MIN_CUT_LENGTH
    try:
        codecs.getincrementaldecoder(codec)().decode(word, final=is_whole)
    except UnicodeDecodeError as error:
        raise InputError(
            f"The word {word[:60]!r} in {name} is not {codec}. Name the words' `encoding`, such as "
            "latin-1."
            + " Or the word before it holds a space, which only the text format allows."
            * (not is_text)
        ) from error
    return word.decode(codec, errors="backslashreplace")


def _read_text(blocks: Iterator[bytes], dim: int, name: str, line: int) -> Iterator[Piece]:
    from unlid.language.vectors.formats.lines import parse_lines

    def whole_lines() -> Iterator[bytes]:
        rest = b""
        for block in blocks:
            end = block.rfind(b"\n") + 1
            if not end and len(rest) > _BLOCK:
                raise InputError(
                    f"{name} has a line of over {_BLOCK // 2**20} MB, so it is not a file of "
                    "vectors."
                )
            yield rest + block[:end] if end else b""
            rest = block[end:] if end else rest + block
        yield rest + b"\n"

    def parse(block: bytes) -> tuple[list[bytes], Matrix, int, bool]:
        spans, matrix, lines, is_valid = parse_lines(np.frombuffer(block, np.uint8), dim)
        return [block[start:end] for start, end in spans.tolist()], matrix, lines, is_valid

    for words, matrix, lines, is_valid in in_threads(parse, whole_lines(), min(8, thread_count())):
        line += lines
        yield words, matrix
        if not is_valid:
            raise InputError(
                f"Line {line + 1:,} of {name} is not a word and {dim} finite numbers. It may be "
                "cut off."
            )


def _read_binary(blocks: Iterator[bytes], dim: int) -> Iterator[Piece]:
    # A word may be empty, or one space. Where rows end in newlines, that tells which.
    word = rb"[^ ]{1,4096}|(?= .{%d}\n)| |" % (4 * dim)
    entry, rest = re.compile(rb"(?s)\n?+(%b) (.{%d})" % (word, 4 * dim)), b""
    for block in chain(blocks, [b""]):
        words, rows, offset, rest = [], [], 0, rest + block
        # An entry at the very end of a block may go on in the next.
        while (match := entry.match(rest, offset)) and (match.end() < len(rest) or not block):
            words.append(match[1])
            rows.append(match[2])
            offset = match.end()
        if len(rest := rest[offset:]) > _BLOCK:
            return
        yield words, np.frombuffer(b"".join(rows), "<f4")
