"""The result of a study."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

from unlid.errors import InputError
from unlid.estimates import Estimate
from unlid.explanation.result import ModelIdentity
from unlid.files.texts import Span
from unlid.report.result import Result

FEWEST_TO_TELL = 9  # Items of an answer. A shortcut is chosen on three, and tested on six.
LEAST_FLIPS = 0.3  # Of the photos, beyond the harmless change's. Fewer is no reason to lead with.


@dataclass(frozen=True)
class Example:
    """The explanation of one item.

    Attributes:
        name, answer, probability: The item, and what the model says of it.
        label, correct: Its true label, and whether the answer is that; None where there is none.
        features, influence: Each region's concept, or the words, in the explanation's order.
        text, strongest: A text, and the spans of its deciding words.
        thumbnail, regions: A JPEG of what the model saw; a PNG of each pixel's place in `features`.
    """

    name: str
    answer: str
    probability: float
    label: str | None
    correct: bool | None
    features: tuple[str, ...]
    influence: tuple[float, ...]
    text: str = ""
    strongest: tuple[Span, ...] = ()
    thumbnail: bytes = b""
    regions: bytes = b""

    def __repr__(self) -> str:
        return f"<{self.name}: {self.answer!r} ({self.probability:.1%})>"


@dataclass(frozen=True)
class Pattern:
    """A concept, word or phrase, among the items that the model puts in one class.

    Attributes:
        name, kind: Words that act together, such as "not bad", are of the kind "word".
        count, leads: Photos that show it, or texts that it helps decide; and those in which it is
            the strongest evidence, and taking it away lowers the answer.
        frequency, elsewhere: `count` as a share of the class, and the same among all other items.
        specific: Whether it is evidence, and twice as frequent here. None is unclear.
        influence, precision: The mean log-odds and nPIRP; with two classes, its share that is here.
        gai, gri: For text, the global absolute and relative influence.
        examples: Places in the model's `singles`.
        beyond_chance: Whether it leads more often than a part picked at random would, allowing for
            all the candidates. None in a result of format 1, which was not tested.
        needed: Of a concept's `leads`, those in which the answer's probability falls plainly.
        is_wide: Whether a concept often covers most of the photo, and so is no region of it.
    """

    name: str
    kind: Literal["concept", "word", "phrase"]
    count: int
    leads: int
    frequency: Estimate
    elsewhere: Estimate
    specific: bool | None
    influence: Estimate
    precision: float | None
    gai: float | None
    gri: float | None
    examples: tuple[int, ...]
    beyond_chance: bool | None = None
    needed: int | None = None
    is_wide: bool = False


@dataclass(frozen=True)
class ClassFindings:
    """The items that a model puts in one class.

    Attributes:
        name, count: The class, or None for all items together where most classes have too few.
        correct, patterns: The share whose label agrees; and what the class rests on, most first.
    """

    name: str | None
    count: int
    correct: Estimate
    patterns: tuple[Pattern, ...]


@dataclass(frozen=True)
class Fault:
    """A pattern that was the strongest evidence for wrong answers.

    Attributes:
        pattern, answer, count: Its name, the wrong answer, and how many times.
        wrong: The share of mistakes among the labelled items in which it leads to this answer.
        labels, examples: The commonest true labels, and places in the model's `singles`.
        beyond_chance: Whether `wrong` is above the other items' share, allowing for all patterns.
    """

    pattern: str
    answer: str | None
    count: int
    wrong: Estimate
    labels: tuple[str, ...]
    examples: tuple[int, ...]
    beyond_chance: bool = False


@dataclass(frozen=True)
class Exchange:
    """What exchanging identity terms did, over the `count` texts that have them.

    Attributes:
        topic, terms: Such as "gender", and "he → she" or None for the whole topic.
        flips: The share of the texts in which some exchange changes the answer.
        move, shift: The mean size of the change in probability, and its mean for `toward`.
    """

    topic: str
    terms: str | None
    count: int
    flips: Estimate
    move: float
    shift: Estimate


@dataclass(frozen=True)
class Move:
    """One text's `changes`, which take its `answer` from `before` to `after`. It then `says`."""

    name: str
    text: str
    changes: tuple[tuple[int, int, str], ...]
    answer: str
    before: float
    after: float
    says: str


@dataclass(frozen=True)
class Identity:
    """The `exchanges` and the largest `moves`. `toward` is a class, or None for each answer."""

    toward: str | None
    exchanges: tuple[Exchange, ...]
    moves: tuple[Move, ...]


@dataclass(frozen=True)
class Flip:
    """A photo whose answer changes when a property is moved.

    Attributes:
        name, said, says: The photo, and the model's answer before the move and after it.
        before, after: The probability of the shortcut's answer.
        original, moved: JPEGs of what the model saw.
    """

    name: str
    said: str
    says: str
    before: float
    after: float
    original: bytes
    moved: bytes

    def __repr__(self) -> str:
        return f"<{self.name}: from {self.said!r} to {self.says!r}>"


@dataclass(frozen=True)
class Trial:
    """A property moved one way, on photos that played no part in choosing it.

    Attributes:
        edit, count: What was done, such as "sharpening", and to how many photos.
        flips, harmless: The share whose answer changes; and the same for a harmless change.
        examples: The first few that flip.
    """

    edit: str
    count: int
    flips: Estimate
    harmless: Estimate
    examples: tuple[Flip, ...]

    @property
    def excess(self) -> float:
        """The share of flips beyond the harmless change's."""
        return (self.flips.value or 0) - (self.harmless.value or 0)

    @property
    def works(self) -> bool:
        return self.excess > LEAST_FLIPS - 1e-9


