"""The ARPA format, which KenLM and SRILM read and write."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.kernels import kernel, no_alloc_kernel
from unlid.language.choices import Tokens
from unlid.language.corpus.sources import text_blocks
from unlid.language.corpus.splitting import Ids, split
from unlid.language.models.ngram.trie import LOG10_ZERO, MAX_ORDER, Level
from unlid.language.models.vocabulary import END, END_WORD, UNKNOWN, UNKNOWN_WORD, Vocabulary
from unlid.language.numbers import parse_float
from unlid.threads import block_ranges, in_threads, thread_count

_LN_10 = np.log(10)
_START, _START_WORD = -1, "<s>"
_CAPITAL_UNKNOWN = "<UNK>"
_SEPARATORS = b" \t\n"  # Any other byte may be part of a word, as in KenLM.
_MINUS_INFINITY = re.compile(r"(?m)^-inf(?=[ \t])|(?<=\t)-inf$")
_WORDS_COMMENT = "# unlid: text is put in lower case, and punctuation is split off.\n"
_HEADING = re.compile(r"\\(?:(\d+)-grams:|end\\)[ \t]*\n")

# Word ids as n-grams × order, and (log-probability, back-off) as n-grams × 2.
_Rows = tuple[Ids, NDArray[np.float64]]


def arpa_blocks(vocabulary: Vocabulary, levels: Sequence[Level]) -> Iterator[bytes]:
    """The model as ARPA text, a block at a time."""
    import pyarrow as pa
    import pyarrow.compute as pc

    first_words = pa.array([_START_WORD, *vocabulary.words[1:]])
    later_words = pa.array(vocabulary.words)
    sizes = "".join(
        f"ngram {n}={len(level.words) + (n == 1)}\n" for n, level in enumerate(levels, 1)
    )
    yield f"{_WORDS_COMMENT * (vocabulary.tokens == 'words')}\\data\\\n{sizes}".encode()

    def lines(job: tuple[int, int, int]) -> bytes:
        order, start, stop = job
        nodes, words = np.arange(start, stop), list[Any]()
        for level in reversed(levels[:order]):
            words.insert(
                0, (first_words if level is levels[0] else later_words).take(level.words[nodes])
            )
            nodes = np.searchsorted(level.starts, nodes.astype(np.int32), side="right") - 1
        values = [
            levels[order - 1].logs,
            *(higher.backoffs for higher in levels[order : order + 1]),
        ]
        logs, *backoffs = (
            (column[start:stop] / np.float32(_LN_10)).clip(min=LOG10_ZERO) for column in values
        )
        ending = b""
        if order == 1 and start == END:
            ending, logs[END] = f"{logs[END]}\t{END_WORD}\n".encode(), LOG10_ZERO
        cells = [pa.array(column).cast(pa.string()) for column in (logs, *backoffs)]
        rows = pc.binary_join_element_wise(
            cells[0], pc.binary_join_element_wise(*words, " "), *cells[1:], "\t"
        )
        text = pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "\n")
        return bytes(text[0].as_buffer()) + b"\n" + ending

    for order, level in enumerate(levels, 1):
        yield f"\n\\{order}-grams:\n".encode()
        jobs = [(order, *block) for block in block_ranges(len(level.words), 2**16)]
        yield from in_threads(lines, jobs, min(8, thread_count()))
    yield b"\n\\end\\\n"


def read_arpa(path: Path) -> tuple[Vocabulary, list[Level]]:
    """Parse an ARPA file into a vocabulary and the levels of a trie."""
    sections = _sections(path)
    header = next(sections)[1]
    sizes = [int(size) for size in re.findall(r"(?m)^\s*ngram\s+\d+\s*=\s*(\d+)", header)]
    if "\\data\\" not in header or not 0 < len(sizes) <= MAX_ORDER:
        raise InputError(
            f"{path} is not a language model. Give one that unlid trained, or an ARPA file of "
            f"order 1 to {MAX_ORDER}."
        )
    index = {_START_WORD: _START, END_WORD: END, UNKNOWN_WORD: UNKNOWN}
    rows_by_order: list[list[_Rows]] = [[] for _ in sizes]

    def parse(section: tuple[int, str]) -> tuple[int, Any, Any, Any]:
        order, text = section
        if "-inf" in text:
            text = _MINUS_INFINITY.sub(str(LOG10_ZERO), text)
        values, words, bad_offset = _parse(np.frombuffer(text.encode() + b"\n", np.uint8), order)
        if bad_offset >= 0 or not 0 < order <= len(sizes):
            line = text.encode()[max(bad_offset, 0) :].partition(b"\n")[0].decode()
            raise InputError(
                f"{path} is damaged: “{line[:80]}” is no {order}-gram with its figures."
            )
        return order, values, *split(words.tobytes().decode(), _SEPARATORS)

    for order, values, ids, words in in_threads(parse, sections, min(8, thread_count())):
        for word in words:
            if order > 1 and word not in index:
                raise InputError(f"{path} is damaged: “{word[:80]}” is not among its 1-grams.")
            index.setdefault(word, len(index) - 1)
        word_ids = np.array([index[word] for word in words], np.int32)
        rows_by_order[order - 1].append((word_ids[ids].reshape(-1, order), values * _LN_10))
    if [sum(len(ids) for ids, _ in pieces) for pieces in rows_by_order] != sizes or not sizes[0]:
        raise InputError(
            f"{path} is cut off or damaged: it does not hold the n-grams that it announces."
        )
    _resolve_markers(index, rows_by_order, path)
    tokens: Tokens = "words" if _WORDS_COMMENT in header else "spaces"
    vocabulary = Vocabulary([*index][1:], tokens)
    return vocabulary, _levels(rows_by_order, len(vocabulary), path)


def _resolve_markers(index: dict[str, int], rows_by_order: list[list[_Rows]], path: Path) -> None:
    """As KenLM does, require </s>, and take <UNK> for <unk>. Ids are renumbered in place."""
    listed = np.concatenate([ids for ids, _ in rows_by_order[0]])
    if END not in listed:
        raise InputError(f"{path} cannot end a line: {END_WORD} is not among its 1-grams.")
    if _CAPITAL_UNKNOWN in index and UNKNOWN not in listed:
        capital = index.pop(_CAPITAL_UNKNOWN)
        for ids, _ in chain.from_iterable(rows_by_order):
            ids[ids == capital] = UNKNOWN
            ids[ids > capital] -= 1


def _sections(path: Path) -> Iterator[tuple[int, str]]:
    """Blocks of whole lines, each with its n-gram order. The header comes first, as order 0."""
    order = 0
    for block in text_blocks(path, fix="Give an ARPA file in UTF-8; iconv converts one."):
        done = 0
        for heading in _HEADING.finditer(block):
            if not block[block.rfind("\n", 0, heading.start()) + 1 : heading.start()].strip():
                yield order, block[done : heading.start()]
                if not heading[1]:
                    return
                order, done = int(heading[1]), heading.end()
        yield order, block[done:]
    yield 0, "" if not order else _cut_off(path)


def _cut_off(path: Path) -> str:
    raise InputError(f"{path} is cut off: it has no \\end\\.")


def _levels(rows_by_order: list[list[_Rows]], vocab_size: int, path: Path) -> list[Level]:
    """Sort each order's rows into a level of the trie."""
    levels: list[Level] = []
    backoffs: Floats = np.zeros(1)
    for order, pieces in enumerate(rows_by_order, 1):
        ids = np.concatenate(
            [np.zeros((0, order), np.int32), *(piece_ids for piece_ids, _ in pieces)]
        )
        values = np.concatenate([np.zeros((0, 2)), *(piece_values for _, piece_values in pieces)])
        pieces.clear()
        if order == 1:
            log_probs, next_backoffs = (
                np.full(vocab_size, LOG10_ZERO * _LN_10),
                np.zeros(vocab_size),
            )
            (ids,) = ids.T
            log_probs[ids[ids != _START]] = values[ids != _START, 0]
            next_backoffs[ids[ids != END].clip(min=END)] = values[ids != END, 1]
            levels.append(
                Level.from_contexts(
                    np.zeros(vocab_size, np.int32),
                    np.arange(vocab_size, dtype=np.int32),
                    log_probs,
                    backoffs,
                )
            )
        else:
            is_usable = (ids[:, 1:] != _START).all(1) & (ids[:, :-1] != END).all(1)
            columns = np.ascontiguousarray(ids[is_usable].clip(min=END).T)
            values = values[is_usable]
            contexts = columns[0]
            for level, column in zip(levels[1:], columns[1:], strict=False):
                contexts = level.find(contexts, column)
            if (contexts < 0).any():
                raise InputError(
                    f"{path} is damaged: the start of a {order}-gram is not among its "
                    f"{order - 1}-grams."
                )
            ranking = np.argsort(contexts.astype(np.int64) * vocab_size + columns[-1])
            levels.append(
                Level.from_contexts(
                    contexts[ranking], columns[-1, ranking], values[ranking, 0], backoffs
                )
            )
            next_backoffs = values[ranking, 1]
        backoffs = next_backoffs
    return levels


@no_alloc_kernel
def _is_separator(byte: int) -> bool:
    return byte <= 32 and (byte == 32 or byte == 9 or byte == 10)


@kernel
def _parse(
    text: NDArray[np.uint8], order: int
) -> tuple[NDArray[np.float64], NDArray[np.uint8], int]:
    """Each line's log-probability and back-off, all words, and a bad line's offset or −1."""
    values, words = np.zeros((len(text) // 4 + 1, 2)), np.empty(len(text), np.uint8)
    count = size = field = start = offset = 0
    while offset < len(text):
        if text[offset] == 10:
            if 0 < field <= order:
                return values[:0], words[:0], start
            count, field, start = count + (field > 0), 0, offset + 1
        if _is_separator(text[offset]):
            offset += 1
            continue
        if field == 0 or field > order:
            value, offset = parse_float(text, offset)
            if field > order + 1 or not np.isfinite(value) or (field == 0 and value > 1e-3):
                return values[:0], words[:0], start
            values[count, min(field, 1)] = value
        else:
            while not _is_separator(text[offset]):
                words[size] = text[offset]
                size, offset = size + 1, offset + 1
            words[size] = 32
            size += 1
        field += 1
    return values[:count], words[:size], -1
