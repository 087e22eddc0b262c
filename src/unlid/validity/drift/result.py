"""The result of `drift`, and its report."""

from dataclasses import dataclass
from typing import ClassVar

from unlid.estimates import Estimate
from unlid.files.tables.part import counted, quoted
from unlid.report.blocks import Column, Report, Section, Table, Tag
from unlid.report.numbers import amount, decimals, listing, points, tenths
from unlid.report.ranges import ranged, scale_of, worded
from unlid.report.table_result import TableResult

_BLIND = 3  # Times the tolerance: an interval that reaches past this is no all-clear.
_FEW_ROWS = 1000


@dataclass(frozen=True)
class ColumnDrift:
    name: str
    drifted: bool
    reasons: tuple[
        str, ...
    ]  # Of "values", "words" among numbers, "missing", "new categories" and the like.
    effect: Estimate  # The share of the known values that would have to move.
    adjusted_p: float
    change: str  # In words.
    missing: tuple[Estimate, Estimate]  # Old and new.
    new_categories: tuple[str, ...]  # The largest, of those that five rows hold.
    new_share: float

    @property
    def size(self) -> float:
        old, new = (share.value or 0 for share in self.missing)
        return max(self.effect.value or 0, abs(new - old))


@dataclass(frozen=True)
class Inputs:
    auc: Estimate  # Of telling a new row from an old one.
    shifted: bool


@dataclass(frozen=True)
class Relation:
    outcome: str
    is_share: bool  # Whether the figures are shares of the rows, and not in the outcome's unit.
    changed: bool | None  # None where the periods' inputs do not overlap.
    size: Estimate  # At equal inputs, the outcome typically differs by at least this.
    overlap: float
    where: str | None  # The column that the change depends on most.
    mean_change: Estimate | None
    from_inputs: Estimate | None  # What a model of the old rows expects of the new inputs.


