"""The record of a training, which is saved with the vectors."""

from dataclasses import dataclass, replace
from typing import ClassVar

from unlid.language.corpus.tokens import TOKENIZATION_NOTES
from unlid.progress import duration
from unlid.report.blocks import Block, Charts, Facts, Report, Section
from unlid.report.plots import Axis, Line, LineChart
from unlid.report.result import Result


@dataclass(frozen=True)
class Epoch:
    """One epoch of training.

    Attributes:
        loss: The mean loss.
        seconds: How long it took. A saved file of vectors has 0.
    """

    loss: float
    seconds: float = 0


@dataclass(frozen=True, eq=False, repr=False)
class VectorTraining(Result):
    """How word vectors were trained.

    Attributes:
        source: The corpus's name.
        method: Such as "skipgram".
        tokens: The tokenization: "spaces" or "words".
        words: The vocabulary size.
        total: The number of tokens in the corpus.
        covered: The number of those that are in the vocabulary.
        settings: The hyperparameters, by name.
        epochs: The loss and time of each epoch. SVD has none.
        notes: What a reader should know about how the corpus was read.
    """

    kind: ClassVar[str] = "vector-training"
    format: ClassVar[int] = 1

    source: str
    method: str
    tokens: str
    words: int
    total: int
    covered: int
    settings: dict[str, int | float]
    epochs: tuple[Epoch, ...]
    notes: tuple[str, ...]

    def untimed(self) -> "VectorTraining":
        """A copy without timings, so that equal vectors give byte-identical files."""
        return replace(self, epochs=tuple(Epoch(epoch.loss) for epoch in self.epochs))

    def report(self) -> Report:
        finding = f"Trained {self.words:,} {self.method} vectors on {self.total:,} words."
        summary = [
            f"They cover {self.covered / self.total:.1%} of the text.",
            TOKENIZATION_NOTES[self.tokens],
        ]
        blocks: list[Block] = []
        if losses := [epoch.loss for epoch in self.epochs]:
            summary.append(
                f"The loss was {losses[0]:.4f} in the first epoch and {losses[-1]:.4f} in the last."
            )
            if seconds := sum(epoch.seconds for epoch in self.epochs):
                summary.append(f"Training took {duration(seconds)}.")
            line = Line("loss", range(1, len(losses) + 1), losses, dots=True)
            blocks.append(
                Charts([LineChart("Loss", Axis("Epoch", unit=""), [line], Axis(unit=""))])
            )
        blocks.append(Facts([(name, f"{value:g}") for name, value in self.settings.items()]))
        return Report(
            f"vectors of {self.source}", finding, summary, self.notes, [Section("Training", blocks)]
        )
