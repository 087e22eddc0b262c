"""The result of an audit. It holds counts and what follows from them, and no row."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

from unlid.errors import InputError
from unlid.estimates import Estimate
from unlid.fairness.grouping import Key
from unlid.files.tables.direction import Direction
from unlid.files.tables.log import ColumnReading
from unlid.report.result import Result
from unlid.slices.result import Slice

Effect = Literal["helps", "harms"]  # What a positive decision does to a person.
# "borderline" is a sure difference near the tolerance, and "withheld" a rate that cannot be known.
Verdict = Literal["gap", "borderline", "no gap", "too few", "withheld"]
# Why a group shows its size only: it is small, or it would give a small one away by subtraction.
Withheld = Literal["small", "complement"]


@dataclass(frozen=True)
class Gap:
    """A group's rate against the reference group's.

    Attributes:
        difference, ratio: With their intervals.
        p_value, adjusted_p: Fisher's exact test, before and after adjusting for the other tests.
        verdict: "gap", "borderline", "no gap", "too few" or "withheld".
        needed: Where there are too few, about how many people the group would need.
    """

    difference: Estimate
    ratio: Estimate
    p_value: float | None
    adjusted_p: float | None
    verdict: Verdict
    needed: int | None


@dataclass(frozen=True)
class Impact:
    """A group's share of favourable decisions, over the highest share.

    Attributes:
        ratio: With its interval.
        below: Whether it is under four fifths.
        surely: Whether that is beyond chance, after adjusting for every pair of groups.
    """

    ratio: Estimate
    below: bool
    surely: bool


@dataclass(frozen=True)
class Scores:
    """People in each of the audit's score bands, by outcome."""

    auc: Estimate
    negative: tuple[int, ...]
    positive: tuple[int, ...]
    unknown: tuple[int, ...]


@dataclass(frozen=True, repr=False)
class Group:
    """One group's counts, rates and gaps.

    Attributes:
        group: Its value of each attribute; None for an unknown one.
        count, selected: People, and those with a positive decision.
        tp, fp, tn, fn: The confusion matrix of the people whose outcome is known.
        rates, gaps: By the rate's name, such as "selection". The reference has no gaps.
        impact: By the effect, "helps" or "harms".
        scores: Its AUC and score histogram, in a table of one attribute.
        withheld: Why it shows its size only, if it does. Its counts are then None.
    """

    group: Key
    count: int
    selected: int | None
    tp: int | None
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


@dataclass(frozen=True)
class PairGap:
    measure: str
    higher: Key
    lower: Key


@dataclass(frozen=True, repr=False)
class GroupTable:
    """The groups of one attribute or intersection. Index it by a value, or a tuple of them.

    Attributes:
        by: The attributes.
        decision: Of several classes, the one that is set against the rest.
        reference: The group that the others are compared with.
        groups, overall: Each group, and everyone.
        criteria: The verdict on each fairness criterion.
        most_favoured: For each effect, the group that impact ratios are against.
        impossibility: What unequal base rates force, if they are unequal.
        pairs: Gaps between two groups of which neither has one to the reference.
    """

    by: tuple[str, ...]
    decision: str | None
    reference: Key
    groups: tuple[Group, ...]
    overall: Group
    criteria: dict[str, Verdict]
    most_favoured: dict[Effect, Key]
    impossibility: Impossibility | None
    pairs: tuple[PairGap, ...] = ()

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
class Part:
    """One column's part of a gap.

    Attributes:
        name, amount: The column; and the difference of the two groups' mean Shapley values.
        move: How the group's rate of positive decisions changes, if this column alone is given the
            distribution that it has in the reference.
        auc: How well the column alone tells the two groups apart, in held-out rows.
        stands_in: Whether it does that so well that it is a proxy for the group.
    """

    name: str
    amount: Estimate
    move: float
    auc: Estimate
    stands_in: bool


