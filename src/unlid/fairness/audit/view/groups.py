"""The blocks of one table of groups: verdicts, rates, gaps, counts and impact ratios."""

from collections.abc import Sequence

from unlid.estimates import UNDEFINED
from unlid.fairness.audit.impact import FOUR_FIFTHS, is_large, is_surely_behind
from unlid.fairness.audit.result import Audit, Effect, Group, GroupTable, Impact, Verdict
from unlid.fairness.audit.view import wording
from unlid.fairness.audit.view.findings import criteria
from unlid.report.blocks import Block, Cell, Column, Folded, Paragraph, Section, Table, Tag
from unlid.report.colours import Tone
from unlid.report.numbers import signed_points, tenths
from unlid.report.ranges import ranged, scale_of

MAX_ROWS = 60

VERDICTS: dict[Verdict, Tag] = {
    "gap": Tag("Gap", "against"),
    "borderline": Tag("Near the tolerance", "against"),
    "withheld": Tag("Cannot be known", "neutral"),
    "no gap": Tag("No gap", "for"),
    "too few": Tag("Too few to tell", "neutral"),
}
_LEADING = ("selection", "false_positive", "false_negative", "precision")
_UNDEFINED = {
    "base": "no known outcome",
    "accuracy": "no known outcome",
    "true_positive": "no positive outcome",
    "false_negative": "no positive outcome",
    "false_positive": "no negative outcome",
    "precision": "no positive decision",
    "false_omission": "no negative decision",
}


def section(audit: Audit, table: GroupTable) -> Section:
    groups, measures = shown(table), criteria(audit)
    verdicts = [
        Column("Criterion", [wording.criterion(criterion).capitalize() for criterion in measures]),
        Column("Verdict", [VERDICTS[table.criteria[criterion]] for criterion in measures]),
        Column(
            "Why",
            [wording.verdict(table, keys, audit.settings.tolerance) for keys in measures.values()],
            detail=True,
        ),
    ]
    everyone = [*groups, table.overall]
    leading = [rate for rate in _LEADING if rate in table.overall.rates]
    others = [rate for rate in table.overall.rates if rate not in leading]
    blocks: list[Block] = [
        Table([*_who(table, everyone), *(_rate(everyone, rate) for rate in leading)])
    ]
    if len(groups) < len(table.groups):
        blocks.append(
            Paragraph(
                f"These are {len(groups)} of {len(table.groups):,} groups: those with gaps, then "
                "the largest. The saved result has all."
            )
        )
    blocks.append(Table(verdicts, detail=True))
    compared = [group for group in groups if group.gaps and not group.withheld]
    if compared:
        reference = wording.name(table, table.reference)
        judged = [rate for rate in wording.RATES if rate in compared[0].gaps]
        for title, column in (
            ("Differences from {}, in points", _difference),
            ("Ratios to {}", _ratio),
        ):
            columns = [
                column(compared, rate)
                for rate in judged
                if column is _difference or rate != "calibration"
            ]
            blocks.append(
                Folded(title.format(reference), [Table([_who(table, compared)[0], *columns])])
            )
    if others:
        counts = [
            Column(cell.upper(), [_count(getattr(group, cell)) for group in everyone], numeric=True)
            for cell in ("tp", "fp", "tn", "fn")
        ]
        more = [_who(table, everyone)[0], *counts, *(_rate(everyone, rate) for rate in others)]
        blocks.append(Folded("Confusion matrices, and the other rates", [Table(more)]))
    return Section(f"By {wording.title(table)}", blocks, detail=len(table.by) > 1)


def shown(table: GroupTable) -> list[Group]:
    def importance(group: Group) -> tuple[bool, bool, int]:
        has_gap = any(gap.verdict == "gap" for gap in group.gaps.values())
        return (
            not group.gaps,
            has_gap or any(impact.surely for impact in group.impact.values()),
            group.count,
        )

    chosen = {group.group for group in sorted(table, key=importance)[-MAX_ROWS:]}
    return [group for group in table if group.group in chosen]


