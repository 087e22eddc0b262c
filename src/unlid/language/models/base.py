"""The token-level interface that scoring, sampling and replacing are written against."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from pathlib import Path

import numpy as np

from unlid.estimates import Floats
from unlid.language.corpus.splitting import Ids
from unlid.language.models.record import ModelTraining
from unlid.language.models.vocabulary import Token

# Incremental decoding: it yields the next token's log-probabilities, and is sent the chosen id.
Decoder = Generator[Floats, int, None]


class TokenModel(ABC):
    """A tokenizer and a next-token distribution. `LanguageModel` describes the attributes."""

    name: str
    words: list[str]
    end: int | None = None
    unknown: int | None = None
    inputs: tuple[Path, ...] = ()
    training: ModelTraining | None = None
    members: Sequence["TokenModel"] = ()
    is_pretokenized = False

    @abstractmethod
    def encode(self, text: str, *, strict: bool) -> Ids:
        """Token ids. With `strict`, a model of pre-tokenized text splits at whitespace only."""

    @abstractmethod
    def token_spans(self, text: str, *, strict: bool = False) -> list[Token]:
        """The same tokens as `encode`, as (start offset, end offset, id)."""

    @abstractmethod
    def decode(self, prompt: str, ids: Sequence[int]) -> str:
        """The text that these tokens append to the prompt."""

    @abstractmethod
    def log_probabilities(self, ids: Ids) -> Floats:
        """The natural log-probability of each token, given those before it."""

    @abstractmethod
    def start_decoding(self, ids: Sequence[int]) -> Decoder:
        """Start incremental decoding after these tokens."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.name}, {len(self.words):,} words>"

    @property
    def display_words(self) -> list[str]:
        """The `words` as reports show them, without a tokenizer's byte-level markers."""
        return self.words

    def context(self, text: str) -> list[int]:
        """The token ids of a prompt."""
        return [token_id for _, _, token_id in self.token_spans(text)]

    def probabilities(self, text: str) -> Floats:
        """The next-word distribution after the text: one probability for each of the `words`."""
        return np.asarray(np.exp(next(self.start_decoding(self.context(text)))))

    def log_probabilities_with_members(self, ids: Ids) -> list[Floats]:
        """Its own `log_probabilities`, then those of its `members`, each computed once."""
        return [self.log_probabilities(ids)]
