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
from unlid.report.blocks import Report
from unlid.report.result import Result

FeatureKind = Literal["words", "phrases", "sentences", "parts-of-speech", "clusters"]
Perturbation = Literal["remove", "mask", "replace"]
Change = tuple[int, int, str]  # A stretch of the text, and what stands in its place.


@dataclass(frozen=True)
class Part:
    name: str
    spans: tuple[Span, ...]


@dataclass(frozen=True, eq=False)
class TextFeature(Feature):
    spans: tuple[Span, ...]

    def __repr__(self) -> str:
        return (
            f"<{self.name!r}: {self.meaning}, influence {self.influence:+.2f}, "
            f"IR {self.ir:.3g}, IRP {self.irp:.3g}>"
        )


@dataclass(frozen=True)
class Swap:
    """What the model answered when identity terms were exchanged."""

    topic: str  # Such as "gender".
    changes: tuple[Change, ...]
    probability: float  # The target's.
    says: ClassScore
    flips: bool  # Whether the answer is another one.


@dataclass(frozen=True)
class IdentityCheck:
    swaps: tuple[Swap, ...]  # Those that change the answer first, then the largest moves.
    passes: int


@dataclass(frozen=True)
class Settings:
    features: FeatureKind
    perturbation: Perturbation | Literal["blank"]  # Which masks the words around lone ones too.
    effort: str
    search: str  # "gradients", "removals" or "halving"
    search_precision: str | None  # A function's is not known.
    device: str | None
    replacer: str | None


@dataclass(frozen=True, eq=False, repr=False)
class TextExplanation(Explanation, Result):
    """Offsets count characters of `text`. Those of `pair` follow on, after one for a line break."""

    kind: ClassVar[str] = "text-explanation"
    format: ClassVar[int] = 1
    has_slide: ClassVar[bool] = True

    settings: Settings
    text: str
    pair: str | None
    features: tuple[TextFeature, ...]  # Those that were measured, the strongest evidence first.
    parts: tuple[Part, ...]  # The features, then the rest of the text. Statements index these.
    word_scores: tuple[tuple[int, int, float], ...]  # For each word that the model read.
    fills: tuple[str, ...]  # What each word leaves when it is taken away. None, for removal.
    unread: tuple[Span, ...]  # Past the model's limit.
    identity: IdentityCheck | None

    def __post_init__(self) -> None:
        """A saved result may have been edited."""
        statements = filter(None, [self.checks.enough, self.checks.decisive] if self.checks else [])
        cited = {0}.union(*(each.features for each in statements))
        edges = [
            0,
            *(edge for *span, _ in self.word_scores for edge in span),
            len(joined(self.input)),
        ]
        if (
            not cited <= set(range(len(self.parts)))
            or not {0, *self.misleading} <= set(range(min(len(self.features), len(self.parts))))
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
        return Words(self.input, np.array([each[:2] for each in self.word_scores]))

    def without(self, spans: Sequence[Span]) -> Text:
        """The text that the model is given when these words are taken away."""
        return Variants(self.words, self.fills).text(~self.words.within(spans))

    def alone(self, spans: Sequence[Span]) -> Text:
        """The text that the model is given when these words are shown alone."""
        fills = self.fills if self.settings.perturbation == "blank" else ()
        return Variants(self.words, fills).text(self.words.within(spans))

    def swapped(self, swap: Swap) -> Text:
        """The text that the model was given for this swap."""
        return changed(self.input, swap.changes)

    def report(self) -> Report:
        from unlid.explanation.text.view import report

        return report(self)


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
