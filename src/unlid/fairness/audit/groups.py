"""The ways to sort people into groups: by each attribute, and by their intersections."""

from itertools import combinations

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Integers, tally
from unlid.fairness.audit.counts import Counts
from unlid.fairness.grouping import Grouping
from unlid.files.tables.arguments import PerColumn, per_column
from unlid.files.tables.part import quoted
from unlid.files.tables.spelling import folded

MAX_GROUPS = 20_000  # In all the tables together.

_ALL_INTERSECTIONS = 4  # With more attributes than this, only pairs of them are crossed.


def groupings(counts: Counts) -> list[Grouping]:
    """Those that fit within the limit. The first screen names the others."""
    names = list(counts.attributes)
    deepest = len(names) if len(names) <= _ALL_INTERSECTIONS else 2
    found, skipped, room = [], [], MAX_GROUPS // max(1, len(counts.classes.names))
    for by in (by for size in range(1, deepest + 1) for by in combinations(names, size)):
        grouping = Grouping.crossed({name: counts.attributes[name] for name in by})
        if len(by) > 1 and (len(grouping.keys) > room or not grouping.is_known.any()):
            skipped.append(" × ".join(by))
            continue
        if len(grouping.keys) > room:
            raise InputError(
                f"Groups times decision classes come to over {MAX_GROUPS:,}. Use fewer attributes, "
                "or choose one class with `positive`."
            )
        found.append(grouping)
        room -= len(grouping.keys)
    if skipped:
        counts.log.assume(
            f"Left out {quoted(skipped)}: too many groups, or none whose values are all known."
        )
    return found


def references(
    tables: list[Grouping], counts: Counts, people: Integers, given: PerColumn | None, fewest: int
) -> list[int]:
    """For each table, the place of the wanted group; or else of the largest."""
    wanted, places = _wanted(counts, given), []
    for grouping in tables:
        sizes = tally(grouping.group_ids, people, len(grouping.keys))
        chosen = tuple(wanted.get(name, "") for name in grouping.by)
        if chosen in grouping.keys and sizes[place := grouping.keys.index(chosen)] >= fewest:
            places.append(place)
        elif len(chosen) == 1 and chosen in grouping.keys:
            raise InputError(
                f"The `reference` “{chosen[0]}” has under {fewest} people, so its results are "
                "withheld. Choose another, or lower `min_group`."
            )
        else:
            places.append(_largest(grouping, counts, people, sizes))
        if len(chosen) == 1:
            wanted[grouping.by[0]] = str(grouping.keys[places[-1]][0])
    return places


def _largest(grouping: Grouping, counts: Counts, people: Integers, sizes: Integers) -> int:
    """Ties are broken by the results, so that the groups' names play no part."""
    decision, outcome = counts.decision, counts.outcome + 1
    ties = [
        np.bincount(grouping.group_ids, people * key)
        for key in (decision * outcome, outcome, decision)
    ]
    return int(np.lexsort([*ties, sizes, grouping.is_known])[-1])


def _wanted(counts: Counts, given: PerColumn | None) -> dict[str, str]:
    if given is None:
        return {}
    held = {
        name: {
            folded(found.names[code]): found.names[code]
            for code in np.unique(found.codes)
            if code >= 0
        }
        for name, found in counts.attributes.items()
    }
    wanted: dict[str, str] = {}
    for column, values in per_column("reference", given, list(held)).items():
        for value in values:
            searched = [column] if column else list(held)
            homes = [name for name in searched if folded(value) in held[name]]
            if not homes:
                known = "; ".join(
                    f"“{name}” has {quoted([*held[name].values()], 12)}" for name in searched
                )
                raise InputError(f"The `reference` “{value}” is no group: {known}.")
            if len(homes) > 1 or homes[0] in wanted:
                raise InputError(f"Give one `reference` for each attribute, as {homes[0]}={value}.")
            wanted[homes[0]] = held[homes[0]][folded(value)]
    return wanted
