"""What a name stands for in all parts of a table: one column of one type, or why it does not."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

from numpy.typing import NDArray

from unlid.errors import InputError
from unlid.files.tables.part import MERGED, UNSAVED, Part
from unlid.files.tables.spelling import tidy

# Runs the SQL made for the parts, and again if they had to be mended.
Fetch = Callable[[Callable[[Sequence[Part]], str]], list[NDArray[Any]]]

_BYTES = "holds bytes that are not text"
_FIXES = {
    MERGED: "Save the workbook as .xlsx, in which they are read.",
    UNSAVED: "Open the workbook in a spreadsheet program and save it, which stores them.",
}
_FIX = "Use another column, or turn this one into a number, a date or a text for each row."


@dataclass
class Column:
    places: list[int] = field(default_factory=list)  # One for each part.
    type: str = "VARCHAR"  # DuckDB's, as `sql` gives it.
    unit: str | None = None  # Of durations.
    notes: list[str] = field(default_factory=list)
    unread: str | None = None  # Why it cannot be used, in short.
    error: str | None = None  # And in full, for who names it.
    is_one: bool = True  # False where columns of this name differ.

    def sql(self, part: Part, at: int) -> str:
        """For the part that is number `at` of the table."""
        column, kind = part.column(self.places[at]), part.types[self.places[at]]
        if kind == "INTERVAL":
            column, kind = f"(epoch({column}){' / 86400' * (self.unit == 'days')})", "DOUBLE"
        elif kind == "BLOB":
            column, kind = f"decode({column})", "VARCHAR"
        return column if kind == self.type else f"{column}::VARCHAR"


def examine(name: str, parts: Sequence[Part], fetch: Fetch, *, alike: bool = False) -> Column:
    """With `alike`, the name stands for every spelling of it, and not first for its own."""
    column = Column()
    for at, part in enumerate(parts):
        places = part.places_alike(name) if alike else part.places(name)
        if not places:
            try:
                part.place(name)
            except InputError as error:
                return Column(unread="is not in every file or sheet", error=str(error))
        shown = tidy(part.names[places[0]])
        place = places[0] if len(places) == 1 else _one_of(places, at, fetch)
        if place is None:
            times = "twice" if len(places) == 2 else f"{len(places)} times"
            return Column(
                unread=f"is in the table {times} with different values",
                error=f"{part.label} has {len(places)} columns named “{name}”, with different "
                "values. Rename one.",
                is_one=False,
            )
        if len(places) > 1:
            column.notes.append(f"Read the {len(places)} columns named “{shown}” as one.")
        is_binary = part.types[place] == "BLOB" and _any(
            fetch, at, place, "try(decode({})) IS NULL"
        )
        if reason := _BYTES if is_binary else part.unread.get(place):
            message = f"{part.label} has a column “{shown}”, but it {reason}."
            return Column(unread=reason, error=f"{message} {_FIXES.get(reason, _FIX)}")
        column.places.append(place)
    _settle_type(column, shown, parts, fetch)
    return column


def nameless(parts: Sequence[Part], fetch: Fetch) -> Iterator[int]:
    """The places of columns with values but no name. pandas and R put row labels in the first."""
    for at, part in enumerate(parts):
        if places := [place for place, name in enumerate(part.names) if place and not tidy(name)]:
            yield from compress(places, _hold_values(fetch, at, places))


def _hold_values(fetch: Fetch, at: int, places: list[int]) -> list[bool]:
    def sql(parts: Sequence[Part]) -> str:
        tests = ", ".join(f"bool_or(trim(#{place + 1}::VARCHAR) <> '')" for place in places)
        return f"SELECT unnest([{tests}]) IS TRUE FROM {parts[at].scan}"

    return [*map(bool, fetch(sql)[0])]


def _settle_type(column: Column, name: str, parts: Sequence[Part], fetch: Fetch) -> None:
    kinds = [part.types[place] for part, place in zip(parts, column.places, strict=True)]
    if durations := [at for at, kind in enumerate(kinds) if kind == "INTERVAL"]:
        odd = any(_any(fetch, at, column.places[at], "epoch({}) % 86400 <> 0") for at in durations)
        column.unit = "seconds" if odd else "days"
        column.notes.append(f"Read the durations in “{name}” as numbers of {column.unit}.")
    types = {{"INTERVAL": "DOUBLE", "BLOB": "VARCHAR"}.get(kind, kind) for kind in kinds}
    column.type = types.pop() if len(types) == 1 else "VARCHAR"


def _any(fetch: Fetch, at: int, place: int, test: str) -> bool:
    """Whether a value at this place of a part passes the test."""

    def sql(parts: Sequence[Part]) -> str:
        cells = f"(SELECT {parts[at].column(place)} AS cell FROM {parts[at].scan})"
        return f"SELECT 1 FROM {cells} WHERE cell IS NOT NULL AND {test.format('cell')} LIMIT 1"

    return bool(len(fetch(sql)[0]))


def _one_of(places: list[int], at: int, fetch: Fetch) -> int | None:
    """The first of columns that hold the same, leaving empty ones aside. None if they differ."""
    places = [*compress(places, _hold_values(fetch, at, places))] or places[:1]

    def sql(parts: Sequence[Part]) -> str:
        texts = (f"coalesce(trim({parts[at].column(place)}::VARCHAR), '')" for place in places)
        cells = ", ".join(f"{text} AS c{n}" for n, text in enumerate(texts))
        differ = " OR ".join(
            f"(c0 <> c{n} AND coalesce(try_cast(c0 AS DOUBLE) <> try_cast(c{n} AS DOUBLE), true))"
            for n in range(1, len(places))
        )
        return f"SELECT 1 FROM (SELECT {cells} FROM {parts[at].scan}) WHERE {differ} LIMIT 1"

    return None if len(places) > 1 and len(fetch(sql)[0]) else places[0]
