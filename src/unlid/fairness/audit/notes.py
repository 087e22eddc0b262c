"""What an audit's reader must know before trusting the rest."""

from collections.abc import Iterator

from unlid.fairness.audit.counts import Counts
from unlid.fairness.audit.result import GroupTable
from unlid.fairness.audit.roles import Roles
from unlid.fairness.audit.view.wording import ONE_SIDED
from unlid.fairness.audit.withholding import Tables
from unlid.files.tables.log import ReadingLog

_SUSPICIOUS = 100  # People with one decision, of whom not one had the other outcome.


def first_screen(counts: Counts, roles: Roles, tables: Tables, fewest: int) -> tuple[str, ...]:
    log = ReadingLog()
    log.left_out(counts.left_out)
    unknown = [
        f"“{name}” is unknown for {people:,} of the people, who are shown apart and take no part "
        "in its verdicts or ratios."
        for name, attribute in counts.attributes.items()
        if (people := counts.people[attribute.codes < 0].sum())
    ]
    notes = [
        " ".join([*log.assumed, *counts.log.assumed, *unknown]),
        *(_outcomes(counts, roles.outcome, tables.shown) if roles.outcome else ()),
        " ".join(_small_groups(counts, tables, fewest)),
    ]
    return tuple(filter(None, notes))


def _outcomes(counts: Counts, name: str, tables: list[GroupTable]) -> Iterator[str]:
    if people := counts.people[counts.outcome < 0].sum():
        missing = (
            f"“{name}” is missing for {people:,} of the people, who count towards selection alone."
        )
        verdicts = (
            gap.verdict for table in tables for group in table for gap in group.gaps.values()
        )
        yield missing + f" {ONE_SIDED} The error rates are withheld." * ("withheld" in verdicts)
    everyone = tables[0].overall
    if everyone.fn == 0 and everyone.fp and (everyone.tn or 0) >= _SUSPICIOUS <= (everyone.tp or 0):
        yield (
            f"Nobody with a negative decision has a positive “{name}”. If only a positive decision "
            "can lead to one, the error rates mean nothing: leave the others' outcomes blank."
        )


def _small_groups(counts: Counts, tables: Tables, fewest: int) -> Iterator[str]:
    reasons = {group.withheld for table in tables.shown for group in table}
    if "small" not in reasons:
        return
    others = ", as do the groups that would give one away" * ("complement" in reasons)
    yield f"Groups of under {fewest} people show their size only{others}."
    if left_out := int(counts.people.sum() - tables.people.sum()):
        yield f"The figures leave out {left_out:,} of the people, whom subtraction would reveal."
    yield "The option “min-group” changes that."
