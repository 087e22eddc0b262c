"""What a language model needs for its next word to be explained."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from unlid.estimates import Floats
from unlid.files.texts import Span
from unlid.models.labels import Labels
from unlid.models.source import Source

_AMONG_KNOWN = "Probabilities are among the words that the model knows, without <unk>."


@runtime_checkable
class NextWordModel(Protocol):
    """A language model as a classifier, whose `classes` are the next words."""

    name: str
    classes: list[tuple[str, ...]]  # Each one's shown name, then its other spellings.
    blank: str | None  # What holds a word's place without saying anything, if the model has that.

    def spans(self, text: str) -> list[Span]:
        """The tokens that it reads."""

    def next_logits(self, texts: Sequence[str]) -> Floats: ...


class _TokenLabels(Labels):
    """Spaces and marks tell tokens apart, so a name matches exactly, or else in another case."""

    def named(self, name: str) -> list[int]:
        classes, folded = list(enumerate(self.synonyms)), name.casefold()
        piece = "…" + name.removeprefix("##")  # WordPiece's spelling, as in word vectors.
        return (
            [index for index, names in classes if names[0] == name]
            or [index for index, names in classes if name in names][:1]
            or [index for index, names in classes if names[0].casefold() == folded]
            or [index for index, names in classes if names[0] == piece]
        )


def from_next_word_model(model: NextWordModel) -> Source:
    notes = (_AMONG_KNOWN,) if model.blank else ()
    labels = _TokenLabels(tuple(model.classes))
    return Source(model.next_logits, model.name, labels=labels, outputs="logits", notes=notes)