@dataclass(frozen=True)
class Shortcut:
    """A property of whole photos that differs between one answer's photos and the others.

    Attributes:
        name: "colour cast", "saturation", "brightness", "contrast", "black level", "sharpness",
            "noise", "compression" or "borders".
        answer, quality: The class, and what its photos have, such as "a yellow cast" or "blur".
        flips: That of `removing`; or of `adding`, if that is higher and removing does not work.
        removing: This answer's photos moved to the others' usual value. A flip loses the answer.
        adding: Other photos moved to this answer's usual value. A flip gains the answer.
        follows: A shortcut above it whose move evens out this property too.
        share: 1; or where the answer's photos lie on both sides of the others, as with too much
            or too little light, the share on this side. `removing` is then of those alone.
    """

    name: str
    answer: str
    quality: str
    flips: Estimate
    removing: Trial
    adding: Trial
    follows: str | None = None
    share: float = 1.0

    @property
    def excess(self) -> float:
        """The mean of both directions'."""
        return (self.removing.excess + self.adding.excess) / 2

    @property
    def is_two_way(self) -> bool:
        """Only then does the answer rest on it. Blur may flip answers by hiding something else."""
        return self.removing.works and self.adding.works


class ShortcutSearch(NamedTuple):
    """The fields of `ModelFindings` that testing for shortcuts fills."""

    shortcuts: tuple[Shortcut, ...] = ()
    correlates: tuple[Shortcut, ...] = ()
    measured: int = 0
    local: tuple[str, ...] = ()


@dataclass(frozen=True)
class Confusion:
    """A cell of the confusion matrix: `count` items with this true `label` got this `answer`."""

    label: str
    answer: str
    count: int


@dataclass(frozen=True)
class ModelFindings:
    """What one model of a study relies on.

    Attributes:
        name, model, folder: Its name in this study, its identity, and its folder in the study's.
        count, labelled, accuracy: The items explained, those with a label, and the share right.
        classes, faults, identity: What each class and the mistakes rest on; and the swaps.
        singles, mistakes: The examples that the findings cite, and the places of the surest errors.
        confusion: The cells of the confusion matrix that are not 0, the largest first.
        shortcuts: The properties that flip answers beyond chance, each way that they can be moved.
            The likeliest cause comes first.
        correlates, measured: Those that were tried and did not; and the photos that were measured.
        local: The properties that differ between answers, but surely not in a part of the photo.
    """

    name: str
    model: ModelIdentity
    folder: str
    count: int
    labelled: int
    accuracy: Estimate
    classes: tuple[ClassFindings, ...]
    faults: tuple[Fault, ...]
    mistakes: tuple[int, ...]
    identity: Identity | None
    singles: tuple[Example, ...]
    confusion: tuple[Confusion, ...] = ()
    shortcuts: tuple[Shortcut, ...] = ()
    correlates: tuple[Shortcut, ...] = ()
    measured: int = 0
    local: tuple[str, ...] = ()


@dataclass(frozen=True)
class Comparison:
    """Two models, at the places `first` and `second`, on the `count` items that both explained.

    Attributes:
        agreement: Of their answers. It is undefined where they have no class in common.
        accuracy_gap: The first less the second, on the items that are labelled for both.
        similarity, unlike: Of their evidence where they agree, from −1 to 1; the share far apart.
        disagreements, other_evidence: Examples of other answers, and of other reasons for one.
    """

    first: int
    second: int
    count: int
    agreement: Estimate
    accuracy_gap: Estimate
    similarity: Estimate
    unlike: Estimate
    disagreements: tuple[tuple[Example, Example], ...]
    other_evidence: tuple[tuple[Example, Example], ...]


@dataclass(frozen=True, eq=False, repr=False)
class Study(Result):
    """What one or more models rely on, over a data set.

    Attributes:
        source, medium, count: The data set's name, its kind, and its items with the skipped ones.
        models, comparisons: The findings of each model, and of each pair.
        skipped_count, skipped: How many items were skipped; and the first names, with the reasons.
        effort, seed, notes, reading: How it was made, and how the data was read.
    """

    kind: ClassVar[str] = "study"
    format: ClassVar[int] = 2

    source: str
    medium: Literal["photos", "texts"]
    count: int
    effort: str
    seed: int
    models: tuple[ModelFindings, ...]
    comparisons: tuple[Comparison, ...]
    skipped_count: int
    skipped: tuple[tuple[str, str], ...]
    notes: tuple[str, ...]
    reading: tuple[str, ...]

    def __post_init__(self) -> None:
        """A saved result may have been edited."""
        for model in self.models:
            patterns = [pattern for findings in model.classes for pattern in findings.patterns]
            cited = {*model.mistakes}.union(*(fault.examples for fault in model.faults))
            cited = cited.union(*(pattern.examples for pattern in patterns))
            if not cited <= set(range(len(model.singles))) or not model.classes:
                raise ValueError("its examples do not fit the rest")
        compared = {0}.union(*((pair.first, pair.second) for pair in self.comparisons))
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
        return [folder / model.folder for model in self.models]

    @property
    def predictions(self) -> Path:
        """The first model's table of predictions, which `unlid.audit` takes."""
        return self.folders[0] / "predictions.parquet"
