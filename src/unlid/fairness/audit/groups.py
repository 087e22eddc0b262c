"""The ways to sort people into groups: by each attribute, and by their intersections."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Flags, Integers, tally
from unlid.fairness.audit.counts import Counts
from unlid.fairness.audit.result import Key
from unlid.fairness.members import Members
from unlid.files.tables.arguments import PerColumn, per_column
from unlid.files.tables.part import quoted
from unlid.files.tables.spelling import folded

MAX_GROUPS = 20_000  # In all the tables together.

_ALL_INTERSECTIONS = 4  # With more attributes than this, only pairs of them are crossed.


@dataclass(frozen=True, eq=False)
class Grouping:
    by: tuple[str, ...]
    keys: list[Key]
    owners: Integers  # Each cell's group.
    is_known: Flags  # For each group, whether it has a value of every attribute.
    reference: int


def groupings(counts: Counts, reference: PerColumn | None) -> tuple[list[Grouping], list[str]]:
    """Those that fit within the limit, and a note of the others."""
    names, wanted = list(counts.attributes), _references(counts, reference)
    deepest = len(names) if len(names) <= _ALL_INTERSECTIONS else 2
    found, skipped, room = [], [], MAX_GROUPS // max(1, len(counts.classes.names))
    for by in (each for size in range(1, deepest + 1) for each in combinations(names, size)):
        grouping = _grouping(counts, by, wanted)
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
        if len(by) == 1:
            wanted[by[0]] = str(grouping.keys[grouping.reference][0])
    note = f"Left out {quoted(skipped)}: too many groups, or none whose values are all known."
    return found, [note] * bool(skipped)


def _grouping(counts: Counts, by: tuple[str, ...], wanted: dict[str, str]) -> Grouping:
    """The reference is the wanted group, or else the largest."""
    members = Members.crossed({each: counts.attributes[each] for each in by})
    keys, owners = members.keys, members.owners
    is_known = np.array([None not in each for each in keys])
    chosen = tuple(wanted.get(each, "") for each in by)
    largest = int((tally(owners, counts.people, len(keys)) * is_known).argmax())
    return Grouping(by, keys, owners, is_known, keys.index(chosen) if chosen in keys else largest)


def _references(counts: Counts, given: PerColumn | None) -> dict[str, str]:
    held = {
        name: {
            folded(each.names[code]): each.names[code]
            for code in np.unique(each.codes)
            if code >= 0
        }
        for name, each in counts.attributes.items()
    }
    found: dict[str, str] = {}
    for column, values in per_column("reference", given, list(held)).items():
        for value in values:
            searched = [column] if column else list(held)
            homes = [each for each in searched if folded(value) in held[each]]
            if not homes:
                known = "; ".join(
                    f"“{each}” has {quoted([*held[each].values()], 12)}" for each in searched
                )
                raise InputError(f"The `reference` “{value}” is no group: {known}.")
            if len(homes) > 1 or homes[0] in found:
                raise InputError(f"Give one `reference` for each attribute, as {homes[0]}={value}.")
            found[homes[0]] = held[homes[0]][folded(value)]
    return found
