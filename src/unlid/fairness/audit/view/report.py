"""The sections of an audit's report, in order."""

from collections.abc import Sequence

from unlid.estimates import UNDEFINED
from unlid.fairness.audit.result import Audit, GroupTable
from unlid.fairness.audit.view import curves, findings, groups, why, wording
from unlid.report.blocks import Block, Column, Facts, Folded, Paragraph, Report, Section, Table, Tag
from unlid.report.numbers import listing, points
from unlid.report.ranges import ranged
from unlid.report.result import view
from unlid.report.table_result import reading_section
from unlid.slices.view import slices_section

_MAX_TABLES = 16
_GATES = {
    (True, True): Tag("Fails", "against"),
    (False, True): Tag("Passes", "for"),
    (False, False): Tag("Cannot be judged", "against"),
}
_MEANINGS = {
    "demographic_parity": "Groups get positive decisions equally often.",
    "equal_opportunity": "People with a positive outcome get a positive decision equally often.",
    "equalized_odds": "Both kinds of error, false positive and false negative, are equally common.",
    "predictive_parity": "A positive decision proves right equally often.",
    "calibration": "The same score, or else decision, means the same chance of the outcome.",
}


@view.register
def report(audit: Audit) -> Report:
    by_interest = sorted(
        audit.tables, key=lambda table: ("gap" not in table.criteria.values(), len(table.by))
    )
    chosen = {*map(id, by_interest[:_MAX_TABLES])}
    tables = [table for table in audit.tables if id(table) in chosen]
    bands = audit.score_bands
    sections = [
        _gates(audit) if audit.gates else None,
        _overview(audit),
        *why.sections(audit),
        *(groups.section(audit, table) for table in tables),
        _impossibility(tables) if tables[0].overall.rates.get("base", UNDEFINED).value else None,
        *(curves.section(audit, table, bands) for table in tables if bands and len(table.by) == 1),
        _impact(audit, tables),
        None if audit.slices is None else slices_section(audit.slices),
        _reading(audit),
        _method(audit),
    ]
    more = f"{len(tables)} of the {len(audit.tables)} tables are shown. The saved result has all."
    notes = [*audit.notes, *[more] * (len(tables) < len(audit.tables))]
    subject = f"audit of {audit.source}"
    return Report(
        subject, findings.finding(audit), findings.summary(audit), notes, [*filter(None, sections)]
    )


def _gates(audit: Audit) -> Section:
    columns = [
        Column("Fail if", [gate.rule for gate in audit.gates]),
        Column(
            "Result",
            [_GATES[gate.failed, gate.judged] for gate in audit.gates],
        ),
        Column("Why", [gate.reason or gate.remark for gate in audit.gates]),
    ]
    return Section("", [Table(columns)])


def _overview(audit: Audit) -> Section:
    verdicts = [
        Column(
            wording.criterion(name).capitalize(),
            [groups.VERDICTS[table.criteria[name]] for table in audit.tables],
        )
        for name in audit.tables[0].criteria
    ]
    return Section("", [Table([Column("By", [*map(wording.title, audit.tables)]), *verdicts])])


def _impossibility(tables: Sequence[GroupTable]) -> Section:
    blocks: list[Block] = []
    for table in tables:
        if found := table.impossibility:
            least = [
                "Cannot be done at this accuracy"
                if conflict.gap.value is None
                else ranged(conflict.gap, points)
                for conflict in found.conflicts
            ]
            columns = [
                Column(
                    "If this were met",
                    [
                        wording.criterion(conflict.closed).capitalize()
                        for conflict in found.conflicts
                    ],
                ),
                Column(
                    "this would keep a gap",
                    [
                        wording.criterion(conflict.remaining).capitalize()
                        for conflict in found.conflicts
                    ],
                ),
                Column("of at least, in points", least),
            ]
            blocks += [Paragraph(wording.gap(table, table[found.group], "base")), Table(columns)]
    text = (
        "No difference in base rates was found, so nothing here shows that the criteria conflict."
    )
    if blocks:
        text = (
            "Where base rates differ, equalized odds cannot hold together with demographic parity, "
            "unless the decisions say nothing about the outcome; nor with predictive parity or "
            "calibration, unless they are perfect. Which gap to close is a choice that no model "
            "can make. The figures keep the two groups' mean error rates as they are, and their "
            "intervals follow that of the base rates' difference."
        )
    return Section("What cannot be fixed", [Paragraph(text), *blocks], detail=True)


def _impact(audit: Audit, tables: Sequence[GroupTable]) -> Section:
    text = (
        "An impact ratio is a group's share of favourable decisions over the highest share, among "
        "groups with at least 2% of the people whose group is known. "
        "The four-fifths rule takes a ratio below 0.8 as "
        "evidence of adverse impact; a higher one proves nothing. This is not legal advice."
    )
    blocks: list[Block] = [Paragraph(text)]
    for effect in tables[0].most_favoured:
        found = [block for table in tables for block in groups.impact_table(table, effect)]
        blocks += (
            found
            if audit.settings.effect
            else [Folded(f"If a positive decision {effect}", found, is_open=True)]
        )
    return Section("Impact ratios", blocks, detail=True)


def _reading(audit: Audit) -> Section:
    left_out = [f"{rows:,} {reason}" for reason, rows in audit.left_out.items()]
    rows = f"Read {audit.rows:,} rows, and left out {listing(left_out) or 'none'}."
    weight = f" Each stands for as many people as “{audit.settings.weight}” says." * bool(
        audit.settings.weight
    )
    return reading_section(" ".join([rows + weight, *audit.reading]), audit.read_as)


def _method(audit: Audit) -> Section:
    beyond = wording.beyond(audit.settings.tolerance)
    text = (
        f"Each group is compared with the reference. A gap is a difference {beyond} "
        "that is not down to chance; no gap means that the whole interval lies within that "
        "tolerance. Below a rate of 25% the tolerance shrinks in proportion, so that rare events "
        "are judged by their ratio. Intervals are 95% score intervals. "
        "Each rate has Fisher's exact test on its "
        "own numerator and denominator, and calibration a Mantel-Haenszel test over bands of "
        "scores. The tests are adjusted together, so that fair decisions are called unfair at most "
        "one time in twenty. In the tables a tick marks the reference, and orange a gap."
    )
    meanings = [
        (wording.criterion(criterion).capitalize(), _MEANINGS[criterion])
        for criterion in audit.tables[0].criteria
    ]
    return Section("Method", [Paragraph(text), Facts(meanings)], detail=True)
