"""A counted column, read on purpose as categories or as numbers."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unlid.errors import InputError
from unlid.estimates import Flags, Floats, Integers, tally
from unlid.files.tables.part import name_key, quoted
from unlid.files.tables.spelling import MISSING, PERHAPS_MISSING, folded, tidy, to_number
from unlid.files.tables.table import Table

_TOTAL = re.compile(r"\b(?:sub)?totals?:?$|^(?:sum|summe|gesamt|totaal|totale):?$")


@dataclass(frozen=True, eq=False)
class Categories:
    names: list[str]
    codes: Integers  # For each cell, a place in `names`, or -1 where the value is missing.
    notes: list[str]
    edges: tuple[float, ...] = ()  # Where numbers were cut. Their bands come first in `names`.


@dataclass(frozen=True, eq=False)
class Values:
    """What one column holds in each cell of the counts."""

    table: Table
    name: str
    spellings: list[str]
    codes: Integers  # Places in `spellings`. It is "" where the cell is empty or was converted.
    converted: Floats | None  # The least of the numbers merged into the cell; else NaN.
    greatest: Floats | None

    @classmethod
    def of(
        cls,
        table: Table,
        name: str,
        texts: NDArray[Any],
        converted: Floats | None = None,
        greatest: Floats | None = None,
    ) -> "Values":
        listed = texts.tolist()
        spellings = sorted({text or "" for text in set(listed)})
        places: dict[str | None, int] = {text: at for at, text in enumerate(spellings)}
        places[None] = 0
        codes = np.fromiter(map(places.__getitem__, listed), np.int64, len(listed))
        return cls(table, name, spellings, codes, converted, greatest)

    def __getitem__(self, chosen: Flags | Integers) -> "Values":
        codes = self.codes[chosen]
        used = np.bincount(codes, minlength=len(self.spellings)) > 0
        spellings = [text for text, kept in zip(self.spellings, used, strict=True) if kept]
        least, greatest = (
            None if each is None else each[chosen] for each in (self.converted, self.greatest)
        )
        return Values(self.table, self.name, spellings, used.cumsum()[codes] - 1, least, greatest)

    @cached_property
    def keys(self) -> list[str]:
        """For each spelling, what it has in common with the others of its value; "" if missing."""
        missing = MISSING | set(map(folded, self.table.options.missing))
        return ["" if key in missing else key for key in map(folded, self.spellings)]

    def _spread(self, flags: list[bool]) -> Flags:
        return np.array(flags, dtype=bool)[self.codes]

    def empty(self) -> Flags:
        blank = self._spread([not text.strip() for text in self.spellings])
        return blank if self.converted is None else blank & np.isnan(self.converted)

    def repeats_header(self) -> Flags:
        return self._spread([name_key(text) == name_key(self.name) for text in self.spellings])

    def says_total(self, rows: Integers) -> Flags:
        """A "Total" of many rows is a value like any other, as of a disability."""
        is_single: Flags = tally(self.codes, rows, len(self.spellings))[self.codes] == 1
        return is_single & self._spread([bool(_TOTAL.search(each)) for each in self.keys])

    def merged(self) -> Flags:
        """Where a cell stands for several numbers."""
        if self.converted is None or self.greatest is None:
            return np.zeros(len(self.codes), dtype=bool)
        return self.greatest > self.converted

    @cached_property
    def _parsed(self) -> list[float | None]:
        """NaN for what is missing, and None for what is no number."""
        seen = self.table.heads([self.name])[0] if self.converted is not None else []
        mark = self.table.decimal_mark(self.name, [*seen, *self.spellings])
        return [
            np.nan
            if not key or key in PERHAPS_MISSING or name_key(text) == name_key(self.name)
            else to_number(text, mark, self.name)
            for text, key in zip(self.spellings, self.keys, strict=True)
        ]

    def words(self) -> Flags:
        """Where the value is neither a number nor missing."""
        return self._spread([each is None for each in self._parsed])

    def numbers(self, *, strict: bool = True) -> Floats:
        """NaN where the value is missing. Unless `strict`, words count as missing too."""
        if strict and None in self._parsed:
            word = tidy(self.spellings[self._parsed.index(None)])
            raise InputError(
                f"The column “{self.name}” holds {quoted([word])}, which is not a number. "
                "If that marks a missing value, name it with `missing`."
            )
        numbers: Floats = np.array(self._parsed, dtype=float)[self.codes]
        if self.converted is None:
            return numbers
        return np.where(np.isnan(self.converted), numbers, self.converted)

    def highest(self) -> Floats:
        """Where numbers were merged, `numbers` gives the least of them, and this the greatest."""
        return self.numbers() if self.greatest is None else np.fmax(self.numbers(), self.greatest)

    def categories(self, people: Integers) -> Categories:
        """Spellings of one value are merged, under the commonest."""
        counts = tally(self.codes, people, len(self.spellings)).tolist()
        spelt: dict[str, list[str]] = defaultdict(list)
        for at in sorted(range(len(counts)), key=lambda at: -counts[at]):
            spelt[self.keys[at]].append(self.spellings[at])
        marks = sorted({tidy(text) for text in spelt.pop("", [])} - {""})
        order = sorted(spelt, key=_natural)
        places = {key: at for at, key in enumerate(order)}
        names = [_shown(spelt[key][0], key) for key in order]
        merges = [
            f"{quoted(spelt[key], 5)} as “{name}”"
            for key, name in zip(order, names, strict=True)
            if len(spelt[key]) > 1
        ]
        notes = []
        if merges:
            more = f"; and {len(merges) - 8:,} more such sets" if len(merges) > 8 else ""
            notes.append(f"In “{self.name}”, merged {'; '.join(merges[:8])}{more}.")
        if marks:
            notes.append(f"In “{self.name}”, read {quoted(marks)} as missing.")
        codes = np.array([places.get(key, -1) for key in self.keys], dtype=np.int64)
        return Categories(names, codes[self.codes], notes)


def _shown(spelling: str, key: str) -> str:
    return key if key.lstrip("-").isdecimal() else tidy(spelling)


def _natural(key: str) -> list[tuple[int, str]]:
    """Sorts "group 2" before "group 10"."""
    pieces = re.split(r"(\d+)", key)
    return [(len(each) if at % 2 else 0, each) for at, each in enumerate(pieces)]
