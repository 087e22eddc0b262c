"""The result of `confounders` as report blocks."""

from collections.abc import Callable, Iterator

from unlid.estimates import UNDEFINED, Estimate
from unlid.files.tables.part import quoted
from unlid.files.tables.spelling import labelled
from unlid.report.blocks import Block, Cell, Charts, Column, Paragraph, Report, Section, Table, Tag
from unlid.report.numbers import amount, decimals, signed_points, tenths, whole_percent
from unlid.report.plots import Axis, Line, LineChart
from unlid.report.ranges import ranged, worded
from unlid.report.result import view
from unlid.validity.confounders.result import Adjustment, Confounders, Contrast, Verdict

_SHOWN = 15
_VERDICTS: dict[Verdict, tuple[str, Tag]] = {
    "survives": ("The {what} survives holding {held} fixed.", Tag("Survives", "for")),
    "reverses": ("The {what} reverses when holding {held} fixed.", Tag("Reverses", "against")),
    "vanishes": (
        "The {what} does not survive holding {held} fixed.",
        Tag("Does not survive", "against"),
    ),
    "runs through": (
        "The {what} runs through {held}, which does not explain it away.",
        Tag("Runs through it", "against"),
    ),
    "unclear": (
        "There are too few rows to tell whether the {what} survives holding {held} fixed.",
        Tag("Too few to tell", "neutral"),
    ),
    "appears": ("A {what} appears only when holding {held} fixed.", Tag("Appears", "against")),
    "none": (
        "No {what} beyond chance was found, with or without holding {held} fixed.",
        Tag("None found", "neutral"),
    ),
    "no overlap": (
        "The {what} cannot be told apart from {held}: no rows overlap.",
        Tag("No overlap", "neutral"),
    ),
}
_METHOD = (
    "Rows are compared within the strata of a column, with numbers in up to 200 bands, and the "
    "strata "
    "are pooled by the Mantel-Haenszel estimator. Where all the columns make too many strata, "
    "boosted trees and a linear model predict each row from other rows, "
    "and what they leave is compared."
)
_CAUSE = (
    "This shows what goes with what, and no cause. A column that is held fixed may be the very "
    "path "
    "by which a gap arises, and one that is not in the table may account for the rest."
)


@view.register
def report(result: Confounders) -> Report:
    first, show = result.contrasts[0], _shown(result)
    adjusted, unit = first.adjusted, " points" * bool(result.positive)
    what = (
        f"gap between {_named(result, first.group)} and {_named(result, first.reference)}"
        if first.group
        else f"trend along “{result.column}”"
    )
    outcome = (
        f"the share whose “{result.outcome}” is “{result.positive}”"
        if result.positive
        else f"the mean “{result.outcome}”"
    )
    step = "" if first.group else f" for each unit of “{result.column}”"
    if first.group:
        side = "higher" if (first.crude.value or 0) > 0 else "lower"
        step = f", being {side} for {_named(result, first.group)}" * bool(first.crude.value)
    summary = [f"As it stands, {outcome} differs by {worded(first.crude, show, unit)}{step}."]
    if adjusted.effect.value is not None:
        summary.append(f"Among like rows it differs by {worded(adjusted.effect, show, unit)}.")
    if first.crude_odds_ratio and adjusted.odds_ratio:
        summary.append(
            f"The odds ratio goes from {decimals(first.crude_odds_ratio.value)} to "
            f"{decimals(adjusted.odds_ratio.value)}."
        )
    if (top := first.candidates[0]).share.is_above(0):
        summary.append(
            f"Holding “{top.columns[0]}” alone fixed takes away "
            f"{whole_percent(top.share.value or 0)} of it."
        )
    notes = [_CAUSE]
    if 0 < adjusted.overlap < 0.9:
        notes.append(
            f"Only {whole_percent(adjusted.overlap)} of the rows have others to be compared with. "
            "The adjusted figure speaks for them alone."
        )
    finding = _finding(result, first, what)
    if adjusted.verdict == "runs through":
        summary.append(
            "A column that all but sets the outcome is how a gap comes about. Ask why it differs."
        )
    sections = [section for contrast in result.contrasts for section in _sections(result, contrast)]
    return result.assembled(finding, summary, sections, _METHOD, notes)


def _finding(result: Confounders, contrast: Contrast, what: str) -> str:
    adjusted, held = contrast.adjusted, _held(result, contrast)
    if contrast.opposed_within:
        return (
            f"Among like rows there is no overall {what}, but there are gaps in opposite "
            f"directions within “{contrast.opposed_within}”."
        )
    if contrast.median_gap:
        return (
            f"The means show no {what}, but extreme values hide one: the medians differ by "
            f"{amount(abs(contrast.median_gap))}."
        )
    if adjusted.verdict == "survives" and adjusted.share.is_above(0.75):
        left = whole_percent(1 - (adjusted.share.value or 0))
        return f"Only {left} of the {what} survives holding {held} fixed."
    return _VERDICTS[adjusted.verdict][0].format(what=what, held=held)


