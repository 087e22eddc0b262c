"""The result of `mitigate`: a frontier, and the rule that was chosen on it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, Unpack

import numpy as np

from unlid.estimates import Estimate, Floats
from unlid.fairness.audit.result import Key
from unlid.fairness.mitigate.criteria import Criterion
from unlid.fairness.mitigate.rules import LinearRule, ThresholdRule
from unlid.files.tables.options import Reading
from unlid.files.tables.rows import open_rows
from unlid.files.tables.writing import check_csv_path, unused_name, write_csv
from unlid.report.blocks import Report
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
    is_held: bool  # Whether it was large enough to be held to the gap.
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
    linear: LinearRule | None
    thresholds: ThresholdRule | None

    def __post_init__(self) -> None:
        """A saved result may have been edited."""
        if (self.linear is None) == (self.thresholds is None) or self.tolerance not in (
            each.tolerance for each in self.frontier
        ):
            raise ValueError("its rule does not fit the rest")

    @property
    def chosen(self) -> Choice:
        return next(each for each in self.frontier if each.tolerance == self.tolerance)

    def apply(
        self, source: Any, out: str | os.PathLike[str] | None = None, **reading: Unpack[Reading]
    ) -> Floats:
        """For each row of a table, 1 or 0; or NaN for an empty row, or one without a score.

        `out` is a CSV file for the table with its decisions.
        """
        rule = self.linear or self.thresholds
        assert rule
        with open_rows(source, rule.columns, reading, features=False, as_text=rule.as_text) as rows:
            decisions, found = np.full(rows.total, np.nan), rule.decide(rows)
            decisions[rows.places] = np.where(found < 0, np.nan, found)
            if out is not None:
                path, (names, texts) = Path(out).expanduser(), rows.table.whole()
                check_csv_path(path, (*rows.table.paths, *self._inputs))
                labels = ({0: "0", 1: "1"}.get(each, "") for each in decisions.tolist())
                cells = ((*row, label) for row, label in zip(texts, labels, strict=True))
                write_csv(path, [*names, unused_name("decision", names)], cells)
        return decisions

    def report(self) -> Report:
        from unlid.fairness.mitigate.view import report

        return report(self)
