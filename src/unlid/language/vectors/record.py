"""The record of a training, which is saved with the vectors."""

from dataclasses import dataclass, replace
from typing import ClassVar

from unlid.language.corpus.tokens import CUTS
from unlid.progress import duration
from unlid.report.blocks import Block, Charts, Facts, Report, Section
from unlid.report.plots import Axis, Line, LineChart
from unlid.report.result import Result


@dataclass(frozen=True)
class Epoch:
    loss: float
    seconds: float = 0


@dataclass(frozen=True, eq=False, repr=False)
class VectorTraining(Result):
    kind: ClassVar[str] = "vector-training"
    format: ClassVar[int] = 1

    source: str
    method: str
    tokens: str
    words: int  # In the vocabulary.
    total: int  # In the corpus.
    covered: int  # Of those, the ones in the vocabulary.
    settings: dict[str, int | float]
    epochs: tuple[Epoch, ...]
    notes: tuple[str, ...]

    def untimed(self) -> "VectorTraining":
        """So that the same vectors give the same file."""
        return replace(self, epochs=tuple(Epoch(each.loss) for each in self.epochs))

    def report(self) -> Report:
        finding = f"Trained {self.words:,} {self.method} vectors on {self.total:,} words."
        summary = [f"They cover {self.covered / self.total:.1%} of the text.", CUTS[self.tokens]]
        blocks: list[Block] = []
        if losses := [each.loss for each in self.epochs]:
            summary.append(
                f"The loss was {losses[0]:.4f} in the first epoch and {losses[-1]:.4f} in the last."
            )
            if seconds := sum(each.seconds for each in self.epochs):
                summary.append(f"Training took {duration(seconds)}.")
            line = Line("loss", range(1, len(losses) + 1), losses, dots=True)
            blocks.append(
                Charts([LineChart("Loss", Axis("Epoch", unit=""), [line], Axis(unit=""))])
            )
        blocks.append(Facts([(name, f"{value:g}") for name, value in self.settings.items()]))
        return Report(
            f"vectors of {self.source}", finding, summary, self.notes, [Section("Training", blocks)]
        )
