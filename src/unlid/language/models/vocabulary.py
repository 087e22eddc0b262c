"""A word-level vocabulary and its tokenizer."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unlid.files.words import WORD
from unlid.language.choices import Tokens
from unlid.language.corpus.corpus import OOV, SENTENCE_MARKERS, Corpus, drop_empty_lines
from unlid.language.corpus.sources import UNICODE_SPACES
from unlid.language.corpus.splitting import LINE_END, Ids, expand, split
from unlid.language.corpus.tokens import fold_case, is_punctuation

END, UNKNOWN = 0, 1  # Token ids. The end of one line is also the start of the next.
END_WORD, UNKNOWN_WORD = "</s>", "<unk>"

Token = tuple[int, int, int]  # Start offset, end offset and id.

_WHITESPACE = " \t\n\v\f\r"  # Where KenLM splits the text that it scores.
_CHUNK = re.compile(f"[^{_WHITESPACE}]+|\n")
_CORPUS_PIECE = re.compile(f"[^\0- {UNICODE_SPACES}]+")  # As a training corpus is split.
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
        ids, chunks = split(text, _WHITESPACE.encode())
        # Known words and plain unknown ones are nearly all, and need no tokenizing.
        found = [*map(self.index.get, chunks)]
        is_exact = strict and self.tokens == "spaces"
        token_ids: list[int] = []
        starts = [0]
        for chunk, token_id in zip(chunks, found, strict=True):
            if token_id is not None:
                token_ids.append(token_id)
            elif is_exact and chunk.isascii() and chunk.isalnum():
                token_ids.append(UNKNOWN)
            else:
                token_ids += [index for _, _, index in self._tokenize_chunk(chunk, strict)]
            starts.append(len(token_ids))
        counts = np.zeros(len(self), np.int64)
        stream = expand(ids, np.array(starts), np.array(token_ids, np.int32), counts).clip(min=END)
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
        """A word of the vocabulary matches as it is. Others are read as a corpus would be."""
        if chunk == "\n" or chunk in self.index:
            return [(0, len(chunk), self.index.get(chunk, END))]
        return [
            (piece.start() + start, piece.start() + end, index)
            for piece in _CORPUS_PIECE.finditer(chunk)
            for start, end, index in self._tokenize_piece(piece[0], strict)
        ]

    def _find(self, word: str, *, any_case: bool) -> int | None:
        """The id of the word as it is, or else in NFC, or else in lower case."""
        if (found := self.index.get(word)) is None:
            found = self.index.get(unicodedata.normalize("NFC", word))
        return self.index.get(fold_case(word)) if found is None and any_case else found

    def _tokenize_piece(self, piece: str, strict: bool) -> list[Token]:
        """Tokenize a piece that holds no space of any kind.

        Unless `strict`, a vocabulary of pre-tokenized text also splits off punctuation, and skips
        the marks that it does not know.
        """
        is_pretokenized = self.tokens == "spaces"
        is_exact = strict and is_pretokenized
        whole = END if piece in SENTENCE_MARKERS else self._find(piece, any_case=not is_exact)
        if whole is not None or is_exact:
            return [(0, len(piece), UNKNOWN if whole is None else whole)]
        tokens: list[Token] = []
        for segment in _UNK_OR_TEXT.finditer(piece):
            words = (
                [segment] if segment[0] == UNKNOWN_WORD else WORD.finditer(piece, *segment.span())
            )
            for match in words:
                token_id = self._find(match[0], any_case=True) or UNKNOWN
                if token_id != UNKNOWN or not (is_pretokenized and is_punctuation(match[0])):
                    tokens.append((match.start(), match.end(), token_id))
        return tokens
