"""The result of `confounders`."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from unlid.estimates import Estimate
from unlid.report.table_result import TableResult

Verdict = Literal[
    "survives", "reverses", "vanishes", "runs through", "unclear", "appears", "none", "no overlap"
]


@dataclass(frozen=True)
class Adjustment:
    columns: tuple[str, ...]  # That are held fixed.
    effect: Estimate
    odds_ratio: Estimate | None
    share: Estimate  # Of the crude effect that goes. Above 1 it turns round, and below 0 it grows.
    verdict: Verdict
    overlap: float  # The share of the rows that have others to be compared with.
    no_overlap: tuple[str, ...]  # The largest strata that have none.


@dataclass(frozen=True)
class Stratum:
    name: str
    count: int
    exposure: float  # The share in the group, or the mean of the trend's column.
    outcome: float
    effect: Estimate


@dataclass(frozen=True)
class Point:
    exposure: float
    crude: float
    adjusted: float


@dataclass(frozen=True)
class Contrast:
    """An effect is the group's mean outcome less the reference's; or for a trend, the slope."""

    group: str | None
    reference: str | None
    crude: Estimate
    crude_odds_ratio: Estimate | None
    adjusted: Adjustment  # For all the columns at once.
    candidates: tuple[Adjustment, ...]  # For each, with the one that changes most first.
    strata: tuple[Stratum, ...]  # Of that one, or of `opposed_within`.
    points: tuple[Point, ...]
    opposed_within: str | None = None  # A column whose strata have gaps in both directions.
    median_gap: float | None = None  # Where the means show no gap, and the ranks do.


@dataclass(frozen=True, eq=False, repr=False)
class Confounders(TableResult):
    """A gap or a trend, crude and adjusted for other columns. See also `TableResult`.

    Attributes:
        column: That of the groups, or of the trend.
        outcome, positive: The column, and its positive value; None where it is a number.
        contrasts: One for each group against the reference, those with a gap left first.
        scores: Adjusted-for columns that are scores, or that all but decide the outcome.
    """

    kind: ClassVar[str] = "confounders"

    column: str
    outcome: str
    positive: str | None
    contrasts: tuple[Contrast, ...]
    scores: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.contrasts or not all(contrast.candidates for contrast in self.contrasts):
            raise ValueError("it compares nothing")
