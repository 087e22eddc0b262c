"""Columns as a model takes them: numbers, or the codes of categories."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Flags, Floats, Integers
from unlid.files.tables.bands import band_name, written
from unlid.files.tables.kinds import Kind, kind_of
from unlid.files.tables.log import ReadingLog
from unlid.files.tables.names import names_identifier, names_quantity
from unlid.files.tables.spelling import tidy
from unlid.files.tables.values import Values, distinct, is_padded

_FEWEST_NUMBERED = 30


@dataclass(frozen=True, eq=False)
class Feature:
    name: str
    values: Floats  # NaN where it is missing, or is one of the `words`.
    levels: tuple[str, ...] | None = None  # The names of the codes, unless these are numbers.
    words: "Feature | None" = None  # What stands among numbers and is none, such as "Exempt".
    ranges: Mapping[float, str] = field(default_factory=dict)  # By the number that stands for each.

    @classmethod
    def of(cls, values: Values, *, numeric: bool | None = None) -> "Feature":
        """By default it is numeric as its kind says. No value but a missing one becomes NaN."""
        ones = np.ones(len(values.codes), dtype=np.int64)
        if not (_is_numeric(values, kind_of(values)) if numeric is None else numeric):
            found = values.categories(ones)
            codes = np.where(found.codes < 0, np.nan, found.codes)
            return cls(values.name, codes, tuple(found.names))
        numbers, ranges = values.numbers(strict=False), {}
        for at, bounds in values.ranges.items():
            middle = bounds.middle * values.scale_of(bounds)
            numbers = np.where(values.codes == at, middle, numbers)
            ranges[middle] = tidy(values.spellings[at])
        says_something = np.array([key not in ("", "na") for key in values.keys], dtype=bool)
        if not (is_word := np.isnan(numbers) & says_something[values.codes]).any():
            return cls(values.name, numbers, ranges=ranges)
        words, codes = cls.of(values[is_word], numeric=False), np.full(len(numbers), np.nan)
        codes[is_word] = words.values
        return cls(values.name, numbers, None, replace(words, values=codes), ranges)

    def __getitem__(self, rows: Flags | Integers) -> "Feature":
        return replace(self, values=self.values[rows], words=self.words and self.words[rows])

    @property
    def parts(self) -> list["Feature"]:
        """Itself; or its numbers and its words, for a model that takes one kind in a column."""
        return [replace(self, words=None), self.words] if self.words else [self]

    @property
    def missing(self) -> Flags:
        absent: Flags = np.isnan(self.values)
        return absent & self.words.missing if self.words else absent

    def strata(self, most: int) -> tuple[Integers, list[str]]:
        """Each category, or up to `most` bands of about equal size and then each word.

        The last stratum is the missing one.
        """
        is_known = ~np.isnan(self.values)
        if self.levels is not None:
            codes = np.where(is_known, self.values, len(self.levels)).astype(np.int64)
            return codes, [*self.levels, "missing"]
        known = np.sort(self.values[is_known])
        starts = np.unique(known)
        names = [self.ranges.get(start, written(start)) for start in starts[: most + 1]]
        if len(starts) > most:
            starts = np.unique(known[np.arange(most) * len(known) // most])
            ends, whole = [None, *starts[1:].tolist(), None], not (known % 1).any()
            names = [band_name(ends[at], ends[at + 1], whole) for at in range(len(starts))]
        others, other_names = self.words.strata(most) if self.words else (0, ["missing"])
        codes = np.searchsorted(starts, self.values, side="right") - 1
        return np.where(is_known, codes, len(starts) + others), [*names, *other_names]


def _is_numeric(values: Values, kind: Kind) -> bool:
    if kind == "codes" and not any(map(is_padded, values.spellings)):
        most = _most_levels(len(values.codes))  # Past this, only their order can tell anything.
        return not names_identifier(values.name) and distinct(values.numbers(strict=False)) > most
    return kind in ("numbers", "empty") or (kind == "yes or no" and not values.words().any())


def _most_levels(rows: float) -> float:
    return max(20, rows / 3)


def usable_features(
    columns: Iterable[Values],
    log: ReadingLog,
    *,
    people: Integers | None = None,
    places: Integers | None = None,
    constant: bool = False,
) -> list[Feature]:
    """The columns less those that no model should see, which the `log` names.

    `places` gives each cell's row in the table, where the cells are in the table's order.
    """
    found, passed = [], dict[str, list[str]]()
    for values in columns:
        kind, weights = kind_of(values), np.ones_like(values.codes) if people is None else people
        feature = Feature.of(values, numeric=_is_numeric(values, kind))
        if reason := _fault(feature, kind, int(weights.sum()), places, constant):
            passed.setdefault(reason, []).append(values.name)
            continue
        found.append(feature)
        if feature.levels is None:
            extras = ["ranges"] * bool(feature.ranges) + ["words"] * bool(feature.words)
            read_as = f"numbers, with {' and '.join(extras)}" if extras else "numbers"
            log.record(
                values,
                weights,
                kind if kind != "codes" and not extras else read_as,
                None,
                feature.missing,
            )
        else:
            log.record(values, weights, kind, values.categories(weights).changed, feature.missing)
    for reason, names in passed.items():
        log.pass_over(names, reason)
    return found


def require_features(features: list[Feature], table: str, log: ReadingLog) -> list[Feature]:
    if not features:
        passed = [text for text in (*log.assumed, *log.notes) if text.startswith("Passed over")]
        hint = "Give dates as years or days, and free text as a few categories."
        raise InputError(
            " ".join([f"{table} has no other column to use.", *passed, *[hint] * bool(passed)])
        )
    return features


def _fault(
    feature: Feature, kind: Kind, people: int, places: Integers | None, constant: bool
) -> str | None:
    if not constant and all(_is_constant(part.values) for part in feature.parts):
        return "being constant"
    if kind == "dates":
        return "being dates"
    if feature.levels is None and places is not None and _numbers_rows(feature, places):
        return "numbering the rows"
    if len(feature.parts[-1].levels or ()) > _most_levels(people):
        return "numbering the rows" if names_identifier(feature.name) else "having too many values"
    return None


def _is_constant(numbers: Floats) -> bool:
    return bool(np.isnan(numbers).all() or (numbers == numbers[0]).all())


def _numbers_rows(feature: Feature, places: Integers) -> bool:
    """Whole numbers that rise with every row, or that run through a range with no repeat."""
    numbers = feature.values[np.r_[True, np.diff(places) != 0]]
    if len(numbers) < 12 or (numbers[:100] % 1 != 0).any() or names_quantity(feature.name):
        return False
    if (np.diff(numbers) > 0).all():
        return not (numbers % 1).any()
    is_dense = _FEWEST_NUMBERED <= len(numbers) <= np.ptp(numbers) + 1 <= 2 * len(numbers)
    return bool(is_dense and distinct(numbers) == len(numbers))


def take(features: Sequence[Feature], rows: Flags | Integers) -> list[Feature]:
    return [feature[rows] for feature in features]
