"""The result of `triage`, and its report. It holds no case."""

from dataclasses import dataclass
from typing import ClassVar

from unlid.estimates import UNDEFINED, Estimate
from unlid.fairness.audit.view.wording import key_label
from unlid.fairness.grouping import Key
from unlid.files.tables.bands import written
from unlid.files.tables.direction import Direction, beyond
from unlid.report.blocks import Charts, Column, Report, Section, Table
from unlid.report.numbers import amount, tenths
from unlid.report.plots import Axis, Line, LineChart
from unlid.report.ranges import ranged, scale_of, worded
from unlid.report.table_result import TableResult

_TITLES = {
    "queued": "Sent to review",
    "caught": "Real cases caught",
    "false_alarm": "Others falsely alarmed",
    "overturned": "Overturned",
}
_REASONS = {
    "threshold": "That is your own threshold.",
    "capacity": "That is as far as the reviewers' capacity and the open cases go.",
    "costs": (
        "That was the cheapest in one half of the past cases, and the figures are from the other."
    ),
    "queue": "That is the last score in the queue.",
}
_SHOWN = 60


@dataclass(frozen=True)
class GroupLoad:
    """The rates are `queued`, `caught`, `false_alarm`, `real` (of the alarms) and `overturned`."""

    group: Key
    counts: dict[str, tuple[int, int]]  # Numerator and denominator.
    rates: dict[str, Estimate]
    unlike_rest: tuple[str, ...]  # The rates that differ from the other groups' beyond chance.
    waiting: int  # In the queue, with no verdict yet.
    count: int | None = None  # Cases. A small group has no `counts`, and undefined `rates`.
    includes: int = 0  # Cases of small groups that are in these figures, so that none stands alone.


@dataclass(frozen=True)
class CurvePoint:
    share: float  # Reviewed.
    threshold: float
    caught: Estimate
    real: Estimate


