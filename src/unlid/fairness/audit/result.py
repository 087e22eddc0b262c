"""The result of an audit. It holds counts and what follows from them, and no row."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

from unlid.errors import InputError
from unlid.estimates import Estimate
from unlid.files.tables.direction import Direction
from unlid.files.tables.log import ColumnReading
from unlid.report.result import Result

Effect = Literal["helps", "harms"]  # What a positive decision does to a person.
# "borderline" is a sure difference near the tolerance, and "withheld" a rate that cannot be known.
Verdict = Literal["gap", "borderline", "no gap", "too few", "withheld"]
# Why a group shows its size only: it is small, or it would give a small one away by subtraction.
Withheld = Literal["small", "complement"]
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
    selected: int | None
    tp: int | None  # These four count the people whose outcome is known.
    fp: int | None
    tn: int | None
    fn: int | None
    rates: dict[str, Estimate]
    gaps: dict[str, Gap]
    impact: dict[Effect, Impact]
    scores: Scores | None
    withheld: Withheld | None = None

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

    @cached_property
    def known(self) -> int:
        """The people who have a value of every attribute."""
        return sum(group.count for group in self.groups if None not in group.group)

    @cached_property
    def _by_key(self) -> dict[Key, Group]:
        return {group.group: group for group in self.groups}

    def __getitem__(self, key: str | Key | None) -> Group:
        return self._by_key[key if isinstance(key, tuple) else (key,)]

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
    reason: str  # Why it failed.
    judged: bool = True  # Otherwise it has neither failed nor passed.
    remark: str = ""  # Where it did not fail: what it came near, or could not judge.


@dataclass(frozen=True)
class ScoreBands:
    starts: tuple[float, ...]  # Each band's least positive score, from the least positive band on.
    means: tuple[float, ...]


@dataclass(frozen=True)
class Settings:
    decision: str | None
    score: str | None
    threshold: float | None
    median: float | None  # Without a threshold, a score beyond this is a positive decision.
    outcome: str | None
    weight: str | None
    positive_decisions: tuple[str, ...]
    positive_outcomes: tuple[str, ...]
    effect: Effect | None
    tolerance: float
    seed: int
    direction: Direction = "higher"
    min_group: int = 1


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Result):
    kind: ClassVar[str] = "audit"
    format: ClassVar[int] = 2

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
    read_as: tuple[ColumnReading, ...] = ()

    def __post_init__(self) -> None:
        """A saved result may have been edited."""
        if not self.tables or any(
            each.reference not in (g.group for g in each) for each in self.tables
        ):
            raise ValueError("its groups do not fit the rest")

    @property
    def failed(self) -> bool:
        """Whether any gate failed.

        Raises:
            InputError: None failed, but one could not be judged. That is no pass.
        """
        if any(gate.failed for gate in self.gates):
            return True
        for gate in self.gates:
            if not gate.judged:
                raise InputError(
                    f"`fail_if` {gate.rule} cannot be judged. {gate.remark} Give more rows, "
                    "a wider `tolerance`, or another `fail_if`."
                )
        return False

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

    def __repr__(self) -> str:
        gaps = sum(verdict == "gap" for each in self.tables for verdict in each.criteria.values())
        return f"<Audit of {self.source}: {self.count:,} people, {gaps} verdicts of a gap>"
