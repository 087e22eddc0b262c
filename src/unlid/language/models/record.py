"""The record of a language model's training, which is saved with it."""

from dataclasses import dataclass
from typing import ClassVar

from unlid.language.corpus.tokens import CUTS
from unlid.progress import duration
from unlid.report.blocks import Block, Column, Facts, Report, Section, Table
from unlid.report.numbers import decimals
from unlid.report.result import Result


@dataclass(frozen=True)
class Order:
    ngrams: int
    discounts: tuple[float, float, float]  # For counts of 1, 2, and more.


@dataclass(frozen=True)
class Validation:
    epoch: float
    seconds: float
    perplexity: float


@dataclass(frozen=True, eq=False, repr=False)
class ModelTraining(Result):
    kind: ClassVar[str] = "language-model-training"
    format: ClassVar[int] = 1

    source: str
    model: str  # Such as "5-gram".
    tokens: str
    words: int
    total: int
    parameters: int
    settings: dict[str, str | int | float | bool]
    orders: tuple[Order, ...]
    validations: tuple[Validation, ...]
    notes: tuple[str, ...]

    def report(self) -> Report:
        finding = f"Trained the {self.model} model on {self.total:,} words."
        summary = [
            f"It knows {self.words:,} words, and has {self.parameters:,} parameters.",
            CUTS[self.tokens],
        ]
        if rows := self.validations:
            best = min(rows, key=lambda each: each.perplexity)
            summary.append(
                f"It keeps the weights of epoch {best.epoch:.3g}, with a validation perplexity of "
                f"{best.perplexity:.1f}. Training took {duration(rows[-1].seconds)}."
            )
            columns = [
                Column("Epoch", [f"{each.epoch:.3g}" for each in rows]),
                Column("Validation perplexity", [f"{each.perplexity:.1f}" for each in rows], True),
            ]
        else:
            columns = [
                Column("Order", [str(at + 1) for at in range(len(self.orders))]),
                Column("N-grams", [f"{each.ngrams:,}" for each in self.orders], True),
                *(
                    Column(title, [decimals(each.discounts[at]) for each in self.orders], True)
                    for at, title in enumerate(["Discount of 1", "of 2", "of 3 and more"])
                ),
            ]
        facts = Facts([(name, str(value)) for name, value in self.settings.items()])
        blocks: list[Block] = [Table(columns), facts]
        return Report(
            f"model of {self.source}", finding, summary, self.notes, [Section("Training", blocks)]
        )
