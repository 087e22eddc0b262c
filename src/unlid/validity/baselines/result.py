"""The result of `baselines`, and its report."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal

from unlid.estimates import Estimate
from unlid.files.tables.part import quoted
from unlid.report.blocks import Charts, Column, Paragraph, Report, Section, Table
from unlid.report.numbers import amount, decimals, listing, tenths
from unlid.report.plots import Axis, Line, LineChart
from unlid.report.ranges import ranged, worded
from unlid.report.table_result import TableResult

Kind = Literal["trivial", "last", "few", "linear", "trees", "without leaks", "yours"]

_CLOSE = 0.02  # In AUC, accuracy or R².
_MEASURES: dict[str, tuple[str, Callable[[float | None], str]]] = {
    "auc": ("AUC", decimals),
    "accuracy": ("Accuracy", tenths),
    "r2": ("R²", decimals),
    "mean_error": ("Mean error", amount),
}
_SPLITS = {
    "random": "Rows were held out at random.",
    "group": (
        "Whole groups were held out, and the intervals allow for rows of a group erring together."
    ),
    "time": (
        "The earlier half trains and the later half tests. The intervals allow for near rows "
        "erring together."
    ),
}


@dataclass(frozen=True)
class Entry:
    kind: Kind
    columns: tuple[str, ...]  # The few that were chosen, or the one that holds your predictions.
    measures: dict[str, Estimate]
    over_trivial: Estimate  # These two are paired differences, in the result's `measure`.
    behind_best: Estimate


@dataclass(frozen=True)
class Size:
    rows: int  # Trained on.
    value: Estimate
    behind_all: Estimate


@dataclass(frozen=True, eq=False, repr=False)
class Baselines(TableResult):
    """A leaderboard of simple and strong models. See also `TableResult`.

    Attributes:
        outcome: The column that is predicted.
        classes: Its classes, with the positive one of two last; empty for numbers.
        measure: "auc", "accuracy" or "r2", which ranks the entries.
        split, tested: How rows were held out, and how many.
        entries: The best first. Index the result by a kind, or by your column's name.
        curve: The learning curve of the better model of all the columns.
        leaks: Columns that all but give the outcome away.
    """

    kind: ClassVar[str] = "baselines"

    outcome: str
    classes: tuple[str, ...]
    measure: str
    split: Literal["random", "group", "time"]
    tested: int
    entries: tuple[Entry, ...]
    curve: tuple[Size, ...]
    leaks: tuple[str, ...]

    def __getitem__(self, name: str) -> Entry:
        """By its kind, or by the column of your predictions."""
        for entry in self.entries:
            if name == (entry.columns[0] if entry.kind == "yours" else entry.kind):
                return entry
        raise KeyError(name)

    def report(self) -> Report:
        best, (title, show) = self.entries[0], _MEASURES[self.measure]
        figure = (
            f"{title if title.isupper() else title.lower()} "
            f"{worded(best.measures[self.measure], show)}"
        )
        summary = [
            f"The best on {self.tested:,} held-out rows is {self._name(best)}, with {figure}."
        ]
        summary += [self._yours(entry) for entry in self.entries if entry.kind == "yours"]
        method = (
            f"{_SPLITS[self.split]} The few columns are chosen by forward selection on the "
            "training rows. "
            "Differences are paired, row by row. R² is against the mean of the training rows."
        )
        return self.assembled(
            self._finding(), [*summary, self._more_rows()], [self._board(), self._curve()], method
        )

    def _finding(self) -> str:
        if self.leaks:
            return (
                f"{quoted(self.leaks)} all but give{'s' * (len(self.leaks) == 1)} “{self.outcome}” "
                "away. Check that this is known before the outcome is."
            )
        best = self.entries[0]
        if not best.over_trivial.is_above(_CLOSE / 2):
            return (
                f"Nothing predicts “{self.outcome}” clearly better than "
                f"{self._name(self['trivial'])}."
            )
        if best.kind == "last":
            return f"No model predicts “{self.outcome}” better than repeating its last value."
        if (self["few"].behind_best.value or 0) < _CLOSE:
            return (
                f"“{self.outcome}” can be predicted, and {self._name(self['few'])} does about as "
                "well as anything."
            )
        return f"“{self.outcome}” can be predicted, best by {self._name(best)}."

    def _name(self, entry: Entry) -> str:
        columns = listing([f"“{column}”" for column in entry.columns])
        return {
            "trivial": "the commonest class" if self.classes else "the mean",
            "last": "repeating the last value",
            "few": f"a model of {columns}",
            "linear": f"{'logistic' if self.classes else 'linear'} regression",
            "trees": "boosted trees",
            "without leaks": "boosted trees without the leak",
            "yours": f"your {columns}",
        }[entry.kind]

    def _yours(self, entry: Entry) -> str:
        show, few = _MEASURES[self.measure][1], self["few"]
        own, other = (show(model.measures[self.measure].value) for model in (entry, few))
        return f"Your “{entry.columns[0]}” has {own}, and {self._name(few)} {other}."

    def _more_rows(self) -> str:
        if len(self.curve) < 2:
            return ""
        gain = self.curve[-2].behind_all
        if gain.is_below(_CLOSE / 2):
            return "More rows would add little."
        return (
            "More rows would probably help."
            if gain.is_above(0)
            else "It is too soon to tell whether more rows would help."
        )

    def _board(self) -> Section:
        entries, (title, show) = self.entries, _MEASURES[self.measure]
        scale = (0.4 if self.measure == "auc" else 0, 1)
        names = [self._name(entry) for entry in entries]
        columns = [Column("Predicted by", [label[0].upper() + label[1:] for label in names])]
        for key in self["trivial"].measures:
            mark, name = self["trivial"].measures[key].value, _MEASURES[key]
            cells = [
                ranged(
                    entry.measures[key],
                    name[1],
                    "for" if entry.kind == "yours" else "neutral",
                    scale if key == self.measure else None,
                    mark,
                )
                if key in entry.measures
                else "–"
                for entry in entries
            ]
            columns.append(Column(name[0], cells))
        columns.append(
            Column(
                f"{title} behind the best",
                ["", *(ranged(entry.behind_best, show) for entry in entries[1:])],
            )
        )
        return Section("", [Table(columns)])

    def _curve(self) -> Section:
        (title, show), rows = _MEASURES[self.measure], [float(size.rows) for size in self.curve]
        line = Line(title, rows, [size.value.value or 0 for size in self.curve], dots=True)
        chart = LineChart(
            "The learning curve",
            Axis("Training rows", 0, unit=""),
            [line],
            Axis(unit="%" if show is tenths else "", from_zero=False),
        )
        columns = [
            Column("Training rows", [f"{size.rows:,}" for size in self.curve]),
            Column(title, [ranged(size.value, show) for size in self.curve]),
            Column(
                "Behind all the rows",
                [*(ranged(size.behind_all, show) for size in self.curve[:-1]), ""],
            ),
        ]
        return Section(
            "Would more rows help?",
            [Paragraph(self._more_rows()), Charts([chart]), Table(columns)],
            detail=True,
        )
