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
    reads_lines = True  # Whether a text's last line gets an end even where it has none.
    scores_first_token = True  # False where no start token precedes it.
    is_closed_vocabulary = False  # Whether <unk> has no probability.
    has_spare_outputs = False  # Whether some probability goes to ids beyond its `words`.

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
        """The natural log-probability of each token, given those before it.

        Without `scores_first_token`, the first is 0: that token is given, not predicted.
        """

    @abstractmethod
    def start_decoding(self, ids: Sequence[int]) -> Decoder:
        """Start incremental decoding after these tokens."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.name}, {len(self.words):,} words>"

    @property
    def display_words(self) -> list[str]:
        """The `words` as reports show them, without a tokenizer's byte-level markers."""
        return self.words

    @property
    def spellings(self) -> list[tuple[str, ...]]:
        """For each word, its name in reports and then the others by which it can be asked for."""
        return [(word,) for word in self.words]

    @property
    def whole_words(self) -> list[str]:
        """The `words` as they can stand in a text, with "" for those that cannot stand alone."""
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
