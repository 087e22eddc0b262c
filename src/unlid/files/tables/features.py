"""Columns as a model takes them: numbers, or the codes of categories."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Flags, Floats, Integers
from unlid.files.tables.bands import band_name, is_code
from unlid.files.tables.dates import are_dates
from unlid.files.tables.part import quoted
from unlid.files.tables.rows import Rows
from unlid.files.tables.values import Values

STRAY_WORDS = 0.02  # The share of the rows in which a column of numbers may hold a word.


@dataclass(frozen=True, eq=False)
class Feature:
    name: str
    values: Floats  # NaN where it is missing.
    levels: tuple[str, ...] | None = None  # The names of the codes, unless these are numbers.

    @classmethod
    def of(cls, values: Values, *, numeric: bool | None = None) -> "Feature":
        """By default it is numeric if it has few words, and no codes such as 02139."""
        if numeric is None:
            numeric = values.converted is not None or not (
                any(map(is_code, values.spellings)) or values.words().mean() > STRAY_WORDS
            )
        if numeric:
            return cls(values.name, values.numbers(strict=False))
        found = values.categories(np.ones(len(values.codes), dtype=np.int64))
        return cls(values.name, np.where(found.codes < 0, np.nan, found.codes), tuple(found.names))

    def __getitem__(self, rows: Flags | Integers) -> "Feature":
        return replace(self, values=self.values[rows])

    def strata(self, most: int) -> tuple[Integers, list[str]]:
        """Each category, or up to `most` bands of about equal size. The last is the missing one."""
        is_known = ~np.isnan(self.values)
        if self.levels is not None:
            return np.where(is_known, self.values, len(self.levels)).astype(np.int64), [
                *self.levels,
                "missing",
            ]
        known = np.sort(self.values[is_known])
        starts = np.unique(known)
        names = [f"{each:,.8g}" for each in starts[: most + 1]]
        if len(starts) > most:
            starts = np.unique(known[np.arange(most) * len(known) // most])
            ends, whole = [None, *starts[1:].tolist(), None], not (known % 1).any()
            names = [band_name(ends[at], ends[at + 1], whole) for at in range(len(starts))]
        codes = np.searchsorted(starts, self.values, side="right") - 1
        return np.where(is_known, codes, len(starts)), [*names, "missing"]


def usable_features(rows: Rows, *, constant: bool = False) -> list[Feature]:
    """The columns without a part, less those that no model should see. A note names these."""
    found, passed = [], dict[str, list[str]]()
    for name in rows.others:
        feature = Feature.of(values := rows[name])
        if reason := _fault(feature, values, rows.places, constant):
            passed.setdefault(reason, []).append(name)
            continue
        found.append(feature)
        if feature.levels is None and (words := values[values.words()].spellings):
            rows.notes.append(f"In “{name}”, read {quoted(words, 3)} as missing.")
    notes = [f"Passed over {quoted(names)} for {reason}." for reason, names in passed.items()]
    if not found:
        raise InputError(" ".join([f"{rows.table.name} has no other column to use.", *notes]))
    rows.notes.extend(notes)
    return found


def _fault(feature: Feature, values: Values, places: Integers, constant: bool) -> str | None:
    numbers, is_known = feature.values, ~np.isnan(feature.values)
    if not constant and (not is_known.any() or (numbers == numbers[0]).all()):
        return "being constant"
    if feature.levels is None:
        steps = np.diff(numbers)[np.diff(places) > 0]
        is_count = len(steps) > 10 and (steps > 0).all() and not (numbers % 1).any()
        return "numbering the rows" if is_count else None
    if len(feature.levels) > 2 and are_dates(values.spellings):
        return "being dates"
    return "having too many values" if len(feature.levels) > max(20, len(numbers) / 3) else None


def take(features: Sequence[Feature], rows: Flags | Integers) -> list[Feature]:
    return [each[rows] for each in features]
