"""The result of `proxies`, and its report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from unlid.estimates import Estimate
from unlid.files.tables.part import quoted
from unlid.report.blocks import Cell, Column, Report, Section, Table
from unlid.report.numbers import decimals, listing
from unlid.report.ranges import ranged, worded
from unlid.report.table_result import TableResult

FAINT = 0.55  # An AUC below this counts as none.

_CLEAR = 0.6  # An AUC that an interval has to rule out for an all-clear, or in for one group.
_SHOWN = 20


@dataclass(frozen=True)
class Proxy:
    name: str
    alone: Estimate  # Its AUC.
    needed: Estimate  # The AUC that the full model loses when it is shuffled.
    is_proxy: bool


@dataclass(frozen=True)
class Step:
    """The AUC once this column has been added to the earlier ones, or dropped with them."""

    name: str
    auc: Estimate


@dataclass(frozen=True)
class Recovery:
    value: str
    count: int
    auc: Estimate  # Against the rest.


@dataclass(frozen=True, eq=False, repr=False)
class Proxies(TableResult):
    """How well the other columns predict an attribute. See also `TableResult`.

    Attributes:
        group: The attribute.
        tested: Held-out rows.
        auc, recovered: With every column, and whether that is clearly above chance.
        values: The AUC for each of the largest groups against the rest.
        columns: Each one's AUC alone and its permutation importance, the strongest first.
        together, without: New models as the strongest columns are added, or dropped.
    """

    kind: ClassVar[str] = "proxies"

    group: str
    tested: int
    auc: Estimate
    recovered: bool
    values: tuple[Recovery, ...]
    columns: tuple[Proxy, ...]
    together: tuple[Step, ...]
    without: tuple[Step, ...]

    def report(self) -> Report:
        auc, named = (
            worded(self.auc, decimals),
            [f"“{proxy.name}”" for proxy in self.columns if proxy.is_proxy],
        )
        finding = f"The other columns were not found to give “{self.group}” away."
        exposed = [group for group in self.values if group.auc.is_above(_CLEAR)]
        alone = max(self.columns, key=lambda proxy: proxy.alone.low or 0)
        if alone.alone.is_above(max(self.auc.high or 0, _CLEAR)):
            finding = (
                f"“{alone.name}” alone gives “{self.group}” away, with an AUC of "
                f"{decimals(alone.alone.value)}."
            )
        elif exposed and not self.recovered:
            best = max(exposed, key=lambda group: group.auc.low or 0)
            finding = (
                f"The other columns give away who has the “{self.group}” “{best.value}”, with an "
                f"AUC of {decimals(best.auc.value)}, though they say little of the larger groups."
            )
        elif not self.recovered and self.auc.high and self.auc.high > _CLEAR:
            finding = f"There are too few rows to tell whether “{self.group}” is given away."
        elif not self.recovered and self.unused:
            finding = f"{finding[:-1]}, but {quoted(self.unused, 3)} could not be tested."
        elif self.recovered:
            strength = "give" if (self.auc.value or 0) >= 0.8 else "partly give"
            finding = (
                f"The other columns {strength} “{self.group}” "
                f"away{f', above all {named[0]}' if named else ''}."
            )
        summary = [
            f"A model of them has an AUC of {auc} on {self.tested:,} held-out rows, where 0.5 is a "
            "guess and 1 is certainty."
        ]
        if self.without:
            dropped = listing([f"“{step.name}”" for step in self.without])
            summary.append(f"Without {dropped} it has {decimals(self.without[-1].auc.value)}.")
        columns = self.columns[:_SHOWN]
        each_column = [
            Column("Column", [proxy.name for proxy in columns]),
            Column("AUC alone", [_bar(proxy.alone, proxy.is_proxy) for proxy in columns]),
            Column("AUC lost if shuffled", [ranged(proxy.needed, decimals) for proxy in columns]),
        ]
        values = [
            Column(self.group, [group.value for group in self.values]),
            Column("Rows", [f"{group.count:,}" for group in self.values], numeric=True),
            Column("AUC against the rest", [_bar(group.auc) for group in self.values]),
        ]
        sections = [
            Section("Which columns do it", [Table(each_column)]),
            _steps("Together", "with", self.together),
            _steps("What is left after dropping them", "without", self.without),
            Section("Each group", [Table(values)]) if len(self.values) > 2 else None,
        ]
        method = (
            "Boosted trees predict the attribute. A second part of the rows ranks the columns, "
            "and a "
            "third gives the figures. Another kind of model might recover more."
        )
        return self.assembled(finding, summary, sections, method)


def _bar(auc: Estimate, is_marked: bool = False) -> Cell:
    return ranged(auc, decimals, "against" if is_marked else "neutral", (0.4, 1), 0.5)


def _steps(title: str, word: str, steps: Sequence[Step]) -> Section | None:
    names = [f"{'and ' * bool(at)}{word} {step.name}" for at, step in enumerate(steps)]
    columns = [Column("A new model", names), Column("AUC", [_bar(step.auc) for step in steps])]
    return Section(title, [Table(columns)]) if steps else None
