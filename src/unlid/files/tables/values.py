"""A counted column, read on purpose as categories or as numbers."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unlid.errors import InputError
from unlid.estimates import Flags, Floats, Integers, tally
from unlid.files.tables.part import name_key, quoted
from unlid.files.tables.ranges import Range, to_range
from unlid.files.tables.spelling import (
    MISSING,
    PERHAPS_MISSING,
    folded,
    synonyms,
    tidy,
    to_number,
)
from unlid.files.tables.table import Table

SECONDS = {"seconds": 1, "days": 86_400}  # In each unit that durations are read in.
FEW_NUMBERS = 12  # Up to so many are a group or a class each, whatever they stand for.

_TOTAL = re.compile(r"\b(?:sub)?totals?:?$|^(?:sum|summe|gesamt|totaal|totale):?$")
_EVERYONE = re.compile(r"(?!.*\bothers?\b).*\b(?:all|overall|everyone|both|totals?|combined)\b")
_SUPPRESSED = 1.03  # A published total may include small groups that are not listed.
_MOST_RANGES = 50  # More are no scale of answers, but phone numbers or the like.


@dataclass(frozen=True, eq=False)
class Categories:
    names: list[str]
    codes: Integers  # For each cell, a place in `names`, or -1 where the value is missing.
    notes: list[str]
    edges: tuple[float, ...] = ()  # Where numbers were cut.
    changed: int = 0  # People whose value was merged with another spelling, or put in a band.


@dataclass(frozen=True, eq=False)
class Values:
    """What one column holds in each cell of the counts."""

    table: Table
    name: str
    spellings: list[str]
    codes: Integers  # Places in `spellings`. It is "" where the cell is empty or was converted.
    converted: Floats | None  # The least of the numbers merged into the cell; else NaN.
    greatest: Floats | None
    typical: float | None = None  # The size of its plain numbers, where that is known already.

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
            None if numbers is None else numbers[chosen]
            for numbers in (self.converted, self.greatest)
        )
        codes = used.cumsum()[codes] - 1
        return replace(self, spellings=spellings, codes=codes, converted=least, greatest=greatest)

    def followed_by(self, other: "Values") -> "Values":
        """One column from two tables. Each has its own decimal mark, so numbers are read first."""
        first, second = self._converting(), other._converting()
        spellings, places = np.unique(
            np.array(first.spellings + second.spellings, dtype=object), return_inverse=True
        )
        codes = places[np.r_[first.codes, len(first.spellings) + second.codes]]
        # One table's durations may be whole days, and the other's not.
        units = [values.table.unit_of(values.name) for values in (self, other)]
        days = [SECONDS[unit] if unit and "seconds" in units else 1 for unit in units]
        numbers = np.r_[
            days[0] * np.asarray(first.converted), days[1] * np.asarray(second.converted)
        ]
        converted = None if np.isnan(numbers).all() else numbers
        joined = Values(self.table, self.name, spellings.tolist(), codes, converted, None)
        is_few = are_few(numbers) and not np.nansum(numbers % 1)
        return joined.as_text() if is_few else joined

    def _converting(self) -> "Values":
        is_plain = self._spread(
            ["%" not in text and not is_padded(text) for text in self.spellings]
        )
        numbers = np.where(is_plain, self.numbers(strict=False), np.nan)
        codes = np.where(np.isnan(numbers), self.codes + 1, 0)
        converted = replace(self, spellings=["", *self.spellings], codes=codes, converted=numbers)
        return converted[np.arange(len(codes))]

    def as_text(self) -> "Values":
        """With a spelling for each number that was converted."""
        if self.converted is None:
            return self
        is_number = ~np.isnan(self.converted)
        numbers, places = np.unique(self.converted[is_number], return_inverse=True)
        codes = self.codes.copy()
        codes[is_number] = len(self.spellings) + places
        spellings = [*self.spellings, *(f"{number:.15g}" for number in numbers.tolist())]
        return replace(self, spellings=spellings, codes=codes, converted=None, greatest=None)

    @cached_property
    def keys(self) -> list[str]:
        """For each spelling, what it has in common with the others of its value; "" if missing."""
        missing = MISSING | set(map(folded, self.table.options.missing_marks(self.name)))
        return ["" if key in missing else key for key in map(folded, self.spellings)]

    def _spread(self, flags: list[bool]) -> Flags:
        return np.array(flags, dtype=bool)[self.codes]

    def empty(self) -> Flags:
        blank = self._spread([not text.strip() for text in self.spellings])
        return blank if self.converted is None else blank & np.isnan(self.converted)

    def missing(self) -> Flags:
        absent = self._spread([not key for key in self.keys])
        return absent if self.converted is None else absent & np.isnan(self.converted)

    def blank(self) -> Flags:
        """Empty, a dash, N/A or the like, which people leave where they mean no."""
        declared = {*map(folded, self.table.options.missing_marks(self.name))}
        marks = (MISSING | PERHAPS_MISSING) - declared
        is_mark = self._spread([folded(text) in marks for text in self.spellings])
        return is_mark if self.converted is None else is_mark & np.isnan(self.converted)

    def repeats_header(self) -> Flags:
        return self._spread([name_key(text) == name_key(self.name) for text in self.spellings])

    def says_total(self, rows: Integers, people: Integers) -> Flags:
        """A "Total" of many rows is a value like any other, unless they add up to all the rest."""
        is_total = np.array([bool(_TOTAL.search(key)) for key in self.keys], dtype=bool)
        is_all = is_total | np.array([bool(_EVERYONE.match(key)) for key in self.keys], dtype=bool)
        if not is_all.any():
            return np.zeros(len(self.codes), dtype=bool)
        held, weight = (tally(self.codes, counts, len(self.spellings)) for counts in (rows, people))
        adds_up = (
            is_all
            & (2 * weight <= _SUPPRESSED * weight.sum())
            & (weight > held)
            & (2 * weight >= weight.sum())
        )
        return np.asarray((is_total & (held == 1) | adds_up)[self.codes])

    def merged(self) -> Flags:
        """Where a cell stands for several numbers."""
        if self.converted is None or self.greatest is None:
            return np.zeros(len(self.codes), dtype=bool)
        return self.greatest > self.converted

    @cached_property
    def _mark(self) -> str | None:
        seen = self.table.heads([self.name])[0] if self.converted is not None else []
        return self.table.decimal_mark(self.name, [*seen, *self.spellings])

    @cached_property
    def _as_written(self) -> list[float | None]:
        """NaN for what is missing, and None for what is no number."""
        return [
            np.nan
            if not key or key in PERHAPS_MISSING or name_key(text) == name_key(self.name)
            else to_number(text, self._mark, self.name)
            for text, key in zip(self.spellings, self.keys, strict=True)
        ]

    @cached_property
    def ranges(self) -> dict[int, Range]:
        """By the place of their spelling. Ranges in several units have no order, and are words."""
        found: dict[int, Range] = {}
        for at, number in enumerate(self._as_written):
            if number is None and (bounds := to_range(self.spellings[at], self._mark)):
                found[at] = bounds
                if len(found) > _MOST_RANGES:
                    return {}
        return found if len({bounds.unit for bounds in found.values()} - {None}) < 2 else {}

    @cached_property
    def percent(self) -> float:
        """What 1% stands for: 0.01, or 1 among plain numbers such as 43."""
        has_sign = np.array(["%" in text for text in self.spellings], dtype=bool)
        if not has_sign.any():
            return 0.01
        numbers = np.array(self._as_written, dtype=float)
        others = np.r_[numbers[~has_sign], () if self.converted is None else self.converted]
        numbers[[*self.ranges]] = [bounds.middle / 100 for bounds in self.ranges.values()]
        typical = _typical(others) if self.typical is None else abs(self.typical)
        return 1 if typical > max(1, 10 * _typical(numbers[has_sign])) else 0.01

    @cached_property
    def _parsed(self) -> list[float | None]:
        if self.percent != 1:
            return self._as_written
        return [
            float(f"{100 * number:.15g}") if number and "%" in text else number
            for text, number in zip(self.spellings, self._as_written, strict=True)
        ]

    def scale_of(self, bounds: Range) -> float:
        """What its bounds are multiplied by, to compare them with the column's numbers."""
        return self.percent if bounds.is_percent else 1

    def words(self) -> Flags:
        """Where the value is neither a number nor missing. Ranges are among these."""
        return self._spread([number is None for number in self._parsed])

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

    def categories(self, people: Integers, *, merge_synonyms: bool = True) -> Categories:
        """Spellings of one value are merged, under the commonest. Ranges keep their order."""
        if self.converted is not None:
            return self.as_text().categories(people, merge_synonyms=merge_synonyms)
        same = synonyms(self.keys) if merge_synonyms else {}
        keys = [same.get(key, key) for key in self.keys]
        counts = tally(self.codes, people, len(self.spellings)).tolist()
        spelt: dict[str, list[int]] = defaultdict(list)
        for at in sorted(range(len(counts)), key=lambda at: -counts[at]):
            spelt[keys[at]].append(at)
        marks = sorted({tidy(self.spellings[at]) for at in spelt.pop("", [])} - {""})
        order = sorted(spelt, key=_natural)
        if len(order) <= _MOST_RANGES * 4:
            order.sort(key=lambda key: self._position(spelt[key][0]))
        places = {key: at for at, key in enumerate(order)}
        names = [_shown(self.spellings[spelt[key][0]], self.keys[spelt[key][0]]) for key in order]
        merges = [
            f"{quoted([self.spellings[at] for at in spelt[key]], 5)} as “{name}”"
            for key, name in zip(order, names, strict=True)
            if len(spelt[key]) > 1
        ]
        notes = []
        if merges:
            more = f"; and {len(merges) - 8:,} more such sets" if len(merges) > 8 else ""
            notes.append(f"In “{self.name}”, merged {'; '.join(merges[:8])}{more}.")
        if marks:
            notes.append(f"In “{self.name}”, read {quoted(marks)} as missing.")
        codes = np.array([places.get(key, -1) for key in keys], dtype=np.int64)
        changed = sum(counts[at] for variants in spelt.values() for at in variants[1:])
        return Categories(names, codes[self.codes], notes, changed=changed)

    def _position(self, at: int) -> float:
        """Of a spelling among numbers and ranges. Words come after them."""
        text = self.spellings[at]
        if bounds := to_range(text, "."):
            return bounds.middle
        number = to_number(text.replace("%", ""))
        return math.inf if number is None else number


def distinct(numbers: Floats) -> int:
    return len(np.unique(numbers[~np.isnan(numbers)]))


def are_few(numbers: Floats) -> bool:
    """The first cells usually settle it, which spares sorting the rest."""
    return all(distinct(part) <= FEW_NUMBERS for part in (numbers[:4096], numbers))


def is_padded(text: str) -> bool:
    """As a code such as 02139 is."""
    return text.startswith("0") and text[1:2].isdecimal()


def _typical(numbers: Floats) -> float:
    sizes = np.abs(numbers[np.nan_to_num(numbers) != 0])
    return float(np.median(sizes)) if len(sizes) else 0.0


def _shown(spelling: str, key: str) -> str:
    return key if key.lstrip("-").isdecimal() else tidy(spelling)


def _natural(key: str) -> list[tuple[int, str]]:
    """Sorts "group 2" before "group 10"."""
    pieces = re.split(r"(\d+)", key)
    return [(len(piece) if at % 2 else 0, piece) for at, piece in enumerate(pieces)]
