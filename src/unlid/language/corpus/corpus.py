"""A corpus, encoded once into a temporary file so that it may exceed memory."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, count, islice
from pathlib import Path
from threading import Lock
from typing import IO, Any

import numpy as np

from unlid import progress
from unlid.errors import InputError, check_choice, whole_number
from unlid.estimates import Flags, Integers
from unlid.language.choices import Tokens
from unlid.language.corpus.sources import open_source
from unlid.language.corpus.splitting import BREAK, Ids, expand, split
from unlid.language.corpus.tokens import fitting_tokens, folded, words_of
from unlid.language.threads import ranges
from unlid.threads import in_threads

MAX_DISTINCT = 30_000_000
RARE = -2  # Stands for a word that is not in the vocabulary, where those are kept.
MARKS = ("<s>", "</s>")  # Some corpora have these around each sentence.

_BLOCK = 2**20


@dataclass(eq=False)
class Corpus:
    name: str
    files: list[Path]
    notes: list[str]
    tokens: Tokens
    words: list[str]  # The commonest first.
    counts: Integers
    total: int  # With the words that are not in the vocabulary.
    length: int  # Of the stream, with its breaks.
    _file: IO[bytes]
    _lock: Lock = field(default_factory=Lock)

    def read(self, start: int, stop: int) -> Ids:
        """A stretch of the stream, in which each line ends in a `BREAK`."""
        found = np.empty(min(stop, self.length) - start, np.int32)
        with self._lock:
            self._file.seek(4 * start)
            self._file.readinto(found)  # type: ignore[attr-defined]
        return found


@contextmanager
def open_corpus(
    source: Any,
    *,
    min_count: int,
    max_words: int | None = None,
    tokens: Tokens | None = None,
    encoding: str | None = None,
    whole: bool = False,
    threads: int = 1,
) -> Iterator[Corpus]:
    """A `whole` corpus keeps its punctuation, and its rare words as `RARE`."""
    min_count = whole_number("min_count", min_count, 1, 10**9)
    max_words = whole_number("max_words", max_words or MAX_DISTINCT, 2, MAX_DISTINCT)
    check_choice("tokens", tokens, [None, "spaces", "words"])
    opened = open_source(source, encoding)
    first = next(opened.blocks, "")
    tokens = tokens or (fitting_tokens(first) if opened.files else "spaces")
    with tempfile.TemporaryFile() as file:
        try:
            words, counts = _encode(chain([first], opened.blocks), tokens, whole, threads, file)
        except OSError as error:
            raise InputError(
                f"Cannot keep the corpus in {tempfile.gettempdir()}: {error.strerror}. It takes "
                "4 bytes a word. Set TMPDIR to a larger disk."
            ) from error
        marks = [words.index(each) for each in MARKS if each in words]
        counts[marks] = 0
        order = np.argsort(-counts, kind="stable")[:max_words]
        order = order[counts[order] >= min_count]
        if len(order) < 2:
            raise _too_few(opened.name, len(words), min_count)
        places = np.full(len(words) + 1, RARE, np.int32)
        places[order], places[[*marks, BREAK]] = np.arange(len(order)), BREAK
        kept = [words[each] for each in order.tolist()]
        del words
        name, total, length = opened.name, int(counts.sum()), file.tell() // 4
        corpus = Corpus(
            name, opened.files, opened.notes, tokens, kept, counts[order], total, length, file
        )
        written, last = 0, BREAK
        for start, stop in ranges(length, _BLOCK):
            block = places.take(corpus.read(start, stop))
            block = without_empty_lines(block if whole else block[block != RARE], BREAK, last)
            last = block[-1] if len(block) else last
            file.seek(written)
            written += file.write(block.data)
        corpus.length = written // 4
        yield corpus


def without_empty_lines(stream: Ids, end: int, before: int) -> Ids:
    is_end: Flags = stream == end
    follows_end: Flags = np.concatenate([[before == end], is_end])[:-1]
    return stream[~(is_end & follows_end)]


def _encode(
    blocks: Iterator[str], tokens: Tokens, marks: bool, threads: int, file: IO[bytes]
) -> tuple[list[str], Integers]:
    """Words are numbered as they first appear."""
    index: dict[str, int] = defaultdict(count().__next__)
    counts, seen = np.zeros(0, np.int64), 0
    for ids, pieces in in_threads(split, blocks, min(threads, 4)):
        words, starts = pieces, np.arange(len(pieces) + 1)
        if tokens == "words":
            lines = islice(folded("\n".join(pieces)).split("\n"), len(pieces))
            cut = [words_of(each, marks=marks) for each in lines]
            words, starts = [*chain.from_iterable(cut)], np.cumsum([0, *map(len, cut)])
        numbers = np.fromiter(map(index.__getitem__, words), np.int32, len(words))
        if len(index) > MAX_DISTINCT:
            raise InputError(
                f"The corpus has over {MAX_DISTINCT:,} distinct words. Clean or cut it."
            )
        if len(index) > len(counts):
            counts = np.concatenate([counts, np.zeros(len(index), np.int64)])
        seen += file.write(expand(ids, starts, numbers, counts).data) // 4
        progress.step(f"Reading the corpus: {seen:,} words")
    file.flush()
    return list(index), counts[: len(index)]


def _too_few(name: str, distinct: int, min_count: int) -> InputError:
    if distinct < 2:
        return InputError(f"{name} has fewer than two different words. Give more text.")
    return InputError(
        f"Fewer than two words occur {min_count} times in {name}. Lower `min_count`, or give more "
        "text."
    )
