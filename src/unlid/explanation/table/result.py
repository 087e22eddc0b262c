"""The results of explaining a table's rows."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from unlid.files.tables.dataset import Cell
from unlid.files.tables.log import ColumnReading
from unlid.report.result import Result

Reference = Literal["all", "cutoff"]
Shown = Literal["probability", "score", "value", "nothing"]  # What comes with a model's answer.


@dataclass(frozen=True)
class Influence:
    """What one column does in one row.

    Attributes:
        name, value: The column, and what the row has in it. None is a missing value.
        influence: Its Shapley value, for the target and in the model's raw output.
        net: The same; but where a near copy pulls the other way, the stronger has their sum and
            the weaker 0. Sentences and reasons go by this.
        error: The standard error of a sampled one.
        usual: The median or the commonest value in the rows that it is compared with.
        after: The target's probability, or the value, once this and all stronger ones are added.
    """

    name: str
    value: Cell
    influence: float
    net: float
    error: float | None
    usual: Cell
    after: float


@dataclass(frozen=True)
class Recourse:
    """A way out, which was run on the model.

    Attributes:
        changes: The new value of each column that changes.
        says, probability: The model's answer then, with its probability, score or value.
    """

    changes: dict[str, Cell]
    says: str
    probability: float


@dataclass(frozen=True)
class Cutoff:
    """The answer is `name` where its probability, score or value is at least `threshold`."""

    name: str
    threshold: float


@dataclass(frozen=True, eq=False, repr=False)
class ModelResult(Result):
    """What every result on a model of tables has.

    Attributes:
        source, model: Their names.
        method: "trees" or "linear", which are exact; or "sampled".
        unit: Of the model's raw output, such as "log-odds".
        shown: What comes with an answer: a "probability", a "score", a "value", or "nothing".
        cutoff: Where the answer is not simply the likeliest class.
        background, background_of: How many rows the values are measured against, of how many.
        seed: For all that was sampled.
        reading, assumed, read_as: How the table was read.
    """

    format: ClassVar[int] = 1

    source: str
    model: str
    method: str
    unit: str
    shown: Shown
    cutoff: Cutoff | None
    background: int
    background_of: int
    seed: int
    reading: tuple[str, ...]
    assumed: tuple[str, ...]
    read_as: tuple[ColumnReading, ...]


@dataclass(frozen=True, eq=False, repr=False)
class RowExplanation(ModelResult):
    """Why a model gave one row its answer, and what would change it.

    Attributes:
        row: Its position, from 0.
        answer, rival: The model's class, and the one that it is set against. None for a value.
        target: The class that the influences are for: the answer, unless another was asked for.
        scores: The probability or score of each of these classes.
        probability, value: The target's probability; or else the value or score explained.
        base, raw: The raw output of the average row, and of this one. Influences lead from one to
            the other. Past two classes, it is the target's lead over the other of the two.
        start: The probability or value at `base`.
        spread: About the standard deviation of the raw output, over the background.
        features: Every column, strongest first.
        reasons: Up to four that count most for the answer, unless that is plainly an approval.
        reference: "all" rows, or those just across the "cutoff".
        alike: The share of the rows that get the same answer, if the average row gets it too and
            this one adds little to that.
        recourse, alternatives: The best way out that was found, or None; and others.
        fixed, protected: The columns that it may not change; and those of them that law protects.
        search: Whether it was "complete", "cut short" by its time limit, or "skipped".
    """

    kind: ClassVar[str] = "row-explanation"

    row: int
    answer: str | None
    rival: str | None
    target: str | None
    scores: dict[str, float]
    probability: float | None
    value: float | None
    base: float
    raw: float
    start: float
    spread: float
    features: tuple[Influence, ...]
    reasons: tuple[Influence, ...]
    reference: Reference
    alike: float | None
    recourse: Recourse | None
    alternatives: tuple[Recourse, ...]
    fixed: tuple[str, ...]
    protected: tuple[str, ...]
    search: Literal["complete", "cut short", "skipped"]

    def __post_init__(self) -> None:
        """A saved result may have been edited."""
        classes = {self.answer, self.rival, self.target} - {None}
        ways = (self.recourse, *self.alternatives)
        changed = {name for way in ways if way for name in way.changes}
        if (
            not self.features
            or classes - {*self.scores}
            or changed - {own.name for own in self.features}
        ):
            raise ValueError("its columns or classes do not fit the rest")

    @property
    def predicted(self) -> bool:
        """Whether the target is the model's answer."""
        return self.target == self.answer


@dataclass(frozen=True)
class ReasonCount:
    """In how many refusals a column is the `first` reason, and `among` the reasons."""

    name: str
    first: int
    among: int
    is_protected: bool


@dataclass(frozen=True, eq=False, repr=False)
class Refusals(ModelResult):
    """A summary of the reasons that were written for every refused row.

    Attributes:
        refusal: The class that refuses.
        count, refused, unexplained: All rows; those refused; and those of them with no reason.
        reasons: By column, the commonest first reason first.
        reference: As in `RowExplanation`.
        near_cutoff: Rows that had no reason against all, and were compared with the "cutoff".
    """

    kind: ClassVar[str] = "refusals"

    refusal: str
    count: int
    refused: int
    unexplained: int
    reasons: tuple[ReasonCount, ...]
    reference: Reference
    near_cutoff: int
