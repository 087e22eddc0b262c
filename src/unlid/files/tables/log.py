"""The record of how a table was read, which every report on a table shows."""

from dataclasses import dataclass, field

import numpy as np

from unlid.errors import InputError
from unlid.estimates import FEWEST_SHOWN, Flags, Integers, tally
from unlid.files.tables.kinds import kind_of
from unlid.files.tables.part import counted, name_key, quoted
from unlid.files.tables.spelling import folded, to_number
from unlid.files.tables.table import Table
from unlid.files.tables.values import Values

HARMLESS = ("being constant", "numbering the rows")  # Reasons to pass over a column.

_COMMON = 0.01  # The share of a column past which a mark for missing values is no stray.


@dataclass(frozen=True)
class ColumnReading:
    """How one column was read.

    Attributes:
        name: The column's.
        kind: What it was read as, such as "codes", "numbers" or "not used: constant".
        changed: How many values were merged with another spelling, put in a band, or counted
            as the middle of their range.
        missing: How many were empty, or taken to be unknown.
    """

    name: str
    kind: str
    changed: int = 0
    missing: int = 0

    @property
    def is_lost(self) -> bool:
        """Whether it was passed over, though it may say something."""
        return self.kind.startswith("not used") and not self.kind.endswith(HARMLESS)


@dataclass
class ReadingLog:
    notes: list[str] = field(default_factory=list)
    assumed: list[str] = field(default_factory=list)  # What the first screen has to say.
    columns: dict[str, ColumnReading] = field(default_factory=dict)
    _marked: dict[str, dict[str, bool]] = field(default_factory=dict)

    def note(self, *sentences: str) -> None:
        self.notes.extend(text for text in dict.fromkeys(sentences) if text not in self.notes)

    def assume(self, *sentences: str) -> None:
        self.assumed.extend(text for text in dict.fromkeys(sentences) if text not in self.assumed)

    def record(
        self,
        values: Values,
        people: Integers,
        kind: str | None = None,
        changed: int | None = None,
        missing: Flags | None = None,
    ) -> None:
        """The first record of a column stands, since later ones lack the rows left out for it."""
        if values.name in self.columns:
            return
        if changed is None:
            signed = (at for at, text in enumerate(values.spellings) if "%" in text)
            rescaled = {*values.ranges, *(signed if values.percent == 1 else ())}
            changed = int(people[np.isin(values.codes, [*rescaled])].sum()) if rescaled else 0
        absent = int(people[values.missing() if missing is None else missing].sum())
        self.columns[values.name] = ColumnReading(
            values.name, kind or kind_of(values), changed, absent
        )
        self._check_marks(values, people)

    def left_out(self, rows: dict[str, int]) -> None:
        """By the reason. Rows that could have stood for people are named on the first screen."""
        for reason, count in rows.items():
            tell = self.assume if reason.startswith(("with no", "of totals")) else self.note
            tell(f"Left out {counted(count, 'row')} {reason}.")

    def pass_over(self, names: list[str], reason: str) -> None:
        """`reason` follows the word "for". Unless it is harmless, the first screen says it."""
        if names:
            (self.note if reason in HARMLESS else self.assume)(
                f"Passed over {quoted(names)} for {reason}."
            )
        self.columns.update(
            {name: ColumnReading(name, f"not used, for {reason}") for name in names}
        )

    def pass_over_unread(self, table: Table, unwanted: set[str]) -> None:
        for name, reason in table.unread.items():
            if name not in unwanted:
                self.assume(f"Passed over “{name}”, which {reason}.")
                self.columns[name] = ColumnReading(name, f"not used: it {reason}")

    def absorb(self, other: "ReadingLog", unwanted: set[str]) -> None:
        """Adds that of a second table, less its columns whose name keys are `unwanted`."""
        self.note(*other.notes)
        self.assume(*other.assumed)
        self.columns |= {
            name: column
            for name, column in other.columns.items()
            if name_key(name) not in {*unwanted, *map(name_key, self.columns)}
        }

    def _check_marks(self, values: Values, people: Integers) -> None:
        """A code given for one column, as in `missing` 6, may be a real number in another."""
        marks = {folded(mark): to_number(mark) for mark in values.table.options.missing}
        if not any(number is not None for number in marks.values()):
            return
        keys = np.array([*map(folded, values.spellings)], dtype=object)
        counts, numbers = tally(values.codes, people, len(keys)), values.numbers(strict=False)
        is_quantity = self.columns[values.name].kind.startswith("numbers")
        for mark, number in marks.items():
            if number is None or not (held := int(counts[keys == mark].sum())):
                continue
            is_inside = is_quantity and bool((numbers < number).any() and (numbers > number).any())
            found = self._marked.setdefault(mark, {})
            found[values.name] = is_inside and held > _COMMON * people.sum()
            if len(found) > 1 and any(found.values()):
                doubtful, meant = (
                    max(found, key=found.__getitem__),
                    min(found, key=found.__getitem__),
                )
                raise InputError(
                    f"{mark} is given as `missing`, but looks like an ordinary number in "
                    f"“{doubtful}”. Name the columns that it is meant for, as `missing` "
                    f"'{meant}={mark}'."
                )
            if is_inside:
                self.assume(
                    f"In “{values.name}”, {counted(held, 'value')} of {mark} counted as missing; "
                    "a mark can be given for one column, as COLUMN=VALUE."
                )


def shown_names(names: list[str], sizes: Integers, most: int = 8) -> str:
    """The commonest values in quotes. One that few rows hold may name a person, and is counted."""
    common = [names[at] for at in np.argsort(-sizes, kind="stable") if sizes[at] >= FEWEST_SHOWN]
    rare = int(np.count_nonzero(sizes)) - len(common)
    parts = [quoted(common, most), counted(rare, "rare value") if rare else ""]
    return " and ".join(filter(None, parts))
