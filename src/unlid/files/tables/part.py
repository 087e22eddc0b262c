"""One file, sheet or frame as DuckDB can scan it, and how its header and columns are found."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from unlid.errors import InputError, suggest_names
from unlid.files.tables.spelling import tidy

Row = Sequence[str]

HEADER_ROWS = 100  # How far down a header is looked for.

LISTS = "holds lists"
RECORDS = "holds nested records"
MERGED = "has merged cells"
UNSAVED = "holds formulas without saved values"


@dataclass
class Part:
    label: str
    scan: str  # What follows FROM. Its columns are addressed by place, so no name reaches SQL.
    names: Sequence[str]
    types: list[str]  # DuckDB's.
    notes: list[str] = field(default_factory=list)
    delimiter: str | None = None
    mend: "Callable[[], Part] | None" = None  # Rewrites a file that DuckDB refuses, or says why.
    conversions: dict[int, str] = field(default_factory=dict)  # SQL for the column at a place.
    unread: dict[int, str] = field(default_factory=dict)  # Why the one at a place is of no use.
    folders: Sequence[str] = ()  # Those that the file lies in.

    def column(self, place: int) -> str:
        return self.conversions.get(place, f"#{place + 1}")

    def places(self, name: str) -> list[int]:
        """Of the columns with this name, or else of those that are spelt like it."""
        alike = self.places_alike(name)
        return [place for place in alike if self.names[place] == name] or alike

    def places_alike(self, name: str) -> list[int]:
        return self._by_key.get(name_key(name), [])

    @cached_property
    def _by_key(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for place, name in enumerate(self.names):
            found.setdefault(name_key(name), []).append(place)
        return found

    def place(self, name: str) -> int:
        """The first of `places`."""
        if places := self.places(name):
            return places[0]
        for folder in self.folders:
            if "=" in folder and name_key(folder.partition("=")[0]) == name_key(name):
                raise InputError(
                    f"{self.label} has no column “{name}”: the folder {folder} is not read as one. "
                    "Load the whole data set with pandas or Polars, and give that frame."
                )
        known = [tidy(name) for name in self.names if tidy(name)]
        if close := suggest_names(name, known):
            raise InputError(f"{self.label} has no column “{name}”. Close names: {quoted(close)}.")
        fix = " If it has no header, name its columns with `columns`." if self.delimiter else ""
        raise InputError(
            f"{self.label} has no column “{name}”. Its columns are {quoted(known, 20)}.{fix}"
        )


@lru_cache(2**14)
def name_key(name: str) -> str:
    return re.sub(r"[ _-]+", "_", tidy(name).casefold())


def quoted(texts: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(f"“{text if len(text) <= 60 else text[:59] + '…'}”" for text in texts[:most])
    return shown + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def named(row: Row, wanted: Sequence[str]) -> int:
    """How many of the wanted names are in this row."""
    return len(set(map(name_key, wanted)) & set(map(name_key, row)))


def find_header(rows: Sequence[Row], wanted: Sequence[str], given: Row) -> tuple[Row, int, int]:
    """The columns' names, the rows above the table, and the row where its data starts.

    The header is the first row with the most wanted names. Titles fill fewer cells than a table.
    """
    most = max(map(filled, rows))
    full = [at for at, row in enumerate(rows) if 2 * filled(row) > most]
    if most == 2 and [[*row[:1]] for row in rows[:2]] in ([[""], ["0"]], [[""], ["1"]]):
        full.insert(0, 0)  # pandas and R leave the name of the index empty.
    if not given:
        top = max(range(len(rows)), key=lambda at: (named(rows[at], wanted), at in full, -at))
        return rows[top], top, top + 1
    fitting = (at for at, row in enumerate(rows) if len(row) >= len(given) and filled(row) > 1)
    top = min([full[0], next(fitting, full[0])])
    if len(rows[top]) < len(given) or filled(rows[top][len(given) :]):
        raise InputError(
            f"`columns` has {len(given)} names, but the table has {len(rows[top])} columns."
        )
    return given, top, top + (2 * named(rows[top], given) > len(given))


def title_note(label: str, above: Sequence[Row]) -> list[str]:
    count = sum(filled(row) > 0 for row in above)
    return [f"Skipped {counted(count, 'line')} above the table in {label}."] if count else []


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
