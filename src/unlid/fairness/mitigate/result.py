"""The result of `mitigate`: a frontier, and the rule that was chosen on it."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, Unpack

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Estimate, Floats
from unlid.fairness.audit.result import Key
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
    kind: ClassVar[str] = "mitigation"

    method: Method
    criterion: Criterion
    tolerance: float
    by: tuple[str, ...]
    tested: int
    majority: Estimate  # The accuracy of giving everyone the same decision.
    frontier: tuple[Choice, ...]  # From no limit on the gap to the tightest.
    groups: tuple[GroupRates, ...]
    linear: LinearRule | None  # Both are None where the rule treats almost everyone the same.
    thresholds: ThresholdRule | None
    protected: tuple[str, ...] = ()  # Inputs of the rule that name a protected attribute.

    def __post_init__(self) -> None:
        """A saved result may have been edited."""
        if (self.linear and self.thresholds) or self.tolerance not in (
            each.tolerance for each in self.frontier
        ):
            raise ValueError("its rule does not fit the rest")

    @property
    def chosen(self) -> Choice:
        return next(each for each in self.frontier if each.tolerance == self.tolerance)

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