def _named(result: Confounders, value: str | None) -> str:
    return f"“{labelled(result.column, value or '')}”"


def _held(result: Confounders, contrast: Contrast) -> str:
    """The columns that the verdict is about."""
    columns, verdict = contrast.adjusted.columns, contrast.adjusted.verdict
    alone = [single.columns[0] for single in contrast.candidates if single.verdict == verdict]
    if verdict == "runs through":
        ranked = (single.columns[0] for single in contrast.candidates)
        return quoted(alone[:1] or [name for name in ranked if name in result.scores], 3)
    if verdict == "no overlap" and alone:
        return quoted(alone, 3)
    return quoted(columns) if len(columns) == 1 else f"{len(columns)} other columns"


def _shown(result: Confounders) -> Callable[[float | None], str]:
    if not result.positive:
        return amount
    return (
        signed_points if result.contrasts[0].group else lambda value: amount(value and 100 * value)
    )


def _sections(result: Confounders, contrast: Contrast) -> Iterator[Section]:
    rows: list[Adjustment] = [
        *[contrast.adjusted] * (len(contrast.candidates) > 1),
        *contrast.candidates[:_SHOWN],
    ]
    ends = [
        abs(end)
        for estimate in (contrast.crude, *(row.effect for row in rows))
        for end in estimate.figures
        if end
    ] or [1]

    def effect(estimate: Estimate) -> Cell:
        return ranged(estimate, _shown(result), scale=(-max(ends), max(ends)), mark=0)

    title = ("Gap" if contrast.group else "Slope") + ", in points" * bool(result.positive)
    columns = [
        Column(
            "Held fixed",
            [
                "Nothing",
                *(row.columns[0] if len(row.columns) == 1 else "All of them" for row in rows),
            ],
        ),
        Column(title, [effect(contrast.crude), *(effect(row.effect) for row in rows)]),
        Column(
            "Share that goes",
            [
                "",
                *(
                    ranged(row.share, lambda value: f"{value:.0%}".replace("-", "−"))
                    for row in rows
                ),
            ],
        ),
        Column(
            "Overlap",
            ["", *(whole_percent(row.overlap) for row in rows)],
            numeric=True,
            detail=True,
        ),
        Column("Verdict", ["", *(_VERDICTS[row.verdict][1] for row in rows)]),
    ]
    if contrast.crude_odds_ratio:
        ratios = [contrast.crude_odds_ratio, *(row.odds_ratio or UNDEFINED for row in rows)]
        columns.insert(2, Column("Odds ratio", [ranged(ratio, decimals) for ratio in ratios]))
    blocks: list[Block] = [*([] if contrast.group else [_chart(result, contrast)]), Table(columns)]
    lonely = [
        f"in “{row.columns[0]}”, {quoted(row.no_overlap, 4)}"
        for row in rows
        if row.no_overlap and row.overlap < 0.99
    ]
    if lonely:
        blocks.append(Paragraph(f"Strata with nothing to compare: {'; '.join(lonely)}."))
    heading = (
        f"{_named(result, contrast.group)} against {_named(result, contrast.reference)}"
        if contrast.group
        else ""
    )
    yield Section(heading, blocks, detail=contrast is not result.contrasts[0])

    strata, name = contrast.strata, contrast.opposed_within or contrast.candidates[0].columns[0]
    exposure, outcome = tenths if contrast.group else amount, tenths if result.positive else amount
    columns = [
        Column(name, [stratum.name for stratum in strata]),
        Column("Rows", [f"{stratum.count:,}" for stratum in strata], numeric=True),
        Column(
            f"“{contrast.group}”" if contrast.group else f"Mean {result.column}",
            [exposure(stratum.exposure) for stratum in strata],
            numeric=True,
        ),
        Column(result.outcome, [outcome(stratum.outcome) for stratum in strata], numeric=True),
        Column(
            title,
            [
                "too few to compare" if stratum.effect.value is None else effect(stratum.effect)
                for stratum in strata
            ],
        ),
    ]
    yield Section(f"Within each stratum of “{name}”", [Table(columns)], detail=True)


def _chart(result: Confounders, contrast: Contrast) -> Charts:
    along = [point.exposure for point in contrast.points]
    lines = [
        Line("As it stands", along, [point.crude for point in contrast.points], 1),
        Line(
            "With the columns held fixed", along, [point.adjusted for point in contrast.points], 0
        ),
    ]
    return Charts(
        [
            LineChart(
                result.outcome,
                Axis(result.column, unit=""),
                lines,
                Axis(unit="%" if result.positive else ""),
            )
        ]
    )
