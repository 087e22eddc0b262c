"""How well models predict a text."""

from dataclasses import dataclass
from typing import ClassVar

from unlid.estimates import Estimate
from unlid.report.result import Result


@dataclass(frozen=True)
class ModelScore:
    name: str
    vocabulary: int  # Only models with the same number here can be compared.
    words: int  # In it.
    tokens: int  # With the end of each line.
    perplexity: Estimate
    unknown_rate: float
    known_perplexity: float | None  # Over the tokens that it knows.
    surprise: tuple[tuple[int, int, float, bool], ...]  # In the excerpt: start, end, bits, unknown.


@dataclass(frozen=True, eq=False, repr=False)
class Scores(Result):
    kind: ClassVar[str] = "text-scores"
    format: ClassVar[int] = 1

    source: str
    perplexity: float  # The first model's.
    unknown_rate: float
    excerpt: str  # The start of the text.
    models: tuple[ModelScore, ...]
    notes: tuple[str, ...]
