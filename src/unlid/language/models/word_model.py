"""The base of the models that unlid trains, whose tokens are whole words."""

from collections.abc import Sequence

from unlid.language.corpus.splitting import Ids
from unlid.language.corpus.tokens import is_punctuation
from unlid.language.models.model import LanguageModel
from unlid.language.models.vocabulary import END, UNKNOWN, Token, Vocabulary


class WordModel(LanguageModel):
    """A language model whose tokens are the words of a corpus.

    Attributes:
        vocabulary: Its words, and how text is tokenized into them.
    """

    unknown = UNKNOWN

    def __init__(self, vocabulary: Vocabulary, name: str) -> None:
        self.vocabulary, self.words, self.name = vocabulary, vocabulary.words, name
        self.is_pretokenized = vocabulary.tokens == "spaces"

    def encode(self, text: str, *, strict: bool) -> Ids:
        return self.vocabulary.encode(text, strict=strict)

    def token_spans(self, text: str, *, strict: bool = False) -> list[Token]:
        return list(self.vocabulary.token_spans(text, strict=strict))

    def decode(self, prompt: str, ids: Sequence[int]) -> str:
        added = ""
        for token_id in ids:
            word = "\n" if token_id == END else self.words[token_id]
            is_attached = (
                self.vocabulary.tokens == "words" and is_punctuation(word) and word in ".,;:!?)"
            )
            is_first = not (prompt[-1:] + added)[-1:].strip()
            added += word if token_id == END or is_attached or is_first else f" {word}"
        return added
