"""The words that a model knows, and how a text is read as them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unlid.files.words import WORD
from unlid.language.choices import Tokens
from unlid.language.corpus.corpus import MARKS, RARE, Corpus, without_empty_lines
from unlid.language.corpus.splitting import BREAK, Ids, expand, split
from unlid.language.corpus.tokens import folded, is_mark

END, UNKNOWN = 0, 1  # The end of one line is also the start of the next.
END_WORD, UNKNOWN_WORD = "</s>", "<unk>"

Token = tuple[int, int, int]  # Its start, its end and its index.

_CHUNK = re.compile(r"[^\0- ]+|\n")
_STRETCH = re.compile(f"{UNKNOWN_WORD}|(?:(?!{UNKNOWN_WORD}).)+", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    words: list[str]
    tokens: Tokens

    @classmethod
    def of(cls, corpus: Corpus) -> tuple["Vocabulary", Ids]:
        """With what turns the corpus's stream into indices. Its own <unk> is the unknown word."""
        found = cls([*dict.fromkeys([END_WORD, UNKNOWN_WORD, *corpus.words])], corpus.tokens)
        places = np.array([*map(found.index.__getitem__, corpus.words), 0, 0], np.int32)
        places[RARE], places[BREAK] = UNKNOWN, END
        return found, places

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def index(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    def encode(self, text: str, *, strict: bool) -> Ids:
        """Each line that has words, and its `END`."""
        ids, chunks = split(text)
        if strict and self.tokens == "spaces":
            get = (self.index | dict.fromkeys(MARKS, END)).get if "s>" in text else self.index.get
            found, starts = [get(each, UNKNOWN) for each in chunks], np.arange(len(chunks) + 1)
        else:
            cut = [self._cut(each, strict) for each in chunks]
            found = [index for each in cut for _, _, index in each]
            starts = np.cumsum([0, *map(len, cut)])
        counts = np.zeros(len(self), np.int64)
        stream = expand(ids, starts, np.array(found, np.int32), counts).clip(min=END)
        return without_empty_lines(stream, END, END)

    def located(self, text: str, *, strict: bool) -> Iterator[Token]:
        """What `encode` gives, with the place of each in the text."""
        last = END
        for chunk in _CHUNK.finditer(text):
            for start, end, index in self._cut(chunk[0], strict):
                if index != END or last != END:
                    yield chunk.start() + start, chunk.start() + end, index
                last = index

    def _cut(self, chunk: str, strict: bool) -> list[Token]:
        """Unless `strict`, a model of prepared text reads plain text too, less unknown marks."""
        index, is_prepared = self.index, self.tokens == "spaces"
        if chunk == "\n" or chunk in MARKS:
            return [(0, len(chunk), END)]
        if chunk in index or (strict and is_prepared):
            return [(0, len(chunk), index.get(chunk, UNKNOWN))]
        if folded(chunk) in index:
            return [(0, len(chunk), index[folded(chunk)])]
        found: list[Token] = []
        for stretch in _STRETCH.finditer(chunk):
            words = (
                [stretch] if stretch[0] == UNKNOWN_WORD else WORD.finditer(chunk, *stretch.span())
            )
            for each in words:
                known = index.get(each[0]) or index.get(folded(each[0]), UNKNOWN)
                if known != UNKNOWN or not (is_prepared and is_mark(each[0])):
                    found.append((each.start(), each.end(), known))
        return found
