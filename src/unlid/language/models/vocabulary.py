"""A word-level vocabulary and its tokenizer."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unlid.files.words import WORD
from unlid.language.choices import Tokens
from unlid.language.corpus.corpus import OOV, SENTENCE_MARKERS, Corpus, drop_empty_lines
from unlid.language.corpus.splitting import LINE_END, Ids, expand, split
from unlid.language.corpus.tokens import fold_case, is_punctuation

END, UNKNOWN = 0, 1  # Token ids. The end of one line is also the start of the next.
END_WORD, UNKNOWN_WORD = "</s>", "<unk>"

Token = tuple[int, int, int]  # Start offset, end offset and id.

_CHUNK = re.compile(r"[^\0- ]+|\n")
_UNK_OR_TEXT = re.compile(f"{UNKNOWN_WORD}|(?:(?!{UNKNOWN_WORD}).)+", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Maps text to token ids.

    Attributes:
        words: The words, by id. The first two are </s> and <unk>.
        tokens: How the training corpus was tokenized.
    """

    words: list[str]
    tokens: Tokens

    @classmethod
    def from_corpus(cls, corpus: Corpus) -> tuple["Vocabulary", Ids]:
        """The vocabulary, and a map from the corpus's ids to its own. A literal <unk> is OOV."""
        vocabulary = cls([*dict.fromkeys([END_WORD, UNKNOWN_WORD, *corpus.words])], corpus.tokens)
        id_map = np.array([*map(vocabulary.index.__getitem__, corpus.words), 0, 0], np.int32)
        id_map[OOV], id_map[LINE_END] = UNKNOWN, END
        return vocabulary, id_map

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def index(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    def encode(self, text: str, *, strict: bool) -> Ids:
        """The token ids of each non-empty line, followed by `END`."""
        ids, chunks = split(text)
        if strict and self.tokens == "spaces":
            get = (
                (self.index | dict.fromkeys(SENTENCE_MARKERS, END)).get
                if "s>" in text
                else self.index.get
            )
            token_ids = [get(chunk, UNKNOWN) for chunk in chunks]
            starts = np.arange(len(chunks) + 1)
        else:
            tokenized = [self._tokenize_chunk(chunk, strict) for chunk in chunks]
            token_ids = [index for tokens in tokenized for _, _, index in tokens]
            starts = np.cumsum([0, *map(len, tokenized)])
        counts = np.zeros(len(self), np.int64)
        stream = expand(ids, starts, np.array(token_ids, np.int32), counts).clip(min=END)
        return drop_empty_lines(stream, END, END)

    def token_spans(self, text: str, *, strict: bool) -> Iterator[Token]:
        """The tokens that `encode` gives, with their character offsets."""
        last = END
        for chunk in _CHUNK.finditer(text):
            for start, end, index in self._tokenize_chunk(chunk[0], strict):
                if index != END or last != END:
                    yield chunk.start() + start, chunk.start() + end, index
                last = index

    def _tokenize_chunk(self, chunk: str, strict: bool) -> list[Token]:
        """Tokenize a chunk that holds no whitespace.

        Unless `strict`, a vocabulary of pre-tokenized text also splits off punctuation, and skips
        the marks that it does not know.
        """
        index, is_pretokenized = self.index, self.tokens == "spaces"
        if chunk == "\n" or chunk in SENTENCE_MARKERS:
            return [(0, len(chunk), END)]
        if chunk in index or (strict and is_pretokenized):
            return [(0, len(chunk), index.get(chunk, UNKNOWN))]
        if fold_case(chunk) in index:
            return [(0, len(chunk), index[fold_case(chunk)])]
        tokens: list[Token] = []
        for segment in _UNK_OR_TEXT.finditer(chunk):
            words = (
                [segment] if segment[0] == UNKNOWN_WORD else WORD.finditer(chunk, *segment.span())
            )
            for match in words:
                token_id = index.get(match[0]) or index.get(fold_case(match[0]), UNKNOWN)
                if token_id != UNKNOWN or not (is_pretokenized and is_punctuation(match[0])):
                    tokens.append((match.start(), match.end(), token_id))
        return tokens
