"""The result of explaining a text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from unlid.explanation.result import ClassScore, Explanation, Feature
from unlid.explanation.text.variants import Variants
from unlid.explanation.text.words import Words
from unlid.files.texts import Span, Text, from_sides, joined, sides
from unlid.report.result import Result

FeatureKind = Literal["words", "phrases", "sentences", "parts-of-speech", "clusters"]
Change = tuple[int, int, str]  # A stretch of the text, and what stands in its place.


@dataclass(frozen=True)
class Part:
    """Some words of the text: their `name`, and their `spans` of characters."""

    name: str
    spans: tuple[Span, ...]


@dataclass(frozen=True, eq=False)
class TextFeature(Feature):
    """A `Feature` with the `spans` of characters that it covers."""

    spans: tuple[Span, ...]

    def __repr__(self) -> str:
        return (
            f"<{self.name!r}: {self.meaning}, influence {self.influence:+.2f}, "
            f"IR {self.ir:.3g}, IRP {self.irp:.3g}>"
        )


@dataclass(frozen=True)
class Swap:
    """What the model answered when identity terms were exchanged.

    Attributes:
        topic, changes: Such as "gender"; and each (start, end, new text).
        probability, says, flips: The target's probability then, the answer, and whether it is new.
    """

    topic: str
    changes: tuple[Change, ...]
    probability: float
    says: ClassScore
    flips: bool


@dataclass(frozen=True)
class IdentityCheck:
    """The `swaps`, with those that change the answer or move it most first, and their `passes`."""

    swaps: tuple[Swap, ...]
    passes: int


@dataclass(frozen=True)
class Settings:
    """How a text was explained.

    Attributes:
        features, effort, replacer: As they were asked for.
        perturbation: Its name. "blank" also masks the words around those that are shown alone.
        search: "gradients", "removals", "halving" or "fragments".
        search_precision, device: Those of a function are not known.
    """

    features: FeatureKind
    perturbation: str
    effort: str
    search: str
    search_precision: str | None
    device: str | None
    replacer: str | None


@dataclass(frozen=True, eq=False, repr=False)
class TextExplanation(Explanation, Result):
    """An `Explanation` of a text.

    Attributes:
        text, pair: Offsets count through `text`, a line break, and the second text if there is one.
        features: Those that were measured, with the strongest evidence for the target first.
        parts: The features, then the rest of the text. Statements give places in this.
        word_scores: (start, end, attribution) for each word that the model read.
        fills: What each word leaves when it is taken away. There are none for removal.
        unread, identity, settings: Spans past the model's limit; the swaps; and how it was made.
        probability_empty: The target's for an empty text. It is None in a result of format 1, whose
            influences take in what each feature gives alone.
    """

    kind: ClassVar[str] = "text-explanation"
    format: ClassVar[int] = 2
    has_slide: ClassVar[bool] = True

    settings: Settings
    text: str
    pair: str | None
    features: tuple[TextFeature, ...]
    parts: tuple[Part, ...]
    word_scores: tuple[tuple[int, int, float], ...]
    fills: tuple[str, ...]
    unread: tuple[Span, ...]
    identity: IdentityCheck | None
    probability_empty: float | None = None

    def __post_init__(self) -> None:
        """A saved result may have been edited."""
        edges = [
            0,
            *(edge for *span, _ in self.word_scores for edge in span),
            len(joined(self.input)),
        ]
        if (
            not self._cited() <= set(range(len(self.parts)))
            or not {0, *self.misleading} <= set(range(len(self.features)))
            or edges != sorted(edges)
            or not self.word_scores
            or len(self.fills) not in (0, len(self.word_scores))
        ):
            raise ValueError("its words do not fit the rest")

    @property
    def input(self) -> Text:
        return self.text if self.pair is None else (self.text, self.pair)

    @cached_property
    def words(self) -> Words:
        return Words(self.input, np.array([row[:2] for row in self.word_scores]))

    def without(self, spans: Sequence[Span]) -> Text:
        """The text that the model is given when these words are taken away."""
        return Variants(self.words, self.fills).variant(~self.words.within(spans))

    def alone(self, spans: Sequence[Span]) -> Text:
        """The text that the model is given when these words are shown alone."""
        variants = Variants(self.words, self.fills, self.settings.perturbation == "blank")
        return variants.variant(self.words.within(spans), "background")

    def swapped(self, swap: Swap) -> Text:
        """The text that the model was given for this swap."""
        return changed(self.input, swap.changes)


def changed(text: Text, changes: Sequence[Change]) -> Text:
    whole, found = joined(text), []
    for first, last in sides(text):
        pieces, done = [], first
        for start, end, new in changes:
            if first <= start < last:
                pieces += [whole[done:start], new]
                done = end
        found.append("".join(pieces) + whole[done:last])
    return from_sides(found)
