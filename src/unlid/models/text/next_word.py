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
    classes: list[str]
    blank: str | None  # What holds a word's place without saying anything, if the model has that.

    def spans(self, text: str) -> list[Span]:
        """The tokens that it reads."""

    def next_logits(self, texts: Sequence[str]) -> Floats: ...


def from_next_word_model(model: NextWordModel) -> Source:
    notes = (_AMONG_KNOWN,) if model.blank else ()
    labels = Labels.given(model.classes)
    return Source(model.next_logits, model.name, labels=labels, outputs="logits", notes=notes)
