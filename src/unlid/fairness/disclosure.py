"""Keeping the results of a small group from being read, or worked out by subtraction.

A small group shows its size only. Where the other figures would still give it away, a few more
cells of an intersection are withheld (complementary suppression). Where that cannot help, its
people are left out of every figure.
"""

from collections.abc import Sequence

import numpy as np

from unlid.estimates import Flags, Floats, Integers, tally
from unlid.fairness.grouping import Grouping

_MOST_CHECKED = 1_000_000  # Combinations of values times tables, in the search for what is exposed.
_ITERATIONS = 1000


def sizes_of(grouping: Grouping, people: Integers) -> Integers:
    return tally(grouping.group_ids, people, len(grouping.keys))


def without_lone_groups(tables: Sequence[Grouping], people: Integers, fewest: int) -> Integers:
    """The `people` of each cell, or 0 in small groups that are too few even when taken together."""
    while True:
        before = people
        for grouping in (grouping for grouping in tables if len(grouping.by) == 1):
            sizes = sizes_of(grouping, people)
            is_small = (sizes > 0) & (sizes < fewest)
            if is_small.any() and sizes[is_small & grouping.is_known].sum() < fewest:
                people = people * ~is_small[grouping.group_ids]
        if people is before:
            return people


def withheld_groups(
    tables: Sequence[Grouping], people: Integers, fewest: int, valued: Sequence[Flags]
) -> list[Flags]:
    """For each table: its small groups, and the cells that cover for them.

    Tables come before their intersections. Groups that are `valued` are withheld last.
    """
    withheld: dict[tuple[str, ...], tuple[Grouping, Flags]] = {}
    for grouping, is_valued in zip(tables, valued, strict=True):
        sizes = sizes_of(grouping, people)
        hidden = sizes < fewest
        lines = []
        for name in grouping.by:
            parent_by = tuple(other for other in grouping.by if other != name)
            if parent_by in withheld:
                parent, is_parent_hidden = withheld[parent_by]
                lines.append(np.empty(len(sizes), dtype=np.int64))
                lines[-1][grouping.group_ids] = parent.group_ids
                hidden |= is_parent_hidden[lines[-1]]
        if lines and (hidden & (sizes > 0)).any():
            _cover(hidden, sizes, lines, fewest, sizes + 4 * sizes.sum() * is_valued)
        withheld[grouping.by] = grouping, hidden
    return [hidden for _, hidden in withheld.values()]


def _cover(
    hidden: Flags, sizes: Integers, lines: list[Integers], fewest: int, costs: Integers
) -> None:
    """Hides cells until each row and column has none hidden, or two that hold `fewest` people."""
    totals = [np.bincount(line, sizes)[line] for line in lines]
    is_settled = False
    while not is_settled:
        is_settled = True
        for line in lines:
            counted = hidden & (sizes > 0)
            cells, held = np.bincount(line, counted), np.bincount(line, counted * sizes)
            # A cell whose other lines have none hidden yet would need cover in its turn.
            further = sum(
                total * (np.bincount(other, counted)[other] == 0)
                for other, total in zip(lines, totals, strict=True)
            )
            candidates = np.flatnonzero(
                ((cells == 1) | (held > 0) & (held < fewest))[line] & ~hidden
            )
            if len(candidates):
                candidates = candidates[np.argsort((costs + further)[candidates], kind="stable")]
                hidden[candidates[np.unique(line[candidates], return_index=True)[1]]] = True
                is_settled = False


def exposed_cells(
    tables: Sequence[Grouping], withheld: Sequence[Flags], people: Integers, fewest: int
) -> Flags:
    """The cells of each small group that is still a sum or difference of shown figures.

    A vector that adds nothing to any shown group adds nothing to such a group either.
    """
    exposed = np.zeros(len(people), dtype=bool)
    small = [(sizes := sizes_of(grouping, people)) * (sizes < fewest) > 0 for grouping in tables]
    if len(tables) == 1 or not any(map(np.any, small)):
        return exposed
    attributes = {name: found for grouping in tables for name, found in grouping.attributes.items()}
    occupied = np.flatnonzero(people)
    examples = occupied[
        np.unique(Grouping.crossed(attributes).group_ids[occupied], return_index=True)[1]
    ]
    if len(examples) * len(tables) > _MOST_CHECKED:
        return exposed
    group_ids = [grouping.group_ids[examples] for grouping in tables]
    unseen = _null_vector(
        [*group_ids, 0 * examples], [*(~hidden for hidden in withheld), np.ones(1)]
    )
    for grouping, own, is_small in zip(tables, group_ids, small, strict=True):
        exposed |= (is_small & (np.abs(np.bincount(own, unseen, len(is_small))) < 1e-7))[
            grouping.group_ids
        ]
    return exposed


def _null_vector(group_ids: Sequence[Integers], shown: Sequence[Flags | Floats]) -> Floats:
    """A random vector whose sum over every shown group is 0, by conjugate gradients."""
    weights = [
        is_shown / np.maximum(np.bincount(own, minlength=len(is_shown)), 1)
        for own, is_shown in zip(group_ids, shown, strict=True)
    ]

    def group_means(vector: Floats) -> Floats:
        means = (
            (np.bincount(own, vector, len(weight)) * weight)[own]
            for own, weight in zip(group_ids, weights, strict=True)
        )
        return np.asarray(sum(means))

    vector = np.random.default_rng(0).normal(size=len(group_ids[0]))
    direction = residual = group_means(vector)
    for _ in range(_ITERATIONS):
        if (size := residual @ residual) < 1e-22:
            break
        image = group_means(direction)
        step = size / (direction @ image)
        vector, residual = vector - step * direction, residual - step * image
        direction = residual + (residual @ residual) / size * direction
    return vector
