"""A mitigation as report blocks."""

from collections.abc import Iterator
from itertools import islice

from unlid.fairness.audit.view import wording
from unlid.fairness.mitigate.result import Choice, Mitigation
from unlid.fairness.mitigate.rules import LinearRule, ThresholdRule
from unlid.files.tables.bands import written
from unlid.files.tables.direction import beyond
from unlid.files.tables.names import names_protected
from unlid.files.tables.part import quoted
from unlid.report.blocks import Charts, Column, Facts, Paragraph, Report, Section, Table
from unlid.report.numbers import points, signed, tenths
from unlid.report.plots import Axis, Line, LineChart
from unlid.report.ranges import ranged, worded
from unlid.report.result import view

_MAX_GROUPS = 40
_SHOWN = {
    "demographic_parity": ("selection",),
    "equal_opportunity": ("true_positive",),
    "equalized_odds": ("false_positive", "false_negative"),
}
_METHODS = {
    "regulariser": (
        "The rule is a logistic regression on the other columns. Its loss has a penalty on the "
        "squared differences between the groups' rates, as weak as will meet the tolerance on the "
        "training rows."
    ),
    "threshold": (
        "The rule is one threshold for everyone: the most accurate of all that meet the tolerance "
        "on the training rows."
    ),
    "group-thresholds": (
        "The rule is a threshold for each group: the most accurate of all the combinations that "
        "meet the tolerance on the training rows."
    ),
}


@view.register
def report(result: Mitigation) -> Report:
    first, chosen, goal = result.frontier[0], result.chosen, result.criterion
    finding = (
        f"The gap in {wording.criterion(goal)} goes from {points(first.gaps[goal].value)} to "
        f"{points(chosen.gaps[goal].value)} points, and accuracy from "
        f"{tenths(first.accuracy.value)} to "
        f"{tenths(chosen.accuracy.value)}."
    )
    if not (result.linear or result.thresholds):
        finding = f"No usable rule was found. {_why_unusable(result)}"
    elif chosen.training_gap > result.tolerance + 1e-9:
        finding = f"No rule met the tolerance. {finding}"
    elif first.training_gap <= result.tolerance:
        finding = (
            f"The most accurate rule already meets the tolerance. Its gap in "
            f"{wording.criterion(goal)} is {points(first.gaps[goal].value)} points on test rows."
        )
    elif not first.gaps[goal].is_above(0):
        finding = f"The held-out rows show no gap beyond chance to begin with. {finding}"
    summary = [
        f"The rule decides by {quoted(result.linear.columns, 12)}." if result.linear else "",
        f"On {result.tested:,} held-out rows, the gap by {' × '.join(result.by)} is "
        f"{worded(chosen.gaps[goal], points, ' points')}.",
        *(
            f"That in {wording.criterion(name)} widens from {points(gap.value)} to "
            f"{points(chosen.gaps[name].value)}."
            for name, gap in first.gaps.items()
            if name != goal and chosen.gaps[name].is_above((gap.value or 0) + 0.01)
        ),
        f"Positive decisions go from {tenths(first.selection.value)} of the people to "
        f"{tenths(chosen.selection.value)}.",
        f"The same decision for everyone would be {tenths(result.majority.value)} accurate.",
    ]
    sections = [
        _frontier(result),
        _groups(result),
        _weights(result.linear) if result.linear else None,
        _thresholds(result, result.thresholds) if result.thresholds else None,
    ]
    method = f"{_METHODS[result.method]} A gap is the highest group's rate less the lowest's."
    return result.assembled(finding, summary, sections, method, [*_notes(result)])


def _why_unusable(result: Mitigation) -> str:
    first, chosen = result.frontier[0], result.chosen
    selected = f"gives {tenths(chosen.selection.value)} of the people a positive decision"
    if first.training_gap <= result.tolerance:
        return f"The outcome is so hard to predict that even the most accurate one {selected}."
    return (
        f"The best that keeps the gap in {wording.criterion(result.criterion)} within "
        f"{wording.in_points(result.tolerance)} {selected}, against "
        f"{tenths(first.selection.value)} without that limit."
    )


def _notes(result: Mitigation) -> Iterator[str]:
    chosen = result.chosen
    columns = result.linear.columns if result.linear else []
    if protected := [name for name in columns if name in result.protected or names_protected(name)]:
        yield (
            f"The rule uses {quoted(protected)}. Two people who differ in nothing else can get "
            "different decisions, which is unlawful in many uses."
        )
    if chosen.training_gap > result.tolerance + 1e-9:
        yield f"This rule leaves {points(chosen.training_gap)} points on the training rows."
    if not chosen.accuracy.is_above(result.majority.value or 0):
        yield "This rule is hardly more accurate than giving everyone the same decision."
    if result.method == "group-thresholds":
        yield (
            "Thresholds that differ by race or sex are unlawful in some uses, such as employment "
            "tests in the United States."
        )
    if small := sum(not group.is_held for group in result.groups):
        yield f"{small:,} of the groups are unknown or too small, and count in no gap."


