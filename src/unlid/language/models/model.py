"""What every language model can do."""

import os
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.files.texts import Span
from unlid.language.corpus.splitting import Ids
from unlid.language.corpus.tokens import is_mark
from unlid.language.models.vocabulary import END, UNKNOWN, Token, Vocabulary

if TYPE_CHECKING:
    from unlid.language.models.mixture import Mixture
    from unlid.language.models.record import ModelTraining
    from unlid.language.models.sampling import Generation, Prediction
    from unlid.language.models.scores import Scores
    from unlid.language.vectors.vectors import Vectors

Follower = Generator[
    Floats, int, None
]  # Yields the next token's log-probabilities, and is sent it.


class LanguageModel(ABC):
    name: str
    words: list[str]  # What it can predict.
    end: int | None = None  # The token after which it has nothing to add.
    unknown: int | None = None
    inputs: tuple[Path, ...] = ()  # Files that are never overwritten.
    training: "ModelTraining | None" = None

    @abstractmethod
    def encode(self, text: str, *, strict: bool) -> Ids:
        """The tokens. A `strict` reading takes the text as it stands."""

    @abstractmethod
    def located(self, text: str, *, strict: bool = False) -> list[Token]:
        """The same tokens, with their places in the text."""

    @abstractmethod
    def written(self, prompt: str, ids: Sequence[int]) -> str:
        """What these tokens add to the prompt."""

    @abstractmethod
    def log_probabilities(self, ids: Ids) -> Floats:
        """Of each token after those before it, as natural logarithms."""

    @abstractmethod
    def follow(self, ids: Sequence[int]) -> Follower: ...

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.name}, {len(self.words):,} words>"

    @property
    def spellings(self) -> list[str]:
        """The `words`, as they are shown."""
        return self.words

    def context(self, text: str) -> list[int]:
        return [index for _, _, index in self.located(text)]

    def probabilities(self, text: str) -> Floats:
        """Of each of the `words`, to come next."""
        return np.asarray(np.exp(next(self.follow(self.context(text)))))

    def score(
        self,
        source: Any = None,
        *,
        text: str | None = None,
        beside: Any = (),
        encoding: str | None = None,
    ) -> "Scores":
        """The perplexity of a corpus, or of a `text`; with that of the models `beside` this one."""
        from unlid.language.models.scoring import score

        return score(self, source, text, beside, encoding)

    def predict(self, text: str = "", *, top: int = 10) -> "Prediction":
        """The likeliest next words."""
        from unlid.language.models.sampling import predict

        return predict(self, text, top)

    def generate(
        self,
        text: str = "",
        *,
        length: int = 50,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float = 1.0,
        seed: int = 0,
    ) -> "Generation":
        """Go on from the text for `length` tokens. A `temperature` of 0 takes the likeliest."""
        from unlid.language.models.sampling import generate

        return generate(self, text, length, temperature, top_k, top_p, seed)

    def mix(self, others: Any, *, weights: Any = None, validation: Any = None) -> "Mixture":
        """With equal `weights`, or given ones, or those that suit a `validation` corpus best."""
        from unlid.language.models.mixture import mix

        return mix(self, others, weights, validation)

    def replacements(self, text: str, spans: Sequence[Span]) -> list[str]:
        """For `unlid.explain`: in each place, the other word that fits its neighbours best."""
        from unlid.language.models.replacing import replacements

        return replacements(self, text, spans)

    def vectors(self) -> "Vectors":
        """The input embeddings."""
        raise InputError(f"{self.name} has no embeddings. Give a feed-forward, RNN or LSTM model.")

    def save(self, path: str | os.PathLike[str]) -> Path:
        """In unlid's format; or for an n-gram model, as .arpa or .arpa.gz."""
        from unlid.language.models.files import save

        return save(self, Path(path).expanduser())


class WordModel(LanguageModel):
    """One whose tokens are the words of a corpus."""

    unknown = UNKNOWN

    def __init__(self, vocabulary: Vocabulary, name: str) -> None:
        self.vocabulary, self.words, self.name = vocabulary, vocabulary.words, name

    def encode(self, text: str, *, strict: bool) -> Ids:
        return self.vocabulary.encode(text, strict=strict)

    def located(self, text: str, *, strict: bool = False) -> list[Token]:
        return list(self.vocabulary.located(text, strict=strict))

    def written(self, prompt: str, ids: Sequence[int]) -> str:
        added = ""
        for each in ids:
            word = "\n" if each == END else self.words[each]
            is_close = self.vocabulary.tokens == "words" and is_mark(word) and word in ".,;:!?)"
            is_first = not (prompt[-1:] + added)[-1:].strip()
            added += word if each == END or is_close or is_first else f" {word}"
        return added