@dataclass(frozen=True)
class Why:
    """Which columns make a group's gap: in the model's mean raw output, and in its decisions.

    Attributes:
        by, group, reference: The attribute, and the two of its groups.
        gap, unit: The group's mean less the reference's, in this unit.
        parts: Of every column, the largest first. Their amounts add up to `gap`.
        people: How many of the two groups that is from.
        method: "trees" or "linear", which are exact; or "sampled".
    """

    by: str
    group: str
    reference: str
    gap: Estimate
    unit: str
    parts: tuple[Part, ...]
    people: int
    method: str


@dataclass(frozen=True)
class Gate:
    """One `fail_if` rule, applied.

    Attributes:
        rule: As it was typed.
        failed, reason: Whether it failed, and why.
        judged: False where it has neither failed nor passed.
        remark: Where it did not fail, what it came near or could not judge.
    """

    rule: str
    failed: bool
    reason: str
    judged: bool = True
    remark: str = ""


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
    meaning: str | None = None  # Of a model's positive decision, such as "the model says “yes”".


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Result):
    """Who is treated differently by a table's decisions.

    Attributes:
        source: The table's name.
        settings: The columns' roles and the options.
        rows, count: Rows in the table, and people audited.
        left_out: Rows, by the reason.
        tables: One for each attribute and intersection; see `table`.
        score_bands: The bins of the groups' score histograms.
        slices: Subgroups with many errors, if they were searched for.
        gates: One for each `fail_if` rule; see `failed`.
        notes: What a reader must know before trusting the rest.
        reading, read_as: What was skipped or merged, and how each column was read.
        doubt: Why no figure can be trusted until the user has answered, if that is so.
        why: With a model, its columns' parts of each larger group's gap to the reference.
    """

    kind: ClassVar[str] = "audit"
    format: ClassVar[int] = 2

    source: str
    settings: Settings
    rows: int
    count: int
    left_out: dict[str, int]
    tables: tuple[GroupTable, ...]
    score_bands: ScoreBands | None
    slices: tuple[Slice, ...] | None
    gates: tuple[Gate, ...]
    notes: tuple[str, ...]
    reading: tuple[str, ...]
    read_as: tuple[ColumnReading, ...] = ()
    doubt: str | None = None
    why: tuple[Why, ...] = ()

    def __post_init__(self) -> None:
        """A saved result may have been edited."""
        if not self.tables or any(
            table.reference not in (g.group for g in table) for table in self.tables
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
        advice = (
            "See `weight`."
            if self.doubt
            else "Give more rows, a wider `tolerance`, or another `fail_if`."
        )
        for gate in self.gates:
            if not gate.judged:
                raise InputError(f"`fail_if` {gate.rule} cannot be judged. {gate.remark} {advice}")
        return False

    def table(self, *by: str, decision: str | None = None) -> GroupTable:
        """The table of these attributes; and, where there are several classes, of this one."""
        for table in self.tables:
            if set(table.by) == set(by) and table.decision == decision:
                return table
        known = "; ".join(dict.fromkeys(" × ".join(table.by) for table in self.tables))
        classes = " Name a class as `decision`." if self.tables[0].decision else ""
        raise InputError(f"The audit has no such table. It has: {known}.{classes}")

    def records(self) -> list[dict[str, Any]]:
        """A flat record for each group, for a data frame."""
        return [
            {"by": table.by, "decision": table.decision}
            | {name: getattr(group, name) for name in ("group", "count", "tp", "fp", "tn", "fn")}
            | {
                name + end: value
                for name, rate in group.rates.items()
                for end, value in (("", rate.value), ("_low", rate.low), ("_high", rate.high))
            }
            for table in self.tables
            for group in table
        ]

    def __repr__(self) -> str:
        gaps = sum(verdict == "gap" for table in self.tables for verdict in table.criteria.values())
        return f"<Audit of {self.source}: {self.count:,} people, {gaps} verdicts of a gap>"