def _frontier(result: Mitigation) -> Section:
    frontier, goal = result.frontier, result.criterion

    def name(choice: Choice) -> str:
        limit = "None" if choice.tolerance == 1 else f"{points(choice.tolerance)} points"
        return limit + " (chosen)" * (choice.tolerance == result.tolerance)

    def line(label: str, values: list[float | None], series: int | None) -> Line:
        return Line(
            label,
            [choice.gaps[goal].value or 0 for choice in frontier],
            [value or 0 for value in values],
            series,
            dots=True,
        )

    across = Axis(f"Gap in {wording.criterion(goal)}", mark=result.chosen.gaps[goal].value)
    others = [criterion for criterion in frontier[0].gaps if criterion != goal]
    charts = [
        LineChart(
            "Accuracy against the gap",
            across,
            [line("Held-out accuracy", [choice.accuracy.value for choice in frontier], 0)],
            Axis(from_zero=False),
        ),
        LineChart(
            "What becomes of the other gaps",
            across,
            [
                line(
                    wording.criterion(other).capitalize(),
                    [choice.gaps[other].value for choice in frontier],
                    at,
                )
                for at, other in enumerate(others, 1)
            ],
        ),
    ]
    columns = [
        Column("Tolerance", [*map(name, frontier)]),
        Column("Accuracy", [ranged(choice.accuracy, tenths) for choice in frontier]),
        Column(
            "Its cost, in points", [ranged(choice.cost, points) for choice in frontier], detail=True
        ),
        *(
            Column(
                wording.criterion(key).capitalize(),
                [ranged(choice.gaps[key], points) for choice in frontier],
            )
            for key in (goal, *others)
        ),
    ]
    return Section("", [Charts(charts), Table(columns)])


def _groups(result: Mitigation) -> Section:
    groups = sorted(result.groups, key=lambda group: -group.count)[:_MAX_GROUPS]
    columns = [
        Column(
            " × ".join(result.by), [wording.key_label(result.by, group.group) for group in groups]
        ),
        Column("Held out", [f"{group.count:,}" for group in groups], numeric=True),
    ]
    for rate in (*_SHOWN[result.criterion], "accuracy")[:2]:
        columns += [
            Column(
                f"{wording.RATES[rate]}, {when}",
                [ranged(getattr(group, when)[rate], tenths, scale=(0, 1)) for group in groups],
            )
            for when in ("before", "after")
        ]
    return Section("Each group, before and after", [Table(columns)])


def _weights(rule: LinearRule) -> Section:
    """In the columns' own units, so that a reader can add them up for any row."""
    rows: list[tuple[str, str, float, float | None]] = []
    start, weights = rule.weights[-1], iter(rule.weights)
    for term in rule.terms:
        own, at_mean = [*islice(weights, term.width)], 0.0
        if term.levels is None:
            slope, blank, *named = own
            at_mean = slope * term.mean / term.deviation
            start -= at_mean
            rows.append((term.column, "for each unit", slope / term.deviation, slope))
        else:
            *named, blank = own
        values = [*zip(map("“{}”".format, term.levels or term.words), named, strict=True)]
        values += [(f"any of {len(term.others):,} rarer values", 0.0)] * bool(term.others)
        values += [("blank", blank)] * term.reads_blank
        rows += [(term.column, value, weight + at_mean, None) for value, weight in values]
    rows.append(("To start with", "", start, None))
    inputs, meanings, sizes, standardised = zip(*rows, strict=True)
    columns = [
        Column("Input", inputs),
        Column("Value", meanings),
        Column("Weight", [f"{size:+.5g}".replace("-", "−") for size in sizes], numeric=True),
        Column(
            "For one standard deviation",
            ["" if size is None else signed(size) for size in standardised],
            numeric=True,
        ),
    ]
    text = (
        "The decision is positive where a row's weights add up to more than 0. A row with a value "
        "that is not listed, or with a number far beyond those seen, gets no decision."
    )
    return Section("The rule", [Paragraph(text), Table(columns, detail=len(rows) > _MAX_GROUPS)])


def _thresholds(result: Mitigation, rule: ThresholdRule) -> Section:
    def worded_cutoff(threshold: float | None) -> str:
        return "nobody" if threshold is None else f"{written(threshold)} {beyond(rule.direction)}"

    facts = [
        (wording.key_label(result.by, cutoff.group), worded_cutoff(cutoff.threshold))
        for cutoff in rule.cutoffs
    ]
    opening = "In any other group, a" if facts else "A"
    whom = worded_cutoff(rule.default)
    if rule.default is not None:
        whom = f"a “{rule.score}” of {whom}"
    default = Paragraph(f"{opening} positive decision goes to {whom}.")
    return Section("The rule", [Facts(facts), default] if facts else [default])
