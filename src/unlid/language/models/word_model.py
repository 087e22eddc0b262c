"""The base of the models that unlid trains, whose tokens are whole words."""

from collections.abc import Sequence

from unlid.language.corpus.splitting import Ids
from unlid.language.corpus.tokens import is_mark
from unlid.language.models.model import LanguageModel
from unlid.language.models.vocabulary import END, UNKNOWN, Token, Vocabulary


class WordModel(LanguageModel):
    """One whose tokens are the words of a corpus."""

    unknown = UNKNOWN

    def __init__(self, vocabulary: Vocabulary, name: str) -> None:
        self.vocabulary, self.words, self.name = vocabulary, vocabulary.words, name
        self.is_pretokenized = vocabulary.tokens == "spaces"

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
