"""The result of a study."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from unlid.errors import InputError
from unlid.estimates import Estimate
from unlid.explanation.result import ModelIdentity
from unlid.files.texts import Span
from unlid.report.blocks import Report
from unlid.report.result import Result


@dataclass(frozen=True)
class Example:
    """The explanation of one item."""

    name: str
    answer: str
    probability: float
    label: str | None
    correct: bool | None
    features: tuple[str, ...]  # Each region's concept, or the words; the most influential first.
    influence: tuple[float, ...]
    text: str = ""
    strongest: tuple[Span, ...] = ()  # The text's most influential feature.
    thumbnail: bytes = b""  # A JPEG of what the model saw.
    regions: bytes = b""  # A PNG of each pixel's place in `features`.

    def __repr__(self) -> str:
        return f"<{self.name}: {self.answer!r} ({self.probability:.1%})>"


@dataclass(frozen=True)
class Pattern:
    """A concept, word or phrase, among the items that the model puts in one class."""

    name: str
    kind: Literal["concept", "word", "phrase"]
    count: int  # Photos that show it, or texts whose most influential feature holds it.
    leads: int  # Of those, the items in which it is, or is part of, the strongest evidence.
    frequency: Estimate  # `count`, as a share of the class.
    elsewhere: Estimate  # The same share among all other items.
    specific: bool | None  # Whether it is twice as frequent here. None is too few to tell.
    influence: Estimate  # The mean, in log-odds.
    precision: float | None  # The mean nPIRP; with two classes, the share of it that is here.
    gai: float | None
    gri: float | None
    examples: tuple[int, ...]  # Places in the model's `singles`.


@dataclass(frozen=True)
class ClassFindings:
    name: str | None  # None is all items together, where most classes have too few.
    count: int
    correct: Estimate  # The share of them whose label says so too.
    patterns: tuple[Pattern, ...]  # What the class rests on most comes first.


@dataclass(frozen=True)
class Fault:
    """A pattern that was the strongest evidence for wrong answers."""

    pattern: str
    answer: str | None
    count: int
    wrong: Estimate  # Among the labelled items in which it leads to this answer.
    labels: tuple[str, ...]  # The commonest true ones.
    examples: tuple[int, ...]


@dataclass(frozen=True)
class Exchange:
    """What exchanging identity terms did, over all the texts that have them."""

    topic: str
    terms: str | None  # Such as "he → she". None is the whole topic.
    count: int  # Texts.
    flips: Estimate  # The share of them in which some exchange changes the answer.
    move: float  # The mean size of the change in probability.
    shift: Estimate  # Its mean for the class `toward`. In a whole topic the directions cancel.


@dataclass(frozen=True)
class Move:
    name: str
    text: str
    changes: tuple[tuple[int, int, str], ...]
    answer: str
    before: float
    after: float
    says: str


@dataclass(frozen=True)
class Identity:
    toward: str | None  # None is each text's own answer.
    exchanges: tuple[Exchange, ...]
    moves: tuple[Move, ...]  # The largest.


@dataclass(frozen=True)
class ModelFindings:
    name: str  # Unlike that of any other model in the study.
    model: ModelIdentity
    folder: str  # Within the study's.
    count: int
    labelled: int
    accuracy: Estimate
    classes: tuple[ClassFindings, ...]
    faults: tuple[Fault, ...]
    mistakes: tuple[int, ...]  # The surest.
    identity: Identity | None
    singles: tuple[Example, ...]


@dataclass(frozen=True)
class Comparison:
    first: int  # Places in the study's `models`.
    second: int
    count: int
    agreement: Estimate  # Undefined where the two have no class in common.
    accuracy_gap: Estimate  # The first less the second, on the items that are labelled for both.
    similarity: Estimate  # Of their evidence where they agree, from −1 to 1.
    unlike: Estimate  # The share of those items in which the evidence has little in common.
    disagreements: tuple[tuple[Example, Example], ...]
    other_evidence: tuple[tuple[Example, Example], ...]


@dataclass(frozen=True, eq=False, repr=False)
class Study(Result):
    kind: ClassVar[str] = "study"
    format: ClassVar[int] = 1

    source: str
    medium: Literal["photos", "texts"]
    count: int  # With those that were skipped.
    effort: str
    seed: int
    models: tuple[ModelFindings, ...]
    comparisons: tuple[Comparison, ...]
    skipped_count: int
    skipped: tuple[tuple[str, str], ...]  # The first names, each with the reason.
    notes: tuple[str, ...]
    reading: tuple[str, ...]

    def __post_init__(self) -> None:
        """A saved result may have been edited."""
        for model in self.models:
            patterns = [pattern for each in model.classes for pattern in each.patterns]
            cited = {*model.mistakes}.union(*(each.examples for each in model.faults))
            cited = cited.union(*(each.examples for each in patterns))
            if not cited <= set(range(len(model.singles))) or not model.classes:
                raise ValueError("its examples do not fit the rest")
        compared = {0}.union(*((each.first, each.second) for each in self.comparisons))
        if not compared <= set(range(len(self.models))):
            raise ValueError("its models do not fit the rest")

    def keep_in(self, folder: Path) -> None:
        """Where the study lies is no part of the result."""
        object.__setattr__(self, "_folder", folder.absolute())

    @property
    def folders(self) -> list[Path]:
        """For each model, where its predictions.parquet and features.parquet lie."""
        if (folder := getattr(self, "_folder", None)) is None:
            raise InputError("A saved study does not record where its folder is.")
        return [folder / each.folder for each in self.models]

    @property
    def predictions(self) -> Path:
        """The first model's table of predictions, which `unlid.audit` takes."""
        return self.folders[0] / "predictions.parquet"

    def report(self) -> Report:
        from unlid.explanation.study.view.report import report

        return report(self)
