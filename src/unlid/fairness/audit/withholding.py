"""An audit's tables as they may be shown, with no figure that gives a small group away."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from unlid.estimates import UNDEFINED, Flags, Integers
from unlid.fairness import disclosure
from unlid.fairness.audit.counts import Counts
from unlid.fairness.audit.result import Gap, Group, GroupTable, Withheld
from unlid.fairness.grouping import Grouping


@dataclass(frozen=True, eq=False)
class Tables:
    whole: list[GroupTable]  # With the figures of the cells that cover for small ones.
    shown: list[GroupTable]
    people: Integers  # Of each cell, whose results are in them.


def without_lone_results(counts: Counts, groupings: Sequence[Grouping], fewest: int) -> Counts:
    """Outcomes and scores that only a few people of a larger group have count as missing."""

    def lone(is_present: Flags) -> Flags:
        cells = np.zeros(len(is_present), dtype=bool)
        for grouping in groupings if not is_present.all() else ():
            having, sizes = (
                disclosure.sizes_of(grouping, counts.people * flags) for flags in (is_present, True)
            )
            cells |= ((having < fewest) & (sizes >= fewest))[grouping.group_ids] & (
                len(grouping.by) == 1
            )
        return cells & is_present

    scores = counts.scores
    outcomes, scored = lone(counts.outcome >= 0), scores is not None and lone(~np.isnan(scores))
    if outcomes.any() or np.any(scored):
        counts.log.assume(
            f"Outcomes or scores that under {fewest} people of a group have are left out."
        )
    return replace(counts, outcome=np.where(outcomes, -1, counts.outcome), unscored=scored)


def disclosure_safe_tables(
    groupings: Sequence[Grouping],
    everyone: Integers,
    fewest: int,
    tabulate: Callable[[Integers], list[GroupTable]],
) -> Tables:
    """`tabulate` gives the groupings' tables, for each class in turn, of so many people a cell."""
    people = everyone
    while True:
        people = disclosure.without_lone_groups(groupings, people, fewest)
        whole = tabulate(people)
        valued = [_benchmarks(grouping, whole) for grouping in groupings]
        withheld = disclosure.withheld_groups(groupings, people, fewest, valued)
        if not (exposed := disclosure.exposed_cells(groupings, withheld, people, fewest)).any():
            break
        people = people * ~exposed
    hidden = {
        grouping.by: (grouping, flags) for grouping, flags in zip(groupings, withheld, strict=True)
    }
    shown = [_shown(table, *hidden[table.by], everyone, fewest) for table in whole]
    return Tables(whole, shown, people)


def _benchmarks(grouping: Grouping, tables: Sequence[GroupTable]) -> Flags:
    own = [table for table in tables if table.by == grouping.by]
    keys = {key for table in own for key in (table.reference, *table.most_favoured.values())}
    return np.array([key in keys for key in grouping.keys])


def _shown(
    table: GroupTable, grouping: Grouping, is_withheld: Flags, everyone: Integers, fewest: int
) -> GroupTable:
    if len(table.by) > 1 and table.overall.tp is not None:
        table = replace(
            table, groups=tuple(_without_lone_outcomes(group, fewest) for group in table)
        )
    if not is_withheld.any():
        return table
    hidden = {key for key, flag in zip(grouping.keys, is_withheld, strict=True) if flag}
    groups = []
    for group, size in zip(table, disclosure.sizes_of(grouping, everyone).tolist(), strict=True):
        if group.count < fewest:
            group = replace(_without_figures(group, "small"), count=size)
        elif group.group in hidden:
            group = _without_figures(group, "complement")
        # A difference or a ratio gives away the rate of the other group too.
        if hidden & {group.group, table.reference}:
            group = replace(
                group, gaps={name: _verdict_only(gap) for name, gap in group.gaps.items()}
            )
        impact = {
            effect: replace(found, ratio=UNDEFINED)
            if hidden & {group.group, table.most_favoured[effect]}
            else found
            for effect, found in group.impact.items()
        }
        groups.append(replace(group, impact=impact))
    is_empty = table.overall.count < fewest
    overall = _without_figures(table.overall, "small") if is_empty else table.overall
    return replace(table, groups=tuple(groups), overall=overall)


def _without_figures(group: Group, reason: Withheld) -> Group:
    counts: dict[str, Any] = dict.fromkeys(["selected", "tp", "fp", "tn", "fn", "scores"])
    return replace(group, **counts, rates=dict.fromkeys(group.rates, UNDEFINED), withheld=reason)


def _without_lone_outcomes(group: Group, fewest: int) -> Group:
    counts: dict[str, Any] = dict.fromkeys(["tp", "fp", "tn", "fn"])
    if not 0 < sum(getattr(group, name) for name in counts) < fewest:
        return group
    rates = {name: rate if name == "selection" else UNDEFINED for name, rate in group.rates.items()}
    gaps = {
        name: gap if name == "selection" else _verdict_only(gap) for name, gap in group.gaps.items()
    }
    return replace(group, **counts, rates=rates, gaps=gaps)


def _verdict_only(gap: Gap) -> Gap:
    return Gap(UNDEFINED, UNDEFINED, None, None, gap.verdict, None)
