"""Columns that a reader takes for one, and that sums over many rows therefore join."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from unlid.estimates import Floats
from unlid.files.tables.dataset import Dataset
from unlid.files.tables.features import Feature

_FEWEST_ROWS = 20  # In which no two of a one-hot set may meet.


@dataclass(frozen=True, eq=False)
class Group:
    """Columns at these `places`, with one `feature` that stands for them."""

    places: list[int]
    feature: Feature

    def of(self, values: Floats) -> Floats:
        """From rows × columns to its own sum in each row."""
        return np.asarray(values[:, self.places].sum(1))


def one_hot_sets(table: Dataset) -> dict[str, list[int]]:
    """By how their names start: columns of 0 and 1, of which no row has two."""
    by_start, matrix = defaultdict[str, list[int]](list), table.matrix
    for at, column in enumerate(table.columns if len(table) >= _FEWEST_ROWS else ()):
        if column.levels is None and np.isin(matrix[:, at], (0, 1)).all():
            for sign in re.finditer(r"[_=:.]", column.name):
                by_start[column.name[: sign.end()]].append(at)
    found = dict[str, list[int]]()
    for start in sorted(by_start, key=lambda start: (-len(by_start[start]), -len(start))):
        own = by_start[start]
        is_new = not any(own[0] in others for others in found.values())
        if len(own) > 1 and is_new and matrix[:, own].sum(1).max() <= 1:
            found[start] = own
    return found


def groups_of(table: Dataset) -> list[Group]:
    """Each one-hot set as one column of categories, and every other column by itself."""
    groups, names = list[Group](), table.names
    for start, places in one_hot_sets(table).items():
        cells = table.matrix[:, places]
        codes = np.where(cells.any(1), cells.argmax(1), len(places)).astype(float)
        levels = (*(names[at].removeprefix(start) for at in places), "none of the others")
        groups.append(Group(places, Feature(f"{start}*", codes, levels)))
    joined = {at for group in groups for at in group.places}
    groups += [Group([at], table.feature(at)) for at in range(len(names)) if at not in joined]
    return sorted(groups, key=lambda group: group.places[0])
