"""The result of `triage`, and its report. It holds no case."""

from dataclasses import dataclass
from typing import ClassVar

from unlid.estimates import UNDEFINED, Estimate
from unlid.fairness.audit.result import Key
from unlid.fairness.audit.view.wording import key_label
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
    "capacity": "That fills the reviewers' capacity.",
    "costs": (
        "That was the cheapest in one half of the past cases, and the figures are from the other."
    ),
    "queue": "That is the last score in the queue.",
}
_SHOWN = 60


@dataclass(frozen=True)
class Burden:
    """The rates are `queued`, `caught`, `false_alarm`, `real` (of the alarms) and `overturned`."""

    group: Key
    counts: dict[str, tuple[int, int]]  # So many out of so many.
    rates: dict[str, Estimate]
    unlike_rest: tuple[str, ...]  # The rates that differ from the other groups' beyond chance.
    waiting: int  # In the queue, with no verdict yet.
    count: int | None = None  # Cases. A small group has no `counts`, and undefined `rates`.
    includes: int = 0  # Cases of small groups that are in these figures, so that none stands alone.


@dataclass(frozen=True)
class Stop:
    share: float  # Reviewed.
    threshold: float
    caught: Estimate
    real: Estimate


@dataclass(frozen=True, eq=False, repr=False)
class Triage(TableResult):
    kind: ClassVar[str] = "triage"

    score: str
    threshold: float | None  # None, where the cheapest is to review nothing.
    splits_tie: bool
    chosen_by: str
    costs: tuple[float, float] | None  # Of a miss, and of a false alarm.
    by: tuple[str, ...]
    overall: Burden
    groups: tuple[Burden, ...]
    stops: tuple[Stop, ...]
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
        tie = " Cases at exactly that score were drawn by lot." * self.splits_tie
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
            f"Review catches {caught:,} of {real:,} real cases and misses "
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
            each
            for each in self.groups
            if rate in each.unlike_rest and (each.rates[rate].value or 0) > overall
        ]
        if not marked:
            return ""
        worst = max(marked, key=lambda each: each.rates[rate].low or 0)
        return (
            f"{opening} “{key_label(self.by, worst.group)}”: {worded(worst.rates[rate], tenths)}, "
            f"against {tenths(overall)} overall."
        )

    def _label(self, burden: Burden) -> str:
        label = key_label(self.by, burden.group)
        if not burden.counts:
            return f"{label} ({burden.count}: too few to show)"
        return label + f" (with {burden.includes} from smaller groups)" * bool(burden.includes)

    def _groups(self) -> Section:
        groups = [
            *sorted(self.groups, key=lambda each: -each.counts.get("queued", (0, 0))[1])[:_SHOWN],
            self.overall,
        ]
        columns = [Column(" × ".join(self.by), [*map(self._label, groups)])]
        for rate, title in _TITLES.items():
            if self.overall.counts[rate][1]:
                scale = scale_of(each.rates[rate].value for each in groups)
                cells = [
                    ranged(
                        each.rates[rate],
                        tenths,
                        "against" if rate in each.unlike_rest else "neutral",
                        scale,
                        self.overall.rates[rate].value,
                    )
                    for each in groups
                ]
                columns.append(Column(title, cells))
        if self.stops:
            columns.append(
                Column(
                    "False alarms",
                    [
                        f"{each.counts['false_alarm'][0]:,}" if each.counts else "–"
                        for each in groups
                    ],
                    numeric=True,
                )
            )
            columns.append(
                Column(
                    "For each real case",
                    [ranged(_odds(each.rates["real"]), amount) for each in groups],
                    detail=True,
                )
            )
        return Section("", [Table(columns)])

    def _stops(self) -> Section:
        shares = [0, *(each.share for each in self.stops)]
        lines = [
            Line("By score", shares, [0, *(each.caught.value or 0 for each in self.stops)]),
            Line("At random", [0, 1], [0, 1], None),
        ]
        chart = LineChart(
            "Real cases caught",
            Axis("Share reviewed", mark=self.overall.rates["queued"].value),
            lines,
        )
        columns = [
            Column("Reviewed", [tenths(each.share) for each in self.stops]),
            Column("Last score", [written(each.threshold) for each in self.stops], numeric=True),
            Column(_TITLES["caught"], [ranged(each.caught, tenths) for each in self.stops]),
            Column(
                "False alarms for each", [ranged(_odds(each.real), amount) for each in self.stops]
            ),
        ]
        return Section("With more or less review", [Charts([chart]), Table(columns)], detail=True)


def _odds(real: Estimate) -> Estimate:
    if not real.value or not real.low or not real.high:
        return UNDEFINED
    return Estimate(1 / real.value - 1, 1 / real.high - 1, 1 / real.low - 1)
