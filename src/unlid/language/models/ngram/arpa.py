"""The ARPA format, which KenLM and SRILM read and write."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.language.choices import Tokens
from unlid.language.corpus.sources import text_blocks
from unlid.language.corpus.splitting import Ids, split
from unlid.language.kernels import kernel
from unlid.language.models.ngram.trie import MAX_ORDER, Level
from unlid.language.models.vocabulary import END, END_WORD, UNKNOWN, UNKNOWN_WORD, Vocabulary
from unlid.language.numbers import number_at
from unlid.language.threads import ranges, thread_count
from unlid.threads import in_threads

_TEN = np.log(10)
_START, _START_WORD = -1, "<s>"
_NEVER = -99  # As a logarithm to the base 10.
_WORDS_COMMENT = "# unlid: text is put in lower case, and punctuation is split off.\n"
_HEADING = re.compile(r"\\(?:(\d+)-grams:|end\\)[ \t]*\n")

_Rows = tuple[Ids, NDArray[np.float64]]  # N-grams × words; and × the probability and the back-off.


def arpa_blocks(vocabulary: Vocabulary, levels: Sequence[Level]) -> Iterator[bytes]:
    import pyarrow as pa
    import pyarrow.compute as pc

    first, later = pa.array([_START_WORD, *vocabulary.words[1:]]), pa.array(vocabulary.words)
    sizes = "".join(f"ngram {n}={len(each.words) + (n == 1)}\n" for n, each in enumerate(levels, 1))
    yield f"{_WORDS_COMMENT * (vocabulary.tokens == 'words')}\\data\\\n{sizes}".encode()

    def lines(job: tuple[int, int, int]) -> bytes:
        order, start, stop = job
        places, words = np.arange(start, stop), list[Any]()
        for level in reversed(levels[:order]):
            words.insert(0, (first if level is levels[0] else later).take(level.words[places]))
            places = np.searchsorted(level.starts, places.astype(np.int32), side="right") - 1
        figures = [levels[order - 1].logs, *(each.backoffs for each in levels[order : order + 1])]
        logs, *backoffs = (
            (each[start:stop] / np.float32(_TEN)).clip(min=_NEVER) for each in figures
        )
        ending = b""
        if order == 1 and start == END:
            ending, logs[END] = f"{logs[END]}\t{END_WORD}\n".encode(), _NEVER
        cells = [pa.array(each).cast(pa.string()) for each in (logs, *backoffs)]
        rows = pc.binary_join_element_wise(
            cells[0], pc.binary_join_element_wise(*words, " "), *cells[1:], "\t"
        )
        whole = pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "\n")
        return bytes(whole[0].as_buffer()) + b"\n" + ending

    for order, level in enumerate(levels, 1):
        yield f"\n\\{order}-grams:\n".encode()
        jobs = [(order, *each) for each in ranges(len(level.words), 2**16)]
        yield from in_threads(lines, jobs, min(8, thread_count()))
    yield b"\n\\end\\\n"


def read_arpa(path: Path) -> tuple[Vocabulary, list[Level]]:
    stretches = _stretches(path)
    header = next(stretches)[1]
    sizes = [int(each) for each in re.findall(r"(?m)^\s*ngram\s+\d+\s*=\s*(\d+)", header)]
    if "\\data\\" not in header or not 0 < len(sizes) <= MAX_ORDER:
        raise InputError(
            f"{path} is not a language model. Give one that unlid trained, or an ARPA file of "
            f"order 1 to {MAX_ORDER}."
        )
    index = {_START_WORD: _START, END_WORD: END, UNKNOWN_WORD: UNKNOWN}
    found: list[list[_Rows]] = [[] for _ in sizes]

    def parse(stretch: tuple[int, str]) -> tuple[int, Any, Any, Any]:
        order, text = stretch
        figures, words, bad = _parse(np.frombuffer(text.encode() + b"\n", np.uint8), order)
        if bad >= 0 or not 0 < order <= len(sizes):
            line = text.encode()[max(bad, 0) :].partition(b"\n")[0].decode()
            raise InputError(
                f"{path} is damaged: “{line[:80]}” is no {order}-gram with its figures."
            )
        return order, figures, *split(words.tobytes().decode())

    for order, figures, ids, words in in_threads(parse, stretches, min(8, thread_count())):
        for each in words:
            if order > 1 and each not in index:
                raise InputError(f"{path} is damaged: “{each[:80]}” is not among its 1-grams.")
            index.setdefault(each, len(index) - 1)
        places = np.array([index[each] for each in words], np.int32)
        found[order - 1].append((places[ids].reshape(-1, order), figures * _TEN))
    if [sum(len(ids) for ids, _ in each) for each in found] != sizes or not sizes[0]:
        raise InputError(
            f"{path} is cut off or damaged: it does not hold the n-grams that it announces."
        )
    tokens: Tokens = "words" if _WORDS_COMMENT in header else "spaces"
    vocabulary = Vocabulary([*index][1:], tokens)
    return vocabulary, _levels(found, len(vocabulary), path)


def _stretches(path: Path) -> Iterator[tuple[int, str]]:
    """Whole lines, with the order that they are of. The header comes first."""
    order = 0
    for block in text_blocks(path):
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


def _levels(found: list[list[_Rows]], words: int, path: Path) -> list[Level]:
    levels: list[Level] = []
    backoffs: Floats = np.zeros(1)
    for order, pieces in enumerate(found, 1):
        ids = np.concatenate([np.zeros((0, order), np.int32), *(each for each, _ in pieces)])
        figures = np.concatenate([np.zeros((0, 2)), *(each for _, each in pieces)])
        pieces.clear()
        if order == 1:
            logs, later = np.full(words, _NEVER * _TEN), np.zeros(words)
            (ids,) = ids.T
            logs[ids[ids != _START]] = figures[ids != _START, 0]
            later[ids[ids != END].clip(min=END)] = figures[ids != END, 1]
            levels.append(
                Level.of(
                    np.zeros(words, np.int32), np.arange(words, dtype=np.int32), logs, backoffs
                )
            )
        else:
            is_usable = (ids[:, 1:] != _START).all(1) & (ids[:, :-1] != END).all(1)
            columns, figures = (
                np.ascontiguousarray(ids[is_usable].clip(min=END).T),
                figures[is_usable],
            )
            contexts = columns[0]
            for level, column in zip(levels[1:], columns[1:], strict=False):
                contexts = level.find(contexts, column)
            if (contexts < 0).any():
                raise InputError(
                    f"{path} is damaged: the start of a {order}-gram is not among its "
                    f"{order - 1}-grams."
                )
            by = np.argsort(contexts.astype(np.int64) * words + columns[-1])
            levels.append(Level.of(contexts[by], columns[-1, by], figures[by, 0], backoffs))
            later = figures[by, 1]
        backoffs = later
    return levels


@kernel
def _parse(
    text: NDArray[np.uint8], order: int
) -> tuple[NDArray[np.float64], NDArray[np.uint8], int]:
    """Each line's two figures, all the words, and where a bad line starts, or −1."""
    figures, words = np.zeros((len(text) // 4 + 1, 2)), np.empty(len(text), np.uint8)
    count = size = field = start = at = 0
    while at < len(text):
        if text[at] == 10:
            if 0 < field <= order:
                return figures[:0], words[:0], start
            count, field, start = count + (field > 0), 0, at + 1
        if text[at] <= 32:
            at += 1
            continue
        if field == 0 or field > order:
            value, at = number_at(text, at)
            if field > order + 1 or not np.isfinite(value) or (field == 0 and value > 1e-3):
                return figures[:0], words[:0], start
            figures[count, min(field, 1)] = value
        else:
            while text[at] > 32:
                words[size] = text[at]
                size, at = size + 1, at + 1
            words[size] = 32
            size += 1
        field += 1
    return figures[:count], words[:size], -1
