"""The result of scoring a text with language models."""

from dataclasses import dataclass
from typing import ClassVar

from unlid.estimates import Estimate
from unlid.report.result import Result

# The interval is by batch means. Longer batches are closer to independent, but there are fewer.
BATCH_TOKENS = 200


@dataclass(frozen=True)
class ModelScore:
    """One model's score on a text.

    Attributes:
        name: The model's name.
        vocabulary: A group number. Only models in one group have comparable perplexities.
        words: The vocabulary size.
        tokens: The number of tokens scored, including the end of each line.
        perplexity: With its 95% interval, whose bounds are None for a text too short for one.
        unknown_rate: The fraction of tokens that are out of vocabulary.
        known_perplexity: The perplexity over in-vocabulary tokens, or None if there are none.
        surprise: For each token of the excerpt: start, end, surprisal in bits, and whether it is
            out of vocabulary.
    """

    name: str
    vocabulary: int
    words: int
    tokens: int
    perplexity: Estimate
    unknown_rate: float
    known_perplexity: float | None
    surprise: tuple[tuple[int, int, float, bool], ...]


@dataclass(frozen=True, eq=False, repr=False)
class Scores(Result):
    """The perplexity of a text under one model or several.

    Attributes:
        source: The text's name.
        perplexity: The first model's perplexity.
        unknown_rate: The first model's out-of-vocabulary rate.
        excerpt: The start of the text.
        models: Each model's score. A mixture is followed by its members.
        notes: What a reader should know about how the text was read.
    """

    kind: ClassVar[str] = "text-scores"
    format: ClassVar[int] = 1

    source: str
    perplexity: float
    unknown_rate: float
    excerpt: str
    models: tuple[ModelScore, ...]
    notes: tuple[str, ...]
