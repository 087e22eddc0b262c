"""The record of a language model's training, which is saved with it."""

from dataclasses import dataclass
from typing import ClassVar

from unlid.language.corpus.tokens import TOKENIZATION_NOTES
from unlid.progress import duration
from unlid.report.blocks import Block, Column, Facts, Report, Section, Table
from unlid.report.numbers import decimals
from unlid.report.result import Result


@dataclass(frozen=True)
class OrderStats:
    """One order of an n-gram model.

    Attributes:
        ngrams: The number of distinct n-grams.
        discounts: The modified Kneser-Ney discounts for counts of 1, 2, and 3 or more.
    """

    ngrams: int
    discounts: tuple[float, float, float]


@dataclass(frozen=True)
class ValidationScore:
    """One evaluation on the validation set during training.

    Attributes:
        epoch: The epochs completed, which may be a fraction.
        seconds: The training time so far.
        perplexity: The validation perplexity.
    """

    epoch: float
    seconds: float
    perplexity: float


@dataclass(frozen=True, eq=False, repr=False)
class ModelTraining(Result):
    """How a language model was trained.

    Attributes:
        source: The corpus's name.
        model: The kind of model, such as "5-gram" or "LSTM".
        tokens: The tokenization: "spaces" or "words".
        words: The vocabulary size.
        total: The number of tokens in the corpus.
        parameters: The number of weights or n-grams.
        settings: The hyperparameters, by name.
        orders: For an n-gram model, each order's size and discounts.
        validations: For a network, the validation perplexity over time.
        notes: Warnings, such as why training stopped early.
    """

    kind: ClassVar[str] = "language-model-training"
    format: ClassVar[int] = 1

    source: str
    model: str
    tokens: str
    words: int
    total: int
    parameters: int
    settings: dict[str, str | int | float | bool]
    orders: tuple[OrderStats, ...]
    validations: tuple[ValidationScore, ...]
    notes: tuple[str, ...]

    def report(self) -> Report:
        finding = f"Trained the {self.model} model on {self.total:,} words."
        summary = [
            f"It knows {self.words:,} words, and has {self.parameters:,} parameters.",
            TOKENIZATION_NOTES[self.tokens],
        ]
        if rows := self.validations:
            best = min(rows, key=lambda row: row.perplexity)
            summary.append(
                f"It keeps the weights of epoch {best.epoch:.3g}, with a validation perplexity of "
                f"{best.perplexity:.1f}. Training took {duration(rows[-1].seconds)}."
            )
            columns = [
                Column("Epoch", [f"{row.epoch:.3g}" for row in rows]),
                Column("Validation perplexity", [f"{row.perplexity:.1f}" for row in rows], True),
            ]
        else:
            columns = [
                Column("Order", [str(n) for n in range(1, len(self.orders) + 1)]),
                Column("N-grams", [f"{order.ngrams:,}" for order in self.orders], True),
                *(
                    Column(title, [decimals(order.discounts[i]) for order in self.orders], True)
                    for i, title in enumerate(["Discount of 1", "of 2", "of 3 and more"])
                ),
            ]
        facts = Facts([(name, str(value)) for name, value in self.settings.items()])
        blocks: list[Block] = [Table(columns), facts]
        return Report(
            f"model of {self.source}", finding, summary, self.notes, [Section("Training", blocks)]
        )