@dataclass(frozen=True, eq=False, repr=False)
class Triage(TableResult):
    """Where review starts, what it catches, and whom it burdens. See also `TableResult`.

    Attributes:
        score, direction: The column, and which end of it is reviewed first.
        threshold: None where the cheapest is to review nothing.
        splits_tie: Whether cases at exactly that score were drawn at random.
        chosen_by: "threshold", "capacity", "costs" or "queue".
        costs: Of a miss, and of a false alarm.
        by: The attributes.
        overall, groups: The rates of everyone, and of each group.
        stops: Points on the curve of cases caught against cases reviewed.
        queue: The name of the file for reviewers.
    """

    kind: ClassVar[str] = "triage"

    score: str
    threshold: float | None
    splits_tie: bool
    chosen_by: str
    costs: tuple[float, float] | None
    by: tuple[str, ...]
    overall: GroupLoad
    groups: tuple[GroupLoad, ...]
    stops: tuple[CurvePoint, ...]
    queue: str | None
    direction: Direction = "higher"

    @property
    def alarms_per_case(self) -> Estimate:
        """False alarms for each real case that is caught."""
        return _odds(self.overall.rates["real"])

    def report(self) -> Report:
        findings = [*filter(None, [self._reviewed(), self._caught(), self._sent()])]
        summary = [
            *findings[1:],
            self._start(),
            self._burden("false_alarm", "False alarms fall most on"),
            self._burden("overturned", "Reviewers overturn it most for"),
        ]
        summary.append(
            f"The queue is in {self.queue}: put yes or no in its verdict column."
            if self.queue
            else ""
        )
        method = (
            "Cases are ranked by score. A group's rate is marked where Fisher's test, adjusted "
            "for the number of "
            "tests, tells it from the other groups'. unlid takes no action on any case."
        )
        return self.assembled(
            findings[0], summary, [self._groups(), self._stops() if self.stops else None], method
        )

    def _sent(self) -> str:
        return "{:,} of {:,} cases go to review.".format(*self.overall.counts["queued"])

    def _start(self) -> str:
        if self.threshold is None:
            return "At these costs, it is cheapest to review nothing."
        tie = " Cases at exactly that score were drawn at random." * self.splits_tie
        return (
            f"Review takes a “{self.score}” of {written(self.threshold)} {beyond(self.direction)}. "
            f"{_REASONS[self.chosen_by]}{tie}"
        )

    def _caught(self) -> str:
        caught, real = self.overall.counts["caught"]
        alarms = (
            f", with {amount(self.alarms_per_case.value)} false alarms for each one caught"
            * bool(caught)
        )
        return (
            f"Among past cases, review catches {caught:,} of {real:,} real ones and misses "
            f"{real - caught:,}{alarms}." * bool(real)
        )

    def _reviewed(self) -> str:
        overturned, reviewed = self.overall.counts["overturned"]
        waiting = f", and {self.overall.waiting:,} still wait" * bool(self.overall.waiting)
        return (
            f"Reviewers overturned {overturned:,} of {reviewed:,} alarms{waiting}."
            if reviewed or waiting
            else ""
        )

    def _burden(self, rate: str, opening: str) -> str:
        overall = self.overall.rates[rate].value or 0
        marked = [
            burden
            for burden in self.groups
            if rate in burden.unlike_rest and (burden.rates[rate].value or 0) > overall
        ]
        if not marked:
            return ""
        worst = max(marked, key=lambda burden: burden.rates[rate].low or 0)
        return (
            f"{opening} “{key_label(self.by, worst.group)}”: {worded(worst.rates[rate], tenths)}, "
            f"against {tenths(overall)} overall."
        )

    def _label(self, burden: GroupLoad) -> str:
        label = key_label(self.by, burden.group)
        if not burden.counts:
            return f"{label} ({burden.count}: too few to show)"
        return label + f" (with {burden.includes} from smaller groups)" * bool(burden.includes)

    def _groups(self) -> Section:
        groups = [
            *sorted(self.groups, key=lambda burden: -burden.counts.get("queued", (0, 0))[1])[
                :_SHOWN
            ],
            self.overall,
        ]
        columns = [Column(" × ".join(self.by), [*map(self._label, groups)])]
        for rate, title in _TITLES.items():
            if self.overall.counts[rate][1]:
                scale = scale_of(burden.rates[rate].value for burden in groups)
                cells = [
                    ranged(
                        burden.rates[rate],
                        tenths,
                        "against" if rate in burden.unlike_rest else "neutral",
                        scale,
                        self.overall.rates[rate].value,
                    )
                    for burden in groups
                ]
                columns.append(Column(title, cells))
        if self.stops:
            columns.append(
                Column(
                    "False alarms",
                    [
                        f"{burden.counts['false_alarm'][0]:,}" if burden.counts else "–"
                        for burden in groups
                    ],
                    numeric=True,
                )
            )
            columns.append(
                Column(
                    "For each real case",
                    [ranged(_odds(burden.rates["real"]), amount) for burden in groups],
                    detail=True,
                )
            )
        return Section("", [Table(columns)])

    def _stops(self) -> Section:
        shares = [0, *(stop.share for stop in self.stops)]
        lines = [
            Line("By score", shares, [0, *(stop.caught.value or 0 for stop in self.stops)]),
            Line("At random", [0, 1], [0, 1], None),
        ]
        chart = LineChart(
            "Real cases caught",
            Axis("Share reviewed", mark=self.overall.rates["queued"].value),
            lines,
        )
        columns = [
            Column("Reviewed", [tenths(stop.share) for stop in self.stops]),
            Column("Last score", [written(stop.threshold) for stop in self.stops], numeric=True),
            Column(_TITLES["caught"], [ranged(stop.caught, tenths) for stop in self.stops]),
            Column(
                "False alarms for each", [ranged(_odds(stop.real), amount) for stop in self.stops]
            ),
        ]
        return Section("With more or less review", [Charts([chart]), Table(columns)], detail=True)


def _odds(real: Estimate) -> Estimate:
    if not real.value or not real.low or not real.high:
        return UNDEFINED
    return Estimate(1 / real.value - 1, 1 / real.high - 1, 1 / real.low - 1)
