"""Columns of decisions and outcomes, and which of their values are the positive ones."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Flags, Integers, tally
from unlid.files.tables.log import ReadingLog, shown_names
from unlid.files.tables.part import quoted
from unlid.files.tables.spelling import PERHAPS_MISSING, folded, is_number, truth
from unlid.files.tables.values import Values

MAX_CLASSES = 50


@dataclass(frozen=True)
class Labels:
    """The values of one column. It is learnt from the whole table, and applies to any part."""

    column: str
    names: dict[str, str]  # By key. What is not here is missing.
    positive: Sequence[str]  # As the user named them.
    notes: tuple[str, ...]
    blank_is_no: bool = False
    changed: int = 0  # People whose value was merged with another spelling, or was a blank no.

    @classmethod
    def of(
        cls, values: Values, people: Integers, positive: Sequence[str], blank: str | None = None
    ) -> "Labels":
        """`blank` is what the user said that an empty cell means: "no" or "missing"."""
        found = values.categories(people, merge_synonyms=False)
        names = {folded(name): name for name in found.names}
        if not names:
            raise InputError(f"The column “{values.name}” is empty.")
        sure = [key for key in names if key not in PERHAPS_MISSING]
        # Beside yes and no, or numbers, "None" is no class. Beside "Warning" and "Ban" it is.
        plain = len(sure) > 1 and all(truth(key) is not None or is_number(key) for key in sure)
        doubtful = PERHAPS_MISSING if plain else {"na"} if len(sure) > 1 else set()
        dropped = [
            names.pop(key) for key in sorted(doubtful - {*map(folded, positive)}) if key in names
        ]
        notes = [f"In “{values.name}”, read {quoted(dropped)} as missing."] if dropped else []
        blanks = int(people[_blank(values, names)].sum())
        if blanks and blank is None and len(names) == 1:
            raise InputError(
                f"“{values.name}” holds only {quoted([*names.values()])}, and is blank for "
                f"{blanks:,} of the people. {blank_question(values.name)}"
            )
        changed = found.changed + blanks * (blank == "no")
        return cls(values.name, names, positive, (*found.notes, *notes), blank == "no", changed)

    @property
    def yes_or_no(self) -> bool:
        return None not in map(truth, self.names) and not {"0", "-1"} <= self.names.keys()

    @property
    def is_named(self) -> bool:
        """Whether the user said which of its values is positive."""
        return any(map(self.matching, self.positive))

    def matching(self, value: str) -> set[str]:
        """The keys that `value` stands for: "yes" also stands for "true" and "1"."""
        key = folded(value)
        if truth(key) is None or {"0", "-1"} <= self.names.keys():
            return {key} & self.names.keys()
        return {other for other in self.names if truth(other) is truth(key)}

    def positive_keys(self) -> set[str]:
        positive = self.positive
        keys = {key for value in positive for key in self.matching(value)}
        if keys:
            return keys
        if self.yes_or_no:
            # A column of nothing but "yes" has no positives, if the positive value is "no".
            said = {truth(folded(value)) for value in positive} - {None} or {True}
            return {key for key in self.names if truth(key) in said}
        scores = len(self.names) > 2 and all(map(is_number, self.names))
        raise InputError(
            f"The column “{self.column}” holds {quoted([*self.names.values()])}. "
            + (
                "If these are scores, use `score` and `threshold`. If they count people, give a "
                "row for yes and a row for no, with the counts as `weight`. Otherwise say"
                if scores
                else "Say"
            )
            + " which is the positive value with `positive`"
            + (", and any that mark a missing one with `missing`." if len(self.names) > 2 else ".")
        )

    def encode(self, values: Values, classes: dict[str, int]) -> Integers:
        """For each cell, the class of its value; -1 where that is missing."""
        values = values.as_text()
        known = [classes[key] if key in self.names else -1 for key in values.keys]
        codes: Integers = np.array(known, dtype=np.int64)[values.codes]
        return np.where(_blank(values, self.names), 0, codes) if self.blank_is_no else codes


def _blank(values: Values, names: Container[str]) -> Flags:
    """Not where "None" is a class."""
    is_class = np.array([key in names for key in values.keys], dtype=bool)
    return np.asarray(values.blank() & ~is_class[values.codes])


def blank_question(column: str) -> str:
    return (
        f"If a blank means no, give `blank` '{column}=no'; if it means unknown, give `blank` "
        f"'{column}=missing'."
    )


@dataclass(frozen=True)
class Classes:
    """How decisions and outcomes are read together: as yes (1) and no (0), or as several."""

    names: tuple[str, ...]  # Empty for yes and no.
    columns: tuple[Labels, ...]
    codes: tuple[dict[str, int], ...]  # For each column, the class of each key.

    @classmethod
    def of(cls, columns: Sequence[Labels], shared: Sequence[str], several: bool) -> "Classes":
        """`shared` are the positive values that name no column. `several` allows more classes."""
        positive = [*shared, *(value for labels in columns for value in labels.positive)]
        for value in positive:
            meant = [labels for labels in columns if value in labels.positive]
            spelt = truth(folded(value)) is not None and any(labels.yes_or_no for labels in meant)
            if not spelt and not any(labels.matching(value) for labels in meant):
                held = [
                    f"“{labels.column}” holds {quoted([*labels.names.values()])}"
                    for labels in meant
                ]
                where = "; ".join(held) or "a score has no values to choose from"
                raise InputError(f"The `positive` value “{value}” is in no column: {where}.")
        has_blank_no = any(labels.blank_is_no for labels in columns)
        if several and not positive and not has_blank_no and _are_classes(columns):
            names = {key: name for labels in columns for key, name in labels.names.items()}
            places = {key: at for at, key in enumerate(names)}
            return cls(tuple(names.values()), tuple(columns), (places,) * len(columns))
        positives = [labels.positive_keys() for labels in columns]
        codes = [
            {key: int(key in keys) for key in labels.names}
            for labels, keys in zip(columns, positives, strict=True)
        ]
        return cls((), tuple(columns), tuple(codes))

    def encode(self, place: int, values: Values) -> Integers:
        return self.columns[place].encode(values, self.codes[place])

    def record(self, place: int, values: Values, people: Integers, log: ReadingLog) -> None:
        """Tell the `log` how this column was read."""
        labels, codes = self.columns[place], self.encode(place, values)
        log.note(*labels.notes)
        log.record(
            values, people, "classes" if self.names else "yes or no", labels.changed, codes < 0
        )
        if labels.blank_is_no and (blanks := people[_blank(values, labels.names)].sum()):
            log.assume(f"In “{values.name}”, {blanks:,} blanks count as no.")
        if self.names or labels.yes_or_no:
            return
        negatives = values[codes == 0].categories(people[codes == 0])
        if len(negatives.names) > 1:
            sizes = tally(negatives.codes + 1, people[codes == 0], len(negatives.names) + 1)[1:]
            log.assume(
                f"In “{values.name}”, {shown_names(negatives.names, sizes)} count as negative."
            )

    def positives(self, place: int) -> tuple[str, ...]:
        names = {} if self.names else self.columns[place].names
        return tuple(name for key, name in names.items() if self.codes[place][key])


def _are_classes(columns: Sequence[Labels]) -> bool:
    """Three or more values, which the columns share, and which are not yes, no and a stray."""
    keys = [set(labels.names) for labels in columns]
    every, common = set.union(*keys), set.intersection(*keys)
    fractions = any(is_number(key) and not key.lstrip("-").isdecimal() for key in every)
    if fractions or any(labels.yes_or_no for labels in columns) or len(keys[-1]) < 3:
        return False
    if len(columns) == 1 and all(key.isdecimal() for key in every):  # Such as counts of hires.
        return max(map(int, every)) <= min(2 * len(every), MAX_CLASSES)
    return len(every) <= MAX_CLASSES and 2 * len(common) > min(map(len, keys))
