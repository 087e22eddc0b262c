"""Which group each row, or each cell of counts, is in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Flags, Integers
from unlid.files.tables.arguments import PerColumn, band_edges
from unlid.files.tables.questions import Questions
from unlid.files.tables.rows import Rows
from unlid.files.tables.values import Categories

Key = tuple[str | None, ...]  # A value of each attribute. None is an unknown one.

MAX_GROUPS = 1000

_RENUMBERED = 2**32  # Past this, one more attribute might overflow the numbers of the groups.


@dataclass(frozen=True, eq=False)
class Grouping:
    """Groups by one attribute, or by the intersection of several. `group_ids` index `keys`."""

    by: tuple[str, ...]
    keys: list[Key]
    group_ids: Integers
    attributes: Mapping[str, Categories]

    @cached_property
    def is_known(self) -> Flags:
        """For each group, whether it has a value of every attribute."""
        return np.array([None not in key for key in self.keys])

    @classmethod
    def of(cls, rows: Rows, groups: Sequence[str], bands: PerColumn | None) -> "Grouping":
        """Several attributes are crossed."""
        names = [rows[column].name for column in groups]
        edges, attributes, questions = band_edges(bands, names), {}, Questions()
        for name in names:
            with questions.gathering():
                attributes[name] = rows.attribute(name, edges)
        questions.ask()
        found = cls.crossed(attributes)
        if len(found.keys) > MAX_GROUPS:
            raise InputError(f"The attributes make over {MAX_GROUPS:,} groups. Use fewer of them.")
        return found

    @classmethod
    def crossed(cls, attributes: Mapping[str, Categories]) -> "Grouping":
        names = [[*attribute.names, None] for attribute in attributes.values()]
        flat = np.zeros(len(next(iter(attributes.values())).codes), dtype=np.int64)
        for attribute, values in zip(attributes.values(), names, strict=True):
            if flat.max() > _RENUMBERED:
                flat = np.unique(flat, return_inverse=True)[1]
            flat = flat * len(values) + attribute.codes % len(values)
        used, group_ids = np.unique(flat, return_inverse=True)
        examples = np.empty(len(used), dtype=np.int64)
        examples[group_ids] = np.arange(len(group_ids))
        codes = [attribute.codes[examples].tolist() for attribute in attributes.values()]
        keys = [
            tuple(values[at] for values, at in zip(names, row, strict=True))
            for row in zip(*codes, strict=True)
        ]
        return cls(tuple(attributes), keys, group_ids, attributes)
