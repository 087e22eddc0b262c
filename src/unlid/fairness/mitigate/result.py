"""The result of `mitigate`: a frontier, and the rule that was chosen on it."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, Unpack

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Estimate, Floats
from unlid.fairness.grouping import Key
from unlid.fairness.mitigate.criteria import Criterion
from unlid.fairness.mitigate.rules import Decisions, LinearRule, ThresholdRule
from unlid.files.tables.options import Reading
from unlid.files.tables.rows import open_rows
from unlid.files.tables.writing import check_csv_path, unused_name, write_csv
from unlid.report.table_result import TableResult

Method = Literal["regulariser", "threshold", "group-thresholds"]


@dataclass(frozen=True)
class Choice:
    """One rule. But for `training_gap`, the figures are from the held-out rows."""

    tolerance: float  # 1 for the rule that takes no notice of the gap.
    training_gap: float
    accuracy: Estimate
    cost: Estimate  # The accuracy that it gives up.
    selection: Estimate
    gaps: dict[str, Estimate]


@dataclass(frozen=True)
class GroupRates:
    group: Key
    count: int  # Held out.
    is_held: bool  # Whether it was known, and large enough to be held to the gap.
    before: dict[str, Estimate]
    after: dict[str, Estimate]


@dataclass(frozen=True, eq=False, repr=False)
class Mitigation(TableResult):
    """The trade-off of accuracy against a gap, and a rule on it. See also `TableResult`.

    Attributes:
        method, criterion, tolerance: As they were asked for.
        by: The attributes.
        tested: Held-out rows.
        majority: The accuracy of giving everyone the same decision.
        frontier: The rules that were tried, from no limit on the gap to the tightest; see `chosen`.
        groups: Each group's rates before and after.
        linear, thresholds: The rule. Both are None where it treats almost everyone the same.
        protected: Inputs of the rule that name a protected attribute.
    """

    kind: ClassVar[str] = "mitigation"

    method: Method
    criterion: Criterion
    tolerance: float
    by: tuple[str, ...]
    tested: int
    majority: Estimate
    frontier: tuple[Choice, ...]
    groups: tuple[GroupRates, ...]
    linear: LinearRule | None
    thresholds: ThresholdRule | None
    protected: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        """A saved result may have been edited."""
        if (self.linear and self.thresholds) or self.tolerance not in (
            choice.tolerance for choice in self.frontier
        ):
            raise ValueError("its rule does not fit the rest")

    @property
    def chosen(self) -> Choice:
        return next(choice for choice in self.frontier if choice.tolerance == self.tolerance)

    def apply(
        self, source: Any, out: str | os.PathLike[str] | None = None, **reading: Unpack[Reading]
    ) -> Floats:
        """For each row of a table, 1 or 0; or NaN for a row that the rule cannot read.

        `out` is a CSV file for the table with its decisions.
        """
        codes = self.decide(source, out, **reading).codes
        return np.where(codes < 0, np.nan, codes)

    def decide(
        self, source: Any, out: str | os.PathLike[str] | None = None, **reading: Unpack[Reading]
    ) -> Decisions:
        """As `apply`, with the number of rows that each column left undecided."""
        rule, path = self._rule(), None if out is None else Path(out).expanduser()
        with open_rows(source, rule.columns, reading, features=False, as_text=rule.as_text) as rows:
            if path:
                check_csv_path(path, (*rows.table.paths, *self._inputs))
            codes, found = np.full(rows.total, -1), rule.decide(rows)
            codes[rows.places] = found.codes
            if path:
                names, texts = rows.table.whole()
                labels = np.array(["0", "1", ""], dtype=object)[codes]
                cells = ((*row, label) for row, label in zip(texts, labels, strict=True))
                write_csv(path, [*names, unused_name("decision", names)], cells)
        return replace(found, codes=codes)

    def _rule(self) -> LinearRule | ThresholdRule:
        if rule := self.linear or self.thresholds:
            return rule
        other = "another `method`" if self.method == "threshold" else "other `features` or scores"
        raise InputError(
            f"{self.finding} There is no rule to save or apply. Try a wider `tolerance`, "
            f"another `criterion` or {other}."
        )

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the report (.html), or the result with its rule (.json)."""
        if Path(path).suffix.lower() == ".json":
            self._rule()
        return super().save(path)