@dataclass(frozen=True, eq=False, repr=False)
class Drift(TableResult):
    """How new rows differ from old ones. See also `TableResult`, and `drifted`.

    Attributes:
        new: The name of the new rows; `source` is that of the old.
        rows: How many of each.
        tolerance: The share of a column's rows that has to move.
        columns: Those that drifted first, by the size of the move.
        added, removed: Columns that only one table has.
        inputs: Whether a classifier tells the periods apart (covariate shift).
        relation: Whether the outcome relates to the inputs as it did (concept drift).
        leaks: Columns that all but give the outcome away.
    """

    kind: ClassVar[str] = "drift"

    new: str
    rows: tuple[int, int]
    tolerance: float
    columns: tuple[ColumnDrift, ...]
    added: tuple[str, ...]
    removed: tuple[str, ...]
    inputs: Inputs | None
    relation: Relation | None
    leaks: tuple[str, ...]

    @property
    def drifted(self) -> bool:
        alarms = [self.inputs and self.inputs.shifted, self.relation and self.relation.changed]
        return any(
            [*alarms, self.added, self.removed, *(column.drifted for column in self.columns)]
        )

    def report(self) -> Report:
        summary = [
            f"This compares {self.rows[0]:,} rows of {self.source} with {self.rows[1]:,} of "
            f"{self.new}.",
            self._relation(self.relation) if self.relation else "",
            "A model tells new rows from old by their inputs with an AUC of "
            f"{worded(self.inputs.auc, decimals)}."
            if self.inputs
            else "",
            f"New columns: {quoted(self.added)}." * bool(self.added),
            f"Columns that are gone: {quoted(self.removed)}." * bool(self.removed),
        ]
        leak = (
            f"The outcome is all but given by {quoted(self.leaks)}, which can hide a change. Drop "
            "what is not known in advance."
        )
        method = (
            "The effect is the share of a column's rows that would have to move: Kolmogorov and "
            "Smirnov's distance "
            "for numbers, and total variation for categories. A column drifts if that is over "
            f"{points(self.tolerance)} "
            "points and beyond chance, or if missing, new, rare or extreme values "
            "move a fifth as "
            "much. The tests "
            "share one risk of 5% of any false alarm. They take rows as independent, so a season "
            "or a slow wave counts as drift."
        )
        return self.assembled(
            self._finding(), summary, [self._columns()], method, [leak] * bool(self.leaks)
        )

    def _finding(self) -> str:
        outcome = self.relation.outcome if self.relation else None
        moved = [
            column.name for column in self.columns if column.drifted and column.name != outcome
        ]
        inputs = (
            f"{counted(len(moved), 'column')} of {len(self.columns) - bool(outcome)} drifted, most "
            f"of all “{moved[0]}”"
            if moved
            else ""
        )
        if not moved and self.inputs and self.inputs.shifted:
            inputs = "No column moved past the tolerance, but together they tell new rows from old"
        if self.relation and self.relation.changed:
            return (
                f"How the inputs relate to “{outcome}” has changed. "
                f"{inputs or 'They did not drift themselves'}."
            )
        if inputs:
            return (
                inputs
                + f", but no change was found in how they relate to “{outcome}”"
                * bool(self.relation and self.relation.changed is False)
                + "."
            )
        if self.drifted:
            return (
                "The tables have different columns."
                if self.added or self.removed
                else f"Only “{outcome}” drifted."
            )
        finding = "No drift was found"
        if self.unused:
            finding += f", but {quoted(self.unused, 3)} could not be compared"
        unseen = max((column.effect.high or 0 for column in self.columns), default=0)
        if unseen > _BLIND * self.tolerance and min(self.rows) < _FEW_ROWS:
            return (
                f"{finding}. With so few rows, a move of {points(unseen)} points could be missed."
            )
        return f"{finding}."

    def _relation(self, relation: Relation) -> str:
        if relation.changed is None:
            return (
                f"The periods' inputs hardly overlap, so their relation to “{relation.outcome}” "
                "cannot be compared. Drop any column that tells the time."
            )
        show, unit = (points, " points") if relation.is_share else (amount, "")
        sentences = []
        if relation.changed:
            where = f", depending most on “{relation.where}”" * bool(relation.where)
            sentences.append(
                f"At equal inputs, “{relation.outcome}” typically differs by at least "
                f"{worded(relation.size, show, unit)}{where}."
            )
        if relation.mean_change and relation.from_inputs:
            sentences.append(
                f"The mean of “{relation.outcome}” moved by "
                f"{worded(relation.mean_change, show, unit)}, where the new "
                "inputs alone would move it by "
                f"{worded(relation.from_inputs, show)}."
            )
        return " ".join(sentences)

    def _columns(self) -> Section:
        found = self.columns
        scale = scale_of([self.tolerance, *(column.effect.value for column in found)])

        def change(column: ColumnDrift) -> str:
            old, new = (tenths(share.value) for share in column.missing)
            named = quoted(column.new_categories, 4) or "rare values"
            unseen = f"new: {named} ({tenths(column.new_share)})" * bool(column.new_share)
            return "; ".join(
                filter(
                    None,
                    [
                        column.change,
                        f"missing {old} → {new}" * (old != "0%" or new != "0%"),
                        unseen,
                    ],
                )
            )

        columns = [
            Column("Column", [column.name for column in found]),
            Column(
                "Drift",
                [
                    Tag(listing(column.reasons).capitalize(), "against")
                    if column.drifted
                    else Tag("None found", "neutral")
                    for column in found
                ],
            ),
            Column(
                "Effect, in points",
                [
                    ranged(
                        column.effect,
                        points,
                        "against" if {"values", "words"} & {*column.reasons} else "neutral",
                        scale,
                        self.tolerance,
                    )
                    for column in found
                ],
            ),
            Column("What moved", [*map(change, found)]),
        ]
        return Section("", [Table(columns)])