def _who(table: GroupTable, groups: Sequence[Group]) -> list[Column]:
    labels = [
        wording.label(table, group.group) + " (reference)" * (group.group == table.reference)
        for group in groups
    ]
    return [
        Column(wording.title(table), labels),
        Column("People", [f"{group.count:,}" for group in groups], numeric=True),
    ]


def _count(people: int | None) -> str:
    return "–" if people is None else f"{people:,}"


def _tone(group: Group, measure: str) -> Tone:
    has_gap = measure in group.gaps and group.gaps[measure].verdict == "gap"
    return "against" if has_gap and None not in group.group else "neutral"


def _rate(groups: Sequence[Group], rate: str) -> Column:
    """The last group is everyone."""
    mark = next(group for group in groups if not group.gaps).rates[rate].value
    scale = scale_of(group.rates[rate].value for group in groups)
    cells = [
        _why_undefined(group, rate)
        if group.rates[rate].value is None
        else ranged(group.rates[rate], tenths, _tone(group, rate), scale, mark)
        for group in groups
    ]
    return Column(wording.RATES[rate], cells)


def _why_undefined(group: Group, rate: str) -> str:
    if group.withheld or group.tp is None:
        return "withheld"
    counted = sum(getattr(group, count) or 0 for count in wording.DENOMINATORS[rate])
    is_unknowable = counted or (rate in group.gaps and group.gaps[rate].verdict == "withheld")
    outcomes = sum(getattr(group, count) or 0 for count in wording.DENOMINATORS["base"])
    if is_unknowable or outcomes < group.count:
        return "cannot be known"
    return f"undefined: {_UNDEFINED[rate]}"


def _difference(groups: Sequence[Group], measure: str) -> Column:
    cells = [
        ranged(
            group.gaps[measure].difference,
            signed_points,
            _tone(group, measure),
        )
        for group in groups
    ]
    return Column(wording.RATES[measure], cells)


def _ratio(groups: Sequence[Group], measure: str) -> Column:
    return Column(
        wording.RATES[measure],
        [
            ranged(group.gaps[measure].ratio, wording.ratio, _tone(group, measure))
            for group in groups
        ],
    )


def impact_table(table: GroupTable, effect: Effect) -> list[Block]:
    groups = [group for group in shown(table) if None not in group.group]
    favoured = [
        group.selected
        if effect == "helps" or group.selected is None
        else group.count - group.selected
        for group in groups
    ]
    ratios = [group.impact.get(effect, Impact(UNDEFINED, False, False)) for group in groups]
    columns = [
        Column(
            wording.title(table),
            [
                wording.label(table, group.group) + " (under 2%)" * (not is_large(table, group))
                for group in groups
            ],
        ),
        Column("People", [f"{group.count:,}" for group in groups], numeric=True),
        Column(
            "Selected" if effect == "helps" else "Spared",
            [*map(_count, favoured)],
            numeric=True,
        ),
        Column(
            "Rate",
            [
                tenths(part and part / group.count)
                for part, group in zip(favoured, groups, strict=True)
            ],
            numeric=True,
        ),
        Column(
            "Impact ratio",
            [
                ranged(
                    impact.ratio,
                    wording.ratio,
                    "against" if impact.surely else "neutral",
                    (0, 1.25),
                    FOUR_FIFTHS,
                )
                for impact in ratios
            ],
        ),
        Column("Four fifths", [_four_fifths(group, effect) for group in groups]),
    ]
    unknown = sum(group.count for group in table) - table.known
    return [
        Table(columns),
        *[Paragraph(f"{unknown:,} more are in an unknown category.")] * bool(unknown),
    ]


def _four_fifths(group: Group, effect: Effect) -> Cell:
    impact = group.impact.get(effect)
    if impact is None or (impact.ratio.value is None and not (impact.below or group.withheld)):
        return "–"
    if impact.below:
        is_clear = (
            impact.surely
            or impact.ratio.is_below(FOUR_FIFTHS)
            or (is_surely_behind(group, effect) and not group.selected)
        )
        return Tag("Below" if is_clear else "Below, though it may be chance", "against")
    return Tag("Not below", "neutral")
