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
from unlid.errors import InputError, check_choice, checked_int
from unlid.estimates import Flags, Integers
from unlid.language.choices import Tokens
from unlid.language.corpus.sources import open_source
from unlid.language.corpus.splitting import LINE_END, Ids, expand, split
from unlid.language.corpus.tokens import detect_tokens, fold_case, split_words
from unlid.threads import block_ranges, in_threads

MAX_DISTINCT = 30_000_000
OOV = -2  # The id of an out-of-vocabulary word, where those are kept.
SENTENCE_MARKERS = ("<s>", "</s>")  # Some corpora have these around each sentence.

_BLOCK = 2**20  # Tokens renumbered at a time. More take more memory and fewer reads.


@dataclass(eq=False)
class Corpus:
    """A tokenized corpus.

    Attributes:
        name: What reports call it.
        files: The files that were read.
        notes: What a report should say about the reading.
        tokens: How the text was tokenized.
        words: The vocabulary, most frequent first.
        counts: Each word's frequency.
        total: The number of tokens, including out-of-vocabulary ones.
        length: The length of the stream of ids, including line ends.
    """

    name: str
    files: list[Path]
    notes: list[str]
    tokens: Tokens
    words: list[str]
    counts: Integers
    total: int
    length: int
    _file: IO[bytes]
    _lock: Lock = field(default_factory=Lock)

    def read(self, start: int, stop: int) -> Ids:
        """The token ids from `start` to `stop`. Each line ends in `LINE_END`."""
        ids = np.empty(min(stop, self.length) - start, np.int32)
        with self._lock:
            self._file.seek(4 * start)
            self._file.readinto(ids)  # type: ignore[attr-defined]
        return ids


@contextmanager
def open_corpus(
    source: Any,
    *,
    min_count: int,
    max_words: int | None = None,
    tokens: Tokens | None = None,
    encoding: str | None = None,
    keep_all: bool = False,
    threads: int = 1,
) -> Iterator[Corpus]:
    """Tokenize a corpus and build its vocabulary.

    With `keep_all`, as for a language model, punctuation stays and out-of-vocabulary words become
    `OOV`. Otherwise both are dropped.
    """
    min_count = checked_int("min_count", min_count, 1, 10**9)
    max_words = checked_int("max_words", max_words or MAX_DISTINCT, 2, MAX_DISTINCT)
    check_choice("tokens", tokens, [None, "spaces", "words"])
    opened = open_source(source, encoding)
    first = next(opened.blocks, "")
    tokens = tokens or (detect_tokens(first) if opened.files else "spaces")
    with tempfile.TemporaryFile() as file:
        try:
            words, counts = _encode(chain([first], opened.blocks), tokens, keep_all, threads, file)
        except OSError as error:
            raise InputError(
                f"Cannot keep the corpus in {tempfile.gettempdir()}: {error.strerror}. It takes "
                "4 bytes a word. Set TMPDIR to a larger disk."
            ) from error
        marker_ids = [words.index(marker) for marker in SENTENCE_MARKERS if marker in words]
        counts[marker_ids] = 0
        order = np.argsort(-counts, kind="stable")[:max_words]
        order = order[counts[order] >= min_count]
        if len(order) < 2:
            raise _too_few(opened.name, len(words), min_count)
        new_ids = np.full(len(words) + 1, OOV, np.int32)
        new_ids[order], new_ids[[*marker_ids, LINE_END]] = np.arange(len(order)), LINE_END
        kept = [words[old_id] for old_id in order.tolist()]
        del words
        name, total, length = opened.name, int(counts.sum()), file.tell() // 4
        corpus = Corpus(
            name, opened.files, opened.notes, tokens, kept, counts[order], total, length, file
        )
        written, last = 0, LINE_END
        for start, stop in block_ranges(length, _BLOCK):
            block = new_ids.take(corpus.read(start, stop))
            block = drop_empty_lines(block if keep_all else block[block != OOV], LINE_END, last)
            last = block[-1] if len(block) else last
            file.seek(written)
            written += file.write(block.data)
        corpus.length = written // 4
        yield corpus


def drop_empty_lines(stream: Ids, end: int, previous: int) -> Ids:
    """Drop each `end` that follows another. `previous` is the id before this block."""
    is_end: Flags = stream == end
    follows_end: Flags = np.concatenate([[previous == end], is_end])[:-1]
    return stream[~(is_end & follows_end)]


def _encode(
    blocks: Iterator[str], tokens: Tokens, keep_punctuation: bool, threads: int, file: IO[bytes]
) -> tuple[list[str], Integers]:
    """Write the token ids to `file`, numbered by first appearance. Returns words and counts."""
    index: dict[str, int] = defaultdict(count().__next__)
    counts, seen = np.zeros(0, np.int64), 0
    for ids, pieces in in_threads(split, blocks, min(threads, 4)):
        words, starts = pieces, np.arange(len(pieces) + 1)
        if tokens == "words":
            lines = islice(fold_case("\n".join(pieces)).split("\n"), len(pieces))
            split_pieces = [split_words(line, keep_punctuation=keep_punctuation) for line in lines]
            words = [*chain.from_iterable(split_pieces)]
            starts = np.cumsum([0, *map(len, split_pieces)])
        word_ids = np.fromiter(map(index.__getitem__, words), np.int32, len(words))
        if len(index) > MAX_DISTINCT:
            raise InputError(
                f"The corpus has over {MAX_DISTINCT:,} distinct words. Clean or cut it."
            )
        if len(index) > len(counts):
            counts = np.concatenate([counts, np.zeros(len(index), np.int64)])
        seen += file.write(expand(ids, starts, word_ids, counts).data) // 4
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
