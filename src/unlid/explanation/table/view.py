"""A row's explanation, and the summary of all refusals, as report blocks."""

from collections.abc import Sequence
from itertools import pairwise

from unlid.estimates import Z
from unlid.explanation.table import finding
from unlid.explanation.table.result import Influence, Refusals, RowExplanation
from unlid.explanation.table.wording import (
    assembled,
    cell,
    compared_with,
    cutoff_rule,
    figure,
    heading,
    named,
    signed,
)
from unlid.files.tables.part import counted, quoted
from unlid.report.blocks import Column, Paragraph, Report, Section, Table
from unlid.report.numbers import listing, tenths
from unlid.report.ranges import spans
from unlid.report.result import view

_STEPS = 12


@view.register
def report(result: RowExplanation) -> Report:
    method = (
        f"Each is a column's effect on row {result.row}, averaged over the orders in which its "
        f"values can replace those of {compared_with(result, result.reference)}."
    )
    return assembled(
        result,
        f"row {result.row} of {result.source}",
        finding.headline(result),
        finding.summary(result),
        [_waterfall(result), _reasons(result), _ways_out(result)],
        method,
    )


def _waterfall(result: RowExplanation) -> Section:
    moving = [own for own in result.features if own.influence]
    shown = moving if len(moving) <= _STEPS + 1 else moving[:_STEPS]
    rest = result.features[len(shown) :]
    if len(shown) < len(moving):
        total = sum(own.influence for own in rest)
        shown = [
            *shown,
            Influence(f"{len(rest):,} others", "", total, total, None, "", rest[-1].after),
        ]
    scale, ends = max(abs(own.influence) for own in result.features), [result.base]
    for own in shown:
        ends.append(ends[-1] + own.influence)
    steps = [
        (result.base, result.base),
        *pairwise(ends),
        (result.raw, result.raw),
    ]
    margins = [signed(Z * (own.error or 0), scale).lstrip("+") for own in shown]
    influences = [
        signed(own.influence, scale) + f" ± {margin}" * (margin != "0")
        for own, margin in zip(shown, margins, strict=True)
    ]
    base, raw = (signed(end, scale).lstrip("+") for end in (result.base, result.raw))
    last = result.value if result.probability is None else result.probability
    figures = [result.start, *(own.after for own in shown), float(last or 0)]
    is_pair = result.answer is not None and result.shown != "value" and not _is_binary(result)
    columns = [
        Column("Column", ["The average row", *(own.name for own in shown), f"Row {result.row}"]),
        Column(
            "Value",
            ["", *(cell(own.name, own.value) if own.value != "" else "" for own in shown), ""],
        ),
        Column(heading(result), [base, *influences, raw], numeric=True),
        Column("", spans(steps)),
    ]
    what = _explained(result, is_pair)
    text = f"Each column's Shapley value moves {what}, and they add up exactly."
    if result.unit in ("log-odds", "the value's logarithm") or (
        result.shown == "probability" and is_pair
    ):
        name = "Value" if result.shown == "value" else "Probability"
        columns.append(
            Column(f"{name} so far", [figure(result, own) for own in figures], numeric=True)
        )
        text += f" The last column gives the {name.lower()} at each running total."
        text += (
            f" It starts at that of the mean raw output, not at the mean {name.lower()}, and its "
            "steps depend on their order."
        )
    text += " The ± gives a 95% interval of the sampling." * (result.method == "sampled")
    return Section("From the average row to this one", [Table(columns), Paragraph(text)])


def _is_binary(result: RowExplanation) -> bool:
    return abs(sum(result.scores.values()) - (result.shown != "score")) < 1e-9


def _explained(result: RowExplanation, is_pair: bool) -> str:
    if result.shown == "value":
        is_turned = result.cutoff and result.target != result.cutoff.name
        return f"{result.unit}{', with its sign turned' * bool(is_turned)}"
    other = result.rival if result.predicted else result.answer
    lead = f"the lead of {named(result.target)} over {named(other)}, in {result.unit}"
    return lead if is_pair else f"the {result.unit} of {named(result.target)}"


def _reasons(result: RowExplanation) -> Section | None:
    if not result.reasons:
        return None
    reasons, scale = result.reasons, abs(result.features[0].influence)
    columns = [
        Column("Principal reason", [f"{at}. {own.name}" for at, own in enumerate(reasons, 1)]),
        Column("This row", [cell(own.name, own.value) for own in reasons]),
        Column("Usual", [cell(own.name, own.usual) for own in reasons]),
        Column(heading(result), [signed(own.net, scale) for own in reasons], numeric=True),
    ]
    text = (
        "The usual value is the median, or the commonest category, of "
        f"{compared_with(result, result.reference)}."
    )
    if any(own.net != own.influence for own in result.features):
        text += (
            " Where two near copies pull apart, only their sum counts, under the stronger's name."
        )
    return Section(
        f"Principal reasons for {named(result.answer)}", [Table(columns), Paragraph(text)]
    )


def _ways_out(result: RowExplanation) -> Section | None:
    if result.search == "skipped":
        return None
    ways = [way for way in (result.recourse, *result.alternatives) if way]
    text = "Each was run on the model. " if ways else "None found. One may still exist. "
    text += "Only values like the table's were tried, less combinations that it plainly avoids."
    text += f" Never changed: {quoted(result.fixed, 20)}." * bool(result.fixed)
    table = Table(
        [
            Column("With", [finding.changes(result, way) for way in ways]),
            Column("It would", [finding.outcome(result, way) for way in ways]),
        ]
    )
    return Section("What would change the answer", [*[table] * bool(ways), Paragraph(text)])


@view.register
def refusals_report(result: Refusals) -> Report:
    refusal, reasons = named(result.refusal), result.reasons
    headline = f"The model says {refusal} for {result.refused:,} of {counted(result.count, 'row')}."
    if reasons:
        leaders = [own.name for own in reasons if own.first == reasons[0].first]
        share = tenths(reasons[0].first / result.refused)
        headline += (
            f" The commonest first reason is {listing([*map(named, leaders)])}, for {share} of them"
            f"{' each' * (len(leaders) > 1)}."
        )
    summary = [
        *cutoff_rule(result),
        f"Each is compared with {compared_with(result, result.reference)}.",
    ]
    if result.near_cutoff:
        summary.append(
            f"For {counted(result.near_cutoff, 'row')} with no reason against those, it is the "
            "rows just across the cut-off."
        )
    if result.unexplained:
        summary.append(f"No reason was found for {counted(result.unexplained, 'row')}.")
    summary += [
        f"{named(own.name)} looks like a protected attribute, and is a reason in "
        f"{counted(own.among, 'row')}."
        for own in reasons
        if own.is_protected
    ]

    def shares(counts: Sequence[int]) -> list[str]:
        return [f"{count:,} ({tenths(count / result.refused)})" for count in counts]

    columns = [
        Column("Column", [own.name for own in reasons]),
        Column("First reason", shares([own.first for own in reasons]), numeric=True),
        Column("Among the reasons", shares([own.among for own in reasons]), numeric=True),
    ]
    sections = [Section("Reasons", [Table(columns)])] * bool(reasons)
    method = f"A row's reasons are the up to four columns that count most for {refusal}."
    return assembled(result, f"refusals in {result.source}", headline, summary, sections, method)
