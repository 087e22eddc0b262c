"""The result of an audit. It holds counts and what follows from them, and no row."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from unlid.errors import InputError
from unlid.estimates import Estimate
from unlid.report.blocks import Report
from unlid.report.result import Result

Effect = Literal["helps", "harms"]  # What a positive decision does to a person.
Verdict = Literal["gap", "no gap", "too few"]
Key = tuple[str | None, ...]  # A value of each attribute. None is a missing one.


@dataclass(frozen=True)
class Gap:
    """A group's rate against the reference group's."""

    difference: Estimate
    ratio: Estimate
    p_value: float | None
    adjusted_p: float | None
    verdict: Verdict
    needed: int | None  # Where there are too few: about how many people the group would need.


@dataclass(frozen=True)
class Impact:
    """A group's share of favourable decisions, over the highest share."""

    ratio: Estimate
    below: bool  # Four fifths.
    surely: bool  # Beyond chance.


@dataclass(frozen=True)
class Scores:
    """People in each of the audit's score bands, by outcome."""

    auc: Estimate
    negative: tuple[int, ...]
    positive: tuple[int, ...]
    unknown: tuple[int, ...]


@dataclass(frozen=True, repr=False)
class Group:
    group: Key
    count: int
    selected: int
    tp: int | None  # These four count the people whose outcome is known.
    fp: int | None
    tn: int | None
    fn: int | None
    rates: dict[str, Estimate]
    gaps: dict[str, Gap]
    impact: dict[Effect, Impact]
    scores: Scores | None

    def __repr__(self) -> str:
        return f"<Group {self.group}: {self.count:,} people, selection {self.rates['selection']}>"


@dataclass(frozen=True)
class Conflict:
    """The least gap in one criterion when another holds. It is undefined where that cannot be."""

    closed: str
    remaining: str
    gap: Estimate


@dataclass(frozen=True)
class Impossibility:
    """What follows from one group's base rate differing from the reference's."""

    group: Key
    conflicts: tuple[Conflict, ...]


@dataclass(frozen=True, repr=False)
class GroupTable:
    by: tuple[str, ...]
    decision: str | None  # Of several classes, the one that is set against the rest.
    reference: Key
    groups: tuple[Group, ...]
    overall: Group
    criteria: dict[str, Verdict]
    most_favoured: dict[Effect, Key]
    impossibility: Impossibility | None

    def __getitem__(self, key: str | Key | None) -> Group:
        key = key if isinstance(key, tuple) else (key,)
        for each in self.groups:
            if each.group == key:
                return each
        raise KeyError(key)

    def __iter__(self) -> Iterator[Group]:
        return iter(self.groups)

    def __repr__(self) -> str:
        return f"<Table by {' × '.join(self.by)}: {len(self.groups)} groups, {self.criteria}>"


@dataclass(frozen=True)
class Slice:
    """A subgroup with many errors. The figures are from rows that the search never saw."""

    conditions: tuple[str, ...]
    count: int
    share: float
    false_positives: int
    false_negatives: int
    error: Estimate
    error_elsewhere: Estimate
    adjusted_p: float


@dataclass(frozen=True)
class Gate:
    rule: str
    failed: bool
    reason: str


@dataclass(frozen=True)
class ScoreBands:
    starts: tuple[float, ...]  # Each band's least score.
    means: tuple[float, ...]


@dataclass(frozen=True)
class Settings:
    decision: str | None
    score: str | None
    threshold: float | None
    median: float | None  # Without a threshold, a score above this is a positive decision.
    outcome: str | None
    weight: str | None
    positive_decisions: tuple[str, ...]
    positive_outcomes: tuple[str, ...]
    effect: Effect | None
    tolerance: float
    seed: int


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Result):
    kind: ClassVar[str] = "audit"
    format: ClassVar[int] = 1

    source: str
    settings: Settings
    rows: int  # In the table, with those left out.
    count: int  # People audited.
    left_out: dict[str, int]  # Rows, by the reason.
    tables: tuple[GroupTable, ...]
    score_bands: ScoreBands | None
    slices: tuple[Slice, ...] | None
    gates: tuple[Gate, ...]
    notes: tuple[str, ...]  # What a reader must know before trusting the rest.
    reading: tuple[str, ...]  # What was skipped, merged or cut into bands.

    def __post_init__(self) -> None:
        """A saved result may have been edited."""
        if not self.tables or any(
            each.reference not in (g.group for g in each) for each in self.tables
        ):
            raise ValueError("its groups do not fit the rest")

    @property
    def failed(self) -> bool:
        return any(each.failed for each in self.gates)

    def table(self, *by: str, decision: str | None = None) -> GroupTable:
        """The table of these attributes; and, where there are several classes, of this one."""
        for each in self.tables:
            if set(each.by) == set(by) and each.decision == decision:
                return each
        known = "; ".join(dict.fromkeys(" × ".join(each.by) for each in self.tables))
        classes = " Name a class as `decision`." if self.tables[0].decision else ""
        raise InputError(f"The audit has no such table. It has: {known}.{classes}")

    def records(self) -> list[dict[str, Any]]:
        """A flat record for each group, for a data frame."""
        return [
            {"by": table.by, "decision": table.decision}
            | {name: getattr(each, name) for name in ("group", "count", "tp", "fp", "tn", "fn")}
            | {
                name + end: value
                for name, rate in each.rates.items()
                for end, value in (("", rate.value), ("_low", rate.low), ("_high", rate.high))
            }
            for table in self.tables
            for each in table
        ]

    def report(self) -> Report:
        from unlid.fairness.audit.view.report import report

        return report(self)

    def __repr__(self) -> str:
        gaps = sum(verdict == "gap" for each in self.tables for verdict in each.criteria.values())
        return f"<Audit of {self.source}: {self.count:,} people, {gaps} verdicts of a gap>"
